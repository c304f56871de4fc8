# The state of a tree while it grows, which the grower and its split finder share.

from libc.stdint cimport int8_t, int32_t, int64_t, uint64_t

from boostcore.engine.base.sampling cimport NOT_DRAWN, FeatureSampler, place_in_node, turn_in_ties
from boostcore.engine.grow.quantise cimport Statistics
from boostcore.engine.grow.slots cimport Slots
from boostcore.engine.runtime.buffers cimport Buffer, ThreadBuffers, thread_buffer
from boostcore.engine.runtime.threads cimport Team
from boostcore.engine.split.candidate cimport Search, Split
from boostcore.engine.split.gain cimport Rule
from boostcore.engine.split.monotone cimport Bounds

cdef enum:
    NONE = -1


cdef struct Bud:
    int32_t parent
    int32_t left  # NONE until the node is split; the right child is next
    int32_t depth
    int32_t slot
    int32_t target  # its place among the nodes that this pass searches, or NONE
    int32_t number  # in the finished tree: its own, or that of the leaf that absorbs it
    bint splittable  # its best split is good enough
    bint kept  # its split belongs to the finished tree
    uint64_t key  # a hash of the path from the root
    void* histogram  # the finder's
    Bounds bounds  # on its step, in the cells' units


# A node for which the pass looks for a split.
cdef struct Target:
    int32_t node
    double score
    double shift
    Bounds bounds
    uint64_t level_key
    uint64_t key


cdef struct Growth:
    Team* team
    Statistics statistics
    Rule rule
    FeatureSampler sampler
    int max_depth
    int node_candidates
    const int8_t* directions  # by feature, or NULL
    const uint64_t* feature_groups  # `group_words` per feature: the interaction groups it is in
    Py_ssize_t group_words
    Buffer node_groups  # likewise: those that hold every feature on the node's path
    Slots slots
    Buffer slot_nodes  # int32 per slot
    Py_ssize_t n_nodes
    Buffer nodes  # Bud
    Buffer totals  # a cell per node
    Buffer splits  # `split_size` bytes per node
    Py_ssize_t split_size
    Py_ssize_t n_targets
    Buffer targets
    ThreadBuffers candidates  # each thread's best split for each target
    ThreadBuffers scratch  # for scans


cdef inline Bud* bud(const Growth* growth, Py_ssize_t node) noexcept nogil:
    return <Bud*> growth.nodes.data + node


cdef inline int64_t* total_of(const Growth* growth, Py_ssize_t node) noexcept nogil:
    return <int64_t*> growth.totals.data + node * growth.rule.format.words


cdef inline Split* split_of(const Growth* growth, Py_ssize_t node) noexcept nogil:
    return <Split*> (<char*> growth.splits.data + node * growth.split_size)


cdef inline Split* candidate_of(const Growth* growth, Py_ssize_t target, int thread) noexcept nogil:
    return <Split*> (<char*> thread_buffer(&growth.candidates, thread) + target * growth.split_size)


cdef inline uint64_t* groups_of(const Growth* growth, Py_ssize_t node) noexcept nogil:
    return <uint64_t*> growth.node_groups.data + node * growth.group_words


cdef inline bint may_interact(
    const Growth* growth, Py_ssize_t node, int32_t feature
) noexcept nogil:
    cdef const uint64_t* groups = growth.feature_groups + feature * growth.group_words
    cdef Py_ssize_t word
    for word in range(growth.group_words):
        if groups[word] & groups_of(growth, node)[word]:
            return True
    return node == 0 or split_of(growth, bud(growth, node).parent).feature == feature


cdef inline bint open_drawn_search(
    Search* search,
    const Growth* growth,
    Py_ssize_t target,
    int32_t feature,
    int32_t place,
    int thread,
) noexcept nogil:
    """Prepare to scan the feature at a place in a target's draw, and tell whether that may pay."""
    cdef const Target* wanted = <const Target*> growth.targets.data + target
    if growth.group_words and not may_interact(growth, wanted.node, feature):
        return False
    search.place = place
    if growth.sampler.shuffles_ties:
        search.place = turn_in_ties(&growth.sampler, wanted.key, feature)
    search.tier = place if place >= <int64_t> growth.sampler.node.kept else 0
    search.best = candidate_of(growth, target, thread)
    search.rule = &growth.rule
    search.total = total_of(growth, wanted.node)
    search.parent_score = wanted.score
    search.shift = wanted.shift
    search.bounds = wanted.bounds
    search.direction = 0 if growth.directions == NULL else growth.directions[feature]
    search.scratch = thread_buffer(&growth.scratch, thread)
    search.key = wanted.key
    search.feature = feature
    return search.tier <= search.best.tier


cdef inline bint open_search(
    Search* search,
    const Growth* growth,
    Py_ssize_t target,
    int32_t feature,
    int32_t place_in_tree,
    int thread,
) noexcept nogil:
    """The same for any feature of the tree's draw."""
    cdef const Target* wanted = <const Target*> growth.targets.data + target
    cdef int32_t place = place_in_node(&growth.sampler, wanted.level_key, wanted.key, place_in_tree)
    return place != NOT_DRAWN and open_drawn_search(search, growth, target, feature, place, thread)
