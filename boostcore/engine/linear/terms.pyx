"""The columns of a linear model, laid out for coordinate descent.

A numeric feature is one term, and a categorical one has a term of ones for each level. The last
term is the bias. A term lists its non-zero rows, or holds a value for every row if it has many.
That choice depends on the values alone, so dense and sparse input give the same sums to the bit.
Missing values, and all values in rows of weight 0, count as 0.
"""

cimport numpy as cnp
from libc.math cimport isinf
from libc.stdint cimport int32_t, int64_t, uint8_t

from boostcore.engine.base.matrix cimport (
    Column, Matrix, MatrixView, dense_column, is_sparse, read_value,
)
from boostcore.engine.runtime.pointers cimport address, as_bools, as_doubles, as_int32s, as_int64s
from boostcore.engine.runtime.threads cimport (
    Team, count_tiles, keep_going, make_team, raise_failure, run_tasks,
)

import numpy as np

cnp.import_array()

cdef enum:
    DENSE_FROM_ONE_IN = 4  # with one non-zero in this many rows, a dense vector loop is quicker
    # A tile of a row-major table is read from memory once, for all of its features.
    TILE_FEATURES = 16
    TILE_ROWS = 256
    TILES_PER_POLL = 64
    CELLS_PER_THREAD = 1 << 16


# A pass over the table. The first counts each term's non-zeros, and the second stores them.
cdef struct TermsJob:
    Team* team
    const MatrixView* matrix
    const int32_t* category_counts
    const int64_t* first_terms  # by feature
    const uint8_t* used_rows
    uint8_t* has_infinity  # of each feature
    Term* terms
    bint stores  # whether this is the second pass


cdef inline Column column_of(const MatrixView* matrix, Py_ssize_t feature) noexcept nogil:
    return matrix.values if is_sparse(matrix) else dense_column(matrix, feature)


cdef inline void store(Term* term, Py_ssize_t row, double value) noexcept nogil:
    cdef Py_ssize_t place = row
    if term.rows != NULL:
        place = term.size
        term.rows[place] = <int32_t> row
        term.size += 1
    if term.is_double:
        term.values.doubles[place] = value
    else:
        term.values.floats[place] = <float> value


cdef void read_cells(
    const TermsJob* job, Py_ssize_t feature, Py_ssize_t start, Py_ssize_t stop
) noexcept nogil:
    """Count or store a range of a dense column's rows, or of a sparse matrix's entries."""
    cdef Column column = column_of(job.matrix, feature)
    cdef const int32_t* rows = job.matrix.indices if is_sparse(job.matrix) else NULL
    cdef Term* first = job.terms + job.first_terms[feature]
    cdef Term* term = first
    cdef int32_t n_levels = job.category_counts[feature]
    cdef Py_ssize_t entry, row
    cdef double value
    for entry in range(start, stop):
        row = entry if rows == NULL else rows[entry]
        value = read_value(column, entry, job.matrix.missing)
        if value != value or (job.used_rows != NULL and not job.used_rows[row]):
            continue
        if n_levels:
            if not 0 <= value < n_levels:
                continue
            term, value = first + <Py_ssize_t> value, 1
        if not job.stores:
            term.size += value != 0
            if isinf(value):
                job.has_infinity[feature] = True
        elif value != 0:
            store(term, row, value)


cdef void read_features(void* context, Py_ssize_t task, int thread) noexcept nogil:
    cdef const TermsJob* job = <const TermsJob*> context
    cdef const MatrixView* matrix = job.matrix
    cdef Py_ssize_t feature, tile, start, first = task * TILE_FEATURES
    cdef Py_ssize_t last = min(first + TILE_FEATURES, matrix.n_features)
    if is_sparse(matrix):
        for feature in range(first, last):
            read_cells(job, feature, matrix.starts[feature], matrix.starts[feature + 1])
        return
    for tile in range(count_tiles(matrix.n_rows, TILE_ROWS)):
        start = tile * TILE_ROWS
        for feature in range(first, last):
            read_cells(job, feature, start, min(start + TILE_ROWS, matrix.n_rows))
        if tile % TILES_PER_POLL == 0 and not keep_going(job.team, thread):
            return


