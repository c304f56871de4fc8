# The groups of columns whose histograms are built in one loop over the listed rows.
#
# A group's columns share the cost of reading the list, so a wide group is quick as long as its sums
# stay in the cache. A pass over few nodes therefore has wide groups, and a deep one narrow groups.

from libc.stdint cimport int32_t

from boostcore.engine.base.sampling cimport NOT_DRAWN
from boostcore.engine.hist.accumulate cimport BYTE_LANE_BINS, LISTED_LANES, MOST_LANES, ColumnGroup
from boostcore.engine.hist.layout cimport BinnedLayout, CodeColumn
from boostcore.engine.runtime.buffers cimport Arena, reserve_array
from boostcore.engine.runtime.threads cimport count_tiles

cdef enum:
    TWO_BYTE_GROUP_BINS = 1 << 13  # the most in a group of two-byte columns
    LEAST_LANES = 4  # for the cache's sake, no group is made narrower
    GROUP_BYTES = 600 << 10  # the second-level cache holds these, and the streams too


# The columns of one tree's features. The groups of two-byte columns come first, and never change.
cdef struct Grouping:
    ColumnGroup* groups
    Py_ssize_t n_groups
    Py_ssize_t n_two_byte
    int32_t* byte_columns
    Py_ssize_t n_byte_columns
    Py_ssize_t byte_codes  # of all those columns
    Py_ssize_t most_codes  # of any column


cdef inline bint is_drawn(
    const BinnedLayout* layout, const int32_t* places, int32_t column
) noexcept nogil:
    cdef int32_t number = layout.columns[column].first_member
    while number >= 0 and places[number] == NOT_DRAWN:
        number = layout.features[number].next_member
    return number >= 0


cdef inline ColumnGroup* add_group(Grouping* grouping, bint two_byte) noexcept nogil:
    cdef ColumnGroup* group = grouping.groups + grouping.n_groups
    grouping.n_groups += 1
    group.n_lanes = group.n_codes = 0
    group.lane_bins = BYTE_LANE_BINS
    group.two_byte = two_byte
    return group


cdef inline void add_lane(
    ColumnGroup* group, const BinnedLayout* layout, int32_t column
) noexcept nogil:
    group.columns[group.n_lanes] = column
    group.codes[group.n_lanes] = layout.columns[column].codes
    group.places_in_row[group.n_lanes] = layout.columns[column].place_in_row
    group.n_codes += layout.columns[column].n_codes
    group.n_lanes += 1


cdef inline bint list_columns(
    Grouping* grouping, Arena* arena, const BinnedLayout* layout, const int32_t* places
) noexcept nogil:
    """Find the columns of the drawn features, and group those of two bytes."""
    cdef Py_ssize_t bins
    cdef ColumnGroup* group = NULL
    cdef const CodeColumn* column
    cdef int32_t number
    if not (
        reserve_array(arena, &grouping.groups, layout.n_columns * sizeof(ColumnGroup))
        and reserve_array(arena, &grouping.byte_columns, layout.n_columns * sizeof(int32_t))
    ):
        return False
    grouping.n_groups = grouping.n_byte_columns = grouping.byte_codes = grouping.most_codes = 0
    for number in range(layout.n_columns):
        column = layout.columns + number
        if not is_drawn(layout, places, number):
            continue
        grouping.most_codes = max(grouping.most_codes, column.n_codes)
        if not column.two_byte:
            grouping.byte_columns[grouping.n_byte_columns] = number
            grouping.n_byte_columns += 1
            grouping.byte_codes += column.n_codes
            continue
        bins = column.n_codes // 8 * 8 + 8
        if group == NULL or group.n_lanes == LISTED_LANES or (
            group.n_lanes * max(bins, group.lane_bins) > TWO_BYTE_GROUP_BINS
        ):
            group = add_group(grouping, True)
        group.lane_bins = max(bins, group.lane_bins)
        add_lane(group, layout, number)
    grouping.n_two_byte = grouping.n_groups
    return True


cdef inline Py_ssize_t fewest_byte_groups(
    const Grouping* grouping, Py_ssize_t nodes, Py_ssize_t words, bint has_one_node
) noexcept nogil:
    """Return the number of groups that one thread would sum the fastest."""
    if grouping.n_byte_columns == 0:
        return 0
    cdef Py_ssize_t lane_bytes = nodes * words * 8 * grouping.byte_codes // grouping.n_byte_columns
    cdef Py_ssize_t lanes = max(LEAST_LANES, min(LISTED_LANES, GROUP_BYTES // lane_bytes))
    if has_one_node and words == 1:
        lanes = MOST_LANES
    return count_tiles(grouping.n_byte_columns, lanes)


cdef inline void cut_byte_groups(
    Grouping* grouping, const BinnedLayout* layout, Py_ssize_t count
) noexcept nogil:
    """Deal the byte columns into `count` groups, the wider ones first."""
    cdef Py_ssize_t left, lane, done = 0
    cdef ColumnGroup* group
    if grouping.n_groups == grouping.n_two_byte + count:
        return
    grouping.n_groups = grouping.n_two_byte
    for left in range(count, 0, -1):
        group = add_group(grouping, False)
        for lane in range(count_tiles(grouping.n_byte_columns - done, left)):
            add_lane(group, layout, grouping.byte_columns[done + lane])
        done += group.n_lanes
