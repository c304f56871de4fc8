"""What the finders for sorted blocks share: thresholds and routing by the matrix's own values."""

from libc.math cimport INFINITY

from boostcore.engine.base.matrix cimport absent_value, dense_column, is_sparse, value_at
from boostcore.engine.exact.layout cimport NO_ROW, ZERO_ROW
from boostcore.engine.exact.routing cimport (
    FINISHED,
    WAITING,
    ValueRoute,
    goes_left,
    release_value_router,
    route_by_value,
)
from boostcore.engine.grow.state cimport NONE, Bud, Growth, bud, split_of
from boostcore.engine.runtime.buffers cimport Buffer, reserve
from boostcore.engine.runtime.threads cimport stopped
from boostcore.engine.split.candidate cimport Split, sort_categories, split_categories
from boostcore.engine.split.thresholds cimport far_above, midway, midway_in_float32


cdef class ValueFinder(Finder):
    def __dealloc__(self):
        release_value_router(&self.router)

    cdef void attach(self, owner, const SortedLayout* layout) noexcept:
        self.owner = owner
        self.layout = layout
        self.router.matrix = layout.matrix
        self.last_tie_wins = True

    cdef bint start_routing(self) noexcept nogil:
        self.router.growth = self.growth
        self.router.at_root = True
        return reserve(&self.router.slot_routes, 4, self.growth.team)

    cdef bint route(self, const int32_t* parents, Py_ssize_t count) noexcept nogil:
        """Apply the planned routes."""
        return route_by_value(&self.router)

    cdef bint search_children(self) noexcept nogil:
        """Search the targets, once the parents' rows are in their children's slots."""
        return False

    cdef bint advance(self, const int32_t* parents, Py_ssize_t count) noexcept nogil:
        cdef Growth* growth = self.growth
        cdef Py_ssize_t i, node, first_new = growth.slots.count
        if not (
            self.reserve_slots(first_new + count)
            and reserve(&self.router.slot_routes, (first_new + count) * 4, growth.team)
            and reserve(&self.router.routes, count * sizeof(ValueRoute), growth.team)
        ):
            return False
        self.router.n_routes = count
        for i in range(count):
            self.plan_route(parents[i], i)
        cdef const Buffer* slots = &growth.slots.words if growth.slots.wide else &growth.slots.bytes
        self.marks = Marks(slots.data, growth.slots.wide, first_new, count)
        if not self.route(parents, count):
            return False
        for node in range(growth.n_nodes - 2 * count, growth.n_nodes):
            self.set_state(node, FINISHED if bud(growth, node).target == NONE else WAITING)
        return growth.n_targets == 0 or self.search_children()

    cdef void forget(self, Py_ssize_t node) noexcept nogil:
        if bud(self.growth, node).left == NONE and not stopped(self.growth.team):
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
        (<int32_t*> self.router.slot_routes.data)[bud(self.growth, node).slot] = state

    cdef void plan_route(self, Py_ssize_t node, Py_ssize_t number) noexcept nogil:
        cdef const Bud* parent = bud(self.growth, node)
        cdef Split* split = split_of(self.growth, node)
        cdef ValueRoute* route = <ValueRoute*> self.router.routes.data + number
        cdef bint left_stays = True
        sort_categories(split, &self.growth.rule)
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
        route.targets[0] = bud(self.growth, parent.left + 1).slot
        route.targets[1] = bud(self.growth, parent.left).slot
        self.set_state(parent.left + left_stays, WAITING)
        self.set_state(node, number)
