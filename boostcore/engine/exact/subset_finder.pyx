"""The exact finder for nodes that draw few features, as in a forest.

Keeping every column divided by node would cost far more than the scans. So only a list of rows is
divided, and each node visits the features of its own draw (see subset_scan.pyx). A small node of a
sparse matrix has no entry in most of those, so it starts from its rows' features instead.
"""

cimport cython
from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t
from libc.string cimport memcpy, memset

from boostcore.engine.base.radix_sort cimport Keyed, sort_by_key
from boostcore.engine.base.sampling cimport (
    FeatureSampler,
    Shuffle,
    Unshuffle,
    item_at,
    make_unshuffle,
    shuffle_all,
)
from boostcore.engine.exact.base_finder cimport ValueFinder
from boostcore.engine.exact.layout cimport NOTHING, Run, run_length
from boostcore.engine.exact.partition cimport Marks, partition_run
from boostcore.engine.exact.routing cimport ValueRoute
from boostcore.engine.exact.scan cimport run_scratch_bytes
from boostcore.engine.exact.subset_routing cimport route_by_rank
from boostcore.engine.exact.subset_scan cimport NodeRows, search_drawn, tally_bytes, work_bytes
from boostcore.engine.grow.state cimport (
    NONE,
    Bud,
    Growth,
    Target,
    bud,
    candidate_of,
    open_drawn_search,
    split_of,
)
from boostcore.engine.runtime.buffers cimport (
    Buffer,
    ThreadBuffers,
    release,
    reserve,
    reserve_per_thread,
    thread_buffer,
)
from boostcore.engine.runtime.intrinsics cimport prefetch
from boostcore.engine.runtime.threads cimport Team, keep_going, run_tasks
from boostcore.engine.split.candidate cimport Search

cdef enum:
    ACTIVE = 0
    IDLE = 1  # rows that are routed but not counted
    TASKS_PER_THREAD = 4
    LONG_SCAN = 1 << 16  # rows
    AHEAD_ROWS = 64  # whose ranks are fetched during the work before
    LISTED_PER_DRAW = 16  # a node's entries that cost as much as visiting a drawn feature


# The feature of each entry in a node's rows, and its place in the node's draw.
cdef struct Listing:
    uint32_t* features
    uint32_t* places
    Keyed* chosen  # room for twice their number
    Py_ssize_t count


