# build: per SIMD level
"""Predict a block of 256 rows at a time, one tree after another.

A thread first encodes its block in the forms that the trees read: 256 bytes for each plane that a
tree top tests, and 256 keys for each input that a walk tests. Only this stage knows the layout and
type of the matrix. A sparse block writes its stored cells over a block of empty rows and erases
them afterwards. The planes of a typical model fit in the first-level cache, so each tree is
streamed once per block and each row is read from memory once.

Small tables of thresholds and leaf values are looked up by vector permutes where the processor has
them. Otherwise plain loads do it, which beat the gather instructions, and four trees are added per
pass over the scores. Each score still receives its trees one by one and in order.
"""

from libc.stdint cimport INT8_MIN, int8_t, int32_t, uint8_t, uint32_t, uint64_t

from boostcore.engine.base.matrix cimport (
    absent_value, dense_column, is_sparse, read_value, read_values,
)
from boostcore.engine.predict.packed_nodes cimport (
    MISSING_KEY, PackedView, RowKeys, allocate, category_key, count_inputs, find_used_feature,
    input_number, missing_last, number_key,
)
from boostcore.engine.predict.tree_tops cimport (
    MAX_SPLITS, RANK_BIAS, FeaturePlanes, Plane, TopSplit, TreeTop, TreeTopsView,
)
from boostcore.engine.predict.walk cimport keep_scalar, leaf_value, record_leaf, walk
from boostcore.engine.runtime.threads cimport Team, make_team, raise_failure, run_tasks

cdef extern from "tree_top.h" nogil:
    enum:
        BLOCK_ROWS
        CHUNK_BYTES
        STEP_COST
        CHUNK_COST

    ctypedef struct Positions:
        pass

    void start_positions(Positions* at)
    void store_positions(const Positions* at, uint8_t* bytes)
    void route_by_rank(
        Positions* at, const int8_t* plane, uint32_t threshold, uint32_t source, uint32_t target
    )
    void route_by_set(
        Positions* at,
        const int8_t* planes,
        const uint8_t* bit_set,
        uint32_t n_chunks,
        uint32_t source,
        uint32_t target,
    )

cdef extern from "lookup.h" nogil:
    enum: MAX_LOOKUP
    void descend_level(
        const uint64_t* tree, size_t size, const uint64_t* keys, uint64_t* places, size_t count
    )
    void add_looked_up(
        const double* values, size_t size, const uint8_t* positions, double* sums, size_t count
    )

cdef enum:
    KEY_STRIDE = BLOCK_ROWS + 8  # a power of two would crowd a row's keys into one cache set
    SEARCH_LANES = 8  # the binary searches that are interleaved
    TREES_PER_PASS = 4


# One thread's copy of a call's arguments, and its block of rows in the forms that the trees read.
cdef struct BatchJob:
    const PackedView* packed
    const TreeTopsView* tops  # NULL where every tree is walked from its root
    const uint8_t* walked_inputs  # by input: whether a walk needs its keys
    const MatrixView* matrix
    const Predictions* results
    int8_t* planes  # (planes, BLOCK_ROWS)
    uint64_t* keys  # (inputs, KEY_STRIDE)
    bint is_emptied  # whether it has been filled with the empty rows that sparse ones overwrite


# One output's scores for a block, and the trees whose leaves are known but not yet added.
cdef struct BlockScores:
    double[BLOCK_ROWS] scores
    uint8_t[TREES_PER_PASS][BLOCK_ROWS] positions
    const double* values[TREES_PER_PASS]  # of each pending tree, by position
    int n_pending


cdef inline void search_thresholds(
    const uint64_t* thresholds, int height, const uint64_t* keys, uint64_t* places, int count
) noexcept nogil:
    """Take a few keys down a search tree. The searches overlap, and none of them branches."""
    cdef size_t[SEARCH_LANES] at
    cdef int i
    for i in range(count):
        at[i] = keep_scalar(places[i])
    for _ in range(height):
        for i in range(count):
            at[i] = keep_scalar(at[i] + at[i] + (keys[i] > thresholds[at[i]]))
    for i in range(count):
        places[i] = at[i]


