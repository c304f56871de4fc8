from libc.stdint cimport int8_t, int32_t, uint8_t, uint32_t, uint64_t

cdef enum:
    MAX_SPLITS = 255  # so that a position, and a rank within a plane, is one byte
    RANK_BIAS = 128  # AVX2 compares signed bytes only
    TABLE_SLACK = 64  # words that a vector lookup may read past the last thresholds or values


# The three last fields are repeated in each of their four bytes, `test` only if it is a rank.
cdef struct Split:
    uint32_t plane
    uint32_t n_chunks  # of its bit set; 0 in a numeric split
    uint32_t test  # the threshold's rank in the plane, or the set's first chunk
    uint32_t source  # the position of the rows that it splits, which those that go left keep
    uint32_t target  # the position of those that go right


cdef struct Crown:
    Py_ssize_t tree
    const Split* splits
    Py_ssize_t n_splits
    const int32_t* exits  # the node that each position stands for in the end
    const double* values  # the first value of each exit
    int depth_below  # the longest walk from an exit to a leaf


# A numeric source's ranks from `first_rank` to `first_rank + MAX_SPLITS`.
cdef struct Plane:
    int32_t first_rank
    int8_t missing_byte


# How a source's keys become planes. It has none if no crown tests it.
cdef struct Binning:
    const uint64_t* thresholds  # a complete search tree, whose root is at 1
    int levels
    Py_ssize_t first_plane
    Py_ssize_t n_planes


cdef struct CrownTable:
    const Crown* crowns  # by output, and for one output in the order of the trees
    const Binning* binnings  # by source
    const Plane* planes
    Py_ssize_t n_planes
    const uint8_t* walked_inputs  # those that a step below some crown reads
    bint has_walks


cdef class Crowns:
    cdef CrownTable table
    cdef list buffers
