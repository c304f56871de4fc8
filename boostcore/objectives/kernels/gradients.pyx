# build: per SIMD level
"""Each row's gradient and hessian under the built-in losses, as vector loops over blocks of rows.

Scores, gradients and hessians are (outputs, rows), so that each tree reads contiguous memory.
"""

cimport numpy as cnp
from libc.float cimport DBL_MIN
from libc.math cimport fabs, sqrt
from libc.stdint cimport int32_t

from boostcore.engine.base.exp_log cimport exponential, logarithm
from boostcore.engine.grow.pending cimport PendingGradients
from boostcore.engine.runtime.pointers cimport as_doubles, as_int32s
from boostcore.engine.runtime.threads cimport BLOCK_ROWS
from boostcore.objectives.kernels.row_blocks cimport run_blocks, weigh

import numpy as np

cnp.import_array()

cdef double LEAST_HESSIAN = 1e-16


# The losses of `regression`, in the order of its kernels.
cpdef enum Loss:
    POISSON  # the parameter is the logarithm of a factor on the hessians
    GAMMA
    TWEEDIE  # the parameter is the variance power
    PSEUDO_HUBER  # the parameter is the slope
    SQUARED_LOG
    FAIR  # the parameter is the limit of the gradients


# The arrays of a range of rows. A kernel takes this by value, so that the compiler can keep the
# pointers in registers.
cdef struct LossRows:
    Py_ssize_t count
    const double* scores
    const double* targets
    const int32_t* labels  # the classes, which softmax has in place of targets
    double* gradients
    double* hessians  # NULL where the loss has none of its own
    Py_ssize_t n_outputs
    Py_ssize_t stride  # from one output to the next
    double parameter
    double negative_weight  # the factors on the derivatives of the two classes
    double positive_weight


ctypedef void (*Kernel)(LossRows rows) noexcept nogil

# One call for the derivatives of all rows.
cdef struct GradientJob:
    Kernel kernel
    LossRows rows
    const double* weights  # or NULL


cdef void squared_error_block(LossRows rows) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(rows.count):
        rows.gradients[i] = rows.scores[i] - rows.targets[i]


cdef void logistic_block(LossRows rows) noexcept nogil:
    cdef double odds, larger, smaller, target, hessian, least = LEAST_HESSIAN
    cdef Py_ssize_t i
    for i in range(rows.count):
        # Both probabilities are computed, since 1 - p has no digits left when p is near 1.
        odds = exponential(-fabs(rows.scores[i]))
        larger = 1.0 / (1.0 + odds)
        smaller = odds * larger
        hessian = larger * smaller
        target = rows.targets[i]
        rows.gradients[i] = (1.0 - target) - smaller if rows.scores[i] > 0 else smaller - target
        rows.hessians[i] = hessian if hessian > least else least


cdef void two_class_block(LossRows rows) noexcept nogil:
    cdef double logit, odds, larger, smaller, hessian, factor, least = LEAST_HESSIAN
    cdef double scale = rows.parameter
    cdef double on_positive = -scale * rows.positive_weight
    cdef double on_negative = scale * rows.negative_weight
    cdef Py_ssize_t i
    for i in range(rows.count):
        # These are the log odds of the wrong class, whose probability is the size of the gradient.
        logit = rows.scores[i] * (-scale if rows.targets[i] > 0 else scale)
        factor = on_positive if rows.targets[i] > 0 else on_negative
        odds = exponential(-fabs(logit))
        larger = 1.0 / (1.0 + odds)
        smaller = odds * larger
        hessian = larger * smaller
        rows.gradients[i] = factor * (larger if logit > 0 else smaller)
        rows.hessians[i] = scale * fabs(factor) * (hessian if hessian > least else least)


cdef void poisson_block(LossRows rows) noexcept nogil:
    cdef double mean, inflation = exponential(rows.parameter)
    cdef Py_ssize_t i
    for i in range(rows.count):
        mean = exponential(rows.scores[i])
        rows.gradients[i] = mean - rows.targets[i]
        rows.hessians[i] = mean * inflation


cdef void gamma_block(LossRows rows) noexcept nogil:
    cdef double ratio
    cdef Py_ssize_t i
    for i in range(rows.count):
        ratio = rows.targets[i] * exponential(-rows.scores[i])
        rows.gradients[i] = 1.0 - ratio
        rows.hessians[i] = ratio


