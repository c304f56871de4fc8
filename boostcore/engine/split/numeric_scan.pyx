# build: per SIMD level
"""The split scan, which every split finder shares.

Its input is cumulative: cell i sums everything that would go left of threshold i. The scores of all
thresholds are then independent, and one vector loop without branches gives them and their maximum.
Only a maximum that beats the node's best so far is then looked for.

A search's scratch memory must hold one cell.
"""

from libc.math cimport INFINITY, fabs
from libc.stdint cimport int32_t, uint64_t

from boostcore.engine.base.exp_log cimport from_bits, to_bits
from boostcore.engine.base.sampling cimport mix
from boostcore.engine.runtime.intrinsics cimport word_to_double
from boostcore.engine.split.candidate cimport (
    GAIN_BITS,
    Split,
    beats,
    claim_best,
    left_cell,
    rounding_noise,
    settled_gain,
)
from boostcore.engine.split.gain cimport (
    ENTROPY,
    ERROR,
    NEWTON,
    POISSON,
    Penalty,
    Rule,
    log_likelihood,
    newton_step,
    pair_numerator,
    pair_score,
    score_of_step,
)
from boostcore.engine.split.gain_bound cimport falls_short
from boostcore.engine.split.gradient_sums cimport (
    CellSize,
    ManyWords,
    OneWord,
    ThreeWords,
    TwoWords,
    add_cells,
    copy_cell,
    gradient_of,
    hessian_of,
    subtract_cells,
    words_of,
)
from boostcore.engine.split.monotone cimport Bounds, clipped

cdef enum:
    SHORT_RUN = 3  # up to this many thresholds, a padded vector loop is slower than a scalar one
    SIEVED_RUN = 16  # above this many, the sieve saves more than it costs
    REFUSED = -1  # scores are kept as their bits, which order like them and have a vector maximum


cdef inline int64_t score_bits(double score, bint allowed) noexcept nogil:
    cdef int64_t bits = <int64_t> to_bits(score)
    return bits if allowed else REFUSED


cdef inline int64_t score_narrow(
    const Search* search,
    const int64_t* cumulative,
    Py_ssize_t count,
    Py_ssize_t padded,
    const int64_t* extra,
    int64_t* scores,
) noexcept nogil:
    cdef const int32_t* halves = <const int32_t*> cumulative  # little-endian: the hessian first
    cdef Penalty penalty = search.rule.penalty
    cdef double least = search.rule.min_hessian
    cdef double gradient = gradient_of(search.total, 1, 0), hessian = hessian_of(search.total, 1)
    cdef int32_t extra_gradient = 0 if extra == NULL else gradient_of(extra, 1, 0)
    cdef int32_t extra_hessian = 0 if extra == NULL else hessian_of(extra, 1)
    cdef double left_gradient, left, right
    cdef int64_t bits, largest = REFUSED
    cdef Py_ssize_t i
    for i in range(padded):
        left = halves[2 * i] + extra_hessian
        left_gradient = halves[2 * i + 1] + extra_gradient
        right = hessian - left
        bits = score_bits(
            pair_score(left_gradient, left, gradient - left_gradient, right, penalty),
            (left >= least) & (right >= least) & (i < count),
        )
        scores[i] = bits
        largest = bits if bits > largest else largest
    return largest


cdef inline int64_t score_wide(
    const Search* search,
    const int64_t* cumulative,
    Py_ssize_t count,
    Py_ssize_t padded,
    const int64_t* extra,
    int64_t* scores,
) noexcept nogil:
    cdef Penalty penalty = search.rule.penalty
    cdef double least = search.rule.min_hessian
    cdef int64_t hessian = search.total[0], gradient = search.total[1]
    cdef int64_t extra_hessian = 0 if extra == NULL else extra[0]
    cdef int64_t extra_gradient = 0 if extra == NULL else extra[1]
    cdef int64_t left_hessian, left_gradient, bits, largest = REFUSED
    cdef double left, right, score
    cdef Py_ssize_t i
    for i in range(padded):
        # The right side is found in integers: a double would lose a light child's digits.
        left_hessian = cumulative[2 * i] + extra_hessian
        left_gradient = cumulative[2 * i + 1] + extra_gradient
        left = word_to_double(left_hessian)
        right = word_to_double(hessian - left_hessian)
        score = pair_score(
            word_to_double(left_gradient),
            left,
            word_to_double(gradient - left_gradient),
            right,
            penalty,
        )
        bits = score_bits(score, (left >= least) & (right >= least) & (i < count))
        scores[i] = bits
        largest = bits if bits > largest else largest
    return largest


# One word of the cells on either side of each threshold.
cdef struct Sides:
    double left[SCAN_CELLS]
    double right[SCAN_CELLS]


cdef inline int64_t part_of(const int64_t* cell, Py_ssize_t words, Py_ssize_t word) noexcept nogil:
    return hessian_of(cell, words) if word == 0 else gradient_of(cell, words, word - 1)


