"""Writers of JSON and UBJSON, for nested dicts, lists, texts, numbers, arrays and spans.

Bytes are written as the text of their Base64 form. They hold all of a model's nodes, and the
standard library's codec would take as long over them as all the rest of a file takes. A function
is written as its result, and is called only once the writer gets to it.
"""

cimport numpy as cnp
from cpython.bytes cimport PyBytes_AS_STRING, PyBytes_FromStringAndSize
from cpython.unicode cimport PyUnicode_AsUTF8AndSize
from libc.math cimport isfinite
from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t, uint64_t
from libc.string cimport memcpy

from boostcore.interop.numerals cimport (
    GROWTH, NUMERAL_ROOM, Output, reserve, write_integer, write_shortest,
)
from boostcore.interop.xgboost.spans cimport (
    Span, is_float, item_size, load_integer, load_number, make_span, span_of,
)

import json

import numpy as np

from boostcore.interop.xgboost.spans import TreeTable

cnp.import_array()

cdef enum:
    NO_LETTER = 1 << 24  # above the bits of four letters
    PIECE_BYTES = 1 << 19  # A piece stays in the cache until it is handed on.
    GROUPS_AT_A_TIME = 4096

cdef const char* LETTERS = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/"
cdef char LETTER_PAIRS[4096][2]
cdef uint32_t LETTER_BITS[4][256]  # by a letter's place among four


