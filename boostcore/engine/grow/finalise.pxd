from libc.stdint cimport int32_t

from boostcore.engine.base.node cimport Node
from boostcore.engine.grow.grower cimport Grower
from boostcore.engine.runtime.buffers cimport Arena


# The fields of `TreeSettings` that act after a tree has grown.
cdef struct FinaliseSettings:
    double learning_rate
    double prune_gain
    double prune_complexity


# A pruned tree with its leaf values, laid out like the arrays of `Trees`.
cdef struct FinishedTree:
    Arena arena
    Node* nodes
    double* values  # (nodes, leaf width)
    int32_t* categories
    Py_ssize_t n_nodes
    Py_ssize_t n_categories


cdef bint finalise_tree(
    Grower grower, const FinaliseSettings* settings, FinishedTree* tree
) noexcept nogil
cdef bint update_rows(
    Grower grower, const FinishedTree* tree, double* scores, int32_t* leaves
) noexcept nogil