cdef inline void read_sides(
    CellSize* size,
    const Search* search,
    const int64_t* cumulative,
    Py_ssize_t count,
    const int64_t* extra,
    Py_ssize_t word,
    Sides* sides,
) noexcept nogil:
    cdef Py_ssize_t i, words = words_of(size, search.rule.format.words)
    cdef int64_t part, whole = part_of(search.total, words, word)
    cdef int64_t added = 0 if extra == NULL else part_of(extra, words, word)
    for i in range(count):
        part = part_of(cumulative + i * words, words, word) + added
        sides.left[i] = word_to_double(part)
        sides.right[i] = word_to_double(whole - part)


cdef void add_scores(
    const Rule* rule, const Sides* gradients, const Sides* hessians, Py_ssize_t count, double* sums
) noexcept nogil:
    """Add one output's share of both children's `node_score`; for Newton's, of its numerator."""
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
    """XGBoost scores children at their clipped steps.

    scikit-learn refuses those out of bounds, and only where the feature has a constraint.
    """
    cdef Penalty penalty = search.rule.penalty
    cdef Bounds bounds = search.bounds
    cdef double left, right, score, direction = search.direction, shift = search.shift
    cdef bint allowed
    cdef Py_ssize_t i
    if search.rule.clips_monotone_gain:
        for i in range(count):
            left = clipped(newton_step(gradients.left[i], hessians.left[i], penalty), bounds)
            right = clipped(newton_step(gradients.right[i], hessians.right[i], penalty), bounds)
            score = score_of_step(gradients.left[i], hessians.left[i], penalty, left) + shift
            score += score_of_step(gradients.right[i], hessians.right[i], penalty, right)
            sums[i] = score if direction * (right - left) >= 0 else -INFINITY
        return
    for i in range(count if direction else 0):
        left = newton_step(gradients.left[i], hessians.left[i], penalty)
        right = newton_step(gradients.right[i], hessians.right[i], penalty)
        allowed = (clipped(left, bounds) == left) & (clipped(right, bounds) == right)
        sums[i] = sums[i] if allowed & (direction * (right - left) >= 0) else -INFINITY


cdef int64_t score_any(
    CellSize* size,
    const Search* search,
    const int64_t* cumulative,
    Py_ssize_t count,
    const int64_t* extra,
    int64_t* scores,
) noexcept nogil:
    """Scores for any cell format, criterion and constraint, one output at a time."""
    cdef const Rule* rule = search.rule
    cdef double least = rule.min_hessian, least_rows = rule.min_rows, l2 = rule.penalty.l2
    cdef int64_t bits, largest = REFUSED
    cdef double sums[SCAN_CELLS]
    cdef Sides hessians, gradients
    cdef Py_ssize_t i, output
    cdef bint allowed
    read_sides(size, search, cumulative, count, extra, 0, &hessians)
    for i in range(count):
        sums[i] = 0.0
    for output in range(rule.format.width):
        # A class that the node lacks adds nothing, and deep nodes lack most.
        if rule.has_labels and rule.format.width > 1 and search.total[1 + output] == 0:
            continue
        read_sides(size, search, cumulative, count, extra, 1 + output, &gradients)
        if not (rule.bounded and rule.clips_monotone_gain):
            add_scores(rule, &gradients, &hessians, count, sums)
        if rule.bounded:
            apply_bounds(search, &gradients, &hessians, count, sums)
    if rule.criterion == NEWTON and not (rule.bounded and rule.clips_monotone_gain):
        for i in range(count):
            sums[i] /= (hessians.left[i] + l2) * (hessians.right[i] + l2)
    if rule.format.counted:
        read_sides(size, search, cumulative, count, extra, rule.format.words - 1, &gradients)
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


