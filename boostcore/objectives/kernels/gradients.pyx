# build: per SIMD level
"""Each row's gradient and hessian under the built-in losses, as vector loops over blocks of rows.

Scores, gradients and hessians are (outputs, rows), so that each tree reads contiguous memory.
"""

cimport numpy as cnp
from libc.float cimport DBL_MIN
from libc.math cimport fabs, sqrt
from libc.stdint cimport int32_t

from boostcore.engine.base.exp_log cimport exponential, logarithm
from boostcore.engine.runtime.pointers cimport address
from boostcore.engine.runtime.threads cimport (
    BLOCK_ROWS,
    Range,
    Team,
    count_parts,
    count_tiles,
    make_team,
    part_range,
    raise_failure,
    run_tasks,
)

import numpy as np

cnp.import_array()

cdef double LEAST_HESSIAN = 1e-16


cpdef enum Loss:
    POISSON  # the parameter is the logarithm of a factor on the hessians
    GAMMA
    TWEEDIE  # the parameter is the variance power
    PSEUDO_HUBER  # the parameter is the slope
    SQUARED_LOG


ctypedef void (*Kernel)(const Job* job, Py_ssize_t start, Py_ssize_t count) noexcept nogil

cdef struct Job:
    Kernel kernel
    double parameter
    Py_ssize_t n_rows
    Py_ssize_t n_outputs
    Py_ssize_t parts
    const double* scores
    const double* targets
    const int32_t* labels
    const double* weights
    double* gradients
    double* hessians


cdef void squared_error_block(const Job* job, Py_ssize_t start, Py_ssize_t count) noexcept nogil:
    cdef const double* scores = job.scores + start
    cdef const double* targets = job.targets + start
    cdef double* gradients = job.gradients + start
    cdef Py_ssize_t i
    for i in range(count):
        gradients[i] = scores[i] - targets[i]


cdef void logistic_block(const Job* job, Py_ssize_t start, Py_ssize_t count) noexcept nogil:
    cdef const double* scores = job.scores + start
    cdef const double* targets = job.targets + start
    cdef double* gradients = job.gradients + start
    cdef double* hessians = job.hessians + start
    cdef double odds, larger, smaller, hessian, least = LEAST_HESSIAN
    cdef Py_ssize_t i
    for i in range(count):
        # Both probabilities are computed, since 1 - p has no digits left when p is near 1.
        odds = exponential(-fabs(scores[i]))
        larger = 1.0 / (1.0 + odds)
        smaller = odds * larger
        hessian = larger * smaller
        gradients[i] = (1.0 - targets[i]) - smaller if scores[i] > 0 else smaller - targets[i]
        hessians[i] = hessian if hessian > least else least


cdef void poisson_block(const Job* job, Py_ssize_t start, Py_ssize_t count) noexcept nogil:
    cdef const double* scores = job.scores + start
    cdef const double* targets = job.targets + start
    cdef double* gradients = job.gradients + start
    cdef double* hessians = job.hessians + start
    cdef double mean, inflation = exponential(job.parameter)
    cdef Py_ssize_t i
    for i in range(count):
        mean = exponential(scores[i])
        gradients[i] = mean - targets[i]
        hessians[i] = mean * inflation


cdef void gamma_block(const Job* job, Py_ssize_t start, Py_ssize_t count) noexcept nogil:
    cdef const double* scores = job.scores + start
    cdef const double* targets = job.targets + start
    cdef double* gradients = job.gradients + start
    cdef double* hessians = job.hessians + start
    cdef double ratio
    cdef Py_ssize_t i
    for i in range(count):
        ratio = targets[i] * exponential(-scores[i])
        gradients[i] = 1.0 - ratio
        hessians[i] = ratio


cdef void tweedie_block(const Job* job, Py_ssize_t start, Py_ssize_t count) noexcept nogil:
    cdef const double* scores = job.scores + start
    cdef const double* targets = job.targets + start
    cdef double* gradients = job.gradients + start
    cdef double* hessians = job.hessians + start
    cdef double seen, expected, power = job.parameter
    cdef Py_ssize_t i
    for i in range(count):
        seen = targets[i] * exponential((1.0 - power) * scores[i])
        expected = exponential((2.0 - power) * scores[i])
        gradients[i] = expected - seen
        hessians[i] = (2.0 - power) * expected + (power - 1.0) * seen


