# build: per SIMD level
"""Bin edges: one bin per distinct value where those fit, and weighted quantiles elsewhere.

Distinct values are collected over all rows, so a rare one keeps its bin; a continuous feature
overflows its hash set within the first rows and costs nothing more. Quantiles come from the rows
that edge_sample.pyx draws, with integer weights. A thin feature, which is nearly always zero,
missing or another common value, has too few other cells in that sample, and gets its own
(thin_columns.pyx). No summary depends on the order in which rows are seen, on threads, or on
whether the table is dense or sparse, so the summaries of a table's parts merge exactly.
"""

cimport numpy as cnp
from libc.stdint cimport int32_t, int64_t, uint8_t, uint64_t
from libc.string cimport memset

from boostcore.engine.base.matrix cimport (
    DENSE, Matrix, MatrixView, absent_value, dense_column, is_sparse, read_value, read_values,
)
from boostcore.engine.base.radix_sort cimport Keyed, key_of, sort_by_key, thread_items, value_of
from boostcore.engine.edges.cuts cimport (
    CHUNK_FEATURES, COMMON_SHARE, COMMON_VALUES, TILE_ROWS, WEIGHT_BITS, CutRule, merge_equal,
    place_edges, quantile_bins,
)
from boostcore.engine.edges.library_cuts cimport (
    GREEDY, PERCENTILES, QUANTILES, LibraryRule, place_library_edges, weight_of,
)
from boostcore.engine.edges.sample_cells cimport (
    MOST_TALLIED, TALLY_PLACES, Sample, gather_cells, insert_zero, may_tally, tally_cells,
)
from boostcore.engine.edges.value_set cimport (
    EMPTY, SMALL_VALUES, ValueSet, has_all, hash_of, insert, open_set, set_bits,
)
from boostcore.engine.runtime.buffers cimport (
    ThreadBuffers, release, reserve_per_thread, thread_buffer,
)
from boostcore.engine.runtime.pointers cimport as_bools, as_doubles, as_int32s, as_int64s
from boostcore.engine.runtime.threads cimport Team, keep_going, make_team, raise_failure, run_tasks

from collections import namedtuple

import numpy as np

from boostcore.engine.grow.settings import places_midway
from boostcore.engine.edges.edge_sample import draw_rows, plan_sample, sample_size
from boostcore.engine.edges.thin_columns import Thin, ThinSample

cnp.import_array()

THIN_CELLS = 1 << 11  # a feature with fewer rare cells in the sample is thin
THIN_CELLS_PER_BIN = 8  # raises that limit where there are many bins
THIN_FEATURES = 256  # sampled at a time, which bounds the memory that a wide table needs

# Each feature's distinct values, ascending and end to end. One with more than `max_bin` has
# overflowed, and lists none.
Distinct = namedtuple("Distinct", "values starts overflowed has_missing", module=__name__)
# Unfinished edges. Feature i has `counts[i]` edges from `starts[i]` on. A `thin` one has none yet.
Draft = namedtuple("Draft", "edges starts counts has_missing thin", module=__name__)

# What `find_edges` returns, and then each feature's least and greatest sampled value, or NaN, and
# the categories that are too rare to be listed in a split, as `BinnedBlocks` takes them.
LibraryEdges = namedtuple(
    "LibraryEdges", "edges starts has_missing ranges is_rare", module=__name__
)