cdef void tweedie_block(LossRows rows) noexcept nogil:
    cdef double seen, expected, power = rows.parameter
    cdef Py_ssize_t i
    for i in range(rows.count):
        seen = rows.targets[i] * exponential((1.0 - power) * rows.scores[i])
        expected = exponential((2.0 - power) * rows.scores[i])
        rows.gradients[i] = expected - seen
        rows.hessians[i] = (2.0 - power) * expected + (power - 1.0) * seen


cdef void pseudo_huber_block(LossRows rows) noexcept nogil:
    cdef double error, shrink, slope = rows.parameter
    cdef Py_ssize_t i
    for i in range(rows.count):
        error = (rows.scores[i] - rows.targets[i]) / slope
        # The gradient is flat long before the square would overflow.
        error = error if error < 1e50 else 1e50
        error = error if error > -1e50 else -1e50
        shrink = 1.0 / sqrt(1.0 + error * error)
        rows.gradients[i] = slope * error * shrink
        rows.hessians[i] = shrink * shrink * shrink


cdef void squared_log_block(LossRows rows) noexcept nogil:
    cdef double shifted, error, hessian, least = 1e-6  # both floors are XGBoost's
    cdef Py_ssize_t i
    for i in range(rows.count):
        shifted = 1.0 + rows.scores[i] if 1.0 + rows.scores[i] > least else least
        error = logarithm(shifted) - logarithm(1.0 + rows.targets[i])
        hessian = (1.0 - error) / (shifted * shifted)
        rows.gradients[i] = error / shifted
        rows.hessians[i] = hessian if hessian > least else least


cdef void fair_block(LossRows rows) noexcept nogil:
    cdef double error, shrink, limit = rows.parameter
    cdef Py_ssize_t i
    for i in range(rows.count):
        error = rows.scores[i] - rows.targets[i]
        shrink = limit / (fabs(error) + limit)
        rows.gradients[i] = error * shrink
        rows.hessians[i] = shrink * shrink


cdef void pinball_block(LossRows rows) noexcept nogil:
    cdef double over = 1.0 - rows.parameter, under = -rows.parameter
    cdef Py_ssize_t i
    for i in range(rows.count):
        # An exact hit gets 0, so that a tree can tell it from a miss on either side.
        rows.gradients[i] = (over if rows.scores[i] > rows.targets[i] else 0.0) + (
            under if rows.scores[i] < rows.targets[i] else 0.0
        )


cdef void pinball_from_above_block(LossRows rows) noexcept nogil:
    cdef double over = 1.0 - rows.parameter, under = -rows.parameter
    cdef Py_ssize_t i
    for i in range(rows.count):
        rows.gradients[i] = over if rows.scores[i] >= rows.targets[i] else under


cdef void rounded_sign_block(LossRows rows) noexcept nogil:
    # With the least positive width, an exact hit gets 0 and every miss its sign.
    cdef double error, width = rows.parameter if rows.parameter > DBL_MIN else DBL_MIN
    cdef Py_ssize_t i
    for i in range(rows.count):
        error = rows.scores[i] - rows.targets[i]
        error = width if error > width else -width if error < -width else error
        rows.gradients[i] = error / width


cdef void write_probabilities(LossRows rows) noexcept nogil:
    """Write the softmax of the scores where the gradients go."""
    cdef double largest[BLOCK_ROWS]
    cdef double shares[BLOCK_ROWS]
    cdef const double* scores
    cdef double* gradients
    cdef Py_ssize_t i, output
    for i in range(rows.count):
        largest[i] = rows.scores[i]
        shares[i] = 0.0
    for output in range(1, rows.n_outputs):
        scores = rows.scores + output * rows.stride
        for i in range(rows.count):
            largest[i] = scores[i] if scores[i] > largest[i] else largest[i]
    for output in range(rows.n_outputs):
        scores = rows.scores + output * rows.stride
        gradients = rows.gradients + output * rows.stride
        for i in range(rows.count):
            gradients[i] = exponential(scores[i] - largest[i])
            shares[i] += gradients[i]
    for i in range(rows.count):
        shares[i] = 1.0 / shares[i]
    for output in range(rows.n_outputs):
        gradients = rows.gradients + output * rows.stride
        for i in range(rows.count):
            gradients[i] *= shares[i]


