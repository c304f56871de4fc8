# The state of a growing tree, which the grower and its split finder share. Nodes are numbered in
# the order in which they are made, and their data lie in parallel arrays. A pass makes some splits
# and then searches the new children; each thread keeps its own best splits, so no lock is needed.

from libc.stdint cimport int8_t, int32_t, int64_t, uint8_t, uint64_t
from libc.string cimport memcpy

from boostcore.engine.base.sampling cimport NOT_DRAWN, FeatureSampler, place_in_node, turn_in_ties
from boostcore.engine.grow.quantise cimport QuantisedGradients
from boostcore.engine.grow.slots cimport Slots
from boostcore.engine.grow.weighted_draws cimport WeightedDraws
from boostcore.engine.runtime.buffers cimport (
    Arena, ThreadBuffers, reserve_scratch, thread_buffer, thread_words,
)
from boostcore.engine.runtime.threads cimport Team
from boostcore.engine.split.candidate cimport (
    NO_FEATURE, NodeSearch, Search, Split, beats, clear_split,
)
from boostcore.engine.split.gain cimport SplitRule
from boostcore.engine.split.gradient_sums cimport hessian_of
from boostcore.engine.split.monotone cimport Bounds

cdef enum:
    NONE = -1


# A node of the tree while it grows.
cdef struct GrowingNode:
    int32_t parent
    int32_t left  # NONE until the node is split; the right child is next
    int32_t depth
    int32_t slot
    int32_t search  # its index in `Growth.searches`, or NONE if it is not searched
    int32_t number  # in the finished tree: its own, or that of the leaf that absorbs it
    bint splittable  # its best split is good enough
    bint is_last  # its split uses up the leaves, so its children need no search
    bint kept  # its split belongs to the finished tree
    uint64_t key  # a hash of the path from the root, which seeds its draws
    int64_t* histogram  # kept by the histogram finder for subtraction, or NULL
    Bounds bounds  # monotone bounds on its leaf value, in fixed-point units
    int64_t rows  # where `Growth.needs_rows`: an estimate, until the finder has counted them
    double step  # its value as a leaf in those units, under path smoothing


# A growing tree, with the settings that the finder needs and the memory that both sides use.
cdef struct Growth:
    Team* team
    Arena arena  # owns the arrays here, the grower's and the finder's
    QuantisedGradients quantised
    bint is_quantised  # the builder has done that already
    int64_t* root_sums  # the root's histogram if it has built that too, or NULL
    SplitRule rule
    FeatureSampler sampler
    WeightedDraws weighted
    uint8_t* drawn  # under weighted draws, a mark for each search and feature
    bint needs_rows  # whether each node's number of rows must be known
    bint counts_rows  # whether the finder must count them, as no sum holds them
    int max_depth
    int node_candidates
    const int8_t* directions  # each feature's monotone constraint, or NULL
    const uint64_t* feature_groups  # per feature, a bit for each interaction group that holds it
    uint64_t* node_groups  # per node, a bit for each group that holds every feature on its path
    Py_ssize_t group_words  # the length of each of those bit sets
    Slots slots
    int32_t* slot_nodes  # each slot's node, or NONE
    Py_ssize_t n_nodes
    GrowingNode* nodes
    int64_t* totals  # each node's gradient sums
    char* splits  # each node's best split, in `split_size` bytes
    Py_ssize_t split_size
    bint is_last_pass  # so that the pass may sum the leaves too
    Py_ssize_t n_searches
    NodeSearch* searches  # those of the current pass
    ThreadBuffers candidates  # each thread's best split for each search; all clear between passes
    Py_ssize_t candidate_searches  # what those were laid out for
    Py_ssize_t candidate_size
    int candidate_threads
    ThreadBuffers trials  # room for one more split
    ThreadBuffers scratch  # for the scans


cdef inline int64_t* total_of(const Growth* growth, Py_ssize_t node) noexcept nogil:
    return growth.totals + node * growth.rule.format.words


cdef inline int64_t node_hessian(const Growth* growth, Py_ssize_t node) noexcept nogil:
    return hessian_of(total_of(growth, node), growth.rule.format.words)


cdef inline Split* split_of(const Growth* growth, Py_ssize_t node) noexcept nogil:
    return <Split*> (growth.splits + node * growth.split_size)


