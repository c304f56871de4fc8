from libc.stdint cimport int32_t


cdef struct Term:
    Py_ssize_t size  # the number of stored values
    int32_t* rows  # ascending; NULL where every row has a value
    void* values
    bint is_double


cdef class LinearTerms:
    cdef Term* terms
    cdef readonly Py_ssize_t n_terms
    cdef readonly Py_ssize_t n_rows
    cdef readonly object infinite_feature
    cdef tuple buffers
