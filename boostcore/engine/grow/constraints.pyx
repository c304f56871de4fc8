"""Interaction constraints as bit masks, and monotone constraints for leaves that were refitted."""

cimport numpy as cnp
from libc.stdint cimport int8_t, int64_t

from boostcore.engine.base.node cimport Node
from boostcore.engine.runtime.pointers cimport address, as_doubles, as_int64s
from boostcore.engine.split.monotone cimport Bounds, make_monotone

import numpy as np

cnp.import_array()


def group_masks(groups, Py_ssize_t n_features):
    """Return, for each feature, a row of 64-bit words whose bits are the groups that hold it."""
    masks = np.zeros((n_features, (len(groups) + 63) // 64), np.uint64)
    for number, group in enumerate(groups):
        masks[list(group), number // 64] |= np.uint64(1 << number % 64)
    return masks


def enforce_monotone(trees, directions):
    """Clip, in place, the values of trees of leaf width 1 whose leaves were set after growth.

    `directions` holds 1, 0 or -1 for each feature.
    """
    cdef Py_ssize_t tree, count = len(trees), n_nodes = len(trees.nodes)
    signs = np.array(directions, np.int8)
    if n_nodes and trees.nodes["feature"].max() >= len(signs):
        raise ValueError("the trees test a feature that has no direction")
    cdef cnp.ndarray records = np.ascontiguousarray(trees.nodes), scratch = np.empty((n_nodes, 2))
    cdef const int64_t* starts = as_int64s(trees.starts, count + 1)
    cdef double* values = as_doubles(trees.values, n_nodes)
    cdef const int8_t* sign = <const int8_t*> address(signs, cnp.NPY_INT8, len(signs))
    for tree in range(count):
        make_monotone(
            <const Node*> cnp.PyArray_DATA(records) + starts[tree],
            starts[tree + 1] - starts[tree],
            sign,
            values + starts[tree],
            <Bounds*> cnp.PyArray_DATA(scratch),
        )