cdef void pseudo_huber_block(const Job* job, Py_ssize_t start, Py_ssize_t count) noexcept nogil:
    cdef const double* scores = job.scores + start
    cdef const double* targets = job.targets + start
    cdef double* gradients = job.gradients + start
    cdef double* hessians = job.hessians + start
    cdef double error, shrink, slope = job.parameter
    cdef Py_ssize_t i
    for i in range(count):
        error = (scores[i] - targets[i]) / slope
        # The gradient is flat long before the square would overflow.
        error = error if error < 1e50 else 1e50
        error = error if error > -1e50 else -1e50
        shrink = 1.0 / sqrt(1.0 + error * error)
        gradients[i] = slope * error * shrink
        hessians[i] = shrink * shrink * shrink


cdef void squared_log_block(const Job* job, Py_ssize_t start, Py_ssize_t count) noexcept nogil:
    cdef const double* scores = job.scores + start
    cdef const double* targets = job.targets + start
    cdef double* gradients = job.gradients + start
    cdef double* hessians = job.hessians + start
    cdef double shifted, error, hessian, least = 1e-6  # XGBoost's floor on both
    cdef Py_ssize_t i
    for i in range(count):
        shifted = 1.0 + scores[i] if 1.0 + scores[i] > least else least
        error = logarithm(shifted) - logarithm(1.0 + targets[i])
        hessian = (1.0 - error) / (shifted * shifted)
        gradients[i] = error / shifted
        hessians[i] = hessian if hessian > least else least


cdef void pinball_block(const Job* job, Py_ssize_t start, Py_ssize_t count) noexcept nogil:
    cdef const double* scores = job.scores + start
    cdef const double* targets = job.targets + start
    cdef double* gradients = job.gradients + start
    cdef double over = 1.0 - job.parameter, under = -job.parameter
    cdef Py_ssize_t i
    for i in range(count):
        # An exact hit gets 0, so that a tree can tell it from a miss on either side.
        gradients[i] = (over if scores[i] > targets[i] else 0.0) + (
            under if scores[i] < targets[i] else 0.0
        )


cdef void rounded_sign_block(const Job* job, Py_ssize_t start, Py_ssize_t count) noexcept nogil:
    cdef const double* scores = job.scores + start
    cdef const double* targets = job.targets + start
    cdef double* gradients = job.gradients + start
    # With the least positive width, an exact hit gets 0 and every miss its sign.
    cdef double error, width = job.parameter if job.parameter > DBL_MIN else DBL_MIN
    cdef Py_ssize_t i
    for i in range(count):
        error = scores[i] - targets[i]
        gradients[i] = (width if error > width else -width if error < -width else error) / width


cdef void softmax_block(const Job* job, Py_ssize_t start, Py_ssize_t count) noexcept nogil:
    cdef const int32_t* labels = job.labels + start
    cdef double largest[BLOCK_ROWS]
    cdef double shares[BLOCK_ROWS]
    cdef const double* scores
    cdef double* gradients
    cdef double* hessians
    cdef double probability, hessian, least = LEAST_HESSIAN
    cdef Py_ssize_t i, output
    for i in range(count):
        largest[i] = job.scores[start + i]
        shares[i] = 0.0
    for output in range(1, job.n_outputs):
        scores = job.scores + output * job.n_rows + start
        for i in range(count):
            largest[i] = scores[i] if scores[i] > largest[i] else largest[i]
    for output in range(job.n_outputs):
        scores = job.scores + output * job.n_rows + start
        gradients = job.gradients + output * job.n_rows + start
        for i in range(count):
            gradients[i] = exponential(scores[i] - largest[i])
            shares[i] += gradients[i]
    for i in range(count):
        shares[i] = 1.0 / shares[i]
    for output in range(job.n_outputs):
        gradients = job.gradients + output * job.n_rows + start
        hessians = job.hessians + output * job.n_rows + start
        for i in range(count):
            probability = gradients[i] * shares[i]
            hessian = 2.0 * probability * (1.0 - probability)
            gradients[i] = probability - (1.0 if labels[i] == output else 0.0)
            hessians[i] = hessian if hessian > least else least


cdef inline void weigh(double* values, const double* weights, Py_ssize_t count) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(count):
        # A row of weight 0 may be wild enough to have overflowed.
        values[i] = values[i] * weights[i] if weights[i] > 0 else 0.0


