"""The top of each tree, laid out so that a few logical operations route 512 rows through a split.

A set of rows is a bitmap of one cache line. A top's exits, which are leaves or nodes from which
rows walk on, have positions from left to right. Boundary k is the set of the rows that end at
position k or later. A split whose exits lie between two boundaries draws one between them:

    middle = stop | (first & rows that would go right)

That holds for a tree of any shape, and needs no branch or gather. Bit b of a row's position is then
the parity of the boundaries at the multiples of 2^b, and a transposition turns the bits into bytes.

The rows that would go right come from an index of the block, which all trees share. It has the
range-encoded bitmaps of Chan and Ioannidis, "Bitmap Index Design and Evaluation", 1998: a value's
rank among its feature's thresholds is written with two digits, so n thresholds need only about
three times the square root of n bitmaps, and any test reads three of them. A categorical split
looks rows up in its bit set by byte shuffles, 128 categories at a time.

All rows pay for every split of a tree top, whereas a walk pays only for the nodes on its path. So a
small tree is all top, and a large one keeps the levels that cost less than a step of a walk.
"""

cimport numpy as cnp
from libc.stdint cimport uint64_t

from boostcore.engine.base.exp_log cimport from_bits
from boostcore.engine.predict.packed_nodes cimport (
    BIT_SET, CHUNK_SHIFT, CODE_LIST, INPUT_MASK, KIND_SHIFT, PackedNode, PackedNodes, PackedView,
    allocate, count_inputs, count_nodes, is_leaf, used_number,
)
from boostcore.engine.predict.thresholds cimport Thresholds, find_rank
from boostcore.engine.runtime.pointers cimport as_int32s

import numpy as np

cnp.import_array()

cdef enum:
    FEW_THRESHOLDS = 32  # up to here, a bitmap for each costs less than a second digit


# The arrays that the tops of all trees are appended to, and how far they are filled.
cdef struct TopBuilder:
    const PackedView* packed
    Py_ssize_t step_cost
    Py_ssize_t chunk_cost
    TopSplit* splits
    Py_ssize_t n_splits
    int32_t* numeric_splits  # their places in `splits`
    int32_t* numeric_nodes
    Py_ssize_t n_numeric
    SetTest* sets
    int32_t* set_features  # by set: its used feature
    Py_ssize_t n_sets
    int32_t* exits
    double* values
    uint32_t* lower_halves
    uint32_t* upper_halves
    Py_ssize_t n_exits
    uint8_t* in_top  # by node, from the first root


# A split or an exit of a tree top.
cdef struct TopNode:
    int32_t node
    int depth
    int left  # its left child among the top's nodes, or 0 in an exit
    int n_exits  # at or below it
    int position  # of the first of those


cdef inline uint32_t count_chunks(const PackedNode* node) noexcept:
    if node.input >> KIND_SHIFT != BIT_SET:
        return 0
    return (<uint32_t> node.key >> CHUNK_SHIFT) + 1


cdef inline Py_ssize_t split_cost(const TopBuilder* builder, const PackedNode* node) noexcept:
    cdef Py_ssize_t n_chunks = count_chunks(node)
    return 1 + (n_chunks + (n_chunks > 0)) * builder.chunk_cost


cdef Py_ssize_t top_budget(const TopBuilder* builder, Py_ssize_t tree) noexcept:
    """Return what a tree's top may cost: enough for the whole tree, if that beats walking it."""
    cdef const PackedView* packed = builder.packed
    cdef Py_ssize_t node, cost = 0, first = packed.roots[tree], end = packed.roots[tree + 1]
    if (end - first) // 2 <= MAX_SPLITS:
        for node in range(first, end):
            cost += 0 if is_leaf(packed.nodes + node) else split_cost(builder, packed.nodes + node)
        if cost <= builder.step_cost * packed.depths[tree]:
            return cost
    # Levels double in size, so the last one within this budget costs about one step.
    return 2 * builder.step_cost - 1


cdef int choose_nodes(const TopBuilder* builder, Py_ssize_t tree, TopNode* queue) noexcept:
    """Take a tree's splits level by level while its budget lasts. Return the number of nodes."""
    cdef const PackedNode* node
    cdef Py_ssize_t budget = top_budget(builder, tree)
    cdef int taken = 0, count = 1, i
    queue[0] = TopNode(<int32_t> builder.packed.roots[tree], 0, 0, 1, 0)
    while taken < count < 2 * MAX_SPLITS:
        node = builder.packed.nodes + queue[taken].node
        if not (
            is_leaf(node)
            or node.input >> KIND_SHIFT == CODE_LIST
            or split_cost(builder, node) > budget
        ):
            budget -= split_cost(builder, node)
            queue[taken].left = count
            for i in range(2):
                queue[count + i] = TopNode(node.left + i, queue[taken].depth + 1, 0, 1, 0)
            count += 2
        taken += 1
    for i in reversed(range(count)):
        if queue[i].left:
            queue[i].n_exits = queue[queue[i].left].n_exits + queue[queue[i].left + 1].n_exits
    return count


