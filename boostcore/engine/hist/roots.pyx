# build: per SIMD level
"""The root histograms of several trees in one pass, such as those of a round's classes.

Every root holds all the rows, so a row falls into the same bins in each tree. The trees' gradient
sums are therefore laid side by side in a vector of eight words, and one addition updates a bin for
all of them. A root is about half of the rows that a tree of 31 leaves adds up.

A task takes one vector of trees, and some columns or one sparse group. It interleaves a tile of
rows at a time, and at the end deals the sums out to the trees. A tree's `root_sums` has each
column's codes from its `first_code` on, and each sparse group's sums from its `first_sum` on.
"""

from libc.stdint cimport int64_t, uint8_t, uint16_t
from libc.string cimport memset

from boostcore.engine.hist.layout cimport Code, CodeColumn, SparseGroup
from boostcore.engine.runtime.buffers cimport (
    Arena, ThreadBuffers, reserve_array, reserve_scratch, thread_words,
)
from boostcore.engine.runtime.intrinsics cimport load_pair, store_pair
from boostcore.engine.runtime.threads cimport Team, count_tiles, keep_going, run_tasks
from boostcore.engine.split.gradient_sums cimport add_sums

cdef enum:
    VECTOR_WORDS = 8
    LEAST_TREES = 3  # a vector of fewer trees is no faster than their own passes
    TILE_ROWS = 1024
    DEALT_SUMS = 256  # at a time, from the first-level cache
    LANES = 3  # columns in one loop; their sums fit in the first-level cache
    TASK_CODES = 1 << 13  # the sums of a task's columns fit in the second-level cache
    LEAST_ROWS = 2048  # with fewer, dealing the sums out costs more than is saved
    MOST_ROWS = 1 << 24  # times trees: all their quantised gradients are in memory at once
    MOST_SUMS = 1 << 22  # times trees, for the same reason


# The trees that share one vector, and the columns or the sparse group that one task sums for them.
cdef struct RootTask:
    PreparedTree* trees
    Py_ssize_t n_trees
    Py_ssize_t first_column
    Py_ssize_t stop_column
    const SparseGroup* group  # or NULL
    Py_ssize_t first_sum
    Py_ssize_t n_sums


# One pass for all the trees of a call.
cdef struct RootJob:
    Team* team
    const BinnedLayout* layout
    RootTask* tasks
    ThreadBuffers scratch  # a tile of rows, and then the sums


cdef bint suits_shared_roots(
    const BinnedLayout* layout, Py_ssize_t count, int threads
) noexcept nogil:
    """Tell whether the pass would pay, fit in memory and keep the threads busy."""
    cdef Py_ssize_t most_tasks = layout.n_root_sums // (LANES * 128) + layout.n_groups
    return (
        count >= LEAST_TREES
        and LEAST_ROWS <= layout.n_rows <= MOST_ROWS // count
        and layout.n_root_sums <= MOST_SUMS // max(count, <Py_ssize_t> VECTOR_WORDS)
        and most_tasks * count_tiles(count, VECTOR_WORDS) >= threads
    )


cdef inline void interleave(
    const RootTask* task, Py_ssize_t start, Py_ssize_t count, int64_t* tile
) noexcept nogil:
    cdef const int64_t* sources[VECTOR_WORDS]
    cdef Py_ssize_t steps[VECTOR_WORDS]
    cdef Py_ssize_t i, tree, words, word, lane = 0
    for i in range(VECTOR_WORDS):  # The sums of lanes that no tree takes are never read.
        sources[i], steps[i] = task.trees[0].quantised.row_sums, 0
    for tree in range(task.n_trees):
        words = task.trees[tree].quantised.format.words
        for word in range(words):
            sources[lane] = task.trees[tree].quantised.row_sums + start * words + word
            steps[lane] = words
            lane += 1
    for i in range(count):
        for lane in range(VECTOR_WORDS):
            tile[i * VECTOR_WORDS + lane] = sources[lane][i * steps[lane]]


cdef inline void add_vector(int64_t* sums, size_t code, const int64_t* row) noexcept nogil:
    add_sums(sums + code * VECTOR_WORDS, sums + code * VECTOR_WORDS, row, VECTOR_WORDS)


cdef inline void add_column(
    int64_t* sums, const Code* codes, const int64_t* tile, Py_ssize_t count
) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(count):
        add_vector(sums, codes[i], tile + i * VECTOR_WORDS)


cdef inline void add_columns(
    int64_t** sums, const uint8_t** codes, const int64_t* tile, Py_ssize_t count
) noexcept nogil:
    """Take `LANES` columns in turn, so that rows of one bin do not wait for each other."""
    cdef size_t bins[LANES]
    cdef Py_ssize_t i, lane
    for i in range(count):
        for lane in range(LANES):
            bins[lane] = codes[lane][i]
        for lane in range(LANES):
            add_vector(sums[lane], bins[lane], tile + i * VECTOR_WORDS)


cdef void add_dense_tile(
    const BinnedLayout* layout, const RootTask* task, int64_t* sums, const int64_t* tile,
    Py_ssize_t start, Py_ssize_t count,
) noexcept nogil:
    cdef int64_t* own[LANES]
    cdef const uint8_t* codes[LANES]
    cdef const CodeColumn* column
    cdef Py_ssize_t number, lane = 0
    for number in range(task.first_column, task.stop_column):
        column = layout.columns + number
        if column.first_member < 0:
            continue
        own[lane] = sums + (column.first_code - task.first_sum) * VECTOR_WORDS
        if column.two_byte:
            add_column(own[lane], <const uint16_t*> column.codes + start, tile, count)
            continue
        codes[lane] = column.codes + start
        lane += 1
        if lane == LANES:
            add_columns(own, codes, tile, count)
            lane = 0
    for number in range(lane):
        add_column(own[number], codes[number], tile, count)


