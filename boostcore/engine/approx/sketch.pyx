"""Bin edges at the weighted quantiles of all rows, for weights that change from tree to tree.

Blocks of rows are sorted once, each small enough for its weights to stay in the cache. For new
weights every block is summarised in one pass, and the summaries are merged in pairs (see
summaries.pxd). With B blocks, at most (1 + (log2(B) + 1) / DETAIL) / bins of the weight lies in a
bin, beside that of its least value.
"""

cimport numpy as cnp
from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t
from libc.string cimport memcpy, memset

from boostcore.engine.approx.summaries cimport Mark, merge_summaries, prune_summary
from boostcore.engine.base.matrix cimport Matrix, value_at
from boostcore.engine.exact.blocks cimport SortedBlocks
from boostcore.engine.exact.layout cimport (
    ABOVE,
    BELOW,
    MISSING,
    MISSING_VALUES,
    ZERO_ROW,
    ZEROS,
    SortedColumn,
    SortedLayout,
    run_length,
)
from boostcore.engine.hist.layout cimport BYTE_CODES
from boostcore.engine.runtime.buffers cimport (
    ThreadBuffers,
    release,
    reserve_per_thread,
    thread_buffer,
)
from boostcore.engine.runtime.pointers cimport address
from boostcore.engine.runtime.threads cimport Team, make_team, raise_failure, run_tasks
from boostcore.engine.split.thresholds cimport just_below, midway

import numpy as np

from boostcore.engine.hist.bin_edges import pack_edges, room_for_edges

cnp.import_array()

BLOCK_ROWS = 1 << 17
WEIGHT_BITS = 60

cdef enum:
    DETAIL = 16  # a block's summary has this many marks per bin


cdef struct Block:
    const SortedLayout* layout
    Py_ssize_t first_row
    int64_t weight


cdef struct Job:
    const Block* blocks
    Py_ssize_t n_blocks
    Py_ssize_t longest
    const int64_t* weights
    Py_ssize_t max_bin
    Py_ssize_t size  # of the summaries that are merged
    bint places_midway
    ThreadBuffers groups
    ThreadBuffers marks
    double* edges
    const int64_t* starts
    int32_t* edge_counts
    uint8_t* has_missing


# The distinct values of a block's column.
cdef struct Groups:
    int64_t* before  # the weight below each, and at the end that of all
    int32_t* rows
    Py_ssize_t count


cdef inline int64_t add_groups(
    Groups* groups, const uint32_t* entries, Py_ssize_t size, const int64_t* weights, int64_t weight
) noexcept nogil:
    cdef int64_t* before = groups.before
    cdef int32_t* rows = groups.rows
    cdef Py_ssize_t i, count = groups.count
    cdef uint32_t entry
    for i in range(size):
        entry = entries[i]
        before[count] = weight
        rows[count] = entry >> 1
        count += entry & 1
        weight += weights[entry >> 1]
    groups.count = count
    return weight


cdef Py_ssize_t summarise_block(
    const Job* job, const Block* block, Py_ssize_t feature, Mark* marks, int thread
) noexcept nogil:
    cdef const SortedColumn* column = block.layout.columns + feature
    cdef const uint32_t* entries = block.layout.entries + column.start
    cdef const int64_t* weights = job.weights + block.first_row
    cdef int64_t* scratch = <int64_t*> thread_buffer(&job.groups, thread)
    cdef Groups groups = Groups(scratch, <int32_t*> (scratch + job.longest + 2), 0)
    cdef Py_ssize_t i, count = 0, below = column.whole.counts[BELOW]
    cdef int64_t step, wanted = 0, weight = add_groups(&groups, entries, below, weights, 0)
    if column.omitted == ZEROS:
        groups.before[groups.count] = weight
        groups.rows[groups.count] = ZERO_ROW
        groups.count += 1
        weight += block.weight
        for i in range(run_length(&column.whole)):
            weight -= weights[entries[i] >> 1]
    weight = add_groups(&groups, entries + below, column.whole.counts[ABOVE], weights, weight)
    groups.before[groups.count] = weight
    for i in range(groups.count):
        count += groups.before[i + 1] > groups.before[i]
    step = 1 if count <= job.size else weight // job.size + 1
    count = 0
    for i in range(groups.count):
        if groups.before[i + 1] > wanted:
            marks[count] = Mark(0.0, groups.before[i + 1], groups.before[i])
            if groups.rows[i] != ZERO_ROW:
                marks[count].value = value_at(block.layout.matrix, groups.rows[i], feature)
            wanted = min(marks[count].up_to + step - 1, weight - 1)
            count += 1
            if groups.before[i + 1] == weight:
                break
    return count


