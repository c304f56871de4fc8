# How the threads divide the histograms of one pass.
#
# A unit of work is one group of columns, or one sparse group, for one batch of nodes. A task that
# takes a whole unit searches its sums while they are in the cache. But a narrow table has too few
# units for many threads. Its units are then laid end to end, each as long as its listed rows take,
# and the line is cut into equal pieces. Each segment between two cuts has sums of its own, which a
# second loop adds up and searches (pieces.pxd). Of all these ways the one with the least estimated
# time is used. Integer sums do not depend on it. Costs are counted in histogram updates.

from libc.math cimport INFINITY
from libc.stdint cimport int32_t

from boostcore.engine.hist.accumulate cimport ColumnGroup
from boostcore.engine.hist.column_groups cimport Grouping, cut_byte_groups
from boostcore.engine.hist.layout cimport BinnedLayout, SparseGroup
from boostcore.engine.runtime.threads cimport count_tiles

cdef enum:
    LIST_COST = 2  # of reading a listed row and its gradients
    SPARSE_COST = 2  # of a sparse entry
    LARGE_LANE_BINS = 2048
    SCAN_COST = 4  # of accumulating, subtracting and twice scanning a bin
    THREAD_COST = 400  # of starting and joining one more loop, for each thread
    LOOP_COST = 3000  # and once
    THREAD_WORK = 1 << 13  # the least that another thread must get to pay
    PIECE_WORK = 1 << 18  # the least in a piece, where a thread gets several
    MERGE_SHARE = 50  # and adding up its sums may cost at most one part in this many
    MOST_PIECES = 8  # for each thread
    DELAY_SHARE = 8  # cores differ in speed, so the last task ends late by this part of its time
    MOST_SEGMENT_WORDS = 1 << 24


# What one group costs. Sparse groups are numbered first, and then those of columns.
cdef struct GroupCost:
    double row  # for each listed row
    double bins  # that are in use for each node
    Py_ssize_t room  # the bins that its sums take for each node


# A pass, and its division.
cdef struct Division:
    const BinnedLayout* layout
    Grouping* grouping
    Py_ssize_t words
    Py_ssize_t n_nodes
    bint has_siblings
    Py_ssize_t batch_nodes
    Py_ssize_t n_batches
    Py_ssize_t* listed  # the rows of each batch
    bint is_staged  # the groups are then given, and each node is a batch
    int32_t* order  # in which tasks take the batches: the largest first, where they are staged
    int threads  # how many the pass is worth
    Py_ssize_t n_pieces  # 0 where tasks take whole units


cdef inline Py_ssize_t count_groups(const Division* division) noexcept nogil:
    return division.layout.n_groups + division.grouping.n_groups


cdef inline Py_ssize_t nodes_in(const Division* division, Py_ssize_t batch) noexcept nogil:
    return min(division.batch_nodes, division.n_nodes - batch * division.batch_nodes)


cdef inline const ColumnGroup* columns_of(
    const Division* division, Py_ssize_t group
) noexcept nogil:
    """Return a group's columns, or NULL if it is sparse."""
    group -= division.layout.n_groups
    return NULL if group < 0 else division.grouping.groups + group


cdef inline GroupCost cost_of(const Division* division, Py_ssize_t group) noexcept nogil:
    cdef const ColumnGroup* columns = columns_of(division, group)
    cdef double lane = 1
    if columns != NULL:
        if columns.two_byte:  # Their sums outgrow the first-level cache.
            lane = 2.0 if columns.lane_bins > LARGE_LANE_BINS else 1.5
        return GroupCost(
            LIST_COST + lane * columns.n_lanes, columns.n_codes, columns.n_lanes * columns.lane_bins
        )
    cdef const SparseGroup* sparse = division.layout.groups + group
    cdef double entries = sparse.row_starts[division.layout.n_rows]
    cdef double row = 2 * LIST_COST + SPARSE_COST * entries / division.layout.n_rows
    return GroupCost(row, sparse.n_sums, sparse.n_sums)


# The totals from which the time of each way is estimated. Only the groups of byte columns can be
# chosen, and the others are called fixed.
cdef struct Workload:
    double listed
    double most_listed  # in a batch
    Py_ssize_t n_fixed
    double fixed_row
    double fixed_bins
    double fixed_weighted_bins  # each group's bins times its cost for a row
    double largest_fixed  # the cost of such a unit


cdef inline Workload measure_pass(const Division* division) noexcept nogil:
    cdef Py_ssize_t i, n_fixed = division.layout.n_groups + division.grouping.n_two_byte
    cdef Workload load = Workload(0, 0, n_fixed, 0, 0, 0, 0)
    cdef GroupCost cost
    for i in range(division.n_batches):
        load.listed += division.listed[i]
        load.most_listed = max(load.most_listed, <double> division.listed[i])
    for i in range(n_fixed):
        cost = cost_of(division, i)
        load.fixed_row += cost.row
        load.fixed_bins += cost.bins
        load.fixed_weighted_bins += cost.row * cost.bins
        load.largest_fixed = max(
            load.largest_fixed,
            load.most_listed * cost.row + SCAN_COST * division.batch_nodes * cost.bins,
        )
    return load


