# build: per SIMD level
"""Areas under ROC and precision-recall curves, by a parallel sample sort.

A sample of the predictions cuts their range into buckets of about a thousand rows. Threads deal
their rows out to the buckets, and then sort one bucket at a time in the cache. A sorted bucket
becomes its stretch of the curve, which has a point for each distinct prediction, so tied rows enter
together. The buckets depend on the rows alone, and the sort is stable, so every sum is taken in the
same order on any number of threads.
"""

cimport numpy as cnp
from libc.math cimport INFINITY, NAN
from libc.stdint cimport int64_t, uint16_t, uint64_t
from libc.string cimport memset

from boostcore.engine.base.radix_sort cimport Keyed, key_of, sort_by_leading_bits
from boostcore.engine.runtime.intrinsics cimport prefetch
from boostcore.engine.runtime.pointers cimport address, as_doubles
from boostcore.engine.runtime.threads cimport (
    BLOCK_ROWS, ROWS_PER_THREAD, Range, Team, count_parts, make_subteam, make_team, part_range,
    raise_failure, run_tasks,
)

import numpy as np

cnp.import_array()

cdef enum:
    BUCKET_ROWS = 1024  # the most that a bucket holds on average, until there are MOST_BUCKETS
    MOST_BUCKETS = 1024
    SAMPLES_PER_BUCKET = 4
    SCRATCH_ITEMS = 8192  # a bucket up to this size is sorted in its thread's own memory
    ITEMS_AHEAD = 6  # there are too many buckets for the processor to foresee the next line of each
    LANES = 8  # the rows that search for their buckets together


cdef struct Bucket:
    Py_ssize_t start  # of its items, and later of its points
    Py_ssize_t n_points
    Point before  # the weights of all earlier buckets, which its points leave out
    double area


# The work on one curve. Its arrays serve the next curve too.
cdef struct Curve:
    Area area
    Rows rows
    int levels  # of the search tree, which has a leaf for each bucket
    Py_ssize_t parts, batches  # the tasks over the rows, and over the buckets
    uint64_t splitters[MOST_BUCKETS]  # the tree, in which node i has the children 2i and 2i + 1
    Bucket buckets[MOST_BUCKETS + 1]  # the last one marks the end
    Point scales
    uint16_t* row_buckets
    Py_ssize_t* places  # (parts, buckets): the rows of each, and then where they go
    Keyed* items
    Keyed* spare  # for the buckets that outgrow the scratch
    Keyed* scratch  # (threads, SCRATCH_ITEMS)
    bint has_nan, has_fractions


