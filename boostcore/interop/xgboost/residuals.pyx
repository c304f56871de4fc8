"""Our nodes, stored as their differences from what XGBoost's float32 lists say about them.

Each node has eight fields of 64 bits, which are guessed from the entries at the same place in the
lists. A node is written as a 16-bit word with two bits for each field, and then the differences
from the guesses, each in 0, 2, 4 or 8 bytes. Any further values of a vector leaf follow whole. All
numbers are little-endian. A wrong guess only costs room, so rewritten trees need no special case.

The guesses and the checksum are a part of the file format, and must never change.
"""

cimport numpy as cnp
from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t, uint64_t
from libc.string cimport memcpy, memset

from boostcore.engine.base.exp_log cimport from_bits, to_bits
from boostcore.engine.base.node cimport Node
from boostcore.engine.runtime.pointers cimport address, as_doubles, as_int32s

import numpy as np

cnp.import_array()

cdef enum:
    THRESHOLD, GAIN, COVER, VALUE, FEATURE, LEFT, ROWS, FLAGS, N_FIELDS

cdef enum:
    HEAD_BYTES = 2
    MOST_NODE_BYTES = HEAD_BYTES + 8 * N_FIELDS
    HALF_STEP = 1 << 28  # half the distance between two float32, in steps of float64

cdef uint64_t[4] MASKS = [0, 0xFFFFULL, 0xFFFFFFFFULL, 0xFFFFFFFFFFFFFFFFULL]
cdef uint8_t[4] SIZES = [0, 2, 4, 8]
cdef str DAMAGED = "its float64 numbers do not match its trees"


# XGBoost's lists. Those of float32 are read as bits.
cdef struct Lists:
    const int32_t* left
    const int32_t* features
    const int32_t* default_left
    const uint32_t* conditions
    const uint32_t* gains
    const uint32_t* covers
    const uint32_t* weights


cdef const uint32_t* as_bits(cnp.ndarray array, Py_ssize_t size) except? NULL:
    return <const uint32_t*> address(array, cnp.NPY_FLOAT32, size)


cdef Lists view_lists(dict lists, Py_ssize_t size) except *:
    return Lists(
        as_int32s(lists["left_children"], size), as_int32s(lists["split_indices"], size),
        as_int32s(lists["default_left"], size), as_bits(lists["split_conditions"], size),
        as_bits(lists["loss_changes"], size), as_bits(lists["sum_hessian"], size),
        as_bits(lists["base_weights"], size),
    )


cdef inline uint64_t load_little(const uint8_t* data) noexcept nogil:
    return (
        <uint64_t> data[0] | <uint64_t> data[1] << 8 | <uint64_t> data[2] << 16
        | <uint64_t> data[3] << 24 | <uint64_t> data[4] << 32 | <uint64_t> data[5] << 40
        | <uint64_t> data[6] << 48 | <uint64_t> data[7] << 56
    )


cdef inline void store_little(uint8_t* data, uint64_t word) noexcept nogil:
    cdef uint8_t[8] stored
    cdef int i
    for i in range(8):
        stored[i] = <uint8_t> (word >> (8 * i))
    memcpy(data, stored, 8)


cdef inline uint64_t widened(uint32_t bits) noexcept nogil:
    """Return the bits of a float32 as a float64, or 0 for a zero or a subnormal one."""
    cdef uint64_t size = bits & 0x7FFFFFFFU, sign = bits >> 31
    return (sign << 63 | (size << 29) + (<uint64_t> (1023 - 127) << 52)) & -<uint64_t> (
        size >> 23 != 0
    )


cdef inline void guess(const Lists* lists, Py_ssize_t at, uint64_t* fields) noexcept nogil:
    cdef uint32_t bits = lists.conditions[at]
    cdef uint64_t if_split = -<uint64_t> (lists.left[at] > 0), condition = widened(bits)
    # A threshold is most often the last float64 that rounds to a float32 below the condition.
    cdef int64_t step = (HALF_STEP + (~bits & 1)) * (<int64_t> (<int32_t> bits >> 31) | 1)
    fields[THRESHOLD] = (condition - step) & if_split & -<uint64_t> (condition != 0)
    fields[GAIN], fields[COVER] = widened(lists.gains[at]), widened(lists.covers[at])
    fields[VALUE] = widened(lists.weights[at])
    fields[FEATURE] = <uint64_t> <int64_t> lists.features[at] | ~if_split
    fields[LEFT] = <uint64_t> <int64_t> lists.left[at] & if_split
    fields[ROWS], fields[FLAGS] = 0, lists.default_left[at] != 0


def most_bytes(Py_ssize_t n_nodes, Py_ssize_t width):
    """Return the room that `write_nodes` needs."""
    return n_nodes * (MOST_NODE_BYTES + 8 * (width - 1))


