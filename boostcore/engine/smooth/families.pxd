# The derivatives of the losses that smooth terms are fitted by, for one row at a time.

from boostcore.engine.base.exp_log cimport exponential

# These repeat `learners/auto/smooth/problem.py`.
cdef enum:
    NORMAL = 0
    BINOMIAL = 1
    MULTINOMIAL = 2
    TWEEDIE = 3


cdef struct Family:
    int kind
    double power  # of a Tweedie distribution: 1 is Poisson's and 2 is the gamma distribution


cdef inline void differentiate(
    Family family,
    double target,
    const double* scores,
    Py_ssize_t n_outputs,
    double* gradients,
    double* hessians,
) noexcept nogil:
    """For several classes, the probabilities take the place of the hessians."""
    cdef Py_ssize_t i
    cdef double mean, ratio, largest = scores[0], total = 0
    if family.kind == NORMAL:
        gradients[0], hessians[0] = scores[0] - target, 1
    elif family.kind == BINOMIAL:
        mean = 1 / (1 + exponential(-scores[0]))
        gradients[0], hessians[0] = mean - target, mean * (1 - mean)
    elif family.kind == TWEEDIE:
        mean = exponential((2 - family.power) * scores[0])
        ratio = target * exponential((1 - family.power) * scores[0])
        gradients[0] = mean - ratio
        hessians[0] = (2 - family.power) * mean + (family.power - 1) * ratio
    else:
        for i in range(n_outputs):
            largest = max(largest, scores[i])
        for i in range(n_outputs):
            hessians[i] = exponential(scores[i] - largest)
        for i in range(n_outputs):
            total += hessians[i]
        for i in range(n_outputs):
            hessians[i] /= total
            gradients[i] = hessians[i] - (i == target)
