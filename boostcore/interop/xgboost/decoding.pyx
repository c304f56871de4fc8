"""Parsers of untrusted JSON, and of the part of UBJSON (https://ubjson.org) that XGBoost writes.

Both give dicts, lists, texts and numbers. Below the key "trees" or "weights", a list of numbers is
a `Span` instead, and elsewhere a typed list is an array. The long text that holds our own nodes is
a span of its bytes too. Every item takes at least one byte, so time and memory grow with the length
of the data alone.
"""

cimport cython
cimport numpy as cnp
from cpython.bytes cimport PyBytes_AS_STRING, PyBytes_FromStringAndSize
from cpython.unicode cimport PyUnicode_AsUTF8AndSize, PyUnicode_DecodeUTF8
from libc.math cimport INFINITY, NAN, fabs
from libc.stdint cimport INT32_MAX, int32_t, uint8_t, uint32_t, uint64_t
from libc.string cimport memchr, memcmp, memcpy

from boostcore.interop.numerals cimport Output, read_numeral, reserve
from boostcore.interop.xgboost.spans cimport (
    Span, is_float, item_size, load_integer, load_number, make_span,
)

import json
import re

import numpy as np

cnp.import_array()

cdef enum:
    MAX_DEPTH = 32
    SHORT_TEXT = 24  # texts up to this length are remembered, since every tree repeats its keys
    REMEMBERED = 1024

# XGBoost writes a backslash before a "u" unescaped, and uses \u itself only for control characters.
cdef object ESCAPE = re.compile(rb"\\(?:(u(?!00[01][0-9a-f]))|.)", re.DOTALL)
cdef frozenset KEYS_OF_SPANS = frozenset(["trees", "weights"])
cdef frozenset KEYS_OF_LONG_TEXTS = frozenset(["boostcore_residuals", "boostcore_model"])
cdef str TRUNCATED = "it is truncated, or declares an impossible length"


cdef class Reader:
    """The place in the data, and what the two parsers share."""

    cdef object data
    cdef const char* start
    cdef const char* at
    cdef const char* end
    cdef list texts
    cdef Output numbers  # those of the list that is being read, as doubles
    cdef bint has_floats

    def __cinit__(self, data not None):
        self.data, self.texts = np.frombuffer(data, np.uint8), [""] * REMEMBERED
        self.numbers = Output()
        self.start = self.at = <const char*> cnp.PyArray_DATA(self.data)
        self.end = self.start + len(self.data)

    @cython.final
    cdef Py_ssize_t position(self) noexcept:
        return self.at - self.start

    @cython.final
    cdef inline bint skip(self, char marker) noexcept:
        cdef bint found = self.at < self.end and self.at[0] == marker
        self.at += found
        return found

    @cython.final
    cdef str text_of(self, const char* start, Py_ssize_t count):
        cdef Py_ssize_t i, known_count
        cdef uint32_t slot = 0
        if count > SHORT_TEXT:
            return PyUnicode_DecodeUTF8(start, count, NULL)
        for i in range(count):
            slot = slot * 31 + <uint8_t> start[i]
        cdef str text = self.texts[slot % REMEMBERED]
        cdef const char* known = PyUnicode_AsUTF8AndSize(text, &known_count)
        if known_count != count or memcmp(known, start, count):
            text = self.texts[slot % REMEMBERED] = PyUnicode_DecodeUTF8(start, count, NULL)
        return text

    @cython.final
    cdef inline int collect(self, double value, bint is_whole) except -1:
        """Add a number to the list, or return 0 for an integer that a span would not hold."""
        reserve(self.numbers, sizeof(double))
        memcpy(self.numbers.end, &value, sizeof(double))
        self.numbers.end += sizeof(double)
        self.has_floats |= not is_whole
        return not is_whole or fabs(value) <= INT32_MAX

    @cython.final
    cdef Span collected(self):
        cdef const double* values = <const double*> self.numbers.start
        cdef Py_ssize_t i, count = <const double*> self.numbers.end - values
        owner = PyBytes_FromStringAndSize(NULL, 4 * count)
        cdef void* target = PyBytes_AS_STRING(owner)
        for i in range(count):
            if self.has_floats:
                (<float*> target)[i] = <float> values[i]
            else:
                (<int32_t*> target)[i] = <int32_t> values[i]
        cdef Span span = make_span(owner, target, count, c"d" if self.has_floats else c"l")
        span.is_typed = False
        return span


