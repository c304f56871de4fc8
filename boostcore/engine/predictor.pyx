"""Route rows through trees."""

cimport numpy as cnp
from libc.stdint cimport int32_t, int64_t

from boostcore.engine.arrays cimport address
from boostcore.engine.matrix cimport (
    Matrix,
    MatrixView,
    absent_value,
    dense_column,
    is_sparse,
    read_value,
)
from boostcore.engine.node cimport Node

import numpy as np

cnp.import_array()


cdef double cell(const MatrixView* matrix, Py_ssize_t row, int feature) noexcept nogil:
    cdef Py_ssize_t entry
    if not is_sparse(matrix):
        return read_value(dense_column(matrix, feature), row, matrix.missing)
    for entry in range(matrix.starts[row], matrix.starts[row + 1]):
        if matrix.indices[entry] == feature:
            return read_value(matrix.values, entry, matrix.missing)
    return absent_value(matrix)


cdef class Predictor:
    """Trees made ready to score rows."""

    cdef object trees
    cdef const Node* nodes
    cdef const double* values
    cdef const int64_t* starts
    cdef const int32_t* outputs
    cdef const int32_t* categories
    cdef Py_ssize_t n_trees, n_outputs, width

    def __init__(self, trees, n_outputs, category_counts):
        self.trees, self.n_outputs = trees, n_outputs
        self.n_trees, self.width = len(trees), trees.leaf_width
        self.nodes = <const Node*> address(trees.nodes, cnp.NPY_VOID, len(trees.nodes))
        self.values = <const double*> address(trees.values, cnp.NPY_FLOAT64, trees.values.size)
        self.starts = <const int64_t*> address(trees.starts, cnp.NPY_INT64, self.n_trees + 1)
        self.outputs = <const int32_t*> address(trees.outputs, cnp.NPY_INT32, self.n_trees)
        self.categories = <const int32_t*> address(
            trees.categories, cnp.NPY_INT32, len(trees.categories)
        )

    cdef int leaf(self, const MatrixView* matrix, Py_ssize_t row, Py_ssize_t tree) noexcept:
        cdef const Node* node
        cdef int number = 0, i
        cdef bint left
        cdef double value
        while True:
            node = self.nodes + self.starts[tree] + number
            if node.feature < 0:
                return number
            value = cell(matrix, row, node.feature)
            left = node.missing_goes_left if value != value else value <= node.threshold
            if node.category_count and value == value:
                left = False
                for i in range(node.category_count):
                    left |= self.categories[node.category_start + i] == value
            number = node.left + (not left)

    def add_scores(self, Matrix matrix, scores, int threads):
        """Add each row's leaf values to its scores."""
        cdef Py_ssize_t row, tree, i, node
        cdef double* out = <double*> address(
            scores, cnp.NPY_FLOAT64, matrix.view.n_rows * self.n_outputs
        )
        matrix = matrix.by_rows()
        for row in range(matrix.view.n_rows):
            for tree in range(self.n_trees):
                node = self.starts[tree] + self.leaf(&matrix.view, row, tree)
                for i in range(self.width):
                    out[self.outputs[tree] + i] += self.values[node * self.width + i]
            out += self.n_outputs

    def leaves(self, Matrix matrix, int threads):
        """Return the node that each row reaches in each tree."""
        cdef Py_ssize_t row, tree
        result = np.empty((matrix.view.n_rows, self.n_trees), np.int32)
        cdef int32_t* out = <int32_t*> address(result, cnp.NPY_INT32, result.size)
        matrix = matrix.by_rows()
        for row in range(matrix.view.n_rows):
            for tree in range(self.n_trees):
                out[row * self.n_trees + tree] = self.leaf(&matrix.view, row, tree)
        return result
