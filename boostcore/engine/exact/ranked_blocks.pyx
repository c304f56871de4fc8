"""Sorted blocks that also know each cell's rank, for trees whose nodes draw few features."""

cimport numpy as cnp
from libc.stdint cimport int32_t, int64_t, uint8_t, uint16_t, uint32_t

from boostcore.engine.exact.subset_finder cimport RowFeatures, make_drawn_finder
from boostcore.engine.exact.subset_scan cimport Rank, RankColumn
from boostcore.engine.grow.finder cimport Finder
from boostcore.engine.base.matrix cimport is_sparse
from boostcore.engine.exact.blocks cimport SortedBlocks
from boostcore.engine.exact.layout cimport (
    ABOVE,
    BELOW,
    MISSING,
    ZEROS,
    SortedColumn,
    SortedLayout,
    run_length,
)
from boostcore.engine.runtime.threads cimport Team, make_team, raise_failure, run_tasks

import numpy as np

cnp.import_array()


cdef struct Job:
    const SortedLayout* layout
    RankColumn* ranks


cdef class RankedBlocks(SortedBlocks):
    """`SortedBlocks` whose finder leaves alone the features that a node does not draw.

    The trees are the same. A sparse matrix gets no ranks, since they would be dense, but a list of
    each row's features.
    """

    cdef Job job
    cdef RowFeatures listed
    cdef list rank_memory

    def __cinit__(self, matrix, category_counts, int threads):
        cdef Team team = make_team(threads)
        cdef Py_ssize_t feature, size = 0, stride = (self.n_rows + 3) // 4 * 4
        cdef RankColumn* column
        cdef cnp.ndarray memory
        if is_sparse(self.layout.matrix):
            self.list_by_row()
            return
        memory = np.zeros(self.n_features * sizeof(RankColumn), np.uint8)
        self.rank_memory = [memory]
        self.job = Job(&self.layout, <RankColumn*> cnp.PyArray_DATA(memory))
        with nogil:
            run_tasks(&team, count_values, &self.job, self.n_features)
        raise_failure(&team)
        for feature in range(self.n_features):
            column = self.job.ranks + feature
            column.size = 1 if column.missing <= 0xFF else 2 if column.missing <= 0xFFFF else 4
            size += column.size * stride
        memory = np.empty(size, np.uint8)
        self.rank_memory.append(memory)
        for feature in range(self.n_features):
            size -= self.job.ranks[feature].size * stride
            self.job.ranks[feature].by_row = <char*> cnp.PyArray_DATA(memory) + size
        with nogil:
            run_tasks(&team, rank_column, &self.job, self.n_features)
        raise_failure(&team)

    cdef list_by_row(self):
        cdef cnp.ndarray starts = np.zeros(self.n_rows + 1, np.int64)
        cdef cnp.ndarray features = np.empty(self.layout.n_entries, np.int32)
        self.rank_memory = [starts, features]
        self.listed.starts = <int64_t*> cnp.PyArray_DATA(starts)
        self.listed.features = <int32_t*> cnp.PyArray_DATA(features)
        with nogil:
            transpose(&self.layout, self.listed)

    cdef Finder make_finder(self, size_t histogram_bytes):
        return make_drawn_finder(self, &self.layout, self.job.ranks, self.listed)


cdef void transpose(const SortedLayout* layout, RowFeatures listed) noexcept nogil:
    """Find where each row's list ends, and fill it backwards to its start."""
    cdef const SortedColumn* column
    cdef Py_ssize_t feature, entry, row
    for feature in range(layout.matrix.n_features):
        column = layout.columns + feature
        for entry in range(column.start, column.start + run_length(&column.whole)):
            listed.starts[layout.entries[entry] >> 1] += 1
    for row in range(layout.matrix.n_rows):
        listed.starts[row + 1] += listed.starts[row]
    for feature in range(layout.matrix.n_features):
        column = layout.columns + feature
        for entry in range(column.start, column.start + run_length(&column.whole)):
            row = layout.entries[entry] >> 1
            listed.starts[row] -= 1
            listed.features[listed.starts[row]] = feature


cdef void count_values(void* context, Py_ssize_t feature, int thread) noexcept nogil:
    cdef const Job* job = <const Job*> context
    cdef const SortedColumn* column = job.layout.columns + feature
    cdef const uint32_t* entries = job.layout.entries + column.start
    cdef uint32_t count = 0
    cdef Py_ssize_t i, below = column.whole.counts[BELOW]
    for i in range(below):
        count += entries[i] & 1
    job.ranks[feature].zero = count
    for i in range(below, below + column.whole.counts[ABOVE]):
        count += entries[i] & 1
    job.ranks[feature].missing = count + (column.omitted == ZEROS)


cdef inline void write_ranks(
    Rank* ranks, const SortedLayout* layout, Py_ssize_t feature, uint32_t zero, uint32_t missing
) noexcept nogil:
    cdef const SortedColumn* column = layout.columns + feature
    cdef const uint32_t* entries = layout.entries + column.start
    cdef Py_ssize_t i, below = column.whole.counts[BELOW]
    cdef Py_ssize_t present = below + column.whole.counts[ABOVE]
    cdef uint32_t count = 0
    for i in range(layout.matrix.n_rows):
        ranks[i] = zero if column.omitted == ZEROS else missing
    for i in range(present):
        count += (entries[i] & 1) + (i == below and column.omitted == ZEROS)
        ranks[entries[i] >> 1] = count - 1
    for i in range(present, present + column.whole.counts[MISSING]):
        ranks[entries[i] >> 1] = missing


cdef void rank_column(void* context, Py_ssize_t feature, int thread) noexcept nogil:
    cdef const Job* job = <const Job*> context
    cdef const RankColumn* column = job.ranks + feature
    if column.size == 1:
        write_ranks(<uint8_t*> column.by_row, job.layout, feature, column.zero, column.missing)
    elif column.size == 2:
        write_ranks(<uint16_t*> column.by_row, job.layout, feature, column.zero, column.missing)
    else:
        write_ranks(<uint32_t*> column.by_row, job.layout, feature, column.zero, column.missing)
