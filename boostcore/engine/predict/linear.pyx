"""The linear booster's part of the score: a product of the one-hot encoded rows and a matrix.

The coefficients have one column per output and one row per term, where a numeric feature is one
term and a categorical one has a term for each level. A row of data adds its non-zero numbers in
feature order and then its categories in feature order. A sparse row therefore costs only its
non-zeros, and rounds exactly as its dense form does.
"""

cimport numpy as cnp
from libc.stdint cimport int32_t, int64_t

from boostcore.engine.base.matrix cimport (
    Matrix, MatrixView, absent_value, dense_column, is_sparse, read_value,
)
from boostcore.engine.runtime.pointers cimport as_doubles, as_int32s, as_int64s
from boostcore.engine.runtime.threads cimport Team, count_tiles, make_team, raise_failure, run_tasks

import numpy as np

cnp.import_array()

cdef enum:
    TERMS_PER_TASK = 100000  # enough work to pay for waking a thread


# The coefficients, and the rows that one call scores with them.
cdef struct LinearJob:
    const MatrixView* matrix
    const double* coefficients
    const int32_t* category_counts
    const int64_t* first_terms  # by feature: its first row in `coefficients`
    const int64_t* categorical  # the numbers of the categorical features
    Py_ssize_t n_categorical
    Py_ssize_t n_outputs
    Py_ssize_t rows_per_task
    double* scores


cdef inline void add_term(
    const LinearJob* job, Py_ssize_t term, double value, double* scores
) noexcept nogil:
    cdef const double* coefficients = job.coefficients + term * job.n_outputs
    cdef Py_ssize_t output
    for output in range(job.n_outputs):
        # An infinite value in a feature that the model does not use must not give NaN.
        scores[output] += coefficients[output] * value if coefficients[output] != 0 else 0.0


cdef inline void add_number(
    const LinearJob* job, Py_ssize_t feature, double value, double* scores
) noexcept nogil:
    if value != 0 and value == value and job.category_counts[feature] == 0:
        add_term(job, job.first_terms[feature], value, scores)


cdef void add_row(const LinearJob* job, Py_ssize_t row, double* scores) noexcept nogil:
    cdef const MatrixView* matrix = job.matrix
    cdef Py_ssize_t feature, i, entry = 0, end = 0
    cdef double value
    if is_sparse(matrix):
        entry, end = matrix.starts[row], matrix.starts[row + 1]
        for i in range(entry, end):
            add_number(job, matrix.indices[i], read_value(matrix.values, i, matrix.missing), scores)
    else:
        for feature in range(matrix.n_features):
            value = read_value(dense_column(matrix, feature), row, matrix.missing)
            add_number(job, feature, value, scores)

    for i in range(job.n_categorical):
        feature = job.categorical[i]
        while entry < end and matrix.indices[entry] < feature:
            entry += 1
        if not is_sparse(matrix):
            value = read_value(dense_column(matrix, feature), row, matrix.missing)
        elif entry < end and matrix.indices[entry] == feature:
            value = read_value(matrix.values, entry, matrix.missing)
        else:
            value = absent_value(matrix)
        if 0 <= value < job.category_counts[feature]:
            add_term(job, job.first_terms[feature] + <Py_ssize_t> value, 1.0, scores)


cdef void add_rows(void* context, Py_ssize_t task, int thread) noexcept nogil:
    cdef const LinearJob* job = <const LinearJob*> context
    cdef Py_ssize_t row, start = task * job.rows_per_task
    for row in range(start, min(start + job.rows_per_task, job.matrix.n_rows)):
        add_row(job, row, job.scores + row * job.n_outputs)


cdef class LinearPredictor:
    """Coefficients made ready to score rows. It is immutable, so threads may share it."""

    cdef LinearJob template
    cdef Py_ssize_t n_features
    cdef tuple buffers

    def __cinit__(self, coefficients not None, category_counts not None):
        cdef LinearJob* job = &self.template
        sizes = np.maximum(category_counts, 1, dtype=np.int64)
        first_terms = np.cumsum(sizes) - sizes
        categorical = np.flatnonzero(category_counts).astype(np.int64)
        self.buffers = (coefficients, category_counts, first_terms, categorical)
        self.n_features = len(category_counts)
        job.n_outputs = coefficients.shape[1]
        job.n_categorical = len(categorical)
        size = sizes.sum() * job.n_outputs
        job.coefficients = as_doubles(coefficients, size)
        job.category_counts = as_int32s(category_counts, self.n_features)
        job.first_terms = as_int64s(first_terms, self.n_features)
        job.categorical = as_int64s(categorical, job.n_categorical)

    def add_scores(self, Matrix matrix not None, cnp.ndarray scores not None, int threads):
        """Add each row's linear term to `scores`, C-contiguous float64 of rows by outputs."""
        cdef LinearJob job = self.template
        cdef Py_ssize_t n_rows = matrix.view.n_rows, terms = self.n_features, n_tasks
        if matrix.view.n_features != self.n_features:
            raise ValueError(f"the coefficients need {self.n_features} features")
        if not cnp.PyArray_ISCARRAY(scores):
            raise ValueError("the scores must be contiguous and writable")
        matrix = matrix.by_rows()
        job.matrix = &matrix.view
        job.scores = as_doubles(scores, n_rows * job.n_outputs)
        if is_sparse(job.matrix):
            terms = job.matrix.starts[n_rows] // max(n_rows, 1) + job.n_categorical
        job.rows_per_task = 1 + TERMS_PER_TASK // (1 + terms * job.n_outputs)
        n_tasks = count_tiles(n_rows, job.rows_per_task)
        cdef Team team = make_team(min(threads, n_tasks))
        with nogil:
            run_tasks(&team, add_rows, &job, n_tasks)
        raise_failure(&team)
