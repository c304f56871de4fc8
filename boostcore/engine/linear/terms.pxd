from libc.stdint cimport int32_t


# A term's values keep the precision of their column. `Term.is_double` says which member to read.
cdef union TermValues:
    double* doubles
    float* floats


# One column of the design matrix, dense or sparse.
cdef struct Term:
    Py_ssize_t size  # the number of stored values
    int32_t* rows  # ascending; NULL where every row has a value
    TermValues values
    bint is_double


cdef class LinearTerms:
    cdef Term* terms
    cdef readonly Py_ssize_t n_terms
    cdef readonly Py_ssize_t n_rows
    cdef readonly object infinite_feature
    cdef tuple buffers
