# Each row carries the number of a slot, which stands for the node that the row is in. When a node
# splits, one child keeps its slot, so only the other child's rows are rewritten. Slots are bytes
# until a tree needs more than 256 of them.

from libc.stdint cimport uint8_t, uint32_t

from boostcore.engine.runtime.buffers cimport Buffer

ctypedef fused Slot:
    uint8_t
    uint32_t

cdef enum:
    BYTE_SLOTS = 256


cdef struct Slots:
    Buffer bytes
    Buffer words
    bint wide  # whether `words` is the one in use
    Py_ssize_t count


cdef inline uint32_t slot_of(const Slots* slots, Py_ssize_t row) noexcept nogil:
    if slots.wide:
        return (<const uint32_t*> slots.words.data)[row]
    return (<const uint8_t*> slots.bytes.data)[row]
