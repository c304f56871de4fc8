from libc.stdint cimport int32_t, uint32_t


# One node of a tree: the C side of `NODE_DTYPE` in `trees.py`, where the fields are described.
cdef struct Node:
    double threshold
    double gain
    double cover
    int32_t feature
    int32_t left
    uint32_t category_start
    int32_t category_count
    int32_t missing_goes_left
    int32_t rows
