from libc.stdint cimport int32_t, int64_t

from boostcore.engine.grow.state cimport Growth
from boostcore.engine.hist.layout cimport BinnedLayout


# A node that is summed from its rows, and the sibling that follows from it.
cdef struct Build:
    int32_t node
    int32_t target  # or NONE, if only its sibling is searched
    int32_t sibling  # or NONE
    int32_t sibling_target
    int64_t* stored  # where to keep its histogram, or NULL
    int64_t* parent  # the parent's stored histogram, or NULL
    bint keeps_sibling  # in the parent's place


cdef struct Worker:
    const Growth* growth
    const BinnedLayout* layout
    const int32_t* places  # each feature's place in the tree's draw
    int64_t* scratch
    int thread


cdef size_t worker_scratch_bytes(const BinnedLayout* layout, Py_ssize_t words) noexcept nogil
cdef size_t stored_bytes(
    const BinnedLayout* layout, Py_ssize_t words, const int64_t* parent
) noexcept nogil
cdef void open_stored(
    const BinnedLayout* layout, Py_ssize_t words, int64_t* stored, const int64_t* parent
) noexcept nogil
cdef void search_column(
    const Worker* worker, const Build* build, Py_ssize_t column, int64_t* sums
) noexcept nogil
cdef void clear_sparse(
    const Worker* worker, const Build* build, Py_ssize_t group, int64_t* sums
) noexcept nogil
cdef void search_sparse(
    const Worker* worker, const Build* build, Py_ssize_t group, const int64_t* sums
) noexcept nogil
