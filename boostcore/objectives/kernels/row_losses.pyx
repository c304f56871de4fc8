# build: per SIMD level
"""One number per row from its scores and its target, for Friedman's gradient boosting.

These are its losses, and the gradients that `gradients.pyx` lacks. The formula is chosen once per
block of rows, so that each is a vector loop of its own.
"""

cimport numpy as cnp
from libc.math cimport fabs

from boostcore.engine.base.exp_log cimport exponential, logarithm
from boostcore.engine.runtime.pointers cimport as_doubles
from boostcore.engine.runtime.threads cimport BLOCK_ROWS
from boostcore.objectives.kernels.row_blocks cimport run_blocks, weigh

cnp.import_array()


# What `evaluate` computes for each row.
cpdef enum Formula:
    RESIDUAL
    SQUARED_ERROR
    ABSOLUTE_ERROR
    ABSOLUTE_GRADIENT
    PINBALL_LOSS  # the parameter is the quantile
    PINBALL_GRADIENT
    HUBER_LOSS  # the parameter is the residual at which the loss turns linear
    HUBER_GRADIENT
    EXPONENTIAL_LOSS
    EXPONENTIAL_GRADIENT
    BINOMIAL_DEVIANCE
    MULTINOMIAL_LOSS


# One call of `evaluate`.
cdef struct RowLossJob:
    Formula formula
    double parameter
    Py_ssize_t n_rows
    Py_ssize_t n_outputs
    const double* scores  # (outputs, rows)
    const double* targets
    const double* weights
    double* results


cdef inline double clip(double value, double limit) noexcept nogil:
    value = value if value < limit else limit
    return value if value > -limit else -limit


cdef inline double softplus(double x) noexcept nogil:
    """Return ln(1 + exp(x)). The last term restores what rounding 1 + exp(-|x|) has lost."""
    cdef double small = exponential(-fabs(x))
    cdef double rounded = 1.0 + small
    return (x if x > 0 else 0.0) + logarithm(rounded) + (small - (rounded - 1.0)) / rounded


cdef inline double wrong_sign(double target) noexcept nogil:
    """Return the sign of a score that misclassifies a target of 0 or 1."""
    return 1.0 - 2.0 * target


cdef void fill_single(const RowLossJob* job, Py_ssize_t start, Py_ssize_t count) noexcept nogil:
    cdef const double* scores = job.scores + start
    cdef const double* targets = job.targets + start
    cdef double* results = job.results + start
    cdef double residual, clipped, parameter = job.parameter
    cdef Py_ssize_t i
    if job.formula == RESIDUAL:
        for i in range(count):
            results[i] = targets[i] - scores[i]
    elif job.formula == SQUARED_ERROR:
        for i in range(count):
            results[i] = (targets[i] - scores[i]) * (targets[i] - scores[i])
    elif job.formula == ABSOLUTE_ERROR:
        for i in range(count):
            results[i] = fabs(targets[i] - scores[i])
    elif job.formula == ABSOLUTE_GRADIENT:
        for i in range(count):
            results[i] = 1.0 if targets[i] - scores[i] < 0 else -1.0
    elif job.formula == PINBALL_LOSS:
        for i in range(count):
            residual = targets[i] - scores[i]
            results[i] = residual * (parameter - 1.0 if residual < 0 else parameter)
    elif job.formula == PINBALL_GRADIENT:
        for i in range(count):
            results[i] = 1.0 - parameter if targets[i] - scores[i] < 0 else -parameter
    elif job.formula == HUBER_LOSS:
        for i in range(count):
            clipped = clip(targets[i] - scores[i], parameter)
            results[i] = clipped * ((targets[i] - scores[i]) - 0.5 * clipped)
    elif job.formula == HUBER_GRADIENT:
        for i in range(count):
            results[i] = -clip(targets[i] - scores[i], parameter)
    elif job.formula == EXPONENTIAL_LOSS:
        for i in range(count):
            results[i] = exponential(wrong_sign(targets[i]) * scores[i])
    elif job.formula == EXPONENTIAL_GRADIENT:
        for i in range(count):
            results[i] = wrong_sign(targets[i]) * exponential(wrong_sign(targets[i]) * scores[i])
    elif job.formula == BINOMIAL_DEVIANCE:
        for i in range(count):
            results[i] = 2.0 * softplus(wrong_sign(targets[i]) * scores[i])


cdef void fill_softmax(const RowLossJob* job, Py_ssize_t start, Py_ssize_t count) noexcept nogil:
    cdef const double* targets = job.targets + start
    cdef double largest[BLOCK_ROWS]
    cdef double totals[BLOCK_ROWS]
    cdef double own[BLOCK_ROWS]
    cdef const double* scores
    cdef double score, label
    cdef Py_ssize_t i, output
    for i in range(count):
        largest[i] = own[i] = job.scores[start + i]
        totals[i] = 0.0
    for output in range(1, job.n_outputs):
        scores = job.scores + output * job.n_rows + start
        label = output
        for i in range(count):
            score = scores[i]
            largest[i] = score if score > largest[i] else largest[i]
            own[i] = score if targets[i] == label else own[i]
    for output in range(job.n_outputs):
        scores = job.scores + output * job.n_rows + start
        for i in range(count):
            totals[i] += exponential(scores[i] - largest[i])
    for i in range(count):
        job.results[start + i] = logarithm(totals[i]) + (largest[i] - own[i])


cdef void fill_block(void* context, Py_ssize_t start, Py_ssize_t count) noexcept nogil:
    cdef const RowLossJob* job = <const RowLossJob*> context
    if job.formula == MULTINOMIAL_LOSS:
        fill_softmax(job, start, count)
    else:
        fill_single(job, start, count)
    if job.weights != NULL:
        weigh(job.results + start, job.weights + start, count)


def evaluate(
    Formula formula,
    double parameter,
    scores not None,
    targets not None,
    weights,
    results not None,
    int threads,
):
    """Fill `results` with the formula's value in each row, times the row's weight if any.

    Scores are (outputs, rows). Targets are float64, and classes among them are numbered from 0.
    """
    cdef RowLossJob job
    job.formula, job.parameter = formula, parameter
    job.n_outputs, job.n_rows = scores.shape
    cdef Py_ssize_t width = max(job.n_outputs, 1) if formula == MULTINOMIAL_LOSS else 1
    cdef Py_ssize_t size = width * job.n_rows
    job.scores = as_doubles(scores, size)
    job.targets = as_doubles(targets, job.n_rows)
    job.weights = as_doubles(weights, job.n_rows)
    job.results = as_doubles(results, job.n_rows)
    run_blocks(fill_block, &job, job.n_rows, size, threads)
