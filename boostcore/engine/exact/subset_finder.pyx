"""The exact greedy split finder for nodes that draw a small subset of the features, as in a forest.

Keeping every column partitioned by node would cost far more than the scans. So only one list of
rows is partitioned, and each node orders the features that it draws (see subset_scan.pyx). A small
node of a sparse matrix has no entry in most of those, so it starts from its rows' features instead.
"""

cimport cython
from libc.stdint cimport uint8_t, uint32_t
from libc.string cimport memcpy, memset

from boostcore.engine.base.radix_sort cimport Keyed, sort_by_key, thread_items
from boostcore.engine.base.sampling cimport (
    FeatureSampler, Shuffle, Unshuffle, item_at, make_unshuffle, shuffle_all,
)
from boostcore.engine.exact.base_finder cimport BaseExactFinder
from boostcore.engine.exact.layout cimport Run, run_length, thread_entries
from boostcore.engine.exact.scan cimport RowFilter, make_scanner, partition_run, run_scratch_bytes
from boostcore.engine.exact.subset_routing cimport route_by_rank
from boostcore.engine.exact.subset_scan cimport (
    NodeRows, rank_sums_bytes, search_feature, work_bytes,
)
from boostcore.engine.grow.state cimport (
    NONE, GrowingNode, Growth, candidate_of, open_drawn_search, split_of,
)
from boostcore.engine.runtime.buffers cimport (
    ThreadBuffers, reserve_array, reserve_scratch, thread_buffer, thread_words,
)
from boostcore.engine.runtime.intrinsics cimport prefetch
from boostcore.engine.runtime.threads cimport keep_going, run_tasks
from boostcore.engine.split.candidate cimport NodeSearch, Search

# ACTIVE and IDLE are the pieces of a node's run in the list of rows.
cdef enum:
    ACTIVE = 0
    IDLE = 1  # rows that are routed but left out of the sums
    TASKS_PER_THREAD = 4
    LONG_SCAN = 1 << 16  # after a scan of more rows than this, a task checks for Ctrl-C
    AHEAD_ROWS = 64  # how many rows' ranks are prefetched for the next feature or node
    LISTED_PER_DRAW = 16  # listing this many entries costs as much as visiting one drawn feature


# The feature of each entry in a node's rows, and its place in the node's draw.
cdef struct NodeFeatures:
    uint32_t* features
    uint32_t* places
    Keyed* chosen  # room for twice their number
    Py_ssize_t count


