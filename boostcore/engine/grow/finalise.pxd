from libc.stdint cimport int32_t

from boostcore.engine.base.node cimport Node
from boostcore.engine.grow.grower cimport Grower
from boostcore.engine.grow.slots cimport Slots
from boostcore.engine.runtime.buffers cimport Arena
from boostcore.engine.runtime.threads cimport Range, Team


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


# A pass that gives each row the leaf of its slot, and adds that leaf's values to its scores.
cdef struct RowUpdate:
    Slots slots
    Py_ssize_t n_rows
    Py_ssize_t width
    const int32_t* slot_leaves
    const double* slot_values  # (width, slots)
    double* scores  # (width, rows), or NULL
    int32_t* leaves  # or NULL
    Py_ssize_t parts


cdef bint finalise_tree(
    Grower grower, const FinaliseSettings* settings, FinishedTree* tree
) noexcept nogil
cdef bint plan_update(RowUpdate* job, Grower grower, const FinishedTree* tree) noexcept nogil
cdef void update_range(const RowUpdate* job, Range rows) noexcept nogil
cdef bint update_rows(RowUpdate* job, Team* team) noexcept nogil
