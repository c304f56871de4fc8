# build: per SIMD level
"""The split scan, which every split finder shares.

Its input is cumulative: cell i sums everything that would go left of threshold i. The scores of all
thresholds are then independent, and one vector loop without branches gives them and their maximum.
Only a maximum that beats the node's best so far is then looked for.

A search's scratch memory must hold three cells.
"""

from libc.stdint cimport int32_t

from boostcore.engine.cells cimport (
    add_cells,
    copy_cell,
    gradient_of,
    hessian_of,
    subtract_cells,
)
from boostcore.engine.exponential cimport from_bits, to_bits
from boostcore.engine.gain cimport NEWTON, POISSON, Penalty, Rule, node_score, pair_score
from boostcore.engine.intrinsics cimport word_to_double
from boostcore.engine.splits cimport (
    GAIN_BITS,
    Split,
    beats,
    claim_best,
    left_cell,
    rounding_noise,
    settled_gain,
)

cdef enum:
    SHORT_RUN = 3  # up to this many thresholds, a padded vector loop is slower than a scalar one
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
            pair_score(left_gradient, left, gradient - left_gradient, right, penalty, False),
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
            False,
        )
        bits = score_bits(score, (left >= least) & (right >= least) & (i < count))
        scores[i] = bits
        largest = bits if bits > largest else largest
    return largest


cdef void score_newton(
    const Search* search,
    const int64_t* cumulative,
    Py_ssize_t words,
    Py_ssize_t count,
    const int64_t* extra,
    double* sums,
) noexcept nogil:
    """Newton scores for any cell format and penalty, one output at a time."""
    cdef Penalty penalty = search.rule.penalty
    cdef double left[SCAN_CELLS]
    cdef double right[SCAN_CELLS]
    cdef int64_t part, whole = hessian_of(search.total, words)
    cdef int64_t added = 0 if extra == NULL else hessian_of(extra, words)
    cdef Py_ssize_t i, output
    for i in range(count):
        part = hessian_of(cumulative + i * words, words) + added
        left[i] = word_to_double(part)
        right[i] = word_to_double(whole - part)
        sums[i] = 0.0
    for output in range(search.rule.format.width):
        whole = gradient_of(search.total, words, output)
        added = 0 if extra == NULL else gradient_of(extra, words, output)
        for i in range(count):
            part = gradient_of(cumulative + i * words, words, output) + added
            sums[i] += pair_score(
                word_to_double(part), left[i], word_to_double(whole - part), right[i], penalty, True
            )


cdef int64_t score_any(
    const Search* search,
    const int64_t* cumulative,
    Py_ssize_t count,
    const int64_t* extra,
    int64_t* scores,
) noexcept nogil:
    cdef const Rule* rule = search.rule
    cdef Py_ssize_t i, words = rule.format.words
    cdef int64_t* left = <int64_t*> search.scratch + words
    cdef int64_t* right = left + words
    cdef int64_t hessian = hessian_of(search.total, words)
    cdef int64_t added_hessian = 0 if extra == NULL else hessian_of(extra, words)
    cdef int64_t added_rows = 0 if extra == NULL else extra[words - 1]
    cdef int64_t part, largest = REFUSED
    cdef double sums[SCAN_CELLS]
    cdef bint allowed
    if rule.criterion == NEWTON:
        score_newton(search, cumulative, words, count, extra, sums)
    else:
        for i in range(count):
            copy_cell(left, cumulative + i * words, words)
            if extra != NULL:
                add_cells(left, left, extra, words)
            subtract_cells(right, search.total, left, words)
            sums[i] = node_score(rule, left) + node_score(rule, right)
            # A Poisson leaf without events would predict a rate of zero.
            if rule.criterion == POISSON and (left[1] >= 0 or right[1] >= 0):
                sums[i] = -1.0
    for i in range(count):
        part = hessian_of(cumulative + i * words, words) + added_hessian
        allowed = <double> min(part, hessian - part) >= rule.min_hessian
        if rule.format.counted:
            part = cumulative[i * words + words - 1] + added_rows
            allowed &= min(part, search.total[words - 1] - part) >= rule.min_rows
        scores[i] = score_bits(sums[i], allowed)
        largest = max(largest, scores[i])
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
    if not rule.plain:
        largest = score_any(search, cumulative, count, extra, scores)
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
    last = rule.last_tie_wins if missing == NULL else missing_goes_left and rule.like_xgboost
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


cdef void scan_bins(Search* search, const int64_t* cumulative, Py_ssize_t n_bins) noexcept nogil:
    """Try every threshold of a histogram. Whatever its last cell leaves out is missing."""
    cdef Py_ssize_t words = search.rule.format.words
    cdef const int64_t* last = cumulative + (n_bins - 1) * words
    cdef int64_t* missing = <int64_t*> search.scratch
    if hessian_of(last, words) == hessian_of(search.total, words):
        scan_run(search, cumulative, n_bins - 1, NULL, False)
        return
    subtract_cells(missing, search.total, last, words)
    scan_run(search, cumulative, n_bins, missing, False)
    scan_run(search, cumulative, n_bins - 1, missing, True)