cdef inline void rank_keys(
    const FeaturePlanes* feature, const uint64_t* keys, int32_t* ranks, Py_ssize_t count
) noexcept nogil:
    """Count the thresholds below each key. A missing value gets -1."""
    cdef uint64_t[BLOCK_ROWS] places
    cdef Py_ssize_t i, done = 0, whole = count - count % SEARCH_LANES
    cdef int level = 0
    cdef int32_t rank
    for i in range(count):
        places[i] = 1
    while whole and level < feature.height and 1 << level <= MAX_LOOKUP:
        descend_level(feature.thresholds, 1 << level, keys, places, whole)
        level += 1
    while done < whole and level < feature.height:
        search_thresholds(
            feature.thresholds, feature.height - level, keys + done, &places[done], SEARCH_LANES
        )
        done += SEARCH_LANES
    for i in range(whole, count):
        search_thresholds(feature.thresholds, feature.height, keys + i, &places[i], 1)
    for i in range(count):
        rank = <int32_t> (places[i] - (<uint64_t> 1 << feature.height))
        ranks[i] = -1 if keys[i] == MISSING_KEY else rank


cdef inline void write_rank_planes(
    const FeaturePlanes* feature, const uint64_t* keys, Py_ssize_t count, int8_t* target
) noexcept nogil:
    cdef int32_t[BLOCK_ROWS] ranks
    cdef Py_ssize_t i, number
    cdef int32_t rank
    cdef Plane plane
    rank_keys(feature, keys, ranks, count)
    for number in range(feature.n_planes):
        plane = feature.planes[number]
        for i in range(count):
            rank = min(max(ranks[i] - plane.first_rank, 0), <int32_t> MAX_SPLITS) - RANK_BIAS
            target[i] = plane.missing_byte if ranks[i] < 0 else <int8_t> rank
        target += BLOCK_ROWS


cdef inline void write_category_planes(
    Py_ssize_t n_planes, const uint64_t* keys, Py_ssize_t count, int8_t* target
) noexcept nogil:
    """Write the planes that `route_by_set` in `simd/tree_top.h` describes."""
    cdef uint32_t[BLOCK_ROWS] set_bytes
    cdef uint32_t place, chunk
    cdef Py_ssize_t i
    for i in range(count):
        set_bytes[i] = <uint32_t> keys[i] >> 3
        target[i] = <int8_t> (1 << (<uint32_t> keys[i] & 7))
    for chunk in range(n_planes - 1):
        target += BLOCK_ROWS
        for i in range(count):
            place = set_bytes[i] - chunk * CHUNK_BYTES
            target[i] = <int8_t> place if place < CHUNK_BYTES else INT8_MIN


cdef inline void write_values(
    const BatchJob* job, Py_ssize_t used, const double* values, Py_ssize_t row, Py_ssize_t count
) noexcept nogil:
    """Write a feature's keys and planes for `count` rows of the block, starting at `row`."""
    cdef uint64_t[BLOCK_ROWS] keys
    cdef bint is_categorical = job.packed.features[used].is_categorical
    cdef Py_ssize_t i, first = input_number(used, True), last = input_number(used, False)
    cdef uint64_t* walked = job.keys
    if is_categorical:
        for i in range(count):
            keys[i] = category_key(values[i])
    else:
        for i in range(count):
            keys[i] = number_key(values[i])
    if job.walked_inputs[first]:
        for i in range(count):
            walked[first * KEY_STRIDE + row + i] = keys[i]
    if job.walked_inputs[last]:
        for i in range(count):
            walked[last * KEY_STRIDE + row + i] = missing_last(keys[i])

    if job.tops == NULL or job.tops.features[used].n_planes == 0:
        return
    cdef const FeaturePlanes* feature = job.tops.features + used
    cdef int8_t* target = job.planes + feature.first_plane * BLOCK_ROWS + row
    if is_categorical:
        write_category_planes(feature.n_planes, keys, count, target)
    else:
        write_rank_planes(feature, keys, count, target)


cdef void write_dense_rows(const BatchJob* job, Py_ssize_t start, Py_ssize_t count) noexcept nogil:
    cdef double[BLOCK_ROWS] values
    cdef Py_ssize_t used
    cdef int32_t index
    for used in range(job.packed.n_used):
        index = job.packed.features[used].index
        read_values(dense_column(job.matrix, index), start, count, job.matrix.missing, values)
        write_values(job, used, values, 0, count)


