"""What the exact finders share: thresholds, and row partitioning by the matrix's own values.

Dense rows are visited in their own order, from a list that drops each row once it is in a leaf. In
a sparse matrix only the stored cells of the split features are visited, because the child that
takes the absent cells keeps its parent's slot.
"""

from libc.math cimport INFINITY

from boostcore.engine.base.matrix cimport (
    absent_value, dense_column, is_sparse, read_value, value_at,
)
from boostcore.engine.exact.layout cimport NO_ROW, ZERO_ROW
from boostcore.engine.grow.slots cimport Slot
from boostcore.engine.grow.state cimport NONE, GrowingNode, split_of
from boostcore.engine.runtime.buffers cimport reserve_array
from boostcore.engine.runtime.threads cimport Range, count_parts, part_range, run_tasks, stopped
from boostcore.engine.split.candidate cimport sort_categories, split_categories
from boostcore.engine.split.thresholds cimport far_above, midway, midway_in_float32

# The states of a slot whose node this pass does not split.
cdef enum:
    WAITING = -1  # a later pass may split it
    FINISHED = -2  # it is a leaf


cdef class BaseExactFinder(Finder):
    """Routes the rows and places the thresholds. A subclass searches the nodes."""

    cdef void attach(self, owner, const SortedLayout* layout) noexcept:
        self.owner = owner
        self.layout = layout
        self.router.matrix = layout.matrix
        self.last_tie_wins = True

    cdef bint start_routing(self) noexcept nogil:
        self.router.growth = self.growth
        self.router.at_root = True
        return reserve_array(&self.growth.arena, &self.router.slot_routes, sizeof(int32_t))

    cdef bint route(self, const int32_t* parents, Py_ssize_t count) noexcept nogil:
        """Apply the planned routes."""
        cdef ValueRouter* router = &self.router
        cdef Growth* growth = self.growth
        cdef Py_ssize_t n_rows = router.matrix.n_rows
        if is_sparse(router.matrix):
            return route_sparse_features(router)
        router.parts = count_parts(growth.team, n_rows)
        cdef bint running = (
            reserve_array(&growth.arena, &router.live_rows, n_rows * sizeof(int32_t))
            and reserve_array(&growth.arena, &router.live_counts, router.parts * sizeof(Py_ssize_t))
            and run_tasks(growth.team, route_part, router, router.parts)
        )
        router.at_root = False
        return running

    cdef bint search_nodes(self) noexcept nogil:
        """Run the grower's searches, once the rows are in the slots of the searched nodes."""
        return False

    cdef bint advance(self, const int32_t* parents, Py_ssize_t count) noexcept nogil:
        cdef Growth* growth = self.growth
        cdef Py_ssize_t i, node, first_new = growth.slots.count, n_slots = first_new + count
        if not (
            self.reserve_slots(n_slots)
            and reserve_array(&growth.arena, &self.router.slot_routes, n_slots * sizeof(int32_t))
            and reserve_array(&growth.arena, &self.router.routes, count * sizeof(ValueRoute))
        ):
            return False
        self.router.n_routes = count
        for i in range(count):
            self.plan_route(parents[i], i)
        self.moved = RowFilter(growth.slots.small, NULL, first_new, count)
        if growth.slots.is_large:
            self.moved.large = growth.slots.large
        if not self.route(parents, count):
            return False
        for node in range(growth.n_nodes - 2 * count, growth.n_nodes):
            self.set_state(node, FINISHED if growth.nodes[node].search == NONE else WAITING)
        return growth.n_searches == 0 or self.search_nodes()

    cdef void forget(self, Py_ssize_t node) noexcept nogil:
        if self.growth.nodes[node].left == NONE and not stopped(self.growth.team):
            self.set_state(node, FINISHED)

    cdef double threshold(self, const Split* split) noexcept nogil:
        cdef double high, low = self.value_of(split.bin, split.feature)
        cdef bint places_midway = self.growth.rule.places_midway
        if split.next_bin != NO_ROW:
            high = self.value_of(split.next_bin, split.feature)
            return midway(low, high) if places_midway else midway_in_float32(low, high)
        return INFINITY if places_midway else far_above(low)

    cdef double value_of(self, int32_t row, int32_t feature) noexcept nogil:
        return 0.0 if row == ZERO_ROW else value_at(self.layout.matrix, row, feature)

    cdef void set_state(self, Py_ssize_t node, int32_t state) noexcept nogil:
        self.router.slot_routes[self.growth.nodes[node].slot] = state

    cdef void plan_route(self, Py_ssize_t node, Py_ssize_t number) noexcept nogil:
        cdef const GrowingNode* parent = &self.growth.nodes[node]
        cdef Split* split = split_of(self.growth, node)
        cdef ValueRoute* route = self.router.routes + number
        cdef bint left_stays = True
        sort_categories(split, &self.growth.rule)
        route.split = split
        route.threshold = 0.0 if split.category_count else self.threshold(split)
        route.categories = split_categories(split, &self.growth.rule)
        route.category_count = split.category_count
        route.feature = split.feature
        route.missing_goes_left = split.missing_goes_left != 0
        if is_sparse(self.layout.matrix):
            left_stays = goes_left(route, absent_value(self.layout.matrix))
        else:
            route.column = dense_column(self.layout.matrix, split.feature)
        self.give_slot(parent.left + 1 - left_stays, parent.slot)
        self.give_new_slot(parent.left + left_stays)
        route.child_slots[0] = self.growth.nodes[parent.left + 1].slot
        route.child_slots[1] = self.growth.nodes[parent.left].slot
        self.set_state(parent.left + left_stays, WAITING)
        self.set_state(node, number)


