from libc.stdint cimport int32_t, int64_t, uint8_t

from boostcore.engine.grow.state cimport Growth
from boostcore.engine.hist.layout cimport BinnedLayout


# A node whose histogram is built from its rows, and the sibling that gets its own by subtraction.
cdef struct NodeBuild:
    int32_t node
    int32_t search  # its index in `Growth.searches`, or NONE if only its sibling is searched
    int32_t sibling  # or NONE
    int32_t sibling_search
    int64_t* stored  # where to keep its histogram, or NULL
    int64_t* parent  # the parent's stored histogram, or NULL
    bint keeps_sibling  # whether the sibling's histogram overwrites the parent's


# What one thread needs to search histograms.
cdef struct ScanWorker:
    const Growth* growth
    const BinnedLayout* layout
    const int32_t* places  # each feature's place in the tree's draw
    uint8_t* in_use  # (nodes, stored features): whether children may try one. NULL if always
    int64_t* scratch
    int thread


cdef size_t worker_scratch_bytes(const BinnedLayout* layout, Py_ssize_t words) noexcept nogil
cdef size_t stored_bytes(
    const BinnedLayout* layout, Py_ssize_t words, const int64_t* parent
) noexcept nogil
cdef void open_stored(
    const BinnedLayout* layout, Py_ssize_t words, int64_t* stored, const int64_t* parent
) noexcept nogil
cdef void add_remote_sums(
    int64_t* sums, const int64_t* more, Py_ssize_t size, Py_ssize_t ahead
) noexcept nogil
cdef void search_column(
    const ScanWorker* worker, const NodeBuild* build, Py_ssize_t column, int64_t* sums
) noexcept nogil
cdef void clear_sparse(
    const ScanWorker* worker, const NodeBuild* build, Py_ssize_t group, int64_t* sums
) noexcept nogil
cdef void search_sparse(
    const ScanWorker* worker, const NodeBuild* build, Py_ssize_t group, const int64_t* sums
) noexcept nogil