# A pass over the features: that of `collect_values`, or that of `cut_edges`.
cdef struct EdgeJob:
    Team* team
    const MatrixView* matrix
    const int32_t* category_counts
    const uint8_t* used  # marks the rows that count, or is NULL if all do
    Py_ssize_t n_used
    Sample sample
    Py_ssize_t max_bin
    CutRule cut_rule
    LibraryRule library_rule
    const int64_t* feature_bins  # under that rule, each feature's most bins
    double* ranges
    int64_t* level_rows  # the sampled rows of each category
    const int64_t* level_starts
    Py_ssize_t chunk_features  # the features per task
    ThreadBuffers sets
    ThreadBuffers items  # room to sort `item_capacity` values
    Py_ssize_t item_capacity
    # A tally or the distinct values, and then the cuts. A thread that sorts no sample thus leaves
    # the far larger room for that untouched.
    ThreadBuffers few_items
    Py_ssize_t few_capacity
    const double* distinct
    const int64_t* distinct_starts
    double* results  # distinct values, or edges
    const int64_t* starts
    int32_t* counts
    uint8_t* overflowed
    uint8_t* has_missing
    Py_ssize_t thin_below  # a feature with fewer rare cells than this is thin
    uint8_t* thin
    const int64_t* common_places  # each overflowed feature's row in the next two tables
    double* common_values
    int64_t* common_weights


# A feature's sampled cells that are neither missing nor zero.
cdef struct Cells:
    Keyed* items
    Keyed* spare  # room to sort them
    Py_ssize_t count
    int64_t zero_weight
    bint is_tallied  # whether an item stands for as many cells as it weighs, or else for one


cdef void insert_tile(
    const EdgeJob* job, ValueSet* shared, uint8_t* lacks, Py_ssize_t feature, Py_ssize_t start,
    Py_ssize_t count,
) noexcept nogil:
    cdef double tile[TILE_ROWS]
    cdef uint8_t unseen[TILE_ROWS]
    cdef ValueSet values = shared[0]
    cdef const uint8_t* used = job.used
    cdef Py_ssize_t i, max_bin = job.max_bin
    read_values(dense_column(job.matrix, feature), start, count, job.matrix.missing, tile)
    if has_all(lacks, tile, count):
        return
    # Most values are already in the set, at their first probe. A read-only loop finds the others.
    for i in range(count):
        unseen[i] = values.keys[hash_of(key_of(tile[i]), values.bits)] != key_of(tile[i])
    for i in range(count):
        if unseen[i] and (used == NULL or used[start + i]):
            insert(&values, tile[i])
            if 0 <= tile[i] < SMALL_VALUES and tile[i] == <int> tile[i]:
                lacks[<int> tile[i]] = False
            if values.count > max_bin:
                break
    shared[0] = values


cdef void insert_sparse(const EdgeJob* job, ValueSet* values, Py_ssize_t feature) noexcept nogil:
    cdef const MatrixView* matrix = job.matrix
    cdef Py_ssize_t entry, stored = 0
    for entry in range(matrix.starts[feature], matrix.starts[feature + 1]):
        if job.used == NULL or job.used[matrix.indices[entry]]:
            stored += 1
            insert(values, read_value(matrix.values, entry, matrix.missing))
            if values.count > job.max_bin:
                return
    if stored < job.n_used:
        insert(values, absent_value(matrix))


cdef Cells list_cells(const EdgeJob* job, Py_ssize_t feature, int thread) noexcept nogil:
    cdef Cells cells = Cells(thread_items(&job.few_items, thread), NULL, -1, 0, True)
    if may_tally(job.matrix, &job.sample):
        cells.count = tally_cells(job.matrix, &job.sample, feature, cells.items, &cells.zero_weight)
        cells.spare = cells.items + MOST_TALLIED
    if cells.count < 0:
        cells.items, cells.is_tallied = thread_items(&job.items, thread), False
        cells.count = gather_cells(
            job.matrix, &job.sample, feature, cells.items, &cells.zero_weight
        )
        cells.spare = cells.items + job.item_capacity
    return cells


cdef bint is_thin(
    const EdgeJob* job, const Cells* cells, double* values, int64_t* weights
) noexcept nogil:
    """List the common values among these sorted cells, and tell whether few others are left."""
    cdef const Keyed* items = cells.items
    cdef Py_ssize_t n_cells, i = 0, n_rare = 0, n_common = 0
    cdef Keyed value
    while i < cells.count and n_rare < job.thin_below:
        value, n_cells = Keyed(items[i].key, 0), 0
        while i < cells.count and items[i].key == value.key:
            value.payload += items[i].payload
            n_cells += items[i].payload if cells.is_tallied else 1
            i += 1
        if n_cells > job.sample.n_rows // COMMON_SHARE:
            values[n_common], weights[n_common] = value_of(value.key), value.payload
            n_common += 1
        else:
            n_rare += n_cells
    return n_rare < job.thin_below


