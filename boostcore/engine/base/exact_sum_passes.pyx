# build: per SIMD level
"""The two vector loops of an exact sum in fixed point (see `exact_sum.py`).

The first finds the scale. The second cuts each term into two integer digits and adds those.
"""

cimport numpy as cnp
from libc.math cimport ldexp
from libc.stdint cimport int64_t

from boostcore.engine.base.exp_log cimport add_digits, from_bits, to_bits
from boostcore.engine.runtime.pointers cimport as_doubles

cnp.import_array()

cdef enum:
    BITS = 36
    CHUNK_ROWS = 1 << 24  # the sum of this many digits fits in an int64

DIGIT_BITS = BITS


def largest_magnitude(cnp.ndarray terms not None):
    """Return the greatest absolute value, which is NaN if any term is."""
    cdef Py_ssize_t i, count = cnp.PyArray_SIZE(terms)
    cdef const double* values = as_doubles(terms, count)
    cdef int64_t bits, largest = 0
    with nogil:
        for i in range(count):
            bits = to_bits(values[i]) & 0x7FFFFFFFFFFFFFFFULL
            largest = bits if bits > largest else largest
    return from_bits(largest)


def sum_digits(cnp.ndarray terms not None, int shift):
    """Return the sum of the terms, each times 2**(shift + DIGIT_BITS) and rounded.

    Times 2**shift, no term may exceed 2**DIGIT_BITS.
    """
    # The factor comes in two halves, since the whole may be too large for a float64.
    cdef double first = ldexp(1.0, shift // 2), second = ldexp(1.0, shift - shift // 2)
    cdef double base = ldexp(1.0, BITS)
    cdef int64_t high, low
    cdef Py_ssize_t i, start, count = cnp.PyArray_SIZE(terms)
    cdef const double* values = as_doubles(terms, count)
    total = 0
    for start in range(0, count, CHUNK_ROWS):
        high = low = 0
        with nogil:
            for i in range(start, min(start + CHUNK_ROWS, count)):
                add_digits(values[i] * first * second, base, &high, &low)
        total += (<object> high << DIGIT_BITS) + <object> low
    return total
