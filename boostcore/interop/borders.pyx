"""The search for thresholds that do not lie on a border between two float32 values."""

cimport numpy as cnp
from libc.stdint cimport uint8_t, uint64_t

from boostcore.engine.base.exp_log cimport to_bits
from boostcore.engine.base.node cimport Node
from boostcore.engine.runtime.pointers cimport address, as_bools

import numpy as np

cnp.import_array()


cdef inline bint is_plainly_fine(double threshold) noexcept:
    """Recognise 0, and a border of moderate size by its bits alone, which is far quicker."""
    cdef uint64_t bits = to_bits(threshold), exponent = bits >> 52 & 2047
    # A border is halfway between two float32, or a step lower where that tie would round up.
    cdef uint64_t is_negative = bits >> 63, step = (bits >> 29 & 1) ^ is_negative
    cdef bint is_border = bits & 0x1FFFFFFF == 0x10000000 + step * (2 * is_negative - 1)
    return (is_border & (exponent - (1023 - 100) <= 200)) | (bits << 1 == 0)


def features_off_borders(node_array not None, Py_ssize_t n_features):
    """Mark those of the first features that have such a threshold other than 0."""
    cdef Py_ssize_t i, count = len(node_array)
    cdef const Node* nodes = <const Node*> address(node_array, cnp.NPY_VOID, count)
    marks = np.zeros(n_features, np.bool_)
    cdef uint8_t* is_off = as_bools(marks, n_features)
    cdef double threshold
    for i in range(count):
        threshold = nodes[i].threshold
        if is_plainly_fine(threshold):
            continue
        if threshold != to_threshold(to_condition(threshold)):
            if 0 <= nodes[i].feature < n_features:
                is_off[nodes[i].feature] = True
    return marks
