"""A stable least-significant-digit radix sort that skips the bits in which no two keys differ.

Values that came from float32 or from small integers differ in few bits, and take few passes.
"""

from libc.stdint cimport uint32_t
from libc.string cimport memset

from boostcore.engine.runtime.threads cimport keep_going

cdef enum:
    FEW_ITEMS = 48  # up to this many, insertion sort is quicker
    MOST_BITS = 12  # in a digit; more buckets than that would not fit in the cache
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
