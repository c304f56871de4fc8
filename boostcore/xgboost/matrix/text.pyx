"""The numbers in LIBSVM and CSV text. Python reads those that are not plain, such as "nan"."""

from libc.math cimport NAN
from libc.stdint cimport int64_t
from libc.string cimport memcmp, memcpy

from boostcore.interop.numerals cimport Output, read_numeral, reserve

import numpy as np


cdef inline bint ends_line(char letter) noexcept:
    return letter == c"\n" or letter == c"\r"


cdef inline bint is_blank(char letter) noexcept:
    return letter == c" " or letter == c"\t" or letter == c"\v" or letter == c"\f"


cdef inline const char* skip_blanks(const char* at, const char* end) noexcept:
    while at < end and is_blank(at[0]):
        at += 1
    return at


cdef inline bint ends_word(const char* at, const char* end) noexcept:
    return at == end or is_blank(at[0]) or ends_line(at[0]) or at[0] == c"#"


cdef inline int add_word(Output output, const void* word) except -1:
    reserve(output, 8)
    memcpy(output.end, word, 8)
    output.end += 8
    return 0


cdef object as_array(Output output, dtype):
    return np.frombuffer(output.written(), dtype)


cdef const char* read_part(
    const char* at, const char* end, Output output, bint is_first, bint is_integer
) except NULL:
    """Add the part of a word before its colon, or the rest, which is 1 if it is empty."""
    cdef double value
    cdef bint is_whole
    cdef int64_t whole
    cdef const char* stop = read_numeral(at, end, &value, &is_whole)
    cdef bint is_plain = stop != at and value == value
    while not (ends_word(stop, end) or (is_first and stop[0] == c":")):
        stop, is_plain = stop + 1, False
    if is_integer:
        if is_plain and is_whole and stop - at < 16:
            whole = <int64_t> value
        else:
            whole = int(at[: stop - at])
        add_word(output, &whole)
    else:
        if not is_plain:
            value = float(at[: stop - at]) if is_first or stop != at else 1.0
        add_word(output, &value)
    return stop + (is_first and stop < end and stop[0] == c":")


def read_libsvm(bytes data not None):
    """Read lines of ``label[:weight] [qid:n] index:value ...``.

    Returns the labels, weights and queries, and the starts, indices and values of a sparse matrix.
    """
    cdef Output labels = Output(), weights = Output(), queries = Output()
    cdef Output starts = Output(), indices = Output(), values = Output()
    cdef const char* at = data
    cdef const char* end = at + len(data)
    cdef int64_t count = 0
    add_word(starts, &count)
    while at < end:
        at = skip_blanks(at, end)
        if not ends_word(at, end):
            at = read_part(at, end, labels, True, False)
            at = skip_blanks(read_part(at, end, weights, False, False), end)
            if end - at >= 4 and memcmp(at, b"qid:", 4) == 0:
                at = skip_blanks(read_part(at + 4, end, queries, False, True), end)
            while not ends_word(at, end):
                at = read_part(at, end, indices, True, True)
                at = skip_blanks(read_part(at, end, values, False, False), end)
                count += 1
            add_word(starts, &count)
        while at < end and not ends_line(at[0]):
            at += 1
        at += at < end
    return (
        as_array(labels, np.float64), as_array(weights, np.float64), as_array(queries, np.int64),
        as_array(starts, np.int64), as_array(indices, np.int64), as_array(values, np.float64),
    )


cdef inline bint ends_cell(const char* at, const char* end, bytes separator) noexcept:
    if at == end or ends_line(at[0]):
        return True
    if at[0] != (<const char*> separator)[0] or end - at < len(separator):
        return False
    return len(separator) == 1 or memcmp(at, <const char*> separator, len(separator)) == 0


def read_csv(bytes data not None, bytes separator not None):
    """Return the cells of the lines that are not blank. An empty cell is NaN."""
    cdef Output cells = Output()
    cdef const char* at = data
    cdef const char* end = at + len(data)
    cdef const char* stop
    cdef Py_ssize_t count, width = 0
    cdef double value
    cdef bint is_whole
    if not separator or set(separator) & set(b"0123456789.eE+-"):
        raise ValueError(f"{separator.decode()!r} cannot separate numbers")
    while at < end:
        stop = skip_blanks(at, end)
        count = 0
        while count or not (stop == end or ends_line(stop[0])):
            stop = read_numeral(at, end, &value, &is_whole)
            if stop == at or value != value or not ends_cell(stop, end, separator):
                while not ends_cell(stop, end, separator):
                    stop += 1
                value = NAN if skip_blanks(at, stop) == stop else float(at[: stop - at])
            add_word(cells, &value)
            count += 1
            if stop == end or ends_line(stop[0]):
                break
            at = stop + len(separator)
        if count and width and count != width:
            raise ValueError("its lines differ in their number of values")
        width, at = width or count, stop + (stop < end)
    if width == 0:
        raise ValueError("it has no lines")
    return as_array(cells, np.float64).reshape(-1, width)
