from libc.stdint cimport int64_t

from boostcore.engine.base.sampling cimport mix

cdef enum:
    SAMPLE_KEY = 0xED6E5


cdef inline double fraction_of(int64_t row) noexcept nogil:
    """A row's own number in (0, 1], which its importance must reach for it to be drawn."""
    return <int64_t> ((mix(SAMPLE_KEY, row) >> 11) + 1) * 2.0**-53
