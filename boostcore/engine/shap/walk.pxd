# Exact interventional Shapley values of one tree, by the columns behind its features.
#
# Take an explained row x and a background row z. A coalition of columns is worth the score of the
# hybrid that has x's cells in those columns and z's in the rest. All hybrids walk down the tree
# together, and part only where the choice of a column changes the way. Those that reach a leaf
# together have been made to take a set A of columns from x and a set B from z, and are free in the
# others. With a and b the sizes of the sets, and W(p, q) = p! q! / (p + q + 1)!, the leaf's value
# is credited (Lundberg et al., "From local explanations to global understanding", 2020):
#
#     to a column of A    W(a - 1, b)        to two columns of A    W(a - 2, b)
#     to a column of B   -W(a, b - 1)        to two columns of B    W(a, b - 2)
#                                            to one of each        -W(a - 1, b - 1)
#
# A split on a derived feature parts the hybrids on each of its columns in turn.
#
# Most background rows agree about most splits, so those with the same lane and sets make one state
# (`states.pxd`). A node is visited once, with a list of the states of all lanes, and its loops
# have no branch. Nothing recurses, so a tree may be of any depth.

from libc.stdint cimport int32_t, uint64_t

from boostcore.engine.base.node cimport Node
from boostcore.engine.predict.derived_features cimport KEY_COLUMNS
from boostcore.engine.predict.packed_nodes cimport Step, StepTable, source_of_step
from boostcore.engine.runtime.buffers cimport Buffer
from boostcore.engine.runtime.threads cimport Team, keep_going
from boostcore.engine.shap.credit cimport (
    Credits,
    count_bits,
    credit_leaf,
    credit_pairs,
    settle_slot,
)
from boostcore.engine.shap.hybrids cimport (
    MOST_HYBRIDS,
    RUN,
    Feature,
    Hybrids,
    Unit,
    codes_going_left,
    count_mixed,
    mixed_runs,
    numbers_going_left,
)
from boostcore.engine.shap.states cimport (
    GROUP_SLOTS,
    Choice,
    Filter,
    States,
    choice_of,
    clear,
    keep,
    lane_of,
    mirror,
    pad,
    push,
    restore,
    widen,
    words_for,
    words_of,
)

cdef extern from *:
    "typedef uint64_t* __restrict unaliased_words;"
    ctypedef uint64_t* unaliased_words

cdef enum:
    STATES_PER_POLL = 1 << 18


# A node that is yet to be visited. Its states are on the stack.
cdef struct Pending:
    Py_ssize_t node
    Py_ssize_t count
    Py_ssize_t n_slots


# One thread's work.
cdef struct Walk:
    Team* team
    int thread
    const StepTable* steps
    const Node* nodes
    const Feature* features  # by source
    uint64_t bits[RUN]
    Hybrids hybrids
    Credits credits
    Py_ssize_t n_slots
    int32_t* slots  # by unit; right only if that slot is in use and names the unit in return
    Py_ssize_t* slot_units
    Pending* pending
    Buffer stack
    Py_ssize_t unpolled
    States states  # at the current node
    States left
    States right
    # At the current split.
    Choice choices[KEY_COLUMNS]
    uint64_t going_left[RUN * MOST_HYBRIDS]  # by lane and hybrid
    States filters  # four words for each state


cdef inline void swap(States* first, States* second) noexcept nogil:
    first[0], second[0] = second[0], first[0]


cdef inline bint choose_slots(Walk* walk, const Unit* unit) noexcept nogil:
    """Find the slots of a split's columns, and give one to each that is new on this path."""
    cdef Py_ssize_t place, column, slot
    for place in range(unit.n_columns):
        column = unit.columns[place]
        slot = walk.slots[column]
        if slot >= walk.n_slots or walk.slot_units[slot] != column:
            slot = walk.n_slots
            walk.n_slots += 1
            walk.slots[column], walk.slot_units[slot] = slot, column
            walk.credits.slot_columns[slot] = walk.hybrids.units[column].number
        walk.choices[place] = choice_of(slot)
    return words_for(walk.n_slots) == walk.states.n_words or widen(&walk.states, walk.team)


cdef inline void free_slots(Walk* walk, Py_ssize_t kept) noexcept nogil:
    while walk.n_slots > kept:
        walk.n_slots -= 1
        settle_slot(&walk.credits, walk.n_slots)


cdef inline void test_column(
    const States* states,
    Py_ssize_t count,
    Choice choice,
    uint64_t lanes,
    uint64_t rows,
    unaliased_words by_a,
    unaliased_words by_b,
) noexcept nogil:
    """Write what `divide` needs for a feature of one column, whose lanes and rows go left."""
    cdef const uint64_t* firsts = words_of(states, 1)
    cdef const uint64_t* tags = words_of(states, choice.word)
    cdef uint64_t own
    cdef Py_ssize_t i
    for i in range(count):
        own = -(lanes >> lane_of(firsts[i]) & 1)
        by_a[i] = rows if tags[i] & choice.bit << GROUP_SLOTS else own
        by_b[i] = own if tags[i] & choice.bit else rows


