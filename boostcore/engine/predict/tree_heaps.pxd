from libc.stdint cimport int32_t, uint8_t, uint32_t

from boostcore.engine.predict.thresholds cimport SearchTree

cdef extern from "heaps.h" nogil:
    enum: LANE_TREES

cdef enum:
    GROUP_TREES = 8  # the trees that are walked together, each in a register
    RANK_SHIFT = 16
    LAST_RANK = (1 << RANK_SHIFT) - 1  # of a missing value that goes right; also the last input
    RANK_BIAS = 128  # makes a rank a signed byte
    BYTE_VALUES = 256


# What the kernels read of a `TreeHeaps`, without the GIL.
cdef struct TreeHeapsView:
    int depth
    const uint32_t* splits  # by group and node: rank << RANK_SHIFT | input
    const uint8_t* lanes  # the byte form of the splits, or NULL
    const int32_t* exits  # by tree and final position: a packed leaf, or a split's complement
    const double* values  # by tree and position: the node's first value, if it is a leaf
    const SearchTree* thresholds  # by used feature
    int depth_below  # the longest walk from an exit to a leaf; 0 if every exit is a leaf


cdef class TreeHeaps:
    cdef TreeHeapsView view
    cdef bint is_usable  # false if an input or a rank does not fit in its 16 bits
    cdef list buffers
