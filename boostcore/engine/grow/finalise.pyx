"""Finalising a grown tree: bottom-up pruning, Newton leaf values, and the rows' new scores.

Each row's slot already names its leaf, so the scores are updated without walking the tree.
"""

from libc.float cimport DBL_MAX
from libc.math cimport isfinite, ldexp
from libc.stdint cimport int64_t, uint16_t, uint64_t
from libc.string cimport memset

from boostcore.engine.base.exp_log cimport from_bits
from boostcore.engine.grow.quantise cimport is_coarse, sum_by_slot
from boostcore.engine.grow.slots cimport Slot
from boostcore.engine.grow.state cimport NONE, GrowingNode, Growth, split_of, total_of
from boostcore.engine.runtime.buffers cimport reserve_array
from boostcore.engine.runtime.threads cimport NOT_FINITE, count_parts, fail, part_range, run_tasks
from boostcore.engine.split.candidate cimport Split, sort_categories, split_categories
from boostcore.engine.split.gain cimport (
    Penalty, as_hessian, gain_exponent, in_fixed_point, least_passing, newton_step, smoothed,
)
from boostcore.engine.split.gradient_sums cimport SumsFormat, add_sums, copy_sums
from boostcore.engine.split.monotone cimport Bounds, make_monotone


cdef inline double scaled(double value, int exponent) noexcept nogil:
    """Do as `ldexp` does, whose call would be much of the time of a small tree."""
    if -1022 <= exponent <= 1023:
        return value * from_bits(<uint64_t> (exponent + 1023) << 52)
    return ldexp(value, exponent)


cdef inline double real_gain(const Growth* growth, Py_ssize_t node) noexcept nogil:
    return min(scaled(split_of(growth, node).gain, gain_exponent(&growth.rule)), DBL_MAX)


cdef void prune(
    const Growth* growth, const FinaliseSettings* settings, double* surplus
) noexcept nogil:
    """Prune from the leaves up. A node's `surplus` is its subtree's gain less its splits' cost."""
    cdef Py_ssize_t node
    cdef GrowingNode* here
    for node in range(growth.n_nodes - 1, -1, -1):
        here = &growth.nodes[node]
        surplus[node] = 0.0
        if not here.kept:
            continue
        if not (growth.nodes[here.left].kept or growth.nodes[here.left + 1].kept):
            here.kept = real_gain(growth, node) >= least_passing(settings.prune_gain)
        if settings.prune_complexity > 0:
            surplus[node] = real_gain(growth, node) - settings.prune_complexity
            surplus[node] = max(0.0, surplus[node] + surplus[here.left] + surplus[here.left + 1])
            here.kept &= surplus[node] > 0


cdef Py_ssize_t number_nodes(const Growth* growth, int32_t* order) noexcept nogil:
    """List the finished tree's nodes level by level, and give every node its number there."""
    cdef Py_ssize_t node, place = 0, count = 1
    cdef GrowingNode* here
    order[0] = 0
    while place < count:
        here = &growth.nodes[order[place]]
        here.number = place
        if here.kept:
            order[count] = here.left
            order[count + 1] = here.left + 1
            count += 2
        place += 1
    for node in range(growth.n_nodes):
        here = &growth.nodes[node]
        if here.number == NONE:
            here.number = growth.nodes[here.parent].number
    return count


cdef const int64_t* precise_totals(Growth* growth, int64_t* totals) noexcept nogil:
    """Return each node's wide sums, or NULL after a failure."""
    cdef const int64_t* sums
    cdef Py_ssize_t slot, node, left
    if not is_coarse(&growth.rule.format):
        return total_of(growth, 0)
    sums = sum_by_slot(&growth.quantised, &growth.slots)
    if sums == NULL:
        return NULL
    for slot in range(growth.slots.count):
        if growth.slot_nodes[slot] != NONE:
            copy_sums(totals + 2 * growth.slot_nodes[slot], sums + 2 * slot, 2)
    for node in range(growth.n_nodes - 1, -1, -1):
        left = growth.nodes[node].left
        if left != NONE:
            add_sums(totals + 2 * node, totals + 2 * left, totals + 2 * left + 2, 2)
    return totals


cdef void write_split(
    Grower grower, Py_ssize_t node, Node* record, FinishedTree* tree
) noexcept nogil:
    cdef const Growth* growth = &grower.growth
    cdef Split* split = split_of(growth, node)
    cdef const uint16_t* listed = split_categories(split, &growth.rule)
    cdef int32_t* codes = tree.categories + tree.n_categories
    cdef Py_ssize_t i
    record.feature = split.feature
    record.gain = real_gain(growth, node)
    record.left = growth.nodes[growth.nodes[node].left].number
    record.missing_goes_left = split.missing_goes_left != 0
    if split.category_count == 0:
        record.threshold = grower.finder.threshold(split)
        return
    record.category_start = tree.n_categories
    record.category_count = split.category_count
    tree.n_categories += split.category_count
    sort_categories(split, &growth.rule)
    for i in range(split.category_count):
        codes[i] = listed[i]


