"""The lists of numbers in a document's trees.

A large model has tens of thousands of them. A `Span` only points into the file, or into an array
that runs through all trees, so it costs far less than an array of its own.
"""

cimport cython
cimport numpy as cnp
from libc.stdint cimport INT32_MAX, INT32_MIN

from boostcore.engine.runtime.intrinsics cimport prefetch
from boostcore.engine.runtime.pointers cimport as_int64s

import numpy as np

cnp.import_array()

cdef enum:
    CHUNK = 512
    SPANS_AHEAD = 3  # Lists are short and far apart, so the processor cannot foresee the next.
    MOST_FETCHED = 1024

cdef dict TYPES = {"i": "i1", "U": "u1", "I": "i2", "l": "i4", "L": "i8", "d": "f4", "D": "f8"}
cdef dict MARKERS = {np.dtype(name): ord(marker) for marker, name in TYPES.items() if marker != "I"}


@cython.final
@cython.no_gc
@cython.freelist(16)
cdef class Span:
    """Numbers of one type in memory that another object owns."""

    def __len__(self):
        return self.count

    def to_array(self):
        """Return a copy of the numbers."""
        dtype = np.dtype(TYPES[chr(self.marker)])
        stored = (<const char*> self.data)[: self.count * dtype.itemsize]
        order = ">" if self.is_big_endian else "="
        return np.frombuffer(stored, dtype.newbyteorder(order)).astype(dtype)


cdef Span make_span(object owner, const void* data, Py_ssize_t count, char marker):
    cdef Span span = Span.__new__(Span)
    span.owner, span.data, span.count, span.marker = owner, <const uint8_t*> data, count, marker
    span.is_typed = True
    return span


cdef Span span_of(object array):
    cdef cnp.ndarray flat = np.ascontiguousarray(array, "i4" if array.dtype == "i2" else None)
    return make_span(flat, cnp.PyArray_DATA(flat), flat.size, MARKERS[flat.dtype])


cdef inline void load_all(
    const uint8_t* data, Py_ssize_t count, char marker, bint is_big_endian, double* values
) noexcept:
    cdef Py_ssize_t i
    for i in range(count):
        values[i] = load_number(data + i * item_size(marker), marker, is_big_endian)


cdef void read_doubles(Span span, Py_ssize_t start, Py_ssize_t count, double* values) noexcept:
    cdef const uint8_t* data = span.data + start * item_size(span.marker)
    # With a constant type, each common case becomes a loop of its own.
    if span.marker == c"l":
        load_all(data, count, c"l", span.is_big_endian, values)
    elif span.marker == c"d":
        load_all(data, count, c"d", span.is_big_endian, values)
    elif span.marker == c"U":
        load_all(data, count, c"U", False, values)
    else:
        load_all(data, count, span.marker, span.is_big_endian, values)


cdef inline void copy_words(Span span, uint32_t* target) noexcept:
    cdef const uint8_t* data = span.data
    cdef Py_ssize_t i, count = span.count
    if not span.is_big_endian:
        memcpy(target, data, 4 * count)
        return
    for i in range(count):
        target[i] = load_big_32(data + 4 * i)


cdef void convert(Span span, bint is_whole, int dtype, char* target) noexcept:
    cdef double[CHUNK] values
    cdef Py_ssize_t i, count, start = 0
    if dtype != cnp.NPY_FLOAT64 and span.marker == (c"l" if dtype == cnp.NPY_INT32 else c"d"):
        copy_words(span, <uint32_t*> target)
        return
    cdef const uint8_t* flags = span.data
    if dtype == cnp.NPY_INT32 and span.marker == c"U":
        for i in range(span.count):
            (<int32_t*> target)[i] = flags[i]
        return
    while start < span.count:
        count = min(span.count - start, <Py_ssize_t> CHUNK)
        read_doubles(span, start, count, values)
        if dtype == cnp.NPY_INT32:
            for i in range(count):
                (<int32_t*> target)[start + i] = <int32_t> max(min(values[i], INT32_MAX), INT32_MIN)
        elif dtype == cnp.NPY_FLOAT32:
            for i in range(count):
                (<float*> target)[start + i] = <float> values[i]
        else:
            for i in range(count):
                (<double*> target)[start + i] = values[i] if is_whole else <float> values[i]
        start += count


