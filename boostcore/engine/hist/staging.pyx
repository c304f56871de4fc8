# build: per SIMD level
"""Staging: at deep levels, the listed rows are copied out node by node before they are summed.

In row order, the sums of many nodes are in use at once, and most updates miss the first-level
cache. So while the routing has a tile of columns at hand, it turns them into rows, and appends each
listed row to its node's pages. The sums then take one node at a time, read its pages as a stream,
and stay in that cache. Nodes also divide well among threads.
"""

from libc.string cimport memcpy, memset

from boostcore.engine.hist.accumulate cimport MOST_LANES, accumulate_page
from boostcore.engine.hist.router cimport MOST_BATCH_NODES, ROW_BITS, ROW_MASK
from boostcore.engine.runtime.buffers cimport release, reserve, reserve_array
from boostcore.engine.runtime.intrinsics cimport VECTOR_BYTES, prefetch


cdef extern from "transpose.h" nogil:
    size_t transposed_place(size_t row)
    void transpose_vectors(uint8_t* rows, const uint8_t* const* columns, Py_ssize_t row)

cdef extern from "openmp.h" nogil:
    int64_t fetch_and_add(int64_t* counter, int64_t amount)

cdef enum:
    TURNED_ROWS = 256  # at a time; columns are padded to whole multiples
    CLAIMED_PAGES = 8  # at a time, so that threads seldom meet at the counter
    LEAST_NODES = 12  # the sums of fewer nodes miss the cache too seldom to repay the copy
    LEAST_MEAN_CODES = 128  # and so do those of columns with fewer codes
    LEAST_LANES = 12  # a narrower group wastes too much of a staged row
    MOST_GROUPS = 8  # more are too many streams to read at once
    LEAST_NODE_ROWS = 256

# The listed rows' share of the table. Every row is turned, listed or not, so a small share does not
# repay that, and the copy of a large one would take too much memory.
cdef double LEAST_SHARE = 0.15, MOST_SHARE = 0.38


