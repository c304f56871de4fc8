# build: per SIMD level
"""Predict 256 rows at a time, one tree after another.

A thread first copies its block of rows into the forms that the trees read: 256 bytes for each plane
that a crown tests, and 256 keys for each input that a walk tests. Only this stage knows the layout
and type of the matrix. A sparse block writes its stored cells over an empty block and takes them
out again afterwards. The planes of a typical model fit in the first-level cache, so each tree is
streamed once per block and no row is touched twice in memory.

Thresholds and leaf values are looked up by permutes where their table is small and the processor
has them. Otherwise plain loads do it, which beat the gather instructions, and four trees are added
per pass over the scores. Trees are always added one by one and in order, as on every path.
"""

from libc.stdint cimport INT8_MIN, int8_t, int32_t, uint8_t, uint32_t, uint64_t

from boostcore.engine.base.matrix cimport (
    absent_value,
    dense_column,
    is_sparse,
    read_value,
    read_values,
)
from boostcore.engine.predict.packed_nodes cimport (
    MISSING_KEY,
    StepTable,
    allocate,
    category_key,
    count_inputs,
    input_number,
    missing_last,
    number_key,
    source_of_feature,
)
from boostcore.engine.predict.tree_tops cimport (
    MAX_SPLITS,
    RANK_BIAS,
    Binning,
    Crown,
    CrownTable,
    Plane,
    Split,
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
    SEARCHES_ABREAST = 8
    TREES_PER_PASS = 4


cdef struct Block:
    int8_t* planes
    uint64_t* keys
    bint is_cleared  # whether it holds empty sparse rows


cdef struct Job:
    const StepTable* table
    const CrownTable* crowns  # NULL where every tree is walked from its root
    const uint8_t* walked_inputs
    const MatrixView* matrix
    const Results* results
    Block* blocks  # by thread


# One output's scores for a block, and the trees whose leaves are known but not yet added.
cdef struct Sums:
    double[BLOCK_ROWS] scores
    uint8_t[TREES_PER_PASS][BLOCK_ROWS] positions
    const double* values[TREES_PER_PASS]
    int n_pending


cdef inline void descend(
    const uint64_t* thresholds, int levels, const uint64_t* keys, uint64_t* places, int count
) noexcept nogil:
    """Take a few keys down a search tree. Their searches overlap, and none branches."""
    cdef size_t[SEARCHES_ABREAST] at
    cdef int i
    for i in range(count):
        at[i] = keep_scalar(places[i])
    for _ in range(levels):
        for i in range(count):
            at[i] = keep_scalar(at[i] + at[i] + (keys[i] > thresholds[at[i]]))
    for i in range(count):
        places[i] = at[i]


cdef inline void rank_keys(
    const Binning* binning, const uint64_t* keys, int32_t* ranks, Py_ssize_t count
) noexcept nogil:
    """Count the thresholds below each key. A missing value gets -1."""
    cdef uint64_t[BLOCK_ROWS] places
    cdef Py_ssize_t i, done = 0, whole = count - count % SEARCHES_ABREAST
    cdef int level = 0
    cdef int32_t rank
    for i in range(count):
        places[i] = 1
    while whole and level < binning.levels and 1 << level <= MAX_LOOKUP:
        descend_level(binning.thresholds, 1 << level, keys, places, whole)
        level += 1
    while done < whole and level < binning.levels:
        descend(
            binning.thresholds, binning.levels - level, keys + done, &places[done], SEARCHES_ABREAST
        )
        done += SEARCHES_ABREAST
    for i in range(whole, count):
        descend(binning.thresholds, binning.levels, keys + i, &places[i], 1)
    for i in range(count):
        rank = <int32_t> (places[i] - (<uint64_t> 1 << binning.levels))
        ranks[i] = -1 if keys[i] == MISSING_KEY else rank


cdef inline void write_rank_planes(
    const Binning* binning,
    const Plane* planes,
    const uint64_t* keys,
    Py_ssize_t count,
    int8_t* target,
) noexcept nogil:
    cdef int32_t[BLOCK_ROWS] ranks
    cdef Py_ssize_t i, number
    cdef int32_t rank
    cdef Plane plane
    rank_keys(binning, keys, ranks, count)
    for number in range(binning.n_planes):
        plane = planes[number]
        for i in range(count):
            rank = min(max(ranks[i] - plane.first_rank, 0), <int32_t> MAX_SPLITS) - RANK_BIAS
            target[i] = plane.missing_byte if ranks[i] < 0 else <int8_t> rank
        target += BLOCK_ROWS


cdef inline void write_category_planes(
    Py_ssize_t n_planes, const uint64_t* keys, Py_ssize_t count, int8_t* target
) noexcept nogil:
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
    const Job* job,
    const Block* block,
    Py_ssize_t source,
    const double* values,
    Py_ssize_t row,
    Py_ssize_t count,
) noexcept nogil:
    """Write a source's keys and planes for `count` rows of the block, starting at `row`."""
    cdef uint64_t[BLOCK_ROWS] keys
    cdef bint is_categorical = job.table.sources[source].is_categorical
    cdef Py_ssize_t i, first = input_number(source, True), last = input_number(source, False)
    cdef uint64_t* walked = block.keys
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

    if job.crowns == NULL or job.crowns.binnings[source].n_planes == 0:
        return
    cdef const Binning* binning = job.crowns.binnings + source
    cdef int8_t* target = block.planes + binning.first_plane * BLOCK_ROWS + row
    if is_categorical:
        write_category_planes(binning.n_planes, keys, count, target)
    else:
        write_rank_planes(binning, job.crowns.planes + binning.first_plane, keys, count, target)


