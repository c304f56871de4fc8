"""Prove that nodes form trees which the kernels can read without bounds checks.

It is one compiled pass, because every fit and every load ends with it.
"""

cimport numpy as cnp
from libc.math cimport isfinite, isnan
from libc.stdint cimport int32_t, int64_t, uint8_t

from boostcore.engine.base.node cimport Node
from boostcore.engine.runtime.pointers cimport address, as_int32s, as_int64s

import numpy as np

cnp.import_array()


# What the splits are checked against.
cdef struct TreeChecker:
    const int32_t* category_counts  # by feature; 0 for a numeric one
    Py_ssize_t n_features
    const int32_t* categories  # `Trees.categories`
    Py_ssize_t n_categories
    Py_ssize_t categories_seen  # where the next categorical split's codes must start


cdef str category_fault(TreeChecker* checker, const Node* node):
    cdef int32_t previous = -1
    cdef Py_ssize_t i, start = checker.categories_seen
    if node.threshold != 0:
        return "has both categories and a threshold"
    if node.category_start != start or not 0 < node.category_count <= checker.n_categories - start:
        return "has a list of categories that is empty or out of place"
    for i in range(start, start + node.category_count):
        if not previous < checker.categories[i] < checker.category_counts[node.feature]:
            return "has category codes that are out of order or out of range"
        previous = checker.categories[i]
    checker.categories_seen += node.category_count
    return None


cdef str node_fault(TreeChecker* checker, const Node* node):
    """Return what is wrong with a node's own fields, or None."""
    if not (isfinite(node.gain) and isfinite(node.cover)):
        return "has a gain or cover that is not finite"
    if node.missing_goes_left not in (0, 1) or node.rows < 0:
        return "has an unknown flag"
    if node.feature == -1:
        if node.left or node.threshold != 0 or node.category_count or node.category_start:
            return "is a leaf but has the fields of a split"
        return None
    if not 0 <= node.feature < checker.n_features:
        return "splits on a feature that the model does not have"
    if checker.category_counts[node.feature]:
        return category_fault(checker, node)
    if node.category_count or node.category_start:
        return "has categories for a numeric feature"
    return "has a NaN threshold" if isnan(node.threshold) else None


cdef str link_fault(const Node* node, Py_ssize_t number, Py_ssize_t size, uint8_t* has_parent):
    """Return what is wrong with a node's place in its tree, or None.

    Children follow their parent and every node but the root has exactly one, so there is no
    cycle, no shared subtree and no stray node.
    """
    if number > 0 and not has_parent[number]:
        return "has no parent"
    if node.feature < 0:
        return None
    if not number < node.left < size - 1:
        return "has a child that does not follow it within the tree"
    if has_parent[node.left] or has_parent[node.left + 1]:
        return "shares a child with another node"
    has_parent[node.left] = has_parent[node.left + 1] = True
    return None


def check_structure(trees, category_counts):
    """Raise ValueError at the first faulty node. `trees.starts` must be known to be valid."""
    cdef Py_ssize_t n_trees = len(trees), n_nodes = len(trees.nodes), tree, number, size
    cdef const Node* nodes = <const Node*> address(trees.nodes, cnp.NPY_VOID, n_nodes)
    cdef const int64_t* starts = as_int64s(trees.starts, n_trees + 1)
    marks = np.zeros(n_nodes, np.uint8)
    cdef uint8_t* has_parent = <uint8_t*> address(marks, cnp.NPY_UINT8, n_nodes)
    cdef const Node* node
    cdef TreeChecker checker
    checker.n_features = len(category_counts)
    checker.n_categories = len(trees.categories)
    checker.category_counts = as_int32s(category_counts, checker.n_features)
    checker.categories = as_int32s(trees.categories, checker.n_categories)
    checker.categories_seen = 0

    for tree in range(n_trees):
        size = starts[tree + 1] - starts[tree]
        for number in range(size):
            node = nodes + starts[tree] + number
            fault = node_fault(&checker, node)
            if fault is None:
                fault = link_fault(node, number, size, has_parent + starts[tree])
            if fault is not None:
                raise ValueError(f"node {number} of tree {tree} {fault}")
    if checker.categories_seen != checker.n_categories:
        raise ValueError("some category codes belong to no split")
