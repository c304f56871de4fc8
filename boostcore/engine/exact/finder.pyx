"""The exact greedy split finder, on pre-sorted columns that are kept partitioned by node.

Each column is a list of runs, one per node that has entries there and may still be split. A pass
routes the rows, and then each task takes a few columns. In a working copy of the entries it
partitions the runs of the nodes just split, and scans the halves while they are in the cache. Runs
of leaves are dropped, as are runs that can split nothing further and columns with no runs left.
"""

from libc.stdint cimport int32_t, int64_t, uint32_t
from libc.string cimport memcpy

from boostcore.engine.base.sampling cimport NOT_DRAWN, place_in_tree
from boostcore.engine.exact.base_finder cimport BaseExactFinder
from boostcore.engine.exact.layout cimport Run, SortedColumn, run_length, thread_entries
from boostcore.engine.exact.scan cimport (
    RowFilter, RunScanner, make_scanner, partition_run, run_scratch_bytes, search_run,
)
from boostcore.engine.grow.state cimport NONE, GrowingNode, Growth, open_search
from boostcore.engine.runtime.buffers cimport (
    ThreadBuffers, reserve_array, reserve_scratch, thread_words,
)
from boostcore.engine.runtime.intrinsics cimport prefetch
from boostcore.engine.runtime.threads cimport run_tasks
from boostcore.engine.split.candidate cimport Search
from boostcore.engine.split.gradient_sums cimport row_words

cdef enum:
    TASK_WORK = 1 << 12  # a task takes columns until they hold this many entries
    RUN_WORK = 16  # what a run costs besides its entries
    AHEAD_ROWS = 64  # how many rows' gradients are prefetched while their run is partitioned


# A column that can still split some node, with its runs.
cdef struct LiveColumn:
    int32_t feature
    int32_t place  # in the tree's draw
    const uint32_t* entries  # those of the blocks until the first partition, then the working copy
    Run* runs
    Run* next_runs  # where the next pass writes its runs
    Py_ssize_t n_runs
    Py_ssize_t work  # the estimated cost of the next pass, in entries


