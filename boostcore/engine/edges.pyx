# build: per SIMD level
"""Bin edges: one bin per distinct value where those fit, and weighted quantiles elsewhere.

Distinct values are collected over all rows, so a rare one keeps its bin; a continuous feature
overflows its hash set within the first block and costs nothing more. Quantiles come from the rows
that a hash of the row number picks, with integer weights. Neither summary depends on the order in
which rows are seen, on threads, or on whether the table is dense or sparse. The summaries of a
table's parts therefore merge into those of the whole, and `cut_edges` needs nothing else.
"""

cimport numpy as cnp
from libc.stdint cimport int32_t, int64_t, uint8_t, uint64_t
from libc.string cimport memset

from boostcore.engine.arrays cimport address
from boostcore.engine.buffers cimport ThreadBuffers, release, reserve_per_thread, thread_buffer
from boostcore.engine.intrinsics cimport prefetch
from boostcore.engine.matrix cimport (
    Column,
    Matrix,
    MatrixView,
    absent_value,
    dense_column,
    is_sparse,
    read_value,
    read_values,
)
from boostcore.engine.radix_sort cimport Keyed, key_of, sort_by_key, value_of
from boostcore.engine.thresholds cimport just_below, midway
from boostcore.engine.threads cimport Team, keep_going, make_team, raise_failure, run_tasks

from collections import namedtuple

import numpy as np

from boostcore.engine.sampling import sample_rows

cnp.import_array()

SAMPLE_ROWS = 1 << 17  # places a quantile to about a third of a bin, at 256 bins
SAMPLE_ROWS_PER_BIN = 32
SAMPLE_KEY = 0xED6E5
WEIGHT_BITS = 38  # of the heaviest sampled row, which leaves room for 2**24 rows

# Each feature's values, ascending and end to end. One that has more than `max_bin` lists none.
Distinct = namedtuple("Distinct", "values starts overflowed has_missing", module=__name__)

cdef enum:
    CHUNK_FEATURES = 16  # read together, since a cache line of a row-major table holds that many
    TILE_ROWS = 256
    BYTE_CODES = 256
    PREFETCH_ROWS = 48
    EMPTY = 0  # no number has this key


cdef struct ValueSet:
    uint64_t* keys
    int bits
    Py_ssize_t count
    bint saw_missing


cdef struct Job:
    Team* team
    const MatrixView* matrix
    const int32_t* category_counts
    const uint8_t* used  # NULL: every row
    Py_ssize_t n_used
    const int64_t* sampled_rows
    const int64_t* sampled_weights  # dense: per sampled row. Sparse: per row, 0 if not sampled
    Py_ssize_t n_sampled
    int64_t sampled_total
    Py_ssize_t max_bin
    bint like_xgboost
    Py_ssize_t chunk_features
    ThreadBuffers sets
    ThreadBuffers items
    Py_ssize_t item_capacity
    const double* distinct
    const int64_t* distinct_starts
    double* results  # distinct values, or edges
    const int64_t* starts
    int32_t* counts
    uint8_t* overflowed
    uint8_t* has_missing


cdef inline int set_bits(Py_ssize_t capacity) noexcept nogil:
    cdef int bits = 2
    while (1 << bits) < 8 * capacity:
        bits += 1
    return bits


cdef inline void open_set(ValueSet* values, uint64_t* keys, Py_ssize_t capacity) noexcept nogil:
    values[0] = ValueSet(keys, set_bits(capacity), 0, False)
    memset(keys, EMPTY, 8 << values.bits)


cdef inline size_t place_of(const ValueSet* values, uint64_t key) noexcept nogil:
    return ((key ^ key >> 32) * 0x9E3779B97F4A7C15ULL) >> (64 - values.bits)


cdef inline void insert(ValueSet* values, double value) noexcept nogil:
    cdef uint64_t key = key_of(value)
    cdef size_t place = place_of(values, key)
    if value != value:
        values.saw_missing = True
        return
    while values.keys[place] != key:
        if values.keys[place] == EMPTY:
            values.keys[place] = key
            values.count += 1
            return
        place = (place + 1) & ((1 << values.bits) - 1)


