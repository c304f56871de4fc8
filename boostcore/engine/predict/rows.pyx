# build: per SIMD level
"""Predict one row at a time, through many trees at once.

A row is written as ranks for the trees' heaps, as keys for a walk through their packed nodes, or as
both. That is all the memory that a thread needs, so this path has almost nothing to set up, and
stays in the cache where a block of rows would not.
"""

from libc.stdint cimport int32_t, uint8_t, uint16_t, uint32_t, uint64_t

from boostcore.engine.base.matrix cimport Column, absent_value, dense_column, is_sparse, read_value
from boostcore.engine.predict.packed_nodes cimport (
    RowKeys, allocate, count_inputs, find_used_feature, input_number,
)
from boostcore.engine.predict.row_keys cimport write_dense_row, write_empty_row, write_sparse_row
from boostcore.engine.predict.thresholds cimport Number, find_rank
from boostcore.engine.predict.tree_heaps cimport (
    BYTE_VALUES, GROUP_TREES, LANE_TREES, LAST_RANK, RANK_BIAS, RANK_SHIFT,
)
from boostcore.engine.predict.walk cimport MAX_LANES, keep_scalar, leaf_value, record_leaf, walk
from boostcore.engine.runtime.threads cimport Team, count_tiles, make_team, raise_failure, run_tasks

cdef extern from "heaps.h" nogil:
    enum:
        CHUNK_BYTES
        MAX_LANE_DEPTH
        MAX_LANE_INPUTS
    size_t step_down(size_t node, uint32_t split, const uint32_t* rank)
    void descend_lanes(
        const uint8_t* nodes, int depth, const uint8_t* ranks, size_t n_chunks, uint8_t* positions
    )

cdef enum:
    STEPS_PER_TASK = 50000
    BRIEF_STEPS = 10000  # so few take about as long as it takes another thread to get the GIL
    STACK_INPUTS = 1024
    WORDS_PER_LINE = 16  # of ranks in a cache line


# One call that predicts a row at a time.
cdef struct RowJob:
    const PackedView* packed
    const TreeHeapsView* heaps  # NULL where every tree is walked from its root
    const MatrixView* matrix
    const Predictions* results
    Py_ssize_t rows_per_task
    uint64_t* keys  # (threads, inputs_per_thread)
    uint32_t* ranks  # (threads, inputs_per_thread)
    Py_ssize_t inputs_per_thread


# The ranks of one row by input, for both forms of the heaps.
cdef struct RowRanks:
    const uint32_t* words
    uint8_t[BYTE_VALUES] bytes
    size_t chunks  # of `bytes`


cdef inline bint has_walks(const RowJob* job) noexcept nogil:
    return job.heaps == NULL or job.heaps.depth_below


cdef inline RowKeys keys_of(const RowJob* job, Py_ssize_t thread) noexcept nogil:
    return RowKeys(job.packed, job.keys + thread * job.inputs_per_thread, 1)


cdef inline uint32_t* ranks_of(const RowJob* job, Py_ssize_t thread) noexcept nogil:
    return job.ranks + thread * job.inputs_per_thread


cdef inline void write_ranks(
    const TreeHeapsView* heaps, uint32_t* ranks, Py_ssize_t used, Number value
) noexcept nogil:
    cdef uint32_t rank = find_rank(heaps.thresholds + used, value)
    ranks[input_number(used, True)] = rank << RANK_SHIFT
    ranks[input_number(used, False)] = (rank if value == value else LAST_RANK) << RANK_SHIFT


cdef inline void rank_dense_row(const RowJob* job, uint32_t* ranks, Py_ssize_t row) noexcept nogil:
    cdef MatrixView matrix = job.matrix[0]
    cdef Py_ssize_t used
    cdef Column column
    cdef double value
    for used in range(job.packed.n_used):
        column = dense_column(&matrix, job.packed.features[used].index)
        value = read_value(column, row, matrix.missing)
        if column.is_double:
            write_ranks(job.heaps, ranks, used, value)
        else:
            write_ranks(job.heaps, ranks, used, <float> value)


cdef void rank_sparse_row(
    const RowJob* job, uint32_t* ranks, Py_ssize_t row, bint erase
) noexcept nogil:
    """Rank a row's stored cells over an empty row or, with `erase`, make it empty again."""
    cdef const MatrixView* matrix = job.matrix
    cdef Py_ssize_t entry, used
    cdef double value = absent_value(matrix)
    for entry in range(matrix.starts[row], matrix.starts[row + 1]):
        used = find_used_feature(job.packed, matrix.indices[entry])
        if used >= 0:
            if not erase:
                value = read_value(matrix.values, entry, matrix.missing)
            write_ranks(job.heaps, ranks, used, value)


