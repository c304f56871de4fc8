cdef class PendingGradients:
    cdef readonly object gradients
    cdef readonly object hessians
    cdef bint is_cheap  # whether to derive a block again is quicker than to fetch it

    cdef void fill(self, Py_ssize_t start, Py_ssize_t count) noexcept nogil
    cdef void prepare(self, Py_ssize_t start, Py_ssize_t count) noexcept nogil
    cdef bint derive(
        self, Py_ssize_t output, Py_ssize_t start, Py_ssize_t count, double* gradients,
        double* hessians,
    ) noexcept nogil