cdef inline void fetch(Span span) noexcept:
    cdef Py_ssize_t line, size = span.count * item_size(span.marker)
    for line in range(min(size, <Py_ssize_t> MOST_FETCHED) // 64 + 1):
        prefetch(span.data + 64 * line)


def gather(list entries not None, dict keys not None, dtype, checked):
    """Join the lists that each entry has under some keys.

    Parameters
    ----------
    entries : list of dict
    keys : dict
        For each key, whether its numbers are integers. Others are rounded to float32.
    dtype : dtype
        Float32, float64, or int32, to whose range integers are clipped.
    checked : callable
        Given an entry's number and a key, it returns the array of a value that is no span of the
        right kind, or raises.

    Returns
    -------
    values : ndarray
    counts : ndarray of int64
        The length of each list in turn, or -1 where an entry lacks the key.
    """
    counts = np.full(len(entries) * len(keys), -1, np.int64)
    cdef int64_t* sizes = as_int64s(counts, len(counts))
    cdef Py_ssize_t number, total = 0
    cdef list found = [], kinds = []
    cdef dict entry
    cdef Span span
    for number, entry in enumerate(entries):
        for key, is_whole in keys.items():
            value = entry.get(key, entries)
            if type(value) is list and not value:
                sizes[0] = 0
            elif value is not entries:
                if type(value) is not Span or (is_whole and is_float((<Span> value).marker)):
                    value = span_of(checked(number, key))
                span = value
                found.append(span)
                kinds.append(is_whole)
                sizes[0], total = span.count, total + span.count
            sizes += 1
    cdef cnp.ndarray values = np.empty(total, dtype)
    cdef char* target = <char*> cnp.PyArray_DATA(values)
    for number, span in enumerate(found):
        if number + SPANS_AHEAD < len(found):
            fetch(<Span> found[number + SPANS_AHEAD])
        convert(span, kinds[number], cnp.PyArray_TYPE(values), target)
        target += span.count * cnp.PyArray_ITEMSIZE(values)
    return values, counts


@cython.final
cdef class TreeTable:
    """The entries of trees that are about to be written. Each is made only when it is asked for.

    Parameters
    ----------
    columns : dict
        For each key, an array that runs through all trees, and where each tree's stretch starts.
    parameters : list of dict
        Each tree's ``tree_param``.

    Attributes
    ----------
    wholes : list of tuple
        Each key, with the spans of its array and of its starts.
    """

    cdef readonly dict columns
    cdef readonly list parameters, wholes
    cdef dict blank

    def __cinit__(self, dict columns not None, list parameters not None):
        self.columns, self.parameters, self.wholes = columns, parameters, []
        self.blank = dict.fromkeys(["id", *columns, "tree_param"])
        for key, (values, starts) in columns.items():
            as_int64s(starts, len(parameters) + 1)
            if starts[0] < 0 or (np.diff(starts, append=values.size) < 0).any():
                raise ValueError("the stretches do not lie within the array")
            self.wholes.append((key, span_of(values), span_of(starts)))

    def __len__(self):
        return len(self.parameters)

    def __getitem__(self, Py_ssize_t number):
        cdef Span whole, starts
        cdef const int64_t* bounds
        if not 0 <= number < len(self.parameters):
            raise IndexError(number)
        cdef dict entry = self.blank.copy()
        entry["id"], entry["tree_param"] = number, self.parameters[number]
        for key, whole, starts in self.wholes:
            bounds = <const int64_t*> starts.data + number
            entry[key] = make_span(
                whole.owner, whole.data + bounds[0] * item_size(whole.marker),
                bounds[1] - bounds[0], whole.marker,
            )
        return entry
