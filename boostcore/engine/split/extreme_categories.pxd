# A filter for a feature with thousands of categories, of which a split lists only those with the
# least or the greatest leaf values. Values in float32 rule out nearly all the others, with a margin
# for their rounding, so that exact ones are needed for few.

from libc.float cimport FLT_MIN
from libc.math cimport INFINITY, fabs
from libc.stdint cimport INT64_MAX, int32_t, int64_t, uint8_t

from boostcore.engine.base.exp_log cimport to_bits
from boostcore.engine.base.small_sort cimport select_key
from boostcore.engine.runtime.intrinsics cimport word_to_double
from boostcore.engine.split.gradient_sums cimport gradient_of, hessian_of

cdef enum:
    FILTER_LANES = 128
    MOST_WANTED = FILTER_LANES // 2
    LEAST_FILTERED = 4 * FILTER_LANES  # heavy categories


cdef inline float as_float(int64_t part, Py_ssize_t words) noexcept nogil:
    return <float> <int32_t> part if words == 1 else <float> word_to_double(part)


cdef inline float bound_of(const float* minima, Py_ssize_t wanted) noexcept nogil:
    """Return a little more than the `wanted`-th least of the lanes' minima."""
    cdef int64_t keys[FILTER_LANES + 16]
    cdef int64_t bits
    cdef Py_ssize_t lane
    for lane in range(FILTER_LANES):
        bits = <int64_t> to_bits(minima[lane])
        keys[lane] = ((bits ^ INT64_MAX if bits < 0 else bits) & -FILTER_LANES) | lane
    cdef double bound = minima[select_key(keys, FILTER_LANES, wanted - 1) & (FILTER_LANES - 1)]
    return <float> (bound + fabs(bound) * 2.0**-18 + FLT_MIN)


cdef inline void mark_middle(
    const int64_t* cumulative, Py_ssize_t words, Py_ssize_t count, float l2, Py_ssize_t wanted,
    const uint8_t* light, float* values, uint8_t* marks,
) noexcept nogil:
    """Mark the light categories, and others that are not among the `wanted` at either end."""
    cdef float least[FILTER_LANES]
    cdef float greatest[FILTER_LANES]  # negated
    cdef float value, low, high, none = INFINITY
    cdef const int64_t* before
    cdef const int64_t* sums
    cdef int64_t gradient, hessian
    cdef Py_ssize_t i, lane
    values[0] = as_float(gradient_of(cumulative, words, 0), words)
    values[0] /= as_float(hessian_of(cumulative, words), words) + l2
    for i in range(1, count):
        before, sums = cumulative + (i - 1) * words, cumulative + i * words
        if words == 1:
            gradient, hessian = (sums[0] - before[0]) >> 32, sums[0] - before[0]
        else:
            gradient, hessian = sums[1] - before[1], sums[0] - before[0]
        values[i] = as_float(gradient, words) / (as_float(hessian, words) + l2)
    for lane in range(FILTER_LANES):
        least[lane] = greatest[lane] = none
    for i in range(count // FILTER_LANES):
        for lane in range(FILTER_LANES):
            value = values[i * FILTER_LANES + lane]
            low = none if light[i * FILTER_LANES + lane] else value
            high = none if light[i * FILTER_LANES + lane] else -value
            least[lane] = low if low < least[lane] else least[lane]
            greatest[lane] = high if high < greatest[lane] else greatest[lane]
    low, high = bound_of(least, wanted), -bound_of(greatest, wanted)
    for i in range(count):
        marks[i] = light[i] | ((values[i] > low) & (values[i] < high))