cdef inline void descend_group(
    const TreeHeapsView* heaps, const uint32_t* ranks, Py_ssize_t first_tree, uint32_t* cells
) noexcept nogil:
    cdef const uint32_t* splits = heaps.splits + (first_tree << heaps.depth)
    cdef size_t[GROUP_TREES] at
    cdef uint32_t split
    cdef int tree
    for tree in range(GROUP_TREES):
        at[tree] = GROUP_TREES + tree
    for _ in range(heaps.depth):
        for tree in range(GROUP_TREES):
            split = splits[at[tree]]
            at[tree] = step_down(at[tree], split, ranks + <uint16_t> split)
    cdef size_t shift = (first_tree % LANE_TREES - GROUP_TREES) * (1 << heaps.depth)
    for tree in range(GROUP_TREES):
        cells[tree] = <uint32_t> keep_scalar(at[tree] + shift)


cdef void find_cells(
    const RowJob* job, const RowRanks* ranks, Py_ssize_t first, uint32_t* cells
) noexcept nogil:
    """Take a row down the heaps of up to LANE_TREES trees, from a multiple of that number on.

    Each gives a cell of `exits` and `values`, counted from those of the first tree.
    """
    cdef TreeHeapsView heaps = job.heaps[0]
    cdef uint8_t[LANE_TREES] positions
    cdef Py_ssize_t group, count = min(job.packed.n_trees - first, <Py_ssize_t> LANE_TREES)
    cdef uint32_t i
    if heaps.lanes == NULL:
        for group in range(count_tiles(count, GROUP_TREES)):
            i = group * GROUP_TREES
            descend_group(&heaps, ranks.words, first + i, cells + i)
        return
    descend_lanes(
        heaps.lanes + 2 * (first << heaps.depth), heaps.depth, ranks.bytes, ranks.chunks, positions
    )
    for i in range(LANE_TREES):
        cells[i] = (i << heaps.depth) + positions[i]


cdef void add_heap_values(const RowJob* job, const RowRanks* ranks, double* scores) noexcept nogil:
    """Add the leaves of trees that have one value to a leaf, and end within their heaps."""
    cdef const int32_t* outputs = job.packed.outputs
    cdef const double* values
    cdef Py_ssize_t first = 0, tree, count
    cdef uint32_t[LANE_TREES] cells
    cdef double score
    while first < job.packed.n_trees:
        count = min(job.packed.n_trees - first, <Py_ssize_t> LANE_TREES)
        values = job.heaps.values + (first << job.heaps.depth)
        find_cells(job, ranks, first, cells)
        if job.results.n_outputs == 1:
            score = scores[0]
            for tree in range(count):
                score += values[keep_scalar(cells[tree])]
            scores[0] = score
        else:
            for tree in range(count):
                scores[outputs[first + tree]] += values[cells[tree]]
        first += count


cdef inline void walk_from_roots(
    RowKeys keys, Py_ssize_t first, Py_ssize_t count, int32_t* nodes
) noexcept nogil:
    cdef Py_ssize_t i
    cdef int depth = 0
    for i in range(count):
        nodes[i] = <int32_t> keys.packed.roots[first + i]
        depth = max(depth, keys.packed.depths[first + i])
    walk(keys, nodes, count, depth)


cdef inline void walk_from_heaps(
    const RowJob* job,
    const RowRanks* ranks,
    RowKeys keys,
    Py_ssize_t first,
    Py_ssize_t count,
    int32_t* nodes,
) noexcept nogil:
    """Find a row's leaves in some trees. Only those that go on below their heaps are walked."""
    cdef uint32_t[LANE_TREES] cells
    cdef int32_t[MAX_LANES] moving
    cdef uint8_t[MAX_LANES] lanes
    cdef const int32_t* exits
    cdef Py_ssize_t i, done = 0, n_moving = 0
    while done < count:
        exits = job.heaps.exits + ((first + done) << job.heaps.depth)
        find_cells(job, ranks, first + done, cells)
        for i in range(min(count - done, <Py_ssize_t> LANE_TREES)):
            nodes[done + i] = exits[keep_scalar(cells[i])]
        done += LANE_TREES
    for i in range(count if job.heaps.depth_below else 0):
        moving[n_moving], lanes[n_moving] = ~nodes[i], <uint8_t> i
        n_moving += nodes[i] < 0
    walk(keys, moving, n_moving, job.heaps.depth_below)
    for i in range(n_moving):
        nodes[lanes[i]] = moving[i]


cdef inline void narrow_ranks(RowRanks* ranks, Py_ssize_t n_inputs) noexcept nogil:
    cdef const uint32_t* words = ranks.words
    cdef Py_ssize_t i
    ranks.chunks = count_tiles(n_inputs, CHUNK_BYTES)
    for i in range(n_inputs):
        ranks.bytes[i] = <uint8_t> ((words[i] >> RANK_SHIFT) - RANK_BIAS)