cdef bint suits_staging(
    Py_ssize_t n_columns, Py_ssize_t n_codes, Py_ssize_t n_nodes, Py_ssize_t n_rows, double share,
    Py_ssize_t parts,
) noexcept nogil:
    """Tell whether staging pays for nodes that have about this share of the rows."""
    cdef Py_ssize_t groups = (n_columns + MOST_LANES - 1) // MOST_LANES
    return (
        VECTOR_BYTES >= 32
        and 1 < groups <= MOST_GROUPS
        and n_columns >= LEAST_LANES * groups
        and n_codes >= LEAST_MEAN_CODES * n_columns
        and LEAST_NODES <= n_nodes < MOST_BATCH_NODES
        and LEAST_SHARE <= share <= MOST_SHARE
        and share * n_rows >= n_nodes * max(LEAST_NODE_ROWS, parts * PAGE_ROWS // 2)
    )


cdef bint open_stage(
    Stage* stage, Arena* arena, Py_ssize_t n_rows, Py_ssize_t parts
) noexcept nogil:
    """Make room for every row, as the share is only a guess. Unused pages take no memory."""
    cdef Py_ssize_t n_pages = n_rows // PAGE_ROWS + parts * (MOST_BATCH_NODES + CLAIMED_PAGES) + 1
    cdef size_t chain_bytes = parts * stage.n_nodes * sizeof(Chain)
    stage.page_bytes = PAGE_ROWS * (sizeof(int64_t) + stage.n_groups * STAGED_BYTES)
    stage.n_claimed = 0
    if stage.pages.capacity < <size_t> (n_pages * stage.page_bytes):
        release(&stage.pages)
    if not (
        reserve(&stage.pages, n_pages * stage.page_bytes, arena.team)
        and reserve_array(arena, &stage.next_pages, n_pages * sizeof(int32_t))
        and reserve_array(arena, &stage.chains, chain_bytes)
    ):
        return False
    memset(stage.chains, 0, chain_bytes)
    return True


cdef inline uint8_t* page_of(const Stage* stage, Py_ssize_t page) noexcept nogil:
    return <uint8_t*> stage.pages.data + page * stage.page_bytes


cdef void add_page(Stage* stage, Chain* chain, SparePages* spare) noexcept nogil:
    if spare.first == spare.stop:
        spare.first = fetch_and_add(&stage.n_claimed, CLAIMED_PAGES)
        spare.stop = spare.first + CLAIMED_PAGES
    if chain.count:
        stage.next_pages[chain.last] = spare.first
    else:
        chain.first = spare.first
    chain.last = stage.next_pages[spare.first] = spare.first
    spare.first += 1


cdef inline void turn_rows(const ColumnGroup* group, Py_ssize_t row, uint8_t* rows) noexcept nogil:
    cdef const uint8_t* columns[STAGED_BYTES]
    cdef Py_ssize_t lane, vector
    for lane in range(STAGED_BYTES):
        columns[lane] = group.codes[min(lane, group.n_lanes - 1)]
    for vector in range(TURNED_ROWS // VECTOR_BYTES):
        for lane in range(MOST_LANES if vector * VECTOR_BYTES % 64 == 0 else 0):
            prefetch(columns[lane] + row + vector * VECTOR_BYTES + TURNED_ROWS)
        transpose_vectors(
            rows + vector * VECTOR_BYTES * STAGED_BYTES, columns, row + vector * VECTOR_BYTES
        )


cdef void stage_rows(
    Stage* stage, Py_ssize_t part, SparePages* spare, const uint32_t* entries, Py_ssize_t count,
    Py_ssize_t first_row, const int64_t* row_sums,
) noexcept nogil:
    """Append some listed rows of a part, which begins at `first_row`, to their nodes' pages."""
    cdef const uint32_t* end = entries + count
    cdef Chain* chains = stage.chains + part * stage.n_nodes
    cdef uint8_t room[TURNED_ROWS * STAGED_BYTES + 64]
    cdef uint8_t* turned = room + (-<size_t> room) % 64
    cdef uint8_t* targets[TURNED_ROWS]
    cdef uint8_t* pages = page_of(stage, 0)
    cdef uint8_t* page
    cdef uint32_t places[TURNED_ROWS]
    cdef size_t row, start, place, offset, page_bytes = stage.page_bytes
    cdef Py_ssize_t i, group
    cdef Chain* chain
    row_sums += first_row
    while entries < end:
        start, count = (entries[0] & ROW_MASK) // TURNED_ROWS * TURNED_ROWS, 0
        while entries + count < end and (entries[count] & ROW_MASK) < start + TURNED_ROWS:
            row, chain = entries[count] & ROW_MASK, chains + (entries[count] >> ROW_BITS)
            place = <uint32_t> chain.count % PAGE_ROWS
            if place == 0:
                add_page(stage, chain, spare)
            chain.count += 1
            page = pages + chain.last * page_bytes
            prefetch(row_sums + row + TURNED_ROWS)
            prefetch(<int64_t*> page + place + 8)
            (<int64_t*> page)[place] = row_sums[row]
            targets[count] = page + PAGE_ROWS * sizeof(int64_t) + place * STAGED_BYTES
            count += 1
        for i in range(count):
            places[i] = transposed_place(entries[i] % TURNED_ROWS)
        for group in range(stage.n_groups):
            turn_rows(stage.groups + group, first_row + start, turned)
            offset = group * PAGE_ROWS * STAGED_BYTES
            for i in range(count):
                prefetch(targets[i] + offset + 64)
                memcpy(targets[i] + offset, turned + places[i], STAGED_BYTES)
        entries += count


cdef void sum_staged(
    int64_t* sums, const Stage* stage, Py_ssize_t group, const Chain* chain, Py_ssize_t start,
    Py_ssize_t stop,
) noexcept nogil:
    """Add a chain's rows from `start` up to `stop` to the sums of one group."""
    cdef Py_ssize_t offset = PAGE_ROWS * (sizeof(int64_t) + group * STAGED_BYTES)
    cdef Py_ssize_t page = chain.first, following
    while stop > 0:
        following = stage.next_pages[page]
        if start < PAGE_ROWS:
            accumulate_page(
                sums,
                stage.groups[group].n_lanes,
                <const int64_t*> page_of(stage, page) + start,
                page_of(stage, page) + offset + start * STAGED_BYTES,
                min(stop, <Py_ssize_t> PAGE_ROWS) - start,
                (following - page) * stage.page_bytes,
            )
        page, start, stop = following, max(0, start - PAGE_ROWS), stop - PAGE_ROWS
