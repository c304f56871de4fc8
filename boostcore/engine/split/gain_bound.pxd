# An upper bound on the gains of a block of thresholds, which lets the scan skip most blocks.
#
# The test needs no division, and float32 doubles the thresholds per vector. It never skips a
# winner: the score to beat is lowered by far more than float32 can err, the L1 penalty that it
# ignores only lowers scores, and an overflow counts as a possible win. Of wide sums it reads the
# upper half of each word, and allows for the most that the lower halves could carry.

from libc.stddef cimport ptrdiff_t
from libc.stdint cimport int32_t, int64_t, uint32_t

from boostcore.engine.split.candidate cimport Search
from boostcore.engine.split.gradient_sums cimport OneWord, SumsSize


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
