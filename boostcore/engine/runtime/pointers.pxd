# The checked step from a NumPy array to the raw pointer that a kernel reads.

cimport numpy as cnp


cdef inline void* address(cnp.ndarray array, int dtype, Py_ssize_t size) except? NULL:
    """Return the data of a C-contiguous array of `size` items, or NULL for None.

    Kernels index raw pointers, so this check is what keeps a wrong array from reaching them.
    """
    if array is None:
        return NULL
    if not (
        cnp.PyArray_EquivTypenums(cnp.PyArray_TYPE(array), dtype)
        and cnp.PyArray_ISCARRAY_RO(array)
        and cnp.PyArray_SIZE(array) == size
    ):
        raise ValueError("the engine was given an array of the wrong size, type or layout")
    return cnp.PyArray_DATA(array)
