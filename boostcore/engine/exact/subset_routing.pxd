# Routing one node's rows by their ranks, which lie far closer together in memory than the values of
# a row-major matrix. Only a rank that falls between the two around the threshold needs its value.

from libc.stdint cimport int32_t, uint8_t, uint16_t, uint32_t

from boostcore.engine.base.matrix cimport read_value
from boostcore.engine.exact.layout cimport NO_ROW, ZERO_ROW, SortedLayout
from boostcore.engine.exact.routing cimport ValueRoute, goes_left
from boostcore.engine.exact.subset_scan cimport Rank, RankColumn
from boostcore.engine.grow.state cimport Growth
from boostcore.engine.split.candidate cimport Split


cdef inline uint32_t rank_of(
    const Rank* ranks, const RankColumn* column, int32_t row
) noexcept nogil:
    return column.zero if row == ZERO_ROW else column.missing if row == NO_ROW else ranks[row]


cdef inline void route_ranked(
    const Rank* ranks,
    const RankColumn* column,
    const Growth* growth,
    double missing,
    const Split* split,
    ValueRoute route,
    const uint32_t* entries,
    Py_ssize_t count,
) noexcept nogil:
    cdef uint8_t* narrow = NULL if growth.slots.wide else <uint8_t*> growth.slots.bytes.data
    cdef uint32_t* wide = <uint32_t*> growth.slots.words.data
    cdef uint32_t row, rank, first_doubtful = 0, n_doubtful = column.missing
    cdef uint32_t missing_left = column.missing if route.missing_goes_left else column.missing + 1
    cdef bint left
    cdef Py_ssize_t i
    if not split.category_count:
        first_doubtful = rank_of(ranks, column, split.bin) + 1
        n_doubtful = rank_of(ranks, column, split.next_bin) - first_doubtful
    for i in range(count):
        row = entries[i] >> 1
        rank = ranks[row]
        left = (rank < first_doubtful) | (rank == missing_left)
        if rank - first_doubtful < n_doubtful:
            left = goes_left(&route, read_value(route.column, row, missing))
        if narrow != NULL:
            narrow[row] = route.targets[left]
        else:
            wide[row] = route.targets[left]


cdef inline void route_by_rank(
    const Growth* growth,
    const SortedLayout* layout,
    const RankColumn* columns,
    const Split* split,
    const ValueRoute* route,
    const uint32_t* entries,
    Py_ssize_t count,
) noexcept nogil:
    cdef const RankColumn* column = columns + split.feature
    cdef const void* ranks = column.by_row
    cdef double missing = layout.matrix.missing
    if column.size == 1:
        route_ranked(<uint8_t*> ranks, column, growth, missing, split, route[0], entries, count)
    elif column.size == 2:
        route_ranked(<uint16_t*> ranks, column, growth, missing, split, route[0], entries, count)
    else:
        route_ranked(<uint32_t*> ranks, column, growth, missing, split, route[0], entries, count)
