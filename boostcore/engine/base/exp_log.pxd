# exp, log and rounding from plain arithmetic on a float's bits. The C library's exp and log differ
# between machines in the last bit and do not vectorise. These polynomials round alike everywhere
# and are accurate to about 2 ulp.

from libc.stdint cimport int64_t, uint64_t
from libc.string cimport memcpy

cdef extern from *:
    # 1.5 * 2**52. Adding it rounds a float to a whole number, which the low bits then hold.
    const double ROUNDER "6755399441055744.0"


cdef inline double from_bits(uint64_t bits) noexcept nogil:
    cdef double value
    memcpy(&value, &bits, 8)
    return value


cdef inline uint64_t to_bits(double value) noexcept nogil:
    cdef uint64_t bits
    memcpy(&bits, &value, 8)
    return bits


cdef inline void add_digits(double x, double base, int64_t* high, int64_t* low) noexcept nogil:
    """Add x's nearest integer to `high`, and the nearest to `base` times the rest to `low`."""
    cdef double rounded = x + ROUNDER
    cdef double rest = (x - (rounded - ROUNDER)) * base + ROUNDER
    # Unsigned sums may wrap, so a caller can send NaN to sums that it never reads.
    high[0] = <int64_t> (<uint64_t> high[0] + to_bits(rounded) - to_bits(ROUNDER))
    low[0] = <int64_t> (<uint64_t> low[0] + to_bits(rest) - to_bits(ROUNDER))


cdef inline double exponential(double x) noexcept nogil:
    """Return exp(x), with x clipped to +-708 so that the result is a normal number."""
    cdef double shifted, twos, r, r2, r4, tail
    x = -708.0 if x < -708.0 else x
    x = 708.0 if x > 708.0 else x
    shifted = x * 1.4426950408889634 + ROUNDER
    twos = shifted - ROUNDER
    # ln 2 is split in two parts, of which the first is short enough for an exact product.
    r = (x - twos * 0.693147180369123816490) - twos * 1.90821492927058770002e-10
    # The Taylor series from its third term on, in Estrin's scheme for a short dependency chain.
    r2 = r * r
    r4 = r2 * r2
    tail = 1.0 / 479001600 + r * (1.0 / 6227020800.0)
    tail = (1.0 / 3628800 + r * (1.0 / 39916800)) + r2 * tail
    tail = (1.0 / 720 + r * (1.0 / 5040)) + r2 * (1.0 / 40320 + r * (1.0 / 362880)) + r4 * tail
    tail = (1.0 / 2 + r * (1.0 / 6)) + r2 * (1.0 / 24 + r * (1.0 / 120)) + r4 * tail
    return (1.0 + (r + r2 * tail)) * from_bits((to_bits(shifted) + 1023) << 52)


cdef inline double logarithm(double x) noexcept nogil:
    """Return ln(x) for a positive normal number."""
    cdef uint64_t root_half = 0x3FE6A09E667F3BCDULL
    # Split x into 2**twos times a factor between sqrt(1/2) and sqrt(2).
    cdef int64_t twos = <int64_t> (to_bits(x) - root_half) >> 52
    cdef double factor = from_bits(to_bits(x) - (<uint64_t> twos << 52))
    cdef double s = (factor - 1.0) / (factor + 1.0)
    cdef double s2 = s * s
    cdef double series = 1.0 / 15 + s2 * (1.0 / 17 + s2 * (1.0 / 19 + s2 * (1.0 / 21)))
    series = 1.0 / 9 + s2 * (1.0 / 11 + s2 * (1.0 / 13 + s2 * series))
    series = 1.0 / 3 + s2 * (1.0 / 5 + s2 * (1.0 / 7 + s2 * series))
    return <int> twos * 0.6931471805599453 + 2.0 * (s + s * s2 * series)
