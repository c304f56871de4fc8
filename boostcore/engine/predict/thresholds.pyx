"""The thresholds of each feature as a search tree, which turns a value into its rank among them.

A row goes right at a split exactly if its value's rank is above that of the split's threshold. So
one search serves all the splits on a feature, which then compare small integers.

The tree is a static B+ tree with 16 keys to a node, which a vector comparison passes at once. Its
last level holds the thresholds in order, followed by at least one infinity. Each level above holds
the last key of every node below it. So two steps suffice for 255 thresholds.

A second copy is in float32, rounded down. A float32 value is above the rounded threshold exactly if
it is above the true one, so it gets the same rank from half the bytes.
"""

cimport numpy as cnp
from libc.float cimport FLT_MAX
from libc.math cimport INFINITY, nextafterf
from libc.stdint cimport int64_t, uint64_t

from boostcore.engine.predict.packed_nodes cimport (
    PackedNode, PackedNodes, PackedView, allocate, key_number, used_number,
)
from boostcore.engine.runtime.pointers cimport as_int32s, as_int64s, as_uint64s

import numpy as np

cnp.import_array()


cdef inline float round_down(double value) noexcept:
    if value > FLT_MAX:
        return INFINITY if value == INFINITY else FLT_MAX
    if value < -FLT_MAX:
        return -INFINITY
    return nextafterf(<float> value, -INFINITY) if <float> value > value else <float> value


cdef size_t lay_out_levels(SearchTree* tree) noexcept:
    """Set a tree's height and where its levels start, and return its number of keys."""
    cdef size_t n_keys = 0, span = 1  # the ranks that a node of the current level covers
    cdef int level
    tree.height = 0
    while span <= tree.n_thresholds:
        tree.height, span = tree.height + 1, span * NODE_KEYS
    for level in range(tree.height):
        tree.level_starts[level] = n_keys
        n_keys += (tree.n_thresholds // span + 1) * NODE_KEYS
        span //= NODE_KEYS
    return n_keys


cdef void insert(const SearchTree* tree, size_t rank, double threshold) noexcept:
    """Write a threshold to the last level, and to those above for as long as it ends a node."""
    cdef float rounded = round_down(threshold)
    cdef int level
    for level in reversed(range(tree.height)):
        (<double*> tree.doubles)[tree.level_starts[level] + rank] = threshold
        (<float*> tree.floats)[tree.level_starts[level] + rank] = rounded
        if (rank + 1) % NODE_KEYS:
            return
        rank //= NODE_KEYS


cdef class Thresholds:
    """The thresholds of some numeric splits, which are given as an array of their nodes."""

    def __cinit__(self, PackedNodes nodes not None, cnp.ndarray split_nodes not None):
        cdef const PackedView* packed = &nodes.view
        cdef Py_ssize_t n_splits = len(split_nodes), i, used, n_keys = 0
        cdef const int32_t* numbers = as_int32s(split_nodes, n_splits)
        cdef const PackedNode* node
        cdef list scratch = []
        self.buffers = []
        self.trees = <SearchTree*> allocate(self.buffers, packed.n_used, sizeof(SearchTree))
        self.ranks = <int32_t*> allocate(self.buffers, n_splits, sizeof(int32_t))

        key_array = np.empty(n_splits, np.uint64)
        cdef uint64_t* keys = as_uint64s(key_array, n_splits)
        for i in range(n_splits):
            keys[i] = packed.nodes[numbers[i]].key
        order_array = key_array.argsort().astype(np.int64, copy=False)
        cdef const int64_t* order = as_int64s(order_array, n_splits)
        cdef uint64_t* last_keys = <uint64_t*> allocate(scratch, packed.n_used, sizeof(uint64_t))
        for i in range(n_splits):
            node = packed.nodes + numbers[order[i]]
            used = used_number(node)
            self.trees[used].n_thresholds += node.key != last_keys[used]
            last_keys[used] = node.key
            self.ranks[order[i]] = self.trees[used].n_thresholds - 1

        for used in range(packed.n_used):
            n_keys += lay_out_levels(self.trees + used)
        cdef double* doubles = <double*> allocate(self.buffers, n_keys, sizeof(double))
        cdef float* floats = <float*> allocate(self.buffers, n_keys, sizeof(float))
        for i in range(n_keys):
            doubles[i] = floats[i] = INFINITY
        for used in range(packed.n_used):
            self.trees[used].doubles, self.trees[used].floats = doubles, floats
            n_keys = lay_out_levels(self.trees + used)
            doubles, floats = doubles + n_keys, floats + n_keys
        for i in range(n_splits):
            node = packed.nodes + numbers[i]
            insert(self.trees + used_number(node), self.ranks[i], key_number(node.key))
