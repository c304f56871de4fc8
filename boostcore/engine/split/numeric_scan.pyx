# build: per SIMD level
"""The greedy scan for a feature's best threshold, which every split finder shares.

Its input is an array of prefix sums: item i holds the gradient sums of the rows to the left of
threshold i. The scores are then independent of each other, so one vector loop without branches
gives them and their maximum. Its position is looked for only if it beats the node's best split.

A search's scratch memory must hold the gradient sums of one bin.
"""

from libc.math cimport INFINITY, fabs
from libc.stdint cimport int32_t, uint64_t

from boostcore.engine.base.exp_log cimport from_bits, to_bits
from boostcore.engine.base.sampling cimport mix
from boostcore.engine.runtime.intrinsics cimport word_to_double
from boostcore.engine.split.candidate cimport (
    GAIN_BITS, Split, beats, claim_best, left_sums, rounded_gain, rounding_noise,
)
from boostcore.engine.split.gain cimport (
    ENTROPY, ERROR, NEWTON, POISSON, Penalty, SplitRule, log_likelihood, newton_step,
    pair_numerator, pair_score, score_of_step, smoothed,
)
from boostcore.engine.split.gain_bound cimport ThresholdBlock, drop_losers
from boostcore.engine.split.gradient_sums cimport (
    ManyWords, OneWord, SumsSize, ThreeWords, TwoWords, add_sums, copy_sums, gradient_of,
    hessian_of, subtract_sums, words_of,
)
from boostcore.engine.split.monotone cimport Bounds, clipped

cdef enum:
    SHORT_RUN = 3  # up to this many thresholds, a padded vector loop is slower than a scalar one
    BOUNDED_RUN = 16  # above this many, the gain bound saves more than it costs; a vector's worth
    REFUSED = -1  # scores are kept as their bits, which sort alike and have a vector maximum


cdef inline int64_t score_bits(double score, bint allowed) noexcept nogil:
    cdef int64_t bits = <int64_t> to_bits(score)
    return bits if allowed else REFUSED


cdef inline int64_t score_narrow(
    const Search* search, ThresholdBlock block, Py_ssize_t padded, int64_t* scores
) noexcept nogil:
    """Write the scores of a plain rule on narrow sums, and return the largest."""
    cdef const int32_t* halves = <const int32_t*> block.cumulative  # little-endian: hessian first
    cdef Penalty penalty = search.rule.penalty
    cdef double least = search.rule.min_hessian
    cdef double gradient = gradient_of(search.total, 1, 0), hessian = hessian_of(search.total, 1)
    cdef int32_t extra_gradient = 0 if block.extra == NULL else gradient_of(block.extra, 1, 0)
    cdef int32_t extra_hessian = 0 if block.extra == NULL else hessian_of(block.extra, 1)
    cdef double left_gradient, left, right
    cdef int64_t bits, largest = REFUSED
    cdef Py_ssize_t i
    for i in range(padded):
        left = halves[2 * i] + extra_hessian
        left_gradient = halves[2 * i + 1] + extra_gradient
        right = hessian - left
        bits = score_bits(
            pair_score(left_gradient, left, gradient - left_gradient, right, penalty),
            (left >= least) & (right >= least) & (i < block.count),
        )
        scores[i] = bits
        largest = bits if bits > largest else largest
    return largest


cdef inline int64_t score_wide(
    const Search* search, ThresholdBlock block, Py_ssize_t padded, int64_t* scores
) noexcept nogil:
    cdef Penalty penalty = search.rule.penalty
    cdef double least = search.rule.min_hessian
    cdef int64_t hessian = search.total[0], gradient = search.total[1]
    cdef int64_t extra_hessian = 0 if block.extra == NULL else block.extra[0]
    cdef int64_t extra_gradient = 0 if block.extra == NULL else block.extra[1]
    cdef int64_t left_hessian, left_gradient, bits, largest = REFUSED
    cdef double left, right, score
    cdef Py_ssize_t i
    for i in range(padded):
        # The right side is found in integers: a double would lose a light child's digits.
        left_hessian = block.cumulative[2 * i] + extra_hessian
        left_gradient = block.cumulative[2 * i + 1] + extra_gradient
        left = word_to_double(left_hessian)
        right = word_to_double(hessian - left_hessian)
        score = pair_score(
            word_to_double(left_gradient),
            left,
            word_to_double(gradient - left_gradient),
            right,
            penalty,
        )
        bits = score_bits(score, (left >= least) & (right >= least) & (i < block.count))
        scores[i] = bits
        largest = bits if bits > largest else largest
    return largest