cdef void insert_tile(
    const Job* job, ValueSet* shared, Py_ssize_t feature, Py_ssize_t start, Py_ssize_t count
) noexcept nogil:
    cdef double tile[TILE_ROWS]
    cdef uint8_t strangers[TILE_ROWS]
    cdef ValueSet values = shared[0]
    cdef const uint8_t* used = job.used
    cdef Py_ssize_t i, max_bin = job.max_bin
    read_values(dense_column(job.matrix, feature), start, count, job.matrix.missing, tile)
    # Most values sit where they hash to. A loop that only reads finds the few that do not.
    for i in range(count):
        strangers[i] = values.keys[place_of(&values, key_of(tile[i]))] != key_of(tile[i])
    for i in range(count):
        if strangers[i] and (used == NULL or used[start + i]):
            insert(&values, tile[i])
            if values.count > max_bin:
                break
    shared[0] = values


cdef void insert_sparse(const Job* job, ValueSet* values, Py_ssize_t feature) noexcept nogil:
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


cdef Py_ssize_t gather_sample(const Job* job, Py_ssize_t feature, Keyed* items) noexcept nogil:
    cdef const MatrixView* matrix = job.matrix
    cdef Py_ssize_t i, ahead, count = 0
    cdef int64_t weight, absent = job.sampled_total
    cdef double value
    cdef Column column
    if is_sparse(matrix):
        for i in range(matrix.starts[feature], matrix.starts[feature + 1]):
            value = read_value(matrix.values, i, matrix.missing)
            weight = job.sampled_weights[matrix.indices[i]]
            absent -= weight
            items[count] = Keyed(key_of(value), weight)
            count += value == value and weight > 0
        items[count] = Keyed(key_of(0.0), absent)
        return count + (absent > 0 and absent_value(matrix) == 0)
    column = dense_column(matrix, feature)
    for i in range(job.n_sampled):
        ahead = job.sampled_rows[min(i + PREFETCH_ROWS, job.n_sampled - 1)]
        prefetch(column.data + ahead * column.stride)
        value = read_value(column, job.sampled_rows[i], matrix.missing)
        items[i] = Keyed(key_of(value) if value == value else EMPTY, job.sampled_weights[i])
    for i in range(job.n_sampled):
        if items[i].key != EMPTY:
            items[count] = items[i]
            count += 1
    return count


cdef Py_ssize_t merge_equal(Keyed* items, Py_ssize_t count) noexcept nogil:
    cdef Py_ssize_t i, last = 0
    for i in range(1, count):
        if items[i].key == items[last].key:
            items[last].payload += items[i].payload
        else:
            last += 1
            items[last] = items[i]
    return min(last + 1, count)


cdef inline double edge_before(const Job* job, const Keyed* item) noexcept nogil:
    cdef double low = value_of((item - 1).key), high = value_of(item.key)
    return just_below(low, high) if job.like_xgboost else midway(low, high)


cdef Py_ssize_t cut_quantiles(
    const Job* job, const Keyed* items, Py_ssize_t count, Py_ssize_t n_bins, double* edges
) noexcept nogil:
    """Cut more than `n_bins` distinct values into at most that many bins of like weight.

    A value that outweighs a bin gets one to itself, and the other values share the other bins.
    """
    cdef Py_ssize_t i, n_heavy = -1, found = 0, n_edges = 0, light_bins
    cdef int64_t light = 0, held = 0
    cdef double heavy = 1e300
    cdef bint opens
    while found > n_heavy or heavy == 1e300:
        if n_heavy >= 0:
            heavy = <double> light / (n_bins - found)
        n_heavy = found
        found = light = 0
        for i in range(count):
            found += items[i].payload > heavy
            light += 0 if items[i].payload > heavy else items[i].payload
    light_bins = n_bins - found
    for i in range(count):
        if i == 0:
            opens = False
        elif items[i - 1].payload > heavy:
            opens = light_bins > 0 or items[i].payload > heavy
        elif items[i].payload > heavy:
            opens = True
        else:
            opens = light_bins > 1 and (held + 0.5 * items[i].payload) * light_bins > light
        if opens and n_edges < n_bins - 1:
            edges[n_edges] = edge_before(job, items + i)
            n_edges += 1
            light_bins -= held > 0
            light -= held
            held = 0
        held += 0 if items[i].payload > heavy else items[i].payload
    return n_edges


