# A pass whose units are cut into pieces (division.pxd), and the tasks that then search their sums.
#
# A column with thousands of codes takes one thread far longer to search than any other. Such
# columns come first in the line. While they are searched, the other threads sum the line's end, in
# late pieces, and a third loop searches what is left. A table with sparse groups has no late
# pieces, since those groups come before the columns and are searched in the second loop.

from libc.stdint cimport int32_t, int64_t
from libc.string cimport memset

from boostcore.engine.hist.accumulate cimport ColumnGroup
from boostcore.engine.hist.division cimport (
    LOOP_COST, THREAD_COST, Division, columns_of, cost_of, count_groups, nodes_in,
)
from boostcore.engine.runtime.buffers cimport Arena, Buffer, release, reserve, reserve_array
from boostcore.engine.runtime.threads cimport count_tiles

cdef enum:
    SEARCHES_PER_THREAD = 6  # about so many tasks, where the columns and nodes allow
    STREAMED_BYTES = 12  # for the cost of an update. Codes and gradients come in whole cache lines.
    CHILD_SCAN_COST = 15  # of adding up and searching a bin that is in another core's cache
    PAIRED_PERCENT = 75  # of a thread's bins: a node with more in one column gets two tasks
    MOST_LATE_PERCENT = 75  # of the byte columns' work


# Some of the listed rows of one unit.
cdef struct Segment:
    int32_t group
    int32_t batch
    Py_ssize_t start  # among the batch's listed rows
    Py_ssize_t stop
    Py_ssize_t first_word  # of its sums


# Which children a task searches: those that are built from their rows, or their siblings.
cdef enum Children:
    BUILT
    SIBLINGS
    BOTH


# A task that searches some columns of a unit, or its sparse features, in some nodes.
cdef struct SegmentSearch:
    int32_t unit
    int32_t first_lane
    int32_t stop_lane
    int32_t first_node  # in the batch
    int32_t stop_node
    Children children


cdef struct Pieces:
    Py_ssize_t count
    Py_ssize_t n_early  # those that the first loop sums
    double early_length
    double late_length
    int32_t* starts  # each piece's first segment
    int32_t* unit_starts  # each unit's
    Segment* segments
    SegmentSearch* searches
    Py_ssize_t n_searches
    Py_ssize_t n_slow  # the first searches, which run beside the late pieces
    Buffer sums  # of all segments


cdef inline int64_t* sums_of(const Pieces* pieces, const Segment* segment) noexcept nogil:
    return <int64_t*> pieces.sums.data + segment.first_word


cdef inline void clear_segment(
    const Pieces* pieces, const Division* division, const Segment* segment
) noexcept nogil:
    """Zero the bins that codes can reach. Most columns have room for many more."""
    cdef const ColumnGroup* columns = columns_of(division, segment.group)
    cdef Py_ssize_t column, words = division.words, nodes = nodes_in(division, segment.batch)
    cdef int64_t* sums = sums_of(pieces, segment)
    if columns == NULL:
        memset(sums, 0, nodes * cost_of(division, segment.group).room * words * 8)
        return
    for _ in range(nodes):
        for column in columns.columns[: columns.n_lanes]:
            memset(sums, 0, division.layout.columns[column].n_codes * words * 8)
            sums += columns.lane_bins * words


cdef inline Py_ssize_t count_lanes(const Division* division, Py_ssize_t group) noexcept nogil:
    cdef const ColumnGroup* columns = columns_of(division, group)
    return 1 if columns == NULL else columns.n_lanes


cdef inline Py_ssize_t scan_bins_of(
    const Division* division, Py_ssize_t group, Py_ssize_t lane
) noexcept nogil:
    cdef const ColumnGroup* columns = columns_of(division, group)
    if columns == NULL:
        return division.layout.groups[group].n_sums
    return division.layout.columns[columns.columns[lane]].scan_bins


