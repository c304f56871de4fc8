# build: per SIMD level
"""Row samples that depend on a key and the row's number alone."""

cimport numpy as cnp
from libc.stdint cimport uint8_t

from boostcore.engine.runtime.pointers cimport as_bools, as_doubles

import numpy as np

cnp.import_array()


def derive_key(uint64_t key, uint64_t number):
    """Return an independent 64-bit key for part `number` of whatever `key` stands for."""
    return mix(key, number)


def sample_rows(Py_ssize_t n_rows, double share, uint64_t key, uint64_t first_row=0):
    """Return a mask that keeps each row, numbered from `first_row`, with probability `share`."""
    kept = np.empty(n_rows, np.bool_)
    cdef uint8_t* marks = as_bools(kept, n_rows)
    cdef uint64_t limit = <uint64_t> (min(share, 1.0) * 2.0**53)
    cdef Py_ssize_t row
    with nogil:
        for row in range(n_rows):
            marks[row] = (mix(key, first_row + row) >> 11) < limit
    return kept


def uniform(Py_ssize_t count, uint64_t key):
    """Return `count` draws from [0, 1)."""
    draws = np.empty(count)
    cdef double* values = as_doubles(draws, count)
    cdef Py_ssize_t i
    with nogil:
        for i in range(count):
            values[i] = uniform_draw(key, i)
    return draws
