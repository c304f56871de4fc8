"""The top of each tree, laid out so that vector instructions route 256 rows through it at once.

Each row carries one byte, its position, which starts at 0. The splits run in breadth-first order,
and split k moves the rows that are at its source position and go right to position k + 1. That is
two byte comparisons and a blend per vector of rows, whatever the shape of the tree, with no branch,
gather or store. Each final position stands for an exit: a leaf, or a node from which rows walk on.

A numeric split compares a value's rank among the sorted thresholds of its feature. A plane is an
array of one byte per row that covers 255 ranks, clipped at both ends, with missing values at one
end or the other. A feature has as many planes as its splits need, so neither NaN nor a great number
of thresholds changes the loop. A categorical split looks rows up in its bit set by byte shuffles,
128 categories at a time.

All rows pay for every split of a tree top, whereas a walk pays only for the nodes on its path. So a
small tree is all top, and a large one keeps the levels that cost less than a step of a walk.
"""

cimport numpy as cnp
from libc.stdint cimport INT8_MAX, INT8_MIN, UINT64_MAX, int64_t

from boostcore.engine.base.exp_log cimport from_bits
from boostcore.engine.predict.packed_nodes cimport (
    BIT_SET, CHUNK_SHIFT, CODE_LIST, INPUT_MASK, KIND_SHIFT, PackedNode, PackedNodes, PackedView,
    allocate, count_inputs, is_leaf, used_number,
)
from boostcore.engine.runtime.pointers cimport as_int32s, as_int64s, as_uint64s

import numpy as np

cnp.import_array()


# The arrays that the tops of all trees are appended to, and how far they are filled.
cdef struct TopBuilder:
    const PackedView* packed
    Py_ssize_t step_cost
    Py_ssize_t chunk_cost
    TopSplit* splits
    int32_t* split_nodes  # by split: its node
    int32_t* split_features  # by split: its used feature
    uint64_t* split_keys  # by split: its node's key
    Py_ssize_t n_splits
    int32_t* exits
    double* values
    Py_ssize_t n_exits
    uint8_t* in_top  # by node
    Py_ssize_t n_planes
    uint64_t* free_thresholds  # where the next feature's search tree goes


# A node that the splits chosen so far lead to, and the position of its rows.
cdef struct OpenNode:
    int32_t node
    int position
    int depth


cdef inline uint32_t repeat_byte(Py_ssize_t byte) noexcept:
    return <uint8_t> byte * <uint32_t> 0x01010101


cdef inline uint32_t count_chunks(const PackedNode* node) noexcept:
    if node.input >> KIND_SHIFT != BIT_SET:
        return 0
    return (<uint32_t> node.key >> CHUNK_SHIFT) + 1


cdef inline Py_ssize_t split_cost(const TopBuilder* builder, const PackedNode* node) noexcept:
    return 1 + count_chunks(node) * builder.chunk_cost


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


cdef void choose_top(TopBuilder* builder, Py_ssize_t tree, TreeTop* top) noexcept:
    """Take a tree's splits level by level while its budget lasts."""
    cdef const PackedView* packed = builder.packed
    cdef OpenNode[2 * MAX_SPLITS + 1] queue
    cdef OpenNode current
    cdef const PackedNode* node
    cdef TopSplit* split
    cdef Py_ssize_t budget = top_budget(builder, tree), taken = 0
    cdef int count = 0
    top.tree = tree
    top.splits = builder.splits + builder.n_splits
    top.exits = builder.exits + builder.n_exits
    top.values = builder.values + builder.n_exits
    queue[0] = OpenNode(<int32_t> packed.roots[tree], 0, 0)

    while taken <= 2 * count:
        current = queue[taken]
        taken += 1
        node = packed.nodes + current.node
        if (
            is_leaf(node)
            or count == MAX_SPLITS
            or node.input >> KIND_SHIFT == CODE_LIST
            or split_cost(builder, node) > budget
        ):
            builder.exits[builder.n_exits + current.position] = current.node
            if is_leaf(node):
                builder.values[builder.n_exits + current.position] = from_bits(node.key)
            else:
                top.depth_below = max(top.depth_below, packed.depths[tree] - current.depth)
            continue
        budget -= split_cost(builder, node)
        count += 1
        queue[2 * count - 1] = OpenNode(node.left, current.position, current.depth + 1)
        queue[2 * count] = OpenNode(node.left + 1, count, current.depth + 1)
        split = builder.splits + builder.n_splits
        split.source, split.target = repeat_byte(current.position), repeat_byte(count)
        split.n_chunks = count_chunks(node)
        builder.in_top[current.node] = True
        builder.split_nodes[builder.n_splits] = current.node
        builder.split_features[builder.n_splits] = used_number(node)
        builder.split_keys[builder.n_splits] = node.key
        builder.n_splits += 1
    top.n_splits = count
    builder.n_exits += count + 1


cdef void assign_category_planes(
    TopBuilder* builder, const int64_t* numbers, Py_ssize_t count, FeaturePlanes* feature
) noexcept:
    """Give a categorical feature its planes, which all its splits share."""
    cdef Py_ssize_t i
    cdef TopSplit* split
    for i in range(count):
        split = builder.splits + numbers[i]
        split.plane = feature.first_plane
        split.test = builder.split_keys[numbers[i]] >> 32
        feature.n_planes = max(feature.n_planes, 1 + <Py_ssize_t> split.n_chunks)


