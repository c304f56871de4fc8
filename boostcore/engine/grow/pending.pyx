"""Gradients that are computed in the builder's own first pass over the rows."""


cdef class PendingGradients:
    """A loss's arrays of derivatives, and the means to fill them from the current scores.

    The builder then quantises each block of rows while it is still in the cache. For a large table
    it may not fill the arrays at all, and derive each block when it is needed.

    Attributes
    ----------
    gradients : ndarray of shape (outputs, rows)
    hessians : ndarray or None
        As `TreeBuilder.grow` takes them.
    """

    cdef void fill(self, Py_ssize_t start, Py_ssize_t count) noexcept nogil:
        """Write every output's derivatives for these rows, of which there are at most a block."""

    cdef void prepare(self, Py_ssize_t start, Py_ssize_t count) noexcept nogil:
        """In place of `fill`, keep what `derive` needs of the other outputs' present scores."""

    cdef bint derive(
        self, Py_ssize_t output, Py_ssize_t start, Py_ssize_t count, double* gradients,
        double* hessians,
    ) noexcept nogil:
        """Write what `fill` would for one output, and tell whether that includes the hessians."""
        return False