cdef inline Split* candidate_of(const Growth* growth, Py_ssize_t index, int thread) noexcept nogil:
    return <Split*> (<char*> thread_buffer(&growth.candidates, thread) + index * growth.split_size)


cdef inline bint reserve_candidates(Growth* growth, Py_ssize_t count) noexcept nogil:
    """Make room for `count` searches. The candidates need clearing only if their layout changes."""
    cdef Py_ssize_t index
    cdef int thread
    if count <= growth.candidate_searches and growth.split_size == growth.candidate_size:
        if growth.team.threads <= growth.candidate_threads:
            return True
    if growth.split_size == growth.candidate_size:
        count = max(count, growth.candidate_searches)
    if not reserve_scratch(&growth.arena, &growth.candidates, count * growth.split_size):
        return False
    growth.candidate_searches, growth.candidate_size = count, growth.split_size
    growth.candidate_threads = growth.team.threads
    for thread in range(growth.team.threads):
        for index in range(count):
            clear_split(candidate_of(growth, index, thread))
    return True


cdef inline void take_best(const Growth* growth, Py_ssize_t index, Split* target) noexcept nogil:
    """Copy the best of a search's candidates, and clear them.

    Most threads have none. Theirs are only read, so that they stay in this core's cache.
    """
    cdef Split* best = candidate_of(growth, index, 0)
    cdef Split* other
    cdef int thread
    for thread in range(1, growth.team.threads):
        other = candidate_of(growth, index, thread)
        if other.feature != NO_FEATURE:
            if beats(other.tier, other.gain, other.place, best):
                best, other = other, best
            clear_split(other)
    memcpy(target, best, growth.split_size)
    clear_split(best)


cdef inline void set_rows(Growth* growth, Py_ssize_t node, int64_t rows) noexcept nogil:
    cdef Py_ssize_t index = growth.nodes[node].search
    growth.nodes[node].rows = rows
    if index != NONE:
        growth.searches[index].rows = rows
        growth.searches[index].rows_per_hessian = rows / <double> node_hessian(growth, node)


cdef inline uint64_t* groups_of(const Growth* growth, Py_ssize_t node) noexcept nogil:
    return growth.node_groups + node * growth.group_words


cdef inline bint may_interact(
    const Growth* growth, Py_ssize_t node, int32_t feature
) noexcept nogil:
    cdef const uint64_t* groups = growth.feature_groups + feature * growth.group_words
    cdef Py_ssize_t word
    for word in range(growth.group_words):
        if groups[word] & groups_of(growth, node)[word]:
            return True
    return node == 0 or split_of(growth, growth.nodes[node].parent).feature == feature


cdef inline bint open_drawn_search(
    Search* search, const Growth* growth, int32_t index, int32_t feature, int32_t place, int thread
) noexcept nogil:
    """Set up the scan of the feature at a place in a node's draw, and tell whether it can win."""
    cdef const NodeSearch* wanted = growth.searches + index
    if growth.group_words and not may_interact(growth, wanted.number, feature):
        return False
    if growth.drawn != NULL and not growth.drawn[index * growth.weighted.n_features + feature]:
        return False
    search.place = place
    if growth.sampler.shuffles_ties:
        search.place = turn_in_ties(&growth.sampler, wanted.key, feature)
    search.tier = place if place >= <int64_t> growth.sampler.node.kept else 0
    search.best = candidate_of(growth, index, thread)
    search.rule = &growth.rule
    search.total = total_of(growth, wanted.number)
    search.node = wanted[0]
    search.direction = 0 if growth.directions == NULL else growth.directions[feature]
    search.scratch = thread_words(&growth.scratch, thread)
    search.feature = feature
    search.is_rare = NULL
    return search.tier <= search.best.tier


cdef inline bint open_search(
    Search* search, const Growth* growth, int32_t index, int32_t feature, int32_t place, int thread
) noexcept nogil:
    """Do the same given the feature's place in the tree's draw, if the node draws it too."""
    cdef const NodeSearch* wanted = growth.searches + index
    place = place_in_node(&growth.sampler, wanted.level_key, wanted.key, place)
    return place != NOT_DRAWN and open_drawn_search(search, growth, index, feature, place, thread)
