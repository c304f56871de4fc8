"""The passes over all nodes that turn XGBoost's lists into our trees, and back (see `trees.py`)."""

cimport numpy as cnp
from libc.float cimport FLT_MAX
from libc.math cimport INFINITY
from libc.stdint cimport INT32_MAX, int32_t, int64_t, uint8_t
from libc.string cimport memset

from boostcore.engine.base.node cimport Node
from boostcore.engine.runtime.pointers cimport address, as_bools, as_doubles, as_int32s, as_int64s
from boostcore.interop.borders cimport to_condition, to_threshold

import numpy as np

from boostcore.engine.base.trees import NODE_DTYPE

cnp.import_array()

cdef enum:
    LEAF = -1


# XGBoost's lists, each of which runs through all trees. Children count from their tree's root.
cdef struct Lists:
    int32_t* left
    int32_t* right
    int32_t* features
    float* conditions
    float* gains
    float* covers


cdef float* as_floats(cnp.ndarray array, Py_ssize_t size) except? NULL:
    return <float*> address(array, cnp.NPY_FLOAT32, size)


cdef Lists view_lists(dict lists, Py_ssize_t size) except *:
    return Lists(
        as_int32s(lists["left_children"], size), as_int32s(lists["right_children"], size),
        as_int32s(lists["split_indices"], size), as_floats(lists["split_conditions"], size),
        as_floats(lists["loss_changes"], size), as_floats(lists["sum_hessian"], size),
    )


cdef inline float finite(float value) noexcept:
    return max(min(value, FLT_MAX), -FLT_MAX) if value == value else 0


cdef Py_ssize_t find_splits(
    Py_ssize_t tree, const int32_t* left, const int32_t* right, Py_ssize_t size, int32_t* splits,
    int32_t* parents,
) except -1:
    """List the reachable splits, parents first and in the order of their children if possible."""
    cdef Py_ssize_t node, child, done = 0, count = left[0] != LEAF
    cdef bint children_follow = True, is_shared = False
    memset(parents, -1, size * sizeof(int32_t))
    splits[0] = 0
    while done < count:
        node, done = splits[done], done + 1
        if not (0 < left[node] < size and 0 < right[node] < size and 2 * done < size):
            raise ValueError(f"the children in tree {tree} are out of range or form a cycle")
        for child in (left[node], right[node]):
            is_shared |= parents[child] >= 0
            children_follow &= child > node
            parents[child], splits[count] = <int32_t> node, <int32_t> child
            count += left[child] != LEAF
    if is_shared:
        raise ValueError(f"two nodes of tree {tree} share a child")
    # Going by the first child keeps XGBoost's node numbers.
    done = 0
    for child in range(size if children_follow else 0):
        node = parents[child]
        splits[done] = <int32_t> node
        done += node >= 0 and child == min(left[node], right[node])
    return count


