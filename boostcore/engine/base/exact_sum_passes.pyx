# build: per SIMD level
"""The two vector loops of an exact sum in fixed point (see `exact_sum.py`).

The first finds the scale. The second cuts each term into two integer digits and adds those.
"""

cimport numpy as cnp
from libc.math cimport ldexp
from libc.stdint cimport int64_t

from boostcore.engine.base.exp_log cimport add_digits, from_bits, to_bits
from boostcore.engine.runtime.pointers cimport as_doubles, as_int64s
from boostcore.engine.runtime.threads cimport (
    Range, Task, Team, count_parts, make_team, part_range, raise_failure, run_tasks,
)

import numpy as np

cnp.import_array()

cdef enum:
    BITS = 36  # the digits of a part's rows add up within an int64
    TERMS_PER_THREAD = 16384  # these loops are so quick that fewer do not pay for waking a thread

DIGIT_BITS = BITS


# One pass over the terms, each times its weight if there are any.
cdef struct Pass:
    const double* values
    const double* weights
    Py_ssize_t count, parts
    double first, second  # the factor on the terms, whose whole may be too large for a float64
    int64_t* results  # two for each part


cdef inline double term_at(const Pass* job, Py_ssize_t i) noexcept nogil:
    return job.values[i] if job.weights == NULL else job.values[i] * job.weights[i]


cdef void find_largest(void* context, Py_ssize_t part, int thread) noexcept nogil:
    cdef Pass job = (<const Pass*> context)[0]
    cdef Range own = part_range(job.count, job.parts, part)
    cdef int64_t bits, largest = 0
    cdef Py_ssize_t i
    for i in range(own.start, own.stop):
        bits = to_bits(term_at(&job, i)) & 0x7FFFFFFFFFFFFFFFULL
        largest = bits if bits > largest else largest
    job.results[2 * part] = largest


cdef void add_part(void* context, Py_ssize_t part, int thread) noexcept nogil:
    cdef Pass job = (<const Pass*> context)[0]
    cdef Range own = part_range(job.count, job.parts, part)
    cdef double base = ldexp(1.0, BITS)
    cdef int64_t high = 0, low = 0
    cdef Py_ssize_t i
    for i in range(own.start, own.stop):
        add_digits(term_at(&job, i) * job.first * job.second, base, &high, &low)
    job.results[2 * part], job.results[2 * part + 1] = high, low


cdef list run_pass(Task task, cnp.ndarray terms, weights, int shift, int threads):
    cdef Py_ssize_t count = cnp.PyArray_SIZE(terms)
    cdef Team team = make_team(min(threads, count // TERMS_PER_THREAD))
    cdef Py_ssize_t parts = count_parts(&team, count)
    results = np.zeros(2 * parts, np.int64)
    cdef Pass job = Pass(
        as_doubles(terms, count), as_doubles(weights, count), count, parts, ldexp(1.0, shift // 2),
        ldexp(1.0, shift - shift // 2), as_int64s(results, 2 * parts),
    )
    with nogil:
        run_tasks(&team, task, &job, parts)
    raise_failure(&team)
    return results.tolist()


def largest_magnitude(cnp.ndarray terms not None, weights, int threads):
    """Return the greatest absolute value, which is NaN if any term is."""
    return from_bits(max(run_pass(find_largest, terms, weights, 0, threads)))


def sum_digits(cnp.ndarray terms not None, weights, int shift, int threads):
    """Return the sum of the terms, each times 2**(shift + DIGIT_BITS) and rounded.

    Times 2**shift, no term may exceed 2**DIGIT_BITS.
    """
    cdef list digits = run_pass(add_part, terms, weights, shift, threads)
    return (sum(digits[::2]) << DIGIT_BITS) + sum(digits[1::2])
