"""The number of pairs that are in order between two sorted lists, which gives the ROC area.

Sorting values alone is several times quicker than sorting rows by them, and one merge then counts
the pairs. The merge advances by comparisons and not by branches, which would be mispredicted.
"""

cimport numpy as cnp
from libc.stdint cimport int64_t

from boostcore.engine.runtime.pointers cimport as_doubles

cnp.import_array()


cdef int64_t count_below(
    const double* upper, Py_ssize_t n_upper, const double* lower, Py_ssize_t n_lower
) noexcept nogil:
    """Count the pairs in which the value from `lower` is the smaller."""
    cdef int64_t pairs = 0, is_below
    cdef Py_ssize_t high = 0, low = 0
    while high < n_upper and low < n_lower:
        is_below = lower[low] < upper[high]
        pairs += -is_below & (n_upper - high)
        low += is_below
        high += 1 - is_below
    return pairs


def lead(first not None, second not None):
    """Return the pairs in which ``first`` has the larger value, less those in which ``second`` has.

    Both are float64 arrays in ascending order.
    """
    cdef Py_ssize_t n_first = len(first), n_second = len(second)
    cdef const double* firsts = as_doubles(first, n_first)
    cdef const double* seconds = as_doubles(second, n_second)
    cdef int64_t wins, losses
    with nogil:
        wins = count_below(firsts, n_first, seconds, n_second)
        losses = count_below(seconds, n_second, firsts, n_first)
    return wins - losses
