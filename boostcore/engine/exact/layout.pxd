# Pre-sorted features in memory.
#
# An entry is 32 bits: a row's number, above one bit that is set where the value differs from that
# of the entry before. The scan needs no more than that; the two values around a chosen threshold
# are read from the matrix afterwards.
#
# A column leaves out either its zeros or its missing values where they are common, and always what
# a sparse matrix does not store. Their sum is the node's total less the listed entries.

from libc.stdint cimport int32_t, int64_t, uint32_t

from boostcore.engine.base.matrix cimport MatrixView

cdef enum Omitted:
    NOTHING = 0
    ZEROS = 1
    MISSING_VALUES = 2

# The pieces of a run, in their order. Unless zeros are omitted, all values are in ABOVE.
cdef enum:
    BELOW = 0
    ABOVE = 1
    MISSING = 2
    PIECES = 3

# What stands in a split for the row of a value that has no entry.
cdef enum:
    ZERO_ROW = -1
    NO_ROW = -2


# The entries of one node in one column.
cdef struct Run:
    int32_t node
    int32_t start  # within the column
    int32_t counts[PIECES]


cdef struct SortedColumn:
    int64_t start
    Run whole
    Omitted omitted
    int32_t n_levels  # 0 unless categorical


cdef struct SortedLayout:
    const MatrixView* matrix
    SortedColumn* columns
    uint32_t* entries
    Py_ssize_t n_entries  # the room for them
    Py_ssize_t longest  # column
    Py_ssize_t most_levels


cdef inline Py_ssize_t run_length(const Run* run) noexcept nogil:
    return run.counts[BELOW] + run.counts[ABOVE] + run.counts[MISSING]