cdef void cut_chunk(void* context, Py_ssize_t chunk, int thread) noexcept nogil:
    cdef const EdgeJob* job = <const EdgeJob*> context
    cdef Py_ssize_t feature, first = chunk * job.chunk_features
    for feature in range(first, min(first + job.chunk_features, job.matrix.n_features)):
        if job.library_rule.method == QUANTILES:
            write_edges(job, feature, thread)
        elif job.category_counts[feature]:
            count_levels(job, feature, thread)
        elif job.starts[feature + 1] > job.starts[feature]:
            write_library_edges(job, feature, thread)


cdef void count_levels(const EdgeJob* job, Py_ssize_t feature, int thread) noexcept nogil:
    cdef Cells cells = list_cells(job, feature, thread)
    cdef int64_t* rows = job.level_rows + job.level_starts[feature]
    cdef Keyed item
    rows[0] = cells.zero_weight
    for item in cells.items[: cells.count]:
        if 0 < value_of(item.key) < job.category_counts[feature]:
            rows[<Py_ssize_t> value_of(item.key)] += item.payload


cdef void write_library_edges(const EdgeJob* job, Py_ssize_t feature, int thread) noexcept nogil:
    cdef Cells cells = list_cells(job, feature, thread)
    cdef Keyed* items = sort_by_key(cells.items, cells.spare, cells.count)
    cdef Py_ssize_t count = insert_zero(items, merge_equal(items, cells.count), cells.zero_weight)
    cdef int64_t missing = job.sample.total - weight_of(items, count)
    if count:
        job.ranges[2 * feature] = value_of(items[0].key)
        job.ranges[2 * feature + 1] = value_of(items[count - 1].key)
    if job.sample.n_rows == job.n_used:
        job.has_missing[feature] = missing > 0
    job.counts[feature] = place_library_edges(
        &job.library_rule, items, count, missing, job.feature_bins[feature],
        job.results + job.starts[feature],
    )


