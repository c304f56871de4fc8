# build: per SIMD level
"""Predict a block of 512 rows at a time, one tree after another.

A thread first encodes its block, as `block.pxd` describes. The bitmaps of a typical model take
under 100 KB, so each tree is streamed once per block and each row is read from memory once.

Leaf values are looked up by vector permutes where the processor has them. Otherwise plain loads do
it, which beat the gather instructions, and several trees are added per pass over the scores. Each
score still receives its trees one by one and in order.
"""

cimport numpy as cnp
from libc.stdint cimport int32_t, uint8_t, uint32_t, uint64_t
from libc.string cimport memset

from boostcore.engine.predict.block cimport KEY_STRIDE, Block, clear_block, erase_block, write_block
from boostcore.engine.predict.packed_nodes cimport PackedView, RowKeys, allocate, count_inputs
from boostcore.engine.predict.tree_tops cimport (
    BITMAP_BYTES, BLOCK_ROWS, CHUNK_BYTES, FIRST_SET_BITMAP, MAX_SPLITS, Bitmap, SetTest, TopSplit,
    TreeTop, fill_bitmap, in_both, in_either, in_one, join_digits, load_bitmap, outside_set,
    store_bitmap,
)
from boostcore.engine.predict.walk cimport MAX_LANES, keep_scalar, leaf_value, record_leaf, walk
from boostcore.engine.runtime.pointers cimport address
from boostcore.engine.runtime.threads cimport Team, count_tiles, make_team, raise_failure, run_tasks

import numpy as np

cnp.import_array()

cdef extern from "tree_top.h" nogil:
    enum:
        STEP_COST
        CHUNK_COST

cdef extern from "lookup.h" nogil:
    enum: MAX_LOOKUP
    void add_looked_up(
        const uint32_t* lower_halves,
        const uint32_t* upper_halves,
        size_t size,
        const uint8_t* positions,
        double* sums,
        size_t count,
    )

cdef enum:
    TREES_PER_PASS = 8
    LISTED_TREES = 32
    VECTOR_ROWS = 16  # the rows of one vector lookup
    LEAST_SHARED_ROWS = 256  # a tree top costs as much for fewer, so more threads would gain little
    BOUNDARY_GROUP = 8  # the boundaries that are read together
    N_BOUNDARIES = MAX_SPLITS + 1 + BOUNDARY_GROUP


# One output's scores for a block, and the trees whose leaves are known but not yet added.
cdef struct BlockScores:
    double[BLOCK_ROWS] scores
    uint8_t[TREES_PER_PASS][BLOCK_ROWS] positions
    const double* values[TREES_PER_PASS]  # of each pending tree, by position
    int n_pending


# The part of a thread's memory whose size is fixed.
cdef struct Workspace:
    uint8_t boundaries[N_BOUNDARIES * BITMAP_BYTES]  # of the tree top at hand
    int32_t nodes[LISTED_TREES * KEY_STRIDE]  # by tree and row, where leaves are listed
    BlockScores sums


# One thread's copy of a call's arguments, and its memory.
cdef struct BatchJob:
    Block block
    const Predictions* results
    Py_ssize_t rows_per_block
    Workspace* space
    bint is_cleared


cdef inline void test_sets(const Block* block, const TreeTop* top) noexcept nogil:
    cdef const SetTest* test
    cdef const uint8_t* planes
    cdef const uint8_t* bit_set
    cdef Py_ssize_t i
    for i in range(top.n_sets):
        test = top.sets + i
        planes = block.planes + <size_t> test.first_plane * BLOCK_ROWS
        bit_set = block.packed.bit_sets + <size_t> test.first_chunk * CHUNK_BYTES
        store_bitmap(
            block.bitmaps + (FIRST_SET_BITMAP + i) * BITMAP_BYTES,
            outside_set(planes, bit_set, test.n_chunks, block.count),
        )


