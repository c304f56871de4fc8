from libc.stdint cimport int8_t, int32_t, uint8_t, uint32_t, uint64_t

cdef enum:
    MAX_SPLITS = 255  # so that a position, and a rank within a plane, is one byte
    RANK_BIAS = 128  # AVX2 compares signed bytes only
    TABLE_SLACK = 64  # words that a vector lookup may read past the last thresholds or values


# One split of a tree top. `source`, `target` and a numeric `test` are single bytes, repeated four
# times so that a vector can broadcast them straight from memory.
cdef struct TopSplit:
    uint32_t plane  # the first plane that it reads
    uint32_t n_chunks  # of its bit set; 0 in a numeric split
    uint32_t test  # the threshold's rank in the plane, or the set's first chunk
    uint32_t source  # the position of the rows that it splits, which those that go left keep
    uint32_t target  # the position of those that go right


# The splits of one tree that all rows of a block take together.
cdef struct TreeTop:
    Py_ssize_t tree
    const TopSplit* splits
    Py_ssize_t n_splits
    const int32_t* exits  # by position: the node that its rows have reached after the last split
    const double* values  # by position: the first value of that node, if it is a leaf
    int depth_below  # the longest walk from an exit to a leaf; 0 if every exit is a leaf


# What a plane of a numeric feature holds: its ranks from `first_rank` to `first_rank + MAX_SPLITS`.
cdef struct Plane:
    int32_t first_rank
    int8_t missing_byte  # the least byte if missing values go left, otherwise the greatest


# How a used feature's keys become planes. It has none if no tree top tests it.
cdef struct FeaturePlanes:
    const uint64_t* thresholds  # a complete search tree in Eytzinger order, with its root at 1
    int height  # of that tree
    Plane* planes  # of a numeric feature
    Py_ssize_t first_plane  # among the planes of all features
    Py_ssize_t n_planes


# What the kernels read of a `TreeTops`, without the GIL.
cdef struct TreeTopsView:
    const TreeTop* tops  # sorted by output, and for one output in the order of the trees
    const FeaturePlanes* features  # by used feature
    Py_ssize_t n_planes
    uint8_t* walked_inputs  # by input: whether a node below some tree top tests it
    bint has_walks


cdef class TreeTops:
    cdef TreeTopsView view
    cdef list buffers
