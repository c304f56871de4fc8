# The list of the rows whose histograms are needed, and their counts, a tile of slots at a time.
#
# The smaller child takes the new slot, so the rows to list are exactly those with a new slot, which
# a compare and a compress instruction find.

from libc.stdint cimport int64_t, uint8_t, uint32_t
from libc.string cimport memset

from boostcore.engine.grow.slots cimport Slot
from boostcore.engine.grow.state cimport NONE, Growth, set_rows
from boostcore.engine.hist.router cimport ROW_BITS, ROW_MASK, Router
from boostcore.engine.runtime.intrinsics cimport list_busy_vectors, list_vectors
from boostcore.engine.runtime.threads cimport Range, count_tiles

cdef enum:
    TILE_ROWS = 8192
    NOT_LISTED = 255  # the node index of a row that is left out of the list
    GROUP_ROWS = 16  # where few rows are listed, groups of this many without any are skipped
    FEW_LISTED = 24  # that is, under one row in this many
    TILE_GROUPS = 512
    COUNT_LANES = 64  # byte counters, each of which sees under 256 rows of a tile
    MOST_VECTOR_COUNTS = 32  # more slots than this are counted row by row


cdef inline uint32_t* list_indices(
    const uint8_t* indices, Py_ssize_t count, uint32_t first_row, uint8_t limit, uint32_t* end
) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(list_vectors(indices, count, first_row, limit, &end), count):
        end[0] = (<uint32_t> indices[i] << ROW_BITS) | (first_row + i)
        end += indices[i] < limit
    return end


cdef inline uint32_t* list_few_indices(
    const uint8_t* indices, Py_ssize_t count, uint32_t first_row, uint8_t limit, uint32_t* end
) noexcept nogil:
    """Do as `list_indices` does, but only in the groups of rows that have any to list."""
    cdef uint32_t groups[TILE_GROUPS]
    cdef uint32_t* last = groups
    cdef Py_ssize_t i, start, done = list_busy_vectors(indices, count, limit, &last)
    for i in range(last - groups):
        start = groups[i] * GROUP_ROWS
        end = list_indices(indices + start, GROUP_ROWS, first_row + start, limit, end)
    return list_indices(indices + done, count - done, first_row + done, limit, end)


cdef inline uint32_t* list_tile(
    const Slot* slots, const Router* router, Py_ssize_t start, Py_ssize_t count, uint32_t first_row,
    uint32_t* end, bint expects_few,
) noexcept nogil:
    """Append the active rows of listed slots. The node indices hold only for a single batch."""
    cdef const uint8_t* active = router.growth.quantised.values.active
    cdef uint8_t indices[TILE_ROWS]
    cdef Slot index, first = router.first_listed, limit = router.n_listed
    cdef uint8_t byte_limit = min(router.n_listed, <Py_ssize_t> NOT_LISTED)
    cdef Py_ssize_t i
    for i in range(count):
        index = slots[i] - first
        if Slot is not uint8_t:
            index = min(index, <Slot> NOT_LISTED - 1) if index < limit else <Slot> NOT_LISTED
        indices[i] = index
    if active != NULL:
        for i in range(count):
            indices[i] = indices[i] if active[start + i] else NOT_LISTED
    if expects_few:
        return list_few_indices(indices, count, first_row, byte_limit, end)
    return list_indices(indices, count, first_row, byte_limit, end)


cdef inline void list_by_batch(
    const Slot* slots, const Router* router, Range rows, uint32_t* entries, uint32_t* offsets
) noexcept nogil:
    """List the rows by a counting sort: one pass counts each batch's, and the next places them."""
    cdef uint32_t listed[TILE_ROWS]
    cdef const uint32_t* end
    cdef uint32_t row, index, batch, first = router.first_listed, size = router.batch_nodes
    cdef Py_ssize_t i, placing, tile, start, count
    slots += rows.start
    for placing in range(2):
        for tile in range(count_tiles(rows.stop - rows.start, TILE_ROWS)):
            start = tile * TILE_ROWS
            count = min(TILE_ROWS, rows.stop - rows.start - start)
            end = list_tile(slots + start, router, rows.start + start, count, start, listed, False)
            for i in range(end - listed):
                row = listed[i] & ROW_MASK
                index = slots[row] - first
                batch = index // size
                if placing:
                    entries[offsets[batch + 1]] = (index - batch * size) << ROW_BITS | row
                offsets[batch + 2 - placing] += 1
        for batch in range(0 if placing else router.n_batches):
            offsets[batch + 2] += offsets[batch + 1]


cdef inline void count_tile(
    const Slot* slots, const Router* router, Py_ssize_t start, Py_ssize_t count, uint32_t* counts
) noexcept nogil:
    """Add up the active rows of each slot from `first_listed` on."""
    cdef const uint8_t* active = router.growth.quantised.values.active
    cdef Py_ssize_t i, lane, whole = count // COUNT_LANES
    cdef Slot slot, first = router.first_listed
    cdef uint32_t total, index, n_counted = router.growth.slots.count - router.first_listed
    cdef Slot masked[TILE_ROWS]
    cdef uint8_t lanes[COUNT_LANES]
    if active != NULL:
        for i in range(count):
            slot = slots[i]
            masked[i] = slot if active[start + i] else first - 1
        slots = masked
    if n_counted > MOST_VECTOR_COUNTS:
        whole = 0
    for index in range(n_counted if whole else 0):
        slot, total = first + index, 0
        memset(lanes, 0, COUNT_LANES)
        for i in range(whole):
            for lane in range(COUNT_LANES):
                lanes[lane] += slots[i * COUNT_LANES + lane] == slot
        for lane in range(COUNT_LANES):
            total += lanes[lane]
        counts[index] += total
    for i in range(whole * COUNT_LANES, count):
        index = <Slot> (slots[i] - first)
        if index < n_counted:
            counts[index] += 1


cdef inline uint32_t* counts_of(const Router* router, Py_ssize_t part) noexcept nogil:
    return router.counts + part * (router.growth.slots.count - router.first_listed)


cdef inline void record_rows(const Router* router) noexcept nogil:
    """Give the nodes in new slots their counted rows, and their siblings the rest."""
    cdef Growth* growth = router.growth
    cdef Py_ssize_t slot, part, node, parent, sibling
    cdef int64_t rows
    for slot in range(router.first_listed, growth.slots.count):
        rows = 0
        for part in range(router.parts):
            rows += counts_of(router, part)[slot - router.first_listed]
        node = growth.slot_nodes[slot]
        parent = growth.nodes[node].parent
        set_rows(growth, node, rows)
        if parent != NONE:
            sibling = 2 * growth.nodes[parent].left + 1 - node
            set_rows(growth, sibling, growth.nodes[parent].rows - rows)
