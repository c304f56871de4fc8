"""From a grown tree to a finished one: pruning, leaf values, and each row's share of them."""

from libc.float cimport DBL_MAX
from libc.math cimport isfinite, ldexp
from libc.stdint cimport int64_t, uint8_t, uint16_t, uint32_t
from libc.string cimport memset

from boostcore.engine.base.node cimport Node
from boostcore.engine.grow.quantise cimport sum_by_slot
from boostcore.engine.grow.slots cimport Slot
from boostcore.engine.grow.state cimport NONE, Bud, Growth, bud, split_of, total_of
from boostcore.engine.runtime.buffers cimport release, reserve
from boostcore.engine.runtime.threads cimport (
    NOT_FINITE,
    Range,
    count_parts,
    fail,
    part_range,
    run_tasks,
)
from boostcore.engine.split.candidate cimport Split, sort_categories, split_categories
from boostcore.engine.split.gain cimport Penalty, gain_exponent, in_cell_units, newton_step
from boostcore.engine.split.gradient_sums cimport CellFormat, add_cells, copy_cell
from boostcore.engine.split.monotone cimport Bounds, make_monotone

cdef double GAIN_SLACK = 1 - 2.0**-23  # a gain that equals the limit in float32 passes


cdef inline double real_gain(const Growth* growth, Py_ssize_t node) noexcept nogil:
    return min(ldexp(split_of(growth, node).gain, gain_exponent(&growth.rule)), DBL_MAX)


cdef void prune(const Growth* growth, const Finish* finish, double* surplus) noexcept nogil:
    """Work upwards. A node's `surplus` is its subtree's gain beyond the cost of its splits."""
    cdef Py_ssize_t node
    cdef Bud* here
    for node in range(growth.n_nodes - 1, -1, -1):
        here = bud(growth, node)
        surplus[node] = 0.0
        if not here.kept:
            continue
        if not (bud(growth, here.left).kept or bud(growth, here.left + 1).kept):
            here.kept = real_gain(growth, node) >= finish.prune_gain * GAIN_SLACK
        if finish.prune_complexity > 0:
            surplus[node] = real_gain(growth, node) - finish.prune_complexity
            surplus[node] = max(0.0, surplus[node] + surplus[here.left] + surplus[here.left + 1])
            here.kept &= surplus[node] > 0


cdef Py_ssize_t number_nodes(const Growth* growth, int32_t* order) noexcept nogil:
    """List the finished tree's nodes level by level, and give every node its number there."""
    cdef Py_ssize_t node, place = 0, count = 1
    cdef Bud* here
    order[0] = 0
    while place < count:
        here = bud(growth, order[place])
        here.number = place
        if here.kept:
            order[count] = here.left
            order[count + 1] = here.left + 1
            count += 2
        place += 1
    for node in range(growth.n_nodes):
        here = bud(growth, node)
        if here.number == NONE:
            here.number = bud(growth, here.parent).number
    return count


cdef const int64_t* precise_totals(Growth* growth, int64_t* totals) noexcept nogil:
    """Each node's wide cell. Narrow cells have chosen the splits, but do not set the leaves."""
    cdef const int32_t* slot_nodes = <const int32_t*> growth.slot_nodes.data
    cdef const int64_t* sums
    cdef Py_ssize_t slot, node, left
    if growth.rule.format.words > 1:
        return total_of(growth, 0)
    sums = sum_by_slot(&growth.statistics, &growth.slots, growth.team)
    if sums == NULL:
        return NULL
    for slot in range(growth.slots.count):
        if slot_nodes[slot] != NONE:
            copy_cell(totals + 2 * slot_nodes[slot], sums + 2 * slot, 2)
    for node in range(growth.n_nodes - 1, -1, -1):
        left = bud(growth, node).left
        if left != NONE:
            add_cells(totals + 2 * node, totals + 2 * left, totals + 2 * left + 2, 2)
    return totals


cdef void write_split(Grower grower, Py_ssize_t node, Node* record, Harvest* tree) noexcept nogil:
    cdef const Growth* growth = &grower.growth
    cdef Split* split = split_of(growth, node)
    cdef const uint16_t* listed = split_categories(split, &growth.rule)
    cdef int32_t* codes = <int32_t*> tree.categories.data + tree.n_categories
    cdef Py_ssize_t i
    record.feature = split.feature
    record.gain = real_gain(growth, node)
    record.left = bud(growth, bud(growth, node).left).number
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


