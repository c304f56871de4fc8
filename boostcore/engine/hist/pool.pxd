# The memory pool of the histograms that are kept for subtraction: a free list for each size class,
# within a budget. A node that gets no memory only loses time, as both children are built from rows.

from libc.stdint cimport int64_t
from libc.stdlib cimport free, malloc

from boostcore.engine.runtime.buffers cimport SLACK

cdef enum:
    SIZE_CLASSES = 256
    HEADER_BYTES = 16


# The bookkeeping that precedes each histogram in memory.
cdef struct PoolHeader:
    PoolHeader* next_idle
    size_t size_class


# The free lists, and how many bytes have been and may be allocated.
cdef struct Pool:
    PoolHeader* idle[SIZE_CLASSES]
    size_t allocated
    size_t budget


cdef inline size_t class_bytes(size_t size_class) noexcept nogil:
    """Return the size of a class. There are four classes to each doubling."""
    return <size_t> (4 + size_class % 4) << (size_class // 4 + 6)


cdef inline void drain(Pool* pool) noexcept nogil:
    """Free the histograms that are not in use."""
    cdef PoolHeader* header
    cdef int size_class
    for size_class in range(SIZE_CLASSES):
        while pool.idle[size_class] != NULL:
            header = pool.idle[size_class]
            pool.idle[size_class] = header.next_idle
            pool.allocated -= class_bytes(size_class)
            free(header)


cdef inline int64_t* histogram_after(PoolHeader* header) noexcept nogil:
    return <int64_t*> (<char*> header + HEADER_BYTES)


cdef inline int64_t* borrow(Pool* pool, size_t size) noexcept nogil:
    """Return uninitialised memory, or NULL if the budget is spent."""
    cdef size_t size_class = 0
    cdef PoolHeader* header
    while class_bytes(size_class) < size:
        size_class += 1
    header = pool.idle[size_class]
    if header != NULL:
        pool.idle[size_class] = header.next_idle
        return histogram_after(header)
    size = class_bytes(size_class)
    if pool.allocated + size > pool.budget:
        drain(pool)
    if pool.allocated + size > pool.budget:
        return NULL
    header = <PoolHeader*> malloc(HEADER_BYTES + size + SLACK)
    if header == NULL:
        return NULL
    pool.allocated += size
    header.size_class = size_class
    return histogram_after(header)


cdef inline void give_back(Pool* pool, void* histogram) noexcept nogil:
    cdef PoolHeader* header
    if histogram != NULL:
        header = <PoolHeader*> (<char*> histogram - HEADER_BYTES)
        header.next_idle = pool.idle[header.size_class]
        pool.idle[header.size_class] = header
