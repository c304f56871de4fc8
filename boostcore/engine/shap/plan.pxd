from libc.stdint cimport int32_t, int64_t, uint8_t

from boostcore.engine.predict.packed_nodes cimport Step, Steps


# One split, as the sweep meets it. Side 0 is left and side 1 is right.
cdef struct Visit:
    Step step
    double shares[2]  # of the cover that goes to each side
    double kept  # the product of the shares of the earlier turns on this feature
    int32_t depth  # 1 at the root
    int32_t earlier  # the latest of those turns, as 2 * depth + side; 0 if there is none
    int32_t closes  # how many splits, this one first, are finished once it is visited
    uint8_t side  # of its parent
    uint8_t is_leaf[2]


cdef struct PlanTable:
    const Visit* visits
    const int64_t* starts  # of each tree in `visits`
    const int32_t* n_points  # of each tree's rule
    const double** rules  # by tree: its points, then their weights
    Py_ssize_t most_points
    Py_ssize_t most_depth


cdef class Plan:
    cdef PlanTable table
    cdef Steps steps
    cdef list buffers
    cdef readonly object means
