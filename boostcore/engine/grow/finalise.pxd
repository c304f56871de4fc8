from libc.stdint cimport int32_t

from boostcore.engine.grow.grower cimport Grower
from boostcore.engine.runtime.buffers cimport Buffer


cdef struct Finish:
    double learning_rate
    double prune_gain
    double prune_complexity


# A finished tree, as the arrays of `Trees`.
cdef struct Harvest:
    Buffer nodes
    Buffer values
    Buffer categories
    Buffer work
    Py_ssize_t n_nodes
    Py_ssize_t n_categories


cdef bint harvest_tree(Grower grower, const Finish* finish, Harvest* tree) noexcept nogil
cdef bint report_rows(Grower grower, Harvest* tree, double* scores, int32_t* leaves) noexcept nogil
cdef void release_harvest(Harvest* tree) noexcept nogil
