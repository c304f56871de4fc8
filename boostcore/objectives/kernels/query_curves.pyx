# build: per SIMD level
"""The area under each query's own curve. A thread takes whole queries, and sorts each in turn."""

cimport numpy as cnp
from libc.math cimport INFINITY, NAN
from libc.stdint cimport int64_t
from libc.string cimport memset

from boostcore.engine.base.exp_log cimport from_bits, to_bits
from boostcore.engine.base.radix_sort cimport Keyed, sort_by_leading_bits, thread_items
from boostcore.engine.runtime.buffers cimport ThreadBuffers, release, reserve_per_thread
from boostcore.engine.runtime.pointers cimport as_doubles, as_int64s
from boostcore.engine.runtime.threads cimport (
    ROWS_PER_THREAD, Range, Team, make_team, raise_failure, run_tasks,
)
from boostcore.objectives.kernels.curves cimport (
    ORDERED_PAIRS, ROC, TASKS_PER_THREAD, Area, Point, Rows, batch_range, row_item, scales_for,
    share_of_whole, stretch_area, trace,
)

import numpy as np

cnp.import_array()


# One call of `measure_queries`.
cdef struct QueryJob:
    Area area
    Rows rows
    const int64_t* members  # `Queries.rows`
    const int64_t* starts
    Py_ssize_t n_queries, batches
    ThreadBuffers scratch
    double* results


cdef double ordered_share(const Keyed* items, Py_ssize_t count, Keyed* spare) noexcept nogil:
    """Measure sorted items whose payloads are labels, by a ROC curve for each label in turn."""
    cdef double label, above, grade = -INFINITY, ordered = 0, pairs = 0
    cdef Point* points = <Point*> spare
    cdef Py_ssize_t i, n_points
    while True:
        above = INFINITY
        for i in range(count):
            label = from_bits(items[i].payload)
            above = label if grade < label < above else above
            spare[i] = Keyed(items[i].key, to_bits(<double> (label == grade) - (label < grade)))
        n_points = trace(spare, count, points)
        ordered += stretch_area(ROC, points, n_points, Point(0, 0), Point(1, 1))
        pairs += points[n_points - 1].positive * points[n_points - 1].negative
        if above == INFINITY:
            return ordered / pairs if pairs else NAN
        grade = above


cdef double measure_query(const QueryJob* job, Py_ssize_t query, Keyed* items) noexcept nogil:
    cdef const int64_t* members = job.members + job.starts[query]
    cdef Py_ssize_t i, count = job.starts[query + 1] - job.starts[query]
    cdef Point* points = <Point*> items
    for i in range(count):
        if job.rows.predictions[members[i]] != job.rows.predictions[members[i]]:
            return NAN
        items[i] = row_item(&job.rows, members[i])
        if job.area == ORDERED_PAIRS:
            items[i].payload = to_bits(job.rows.labels[members[i]])
    if count == 0:
        return NAN
    sort_by_leading_bits(items, items + count, count)
    if job.area == ORDERED_PAIRS:
        return ordered_share(items, count, items + count)
    count = trace(items, count, points)
    cdef Point total = points[count - 1], scales = scales_for(job.area, total)
    return share_of_whole(
        job.area, stretch_area(job.area, points, count, Point(0, 0), scales), total
    )


cdef void measure_batch(void* context, Py_ssize_t batch, int thread) noexcept nogil:
    cdef const QueryJob* job = <const QueryJob*> context
    cdef Range own = batch_range(job.n_queries, job.batches, batch)
    cdef Py_ssize_t query
    for query in range(own.start, own.stop):
        job.results[query] = measure_query(job, query, thread_items(&job.scratch, thread))


def measure_queries(Area area, queries, labels not None, scores not None, int threads):
    """Return each query's area, or NaN where it has none. A label above 0 is positive."""
    cdef Py_ssize_t n_rows = len(queries.rows), longest = np.diff(queries.starts).max()
    cdef Team team = make_team(min(threads, n_rows // ROWS_PER_THREAD, len(queries)))
    cdef QueryJob job
    memset(&job, 0, sizeof(job))
    job.area, job.n_queries = area, len(queries)
    job.rows = Rows(
        n_rows, as_doubles(scores, n_rows), 1, as_doubles(labels, n_rows), NULL, 0.0, INFINITY
    )
    job.members = as_int64s(queries.rows, n_rows)
    job.starts = as_int64s(queries.starts, job.n_queries + 1)
    job.batches = min(job.n_queries, team.threads * TASKS_PER_THREAD)
    results = np.empty(job.n_queries)
    job.results = as_doubles(results, job.n_queries)
    with nogil:
        if reserve_per_thread(&job.scratch, 2 * longest * sizeof(Keyed), &team):
            run_tasks(&team, measure_batch, &job, job.batches)
    release(&job.scratch.buffer)
    raise_failure(&team)
    return results
