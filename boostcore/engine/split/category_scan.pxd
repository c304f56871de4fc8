from libc.stdint cimport int32_t, int64_t

from boostcore.engine.split.candidate cimport Search
from boostcore.engine.split.gain cimport SplitRule

cdef size_t scan_scratch_bytes(const SplitRule* rule) noexcept nogil
cdef void scan_categories(
    Search* search, const int64_t* cumulative, Py_ssize_t count, const int32_t* codes, int n_levels
) noexcept nogil
