"""The top of each tree, its crown, laid out to route 256 rows at once without a walk.

Each row carries one byte, its position. All start at 0. The splits run in order from the root, and
split k moves the rows that are at its source and go right to position k + 1. That is two byte
comparisons and a blend per vector of rows, whatever the shape of the tree, with no branch, gather
or store. A position finally stands for an exit: a leaf, or a node from which the row walks on.

A numeric split compares ranks among the sorted thresholds of its feature. A plane is one byte per
row and covers 255 ranks, clipped at both ends, with missing values at one end or the other. A
feature has as many planes as its splits need, so neither NaN nor a great number of thresholds
changes the loop. A categorical split looks rows up in its bit set by byte shuffles, 128 levels at a
time.

Every split of a crown is paid for by all rows, and a step of a walk only by those that take it. So
a small tree is all crown, and a large one keeps the levels that cost less than a step.
"""

cimport numpy as cnp
from libc.stdint cimport INT8_MAX, INT8_MIN, UINT64_MAX, int64_t

from boostcore.engine.predict.packed_nodes cimport (
    BIT_SET,
    CHUNK_SHIFT,
    CODE_LIST,
    INPUT_MASK,
    KIND_SHIFT,
    Step,
    Steps,
    StepTable,
    allocate,
    count_inputs,
    is_leaf,
    source_of_step,
)
from boostcore.engine.predict.walk cimport leaf_value
from boostcore.engine.runtime.pointers cimport address

import numpy as np

cnp.import_array()


cdef struct Builder:
    const StepTable* table
    Py_ssize_t step_cost
    Py_ssize_t chunk_cost
    Split* splits
    int32_t* split_nodes
    int32_t* split_sources
    uint64_t* split_keys
    Py_ssize_t n_splits
    int32_t* exits
    double* values
    Py_ssize_t n_exits
    uint8_t* in_crown  # by node
    Plane* planes
    Py_ssize_t n_planes
    uint64_t* free_thresholds


# A node that the splits chosen so far lead to.
cdef struct Candidate:
    int32_t node
    int position
    int depth


cdef inline uint32_t repeat_byte(Py_ssize_t byte) noexcept:
    return <uint8_t> byte * <uint32_t> 0x01010101


cdef inline uint32_t count_chunks(const Step* step) noexcept:
    if step.input >> KIND_SHIFT != BIT_SET:
        return 0
    return (<uint32_t> step.key >> CHUNK_SHIFT) + 1


cdef inline Py_ssize_t split_cost(const Builder* builder, const Step* step) noexcept:
    return 1 + count_chunks(step) * builder.chunk_cost


cdef Py_ssize_t crown_budget(const Builder* builder, Py_ssize_t tree) noexcept:
    """What a tree's crown may cost: enough for all of it, if that beats walking."""
    cdef const StepTable* table = builder.table
    cdef Py_ssize_t node, cost = 0, first = table.roots[tree], end = table.roots[tree + 1]
    if (end - first) // 2 <= MAX_SPLITS:
        for node in range(first, end):
            cost += 0 if is_leaf(table.steps + node) else split_cost(builder, table.steps + node)
        if cost <= builder.step_cost * table.depths[tree]:
            return cost
    # Levels double in size, so the last one within this budget costs about one step.
    return 2 * builder.step_cost - 1