cdef inline void class_block(
    LossRows rows, int32_t output, const double* probabilities, double* gradients, double* hessians
) noexcept nogil:
    cdef double probability, hessian, least = LEAST_HESSIAN
    cdef Py_ssize_t i
    for i in range(rows.count):
        probability = probabilities[i]
        hessian = rows.parameter * probability * (1.0 - probability)
        gradients[i] = probability - (1.0 if rows.labels[i] == output else 0.0)
        hessians[i] = hessian if hessian > least else least


cdef void softmax_block(LossRows rows) noexcept nogil:
    cdef double* gradients
    cdef Py_ssize_t output
    write_probabilities(rows)
    for output in range(rows.n_outputs):
        gradients = rows.gradients + output * rows.stride
        class_block(rows, output, gradients, gradients, rows.hessians + output * rows.stride)


cdef inline LossRows slice_rows(LossRows rows, Py_ssize_t start, Py_ssize_t count) noexcept nogil:
    rows.count = count
    rows.scores += start
    rows.gradients += start
    if rows.targets != NULL:
        rows.targets += start
    else:
        rows.labels += start
    if rows.hessians != NULL:
        rows.hessians += start
    return rows


cdef void differentiate_block(void* context, Py_ssize_t start, Py_ssize_t count) noexcept nogil:
    cdef const GradientJob* job = <const GradientJob*> context
    cdef LossRows rows = job.rows
    cdef Py_ssize_t output
    # With a target for each output, the outputs are separate problems.
    for output in range(rows.n_outputs if rows.targets != NULL else 1):
        job.kernel(slice_rows(rows, output * rows.stride + start, count))
    for output in range(rows.n_outputs if job.weights != NULL else 0):
        weigh(rows.gradients + output * rows.stride + start, job.weights + start, count)
        if rows.hessians != NULL:
            weigh(rows.hessians + output * rows.stride + start, job.weights + start, count)


cdef class RowDerivatives(PendingGradients):
    """One kernel, with the arrays that it reads and writes."""

    cdef GradientJob job
    cdef tuple inputs

    cdef void fill(self, Py_ssize_t start, Py_ssize_t count) noexcept nogil:
        differentiate_block(&self.job, start, count)

    cdef void prepare(self, Py_ssize_t start, Py_ssize_t count) noexcept nogil:
        if self.job.rows.labels != NULL:
            write_probabilities(slice_rows(self.job.rows, start, count))

    cdef bint derive(
        self, Py_ssize_t output, Py_ssize_t start, Py_ssize_t count, double* gradients,
        double* hessians,
    ) noexcept nogil:
        cdef LossRows rows = slice_rows(self.job.rows, start, count)
        cdef Py_ssize_t offset = output * rows.stride
        cdef bint has_hessians = rows.hessians != NULL
        if rows.labels != NULL:
            class_block(rows, output, rows.gradients + offset, gradients, hessians)
        else:
            rows.scores, rows.targets = rows.scores + offset, rows.targets + offset
            rows.gradients, rows.hessians = gradients, hessians
            self.job.kernel(rows)
        if self.job.weights != NULL:
            weigh(gradients, self.job.weights + start, count)
            if has_hessians:
                weigh(hessians, self.job.weights + start, count)
        return has_hessians

    cdef int run(self, int threads) except -1:
        cdef Py_ssize_t n_rows = self.job.rows.count, size = n_rows * self.job.rows.n_outputs
        return run_blocks(differentiate_block, &self.job, n_rows, size, threads)


cdef RowDerivatives bind(
    Kernel kernel, scores, targets, labels, weights, gradients, hessians, double parameter=0.0
):
    cdef RowDerivatives bound = RowDerivatives.__new__(RowDerivatives)
    cdef GradientJob* job = &bound.job
    cdef Py_ssize_t n_outputs, n_rows
    n_outputs, n_rows = scores.shape
    cdef Py_ssize_t size = n_outputs * n_rows
    job.kernel, job.rows.parameter = kernel, parameter
    job.rows.n_outputs, job.rows.count, job.rows.stride = n_outputs, n_rows, n_rows
    job.rows.scores = as_doubles(scores, size)
    job.rows.targets = as_doubles(targets, size)
    job.rows.labels = as_int32s(labels, n_rows)
    job.rows.gradients = as_doubles(gradients, size)
    job.rows.hessians = as_doubles(hessians, size)
    job.weights = as_doubles(weights, n_rows)
    bound.is_cheap = kernel == squared_error_block or kernel == softmax_block
    bound.inputs = scores, targets, labels, weights
    bound.gradients, bound.hessians = gradients, weights if hessians is None else hessians
    return bound