cdef void write_empty_rows(BatchJob* job) noexcept nogil:
    cdef double[BLOCK_ROWS] values
    cdef Py_ssize_t i, count = min(job.matrix.n_rows, <Py_ssize_t> BLOCK_ROWS)
    for i in range(count):
        values[i] = absent_value(job.matrix)
    for i in range(job.packed.n_used):
        write_values(job, i, values, 0, count)
    job.is_emptied = True


cdef void write_sparse_rows(
    const BatchJob* job, Py_ssize_t start, Py_ssize_t count, bint erase
) noexcept nogil:
    cdef const MatrixView* matrix = job.matrix
    cdef Py_ssize_t row, entry, used
    cdef double value = absent_value(matrix)
    for row in range(count):
        for entry in range(matrix.starts[start + row], matrix.starts[start + row + 1]):
            used = find_used_feature(job.packed, matrix.indices[entry])
            if used >= 0:
                if not erase:
                    value = read_value(matrix.values, entry, matrix.missing)
                write_values(job, used, &value, row, 1)


cdef inline void route_splits(
    const TreeTop* top, const int8_t* planes, const uint8_t* bit_sets, uint8_t* positions
) noexcept nogil:
    cdef Positions at
    cdef const TopSplit* split
    cdef const int8_t* plane
    cdef const uint8_t* bit_set
    cdef Py_ssize_t i
    start_positions(&at)
    for i in range(top.n_splits):
        split = top.splits + i
        plane = planes + <size_t> split.plane * BLOCK_ROWS
        if bit_sets == NULL or split.n_chunks == 0:
            route_by_rank(&at, plane, split.test, split.source, split.target)
        else:
            bit_set = bit_sets + <size_t> split.test * CHUNK_BYTES
            route_by_set(&at, plane, bit_set, split.n_chunks, split.source, split.target)
    store_positions(&at, positions)


cdef void route_top(const BatchJob* job, const TreeTop* top, uint8_t* positions) noexcept nogil:
    if job.packed.has_categories:
        route_splits(top, job.planes, job.packed.bit_sets, positions)
    else:  # the constant NULL makes the compiler drop the test for a set
        route_splits(top, job.planes, NULL, positions)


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


cdef void find_leaves(
    const BatchJob* job, Py_ssize_t number, int32_t* nodes, Py_ssize_t count
) noexcept nogil:
    """Route the block through one tree. `number` counts the tree tops, if there are any."""
    cdef uint8_t[BLOCK_ROWS] positions
    cdef const TreeTop* top
    cdef Py_ssize_t row
    cdef int depth
    cdef int32_t root
    if job.tops == NULL:
        root, depth = <int32_t> job.packed.roots[number], job.packed.depths[number]
        for row in range(count):
            nodes[row] = root
    else:
        top = job.tops.tops + number
        depth = top.depth_below
        route_top(job, top, positions)
        for row in range(count):
            nodes[row] = top.exits[keep_scalar(positions[row])]
    if depth:
        walk(RowKeys(job.packed, job.keys, KEY_STRIDE), nodes, count, depth)


cdef void add_tree(
    const BatchJob* job, Py_ssize_t number, BlockScores* sums, Py_ssize_t count
) noexcept nogil:
    cdef const TreeTop* top = NULL
    cdef int32_t[BLOCK_ROWS] nodes
    cdef Py_ssize_t row
    if job.tops != NULL:
        top = job.tops.tops + number
    if top == NULL or top.depth_below:
        add_pending(sums, count)
        find_leaves(job, number, nodes, count)
        for row in range(count):
            sums.scores[row] += leaf_value(job.packed, nodes[row])
    elif top.n_splits < MAX_LOOKUP:
        add_pending(sums, count)
        route_top(job, top, sums.positions[0])
        add_looked_up(top.values, top.n_splits + 1, sums.positions[0], sums.scores, count)
    else:
        route_top(job, top, sums.positions[sums.n_pending])
        sums.values[sums.n_pending] = top.values
        sums.n_pending += 1
        if sums.n_pending == TREES_PER_PASS:
            add_pending(sums, count)


cdef inline Py_ssize_t tree_at(const BatchJob* job, Py_ssize_t number) noexcept nogil:
    return number if job.tops == NULL else job.tops.tops[number].tree


