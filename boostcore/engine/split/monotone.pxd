# Monotone constraints. A split on a constrained feature must order its children's values, and the
# midpoint of the two then bounds all the values in each child's subtree.

from libc.math cimport INFINITY
from libc.stdint cimport int8_t

from boostcore.engine.base.node cimport Node


# The range in which a node's leaf value must lie.
cdef struct Bounds:
    double lower
    double upper


cdef inline double clipped(double value, Bounds bounds) noexcept nogil:
    value = value if value > bounds.lower else bounds.lower
    return value if value < bounds.upper else bounds.upper


cdef inline Bounds child_bounds(
    Bounds bounds, int direction, double left, double right, bint is_left
) noexcept nogil:
    cdef double middle = 0.5 * clipped(left, bounds) + 0.5 * clipped(right, bounds)
    if direction and (direction > 0) == is_left:
        bounds.upper = middle
    elif direction:
        bounds.lower = middle
    return bounds


cdef inline void make_monotone(
    const Node* nodes, Py_ssize_t count, const int8_t* directions, double* values, Bounds* bounds
) noexcept nogil:
    """Clip a tree's values, whatever they are, from the root down until it obeys the constraints.

    Children that are out of order meet at their weighted mean. `bounds` is scratch, one per node.
    """
    cdef Py_ssize_t node, left
    cdef double share
    cdef int direction
    bounds[0] = Bounds(-INFINITY, INFINITY)
    for node in range(count):
        values[node] = clipped(values[node], bounds[node])
        if nodes[node].feature < 0:
            continue
        left = nodes[node].left
        direction = directions[nodes[node].feature]
        if direction * (values[left] - values[left + 1]) > 0:
            share = nodes[left].cover / nodes[node].cover if nodes[node].cover > 0 else 0.5
            values[left] = values[left + 1] = share * values[left] + (1 - share) * values[left + 1]
        bounds[left] = child_bounds(bounds[node], direction, values[left], values[left + 1], True)
        bounds[left + 1] = child_bounds(
            bounds[node], direction, values[left], values[left + 1], False
        )
