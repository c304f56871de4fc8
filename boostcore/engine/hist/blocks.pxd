from boostcore.engine.grow.finder cimport Blocks
from boostcore.engine.hist.layout cimport BinnedLayout


cdef class BinnedBlocks(Blocks):
    cdef BinnedLayout layout
    cdef list memory
