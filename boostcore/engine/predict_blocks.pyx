# build: per SIMD level
"""Predict 256 rows at a time, one tree after another.

A thread first copies its block of rows into the forms that the trees read: 256 bytes for each plane
that a crown tests, and 256 keys for each input that a walk tests. Only this stage knows the layout
and type of the matrix. A sparse block writes its stored cells over an empty block and takes them
out again afterwards. The planes of a typical model fit in the first-level cache, so each tree is
streamed once per block and no row is touched twice in memory.

Leaf values are looked up by plain loads, which beat the gather instructions, and four trees are
added per pass over the scores. They are still added one by one and in order, as on every path.
"""

from libc.stdint cimport INT8_MIN, int8_t, int32_t, uint8_t, uint32_t, uint64_t

from boostcore.engine.matrix cimport (
    absent_value,
    dense_column,
    is_sparse,
    read_value,
    read_values,
)
from boostcore.engine.predict_crowns cimport (
    MAX_SPLITS,
    RANK_BIAS,
    Binning,
    Crown,
    CrownTable,
    Plane,
    Split,
)
from boostcore.engine.predict_steps cimport (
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
from boostcore.engine.predict_walk cimport leaf_value, record_leaf, walk
from boostcore.engine.threads cimport Team, make_team, raise_failure, run_tasks

cdef extern from "crown.h" nogil:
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


# Trees of one output whose leaves are known, but not yet added.
cdef struct Pending:
    uint8_t[TREES_PER_PASS][BLOCK_ROWS] positions
    const double* values[TREES_PER_PASS]
    int count
    double* scores  # the block's first row's score for that output


cdef inline void rank_keys(
    const Binning* binning, const uint64_t* keys, int32_t* ranks, int count
) noexcept nogil:
    """Count the thresholds below a few keys. Their searches overlap, and none branches."""
    cdef const uint64_t* thresholds = binning.thresholds
    cdef size_t[SEARCHES_ABREAST] places
    cdef int i
    for i in range(count):
        places[i] = 1
    for _ in range(binning.levels):
        for i in range(count):
            places[i] += places[i] + (keys[i] > thresholds[places[i]])
    for i in range(count):
        ranks[i] = <int32_t> (places[i] - (<size_t> 1 << binning.levels))


cdef inline void write_rank_planes(
    const Binning* binning,
    const Plane* planes,
    const uint64_t* keys,
    Py_ssize_t count,
    int8_t* target,
) noexcept nogil:
    cdef int32_t[BLOCK_ROWS] ranks
    cdef Py_ssize_t i = 0, number
    cdef int32_t rank
    cdef Plane plane
    while i + SEARCHES_ABREAST <= count:
        rank_keys(binning, keys + i, &ranks[i], SEARCHES_ABREAST)
        i += SEARCHES_ABREAST
    while i < count:
        rank_keys(binning, keys + i, &ranks[i], 1)
        i += 1
    for i in range(count):
        ranks[i] = -1 if keys[i] == MISSING_KEY else ranks[i]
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


cdef void route_crown(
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
        if split.n_chunks == 0:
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


cdef inline void add_trees(
    const Pending* pending, int first, int n_trees, Py_ssize_t stride, Py_ssize_t count
) noexcept nogil:
    cdef Py_ssize_t row
    cdef int tree
    cdef double score
    for row in range(count):
        score = pending.scores[row * stride]
        for tree in range(first, first + n_trees):
            score += pending.values[tree][pending.positions[tree][row]]
        pending.scores[row * stride] = score


cdef void add_pending(Pending* pending, Py_ssize_t stride, Py_ssize_t count) noexcept nogil:
    cdef int tree
    if pending.count == TREES_PER_PASS:
        add_trees(pending, 0, TREES_PER_PASS, stride, count)
    else:
        for tree in range(pending.count):
            add_trees(pending, tree, 1, stride, count)
    pending.count = 0


cdef void finish_tree(
    const Job* job,
    const Block* block,
    Py_ssize_t tree,
    int32_t* nodes,
    int depth,
    Py_ssize_t start,
    Py_ssize_t count,
) noexcept nogil:
    """Walk the block's rows on from `nodes`, and record their leaves."""
    cdef const StepTable* table = job.table
    cdef Py_ssize_t row, stride = job.results.n_outputs
    cdef double* scores
    if depth:
        walk(table, block.keys, KEY_STRIDE, nodes, count, depth)
    if job.results.leaves == NULL and table.leaf_width == 1:
        scores = job.results.scores + start * stride + table.outputs[tree]
        for row in range(count):
            scores[row * stride] += leaf_value(table, nodes[row])
    else:
        for row in range(count):
            record_leaf(table, job.results, start + row, tree, nodes[row])


cdef void predict_from_roots(
    const Job* job, const Block* block, Py_ssize_t start, Py_ssize_t count
) noexcept nogil:
    cdef int32_t[BLOCK_ROWS] nodes
    cdef Py_ssize_t tree, row
    for tree in range(job.table.n_trees):
        for row in range(count):
            nodes[row] = <int32_t> job.table.roots[tree]
        finish_tree(job, block, tree, nodes, job.table.depths[tree], start, count)


cdef void predict_from_crowns(
    const Job* job, const Block* block, Py_ssize_t start, Py_ssize_t count
) noexcept nogil:
    cdef const StepTable* table = job.table
    cdef bint adds_one_value = job.results.leaves == NULL and table.leaf_width == 1
    cdef Py_ssize_t i, row, stride = job.results.n_outputs
    cdef int32_t[BLOCK_ROWS] nodes
    cdef const Crown* crown
    cdef double* scores
    cdef Pending pending
    pending.count, pending.scores = 0, NULL
    for i in range(table.n_trees):
        crown = job.crowns.crowns + i
        if adds_one_value and crown.depth_below == 0:
            scores = job.results.scores + start * stride + table.outputs[crown.tree]
            if scores != pending.scores or pending.count == TREES_PER_PASS:
                add_pending(&pending, stride, count)
            route_crown(crown, block.planes, table.bit_sets, pending.positions[pending.count])
            pending.scores, pending.values[pending.count] = scores, crown.values
            pending.count += 1
        else:
            add_pending(&pending, stride, count)
            route_crown(crown, block.planes, table.bit_sets, pending.positions[0])
            for row in range(count):
                nodes[row] = crown.exits[pending.positions[0][row]]
            finish_tree(job, block, crown.tree, nodes, crown.depth_below, start, count)
    add_pending(&pending, stride, count)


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
    if job.crowns == NULL:
        predict_from_roots(job, block, start, count)
    else:
        predict_from_crowns(job, block, start, count)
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
