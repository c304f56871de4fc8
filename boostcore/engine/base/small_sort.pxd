# Sorting and selection of a few integers, by counting the smaller ones. That takes quadratic time,
# but in vector loops. The functions are inlined so that they take their caller's SIMD level.

from libc.stdint cimport INT64_MAX, INT64_MIN, int64_t
from libc.stdlib cimport qsort

cdef enum:
    FEW_KEYS = 256
    KEY_LANES = 8


cdef inline int compare_keys(const void* first, const void* second) noexcept nogil:
    cdef int64_t one = (<const int64_t*> first)[0], other = (<const int64_t*> second)[0]
    return (one > other) - (one < other)


cdef inline void sort_keys(int64_t* keys, Py_ssize_t count) noexcept nogil:
    """Sort distinct keys in place."""
    cdef int64_t copies[FEW_KEYS]
    cdef int64_t key, rank
    cdef Py_ssize_t i, other, padded = (count + KEY_LANES - 1) & ~(KEY_LANES - 1)
    if count > FEW_KEYS:
        qsort(keys, count, 8, compare_keys)
        return
    for i in range(padded):
        copies[i] = keys[i] if i < count else INT64_MAX
    for i in range(count):
        key = copies[i]
        rank = 0
        for other in range(padded):
            rank += copies[other] < key
        keys[rank] = key


cdef inline int64_t select_key(int64_t* keys, Py_ssize_t count, Py_ssize_t wanted) noexcept nogil:
    """Return the one of some distinct keys that has `wanted` smaller ones. They may get sorted.

    Only a key between the nearest two so far needs ranking, and about 2 ln(count) keys are such.
    """
    cdef int64_t key, rank, low = INT64_MIN, high = INT64_MAX
    cdef Py_ssize_t i, other
    if count > FEW_KEYS:
        sort_keys(keys, count)
        return keys[wanted]
    for i in range(count):
        key = keys[i]
        if (key < low) | (key > high):
            continue
        rank = 0
        for other in range(count):
            rank += keys[other] < key
        if rank == wanted:
            return key
        low = key if rank < wanted else low
        high = high if rank < wanted else key
    return high
