"""The split finder for pre-sorted blocks.

Each column is a list of runs, one per node that has entries there and may still be split. A pass
routes the rows, and then each task takes a few columns: it divides the runs of the nodes just
split, in a working copy of the block, and scans the halves while they are in the cache. Runs of
leaves are dropped, as are those that can split nothing further, and columns that have no runs left.
"""

from libc.stdint cimport int32_t, int64_t, uint32_t
from libc.string cimport memcpy

from boostcore.engine.base.sampling cimport NOT_DRAWN, place_in_tree
from boostcore.engine.exact.base_finder cimport ValueFinder
from boostcore.engine.exact.layout cimport Run, SortedColumn, run_length
from boostcore.engine.exact.partition cimport Marks, partition_run
from boostcore.engine.exact.scan cimport RunScanner, run_scratch_bytes, search_run
from boostcore.engine.grow.state cimport NONE, Bud, Growth, bud, open_search
from boostcore.engine.runtime.buffers cimport (
    Buffer,
    ThreadBuffers,
    release,
    reserve,
    reserve_per_thread,
    thread_buffer,
)
from boostcore.engine.runtime.intrinsics cimport prefetch
from boostcore.engine.runtime.threads cimport Team, run_tasks
from boostcore.engine.split.candidate cimport Search
from boostcore.engine.split.gradient_sums cimport row_words

cdef enum:
    TASK_WORK = 1 << 12  # in entries
    RUN_WORK = 16  # what a run costs besides its entries
    AHEAD_ROWS = 64  # whose cells are fetched while their run is divided


cdef struct LiveColumn:
    int32_t feature
    int32_t place  # in the tree's draw
    const uint32_t* entries  # in the block, until they are first divided
    Run* runs
    Run* next_runs
    Py_ssize_t n_runs
    Py_ssize_t work


