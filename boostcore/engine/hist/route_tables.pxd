# The splits on thresholds of byte columns that one vector pass routes together, whatever their
# number. Its cost grows only with the slots and with the columns that the splits test.

from libc.stdint cimport uint8_t
from libc.string cimport memset


cdef extern from "route_tables.h" nogil:
    enum: MOST_TABLE_COLUMNS
    # route_tables.h describes the fields.
    ctypedef struct RouteTables:
        uint8_t column[256]
        uint8_t low[256]
        uint8_t span[256]
        uint8_t step[256]
        const uint8_t* codes[MOST_TABLE_COLUMNS]
        int n_columns, first_page, stop_page
    Py_ssize_t move_vectors_by_tables(
        uint8_t* slots, Py_ssize_t start, Py_ssize_t count, const RouteTables* tables
    )


cdef inline void clear_tables(RouteTables* tables) noexcept nogil:
    memset(tables, 0, sizeof(RouteTables))
    tables.first_page = 16


cdef inline bint add_to_tables(
    RouteTables* tables, uint8_t slot, uint8_t new_slot, const uint8_t* codes, uint8_t low,
    uint8_t span,
) noexcept nogil:
    """Enter a split, and tell whether there was room for its column."""
    cdef int column = 0
    while column < tables.n_columns and tables.codes[column] != codes:
        column += 1
    if column == MOST_TABLE_COLUMNS:
        return False
    tables.codes[column] = codes
    tables.n_columns = max(tables.n_columns, column + 1)
    tables.column[slot], tables.low[slot], tables.span[slot] = column, low, span
    tables.step[slot] = <uint8_t> (new_slot - slot)
    tables.first_page = min(tables.first_page, slot >> 4)
    tables.stop_page = max(tables.stop_page, (slot >> 4) + 1)
    return True


cdef inline double table_steps(const RouteTables* tables) noexcept nogil:
    """Estimate the pass's cost, where that of one split's own pass is 1."""
    return 1.5 + 1.25 * (tables.stop_page - tables.first_page) + 0.5 * tables.n_columns


cdef inline void move_by_tables(
    uint8_t* slots, Py_ssize_t start, Py_ssize_t count, const RouteTables* tables
) noexcept nogil:
    cdef Py_ssize_t i
    cdef uint8_t slot, offset
    for i in range(move_vectors_by_tables(slots, start, count, tables), count):
        slot = slots[i]
        offset = <uint8_t> (tables.codes[tables.column[slot]][start + i] - tables.low[slot])
        slots[i] = <uint8_t> (slot + tables.step[slot] * (offset <= tables.span[slot]))
