# The priority queue of nodes that can be split. It is ordered by gain for leaf-wise growth, and
# otherwise by node number, which is also by depth.

from libc.stdint cimport int32_t

from boostcore.engine.grow.state cimport Growth, split_of


# A binary heap of node numbers.
cdef struct NodeQueue:
    const Growth* growth
    int32_t* nodes
    Py_ssize_t size
    bint by_gain


cdef inline bint precedes(const NodeQueue* queue, int32_t first, int32_t second) noexcept nogil:
    cdef double lead = split_of(queue.growth, first).gain - split_of(queue.growth, second).gain
    return lead > 0 if queue.by_gain and lead != 0 else first < second


cdef inline void push(NodeQueue* queue, int32_t node) noexcept nogil:
    cdef Py_ssize_t place = queue.size
    if not queue.growth.nodes[node].splittable:
        return
    while place and precedes(queue, node, queue.nodes[(place - 1) // 2]):
        queue.nodes[place] = queue.nodes[(place - 1) // 2]
        place = (place - 1) // 2
    queue.nodes[place] = node
    queue.size += 1


cdef inline int32_t pop(NodeQueue* queue) noexcept nogil:
    cdef int32_t first = queue.nodes[0], last = queue.nodes[queue.size - 1]
    cdef Py_ssize_t place = 0, child = 1
    queue.size -= 1
    while child < queue.size:
        if child + 1 < queue.size:
            child += precedes(queue, queue.nodes[child + 1], queue.nodes[child])
        if precedes(queue, last, queue.nodes[child]):
            break
        queue.nodes[place] = queue.nodes[child]
        place = child
        child = 2 * place + 1
    queue.nodes[place] = last
    return first
