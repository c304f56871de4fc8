from libc.stdint cimport int32_t, int64_t, uint8_t

from boostcore.engine.predict.packed_nodes cimport PackedNode, PackedNodes


# What the sweep needs to know of one split, whatever the row. Side 0 is left and side 1 is right.
cdef struct PlannedSplit:
    PackedNode node
    double shares[2]  # the fraction of the cover that goes to each side
    double zero_fraction  # the product of the shares of the edges above that test this feature
    int32_t depth  # 1 at the root
    int32_t previous_edge  # the lowest of those edges, as 2 * depth + side; 0 if there is none
    int32_t n_finished  # the splits whose subtrees end here: this one, then its ancestors
    uint8_t side  # which child of its parent it is
    uint8_t is_leaf[2]  # for each child


# What the sweep reads of a `Plan`, without the GIL.
cdef struct PlanView:
    const PlannedSplit* splits
    const int64_t* starts  # where each tree begins in `splits`
    const int32_t* n_points  # by tree: the size of its quadrature rule
    const double** rules  # by tree: the rule's points, and then their weights
    Py_ssize_t max_points


cdef class Plan:
    cdef PlanView view
    cdef PackedNodes packed
    cdef list buffers
    cdef readonly object means
