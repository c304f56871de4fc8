# What `float32.py` does to arrays of thresholds and conditions, for one number in a compiled loop.

from libc.float cimport FLT_MAX
from libc.math cimport INFINITY
from libc.stdint cimport int32_t, int64_t
from libc.string cimport memcpy

from boostcore.engine.base.exp_log cimport from_bits, to_bits


cdef inline float step_up(float value, bint is_due) noexcept:
    """Return the next float32 if that is due, without a branch that would be mispredicted."""
    cdef int32_t bits
    cdef float plain = value + <float> 0  # -0 becomes 0
    memcpy(&bits, &plain, 4)
    bits += (bits >> 31 | 1) & -<int32_t> (is_due & (value < INFINITY))
    memcpy(&plain, &bits, 4)
    return plain


cdef inline float to_condition(double threshold) noexcept:
    return step_up(<float> threshold, <float> threshold <= threshold)


cdef inline double to_threshold(float condition) noexcept:
    cdef double beyond = 2.0**128, below = -step_up(-condition, True)
    cdef double middle = (
        (-beyond if below < -FLT_MAX else below) + (beyond if condition > FLT_MAX else condition)
    ) / 2
    cdef int64_t bits = to_bits(middle)
    if condition != condition:
        return condition
    return from_bits(bits - (bits >> 63 | 1) * (not <float> middle < condition))