cdef inline void draw_boundaries(
    TreeTop top, const uint8_t* bitmaps, uint8_t* boundaries
) noexcept nogil:
    cdef TopSplit split
    cdef Bitmap rows
    cdef Py_ssize_t i
    store_bitmap(boundaries, fill_bitmap(0xFF))
    for i in range(BOUNDARY_GROUP):  # With plain offsets, GCC would call on a slow string store.
        store_bitmap(boundaries + keep_scalar(top.n_splits + 1 + i) * BITMAP_BYTES, fill_bitmap(0))
    for i in range(top.n_splits):
        split = top.splits[i]
        rows = in_both(load_bitmap(bitmaps + split.coarse), load_bitmap(bitmaps + split.fine))
        rows = in_either(rows, load_bitmap(bitmaps + split.coarse + BITMAP_BYTES))
        rows = in_both(rows, load_bitmap(boundaries + split.first))
        rows = in_either(rows, load_bitmap(boundaries + split.stop))
        store_bitmap(boundaries + split.middle, rows)


cdef inline Bitmap flip(Bitmap rows, const uint8_t* boundaries, Py_ssize_t number) noexcept nogil:
    return in_one(rows, load_bitmap(boundaries + number * BITMAP_BYTES))


cdef inline void read_positions(
    const uint8_t* boundaries, Py_ssize_t n_splits, uint8_t* positions
) noexcept nogil:
    """Count the boundaries that each row is past, apart from the first, which holds all rows."""
    cdef Bitmap[8] digits
    cdef Bitmap odd = fill_bitmap(0), twos = odd, fours = odd, parity = odd
    cdef const uint8_t* group
    cdef Py_ssize_t number, digit
    for digit in reversed(range(3, 8)):
        number = 1 << digit
        while number <= n_splits:
            parity, number = flip(parity, boundaries, number), number + (2 << digit)
        digits[digit] = parity
    for number in range(count_tiles(n_splits, BOUNDARY_GROUP)):
        group = boundaries + number * BOUNDARY_GROUP * BITMAP_BYTES
        odd = flip(flip(flip(flip(odd, group, 1), group, 3), group, 5), group, 7)
        twos, fours = flip(flip(twos, group, 2), group, 6), flip(fours, group, 4)
    digits[2] = in_one(parity, fours)
    digits[1] = in_one(digits[2], twos)
    digits[0] = in_one(digits[1], odd)
    join_digits(digits, positions)


cdef void route_top(const BatchJob* job, const TreeTop* top, uint8_t* positions) noexcept nogil:
    test_sets(&job.block, top)
    draw_boundaries(top[0], job.block.bitmaps, job.space.boundaries)
    read_positions(job.space.boundaries, top.n_splits, positions)


cdef inline void add_trees(BlockScores* sums, int first, int stop, Py_ssize_t count) noexcept nogil:
    cdef Py_ssize_t row
    cdef int tree
    cdef double score
    for row in range(count):
        score = sums.scores[row]
        for tree in range(first, stop):
            score += sums.values[tree][keep_scalar(sums.positions[tree][row])]
        sums.scores[row] = score


cdef void add_pending(BlockScores* sums, Py_ssize_t count) noexcept nogil:
    cdef int tree
    if sums.n_pending == TREES_PER_PASS:
        add_trees(sums, 0, TREES_PER_PASS, count)
    else:
        for tree in range(sums.n_pending):
            add_trees(sums, tree, tree + 1, count)
    sums.n_pending = 0


cdef void find_leaves(const BatchJob* job, Py_ssize_t number, int32_t* nodes) noexcept nogil:
    """Route the block through one tree. `number` counts the tree tops, if there are any."""
    cdef const Block* block = &job.block
    cdef uint8_t* positions = job.space.sums.positions[0]
    cdef const int32_t* exits
    cdef Py_ssize_t row, lanes, count = block.count
    cdef int depth
    cdef int32_t root
    if block.tops == NULL:
        root, depth = <int32_t> block.packed.roots[number], block.packed.depths[number]
        for row in range(count):
            nodes[row] = root
    else:
        exits, depth = block.tops.tops[number].exits, block.tops.tops[number].depth_below
        route_top(job, block.tops.tops + number, positions)
        for row in range(count):
            nodes[row] = exits[keep_scalar(positions[row])]
    row = 0
    while depth and row < count:
        lanes = min(count - row, <Py_ssize_t> MAX_LANES)
        walk(RowKeys(block.packed, block.keys + row, KEY_STRIDE), nodes + row, lanes, depth)
        row += lanes


