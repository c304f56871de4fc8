from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t

from boostcore.engine.hist.layout cimport SparseGroup
from boostcore.engine.split.gradient_sums cimport SumsFormat, row_words

cdef enum:
    LISTED_LANES = 8  # the most columns, or lanes, in a group
    MOST_LANES = 14  # except for narrow sums of byte codes, at a root or in staged rows
    STAGED_BYTES = 16  # what a group's codes take in a staged row
    PAGE_ROWS = 128  # of a page of staged rows
    BYTE_LANE_BINS = 264  # 256 and a cache line, so the lanes start in different cache sets


# Columns whose histograms are built in one loop over the rows. Each has `lane_bins` bins per node.
cdef struct ColumnGroup:
    int32_t columns[MOST_LANES]
    const uint8_t* codes[MOST_LANES]
    int32_t places_in_row[MOST_LANES]
    Py_ssize_t n_lanes
    Py_ssize_t lane_bins
    Py_ssize_t n_codes  # of all its columns
    bint two_byte


# The rows of one part of the table that belong to one batch of nodes.
cdef struct RowList:
    const uint32_t* entries  # as `ROW_BITS` in router.pxd describes; NULL lists every row
    Py_ssize_t count
    Py_ssize_t first_row
    const int64_t* row_sums  # the quantised gradients, from `first_row` on
    const uint8_t* row_codes  # the codes by rows from there on, or NULL
    Py_ssize_t row_bytes
    SumsFormat format


cdef inline void skip_rows(RowList* rows, Py_ssize_t count) noexcept nogil:
    """Drop the first `count` rows of a list."""
    rows.count -= count
    if rows.entries != NULL:
        rows.entries += count
        return
    rows.first_row += count
    rows.row_sums += count * row_words(&rows.format)
    rows.row_codes = NULL


cdef void accumulate_columns(
    int64_t* sums, const ColumnGroup* group, const RowList* rows
) noexcept nogil
cdef void accumulate_page(
    int64_t* sums, Py_ssize_t n_lanes, const int64_t* row_sums, const uint8_t* codes,
    Py_ssize_t count, Py_ssize_t ahead,
) noexcept nogil
cdef void accumulate_sparse(
    int64_t* sums, const SparseGroup* group, const RowList* rows
) noexcept nogil
