"""Route rows through trees, by whichever path is quickest for the work at hand.

| Work                             | Path                                | Module           |
|----------------------------------|-------------------------------------|------------------|
| A few rows, or a very wide model | each row walks all trees abreast    | `predict_rows`   |
| A few trees                      | 256 rows walk each tree abreast     | `predict_blocks` |
| The rest                         | crowns, and a walk below large ones | `predict_blocks` |

All paths add the same leaf values in the same order, so the choice never shows in the result.
"""

cimport numpy as cnp
from libc.stdint cimport int32_t

from boostcore.engine.base.matrix cimport Matrix, MatrixView, is_sparse
from boostcore.engine.predict.batches cimport block_bytes, make_crowns, predict_by_blocks
from boostcore.engine.predict.packed_nodes cimport Results, Steps
from boostcore.engine.predict.rows cimport predict_by_rows
from boostcore.engine.predict.tree_tops cimport Crowns
from boostcore.engine.runtime.pointers cimport address

import numpy as np

cnp.import_array()

cdef enum:
    MIN_BLOCK_ROWS = 32  # a crown costs the same for one row as for a full block
    MIN_CROWN_STEPS_PER_VALUE = 2  # with fewer, ranking a row's values costs more than it saves
    MAX_BLOCK_BYTES = 16 << 20
    STEPS_PER_THREAD = 100000  # enough work to pay for waking a thread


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

    cdef Steps steps
    cdef Crowns crowns  # built for the first large batch; threads that race each use their own
    cdef Py_ssize_t n_features, n_outputs

    def __cinit__(self, trees not None, Py_ssize_t n_outputs, category_counts not None):
        cdef Py_ssize_t tree
        self.steps = Steps(trees, category_counts)
        self.n_features, self.n_outputs = len(category_counts), n_outputs
        for tree in range(self.steps.table.n_trees):
            if not 0 <= self.steps.table.outputs[tree] <= n_outputs - self.steps.table.leaf_width:
                raise ValueError(f"tree {tree} does not fit in {n_outputs} outputs")

    def add_scores(self, Matrix matrix not None, cnp.ndarray scores not None, int threads):
        """Add each row's leaf values to `scores`, C-contiguous float64 of rows by outputs."""
        cdef Results results = Results(NULL, self.n_outputs, NULL)
        if not cnp.PyArray_ISCARRAY(scores):
            raise ValueError("the scores must be contiguous and writable")
        results.scores = <double*> address(
            scores, cnp.NPY_FLOAT64, matrix.view.n_rows * self.n_outputs
        )
        self.predict(matrix.by_rows(), &results, threads)

    def leaves(self, Matrix matrix not None, int threads):
        """Return the node, counted within its tree, that each row reaches in each tree."""
        cdef Results results = Results(NULL, self.n_outputs, NULL)
        leaves = np.empty((matrix.view.n_rows, self.steps.table.n_trees), np.int32)
        results.leaves = <int32_t*> address(leaves, cnp.NPY_INT32, leaves.size)
        self.predict(matrix.by_rows(), &results, threads)
        return leaves

    cdef int predict(self, Matrix matrix, const Results* results, int threads) except -1:
        cdef const MatrixView* view = &matrix.view
        cdef Steps steps = self.steps
        cdef Crowns crowns
        if view.n_features != self.n_features:
            raise ValueError(f"the trees need {self.n_features} features, not {view.n_features}")
        if view.n_rows == 0 or steps.table.n_trees == 0:
            return 0
        cdef double row_steps = steps.total_depth + steps.table.n_trees + steps.table.n_sources
        threads = <int> min(<double> threads, 1 + view.n_rows * row_steps / STEPS_PER_THREAD)

        if view.n_rows >= MIN_BLOCK_ROWS:
            crowns = self.useful_crowns(view)
            if block_bytes(steps, crowns) <= MAX_BLOCK_BYTES:
                return predict_by_blocks(steps, crowns, view, results, threads)
        return predict_by_rows(steps, view, results, threads)

    cdef Crowns useful_crowns(self, const MatrixView* view):
        """The crowns, or None if the trees are too few to gain from them."""
        cdef Steps steps = self.steps
        cdef Py_ssize_t values_per_row = steps.table.n_sources
        if is_sparse(view):
            values_per_row = min(values_per_row, view.starts[view.n_rows] // view.n_rows)
        if steps.total_depth < MIN_CROWN_STEPS_PER_VALUE * values_per_row:
            return None
        if self.crowns is None:
            self.crowns = make_crowns(steps)
        return self.crowns
