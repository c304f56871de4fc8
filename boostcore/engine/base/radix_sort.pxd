from libc.stdint cimport int64_t, uint64_t

from boostcore.engine.base.exp_log cimport from_bits, to_bits
from boostcore.engine.runtime.buffers cimport ThreadBuffers, thread_buffer
from boostcore.engine.runtime.threads cimport Team


# An item to sort. The payload, such as a row's number, travels with the key.
cdef struct Keyed:
    uint64_t key
    int64_t payload


cdef inline uint64_t key_of(double value) noexcept nogil:
    """Return an integer that orders like the value, and keeps its trailing zero bits. -0 is 0."""
    cdef uint64_t sign = <uint64_t> 1 << 63
    cdef uint64_t bits = to_bits(value)
    return sign - (bits ^ sign) if bits & sign else sign + bits


cdef inline double value_of(uint64_t key) noexcept nogil:
    cdef uint64_t sign = <uint64_t> 1 << 63
    return from_bits(key - sign if key & sign else (sign - key) | sign)


cdef inline Keyed* thread_items(const ThreadBuffers* items, int thread) noexcept nogil:
    return <Keyed*> thread_buffer(items, thread)


cdef Keyed* sort_by_key(
    Keyed* items, Keyed* spare, Py_ssize_t count, Team* team=*, int thread=*
) noexcept nogil
cdef void sort_by_leading_bits(Keyed* items, Keyed* spare, Py_ssize_t count) noexcept nogil