cdef bint finalise_tree(
    Grower grower, const FinaliseSettings* settings, FinishedTree* tree
) noexcept nogil:
    """Prune the tree that the grower has just grown, and write its nodes and values to `tree`."""
    cdef Growth* growth = &grower.growth
    cdef const SumsFormat* format = &growth.quantised.precise
    cdef Penalty penalty, usual = in_fixed_point(grower.limits.penalty, format)
    cdef Py_ssize_t place, node, parent, output, listed = 0, count = growth.n_nodes
    cdef const int64_t* totals
    cdef const int64_t* total
    cdef double* values
    cdef Node* record
    for node in range(count):
        listed += split_of(growth, node).category_count if growth.nodes[node].kept else 0
    tree.arena.team = growth.team
    if not (
        reserve_array(&tree.arena, &tree.nodes, count * sizeof(Node))
        and reserve_array(&tree.arena, &tree.values, count * format.width * sizeof(double))
        and reserve_array(&tree.arena, &tree.categories, listed * sizeof(int32_t))
        and reserve_array(&growth.arena, &grower.surplus, count * sizeof(double))
        and reserve_array(&growth.arena, &grower.order, count * sizeof(int32_t))
        and reserve_array(&growth.arena, &grower.wide_totals, 2 * count * sizeof(int64_t))
        and reserve_array(&growth.arena, &grower.bounds, count * sizeof(Bounds))
    ):
        return False
    prune(growth, settings, grower.surplus)
    tree.n_nodes = number_nodes(growth, grower.order)
    tree.n_categories = 0
    totals = precise_totals(growth, grower.wide_totals)
    if totals == NULL:
        return False

    cdef double hessian, least_divisor = as_hessian(grower.limits.min_child_hessian / 2, format)
    memset(tree.nodes, 0, tree.n_nodes * sizeof(Node))
    for place in range(tree.n_nodes):
        node = grower.order[place]
        total = totals + node * format.words
        record = tree.nodes + place
        record.feature = NONE
        record.cover = scaled(<double> total[0], -format.hessian_exponent)
        if growth.nodes[node].kept:
            write_split(grower, node, record, tree)
        if grower.limits.records_rows:
            record.rows = growth.nodes[node].rows
        parent, penalty = growth.nodes[node].parent, usual
        if parent != NONE and split_of(growth, parent).has_category_l2:
            penalty.l2 += as_hessian(grower.limits.category_l2, format)
        # Narrow sums round tiny hessians up, so a child can pass the limit with next to nothing.
        hessian = max(<double> total[0], 0.0 if parent == NONE else least_divisor - penalty.l2)
        values = tree.values + place * format.width
        for output in range(format.width):
            values[output] = settings.learning_rate * scaled(
                newton_step(<double> total[1 + output], hessian, penalty),
                format.hessian_exponent - format.gradient_exponent,
            )
            if not isfinite(values[output]):
                fail(growth.team, NOT_FINITE)
                return False
        if parent != NONE and growth.rule.path_smoothing:
            values[0] = smoothed(
                values[0], growth.nodes[node].rows, tree.values[growth.nodes[parent].number],
                growth.rule.path_smoothing,
            )
    if tree.n_nodes == 1 and grower.limits.zeroes_unsplit:
        memset(tree.values, 0, format.width * sizeof(double))
    if growth.directions != NULL:
        make_monotone(tree.nodes, tree.n_nodes, growth.directions, tree.values, grower.bounds)
    return True


cdef inline void update_by_slots(
    const Slot* slots, const RowUpdate* job, Range rows
) noexcept nogil:
    cdef const int32_t* slot_leaves = job.slot_leaves
    cdef int32_t* leaves = job.leaves
    cdef const double* values
    cdef double* scores
    cdef Py_ssize_t row, output
    for output in range(job.width if job.scores != NULL else 0):
        values = job.slot_values + output * job.slots.count
        scores = job.scores + output * job.n_rows
        for row in range(rows.start, rows.stop):
            scores[row] += values[slots[row]]
    if leaves != NULL:
        for row in range(rows.start, rows.stop):
            leaves[row] = slot_leaves[slots[row]]


cdef void update_range(const RowUpdate* job, Range rows) noexcept nogil:
    """Update some rows, and clear their slots for the next tree while they are in the cache."""
    if job.slots.is_large:
        update_by_slots(job.slots.large, job, rows)
    else:
        update_by_slots(job.slots.small, job, rows)
    memset(job.slots.small + rows.start, 0, rows.stop - rows.start)


cdef void update_part(void* context, Py_ssize_t part, int thread) noexcept nogil:
    cdef const RowUpdate* job = <const RowUpdate*> context
    update_range(job, part_range(job.n_rows, job.parts, part))


cdef bint plan_update(RowUpdate* job, Grower grower, const FinishedTree* tree) noexcept nogil:
    """Find each slot's leaf and values. The caller must then update every row."""
    cdef Growth* growth = &grower.growth
    cdef Py_ssize_t slot, output, node, count = growth.slots.count, width = growth.rule.format.width
    if not (
        reserve_array(&growth.arena, &grower.slot_values, count * width * sizeof(double))
        and reserve_array(&growth.arena, &grower.slot_leaves, count * sizeof(int32_t))
    ):
        return False
    for slot in range(count):
        node = growth.slot_nodes[slot]
        node = grower.slot_leaves[slot] = 0 if node == NONE else growth.nodes[node].number
        for output in range(width):
            grower.slot_values[output * count + slot] = tree.values[node * width + output]
    job.slots, job.n_rows, job.width = growth.slots, growth.quantised.n_rows, width
    job.slot_leaves, job.slot_values = grower.slot_leaves, grower.slot_values
    growth.slots.is_clear = True
    return True


cdef bint update_rows(RowUpdate* job, Team* team) noexcept nogil:
    job.parts = count_parts(team, job.n_rows)
    return run_tasks(team, update_part, job, job.parts)
