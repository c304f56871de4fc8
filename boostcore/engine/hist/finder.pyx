"""The histogram-based split finder, with sibling subtraction.

One pass makes all the splits that the grower hands over. It routes the rows and lists those of the
smaller children. Tasks then build the histograms of those nodes, as division.pxd plans, and search
them and their siblings. On a cluster, each batch of nodes is first added over the machines.
"""

from libc.math cimport INFINITY
from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t
from libc.string cimport memcpy, memset

from boostcore.engine.base.sampling cimport NOT_DRAWN, place_in_tree
from boostcore.engine.grow.state cimport NONE, GrowingNode, Growth, node_hessian, set_rows
from boostcore.engine.hist.accumulate cimport (
    BYTE_LANE_BINS, ColumnGroup, RowList, accumulate_columns, accumulate_sparse, skip_rows,
)
from boostcore.engine.hist.column_groups cimport (
    LEAST_LANES, Grouping, cut_byte_groups, fewest_byte_groups, list_columns,
)
from boostcore.engine.hist.division cimport (
    Division, choose_division, columns_of, cost_of, count_groups, nodes_in,
)
from boostcore.engine.hist.histograms cimport (
    NodeBuild, ScanWorker, add_remote_sums, clear_sparse, open_stored, search_column,
    search_sparse, stored_bytes, worker_scratch_bytes,
)
from boostcore.engine.hist.layout cimport BinnedFeature
from boostcore.engine.hist.pieces cimport (
    BUILT, SIBLINGS, Pieces, Segment, SegmentSearch, clear_segment, plan_pieces, sums_of,
)
from boostcore.engine.hist.router cimport MOST_BATCH_NODES, Route, Router, offsets_of
from boostcore.engine.hist.routing cimport plan_routes, route_and_list
from boostcore.engine.hist.staging cimport Chain, Stage, open_stage, suits_staging, sum_staged
from boostcore.engine.runtime.buffers cimport (
    Arena, ThreadBuffers, release, reserve_array, reserve_scratch, thread_words,
)
from boostcore.engine.runtime.pool cimport Pool, borrow, drain, give_back
from boostcore.engine.runtime.threads cimport (
    Task, Team, add_across, count_parts, count_tiles, make_subteam, part_range, run_tasks,
)
from boostcore.engine.split.candidate cimport Split
from boostcore.engine.split.gradient_sums cimport row_words

cdef enum:
    CACHED_BYTES = 1100 << 10  # a batch's sums should not outgrow the second-level cache by much
    LEAST_BATCH_NODES = 32  # even beyond that size, since each batch streams the columns again
    MOST_BATCH_BYTES = 32 << 20  # a hard limit on a batch's sums, unless one node needs more


