"""Route rows through trees, by whichever path is quickest for the work at hand.

| Work                             | Path                                       | File          |
|----------------------------------|--------------------------------------------|---------------|
| A few rows                       | tree heaps, and a walk below deep ones     | `rows.pyx`    |
| The same with categories, or a   | one row walks up to 256 trees, interleaved | `rows.pyx`    |
| very wide model                  |                                            |               |
| A few trees                      | 256 rows walk one tree, interleaved        | `batches.pyx` |
| The rest                         | tree tops, and a walk below large ones     | `batches.pyx` |

All paths add the same leaf values in the same order, so the choice never shows in the result.
"""

cimport cython
cimport numpy as cnp
from libc.string cimport memcpy

from boostcore.engine.base.matrix cimport DENSE, Column, Matrix, MatrixView, is_sparse
from boostcore.engine.predict.batches cimport block_bytes, make_tree_tops, predict_by_blocks
from boostcore.engine.predict.packed_nodes cimport PackedNodes, PackedView, Predictions
from boostcore.engine.predict.rows cimport make_tree_heaps, predict_by_rows
from boostcore.engine.predict.tree_heaps cimport TreeHeaps, TreeHeapsView
from boostcore.engine.predict.tree_tops cimport TreeTops
from boostcore.engine.runtime.pointers cimport as_doubles, as_int32s

import numpy as np

cnp.import_array()

cdef enum:
    MIN_BLOCK_ROWS = 48  # a tree top costs the same for one row as for a full block
    MIN_FIRST_ROWS = 256  # making the tree tops takes as long as walking so many rows
    MIN_STEPS_PER_VALUE = 2  # with fewer, ranking a row's values for the tree tops does not pay
    MIN_HEAP_STEPS_PER_VALUE = 4  # the like for the tree heaps
    MAX_BLOCK_BYTES = 32 << 20  # per thread; a model whose block needs more goes row by row
    STEPS_PER_THREAD = 100000  # enough steps from node to node to pay for waking a thread


