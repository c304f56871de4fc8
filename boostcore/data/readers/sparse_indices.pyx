"""One pass over the index arrays of CSR or CSC, to tell whether they can be read as they are."""

cimport numpy as cnp
from libc.stdint cimport int32_t, int64_t

cnp.import_array()

ctypedef fused Index:
    int32_t
    int64_t


def is_canonical(starts, indices, Py_ssize_t n_lines, Py_ssize_t line_length):
    """Tell whether the lines cover all the indices, and each line's rise within its length.

    Anything but two contiguous arrays of one of SciPy's index types gives False.
    """
    cdef int width = index_width(starts)
    if not width or width != index_width(indices) or n_lines < 0 or len(starts) != n_lines + 1:
        return False
    cdef const void* lines = cnp.PyArray_DATA(starts)
    cdef const void* entries = cnp.PyArray_DATA(indices)
    cdef Py_ssize_t count = len(indices)
    cdef bint result
    with nogil:
        if width == 4:
            result = rise(<const int32_t*> lines, <const int32_t*> entries, n_lines, line_length,
                          count)
        else:
            result = rise(<const int64_t*> lines, <const int64_t*> entries, n_lines, line_length,
                          count)
    return result


cdef int index_width(array) noexcept:
    if not (
        cnp.PyArray_CheckExact(array)
        and cnp.PyArray_NDIM(array) == 1
        and cnp.PyArray_ISCARRAY_RO(array)
        and cnp.PyArray_ISSIGNED(array)
    ):
        return 0
    cdef int width = cnp.PyArray_ITEMSIZE(array)
    return width if width in (4, 8) else 0


cdef bint rise(
    const Index* starts,
    const Index* indices,
    Py_ssize_t n_lines,
    Py_ssize_t line_length,
    Py_ssize_t count,
) noexcept nogil:
    cdef Py_ssize_t line, entry, start = 0, stop
    cdef int falls
    if starts[0] != 0:
        return False
    for line in range(n_lines):
        stop = starts[line + 1]
        if not start <= stop <= count:
            return False
        if start < stop:
            falls = 0
            for entry in range(start + 1, stop):
                falls |= indices[entry] <= indices[entry - 1]
            if falls or indices[start] < 0 or indices[stop - 1] >= line_length:
                return False
        start = stop
    return start == count
