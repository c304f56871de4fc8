from libc.stdint cimport int32_t, uint32_t

cdef extern from "ranks.h" nogil:
    enum: NODE_KEYS
    size_t count_floats_below(const float* keys, float value)
    size_t count_doubles_below(const double* keys, double value)
    void search_root(const float* keys, const float* values, int32_t* nodes, size_t count)

cdef enum:
    MAX_HEIGHT = 8  # enough for any number of thresholds that fits in 32 bits

ctypedef fused Number:
    float
    double


# The distinct thresholds of one feature, in both precisions.
cdef struct SearchTree:
    const double* doubles
    const float* floats
    uint32_t n_thresholds
    int height  # 0 if there is no threshold
    uint32_t[MAX_HEIGHT] level_starts  # the first key of each level, from the root down


cdef class Thresholds:
    cdef SearchTree* trees  # by used feature
    cdef int32_t* ranks  # by split: the number of its feature's thresholds that are below its own
    cdef list buffers


cdef inline size_t descend(
    const SearchTree* tree, int level, size_t node, Number value
) noexcept nogil:
    """Return the node of the next level in which a search goes on. After the last, its rank."""
    cdef size_t first = node * NODE_KEYS
    if Number is float:
        return first + count_floats_below(tree.floats + tree.level_starts[level] + first, value)
    else:
        return first + count_doubles_below(tree.doubles + tree.level_starts[level] + first, value)


cdef inline size_t find_rank(const SearchTree* tree, Number value) noexcept nogil:
    """Count the thresholds below a value, which for NaN is none."""
    cdef size_t node = 0
    cdef int level
    for level in range(tree.height):
        node = descend(tree, level, node, value)
    return node
