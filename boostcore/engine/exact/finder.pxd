from boostcore.engine.grow.finder cimport Finder
from boostcore.engine.exact.layout cimport SortedLayout

cdef Finder make_sorted_finder(owner, const SortedLayout* layout)
