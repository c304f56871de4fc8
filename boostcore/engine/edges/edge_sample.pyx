# build: per SIMD level
"""Priority sampling of the rows from which quantiles are estimated.

A row's importance is its weight times a factor that the whole table shares. The row is drawn if its
importance reaches a hash of its number, read as a fraction. It then counts with its importance, or
with 1 if that is more. A heavy row is therefore never missed, and every sum of weights is estimated
without bias (Duffield, Lund and Thorup, "Priority sampling for estimation of arbitrary subset
sums", 2007). The factor comes from counts of rows, so it is the same however the table is divided.
"""

cimport numpy as cnp
from libc.math cimport INFINITY
from libc.stdint cimport uint8_t

from boostcore.engine.base.exp_log cimport to_bits
from boostcore.engine.runtime.pointers cimport as_bools, as_doubles, as_int64s

from collections import namedtuple

import numpy as np

cnp.import_array()

SAMPLE_ROWS = 1 << 17  # places a quantile to about a third of a bin, at 256 bins
SAMPLE_ROWS_PER_BIN = 32
LEAST_SHARE = 2.0**-40  # of the heaviest weight; lighter rows vanish in the sums that place edges

cdef enum:
    BUCKET_SHIFT = 49  # weights are bucketed by their exponent and three more bits, so within 12%

# How rows are drawn. A row of the `heaviest` weight has the importance `top`. `is_even` says that
# all rows of positive weight weigh the same.
Plan = namedtuple("Plan", "heaviest top is_even", module=__name__)


def alone(value, conclude):
    """Stand in for `Cluster.agree` where one machine holds all the rows."""
    return conclude([value])


def sample_size(max_bin):
    """Return about how many rows are drawn."""
    return max(SAMPLE_ROWS, SAMPLE_ROWS_PER_BIN * max_bin)


def plan_sample(weights, n_used, max_bin, agree=alone, size=None):
    """Return the `Plan` for a table with so many rows of positive weight, or None to take them all.

    `weights` are those of this machine's rows. `size` replaces the usual size of the sample.
    """
    size = size or sample_size(max_bin)
    if n_used <= size:
        return None
    own_range = (1.0, 1.0) if weights is None else weight_range(weights)
    lightest, heaviest = agree(own_range, join_ranges)
    if lightest == heaviest:
        return Plan(heaviest, size / n_used, True)
    top = agree(count_buckets(weights, heaviest), lambda counts: fill_sample(sum(counts), size))
    return Plan(heaviest, top, False)


def draw_rows(plan, weights, Py_ssize_t n_rows, int64_t first_row=0):
    """Return the drawn rows and the weights that they count with, or None for equal weights."""
    if plan is None:
        rows = np.arange(n_rows) if weights is None else np.flatnonzero(weights)
        return rows.astype(np.int64, copy=False), None if weights is None else weights[rows]
    drawn = np.empty(n_rows, np.bool_)
    cdef uint8_t* marks = as_bools(drawn, n_rows)
    cdef const double* own = as_doubles(weights, n_rows)
    cdef double heaviest = plan.heaviest, top = plan.top
    cdef Py_ssize_t row
    with nogil:
        if own == NULL:
            for row in range(n_rows):
                marks[row] = fraction_of(first_row + row) <= top
        else:
            for row in range(n_rows):
                marks[row] = fraction_of(first_row + row) <= own[row] / heaviest * top
    rows = np.flatnonzero(drawn).astype(np.int64, copy=False)
    return rows, None if plan.is_even else np.maximum(weights[rows] / heaviest * top, 1.0)


cdef tuple weight_range(weights):
    cdef Py_ssize_t row, n_rows = len(weights)
    cdef const double* own = as_doubles(weights, n_rows)
    cdef double lightest = INFINITY, heaviest = 0
    with nogil:
        for row in range(n_rows):
            lightest = min(lightest, own[row] if own[row] > 0 else INFINITY)
            heaviest = max(heaviest, own[row])
    return lightest, heaviest


def join_ranges(ranges):
    return min([low for low, _ in ranges]), max([high for _, high in ranges])


cdef object count_buckets(weights, double heaviest):
    """Count the rows in buckets, by the leading bits of their shares of the heaviest weight."""
    cdef Py_ssize_t row, n_rows = len(weights), n_buckets = (to_bits(1.0) >> BUCKET_SHIFT) + 1
    counts = np.zeros(n_buckets, np.int64)
    cdef int64_t* bucket_rows = as_int64s(counts, n_buckets)
    cdef const double* own = as_doubles(weights, n_rows)
    with nogil:
        for row in range(n_rows):
            if 0 < own[row] <= heaviest:
                bucket_rows[to_bits(own[row] / heaviest) >> BUCKET_SHIFT] += 1
    return counts


def fill_sample(counts, size):
    """Return the heaviest row's importance at which about `size` rows are drawn.

    A row is drawn at most once, so the draws that the heaviest buckets cannot use go to the others.
    """
    buckets = np.flatnonzero(counts)
    shares = (buckets.astype(np.int64) << BUCKET_SHIFT).view(np.float64)
    lighter = np.cumsum(np.maximum(shares, LEAST_SHARE) * counts[buckets])
    n_heavier = counts.sum() - np.cumsum(counts[buckets])
    return float(((size - n_heavier) / lighter).max())
