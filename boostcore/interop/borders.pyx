"""The search for thresholds that do not lie on a border between two float32 values."""

cimport numpy as cnp
from libc.stdint cimport uint8_t

from boostcore.engine.base.node cimport Node
from boostcore.engine.runtime.pointers cimport address, as_bools

import numpy as np

cnp.import_array()


def features_off_borders(node_array not None, Py_ssize_t n_features):
    """Mark those of the first features that have such a threshold other than 0."""
    cdef Py_ssize_t i, count = len(node_array)
    cdef const Node* nodes = <const Node*> address(node_array, cnp.NPY_VOID, count)
    marks = np.zeros(n_features, np.bool_)
    cdef uint8_t* is_off = as_bools(marks, n_features)
    cdef double threshold
    for i in range(count):
        threshold = nodes[i].threshold
        if (threshold != to_threshold(to_condition(threshold))) * (threshold != 0):
            if 0 <= nodes[i].feature < n_features:
                is_off[nodes[i].feature] = True
    return marks