def to_nodes(dict lists not None, sizes not None, Py_ssize_t n_features):
    """Return the nodes that a row can reach, where each tree starts, and their places in the lists.

    The lists are untrusted, and hold trees of these sizes. A categorical split gets a
    ``category_count`` of 1.
    """
    cdef Py_ssize_t tree, i, side, n_splits, n_trees = len(sizes), total = sizes.sum(), first = 0
    cdef Lists file = view_lists(lists, total)
    cdef const int32_t* kinds = as_int32s(lists["split_type"], total)
    cdef const int32_t* default_left = as_int32s(lists["default_left"], total)
    cdef const int64_t* counts = as_int64s(sizes, n_trees)
    node_array, source_array = np.zeros(total, NODE_DTYPE), np.empty(total, np.int64)
    start_array = np.zeros(n_trees + 1, np.int64)
    scratch = np.empty(3 * (sizes.max(initial=0) + 1), np.int32)
    cdef Node* nodes = <Node*> address(node_array, cnp.NPY_VOID, total)
    cdef int64_t* sources = as_int64s(source_array, total)
    cdef int64_t* starts = as_int64s(start_array, n_trees + 1)
    cdef int32_t* splits = as_int32s(scratch, len(scratch))
    cdef int32_t* parents = splits + len(scratch) // 3
    cdef int32_t* places = parents + len(scratch) // 3
    cdef Py_ssize_t at, child, place
    cdef bint is_swapped
    cdef Node* node
    for tree in range(n_trees):
        if counts[tree] <= 0:
            raise ValueError(f"tree {tree} has no nodes")
        n_splits = find_splits(
            tree, file.left + first, file.right + first, counts[tree], splits, parents
        )
        places[0], sources[0], nodes[0].feature, nodes[0].cover = 0, first, LEAF, file.covers[first]
        for i in range(n_splits):
            at, node = first + splits[i], nodes + places[splits[i]]
            if not 0 <= file.features[at] < n_features:
                raise ValueError(f"tree {tree} splits on a feature that the model does not have")
            # The condition -inf sends every number right. No threshold does, but +inf sends them
            # all left.
            is_swapped = kinds[at] != 0 or file.conditions[at] == -INFINITY
            node.feature, node.left = file.features[at], <int32_t> (2 * i + 1)
            node.category_count = kinds[at] != 0
            node.missing_goes_left = (default_left[at] != 0) != is_swapped
            # XGBoost's gain overflows on large targets, and no prediction depends on it.
            node.gain = finite(file.gains[at])
            if not kinds[at]:
                node.threshold = INFINITY if is_swapped else to_threshold(file.conditions[at])
            for side in range(2):
                child = file.left[at] if side == is_swapped else file.right[at]
                place = 2 * i + 1 + side
                places[child], sources[place] = <int32_t> place, first + child
                nodes[place].feature, nodes[place].cover = LEAF, file.covers[first + child]
        nodes, sources = nodes + 2 * n_splits + 1, sources + 2 * n_splits + 1
        starts[tree + 1], first = starts[tree] + 2 * n_splits + 1, first + counts[tree]
    return node_array[: starts[n_trees]], start_array, source_array[: starts[n_trees]]


def fill_splits(trees not None, bint counts_leaves):
    """Give each split the mean of its leaves. With ``counts_leaves``, a leaf's cover is 1."""
    cdef Py_ssize_t tree, at, left, i, width = trees.leaf_width, total = len(trees.nodes)
    cdef Node* nodes = <Node*> address(trees.nodes, cnp.NPY_VOID, total)
    cdef double* values = as_doubles(trees.values, total * width)
    cdef const int64_t* starts = as_int64s(trees.starts, len(trees) + 1)
    cdef double share, cover
    for tree in range(len(trees)):
        for at in range(starts[tree + 1] - 1, starts[tree] - 1, -1):
            left, cover = starts[tree] + nodes[at].left, 1
            if nodes[at].feature != LEAF:
                cover = nodes[left].cover + nodes[left + 1].cover
                share = nodes[left].cover / cover if cover > 0 else 0.5
                for i in range(width):
                    values[at * width + i] = (
                        share * values[left * width + i]
                        + (1 - share) * values[(left + 1) * width + i]
                    )
            if counts_leaves:
                nodes[at].cover = cover


def list_codes(trees not None, splits not None, recodings):
    """Return whether each categorical split swaps its children, its number of codes, and those.

    ``recodings`` has our code, or a negative number, for each of XGBoost's codes of a feature.
    """
    cdef const Node* nodes = <Node*> address(trees.nodes, cnp.NPY_VOID, len(trees.nodes))
    cdef const int32_t* categories = as_int32s(trees.categories, len(trees.categories))
    cdef Py_ssize_t i, code, n_codes, n_right, total = 0, count = len(splits)
    cdef const int64_t* places = as_int64s(splits, count)
    cdef dict tables = {at: np.ascontiguousarray(it, np.int64) for at, it in recodings.items()}
    top = max([it.max(initial=0) for it in [trees.categories, *tables.values()]])
    swapped_array, count_array = np.empty(count, np.bool_), np.empty(count, np.int64)
    mark_array, code_array = np.zeros(top + 1, np.bool_), np.empty(0, np.int32)
    cdef uint8_t* swapped = as_bools(swapped_array, count)
    cdef int64_t* counts = as_int64s(count_array, count)
    cdef uint8_t* goes_left = as_bools(mark_array, top + 1)
    cdef const int64_t* ours
    cdef const Node* node
    cdef int32_t* codes = NULL
    for i in range(count):
        node = nodes + places[i]
        n_codes = len(tables[node.feature])
        ours = as_int64s(tables[node.feature], n_codes)
        if total + n_codes >= len(code_array):
            code_array = np.concatenate([code_array, np.empty(total + n_codes + 1, np.int32)])
            codes = as_int32s(code_array, len(code_array))
        for code in range(node.category_count):
            goes_left[categories[node.category_start + code]] = True
        n_right = 0
        for code in range(n_codes):
            n_right += ours[code] >= 0 and not goes_left[ours[code]]
        # An unlisted code goes left. Listing the side without missing values treats it as one.
        swapped[i], counts[i] = not (node.missing_goes_left and n_right), 0
        for code in range(n_codes):
            codes[total + counts[i]] = <int32_t> code
            counts[i] += ours[code] >= 0 and goes_left[ours[code]] == swapped[i]
        total += counts[i]
        for code in range(node.category_count):
            goes_left[categories[node.category_start + code]] = False
    return swapped_array, count_array, code_array[:total]