# One part of the sums (the hessian, a gradient or the row count) on either side of each threshold.
cdef struct Sides:
    double left[SCAN_BLOCK]
    double right[SCAN_BLOCK]


cdef inline int64_t part_of(const int64_t* sums, Py_ssize_t words, Py_ssize_t word) noexcept nogil:
    return hessian_of(sums, words) if word == 0 else gradient_of(sums, words, word - 1)


cdef inline void read_sides(
    SumsSize* size, const Search* search, ThresholdBlock block, Py_ssize_t word, Sides* sides
) noexcept nogil:
    cdef Py_ssize_t i, words = words_of(size, search.rule.format.words)
    cdef int64_t part, whole = part_of(search.total, words, word)
    cdef int64_t added = 0 if block.extra == NULL else part_of(block.extra, words, word)
    for i in range(block.count):
        part = part_of(block.cumulative + i * words, words, word) + added
        sides.left[i] = word_to_double(part)
        sides.right[i] = word_to_double(whole - part)


cdef void add_scores(
    const SplitRule* rule, const Sides* gradients, const Sides* hessians, Py_ssize_t count,
    double* sums,
) noexcept nogil:
    """Add one output's share of both children's `node_score`, undivided if that is Newton's."""
    cdef Penalty penalty = rule.penalty
    cdef const double* left = &gradients.left[0]
    cdef const double* right = &gradients.right[0]
    cdef Py_ssize_t i
    if rule.criterion == NEWTON:
        for i in range(count):
            sums[i] += pair_numerator(
                left[i], hessians.left[i], right[i], hessians.right[i], penalty, True
            )
    elif rule.criterion == ERROR:
        for i in range(count):
            sums[i] += fabs(left[i]) + fabs(right[i])
    else:
        for i in range(count):
            sums[i] += log_likelihood(-left[i], hessians.left[i])
            sums[i] += log_likelihood(-right[i], hessians.right[i])
    if rule.criterion == ENTROPY and rule.format.width == 1:
        for i in range(count):
            sums[i] += log_likelihood(hessians.left[i] + left[i], hessians.left[i])
            sums[i] += log_likelihood(hessians.right[i] + right[i], hessians.right[i])
    elif rule.criterion == POISSON:
        # A leaf without events would predict a rate of zero.
        for i in range(count):
            sums[i] = sums[i] if (left[i] < 0) & (right[i] < 0) else -INFINITY


cdef void apply_bounds(
    const Search* search, const Sides* gradients, const Sides* hessians, Py_ssize_t count,
    double* sums,
) noexcept nogil:
    """Apply monotone constraints and path smoothing to the scores in `sums`.

    With `clips_monotone_gain`, children are scored at their smoothed and clipped steps. Without it,
    a split on a constrained feature is refused if a step is out of bounds.
    """
    cdef Penalty penalty = search.rule.penalty
    cdef Bounds bounds = search.node.bounds
    cdef double left, right, score, direction = search.direction, shift = search.node.shift
    cdef double step = search.node.step, smoothing = search.rule.path_smoothing
    cdef bint allowed, linear = search.rule.scores_steps_linearly
    cdef Py_ssize_t i
    if smoothing:  # From here on it is a sum of hessians, which stand for the rows.
        smoothing *= <double> hessian_of(search.total, search.rule.format.words)
        smoothing /= max(search.node.rows, 1)
    if search.rule.clips_monotone_gain:
        for i in range(count):
            left = newton_step(gradients.left[i], hessians.left[i], penalty)
            right = newton_step(gradients.right[i], hessians.right[i], penalty)
            left = clipped(smoothed(left, hessians.left[i], step, smoothing), bounds)
            right = clipped(smoothed(right, hessians.right[i], step, smoothing), bounds)
            score = score_of_step(gradients.left[i], hessians.left[i], penalty, left, linear)
            score += shift
            score += score_of_step(gradients.right[i], hessians.right[i], penalty, right, linear)
            sums[i] = score if direction * (right - left) >= 0 else -INFINITY
        return
    for i in range(count if direction else 0):
        left = newton_step(gradients.left[i], hessians.left[i], penalty)
        right = newton_step(gradients.right[i], hessians.right[i], penalty)
        allowed = (clipped(left, bounds) == left) & (clipped(right, bounds) == right)
        sums[i] = sums[i] if allowed & (direction * (right - left) >= 0) else -INFINITY


