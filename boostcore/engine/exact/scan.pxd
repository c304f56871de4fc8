from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t

from boostcore.engine.exact.layout cimport NOTHING, Omitted, Run, SortedLayout
from boostcore.engine.grow.state cimport Growth
from boostcore.engine.split.candidate cimport Search


# Selects the rows whose number in an array, such as their slot, is one of `count` from `least` on.
cdef struct RowFilter:
    const uint8_t* small
    const uint32_t* large  # read instead, unless it is NULL
    uint32_t least
    uint32_t count


# What one thread needs, besides the `Search`, to scan a run.
cdef struct RunScanner:
    const SortedLayout* layout
    const int64_t* row_sums
    int64_t* scratch
    int32_t node_candidates  # 0 tries every threshold
    Omitted omitted  # which rows have no entries in the run
    bint is_summed  # `row_sums` are sums over several rows, and so never (hessian, class)


cdef inline RunScanner make_scanner(
    const Growth* growth, const SortedLayout* layout, int64_t* scratch
) noexcept nogil:
    cdef const int64_t* row_sums = growth.quantised.row_sums
    return RunScanner(layout, row_sums, scratch, growth.node_candidates, NOTHING, False)


cdef size_t run_scratch_bytes(const SortedLayout* layout, Py_ssize_t words) noexcept nogil
cdef bint search_run(
    const RunScanner* scanner, Search* search, const Run* run, const uint32_t* entries
) noexcept nogil
cdef void partition_run(
    const Run* run,
    const uint32_t* entries,
    const RowFilter* selected,
    uint32_t* stayers,
    uint32_t* leavers,
    Run* halves,
) noexcept nogil
