"""The walk over one of scikit-learn's trees, level by level (see `trees.py`)."""

cimport numpy as cnp
from libc.stdint cimport int32_t, int64_t

from boostcore.engine.base.node cimport Node
from boostcore.engine.runtime.pointers cimport address, as_doubles, as_int64s

import numpy as np

cnp.import_array()

cdef enum:
    LEAF = -1


def link_levels(node_array not None, child_array not None, value_array not None):
    """Return the reachable nodes level by level, their values, and their former numbers.

    A split is linked to its children, and its value is the weighted mean of theirs.
    """
    cdef Py_ssize_t at, i, left, count = 1, size = len(node_array), width = value_array.shape[1]
    cdef const Node* given = <const Node*> address(node_array, cnp.NPY_VOID, size)
    cdef const int64_t* children = as_int64s(child_array, 2 * size)
    order_array, linked = np.zeros(size, np.int64), np.empty_like(node_array)
    cdef int64_t* order = as_int64s(order_array, size)
    cdef Node* nodes = <Node*> address(linked, cnp.NPY_VOID, size)
    cdef double share, cover
    if size == 0:
        raise ValueError("a scikit-learn tree has no nodes")
    at = 0
    while at < count:
        nodes[at] = given[order[at]]
        if nodes[at].feature == LEAF:
            nodes[at].threshold, nodes[at].gain, nodes[at].missing_goes_left = 0, 0, 0
        else:
            nodes[at].left = <int32_t> count
            for i in range(2 * order[at], 2 * order[at] + 2):
                if count == size or not 0 <= children[i] < size:
                    raise ValueError("the nodes of a scikit-learn tree do not form a tree")
                order[count], count = children[i], count + 1
        at += 1
    means = np.ascontiguousarray(value_array.take(order_array[:count], axis=0), np.float64)
    cdef double* values = as_doubles(means, count * width)
    for at in range(count - 1, -1, -1):
        if nodes[at].feature != LEAF:
            left = nodes[at].left
            cover = nodes[left].cover + nodes[left + 1].cover
            share = nodes[left].cover / cover if cover > 0 else 0.5
            for i in range(width):
                values[at * width + i] = (
                    share * values[left * width + i] + (1 - share) * values[(left + 1) * width + i]
                )
    return linked[:count], means, order_array[:count]
