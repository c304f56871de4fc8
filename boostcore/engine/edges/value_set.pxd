# The distinct values of one feature.

from libc.stdint cimport uint8_t, uint64_t
from libc.string cimport memset

from boostcore.engine.base.exp_log cimport ROUNDER, to_bits
from boostcore.engine.base.radix_sort cimport key_of
from boostcore.engine.edges.cuts cimport TILE_ROWS

cdef enum:
    EMPTY = 0  # no number has this key
    SMALL_VALUES = 256  # the whole numbers below this are also noted in a table


# A hash set of one feature's values, with open addressing and 2 ** `bits` places.
cdef struct ValueSet:
    uint64_t* keys
    int bits
    Py_ssize_t count
    bint saw_missing


cdef inline int set_bits(Py_ssize_t capacity) noexcept nogil:
    cdef int bits = 2
    while (1 << bits) < 8 * capacity:
        bits += 1
    return bits


cdef inline void open_set(ValueSet* values, uint64_t* keys, Py_ssize_t capacity) noexcept nogil:
    values[0] = ValueSet(keys, set_bits(capacity), 0, False)
    memset(keys, EMPTY, 8 << values.bits)


cdef inline size_t hash_of(uint64_t key, int bits) noexcept nogil:
    return ((key ^ key >> 32) * 0x9E3779B97F4A7C15ULL) >> (64 - bits)


cdef inline void insert(ValueSet* values, double value) noexcept nogil:
    cdef uint64_t key = key_of(value)
    cdef size_t place = hash_of(key, values.bits)
    if value != value:
        values.saw_missing = True
        return
    while values.keys[place] != key:
        if values.keys[place] == EMPTY:
            values.keys[place] = key
            values.count += 1
            return
        place = (place + 1) & ((1 << values.bits) - 1)


cdef inline bint has_all(
    const uint8_t* lacks, const double* values, Py_ssize_t count
) noexcept nogil:
    """Tell whether these are all small whole numbers that a set has, which needs no hashing."""
    cdef uint8_t numbers[TILE_ROWS]
    cdef uint64_t bits, others = 0
    cdef uint8_t lacking = False
    cdef Py_ssize_t i
    for i in range(count):
        bits = to_bits(values[i] + ROUNDER) - to_bits(ROUNDER)
        numbers[i] = <uint8_t> bits
        others |= bits // SMALL_VALUES
        others |= to_bits((values[i] + ROUNDER) - ROUNDER) ^ to_bits(values[i])
    for i in range(0 if others else count):
        lacking |= lacks[numbers[i]]
    return not (others or lacking)