cdef void add_tree(const BatchJob* job, Py_ssize_t number) noexcept nogil:
    cdef const TreeTop* top = NULL
    cdef BlockScores* sums = &job.space.sums
    cdef int32_t[BLOCK_ROWS] nodes
    cdef Py_ssize_t row, size, count = job.block.count
    if job.block.tops != NULL:
        top = job.block.tops.tops + number
    if top == NULL or top.depth_below:
        add_pending(sums, count)
        find_leaves(job, number, nodes)
        for row in range(count):
            sums.scores[row] += leaf_value(job.block.packed, nodes[row])
    elif top.n_splits < MAX_LOOKUP:
        add_pending(sums, count)
        route_top(job, top, sums.positions[0])
        size = top.n_splits + 1
        add_looked_up(
            top.lower_halves, top.upper_halves, size, sums.positions[0], sums.scores, count
        )
    else:
        route_top(job, top, sums.positions[sums.n_pending])
        sums.values[sums.n_pending] = top.values
        sums.n_pending += 1
        if sums.n_pending == TREES_PER_PASS:
            add_pending(sums, count)


cdef inline Py_ssize_t tree_at(const Block* block, Py_ssize_t number) noexcept nogil:
    return number if block.tops == NULL else block.tops.tops[number].tree


cdef inline Py_ssize_t place_of(const Block* block, Py_ssize_t tree) noexcept nogil:
    return tree if block.tops == NULL else block.tops.places[tree]


cdef void add_single_values(const BatchJob* job) noexcept nogil:
    """Add each run of trees that share an output to a contiguous copy of its scores."""
    cdef const Block* block = &job.block
    cdef const PackedView* packed = block.packed
    cdef Py_ssize_t number = 0, row, output, stride = job.results.n_outputs, count = block.count
    cdef double* scores
    cdef BlockScores* sums = &job.space.sums
    while number < packed.n_trees:
        output = packed.outputs[tree_at(block, number)]
        scores = job.results.scores + block.start * stride + output
        for row in range(count):
            sums.scores[row] = scores[row * stride]
        while number < packed.n_trees and packed.outputs[tree_at(block, number)] == output:
            add_tree(job, number)
            number += 1
        add_pending(sums, count)
        for row in range(count):
            scores[row * stride] = sums.scores[row]


cdef void add_vectors(const BatchJob* job) noexcept nogil:
    cdef const Block* block = &job.block
    cdef int32_t[BLOCK_ROWS] nodes
    cdef Py_ssize_t row, tree
    for tree in range(block.packed.n_trees):
        find_leaves(job, place_of(block, tree), nodes)
        for row in range(block.count):
            record_leaf(block.packed, job.results, block.start + row, tree, nodes[row])


cdef void list_leaves(const BatchJob* job) noexcept nogil:
    """Find the leaves of several trees at a time, so that each row gets whole cache lines."""
    cdef const Block* block = &job.block
    cdef Py_ssize_t first = 0, n_trees = block.packed.n_trees, count, i, row
    cdef int32_t* nodes
    cdef int32_t* leaves
    cdef int32_t root
    while first < n_trees:
        count = min(n_trees - first, <Py_ssize_t> LISTED_TREES)
        for i in range(count):
            nodes, root = &job.space.nodes[i * KEY_STRIDE], block.packed.roots[first + i]
            find_leaves(job, place_of(block, first + i), nodes)
            for row in range(block.count):
                nodes[row] -= root
        nodes = job.space.nodes
        for row in range(block.count):
            leaves = job.results.leaves + (block.start + row) * n_trees + first
            for i in range(count):
                leaves[i] = nodes[keep_scalar(i) * KEY_STRIDE + row]
        first += count


cdef void predict_block(void* context, Py_ssize_t task, int thread) noexcept nogil:
    cdef BatchJob* job = (<BatchJob**> context)[thread]
    cdef Block* block = &job.block
    block.start = task * job.rows_per_block
    block.count = min(block.matrix.n_rows - block.start, job.rows_per_block)
    if not job.is_cleared:
        memset(&job.space.sums, 0, sizeof(BlockScores))
        clear_block(block)
        job.is_cleared = True
    write_block(block)
    if job.results.leaves != NULL:
        list_leaves(job)
    elif block.packed.leaf_width == 1:
        add_single_values(job)
    else:
        add_vectors(job)
    erase_block(block)


