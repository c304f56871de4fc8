"""Which columns are swept together.

More columns in a sweep share the cost of reading the row list, so groups are as large as the
registers allow, and cut so that the threads finish at the same time.
"""

from libc.math cimport ceil

from boostcore.engine.base.sampling cimport NOT_DRAWN
from boostcore.engine.hist.accumulate cimport BYTE_LANE_CELLS, MOST_LANES
from boostcore.engine.hist.layout cimport CodeColumn

cdef enum:
    WIDE_GROUP_CELLS = 1 << 13
    LEAST_LANES = 4  # rather than go below this, threads share a group and divide its rows

cdef double SWEEP_COST = 1.5  # of reading the list, in columns


cdef bint is_drawn(
    const BinnedLayout* layout, const int32_t* places, int32_t column
) noexcept nogil:
    cdef int32_t number = layout.columns[column].first_member
    while number >= 0 and places[number] == NOT_DRAWN:
        number = layout.features[number].next_member
    return number >= 0


cdef inline void add_lane(
    ColumnGroup* group, const BinnedLayout* layout, int32_t column
) noexcept nogil:
    group.columns[group.n_lanes] = column
    group.codes[group.n_lanes] = layout.columns[column].codes
    group.n_lanes += 1


cdef Py_ssize_t group_wide_columns(
    const BinnedLayout* layout, const int32_t* places, ColumnGroup* groups
) noexcept nogil:
    cdef Py_ssize_t cells, filled, count = 0
    cdef ColumnGroup* group = NULL
    cdef const CodeColumn* column
    cdef int32_t number
    for number in range(layout.n_columns):
        column = layout.columns + number
        if not (column.wide and is_drawn(layout, places, number)):
            continue
        cells = column.n_codes // 8 * 8 + 8
        if group != NULL:
            filled = group.n_lanes * max(cells, group.lane_cells)
            if group.n_lanes == MOST_LANES or filled > WIDE_GROUP_CELLS:
                group = NULL
        if group == NULL:
            group = groups + count
            group.n_lanes = group.lane_cells = 0
            group.wide = True
            count += 1
        group.lane_cells = max(cells, group.lane_cells)
        add_lane(group, layout, number)
    return count


cdef Py_ssize_t plan_groups(
    const BinnedLayout* layout, const int32_t* places, int threads, ColumnGroup* groups
) noexcept nogil:
    """Group the columns of the drawn features. There are never more groups than columns."""
    cdef Py_ssize_t n_wide = group_wide_columns(layout, places, groups), count = n_wide
    cdef Py_ssize_t i, thread, share, sweeps, lanes, left = 0
    cdef double wide_cost = 0.0, own_cost
    cdef int32_t column, number = 0
    for column in range(layout.n_columns):
        left += not layout.columns[column].wide and is_drawn(layout, places, column)
    if threads > 2:
        threads = max(2, min(threads, left // LEAST_LANES + n_wide))
    for i in range(n_wide):
        wide_cost += groups[i].n_lanes + SWEEP_COST
    # Wide groups are dealt out in turn, and byte columns level the threads' loads.
    for thread in range(threads):
        own_cost = 0.0
        i = thread
        while i < n_wide:
            own_cost += groups[i].n_lanes + SWEEP_COST
            i += threads
        share = <Py_ssize_t> ceil((left + wide_cost) / (threads - thread) - own_cost)
        share = left if thread == threads - 1 else max(0, min(share, left))
        wide_cost -= own_cost
        left -= share
        for sweeps in range((share + MOST_LANES - 1) // MOST_LANES, 0, -1):
            lanes = (share + sweeps - 1) // sweeps
            share -= lanes
            groups[count].n_lanes = 0
            groups[count].lane_cells = BYTE_LANE_CELLS
            groups[count].wide = False
            while groups[count].n_lanes < lanes:
                if not layout.columns[number].wide and is_drawn(layout, places, number):
                    add_lane(groups + count, layout, number)
                number += 1
            count += 1
    return count