cdef int64_t score_any(
    SumsSize* size, const Search* search, ThresholdBlock block, int64_t* scores
) noexcept nogil:
    """Write the scores for any format, criterion and constraint, and return the largest."""
    cdef const SplitRule* rule = search.rule
    cdef double least = rule.min_hessian, least_rows = rule.min_rows, l2 = rule.penalty.l2
    cdef int64_t bits, largest = REFUSED
    cdef double sums[SCAN_BLOCK]
    cdef Sides hessians, gradients
    cdef Py_ssize_t i, output, count = block.count
    cdef bint allowed
    read_sides(size, search, block, 0, &hessians)
    for i in range(count):
        sums[i] = 0.0
    for output in range(rule.format.width):
        # A class that the node lacks adds nothing, and deep nodes lack most.
        if rule.has_labels and rule.format.width > 1 and search.total[1 + output] == 0:
            continue
        read_sides(size, search, block, 1 + output, &gradients)
        if not (rule.bounded and rule.clips_monotone_gain):
            add_scores(rule, &gradients, &hessians, count, sums)
        if rule.bounded:
            apply_bounds(search, &gradients, &hessians, count, sums)
    if rule.criterion == NEWTON and not (rule.bounded and rule.clips_monotone_gain):
        for i in range(count):
            sums[i] /= (hessians.left[i] + l2) * (hessians.right[i] + l2)
    if rule.format.counted:
        read_sides(size, search, block, rule.format.words - 1, &gradients)
        for i in range(count):
            allowed = (gradients.left[i] >= least_rows) & (gradients.right[i] >= least_rows)
            sums[i] = sums[i] if allowed else -INFINITY
    for i in range(count):
        bits = score_bits(sums[i], (hessians.left[i] >= least) & (hessians.right[i] >= least))
        scores[i] = bits
        largest = bits if bits > largest else largest
    return largest


cdef inline Py_ssize_t find_score(
    const int64_t* scores, Py_ssize_t count, int64_t least, bint last
) noexcept nogil:
    """Return the first or the last position with a score of `least` or more, without a branch."""
    cdef int64_t i, here, found = 0 if last else count
    if last:
        for i in range(count):
            here = i if scores[i] >= least else 0
            found = here if here > found else found
    else:
        for i in range(count):
            here = i if scores[i] >= least else count
            found = here if here < found else found
    return found


cdef inline Py_ssize_t padded_count(Py_ssize_t count) noexcept nogil:
    return (count + SCAN_PADDING - 1) & ~<Py_ssize_t> (SCAN_PADDING - 1)


cdef inline bint scan_block(
    Search* search,
    const int64_t* cumulative,
    Py_ssize_t count,
    const int64_t* missing,
    bint missing_goes_left,
) noexcept nogil:
    cdef const int64_t* extra = missing if missing_goes_left else NULL
    cdef ThresholdBlock block = ThresholdBlock(cumulative, extra, count)
    cdef const SplitRule* rule = search.rule
    cdef Split* best = search.best
    cdef Py_ssize_t position, dropped = 0, padded = padded_count(count), words = rule.format.words
    cdef int64_t scores[SCAN_BLOCK]
    cdef int64_t largest
    cdef double gain, tolerance
    cdef bint last
    if rule.plain and count > BOUNDED_RUN and best.gain > 0 and search.tier >= best.tier:
        if words == 1:
            dropped = drop_losers(<OneWord*> NULL, search, &block, padded)
        else:
            dropped = drop_losers(<TwoWords*> NULL, search, &block, padded)
        if block.count == 0:
            return False
        count, padded = block.count, padded_count(block.count)
    if words > 3:
        largest = score_any(<ManyWords*> NULL, search, block, scores)
    elif words == 3:
        largest = score_any(<ThreeWords*> NULL, search, block, scores)
    elif words == 2 and not rule.plain:
        largest = score_any(<TwoWords*> NULL, search, block, scores)
    elif not rule.plain:
        largest = score_any(<OneWord*> NULL, search, block, scores)
    elif count <= SHORT_RUN and words == 1:
        # The mask changes nothing, but shows the compiler that the loop is short.
        largest = score_narrow(search, block, count & SHORT_RUN, scores)
    elif count <= SHORT_RUN:
        largest = score_wide(search, block, count & SHORT_RUN, scores)
    elif words == 1:
        largest = score_narrow(search, block, padded, scores)
    else:
        largest = score_wide(search, block, padded, scores)
    if largest < 0:
        return False

    gain = rounded_gain(from_bits(largest), search.node.score)
    if gain < best.gain and search.tier >= best.tier:
        return False
    last = rule.last_tie_wins
    if missing != NULL:
        last = missing_goes_left and rule.last_tie_wins_going_left
    if gain == best.gain and search.feature == best.feature:
        # Blocks come in ascending order, and missing values go right where that is as good.
        if not (last if best.missing_goes_left == missing_goes_left else best.missing_goes_left):
            return False
    elif not beats(search.tier, gain, search.place, best):
        return False

    tolerance = gain / (<int64_t> 1 << GAIN_BITS) + rounding_noise(search.node.score)
    position = find_score(scores, count, to_bits(max(from_bits(largest) - tolerance, 0.0)), last)
    position += dropped
    claim_best(search, gain)
    best.bin = position
    best.saw_missing = missing != NULL
    best.missing_goes_left = missing_goes_left
    copy_sums(left_sums(best), cumulative + position * words, words)
    if extra != NULL:
        add_sums(left_sums(best), left_sums(best), extra, words)
    return True


