# A quick proof that no threshold of a run can match the node's best split so far.
#
# Most runs cannot. Testing that takes no division, and float32 doubles the thresholds per vector.
# The bar is lowered by far more than float32 can err, the L1 penalty only lowers scores, and an
# overflow counts as a match, so the sieve changes the time alone. Of a wide cell it reads the upper
# half of each word, and allows for the most that the lower halves could carry.

from libc.stdint cimport int32_t, int64_t, uint32_t

from boostcore.engine.split.candidate cimport Search
from boostcore.engine.split.gradient_sums cimport CellSize, OneWord


cdef extern from "math.h" nogil:
    float fabsf(float value)

cdef extern from "gain_bound.h" nogil:
    ctypedef struct Sieve:
        uint32_t total[2]
        uint32_t extra[2]
        float bar, least, l2, carry
    enum: HAS_SIEVE_KERNEL
    bint sieve_vectors(Sieve sieve, const int64_t* cells, Py_ssize_t count, int words)


cdef inline uint32_t half_of(
    CellSize* size, const int64_t* cells, Py_ssize_t cell, Py_ssize_t part
) noexcept nogil:
    """The hessian for part 0, and the gradient for part 1. The machine is little-endian."""
    cdef Py_ssize_t half = 2 * cell + part
    return (<const uint32_t*> cells)[half if CellSize is OneWord else 2 * half + 1]


cdef inline bint falls_short(
    CellSize* size,
    const Search* search,
    const int64_t* cumulative,
    int32_t count,
    int32_t padded,
    const int64_t* extra,
) noexcept nogil:
    """For Newton's score of one output, on cells of one word or two."""
    cdef double unit = 1.0 if CellSize is OneWord else 2.0**-32, slack = (1 - 2.0**-16) * unit
    cdef uint32_t hessian, gradient
    cdef float left, right, left_gradient, right_gradient, score, zero = 0
    cdef int32_t i, allowed, matches = 0
    cdef Sieve sieve
    sieve.carry = 0 if CellSize is OneWord else 2
    sieve.bar = (search.parent_score + search.best.gain) * slack
    sieve.least = search.rule.min_hessian * slack - sieve.carry
    sieve.l2 = search.rule.penalty.l2 * unit
    for i in range(2):
        sieve.total[i] = half_of(size, search.total, 0, i)
        sieve.extra[i] = 0 if extra == NULL else half_of(size, extra, 0, i)
    if HAS_SIEVE_KERNEL:
        return sieve_vectors(sieve, cumulative, count, sizeof(CellSize))
    for i in range(padded):
        hessian = half_of(size, cumulative, i, 0) + sieve.extra[0]
        gradient = half_of(size, cumulative, i, 1) + sieve.extra[1]
        left = <int32_t> hessian
        right = <int32_t> (sieve.total[0] - hessian)
        left_gradient = <int32_t> gradient
        right_gradient = <int32_t> (sieve.total[1] - gradient)
        allowed = (left >= sieve.least) & (right >= sieve.least) & (i < count)
        if CellSize is not OneWord:
            right = max(right - sieve.carry, zero)
            left_gradient = fabsf(left_gradient) + sieve.carry
            right_gradient = fabsf(right_gradient) + sieve.carry
        left += sieve.l2
        right += sieve.l2
        score = left_gradient * left_gradient * right + right_gradient * right_gradient * left
        matches |= allowed & (not score < sieve.bar * left * right)
    return not matches
