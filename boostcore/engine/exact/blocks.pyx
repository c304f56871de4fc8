"""The column blocks of the exact greedy algorithm, each sorted once (see exact/layout.pxd)."""

cimport numpy as cnp
from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t
from libc.string cimport memset

from boostcore.engine.base.matrix cimport (
    MatrixView, absent_value, dense_column, is_sparse, read_value,
)
from boostcore.engine.base.radix_sort cimport Keyed, key_of, sort_by_key, thread_items
from boostcore.engine.exact.finder cimport make_exact_finder
from boostcore.engine.exact.layout cimport (
    ABOVE, BELOW, MISSING, MISSING_VALUES, NOTHING, ZEROS, SortedColumn, run_length,
)
from boostcore.engine.exact.subset_finder cimport RowFeatures, make_subset_finder
from boostcore.engine.exact.subset_scan cimport Rank, RankColumn
from boostcore.engine.grow.finder cimport Finder
from boostcore.engine.runtime.buffers cimport ThreadBuffers, release, reserve_per_thread
from boostcore.engine.runtime.pointers cimport as_int32s
from boostcore.engine.runtime.threads cimport Team, count_tiles, make_team, raise_failure, run_tasks

import numpy as np

cnp.import_array()

cdef enum:
    TASK_ENTRIES = 1 << 12  # short columns share a task, until it has about this many entries
    OMITTED_SHARE = 3  # omitting a value costs a second pass, so it pays from a third of the rows
    MISSING_KEY = 0  # no number has this key, and it sorts first


# The sorting of all columns, `task_features` to a task.
cdef struct SortJob:
    Team* team
    SortedLayout* layout
    Py_ssize_t task_features
    ThreadBuffers items


cdef class SortedBlocks(Blocks):
    """The order of each column of a matrix.

    Parameters
    ----------
    matrix : Matrix
        The values. They are read again for routing and thresholds, so they must not change.
    category_counts : ndarray of int32
        Each feature's number of categories, or 0.
    threads : int
        How many to sort with.
    """

    def __cinit__(self, Matrix matrix not None, category_counts, int threads):
        cdef SortedLayout* layout = &self.layout
        self.matrix = matrix = matrix.by_columns()
        self.n_rows = matrix.view.n_rows
        self.n_features = matrix.view.n_features
        self.most_levels = layout.most_levels = category_counts.max()
        cdef const int32_t* levels = as_int32s(category_counts, self.n_features)
        cdef bint sparse = is_sparse(&matrix.view)
        if sparse and self.most_levels:
            raise ValueError("a sparse matrix cannot hold categories")
        layout.matrix = &matrix.view
        layout.n_entries = len(matrix.source.data) if sparse else self.n_rows * self.n_features
        layout.entries = <uint32_t*> self.allocate(layout.n_entries * sizeof(uint32_t), np.empty)
        layout.columns = <SortedColumn*> self.allocate(self.n_features * sizeof(SortedColumn))
        cdef Py_ssize_t feature
        for feature in range(self.n_features):
            layout.columns[feature].n_levels = levels[feature]
            layout.columns[feature].start = (
                matrix.view.starts[feature] if sparse else feature * self.n_rows
            )
            layout.longest = max(layout.longest, stored_count(&matrix.view, feature))
        sort_columns(layout, threads)
        for feature in range(self.n_features):
            self.n_values += run_length(&layout.columns[feature].whole)

    cdef Finder make_finder(self, size_t histogram_bytes):
        return make_exact_finder(self, &self.layout)


cdef inline Py_ssize_t stored_count(const MatrixView* matrix, Py_ssize_t feature) noexcept nogil:
    if is_sparse(matrix):
        return matrix.starts[feature + 1] - matrix.starts[feature]
    return matrix.n_rows


cdef Py_ssize_t read_items(
    const MatrixView* matrix, Py_ssize_t feature, Keyed* items
) noexcept nogil:
    cdef Py_ssize_t i, count = stored_count(matrix, feature)
    cdef double value
    if is_sparse(matrix):
        for i in range(count):
            value = read_value(matrix.values, matrix.starts[feature] + i, matrix.missing)
            items[i].key = key_of(value) if value == value else MISSING_KEY
            items[i].payload = matrix.indices[matrix.starts[feature] + i]
        return count
    column = dense_column(matrix, feature)
    for i in range(count):
        value = read_value(column, i, matrix.missing)
        items[i] = Keyed(key_of(value) if value == value else MISSING_KEY, i)
    return count