cdef TreeTops make_tree_tops(PackedNodes packed):
    """Return the tree tops that suit this SIMD level."""
    # A step through nodes that may be categorical takes about twice as long.
    return TreeTops(packed, STEP_COST * (1 + packed.view.has_categories), CHUNK_COST)


cdef Py_ssize_t bitmap_bytes(TreeTops tops) noexcept:
    return 0 if tops is None else tops.view.n_bitmaps * BITMAP_BYTES


cdef Py_ssize_t plane_bytes(TreeTops tops) noexcept:
    return 0 if tops is None else tops.view.n_planes * BLOCK_ROWS


cdef Py_ssize_t key_bytes(const PackedView* packed, TreeTops tops) noexcept:
    if tops is not None and not tops.view.has_walks:
        return 0
    return count_inputs(packed) * KEY_STRIDE * sizeof(uint64_t)


cdef Py_ssize_t block_bytes(const PackedView* packed, TreeTops tops) noexcept:
    """Return the memory that each thread needs."""
    return bitmap_bytes(tops) + plane_bytes(tops) + key_bytes(packed, tops)


cdef Py_ssize_t even_block_rows(Py_ssize_t n_rows, Py_ssize_t threads, Py_ssize_t most) noexcept:
    """Return the size of the largest blocks of which all threads get the same number."""
    cdef Py_ssize_t n_blocks = count_tiles(n_rows, threads * most) * threads
    return count_tiles(n_rows, n_blocks * VECTOR_ROWS) * VECTOR_ROWS


cdef int predict_by_blocks(
    PackedNodes packed, TreeTops tops, const MatrixView* matrix, Predictions results, int threads
) except -1:
    """Predict all rows. With None for `tops`, every tree is walked from its root."""
    cdef Team team = make_team(min(threads, count_tiles(matrix.n_rows, LEAST_SHARED_ROWS)))
    # A walk gains nothing from more rows than it has lanes, and fewer stay closer in the cache.
    cdef Py_ssize_t thread, most_rows = <Py_ssize_t> MAX_LANES if tops is None else BLOCK_ROWS
    cdef Py_ssize_t rows_per_block = even_block_rows(matrix.n_rows, team.threads, most_rows)
    cdef list buffers = []
    cdef BatchJob** jobs = <BatchJob**> allocate(buffers, team.threads, sizeof(BatchJob*))
    cdef Py_ssize_t space_bytes = count_tiles(sizeof(Workspace), BITMAP_BYTES) * BITMAP_BYTES
    cdef Py_ssize_t n_bytes = BITMAP_BYTES + space_bytes + block_bytes(&packed.view, tops)
    cdef BatchJob* job
    cdef Block* block
    cdef uint8_t* memory
    for thread in range(team.threads):
        # Each thread clears its own memory. Clearing all of it here would hold up many threads.
        buffers.append(np.empty(n_bytes, np.uint8))
        memory = <uint8_t*> address(buffers[len(buffers) - 1], cnp.NPY_UINT8, n_bytes)
        job = jobs[thread] = <BatchJob*> allocate(buffers, 1, sizeof(BatchJob))
        job.results, job.rows_per_block = &results, rows_per_block
        job.space = <Workspace*> (memory + BITMAP_BYTES - <size_t> memory % BITMAP_BYTES)
        block = &job.block
        block.packed, block.matrix = &packed.view, matrix
        block.tops = NULL if tops is None else &tops.view
        block.walked_inputs = packed.view.used_inputs if tops is None else tops.view.walked_inputs
        block.bitmaps = <uint8_t*> job.space + space_bytes
        block.planes = block.bitmaps + bitmap_bytes(tops)
        block.keys = <uint64_t*> (block.planes + plane_bytes(tops))
    with nogil:
        run_tasks(&team, predict_block, jobs, count_tiles(matrix.n_rows, rows_per_block))
    return raise_failure(&team)
