# Exact interventional TreeSHAP for one tree, whose players are the columns behind its features.
#
# Take an explained row x and a background row z. A coalition of columns is worth the score of the
# hybrid row that has x's cells in those columns and z's in the rest. All hybrids go down the tree
# together, and separate only where a column's value in x and in z lead different ways. Those that
# reach a leaf together must take a set A of columns from x and a set B from z, and are free in the
# others. With a and b the sizes of the sets, and W(p, q) = p! q! / (p + q + 1)!, the leaf's value
# is credited (Lundberg et al., "From local explanations to global understanding", 2020):
#
#     to a column of A    W(a - 1, b)        to two columns of A    W(a - 2, b)
#     to a column of B   -W(a, b - 1)        to two columns of B    W(a, b - 2)
#                                            to one of each        -W(a - 1, b - 1)
#
# A split on a derived feature separates the hybrids on each of its columns in turn. Columns that
# were extracted from one, such as the parts of a date, share its player.
#
# Most background rows agree about most splits, so those with the same lane and sets make one state
# (`states.pxd`). A node is visited once, with a list of the states of all lanes, and its loops have
# no branch. Nothing recurses, so a tree may be of any depth.

from libc.stdint cimport int32_t, uint64_t

from boostcore.engine.base.node cimport Node
from boostcore.engine.predict.derived_features cimport KEY_COLUMNS
from boostcore.engine.predict.packed_nodes cimport PackedNode, PackedView, used_number
from boostcore.engine.runtime.buffers cimport Buffer
from boostcore.engine.runtime.threads cimport Team, keep_going
from boostcore.engine.shap.credit cimport Credits, count_bits, credit_leaf, credit_pairs, flush_sums
from boostcore.engine.shap.hybrids cimport (
    MAX_HYBRIDS, WORD_ROWS, FeatureSource, Hybrids, TestedFeature, codes_going_left, count_mixed,
    mixed_vectors, numbers_going_left,
)
from boostcore.engine.shap.states cimport (
    GROUP_SIZE, RowFilter, StateList, TagBit, append_filtered, append_mirrored, clear_states,
    lane_of, pad_states, pop_states, push_states, tag_bit_of, widen_tags, words_for, words_of,
)

cdef extern from *:
    "typedef uint64_t* __restrict unaliased;"
    ctypedef uint64_t* unaliased

cdef enum:
    STATES_PER_POLL = 1 << 18


# A right child that is yet to be visited. Its `count` states are on the stack.
cdef struct PendingNode:
    Py_ssize_t node
    Py_ssize_t count
    Py_ssize_t n_players


# One thread's working memory for the depth-first walk of the hybrids down a tree.
cdef struct HybridWalk:
    Team* team
    int thread
    const PackedView* packed
    const Node* nodes
    TestedFeature* features  # by used feature
    uint64_t bits[WORD_ROWS]  # 1 << i
    Hybrids hybrids
    Credits credits
    Py_ssize_t n_players  # on the path to the current node
    int32_t* players  # by source; valid only if `player_sources` points back to the source
    Py_ssize_t* player_sources  # by player
    PendingNode* pending
    Buffer stack
    Py_ssize_t unpolled  # the work done since the last check for an interrupt
    StateList states  # at the current node
    StateList left
    StateList right
    TagBit tag_bits[KEY_COLUMNS]  # of the current split's columns
    uint64_t going_left[WORD_ROWS * MAX_HYBRIDS]  # the rows that go left, by lane and hybrid
    StateList filters  # scratch, of four words for each state


cdef inline void swap(StateList* first, StateList* second) noexcept nogil:
    first[0], second[0] = second[0], first[0]


cdef inline bint number_players(HybridWalk* walk, const FeatureSource* source) noexcept nogil:
    """Find the players of a split's columns, and number each that is new on this path."""
    cdef Py_ssize_t place, column, player
    for place in range(source.n_columns):
        column = walk.hybrids.sources[source.columns[place]].player
        player = walk.players[column]
        if player >= walk.n_players or walk.player_sources[player] != column:
            player = walk.n_players
            walk.n_players += 1
            walk.players[column], walk.player_sources[player] = player, column
            walk.credits.player_columns[player] = walk.hybrids.sources[column].number
        walk.tag_bits[place] = tag_bit_of(player)
    return words_for(walk.n_players) == walk.states.n_words or widen_tags(&walk.states, walk.team)


cdef inline void drop_players(HybridWalk* walk, Py_ssize_t kept) noexcept nogil:
    while walk.n_players > kept:
        walk.n_players -= 1
        flush_sums(&walk.credits, walk.n_players)


cdef inline void test_column(
    const StateList* states,
    Py_ssize_t count,
    TagBit tag_bit,
    uint64_t lanes,
    uint64_t rows,
    unaliased by_a,
    unaliased by_b,
) noexcept nogil:
    """Write `by_a` and `by_b` for a split of one column, where `lanes` and `rows` go left."""
    cdef const uint64_t* first_words = words_of(states, 1)
    cdef const uint64_t* tags = words_of(states, tag_bit.word)
    cdef uint64_t own
    cdef Py_ssize_t i
    for i in range(count):
        own = -(lanes >> lane_of(first_words[i]) & 1)
        by_a[i] = rows if tags[i] & tag_bit.bit << GROUP_SIZE else own
        by_b[i] = own if tags[i] & tag_bit.bit else rows


