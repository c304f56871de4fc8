from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t, uint64_t
from libc.string cimport memcpy


cdef class Span:
    cdef object owner
    cdef const uint8_t* data
    cdef Py_ssize_t count
    cdef char marker  # UBJSON's letter for the type
    cdef bint is_big_endian  # as in UBJSON; otherwise the order is this machine's
    cdef bint is_typed  # whether UBJSON states the type once, and not before each number


cdef Span make_span(object owner, const void* data, Py_ssize_t count, char marker)
cdef Span span_of(object array)


cdef inline int item_size(char marker) noexcept:
    """Return the bytes in a number of this type, or 0 if it is no type of number."""
    if marker == c"l" or marker == c"d":
        return 4
    if marker == c"L" or marker == c"D":
        return 8
    return 1 if marker == c"i" or marker == c"U" else 2 * (marker == c"I")


cdef inline bint is_float(char marker) noexcept:
    return marker == c"d" or marker == c"D"


cdef inline uint32_t load_big_32(const uint8_t* data) noexcept:
    return <uint32_t> data[0] << 24 | <uint32_t> data[1] << 16 | <uint32_t> data[2] << 8 | data[3]


cdef inline uint64_t load_big_64(const uint8_t* data) noexcept:
    return <uint64_t> load_big_32(data) << 32 | load_big_32(data + 4)


cdef inline int64_t load_integer(const uint8_t* data, char marker, bint is_big_endian) noexcept:
    """Return an integer, or the bits of a float."""
    cdef int32_t narrow
    cdef int64_t wide
    if item_size(marker) == 4:
        memcpy(&narrow, data, 4)
        return <int32_t> load_big_32(data) if is_big_endian else narrow
    if item_size(marker) == 8:
        memcpy(&wide, data, 8)
        return <int64_t> load_big_64(data) if is_big_endian else wide
    if marker == c"I":  # only a file has these
        return <signed char> data[0] * 256 + data[1]
    return <signed char> data[0] if marker == c"i" else <int> data[0]


cdef inline double load_number(const uint8_t* data, char marker, bint is_big_endian) noexcept:
    cdef int64_t bits = load_integer(data, marker, is_big_endian)
    cdef int32_t narrow_bits = <int32_t> bits
    cdef float narrow
    cdef double wide
    memcpy(&narrow, &narrow_bits, 4)
    memcpy(&wide, &bits, 8)
    return narrow if marker == c"d" else (wide if marker == c"D" else <double> bits)
