"""Predict one row at a time, walking up to 256 trees abreast.

This is the path for a handful of rows, and for models that use too many features for a block of
rows to stay in the cache. A thread's only memory is one key per input. A sparse row writes its
stored cells over the keys of an empty row and takes them out again afterwards.
"""

from libc.stdint cimport int32_t, uint64_t

from boostcore.engine.base.matrix cimport absent_value, dense_column, is_sparse, read_value
from boostcore.engine.predict.packed_nodes cimport (
    StepTable,
    allocate,
    category_key,
    count_inputs,
    input_number,
    missing_last,
    number_key,
    source_of_feature,
)
from boostcore.engine.predict.walk cimport MAX_LANES, leaf_value, record_leaf, walk
from boostcore.engine.runtime.threads cimport Team, make_team, raise_failure, run_tasks

cdef enum:
    STEPS_PER_TASK = 50000
    KEYS_PER_LINE = 8


cdef struct Job:
    const StepTable* table
    const MatrixView* matrix
    const Results* results
    Py_ssize_t rows_per_task
    uint64_t* keys
    Py_ssize_t keys_per_thread


cdef inline void write_keys(
    const StepTable* table, uint64_t* keys, Py_ssize_t source, double value
) noexcept nogil:
    cdef bint is_categorical = table.sources[source].is_categorical
    cdef uint64_t key = category_key(value) if is_categorical else number_key(value)
    keys[input_number(source, True)] = key
    keys[input_number(source, False)] = missing_last(key)


cdef void write_dense_row(const Job* job, uint64_t* keys, Py_ssize_t row) noexcept nogil:
    cdef Py_ssize_t source
    cdef double value
    for source in range(job.table.n_sources):
        value = read_value(
            dense_column(job.matrix, job.table.sources[source].feature), row, job.matrix.missing
        )
        write_keys(job.table, keys, source, value)


cdef void write_sparse_row(
    const Job* job, uint64_t* keys, Py_ssize_t row, bint erase
) noexcept nogil:
    cdef const MatrixView* matrix = job.matrix
    cdef Py_ssize_t entry, source
    cdef double value = absent_value(matrix)
    for entry in range(matrix.starts[row], matrix.starts[row + 1]):
        source = source_of_feature(job.table, matrix.indices[entry])
        if source >= 0:
            if not erase:
                value = read_value(matrix.values, entry, matrix.missing)
            write_keys(job.table, keys, source, value)


cdef void predict_row(const Job* job, const uint64_t* keys, Py_ssize_t row) noexcept nogil:
    cdef const StepTable* table = job.table
    cdef const Results* results = job.results
    cdef int32_t[MAX_LANES] nodes
    cdef Py_ssize_t first = 0, count, i
    cdef int depth
    cdef double score
    while first < table.n_trees:
        count, depth = min(<Py_ssize_t> MAX_LANES, table.n_trees - first), 0
        for i in range(count):
            nodes[i] = <int32_t> table.roots[first + i]
            depth = max(depth, table.depths[first + i])
        walk(table, keys, 1, nodes, count, depth)
        if results.leaves == NULL and results.n_outputs == 1:
            score = results.scores[row]
            for i in range(count):
                score += leaf_value(table, nodes[i])
            results.scores[row] = score
        else:
            for i in range(count):
                record_leaf(table, results, row, first + i, nodes[i])
        first += count


cdef void predict_task(void* context, Py_ssize_t task, int thread) noexcept nogil:
    cdef const Job* job = <const Job*> context
    cdef uint64_t* keys = job.keys + thread * job.keys_per_thread
    cdef Py_ssize_t row, start = task * job.rows_per_task
    for row in range(start, min(start + job.rows_per_task, job.matrix.n_rows)):
        if is_sparse(job.matrix):
            write_sparse_row(job, keys, row, False)
            predict_row(job, keys, row)
            write_sparse_row(job, keys, row, True)
        else:
            write_dense_row(job, keys, row)
            predict_row(job, keys, row)


cdef int predict_by_rows(
    Steps steps, const MatrixView* matrix, const Results* results, int threads
) except -1:
    cdef Job job
    cdef Py_ssize_t thread, source, n_tasks
    cdef list buffers = []
    job.table, job.matrix, job.results = &steps.table, matrix, results
    job.rows_per_task = 1 + STEPS_PER_TASK // (steps.total_depth + job.table.n_trees)
    n_tasks = (matrix.n_rows + job.rows_per_task - 1) // job.rows_per_task
    cdef Team team = make_team(min(threads, n_tasks))
    # The gap keeps two threads from writing to one cache line.
    job.keys_per_thread = count_inputs(job.table) + KEYS_PER_LINE
    job.keys = <uint64_t*> allocate(buffers, team.threads * job.keys_per_thread, sizeof(uint64_t))
    with nogil:
        for thread in range(team.threads if is_sparse(matrix) else 0):
            for source in range(job.table.n_sources):
                write_keys(
                    job.table, job.keys + thread * job.keys_per_thread, source, absent_value(matrix)
                )
        run_tasks(&team, predict_task, &job, n_tasks)
    return raise_failure(&team)