cdef inline void test_hybrids(
    HybridWalk* walk, const Node* split, TestedFeature feature, uint64_t lanes, uint64_t rows
) noexcept nogil:
    """Fill in `going_left` for the lanes that have come to a split on several columns."""
    cdef const uint64_t* first_words = words_of(&walk.states, 1)
    cdef Py_ssize_t n_mixed = count_mixed(feature.source), lane, i
    cdef uint64_t present = 0
    cdef uint64_t* going_left
    cdef const double* mixed
    for i in range(walk.states.count):
        present |= <uint64_t> 1 << lane_of(first_words[i])
    while present:
        lane = count_bits(~present & (present - 1))
        present &= present - 1
        mixed = mixed_vectors(&walk.hybrids, feature.source, feature.place, lane)
        going_left = &walk.going_left[lane * MAX_HYBRIDS]
        going_left[0], going_left[n_mixed + 1] = rows, -(lanes >> lane & 1)
        for i in range(n_mixed):
            going_left[i + 1] = numbers_going_left(split, mixed + i * WORD_ROWS, walk.bits)


cdef inline void find_hybrids(
    HybridWalk* walk, Py_ssize_t count, Py_ssize_t n_columns, unaliased forced, unaliased free
) noexcept nogil:
    """Write each state's place in `going_left` by its set A, and the bits of its free columns."""
    cdef const uint64_t* tags = words_of(&walk.states, 1)
    cdef Py_ssize_t place, i
    cdef uint64_t in_a, own
    for i in range(count):
        forced[i], free[i] = lane_of(tags[i]) * MAX_HYBRIDS, 0
    for place in range(n_columns):
        tags = words_of(&walk.states, walk.tag_bits[place].word)
        in_a, own = walk.tag_bits[place].bit, 1 << place
        for i in range(count):
            forced[i] |= own if tags[i] & in_a else 0
            free[i] |= 0 if tags[i] & (in_a | in_a << GROUP_SIZE) else own


cdef inline bint branch_on_column(
    HybridWalk* walk, Py_ssize_t place, Py_ssize_t n_columns
) noexcept nogil:
    """Put one of a split's columns in A and in B, for the rows whose way may depend on it."""
    cdef StateList* states = &walk.states
    cdef Py_ssize_t count = pad_states(states), later, start, i
    if not (
        clear_states(&walk.filters, count, 4, walk.team)
        and clear_states(&walk.left, 3 * count, states.n_words, walk.team)
    ):
        return False
    cdef uint64_t* depends = words_of(&walk.filters, 0)
    cdef uint64_t* forced = words_of(&walk.filters, 2)
    cdef uint64_t* free = words_of(&walk.filters, 3)
    cdef const uint64_t* going_left = walk.going_left
    cdef uint64_t own = 1 << place, other, found
    find_hybrids(walk, count, n_columns, forced, free)
    for later in range(1 << (n_columns - place - 1)):
        for i in range(states.count):
            other = forced[i] | (later << (place + 1) & free[i])
            found = going_left[other] ^ going_left[other | (own & free[i])]
            depends[i] = found | depends[i] if later else found
    cdef RowFilter unaffected = RowFilter(depends, ~<uint64_t> 0), affected = RowFilter(depends, 0)
    append_filtered(&walk.left, states, unaffected, unaffected, TagBit(0, 0))
    start = walk.left.count
    append_filtered(&walk.left, states, affected, affected, walk.tag_bits[place])
    append_mirrored(&walk.left, &walk.left, start, walk.tag_bits[place])
    swap(states, &walk.left)
    return True


cdef inline void test_last_column(
    HybridWalk* walk, Py_ssize_t count, Py_ssize_t n_columns, uint64_t* by_a, uint64_t* by_b
) noexcept nogil:
    """Write `by_a` and `by_b`, once a split's other columns no longer matter."""
    cdef uint64_t* forced = words_of(&walk.filters, 2)
    cdef uint64_t* free = words_of(&walk.filters, 3)
    cdef const uint64_t* going_left = walk.going_left
    cdef uint64_t own = 1 << (n_columns - 1)
    cdef Py_ssize_t i
    find_hybrids(walk, count, n_columns, forced, free)
    for i in range(walk.states.count):
        by_a[i], by_b[i] = going_left[forced[i] | (own & free[i])], going_left[forced[i]]


