from libc.stdint cimport int64_t

cdef enum:
    NUMERAL_ROOM = 32  # no function below writes more bytes
    GROWTH = 4  # room that is never written costs nothing, but a copy does


# Bytes that are written one after another. `reserve` must come before each write at `end`.
cdef class Output:
    cdef object array
    cdef char* start
    cdef char* end
    cdef char* limit

    cdef int grow(self, Py_ssize_t count) except -1
    cdef int add(self, const char* data, Py_ssize_t count) except -1
    cdef object written(self)


cdef inline int reserve(Output output, Py_ssize_t count) except -1:
    return output.grow(count) if count > output.limit - output.end else 0


cdef const char* read_numeral(
    const char* text, const char* end, double* value, bint* is_whole
) noexcept nogil
cdef char* write_integer(char* text, int64_t value) noexcept
cdef char* write_general(char* text, double value, int precision) except NULL
cdef char* write_shortest(char* text, float value) noexcept