cdef void sort_column(const SortJob* job, Py_ssize_t feature, int thread) noexcept nogil:
    cdef const SortedLayout* layout = job.layout
    cdef Keyed* items = thread_items(&job.items, thread)
    cdef const MatrixView* matrix = layout.matrix
    cdef SortedColumn* column = layout.columns + feature
    cdef uint32_t* entries = layout.entries + column.start
    cdef Py_ssize_t i, count = read_items(matrix, feature, items)
    cdef Py_ssize_t zeros = 0, missing = 0, below = 0, kept = 0
    for i in range(count):
        zeros += items[i].key == key_of(0.0)
        missing += items[i].key == MISSING_KEY
    if count < matrix.n_rows:
        column.omitted = ZEROS if absent_value(matrix) == 0 else MISSING_VALUES
    elif zeros > missing and zeros * OMITTED_SHARE > count and not column.n_levels:
        column.omitted = ZEROS
    else:
        column.omitted = MISSING_VALUES if missing * OMITTED_SHARE > count else NOTHING
    zeros *= column.omitted == ZEROS
    cdef uint32_t* missing_entry = entries + count - missing - zeros
    for i in range(count):
        if items[i].key != MISSING_KEY:
            items[kept] = items[i]
            kept += zeros == 0 or items[i].key != key_of(0.0)
        elif column.omitted != MISSING_VALUES:
            missing_entry[0] = items[i].payload << 1
            missing_entry += 1
    items = sort_by_key(items, items + layout.longest, kept, job.team, thread)
    for i in range(kept):
        entries[i] = items[i].payload << 1 | (i == 0 or items[i].key != items[i - 1].key)
        below += items[i].key < key_of(0.0)
    column.whole.counts[BELOW] = below if column.omitted == ZEROS else 0
    column.whole.counts[ABOVE] = kept - column.whole.counts[BELOW]
    column.whole.counts[MISSING] = 0 if column.omitted == MISSING_VALUES else missing


cdef void sort_some(void* context, Py_ssize_t task, int thread) noexcept nogil:
    cdef const SortJob* job = <const SortJob*> context
    cdef Py_ssize_t feature, first = task * job.task_features
    for feature in range(first, min(first + job.task_features, job.layout.matrix.n_features)):
        sort_column(job, feature, thread)


cdef int sort_columns(SortedLayout* layout, int threads) except -1:
    cdef Py_ssize_t n_features = layout.matrix.n_features
    cdef SortJob job
    memset(&job, 0, sizeof(SortJob))
    job.layout = layout
    job.task_features = 1 + TASK_ENTRIES * n_features // (layout.n_entries + n_features)
    cdef Py_ssize_t tasks = count_tiles(n_features, job.task_features)
    cdef Team team = make_team(min(threads, tasks))
    job.team = &team
    with nogil:
        if reserve_per_thread(&job.items, 2 * layout.longest * sizeof(Keyed), &team):
            run_tasks(&team, sort_some, &job, tasks)
        release(&job.items.buffer)
    return raise_failure(&team)


# The passes that turn sorted columns into ranks, one column to a task.
cdef struct RankJob:
    const SortedLayout* layout
    RankColumn* ranks


cdef class RankedBlocks(SortedBlocks):
    """`SortedBlocks` whose finder skips the features that a node does not draw.

    The trees are the same. A sparse matrix gets no ranks, since they would be dense, but a list of
    each row's features.
    """

    cdef RankJob job
    cdef RowFeatures listed

    def __cinit__(self, matrix, category_counts, int threads):
        cdef Team team = make_team(threads)
        cdef Py_ssize_t feature, size = 0, stride = (self.n_rows + 3) // 4 * 4
        cdef RankColumn* column
        if is_sparse(self.layout.matrix):
            self.list_by_row()
            return
        self.job.layout = &self.layout
        self.job.ranks = <RankColumn*> self.allocate(self.n_features * sizeof(RankColumn))
        with nogil:
            run_tasks(&team, count_values, &self.job, self.n_features)
        raise_failure(&team)
        for feature in range(self.n_features):
            column = self.job.ranks + feature
            column.size = 1 if column.missing <= 0xFF else 2 if column.missing <= 0xFFFF else 4
            size += column.size * stride
        cdef uint8_t* ranks = <uint8_t*> self.allocate(size, np.empty)
        for feature in range(self.n_features):
            size -= self.job.ranks[feature].size * stride
            self.job.ranks[feature].by_row.one_byte = ranks + size
        with nogil:
            run_tasks(&team, rank_column, &self.job, self.n_features)
        raise_failure(&team)

    cdef list_by_row(self):
        self.listed.starts = <int64_t*> self.allocate((self.n_rows + 1) * sizeof(int64_t))
        self.listed.features = <int32_t*> self.allocate(self.layout.n_entries * 4, np.empty)
        with nogil:
            transpose(&self.layout, self.listed)

    cdef Finder make_finder(self, size_t histogram_bytes):
        return make_subset_finder(self, &self.layout, self.job.ranks, self.listed)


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
    cdef const RankJob* job = <const RankJob*> context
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
    cdef const RankJob* job = <const RankJob*> context
    cdef const RankColumn* column = job.ranks + feature
    if column.size == 1:
        write_ranks(column.by_row.one_byte, job.layout, feature, column.zero, column.missing)
    elif column.size == 2:
        write_ranks(column.by_row.two_byte, job.layout, feature, column.zero, column.missing)
    else:
        write_ranks(column.by_row.four_byte, job.layout, feature, column.zero, column.missing)
