from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t

from boostcore.engine.hist.layout cimport SparseGroup
from boostcore.engine.split.gradient_sums cimport CellFormat

cdef enum:
    MOST_LANES = 8
    BYTE_LANE_CELLS = 264  # a cache line more than 256, so the lanes' first bins do not collide


# Columns whose histograms are built in one sweep. A node's sums are `lane_cells` cells per column.
cdef struct ColumnGroup:
    int32_t columns[MOST_LANES]
    const uint8_t* codes[MOST_LANES]
    Py_ssize_t n_lanes
    Py_ssize_t lane_cells
    bint wide


# Listed rows of one part, and the cells of that part's rows.
cdef struct RowList:
    const uint32_t* entries
    Py_ssize_t count
    Py_ssize_t first_row
    const int64_t* cells
    CellFormat format


cdef void accumulate_columns(
    int64_t* sums, const ColumnGroup* group, const RowList* rows
) noexcept nogil
cdef void accumulate_sparse(
    int64_t* sums, const SparseGroup* group, const RowList* rows
) noexcept nogil
