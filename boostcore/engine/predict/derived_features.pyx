"""Append a model's derived features to a table. ``model/derived.py`` describes them.

The result is column-major, so each feature is written, and later read, as a stream. A task takes a
block of rows, whose columns stay in the cache while all features are derived from them.
"""

cimport numpy as cnp

from boostcore.engine.base.matrix cimport Matrix, MatrixView, dense_column, is_sparse, read_values
from boostcore.engine.runtime.pointers cimport as_doubles, as_int32s, as_int64s
from boostcore.engine.runtime.threads cimport (
    BLOCK_ROWS, Team, count_tiles, make_team, raise_failure, run_tasks,
)

cnp.import_array()


# One call of `DerivedFeatures.extend`.
cdef struct ExtensionJob:
    const DerivedView* derived
    const MatrixView* matrix
    Py_ssize_t first_row
    Py_ssize_t n_rows
    double* cells  # the result: (columns and derived features, rows)


cdef void derive_block(void* context, Py_ssize_t block, int thread) noexcept nogil:
    cdef const ExtensionJob* job = <const ExtensionJob*> context
    cdef const DerivedView* derived = job.derived
    cdef Py_ssize_t number, place, n_rows = job.n_rows, start = block * BLOCK_ROWS
    cdef double* cells = job.cells + start
    cdef Operands rows
    rows.count = min(<Py_ssize_t> BLOCK_ROWS, n_rows - start)
    rows.target, rows.stride = cells, n_rows
    for number in range(job.matrix.n_features):
        column = dense_column(job.matrix, number)
        read_values(column, job.first_row + start, rows.count, job.matrix.missing, rows.target)
        rows.target += n_rows
    for number in range(derived.n_pairs):
        for place in range(2):
            rows.columns[place] = cells + derived.pairs[3 * number + 1 + place] * n_rows
        derive_pair(derived, number, rows)
        rows.target += n_rows
    for number in range(derived.n_tables):
        rows.n_columns = 0
        for place in range(KEY_COLUMNS * number, KEY_COLUMNS * (number + 1)):
            if derived.columns[place] >= 0:
                rows.columns[rows.n_columns] = cells + derived.columns[place] * n_rows
                rows.n_columns += 1
        derive_table(derived, number, rows)
        rows.target += derived.width * n_rows


cdef class DerivedFeatures:
    """The engine's form of a `Derived`, whose arrays it trusts. Threads may share it."""

    def __cinit__(
        self, Py_ssize_t n_columns, pairs, factors, columns, starts, keys, values, defaults
    ):
        self.arrays = pairs, factors, columns, starts, keys, values, defaults
        self.n_columns = n_columns
        self.view = DerivedView(
            len(pairs),
            len(columns),
            len(defaults),
            as_int32s(pairs, 3 * len(pairs)),
            as_doubles(factors, len(pairs)),
            as_int32s(columns, KEY_COLUMNS * len(columns)),
            as_int64s(starts, len(columns) + 1),
            as_int64s(keys, len(keys)),
            as_doubles(values, len(keys) * len(defaults)),
            as_doubles(defaults, len(defaults)),
        )

    def extend(self, Matrix matrix not None, Py_ssize_t start, Py_ssize_t stop, int threads):
        """Return these rows of a matrix that is not sparse, as an array of rows by all features."""
        cdef const DerivedView* derived = &self.view
        cdef Team team = make_team(min(threads, count_tiles(stop - start, BLOCK_ROWS)))
        cdef cnp.npy_intp shape[2]
        if is_sparse(&matrix.view) or matrix.view.n_features != self.n_columns:
            raise ValueError(f"derived features need {self.n_columns} dense columns")
        if not 0 <= start < stop <= matrix.view.n_rows:
            raise ValueError("the matrix does not have these rows")
        shape[0] = stop - start
        shape[1] = self.n_columns + derived.n_pairs + derived.n_tables * derived.width
        cdef cnp.ndarray cells = cnp.PyArray_EMPTY(2, shape, cnp.NPY_FLOAT64, True)
        cdef double* data = <double*> cnp.PyArray_DATA(cells)
        cdef ExtensionJob job = ExtensionJob(derived, &matrix.view, start, shape[0], data)
        with nogil:
            run_tasks(&team, derive_block, &job, count_tiles(job.n_rows, BLOCK_ROWS))
        raise_failure(&team)
        return cells
