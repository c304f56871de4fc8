from boostcore.engine.drawn_scan cimport RankColumn
from boostcore.engine.finder cimport Finder
from boostcore.engine.sorted_layout cimport SortedLayout

cdef Finder make_drawn_finder(owner, const SortedLayout* layout, const RankColumn* ranks)