cdef inline void test_hybrids(
    Walk* walk, const Node* split, Feature feature, uint64_t lanes, uint64_t rows
) noexcept nogil:
    """Fill in `going_left` for the lanes that have come to a split on several columns."""
    cdef const uint64_t* firsts = words_of(&walk.states, 1)
    cdef Py_ssize_t n_mixed = count_mixed(feature.unit), lane, i
    cdef uint64_t present = 0
    cdef uint64_t* going_left
    cdef const double* mixed
    for i in range(walk.states.count):
        present |= <uint64_t> 1 << lane_of(firsts[i])
    while present:
        lane = count_bits(~present & (present - 1))
        present &= present - 1
        mixed = mixed_runs(&walk.hybrids, feature.unit, feature.place, lane)
        going_left = &walk.going_left[lane * MOST_HYBRIDS]
        going_left[0], going_left[n_mixed + 1] = rows, -(lanes >> lane & 1)
        for i in range(n_mixed):
            going_left[i + 1] = numbers_going_left(split, mixed + i * RUN, walk.bits)


cdef inline void find_hybrids(
    Walk* walk, Py_ssize_t count, Py_ssize_t n_columns, unaliased_words least, unaliased_words free
) noexcept nogil:
    """Write where in `going_left` each state's columns of A lead, and the bits of its free ones."""
    cdef const uint64_t* tags = words_of(&walk.states, 1)
    cdef Py_ssize_t place, i
    cdef uint64_t in_a, own
    for i in range(count):
        least[i], free[i] = lane_of(tags[i]) * MOST_HYBRIDS, 0
    for place in range(n_columns):
        tags = words_of(&walk.states, walk.choices[place].word)
        in_a, own = walk.choices[place].bit, 1 << place
        for i in range(count):
            least[i] |= own if tags[i] & in_a else 0
            free[i] |= 0 if tags[i] & (in_a | in_a << GROUP_SLOTS) else own


cdef inline bint part(Walk* walk, Py_ssize_t place, Py_ssize_t n_columns) noexcept nogil:
    """Put one of a split's columns in A and in B, for the rows whose way may depend on it."""
    cdef States* states = &walk.states
    cdef Py_ssize_t count = pad(states), later, start, i
    if not (
        clear(&walk.filters, count, 4, walk.team)
        and clear(&walk.left, 3 * count, states.n_words, walk.team)
    ):
        return False
    cdef uint64_t* parting = words_of(&walk.filters, 0)
    cdef uint64_t* least = words_of(&walk.filters, 2)
    cdef uint64_t* free = words_of(&walk.filters, 3)
    cdef const uint64_t* going_left = walk.going_left
    cdef uint64_t own = 1 << place, other, found
    find_hybrids(walk, count, n_columns, least, free)
    for later in range(1 << (n_columns - place - 1)):
        for i in range(states.count):
            other = least[i] | (later << (place + 1) & free[i])
            found = going_left[other] ^ going_left[other | (own & free[i])]
            parting[i] = found | parting[i] if later else found
    cdef Filter stays = Filter(parting, ~<uint64_t> 0), parts = Filter(parting, 0)
    keep(&walk.left, states, stays, stays, Choice(0, 0))
    start = walk.left.count
    keep(&walk.left, states, parts, parts, walk.choices[place])
    mirror(&walk.left, &walk.left, start, walk.choices[place])
    swap(states, &walk.left)
    return True


cdef inline void test_last_column(
    Walk* walk, Py_ssize_t count, Py_ssize_t n_columns, uint64_t* by_a, uint64_t* by_b
) noexcept nogil:
    """Write what `divide` needs, once a split's other columns are chosen or make no difference."""
    cdef uint64_t* least = words_of(&walk.filters, 2)
    cdef uint64_t* free = words_of(&walk.filters, 3)
    cdef const uint64_t* going_left = walk.going_left
    cdef uint64_t own = 1 << (n_columns - 1)
    cdef Py_ssize_t i
    find_hybrids(walk, count, n_columns, least, free)
    for i in range(walk.states.count):
        by_a[i], by_b[i] = going_left[least[i] | (own & free[i])], going_left[least[i]]


