"""The histogram-based split finder, with sibling subtraction.

One pass makes all the splits that the grower hands over. It routes the rows and lists those of the
smaller children. Each task then takes one group of columns and one batch of nodes, builds their
histograms, and searches those nodes and their siblings while the sums are in the cache. Tasks share
no sums, unless there are fewer groups than threads: then each thread sums a slice of a group's
rows, and the slices are added first. On a cluster, each batch is first added over the machines.

On a tall table with few nodes, reading the rows' gradients again for each group would cost more
than the sums. So a task then takes a thread's whole share of the groups, a tile of rows at a time.
"""

from libc.math cimport INFINITY
from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t
from libc.string cimport memcpy, memset

from boostcore.engine.base.sampling cimport NOT_DRAWN, place_in_tree
from boostcore.engine.grow.state cimport NONE, GrowingNode, Growth, set_rows
from boostcore.engine.hist.accumulate cimport (
    BYTE_LANE_BINS, MOST_LANES, ColumnGroup, RowList, accumulate_columns, accumulate_sparse,
)
from boostcore.engine.hist.column_groups cimport plan_groups
from boostcore.engine.hist.histograms cimport (
    NodeBuild, ScanWorker, clear_sparse, open_stored, search_column, search_sparse, stored_bytes,
    worker_scratch_bytes,
)
from boostcore.engine.hist.layout cimport BinnedFeature
from boostcore.engine.hist.pool cimport Pool, borrow, drain, give_back
from boostcore.engine.hist.routing cimport (
    MOST_BATCH_NODES, Route, Router, offsets_of, plan_routes, route_and_list,
)
from boostcore.engine.runtime.buffers cimport (
    Arena, ThreadBuffers, reserve_array, reserve_scratch, thread_words,
)
from boostcore.engine.runtime.threads cimport Team, add_across, make_subteam, part_range, run_tasks
from boostcore.engine.split.candidate cimport Split
from boostcore.engine.split.gradient_sums cimport add_sums, row_words

cdef enum:
    CACHED_BYTES = 1100 << 10  # a batch's sums should not outgrow the second-level cache by much
    LEAST_BATCH_NODES = 32  # even beyond that size, since each batch streams the columns again
    MOST_BATCH_BYTES = 32 << 20  # a hard limit on a batch's sums, unless one node needs more
    PARALLEL_WORK = 1 << 14  # below this many histogram updates, a second thread does not pay
    SCAN_WORK = 4  # the cost of accumulating, subtracting and twice scanning a bin, in updates
    SHARE_BYTES = 600 << 10  # the most sums in a share, which its tile of rows joins in the cache
    TILE_ENTRIES = 4096  # listed rows in such a tile; each may bring a cache line of gradients
    SLICE_ROWS = 1024  # the fewest listed rows per node that are worth a slice