cdef Py_ssize_t summarise(
    const Job* job, const Block* blocks, Py_ssize_t n_blocks, Py_ssize_t feature, Mark* marks,
    int thread,
) noexcept nogil:
    """The memory after the summary serves as a stack."""
    cdef Py_ssize_t first, second, count, half = n_blocks // 2
    if n_blocks == 1:
        return summarise_block(job, blocks, feature, marks, thread)
    first = summarise(job, blocks, half, feature, marks, thread)
    second = summarise(job, blocks + half, n_blocks - half, feature, marks + first, thread)
    count = merge_summaries(marks, first, marks + first, second, marks + first + second)
    memcpy(marks, marks + first + second, count * sizeof(Mark))
    return prune_summary(marks, count, job.size)


cdef void propose(void* context, Py_ssize_t feature, int thread) noexcept nogil:
    cdef const Job* job = <const Job*> context
    cdef Mark* marks = <Mark*> thread_buffer(&job.marks, thread)
    cdef double* edges = job.edges + job.starts[feature]
    cdef const SortedColumn* column = NULL
    cdef double low, high
    cdef Py_ssize_t i, count, n_bins = job.max_bin
    for i in range(job.n_blocks):
        column = job.blocks[i].layout.columns + feature
        if column.omitted == MISSING_VALUES or column.whole.counts[<int> MISSING]:
            job.has_missing[feature] = True
    if column.n_levels:
        job.has_missing[feature] = True
        return
    count = summarise(job, job.blocks, job.n_blocks, feature, marks, thread)
    if count > n_bins:
        # Giving up one quantile for the missing bin keeps the feature in one byte.
        if n_bins == BYTE_CODES and job.has_missing[feature]:
            n_bins -= 1
        count = min(prune_summary(marks, count, n_bins), n_bins)
    for i in range(1, count):
        low, high = marks[i - 1].value, marks[i].value
        edges[i - 1] = midway(low, high) if job.places_midway else just_below(low, high)
    job.edge_counts[feature] = max(count - 1, 0)


cdef class Sketch:
    """A table, sorted in blocks of rows.

    Parameters
    ----------
    matrix : Matrix
        The values, which must not change.
    category_counts : ndarray of int32
        Each feature's number of categories, or 0.
    threads : int
        How many to sort with.
    block_rows : int, optional
        By default enough that even a very wide table spends little on each block's columns.
    """

    cdef list blocks
    cdef object sizes

    def __cinit__(self, Matrix matrix not None, category_counts, int threads, block_rows=None):
        block_rows = block_rows or max(BLOCK_ROWS, 8 * matrix.n_features)
        rows = matrix.by_rows()
        self.blocks = [
            SortedBlocks(rows.take(slice(start, start + block_rows)), category_counts, threads)
            for start in range(0, matrix.n_rows, block_rows)
        ]
        self.sizes = np.full(matrix.n_features, matrix.n_rows)
        if matrix.is_sparse:
            self.sizes = np.bincount(rows.source.indices, minlength=matrix.n_features)

    def edges(self, weights, Py_ssize_t max_bin, placement, int threads):
        """Return what ``find_edges`` does, for these finite weights of the rows."""
        cdef Py_ssize_t i, n_rows = 0, n_features = len(self.sizes)
        cdef Team team = make_team(min(threads, n_features))
        cdef SortedBlocks block
        cdef Job job
        memset(&job, 0, sizeof(Job))
        # Integers add up alike in any order, so a sparse table gets the edges of a dense one.
        exponent = np.frexp(weights.max())[1] + len(weights).bit_length()
        whole = np.ceil(np.ldexp(weights, WEIGHT_BITS - exponent)).astype(np.int64)
        cdef cnp.ndarray memory = np.empty(len(self.blocks) * sizeof(Block), np.uint8)
        cdef Block* blocks = <Block*> cnp.PyArray_DATA(memory)
        for i, block in enumerate(self.blocks):
            blocks[i] = Block(&block.layout, n_rows, whole[n_rows : n_rows + block.n_rows].sum())
            job.longest = max(job.longest, block.layout.longest)
            n_rows += block.n_rows
        edges, starts, counts, has_missing = room_for_edges(self.sizes, max_bin)

        job.blocks = blocks
        job.n_blocks = len(self.blocks)
        job.weights = <const int64_t*> address(whole, cnp.NPY_INT64, n_rows)
        job.max_bin = max_bin
        job.size = min(DETAIL * max_bin, n_rows)
        job.places_midway = placement == "midway"
        job.edges = <double*> address(edges, cnp.NPY_FLOAT64, len(edges))
        job.starts = <const int64_t*> address(starts, cnp.NPY_INT64, n_features + 1)
        job.edge_counts = <int32_t*> address(counts, cnp.NPY_INT32, n_features)
        job.has_missing = <uint8_t*> address(has_missing, cnp.NPY_BOOL, n_features)
        cdef size_t stack = (len(self.blocks).bit_length() + 4) * (job.size + 2) * sizeof(Mark)
        with nogil:
            if reserve_per_thread(&job.groups, (job.longest + 2) * 12, &team):
                if reserve_per_thread(&job.marks, stack, &team):
                    run_tasks(&team, propose, &job, n_features)
            release(&job.groups.buffer)
            release(&job.marks.buffer)
        raise_failure(&team)
        return (*pack_edges(edges, starts, counts), has_missing)
