from libc.stdint cimport int32_t, int64_t

from boostcore.engine.split.candidate cimport Search, Split


# One feature's cumulative histogram in one node, and the memory that its scan needs.
cdef struct FeatureBins:
    const int64_t* cumulative
    Py_ssize_t count
    int32_t common_levels  # 0 for a numeric feature
    bint may_be_missing  # in any row of the table
    bint starts_at_zero  # no value is negative
    int32_t* rows  # room for a number per bin
    Split* trial  # room for a split


cdef bint scan_limited(Search* search, const FeatureBins* bins) noexcept nogil
