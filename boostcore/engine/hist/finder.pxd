from boostcore.engine.grow.finder cimport Finder
from boostcore.engine.hist.layout cimport BinnedLayout

cdef Finder make_histogram_finder(owner, const BinnedLayout* layout, size_t histogram_bytes)
