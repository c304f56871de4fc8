from boostcore.engine.finder cimport Blocks
from boostcore.engine.matrix cimport Matrix
from boostcore.engine.sorted_layout cimport SortedLayout


cdef class SortedBlocks(Blocks):
    cdef SortedLayout layout
    cdef Matrix matrix
    cdef tuple memory
