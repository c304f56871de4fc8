# Where a threshold sits between two neighbouring values. Each rule gives low <= threshold < high.

from libc.math cimport INFINITY, nextafter, nextafterf


cdef inline double float32_boundary(double value) noexcept nogil:
    """The greatest double that rounds to a smaller float32 than `value` does."""
    cdef float rounded = <float> value
    cdef double middle = 0.5 * (<double> nextafterf(rounded, -INFINITY) + <double> rounded)
    return nextafter(middle, -INFINITY) if <float> middle == rounded else middle


cdef inline double just_below(double low, double high) noexcept nogil:
    """XGBoost's `x < high` in float32, so that 0.1 and float32(0.1) go the same way.

    Values that float32 cannot tell apart are separated in float64.
    """
    cdef double boundary = float32_boundary(high)
    return boundary if low <= boundary < high else nextafter(high, -INFINITY)


cdef inline double midway(double low, double high) noexcept nogil:
    cdef double middle = 0.5 * low + 0.5 * high
    return middle if low <= middle < high else low


cdef inline double midway_in_float32(double low, double high) noexcept nogil:
    cdef double boundary = float32_boundary(0.5 * low + 0.5 * high)
    cdef bint separates = low <= boundary < high and <float> low < <float> high
    return boundary if separates else midway(low, high)
