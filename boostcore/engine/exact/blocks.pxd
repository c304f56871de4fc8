from boostcore.engine.grow.finder cimport Blocks
from boostcore.engine.base.matrix cimport Matrix
from boostcore.engine.exact.layout cimport SortedLayout


cdef class SortedBlocks(Blocks):
    cdef SortedLayout layout
    cdef Matrix matrix
    cdef tuple memory