cdef inline double add_searches(
    Pieces* pieces, const Division* division, Py_ssize_t unit, Py_ssize_t lane, double even_bins
) noexcept nogil:
    """Cut one column's search into tasks, given a thread's share. Return the cost of one."""
    cdef Py_ssize_t task, group = unit // division.n_batches
    cdef Py_ssize_t nodes = nodes_in(division, unit % division.n_batches)
    cdef double bins = scan_bins_of(division, group, lane)
    cdef Py_ssize_t tasks = 1 + <Py_ssize_t> (SEARCHES_PER_THREAD * nodes * bins / even_bins)
    cdef SegmentSearch* search
    # Both tasks of a pair add up the segments, which only pays where threads would be idle. Sparse
    # groups stay whole, as the sibling overwrites the records that the built node reads.
    cdef bint in_pairs = division.has_siblings and bins > even_bins * PAIRED_PERCENT / 100
    in_pairs &= columns_of(division, group) != NULL
    tasks = min(tasks, nodes)
    for task in range(tasks):
        search = pieces.searches + pieces.n_searches
        search[0] = SegmentSearch(
            unit, lane, lane + 1, nodes * task // tasks, nodes * (task + 1) // tasks, BOTH
        )
        if in_pairs:
            search[1] = search[0]
            search[0].children, search[1].children = SIBLINGS, BUILT
        pieces.n_searches += 1 + in_pairs
    bins *= 1 if in_pairs else 1 + division.has_siblings
    return CHILD_SCAN_COST * bins * count_tiles(nodes, tasks)


cdef inline bint repays_loop(const Division* division, double saving) noexcept nogil:
    """A third loop also waits for its own longest search, and has more segments to add up."""
    return saving > 4 * (LOOP_COST + THREAD_COST * division.threads)


cdef inline void plan_searches(Pieces* pieces, const Division* division) noexcept nogil:
    """List the searches, and count as slow those of two-byte columns if they keep threads idle."""
    cdef Py_ssize_t group, unit, lane, nodes, n_groups = count_groups(division)
    cdef double cost, even, size, room, bins = 0
    for group in range(n_groups):
        for lane in range(count_lanes(division, group)):
            bins += scan_bins_of(division, group, lane) * division.n_nodes
    bins /= division.threads
    pieces.late_length = pieces.n_searches = pieces.n_slow = 0
    for unit in range(n_groups * division.n_batches):
        group, nodes = unit // division.n_batches, nodes_in(division, unit % division.n_batches)
        room = 0
        for lane in range(count_lanes(division, group)):
            size = nodes * scan_bins_of(division, group, lane)
            if size < room:  # Small columns share a task, as threads contend for each one.
                pieces.searches[pieces.n_searches - 1].stop_lane += 1
                room -= size
                continue
            cost = add_searches(pieces, division, unit, lane, bins)
            room = bins / SEARCHES_PER_THREAD - size
            if group < division.grouping.n_two_byte and division.layout.n_groups == 0:
                pieces.n_slow, pieces.late_length = pieces.n_searches, max(pieces.late_length, cost)
    even = CHILD_SCAN_COST * (1 + division.has_siblings) * bins
    if not repays_loop(division, pieces.late_length - even) or pieces.n_slow >= division.threads:
        pieces.late_length = pieces.n_slow = 0


cdef inline double summing_cost(const Division* division, Py_ssize_t unit) noexcept nogil:
    cdef Py_ssize_t group = unit // division.n_batches
    cdef const ColumnGroup* columns = columns_of(division, group)
    cdef double listed = division.listed[unit % division.n_batches], streamed = 0
    if columns != NULL and not division.is_staged:
        streamed = min(<double> division.layout.n_rows, 8 * listed) * 8 * division.words
        streamed += columns.n_lanes * min(division.layout.n_rows << columns.two_byte, 64 * listed)
    return cost_of(division, group).row * listed + streamed / STREAMED_BYTES


