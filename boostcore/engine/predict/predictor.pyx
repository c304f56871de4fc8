"""Route rows through trees, by whichever path is quickest for the work at hand.

| Work                             | Path                                       | File          |
|----------------------------------|--------------------------------------------|---------------|
| A few rows, or a very wide model | one row walks up to 256 trees, interleaved | this one      |
| A few trees                      | 256 rows walk one tree, interleaved        | `batches.pyx` |
| The rest                         | tree tops, and a walk below large ones     | `batches.pyx` |

The first path needs only one row's keys per thread, so it has almost nothing to set up, and stays
in the cache where a block of rows would not. All paths add the same leaf values in the same order,
so the choice never shows in the result.
"""

cimport numpy as cnp
from libc.stdint cimport int32_t, uint64_t

from boostcore.engine.base.matrix cimport Matrix, MatrixView, is_sparse
from boostcore.engine.predict.batches cimport block_bytes, make_tree_tops, predict_by_blocks
from boostcore.engine.predict.packed_nodes cimport (
    PackedNodes, PackedView, Predictions, RowKeys, allocate, count_inputs,
)
from boostcore.engine.predict.row_keys cimport write_dense_row, write_empty_row, write_sparse_row
from boostcore.engine.predict.tree_tops cimport TreeTops
from boostcore.engine.predict.walk cimport MAX_LANES, leaf_value, record_leaf, walk
from boostcore.engine.runtime.pointers cimport as_doubles, as_int32s
from boostcore.engine.runtime.threads cimport Team, count_tiles, make_team, raise_failure, run_tasks

import numpy as np

cnp.import_array()

cdef enum:
    MIN_BLOCK_ROWS = 32  # a tree top costs the same for one row as for a full block
    MIN_STEPS_PER_VALUE = 2  # with fewer, ranking a row's values for the tree tops does not pay
    MAX_BLOCK_BYTES = 16 << 20  # per thread; a model whose block needs more goes row by row
    STEPS_PER_THREAD = 100000  # enough steps from node to node to pay for waking a thread
    STEPS_PER_TASK = 50000
    KEYS_PER_LINE = 8  # in a cache line


# One call that predicts a row at a time.
cdef struct RowJob:
    const PackedView* packed
    const MatrixView* matrix
    const Predictions* results
    Py_ssize_t rows_per_task
    uint64_t* keys  # (threads, keys_per_thread)
    Py_ssize_t keys_per_thread


cdef inline RowKeys keys_of(const RowJob* job, Py_ssize_t thread) noexcept nogil:
    return RowKeys(job.packed, job.keys + thread * job.keys_per_thread, 1)


cdef void predict_row(const RowJob* job, uint64_t* keys, Py_ssize_t row) noexcept nogil:
    cdef const PackedView* packed = job.packed
    cdef const Predictions* results = job.results
    cdef int32_t[MAX_LANES] nodes
    cdef Py_ssize_t first = 0, count, i
    cdef int depth
    cdef double score
    while first < packed.n_trees:
        count, depth = min(<Py_ssize_t> MAX_LANES, packed.n_trees - first), 0
        for i in range(count):
            nodes[i] = <int32_t> packed.roots[first + i]
            depth = max(depth, packed.depths[first + i])
        walk(RowKeys(packed, keys, 1), nodes, count, depth)
        if results.leaves == NULL and results.n_outputs == 1:
            score = results.scores[row]
            for i in range(count):
                score += leaf_value(packed, nodes[i])
            results.scores[row] = score
        else:
            for i in range(count):
                record_leaf(packed, results, row, first + i, nodes[i])
        first += count


cdef void predict_task(void* context, Py_ssize_t task, int thread) noexcept nogil:
    cdef const RowJob* job = <const RowJob*> context
    cdef RowKeys own = keys_of(job, thread)
    cdef Py_ssize_t row, start = task * job.rows_per_task
    for row in range(start, min(start + job.rows_per_task, job.matrix.n_rows)):
        if is_sparse(job.matrix):
            write_sparse_row(own, job.matrix, row, False)
            predict_row(job, own.keys, row)
            write_sparse_row(own, job.matrix, row, True)
        else:
            write_dense_row(own, job.matrix, row)
            predict_row(job, own.keys, row)


