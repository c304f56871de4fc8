from boostcore.engine.exact.layout cimport SortedLayout
from boostcore.engine.grow.finder cimport Finder

cdef Finder make_exact_finder(owner, const SortedLayout* layout)