@cython.final
cdef class BinaryReader(Reader):
    cdef inline const uint8_t* take(self, Py_ssize_t count) except NULL:
        if count > self.end - self.at:
            raise ValueError(TRUNCATED)
        self.at += count
        return <const uint8_t*> self.at - count

    cdef Py_ssize_t length(self, int item_bytes) except -1:
        cdef char marker = self.take(1)[0]
        cdef int size = item_size(marker)
        if size == 0 or is_float(marker):
            raise ValueError(f"byte {self.position() - 1} does not begin a length")
        cdef uint64_t length = load_integer(self.take(size), marker, True)
        length &= <uint64_t> -1 >> (64 - 8 * size)
        if length > <uint64_t> (self.end - self.at) // item_bytes:
            raise ValueError(TRUNCATED)
        return length

    cdef str text(self):
        cdef Py_ssize_t count = self.length(1)
        return self.text_of(<const char*> self.take(count), count)

    cdef object value(self, int depth, bint as_spans):
        cdef dict mapping
        cdef Py_ssize_t count
        if depth > MAX_DEPTH:
            raise ValueError("it is nested too deeply")
        cdef char marker = self.take(1)[0]
        if marker == c"{":
            mapping = {}
            while not self.skip(c"}"):
                key = self.text()
                if not as_spans and key in KEYS_OF_LONG_TEXTS and self.skip(c"S"):
                    count = self.length(1)
                    mapping[key] = make_span(self.data, self.take(count), count, c"U")
                else:
                    mapping[key] = self.value(depth + 1, as_spans or key in KEYS_OF_SPANS)
            return mapping
        if marker == c"[":
            return self.typed_list(as_spans) if self.skip(c"$") else self.items(depth + 1, as_spans)
        if marker == c"S":
            return self.text()
        if is_float(marker):
            return load_number(self.take(item_size(marker)), marker, True)
        if item_size(marker):
            return load_integer(self.take(item_size(marker)), marker, True)
        if marker == c"T" or marker == c"F":
            return marker == c"T"
        if marker != c"Z":
            raise ValueError(f"byte {self.position() - 1} does not begin a value")

    cdef object typed_list(self, bint as_span):
        cdef char marker = self.take(1)[0]
        if item_size(marker) == 0 or not self.skip(c"#"):
            raise ValueError(f"the typed array at byte {self.position()} does not hold numbers")
        cdef Py_ssize_t count = self.length(item_size(marker))
        cdef Span span = make_span(self.data, self.take(count * item_size(marker)), count, marker)
        span.is_big_endian = True
        return span if as_span else span.to_array()

    cdef object items(self, int depth, bint as_spans):
        cdef list items = []
        cdef Py_ssize_t count
        if not self.skip(c"#"):
            while not self.skip(c"]"):
                items.append(self.value(depth, as_spans))
            return items
        count = self.length(1)
        cdef const char* start = self.at
        if as_spans and count and self.only_numbers(count):
            return self.collected()
        self.at = start
        return [self.value(depth, as_spans) for _ in range(count)]

    cdef int only_numbers(self, Py_ssize_t count) except -1:
        cdef char marker
        self.numbers.end, self.has_floats = self.numbers.start, False
        for _ in range(count):
            marker = self.take(1)[0]
            if item_size(marker) == 0 or not self.collect(
                load_number(self.take(item_size(marker)), marker, True), not is_float(marker)
            ):
                return False
        return True


