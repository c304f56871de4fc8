from libc.stdint cimport int32_t, int64_t, uint32_t

from boostcore.engine.exact.layout cimport Omitted, Run, SortedLayout
from boostcore.engine.split.candidate cimport Search


# What scanning needs besides the search, for one thread.
cdef struct RunScanner:
    const SortedLayout* layout
    const int64_t* row_cells
    int64_t* scratch
    int32_t node_candidates  # 0: every threshold
    Omitted omitted  # from the run
    bint whole_cells  # `row_cells` are sums, and so never labelled


cdef size_t run_scratch_bytes(const SortedLayout* layout, Py_ssize_t words) noexcept nogil
cdef bint search_run(
    const RunScanner* scanner, Search* search, const Run* run, const uint32_t* entries
) noexcept nogil
