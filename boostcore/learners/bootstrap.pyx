"""Bootstrap samples: rows drawn with replacement, by inverting their cumulative weights.

Draw i is a point between 0 and the total weight, which depends on the key and on i alone. A row of
weight 0 takes up none of that range, and a row of weight k as much as k copies of it would. In
place of a binary search, a guide table cuts the range into as many equal intervals as there are
rows, and holds the first row of each.
"""

cimport numpy as cnp
from libc.stdint cimport int32_t, uint64_t

from boostcore.engine.base.sampling cimport uniform_draw
from boostcore.engine.runtime.pointers cimport as_doubles, as_int32s

import numpy as np

cnp.import_array()


cdef void fill_guide_table(const double* ends, Py_ssize_t n_rows, int32_t* firsts) noexcept nogil:
    cdef Py_ssize_t interval, row = 0
    cdef double length = ends[n_rows - 1] / n_rows
    for interval in range(n_rows):
        while row < n_rows - 1 and ends[row] <= interval * length:
            row += 1
        firsts[interval] = row


def count_draws(Py_ssize_t n_rows, chances, Py_ssize_t n_draws, uint64_t key):
    """Return how often each row is drawn, in proportion to `chances`, or evenly if that is None."""
    result = np.zeros(n_rows)
    cdef double* counts = as_doubles(result, n_rows)
    cdef Py_ssize_t draw, row
    cdef double share, position
    if chances is None:
        with nogil:
            for draw in range(n_draws):
                counts[<Py_ssize_t> (uniform_draw(key, draw) * n_rows)] += 1
        return result

    cumulative, index = np.cumsum(chances), np.empty(n_rows, np.int32)
    cdef const double* ends = as_doubles(cumulative, n_rows)
    cdef int32_t* firsts = as_int32s(index, n_rows)
    with nogil:
        fill_guide_table(ends, n_rows, firsts)
        for draw in range(n_draws):
            share = uniform_draw(key, draw)
            position = share * ends[n_rows - 1]
            row = firsts[<Py_ssize_t> (share * n_rows)]
            while row > 0 and ends[row - 1] > position:  # the table may round differently
                row -= 1
            while row < n_rows - 1 and ends[row] <= position:
                row += 1
            counts[row] += 1
    return result
