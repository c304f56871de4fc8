"""Append a model's derived features to a table. ``model/derived.py`` describes them.

The result holds one feature after another, so that each is written, and later read, as a stream.
"""

cimport numpy as cnp
from libc.stdint cimport int32_t, int64_t

from boostcore.engine.base.matrix cimport Matrix, MatrixView, dense_column, is_sparse, read_values
from boostcore.engine.runtime.pointers cimport address
from boostcore.engine.runtime.threads cimport (
    BLOCK_ROWS,
    Team,
    count_tiles,
    make_team,
    raise_failure,
    run_tasks,
)

cnp.import_array()


cdef struct Job:
    const Recipes* recipes
    const MatrixView* matrix
    Py_ssize_t first_row
    Py_ssize_t n_rows
    double* cells


cdef void derive_block(void* context, Py_ssize_t block, int thread) noexcept nogil:
    cdef const Job* job = <const Job*> context
    cdef const Recipes* recipes = job.recipes
    cdef Py_ssize_t number, place, n_columns, n_rows = job.n_rows, start = block * BLOCK_ROWS
    cdef Py_ssize_t count = min(<Py_ssize_t> BLOCK_ROWS, n_rows - start)
    cdef double* cells = job.cells + start
    cdef double* target = cells
    cdef const double* columns[KEY_COLUMNS]
    for number in range(job.matrix.n_features):
        read_values(
            dense_column(job.matrix, number), job.first_row + start, count, job.matrix.missing,
            target,
        )
        target += n_rows
    for number in range(recipes.n_pairs):
        for place in range(2):
            columns[place] = cells + recipes.pairs[3 * number + 1 + place] * n_rows
        derive_pair(recipes, number, columns[0], columns[1], count, target)
        target += n_rows
    for number in range(recipes.n_tables):
        n_columns = 0
        for place in range(KEY_COLUMNS * number, KEY_COLUMNS * (number + 1)):
            if recipes.columns[place] >= 0:
                columns[n_columns] = cells + recipes.columns[place] * n_rows
                n_columns += 1
        derive_table(recipes, number, columns, n_columns, count, target, n_rows)
        target += recipes.width * n_rows


cdef class DerivedFeatures:
    """The arrays of a `Derived`, which are trusted, made ready. Threads may share it."""

    def __cinit__(
        self, Py_ssize_t n_columns, pairs, factors, columns, starts, keys, values, defaults
    ):
        self.arrays = pairs, factors, columns, starts, keys, values, defaults
        self.n_columns = n_columns
        self.recipes = Recipes(
            len(pairs),
            len(columns),
            len(defaults),
            <const int32_t*> address(pairs, cnp.NPY_INT32, 3 * len(pairs)),
            <const double*> address(factors, cnp.NPY_FLOAT64, len(pairs)),
            <const int32_t*> address(columns, cnp.NPY_INT32, KEY_COLUMNS * len(columns)),
            <const int64_t*> address(starts, cnp.NPY_INT64, len(columns) + 1),
            <const int64_t*> address(keys, cnp.NPY_INT64, len(keys)),
            <const double*> address(values, cnp.NPY_FLOAT64, len(keys) * len(defaults)),
            <const double*> address(defaults, cnp.NPY_FLOAT64, len(defaults)),
        )

    def extend(self, Matrix matrix not None, Py_ssize_t start, Py_ssize_t stop, int threads):
        """Return these rows of a matrix that is not sparse, as an array of rows by all features."""
        cdef const Recipes* recipes = &self.recipes
        cdef Team team = make_team(min(threads, count_tiles(stop - start, BLOCK_ROWS)))
        cdef cnp.npy_intp shape[2]
        if is_sparse(&matrix.view) or matrix.view.n_features != self.n_columns:
            raise ValueError(f"derived features need {self.n_columns} dense columns")
        if not 0 <= start < stop <= matrix.view.n_rows:
            raise ValueError("the matrix does not have these rows")
        shape[0] = stop - start
        shape[1] = self.n_columns + recipes.n_pairs + recipes.n_tables * recipes.width
        cdef cnp.ndarray cells = cnp.PyArray_EMPTY(2, shape, cnp.NPY_FLOAT64, True)
        cdef Job job = Job(
            recipes, &matrix.view, start, shape[0], <double*> cnp.PyArray_DATA(cells)
        )
        with nogil:
            run_tasks(&team, derive_block, &job, count_tiles(job.n_rows, BLOCK_ROWS))
        raise_failure(&team)
        return cells
