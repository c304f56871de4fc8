# The memory pool of the histograms that are kept for subtraction: a free list for each size class,
# within a budget. A node that gets no memory only loses time, as both children are built from rows.

from libc.stdint cimport int64_t, uintptr_t
from libc.stdlib cimport free, malloc

from boostcore.engine.runtime.buffers cimport CACHE_LINE, SLACK

cdef enum:
    SIZE_CLASSES = 256


# The bookkeeping that precedes each histogram in memory.
cdef struct PoolHeader:
    PoolHeader* next_idle
    size_t size_class
    void* allocation  # it begins a little earlier, so that the histogram starts a cache line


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
            free(header.allocation)


cdef inline int64_t* histogram_after(PoolHeader* header) noexcept nogil:
    return <int64_t*> (header + 1)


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
    cdef char* allocation = <char*> malloc(2 * CACHE_LINE + size + SLACK)
    if allocation == NULL:
        return NULL
    header = <PoolHeader*> (allocation + 2 * CACHE_LINE - <uintptr_t> allocation % CACHE_LINE) - 1
    header.allocation = allocation
    pool.allocated += size
    header.size_class = size_class
    return histogram_after(header)


cdef inline void give_back(Pool* pool, void* histogram) noexcept nogil:
    cdef PoolHeader* header
    if histogram != NULL:
        header = <PoolHeader*> histogram - 1
        header.next_idle = pool.idle[header.size_class]
        pool.idle[header.size_class] = header