cdef inline void route_dense(
    Slot* slots, const ValueRouter* router, Py_ssize_t part
) noexcept nogil:
    cdef Range rows = part_range(router.matrix.n_rows, router.parts, part)
    cdef const int32_t* slot_routes = router.slot_routes
    cdef const ValueRoute* routes = router.routes
    cdef int32_t* live = router.live_rows + rows.start
    cdef Py_ssize_t* count = router.live_counts + part
    cdef double missing = router.matrix.missing
    cdef const ValueRoute* route
    cdef Py_ssize_t i, row, number, kept = 0
    if router.at_root:
        count[0] = rows.stop - rows.start
        for i in range(count[0]):
            live[i] = rows.start + i
    for i in range(count[0]):
        row = live[i]
        number = slot_routes[slots[row]]
        if number == FINISHED:
            continue
        live[kept] = row
        kept += 1
        if number != WAITING:
            route = routes + number
            slots[row] = route.child_slots[goes_left(route, read_value(route.column, row, missing))]
    count[0] = kept


cdef inline void route_sparse(
    Slot* slots, const ValueRouter* router, int32_t feature
) noexcept nogil:
    cdef const MatrixView* matrix = router.matrix
    cdef const int32_t* slot_routes = router.slot_routes
    cdef const ValueRoute* routes = router.routes
    cdef Py_ssize_t entry, row, number
    for entry in range(matrix.starts[feature], matrix.starts[feature + 1]):
        row = matrix.indices[entry]
        number = slot_routes[slots[row]]
        if number >= 0 and routes[number].feature == feature:
            slots[row] = routes[number].child_slots[
                goes_left(routes + number, read_value(matrix.values, entry, matrix.missing))
            ]


cdef void route_part(void* context, Py_ssize_t part, int thread) noexcept nogil:
    cdef const ValueRouter* router = <const ValueRouter*> context
    if router.growth.slots.is_large:
        route_dense(router.growth.slots.large, router, part)
    else:
        route_dense(router.growth.slots.small, router, part)


cdef bint route_sparse_features(ValueRouter* router) noexcept nogil:
    cdef Py_ssize_t i
    cdef int32_t feature
    if not reserve_array(&router.growth.arena, &router.feature_marks, router.matrix.n_features):
        return False
    for i in range(router.n_routes):
        feature = router.routes[i].feature
        if router.feature_marks[feature]:
            continue
        router.feature_marks[feature] = True
        if router.growth.slots.is_large:
            route_sparse(router.growth.slots.large, router, feature)
        else:
            route_sparse(router.growth.slots.small, router, feature)
    for i in range(router.n_routes):
        router.feature_marks[router.routes[i].feature] = False
    return True