cdef void write_edges(const EdgeJob* job, Py_ssize_t feature, int thread) noexcept nogil:
    cdef Keyed* items = thread_items(&job.few_items, thread)
    cdef Py_ssize_t* cuts = <Py_ssize_t*> (items + job.few_capacity)
    cdef Cells cells
    cdef Py_ssize_t i, first = job.distinct_starts[feature], n_bins = job.max_bin
    cdef Py_ssize_t count = job.distinct_starts[feature + 1] - first
    cdef Py_ssize_t common = job.common_places[feature] * COMMON_VALUES
    for i in range(count):
        items[i] = Keyed(key_of(job.distinct[first + i]), 1)
    if job.overflowed[feature]:
        n_bins = quantile_bins(n_bins)
        cells = list_cells(job, feature, thread)
        job.common_weights[common] = cells.zero_weight
        count = min(job.thin_below, job.sample.n_rows // COMMON_SHARE)
        if cells.count < count and not cells.is_tallied:
            job.thin[feature] = True  # it has so few cells that only zero can be common
            return
        items = cells.items = sort_by_key(cells.items, cells.spare, cells.count)
        job.thin[feature] = is_thin(
            job, &cells, job.common_values + common + 1, job.common_weights + common + 1
        )
        if job.thin[feature]:
            return
        count = insert_zero(items, merge_equal(items, cells.count), cells.zero_weight)
    job.counts[feature] = place_edges(
        &job.cut_rule, items, count, n_bins, cuts, job.results + job.starts[feature]
    )


cdef void write_values(
    const EdgeJob* job, Py_ssize_t feature, const ValueSet* values, int thread
) noexcept nogil:
    cdef Keyed* items = thread_items(&job.items, thread)
    cdef Py_ssize_t i, count = 0
    job.overflowed[feature] = values.count > job.max_bin
    job.has_missing[feature] = values.saw_missing or job.overflowed[feature]
    if job.overflowed[feature]:
        return
    for i in range(1 << values.bits):
        items[count].key = values.keys[i]
        count += values.keys[i] != EMPTY
    items = sort_by_key(items, items + job.item_capacity, count)
    for i in range(count):
        job.results[job.starts[feature] + i] = value_of(items[i].key)
    job.counts[feature] = count


cdef void summarise_chunk(void* context, Py_ssize_t chunk, int thread) noexcept nogil:
    cdef const EdgeJob* job = <const EdgeJob*> context
    cdef const MatrixView* matrix = job.matrix
    cdef Py_ssize_t first = chunk * job.chunk_features
    cdef Py_ssize_t i, size, start = 0, count = min(job.chunk_features, matrix.n_features - first)
    cdef Py_ssize_t capacity = min(job.max_bin, matrix.n_rows), room = 1 << set_bits(capacity)
    cdef ValueSet sets[CHUNK_FEATURES]
    cdef uint8_t lacks[CHUNK_FEATURES][SMALL_VALUES]
    cdef bint collecting = not is_sparse(matrix)
    memset(lacks, True, count * SMALL_VALUES if collecting else 0)
    for i in range(count):
        if is_sparse(matrix):
            capacity = min(job.max_bin, matrix.starts[first + i + 1] - matrix.starts[first + i])
        open_set(&sets[i], <uint64_t*> thread_buffer(&job.sets, thread) + i * room, capacity)
        if is_sparse(matrix) and not job.category_counts[first + i]:
            insert_sparse(job, &sets[i], first + i)
    while collecting and start < matrix.n_rows:
        collecting = False
        for i in range(count):
            if sets[i].count <= job.max_bin and not job.category_counts[first + i]:
                size = min(<Py_ssize_t> TILE_ROWS, matrix.n_rows - start)
                insert_tile(job, &sets[i], lacks[i], first + i, start, size)
                collecting = True
        start += TILE_ROWS
        if start % (TILE_ROWS * TILE_ROWS) == 0 and not keep_going(job.team, thread):
            return
    for i in range(count):
        if job.category_counts[first + i]:
            job.has_missing[first + i] = True
        else:
            write_values(job, first + i, &sets[i], thread)


def find_edges(
    Matrix matrix not None, weights, category_counts, Py_ssize_t max_bin, placement, int threads
):
    """Return the features' edges end to end, where each one's begin, and which may have NaN.

    A value is in the first bin whose edge it does not exceed. Categorical features have no edges.
    """
    matrix = matrix.by_columns()
    used = None if weights is None or weights.all() else weights > 0
    plan = plan_sample(weights, matrix.n_rows if used is None else np.count_nonzero(used), max_bin)
    distinct = collect_values(matrix, used, category_counts, max_bin, threads)
    rows, row_weights = draw_rows(plan, weights, matrix.n_rows)
    draft = cut_edges(distinct, matrix, rows, row_weights, plan, max_bin, placement, threads)
    for start in range(0, len(draft.thin.features), THIN_FEATURES):
        thin = Thin(*[part[start : start + THIN_FEATURES] for part in draft.thin])
        sample = ThinSample(thin, plan, max_bin)
        sample.add(matrix, weights, 0, threads)
        sample.cut(draft, placement, threads)
    return finish_edges(draft)


def find_library_edges(
    Matrix matrix not None, weights, category_counts, Py_ssize_t max_bin, rule, int threads
):
    """Return the `LibraryEdges` that the library of an `EdgeRule` would choose."""
    cdef Team team = make_team(threads)
    cdef EdgeJob job
    matrix = matrix.by_columns()
    cdef Py_ssize_t n_rows = matrix.view.n_rows, n_features = matrix.view.n_features
    used = None if weights is None or weights.all() else weights > 0
    n_used = n_rows if used is None else np.count_nonzero(used)
    if rule.method == "greedy":  # It counts rows, whatever they weigh.
        weights = None if used is None else used.astype(np.float64)
    distinct = collect_values(matrix, used, category_counts, max_bin, threads)
    plan = plan_sample(weights, n_used, max_bin, size=rule.sample_rows)
    rows, row_weights = draw_rows(plan, weights, n_rows)
    row_weights = integer_weights(None if rule.method == "greedy" else row_weights, len(rows))[0]
    n_values = np.diff(distinct.starts)
    sizes = np.where(distinct.overflowed, max_bin, (n_values + 1) * (n_values > 1))
    edges, starts, counts, _ = room_for_edges(sizes, max_bin)

    start_job(&job, &team, matrix, max_bin, edges, starts, counts, distinct.overflowed)
    job.library_rule = LibraryRule(
        GREEDY if rule.method == "greedy" else PERCENTILES,
        max(rule.min_bin_rows, 1),
        rule.min_side_rows * len(rows) // max(n_used, 1),
    )
    feature_bins = np.full(n_features, rule.bins_by_feature or max_bin, np.int64).clip(2, max_bin)
    job.feature_bins = as_int64s(feature_bins, n_features)
    job.n_used = n_used
    job.has_missing = as_bools(distinct.has_missing, n_features)
    ranges = np.full((n_features, 2), np.nan)
    level_starts = np.concatenate([[0], np.cumsum(category_counts, dtype=np.int64)])
    level_rows = np.zeros(level_starts[n_features], np.int64)
    job.ranges = as_doubles(ranges, ranges.size)
    job.category_counts = as_int32s(category_counts, n_features)
    job.level_starts = as_int64s(level_starts, n_features + 1)
    job.level_rows = as_int64s(level_rows, len(level_rows))
    cut_sample(&job, matrix, rows, row_weights)
    is_rare = np.zeros(len(level_rows), np.bool_)
    for feature in np.flatnonzero(category_counts) if rule.method == "greedy" else ():
        own = slice(level_starts[feature], level_starts[feature + 1])
        is_rare[own] = rare_levels(level_rows[own], len(rows), feature_bins[feature], rule)
    return LibraryEdges(*pack_edges(edges, starts, counts), distinct.has_missing, ranges, is_rare)


cdef object rare_levels(level_rows, n_rows, max_bin, rule):
    """Mark the categories to which LightGBM gives no bin.

    It takes them from the most common on, until they cover 99% of the rows and its bins are full.
    """
    order = np.argsort(-level_rows, kind="stable")
    rows, places = level_rows[order], np.arange(len(order))
    n_bins = min(np.count_nonzero(rows) + (rows.sum() < n_rows), max_bin)
    is_needed = np.cumsum(rows) - rows < int(np.float32(rows.sum()) * np.float32(0.99) + 0.5)
    is_kept = (is_needed | (places + 1 < n_bins)) & ((rows >= rule.min_bin_rows) | (places < 2))
    return ~is_kept[np.argsort(order)]


cdef void cut_sample(EdgeJob* job, Matrix matrix, rows, row_weights):
    """Run the pass that cuts each feature's sample."""
    job.chunk_features = max(1, job.chunk_features // 8)  # A few features can take all the time.
    cdef Py_ssize_t n_tasks = (matrix.view.n_features - 1) // job.chunk_features + 1
    cdef int64_t total = row_weights.sum()
    if matrix.is_sparse:
        row_weights, packed = np.zeros(matrix.view.n_rows, np.int64), row_weights
        row_weights[rows] = packed
    job.sample = Sample(
        as_int64s(rows, len(rows)), as_int64s(row_weights, len(row_weights)), len(rows), total
    )
    job.item_capacity = len(rows) + 2
    job.few_capacity = max(TALLY_PLACES * may_tally(job.matrix, &job.sample), job.max_bin) + 2
    cdef size_t few_bytes = (job.few_capacity + job.max_bin) * sizeof(Keyed)
    with nogil:
        if reserve_per_thread(&job.few_items, few_bytes, job.team) and reserve_per_thread(
            &job.items, 2 * job.item_capacity * sizeof(Keyed), job.team
        ):
            run_tasks(job.team, cut_chunk, job, n_tasks)
        release(&job.few_items.buffer)
        release(&job.items.buffer)
    raise_failure(job.team)


cdef void start_job(
    EdgeJob* job, Team* team, Matrix matrix, Py_ssize_t max_bin, results, starts, counts, overflowed
):
    cdef Py_ssize_t n_features = matrix.view.n_features
    memset(job, 0, sizeof(EdgeJob))
    job.team = team
    job.matrix = &matrix.view
    job.max_bin = max_bin
    # Only the features of an array share cache lines. Others divide better in smaller tasks.
    cdef Py_ssize_t least_tasks = team.threads * (1 if matrix.view.layout == DENSE else 8)
    job.chunk_features = min(CHUNK_FEATURES, (n_features - 1) // least_tasks + 1)
    job.results = as_doubles(results, len(results))
    job.starts = as_int64s(starts, n_features + 1)
    job.counts = as_int32s(counts, n_features)
    job.overflowed = as_bools(overflowed, n_features)


def collect_values(Matrix matrix not None, used, category_counts, Py_ssize_t max_bin, int threads):
    """Return the `Distinct` values of the rows that `used` marks, or of all if it is None."""
    cdef Team team = make_team(threads)
    cdef EdgeJob job
    matrix = matrix.by_columns()
    cdef Py_ssize_t n_rows = matrix.view.n_rows, n_features = matrix.view.n_features
    # A sparse feature's absent cells may add a value to the stored ones.
    sizes = np.diff(matrix.source.indptr) + 1 if matrix.is_sparse else np.full(n_features, n_rows)
    values, starts, counts, has_missing = room_for_edges(sizes, max_bin + 1)
    overflowed = has_missing.copy()

    start_job(&job, &team, matrix, max_bin, values, starts, counts, overflowed)
    job.category_counts = as_int32s(category_counts, n_features)
    job.used = as_bools(used, n_rows)
    job.n_used = n_rows if used is None else np.count_nonzero(used)
    job.item_capacity = max_bin + 2
    job.has_missing = as_bools(has_missing, n_features)
    with nogil:
        if reserve_per_thread(
            &job.sets, job.chunk_features * 8 << set_bits(min(max_bin, n_rows)), &team
        ) and reserve_per_thread(&job.items, 2 * job.item_capacity * sizeof(Keyed), &team):
            run_tasks(&team, summarise_chunk, &job, (n_features - 1) // job.chunk_features + 1)
        release(&job.sets.buffer)
        release(&job.items.buffer)
    raise_failure(&team)
    return Distinct(*pack_edges(values, starts, counts), overflowed, has_missing)


def merge_values(parts, Py_ssize_t max_bin):
    """Return the `Distinct` values of a table, given those of its parts."""
    overflowed = np.logical_or.reduce([part.overflowed for part in parts])
    has_missing = np.logical_or.reduce([part.has_missing for part in parts])
    numbers = np.arange(len(overflowed))
    features = np.concatenate([numbers.repeat(np.diff(part.starts)) for part in parts])
    values = np.concatenate([part.values for part in parts])
    order = np.lexsort((values, features))
    features, values = features[order], values[order]
    is_first = np.ones(len(values), np.bool_)
    is_first[1:] = (np.diff(features) != 0) | (values[1:] != values[: len(values) - 1])
    counts = np.bincount(features[is_first], minlength=len(numbers))
    overflowed |= counts > max_bin
    starts = np.concatenate([[0], np.cumsum(counts * ~overflowed, dtype=np.int64)])
    kept = values[is_first & ~overflowed[features]]
    return Distinct(kept, starts, overflowed, has_missing | overflowed)


cdef tuple integer_weights(weights, Py_ssize_t count):
    """Return the weights as integers, and the power of two by which they were multiplied."""
    if weights is None:
        return np.ones(count, np.int64), 0
    shift = WEIGHT_BITS - int(np.frexp(weights.max(initial=0.0))[1])
    return np.maximum(np.rint(np.ldexp(weights, shift)), 1).astype(np.int64), shift


cdef bint follows_jumps(plan, row_weights, Py_ssize_t max_bin) except -1:
    """Tell whether edges may move to where the rows' weights jump (see `move_to_jumps`).

    A weight of k must act exactly as k copies, which show no jump, if those fit in the sample.
    """
    if plan is not None:
        return not plan.is_even
    return len(row_weights) and row_weights.sum() // row_weights.min() > sample_size(max_bin)


def cut_edges(
    distinct, Matrix matrix not None, rows, weights, plan, Py_ssize_t max_bin, placement,
    int threads,
):
    """Return a `Draft`, given the `rows` of `matrix` and the `weights` that `draw_rows` gave."""
    cdef Team team = make_team(threads)
    cdef EdgeJob job
    matrix = matrix.by_columns()
    cdef Py_ssize_t n_features = matrix.view.n_features
    sizes = np.where(distinct.overflowed, max_bin, np.diff(distinct.starts))
    edges, starts, counts, _ = room_for_edges(sizes, max_bin)
    row_weights, shift = integer_weights(weights, len(rows))
    thin = np.zeros(n_features, np.bool_)
    places = np.cumsum(distinct.overflowed, dtype=np.int64) - distinct.overflowed
    common_values = np.zeros((np.count_nonzero(distinct.overflowed), COMMON_VALUES))
    common_weights = np.zeros(common_values.shape, np.int64)

    start_job(&job, &team, matrix, max_bin, edges, starts, counts, distinct.overflowed)
    job.cut_rule = CutRule(places_midway(placement), follows_jumps(plan, row_weights, max_bin))
    job.thin_below = 0 if plan is None else max(THIN_CELLS, THIN_CELLS_PER_BIN * max_bin)
    job.thin = as_bools(thin, n_features)
    job.common_places = as_int64s(places, n_features)
    job.common_values = as_doubles(common_values, common_values.size)
    job.common_weights = as_int64s(common_weights, common_values.size)
    job.distinct = as_doubles(distinct.values, len(distinct.values))
    job.distinct_starts = as_int64s(distinct.starts, n_features + 1)
    cut_sample(&job, matrix, rows, row_weights)
    chosen = places[thin]
    amounts = np.ldexp(common_weights[chosen].astype(np.float64), -shift)
    found = Thin(np.flatnonzero(thin).astype(np.int64, copy=False), common_values[chosen], amounts)
    return Draft(edges, starts, counts, distinct.has_missing, found)


def finish_edges(draft):
    """Return what `find_edges` does, once the thin features have their edges."""
    return (*pack_edges(draft.edges, draft.starts, draft.counts), draft.has_missing)


def room_for_edges(sizes, Py_ssize_t max_bin):
    """Return empty edges, starts, counts and missing flags for features with `sizes` values."""
    starts = np.concatenate([[0], np.cumsum(np.minimum(sizes, max_bin - 1), dtype=np.int64)])
    counts = np.zeros(len(sizes), np.int32)
    return np.empty(starts[len(sizes)]), starts, counts, counts.astype(np.bool_)


def pack_edges(edges, starts, counts):
    """Close the gaps after each feature's `counts` edges. Returns the edges and their starts."""
    packed_starts = np.concatenate([[0], np.cumsum(counts, dtype=np.int64)])
    gaps = np.repeat((starts - packed_starts)[: len(counts)], counts)
    return edges[np.arange(len(gaps)) + gaps], packed_starts
