"""A weighted quantile sketch, which proposes bin edges for weights that change from tree to tree.

Blocks of rows are sorted once, each small enough for its weights to stay in the cache. For new
weights every block is summarised in one pass, and the summaries are merged in pairs (see
summaries.pxd). With B blocks, a bin holds at most (1 + (log2(B) + 1) / DETAIL) / bins of the
weight, not counting that of its least value.
"""

cimport numpy as cnp
from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t
from libc.string cimport memcpy, memset

from boostcore.engine.approx.summaries cimport SummaryEntry, merge_summaries, prune_summary
from boostcore.engine.base.matrix cimport Matrix, value_at
from boostcore.engine.exact.blocks cimport SortedBlocks
from boostcore.engine.exact.layout cimport (
    ABOVE, BELOW, MISSING, MISSING_VALUES, ZERO_ROW, ZEROS, SortedColumn, SortedLayout, run_length,
)
from boostcore.engine.edges.cuts cimport quantile_bins
from boostcore.engine.runtime.buffers cimport (
    ThreadBuffers, release, reserve_per_thread, thread_buffer, thread_words,
)
from boostcore.engine.runtime.pointers cimport as_bools, as_doubles, as_int32s, as_int64s
from boostcore.engine.runtime.threads cimport Team, make_team, raise_failure, run_tasks
from boostcore.engine.split.thresholds cimport just_below, midway

import numpy as np

from boostcore.engine.grow.settings import places_midway
from boostcore.engine.edges.bin_edges import pack_edges, room_for_edges

cnp.import_array()

BLOCK_ROWS = 1 << 17
WEIGHT_BITS = 60

cdef enum:
    DETAIL = 16  # a block's summary has this many entries per bin


# Consecutive rows of the table, sorted by column, and their total weight.
cdef struct RowBlock:
    const SortedLayout* layout
    Py_ssize_t first_row
    int64_t weight


# One call to `Sketch.edges`, with a task per feature.
cdef struct SketchJob:
    const RowBlock* blocks
    Py_ssize_t n_blocks
    Py_ssize_t longest  # the most entries in a block's column
    const int64_t* weights
    Py_ssize_t max_bin
    Py_ssize_t size  # of the summaries that are merged
    bint places_midway
    ThreadBuffers distinct
    ThreadBuffers summary
    double* edges
    const int64_t* starts
    int32_t* edge_counts
    uint8_t* has_missing


# The distinct values of a block's column.
cdef struct DistinctValues:
    int64_t* before  # the weight below each value, and at the end the total
    int32_t* rows  # a row that has each value
    Py_ssize_t count


cdef inline int64_t add_distinct(
    DistinctValues* distinct, const uint32_t* entries, Py_ssize_t size, const int64_t* weights,
    int64_t weight,
) noexcept nogil:
    cdef int64_t* before = distinct.before
    cdef int32_t* rows = distinct.rows
    cdef Py_ssize_t i, count = distinct.count
    cdef uint32_t entry
    for i in range(size):
        entry = entries[i]
        before[count] = weight
        rows[count] = entry >> 1
        count += entry & 1
        weight += weights[entry >> 1]
    distinct.count = count
    return weight


cdef Py_ssize_t summarise_block(
    const SketchJob* job, const RowBlock* block, Py_ssize_t feature, SummaryEntry* summary,
    int thread,
) noexcept nogil:
    cdef const SortedColumn* column = block.layout.columns + feature
    cdef const uint32_t* entries = block.layout.entries + column.start
    cdef const int64_t* weights = job.weights + block.first_row
    cdef int64_t* scratch = thread_words(&job.distinct, thread)
    distinct = DistinctValues(scratch, <int32_t*> (scratch + job.longest + 2), 0)
    cdef Py_ssize_t i, count = 0, below = column.whole.counts[BELOW]
    cdef int64_t step, wanted = 0, weight = add_distinct(&distinct, entries, below, weights, 0)
    if column.omitted == ZEROS:
        distinct.before[distinct.count] = weight
        distinct.rows[distinct.count] = ZERO_ROW
        distinct.count += 1
        weight += block.weight
        for i in range(run_length(&column.whole)):
            weight -= weights[entries[i] >> 1]
    weight = add_distinct(&distinct, entries + below, column.whole.counts[ABOVE], weights, weight)
    distinct.before[distinct.count] = weight
    for i in range(distinct.count):
        count += distinct.before[i + 1] > distinct.before[i]
    step = 1 if count <= job.size else weight // job.size + 1
    count = 0
    for i in range(distinct.count):
        if distinct.before[i + 1] > wanted:
            summary[count] = SummaryEntry(0.0, distinct.before[i + 1], distinct.before[i])
            if distinct.rows[i] != ZERO_ROW:
                summary[count].value = value_at(block.layout.matrix, distinct.rows[i], feature)
            wanted = min(summary[count].up_to + step - 1, weight - 1)
            count += 1
            if distinct.before[i + 1] == weight:
                break
    return count