def write_nodes(node_array not None, value_array not None, dict lists not None, room not None):
    """Write nodes and their values into an array of bytes, and return how many that takes."""
    cdef Py_ssize_t at, i, count = len(node_array), width = value_array.shape[1]
    cdef const Node* node = <const Node*> address(node_array, cnp.NPY_VOID, count)
    cdef const double* values = as_doubles(value_array, count * width)
    cdef Lists file = view_lists(lists, count)
    if len(room) < most_bytes(count, width):
        raise ValueError("there is no room for the nodes")
    cdef uint8_t* start = <uint8_t*> address(room, cnp.NPY_UINT8, len(room))
    cdef uint8_t* end = start
    cdef uint8_t* head
    cdef uint64_t[N_FIELDS] fields, guesses
    cdef uint64_t word
    cdef uint32_t kind, kinds
    with nogil:
        for at in range(count):
            guess(&file, at, guesses)
            fields[THRESHOLD], fields[GAIN] = to_bits(node.threshold), to_bits(node.gain)
            fields[COVER], fields[VALUE] = to_bits(node.cover), to_bits(values[0])
            fields[FEATURE], fields[LEFT] = <int64_t> node.feature, node.left
            fields[ROWS] = node.rows
            fields[FLAGS] = <uint64_t> node.category_count << 1 | node.missing_goes_left
            head, end, kinds = end, end + HEAD_BYTES, 0
            for i in range(N_FIELDS):
                word = fields[i] - guesses[i]
                # These fields are nearly always guessed right, so the branch is well predicted.
                if word == 0 and i not in (GAIN, COVER, VALUE):
                    continue
                word = word << 1 ^ -(word >> 63)  # The sign becomes the lowest bit.
                kind = (word != 0) + (word >> 16 != 0) + (word >> 32 != 0)
                store_little(end, word)
                end, kinds = end + SIZES[kind], kinds | kind << (2 * i)
            head[0], head[1] = <uint8_t> kinds, <uint8_t> (kinds >> 8)
            for i in range(1, width):
                store_little(end, to_bits(values[i]))
                end += 8
            node, values = node + 1, values + width
    return end - start


def read_nodes(node_array not None, value_array not None, dict lists not None, data not None):
    """Undo `write_nodes` on untrusted bytes, except for each node's ``category_start``."""
    cdef Py_ssize_t at, i, count = len(node_array), width = value_array.shape[1]
    cdef Node* node = <Node*> address(node_array, cnp.NPY_VOID, count)
    cdef double* values = as_doubles(value_array, count * width)
    cdef Lists file = view_lists(lists, count)
    cdef Py_ssize_t used = 0, size = len(data)
    cdef const uint8_t* start = <const uint8_t*> address(data, cnp.NPY_UINT8, size)
    cdef const uint8_t* head
    cdef const uint8_t* end
    cdef uint8_t[MOST_NODE_BYTES] last
    cdef uint64_t[N_FIELDS] fields
    cdef uint64_t word
    cdef uint32_t kind, kinds
    for at in range(count):
        head = start + used
        if size - used < MOST_NODE_BYTES:  # Whole words are loaded, which must not pass the end.
            memset(last, 0, MOST_NODE_BYTES)
            head = <const uint8_t*> memcpy(last, head, size - used)
        guess(&file, at, fields)
        kinds, end = head[0] | head[1] << 8, head + HEAD_BYTES
        for i in range(N_FIELDS):
            kind = kinds >> (2 * i) & 3
            if kind or i in (GAIN, COVER, VALUE):
                word = load_little(end) & MASKS[kind]
                fields[i] += word >> 1 ^ -(word & 1)
                end += SIZES[kind]
        used += end - head
        if used + 8 * (width - 1) > size:
            raise ValueError(DAMAGED)
        node.threshold, node.gain = from_bits(fields[THRESHOLD]), from_bits(fields[GAIN])
        node.cover, values[0] = from_bits(fields[COVER]), from_bits(fields[VALUE])
        node.feature, node.left = <int32_t> fields[FEATURE], <int32_t> fields[LEFT]
        node.category_start, node.category_count = 0, <int32_t> (fields[FLAGS] >> 1)
        node.missing_goes_left, node.rows = fields[FLAGS] & 1, <int32_t> fields[ROWS]
        for i in range(1, width):
            values[i], used = from_bits(load_little(start + used)), used + 8
        node, values = node + 1, values + width
    return used


cdef inline uint64_t scramble(uint64_t bits) noexcept nogil:
    bits = (bits ^ bits >> 32) * 0xBF58476D1CE4E5B9ULL
    bits = (bits ^ bits >> 29) * 0x94D049BB133111EBULL
    return bits ^ bits >> 32


def checksum(array not None):
    """Return 64 bits that change with any one word of an array's little-endian bytes.

    Each word is added to a multiple of its position and scrambled by a bijection, and the results
    are summed.
    """
    cdef cnp.ndarray flat = np.ascontiguousarray(array, array.dtype.newbyteorder("<"))
    cdef const uint8_t* data = <const uint8_t*> cnp.PyArray_DATA(flat)
    cdef Py_ssize_t i, size = flat.nbytes
    cdef uint64_t total = size, key = 0
    cdef uint8_t[8] last = [0] * 8
    with nogil:
        for i in range(size // 8):
            key += 0x9E3779B97F4A7C15ULL
            total += scramble(load_little(data + 8 * i) + key)
    memcpy(last, data + size // 8 * 8, size % 8)
    return total + scramble(load_little(last))