cdef void cut_chunk(void* context, Py_ssize_t chunk, int thread) noexcept nogil:
    cdef const Job* job = <const Job*> context
    cdef Py_ssize_t feature, first = chunk * job.chunk_features
    for feature in range(first, min(first + job.chunk_features, job.matrix.n_features)):
        write_edges(job, feature, thread)


cdef void write_edges(const Job* job, Py_ssize_t feature, int thread) noexcept nogil:
    cdef Keyed* items = <Keyed*> thread_buffer(&job.items, thread)
    cdef double* edges = job.results + job.starts[feature]
    cdef Py_ssize_t i, first = job.distinct_starts[feature], n_bins = job.max_bin
    cdef Py_ssize_t count = job.distinct_starts[feature + 1] - first
    for i in range(count):
        items[i] = Keyed(key_of(job.distinct[first + i]), 1)
    if job.overflowed[feature]:
        # Giving up one quantile for the missing bin keeps the feature in one byte.
        n_bins -= n_bins == BYTE_CODES
        count = gather_sample(job, feature, items)
        items = sort_by_key(items, items + job.item_capacity, count)
        count = merge_equal(items, count)
    if count > n_bins:
        job.counts[feature] = cut_quantiles(job, items, count, n_bins, edges)
        return
    for i in range(1, count):
        edges[i - 1] = edge_before(job, items + i)
    job.counts[feature] = max(count - 1, 0)


cdef void write_values(
    const Job* job, Py_ssize_t feature, const ValueSet* values, int thread
) noexcept nogil:
    cdef Keyed* items = <Keyed*> thread_buffer(&job.items, thread)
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
    cdef const Job* job = <const Job*> context
    cdef const MatrixView* matrix = job.matrix
    cdef Py_ssize_t first = chunk * job.chunk_features
    cdef Py_ssize_t i, start = 0, count = min(job.chunk_features, matrix.n_features - first)
    cdef Py_ssize_t capacity = min(job.max_bin, matrix.n_rows), room = 1 << set_bits(capacity)
    cdef ValueSet sets[CHUNK_FEATURES]
    cdef bint collecting = not is_sparse(matrix)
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
                insert_tile(job, &sets[i], first + i, start, min(TILE_ROWS, matrix.n_rows - start))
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
    Matrix matrix not None, weights, category_counts, Py_ssize_t max_bin, convention, int threads
):
    """Return the features' edges end to end, where each one's begin, and which may have NaN.

    A value is in the first bin whose edge it does not exceed. Categorical features have no edges.
    """
    matrix = matrix.by_columns()
    used = None if weights is None or weights.all() else weights > 0
    n_used = matrix.n_rows if used is None else np.count_nonzero(used)
    drawn = sample_rows(matrix.n_rows, sample_share(n_used, max_bin), SAMPLE_KEY)
    rows = np.flatnonzero(drawn if used is None else drawn & used).astype(np.int64, copy=False)
    distinct = collect_values(matrix, used, category_counts, max_bin, threads)
    sampled_weights = None if weights is None else weights[rows]
    return cut_edges(distinct, matrix, rows, sampled_weights, max_bin, convention, threads)


def sample_share(n_used, max_bin):
    """Return the chance that a row of positive weight, of which there are so many, is sampled."""
    return max(SAMPLE_ROWS, SAMPLE_ROWS_PER_BIN * max_bin) / max(n_used, 1)


