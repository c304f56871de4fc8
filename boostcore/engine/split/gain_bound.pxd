# An upper bound on the gains of a block of thresholds, which lets the scan skip most blocks.
#
# The test needs no division, and float32 doubles the thresholds per vector. It never skips a
# winner: the score to beat is lowered by far more than float32 can err, the L1 penalty that it
# ignores only lowers scores, and an overflow counts as a possible win. Of wide sums it reads the
# upper half of each word, and allows for the most that the lower halves could carry.

from libc.stddef cimport ptrdiff_t
from libc.stdint cimport int32_t, int64_t, uint32_t

from boostcore.engine.split.candidate cimport NodeSearch, Search, Split
from boostcore.engine.split.gain cimport SplitRule
from boostcore.engine.split.gradient_sums cimport OneWord, SumsSize, gradient_of, hessian_of

cdef enum:
    FEW_BINS = 4  # up to here, setting a scan up costs more than `few_cannot_win`


cdef extern from "math.h" nogil:
    float fabsf(float value)

cdef extern from "gain_bound.h" nogil:
    # gain_bound.h describes the fields.
    ctypedef struct GainBound:
        uint32_t total[2]
        uint32_t extra[2]
        float bar, least, l2, carry
    enum: HAS_BOUND_KERNEL
    void find_contenders(
        GainBound bound, const int64_t* sums, ptrdiff_t* first, ptrdiff_t* stop, int words
    )


# Consecutive thresholds that are scored together.
cdef struct ThresholdBlock:
    const int64_t* cumulative  # for each threshold, the sums of the rows to its left
    const int64_t* extra  # the missing values' sums if they go left too, or NULL
    Py_ssize_t count


cdef inline uint32_t half_of(
    SumsSize* size, const int64_t* sums, Py_ssize_t bin, Py_ssize_t part
) noexcept nogil:
    """Return 32 bits of a bin's hessian (part 0) or gradient (part 1), in little-endian order."""
    cdef Py_ssize_t half = 2 * bin + part
    return (<const uint32_t*> sums)[half if SumsSize is OneWord else 2 * half + 1]


cdef inline Py_ssize_t drop_losers(
    SumsSize* size, const Search* search, ThresholdBlock* block, int32_t padded
) noexcept nogil:
    """Drop thresholds that cannot match the best split, by Newton's score of one output.

    They are taken from both ends of the block. Return how many were at its front.
    """
    cdef ptrdiff_t first = 0, stop = block.count
    cdef double unit = 1.0 if SumsSize is OneWord else 2.0**-32, slack = (1 - 2.0**-16) * unit
    cdef uint32_t hessian, gradient
    cdef float left, right, left_gradient, right_gradient, score, zero = 0
    cdef int32_t i, allowed, matches = 0, count = block.count
    cdef GainBound bound
    bound.carry = 0 if SumsSize is OneWord else 2
    bound.bar = (search.node.score + search.best.gain) * slack
    bound.least = search.rule.min_hessian * slack - bound.carry
    bound.l2 = search.rule.penalty.l2 * unit
    for i in range(2):
        bound.total[i] = half_of(size, search.total, 0, i)
        bound.extra[i] = 0 if block.extra == NULL else half_of(size, block.extra, 0, i)
    if HAS_BOUND_KERNEL:
        find_contenders(bound, block.cumulative, &first, &stop, sizeof(SumsSize))
        block.cumulative += first * sizeof(SumsSize)
        block.count = stop - first
        return first
    for i in range(padded):
        hessian = half_of(size, block.cumulative, i, 0) + bound.extra[0]
        gradient = half_of(size, block.cumulative, i, 1) + bound.extra[1]
        left = <int32_t> hessian
        right = <int32_t> (bound.total[0] - hessian)
        left_gradient = <int32_t> gradient
        right_gradient = <int32_t> (bound.total[1] - gradient)
        allowed = (left >= bound.least) & (right >= bound.least) & (i < count)
        if SumsSize is not OneWord:
            right = max(right - bound.carry, zero)
            left_gradient = fabsf(left_gradient) + bound.carry
            right_gradient = fabsf(right_gradient) + bound.carry
        left += bound.l2
        right += bound.l2
        score = left_gradient * left_gradient * right + right_gradient * right_gradient * left
        matches |= allowed & (not score < bound.bar * left * right)
    block.count = count if matches else 0
    return 0


cdef inline bint may_reach(
    const SplitRule* rule, double bar, int64_t left_gradient, int64_t left_hessian,
    int64_t gradient, int64_t hessian,
) noexcept nogil:
    cdef double left = left_hessian, right = hessian - left_hessian
    cdef double above = left_gradient, below = gradient - left_gradient
    cdef bint allowed = (left >= rule.min_hessian) & (right >= rule.min_hessian)
    left += rule.penalty.l2
    right += rule.penalty.l2
    return allowed & (not above * above * right + below * below * left < bar * left * right)


cdef inline bint few_cannot_win(
    const SplitRule* rule, const NodeSearch* node, const int64_t* total, const Split* best,
    const int64_t* cumulative, Py_ssize_t n_bins,
) noexcept nogil:
    """Tell, one threshold at a time, whether a whole feature cannot match the best split."""
    if not (rule.plain and best.gain > 0 and best.tier == 0):
        return False
    cdef Py_ssize_t bin, words = rule.format.words
    cdef const int64_t* last = cumulative + (n_bins - 1) * words
    cdef int64_t gradient = gradient_of(total, words, 0), hessian = hessian_of(total, words)
    cdef int64_t absent_gradient = gradient - gradient_of(last, words, 0)
    cdef int64_t absent = hessian - hessian_of(last, words), left_gradient, left
    cdef double bar = (node.score + best.gain) * (1 - 2.0**-16)
    cdef bint matches = False
    for bin in range(n_bins - (absent == 0)):
        left_gradient = gradient_of(cumulative + bin * words, words, 0)
        left = hessian_of(cumulative + bin * words, words)
        matches |= may_reach(rule, bar, left_gradient, left, gradient, hessian)
        if absent:
            left_gradient += absent_gradient
            matches |= may_reach(rule, bar, left_gradient, left + absent, gradient, hessian)
    return not matches