cdef run(
    Kernel kernel, scores, targets, labels, weights, gradients, hessians, int threads,
    double parameter=0.0,
):
    bind(kernel, scores, targets, labels, weights, gradients, hessians, parameter).run(threads)


def pending_squared_error(scores, targets not None, weights, gradients not None):
    """Return what does the work of `squared_error` for a builder."""
    return bind(squared_error_block, scores, targets, None, weights, gradients, None)


def pending_logistic(scores, targets not None, weights, gradients not None, hessians not None):
    """Return what does the work of `logistic` for a builder."""
    return bind(logistic_block, scores, targets, None, weights, gradients, hessians)


def pending_two_classes(
    double scale, class_weights, scores, targets not None, weights, gradients not None,
    hessians not None,
):
    """Return what does the work of `two_classes` for a builder."""
    bound = bind(two_class_block, scores, targets, None, weights, gradients, hessians, scale)
    bound.job.rows.negative_weight, bound.job.rows.positive_weight = class_weights
    return bound


def pending_softmax(
    scores, labels not None, weights, gradients not None, hessians not None, double factor
):
    """Return what does the work of `softmax` for a builder."""
    return bind(softmax_block, scores, None, labels, weights, gradients, hessians, factor)


def squared_error(scores, targets not None, weights, gradients not None, int threads):
    """Fill in the gradients of half the squared error, whose hessians are the weights."""
    run(squared_error_block, scores, targets, None, weights, gradients, None, threads)


def logistic(scores, targets not None, weights, gradients not None, hessians not None, int threads):
    """Fill in the derivatives of the log loss of targets between 0 and 1."""
    run(logistic_block, scores, targets, None, weights, gradients, hessians, threads)


def two_classes(
    double scale,
    class_weights,
    scores,
    targets not None,
    weights,
    gradients not None,
    hessians not None,
    int threads,
):
    """Fill in the derivatives of the log loss, where ``scale`` times a score is the log odds.

    A target above 0 is positive. ``class_weights`` are those of negative and of positive rows.
    """
    bound = pending_two_classes(scale, class_weights, scores, targets, weights, gradients, hessians)
    (<RowDerivatives> bound).run(threads)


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
    cdef Kernel[6] kernels = [
        poisson_block, gamma_block, tweedie_block, pseudo_huber_block, squared_log_block, fair_block
    ]
    cdef Kernel kernel = kernels[<int> loss]
    run(kernel, scores, targets, None, weights, gradients, hessians, threads, parameter)


def pinball(double quantile, scores, targets not None, weights, gradients not None, int threads):
    """Fill in the gradients of the pinball loss."""
    run(pinball_block, scores, targets, None, weights, gradients, None, threads, quantile)


def pinball_from_above(
    double quantile, scores, targets not None, weights, gradients not None, int threads
):
    """Fill in the gradients of the pinball loss, counting an exact hit as too high a score."""
    cdef Kernel kernel = pinball_from_above_block
    run(kernel, scores, targets, None, weights, gradients, None, threads, quantile)


def rounded_sign(double width, scores, targets not None, weights, gradients not None, int threads):
    """Write the gradients of the absolute error, made a parabola within ``width`` of its kink."""
    run(rounded_sign_block, scores, targets, None, weights, gradients, None, threads, width)


def softmax(
    scores,
    labels not None,
    weights,
    gradients not None,
    hessians not None,
    int threads,
    double factor=2.0,
):
    """Fill in the derivatives of the multiclass log loss, with a factor on the hessians."""
    run(softmax_block, scores, None, labels, weights, gradients, hessians, threads, factor)


def log(values):
    """Return the logarithms of positive numbers, with the same bits on every machine."""
    result = np.maximum(values, 2.0**-1022, dtype=np.float64, order="C").reshape(-1)
    cdef double* data = as_doubles(result, len(result))
    cdef Py_ssize_t i
    for i in range(len(result)):
        data[i] = logarithm(data[i])
    return result.reshape(np.shape(values))


def exp(values):
    """Return the exponentials, with the same bits on every machine."""
    result = np.array(values, dtype=np.float64, order="C").reshape(-1)
    cdef double* data = as_doubles(result, len(result))
    cdef Py_ssize_t i
    for i in range(len(result)):
        data[i] = exponential(data[i])
    return result.reshape(np.shape(values))