cdef void add_sparse_tile(
    const SparseGroup* group, int64_t* sums, const int64_t* tile, Py_ssize_t start, Py_ssize_t count
) noexcept nogil:
    cdef const int64_t* starts = group.row_starts + start
    cdef Py_ssize_t i, entry
    for i in range(count):
        for entry in range(starts[i], starts[i + 1]):
            add_vector(sums, group.positions[entry], tile + i * VECTOR_WORDS)


cdef inline void deal_out(
    const RootTask* task, const int64_t* sums, Py_ssize_t start, Py_ssize_t count
) noexcept nogil:
    cdef Py_ssize_t i, tree, word, words
    cdef int64_t* own
    sums += start * VECTOR_WORDS
    for tree in range(task.n_trees):
        words = task.trees[tree].quantised.format.words
        own = task.trees[tree].root_sums + (task.first_sum + start) * words
        if words == 2:
            for i in range(count):
                store_pair(own + 2 * i, load_pair(sums + i * VECTOR_WORDS))
        for word in range(0 if words == 2 else words):
            for i in range(count):
                own[i * words + word] = sums[i * VECTOR_WORDS + word]
        sums += words


cdef void run_root_task(void* context, Py_ssize_t index, int thread) noexcept nogil:
    cdef const RootJob* job = <const RootJob*> context
    cdef const RootTask* task = job.tasks + index
    cdef int64_t* tile = thread_words(&job.scratch, thread)
    cdef int64_t* sums = tile + TILE_ROWS * VECTOR_WORDS
    cdef Py_ssize_t i, count, start = 0
    memset(sums, 0, task.n_sums * VECTOR_WORDS * sizeof(int64_t))
    while start < job.layout.n_rows:
        count = min(<Py_ssize_t> TILE_ROWS, job.layout.n_rows - start)
        interleave(task, start, count, tile)
        if task.group == NULL:
            add_dense_tile(job.layout, task, sums, tile, start, count)
        else:
            add_sparse_tile(task.group, sums, tile, start, count)
        start += count
        if start % (TILE_ROWS * TILE_ROWS) == 0 and not keep_going(job.team, thread):
            return
    for i in range(count_tiles(task.n_sums, DEALT_SUMS)):
        start = i * DEALT_SUMS
        deal_out(task, sums, start, min(<Py_ssize_t> DEALT_SUMS, task.n_sums - start))


cdef Py_ssize_t plan_tasks(
    const BinnedLayout* layout, RootTask task, Py_ssize_t task_codes, RootTask* tasks
) noexcept nogil:
    """Write the tasks of one vector of trees, and return their number."""
    cdef Py_ssize_t number, count = 0
    for number in range(layout.n_columns):
        if layout.columns[number].first_member >= 0:
            task.n_sums += layout.columns[number].n_codes
        if task.n_sums >= task_codes or (task.n_sums and number == layout.n_columns - 1):
            task.stop_column = number + 1
            tasks[count] = task
            count += 1
            task.first_column, task.first_sum = number + 1, task.first_sum + task.n_sums
            task.n_sums = 0
    for number in range(layout.n_groups):
        task.group = layout.groups + number
        task.first_sum, task.n_sums = task.group.first_sum, task.group.n_sums
        tasks[count] = task
        count += 1
    return count


cdef Py_ssize_t fill_vector(const PreparedTree* trees, Py_ssize_t count) noexcept nogil:
    """Return how many of these trees fit in one vector."""
    cdef Py_ssize_t tree, words = 0
    for tree in range(count):
        words += trees[tree].quantised.format.words
        if words > VECTOR_WORDS:
            return tree
    return count


cdef bint build_roots(
    const BinnedLayout* layout, PreparedTree* trees, Py_ssize_t count, SharedRoots* memory
) noexcept nogil:
    """Fill in `root_sums` of those trees for which it pays, and set their `has_root_sums`."""
    cdef Arena* arena = &memory.arena
    cdef Py_ssize_t i, size, first = 0, n_tasks = 0, n_sums = 0
    cdef Py_ssize_t n_codes = layout.groups[0].first_sum if layout.n_groups else layout.n_root_sums
    cdef Py_ssize_t pieces = count_tiles(arena.team.threads, max(1, count // VECTOR_WORDS))
    cdef Py_ssize_t task_codes = max(1, min(<Py_ssize_t> TASK_CODES, n_codes // pieces))
    cdef Py_ssize_t most_tasks = (n_codes // task_codes + 1 + layout.n_groups) * count
    cdef PreparedTree* tree
    if not reserve_array(arena, &memory.tasks, most_tasks // LEAST_TREES * sizeof(RootTask)):
        return False
    cdef RootTask* tasks = <RootTask*> memory.tasks
    while first < count:
        size = fill_vector(trees + first, count - first)
        for i in range(size if size >= LEAST_TREES else 0):
            tree = trees + first + i
            tree.has_root_sums = True
            tree.arena.team = arena.team
            if not reserve_array(
                &tree.arena, &tree.root_sums, layout.n_root_sums * tree.quantised.format.words * 8
            ):
                return False
        if size >= LEAST_TREES:
            n_tasks += plan_tasks(
                layout, RootTask(trees + first, size, 0, 0, NULL, 0, 0), task_codes, tasks + n_tasks
            )
        first += size
    for i in range(n_tasks):
        n_sums = max(n_sums, tasks[i].n_sums)
    if not reserve_scratch(arena, &memory.scratch, (TILE_ROWS + n_sums) * VECTOR_WORDS * 8):
        return False
    cdef RootJob job = RootJob(arena.team, layout, tasks, memory.scratch)
    return run_tasks(arena.team, run_root_task, &job, n_tasks)