@cython.final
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
    cdef TreeTops tops  # built for a large or a second batch; threads that race each use their own
    cdef TreeHeaps heaps  # built when a few rows come for the second time
    cdef bint has_seen_few_rows, has_seen_batch
    cdef Py_ssize_t n_features, n_outputs

    def __init__(self, trees not None, Py_ssize_t n_outputs, category_counts not None):
        self.packed = PackedNodes(trees, n_outputs, category_counts)
        self.n_features, self.n_outputs = len(category_counts), n_outputs

    def part(self, Py_ssize_t first, Py_ssize_t stop):
        """Return a predictor for a run of the trees, without packing them again.

        It reads all the features that this one does. If they would take longer than its trees,
        return None instead.
        """
        if not 0 <= first <= stop <= self.packed.view.n_trees:
            raise ValueError(f"there are no trees from {first} to {stop}")
        cdef Predictor part = Predictor.__new__(Predictor)
        part.packed = self.packed.part(first, stop)
        part.n_features, part.n_outputs = self.n_features, self.n_outputs
        return part if part.packed.view.total_depth >= part.packed.view.n_used else None

    def add_scores(self, Matrix matrix not None, cnp.ndarray scores not None, int threads):
        """Add each row's leaf values to `scores`, C-contiguous float64 of rows by outputs."""
        cdef Predictions results = Predictions(NULL, self.n_outputs, NULL)
        if not cnp.PyArray_ISCARRAY(scores):
            raise ValueError("the scores must be contiguous and writable")
        results.scores = as_doubles(scores, matrix.view.n_rows * self.n_outputs)
        matrix = matrix.by_rows()
        self.predict(&matrix.view, &results, threads)

    def leaves(self, Matrix matrix not None, int threads):
        """Return the node, counted within its tree, that each row reaches in each tree."""
        cdef Predictions results = Predictions(NULL, self.n_outputs, NULL)
        leaves = np.empty((matrix.view.n_rows, self.packed.view.n_trees), np.int32)
        results.leaves = as_int32s(leaves, leaves.size)
        matrix = matrix.by_rows()
        self.predict(&matrix.view, &results, threads)
        return leaves

    cdef int predict(
        self, const MatrixView* view, const Predictions* results, int threads
    ) except -1:
        cdef const PackedView* packed = &self.packed.view
        cdef TreeTops tops
        if view.n_features != self.n_features:
            raise ValueError(f"the trees need {self.n_features} features, not {view.n_features}")
        if view.n_rows == 0 or packed.n_trees == 0:
            return 0
        threads = <int> min(<double> threads, self.useful_threads(view.n_rows))

        if view.n_rows >= MIN_BLOCK_ROWS:
            tops = self.useful_tops(view)
            if block_bytes(packed, tops) <= MAX_BLOCK_BYTES:
                return predict_by_blocks(self.packed, tops, view, results[0], threads)
        return predict_by_rows(packed, self.useful_heaps(), view, results, threads)

    cdef double useful_threads(self, Py_ssize_t n_rows) noexcept:
        cdef const PackedView* packed = &self.packed.view
        cdef double row_steps = packed.total_depth + packed.n_trees + packed.n_used
        return 1 + n_rows * row_steps / STEPS_PER_THREAD

    cdef const TreeHeapsView* useful_heaps(self) except? NULL:
        """Return the tree heaps, or NULL if they would not repay their making."""
        cdef const PackedView* packed = &self.packed.view
        cdef TreeHeaps heaps
        if self.heaps is None:
            if packed.has_categories:
                return NULL
            if packed.total_depth < MIN_HEAP_STEPS_PER_VALUE * packed.n_used:
                return NULL
            if not self.has_seen_few_rows:  # many predictors serve only one call
                self.has_seen_few_rows = True
                return NULL
            heaps = make_tree_heaps(self.packed)
            if self.heaps is None:  # another thread may have finished first, and be using its own
                self.heaps = heaps
        return &self.heaps.view if self.heaps.is_usable else NULL

    cdef TreeTops useful_tops(self, const MatrixView* view):
        """Return the tree tops, or None if the trees or the rows are too few to repay them."""
        cdef Py_ssize_t values_per_row = self.packed.view.n_used
        if is_sparse(view):
            values_per_row = min(values_per_row, view.starts[view.n_rows] // view.n_rows)
        if self.packed.view.total_depth < MIN_STEPS_PER_VALUE * values_per_row:
            return None
        if self.tops is None:
            if view.n_rows < MIN_FIRST_ROWS and not self.has_seen_batch:
                self.has_seen_batch = True
                return None
            self.tops = make_tree_tops(self.packed)
        return self.tops


cdef class RowScorer:
    """The shortest way from a few rows of floats to their scores. On one row, every call shows.

    Parameters
    ----------
    predictor : Predictor
    base_score : ndarray of float64, shape (outputs,)
    missing : float
        As for `Matrix`.
    link : callable, optional
        It takes the scores and then `arguments`, and its result is returned in their place.
    arguments : tuple, optional
    """

    cdef Predictor predictor
    cdef cnp.ndarray base_score
    cdef const double* starts
    cdef double missing
    cdef object link
    cdef tuple arguments

    def __cinit__(
        self,
        Predictor predictor not None,
        base_score not None,
        double missing,
        link=None,
        tuple arguments not None=(),
    ):
        self.predictor, self.base_score, self.missing = predictor, base_score, missing
        self.starts = as_doubles(base_score, predictor.n_outputs)
        self.link, self.arguments = link, arguments

    def score(self, X, n_jobs, /):
        """Return raw scores, rows by outputs.

        Return None for anything but a plain array of floats that has the model's features and too
        few rows to share among threads. Do so too for an `n_jobs` that may have to be refused.
        """
        cdef MatrixView view
        if n_jobs is not None and type(n_jobs) is not int:
            return None
        if not (cnp.PyArray_CheckExact(X) and self.view_rows(<cnp.ndarray> X, &view)):
            return None
        cdef Py_ssize_t row, width = self.predictor.n_outputs
        cdef cnp.npy_intp[2] shape = [view.n_rows, width]
        cdef cnp.ndarray scores = cnp.PyArray_EMPTY(2, shape, cnp.NPY_FLOAT64, False)
        cdef Predictions results = Predictions(<double*> cnp.PyArray_DATA(scores), width, NULL)
        for row in range(view.n_rows):
            memcpy(results.scores + row * width, self.starts, width * sizeof(double))
        self.predictor.predict(&view, &results, 1)
        return scores if self.link is None else self.link(scores, *self.arguments)

    cdef bint view_rows(self, cnp.ndarray X, MatrixView* view) noexcept:
        cdef bint is_double = cnp.PyArray_TYPE(X) == cnp.NPY_FLOAT64
        if not (
            (is_double or cnp.PyArray_TYPE(X) == cnp.NPY_FLOAT32)
            and cnp.PyArray_ISBEHAVED_RO(X)
            and cnp.PyArray_NDIM(X) == 2
            and cnp.PyArray_DIM(X, 1) == self.predictor.n_features
        ):
            return False
        view.layout, view.column_stride = DENSE, cnp.PyArray_STRIDE(X, 1)
        view.n_rows, view.n_features = cnp.PyArray_DIM(X, 0), cnp.PyArray_DIM(X, 1)
        view.values = Column(<const char*> cnp.PyArray_DATA(X), cnp.PyArray_STRIDE(X, 0), is_double)
        view.missing = self.missing if is_double else <float> self.missing
        return view.n_rows == 1 or (
            0 < view.n_rows < MIN_BLOCK_ROWS and self.predictor.useful_threads(view.n_rows) < 2
        )
