"""Rows drawn with replacement.

Draw i is a point on the line of the cumulative weights, which depends on the key and on i alone.
Rows of weight 0 take up none of that line, and a row of weight k as much as k copies of it would.
A table of the first row in each of as many equal stretches as there are rows replaces the search.
"""

cimport numpy as cnp
from libc.stdint cimport int32_t, uint64_t

from boostcore.engine.base.sampling cimport mix
from boostcore.engine.runtime.pointers cimport address

import numpy as np

cnp.import_array()


cdef inline double point(uint64_t key, Py_ssize_t draw) noexcept nogil:
    return (mix(key, draw) >> 11) * 2.0**-53


cdef void index_stretches(const double* ends, Py_ssize_t n_rows, int32_t* firsts) noexcept nogil:
    cdef Py_ssize_t stretch, row = 0
    cdef double length = ends[n_rows - 1] / n_rows
    for stretch in range(n_rows):
        while row < n_rows - 1 and ends[row] <= stretch * length:
            row += 1
        firsts[stretch] = row


def count_draws(Py_ssize_t n_rows, chances, Py_ssize_t n_draws, uint64_t key):
    """Return how often each row is drawn, in proportion to `chances`, or evenly if that is None."""
    result = np.zeros(n_rows)
    cdef double* counts = <double*> address(result, cnp.NPY_FLOAT64, n_rows)
    cdef Py_ssize_t draw, row
    cdef double share, position
    if chances is None:
        with nogil:
            for draw in range(n_draws):
                counts[<Py_ssize_t> (point(key, draw) * n_rows)] += 1
        return result

    cumulative, index = np.cumsum(chances), np.empty(n_rows, np.int32)
    cdef const double* ends = <const double*> address(cumulative, cnp.NPY_FLOAT64, n_rows)
    cdef int32_t* firsts = <int32_t*> address(index, cnp.NPY_INT32, n_rows)
    with nogil:
        index_stretches(ends, n_rows, firsts)
        for draw in range(n_draws):
            share = point(key, draw)
            position = share * ends[n_rows - 1]
            row = firsts[<Py_ssize_t> (share * n_rows)]
            while row > 0 and ends[row - 1] > position:  # the table rounds in its own way
                row -= 1
            while row < n_rows - 1 and ends[row] <= position:
                row += 1
            counts[row] += 1
    return result
