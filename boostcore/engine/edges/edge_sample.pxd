from libc.stdint cimport int64_t

from boostcore.engine.base.sampling cimport mix

cdef enum:
    SAMPLE_KEY = 0xED6E5  # arbitrary, and fixed so that the edges do not depend on the seed


cdef inline double fraction_of(int64_t row) noexcept nogil:
    """Hash a row's number into (0, 1]. The row is drawn if its importance reaches that fraction."""
    return <int64_t> ((mix(SAMPLE_KEY, row) >> 11) + 1) * 2.0**-53
