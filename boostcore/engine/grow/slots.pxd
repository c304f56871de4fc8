# The row partition, kept as a position array. Each row carries the number of a slot, which stands
# for the node that the row is in. When a node splits, one child usually keeps its slot, so only the
# other child's rows are rewritten. A slot is one byte until the tree needs more than 256 of them.

from libc.stdint cimport uint8_t, uint32_t

ctypedef fused Slot:
    uint8_t
    uint32_t

cdef enum:
    BYTE_SLOTS = 256


# Each row's slot, in one of two arrays.
cdef struct Slots:
    uint8_t* small
    uint32_t* large
    bint is_large  # whether `large` is the array in use
    bint is_clear  # whether `small` is all zero, as the next tree needs it
    Py_ssize_t count  # how many slots have been given out


cdef inline uint32_t slot_of(const Slots* slots, Py_ssize_t row) noexcept nogil:
    return slots.large[row] if slots.is_large else slots.small[row]