cdef void add_exit(TopBuilder* builder, const TopNode* chosen, TreeTop* top) noexcept:
    cdef const PackedNode* node = builder.packed.nodes + chosen.node
    cdef Py_ssize_t place = builder.n_exits + chosen.position
    cdef uint64_t bits = node.key
    builder.exits[place] = chosen.node
    if is_leaf(node):
        builder.values[place] = from_bits(bits)
        builder.lower_halves[place], builder.upper_halves[place] = <uint32_t> bits, bits >> 32
    else:
        top.depth_below = max(top.depth_below, builder.packed.depths[top.tree] - chosen.depth)


cdef void add_split(TopBuilder* builder, const TopNode* chosen, int middle, TreeTop* top) noexcept:
    """Append a split. A numeric one learns its bitmaps once all thresholds are known."""
    cdef const PackedNode* node = builder.packed.nodes + chosen.node
    cdef TopSplit* split = builder.splits + builder.n_splits
    split.first, split.middle = chosen.position * BITMAP_BYTES, middle * BITMAP_BYTES
    split.stop = (chosen.position + chosen.n_exits) * BITMAP_BYTES
    split.coarse = ALL_ROWS * BITMAP_BYTES
    if count_chunks(node):
        split.fine = (FIRST_SET_BITMAP + top.n_sets) * BITMAP_BYTES
        builder.sets[builder.n_sets] = SetTest(0, node.key >> 32, count_chunks(node))
        builder.set_features[builder.n_sets] = used_number(node)
        builder.n_sets += 1
        top.n_sets += 1
    else:
        builder.numeric_splits[builder.n_numeric] = builder.n_splits
        builder.numeric_nodes[builder.n_numeric] = chosen.node
        builder.n_numeric += 1
    builder.in_top[chosen.node - builder.packed.roots[0]] = True
    builder.n_splits += 1
    top.n_splits += 1


cdef void add_top(TopBuilder* builder, Py_ssize_t tree, TreeTop* top) noexcept:
    cdef TopNode[2 * MAX_SPLITS + 1] queue
    cdef TopNode* children
    cdef int i
    top.tree = tree
    top.splits, top.sets = builder.splits + builder.n_splits, builder.sets + builder.n_sets
    top.exits, top.values = builder.exits + builder.n_exits, builder.values + builder.n_exits
    top.lower_halves = builder.lower_halves + builder.n_exits
    top.upper_halves = builder.upper_halves + builder.n_exits
    for i in range(choose_nodes(builder, tree, queue)):
        if queue[i].left == 0:
            add_exit(builder, &queue[i], top)
            continue
        children = &queue[queue[i].left]
        children[0].position = queue[i].position
        children[1].position = queue[i].position + children[0].n_exits
        add_split(builder, &queue[i], children[1].position, top)
    builder.n_exits += top.n_splits + 1


cdef void assign_planes(const TopBuilder* builder, TreeTopsView* view) noexcept:
    """Give each categorical feature the planes that all its splits share."""
    cdef TopFeature* feature
    cdef Py_ssize_t i
    for i in range(builder.n_sets):
        feature = view.features + builder.set_features[i]
        feature.count = max(feature.count, 1 + <int32_t> builder.sets[i].n_chunks)
    for i in range(builder.packed.n_used):
        view.features[i].first = view.n_planes
        view.n_planes += view.features[i].count
    for i in range(builder.n_sets):
        builder.sets[i].first_plane = view.features[builder.set_features[i]].first


cdef void lay_out_bitmaps(TopFeature* feature, const SearchTree* thresholds) noexcept:
    cdef int32_t n_thresholds = thresholds.n_thresholds
    feature.zero_rank = find_rank(thresholds, <double> 0)
    if n_thresholds <= FEW_THRESHOLDS:
        feature.count = 2 + n_thresholds
        return
    while n_thresholds >> feature.low_bits >= 1 << feature.low_bits:
        feature.low_bits += 1
    feature.n_coarse = (n_thresholds >> feature.low_bits) + 2
    feature.count = 2 * feature.n_coarse + (1 << feature.low_bits)


cdef void aim_split(
    TopSplit* split, const TopFeature* feature, int32_t rank, bint missing_goes_right
) noexcept:
    """Point a numeric split at the bitmaps that give the rows above its threshold."""
    cdef Py_ssize_t coarse, fine, above
    if feature.n_coarse == 0:
        coarse = feature.first if missing_goes_right else ALL_ROWS
        fine = feature.first + 2 + rank
    else:
        coarse = feature.first + missing_goes_right * feature.n_coarse + (rank >> feature.low_bits)
        above = (rank + 1) & ((1 << feature.low_bits) - 1)
        fine = feature.first + 2 * feature.n_coarse + above if above else NO_ROWS
    split.coarse, split.fine = coarse * BITMAP_BYTES, fine * BITMAP_BYTES


