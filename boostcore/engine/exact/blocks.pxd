from boostcore.engine.base.matrix cimport Matrix
from boostcore.engine.exact.layout cimport SortedLayout
from boostcore.engine.grow.finder cimport Blocks


cdef class SortedBlocks(Blocks):
    cdef SortedLayout layout
    cdef Matrix matrix