cdef class HistogramFinder(Finder):
    """The finder for `BinnedBlocks`. Its arrays live in the arena of the grower that it serves."""

    cdef object owner  # keeps the layout alive
    cdef const BinnedLayout* layout
    cdef const uint8_t* row_codes  # the layout's when the finder was made, as another may add them
    cdef Router router
    cdef Pool pool
    cdef int32_t* places  # each feature's place in the tree's draw, or NOT_DRAWN
    cdef uint8_t* in_use  # see `ScanWorker`
    cdef ColumnGroup* groups
    cdef Py_ssize_t n_groups
    cdef int planned_threads  # how many the groups were cut for
    cdef Py_ssize_t n_shares
    cdef Py_ssize_t share_groups  # in the largest share
    cdef Py_ssize_t group_bins  # per node, in the largest group of columns
    cdef Py_ssize_t sparse_bins  # per node, in the largest sparse group
    cdef NodeBuild* builds
    cdef Py_ssize_t n_builds
    cdef Py_ssize_t slices  # how many threads share one group's rows
    cdef ThreadBuffers sums  # all zero between tasks
    cdef ThreadBuffers sparse_sums
    cdef ThreadBuffers scratch
    cdef int64_t* shared_sums  # on a cluster: one batch's sums, as (drawn column, node, code)
    cdef int64_t* shared_starts  # for each column, the bins per node that come before it
    cdef Py_ssize_t shared_bins  # per node
    cdef Py_ssize_t shared_batch

    def __dealloc__(self):
        drain(&self.pool)

    cdef bint search_root(self) noexcept nogil:
        self.router.growth = self.growth
        if self.growth.nodes[0].search == NONE:
            return True
        if not (self.plan_tree() and self.start_builds(1)):
            return False
        self.add_build(0, NULL)
        if self.growth.root_sums != NULL:
            return self.search_root_sums()
        return self.search_builds(0)

    cdef bint search_root_sums(self) noexcept nogil:
        """Search a root whose histogram was built together with those of other trees."""
        cdef Growth* growth = self.growth
        cdef size_t scratch_bytes = worker_scratch_bytes(self.layout, growth.rule.format.words)
        if growth.counts_rows and growth.quantised.values.active == NULL:
            set_rows(growth, 0, self.layout.n_rows)
        elif growth.counts_rows and not route_and_list(&self.router, 0, 0, 1):
            return False
        return reserve_scratch(&growth.arena, &self.scratch, scratch_bytes) and run_tasks(
            growth.team, search_root_group, <void*> self, self.n_groups + self.layout.n_groups
        )

    cdef void search_root_group(self, Py_ssize_t index, int thread) noexcept nogil:
        cdef ScanWorker worker = self.worker(thread)
        cdef int64_t* sums = self.growth.root_sums
        cdef Py_ssize_t lane, column, words = self.growth.rule.format.words
        if index < self.layout.n_groups:
            sums += self.layout.groups[index].first_sum * words
            search_sparse(&worker, self.builds, index, sums)
            return
        cdef const ColumnGroup* group = self.groups + index - self.layout.n_groups
        for lane in range(group.n_lanes):
            column = group.columns[lane]
            search_column(
                &worker, self.builds, column, sums + self.layout.columns[column].first_code * words
            )

    cdef bint advance(self, const int32_t* parents, Py_ssize_t count) noexcept nogil:
        cdef Growth* growth = self.growth
        cdef Py_ssize_t i, node, first_listed = growth.slots.count, n_slots = first_listed + count
        cdef Route* route
        cdef GrowingNode* parent
        if not (plan_routes(&self.router, parents, count) and self.start_builds(2 * count)):
            return False
        for i in range(count):
            n_slots += self.plan_builds(parents[i])
        if not self.reserve_slots(n_slots):
            return False
        # Built nodes take consecutive new slots, in the order of their builds.
        for i in range(self.n_builds):
            self.give_new_slot(self.builds[i].node)
        for i in range(count):
            parent = &growth.nodes[parents[i]]
            route = &self.router.routes[parent.slot]
            node = parent.left + route.moves_right
            if growth.nodes[node].slot == NONE:
                self.give_new_slot(node)
            route.child_slots[1] = route.sparse_slot = growth.nodes[node].slot
            node = parent.left + 1 - route.moves_right
            if growth.nodes[node].slot == NONE:
                self.give_slot(node, parent.slot)
            else:
                growth.slot_nodes[parent.slot] = NONE
            route.child_slots[0] = growth.nodes[node].slot
            if route.sparse_feature >= 0:
                route.child_slots[1] = route.child_slots[0]
        if not self.search_builds(first_listed):
            return False
        for i in range(count):
            self.forget(parents[i])
        return True

    cdef void forget(self, Py_ssize_t node) noexcept nogil:
        give_back(&self.pool, self.growth.nodes[node].histogram)
        self.growth.nodes[node].histogram = NULL

    cdef double threshold(self, const Split* split) noexcept nogil:
        cdef const BinnedFeature* feature = self.layout.features + split.feature
        return feature.edges[split.bin] if split.bin < feature.n_bins - 1 else INFINITY

    cdef bint plan_tree(self) noexcept nogil:
        """Group the columns of the tree's features, unless the last tree's groups still apply."""
        cdef const BinnedLayout* layout = self.layout
        cdef Growth* growth = self.growth
        cdef Py_ssize_t i, share, size
        if (
            self.planned_threads == growth.team.threads
            and growth.sampler.tree.kept == layout.n_features
        ):
            return True
        if not (
            reserve_array(&growth.arena, &self.places, layout.n_features * sizeof(int32_t))
            and reserve_array(&growth.arena, &self.groups, layout.n_columns * sizeof(ColumnGroup))
        ):
            return False
        for i in range(layout.n_features):
            self.places[i] = place_in_tree(&growth.sampler, i)
        self.planned_threads = growth.team.threads
        cdef ColumnGroup* groups = self.groups
        self.n_groups = plan_groups(layout, self.places, growth.team.threads, groups)
        self.group_bins = self.sparse_bins = 1
        self.n_shares = self.share_groups = 0
        for share in range(growth.team.threads):
            size = 0
            for i in range(self.n_groups):
                size += groups[i].share == share
            self.n_shares = share + 1 if size else self.n_shares
            self.share_groups = max(self.share_groups, size)
        for i in range(self.n_groups):
            self.group_bins = max(self.group_bins, groups[i].n_lanes * groups[i].lane_bins)
        for i in range(layout.n_groups):
            self.sparse_bins = max(self.sparse_bins, layout.groups[i].n_sums)
        return True

    cdef bint has_searched_children(self, Py_ssize_t node) noexcept nogil:
        cdef const GrowingNode* child = &self.growth.nodes[node]
        return child.search != NONE and child.depth + 1 < self.growth.max_depth

    cdef bint start_builds(self, Py_ssize_t most) noexcept nogil:
        """Prepare a pass over the `most` newest nodes."""
        cdef Growth* growth = self.growth
        cdef Py_ssize_t size = self.layout.n_stored
        self.n_builds = 0
        if growth.rule.abandons_features:
            if not reserve_array(&growth.arena, &self.in_use, growth.n_nodes * size):
                return False
            memset(self.in_use + (growth.n_nodes - most) * size, False, most * size)
        return reserve_array(&growth.arena, &self.builds, most * sizeof(NodeBuild))

    cdef NodeBuild* add_build(self, Py_ssize_t node, int64_t* parent) noexcept nogil:
        cdef Py_ssize_t words = self.growth.rule.format.words
        cdef NodeBuild* build = self.builds + self.n_builds
        build[0] = NodeBuild(node, self.growth.nodes[node].search, NONE, NONE, NULL, parent, False)
        if self.has_searched_children(node):
            build.stored = borrow(&self.pool, stored_bytes(self.layout, words, parent))
            self.growth.nodes[node].histogram = build.stored
        if build.stored != NULL:
            open_stored(self.layout, words, build.stored, parent)
        self.n_builds += 1
        return build

    cdef bint plan_builds(self, Py_ssize_t node) noexcept nogil:
        """Plan which children are built from their rows, and tell whether the staying one is."""
        cdef GrowingNode* parent = &self.growth.nodes[node]
        cdef bint moves_right = self.router.routes[parent.slot].moves_right
        cdef int32_t mover = parent.left + moves_right, stayer = parent.left + 1 - moves_right
        cdef bint needs_stayer = self.growth.nodes[stayer].search != NONE
        cdef NodeBuild* build
        if not (needs_stayer and parent.histogram != NULL):
            if self.growth.nodes[mover].search != NONE:
                self.add_build(mover, parent.histogram)
            if needs_stayer:
                self.add_build(stayer, NULL)
            return needs_stayer
        build = self.add_build(mover, parent.histogram)
        build.sibling = stayer
        build.sibling_search = self.growth.nodes[stayer].search
        if self.has_searched_children(stayer):
            build.keeps_sibling = True
            self.growth.nodes[stayer].histogram = parent.histogram
            parent.histogram = NULL
        return False

    cdef Py_ssize_t nodes_per_batch(self, Py_ssize_t bin_bytes) noexcept nogil:
        cdef Py_ssize_t largest = max(self.group_bins, self.sparse_bins)
        # One two-byte column should not make all the others be streamed more often.
        cdef Py_ssize_t cached = min(self.group_bins, MOST_LANES * BYTE_LANE_BINS)
        if self.growth.team.cluster != NULL:
            # Groups depend on a machine's threads, and batches must not.
            cached = MOST_LANES * BYTE_LANE_BINS
            largest = self.layout.n_dense_bins + self.layout.n_columns + 1
        cdef Py_ssize_t nodes = max(LEAST_BATCH_NODES, CACHED_BYTES // (cached * bin_bytes))
        nodes = min(nodes, MOST_BATCH_NODES, MOST_BATCH_BYTES // (largest * bin_bytes))
        return max(1, min(nodes, self.n_builds))

    cdef bint search_builds(self, Py_ssize_t first_listed) noexcept nogil:
        """Route the rows, then build and search the planned histograms."""
        cdef const BinnedLayout* layout = self.layout
        cdef Team* team = self.growth.team
        cdef Team alone
        cdef Py_ssize_t part, listed = 0, bin_bytes = self.growth.rule.format.words * 8
        cdef Py_ssize_t work, tasks, nodes = self.nodes_per_batch(bin_bytes)
        cdef size_t scratch_bytes = worker_scratch_bytes(layout, bin_bytes // 8)
        if not route_and_list(&self.router, first_listed, self.n_builds, nodes):
            return False
        if self.n_builds == 0:
            return True
        cdef Arena* arena = &self.growth.arena
        cdef Py_ssize_t sums_bytes = nodes * self.group_bins * bin_bytes
        cdef bint takes_shares = (
            self.share_groups > 1
            and self.router.n_batches == 1
            and layout.n_groups == 0
            and self.share_groups * sums_bytes <= SHARE_BYTES < layout.n_rows * bin_bytes
        )
        sums_bytes *= self.share_groups if takes_shares else 1
        if not (
            reserve_scratch(arena, &self.sums, sums_bytes)
            and reserve_scratch(arena, &self.sparse_sums, nodes * self.sparse_bins * bin_bytes)
            and reserve_scratch(arena, &self.scratch, scratch_bytes)
        ):
            return False
        if team.cluster != NULL:
            return self.search_with_cluster()

        for part in range(self.router.parts):
            listed += offsets_of(&self.router, part)[self.router.n_batches]
        self.slices = min(team.threads // max(self.n_groups, 1), self.router.parts)
        self.slices = min(self.slices, listed // (self.n_builds * SLICE_ROWS))
        if self.slices > 1 and self.router.n_batches == 1 and layout.n_groups == 0:
            return run_tasks(
                team, sum_slice, <void*> self, self.n_groups * self.slices
            ) and run_tasks(team, search_slices, <void*> self, self.n_groups * self.slices)
        work = listed * layout.n_columns + self.n_builds * layout.n_dense_bins * SCAN_WORK
        if layout.n_groups == 0 and work < PARALLEL_WORK:
            alone = make_subteam(team, 0)
            team = &alone
        if takes_shares:
            return run_tasks(team, search_share, <void*> self, self.n_shares)
        tasks = (self.n_groups + layout.n_groups) * self.router.n_batches
        return run_tasks(team, search_batch, <void*> self, tasks)

    cdef ScanWorker worker(self, int thread) noexcept nogil:
        cdef int64_t* scratch = thread_words(&self.scratch, thread)
        return ScanWorker(self.growth, self.layout, self.places, self.in_use, scratch, thread)

    cdef RowList listed_rows(self, Py_ssize_t part, Py_ssize_t batch) noexcept nogil:
        cdef Py_ssize_t first_row = part_range(self.layout.n_rows, self.router.parts, part).start
        cdef Py_ssize_t words = row_words(&self.growth.rule.format)
        cdef const uint32_t* offsets = offsets_of(&self.router, part) + batch
        cdef RowList rows
        rows.entries = self.router.entries + first_row + offsets[0]
        rows.count = offsets[1] - offsets[0]
        rows.first_row = first_row
        rows.row_sums = self.growth.quantised.row_sums + first_row * words
        rows.row_codes, rows.row_bytes = self.row_codes, self.layout.row_bytes
        if rows.row_codes != NULL:
            rows.row_codes += first_row * rows.row_bytes
        rows.has_one_node = self.n_builds == 1
        rows.format = self.growth.rule.format
        return rows

    cdef void search_group(
        self, const ColumnGroup* group, Py_ssize_t build, int64_t* sums, int thread
    ) noexcept nogil:
        cdef ScanWorker worker = self.worker(thread)
        cdef Py_ssize_t lane, lane_words = group.lane_bins * self.growth.rule.format.words
        cdef const NodeBuild* chosen = self.builds + build
        for lane in range(group.n_lanes):
            search_column(&worker, chosen, group.columns[lane], sums + lane * lane_words)

    cdef Py_ssize_t batch_size(self, Py_ssize_t batch) noexcept nogil:
        return min(self.router.batch_nodes, self.n_builds - batch * self.router.batch_nodes)

    cdef int64_t* sum_parts(
        self, const ColumnGroup* group, Py_ssize_t batch, Py_ssize_t part, int step, int thread
    ) noexcept nogil:
        """Add a batch's rows in every `step`-th part, from `part` on, to a thread's sums."""
        cdef int64_t* sums = thread_words(&self.sums, thread)
        cdef RowList rows
        while part < self.router.parts:
            rows = self.listed_rows(part, batch)
            accumulate_columns(sums, group, &rows)
            part += step
        return sums

    cdef void search_dense_batch(
        self, Py_ssize_t index, Py_ssize_t batch, int thread
    ) noexcept nogil:
        cdef const ColumnGroup* group = self.groups + index
        cdef int64_t* sums = self.sum_parts(group, batch, 0, 1, thread)
        cdef Py_ssize_t i, first = batch * self.router.batch_nodes
        for i in range(self.batch_size(batch)):
            self.search_group(group, first + i, sums + i * self.words_per_node(group), thread)

    cdef void sum_tile(self, Py_ssize_t share, const RowList* tile, int64_t* sums) noexcept nogil:
        cdef Py_ssize_t i
        for i in range(self.n_groups):
            if self.groups[i].share == share:
                accumulate_columns(sums, self.groups + i, tile)
                sums += self.n_builds * self.words_per_node(self.groups + i)

    cdef void search_share(self, Py_ssize_t share, int thread) noexcept nogil:
        cdef int64_t* sums = thread_words(&self.sums, thread)
        cdef Py_ssize_t i, build, part, left
        cdef RowList tile
        for part in range(self.router.parts):
            tile = self.listed_rows(part, 0)
            left = tile.count
            while left:
                tile.count = min(left, <Py_ssize_t> TILE_ENTRIES)
                self.sum_tile(share, &tile, sums)
                tile.entries += tile.count
                left -= tile.count
        for i in range(self.n_groups):
            for build in range(self.n_builds if self.groups[i].share == share else 0):
                self.search_group(self.groups + i, build, sums, thread)
                sums += self.words_per_node(self.groups + i)

    cdef Py_ssize_t words_per_node(self, const ColumnGroup* group) noexcept nogil:
        return group.n_lanes * group.lane_bins * self.growth.rule.format.words

    cdef void search_sparse_batch(
        self, Py_ssize_t index, Py_ssize_t batch, int thread
    ) noexcept nogil:
        cdef ScanWorker worker = self.worker(thread)
        cdef int64_t* sums = thread_words(&self.sparse_sums, thread)
        cdef Py_ssize_t i, count = self.batch_size(batch)
        cdef Py_ssize_t words = self.growth.rule.format.words
        cdef Py_ssize_t node_words = self.layout.groups[index].n_sums * words
        cdef const NodeBuild* builds = self.builds + batch * self.router.batch_nodes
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
        """Sum a slice of a group's rows. There is a thread's buffer for each of these tasks."""
        cdef const ColumnGroup* group = self.groups + task // self.slices
        self.sum_parts(group, 0, task % self.slices, self.slices, task)

    cdef void search_slices(self, Py_ssize_t task, int thread) noexcept nogil:
        """Add up a group's slices for a share of the nodes, and search those."""
        cdef const ColumnGroup* group = self.groups + task // self.slices
        cdef Py_ssize_t other, build = task % self.slices, first = task - build
        cdef Py_ssize_t node_words = self.words_per_node(group)
        cdef int64_t* sums
        cdef int64_t* more
        while build < self.n_builds:
            sums = thread_words(&self.sums, first) + build * node_words
            for other in range(first + 1, first + self.slices):
                more = thread_words(&self.sums, other) + build * node_words
                add_sums(sums, sums, more, node_words)
                memset(more, 0, node_words * 8)
            self.search_group(group, build, sums, thread)
            build += self.slices

    cdef bint search_with_cluster(self) noexcept nogil:
        cdef const BinnedLayout* layout = self.layout
        cdef Team* team = self.growth.team
        cdef Py_ssize_t column, batch, size
        if not reserve_array(&self.growth.arena, &self.shared_starts, layout.n_columns * 8):
            return False
        self.shared_bins = 0
        for column in range(layout.n_columns):
            self.shared_starts[column] = self.shared_bins
            if self.places[layout.columns[column].first_member] != NOT_DRAWN:
                self.shared_bins += layout.columns[column].n_codes
        for batch in range(self.router.n_batches):
            self.shared_batch = batch
            size = self.batch_size(batch) * self.shared_bins * self.growth.rule.format.words
            if not (
                reserve_array(&self.growth.arena, &self.shared_sums, size * sizeof(int64_t))
                and run_tasks(team, share_group, <void*> self, self.n_groups)
                and add_across(team, self.shared_sums, size)
                and run_tasks(team, search_shared, <void*> self, self.n_groups)
            ):
                return False
        return True

    cdef int64_t* shared(self, Py_ssize_t column, Py_ssize_t node) noexcept nogil:
        cdef Py_ssize_t bin = self.shared_starts[column]
        bin *= self.batch_size(self.shared_batch)
        bin += node * self.layout.columns[column].n_codes
        return self.shared_sums + bin * self.growth.rule.format.words

    cdef void share_group(self, Py_ssize_t index, int thread) noexcept nogil:
        cdef const ColumnGroup* group = self.groups + index
        cdef int64_t* sums = self.sum_parts(group, self.shared_batch, 0, 1, thread)
        cdef Py_ssize_t node, lane, size, words = self.growth.rule.format.words
        for node in range(self.batch_size(self.shared_batch)):
            for lane in range(group.n_lanes):
                size = self.layout.columns[group.columns[lane]].n_codes * words * 8
                memcpy(self.shared(group.columns[lane], node), sums, size)
                memset(sums, 0, size)
                sums += group.lane_bins * words

    cdef void search_shared(self, Py_ssize_t index, int thread) noexcept nogil:
        cdef const ColumnGroup* group = self.groups + index
        cdef NodeBuild* builds = self.builds + self.shared_batch * self.router.batch_nodes
        cdef ScanWorker worker = self.worker(thread)
        cdef Py_ssize_t node, lane, column
        for lane in range(group.n_lanes):
            column = group.columns[lane]
            for node in range(self.batch_size(self.shared_batch)):
                search_column(&worker, builds + node, column, self.shared(column, node))


# `run_tasks` takes plain functions, so these pass each task on to the method of the same name.
cdef void share_group(void* finder, Py_ssize_t task, int thread) noexcept nogil:
    (<HistogramFinder> finder).share_group(task, thread)


cdef void search_shared(void* finder, Py_ssize_t task, int thread) noexcept nogil:
    (<HistogramFinder> finder).search_shared(task, thread)


cdef void search_batch(void* finder, Py_ssize_t task, int thread) noexcept nogil:
    (<HistogramFinder> finder).search_batch(task, thread)


cdef void search_root_group(void* finder, Py_ssize_t task, int thread) noexcept nogil:
    (<HistogramFinder> finder).search_root_group(task, thread)


cdef void search_share(void* finder, Py_ssize_t task, int thread) noexcept nogil:
    (<HistogramFinder> finder).search_share(task, thread)


cdef void sum_slice(void* finder, Py_ssize_t task, int thread) noexcept nogil:
    (<HistogramFinder> finder).sum_slice(task)


cdef void search_slices(void* finder, Py_ssize_t task, int thread) noexcept nogil:
    (<HistogramFinder> finder).search_slices(task, thread)


cdef Finder make_histogram_finder(owner, const BinnedLayout* layout, size_t histogram_bytes):
    """Return a finder that reads `layout`, and keeps its `owner` alive."""
    cdef HistogramFinder finder = HistogramFinder.__new__(HistogramFinder)
    finder.owner = owner
    finder.layout = finder.router.layout = layout
    finder.row_codes = layout.row_codes
    finder.takes_narrow_sums = True
    finder.pool.budget = histogram_bytes
    # Without the stored sparse records, every node of a wide table would visit every feature.
    if layout.n_groups and histogram_bytes:
        finder.pool.budget += 4 * (stored_bytes(layout, 2, NULL) - layout.n_dense_bins * 16)
    return finder
