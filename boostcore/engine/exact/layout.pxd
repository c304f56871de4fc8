# Pre-sorted features in memory.
#
# An entry is 32 bits: a row's number, above one bit that is set where the value differs from that
# of the entry before. The scan needs no more than that; the two values around a chosen threshold
# are read from the matrix afterwards.
#
# A column omits either its zeros or its missing values where they are common, and always what a
# sparse matrix does not store. The omitted rows' sums are the node's total less the entries'.

from libc.stdint cimport int32_t, int64_t, uint32_t

from boostcore.engine.base.matrix cimport MatrixView
from boostcore.engine.runtime.buffers cimport ThreadBuffers, thread_buffer

# Which of a column's rows have no entries.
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

# A split names the rows on either side of its threshold. These stand for a zero without an entry,
# and for no value at all, where only the missing values go right.
cdef enum:
    ZERO_ROW = -1
    NO_ROW = -2


# The entries of one node in one column.
cdef struct Run:
    int32_t node
    int32_t start  # within the column
    int32_t counts[PIECES]


# One feature's entries, as the run of all rows.
cdef struct SortedColumn:
    int64_t start
    Run whole
    Omitted omitted
    int32_t n_levels  # 0 unless categorical


# A whole table of sorted columns.
cdef struct SortedLayout:
    const MatrixView* matrix
    SortedColumn* columns
    uint32_t* entries
    Py_ssize_t n_entries  # how many there is room for
    Py_ssize_t longest  # the most entries that a column has room for
    Py_ssize_t most_levels


cdef inline Py_ssize_t run_length(const Run* run) noexcept nogil:
    return run.counts[BELOW] + run.counts[ABOVE] + run.counts[MISSING]


cdef inline uint32_t* thread_entries(const ThreadBuffers* each, int thread) noexcept nogil:
    return <uint32_t*> thread_buffer(each, thread)
