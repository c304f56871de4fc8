# build: per SIMD level
"""The two passes of an exact sum (see exact_sum.py)."""

from libc.math cimport ldexp
from libc.stdint cimport int64_t

from boostcore.engine.base.exp_log cimport from_bits, to_bits

cdef enum:
    BITS = 36
    CHUNK_ROWS = 1 << 24  # so many digits add up in an int64

DIGIT_BITS = BITS


def largest_magnitude(const double[::1] terms not None):
    """Return the greatest absolute value, which is NaN if any term is."""
    cdef int64_t bits, largest = 0
    cdef Py_ssize_t i
    with nogil:
        for i in range(terms.shape[0]):
            bits = to_bits(terms[i]) & 0x7FFFFFFFFFFFFFFFULL
            largest = bits if bits > largest else largest
    return from_bits(largest)


def sum_digits(const double[::1] terms not None, int shift):
    """Return the sum of the terms, each times 2**(shift + DIGIT_BITS) and rounded.

    Times 2**shift, no term may exceed 2**DIGIT_BITS.
    """
    # The factor comes in two halves, since the whole may be too large for a float64.
    cdef double first = ldexp(1.0, shift // 2), second = ldexp(1.0, shift - shift // 2)
    # Adding this rounds to a whole number, which the low bits then hold.
    cdef double rounder = 6755399441055744.0
    cdef double scaled, rounded, base = ldexp(1.0, BITS)
    cdef int64_t high, low
    cdef Py_ssize_t i, start
    total = 0
    for start in range(0, terms.shape[0], CHUNK_ROWS):
        high = low = 0
        with nogil:
            for i in range(start, min(start + CHUNK_ROWS, terms.shape[0])):
                scaled = terms[i] * first * second
                rounded = scaled + rounder
                high += <int64_t> (to_bits(rounded) - to_bits(rounder))
                rounded = (scaled - (rounded - rounder)) * base + rounder
                low += <int64_t> (to_bits(rounded) - to_bits(rounder))
        total += (<object> high << DIGIT_BITS) + <object> low
    return total