@cython.final
cdef class SubsetFinder(BaseExactFinder):
    """The finder for `RankedBlocks`."""

    cdef const RankColumn* ranks
    cdef RowFeatures listed  # for a sparse matrix, which has no ranks
    cdef uint32_t* rows  # as entries, node by node
    cdef Run* runs  # each node's part of `rows`
    cdef uint32_t* members  # per row: its slot if it is active, and otherwise NONE
    cdef const int32_t* parents
    cdef Py_ssize_t n_parents
    cdef Py_ssize_t shares  # tasks per searched node
    cdef Unshuffle tree_draw
    cdef ThreadBuffers work
    cdef ThreadBuffers rank_sums
    cdef ThreadBuffers scratch
    cdef ThreadBuffers listings
    cdef Py_ssize_t most_listed  # a node with more entries visits its drawn features instead

    cdef bint search_root(self) noexcept nogil:
        cdef Growth* growth = self.growth
        cdef const uint8_t* active = growth.quantised.values.active
        cdef Py_ssize_t row, count = 0, n_rows = growth.quantised.n_rows
        cdef size_t scratch_bytes = run_scratch_bytes(self.layout, growth.rule.format.words)
        cdef size_t listed_bytes = 2 * sizeof(Keyed) + 2 * sizeof(uint32_t)
        cdef bint counts
        cdef const Shuffle* draw = &growth.sampler.node
        # `search_listed` takes a feature's number as its place, so trees and levels must keep all.
        cdef bint lists = self.ranks == NULL and draw.kept < draw.size == growth.sampler.tree.size
        self.most_listed = lists * LISTED_PER_DRAW * <Py_ssize_t> draw.kept
        if not (
            self.start_routing()
            and reserve_array(&growth.arena, &self.rows, (n_rows + 1) * sizeof(uint32_t))
            and reserve_array(&growth.arena, &self.members, n_rows * sizeof(uint32_t))
            and reserve_array(&growth.arena, &self.runs, sizeof(Run))
            and reserve_scratch(&growth.arena, &self.work, work_bytes(n_rows))
            and reserve_scratch(&growth.arena, &self.rank_sums, rank_sums_bytes())
            and reserve_scratch(&growth.arena, &self.scratch, scratch_bytes)
            and reserve_scratch(&growth.arena, &self.listings, self.most_listed * listed_bytes)
        ):
            return False
        cdef uint32_t* rows = self.rows
        cdef uint32_t* members = self.members
        for row in range(n_rows):
            counts = active == NULL or active[row]
            rows[count] = row << 1
            members[row] = 0 if counts else <uint32_t> NONE
            count += counts
        memset(self.runs, 0, sizeof(Run))
        self.runs[0].counts[ACTIVE] = count
        if self.ranks != NULL and growth.quantised.values.routes_inactive:
            self.runs[0].counts[IDLE] = n_rows - count
            for row in range(n_rows if count < n_rows else 0):
                rows[count] = row << 1
                count += not active[row]
        self.tree_draw = make_unshuffle(&growth.sampler.tree, growth.sampler.key)
        return growth.n_searches == 0 or self.search_nodes()

    cdef bint route(self, const int32_t* parents, Py_ssize_t count) noexcept nogil:
        self.parents, self.n_parents = parents, count
        return (
            (self.ranks != NULL or BaseExactFinder.route(self, parents, count))
            and reserve_array(&self.growth.arena, &self.runs, self.growth.n_nodes * sizeof(Run))
            and run_tasks(self.growth.team, partition_rows, <void*> self, count)
        )

    cdef bint search_nodes(self) noexcept nogil:
        cdef Growth* growth = self.growth
        self.shares = 1 + TASKS_PER_THREAD * (growth.team.threads - 1) // growth.n_searches
        self.shares = min(self.shares, <Py_ssize_t> growth.sampler.node.kept)
        return run_tasks(growth.team, search_share, <void*> self, growth.n_searches * self.shares)

    cdef inline void fetch_ranks(self, Py_ssize_t node, uint32_t feature) noexcept nogil:
        """Prefetch a node's ranks. A small node's rows lie far apart, so each misses the cache."""
        cdef const Run* run = self.runs + node
        cdef const uint32_t* rows = self.rows + run.start
        cdef const RankColumn* column = self.ranks + feature
        cdef Py_ssize_t i
        for i in range(min(run_length(run), <Py_ssize_t> AHEAD_ROWS)):
            prefetch(column.by_row.one_byte + <size_t> (rows[i] >> 1) * column.size)

    cdef void partition_rows(self, Py_ssize_t number, int thread) noexcept nogil:
        cdef const GrowingNode* parent = &self.growth.nodes[self.parents[number]]
        cdef bint left_stays = self.growth.nodes[parent.left].slot == parent.slot
        cdef const Run* run = self.runs + self.parents[number]
        cdef uint32_t* rows = self.rows + run.start
        cdef uint32_t* leavers = thread_entries(&self.work, thread)
        cdef uint32_t* members = self.members
        cdef int32_t slot = self.growth.nodes[parent.left + left_stays].slot
        cdef Run halves[2]
        cdef Py_ssize_t i, following
        if self.ranks != NULL:
            # With more threads, another could be rewriting the next node's rows.
            if number + 1 < self.n_parents and self.growth.team.threads == 1:
                following = self.parents[number + 1]
                self.fetch_ranks(following, split_of(self.growth, following).feature)
            route_by_rank(&self.router, number, self.ranks, rows, run_length(run))
        partition_run(run, rows, &self.moved, rows, leavers, halves)
        memcpy(rows + run_length(halves), leavers, run_length(halves + 1) * 4)
        for i in range(halves[1].counts[ACTIVE]):
            members[leavers[i] >> 1] = slot
        halves[0].start = run.start
        halves[1].start = run.start + run_length(halves)
        self.runs[parent.left + 1 - left_stays] = halves[0]
        self.runs[parent.left + left_stays] = halves[1]

    cdef NodeRows node_rows(self, Py_ssize_t number, int thread) noexcept nogil:
        cdef const Run* run = self.runs + number
        cdef NodeRows node
        node.scanner = make_scanner(self.growth, self.layout, thread_words(&self.scratch, thread))
        node.ranks = self.ranks
        node.rows = self.rows + run.start
        node.count = run.counts[ACTIVE]
        node.members = RowFilter(NULL, self.members, self.growth.nodes[number].slot, 1)
        node.work = thread_buffer(&self.work, thread)
        node.rank_sums = thread_words(&self.rank_sums, thread)
        return node

    cdef inline uint32_t feature_at(
        self, const Unshuffle* node_draw, const Unshuffle* level_draw, uint32_t place
    ) noexcept nogil:
        cdef const FeatureSampler* sampler = &self.growth.sampler
        cdef uint32_t feature = item_at(node_draw, place) if sampler.shuffles_nodes else place
        if sampler.level.kept < sampler.level.size:
            feature = item_at(level_draw, feature)
        if sampler.tree.kept < sampler.tree.size:
            feature = item_at(&self.tree_draw, feature)
        return feature

    cdef bint has_few_entries(self, const NodeRows* node) noexcept nogil:
        cdef const int64_t* starts = self.listed.starts
        cdef Py_ssize_t i, total = 0
        if node.count > self.most_listed:
            return False
        for i in range(node.count):
            total += starts[(node.rows[i] >> 1) + 1] - starts[node.rows[i] >> 1]
        return total <= self.most_listed

    cdef void search_listed(
        self, const NodeRows* node, Py_ssize_t index, int thread
    ) noexcept nogil:
        """Search those of a node's drawn features in which it has an entry."""
        cdef const FeatureSampler* sampler = &self.growth.sampler
        cdef const NodeSearch* wanted = self.growth.searches + index
        cdef NodeFeatures listing
        cdef Py_ssize_t i, row, entry
        listing.chosen = thread_items(&self.listings, thread)
        listing.features = <uint32_t*> (listing.chosen + 2 * self.most_listed)
        listing.places = listing.features + self.most_listed
        listing.count = 0
        for i in range(node.count):
            row = node.rows[i] >> 1
            for entry in range(self.listed.starts[row], self.listed.starts[row + 1]):
                listing.features[listing.count] = self.listed.features[entry]
                listing.count += 1
        memcpy(listing.places, listing.features, listing.count * 4)
        shuffle_all(
            sampler.node, wanted.key, listing.places, <uint32_t*> listing.chosen, listing.count
        )
        self.search_places(node, index, &listing, 0, sampler.node.kept, thread)
        if sampler.keeps_drawing and candidate_of(self.growth, index, thread).tier:
            self.search_places(node, index, &listing, sampler.node.kept, sampler.node.size, thread)

    cdef void search_places(
        self, const NodeRows* node, Py_ssize_t index, const NodeFeatures* listing, uint32_t first,
        uint32_t stop, int thread,
    ) noexcept nogil:
        """Search the listed features whose places lie in a range, once each and in order."""
        cdef Keyed* chosen = listing.chosen
        cdef Py_ssize_t i, count = 0
        cdef Search search
        for i in range(listing.count):
            chosen[count] = Keyed(listing.places[i], listing.features[i])
            count += listing.places[i] - first < stop - first
        chosen = sort_by_key(chosen, chosen + count, count)
        for i in range(count):
            if (i == 0 or chosen[i].key != chosen[i - 1].key) and open_drawn_search(
                &search, self.growth, index, chosen[i].payload, chosen[i].key, thread
            ):
                search_feature(node, &search)

    cdef void search_share(self, Py_ssize_t task, int thread) noexcept nogil:
        """Search every `shares`-th feature of one node's draw."""
        cdef const Growth* growth = self.growth
        cdef const FeatureSampler* sampler = &growth.sampler
        cdef Py_ssize_t index = task // self.shares
        cdef const NodeSearch* wanted = growth.searches + index
        cdef NodeRows node = self.node_rows(wanted.number, thread)
        cdef Unshuffle node_draw = make_unshuffle(&sampler.node, wanted.key)
        cdef Unshuffle level_draw = make_unshuffle(&sampler.level, wanted.level_key)
        cdef uint32_t feature, place = task % self.shares
        cdef uint32_t following = self.feature_at(&node_draw, &level_draw, place)
        cdef Search search
        if self.has_few_entries(&node):
            if place == 0:
                self.search_listed(&node, index, thread)
            return
        while place < sampler.node.kept or (
            place < sampler.node.size
            and sampler.keeps_drawing
            and <int32_t> place < candidate_of(growth, index, thread).tier
        ):
            feature = following
            if place >= sampler.node.kept:
                feature = self.feature_at(&node_draw, &level_draw, place)
            elif place + self.shares < sampler.node.kept:
                following = self.feature_at(&node_draw, &level_draw, place + self.shares)
                if self.ranks != NULL:
                    self.fetch_ranks(wanted.number, following)
            if open_drawn_search(&search, growth, index, feature, place, thread):
                search_feature(&node, &search)
            if node.count > LONG_SCAN and not keep_going(growth.team, thread):
                return
            place += self.shares


cdef void partition_rows(void* finder, Py_ssize_t task, int thread) noexcept nogil:
    (<SubsetFinder> finder).partition_rows(task, thread)


cdef void search_share(void* finder, Py_ssize_t task, int thread) noexcept nogil:
    (<SubsetFinder> finder).search_share(task, thread)


cdef Finder make_subset_finder(
    owner, const SortedLayout* layout, const RankColumn* ranks, RowFeatures listed
):
    """Return a finder that reads `layout` and `ranks` or `listed`, and keeps their owner alive."""
    cdef SubsetFinder finder = SubsetFinder.__new__(SubsetFinder)
    finder.attach(owner, layout)
    finder.ranks = ranks
    finder.listed = listed
    return finder
