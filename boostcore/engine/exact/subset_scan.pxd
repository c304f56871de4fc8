from libc.stdint cimport uint8_t, uint16_t, uint32_t

from boostcore.engine.exact.partition cimport Marks
from boostcore.engine.exact.scan cimport RunScanner
from boostcore.engine.split.candidate cimport Search

ctypedef fused Rank:
    uint8_t
    uint16_t
    uint32_t


# Each row's place among a feature's distinct values.
cdef struct RankColumn:
    void* by_row
    int size  # of a rank, in bytes
    uint32_t missing  # the rank after the greatest value's
    uint32_t zero  # if the sorted column omits zeros


# One node, on one thread.
cdef struct NodeRows:
    RunScanner scanner
    const RankColumn* ranks  # by feature, or NULL
    const uint32_t* rows  # as entries
    Py_ssize_t count
    Marks members
    void* work  # `work_bytes` long
    void* tally  # `tally_bytes` long, and all zero between calls


cdef size_t work_bytes(Py_ssize_t n_rows) noexcept nogil
cdef size_t tally_bytes() noexcept nogil
cdef void search_drawn(const NodeRows* node, Search* search) noexcept nogil
