"""Sending rows to their children by the values in the matrix, as prediction will.

Dense rows are visited in their own order, from a list that loses each row once it is in a leaf.
In a sparse matrix only the stored cells of the features in question are visited: the child that
takes the absent cells keeps its parent's slot.
"""

from libc.stdint cimport uint8_t

from boostcore.engine.base.matrix cimport is_sparse, read_value
from boostcore.engine.grow.slots cimport Slot
from boostcore.engine.runtime.buffers cimport release, reserve
from boostcore.engine.runtime.threads cimport Range, count_parts, part_range, run_tasks


cdef inline void route_dense(
    Slot* slots, const ValueRouter* router, Py_ssize_t part
) noexcept nogil:
    cdef Range rows = part_range(router.matrix.n_rows, router.parts, part)
    cdef const int32_t* slot_routes = <const int32_t*> router.slot_routes.data
    cdef const ValueRoute* routes = <const ValueRoute*> router.routes.data
    cdef int32_t* live = <int32_t*> router.live_rows.data + rows.start
    cdef Py_ssize_t* count = <Py_ssize_t*> router.live_counts.data + part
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
            slots[row] = route.targets[goes_left(route, read_value(route.column, row, missing))]
    count[0] = kept


cdef inline void route_sparse(
    Slot* slots, const ValueRouter* router, int32_t feature
) noexcept nogil:
    cdef const MatrixView* matrix = router.matrix
    cdef const int32_t* slot_routes = <const int32_t*> router.slot_routes.data
    cdef const ValueRoute* routes = <const ValueRoute*> router.routes.data
    cdef Py_ssize_t entry, row, number
    for entry in range(matrix.starts[feature], matrix.starts[feature + 1]):
        row = matrix.indices[entry]
        number = slot_routes[slots[row]]
        if number >= 0 and routes[number].feature == feature:
            slots[row] = routes[number].targets[
                goes_left(routes + number, read_value(matrix.values, entry, matrix.missing))
            ]


cdef void route_part(void* context, Py_ssize_t part, int thread) noexcept nogil:
    cdef const ValueRouter* router = <const ValueRouter*> context
    if router.growth.slots.wide:
        route_dense(<uint32_t*> router.growth.slots.words.data, router, part)
    else:
        route_dense(<uint8_t*> router.growth.slots.bytes.data, router, part)


cdef bint route_sparse_features(ValueRouter* router) noexcept nogil:
    cdef const ValueRoute* routes = <const ValueRoute*> router.routes.data
    cdef uint8_t* marks
    cdef Py_ssize_t i
    if not reserve(&router.feature_marks, router.matrix.n_features, router.growth.team):
        return False
    marks = <uint8_t*> router.feature_marks.data
    for i in range(router.n_routes):
        if marks[routes[i].feature]:
            continue
        marks[routes[i].feature] = True
        if router.growth.slots.wide:
            route_sparse(<uint32_t*> router.growth.slots.words.data, router, routes[i].feature)
        else:
            route_sparse(<uint8_t*> router.growth.slots.bytes.data, router, routes[i].feature)
    for i in range(router.n_routes):
        marks[routes[i].feature] = False
    return True


cdef bint route_by_value(ValueRouter* router) noexcept nogil:
    """Apply the routes that `slot_routes` names."""
    cdef Growth* growth = router.growth
    cdef bint running
    if is_sparse(router.matrix):
        return route_sparse_features(router)
    router.parts = count_parts(growth.team, router.matrix.n_rows)
    running = (
        reserve(&router.live_rows, router.matrix.n_rows * 4, growth.team)
        and reserve(&router.live_counts, router.parts * sizeof(Py_ssize_t), growth.team)
        and run_tasks(growth.team, route_part, router, router.parts)
    )
    router.at_root = False
    return running


cdef void release_value_router(ValueRouter* router) noexcept nogil:
    release(&router.routes)
    release(&router.slot_routes)
    release(&router.feature_marks)
    release(&router.live_rows)
    release(&router.live_counts)