cdef inline double total_work(
    const Division* division, const Workload* load, Py_ssize_t groups
) noexcept nogil:
    cdef const Grouping* grouping = division.grouping
    cdef double row = load.fixed_row + grouping.n_byte_columns + LIST_COST * groups
    cdef double bins = load.fixed_bins + grouping.byte_codes
    return load.listed * row + SCAN_COST * division.n_nodes * bins


cdef inline double time_of_units(
    const Division* division, const Workload* load, Py_ssize_t groups
) noexcept nogil:
    """Estimate the time if tasks take whole units, with so many groups of byte columns."""
    cdef const Grouping* grouping = division.grouping
    cdef double lanes, last = load.largest_fixed
    cdef double even = total_work(division, load, groups) / division.threads
    if groups:
        lanes = count_tiles(grouping.n_byte_columns, groups)
        last = lanes * grouping.byte_codes / grouping.n_byte_columns
        last = load.most_listed * (LIST_COST + lanes) + SCAN_COST * division.batch_nodes * last
    if division.n_batches == 1 and (load.n_fixed == 0 or groups == 0):
        even = min(count_tiles(groups + load.n_fixed, division.threads) * last, even + last)
        return even + (last / DELAY_SHARE if last > PIECE_WORK else 0)
    return max(load.largest_fixed, last, even + (0 if division.is_staged else last / 2))


cdef inline double merge_cost(
    const Division* division, const Workload* load, Py_ssize_t groups
) noexcept nogil:
    """Estimate what one more cut costs: a unit's sums are cleared, fetched and added once more."""
    cdef const Grouping* grouping = division.grouping
    cdef double row = grouping.n_byte_columns + LIST_COST * groups
    cdef double weighted = load.fixed_weighted_bins + row * grouping.byte_codes / max(groups, 1)
    return division.batch_nodes * division.words * weighted / (load.fixed_row + row)


cdef inline Py_ssize_t pieces_per_thread(
    const Division* division, const Workload* load, Py_ssize_t groups
) noexcept nogil:
    cdef double least = max(PIECE_WORK, MERGE_SHARE * merge_cost(division, load, groups))
    cdef double each = total_work(division, load, groups) / division.threads
    return <Py_ssize_t> max(1.0, min(<double> MOST_PIECES, each / least + 0.5))


cdef inline double time_of_pieces(
    const Division* division, const Workload* load, Py_ssize_t groups
) noexcept nogil:
    """Estimate the time if the units are cut into pieces."""
    cdef double bins = load.fixed_bins + division.grouping.byte_codes
    cdef double words = division.n_nodes * division.words * bins
    cdef Py_ssize_t pieces = pieces_per_thread(division, load, groups)
    cdef double merges = pieces * merge_cost(division, load, groups)
    cdef double each = total_work(division, load, groups) / division.threads
    if words + division.threads * merges > MOST_SEGMENT_WORDS:
        return INFINITY
    return (
        each
        + (each / pieces / DELAY_SHARE if each > PIECE_WORK else 0)
        + words / 2 / division.threads
        + merges
        + SCAN_COST * division.grouping.most_codes / 2.0
        + LOOP_COST
        + THREAD_COST * division.threads
    )


cdef inline void order_batches(Division* division) noexcept nogil:
    cdef int32_t* order = division.order
    cdef Py_ssize_t batch, place
    for batch in range(division.n_batches):
        place = batch
        while division.is_staged and place:
            if division.listed[order[place - 1]] >= division.listed[batch]:
                break
            order[place] = order[place - 1]
            place -= 1
        order[place] = batch


cdef inline void choose_division(
    Division* division, Py_ssize_t fewest, int threads, bint may_cut
) noexcept nogil:
    """Cut the byte columns into at least `fewest` groups, and choose `threads` and `n_pieces`."""
    cdef Workload load = measure_pass(division)
    cdef Py_ssize_t units, waves, groups, best = fewest
    cdef Py_ssize_t most = fewest if division.is_staged else division.grouping.n_byte_columns
    cdef double time, least, work = total_work(division, &load, fewest)
    division.threads = <int> max(1.0, min(<double> threads, work / THREAD_WORK))
    division.n_pieces = 0
    if division.threads > 1:
        least = time_of_units(division, &load, fewest)
        units = count_tiles(load.n_fixed + fewest, division.threads) * division.threads
        for waves in range(1, 3):
            groups = min(waves * units - load.n_fixed, most)
            time = time_of_units(division, &load, groups)
            if time < least:
                least, best = time, groups
        groups = fewest
        while may_cut and load.listed:
            time = time_of_pieces(division, &load, groups)
            if time < least:
                least, best, division.n_pieces = time, groups, division.threads
            if groups == most:
                break
            groups = min(groups + (groups + 1) // 2, most)
    if division.n_pieces:
        division.n_pieces *= pieces_per_thread(division, &load, best)
    else:
        order_batches(division)
    cut_byte_groups(division.grouping, division.layout, best)