cdef void write_dense_rows(
    const Job* job, const Block* block, Py_ssize_t start, Py_ssize_t count
) noexcept nogil:
    cdef double[BLOCK_ROWS] values
    cdef Py_ssize_t source
    cdef int32_t feature
    for source in range(job.table.n_sources):
        feature = job.table.sources[source].feature
        read_values(dense_column(job.matrix, feature), start, count, job.matrix.missing, values)
        write_values(job, block, source, values, 0, count)


cdef void clear_block(const Job* job, Block* block) noexcept nogil:
    cdef double[BLOCK_ROWS] values
    cdef Py_ssize_t i, count = min(job.matrix.n_rows, <Py_ssize_t> BLOCK_ROWS)
    for i in range(count):
        values[i] = absent_value(job.matrix)
    for i in range(job.table.n_sources):
        write_values(job, block, i, values, 0, count)
    block.is_cleared = True


cdef void write_sparse_rows(
    const Job* job, const Block* block, Py_ssize_t start, Py_ssize_t count, bint erase
) noexcept nogil:
    cdef const MatrixView* matrix = job.matrix
    cdef Py_ssize_t row, entry, source
    cdef double value = absent_value(matrix)
    for row in range(count):
        for entry in range(matrix.starts[start + row], matrix.starts[start + row + 1]):
            source = source_of_feature(job.table, matrix.indices[entry])
            if source >= 0:
                if not erase:
                    value = read_value(matrix.values, entry, matrix.missing)
                write_values(job, block, source, &value, row, 1)


cdef inline void route_splits(
    const Crown* crown, const int8_t* planes, const uint8_t* bit_sets, uint8_t* positions
) noexcept nogil:
    cdef Positions at
    cdef const Split* split
    cdef const int8_t* plane
    cdef Py_ssize_t i
    start_positions(&at)
    for i in range(crown.n_splits):
        split = crown.splits + i
        plane = planes + <size_t> split.plane * BLOCK_ROWS
        if bit_sets == NULL or split.n_chunks == 0:
            route_by_rank(&at, plane, split.test, split.source, split.target)
        else:
            route_by_set(
                &at,
                plane,
                bit_sets + <size_t> split.test * CHUNK_BYTES,
                split.n_chunks,
                split.source,
                split.target,
            )
    store_positions(&at, positions)


cdef void route_crown(
    const Job* job, const Block* block, const Crown* crown, uint8_t* positions
) noexcept nogil:
    if job.table.has_categories:
        route_splits(crown, block.planes, job.table.bit_sets, positions)
    else:  # a copy of the loop without the test for a set
        route_splits(crown, block.planes, NULL, positions)


cdef inline void add_trees(Sums* sums, int first, int n_trees, Py_ssize_t count) noexcept nogil:
    cdef Py_ssize_t row
    cdef int tree
    cdef double score
    for row in range(count):
        score = sums.scores[row]
        for tree in range(first, first + n_trees):
            score += sums.values[tree][keep_scalar(sums.positions[tree][row])]
        sums.scores[row] = score


cdef void add_pending(Sums* sums, Py_ssize_t count) noexcept nogil:
    cdef int tree
    if sums.n_pending == TREES_PER_PASS:
        add_trees(sums, 0, TREES_PER_PASS, count)
    else:
        for tree in range(sums.n_pending):
            add_trees(sums, tree, 1, count)
    sums.n_pending = 0


cdef void find_leaves(
    const Job* job, const Block* block, Py_ssize_t number, int32_t* nodes, Py_ssize_t count
) noexcept nogil:
    """Route the block through one tree. `number` counts the crowns, if there are any."""
    cdef uint8_t[BLOCK_ROWS] positions
    cdef const Crown* crown
    cdef Py_ssize_t row
    cdef int depth
    cdef int32_t root
    if job.crowns == NULL:
        root, depth = <int32_t> job.table.roots[number], job.table.depths[number]
        for row in range(count):
            nodes[row] = root
    else:
        crown = job.crowns.crowns + number
        depth = crown.depth_below
        route_crown(job, block, crown, positions)
        for row in range(count):
            nodes[row] = crown.exits[keep_scalar(positions[row])]
    if depth:
        walk(job.table, block.keys, KEY_STRIDE, nodes, count, depth)