cdef bint scan_run(
    Search* search,
    const int64_t* cumulative,
    Py_ssize_t count,
    const int64_t* missing,
    bint missing_goes_left,
) noexcept nogil:
    """Try `count` thresholds, and tell whether one of them is the new best split.

    Its `bin` is then its position in `cumulative`. `missing` is NULL if no value is missing.
    """
    cdef Py_ssize_t size, start = 0, words = search.rule.format.words
    cdef bint improved = False
    while start < count:
        size = min(<Py_ssize_t> SCAN_BLOCK, count - start)
        if scan_block(search, cumulative + start * words, size, missing, missing_goes_left):
            search.best.bin += start
            improved = True
        start += SCAN_BLOCK
    return improved


cdef inline Py_ssize_t count_below(
    const int64_t* cumulative, Py_ssize_t count, Py_ssize_t words, int64_t hessian
) noexcept nogil:
    """Count by binary search the prefix sums that hold less than this hessian. `count` is not 0."""
    cdef Py_ssize_t half, low = 0
    while count > 1:
        half = count >> 1
        low += half * (hessian_of(cumulative + (low + half - 1) * words, words) < hessian)
        count -= half
    return low + (hessian_of(cumulative + low * words, words) < hessian)


cdef inline void scan_one(
    Search* search, const int64_t* cumulative, Py_ssize_t bin, const int64_t* missing, bint left
) noexcept nogil:
    if scan_run(search, cumulative + bin * search.rule.format.words, 1, missing, left):
        search.best.bin = bin


cdef void scan_random_bins(
    Search* search, const int64_t* cumulative, Py_ssize_t n_bins
) noexcept nogil:
    """Try a few random thresholds, as extra-trees do, and the split of missing from present."""
    cdef Py_ssize_t bin, draw, words = search.rule.format.words
    cdef const int64_t* last = cumulative + (n_bins - 1) * words
    cdef int64_t* missing = NULL
    cdef int64_t present = hessian_of(last, words)
    cdef int64_t absent = hessian_of(search.total, words) - present
    cdef int64_t least = max(1, <int64_t> search.rule.min_hessian - absent)
    cdef Py_ssize_t first = count_below(cumulative, n_bins, words, least)
    cdef Py_ssize_t count = count_below(cumulative, n_bins, words, present - least + 1) - first
    # The numbers 0 and 1 are taken: they make the keys of the node's children.
    cdef uint64_t key = mix(search.node.key, 2 + search.feature)
    if absent:
        missing = search.scratch
        subtract_sums(missing, search.total, last, words)
        scan_one(search, cumulative, n_bins - 1, missing, False)
    for draw in range(min(count, <Py_ssize_t> search.rule.random_thresholds)):
        bin = first + <Py_ssize_t> ((mix(key, draw) >> 32) * <uint64_t> count >> 32)
        scan_one(search, cumulative, bin, missing, False)
        if absent:
            scan_one(search, cumulative, bin, missing, True)


cdef void scan_bins(Search* search, const int64_t* cumulative, Py_ssize_t n_bins) noexcept nogil:
    """Try every threshold of a cumulative histogram. Rows that it leaves out are missing values."""
    cdef Py_ssize_t words = search.rule.format.words
    cdef const int64_t* last = cumulative + (n_bins - 1) * words
    cdef int64_t* missing = search.scratch
    if search.rule.random_thresholds:
        scan_random_bins(search, cumulative, n_bins)
        return
    if hessian_of(last, words) == hessian_of(search.total, words):
        scan_run(search, cumulative, n_bins - 1, NULL, False)
        return
    subtract_sums(missing, search.total, last, words)
    scan_run(search, cumulative, n_bins, missing, False)
    scan_run(search, cumulative, n_bins - 1, missing, True)