cdef class HistogramFinder(Finder):
    """The finder for `BinnedBlocks`. Its arrays live in the arena of the grower that it serves."""

    cdef object owner  # keeps the layout alive
    cdef const BinnedLayout* layout
    cdef const uint8_t* row_codes  # the layout's when the finder was made, as another may add them
    cdef Router router
    cdef Pool pool
    cdef int32_t* places  # each stored feature's place in the tree's draw, or NOT_DRAWN
    cdef uint8_t* in_use  # see `ScanWorker`
    cdef Grouping grouping
    cdef bint has_all_features  # whether the grouping is that of a tree that drew them all
    cdef Division division
    cdef Pieces pieces
    cdef Stage stage
    cdef bint lists_rows  # or else the pass is for a root that has every row
    cdef NodeBuild* builds
    cdef Py_ssize_t n_builds
    cdef ThreadBuffers sums  # all zero between tasks
    cdef ThreadBuffers sparse_sums
    cdef ThreadBuffers scratch
    cdef int64_t* shared_sums  # on a cluster: one batch's sums, as (drawn column, node, code)
    cdef int64_t* shared_starts  # for each column, the bins per node that come before it
    cdef Py_ssize_t shared_bins  # per node
    cdef Py_ssize_t shared_batch

    def __dealloc__(self):
        drain(&self.pool)
        release(&self.pieces.sums)
        release(&self.stage.pages)

    cdef bint search_root(self) noexcept nogil:
        self.router.growth = self.growth
        if self.growth.nodes[0].search == NONE:
            return True
        if not (self.plan_tree() and self.start_builds(1)):
            return False
        self.add_build(0, NULL)
        self.router.stage, self.division.is_staged = NULL, False
        self.lists_rows = self.growth.quantised.values.active != NULL
        if self.growth.counts_rows and not self.lists_rows:
            set_rows(self.growth, 0, self.layout.n_rows)
        if self.growth.root_sums != NULL:
            return self.search_root_sums()
        return self.search_builds(0)

    cdef bint search_root_sums(self) noexcept nogil:
        """Search a root whose histogram was built together with those of other trees."""
        cdef Growth* growth = self.growth
        cdef size_t scratch_bytes = worker_scratch_bytes(self.layout, growth.rule.format.words)
        if growth.counts_rows and self.lists_rows and not route_and_list(&self.router, 0, 0, 1):
            return False
        return (
            reserve_scratch(&growth.arena, &self.scratch, scratch_bytes)
            and self.divide(1, 1, False)
            and self.run(search_root_group, count_groups(&self.division))
        )

    cdef void search_root_group(self, Py_ssize_t index, int thread) noexcept nogil:
        cdef ScanWorker worker = self.worker(thread)
        cdef int64_t* sums = self.growth.root_sums
        cdef Py_ssize_t lane, column, words = self.growth.rule.format.words
        if index < self.layout.n_groups:
            sums += self.layout.groups[index].first_sum * words
            search_sparse(&worker, self.builds, index, sums)
            return
        cdef const ColumnGroup* group = columns_of(&self.division, index)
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
        self.lists_rows = True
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
        """Find the columns of the tree's features, unless they are those of the last tree."""
        cdef const BinnedLayout* layout = self.layout
        cdef Growth* growth = self.growth
        cdef int32_t feature
        if self.has_all_features:
            return True
        if not reserve_array(&growth.arena, &self.places, layout.n_features * sizeof(int32_t)):
            return False
        for feature in layout.stored_features[: layout.n_stored]:
            self.places[feature] = place_in_tree(&growth.sampler, feature)
        self.has_all_features = growth.sampler.tree.kept == layout.n_features
        return list_columns(&self.grouping, &growth.arena, layout, self.places)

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

    cdef Py_ssize_t largest_room(self, Py_ssize_t first, Py_ssize_t stop) noexcept nogil:
        """Return the most bins that the sums of one node take in any of these groups."""
        cdef Py_ssize_t group, largest = 1
        for group in range(first, stop):
            largest = max(largest, cost_of(&self.division, group).room)
        return largest

    cdef Py_ssize_t nodes_per_batch(self, Py_ssize_t bin_bytes) noexcept nogil:
        cdef Py_ssize_t cached = LEAST_LANES * BYTE_LANE_BINS
        cdef Py_ssize_t n_fixed = self.layout.n_groups + self.grouping.n_two_byte
        cdef Py_ssize_t largest = max(cached, self.largest_room(0, n_fixed))
        if self.growth.team.cluster != NULL:  # All groups of a batch are added across at once.
            largest = self.layout.n_dense_bins + self.layout.n_columns + 1
        cdef Py_ssize_t nodes = max(LEAST_BATCH_NODES, CACHED_BYTES // (cached * bin_bytes))
        nodes = min(nodes, MOST_BATCH_NODES, MOST_BATCH_BYTES // (largest * bin_bytes))
        return max(1, min(nodes, self.n_builds))

    cdef bint divide(self, Py_ssize_t nodes, Py_ssize_t n_batches, bint adds_rows) noexcept nogil:
        """Plan a pass with batches of so many nodes. Without `adds_rows` it only searches."""
        cdef Division* division = &self.division
        cdef Team* team = self.growth.team
        cdef Py_ssize_t batch, part
        if not (
            reserve_array(&self.growth.arena, &division.listed, n_batches * sizeof(Py_ssize_t))
            and reserve_array(&self.growth.arena, &division.order, n_batches * sizeof(int32_t))
        ):
            return False
        division.words, division.n_nodes = self.growth.rule.format.words, self.n_builds
        division.batch_nodes, division.n_batches = nodes, n_batches
        division.has_siblings = self.builds[0].sibling != NONE
        for batch in range(n_batches):
            division.listed[batch] = 0
            for part in range(self.count_lists() if adds_rows else 0):
                division.listed[batch] += self.count_listed(part, batch)
        cdef Py_ssize_t fewest = fewest_byte_groups(
            &self.grouping, nodes, division.words, division.is_staged or not self.lists_rows
        )
        choose_division(division, fewest, team.threads, team.cluster == NULL)
        return True

    cdef bint run(self, Task task, Py_ssize_t count) noexcept nogil:
        cdef Team alone
        if self.division.threads > 1 or self.growth.team.threads == 1:
            return run_tasks(self.growth.team, task, <void*> self, count)
        alone = make_subteam(self.growth.team, 0)
        return run_tasks(&alone, task, <void*> self, count)

    cdef bint plan_stage(self) noexcept nogil:
        """Decide whether this pass stages its rows, and if so prepare for that."""
        cdef Growth* growth = self.growth
        cdef Grouping* grouping = &self.grouping
        cdef Py_ssize_t i, n_rows = self.layout.n_rows, parts = count_parts(growth.team, n_rows)
        cdef double share = 0
        for i in range(self.n_builds):
            share += node_hessian(growth, self.builds[i].node)
        share *= growth.quantised.measures[0].nonzero / (<double> node_hessian(growth, 0) * n_rows)
        self.division.is_staged = (
            growth.rule.format.words == 1
            and self.layout.n_groups + grouping.n_two_byte == 0
            and growth.team.cluster == NULL
            # There is memory for one copy, and only where no gradients are stored.
            and growth.quantised.values.pending != NULL
            and growth.team.parent == NULL
            and suits_staging(
                grouping.n_byte_columns, grouping.byte_codes, self.n_builds, n_rows, share, parts
            )
        )
        self.router.stage = &self.stage if self.division.is_staged else NULL
        if not self.division.is_staged:
            return True
        cut_byte_groups(grouping, self.layout, fewest_byte_groups(grouping, 1, 1, True))
        self.stage.groups, self.stage.n_groups = grouping.groups, grouping.n_groups
        self.stage.n_nodes = self.n_builds
        return open_stage(&self.stage, &growth.arena, n_rows, parts)

    cdef bint search_builds(self, Py_ssize_t first_listed) noexcept nogil:
        """Route the rows, then build and search the planned histograms."""
        cdef Division* division = &self.division
        cdef Arena* arena = &self.growth.arena
        cdef Py_ssize_t bin_bytes = self.growth.rule.format.words * 8
        cdef Py_ssize_t nodes = self.nodes_per_batch(bin_bytes), n_sparse = self.layout.n_groups
        cdef size_t scratch_bytes = worker_scratch_bytes(self.layout, bin_bytes // 8)
        if not self.plan_stage():
            return False
        nodes = self.n_builds if division.is_staged else nodes
        if self.lists_rows and not route_and_list(&self.router, first_listed, self.n_builds, nodes):
            return False
        nodes = 1 if division.is_staged else nodes
        if self.n_builds == 0:
            return True
        if not (
            reserve_scratch(arena, &self.scratch, scratch_bytes)
            and self.divide(nodes, count_tiles(self.n_builds, nodes), True)
        ):
            return False
        cdef Py_ssize_t dense_bins = self.largest_room(n_sparse, count_groups(division))
        cdef Py_ssize_t sparse_bins = self.largest_room(0, n_sparse)
        if division.n_pieces:
            nodes = 1  # The threads' own sums then only take what the segments add up to.
        if not (
            reserve_scratch(arena, &self.sums, nodes * dense_bins * bin_bytes)
            and reserve_scratch(arena, &self.sparse_sums, nodes * sparse_bins * bin_bytes)
        ):
            return False
        if division.n_pieces:
            return self.search_pieces()
        if self.growth.team.cluster != NULL:
            return self.search_with_cluster()
        return self.run(search_unit, count_groups(division) * division.n_batches)

    cdef bint search_pieces(self) noexcept nogil:
        cdef Pieces* pieces = &self.pieces
        return (
            plan_pieces(pieces, &self.division, &self.growth.arena)
            and self.run(sum_piece, pieces.n_early)
            and self.run(search_or_sum, pieces.n_slow + pieces.count - pieces.n_early)
            and self.run(search_segments, pieces.n_searches - pieces.n_slow)
        )

    cdef ScanWorker worker(self, int thread) noexcept nogil:
        cdef int64_t* scratch = thread_words(&self.scratch, thread)
        return ScanWorker(self.growth, self.layout, self.places, self.in_use, scratch, thread)

    cdef Py_ssize_t count_lists(self) noexcept nogil:
        return self.router.parts if self.lists_rows else 1

    cdef const Chain* chain_of(self, Py_ssize_t part, Py_ssize_t node) noexcept nogil:
        return self.stage.chains + part * self.stage.n_nodes + node

    cdef Py_ssize_t count_listed(self, Py_ssize_t part, Py_ssize_t batch) noexcept nogil:
        if self.division.is_staged:
            return self.chain_of(part, batch).count
        if not self.lists_rows:
            return self.layout.n_rows
        return offsets_of(&self.router, part)[batch + 1] - offsets_of(&self.router, part)[batch]

    cdef RowList listed_rows(self, Py_ssize_t part, Py_ssize_t batch) noexcept nogil:
        cdef const BinnedLayout* layout = self.layout
        cdef const uint32_t* offsets
        cdef RowList rows = RowList(
            NULL, layout.n_rows, 0, self.growth.quantised.row_sums, self.row_codes,
            layout.row_bytes, self.growth.rule.format,
        )
        if not self.lists_rows:
            return rows
        offsets = offsets_of(&self.router, part) + batch
        rows.first_row = part_range(layout.n_rows, self.router.parts, part).start
        rows.entries = self.router.entries + rows.first_row + offsets[0]
        rows.count = offsets[1] - offsets[0]
        rows.row_sums += rows.first_row * row_words(&rows.format)
        if rows.row_codes != NULL:
            rows.row_codes += rows.first_row * rows.row_bytes
        return rows

    cdef void sum_segment(self, Segment segment, int64_t* sums) noexcept nogil:
        cdef const ColumnGroup* columns = columns_of(&self.division, segment.group)
        cdef Py_ssize_t part, count, stop
        cdef RowList rows
        for part in range(self.count_lists()):
            count = self.count_listed(part, segment.batch)
            stop = min(count, segment.stop)
            if segment.start < stop and self.division.is_staged:
                chain = self.chain_of(part, segment.batch)
                sum_staged(sums, &self.stage, segment.group, chain, segment.start, stop)
            elif segment.start < stop:
                rows = self.listed_rows(part, segment.batch)
                rows.count = stop
                skip_rows(&rows, segment.start)
                if columns == NULL:
                    accumulate_sparse(sums, self.layout.groups + segment.group, &rows)
                else:
                    accumulate_columns(sums, columns, &rows)
            segment.start, segment.stop = max(0, segment.start - count), segment.stop - count
            if segment.stop <= 0:
                return

    cdef void sum_unit(self, Py_ssize_t group, Py_ssize_t batch, int64_t* sums) noexcept nogil:
        self.sum_segment(Segment(group, batch, 0, self.division.listed[batch], 0), sums)

    cdef void search_unit(self, Py_ssize_t unit, int thread) noexcept nogil:
        cdef const Division* division = &self.division
        cdef Py_ssize_t group = unit // division.n_batches, batch = unit % division.n_batches
        if division.is_staged:
            group, batch = unit % count_groups(division), unit // count_groups(division)
        batch = division.order[batch]
        cdef Py_ssize_t i, lane, node_words = cost_of(division, group).room * division.words
        cdef const ColumnGroup* columns = columns_of(division, group)
        cdef const NodeBuild* builds = self.builds + batch * division.batch_nodes
        cdef ScanWorker worker = self.worker(thread)
        cdef int64_t* sums = thread_words(&self.sums if columns else &self.sparse_sums, thread)
        for i in range(0 if columns else nodes_in(division, batch)):
            clear_sparse(&worker, builds + i, group, sums + i * node_words)
        self.sum_unit(group, batch, sums)
        for i in range(nodes_in(division, batch)):
            if columns == NULL:
                search_sparse(&worker, builds + i, group, sums + i * node_words)
            for lane in range(columns.n_lanes if columns else 0):
                search_column(&worker, builds + i, columns.columns[lane], sums)
                sums += columns.lane_bins * division.words

    cdef void sum_piece(self, Py_ssize_t piece) noexcept nogil:
        """Sum a piece's segments. To clear their sums first brings them into this core's cache."""
        cdef const Pieces* pieces = &self.pieces
        cdef Py_ssize_t i
        for i in range(pieces.starts[piece], pieces.starts[piece + 1]):
            clear_segment(pieces, &self.division, pieces.segments + i)
            self.sum_segment(pieces.segments[i], sums_of(pieces, pieces.segments + i))

    cdef void search_or_sum(self, Py_ssize_t task, int thread) noexcept nogil:
        if task < self.pieces.n_slow:
            self.search_segments(task, thread)
        else:
            self.sum_piece(self.pieces.n_early + task - self.pieces.n_slow)

    cdef void search_segments(self, Py_ssize_t task, int thread) noexcept nogil:
        cdef const SegmentSearch* search = self.pieces.searches + task
        cdef Py_ssize_t lane
        for lane in range(search.first_lane, search.stop_lane):
            self.search_lane(search, lane, thread)

    cdef void search_lane(
        self, const SegmentSearch* search, Py_ssize_t lane, int thread
    ) noexcept nogil:
        """Add up what a unit's segments hold for one column in some nodes, and search those."""
        cdef const Division* division = &self.division
        cdef const int32_t* bounds = self.pieces.unit_starts + search.unit
        cdef const Segment* segments = self.pieces.segments + bounds[0]
        cdef const ColumnGroup* columns = columns_of(division, segments.group)
        cdef const NodeBuild* builds = self.builds + segments.batch * division.batch_nodes
        cdef NodeBuild build
        cdef ScanWorker worker = self.worker(thread)
        cdef Py_ssize_t node_words = cost_of(division, segments.group).room * division.words
        cdef Py_ssize_t i, node, ahead, start = search.first_node * node_words, size = node_words
        cdef int64_t* sums = thread_words(&self.sums if columns else &self.sparse_sums, thread)
        if columns != NULL:
            start += lane * columns.lane_bins * division.words
            size = self.layout.columns[columns.columns[lane]].n_codes * division.words
        for node in range(search.first_node, search.stop_node):
            if columns == NULL:
                memset(sums, 0, size * 8)
            for i in range(bounds[1] - bounds[0]):
                # What is read next: the next segment, or the first one's next node.
                ahead = segments[0].first_word + node_words
                if bounds[0] + i + 1 < bounds[1]:
                    ahead = segments[i + 1].first_word
                ahead -= segments[i].first_word
                add_remote_sums(sums, sums_of(&self.pieces, segments + i) + start, size, ahead)
            build = builds[node]
            if search.children == BUILT:
                build.sibling = NONE
            elif search.children == SIBLINGS:
                build.search, build.stored = NONE, NULL
            if columns != NULL:
                search_column(&worker, &build, columns.columns[lane], sums)
            else:
                search_sparse(&worker, &build, segments.group, sums)
            start += node_words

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
        for batch in range(self.division.n_batches):
            self.shared_batch = batch
            size = nodes_in(&self.division, batch) * self.shared_bins * self.division.words
            if not (
                reserve_array(&self.growth.arena, &self.shared_sums, size * sizeof(int64_t))
                and self.run(share_group, self.grouping.n_groups)
                and add_across(team, self.shared_sums, size)
                and self.run(search_shared, self.grouping.n_groups)
            ):
                return False
        return True

    cdef int64_t* shared(self, Py_ssize_t column, Py_ssize_t node) noexcept nogil:
        cdef Py_ssize_t bin = self.shared_starts[column]
        bin *= nodes_in(&self.division, self.shared_batch)
        bin += node * self.layout.columns[column].n_codes
        return self.shared_sums + bin * self.growth.rule.format.words

    cdef void share_group(self, Py_ssize_t index, int thread) noexcept nogil:
        cdef const ColumnGroup* group = self.grouping.groups + index
        cdef int64_t* sums = thread_words(&self.sums, thread)
        cdef Py_ssize_t node, lane, size, words = self.growth.rule.format.words
        self.sum_unit(index, self.shared_batch, sums)
        for node in range(nodes_in(&self.division, self.shared_batch)):
            for lane in range(group.n_lanes):
                size = self.layout.columns[group.columns[lane]].n_codes * words * 8
                memcpy(self.shared(group.columns[lane], node), sums, size)
                memset(sums, 0, size)
                sums += group.lane_bins * words

    cdef void search_shared(self, Py_ssize_t index, int thread) noexcept nogil:
        cdef const ColumnGroup* group = self.grouping.groups + index
        cdef NodeBuild* builds = self.builds + self.shared_batch * self.division.batch_nodes
        cdef ScanWorker worker = self.worker(thread)
        cdef Py_ssize_t node, lane, column
        for lane in range(group.n_lanes):
            column = group.columns[lane]
            for node in range(nodes_in(&self.division, self.shared_batch)):
                search_column(&worker, builds + node, column, self.shared(column, node))


# `run_tasks` takes plain functions, so these pass each task on to the method of the same name.
cdef void share_group(void* finder, Py_ssize_t task, int thread) noexcept nogil:
    (<HistogramFinder> finder).share_group(task, thread)


cdef void search_shared(void* finder, Py_ssize_t task, int thread) noexcept nogil:
    (<HistogramFinder> finder).search_shared(task, thread)


cdef void search_unit(void* finder, Py_ssize_t task, int thread) noexcept nogil:
    (<HistogramFinder> finder).search_unit(task, thread)


cdef void search_root_group(void* finder, Py_ssize_t task, int thread) noexcept nogil:
    (<HistogramFinder> finder).search_root_group(task, thread)


cdef void sum_piece(void* finder, Py_ssize_t task, int thread) noexcept nogil:
    (<HistogramFinder> finder).sum_piece(task)


cdef void search_or_sum(void* finder, Py_ssize_t task, int thread) noexcept nogil:
    (<HistogramFinder> finder).search_or_sum(task, thread)


cdef void search_segments(void* finder, Py_ssize_t task, int thread) noexcept nogil:
    task += (<HistogramFinder> finder).pieces.n_slow
    (<HistogramFinder> finder).search_segments(task, thread)


cdef Finder make_histogram_finder(owner, const BinnedLayout* layout, size_t histogram_bytes):
    """Return a finder that reads `layout`, and keeps its `owner` alive."""
    cdef HistogramFinder finder = HistogramFinder.__new__(HistogramFinder)
    finder.owner = owner
    finder.layout = finder.router.layout = finder.division.layout = layout
    finder.division.grouping = &finder.grouping
    finder.row_codes = layout.row_codes
    finder.takes_narrow_sums = True
    finder.pool.budget = histogram_bytes
    # Without the stored sparse records, every node of a wide table would visit every feature.
    if layout.n_groups and histogram_bytes:
        finder.pool.budget += 4 * (stored_bytes(layout, 2, NULL) - layout.n_dense_bins * 16)
    return finder
