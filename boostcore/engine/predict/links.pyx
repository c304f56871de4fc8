# build: per SIMD level
"""Inverse link functions, which turn raw scores into probabilities and means.

Scores are C-contiguous, rows by outputs. Each function is a flat loop around the polynomial
`exponential` of `base/exp_log.pxd`, so it vectorises and rounds alike on every machine.
"""

cimport numpy as cnp
from libc.math cimport fabs

from boostcore.engine.base.exp_log cimport exponential
from boostcore.engine.runtime.pointers cimport as_doubles
from boostcore.engine.runtime.threads cimport Team, count_tiles, make_team, raise_failure, run_tasks

cnp.import_array()

cdef enum:
    FEW_SCORES = 256  # so few take less time than it takes another thread to get the GIL
    TASK_SCORES = 2048  # these stay in the first-level cache between the passes of a softmax
    TASKS_PER_THREAD = 4  # enough to pay for waking a thread

ctypedef void (*Link)(const LinkJob* job, Py_ssize_t start, Py_ssize_t stop) noexcept nogil


# One call. A link that takes each score alone has rows of one score.
cdef struct LinkJob:
    Link link
    const double* source
    double* target
    Py_ssize_t n_rows
    Py_ssize_t width
    double scale
    Py_ssize_t rows_per_task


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


cdef inline cnp.ndarray new_like(cnp.ndarray scores):
    return cnp.PyArray_EMPTY(scores.ndim, scores.shape, cnp.NPY_FLOAT64, False)


cdef void exp_rows(const LinkJob* job, Py_ssize_t start, Py_ssize_t stop) noexcept nogil:
    cdef const double* source = job.source
    cdef double* target = job.target
    cdef Py_ssize_t i
    for i in range(start, stop):
        target[i] = full_exponential(source[i])


cdef void logistic_rows(const LinkJob* job, Py_ssize_t start, Py_ssize_t stop) noexcept nogil:
    cdef const double* source = job.source
    cdef double* target = job.target
    cdef double scale = job.scale
    cdef Py_ssize_t i
    for i in range(start, stop):
        target[i] = sigmoid(scale * source[i])


cdef void pair_rows(const LinkJob* job, Py_ssize_t start, Py_ssize_t stop) noexcept nogil:
    cdef const double* source = job.source
    cdef double* target = job.target
    cdef double scale = job.scale, logit, odds
    cdef Py_ssize_t i
    for i in range(start, stop):
        logit = scale * source[i]
        odds = full_exponential(-fabs(logit))
        target[2 * i] = (odds if logit > 0 else 1.0) / (1.0 + odds)
        target[2 * i + 1] = (odds if logit < 0 else 1.0) / (1.0 + odds)


cdef void softmax_rows(const LinkJob* job, Py_ssize_t start, Py_ssize_t stop) noexcept nogil:
    cdef const double* source = job.source
    cdef double* target = job.target
    cdef Py_ssize_t row, i, width = job.width
    cdef double top, total
    for row in range(start, stop):
        top = source[row * width]
        for i in range(row * width, (row + 1) * width):
            top = source[i] if source[i] > top else top
        for i in range(row * width, (row + 1) * width):
            # The test keeps an infinite top score from giving inf - inf.
            target[i] = 0.0 if source[i] == top else source[i] - top
    for i in range(start * width, stop * width):
        target[i] = full_exponential(target[i])
    for row in range(start, stop):
        total = 0
        for i in range(row * width, (row + 1) * width):
            total += target[i]
        for i in range(row * width, (row + 1) * width):
            target[i] /= total


cdef void link_task(void* context, Py_ssize_t task, int thread) noexcept nogil:
    cdef const LinkJob* job = <const LinkJob*> context
    cdef Py_ssize_t start = task * job.rows_per_task
    job.link(job, start, min(start + job.rows_per_task, job.n_rows))


cdef cnp.ndarray apply_link(
    Link link, cnp.ndarray scores, cnp.ndarray result, Py_ssize_t width, double scale, int threads
):
    """Fill `result` from rows of `width` scores, and return it."""
    cdef Py_ssize_t count = cnp.PyArray_SIZE(scores), n_rows = count // width
    cdef LinkJob job = LinkJob(
        link, doubles_of(scores), doubles_of(result), n_rows, width, scale, 1 + TASK_SCORES // width
    )
    if count <= FEW_SCORES:
        link(&job, 0, n_rows)
        return result
    cdef Py_ssize_t n_tasks = count_tiles(n_rows, job.rows_per_task)
    cdef Team team = make_team(min(threads, 1 + n_tasks // TASKS_PER_THREAD))
    with nogil:
        run_tasks(&team, link_task, &job, n_tasks)
    raise_failure(&team)
    return result


def exp(cnp.ndarray scores not None, int threads=1):
    """Return exp of each score."""
    return apply_link(exp_rows, scores, new_like(scores), 1, 1, threads)


def logistic(cnp.ndarray scores not None, double scale, int threads=1):
    """Return the sigmoid of `scale` times each score."""
    return apply_link(logistic_rows, scores, new_like(scores), 1, scale, threads)


def logistic_pairs(cnp.ndarray scores not None, double scale, int threads=1):
    """Return 1 - p and p for each score, both to full precision however near 0 they are."""
    cdef cnp.npy_intp[2] shape = [cnp.PyArray_SIZE(scores), 2]
    cdef cnp.ndarray result = cnp.PyArray_EMPTY(2, shape, cnp.NPY_FLOAT64, False)
    return apply_link(pair_rows, scores, result, 1, scale, threads)


def softmax(cnp.ndarray scores not None, int threads=1):
    """Return the softmax of each row."""
    if scores.ndim != 2 or scores.shape[1] == 0:
        raise ValueError("softmax needs rows of at least one score")
    return apply_link(softmax_rows, scores, new_like(scores), scores.shape[1], 1, threads)
