from libc.stdint cimport int32_t, int64_t

from boostcore.engine.exact.layout cimport SortedLayout
from boostcore.engine.exact.subset_scan cimport RankColumn
from boostcore.engine.grow.finder cimport Finder


# For each row of a sparse matrix, the features in which it has an entry.
cdef struct RowFeatures:
    int64_t* starts
    int32_t* features


cdef Finder make_subset_finder(
    owner, const SortedLayout* layout, const RankColumn* ranks, RowFeatures listed
)