cdef void run_part(void* context, Py_ssize_t part, int thread) noexcept nogil:
    cdef const Job* job = <const Job*> context
    cdef Range rows = part_range(job.n_rows, job.parts, part)
    cdef Py_ssize_t block, output, start, count
    for block in range(count_tiles(rows.stop - rows.start, BLOCK_ROWS)):
        start = rows.start + block * BLOCK_ROWS
        count = min(BLOCK_ROWS, rows.stop - start)
        # With a target for each output, the outputs are separate problems.
        for output in range(job.n_outputs if job.targets != NULL else 1):
            job.kernel(job, output * job.n_rows + start, count)
        for output in range(job.n_outputs if job.weights != NULL else 0):
            weigh(job.gradients + output * job.n_rows + start, job.weights + start, count)
            if job.hessians != NULL:
                weigh(job.hessians + output * job.n_rows + start, job.weights + start, count)


cdef run(
    Kernel kernel,
    scores,
    targets,
    labels,
    weights,
    gradients,
    hessians,
    int threads,
    double parameter=0.0,
):
    cdef Team team = make_team(threads)
    cdef Job job
    job.kernel, job.parameter = kernel, parameter
    job.n_outputs, job.n_rows = scores.shape
    cdef Py_ssize_t size = job.n_outputs * job.n_rows
    job.parts = count_parts(&team, size)
    job.scores = <const double*> address(scores, cnp.NPY_FLOAT64, size)
    job.targets = <const double*> address(targets, cnp.NPY_FLOAT64, size)
    job.labels = <const int32_t*> address(labels, cnp.NPY_INT32, job.n_rows)
    job.weights = <const double*> address(weights, cnp.NPY_FLOAT64, job.n_rows)
    job.gradients = <double*> address(gradients, cnp.NPY_FLOAT64, size)
    job.hessians = <double*> address(hessians, cnp.NPY_FLOAT64, size)
    with nogil:
        run_tasks(&team, run_part, &job, job.parts)
    raise_failure(&team)


def squared_error(scores, targets not None, weights, gradients not None, int threads):
    """Fill in the gradients of half the squared error, whose hessians are the weights."""
    run(squared_error_block, scores, targets, None, weights, gradients, None, threads)


def logistic(scores, targets not None, weights, gradients not None, hessians not None, int threads):
    """Fill in the derivatives of the log loss of targets between 0 and 1."""
    run(logistic_block, scores, targets, None, weights, gradients, hessians, threads)


def regression(
    Loss loss,
    double parameter,
    scores,
    targets not None,
    weights,
    gradients not None,
    hessians not None,
    int threads,
):
    """Fill in the derivatives of a smooth loss of numbers."""
    cdef Kernel[5] kernels = [
        poisson_block, gamma_block, tweedie_block, pseudo_huber_block, squared_log_block
    ]
    cdef Kernel kernel = kernels[<int> loss]
    run(kernel, scores, targets, None, weights, gradients, hessians, threads, parameter)


def pinball(double quantile, scores, targets not None, weights, gradients not None, int threads):
    """Fill in the gradients of the pinball loss."""
    run(pinball_block, scores, targets, None, weights, gradients, None, threads, quantile)


def rounded_sign(double width, scores, targets not None, weights, gradients not None, int threads):
    """Write the gradients of the absolute error, made a parabola within ``width`` of its kink."""
    run(rounded_sign_block, scores, targets, None, weights, gradients, None, threads, width)


def softmax(scores, labels not None, weights, gradients not None, hessians not None, int threads):
    """Fill in the derivatives of the multiclass log loss, with XGBoost's doubled hessian."""
    run(softmax_block, scores, None, labels, weights, gradients, hessians, threads)


def log(values):
    """Return the logarithms of positive numbers, with the same bits on every machine."""
    result = np.maximum(values, 2.0**-1022, dtype=np.float64, order="C").reshape(-1)
    cdef double* data = <double*> address(result, cnp.NPY_FLOAT64, len(result))
    cdef Py_ssize_t i
    for i in range(len(result)):
        data[i] = logarithm(data[i])
    return result.reshape(np.shape(values))


def exp(values):
    """Return the exponentials, with the same bits on every machine."""
    result = np.array(values, dtype=np.float64, order="C").reshape(-1)
    cdef double* data = <double*> address(result, cnp.NPY_FLOAT64, len(result))
    cdef Py_ssize_t i
    for i in range(len(result)):
        data[i] = exponential(data[i])
    return result.reshape(np.shape(values))
