"""Append a model's derived features to a table. ``model/derived.py`` describes them.

The result holds one feature after another, so that each is written, and later read, as a stream.
"""

cimport numpy as cnp
from libc.math cimport NAN, fabs
from libc.stdint cimport int32_t, int64_t

from boostcore.engine.arrays cimport address
from boostcore.engine.matrix cimport Matrix, MatrixView, dense_column, is_sparse, read_values
from boostcore.engine.threads cimport (
    BLOCK_ROWS,
    Team,
    count_tiles,
    make_team,
    raise_failure,
    run_tasks,
)

cnp.import_array()

cdef enum:
    SUM = 0
    PRODUCT = 1
    RATIO = 2
    KEY_COLUMNS = 3
    DIGIT_BITS = 16
    OTHER = (1 << DIGIT_BITS) - 1  # the digit of anything but a smaller whole number
    MAX_TABLE_LEVELS = 1 << 24


cdef struct Recipes:
    Py_ssize_t n_pairs
    Py_ssize_t n_tables
    Py_ssize_t width
    const int32_t* pairs
    const double* factors
    const int32_t* columns
    const int64_t* starts
    const int64_t* keys
    const double* values
    const double* defaults


cdef struct Job:
    const Recipes* recipes
    const MatrixView* matrix
    Py_ssize_t first_row
    Py_ssize_t n_rows
    double* cells


cdef inline int64_t digit_of(double value) noexcept nogil:
    return <int64_t> value if 0 <= value < <double> OTHER and <int64_t> value == value else OTHER


cdef inline int64_t single_key(double value) noexcept nogil:
    """The key of a table of one column, which may have more levels than a digit can tell apart."""
    if 0 <= value < <double> MAX_TABLE_LEVELS and <int64_t> value == value:
        return <int64_t> value + (<int64_t> value >= OTHER)
    return OTHER


cdef inline const double* look_up(
    const Recipes* recipes, Py_ssize_t table, int64_t key
) noexcept nogil:
    cdef Py_ssize_t half, low = recipes.starts[table], count = recipes.starts[table + 1] - low
    while count > 1:
        half = count >> 1
        low += half * (recipes.keys[low + half] <= key)
        count -= half
    return recipes.values + low * recipes.width if recipes.keys[low] == key else recipes.defaults


cdef void derive_block(void* context, Py_ssize_t block, int thread) noexcept nogil:
    cdef const Job* job = <const Job*> context
    cdef const Recipes* recipes = job.recipes
    cdef Py_ssize_t i, number, place, n_rows = job.n_rows, start = block * BLOCK_ROWS
    cdef Py_ssize_t count = min(<Py_ssize_t> BLOCK_ROWS, n_rows - start)
    cdef double* cells = job.cells + start
    cdef double* target = cells
    cdef const double* first
    cdef const double* second
    cdef const int32_t* columns
    cdef double size, factor
    cdef int64_t key
    for number in range(job.matrix.n_features):
        read_values(
            dense_column(job.matrix, number), job.first_row + start, count, job.matrix.missing,
            target,
        )
        target += n_rows
    for number in range(recipes.n_pairs):
        first = cells + recipes.pairs[3 * number + 1] * n_rows
        second = cells + recipes.pairs[3 * number + 2] * n_rows
        factor = recipes.factors[number]
        for i in range(count):
            if recipes.pairs[3 * number] == SUM:
                target[i] = first[i] + factor * second[i]
            elif recipes.pairs[3 * number] == PRODUCT:
                target[i] = first[i] * second[i]
            elif recipes.pairs[3 * number] == RATIO:
                # The sign of a zero must not decide between the two infinities.
                target[i] = first[i] / second[i] if second[i] != 0 else NAN
            else:
                size = fabs(second[i])
                target[i] = first[i] / (factor if size < factor else size)
        target += n_rows
    for number in range(recipes.n_tables):
        columns = recipes.columns + KEY_COLUMNS * number
        for i in range(count):
            if columns[1] < 0 and columns[2] < 0:
                key = single_key(cells[columns[0] * n_rows + i])
            else:
                key = 0
                for place in range(KEY_COLUMNS):
                    if columns[place] >= 0:
                        key = key << DIGIT_BITS | digit_of(cells[columns[place] * n_rows + i])
            first = look_up(recipes, number, key)
            for place in range(recipes.width):
                target[place * n_rows + i] = first[place]
        target += recipes.width * n_rows


cdef class Deriver:
    """The arrays of a `Derived`, which are trusted, made ready. Threads may share it."""

    cdef Recipes recipes
    cdef object arrays
    cdef Py_ssize_t n_columns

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