cdef void add_tree(
    const Job* job, const Block* block, Py_ssize_t number, Sums* sums, Py_ssize_t count
) noexcept nogil:
    cdef const Crown* crown = NULL
    cdef int32_t[BLOCK_ROWS] nodes
    cdef Py_ssize_t row
    if job.crowns != NULL:
        crown = job.crowns.crowns + number
    if crown == NULL or crown.depth_below:
        add_pending(sums, count)
        find_leaves(job, block, number, nodes, count)
        for row in range(count):
            sums.scores[row] += leaf_value(job.table, nodes[row])
    elif crown.n_splits < MAX_LOOKUP:
        add_pending(sums, count)
        route_crown(job, block, crown, sums.positions[0])
        add_looked_up(crown.values, crown.n_splits + 1, sums.positions[0], sums.scores, count)
    else:
        route_crown(job, block, crown, sums.positions[sums.n_pending])
        sums.values[sums.n_pending] = crown.values
        sums.n_pending += 1
        if sums.n_pending == TREES_PER_PASS:
            add_pending(sums, count)


cdef inline Py_ssize_t tree_at(const Job* job, Py_ssize_t number) noexcept nogil:
    return number if job.crowns == NULL else job.crowns.crowns[number].tree


cdef void add_single_values(
    const Job* job, const Block* block, Py_ssize_t start, Py_ssize_t count
) noexcept nogil:
    """Add each run of trees that share an output to a contiguous copy of its scores."""
    cdef const StepTable* table = job.table
    cdef Py_ssize_t number = 0, row, output, stride = job.results.n_outputs
    cdef double* scores
    cdef Sums sums
    sums.n_pending = 0
    for row in range(count, BLOCK_ROWS):  # the last vector may reach past the rows
        sums.scores[row] = 0
    while number < table.n_trees:
        output = table.outputs[tree_at(job, number)]
        scores = job.results.scores + start * stride + output
        for row in range(count):
            sums.scores[row] = scores[row * stride]
        while number < table.n_trees and table.outputs[tree_at(job, number)] == output:
            add_tree(job, block, number, &sums, count)
            number += 1
        add_pending(&sums, count)
        for row in range(count):
            scores[row * stride] = sums.scores[row]


cdef void record_leaves(
    const Job* job, const Block* block, Py_ssize_t start, Py_ssize_t count
) noexcept nogil:
    cdef int32_t[BLOCK_ROWS] nodes
    cdef Py_ssize_t number, row, tree
    for number in range(job.table.n_trees):
        find_leaves(job, block, number, nodes, count)
        tree = tree_at(job, number)
        for row in range(count):
            record_leaf(job.table, job.results, start + row, tree, nodes[row])


cdef void predict_block(void* context, Py_ssize_t task, int thread) noexcept nogil:
    cdef const Job* job = <const Job*> context
    cdef Block* block = job.blocks + thread
    cdef Py_ssize_t start = task * BLOCK_ROWS
    cdef Py_ssize_t count = min(job.matrix.n_rows - start, <Py_ssize_t> BLOCK_ROWS)
    if is_sparse(job.matrix):
        if not block.is_cleared:
            clear_block(job, block)
        write_sparse_rows(job, block, start, count, False)
    else:
        write_dense_rows(job, block, start, count)
    if job.results.leaves == NULL and job.table.leaf_width == 1:
        add_single_values(job, block, start, count)
    else:
        record_leaves(job, block, start, count)
    if is_sparse(job.matrix):
        write_sparse_rows(job, block, start, count, True)


cdef Crowns make_crowns(Steps steps):
    """The crowns that suit this SIMD level."""
    # Steps that may be categorical take about twice as long.
    return Crowns(steps, STEP_COST * (1 + steps.table.has_categories), CHUNK_COST)


cdef Py_ssize_t plane_bytes(Crowns crowns) noexcept:
    return 0 if crowns is None else crowns.table.n_planes * BLOCK_ROWS


cdef Py_ssize_t key_bytes(Steps steps, Crowns crowns) noexcept:
    if crowns is not None and not crowns.table.has_walks:
        return 0
    return count_inputs(&steps.table) * KEY_STRIDE * sizeof(uint64_t)


cdef Py_ssize_t block_bytes(Steps steps, Crowns crowns) noexcept:
    """The memory that each thread needs."""
    return plane_bytes(crowns) + key_bytes(steps, crowns)


cdef int predict_by_blocks(
    Steps steps, Crowns crowns, const MatrixView* matrix, const Results* results, int threads
) except -1:
    """Predict all rows. With None for `crowns`, every tree is walked from its root."""
    cdef Py_ssize_t thread, n_blocks = (matrix.n_rows + BLOCK_ROWS - 1) // BLOCK_ROWS
    cdef Team team = make_team(min(threads, n_blocks))
    cdef list buffers = []
    cdef Job job
    job.table, job.matrix, job.results = &steps.table, matrix, results
    job.crowns = NULL if crowns is None else &crowns.table
    job.walked_inputs = steps.table.used_inputs if crowns is None else crowns.table.walked_inputs
    job.blocks = <Block*> allocate(buffers, team.threads, sizeof(Block))
    for thread in range(team.threads):
        job.blocks[thread].planes = <int8_t*> allocate(buffers, plane_bytes(crowns), 1)
        job.blocks[thread].keys = <uint64_t*> allocate(buffers, key_bytes(steps, crowns), 1)
    with nogil:
        run_tasks(&team, predict_block, &job, n_blocks)
    return raise_failure(&team)