def to_lists(trees not None, swapped_splits not None):
    """Return the lists that have an entry for each node, and each node's number within its tree.

    ``swapped_splits`` marks the categorical splits that swap their children.
    """
    cdef Py_ssize_t tree, first, at, own, i, width = trees.leaf_width, total = len(trees.nodes)
    cdef const Node* nodes = <Node*> address(trees.nodes, cnp.NPY_VOID, total)
    value_array = np.ascontiguousarray(trees.values)
    cdef const double* values = as_doubles(value_array, total * width)
    cdef const int64_t* starts = as_int64s(trees.starts, len(trees) + 1)
    cdef const uint8_t* swapped = as_bools(swapped_splits, total)
    cdef dict lists = {"base_weights": np.empty(total * width, np.float32)}
    for dtype, keys in (
        (np.uint8, ("default_left", "split_type")),
        (np.int32, ("left_children", "right_children", "parents", "split_indices")),
        (np.float32, ("loss_changes", "split_conditions", "sum_hessian")),
    ):
        lists.update(zip(keys, np.empty((len(keys), total), dtype)))
    number_array = np.empty(total, np.int32)
    cdef Lists file = view_lists(lists, total)
    cdef float* weights = as_floats(lists["base_weights"], total * width)
    cdef uint8_t* default_left = <uint8_t*> address(lists["default_left"], cnp.NPY_UINT8, total)
    cdef uint8_t* kinds = <uint8_t*> address(lists["split_type"], cnp.NPY_UINT8, total)
    cdef int32_t* parents = as_int32s(lists["parents"], total)
    cdef int32_t* numbers = as_int32s(number_array, total)
    cdef const Node* node
    cdef bint is_swapped
    cdef int32_t n_leaves
    for tree in range(len(trees)):
        first, n_leaves = starts[tree], 0
        numbers[first], parents[first] = 0, INT32_MAX if width == 1 else -1
        for at in range(first, starts[tree + 1]):
            # Only siblings trade places, so one table leads both ways.
            own = first + numbers[at]
            node = nodes + own
            for i in range(width):
                weights[at * width + i] = <float> values[own * width + i]
            # No condition is above infinity, so "all go left" becomes "none go left".
            is_swapped = swapped[own] or node.threshold == INFINITY
            default_left[at] = node.missing_goes_left != is_swapped
            kinds[at], file.features[at] = node.category_count > 0, max(node.feature, 0)
            file.gains[at], file.covers[at] = finite(<float> node.gain), finite(<float> node.cover)
            if node.feature == LEAF:
                file.left[at], file.right[at] = LEAF, LEAF if width == 1 else n_leaves
                file.conditions[at], n_leaves = weights[at * width], n_leaves + 1
                continue
            file.left[at], file.right[at] = node.left, node.left + 1
            file.conditions[at] = to_condition(node.threshold)
            if node.threshold == INFINITY:
                file.conditions[at] = -INFINITY
            for i in range(2):
                parents[first + node.left + i] = <int32_t> (at - first)
                numbers[first + node.left + i] = node.left + (i != is_swapped)
    return lists, number_array