cdef int read_table(TermsJob* job, int threads) except -1:
    cdef const MatrixView* matrix = job.matrix
    cdef Py_ssize_t n_tasks = count_tiles(matrix.n_features, TILE_FEATURES)
    cdef Py_ssize_t cells = matrix.n_rows * matrix.n_features
    if is_sparse(matrix):
        cells = matrix.starts[matrix.n_features]
    cdef Team team = make_team(min(threads, n_tasks, cells // CELLS_PER_THREAD))
    job.team = &team
    with nogil:
        run_tasks(&team, read_features, job, n_tasks)
    return raise_failure(&team)


cdef inline Py_ssize_t value_words(const Term* term) noexcept:
    """Return the room for a term's values, in whole doubles so that the next term is aligned."""
    return term.size if term.is_double else count_tiles(term.size, 2)


cdef tuple allocate_terms(Term* terms, Py_ssize_t count, Py_ssize_t n_rows):
    """Give counted terms their layout and their zeroed memory, which is returned."""
    cdef Py_ssize_t number, n_words = 0, n_listed = 0
    cdef Term* term
    for number in range(count):
        term = terms + number
        if term.size * DENSE_FROM_ONE_IN >= n_rows:
            term.size = n_rows
        else:
            n_listed += term.size
        n_words += value_words(term)
    values, rows = np.zeros(n_words), np.empty(n_listed, np.int32)
    cdef double* next_values = as_doubles(values, n_words)
    cdef int32_t* next_rows = as_int32s(rows, n_listed)
    for number in range(count):
        term = terms + number
        term.values.doubles = next_values
        next_values += value_words(term)
        if term.size < n_rows:
            term.rows = next_rows
            next_rows += term.size
            term.size = 0  # storing counts it up again
    return values, rows


cdef class LinearTerms:
    """A table's terms. They are immutable, so fits may share them.

    Attributes
    ----------
    n_terms : int
        The bias included.
    infinite_feature : int or None
        The first feature that holds infinity, which no linear model can fit.
    """

    def __cinit__(self, Matrix matrix not None, category_counts not None, used_rows, int threads):
        cdef TermsJob job
        cdef Py_ssize_t feature, row, n_features = matrix.view.n_features
        if matrix.is_sparse and category_counts.any():
            raise ValueError("a sparse matrix cannot hold categories")
        matrix = matrix.by_columns()
        sizes = np.maximum(category_counts, 1, dtype=np.int64)
        first_terms = np.cumsum(sizes) - sizes
        has_infinity = np.zeros(n_features, np.bool_)
        self.n_rows = matrix.view.n_rows
        self.n_terms = sizes.sum() + 1
        records = np.zeros(self.n_terms * sizeof(Term), np.uint8)
        self.terms = <Term*> address(records, cnp.NPY_UINT8, records.size)

        job.matrix = &matrix.view
        job.category_counts = as_int32s(category_counts, n_features)
        job.first_terms = as_int64s(first_terms, n_features)
        job.used_rows = as_bools(used_rows, self.n_rows)
        job.has_infinity = as_bools(has_infinity, n_features)
        job.terms = self.terms
        job.stores = False
        read_table(&job, threads)
        self.infinite_feature = int(has_infinity.argmax()) if has_infinity.any() else None

        cdef Term* term
        for feature in range(n_features):
            term = self.terms + job.first_terms[feature]
            if not job.category_counts[feature]:
                term.is_double = column_of(job.matrix, feature).is_double
        cdef Term* bias = self.terms + self.n_terms - 1
        bias.size = self.n_rows
        self.buffers = (records, *allocate_terms(self.terms, self.n_terms, self.n_rows))
        job.stores = True
        read_table(&job, threads)
        for row in range(self.n_rows):
            store(bias, row, 1)
