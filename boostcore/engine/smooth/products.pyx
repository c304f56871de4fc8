# build: per SIMD level
"""Products of a sparse matrix and a dense one of a few columns.

SciPy's may fuse a multiplication and an addition, so their last bits differ between processors.
"""

cimport numpy as cnp
from libc.stdint cimport int32_t, int64_t

from boostcore.engine.runtime.pointers cimport address, as_doubles, as_int32s, as_int64s
from boostcore.engine.smooth.sines cimport unaliased_doubles

import numpy as np

cnp.import_array()

cdef enum:
    USUAL_WIDTH = 6  # five folds and all rows; loops of a known length are unrolled


cdef struct Rows:
    Py_ssize_t count
    const int64_t* starts
    const int32_t* columns
    const float* values


cdef inline void gather(
    Rows rows, const double* source, unaliased_doubles target, Py_ssize_t width
) noexcept nogil:
    cdef Py_ssize_t row, entry, i
    cdef double value
    for row in range(rows.count):
        for entry in range(rows.starts[row], rows.starts[row + 1]):
            value, line = rows.values[entry], source + rows.columns[entry] * width
            for i in range(width):
                target[row * width + i] += value * line[i]


cdef inline void scatter(
    Rows rows, const double* source, unaliased_doubles target, Py_ssize_t width
) noexcept nogil:
    cdef Py_ssize_t row, entry, at, i
    cdef double value
    for row in range(rows.count):
        for entry in range(rows.starts[row], rows.starts[row + 1]):
            value, at = rows.values[entry], rows.columns[entry] * width
            for i in range(width):
                target[at + i] += value * source[row * width + i]


cdef class SparseRows:
    """A matrix in compressed rows: where each row starts, and each entry's column and value."""

    cdef Rows rows
    cdef object arrays
    cdef readonly Py_ssize_t n_columns

    def __cinit__(self, starts, columns, values, Py_ssize_t n_columns):
        starts = np.ascontiguousarray(starts, np.int64)
        columns = np.ascontiguousarray(columns, np.int32)
        values = np.ascontiguousarray(values, np.float32)
        self.arrays, self.n_columns = (starts, columns, values), n_columns
        cdef Py_ssize_t i, size = len(columns)
        self.rows = Rows(
            len(starts) - 1,
            as_int64s(starts, len(starts)),
            as_int32s(columns, size),
            <const float*> address(values, cnp.NPY_FLOAT32, size),
        )
        for i in range(self.rows.count):
            if not 0 <= self.rows.starts[i] <= self.rows.starts[i + 1] <= size:
                raise ValueError("the rows do not start in order")
        for i in range(size):
            if not 0 <= self.rows.columns[i] < n_columns:
                raise ValueError("an entry lies outside the matrix")

    def times(self, dense not None):
        """Return this matrix times an array with a row for each of its columns."""
        cdef Py_ssize_t width = dense.shape[1]
        result = np.zeros((self.rows.count, width))
        cdef const double* source = as_doubles(dense, self.n_columns * width)
        cdef double* target = as_doubles(result, self.rows.count * width)
        with nogil:
            if width == USUAL_WIDTH:
                gather(self.rows, source, target, USUAL_WIDTH)
            elif width == 2:
                gather(self.rows, source, target, 2)
            else:
                gather(self.rows, source, target, width)
        return result

    def transposed_times(self, dense not None):
        """Return the transpose of this matrix times an array with a row for each of its rows."""
        cdef Py_ssize_t width = dense.shape[1]
        result = np.zeros((self.n_columns, width))
        cdef const double* source = as_doubles(dense, self.rows.count * width)
        cdef double* target = as_doubles(result, self.n_columns * width)
        with nogil:
            if width == USUAL_WIDTH:
                scatter(self.rows, source, target, USUAL_WIDTH)
            elif width == 2:
                scatter(self.rows, source, target, 2)
            else:
                scatter(self.rows, source, target, width)
        return result


def column_dots(first not None, second not None):
    """Return the sum over the first axis of the products of two arrays of one shape."""
    cdef Py_ssize_t row, i, n_rows = len(first), width = first.size // max(n_rows, 1)
    result = np.zeros(first.shape[1:])
    cdef const double* left = as_doubles(first, n_rows * width)
    cdef const double* right = as_doubles(second, n_rows * width)
    cdef double* sums = as_doubles(result, result.size)
    with nogil:
        for row in range(n_rows):
            for i in range(width):
                sums[i] += left[row * width + i] * right[row * width + i]
    return result
