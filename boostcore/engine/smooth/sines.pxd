# Sines and cosines from plain arithmetic, which vectorises and rounds alike on every machine.
#
# Whole turns are taken off the angle, and Taylor series give the sine and cosine of half the rest.

from boostcore.engine.base.exp_log cimport ROUNDER

cdef extern from *:
    """
    typedef float* __restrict unaliased_floats;
    typedef double* __restrict unaliased_doubles;
    static inline void float_sine_cosine(float angle, float* sine, float* cosine) {
        float turns = angle * 0.15915494f;
        float x = (turns - ((turns + 12582912.0f) - 12582912.0f)) * 3.1415927f, s = x * x;
        float odd = x * (1 + s * (-1.f / 6 + s * (1.f / 120 + s * (-1.f / 5040 + s * 2.7e-6f))));
        float even = 1 + s * (-0.5f + s * (1.f / 24 + s * (-1.f / 720 + s * 2.4e-5f)));
        *sine = 2 * odd * even;
        *cosine = 1 - 2 * odd * odd;
    }
    """
    ctypedef float* unaliased_floats
    ctypedef double* unaliased_doubles
    # Accurate to five digits, for training. It is C because Cython has no float32 literals.
    void float_sine_cosine(float angle, float* sine, float* cosine) noexcept nogil


cdef struct Phasor:
    double cosine
    double sine


cdef inline Phasor phasor(double angle) noexcept nogil:
    """Return the cosine and sine of an angle, with an error of about 1e-15 times its size."""
    cdef double turns = angle * 0.15915494309189535
    cdef double x = (turns - ((turns + ROUNDER) - ROUNDER)) * 3.141592653589793, s = x * x
    cdef double odd = 1.0 / 355687428096000.0 - s * (1.0 / 121645100408832000.0)
    odd = 1.0 / 6227020800.0 - s * (1.0 / 1307674368000.0 - s * odd)
    odd = 1.0 / 120 - s * (1.0 / 5040 - s * (1.0 / 362880 - s * (1.0 / 39916800 - s * odd)))
    odd = x * (1 - s * (1.0 / 6 - s * odd))
    cdef double even = 1.0 / 6402373705728000.0 - s * (1.0 / 2432902008176640000.0)
    even = 1.0 / 479001600 - s * (1.0 / 87178291200.0 - s * (1.0 / 20922789888000.0 - s * even))
    even = 1.0 / 24 - s * (1.0 / 720 - s * (1.0 / 40320 - s * (1.0 / 3628800 - s * even)))
    even = 1 - s * (0.5 - s * even)
    return Phasor(1 - 2 * odd * odd, 2 * odd * even)