cdef void assign_rank_planes(
    TopBuilder* builder, const int64_t* numbers, Py_ssize_t count, FeaturePlanes* feature
) noexcept:
    """Give a numeric feature its search tree and planes. `numbers` are its splits, by threshold."""
    cdef const uint64_t* keys = builder.split_keys
    cdef Py_ssize_t i, place, rank = -1, n_thresholds = 1
    for i in range(1, count):
        n_thresholds += keys[numbers[i]] != keys[numbers[i - 1]]
    while n_thresholds >> feature.height:
        feature.height += 1
    cdef Py_ssize_t size = <Py_ssize_t> 1 << feature.height
    cdef uint64_t* thresholds = builder.free_thresholds
    feature.thresholds = thresholds
    builder.free_thresholds += size
    for i in range(size):
        thresholds[i] = UINT64_MAX

    cdef Py_ssize_t[2] current_planes  # by the direction of missing values
    cdef bint missing_first
    for i in range(count):
        if i == 0 or keys[numbers[i]] != keys[numbers[i - 1]]:
            rank += 1
            # A threshold belongs where the search for the rank just above it last goes right.
            place = size + rank + 1
            while place % 2 == 0:
                place //= 2
            thresholds[place // 2] = keys[numbers[i]]
            if rank % MAX_SPLITS == 0:
                current_planes[0] = current_planes[1] = -1
        missing_first = builder.packed.nodes[builder.split_nodes[numbers[i]]].input % 2
        if current_planes[missing_first] < 0:
            current_planes[missing_first] = feature.first_plane + feature.n_planes
            feature.planes[feature.n_planes].first_rank = rank - rank % MAX_SPLITS
            feature.planes[feature.n_planes].missing_byte = INT8_MIN if missing_first else INT8_MAX
            feature.n_planes += 1
        builder.splits[numbers[i]].plane = current_planes[missing_first]
        builder.splits[numbers[i]].test = repeat_byte(rank % MAX_SPLITS - RANK_BIAS)


cdef FeaturePlanes* assign_planes(TopBuilder* builder, list buffers, order) except NULL:
    """Lay out all planes. `order` sorts the splits by feature and then by key."""
    cdef const PackedView* packed = builder.packed
    cdef const int64_t* numbers = as_int64s(order, builder.n_splits)
    cdef FeaturePlanes* features
    cdef Py_ssize_t start = 0, stop, used, most_planes = builder.n_splits
    for stop in range(builder.n_splits):
        most_planes += builder.splits[stop].n_chunks
    features = <FeaturePlanes*> allocate(buffers, packed.n_used, sizeof(FeaturePlanes))
    cdef Plane* planes = <Plane*> allocate(buffers, most_planes, sizeof(Plane))
    builder.free_thresholds = <uint64_t*> allocate(
        buffers, 2 * builder.n_splits + TABLE_SLACK, sizeof(uint64_t)
    )

    while start < builder.n_splits:
        used, stop = builder.split_features[numbers[start]], start + 1
        while stop < builder.n_splits and builder.split_features[numbers[stop]] == used:
            stop += 1
        features[used].first_plane = builder.n_planes
        features[used].planes = planes + builder.n_planes
        if packed.features[used].is_categorical:
            assign_category_planes(builder, numbers + start, stop - start, features + used)
        else:
            assign_rank_planes(builder, numbers + start, stop - start, features + used)
        builder.n_planes += features[used].n_planes
        start = stop
    return features


cdef class TreeTops:
    """The tops of all trees, given the costs of a walk's step and of a bit set's chunk.

    Both costs are in units of one numeric split of a tree top.
    """

    def __cinit__(self, PackedNodes nodes not None, Py_ssize_t step_cost, Py_ssize_t chunk_cost):
        cdef const PackedView* packed = &nodes.view
        cdef Py_ssize_t n_trees = packed.n_trees, n_nodes = packed.roots[n_trees], i
        cdef Py_ssize_t most_splits = min(n_nodes // 2, n_trees * MAX_SPLITS)
        cdef Py_ssize_t most_exits = most_splits + n_trees
        cdef list scratch = []
        cdef TopBuilder builder
        self.buffers = []
        builder.packed, builder.step_cost, builder.chunk_cost = packed, step_cost, chunk_cost
        builder.n_splits = builder.n_exits = builder.n_planes = 0
        builder.splits = <TopSplit*> allocate(self.buffers, most_splits, sizeof(TopSplit))
        builder.exits = <int32_t*> allocate(self.buffers, most_exits, sizeof(int32_t))
        builder.values = <double*> allocate(self.buffers, most_exits + TABLE_SLACK, sizeof(double))
        builder.split_nodes = <int32_t*> allocate(scratch, most_splits, sizeof(int32_t))
        builder.in_top = <uint8_t*> allocate(scratch, n_nodes, 1)
        split_features, keys = np.empty(most_splits, np.int32), np.empty(most_splits, np.uint64)
        builder.split_features = as_int32s(split_features, most_splits)
        builder.split_keys = as_uint64s(keys, most_splits)

        # Sorting by output changes no sum, and lets neighbouring trees share a pass over the
        # scores. Wider leaves may overlap in their outputs, so their trees keep their order.
        outputs = [packed.outputs[i] if packed.leaf_width == 1 else 0 for i in range(n_trees)]
        cdef TreeTop* tops = <TreeTop*> allocate(self.buffers, n_trees, sizeof(TreeTop))
        for i, tree in enumerate(sorted(range(n_trees), key=outputs.__getitem__)):
            choose_top(&builder, tree, tops + i)
        order = np.lexsort((keys[: builder.n_splits], split_features[: builder.n_splits]))
        self.view.features = assign_planes(&builder, self.buffers, order.astype(np.int64))
        self.view.tops, self.view.n_planes = tops, builder.n_planes

        self.view.walked_inputs = <uint8_t*> allocate(self.buffers, count_inputs(packed), 1)
        for i in range(n_nodes):
            if not (builder.in_top[i] or is_leaf(packed.nodes + i)):
                self.view.walked_inputs[packed.nodes[i].input & INPUT_MASK] = True
                self.view.has_walks = True