cdef void choose_splitters(Curve* curve) noexcept nogil:
    cdef Py_ssize_t n_buckets = 1 << curve.levels, n_samples = n_buckets * SAMPLES_PER_BUCKET
    cdef Py_ssize_t i, node
    cdef Keyed* samples = curve.scratch
    cdef uint64_t splitter = 0
    if n_buckets == 1:
        return
    for i in range(n_samples):
        samples[i].key = row_key(&curve.rows, <int64_t> i * curve.rows.count // n_samples)
    sort_by_leading_bits(samples, samples + n_samples, n_samples)
    for i in range(1, n_buckets):
        # A key that comes up twice gets a bucket to itself, which then needs no sorting.
        splitter = max(samples[i * SAMPLES_PER_BUCKET].key, splitter + 1)
        node = n_buckets + i
        while node % 2 == 0:
            node //= 2
        curve.splitters[node // 2] = splitter


cdef extern from * nogil:
    """
    static inline size_t in_register(size_t value) {
    #ifdef __GNUC__
        __asm__("" : "+r"(value));
    #endif
        return value;
    }
    """
    # This keeps a search scalar, which is quicker than the gathers that would replace it.
    size_t in_register(size_t value)


cdef void find_buckets(void* context, Py_ssize_t part, int thread) noexcept nogil:
    cdef Curve* curve = <Curve*> context
    cdef Rows rows = curve.rows
    cdef Range own = part_range(rows.count, curve.parts, part)
    cdef Py_ssize_t i, lane, size, n_buckets = 1 << curve.levels, start = own.start
    cdef Py_ssize_t* counts = curve.places + part * n_buckets
    cdef uint64_t[BLOCK_ROWS + LANES] keys
    cdef size_t[LANES] nodes
    cdef uint16_t[BLOCK_ROWS + LANES] found
    cdef int64_t n_nans = 0, n_fractions = 0
    cdef double value
    memset(counts, 0, n_buckets * sizeof(Py_ssize_t))
    while start < own.stop:
        size = min(own.stop - start, <Py_ssize_t> BLOCK_ROWS)
        for i in range(size):
            value = rows.predictions[(start + i) * rows.stride]
            keys[i] = key_of(-value)
            n_nans += value != value
            n_fractions += (rows.labels[start + i] != 0) & (rows.labels[start + i] != 1)
        memset(keys + size, 0, LANES * sizeof(uint64_t))
        for i in range((size + LANES - 1) // LANES):
            for lane in range(LANES):
                nodes[lane] = 1
            for _ in range(curve.levels):
                for lane in range(LANES):
                    nodes[lane] = in_register(
                        2 * nodes[lane] + (keys[i * LANES + lane] >= curve.splitters[nodes[lane]])
                    )
            for lane in range(LANES):
                found[i * LANES + lane] = <uint16_t> in_register(nodes[lane] - n_buckets)
        for i in range(size):
            curve.row_buckets[start + i] = found[i]
            counts[found[i]] += 1
        start += size
    if n_nans:
        curve.has_nan = True
    if n_fractions:
        curve.has_fractions = True


cdef void place_buckets(Curve* curve) noexcept nogil:
    """Turn the parts' counts into places within each bucket, and set where the buckets start."""
    cdef Py_ssize_t[MOST_BUCKETS] sizes
    cdef Py_ssize_t bucket, part, count, n_buckets = 1 << curve.levels
    memset(sizes, 0, n_buckets * sizeof(Py_ssize_t))
    for part in range(curve.parts):
        for bucket in range(n_buckets):
            count = curve.places[part * n_buckets + bucket]
            curve.places[part * n_buckets + bucket] = sizes[bucket]
            sizes[bucket] += count
    curve.buckets[0].start = 0
    for bucket in range(n_buckets):
        curve.buckets[bucket + 1].start = curve.buckets[bucket].start + sizes[bucket]


cdef void deal_rows(void* context, Py_ssize_t part, int thread) noexcept nogil:
    cdef const Curve* curve = <const Curve*> context
    cdef Rows rows = curve.rows
    cdef Range own = part_range(rows.count, curve.parts, part)
    cdef const uint16_t* row_buckets = curve.row_buckets
    cdef Keyed* ends[MOST_BUCKETS]
    cdef Keyed* end
    cdef Py_ssize_t row, bucket, n_buckets = 1 << curve.levels
    for bucket in range(n_buckets):
        ends[bucket] = curve.items + curve.buckets[bucket].start
        ends[bucket] += curve.places[part * n_buckets + bucket]
    for row in range(own.start, own.stop):
        end = ends[row_buckets[row]]
        ends[row_buckets[row]] = end + 1
        end[0] = row_item(&rows, row)
        prefetch(end + ITEMS_AHEAD)


cdef void trace_buckets(void* context, Py_ssize_t batch, int thread) noexcept nogil:
    cdef Curve* curve = <Curve*> context
    cdef Range own = batch_range(1 << curve.levels, curve.batches, batch)
    cdef Py_ssize_t bucket, start, size
    cdef Keyed* spare
    for bucket in range(own.start, own.stop):
        start = curve.buckets[bucket].start
        size = curve.buckets[bucket + 1].start - start
        spare = curve.scratch + thread * SCRATCH_ITEMS
        sort_by_leading_bits(
            curve.items + start, spare if size <= SCRATCH_ITEMS else curve.spare + start, size
        )
        curve.buckets[bucket].n_points = trace(
            curve.items + start, size, <Point*> curve.items + start
        )


cdef void measure_buckets(void* context, Py_ssize_t batch, int thread) noexcept nogil:
    cdef Curve* curve = <Curve*> context
    cdef Range own = batch_range(1 << curve.levels, curve.batches, batch)
    cdef Bucket* bucket
    cdef Py_ssize_t number
    for number in range(own.start, own.stop):
        bucket = curve.buckets + number
        bucket.area = stretch_area(
            curve.area, <Point*> curve.items + bucket.start, bucket.n_points, bucket.before,
            curve.scales,
        )


cdef void measure_curve(Curve* curve, Team* team, double* result) noexcept nogil:
    """Write a curve's area, and the weights of its positive and negative rows."""
    cdef Point last, total = Point(0, 0)
    cdef double area = 0
    cdef Py_ssize_t number
    cdef Bucket* bucket
    choose_splitters(curve)
    curve.has_nan = False
    if not run_tasks(team, find_buckets, curve, curve.parts):
        return
    place_buckets(curve)
    run_tasks(team, deal_rows, curve, curve.parts)
    if not run_tasks(team, trace_buckets, curve, curve.batches):
        return
    for number in range(1 << curve.levels):
        bucket = curve.buckets + number
        bucket.before = total
        if bucket.n_points:
            last = (<Point*> curve.items)[bucket.start + bucket.n_points - 1]
            total = Point(total.positive + last.positive, total.negative + last.negative)
    curve.scales = scales_for(curve.area, total)
    run_tasks(team, measure_buckets, curve, curve.batches)
    for number in range(1 << curve.levels):
        area += curve.buckets[number].area
    result[0] = NAN if curve.has_nan else share_of_whole(curve.area, area, total)
    result[1], result[2] = total.positive, total.negative


# One call of `measure` whose classes go side by side, each on one thread.
cdef struct ClassJob:
    Team* team
    Rows rows
    Curve* curves  # one for each thread
    double* results


cdef Rows rows_of_class(Rows rows, Py_ssize_t code) noexcept nogil:
    if rows.stride > 1:
        rows.predictions, rows.low, rows.high = rows.predictions + code, code - 0.5, code + 0.5
    return rows


cdef void measure_class(void* context, Py_ssize_t code, int thread) noexcept nogil:
    cdef const ClassJob* job = <const ClassJob*> context
    cdef Team team = make_subteam(job.team, thread)
    job.curves[thread].rows = rows_of_class(job.rows, code)
    measure_curve(job.curves + thread, &team, job.results + 3 * code)


cdef void* new_array(list arrays, Py_ssize_t count, Py_ssize_t item_size) except NULL:
    arrays.append(np.empty(count * item_size + 1, np.uint8))
    return address(arrays[len(arrays) - 1], cnp.NPY_UINT8, count * item_size + 1)


cdef int prepare(Curve* curve, Area area, Py_ssize_t n_rows, int threads, list arrays) except -1:
    cdef Team team = make_team(min(threads, n_rows // ROWS_PER_THREAD))
    curve.area, curve.levels, curve.has_fractions = area, 0, False
    while 1 << curve.levels < MOST_BUCKETS and n_rows >> curve.levels > BUCKET_ROWS:
        curve.levels += 1
    curve.parts = count_parts(&team, n_rows)
    curve.batches = min(1 << curve.levels, team.threads * TASKS_PER_THREAD)
    curve.row_buckets = <uint16_t*> new_array(arrays, n_rows, sizeof(uint16_t))
    curve.places = <Py_ssize_t*> new_array(arrays, curve.parts << curve.levels, sizeof(Py_ssize_t))
    curve.items = <Keyed*> new_array(arrays, n_rows + ITEMS_AHEAD, sizeof(Keyed))
    curve.spare = <Keyed*> new_array(arrays, n_rows, sizeof(Keyed))
    curve.scratch = <Keyed*> new_array(arrays, team.threads * SCRATCH_ITEMS, sizeof(Keyed))
    return team.threads


def measure(Area area, labels not None, predictions not None, weights, int threads):
    """Measure the curve of each column of predictions, which is NaN without both kinds of row.

    With one column a label above 0 is positive, and with several a label that is the column's
    number. Returns the area, the positive weight and the negative weight of each column, and
    whether any label is neither 0 nor 1.
    """
    cdef Py_ssize_t code, n_rows = len(labels), n_curves = predictions.shape[1]
    cdef ClassJob job
    cdef list arrays = []
    job.rows = Rows(
        n_rows, as_doubles(predictions, n_rows * n_curves), n_curves, as_doubles(labels, n_rows),
        as_doubles(weights, n_rows), 0.0, INFINITY,
    )
    results = np.empty((n_curves, 3))
    job.results = as_doubles(results, 3 * n_curves)
    threads = min(threads, n_rows * n_curves // ROWS_PER_THREAD)
    cdef int side_by_side = min(threads, n_curves)
    if side_by_side <= max(n_rows // ROWS_PER_THREAD, 1):
        side_by_side = 1
    job.curves = <Curve*> new_array(arrays, side_by_side, sizeof(Curve))
    cdef Team team = make_team(side_by_side)
    job.team = &team
    if side_by_side > 1:
        for code in range(side_by_side):
            prepare(job.curves + code, area, n_rows, 1, arrays)
        with nogil:
            run_tasks(&team, measure_class, &job, n_curves)
    else:
        team = make_team(prepare(job.curves, area, n_rows, threads, arrays))
        with nogil:
            for code in range(n_curves):
                job.curves.rows = rows_of_class(job.rows, code)
                measure_curve(job.curves, &team, job.results + 3 * code)
    raise_failure(&team)
    return results, job.curves.has_fractions