@cython.final
cdef class TextReader(Reader):
    cdef int fail(self, str expected) except -1:
        raise ValueError(
            f"the model is not valid JSON: expecting {expected} at byte {self.position()}"
        )

    cdef inline void skip_blanks(self) noexcept:
        while self.at < self.end and self.at[0] <= c" " and self.at[0] in b" \n\r\t":
            self.at += 1

    cdef inline bint meets(self, char marker) noexcept:
        self.skip_blanks()
        return self.skip(marker)

    cdef bint skip_word(self, bytes word) noexcept:
        if self.end - self.at < len(word) or memcmp(self.at, <const char*> word, len(word)):
            return False
        self.at += len(word)
        return True

    cdef object text(self, bint as_span):
        """Read a text whose opening quote has been passed."""
        cdef const char* start = self.at
        cdef const char* stop = <const char*> memchr(start, c'"', self.end - start)
        if stop != NULL and memchr(start, c"\\", stop - start) == NULL:
            self.at = stop + 1
            if as_span:
                return make_span(self.data, start, stop - start, c"U")
            return self.text_of(start, stop - start)
        while not self.skip(c'"'):
            self.skip(c"\\")
            if self.at == self.end:
                self.fail("the end of a text")
            self.at += 1
        quoted = ESCAPE.sub(mend_escape, (start - 1)[: self.at - start + 1])
        try:
            return json.loads(quoted.decode(), strict=False)
        except json.JSONDecodeError:
            self.at = start
            self.fail("a text with known escapes")

    cdef inline int number(self, double* value, bint* is_whole) except -1:
        """Read a number, if one comes next."""
        cdef const char* start = self.at
        self.at = read_numeral(start, self.end, value, is_whole)
        if self.at != start:
            if value[0] != value[0]:
                value[0] = float(start[: self.at - start])
            return True
        is_whole[0] = False
        if self.skip_word(b"NaN"):
            value[0] = NAN
        elif self.skip_word(b"Infinity") or self.skip_word(b"-Infinity"):
            value[0] = -INFINITY if start[0] == c"-" else INFINITY
        return self.at != start

    cdef object value(self, int depth, bint as_spans):
        cdef double number
        cdef bint is_whole
        if depth > MAX_DEPTH:
            raise ValueError("the model is nested too deeply")
        if self.meets(c"{"):
            return self.mapping(depth + 1, as_spans)
        if self.skip(c"["):
            return self.items(depth + 1, as_spans)
        if self.skip(c'"'):
            return self.text(False)
        cdef const char* start = self.at
        if self.number(&number, &is_whole):
            return int(start[: self.at - start]) if is_whole else <object> number
        if self.skip_word(b"true") or self.skip_word(b"false"):
            return start[0] == c"t"
        if not self.skip_word(b"null"):
            self.fail("a value")

    cdef dict mapping(self, int depth, bint as_spans):
        cdef dict mapping = {}
        while not self.meets(c"}"):
            if mapping and not self.skip(c","):
                self.fail("',' or '}'")
            if not self.meets(c'"'):
                self.fail("a name in double quotes")
            key = self.text(False)
            if not self.meets(c":"):
                self.fail("':'")
            if not as_spans and key in KEYS_OF_LONG_TEXTS and self.meets(c'"'):
                mapping[key] = self.text(True)
            else:
                mapping[key] = self.value(depth, as_spans or key in KEYS_OF_SPANS)
        return mapping

    cdef object items(self, int depth, bint as_spans):
        cdef const char* start = self.at
        if as_spans and self.only_numbers():
            return self.collected()
        cdef list items = []
        self.at = start
        while not self.meets(c"]"):
            if items and not self.skip(c","):
                self.fail("',' or ']'")
            items.append(self.value(depth, as_spans))
        return items

    cdef int only_numbers(self) except -1:
        """Read a list that holds at least one number, and nothing else."""
        cdef double number
        cdef bint is_whole
        self.numbers.end, self.has_floats = self.numbers.start, False
        while True:
            self.skip_blanks()
            if not (self.number(&number, &is_whole) and self.collect(number, is_whole)):
                return False
            if not self.meets(c","):
                return self.skip(c"]")


def mend_escape(found):
    return rb"\\u" if found[1] else found[0]


def load_ubjson(data not None):
    """Return the value that ``data`` holds, or raise ValueError."""
    cdef BinaryReader reader = BinaryReader(data)
    value = reader.value(0, False)
    if reader.at != reader.end:
        raise ValueError("it has bytes after its end")
    return value


def load_json(data not None):
    """Return the value that ``data`` holds, or raise ValueError."""
    cdef TextReader reader = TextReader(data)
    value = reader.value(0, False)
    reader.skip_blanks()
    if reader.at != reader.end:
        reader.fail("nothing more")
    return value