cdef class ExactFinder(BaseExactFinder):
    """The finder for `SortedBlocks`."""

    cdef uint32_t* entries  # the working copy
    cdef LiveColumn* columns
    cdef Py_ssize_t n_columns
    cdef Run* runs
    cdef Run* next_runs
    cdef int32_t* task_starts  # each task's first column
    cdef ThreadBuffers leavers  # the entries that leave a run while it is partitioned
    cdef ThreadBuffers scratch

    cdef bint search_root(self) noexcept nogil:
        cdef Growth* growth = self.growth
        cdef SortedColumn* column
        cdef Py_ssize_t feature, length, n_features = self.layout.matrix.n_features
        cdef const uint32_t* entries = self.layout.entries
        cdef int32_t place
        if not (
            self.start_routing()
            and reserve_array(&growth.arena, &self.columns, n_features * sizeof(LiveColumn))
            and reserve_array(&growth.arena, &self.task_starts, (n_features + 1) * sizeof(int32_t))
        ):
            return False
        self.n_columns = 0
        for feature in range(n_features):
            column = self.layout.columns + feature
            place = place_in_tree(&growth.sampler, feature)
            length = run_length(&column.whole)
            if place != NOT_DRAWN and length:
                self.columns[self.n_columns] = LiveColumn(
                    feature, place, entries + column.start, &column.whole, NULL, 1, length
                )
                self.n_columns += 1
        self.moved = RowFilter(growth.quantised.values.active, NULL, 1, 255)
        return growth.n_searches == 0 or self.search_nodes()

    cdef bint search_nodes(self) noexcept nogil:
        cdef Growth* growth = self.growth
        cdef LiveColumn* columns = self.columns
        cdef Py_ssize_t i, kept = 0, n_runs = 0, n_tasks = 0, work = 0
        cdef size_t scratch_bytes = run_scratch_bytes(self.layout, growth.rule.format.words)
        cdef bint copies = self.moved.small != NULL  # False at a root that has no inactive rows
        for i in range(self.n_columns):
            columns[kept] = columns[i]
            n_runs += columns[i].n_runs
            kept += columns[i].n_runs > 0
        self.n_columns = kept
        if not (
            reserve_array(&growth.arena, &self.next_runs, 2 * n_runs * sizeof(Run))
            and reserve_array(&growth.arena, &self.entries, copies * self.layout.n_entries * 4)
            and reserve_scratch(&growth.arena, &self.leavers, copies * self.layout.longest * 4)
            and reserve_scratch(&growth.arena, &self.scratch, scratch_bytes)
        ):
            return False
        n_runs = self.task_starts[0] = 0
        for i in range(self.n_columns):
            columns[i].next_runs = self.next_runs + 2 * n_runs
            n_runs += columns[i].n_runs
            work += columns[i].work
            if work >= TASK_WORK or i == self.n_columns - 1:
                n_tasks += 1
                self.task_starts[n_tasks] = i + 1
                work = 0
        self.runs, self.next_runs = self.next_runs, self.runs
        return run_tasks(growth.team, search_some, <void*> self, n_tasks)

    cdef void search_column(self, LiveColumn* column, int thread) noexcept nogil:
        cdef const Run* runs = column.runs
        cdef const Run* run
        cdef const GrowingNode* node
        cdef Py_ssize_t i, count = column.n_runs
        column.runs = column.next_runs
        column.n_runs = column.work = 0
        if self.growth.n_nodes == 1:
            self.open_root(column, runs, thread)
            return
        for i in range(count):
            run = runs + i
            node = &self.growth.nodes[run.node]
            if node.left != NONE:
                self.partition(column, run, thread)
            elif node.splittable:
                keep_run(column, run)

    cdef uint32_t* working_entries(self, const LiveColumn* column) noexcept nogil:
        return self.entries + self.layout.columns[column.feature].start

    cdef void open_root(self, LiveColumn* column, const Run* whole, int thread) noexcept nogil:
        """Search the root, after dropping the entries of inactive rows."""
        cdef uint32_t* dropped = thread_entries(&self.leavers, thread)
        cdef Run halves[2]
        halves[1] = whole[0]
        if self.moved.small != NULL:
            partition_run(
                whole, column.entries, &self.moved, dropped, self.working_entries(column), halves
            )
            column.entries = self.working_entries(column)
        self.search(column, halves + 1, thread)

    cdef inline void fetch_sums(self, const uint32_t* entries, Py_ssize_t count) noexcept nogil:
        cdef const int64_t* row_sums = self.growth.quantised.row_sums
        cdef Py_ssize_t i, words = row_words(&self.growth.rule.format)
        for i in range(min(count, <Py_ssize_t> AHEAD_ROWS)):
            prefetch(row_sums + (entries[i] >> 1) * words)

    cdef void partition(self, LiveColumn* column, const Run* run, int thread) noexcept nogil:
        cdef const GrowingNode* parent = &self.growth.nodes[run.node]
        cdef bint left_stays = self.growth.nodes[parent.left].slot == parent.slot
        cdef uint32_t* entries = self.working_entries(column)
        cdef uint32_t* leavers = thread_entries(&self.leavers, thread)
        cdef Run halves[2]
        halves[0].node = parent.left + 1 - left_stays
        halves[1].node = parent.left + left_stays
        cdef bint wants_leavers = self.growth.nodes[halves[1].node].search != NONE
        if not wants_leavers and self.growth.nodes[halves[0].node].search == NONE:
            return
        self.fetch_sums(column.entries + run.start, run_length(run))
        partition_run(
            run, column.entries + run.start, &self.moved, entries + run.start, leavers, halves
        )
        column.entries = entries
        halves[0].start = run.start
        halves[1].start = run.start + run_length(halves)
        self.search(column, halves, thread)
        if wants_leavers:
            memcpy(entries + halves[1].start, leavers, run_length(halves + 1) * 4)
            self.search(column, halves + 1, thread)

    cdef void search(self, LiveColumn* column, const Run* run, int thread) noexcept nogil:
        """Scan a run if its node draws this feature, and keep it if a descendant may need it."""
        cdef int32_t index = self.growth.nodes[run.node].search
        cdef Search search
        cdef RunScanner scanner
        if index == NONE or run_length(run) == 0:
            return
        if open_search(&search, self.growth, index, column.feature, column.place, thread):
            scanner = make_scanner(self.growth, self.layout, thread_words(&self.scratch, thread))
            scanner.omitted = self.layout.columns[column.feature].omitted
            if not search_run(&scanner, &search, run, column.entries + run.start):
                return
        keep_run(column, run)


cdef inline void keep_run(LiveColumn* column, const Run* run) noexcept nogil:
    column.runs[column.n_runs] = run[0]
    column.n_runs += 1
    column.work += RUN_WORK + run_length(run)


cdef void search_some(void* context, Py_ssize_t task, int thread) noexcept nogil:
    cdef const int32_t* starts = (<ExactFinder> context).task_starts
    cdef LiveColumn* columns = (<ExactFinder> context).columns
    cdef LiveColumn column  # a copy, since its neighbours belong to other threads
    cdef Py_ssize_t i
    for i in range(starts[task], starts[task + 1]):
        column = columns[i]
        (<ExactFinder> context).search_column(&column, thread)
        columns[i] = column


cdef Finder make_exact_finder(owner, const SortedLayout* layout):
    """Return a finder that reads `layout`, and keeps its `owner` alive."""
    cdef ExactFinder finder = ExactFinder.__new__(ExactFinder)
    finder.attach(owner, layout)
    return finder