cdef class SortedFinder(ValueFinder):
    cdef Buffer entries
    cdef Buffer columns  # LiveColumn
    cdef Py_ssize_t n_columns
    cdef Buffer runs
    cdef Buffer next_runs
    cdef Buffer task_starts  # int32: a task's first column
    cdef ThreadBuffers leavers
    cdef ThreadBuffers scratch

    def __dealloc__(self):
        release(&self.entries)
        release(&self.columns)
        release(&self.runs)
        release(&self.next_runs)
        release(&self.task_starts)
        release(&self.leavers.buffer)
        release(&self.scratch.buffer)

    cdef bint search_root(self) noexcept nogil:
        cdef Growth* growth = self.growth
        cdef SortedColumn* column
        cdef Py_ssize_t feature, length, n_features = self.layout.matrix.n_features
        cdef const uint32_t* entries = self.layout.entries
        cdef int32_t place
        if not (
            self.start_routing()
            and reserve(&self.columns, n_features * sizeof(LiveColumn), growth.team)
            and reserve(&self.task_starts, (n_features + 1) * 4, growth.team)
        ):
            return False
        self.n_columns = 0
        for feature in range(n_features):
            column = self.layout.columns + feature
            place = place_in_tree(&growth.sampler, feature)
            length = run_length(&column.whole)
            if place != NOT_DRAWN and length:
                (<LiveColumn*> self.columns.data)[self.n_columns] = LiveColumn(
                    feature, place, entries + column.start, &column.whole, NULL, 1, length
                )
                self.n_columns += 1
        self.marks = Marks(growth.statistics.values.active, False, 1, 255)
        return growth.n_targets == 0 or self.search_columns()

    cdef bint search_children(self) noexcept nogil:
        return self.search_columns()

    cdef bint search_columns(self) noexcept nogil:
        cdef Growth* growth = self.growth
        cdef Team* team = growth.team
        cdef LiveColumn* columns = <LiveColumn*> self.columns.data
        cdef int32_t* task_starts = <int32_t*> self.task_starts.data
        cdef Py_ssize_t i, kept = 0, n_runs = 0, n_tasks = 0, work = 0
        cdef size_t scratch_bytes = run_scratch_bytes(self.layout, growth.rule.format.words)
        cdef bint divides = self.marks.by_row != NULL
        for i in range(self.n_columns):
            columns[kept] = columns[i]
            n_runs += columns[i].n_runs
            kept += columns[i].n_runs > 0
        self.n_columns = kept
        if not (
            reserve(&self.next_runs, 2 * n_runs * sizeof(Run), team)
            and reserve(&self.entries, divides * self.layout.n_entries * 4, team)
            and reserve_per_thread(&self.leavers, divides * self.layout.longest * 4, team)
            and reserve_per_thread(&self.scratch, scratch_bytes, team)
        ):
            return False
        n_runs = task_starts[0] = 0
        for i in range(self.n_columns):
            columns[i].next_runs = <Run*> self.next_runs.data + 2 * n_runs
            n_runs += columns[i].n_runs
            work += columns[i].work
            if work >= TASK_WORK or i == self.n_columns - 1:
                n_tasks += 1
                task_starts[n_tasks] = i + 1
                work = 0
        self.runs, self.next_runs = self.next_runs, self.runs
        return run_tasks(team, search_some, <void*> self, n_tasks)

    cdef void search_column(self, LiveColumn* column, int thread) noexcept nogil:
        cdef const Run* runs = column.runs
        cdef const Run* run
        cdef const Bud* node
        cdef Py_ssize_t i, count = column.n_runs
        column.runs = column.next_runs
        column.n_runs = column.work = 0
        if self.growth.n_nodes == 1:
            self.open_root(column, runs, thread)
            return
        for i in range(count):
            run = runs + i
            node = bud(self.growth, run.node)
            if node.left != NONE:
                self.divide(column, run, thread)
            elif node.splittable:
                keep_run(column, run)

    cdef uint32_t* working_entries(self, const LiveColumn* column) noexcept nogil:
        return <uint32_t*> self.entries.data + self.layout.columns[column.feature].start

    cdef void open_root(self, LiveColumn* column, const Run* whole, int thread) noexcept nogil:
        """Search the root, after dropping the entries of inactive rows."""
        cdef uint32_t* dropped = <uint32_t*> thread_buffer(&self.leavers, thread)
        cdef Run halves[2]
        halves[1] = whole[0]
        if self.marks.by_row != NULL:
            partition_run(
                whole, column.entries, &self.marks, dropped, self.working_entries(column), halves
            )
            column.entries = self.working_entries(column)
        self.search(column, halves + 1, thread)

    cdef inline void fetch_cells(self, const uint32_t* entries, Py_ssize_t count) noexcept nogil:
        cdef const int64_t* cells = <const int64_t*> self.growth.statistics.cells.data
        cdef Py_ssize_t i, words = row_words(&self.growth.rule.format)
        for i in range(min(count, <Py_ssize_t> AHEAD_ROWS)):
            prefetch(cells + (entries[i] >> 1) * words)

    cdef void divide(self, LiveColumn* column, const Run* run, int thread) noexcept nogil:
        cdef const Bud* parent = bud(self.growth, run.node)
        cdef bint left_stays = bud(self.growth, parent.left).slot == parent.slot
        cdef uint32_t* entries = self.working_entries(column)
        cdef uint32_t* leavers = <uint32_t*> thread_buffer(&self.leavers, thread)
        cdef Run halves[2]
        halves[0].node = parent.left + 1 - left_stays
        halves[1].node = parent.left + left_stays
        cdef bint wants_leavers = bud(self.growth, halves[1].node).target != NONE
        if not wants_leavers and bud(self.growth, halves[0].node).target == NONE:
            return
        self.fetch_cells(column.entries + run.start, run_length(run))
        partition_run(
            run, column.entries + run.start, &self.marks, entries + run.start, leavers, halves
        )
        column.entries = entries
        halves[0].start = run.start
        halves[1].start = run.start + run_length(halves)
        self.search(column, halves, thread)
        if wants_leavers:
            memcpy(entries + halves[1].start, leavers, run_length(halves + 1) * 4)
            self.search(column, halves + 1, thread)

    cdef void search(self, LiveColumn* column, const Run* run, int thread) noexcept nogil:
        """Scan a run if its node draws this feature, and keep it if it may be of further use."""
        cdef int32_t target = bud(self.growth, run.node).target
        cdef Search search
        cdef RunScanner scanner
        if target == NONE or run_length(run) == 0:
            return
        if open_search(&search, self.growth, target, column.feature, column.place, thread):
            scanner = RunScanner(
                self.layout,
                <const int64_t*> self.growth.statistics.cells.data,
                <int64_t*> thread_buffer(&self.scratch, thread),
                self.growth.node_candidates,
                self.layout.columns[column.feature].omitted,
                False,
            )
            if not search_run(&scanner, &search, run, column.entries + run.start):
                return
        keep_run(column, run)


cdef inline void keep_run(LiveColumn* column, const Run* run) noexcept nogil:
    column.runs[column.n_runs] = run[0]
    column.n_runs += 1
    column.work += RUN_WORK + run_length(run)


cdef void search_some(void* context, Py_ssize_t task, int thread) noexcept nogil:
    cdef const int32_t* starts = <const int32_t*> (<SortedFinder> context).task_starts.data
    cdef LiveColumn* columns = <LiveColumn*> (<SortedFinder> context).columns.data
    cdef LiveColumn column  # a copy, since its neighbours belong to other threads
    cdef Py_ssize_t i
    for i in range(starts[task], starts[task + 1]):
        column = columns[i]
        (<SortedFinder> context).search_column(&column, thread)
        columns[i] = column


cdef Finder make_sorted_finder(owner, const SortedLayout* layout):
    """A finder that reads `layout`, and keeps its `owner` alive."""
    cdef SortedFinder finder = SortedFinder.__new__(SortedFinder)
    finder.attach(owner, layout)
    return finder