@cython.final
cdef class DrawnFinder(ValueFinder):
    cdef const RankColumn* ranks
    cdef RowFeatures listed  # null where there are ranks
    cdef Buffer rows  # as entries, node by node: the ACTIVE piece, and then the IDLE one
    cdef Buffer runs  # each node's part of them
    cdef Buffer members  # uint32 per row: its slot if it is active
    cdef const int32_t* parents
    cdef Py_ssize_t n_parents
    cdef Py_ssize_t shares  # tasks per target
    cdef Unshuffle tree_draw
    cdef ThreadBuffers work
    cdef ThreadBuffers tally
    cdef ThreadBuffers scratch
    cdef ThreadBuffers listings
    cdef Py_ssize_t most_listed

    def __dealloc__(self):
        release(&self.rows)
        release(&self.runs)
        release(&self.members)
        release(&self.work.buffer)
        release(&self.tally.buffer)
        release(&self.scratch.buffer)
        release(&self.listings.buffer)

    cdef bint search_root(self) noexcept nogil:
        cdef Growth* growth = self.growth
        cdef Team* team = growth.team
        cdef const uint8_t* active = growth.statistics.values.active
        cdef Py_ssize_t row, count = 0, n_rows = growth.statistics.n_rows
        cdef size_t scratch_bytes = run_scratch_bytes(self.layout, growth.rule.format.words)
        cdef bint counts
        cdef const Shuffle* draw = &growth.sampler.node
        # Listing takes a feature's number for its item, so only the nodes may draw.
        cdef bint lists = self.ranks == NULL and draw.kept < draw.size == growth.sampler.tree.size
        self.most_listed = lists * LISTED_PER_DRAW * <Py_ssize_t> draw.kept
        if not (
            self.start_routing()
            and reserve(&self.rows, (n_rows + 1) * 4, team)
            and reserve(&self.members, n_rows * 4, team)
            and reserve(&self.runs, sizeof(Run), team)
            and reserve_per_thread(&self.work, work_bytes(n_rows), team)
            and reserve_per_thread(&self.tally, tally_bytes(), team)
            and reserve_per_thread(&self.scratch, scratch_bytes, team)
            and reserve_per_thread(&self.listings, self.most_listed * (2 * sizeof(Keyed) + 8), team)
        ):
            return False
        cdef uint32_t* rows = <uint32_t*> self.rows.data
        cdef int32_t* members = <int32_t*> self.members.data
        cdef Run* root = <Run*> self.runs.data
        for row in range(n_rows):
            counts = active == NULL or active[row]
            rows[count] = row << 1
            members[row] = 0 if counts else NONE
            count += counts
        memset(root, 0, sizeof(Run))
        root.counts[ACTIVE] = count
        if self.ranks != NULL and growth.statistics.values.reports_rows:
            root.counts[IDLE] = n_rows - count
            for row in range(n_rows if count < n_rows else 0):
                rows[count] = row << 1
                count += not active[row]
        self.tree_draw = make_unshuffle(&growth.sampler.tree, growth.sampler.key)
        return growth.n_targets == 0 or self.search_children()

    cdef bint route(self, const int32_t* parents, Py_ssize_t count) noexcept nogil:
        self.parents, self.n_parents = parents, count
        return (
            (self.ranks != NULL or ValueFinder.route(self, parents, count))
            and reserve(&self.runs, self.growth.n_nodes * sizeof(Run), self.growth.team)
            and run_tasks(self.growth.team, divide_rows, <void*> self, count)
        )

    cdef bint search_children(self) noexcept nogil:
        cdef Growth* growth = self.growth
        self.shares = 1 + TASKS_PER_THREAD * (growth.team.threads - 1) // growth.n_targets
        self.shares = min(self.shares, <Py_ssize_t> growth.sampler.node.kept)
        return run_tasks(growth.team, search_share, <void*> self, growth.n_targets * self.shares)

    cdef inline void fetch_ranks(self, Py_ssize_t node, uint32_t feature) noexcept nogil:
        """A small node's rows lie far apart, so each of their ranks misses the cache."""
        cdef const Run* run = <const Run*> self.runs.data + node
        cdef const uint32_t* rows = <const uint32_t*> self.rows.data + run.start
        cdef const RankColumn* column = self.ranks + feature
        cdef Py_ssize_t i
        for i in range(min(run_length(run), <Py_ssize_t> AHEAD_ROWS)):
            prefetch(<const uint8_t*> column.by_row + <size_t> (rows[i] >> 1) * column.size)

    cdef void divide_rows(self, Py_ssize_t number, int thread) noexcept nogil:
        cdef const Bud* parent = bud(self.growth, self.parents[number])
        cdef bint left_stays = bud(self.growth, parent.left).slot == parent.slot
        cdef Run* runs = <Run*> self.runs.data
        cdef const Run* run = runs + self.parents[number]
        cdef uint32_t* rows = <uint32_t*> self.rows.data + run.start
        cdef uint32_t* leavers = <uint32_t*> thread_buffer(&self.work, thread)
        cdef int32_t* members = <int32_t*> self.members.data
        cdef int32_t slot = bud(self.growth, parent.left + left_stays).slot
        cdef Run halves[2]
        cdef Py_ssize_t i, following
        if self.ranks != NULL:
            # With more threads, another could be rewriting the next node's rows.
            if number + 1 < self.n_parents and self.growth.team.threads == 1:
                following = self.parents[number + 1]
                self.fetch_ranks(following, split_of(self.growth, following).feature)
            route_by_rank(
                self.growth, self.layout, self.ranks, split_of(self.growth, self.parents[number]),
                <const ValueRoute*> self.router.routes.data + number, rows, run_length(run),
            )
        partition_run(run, rows, &self.marks, rows, leavers, halves)
        memcpy(rows + run_length(halves), leavers, run_length(halves + 1) * 4)
        for i in range(halves[1].counts[ACTIVE]):
            members[leavers[i] >> 1] = slot
        halves[0].start = run.start
        halves[1].start = run.start + run_length(halves)
        runs[parent.left + 1 - left_stays] = halves[0]
        runs[parent.left + left_stays] = halves[1]

    cdef NodeRows node_rows(self, Py_ssize_t number, int thread) noexcept nogil:
        cdef const Run* run = <const Run*> self.runs.data + number
        cdef NodeRows node
        node.scanner.layout = self.layout
        node.scanner.row_cells = <const int64_t*> self.growth.statistics.cells.data
        node.scanner.scratch = <int64_t*> thread_buffer(&self.scratch, thread)
        node.scanner.node_candidates = self.growth.node_candidates
        node.scanner.omitted = NOTHING
        node.scanner.whole_cells = False
        node.ranks = self.ranks
        node.rows = <const uint32_t*> self.rows.data + run.start
        node.count = run.counts[ACTIVE]
        node.members = Marks(self.members.data, True, bud(self.growth, number).slot, 1)
        node.work = thread_buffer(&self.work, thread)
        node.tally = thread_buffer(&self.tally, thread)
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
        self, const NodeRows* node, Py_ssize_t target, int thread
    ) noexcept nogil:
        """Search those of a target's draw that have an entry in the node."""
        cdef const FeatureSampler* sampler = &self.growth.sampler
        cdef const Target* wanted = <const Target*> self.growth.targets.data + target
        cdef Listing listing
        cdef Py_ssize_t i, row, entry
        listing.chosen = <Keyed*> thread_buffer(&self.listings, thread)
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
        self.search_places(node, target, &listing, 0, sampler.node.kept, thread)
        if sampler.keeps_drawing and candidate_of(self.growth, target, thread).tier:
            self.search_places(node, target, &listing, sampler.node.kept, sampler.node.size, thread)

    cdef void search_places(
        self, const NodeRows* node, Py_ssize_t target, const Listing* listing, uint32_t first,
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
                &search, self.growth, target, chosen[i].payload, chosen[i].key, thread
            ):
                search_drawn(node, &search)

    cdef void search_share(self, Py_ssize_t task, int thread) noexcept nogil:
        """Search a share of the places in a target's draw."""
        cdef const Growth* growth = self.growth
        cdef const FeatureSampler* sampler = &growth.sampler
        cdef Py_ssize_t target = task // self.shares
        cdef const Target* wanted = <const Target*> growth.targets.data + target
        cdef NodeRows node = self.node_rows(wanted.node, thread)
        cdef Unshuffle node_draw = make_unshuffle(&sampler.node, wanted.key)
        cdef Unshuffle level_draw = make_unshuffle(&sampler.level, wanted.level_key)
        cdef uint32_t feature, place = task % self.shares
        cdef uint32_t following = self.feature_at(&node_draw, &level_draw, place)
        cdef Search search
        if self.has_few_entries(&node):
            if place == 0:
                self.search_listed(&node, target, thread)
            return
        while place < sampler.node.kept or (
            place < sampler.node.size
            and sampler.keeps_drawing
            and <int32_t> place < candidate_of(growth, target, thread).tier
        ):
            feature = following
            if place >= sampler.node.kept:
                feature = self.feature_at(&node_draw, &level_draw, place)
            elif place + self.shares < sampler.node.kept:
                following = self.feature_at(&node_draw, &level_draw, place + self.shares)
                if self.ranks != NULL:
                    self.fetch_ranks(wanted.node, following)
            if open_drawn_search(&search, growth, target, feature, place, thread):
                search_drawn(&node, &search)
            if node.count > LONG_SCAN and not keep_going(growth.team, thread):
                return
            place += self.shares


cdef void divide_rows(void* finder, Py_ssize_t task, int thread) noexcept nogil:
    (<DrawnFinder> finder).divide_rows(task, thread)


cdef void search_share(void* finder, Py_ssize_t task, int thread) noexcept nogil:
    (<DrawnFinder> finder).search_share(task, thread)


cdef Finder make_drawn_finder(
    owner, const SortedLayout* layout, const RankColumn* ranks, RowFeatures listed
):
    """A finder that reads `layout` and either `ranks` or `listed`, and keeps their owner alive."""
    cdef DrawnFinder finder = DrawnFinder.__new__(DrawnFinder)
    finder.attach(owner, layout)
    finder.ranks = ranks
    finder.listed = listed
    return finder
