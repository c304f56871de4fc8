"""One pass over nested lists, which finds text before NumPy would widen every cell to hold it."""

cimport numpy as cnp

cnp.import_array()

cdef enum:
    DEEPEST = 3  # rows, cells and the items of a cell, below which nothing is accepted anyway


def holds_text(data):
    """Tell whether a list or tuple has text in it, or in the lists and arrays that it holds."""
    return has_text(data, DEEPEST)


cdef bint has_text(items, int depth) except -1:
    for item in items:
        if type(item) is float or type(item) is int:
            continue
        if isinstance(item, (str, bytes)):
            return True
        if isinstance(item, (list, tuple)):
            if depth > 1 and has_text(item, depth - 1):
                return True
        elif cnp.PyArray_Check(item) and cnp.PyArray_ISSTRING(item):
            return True
    return False