cdef void predict_row(const RowJob* job, int thread, Py_ssize_t row) noexcept nogil:
    cdef const PackedView* packed = job.packed
    cdef const Predictions* results = job.results
    cdef int32_t[MAX_LANES] nodes
    cdef Py_ssize_t first = 0, count, i
    cdef double score
    cdef RowRanks ranks
    ranks.words = ranks_of(job, thread)
    if job.heaps != NULL and job.heaps.lanes != NULL:
        narrow_ranks(&ranks, count_inputs(packed))
    if not has_walks(job) and results.leaves == NULL and packed.leaf_width == 1:
        add_heap_values(job, &ranks, results.scores + row * results.n_outputs)
        return
    while first < packed.n_trees:
        count = min(<Py_ssize_t> MAX_LANES, packed.n_trees - first)
        if job.heaps == NULL:
            walk_from_roots(keys_of(job, thread), first, count, nodes)
        else:
            walk_from_heaps(job, &ranks, keys_of(job, thread), first, count, nodes)
        if results.leaves == NULL and results.n_outputs == 1:
            score = results.scores[row]
            for i in range(count):
                score += leaf_value(packed, nodes[i])
            results.scores[row] = score
        else:
            for i in range(count):
                record_leaf(packed, results, row, first + i, nodes[i])
        first += count


cdef void write_row(const RowJob* job, int thread, Py_ssize_t row, bint erase) noexcept nogil:
    if has_walks(job):
        if is_sparse(job.matrix):
            write_sparse_row(keys_of(job, thread), job.matrix, row, erase)
        else:
            write_dense_row(keys_of(job, thread), job.matrix, row)
    if job.heaps != NULL:
        if is_sparse(job.matrix):
            rank_sparse_row(job, ranks_of(job, thread), row, erase)
        else:
            rank_dense_row(job, ranks_of(job, thread), row)


cdef void prepare_thread(const RowJob* job, int thread) noexcept nogil:
    """Write the input that the leaves test, and the empty row that sparse ones overwrite."""
    cdef Py_ssize_t used
    keys_of(job, thread).keys[0] = ranks_of(job, thread)[0] = ranks_of(job, thread)[1] = 0
    if not is_sparse(job.matrix):
        return
    if has_walks(job):
        write_empty_row(keys_of(job, thread), job.matrix)
    for used in range(0 if job.heaps == NULL else job.packed.n_used):
        write_ranks(job.heaps, ranks_of(job, thread), used, absent_value(job.matrix))


cdef void predict_task(void* context, Py_ssize_t task, int thread) noexcept nogil:
    cdef const RowJob* job = <const RowJob*> context
    cdef Py_ssize_t row, start = task * job.rows_per_task
    for row in range(start, min(start + job.rows_per_task, job.matrix.n_rows)):
        write_row(job, thread, row, False)
        predict_row(job, thread, row)
        if is_sparse(job.matrix):
            write_row(job, thread, row, True)


cdef TreeHeaps make_tree_heaps(PackedNodes packed):
    """Return the tree heaps that suit this SIMD level."""
    return TreeHeaps(packed, MAX_LANE_DEPTH, MAX_LANE_INPUTS)


cdef int predict_by_rows(
    const PackedView* packed,
    const TreeHeapsView* heaps,
    const MatrixView* matrix,
    const Predictions* results,
    int threads,
) except -1:
    """Predict all rows. With NULL for `heaps`, every tree is walked from its root."""
    cdef uint64_t[STACK_INPUTS] keys
    cdef uint32_t[STACK_INPUTS] ranks
    cdef RowJob job = RowJob(packed, heaps, matrix, results, matrix.n_rows, &keys[0], &ranks[0], 0)
    cdef Py_ssize_t row_steps = packed.total_depth + packed.n_trees
    if matrix.n_rows * row_steps <= BRIEF_STEPS and count_inputs(packed) <= STACK_INPUTS:
        prepare_thread(&job, 0)
        predict_task(&job, 0, 0)
        return 0

    job.rows_per_task = 1 + STEPS_PER_TASK // row_steps
    cdef Py_ssize_t n_tasks = count_tiles(matrix.n_rows, job.rows_per_task)
    cdef Team team = make_team(min(threads, n_tasks))
    cdef list buffers = []
    cdef int thread
    # The gap keeps two threads from writing to one cache line.
    job.inputs_per_thread = count_inputs(packed) + WORDS_PER_LINE
    cdef Py_ssize_t n_inputs = team.threads * job.inputs_per_thread
    job.keys = <uint64_t*> allocate(buffers, n_inputs, sizeof(uint64_t))
    job.ranks = <uint32_t*> allocate(buffers, n_inputs, sizeof(uint32_t))
    with nogil:
        for thread in range(team.threads):
            prepare_thread(&job, thread)
        run_tasks(&team, predict_task, &job, n_tasks)
    return raise_failure(&team)
