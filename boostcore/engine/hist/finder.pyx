"""The split finder for binned blocks.

A pass serves all the splits that the grower hands over at once. It routes the rows and lists those
of the smaller children. Then each task takes one group of columns and one batch of nodes, sums the
listed rows, and searches those nodes and their siblings. Tasks share no sums, unless there are
fewer groups than threads: then several divide a group's rows, and their sums are added first.
On a cluster, a batch's sums are laid end to end and added over the machines before the search.
"""

from libc.math cimport INFINITY
from libc.stdint cimport int32_t, int64_t, uint32_t
from libc.string cimport memcpy, memset

from boostcore.engine.base.sampling cimport NOT_DRAWN, place_in_tree
from boostcore.engine.grow.state cimport NONE, Bud, Growth, bud
from boostcore.engine.hist.accumulate cimport (
    BYTE_LANE_CELLS,
    MOST_LANES,
    ColumnGroup,
    RowList,
    accumulate_columns,
    accumulate_sparse,
)
from boostcore.engine.hist.column_groups cimport plan_groups
from boostcore.engine.hist.histograms cimport (
    Build,
    Worker,
    clear_sparse,
    open_stored,
    search_column,
    search_sparse,
    stored_bytes,
    worker_scratch_bytes,
)
from boostcore.engine.hist.layout cimport Feature
from boostcore.engine.hist.pool cimport Pool, borrow, drain, give_back
from boostcore.engine.hist.routing cimport (
    MOST_BATCH_NODES,
    Route,
    Router,
    offsets_of,
    plan_routes,
    release_router,
    route_and_list,
    route_of,
)
from boostcore.engine.runtime.buffers cimport (
    Buffer,
    ThreadBuffers,
    release,
    reserve,
    reserve_per_thread,
    thread_buffer,
)
from boostcore.engine.runtime.reduction cimport add_across
from boostcore.engine.runtime.threads cimport Team, make_subteam, part_range, run_tasks
from boostcore.engine.split.candidate cimport Split
from boostcore.engine.split.gradient_sums cimport add_cells, row_words

cdef enum:
    CACHED_BYTES = 1100 << 10  # a batch's sums should not outgrow the second-level cache by much
    LEAST_BATCH_NODES = 32  # but each batch streams the columns again
    MOST_BATCH_BYTES = 32 << 20
    PARALLEL_WORK = 1 << 14  # histogram updates; less is done before a second thread has started
    SCAN_WORK = 4  # a bin that is summed up, subtracted and scanned twice, in updates