cdef bint harvest_tree(Grower grower, const Finish* finish, Harvest* tree) noexcept nogil:
    """Write out the tree that the grower has just grown."""
    cdef Growth* growth = &grower.growth
    cdef const CellFormat* format = &growth.statistics.precise
    cdef Penalty penalty = in_cell_units(grower.limits.penalty, format)
    cdef Py_ssize_t place, node, output, listed = 0, count = growth.n_nodes
    cdef const int64_t* totals
    cdef const int64_t* total
    cdef int32_t* order
    cdef double* values
    cdef Node* record
    for node in range(count):
        listed += split_of(growth, node).category_count if bud(growth, node).kept else 0
    if not (
        reserve(&tree.nodes, count * sizeof(Node), growth.team)
        and reserve(&tree.values, count * format.width * 8, growth.team)
        and reserve(&tree.categories, listed * 4, growth.team)
        and reserve(&tree.work, count * (2 * 8 + 4), growth.team)
    ):
        return False
    order = <int32_t*> (<int64_t*> tree.work.data + 2 * count)
    prune(growth, finish, <double*> tree.work.data)
    tree.n_nodes = number_nodes(growth, order)
    tree.n_categories = 0
    totals = precise_totals(growth, <int64_t*> tree.work.data)
    if totals == NULL:
        return False

    memset(tree.nodes.data, 0, tree.n_nodes * sizeof(Node))
    for place in range(tree.n_nodes):
        node = order[place]
        total = totals + node * format.words
        record = <Node*> tree.nodes.data + place
        record.feature = NONE
        record.cover = ldexp(<double> total[0], -format.hessian_exponent)
        if bud(growth, node).kept:
            write_split(grower, node, record, tree)
        values = <double*> tree.values.data + place * format.width
        for output in range(format.width):
            values[output] = finish.learning_rate * ldexp(
                newton_step(<double> total[1 + output], <double> total[0], penalty),
                format.hessian_exponent - format.gradient_exponent,
            )
            if not isfinite(values[output]):
                fail(growth.team, NOT_FINITE)
                return False
    if growth.rule.bounded:
        make_monotone(
            <Node*> tree.nodes.data, tree.n_nodes, growth.directions, <double*> tree.values.data,
            <Bounds*> tree.work.data,
        )
    return True


cdef struct Report:
    const Growth* growth
    const int32_t* slot_leaves
    const double* slot_values  # (width, slots)
    double* scores
    int32_t* leaves
    Py_ssize_t parts


cdef inline void report_range(const Slot* slots, const Report* report, Range rows) noexcept nogil:
    cdef const int32_t* slot_leaves = report.slot_leaves
    cdef int32_t* leaves = report.leaves
    cdef const double* values
    cdef double* scores
    cdef Py_ssize_t row, output
    for output in range(report.growth.rule.format.width if report.scores != NULL else 0):
        values = report.slot_values + output * report.growth.slots.count
        scores = report.scores + output * report.growth.statistics.n_rows
        for row in range(rows.start, rows.stop):
            scores[row] += values[slots[row]]
    if leaves != NULL:
        for row in range(rows.start, rows.stop):
            leaves[row] = slot_leaves[slots[row]]


cdef void report_part(void* context, Py_ssize_t part, int thread) noexcept nogil:
    cdef const Report* report = <const Report*> context
    cdef Range rows = part_range(report.growth.statistics.n_rows, report.parts, part)
    if report.growth.slots.wide:
        report_range(<const uint32_t*> report.growth.slots.words.data, report, rows)
    else:
        report_range(<const uint8_t*> report.growth.slots.bytes.data, report, rows)


cdef bint report_rows(Grower grower, Harvest* tree, double* scores, int32_t* leaves) noexcept nogil:
    """Add each row's leaf values to `scores` (width, rows) and note its leaf, unless NULL."""
    cdef const Growth* growth = &grower.growth
    cdef Py_ssize_t slot, output, node, count = growth.slots.count, width = growth.rule.format.width
    cdef double* slot_values
    cdef int32_t* slot_leaves
    cdef Report report
    if scores == NULL and leaves == NULL:
        return True
    if not reserve(&tree.work, count * (width * 8 + 4), growth.team):
        return False
    slot_values = <double*> tree.work.data
    slot_leaves = <int32_t*> (slot_values + count * width)
    for slot in range(count):
        node = (<const int32_t*> growth.slot_nodes.data)[slot]
        slot_leaves[slot] = 0 if node == NONE else bud(growth, node).number
        for output in range(width):
            slot_values[output * count + slot] = (
                <const double*> tree.values.data
            )[slot_leaves[slot] * width + output]
    report = Report(
        growth, slot_leaves, slot_values, scores, leaves,
        count_parts(growth.team, growth.statistics.n_rows),
    )
    return run_tasks(growth.team, report_part, &report, report.parts)


cdef void release_harvest(Harvest* tree) noexcept nogil:
    release(&tree.nodes)
    release(&tree.values)
    release(&tree.categories)
    release(&tree.work)
