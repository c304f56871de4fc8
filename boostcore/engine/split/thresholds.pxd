# Where a threshold sits between two neighbouring values. Each rule gives low <= threshold < high.
#
# Wherever it can, a threshold lies on the border between two float32 values. A number then goes the
# same way in either type, as it does in other libraries and in exported models, which read float32.

from libc.math cimport INFINITY, fabs, nextafter, nextafterf


cdef inline double float32_boundary(double value) noexcept nogil:
    """Return the greatest double that rounds to a smaller float32 than `value` does."""
    cdef float rounded = <float> value
    cdef double middle = 0.5 * (<double> nextafterf(rounded, -INFINITY) + <double> rounded)
    return nextafter(middle, -INFINITY) if <float> middle == rounded else middle


cdef inline double just_below(double low, double high) noexcept nogil:
    """Match XGBoost's `x < high` in float32, so that 0.1 and float32(0.1) go the same way.

    Values that float32 cannot tell apart are separated in float64.
    """
    cdef double boundary = float32_boundary(high)
    return boundary if low <= boundary < high else nextafter(high, -INFINITY)


cdef inline double float32_ceiling(double value) noexcept nogil:
    """Return the greatest double that rounds to a float32 of at most `value`."""
    cdef float rounded = <float> value
    return float32_boundary(rounded if rounded > value else nextafterf(rounded, INFINITY))


cdef inline double boundary_or_midpoint(double boundary, double low, double high) noexcept nogil:
    """Return the boundary if float32 tells the values apart, and otherwise their midpoint."""
    cdef double middle = 0.5 * low + 0.5 * high
    if low <= boundary < high and <float> low < <float> high:
        return boundary
    return middle if low <= middle < high else low


cdef inline double midway(double low, double high) noexcept nogil:
    """Match scikit-learn's `x <= midpoint` in float32."""
    cdef double middle = 0.5 * <double> <float> low + 0.5 * <double> <float> high
    return boundary_or_midpoint(float32_ceiling(middle), low, high)


cdef inline double midway_in_float32(double low, double high) noexcept nogil:
    """Match XGBoost's `x < midpoint` in float32."""
    return boundary_or_midpoint(float32_boundary(0.5 * low + 0.5 * high), low, high)


cdef inline double far_above(double low) noexcept nogil:
    """Return where XGBoost's exact method puts a threshold that only sets missing values apart."""
    cdef double boundary = float32_boundary(low + fabs(low) + 1e-6)
    return boundary if boundary >= low else INFINITY
