"""Samples in which a row's chance grows with the size of its derivatives.

Minimal variance sampling is from Ibragimov and Gusev, "Minimal Variance Sampling in Stochastic
Gradient Boosting", 2019, and one-side sampling from Ke and others, "LightGBM", 2017. The sums run
in the order of the rows on one thread, so they have the same bits everywhere.
"""

cimport numpy as cnp
from libc.math cimport INFINITY, fabs, sqrt
from libc.stdint cimport uint64_t

from boostcore.engine.base.sampling cimport uniform_draw
from boostcore.engine.runtime.pointers cimport as_doubles

import numpy as np

cnp.import_array()

cdef double HESSIAN_SHARE = 0.1  # as in XGBoost; it leaves a well-fitted row some chance


def row_sizes(gradients not None, hessians not None):
    """Return numbers in proportion to sqrt(g² + 0.1 h²), with the squares summed over outputs.

    Both arrays are (outputs, rows), but `hessians` may have a single line for all outputs.
    """
    cdef Py_ssize_t output, line, row, n_outputs, n_rows, n_lines = len(hessians)
    cdef double gradient, hessian, largest = 0
    n_outputs, n_rows = gradients.shape
    if hessians.shape not in ((1, n_rows), gradients.shape):
        raise ValueError("the gradients and hessians differ in shape")
    result = np.zeros(n_rows)
    cdef const double* g = as_doubles(gradients, n_outputs * n_rows)
    cdef const double* h = as_doubles(hessians, n_lines * n_rows)
    cdef double* sizes = as_doubles(result, n_rows)
    with nogil:
        for output in range(n_outputs):
            line = output % n_lines
            for row in range(n_rows):
                largest = max(largest, max(fabs(g[output * n_rows + row]), h[line * n_rows + row]))
        if largest > 0:  # dividing by it keeps the squares within range
            for output in range(n_outputs):
                line = output % n_lines
                for row in range(n_rows):
                    gradient = g[output * n_rows + row] / largest
                    hessian = h[line * n_rows + row] / largest
                    sizes[row] += gradient * gradient + HESSIAN_SHARE * hessian * hessian
            for row in range(n_rows):
                sizes[row] = sqrt(sizes[row])
    return result


def sure_size(sizes not None, double expected):
    """Return the size t at which the chances min(1, size / t) add up to `expected`."""
    cdef Py_ssize_t row, n_sure, n_before = -1, n_rows = len(sizes)
    cdef const double* size = as_doubles(sizes, n_rows)
    cdef double rest, threshold = INFINITY
    with nogil:
        # The threshold only falls, and it is found once no further row is sure to be drawn.
        while True:
            n_sure, rest = 0, 0.0
            for row in range(n_rows):
                n_sure += size[row] >= threshold
                rest += 0.0 if size[row] >= threshold else size[row]
            if n_sure <= n_before or n_sure >= expected or not rest > 0:
                break
            n_before, threshold = n_sure, rest / (expected - n_sure)
    return threshold


def draw_factors(sizes not None, double threshold, uint64_t key):
    """Return one over its chance for each row that is drawn, and 0 for the others."""
    cdef Py_ssize_t row, n_rows = len(sizes)
    cdef double chance
    result = np.empty(n_rows)
    cdef const double* size = as_doubles(sizes, n_rows)
    cdef double* factors = as_doubles(result, n_rows)
    with nogil:
        for row in range(n_rows):
            chance = min(size[row] / threshold, 1.0)
            factors[row] = 1.0 / chance if uniform_draw(key, row) < chance else 0.0
    return result


def products(gradients not None, hessians not None):
    """Return |g h|, summed over outputs. The arrays are as for `row_sizes`."""
    cdef Py_ssize_t output, line, row, n_outputs, n_rows, n_lines = len(hessians)
    n_outputs, n_rows = gradients.shape
    result = np.zeros(n_rows)
    cdef const double* g = as_doubles(gradients, n_outputs * n_rows)
    cdef const double* h = as_doubles(hessians, n_lines * n_rows)
    cdef double* sizes = as_doubles(result, n_rows)
    with nogil:
        for output in range(n_outputs):
            line = output % n_lines
            for row in range(n_rows):
                sizes[row] += fabs(g[output * n_rows + row] * h[line * n_rows + row])
    return result


def one_side_factors(sizes not None, double least_top, double chance, uint64_t key):
    """Return 1 for a row of at least this size, and otherwise as `draw_factors` does."""
    cdef Py_ssize_t row, n_rows = len(sizes)
    cdef double choices[4]
    choices[0], choices[1], choices[2], choices[3] = 0.0, 1.0 / chance, 1.0, 1.0
    result = np.empty(n_rows)
    cdef const double* size = as_doubles(sizes, n_rows)
    cdef double* factors = as_doubles(result, n_rows)
    with nogil:
        for row in range(n_rows):
            factors[row] = choices[2 * (size[row] >= least_top) + (uniform_draw(key, row) < chance)]
    return result