cdef inline void divide(
    Walk* walk, Choice in_a, const uint64_t* by_a, const uint64_t* by_b
) noexcept nogil:
    """Send the states left and right, given which rows go left with a column in A, and in B."""
    cdef Filter left_by_a = Filter(by_a, 0), right_by_a = Filter(by_a, ~<uint64_t> 0)
    cdef Filter left_by_b = Filter(by_b, 0), right_by_b = Filter(by_b, ~<uint64_t> 0)
    cdef Choice in_b = Choice(in_a.word, in_a.bit << GROUP_SLOTS)
    keep(&walk.left, &walk.states, left_by_a, left_by_b, Choice(0, 0))
    keep(&walk.right, &walk.states, right_by_a, right_by_b, Choice(0, 0))
    cdef Py_ssize_t start = walk.left.count
    keep(&walk.left, &walk.states, left_by_a, right_by_b, in_a)
    keep(&walk.left, &walk.states, right_by_a, left_by_b, in_b)
    mirror(&walk.right, &walk.left, start, in_a)


cdef inline bint visit_split(Walk* walk, Py_ssize_t node) noexcept nogil:
    """Write the states of a split's two children to `left` and `right`."""
    cdef const Step* step = walk.steps.steps + node
    cdef const Node* split = walk.nodes + node
    cdef const Hybrids* hybrids = &walk.hybrids
    cdef Feature feature = walk.features[source_of_step(step)]
    cdef Py_ssize_t run = (feature.unit.first_run + feature.place) * RUN, place
    cdef Py_ssize_t n_columns = feature.unit.n_columns
    cdef uint64_t lanes, rows
    if not choose_slots(walk, feature.unit):
        return False
    if split.category_count:
        lanes = codes_going_left(walk.steps, step, hybrids.explained + run, hybrids.n_lanes)
        rows = codes_going_left(walk.steps, step, hybrids.background + run, hybrids.n_background)
    else:
        lanes = numbers_going_left(split, hybrids.explained + run, walk.bits)
        rows = numbers_going_left(split, hybrids.background + run, walk.bits)
    if n_columns > 1:
        test_hybrids(walk, split, feature, lanes, rows)
    for place in range(n_columns - 1):
        if not part(walk, place, n_columns):
            return False

    cdef Py_ssize_t count = pad(&walk.states)
    if not (
        clear(&walk.filters, count, 4, walk.team)
        and clear(&walk.left, 3 * count, walk.states.n_words, walk.team)
        and clear(&walk.right, 3 * count, walk.states.n_words, walk.team)
    ):
        return False
    cdef uint64_t* by_a = words_of(&walk.filters, 0)
    cdef uint64_t* by_b = words_of(&walk.filters, 1)
    if n_columns > 1:
        test_last_column(walk, count, n_columns, by_a, by_b)
    else:
        test_column(&walk.states, count, walk.choices[0], lanes, rows, by_a, by_b)
    divide(walk, walk.choices[n_columns - 1], by_a, by_b)
    return True


cdef inline bint walk_tree(Walk* walk, Py_ssize_t tree) noexcept nogil:
    """Add a tree's credits to the results. Return False if the team has stopped."""
    cdef Py_ssize_t node = walk.steps.roots[tree], n_pending = 0, height = 0, lane
    cdef States* states = &walk.states
    cdef const double* values
    cdef Pending resumed
    walk.credits.first_output = walk.steps.outputs[tree]
    if not clear(states, RUN, words_for(0), walk.team):
        return False
    states.count = walk.hybrids.n_lanes
    for lane in range(states.count):
        words_of(states, 0)[lane] = ~<uint64_t> 0 >> (RUN - walk.hybrids.n_background)
        words_of(states, 1)[lane] = lane

    while True:
        walk.unpolled += RUN + states.count
        if walk.unpolled > STATES_PER_POLL:
            walk.unpolled = 0
            if not keep_going(walk.team, walk.thread):
                return False
        if walk.nodes[node].feature >= 0:
            if not visit_split(walk, node):
                return False
            node = walk.steps.steps[node].left
            if walk.left.count == 0:
                node += 1
                swap(states, &walk.right)
                continue
            if walk.right.count:
                if not push(&walk.stack, height, &walk.right, walk.team):
                    return False
                walk.pending[n_pending] = Pending(node + 1, walk.right.count, walk.n_slots)
                n_pending, height = n_pending + 1, height + walk.right.count * walk.right.n_words
            swap(states, &walk.left)
            continue

        values = walk.steps.values + node * walk.steps.leaf_width
        credit_leaf(&walk.credits, states, walk.n_slots, values)
        if walk.credits.pairs:
            credit_pairs(&walk.credits, states, walk.n_slots, values)
        if n_pending == 0:
            free_slots(walk, 0)
            return True
        n_pending -= 1
        resumed = walk.pending[n_pending]
        free_slots(walk, resumed.n_slots)
        if not clear(states, resumed.count, words_for(resumed.n_slots), walk.team):
            return False
        node, height = resumed.node, height - resumed.count * states.n_words
        restore(&walk.stack, height, resumed.count, states)
