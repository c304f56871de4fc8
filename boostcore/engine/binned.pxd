from boostcore.engine.finder cimport Blocks
from boostcore.engine.layout cimport BinnedLayout


cdef class BinnedBlocks(Blocks):
    cdef BinnedLayout layout
    cdef list memory