cdef void add_single_values(const BatchJob* job, Py_ssize_t start, Py_ssize_t count) noexcept nogil:
    """Add each run of trees that share an output to a contiguous copy of its scores."""
    cdef const PackedView* packed = job.packed
    cdef Py_ssize_t number = 0, row, output, stride = job.results.n_outputs
    cdef double* scores
    cdef BlockScores sums
    sums.n_pending = 0
    for row in range(count, BLOCK_ROWS):  # the last vector may reach past the rows
        sums.scores[row] = 0
    while number < packed.n_trees:
        output = packed.outputs[tree_at(job, number)]
        scores = job.results.scores + start * stride + output
        for row in range(count):
            sums.scores[row] = scores[row * stride]
        while number < packed.n_trees and packed.outputs[tree_at(job, number)] == output:
            add_tree(job, number, &sums, count)
            number += 1
        add_pending(&sums, count)
        for row in range(count):
            scores[row * stride] = sums.scores[row]


cdef void record_leaves(const BatchJob* job, Py_ssize_t start, Py_ssize_t count) noexcept nogil:
    cdef int32_t[BLOCK_ROWS] nodes
    cdef Py_ssize_t number, row, tree
    for number in range(job.packed.n_trees):
        find_leaves(job, number, nodes, count)
        tree = tree_at(job, number)
        for row in range(count):
            record_leaf(job.packed, job.results, start + row, tree, nodes[row])


cdef void predict_block(void* context, Py_ssize_t task, int thread) noexcept nogil:
    cdef BatchJob* job = <BatchJob*> context + thread
    cdef Py_ssize_t start = task * BLOCK_ROWS
    cdef Py_ssize_t count = min(job.matrix.n_rows - start, <Py_ssize_t> BLOCK_ROWS)
    if is_sparse(job.matrix):
        if not job.is_emptied:
            write_empty_rows(job)
        write_sparse_rows(job, start, count, False)
    else:
        write_dense_rows(job, start, count)
    if job.results.leaves == NULL and job.packed.leaf_width == 1:
        add_single_values(job, start, count)
    else:
        record_leaves(job, start, count)
    if is_sparse(job.matrix):
        write_sparse_rows(job, start, count, True)


cdef TreeTops make_tree_tops(PackedNodes packed):
    """Return the tree tops that suit this SIMD level."""
    # A step through nodes that may be categorical takes about twice as long.
    return TreeTops(packed, STEP_COST * (1 + packed.view.has_categories), CHUNK_COST)


cdef Py_ssize_t plane_bytes(TreeTops tops) noexcept:
    return 0 if tops is None else tops.view.n_planes * BLOCK_ROWS


cdef Py_ssize_t key_bytes(const PackedView* packed, TreeTops tops) noexcept:
    if tops is not None and not tops.view.has_walks:
        return 0
    return count_inputs(packed) * KEY_STRIDE * sizeof(uint64_t)


cdef Py_ssize_t block_bytes(const PackedView* packed, TreeTops tops) noexcept:
    """Return the memory that each thread needs."""
    return plane_bytes(tops) + key_bytes(packed, tops)


cdef int predict_by_blocks(
    PackedNodes packed, TreeTops tops, const MatrixView* matrix, Predictions results, int threads
) except -1:
    """Predict all rows. With None for `tops`, every tree is walked from its root."""
    cdef Py_ssize_t thread, n_blocks = (matrix.n_rows + BLOCK_ROWS - 1) // BLOCK_ROWS
    cdef Team team = make_team(min(threads, n_blocks))
    cdef list buffers = []
    cdef BatchJob* jobs = <BatchJob*> allocate(buffers, team.threads, sizeof(BatchJob))
    cdef BatchJob* job
    for thread in range(team.threads):
        job = jobs + thread
        job.packed, job.matrix, job.results = &packed.view, matrix, &results
        job.tops = NULL if tops is None else &tops.view
        job.walked_inputs = job.packed.used_inputs if tops is None else tops.view.walked_inputs
        job.planes = <int8_t*> allocate(buffers, plane_bytes(tops), 1)
        job.keys = <uint64_t*> allocate(buffers, key_bytes(job.packed, tops), 1)
    with nogil:
        run_tasks(&team, predict_block, jobs, n_blocks)
    return raise_failure(&team)