cdef int start_job(Job* job, Team* team, Matrix matrix, Py_ssize_t max_bin) except -1:
    memset(job, 0, sizeof(Job))
    job.team = team
    job.matrix = &matrix.view
    job.max_bin = max_bin
    job.chunk_features = min(CHUNK_FEATURES, (matrix.view.n_features - 1) // team.threads + 1)
    return 0


cdef int aim_job(Job* job, results, starts, counts, overflowed) except -1:
    cdef Py_ssize_t n_features = job.matrix.n_features
    job.results = <double*> address(results, cnp.NPY_FLOAT64, len(results))
    job.starts = <const int64_t*> address(starts, cnp.NPY_INT64, n_features + 1)
    job.counts = <int32_t*> address(counts, cnp.NPY_INT32, n_features)
    job.overflowed = <uint8_t*> address(overflowed, cnp.NPY_BOOL, n_features)
    return 0


def collect_values(Matrix matrix not None, used, category_counts, Py_ssize_t max_bin, int threads):
    """Return the `Distinct` values of the rows that `used` marks, or of all if it is None."""
    cdef Team team = make_team(threads)
    cdef Job job
    matrix = matrix.by_columns()
    cdef Py_ssize_t n_rows = matrix.view.n_rows, n_features = matrix.view.n_features
    # A sparse feature's absent cells may add a value to the stored ones.
    sizes = np.diff(matrix.source.indptr) + 1 if matrix.is_sparse else np.full(n_features, n_rows)
    values, starts, counts, has_missing = room_for_edges(sizes, max_bin + 1)
    overflowed = has_missing.copy()

    start_job(&job, &team, matrix, max_bin)
    aim_job(&job, values, starts, counts, overflowed)
    job.category_counts = <const int32_t*> address(category_counts, cnp.NPY_INT32, n_features)
    job.used = <const uint8_t*> address(used, cnp.NPY_BOOL, n_rows)
    job.n_used = n_rows if used is None else np.count_nonzero(used)
    job.item_capacity = max_bin + 2
    job.has_missing = <uint8_t*> address(has_missing, cnp.NPY_BOOL, n_features)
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


cdef object integer_weights(weights, Py_ssize_t count):
    if weights is None:
        return np.ones(count, np.int64)
    exponent = np.frexp(weights.max(initial=0.0))[1]
    return np.maximum(np.rint(np.ldexp(weights, WEIGHT_BITS - exponent)), 1).astype(np.int64)


def cut_edges(
    distinct, Matrix matrix not None, rows, weights, Py_ssize_t max_bin, convention, int threads
):
    """Return what `find_edges` does. The sample is these `rows` of `matrix`, with a weight each."""
    cdef Team team = make_team(threads)
    cdef Job job
    matrix = matrix.by_columns()
    cdef Py_ssize_t n_features = matrix.view.n_features
    sizes = np.where(distinct.overflowed, max_bin, np.diff(distinct.starts))
    edges, starts, counts, _ = room_for_edges(sizes, max_bin)
    row_weights = integer_weights(weights, len(rows))

    start_job(&job, &team, matrix, max_bin)
    aim_job(&job, edges, starts, counts, distinct.overflowed)
    job.sampled_total = row_weights.sum()
    if matrix.is_sparse:
        row_weights, packed = np.zeros(matrix.view.n_rows, np.int64), row_weights
        row_weights[rows] = packed
    job.distinct = <const double*> address(distinct.values, cnp.NPY_FLOAT64, len(distinct.values))
    job.distinct_starts = <const int64_t*> address(distinct.starts, cnp.NPY_INT64, n_features + 1)
    job.n_sampled = len(rows)
    job.sampled_rows = <const int64_t*> address(rows, cnp.NPY_INT64, len(rows))
    job.sampled_weights = <const int64_t*> address(row_weights, cnp.NPY_INT64, len(row_weights))
    job.like_xgboost = convention == "xgboost"
    job.item_capacity = max(job.n_sampled, max_bin) + 2
    with nogil:
        if reserve_per_thread(&job.items, 2 * job.item_capacity * sizeof(Keyed), &team):
            run_tasks(&team, cut_chunk, &job, (n_features - 1) // job.chunk_features + 1)
        release(&job.items.buffer)
    raise_failure(&team)
    return (*pack_edges(edges, starts, counts), distinct.has_missing)


def room_for_edges(sizes, Py_ssize_t max_bin):
    """Return arrays for edges, their starts and counts, and missing flags, given stored counts."""
    starts = np.concatenate([[0], np.cumsum(np.minimum(sizes, max_bin - 1), dtype=np.int64)])
    counts = np.zeros(len(sizes), np.int32)
    return np.empty(starts[len(sizes)]), starts, counts, counts.astype(np.bool_)


def pack_edges(edges, starts, counts):
    """Close the gaps after each feature's `counts` edges. Returns the edges and their starts."""
    packed_starts = np.concatenate([[0], np.cumsum(counts, dtype=np.int64)])
    gaps = np.repeat((starts - packed_starts)[: len(counts)], counts)
    return edges[np.arange(len(gaps)) + gaps], packed_starts
