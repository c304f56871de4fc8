"""Two stable radix sorts.

`sort_by_key` starts from the least significant digit, and skips the bits in which no two keys
differ. Values that came from float32 or from small integers differ in few bits, and take few
passes. `sort_by_leading_bits` is for keys of full precision that fit in the cache.
"""

from libc.stdint cimport uint32_t
from libc.string cimport memset

from boostcore.engine.runtime.threads cimport keep_going

cdef enum:
    FEW_ITEMS = 48  # up to this many, insertion sort is quicker
    MOST_BITS = 12  # in a digit; more buckets than that would not fit in the cache
    CROWDED_CELL = 24  # a cell with more items is cut again
    AHEAD = 8  # the digits that are read at a time


cdef void insertion_sort(Keyed* items, Py_ssize_t count) noexcept nogil:
    cdef Py_ssize_t i, place
    cdef Keyed item
    for i in range(1, count):
        item = items[i]
        place = i
        while place > 0 and items[place - 1].key > item.key:
            items[place] = items[place - 1]
            place -= 1
        items[place] = item


cdef void sort_digit(
    const Keyed* items, Keyed* output, Py_ssize_t count, int shift, int bits
) noexcept nogil:
    cdef uint32_t places[1 << MOST_BITS]
    cdef size_t ahead[AHEAD]
    cdef uint64_t mask = (1 << bits) - 1
    cdef uint32_t size, place = 0
    cdef Py_ssize_t i, lane, whole = count // AHEAD
    memset(places, 0, 4 << bits)
    # Digits are read several at a time, ahead of the stores whose addresses they give.
    for i in range(whole):
        for lane in range(AHEAD):
            ahead[lane] = (items[i * AHEAD + lane].key >> shift) & mask
        for lane in range(AHEAD):
            places[ahead[lane]] += 1
    for i in range(whole * AHEAD, count):
        places[(items[i].key >> shift) & mask] += 1
    for i in range(1 << bits):
        size = places[i]
        places[i] = place
        place += size
    for i in range(whole):
        for lane in range(AHEAD):
            ahead[lane] = (items[i * AHEAD + lane].key >> shift) & mask
        for lane in range(AHEAD):
            place = places[ahead[lane]]
            places[ahead[lane]] = place + 1
            ahead[lane] = place
        for lane in range(AHEAD):
            output[ahead[lane]] = items[i * AHEAD + lane]
    for i in range(whole * AHEAD, count):
        output[places[(items[i].key >> shift) & mask]] = items[i]
        places[(items[i].key >> shift) & mask] += 1


cdef Keyed* sort_by_key(
    Keyed* items, Keyed* spare, Py_ssize_t count, Team* team=NULL, int thread=0
) noexcept nogil:
    """Sort, with `spare` as room for as many items. Returns the one that holds the result.

    If the team stops, every item is still there, but not in order.
    """
    cdef uint64_t differing = 0
    cdef int low = 0, high = 64, bits, passes, most = MOST_BITS if count >> MOST_BITS else 8
    cdef Py_ssize_t i
    if count <= FEW_ITEMS:
        insertion_sort(items, count)
        return items
    for i in range(count):
        differing |= items[i].key ^ items[0].key
    while differing and (team == NULL or keep_going(team, thread)):
        while not (differing >> low) & 1:
            low += 1
        while not (differing >> (high - 1)) & 1:
            high -= 1
        passes = (high - low + most - 1) // most
        bits = (high - low + passes - 1) // passes
        sort_digit(items, spare, count, low, bits)
        items, spare = spare, items
        differing &= ~(((<uint64_t> 1 << bits) - 1) << low)
    return items


cdef Py_ssize_t spread(
    const Keyed* items, Keyed* output, Py_ssize_t count, uint64_t low, int shift, int bits
) noexcept nogil:
    """Order items by their cells, `(key - low) >> shift`, and return the fullest cell's size."""
    cdef uint32_t places[1 << MOST_BITS]
    cdef uint32_t size, place = 0, fullest = 0
    cdef Py_ssize_t i
    cdef size_t cell
    memset(places, 0, 4 << bits)
    for i in range(count):
        places[(items[i].key - low) >> shift] += 1
    for i in range(1 << bits):
        size = places[i]
        places[i] = place
        place += size
        fullest = max(fullest, size)
    for i in range(count):
        cell = (items[i].key - low) >> shift
        place = places[cell]
        places[cell] = place + 1
        output[place] = items[i]
    return fullest


cdef void copy_bubbling(const Keyed* items, Keyed* output, Py_ssize_t count) noexcept nogil:
    """Copy through one pass of a bubble sort, which orders the cells of two without a branch."""
    cdef uint64_t key, held_key = items[0].key
    cdef int64_t traded, held_payload = items[0].payload
    cdef Py_ssize_t i
    for i in range(1, count):
        key = items[i].key
        traded = (held_payload ^ items[i].payload) & -<int64_t> (key < held_key)
        output[i - 1].key, output[i - 1].payload = min(key, held_key), held_payload ^ traded
        held_key, held_payload = max(key, held_key), items[i].payload ^ traded
    output[count - 1] = Keyed(held_key, held_payload)


cdef void sort_by_leading_bits(Keyed* items, Keyed* spare, Py_ssize_t count) noexcept nogil:
    """Sort in place, with `spare` as room for as many items.

    The keys' range is cut into about as many cells as there are items, so that one counting pass
    leaves little for an insertion sort to do.
    """
    cdef uint64_t low = <uint64_t> -1, high = 0, cell
    cdef Py_ssize_t i, fullest, start = 0
    cdef int shift = 0, bits = 1
    if count <= CROWDED_CELL:
        insertion_sort(items, count)
        return
    for i in range(count):
        low, high = min(low, items[i].key), max(high, items[i].key)
    if low == high:
        return
    while bits < MOST_BITS and count >> bits:
        bits += 1
    while (high - low) >> shift >> bits:
        shift += 1
    fullest = spread(items, spare, count, low, shift, bits)
    copy_bubbling(spare, items, count)
    while fullest > CROWDED_CELL and start + CROWDED_CELL < count:
        cell = (items[start].key - low) >> shift
        i = start + 1
        if (items[start + CROWDED_CELL].key - low) >> shift == cell:
            while i < count and (items[i].key - low) >> shift == cell:
                i += 1
            sort_by_leading_bits(items + start, spare, i - start)
        start = i
    insertion_sort(items, count)
