from boostcore.engine.finder cimport Finder
from boostcore.engine.sorted_layout cimport SortedLayout

cdef Finder make_sorted_finder(owner, const SortedLayout* layout)
