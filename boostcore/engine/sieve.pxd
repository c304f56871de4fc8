# A quick proof that no threshold of a run can match the node's best split so far.
#
# Most runs cannot. Testing that takes no division, and float32 doubles the thresholds per vector.
# The bar is lowered by far more than float32 can err, the L1 penalty only lowers scores, and an
# overflow counts as a match, so the sieve changes the time alone. Wider cells gain nothing from
# it: converting their sums costs what it saves.

from libc.stdint cimport int32_t, int64_t, uint32_t

from boostcore.engine.cells cimport gradient_of, hessian_of
from boostcore.engine.splits cimport Search


cdef inline bint falls_short(
    const Search* search,
    const int64_t* cumulative,
    int32_t count,
    int32_t padded,
    const int64_t* extra,
) noexcept nogil:
    """For Newton's score of one output, on cells of one word."""
    cdef double slack = 1 - 2.0**-16
    cdef float bar = (search.parent_score + search.best.gain) * slack
    cdef float least = search.rule.min_hessian * slack, l2 = search.rule.penalty.l2
    cdef uint32_t total_hessian = hessian_of(search.total, 1)
    cdef uint32_t total_gradient = gradient_of(search.total, 1, 0)
    cdef uint32_t extra_hessian = 0 if extra == NULL else hessian_of(extra, 1)
    cdef uint32_t extra_gradient = 0 if extra == NULL else gradient_of(extra, 1, 0)
    cdef const uint32_t* halves = <const uint32_t*> cumulative
    cdef uint32_t hessian, gradient
    cdef float left, right, left_gradient, right_gradient, score
    cdef int32_t i, allowed, matches = 0
    for i in range(padded):
        hessian = halves[2 * <Py_ssize_t> i] + extra_hessian
        gradient = halves[2 * <Py_ssize_t> i + 1] + extra_gradient
        left = <int32_t> hessian
        right = <int32_t> (total_hessian - hessian)
        left_gradient = <int32_t> gradient
        right_gradient = <int32_t> (total_gradient - gradient)
        allowed = (left >= least) & (right >= least) & (i < count)
        left += l2
        right += l2
        score = left_gradient * left_gradient * right + right_gradient * right_gradient * left
        matches |= allowed & (not score < bar * left * right)
    return not matches
