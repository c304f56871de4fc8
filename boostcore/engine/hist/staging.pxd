from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t

from boostcore.engine.hist.accumulate cimport PAGE_ROWS, STAGED_BYTES, ColumnGroup
from boostcore.engine.runtime.buffers cimport Arena, Buffer


# The pages that hold one node's rows from one part of the table.
cdef struct Chain:
    int32_t first
    int32_t last
    int32_t count  # of the rows


# The staged rows of one pass. A page has their gradient sums, and then their codes group by group.
cdef struct Stage:
    const ColumnGroup* groups
    Py_ssize_t n_groups
    Py_ssize_t n_nodes
    Py_ssize_t page_bytes
    Buffer pages
    int32_t* next_pages
    Chain* chains  # (parts, nodes)
    int64_t n_claimed  # pages


# The pages that a part has claimed and not yet used.
cdef struct SparePages:
    int32_t first
    int32_t stop


cdef bint suits_staging(
    Py_ssize_t n_columns, Py_ssize_t n_codes, Py_ssize_t n_nodes, Py_ssize_t n_rows, double share,
    Py_ssize_t parts,
) noexcept nogil
cdef bint open_stage(Stage* stage, Arena* arena, Py_ssize_t n_rows, Py_ssize_t parts) noexcept nogil
cdef void stage_rows(
    Stage* stage, Py_ssize_t part, SparePages* spare, const uint32_t* entries, Py_ssize_t count,
    Py_ssize_t first_row, const int64_t* row_sums,
) noexcept nogil
cdef void sum_staged(
    int64_t* sums, const Stage* stage, Py_ssize_t group, const Chain* chain, Py_ssize_t start,
    Py_ssize_t stop,
) noexcept nogil
