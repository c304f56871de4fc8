"""The passes over all nodes between our order and LightGBM's numbers of splits and leaves."""

cimport numpy as cnp
from libc.stdint cimport int32_t, int64_t, uint8_t

from boostcore.engine.base.node cimport Node
from boostcore.engine.runtime.pointers cimport address, as_bools, as_doubles, as_int64s

import numpy as np

from boostcore.engine.base.trees import NODE_DTYPE

cnp.import_array()


# A split whose parent has been made.
cdef struct Due:
    double gain
    int32_t feature
    int32_t leaf  # the number of the leaf that it splits
    Py_ssize_t node


cdef inline bint precedes(Due first, Due second) noexcept:
    if first.gain != second.gain:
        return first.gain > second.gain
    if first.feature != second.feature:
        return first.feature < second.feature
    return first.leaf < second.leaf


cdef inline void push(Due* heap, Py_ssize_t size, Due item) noexcept:
    while size and precedes(item, heap[(size - 1) // 2]):
        heap[size], size = heap[(size - 1) // 2], (size - 1) // 2
    heap[size] = item


cdef inline Due pop(Due* heap, Py_ssize_t size) noexcept:
    """Take the first item from a heap that then has `size` left."""
    cdef Due first = heap[0]
    cdef Py_ssize_t child, hole = 0
    while 2 * hole + 1 < size:
        child = 2 * hole + 1
        child += child + 1 < size and precedes(heap[child + 1], heap[child])
        heap[hole], hole = heap[child], child
    push(heap, hole, heap[size])
    return first


def best_first(trees not None, left_children not None, right_children not None):
    """Number splits and leaves as growth by the highest gain would have.

    A left child keeps its parent's leaf number, and the right child of split i is leaf i + 1. The
    children count through all trees, and are trusted.
    """
    cdef Py_ssize_t tree, number, side, child, size, total = len(trees.nodes)
    cdef const Node* nodes = <const Node*> address(trees.nodes, cnp.NPY_VOID, total)
    cdef const int64_t* starts = as_int64s(trees.starts, len(trees) + 1)
    cdef const int64_t* lefts = as_int64s(left_children, total)
    cdef const int64_t* rights = as_int64s(right_children, total)
    result = np.zeros(total, np.int64)
    memory = np.empty(np.diff(trees.starts).max(initial=1) * sizeof(Due), np.uint8)
    cdef int64_t* numbers = as_int64s(result, total)
    cdef Due* heap = <Due*> address(memory, cnp.NPY_UINT8, len(memory))
    cdef Due split
    cdef int32_t leaf
    for tree in range(len(trees)):
        heap[0], size = Due(0, 0, 0, starts[tree]), 1
        for number in range((starts[tree + 1] - starts[tree]) // 2):
            size -= 1
            split = pop(heap, size)
            numbers[split.node] = number
            for side in range(2):
                child = rights[split.node] if side else lefts[split.node]
                numbers[child] = leaf = <int32_t> (number + 1) if side else split.leaf
                if nodes[child].feature >= 0:
                    push(heap, size, Due(nodes[child].gain, nodes[child].feature, leaf, child))
                    size += 1
    return result


# The fields that a split and a leaf both have.
cdef struct Statistics:
    const double* values
    const double* weights
    const int64_t* counts


cdef inline double bounded(double value) noexcept:
    return max(min(value, 1e300), -1e300) if value == value else 0.0


def place_nodes(arrays not None, thresholds not None, nan_left not None, is_flipped not None):
    """Return our nodes and their values, each split's node, and each node's leaf number or -1.

    The children of split i become the nodes 2i + 1 and 2i + 2, or the reverse if it is flipped.
    The arrays are trusted. The nodes list no categories yet.
    """
    cdef Py_ssize_t n_splits = len(arrays.threshold), n_leaves = len(arrays.leaf_value)
    cdef Py_ssize_t tree, split, side, place, own, total = n_splits + n_leaves
    cdef Py_ssize_t root = 0, first_split = 0
    cdef const int64_t* sizes = as_int64s(arrays.num_leaves, len(arrays))
    cdef const int64_t* features = as_int64s(arrays.split_feature, n_splits)
    cdef const float* gains = <const float*> address(arrays.split_gain, cnp.NPY_FLOAT32, n_splits)
    cdef const double* limits = as_doubles(thresholds, n_splits)
    cdef const uint8_t* goes_left = as_bools(nan_left, n_splits)
    cdef const uint8_t* flips = as_bools(is_flipped, n_splits)
    cdef const int64_t* children[2]
    children[0] = as_int64s(arrays.left_child, n_splits)
    children[1] = as_int64s(arrays.right_child, n_splits)
    cdef Statistics[2] statistics = [
        Statistics(
            as_doubles(arrays.internal_value, n_splits),
            as_doubles(arrays.internal_weight, n_splits),
            as_int64s(arrays.internal_count, n_splits),
        ),
        Statistics(
            as_doubles(arrays.leaf_value, n_leaves),
            as_doubles(arrays.leaf_weight, n_leaves),
            as_int64s(arrays.leaf_count, n_leaves),
        ),
    ]
    node_array, value_array = np.zeros(total, NODE_DTYPE), np.empty((total, 1))
    place_array, number_array = np.empty(n_splits, np.int64), np.empty(total, np.int64)
    cdef Node* nodes = <Node*> address(node_array, cnp.NPY_VOID, total)
    cdef double* values = as_doubles(value_array, total)
    cdef int64_t* places = as_int64s(place_array, n_splits)
    cdef int64_t* numbers = as_int64s(number_array, total)
    cdef Node* node
    cdef bint is_leaf
    for tree in range(len(arrays)):
        # Until a node's turn comes, its number is what the file calls it as a child.
        numbers[root] = -(sizes[tree] == 1)
        for split in range(sizes[tree] - 1):
            for side in range(2):
                place = root + 2 * split + 1 + (side ^ flips[first_split + split])
                numbers[place] = children[side][first_split + split]
        for place in range(root, root + 2 * sizes[tree] - 1):
            node, is_leaf = nodes + place, numbers[place] < 0
            own = first_split + (tree + ~numbers[place] if is_leaf else numbers[place])
            values[place] = statistics[is_leaf].values[own]
            node.cover = bounded(statistics[is_leaf].weights[own])
            node.rows, node.feature = <int32_t> statistics[is_leaf].counts[own], -1
            numbers[place] = ~numbers[place] if is_leaf else -1
            if not is_leaf:
                places[own], values[place] = place, bounded(values[place])
                node.feature = <int32_t> features[own]
                node.left = <int32_t> (2 * (own - first_split) + 1)
                node.threshold, node.gain = limits[own], bounded(gains[own])
                node.missing_goes_left = goes_left[own] ^ flips[own]
        # Files before version 3 have no weights, nor has a tree of one leaf.
        if nodes[root].cover == 0:
            for place in range(root, root + 2 * sizes[tree] - 1):
                nodes[place].cover = max(nodes[place].rows, 1)
        root, first_split = root + 2 * sizes[tree] - 1, first_split + sizes[tree] - 1
    return node_array, value_array, place_array, number_array


def check_children(left_children not None, right_children not None, split_counts not None):
    """Raise ValueError unless each node but a root is the child of exactly one earlier split."""
    cdef Py_ssize_t tree, split, side, child, size, total = split_counts.sum()
    cdef const int64_t* sizes = as_int64s(split_counts, len(split_counts))
    cdef const int64_t* children[2]
    children[0], children[1] = as_int64s(left_children, total), as_int64s(right_children, total)
    marks = np.zeros(2 * total, np.bool_)
    cdef uint8_t* is_taken = as_bools(marks, 2 * total)
    cdef bint is_shared
    for tree in range(len(split_counts)):
        size, is_shared = sizes[tree], False
        for split in range(size):
            for side in range(2):
                child = children[side][split]
                if (child < ~size) | (child >= size) | (<size_t> child <= <size_t> split):
                    raise ValueError(f"tree {tree} has a child that does not follow its parent")
                # A tree's 2 * size children must fill as many places. The root has none.
                child += size + (child < 0)
                is_shared, is_taken[child] = is_shared | is_taken[child], True
        if is_shared:
            raise ValueError(f"tree {tree} has a node with two parents or with none")
        children[0], children[1] = children[0] + size, children[1] + size
        is_taken += 2 * size