cdef inline void send_to_children(
    HybridWalk* walk, TagBit in_a, const uint64_t* by_a, const uint64_t* by_b
) noexcept nogil:
    """Send the states left and right by a split's last column.

    For each state, `by_a` marks the rows that go left if that column is in A, and `by_b` if in B.
    Where the two agree the column stays free. Elsewhere the rows go both ways, one for each set.
    """
    cdef RowFilter left_by_a = RowFilter(by_a, 0), right_by_a = RowFilter(by_a, ~<uint64_t> 0)
    cdef RowFilter left_by_b = RowFilter(by_b, 0), right_by_b = RowFilter(by_b, ~<uint64_t> 0)
    cdef TagBit in_b = TagBit(in_a.word, in_a.bit << GROUP_SIZE)
    append_filtered(&walk.left, &walk.states, left_by_a, left_by_b, TagBit(0, 0))
    append_filtered(&walk.right, &walk.states, right_by_a, right_by_b, TagBit(0, 0))
    cdef Py_ssize_t start = walk.left.count
    append_filtered(&walk.left, &walk.states, left_by_a, right_by_b, in_a)
    append_filtered(&walk.left, &walk.states, right_by_a, left_by_b, in_b)
    append_mirrored(&walk.right, &walk.left, start, in_a)


cdef inline bint visit_split(HybridWalk* walk, Py_ssize_t node) noexcept nogil:
    """Write the states of a split's two children to `left` and `right`."""
    cdef const PackedNode* test = walk.packed.nodes + node
    cdef const Node* split = walk.nodes + node
    cdef const Hybrids* hybrids = &walk.hybrids
    cdef TestedFeature feature = walk.features[used_number(test)]
    cdef Py_ssize_t at = (feature.source.first_vector + feature.place) * WORD_ROWS, place
    cdef Py_ssize_t n_columns = feature.source.n_columns
    cdef uint64_t lanes, rows
    if not number_players(walk, feature.source):
        return False
    if split.category_count:
        lanes = codes_going_left(walk.packed, test, hybrids.explained + at, hybrids.n_lanes)
        rows = codes_going_left(walk.packed, test, hybrids.background + at, hybrids.n_background)
    else:
        lanes = numbers_going_left(split, hybrids.explained + at, walk.bits)
        rows = numbers_going_left(split, hybrids.background + at, walk.bits)
    if n_columns > 1:
        test_hybrids(walk, split, feature, lanes, rows)
    for place in range(n_columns - 1):
        if not branch_on_column(walk, place, n_columns):
            return False

    # A state yields at most three in a child: with the column free, in A, and in B.
    cdef Py_ssize_t count = pad_states(&walk.states)
    if not (
        clear_states(&walk.filters, count, 4, walk.team)
        and clear_states(&walk.left, 3 * count, walk.states.n_words, walk.team)
        and clear_states(&walk.right, 3 * count, walk.states.n_words, walk.team)
    ):
        return False
    cdef uint64_t* by_a = words_of(&walk.filters, 0)
    cdef uint64_t* by_b = words_of(&walk.filters, 1)
    if n_columns > 1:
        test_last_column(walk, count, n_columns, by_a, by_b)
    else:
        test_column(&walk.states, count, walk.tag_bits[0], lanes, rows, by_a, by_b)
    send_to_children(walk, walk.tag_bits[n_columns - 1], by_a, by_b)
    return True


cdef inline bint walk_tree(HybridWalk* walk, Py_ssize_t tree) noexcept nogil:
    """Add a tree's credits to the results. Return False if the team has stopped."""
    cdef Py_ssize_t node = walk.packed.roots[tree], n_pending = 0, height = 0, lane
    cdef StateList* states = &walk.states
    cdef const double* values
    cdef PendingNode resumed
    walk.credits.first_output = walk.packed.outputs[tree]
    if not clear_states(states, WORD_ROWS, words_for(0), walk.team):
        return False
    states.count = walk.hybrids.n_lanes
    for lane in range(states.count):
        words_of(states, 0)[lane] = ~<uint64_t> 0 >> (WORD_ROWS - walk.hybrids.n_background)
        words_of(states, 1)[lane] = lane

    while True:
        walk.unpolled += WORD_ROWS + states.count
        if walk.unpolled > STATES_PER_POLL:
            walk.unpolled = 0
            if not keep_going(walk.team, walk.thread):
                return False
        if walk.nodes[node].feature >= 0:
            if not visit_split(walk, node):
                return False
            node = walk.packed.nodes[node].left
            if walk.left.count == 0:
                node += 1
                swap(states, &walk.right)
                continue
            if walk.right.count:
                if not push_states(&walk.stack, height, &walk.right, walk.team):
                    return False
                walk.pending[n_pending] = PendingNode(node + 1, walk.right.count, walk.n_players)
                n_pending, height = n_pending + 1, height + walk.right.count * walk.right.n_words
            swap(states, &walk.left)
            continue

        values = walk.packed.values + node * walk.packed.leaf_width
        credit_leaf(&walk.credits, states, walk.n_players, values)
        if walk.credits.pairs:
            credit_pairs(&walk.credits, states, walk.n_players, values)
        if n_pending == 0:
            drop_players(walk, 0)
            return True
        n_pending -= 1
        resumed = walk.pending[n_pending]
        drop_players(walk, resumed.n_players)
        if not clear_states(states, resumed.count, words_for(resumed.n_players), walk.team):
            return False
        node, height = resumed.node, height - resumed.count * states.n_words
        pop_states(&walk.stack, height, resumed.count, states)