cdef int predict_by_rows(
    const PackedView* packed, const MatrixView* matrix, const Predictions* results, int threads
) except -1:
    cdef RowJob job
    cdef list buffers = []
    job.packed, job.matrix, job.results = packed, matrix, results
    job.rows_per_task = 1 + STEPS_PER_TASK // (packed.total_depth + packed.n_trees)
    cdef Py_ssize_t thread, n_tasks = count_tiles(matrix.n_rows, job.rows_per_task)
    cdef Team team = make_team(min(threads, n_tasks))
    # The gap keeps two threads from writing to one cache line.
    job.keys_per_thread = count_inputs(packed) + KEYS_PER_LINE
    job.keys = <uint64_t*> allocate(buffers, team.threads * job.keys_per_thread, sizeof(uint64_t))
    with nogil:
        for thread in range(team.threads if is_sparse(matrix) else 0):
            write_empty_row(keys_of(&job, thread), matrix)
        run_tasks(&team, predict_task, &job, n_tasks)
    return raise_failure(&team)


cdef class Predictor:
    """Trees made ready to score rows. Any number of threads may share it.

    Parameters
    ----------
    trees : Trees
        Their structure is trusted.
    n_outputs : int
        The number of scores of a row.
    category_counts : ndarray of int32
        Each feature's number of levels, 0 for a numeric one.
    """

    cdef PackedNodes packed
    cdef TreeTops tops  # built for the first large batch; threads that race each use their own
    cdef Py_ssize_t n_features, n_outputs

    def __cinit__(self, trees not None, Py_ssize_t n_outputs, category_counts not None):
        self.packed = PackedNodes(trees, n_outputs, category_counts)
        self.n_features, self.n_outputs = len(category_counts), n_outputs

    def add_scores(self, Matrix matrix not None, cnp.ndarray scores not None, int threads):
        """Add each row's leaf values to `scores`, C-contiguous float64 of rows by outputs."""
        cdef Predictions results = Predictions(NULL, self.n_outputs, NULL)
        if not cnp.PyArray_ISCARRAY(scores):
            raise ValueError("the scores must be contiguous and writable")
        results.scores = as_doubles(scores, matrix.view.n_rows * self.n_outputs)
        self.predict(matrix.by_rows(), &results, threads)

    def leaves(self, Matrix matrix not None, int threads):
        """Return the node, counted within its tree, that each row reaches in each tree."""
        cdef Predictions results = Predictions(NULL, self.n_outputs, NULL)
        leaves = np.empty((matrix.view.n_rows, self.packed.view.n_trees), np.int32)
        results.leaves = as_int32s(leaves, leaves.size)
        self.predict(matrix.by_rows(), &results, threads)
        return leaves

    cdef int predict(self, Matrix matrix, const Predictions* results, int threads) except -1:
        cdef const MatrixView* view = &matrix.view
        cdef const PackedView* packed = &self.packed.view
        cdef TreeTops tops
        if view.n_features != self.n_features:
            raise ValueError(f"the trees need {self.n_features} features, not {view.n_features}")
        if view.n_rows == 0 or packed.n_trees == 0:
            return 0
        cdef double row_steps = packed.total_depth + packed.n_trees + packed.n_used
        threads = <int> min(<double> threads, 1 + view.n_rows * row_steps / STEPS_PER_THREAD)

        if view.n_rows >= MIN_BLOCK_ROWS:
            tops = self.useful_tops(view)
            if block_bytes(packed, tops) <= MAX_BLOCK_BYTES:
                return predict_by_blocks(self.packed, tops, view, results[0], threads)
        return predict_by_rows(packed, view, results, threads)

    cdef TreeTops useful_tops(self, const MatrixView* view):
        """Return the tree tops, or None if the trees are too few to gain from them."""
        cdef Py_ssize_t values_per_row = self.packed.view.n_used
        if is_sparse(view):
            values_per_row = min(values_per_row, view.starts[view.n_rows] // view.n_rows)
        if self.packed.view.total_depth < MIN_STEPS_PER_VALUE * values_per_row:
            return None
        if self.tops is None:
            self.tops = make_tree_tops(self.packed)
        return self.tops
