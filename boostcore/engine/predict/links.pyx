# build: per SIMD level
"""Inverse link functions, which turn raw scores into probabilities and means.

Scores are C-contiguous, rows by outputs. Each function is a flat loop around the polynomial
`exponential` of `base/exp_log.pxd`, so it vectorises and rounds alike on every machine.
"""

cimport numpy as cnp
from libc.math cimport fabs

from boostcore.engine.base.exp_log cimport exponential
from boostcore.engine.runtime.pointers cimport as_doubles

cnp.import_array()


cdef inline double full_exponential(double x) noexcept nogil:
    """Return exp(x) without clipping, as a product that overflows or underflows where exp does."""
    cdef double inner = -708.0 if x < -708.0 else x
    inner = 708.0 if inner > 708.0 else inner
    return exponential(inner) * exponential(x - inner)


cdef inline double sigmoid(double x) noexcept nogil:
    cdef double odds = full_exponential(-fabs(x))
    return (odds if x < 0 else 1.0) / (1.0 + odds)


cdef inline double* doubles_of(cnp.ndarray array) except? NULL:
    return as_doubles(array, cnp.PyArray_SIZE(array))


cdef cnp.ndarray new_table(Py_ssize_t n_rows, Py_ssize_t n_columns):
    cdef cnp.npy_intp[2] shape = [n_rows, n_columns]
    return cnp.PyArray_EMPTY(2, shape, cnp.NPY_FLOAT64, False)


def exp(cnp.ndarray scores not None):
    """Return exp of each score."""
    cdef cnp.ndarray result = cnp.PyArray_EMPTY(scores.ndim, scores.shape, cnp.NPY_FLOAT64, False)
    cdef const double* source = doubles_of(scores)
    cdef double* target = doubles_of(result)
    cdef Py_ssize_t i, count = cnp.PyArray_SIZE(scores)
    with nogil:
        for i in range(count):
            target[i] = full_exponential(source[i])
    return result


def logistic(cnp.ndarray scores not None, double scale):
    """Return the sigmoid of `scale` times each score."""
    cdef cnp.ndarray result = cnp.PyArray_EMPTY(scores.ndim, scores.shape, cnp.NPY_FLOAT64, False)
    cdef const double* source = doubles_of(scores)
    cdef double* target = doubles_of(result)
    cdef Py_ssize_t i, count = cnp.PyArray_SIZE(scores)
    with nogil:
        for i in range(count):
            target[i] = sigmoid(scale * source[i])
    return result


def logistic_pairs(cnp.ndarray scores not None, double scale):
    """Return 1 - p and p for each score, both to full precision however near 0 they are."""
    cdef Py_ssize_t i, count = cnp.PyArray_SIZE(scores)
    cdef cnp.ndarray result = new_table(count, 2)
    cdef const double* source = doubles_of(scores)
    cdef double* target = doubles_of(result)
    with nogil:
        for i in range(count):
            target[2 * i] = sigmoid(-scale * source[i])
            target[2 * i + 1] = sigmoid(scale * source[i])
    return result


cdef void softmax_rows(
    const double* source, double* target, Py_ssize_t n_rows, Py_ssize_t width
) noexcept nogil:
    cdef Py_ssize_t row, i
    cdef double top, total
    for row in range(n_rows):
        top = source[row * width]
        for i in range(row * width, (row + 1) * width):
            top = source[i] if source[i] > top else top
        for i in range(row * width, (row + 1) * width):
            # The test keeps an infinite top score from giving inf - inf.
            target[i] = 0.0 if source[i] == top else source[i] - top
    for i in range(n_rows * width):
        target[i] = full_exponential(target[i])
    for row in range(n_rows):
        total = 0
        for i in range(row * width, (row + 1) * width):
            total += target[i]
        for i in range(row * width, (row + 1) * width):
            target[i] /= total


def softmax(cnp.ndarray scores not None):
    """Return the softmax of each row."""
    if scores.ndim != 2 or scores.shape[1] == 0:
        raise ValueError("softmax needs rows of at least one score")
    cdef Py_ssize_t n_rows = scores.shape[0], width = scores.shape[1]
    cdef cnp.ndarray result = new_table(n_rows, width)
    cdef const double* source = doubles_of(scores)
    cdef double* target = doubles_of(result)
    with nogil:
        softmax_rows(source, target, n_rows, width)
    return result
