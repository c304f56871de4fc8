"""The derivatives of Cox's partial likelihood and of the accelerated failure time model.

A censored row's likelihood is a difference of two tail probabilities. Tails are handled as
logarithms and hazards, so that a row far from its interval keeps a finite, accurate gradient.
"""

cimport numpy as cnp
from libc.math cimport INFINITY, fabs
from libc.stdint cimport int32_t
from libc.string cimport memset

from boostcore.engine.base.exp_log cimport exponential, logarithm
from boostcore.engine.runtime.pointers cimport address, as_doubles, as_int32s
from boostcore.objectives.kernels.row_blocks cimport run_blocks

import numpy as np

cnp.import_array()


# The distribution of the noise on the logarithm of the time.
cpdef enum Distribution:
    NORMAL
    LOGISTIC
    EXTREME


# XGBoost's bounds on a row's derivatives.
cdef double LARGEST_DERIVATIVE = 15.0
cdef double LEAST_HESSIAN = 1e-16
cdef double NARROW = 1e-6  # below this width, in units of the scale, an interval is a point
cdef double LARGEST_EXTREME = 30.0  # the largest z of EXTREME, beyond which 1 - exp(z) loses the 1
cdef double LEAST_LOG_RISK = -300.0  # the square of a risk must not underflow

# (z + 4) times the normal distribution's Mills ratio, as a polynomial in (z - 4) / (z + 4) that
# interpolates it at the Chebyshev points. The highest power is first.
cdef double[20] MILLS = [
    3.292225301265717e-08, -5.6787393987178804e-08, -3.721041139215228e-07,
    4.0688901208341107e-07, 2.533302176743745e-06, -1.2886732292827218e-06,
    -1.4817157170909926e-05, 1.6035263342928375e-06, 8.808397524262547e-05,
    -4.7019217618071685e-06, -0.0005792661159318869, 0.0003342234209497974,
    0.004087855189767708, -0.008722292071423252, -0.018900450823788616,
    0.1513917620649914, -0.4675409629994517, 0.9704095548750451,
    -1.5237709108199777, 1.893219063308448,
]


# The logarithm of the noise's density at one point, and its derivatives.
cdef struct Density:
    double log
    double slope
    double curvature  # minus the second derivative


# The noise's probability beyond one point.
cdef struct Tail:
    double log
    double hazard  # the density over the tail's probability
    double slope  # of the density's logarithm


# One row's negative log likelihood, and its derivatives by the location of the noise.
cdef struct RowLoss:
    double loss
    double gradient
    double hessian


# One call for the losses of the accelerated failure time model or, if `losses` is NULL, for their
# derivatives.
cdef struct FailureTimeJob:
    Distribution distribution
    double scale
    Py_ssize_t n_rows
    const double* scores
    const double* lower  # the logarithms of the bounds on each row's time
    const double* upper
    const double* weights
    double* losses
    double* gradients
    double* hessians


# Cox's sums for one distinct time, which `cox` accumulates in place.
cdef struct TimeSums:
    double first  # the sum of the weighted risks, and later the cumulative hazard
    double second  # the sum of the events, and later that hazard with its denominators squared


cdef inline double clip(double value, double least, double most) noexcept nogil:
    return min(max(value, least), most)


cdef inline Density density_at(Distribution distribution, double z) noexcept nogil:
    cdef double odds, share
    if distribution == NORMAL:
        return Density(-0.5 * z * z - 0.9189385332046727, -z, 1.0)
    if distribution == LOGISTIC:
        odds = exponential(-fabs(z))
        share = 1.0 / (1.0 + odds)
        return Density(
            2.0 * logarithm(share) - fabs(z),
            (odds - 1.0 if z > 0 else 1.0 - odds) * share,
            2.0 * odds * share * share,
        )
    odds = exponential(min(z, LARGEST_EXTREME))
    return Density(z - odds, 1.0 - odds, odds)


cdef inline double mills_ratio(double z) noexcept nogil:
    cdef double share = 1.0 / (z + 4.0), t = (z - 4.0) * share, total = 0.0
    cdef int power
    for power in range(20):
        total = total * t + MILLS[power]
    return total * share


cdef inline Tail tail_at(Distribution distribution, double z, bint above) noexcept nogil:
    """Return the tail above z, or below it."""
    cdef Density density = density_at(distribution, z)
    cdef double outward = z if above else -z, ratio, height, mass
    if distribution == EXTREME and above:
        return Tail(-density.curvature, density.curvature, density.slope)
    if distribution == EXTREME:
        height = density.curvature
        mass = 1.0 - exponential(-height) if height > 1e-5 else height * (1.0 - 0.5 * height)
        return Tail(logarithm(mass), height * exponential(-height) / mass, density.slope)
    # This is the smaller tail's probability divided by the density.
    ratio = mills_ratio(fabs(z)) if distribution == NORMAL else 1.0 + exponential(-fabs(z))
    if outward >= 0:
        return Tail(density.log + logarithm(ratio), 1.0 / ratio, density.slope)
    height = exponential(density.log)
    mass = 1.0 - height * ratio
    return Tail(logarithm(mass), height / mass, density.slope)