cdef void choose_crown(Builder* builder, Py_ssize_t tree, Crown* crown) noexcept:
    """Take a tree's splits level by level while its budget lasts."""
    cdef const StepTable* table = builder.table
    cdef Candidate[2 * MAX_SPLITS + 1] queue
    cdef Candidate candidate
    cdef const Step* step
    cdef Split* split
    cdef Py_ssize_t budget = crown_budget(builder, tree), taken = 0
    cdef int count = 0
    crown.tree = tree
    crown.splits = builder.splits + builder.n_splits
    crown.exits = builder.exits + builder.n_exits
    crown.values = builder.values + builder.n_exits
    queue[0] = Candidate(<int32_t> table.roots[tree], 0, 0)

    while taken <= 2 * count:
        candidate = queue[taken]
        taken += 1
        step = table.steps + candidate.node
        if (
            is_leaf(step)
            or count == MAX_SPLITS
            or step.input >> KIND_SHIFT == CODE_LIST
            or split_cost(builder, step) > budget
        ):
            builder.exits[builder.n_exits + candidate.position] = candidate.node
            if is_leaf(step):
                builder.values[builder.n_exits + candidate.position] = leaf_value(
                    table, candidate.node
                )
            else:
                crown.depth_below = max(crown.depth_below, table.depths[tree] - candidate.depth)
            continue
        budget -= split_cost(builder, step)
        count += 1
        queue[2 * count - 1] = Candidate(step.left, candidate.position, candidate.depth + 1)
        queue[2 * count] = Candidate(step.left + 1, count, candidate.depth + 1)
        split = builder.splits + builder.n_splits
        split.source, split.target = repeat_byte(candidate.position), repeat_byte(count)
        split.n_chunks = count_chunks(step)
        builder.in_crown[candidate.node] = True
        builder.split_nodes[builder.n_splits] = candidate.node
        builder.split_sources[builder.n_splits] = source_of_step(step)
        builder.split_keys[builder.n_splits] = step.key
        builder.n_splits += 1
    crown.n_splits = count
    builder.n_exits += count + 1


cdef void bin_categories(
    Builder* builder, const int64_t* numbers, Py_ssize_t count, Binning* binning
) noexcept:
    """Give a categorical source its planes, which all its splits share."""
    cdef Py_ssize_t i
    cdef Split* split
    for i in range(count):
        split = builder.splits + numbers[i]
        split.plane = binning.first_plane
        split.test = builder.split_keys[numbers[i]] >> 32
        binning.n_planes = max(binning.n_planes, 1 + <Py_ssize_t> split.n_chunks)