cdef class HistogramFinder(Finder):
    cdef object owner
    cdef const BinnedLayout* layout
    cdef Router router
    cdef Pool pool
    cdef Buffer places  # int32 per feature
    cdef Buffer groups  # ColumnGroup
    cdef Py_ssize_t n_groups
    cdef int planned_threads
    cdef Py_ssize_t group_cells  # per node, in the largest group
    cdef Py_ssize_t sparse_cells
    cdef Buffer builds
    cdef Py_ssize_t n_builds
    cdef Py_ssize_t slices
    cdef ThreadBuffers sums  # all zero between tasks
    cdef ThreadBuffers sparse_sums
    cdef ThreadBuffers scratch
    cdef Buffer shared_sums  # on a cluster: a batch's, as (drawn column, node, code)
    cdef Buffer shared_starts  # int64 per column, in cells of one node
    cdef Py_ssize_t shared_cells  # per node
    cdef Py_ssize_t shared_batch

    def __dealloc__(self):
        release_router(&self.router)
        drain(&self.pool)
        release(&self.places)
        release(&self.groups)
        release(&self.builds)
        release(&self.sums.buffer)
        release(&self.sparse_sums.buffer)
        release(&self.scratch.buffer)
        release(&self.shared_sums)
        release(&self.shared_starts)

    cdef bint search_root(self) noexcept nogil:
        self.router.growth = self.growth
        if bud(self.growth, 0).target == NONE:
            return True
        if not (self.plan_tree() and reserve(&self.builds, sizeof(Build), self.growth.team)):
            return False
        self.n_builds = 0
        self.add_build(0, NULL)
        return self.search_builds(0)

    cdef bint advance(self, const int32_t* parents, Py_ssize_t count) noexcept nogil:
        cdef Growth* growth = self.growth
        cdef Py_ssize_t i, node, first_listed = growth.slots.count, n_slots = first_listed + count
        cdef Route* route
        cdef Bud* parent
        if not (
            plan_routes(&self.router, parents, count)
            and reserve(&self.builds, 2 * count * sizeof(Build), growth.team)
        ):
            return False
        self.n_builds = 0
        for i in range(count):
            n_slots += self.plan_builds(parents[i])
        if not self.reserve_slots(n_slots):
            return False
        # Built nodes take consecutive new slots, in the order of their builds.
        for i in range(self.n_builds):
            self.give_new_slot((<Build*> self.builds.data)[i].node)
        for i in range(count):
            parent = bud(growth, parents[i])
            route = route_of(&self.router, parent.slot)
            node = parent.left + route.moves_right
            if bud(growth, node).slot == NONE:
                self.give_new_slot(node)
            route.targets[1] = route.sparse_target = bud(growth, node).slot
            node = parent.left + 1 - route.moves_right
            if bud(growth, node).slot == NONE:
                self.give_slot(node, parent.slot)
            else:
                (<int32_t*> growth.slot_nodes.data)[parent.slot] = NONE
            route.targets[0] = bud(growth, node).slot
            if route.sparse_feature >= 0:
                route.targets[1] = route.targets[0]
        if not self.search_builds(first_listed):
            return False
        for i in range(count):
            self.forget(parents[i])
        return True

    cdef void forget(self, Py_ssize_t node) noexcept nogil:
        give_back(&self.pool, bud(self.growth, node).histogram)
        bud(self.growth, node).histogram = NULL

    cdef double threshold(self, const Split* split) noexcept nogil:
        cdef const Feature* feature = self.layout.features + split.feature
        return feature.edges[split.bin] if split.bin < feature.n_bins - 1 else INFINITY

    cdef bint plan_tree(self) noexcept nogil:
        """Group the columns of the tree's features, unless the last tree's groups will do."""
        cdef const BinnedLayout* layout = self.layout
        cdef Growth* growth = self.growth
        cdef Py_ssize_t i
        if (
            self.planned_threads == growth.team.threads
            and growth.sampler.tree.kept == layout.n_features
        ):
            return True
        if not (
            reserve(&self.places, layout.n_features * 4, growth.team)
            and reserve(&self.groups, layout.n_columns * sizeof(ColumnGroup), growth.team)
        ):
            return False
        for i in range(layout.n_features):
            (<int32_t*> self.places.data)[i] = place_in_tree(&growth.sampler, i)
        self.planned_threads = growth.team.threads
        cdef ColumnGroup* groups = <ColumnGroup*> self.groups.data
        self.n_groups = plan_groups(
            layout, <int32_t*> self.places.data, growth.team.threads, groups
        )
        self.group_cells = self.sparse_cells = 1
        for i in range(self.n_groups):
            self.group_cells = max(self.group_cells, groups[i].n_lanes * groups[i].lane_cells)
        for i in range(layout.n_groups):
            self.sparse_cells = max(self.sparse_cells, layout.groups[i].n_cells)
        return True

    cdef bint has_searched_children(self, Py_ssize_t node) noexcept nogil:
        cdef const Bud* child = bud(self.growth, node)
        return child.target != NONE and child.depth + 1 < self.growth.max_depth

    cdef Build* add_build(self, Py_ssize_t node, int64_t* parent) noexcept nogil:
        cdef Py_ssize_t words = self.growth.rule.format.words
        cdef Build* build = <Build*> self.builds.data + self.n_builds
        build[0] = Build(node, bud(self.growth, node).target, NONE, NONE, NULL, parent, False)
        if self.has_searched_children(node):
            build.stored = <int64_t*> borrow(&self.pool, stored_bytes(self.layout, words, parent))
            bud(self.growth, node).histogram = build.stored
        if build.stored != NULL:
            open_stored(self.layout, words, build.stored, parent)
        self.n_builds += 1
        return build

    cdef bint plan_builds(self, Py_ssize_t node) noexcept nogil:
        """Decide which children to sum, and tell whether the one that stays is among them."""
        cdef Bud* parent = bud(self.growth, node)
        cdef bint moves_right = route_of(&self.router, parent.slot).moves_right
        cdef int32_t mover = parent.left + moves_right, stayer = parent.left + 1 - moves_right
        cdef bint needs_stayer = bud(self.growth, stayer).target != NONE
        cdef Build* build
        if not (needs_stayer and parent.histogram != NULL):
            if bud(self.growth, mover).target != NONE:
                self.add_build(mover, <int64_t*> parent.histogram)
            if needs_stayer:
                self.add_build(stayer, NULL)
            return needs_stayer
        build = self.add_build(mover, <int64_t*> parent.histogram)
        build.sibling = stayer
        build.sibling_target = bud(self.growth, stayer).target
        if self.has_searched_children(stayer):
            build.keeps_sibling = True
            bud(self.growth, stayer).histogram = parent.histogram
            parent.histogram = NULL
        return False

    cdef Py_ssize_t nodes_per_batch(self, Py_ssize_t cell_bytes) noexcept nogil:
        cdef Py_ssize_t largest = max(self.group_cells, self.sparse_cells)
        # One wide column should not make all the others be streamed more often.
        cdef Py_ssize_t cached = min(self.group_cells, MOST_LANES * BYTE_LANE_CELLS)
        if self.growth.team.cluster != NULL:
            # Groups depend on a machine's threads, and batches must not.
            cached = MOST_LANES * BYTE_LANE_CELLS
            largest = self.layout.n_dense_cells + self.layout.n_columns + 1
        cdef Py_ssize_t nodes = max(LEAST_BATCH_NODES, CACHED_BYTES // (cached * cell_bytes))
        nodes = min(nodes, MOST_BATCH_NODES, MOST_BATCH_BYTES // (largest * cell_bytes))
        return max(1, min(nodes, self.n_builds))

    cdef bint search_builds(self, Py_ssize_t first_listed) noexcept nogil:
        cdef const BinnedLayout* layout = self.layout
        cdef Team* team = self.growth.team
        cdef Team alone
        cdef Py_ssize_t part, listed = 0, cell_bytes = self.growth.rule.format.words * 8
        cdef Py_ssize_t work, tasks, nodes = self.nodes_per_batch(cell_bytes)
        cdef size_t scratch_bytes = worker_scratch_bytes(layout, cell_bytes // 8)
        if not route_and_list(&self.router, first_listed, self.n_builds, nodes):
            return False
        if self.n_builds == 0:
            return True
        if not (
            reserve_per_thread(&self.sums, nodes * self.group_cells * cell_bytes, team)
            and reserve_per_thread(&self.sparse_sums, nodes * self.sparse_cells * cell_bytes, team)
            and reserve_per_thread(&self.scratch, scratch_bytes, team)
        ):
            return False
        if team.cluster != NULL:
            return self.search_with_cluster()

        for part in range(self.router.parts):
            listed += offsets_of(&self.router, part)[self.router.n_batches]
        self.slices = min(team.threads // max(self.n_groups, 1), self.router.parts)
        self.slices = min(self.slices, listed // (self.n_builds * 1024))
        if self.slices > 1 and self.router.n_batches == 1 and layout.n_groups == 0:
            return run_tasks(
                team, sum_slice, <void*> self, self.n_groups * self.slices
            ) and run_tasks(team, search_slices, <void*> self, self.n_groups * self.slices)
        work = listed * layout.n_columns + self.n_builds * layout.n_dense_cells * SCAN_WORK
        if layout.n_groups == 0 and work < PARALLEL_WORK:
            alone = make_subteam(team, 0)
            team = &alone
        tasks = (self.n_groups + layout.n_groups) * self.router.n_batches
        return run_tasks(team, search_batch, <void*> self, tasks)

    cdef Worker worker(self, int thread) noexcept nogil:
        return Worker(
            self.growth,
            self.layout,
            <const int32_t*> self.places.data,
            <int64_t*> thread_buffer(&self.scratch, thread),
            thread,
        )

    cdef RowList listed_rows(self, Py_ssize_t part, Py_ssize_t batch) noexcept nogil:
        cdef Py_ssize_t first_row = part_range(self.layout.n_rows, self.router.parts, part).start
        cdef Py_ssize_t words = row_words(&self.growth.rule.format)
        cdef const uint32_t* offsets = offsets_of(&self.router, part) + batch
        cdef RowList rows
        rows.entries = <const uint32_t*> self.router.entries.data + first_row + offsets[0]
        rows.count = offsets[1] - offsets[0]
        rows.first_row = first_row
        rows.cells = <const int64_t*> self.growth.statistics.cells.data + first_row * words
        rows.format = self.growth.rule.format
        return rows

    cdef void search_group(
        self, const ColumnGroup* group, Py_ssize_t build, int64_t* sums, int thread
    ) noexcept nogil:
        cdef Worker worker = self.worker(thread)
        cdef Py_ssize_t lane, lane_words = group.lane_cells * self.growth.rule.format.words
        cdef const Build* chosen = <Build*> self.builds.data + build
        for lane in range(group.n_lanes):
            search_column(&worker, chosen, group.columns[lane], sums + lane * lane_words)

    cdef Py_ssize_t batch_size(self, Py_ssize_t batch) noexcept nogil:
        return min(self.router.batch_nodes, self.n_builds - batch * self.router.batch_nodes)

    cdef int64_t* sum_batch(
        self, const ColumnGroup* group, Py_ssize_t batch, int thread
    ) noexcept nogil:
        cdef int64_t* sums = <int64_t*> thread_buffer(&self.sums, thread)
        cdef Py_ssize_t part
        cdef RowList rows
        for part in range(self.router.parts):
            rows = self.listed_rows(part, batch)
            accumulate_columns(sums, group, &rows)
        return sums

    cdef void search_dense_batch(
        self, Py_ssize_t index, Py_ssize_t batch, int thread
    ) noexcept nogil:
        cdef const ColumnGroup* group = <ColumnGroup*> self.groups.data + index
        cdef int64_t* sums = self.sum_batch(group, batch, thread)
        cdef Py_ssize_t i, first = batch * self.router.batch_nodes
        for i in range(self.batch_size(batch)):
            self.search_group(group, first + i, sums + i * self.words_per_node(group), thread)

    cdef Py_ssize_t words_per_node(self, const ColumnGroup* group) noexcept nogil:
        return group.n_lanes * group.lane_cells * self.growth.rule.format.words

    cdef void search_sparse_batch(
        self, Py_ssize_t index, Py_ssize_t batch, int thread
    ) noexcept nogil:
        cdef Worker worker = self.worker(thread)
        cdef int64_t* sums = <int64_t*> thread_buffer(&self.sparse_sums, thread)
        cdef Py_ssize_t i, first = batch * self.router.batch_nodes
        cdef Py_ssize_t count = self.batch_size(batch)
        cdef Py_ssize_t words = self.growth.rule.format.words
        cdef Py_ssize_t node_words = self.layout.groups[index].n_cells * words
        cdef const Build* builds = <Build*> self.builds.data + first
        cdef RowList rows
        for i in range(count):
            clear_sparse(&worker, builds + i, index, sums + i * node_words)
        for i in range(self.router.parts):
            rows = self.listed_rows(i, batch)
            accumulate_sparse(sums, self.layout.groups + index, &rows)
        for i in range(count):
            search_sparse(&worker, builds + i, index, sums + i * node_words)

    cdef void search_batch(self, Py_ssize_t task, int thread) noexcept nogil:
        cdef Py_ssize_t group = task // self.router.n_batches, batch = task % self.router.n_batches
        if group < self.layout.n_groups:
            self.search_sparse_batch(group, batch, thread)
        else:
            self.search_dense_batch(group - self.layout.n_groups, batch, thread)

    cdef void sum_slice(self, Py_ssize_t task) noexcept nogil:
        """Sum a share of the rows for one group. There are no more such tasks than threads."""
        cdef const ColumnGroup* group = <ColumnGroup*> self.groups.data + task // self.slices
        cdef Py_ssize_t part = task % self.slices
        cdef RowList rows
        while part < self.router.parts:
            rows = self.listed_rows(part, 0)
            accumulate_columns(<int64_t*> thread_buffer(&self.sums, task), group, &rows)
            part += self.slices

    cdef void search_slices(self, Py_ssize_t task, int thread) noexcept nogil:
        """Add up a group's slices for a share of the nodes, and search those."""
        cdef const ColumnGroup* group = <ColumnGroup*> self.groups.data + task // self.slices
        cdef Py_ssize_t other, build = task % self.slices, first = task - build
        cdef Py_ssize_t node_words = self.words_per_node(group)
        cdef int64_t* sums
        cdef int64_t* more
        while build < self.n_builds:
            sums = <int64_t*> thread_buffer(&self.sums, first) + build * node_words
            for other in range(first + 1, first + self.slices):
                more = <int64_t*> thread_buffer(&self.sums, other) + build * node_words
                add_cells(sums, sums, more, node_words)
                memset(more, 0, node_words * 8)
            self.search_group(group, build, sums, thread)
            build += self.slices

    cdef bint search_with_cluster(self) noexcept nogil:
        cdef const BinnedLayout* layout = self.layout
        cdef Team* team = self.growth.team
        cdef Py_ssize_t column, batch, size
        if not reserve(&self.shared_starts, layout.n_columns * 8, team):
            return False
        self.shared_cells = 0
        for column in range(layout.n_columns):
            (<int64_t*> self.shared_starts.data)[column] = self.shared_cells
            if (<int32_t*> self.places.data)[layout.columns[column].first_member] != NOT_DRAWN:
                self.shared_cells += layout.columns[column].n_codes
        for batch in range(self.router.n_batches):
            self.shared_batch = batch
            size = self.batch_size(batch) * self.shared_cells * self.growth.rule.format.words
            if not (
                reserve(&self.shared_sums, size * 8, team)
                and run_tasks(team, share_group, <void*> self, self.n_groups)
                and add_across(team, <int64_t*> self.shared_sums.data, size)
                and run_tasks(team, search_shared, <void*> self, self.n_groups)
            ):
                return False
        return True

    cdef int64_t* shared(self, Py_ssize_t column, Py_ssize_t node) noexcept nogil:
        cdef Py_ssize_t cell = (<int64_t*> self.shared_starts.data)[column]
        cell *= self.batch_size(self.shared_batch)
        cell += node * self.layout.columns[column].n_codes
        return <int64_t*> self.shared_sums.data + cell * self.growth.rule.format.words

    cdef void share_group(self, Py_ssize_t index, int thread) noexcept nogil:
        cdef const ColumnGroup* group = <ColumnGroup*> self.groups.data + index
        cdef int64_t* sums = self.sum_batch(group, self.shared_batch, thread)
        cdef Py_ssize_t node, lane, size, words = self.growth.rule.format.words
        for node in range(self.batch_size(self.shared_batch)):
            for lane in range(group.n_lanes):
                size = self.layout.columns[group.columns[lane]].n_codes * words * 8
                memcpy(self.shared(group.columns[lane], node), sums, size)
                memset(sums, 0, size)
                sums += group.lane_cells * words

    cdef void search_shared(self, Py_ssize_t index, int thread) noexcept nogil:
        cdef const ColumnGroup* group = <ColumnGroup*> self.groups.data + index
        cdef Build* builds = <Build*> self.builds.data + self.shared_batch * self.router.batch_nodes
        cdef Worker worker = self.worker(thread)
        cdef Py_ssize_t node, lane, column
        for lane in range(group.n_lanes):
            column = group.columns[lane]
            for node in range(self.batch_size(self.shared_batch)):
                search_column(&worker, builds + node, column, self.shared(column, node))


cdef void share_group(void* finder, Py_ssize_t task, int thread) noexcept nogil:
    (<HistogramFinder> finder).share_group(task, thread)


cdef void search_shared(void* finder, Py_ssize_t task, int thread) noexcept nogil:
    (<HistogramFinder> finder).search_shared(task, thread)


cdef void search_batch(void* finder, Py_ssize_t task, int thread) noexcept nogil:
    (<HistogramFinder> finder).search_batch(task, thread)


cdef void sum_slice(void* finder, Py_ssize_t task, int thread) noexcept nogil:
    (<HistogramFinder> finder).sum_slice(task)


cdef void search_slices(void* finder, Py_ssize_t task, int thread) noexcept nogil:
    (<HistogramFinder> finder).search_slices(task, thread)


cdef Finder make_histogram_finder(owner, const BinnedLayout* layout, size_t histogram_bytes):
    """A finder that reads `layout`, and keeps its `owner` alive."""
    cdef HistogramFinder finder = HistogramFinder.__new__(HistogramFinder)
    finder.owner = owner
    finder.layout = finder.router.layout = layout
    finder.takes_narrow_cells = True
    finder.pool.budget = histogram_bytes
    # Without stored records, every node of a wide sparse table would visit every feature.
    if layout.n_groups and histogram_bytes:
        finder.pool.budget += 4 * (stored_bytes(layout, 2, NULL) - layout.n_dense_cells * 16)
    return finder