cdef void fill_tables() noexcept:
    cdef int i, place
    for i in range(4096):
        LETTER_PAIRS[i][0], LETTER_PAIRS[i][1] = LETTERS[i // 64], LETTERS[i % 64]
    for place in range(4):
        for i in range(256):
            LETTER_BITS[place][i] = NO_LETTER
        for i in range(64):
            LETTER_BITS[place][<uint8_t> LETTERS[i]] = i << (18 - 6 * place)


fill_tables()


cdef class Stream(Output):
    """An output that hands its bytes to a function whenever it is full, and then starts again."""

    cdef object write

    def __init__(self, write not None):
        Output.grow(self, PIECE_BYTES // GROWTH)
        self.write = write

    cdef int grow(self, Py_ssize_t count) except -1:
        if self.end != self.start:
            self.write(self.written())
            self.end = self.start
        return Output.grow(self, count) if count > self.limit - self.end else 0


cdef inline void write_letters(char* text, const uint8_t* data) noexcept:
    cdef uint32_t bits = data[0] << 16 | data[1] << 8 | data[2]
    memcpy(text, LETTER_PAIRS[bits >> 12], 2)
    memcpy(text + 2, LETTER_PAIRS[bits & 4095], 2)


cdef int add_base64(Output output, value) except -1:
    cdef Span span = span_of(np.frombuffer(value, np.uint8))
    cdef const uint8_t* data = span.data
    cdef Py_ssize_t i, count, groups = span.count // 3, rest = span.count % 3
    cdef uint8_t[3] last = [0, 0, 0]
    cdef char* text
    while groups:
        count = min(groups, <Py_ssize_t> GROUPS_AT_A_TIME)
        reserve(output, 4 * count)
        text = output.end
        for i in range(count):
            write_letters(text + 4 * i, data + 3 * i)
        output.end, data, groups = text + 4 * count, data + 3 * count, groups - count
    if rest:
        reserve(output, 4)
        memcpy(last, data, rest)
        write_letters(output.end, last)
        memcpy(output.end + rest + 1, b"==", 3 - rest)
        output.end += 4
    return 0


cdef inline uint32_t read_letters(const uint8_t* text, uint8_t* data) noexcept:
    cdef uint32_t bits = LETTER_BITS[0][text[0]] | LETTER_BITS[1][text[1]]
    bits |= LETTER_BITS[2][text[2]] | LETTER_BITS[3][text[3]]
    data[0], data[1], data[2] = <uint8_t> (bits >> 16), <uint8_t> (bits >> 8), <uint8_t> bits
    return bits


def from_base64(value not None):
    """Return the bytes that were written as this text or span of letters, or raise ValueError."""
    cdef Span span = span_of(np.frombuffer(value.encode(), "u1")) if type(value) is str else value
    cdef const uint8_t* text = span.data
    cdef Py_ssize_t i, count = span.count, padding = 0
    while padding < min(count, 2) and text[count - 1 - padding] == c"=":
        padding += 1
    cdef uint8_t[4] last = [c"A", c"A", c"A", c"A"]
    cdef uint32_t seen = 0
    if count % 4:
        raise ValueError("its Base64 text is cut short")
    result = PyBytes_FromStringAndSize(NULL, count // 4 * 3 - padding)
    cdef uint8_t* data = <uint8_t*> PyBytes_AS_STRING(result)
    cdef Py_ssize_t groups = count // 4 - (padding > 0)
    for i in range(groups):
        seen |= read_letters(text + 4 * i, data + 3 * i)
    if padding:
        memcpy(last, text + 4 * groups, 4 - padding)
        seen |= read_letters(last, last)
        memcpy(data + 3 * groups, last, 3 - padding)
    if seen & NO_LETTER:
        raise ValueError("its Base64 text holds other characters")
    return result


cdef inline void store_big(char* target, uint64_t bits, int size) noexcept:
    cdef uint8_t[8] stored
    cdef int i
    for i in range(size):
        stored[i] = <uint8_t> (bits >> (8 * (size - 1 - i)))
    memcpy(target, stored, size)


cdef inline int add_number(Output output, char marker, uint64_t bits) except -1:
    reserve(output, 9)
    output.end[0] = marker
    store_big(output.end + 1, bits, item_size(marker))
    output.end += 1 + item_size(marker)
    return 0


cdef inline int add_length(Output output, int64_t length) except -1:
    # XGBoost reads lengths in no other width.
    return add_number(output, c"L", length)


cdef int add_binary_text(Output output, str value) except -1:
    cdef Py_ssize_t count
    cdef const char* text = PyUnicode_AsUTF8AndSize(value, &count)
    add_length(output, count)
    return output.add(text, count)


cdef int add_binary_span(Output output, Span span) except -1:
    cdef Py_ssize_t i, count = span.count, size = item_size(span.marker)
    cdef const uint8_t* data = span.data
    cdef char[4] head = [c"[", c"$", span.marker, c"#"]
    if not span.is_typed:
        output.add(b"[#", 2)
        add_length(output, count)
        for i in range(count):
            add_number(output, span.marker, load_integer(data + i * size, span.marker, False))
        return 0
    output.add(head, 4)
    add_length(output, count)
    if span.is_big_endian or size == 1:
        return output.add(<const char*> data, count * size)
    reserve(output, count * size)
    cdef char* target = output.end
    if size == 4:
        for i in range(count):
            store_big(target + 4 * i, <uint32_t> load_integer(data + 4 * i, c"l", False), 4)
    else:
        for i in range(count):
            store_big(target + 8 * i, load_integer(data + 8 * i, c"L", False), 8)
    output.end += count * size
    return 0


cdef int add_binary_trees(Output output, table) except -1:
    """Write the entries of a `TreeTable` without making them."""
    cdef list columns = []
    cdef bytes key, ending
    cdef Span whole, starts, part = make_span(table, NULL, 0, 0)
    cdef const int64_t* bounds
    cdef Py_ssize_t number
    cdef dict endings = {}  # Trees of one size share their parameters.
    for name, whole, starts in table.wholes:
        columns.append((bytes(dump_ubjson(name)[1:]), whole, starts))
    output.add(b"[#", 2)
    add_length(output, len(table))
    for number, parameters in enumerate(table.parameters):
        output.add(b"{", 1)
        add_binary_text(output, "id")
        add_number(output, c"L", number)
        for key, whole, starts in columns:
            bounds = <const int64_t*> starts.data + number
            part.data = whole.data + bounds[0] * item_size(whole.marker)
            part.count, part.marker = bounds[1] - bounds[0], whole.marker
            output.add(key, len(key))
            add_binary_span(output, part)
        if (ending := endings.get(id(parameters))) is None:
            ending = endings[id(parameters)] = bytes(dump_ubjson({"tree_param": parameters})[1:])
        output.add(ending, len(ending))
    return 0


cdef int add_binary(Output output, value) except -1:
    cdef float number
    cdef int32_t bits
    if type(value) is Span:
        add_binary_span(output, value)
    elif isinstance(value, str):
        output.add(b"S", 1)
        add_binary_text(output, value if type(value) is str else str(value))
    elif isinstance(value, dict):
        output.add(b"{", 1)
        for key, item in (<dict> value).items():
            add_binary_text(output, key if type(key) is str else str(key))
            add_binary(output, item)
        output.add(b"}", 1)
    elif type(value) is TreeTable:
        add_binary_trees(output, value)
    elif isinstance(value, list):
        output.add(b"[#", 2)
        add_length(output, len(value))
        for item in value:
            add_binary(output, item)
    elif cnp.PyArray_Check(value):
        add_binary_span(output, span_of(value))
    elif isinstance(value, (bytes, memoryview)):
        output.add(b"S", 1)
        add_length(output, (len(value) + 2) // 3 * 4)
        add_base64(output, value)
    elif value is None or value is True or value is False:
        output.add(b"Z" if value is None else (b"T" if value else b"F"), 1)
    elif callable(value):
        add_binary(output, value())
    elif isinstance(value, float):
        number = <float> <double> value
        memcpy(&bits, &number, 4)
        add_number(output, c"d", bits)
    else:
        add_number(output, c"L", <int64_t> value)
    return 0


cdef int add_dumped(Output output, value) except -1:
    # XGBoost leaves \u escapes undecoded, so all text goes out as UTF-8.
    cdef bytes text = json.dumps(value, ensure_ascii=False).encode()
    return output.add(text, len(text))


cdef int add_text(Output output, str value) except -1:
    cdef Py_ssize_t i, count
    cdef const char* text = PyUnicode_AsUTF8AndSize(value, &count)
    for i in range(count):
        if <uint8_t> text[i] < c" " or text[i] == c'"' or text[i] == c"\\":
            return add_dumped(output, value)
    output.add(b'"', 1)
    output.add(text, count)
    return output.add(b'"', 1)


cdef inline int close(Output output, Py_ssize_t n_items, const char* bracket) except -1:
    output.end -= n_items > 0  # the comma after the last item
    return output.add(bracket, 1)


cdef int add_span(Output output, Span span) except -1:
    cdef const uint8_t* item
    cdef double number
    cdef Py_ssize_t i
    output.add(b"[", 1)
    for i in range(span.count):
        reserve(output, NUMERAL_ROOM)
        item = span.data + i * item_size(span.marker)
        if not is_float(span.marker):
            output.end = write_integer(
                output.end, load_integer(item, span.marker, span.is_big_endian)
            )
        else:
            number = load_number(item, span.marker, span.is_big_endian)
            if span.marker == c"d" and isfinite(number):
                output.end = write_shortest(output.end, <float> number)
            else:
                add_dumped(output, number)
                reserve(output, 1)
        output.end[0] = c","
        output.end += 1
    return close(output, span.count, b"]")


cdef int add_json(Output output, value) except -1:
    if type(value) is Span:
        add_span(output, value)
    elif type(value) is str:
        add_text(output, value)
    elif isinstance(value, dict):
        output.add(b"{", 1)
        for key, item in value.items():
            add_text(output, str(key))
            output.add(b":", 1)
            add_json(output, item)
            output.add(b",", 1)
        close(output, len(value), b"}")
    elif isinstance(value, list) or type(value) is TreeTable:
        output.add(b"[", 1)
        for item in value:
            add_json(output, item)
            output.add(b",", 1)
        close(output, len(value), b"]")
    elif cnp.PyArray_Check(value):
        add_span(output, span_of(value))
    elif isinstance(value, (bytes, memoryview)):
        output.add(b'"', 1)
        add_base64(output, value)
        output.add(b'"', 1)
    elif callable(value):
        add_json(output, value())
    elif type(value) is int and abs(value) < 1 << 30:
        reserve(output, NUMERAL_ROOM)
        output.end = write_integer(output.end, value)
    else:
        add_dumped(output, value)
    return 0


def dump_ubjson(value):
    """Return a view of the bytes of a value."""
    cdef Output output = Output()
    add_binary(output, value)
    return output.written()


def dump_json(value):
    """Return a view of the bytes of a value. A float32 has its own shortest digits."""
    cdef Output output = Output()
    add_json(output, value)
    return output.written()


def stream(value, bint binary, write):
    """Pass a value's UBJSON or JSON to ``write``, in views that are valid only during the call."""
    cdef Stream output = Stream(write)
    if binary:
        add_binary(output, value)
    else:
        add_json(output, value)
    write(output.written())