cdef inline bint scan_cells(
    Search* search,
    const int64_t* cumulative,
    Py_ssize_t count,
    const int64_t* missing,
    bint missing_goes_left,
) noexcept nogil:
    cdef const Rule* rule = search.rule
    cdef const int64_t* extra = missing if missing_goes_left else NULL
    cdef Split* best = search.best
    cdef Py_ssize_t position, words = rule.format.words
    cdef Py_ssize_t padded = (count + SCAN_PADDING - 1) & ~<Py_ssize_t> (SCAN_PADDING - 1)
    cdef int64_t scores[SCAN_CELLS]
    cdef int64_t largest
    cdef double gain, tolerance
    cdef bint last
    if rule.plain and count > SIEVED_RUN and best.gain > 0 and search.tier >= best.tier:
        if words == 1 and falls_short(<OneWord*> NULL, search, cumulative, count, padded, extra):
            return False
        if words == 2 and falls_short(<TwoWords*> NULL, search, cumulative, count, padded, extra):
            return False
    if words > 3:
        largest = score_any(<ManyWords*> NULL, search, cumulative, count, extra, scores)
    elif words == 3:
        largest = score_any(<ThreeWords*> NULL, search, cumulative, count, extra, scores)
    elif words == 2 and not rule.plain:
        largest = score_any(<TwoWords*> NULL, search, cumulative, count, extra, scores)
    elif not rule.plain:
        largest = score_any(<OneWord*> NULL, search, cumulative, count, extra, scores)
    elif count <= SHORT_RUN and words == 1:
        largest = score_narrow(search, cumulative, count, count & SHORT_RUN, extra, scores)
    elif count <= SHORT_RUN:
        largest = score_wide(search, cumulative, count, count & SHORT_RUN, extra, scores)
    elif words == 1:
        largest = score_narrow(search, cumulative, count, padded, extra, scores)
    else:
        largest = score_wide(search, cumulative, count, padded, extra, scores)
    if largest < 0:
        return False

    gain = settled_gain(from_bits(largest), search.parent_score)
    if gain < best.gain and search.tier >= best.tier:
        return False
    last = rule.last_tie_wins
    if missing != NULL:
        last = missing_goes_left and rule.last_tie_wins_going_left
    if gain == best.gain and search.feature == best.feature:
        # Runs come in ascending order, and missing values go right where that is as good.
        if not (last if best.missing_goes_left == missing_goes_left else best.missing_goes_left):
            return False
    elif not beats(search.tier, gain, search.place, best):
        return False

    tolerance = gain / (<int64_t> 1 << GAIN_BITS) + rounding_noise(search.parent_score)
    position = find_score(scores, count, to_bits(max(from_bits(largest) - tolerance, 0.0)), last)
    claim_best(search, gain)
    best.bin = position
    best.saw_missing = missing != NULL
    best.missing_goes_left = missing_goes_left
    copy_cell(left_cell(best), cumulative + position * words, words)
    if extra != NULL:
        add_cells(left_cell(best), left_cell(best), extra, words)
    return True


cdef bint scan_run(
    Search* search,
    const int64_t* cumulative,
    Py_ssize_t count,
    const int64_t* missing,
    bint missing_goes_left,
) noexcept nogil:
    """Try the thresholds after each of `count` cells, and tell whether one is the new best.

    Its `bin` is then its position among these cells. `missing` is NULL if the node has none.
    """
    cdef Py_ssize_t start = 0
    cdef bint improved = False
    while start < count:
        if scan_cells(
            search,
            cumulative + start * search.rule.format.words,
            min(<Py_ssize_t> SCAN_CELLS, count - start),
            missing,
            missing_goes_left,
        ):
            search.best.bin += start
            improved = True
        start += SCAN_CELLS
    return improved


cdef inline Py_ssize_t count_below(
    const int64_t* cumulative, Py_ssize_t count, Py_ssize_t words, int64_t hessian
) noexcept nogil:
    """The number of cells, of at least one, that hold less than this hessian."""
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
    """Try a few drawn thresholds, and the split of the missing values from the others."""
    cdef Py_ssize_t bin, draw, words = search.rule.format.words
    cdef const int64_t* last = cumulative + (n_bins - 1) * words
    cdef int64_t* missing = NULL
    cdef int64_t present = hessian_of(last, words)
    cdef int64_t absent = hessian_of(search.total, words) - present
    cdef int64_t least = max(1, <int64_t> search.rule.min_hessian - absent)
    cdef Py_ssize_t first = count_below(cumulative, n_bins, words, least)
    cdef Py_ssize_t count = count_below(cumulative, n_bins, words, present - least + 1) - first
    # Numbers 0 and 1 of a node's key are its children's.
    cdef uint64_t key = mix(search.key, 2 + search.feature)
    if absent:
        missing = <int64_t*> search.scratch
        subtract_cells(missing, search.total, last, words)
        scan_one(search, cumulative, n_bins - 1, missing, False)
    for draw in range(min(count, <Py_ssize_t> search.rule.random_thresholds)):
        bin = first + <Py_ssize_t> ((mix(key, draw) >> 32) * <uint64_t> count >> 32)
        scan_one(search, cumulative, bin, missing, False)
        if absent:
            scan_one(search, cumulative, bin, missing, True)


cdef void scan_bins(Search* search, const int64_t* cumulative, Py_ssize_t n_bins) noexcept nogil:
    """Try every threshold of a histogram. Whatever its last cell leaves out is missing."""
    cdef Py_ssize_t words = search.rule.format.words
    cdef const int64_t* last = cumulative + (n_bins - 1) * words
    cdef int64_t* missing = <int64_t*> search.scratch
    if search.rule.random_thresholds:
        scan_random_bins(search, cumulative, n_bins)
        return
    if hessian_of(last, words) == hessian_of(search.total, words):
        scan_run(search, cumulative, n_bins - 1, NULL, False)
        return
    subtract_cells(missing, search.total, last, words)
    scan_run(search, cumulative, n_bins, missing, False)
    scan_run(search, cumulative, n_bins - 1, missing, True)
