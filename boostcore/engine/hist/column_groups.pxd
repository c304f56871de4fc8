# The groups of columns whose histograms are built in one loop, and each thread's share of them.

from libc.math cimport ceil
from libc.stdint cimport int32_t

from boostcore.engine.base.sampling cimport NOT_DRAWN
from boostcore.engine.hist.accumulate cimport BYTE_LANE_BINS, MOST_LANES, ColumnGroup
from boostcore.engine.hist.layout cimport BinnedLayout, CodeColumn

cdef enum:
    TWO_BYTE_GROUP_BINS = 1 << 13  # the most in a group of two-byte columns
    LEAST_LANES = 4  # rather than go below this, threads share a group and divide its rows


cdef inline bint is_drawn(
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
    group.places_in_row[group.n_lanes] = layout.columns[column].place_in_row
    group.n_lanes += 1


cdef inline Py_ssize_t group_two_byte_columns(
    const BinnedLayout* layout, const int32_t* places, ColumnGroup* groups
) noexcept nogil:
    cdef Py_ssize_t bins, filled, count = 0
    cdef ColumnGroup* group = NULL
    cdef const CodeColumn* column
    cdef int32_t number
    for number in range(layout.n_columns):
        column = layout.columns + number
        if not (column.two_byte and is_drawn(layout, places, number)):
            continue
        bins = column.n_codes // 8 * 8 + 8
        if group != NULL:
            filled = group.n_lanes * max(bins, group.lane_bins)
            if group.n_lanes == MOST_LANES or filled > TWO_BYTE_GROUP_BINS:
                group = NULL
        if group == NULL:
            group = groups + count
            group.n_lanes = group.lane_bins = 0
            group.two_byte = True
            count += 1
        group.lane_bins = max(bins, group.lane_bins)
        add_lane(group, layout, number)
    return count


cdef inline Py_ssize_t plan_groups(
    const BinnedLayout* layout, const int32_t* places, int threads, ColumnGroup* groups
) noexcept nogil:
    """Group the columns of the drawn features, and return the number of groups.

    A group's columns share the cost of reading the row list, so groups are as large as the
    registers allow, and are cut so that the threads finish together. No group is empty.
    """
    cdef Py_ssize_t n_two_byte = group_two_byte_columns(layout, places, groups), count = n_two_byte
    cdef Py_ssize_t i, thread, share, n_groups, lanes, left = 0
    cdef double two_byte_cost = 0.0, own_cost
    cdef double list_cost = 1.5  # the cost of reading the row list, in columns
    cdef int32_t column, number = 0
    for column in range(layout.n_columns):
        left += not layout.columns[column].two_byte and is_drawn(layout, places, column)
    if threads > 2:
        threads = max(2, min(threads, left // LEAST_LANES + n_two_byte))
    for i in range(n_two_byte):
        two_byte_cost += groups[i].n_lanes + list_cost
    # The groups of two-byte columns are dealt out in turn, and the byte columns even out the loads.
    for thread in range(threads):
        own_cost = 0.0
        i = thread
        while i < n_two_byte:
            own_cost += groups[i].n_lanes + list_cost
            groups[i].share = thread
            i += threads
        share = <Py_ssize_t> ceil((left + two_byte_cost) / (threads - thread) - own_cost)
        share = left if thread == threads - 1 else max(0, min(share, left))
        two_byte_cost -= own_cost
        left -= share
        for n_groups in range((share + MOST_LANES - 1) // MOST_LANES, 0, -1):
            lanes = (share + n_groups - 1) // n_groups
            share -= lanes
            groups[count].n_lanes = 0
            groups[count].lane_bins = BYTE_LANE_BINS
            groups[count].two_byte = False
            groups[count].share = thread
            while groups[count].n_lanes < lanes:
                if not layout.columns[number].two_byte and is_drawn(layout, places, number):
                    add_lane(groups + count, layout, number)
                number += 1
            count += 1
    return count
