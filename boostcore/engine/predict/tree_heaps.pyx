"""The first levels of each tree as a complete binary heap, for rows that come one at a time.

One row reads a little of every tree, so its time goes to cache misses unless the trees are small.
Here a split takes four bytes: its threshold's rank above its input. The row holds each input's rank
in the same upper bits, so the two words are compared as they are. The children of node i are 2i and
2i + 1, and need no pointer. Eight trees share a heap, as its nodes 8 to 15 and all below them, so
one address serves them all and their first levels share cache lines.

Below a leaf the heap is filled with zeros. They test input 0, which is always 0, so the row keeps
left. From the last level of a deeper tree, the row walks on through the packed nodes.

Where the inputs and ranks fit in bytes, as those of most binned tables do, the heaps get a second
form in which a vector takes the row down 64 trees at once. `simd/heaps.h` describes it.
"""

cimport numpy as cnp

from boostcore.engine.predict.packed_nodes cimport (
    PackedNode, PackedNodes, PackedView, allocate, count_inputs, count_nodes, is_leaf,
)
from boostcore.engine.predict.thresholds cimport Thresholds
from boostcore.engine.predict.walk cimport leaf_value
from boostcore.engine.runtime.pointers cimport as_int32s

import numpy as np

cnp.import_array()

cdef enum:
    MAX_DEPTH = 10
    POSITIONS_PER_LEAF = 8  # a deeper heap would be mostly filling


# The tables while they are written, and the splits whose ranks are still to be added.
cdef struct HeapBuilder:
    const PackedView* packed
    TreeHeapsView* view
    uint32_t* splits
    int32_t* exits
    double* values
    int32_t* split_nodes
    Py_ssize_t* split_places
    Py_ssize_t n_splits


cdef int choose_depth(const PackedView* packed) noexcept:
    cdef Py_ssize_t n_leaves = (count_nodes(packed) + packed.n_trees) // 2
    cdef int depth = min(packed.max_depth, <Py_ssize_t> MAX_DEPTH)
    while packed.n_trees << depth > POSITIONS_PER_LEAF * n_leaves:
        depth -= 1
    return depth


cdef void add_node(
    HeapBuilder* builder, Py_ssize_t tree, int32_t number, Py_ssize_t place, int depth
) noexcept:
    """Write a packed node and those below it, from this place of a tree's heap down."""
    cdef TreeHeapsView* view = builder.view
    cdef const PackedNode* node = builder.packed.nodes + number
    cdef Py_ssize_t cell = (tree // GROUP_TREES << view.depth) * GROUP_TREES
    cdef int side
    if is_leaf(node) or depth == view.depth:
        cell += (place << (view.depth - depth)) - (GROUP_TREES << view.depth)
        builder.exits[cell] = number if is_leaf(node) else ~number
        if is_leaf(node):
            builder.values[cell] = leaf_value(builder.packed, number)
        else:
            view.depth_below = max(view.depth_below, builder.packed.depths[tree] - depth)
        return
    cell += place
    builder.splits[cell] = node.input
    builder.split_nodes[builder.n_splits], builder.split_places[builder.n_splits] = number, cell
    builder.n_splits += 1
    for side in range(2):
        add_node(builder, tree, node.left + side, 2 * place + side, depth + 1)


cdef const uint8_t* make_lanes(
    const TreeHeapsView* view, Py_ssize_t n_trees, list buffers
) except NULL:
    """Return the splits in their byte form."""
    cdef Py_ssize_t n_groups = (n_trees + LANE_TREES - 1) // LANE_TREES, tree, level, node
    cdef uint8_t* lanes = <uint8_t*> allocate(buffers, n_groups << view.depth, 2 * LANE_TREES)
    cdef const uint32_t* splits
    cdef uint8_t* lane
    cdef uint32_t split
    for tree in range(n_trees):
        lane = lanes + (tree // LANE_TREES << view.depth) * 2 * LANE_TREES + tree % LANE_TREES
        for level in range(view.depth):
            splits = view.splits + (tree // GROUP_TREES << view.depth) * GROUP_TREES
            splits += (GROUP_TREES + tree % GROUP_TREES) << level
            for node in range(1 << level, 2 << level):
                split = splits[node - (1 << level)]
                lane[2 * node * LANE_TREES] = <uint8_t> split
                lane[(2 * node + 1) * LANE_TREES] = <uint8_t> ((split >> RANK_SHIFT) - RANK_BIAS)
    return lanes


cdef class TreeHeaps:
    """The heaps of trees that have no categorical split, given the limits of the byte form."""

    def __cinit__(self, PackedNodes nodes not None, int lane_depth, Py_ssize_t lane_inputs):
        cdef const PackedView* packed = &nodes.view
        cdef HeapBuilder builder
        cdef list scratch = []
        self.buffers = []
        self.view.depth = choose_depth(packed)
        cdef Py_ssize_t n_groups = (packed.n_trees + GROUP_TREES - 1) // GROUP_TREES, i
        cdef Py_ssize_t n_cells = (n_groups << self.view.depth) * GROUP_TREES
        cdef Py_ssize_t most_splits = min(n_cells, count_nodes(packed) // 2)
        builder.packed, builder.view, builder.n_splits = packed, &self.view, 0
        builder.splits = <uint32_t*> allocate(self.buffers, n_cells, sizeof(uint32_t))
        builder.exits = <int32_t*> allocate(self.buffers, n_cells, sizeof(int32_t))
        builder.values = <double*> allocate(self.buffers, n_cells, sizeof(double))
        builder.split_places = <Py_ssize_t*> allocate(scratch, most_splits, sizeof(Py_ssize_t))
        split_nodes = np.empty(most_splits, np.int32)
        builder.split_nodes = as_int32s(split_nodes, most_splits)
        for i in range(packed.n_trees):
            add_node(&builder, i, <int32_t> packed.roots[i], GROUP_TREES + i % GROUP_TREES, 0)

        cdef Thresholds thresholds = Thresholds(nodes, split_nodes[: builder.n_splits])
        self.buffers.append(thresholds)
        cdef int32_t top_rank = 0
        for i in range(builder.n_splits):
            top_rank = max(top_rank, thresholds.ranks[i])
            builder.splits[builder.split_places[i]] |= <uint32_t> thresholds.ranks[i] << RANK_SHIFT
        self.view.splits, self.view.exits = builder.splits, builder.exits
        self.view.values, self.view.thresholds = builder.values, thresholds.trees
        self.is_usable = count_inputs(packed) <= LAST_RANK and top_rank < LAST_RANK
        cdef bint fits = count_inputs(packed) <= lane_inputs and top_rank < BYTE_VALUES - 1
        if fits and self.view.depth <= lane_depth:
            self.view.lanes = make_lanes(&self.view, packed.n_trees, self.buffers)