cdef void bin_numbers(
    Builder* builder, const int64_t* numbers, Py_ssize_t count, Binning* binning
) noexcept:
    """Give a numeric source its search tree and planes. Its splits come in threshold order."""
    cdef const uint64_t* keys = builder.split_keys
    cdef Py_ssize_t i, place, rank = -1, n_thresholds = 1
    for i in range(1, count):
        n_thresholds += keys[numbers[i]] != keys[numbers[i - 1]]
    while n_thresholds >> binning.levels:
        binning.levels += 1
    cdef Py_ssize_t size = <Py_ssize_t> 1 << binning.levels
    cdef uint64_t* thresholds = builder.free_thresholds
    binning.thresholds = thresholds
    builder.free_thresholds += size
    for i in range(size):
        thresholds[i] = UINT64_MAX

    cdef Py_ssize_t[2] current_planes  # by the direction of missing values
    cdef Py_ssize_t plane
    cdef bint missing_first
    for i in range(count):
        if i == 0 or keys[numbers[i]] != keys[numbers[i - 1]]:
            rank += 1
            # A threshold is the last right turn on the way to the rank just above it.
            place = size + rank + 1
            while place % 2 == 0:
                place //= 2
            thresholds[place // 2] = keys[numbers[i]]
            if rank % MAX_SPLITS == 0:
                current_planes[0] = current_planes[1] = -1
        missing_first = builder.table.steps[builder.split_nodes[numbers[i]]].input % 2
        if current_planes[missing_first] < 0:
            plane = current_planes[missing_first] = binning.first_plane + binning.n_planes
            binning.n_planes += 1
            builder.planes[plane].first_rank = rank - rank % MAX_SPLITS
            builder.planes[plane].missing_byte = INT8_MIN if missing_first else INT8_MAX
        builder.splits[numbers[i]].plane = current_planes[missing_first]
        builder.splits[numbers[i]].test = repeat_byte(rank % MAX_SPLITS - RANK_BIAS)


cdef Binning* bin_sources(Builder* builder, list buffers, order) except NULL:
    """Lay out all planes. `order` sorts the splits by source and then by key."""
    cdef const StepTable* table = builder.table
    cdef const int64_t* numbers = <int64_t*> address(order, cnp.NPY_INT64, builder.n_splits)
    cdef Binning* binnings = <Binning*> allocate(buffers, table.n_sources, sizeof(Binning))
    cdef Py_ssize_t start = 0, stop, source, most_planes = builder.n_splits
    for stop in range(builder.n_splits):
        most_planes += builder.splits[stop].n_chunks
    builder.planes = <Plane*> allocate(buffers, most_planes, sizeof(Plane))
    builder.free_thresholds = <uint64_t*> allocate(
        buffers, 2 * builder.n_splits + TABLE_SLACK, sizeof(uint64_t)
    )

    while start < builder.n_splits:
        source, stop = builder.split_sources[numbers[start]], start + 1
        while stop < builder.n_splits and builder.split_sources[numbers[stop]] == source:
            stop += 1
        binnings[source].first_plane = builder.n_planes
        if table.sources[source].is_categorical:
            bin_categories(builder, numbers + start, stop - start, binnings + source)
        else:
            bin_numbers(builder, numbers + start, stop - start, binnings + source)
        builder.n_planes += binnings[source].n_planes
        start = stop
    return binnings


cdef class Crowns:
    """The crowns of all trees, given the costs of a walk's step and of a bit set's chunk.

    Both costs are in units of one numeric split of a crown.
    """

    def __cinit__(self, Steps steps not None, Py_ssize_t step_cost, Py_ssize_t chunk_cost):
        cdef const StepTable* table = &steps.table
        cdef Py_ssize_t n_trees = table.n_trees, n_nodes = table.roots[n_trees], i
        cdef Py_ssize_t most_splits = min(n_nodes // 2, n_trees * MAX_SPLITS)
        cdef Py_ssize_t most_exits = most_splits + n_trees
        cdef list scratch = []
        cdef Builder builder
        self.buffers = []
        builder.table, builder.step_cost, builder.chunk_cost = table, step_cost, chunk_cost
        builder.n_splits = builder.n_exits = builder.n_planes = 0
        builder.splits = <Split*> allocate(self.buffers, most_splits, sizeof(Split))
        builder.exits = <int32_t*> allocate(self.buffers, most_exits, sizeof(int32_t))
        builder.values = <double*> allocate(self.buffers, most_exits + TABLE_SLACK, sizeof(double))
        builder.split_nodes = <int32_t*> allocate(scratch, most_splits, sizeof(int32_t))
        builder.in_crown = <uint8_t*> allocate(scratch, n_nodes, 1)
        sources, keys = np.empty(most_splits, np.int32), np.empty(most_splits, np.uint64)
        builder.split_sources = <int32_t*> address(sources, cnp.NPY_INT32, most_splits)
        builder.split_keys = <uint64_t*> address(keys, cnp.NPY_UINT64, most_splits)

        # Only the order within an output affects the sums, and neighbours can share a pass.
        # Wider leaves may overlap in their outputs, so their trees stay as they are.
        outputs = [table.outputs[i] if table.leaf_width == 1 else 0 for i in range(n_trees)]
        cdef Crown* crowns = <Crown*> allocate(self.buffers, n_trees, sizeof(Crown))
        for i, tree in enumerate(sorted(range(n_trees), key=outputs.__getitem__)):
            choose_crown(&builder, tree, crowns + i)
        order = np.lexsort((keys[: builder.n_splits], sources[: builder.n_splits]))
        self.table.binnings = bin_sources(&builder, self.buffers, order.astype(np.int64))
        self.table.crowns = crowns
        self.table.planes, self.table.n_planes = builder.planes, builder.n_planes

        cdef uint8_t* walked_inputs = <uint8_t*> allocate(self.buffers, count_inputs(table), 1)
        self.table.walked_inputs = walked_inputs
        for i in range(n_nodes):
            if not (builder.in_crown[i] or is_leaf(table.steps + i)):
                walked_inputs[table.steps[i].input & INPUT_MASK] = self.table.has_walks = True