cdef inline RowLoss interval_loss(Distribution kind, double lower, double upper) noexcept nogil:
    """Return minus the logarithm of an interval's probability, with its derivatives."""
    cdef bint above = lower > 0 or upper == INFINITY
    cdef double start = lower if above else upper, end = upper if above else lower
    cdef double beyond = 0.0, inside, gradient, curvature
    cdef Tail near, far = Tail(0.0, 0.0, 0.0)
    if fabs(start) == INFINITY:
        return RowLoss(0.0, 0.0, 0.0)
    near = tail_at(kind, start, above)
    if fabs(end) < INFINITY:
        far = tail_at(kind, end, above)
        # Ends so far out that they cannot be told apart count as one.
        beyond = exponential(far.log - near.log) if far.log < near.log else 0.0
    inside = max(1.0 - beyond, LEAST_HESSIAN)
    gradient = (near.hazard - beyond * far.hazard) / inside
    curvature = (near.hazard * near.slope - beyond * far.hazard * far.slope) / inside
    return RowLoss(
        -near.log - logarithm(inside),
        -gradient if above else gradient,
        gradient * gradient + (curvature if above else -curvature),
    )


cdef void failure_time_block(void* context, Py_ssize_t start, Py_ssize_t count) noexcept nogil:
    cdef const FailureTimeJob* job = <const FailureTimeJob*> context
    cdef double lower, upper, weight, per_scale = 1.0 / job.scale, most = LARGEST_DERIVATIVE
    cdef Density density
    cdef RowLoss result
    cdef Py_ssize_t row
    for row in range(start, start + count):
        lower = (job.lower[row] - job.scores[row]) * per_scale
        upper = (job.upper[row] - job.scores[row]) * per_scale
        if upper - lower < NARROW:
            density = density_at(job.distribution, 0.5 * (lower + upper))
            result = RowLoss(-density.log, density.slope, density.curvature)
            if job.losses != NULL and upper > lower:
                result.loss -= logarithm(upper - lower)
            elif job.losses != NULL:
                result.loss += logarithm(job.scale) + job.lower[row]
        else:
            result = interval_loss(job.distribution, lower, upper)
        if job.losses != NULL:
            job.losses[row] = result.loss
            continue
        weight = 1.0 if job.weights == NULL else job.weights[row]
        result.hessian *= per_scale * per_scale
        job.gradients[row] = weight * clip(result.gradient * per_scale, -most, most)
        job.hessians[row] = weight * clip(result.hessian, LEAST_HESSIAN, most)


cdef run(FailureTimeJob* job, scores, log_bounds, int threads):
    job.scores = as_doubles(scores, job.n_rows)
    job.lower = as_doubles(log_bounds, 2 * job.n_rows)
    job.upper = job.lower + job.n_rows
    run_blocks(failure_time_block, job, job.n_rows, job.n_rows, threads)


def failure_time(
    scores not None,
    log_bounds not None,
    weights,
    gradients not None,
    hessians not None,
    int threads,
    Distribution distribution,
    double scale,
):
    """Fill in the derivatives of `failure_time_losses`, weighted and within XGBoost's bounds."""
    cdef FailureTimeJob job
    job.distribution, job.scale, job.n_rows, job.losses = distribution, scale, scores.size, NULL
    job.weights = as_doubles(weights, job.n_rows)
    job.gradients = as_doubles(gradients, job.n_rows)
    job.hessians = as_doubles(hessians, job.n_rows)
    run(&job, scores, log_bounds, threads)


def failure_time_losses(
    scores not None, log_bounds not None, Distribution distribution, double scale
):
    """Return each row's negative log likelihood. ``log_bounds`` has the shape (2, rows)."""
    cdef FailureTimeJob job
    job.distribution, job.scale, job.n_rows = distribution, scale, scores.size
    losses = np.empty(job.n_rows)
    job.losses = as_doubles(losses, job.n_rows)
    run(&job, scores, log_bounds, 1)
    return losses


def cox(
    scores not None,
    moments not None,
    weights not None,
    events not None,
    sums not None,
    gradients not None,
    hessians not None,
):
    """Fill in the derivatives of Breslow's negative log partial likelihood.

    ``moments`` ranks each row's time among the distinct times, and ``events`` is the row's weight,
    or 0 if it is censored. ``sums`` is scratch of shape (distinct times, 2).
    """
    cdef Py_ssize_t row, time, n_rows = len(scores), n_times = len(sums)
    cdef const double* score = as_doubles(scores, n_rows)
    cdef const int32_t* time_rank = as_int32s(moments, n_rows)
    cdef const double* weight = as_doubles(weights, n_rows)
    cdef const double* event = as_doubles(events, n_rows)
    cdef TimeSums* at = <TimeSums*> address(sums, cnp.NPY_FLOAT64, 2 * n_times)
    cdef double* gradient = as_doubles(gradients, n_rows)
    cdef double* hessian = as_doubles(hessians, n_rows)
    cdef double* risk = hessian  # each row's risk waits where its hessian will go
    cdef double share, top = -INFINITY, at_risk = 0.0, first = 0.0, second = 0.0
    with nogil:
        memset(at, 0, n_times * sizeof(TimeSums))
        for row in range(n_rows):
            top = max(top, score[row]) if weight[row] > 0 else top
        for row in range(n_rows):
            risk[row] = exponential(clip(score[row] - top, LEAST_LOG_RISK, 0.0))
        for row in range(n_rows):
            at[time_rank[row]].first += weight[row] * risk[row]
            at[time_rank[row]].second += event[row]
        for time in range(n_times - 1, -1, -1):
            at_risk += at[time].first
            at[time].first = at_risk
        for time in range(n_times):
            if at[time].second > 0:
                share = at[time].second / at[time].first
                first += share
                second += share / at[time].first
            at[time] = TimeSums(first, second)
        for row in range(n_rows):
            first = risk[row] * at[time_rank[row]].first
            second = risk[row] * risk[row] * at[time_rank[row]].second
            # A weight counts as copies of the row, and less than one copy as one smaller row.
            second *= min(weight[row], 1.0)
            gradient[row] = weight[row] * first - event[row]
            hessian[row] = weight[row] * max(first - second, LEAST_HESSIAN)
