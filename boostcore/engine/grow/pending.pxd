cdef class PendingGradients:
    cdef readonly object gradients
    cdef readonly object hessians

    cdef void fill(self, Py_ssize_t start, Py_ssize_t count) noexcept nogil
