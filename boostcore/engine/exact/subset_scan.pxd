from libc.stdint cimport int64_t, uint8_t, uint16_t, uint32_t

from boostcore.engine.exact.scan cimport RowFilter, RunScanner
from boostcore.engine.split.candidate cimport Search

ctypedef fused Rank:
    uint8_t
    uint16_t
    uint32_t


# An array of ranks, seen as each of the types that `RankColumn.size` can name.
cdef union Ranks:
    uint8_t* one_byte
    uint16_t* two_byte
    uint32_t* four_byte


# Each row's rank among a feature's distinct values, in the smallest type that holds them all.
cdef struct RankColumn:
    Ranks by_row
    int size  # of a rank, in bytes
    uint32_t missing  # the rank after the greatest value's
    uint32_t zero  # the rank of zero, if the sorted column omits zeros


# One node's rows, and the memory in which one thread orders them.
cdef struct NodeRows:
    RunScanner scanner
    const RankColumn* ranks  # by feature, or NULL
    const uint32_t* rows  # as entries
    Py_ssize_t count
    RowFilter members  # selects the node's rows from a sorted column
    void* work  # `work_bytes` long
    int64_t* rank_sums  # `rank_sums_bytes` long, and all zero between calls


cdef size_t work_bytes(Py_ssize_t n_rows) noexcept nogil
cdef size_t rank_sums_bytes() noexcept nogil
cdef void search_feature(const NodeRows* node, Search* search) noexcept nogil
