# The checked step from a NumPy array to the raw pointer that a kernel reads. The `as_` functions
# pair a C type with its dtype. For any other type, cast the result of `address`.

cimport numpy as cnp
from libc.stdint cimport int32_t, int64_t, uint8_t, uint64_t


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


cdef inline double* as_doubles(cnp.ndarray array, Py_ssize_t size) except? NULL:
    return <double*> address(array, cnp.NPY_FLOAT64, size)


cdef inline int32_t* as_int32s(cnp.ndarray array, Py_ssize_t size) except? NULL:
    return <int32_t*> address(array, cnp.NPY_INT32, size)


cdef inline int64_t* as_int64s(cnp.ndarray array, Py_ssize_t size) except? NULL:
    return <int64_t*> address(array, cnp.NPY_INT64, size)


cdef inline uint64_t* as_uint64s(cnp.ndarray array, Py_ssize_t size) except? NULL:
    return <uint64_t*> address(array, cnp.NPY_UINT64, size)


cdef inline uint8_t* as_bools(cnp.ndarray array, Py_ssize_t size) except? NULL:
    return <uint8_t*> address(array, cnp.NPY_BOOL, size)
