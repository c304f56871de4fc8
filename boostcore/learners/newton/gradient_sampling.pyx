"""Minimal variance sampling: a row's chance grows with the size of its derivatives.

Ibragimov and Gusev, "Minimal Variance Sampling in Stochastic Gradient Boosting", 2019. The sums run
in the order of the rows on one thread, so they have the same bits everywhere.
"""

from libc.math cimport fabs, sqrt
from libc.stdint cimport uint64_t

from boostcore.engine.base.sampling cimport mix

import numpy as np

cdef double HESSIAN_SHARE = 0.1  # XGBoost's; it leaves a well-fitted row some chance


def row_sizes(const double[:, ::1] gradients, const double[:, ::1] hessians):
    """Return numbers in proportion to sqrt(g² + 0.1 h²), with the squares summed over outputs.

    `hessians` has a line for each output, or one for all.
    """
    cdef Py_ssize_t output, line, row, n_rows = gradients.shape[1]
    cdef double gradient, hessian, largest = 0
    if hessians.shape[1] != n_rows or hessians.shape[0] not in (1, gradients.shape[0]):
        raise ValueError("the gradients and hessians differ in shape")
    result = np.zeros(n_rows)
    cdef double[::1] sizes = result
    with nogil:
        for output in range(gradients.shape[0]):
            line = output % hessians.shape[0]
            for row in range(n_rows):
                largest = max(largest, max(fabs(gradients[output, row]), hessians[line, row]))
        if largest > 0:  # dividing by it keeps the squares within range
            for output in range(gradients.shape[0]):
                line = output % hessians.shape[0]
                for row in range(n_rows):
                    gradient = gradients[output, row] / largest
                    hessian = hessians[line, row] / largest
                    sizes[row] += gradient * gradient + HESSIAN_SHARE * hessian * hessian
            for row in range(n_rows):
                sizes[row] = sqrt(sizes[row])
    return result


def sure_size(const double[::1] sizes, double expected):
    """Return the size t at which the chances min(1, size / t) add up to `expected`."""
    cdef Py_ssize_t row, n_sure, n_before = -1
    cdef double rest, threshold = float("inf")
    with nogil:
        # The threshold only falls, and it is found once no further row has become sure.
        while True:
            n_sure, rest = 0, 0.0
            for row in range(sizes.shape[0]):
                n_sure += sizes[row] >= threshold
                rest += 0.0 if sizes[row] >= threshold else sizes[row]
            if n_sure <= n_before or n_sure >= expected or not rest > 0:
                break
            n_before, threshold = n_sure, rest / (expected - n_sure)
    return threshold


def draw_factors(const double[::1] sizes, double threshold, uint64_t key):
    """Return one over its chance for each row that is drawn, and 0 for the others."""
    cdef Py_ssize_t row
    cdef double chance
    result = np.empty(sizes.shape[0])
    cdef double[::1] factors = result
    with nogil:
        for row in range(sizes.shape[0]):
            chance = min(sizes[row] / threshold, 1.0)
            factors[row] = 1.0 / chance if (mix(key, row) >> 11) * 2.0**-53 < chance else 0.0
    return result