cdef inline double clearing_cost(const Division* division, Py_ssize_t unit) noexcept nogil:
    cdef double bins = cost_of(division, unit // division.n_batches).bins
    return nodes_in(division, unit % division.n_batches) * bins * division.words


cdef inline double unit_length(
    const Division* division, Py_ssize_t unit, double piece_length
) noexcept nogil:
    """Return the cost of a unit's rows, and of clearing its sums in each piece that it reaches."""
    cdef double rows = summing_cost(division, unit)
    return rows + clearing_cost(division, unit) * (1 + rows / piece_length)


cdef inline double choose_lengths(Pieces* pieces, const Division* division) noexcept nogil:
    """Share the line among early and late pieces. Return the length for `unit_length`."""
    cdef Py_ssize_t unit, n_units = count_groups(division) * division.n_batches
    cdef Py_ssize_t n_late = division.threads - pieces.n_slow
    cdef double length, bare = 0, whole = 0, of_bytes = 0
    for unit in range(n_units):
        bare += summing_cost(division, unit) / division.n_pieces
    for unit in range(n_units):
        length = unit_length(division, unit, bare)
        whole += length
        of_bytes += length * (unit // division.n_batches >= division.grouping.n_two_byte)
    of_bytes *= MOST_LATE_PERCENT / 100.0
    pieces.late_length = min(pieces.late_length, of_bytes / max(n_late, 1))
    length = n_late * pieces.late_length
    if not repays_loop(division, length / division.threads):
        length = n_late = pieces.n_slow = 0
    pieces.n_early, pieces.count = division.n_pieces, division.n_pieces + n_late
    pieces.early_length = (whole - length) / pieces.n_early
    return bare


cdef inline double end_of(const Pieces* pieces, Py_ssize_t piece) noexcept nogil:
    cdef Py_ssize_t early = min(piece + 1, pieces.n_early)
    return early * pieces.early_length + (piece + 1 - early) * pieces.late_length


cdef inline Py_ssize_t cut_segments(Pieces* pieces, const Division* division) noexcept nogil:
    """Cut the units where the pieces end, and return the number of words in all sums."""
    cdef Py_ssize_t n_units = count_groups(division) * division.n_batches
    cdef Py_ssize_t unit, group, batch, start, stop, listed, words
    cdef Py_ssize_t count = 0, piece = 0, n_words = 0, last_slow = 0
    cdef double rows, row, least, place = 0, bare = choose_lengths(pieces, division)
    pieces.starts[0] = 0
    for unit in range(n_units):
        group, batch = unit // division.n_batches, unit % division.n_batches
        pieces.unit_starts[unit], start, listed = count, 0, division.listed[batch]
        words = nodes_in(division, batch) * cost_of(division, group).room * division.words
        row = unit_length(division, unit, bare) / max(listed, 1)
        # A cut this near the unit's end would not repay its clearing.
        least = min(clearing_cost(division, unit), pieces.early_length / 4) / row
        while start < listed or count == pieces.unit_starts[unit]:
            last_slow = piece if group < division.grouping.n_two_byte else last_slow
            rows, stop = (end_of(pieces, piece) - place) / row, listed
            if rows < listed + least and piece + 1 < pieces.count:
                if rows < listed - least:
                    stop = max(start, <Py_ssize_t> (rows + 0.5))
                piece += 1
                pieces.starts[piece] = count + 1
            pieces.segments[count] = Segment(group, batch, start, stop, n_words)
            n_words += count_tiles(words, 8) * 8
            start = stop
            count += 1
        place += row * max(listed, 1)
    pieces.unit_starts[n_units] = count
    for piece in range(piece + 1, pieces.count + 1):
        pieces.starts[piece] = count
    pieces.n_early = max(pieces.n_early, last_slow + 1)  # whatever the rounding has done
    return n_words


cdef inline bint plan_pieces(Pieces* pieces, const Division* division, Arena* arena) noexcept nogil:
    """List the tasks of a pass, and make room for the segments' sums."""
    cdef Py_ssize_t n_units = count_groups(division) * division.n_batches
    cdef Py_ssize_t most = division.n_pieces + division.threads
    cdef Py_ssize_t n_lanes = division.layout.n_groups + division.layout.n_columns
    cdef Py_ssize_t n_searches = n_lanes * division.n_batches
    n_searches += SEARCHES_PER_THREAD * division.threads
    if not (
        reserve_array(arena, &pieces.starts, (most + 1) * sizeof(int32_t))
        and reserve_array(arena, &pieces.unit_starts, (n_units + 1) * sizeof(int32_t))
        and reserve_array(arena, &pieces.segments, (most + n_units) * sizeof(Segment))
        and reserve_array(arena, &pieces.searches, 2 * n_searches * sizeof(SegmentSearch))
    ):
        return False
    plan_searches(pieces, division)
    cdef size_t size = cut_segments(pieces, division) * 8
    if pieces.sums.capacity < size:
        release(&pieces.sums)  # or else one thread would copy the old sums
    return reserve(&pieces.sums, size, arena.team)