cdef void assign_bitmaps(
    const TopBuilder* builder, const int32_t* ranks, TreeTopsView* view
) noexcept:
    cdef const PackedNode* node
    cdef TopSplit* split
    cdef Py_ssize_t i
    view.n_bitmaps = FIRST_FEATURE_BITMAP
    for i in range(builder.packed.n_used):
        if view.thresholds[i].n_thresholds:
            lay_out_bitmaps(view.features + i, view.thresholds + i)
            view.features[i].first = view.n_bitmaps
            view.n_bitmaps += view.features[i].count
    for i in range(builder.n_numeric):
        node = builder.packed.nodes + builder.numeric_nodes[i]
        split = builder.splits + builder.numeric_splits[i]
        aim_split(split, view.features + used_number(node), ranks[i], node.input % 2 == 0)


cdef class TreeTops:
    """The tops of all trees, given the costs of a walk's step and of a bit set's chunk.

    Both costs are in units of one numeric split of a tree top. The splits' offsets hold only where
    the bitmaps take less than 4 GB, which is far more than a block is allowed.
    """

    def __cinit__(self, PackedNodes nodes not None, Py_ssize_t step_cost, Py_ssize_t chunk_cost):
        cdef const PackedView* packed = &nodes.view
        cdef Py_ssize_t n_trees = packed.n_trees, n_nodes = count_nodes(packed), i
        cdef Py_ssize_t most_splits = min(n_nodes // 2, n_trees * MAX_SPLITS)
        cdef Py_ssize_t most_sets = most_splits if packed.has_categories else 0
        cdef Py_ssize_t most_exits = most_splits + n_trees + TABLE_SLACK
        cdef list scratch = [], kept = []
        cdef TopBuilder builder
        self.buffers = kept
        builder.packed, builder.step_cost, builder.chunk_cost = packed, step_cost, chunk_cost
        builder.n_splits = builder.n_numeric = builder.n_sets = builder.n_exits = 0
        builder.splits = <TopSplit*> allocate(kept, most_splits, sizeof(TopSplit))
        builder.sets = <SetTest*> allocate(kept, most_sets, sizeof(SetTest))
        builder.exits = <int32_t*> allocate(kept, most_exits, sizeof(int32_t))
        builder.values = <double*> allocate(kept, most_exits, sizeof(double))
        builder.lower_halves = <uint32_t*> allocate(kept, most_exits, sizeof(uint32_t))
        builder.upper_halves = <uint32_t*> allocate(kept, most_exits, sizeof(uint32_t))
        builder.numeric_splits = <int32_t*> allocate(scratch, most_splits, sizeof(int32_t))
        builder.set_features = <int32_t*> allocate(scratch, most_sets, sizeof(int32_t))
        builder.in_top = <uint8_t*> allocate(scratch, n_nodes, 1)
        numeric_nodes = np.empty(most_splits, np.int32)
        builder.numeric_nodes = as_int32s(numeric_nodes, most_splits)

        # Sorting by output changes no sum, and lets neighbouring trees share a pass over the
        # scores. Wider leaves may overlap in their outputs, so their trees keep their order.
        outputs = [packed.outputs[i] if packed.leaf_width == 1 else 0 for i in range(n_trees)]
        cdef TreeTop* tops = <TreeTop*> allocate(kept, n_trees, sizeof(TreeTop))
        self.view.places = <int32_t*> allocate(kept, n_trees, sizeof(int32_t))
        for i, tree in enumerate(sorted(range(n_trees), key=outputs.__getitem__)):
            add_top(&builder, tree, tops + i)
            self.view.places[tree] = i
        cdef Thresholds thresholds = Thresholds(nodes, numeric_nodes[: builder.n_numeric])
        kept.append(thresholds)
        self.view.tops, self.view.thresholds = tops, thresholds.trees
        self.view.features = <TopFeature*> allocate(kept, packed.n_used, sizeof(TopFeature))
        assign_planes(&builder, &self.view)
        assign_bitmaps(&builder, thresholds.ranks, &self.view)

        self.view.walked_inputs = <uint8_t*> allocate(kept, count_inputs(packed), 1)
        cdef const PackedNode* first_root = packed.nodes + packed.roots[0]
        for i in range(n_nodes):
            if not (builder.in_top[i] or is_leaf(first_root + i)):
                self.view.walked_inputs[first_root[i].input & INPUT_MASK] = True
                self.view.has_walks = True
