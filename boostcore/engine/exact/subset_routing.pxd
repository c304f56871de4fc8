# Row partitioning for one node by its rows' ranks, which lie far closer together in memory than the
# values of a row-major matrix. Only a rank between the two around the threshold needs its value.

from libc.stdint cimport int32_t, uint8_t, uint32_t

from boostcore.engine.base.matrix cimport read_value
from boostcore.engine.exact.base_finder cimport ValueRoute, ValueRouter, goes_left
from boostcore.engine.exact.layout cimport NO_ROW, ZERO_ROW
from boostcore.engine.exact.subset_scan cimport Rank, RankColumn


cdef inline uint32_t rank_of(
    const Rank* ranks, const RankColumn* column, int32_t row
) noexcept nogil:
    return column.zero if row == ZERO_ROW else column.missing if row == NO_ROW else ranks[row]


cdef inline void route_ranked(
    const Rank* ranks,
    const RankColumn* column,
    const ValueRouter* router,
    ValueRoute route,
    const uint32_t* entries,
    Py_ssize_t count,
) noexcept nogil:
    cdef uint8_t* small = NULL if router.growth.slots.is_large else router.growth.slots.small
    cdef uint32_t* large = router.growth.slots.large
    cdef double missing = router.matrix.missing
    cdef uint32_t row, rank, first_doubtful = 0, n_doubtful = column.missing
    cdef uint32_t missing_left = column.missing if route.missing_goes_left else column.missing + 1
    cdef bint left
    cdef Py_ssize_t i
    if not route.category_count:
        first_doubtful = rank_of(ranks, column, route.split.bin) + 1
        n_doubtful = rank_of(ranks, column, route.split.next_bin) - first_doubtful
    for i in range(count):
        row = entries[i] >> 1
        rank = ranks[row]
        left = (rank < first_doubtful) | (rank == missing_left)
        if rank - first_doubtful < n_doubtful:
            left = goes_left(&route, read_value(route.column, row, missing))
        if small != NULL:
            small[row] = route.child_slots[left]
        else:
            large[row] = route.child_slots[left]


cdef inline void route_by_rank(
    const ValueRouter* router, Py_ssize_t number, const RankColumn* columns,
    const uint32_t* entries, Py_ssize_t count,
) noexcept nogil:
    cdef const ValueRoute* route = router.routes + number
    cdef const RankColumn* column = columns + route.feature
    if column.size == 1:
        route_ranked(column.by_row.one_byte, column, router, route[0], entries, count)
    elif column.size == 2:
        route_ranked(column.by_row.two_byte, column, router, route[0], entries, count)
    else:
        route_ranked(column.by_row.four_byte, column, router, route[0], entries, count)