cdef Py_ssize_t summarise(
    const SketchJob* job, const RowBlock* blocks, Py_ssize_t n_blocks, Py_ssize_t feature,
    SummaryEntry* summary, int thread,
) noexcept nogil:
    """Summarise each half of the blocks and merge them. The memory after `summary` is a stack."""
    cdef Py_ssize_t first, second, count, half = n_blocks // 2
    if n_blocks == 1:
        return summarise_block(job, blocks, feature, summary, thread)
    first = summarise(job, blocks, half, feature, summary, thread)
    second = summarise(job, blocks + half, n_blocks - half, feature, summary + first, thread)
    count = merge_summaries(summary, first, summary + first, second, summary + first + second)
    memcpy(summary, summary + first + second, count * sizeof(SummaryEntry))
    return prune_summary(summary, count, job.size)


cdef void propose(void* context, Py_ssize_t feature, int thread) noexcept nogil:
    cdef const SketchJob* job = <const SketchJob*> context
    cdef SummaryEntry* summary = <SummaryEntry*> thread_buffer(&job.summary, thread)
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
    count = summarise(job, job.blocks, job.n_blocks, feature, summary, thread)
    if count > n_bins:
        n_bins = quantile_bins(n_bins) if job.has_missing[feature] else n_bins
        count = min(prune_summary(summary, count, n_bins), n_bins)
    for i in range(1, count):
        low, high = summary[i - 1].value, summary[i].value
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
        The rows per block. The default grows with the width, so that a block's columns stay long.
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
        cdef SketchJob job
        memset(&job, 0, sizeof(SketchJob))
        # Integers add up alike in any order, so a sparse table gets the edges of a dense one.
        exponent = np.frexp(weights.max())[1] + len(weights).bit_length()
        whole = np.ceil(np.ldexp(weights, WEIGHT_BITS - exponent)).astype(np.int64)
        cdef cnp.ndarray memory = np.empty(len(self.blocks) * sizeof(RowBlock), np.uint8)
        cdef RowBlock* blocks = <RowBlock*> cnp.PyArray_DATA(memory)
        for i, block in enumerate(self.blocks):
            blocks[i] = RowBlock(&block.layout, n_rows, whole[n_rows : n_rows + block.n_rows].sum())
            job.longest = max(job.longest, block.layout.longest)
            n_rows += block.n_rows
        edges, starts, counts, has_missing = room_for_edges(self.sizes, max_bin)

        job.blocks = blocks
        job.n_blocks = len(self.blocks)
        job.weights = as_int64s(whole, n_rows)
        job.max_bin = max_bin
        job.size = min(DETAIL * max_bin, n_rows)
        job.places_midway = places_midway(placement)
        job.edges = as_doubles(edges, len(edges))
        job.starts = as_int64s(starts, n_features + 1)
        job.edge_counts = as_int32s(counts, n_features)
        job.has_missing = as_bools(has_missing, n_features)
        cdef size_t stack = (len(self.blocks).bit_length() + 4) * (job.size + 2)
        with nogil:
            if reserve_per_thread(&job.distinct, (job.longest + 2) * 12, &team):
                if reserve_per_thread(&job.summary, stack * sizeof(SummaryEntry), &team):
                    run_tasks(&team, propose, &job, n_features)
            release(&job.distinct.buffer)
            release(&job.summary.buffer)
        raise_failure(&team)
        return (*pack_edges(edges, starts, counts), has_missing)
