# Stored histograms, recycled by size within a budget. A node that gets none loses nothing but
# time: both of its children are then summed from their rows.

from libc.stdlib cimport free, malloc

from boostcore.engine.runtime.buffers cimport SLACK

cdef enum:
    SIZE_CLASSES = 256
    HEADER_BYTES = 16


cdef struct Header:
    Header* next_idle
    size_t size_class


cdef struct Pool:
    Header* idle[SIZE_CLASSES]
    size_t allocated
    size_t budget


cdef inline size_t class_bytes(size_t size_class) noexcept nogil:
    """Four sizes to each doubling."""
    return <size_t> (4 + size_class % 4) << (size_class // 4 + 6)


cdef inline void drain(Pool* pool) noexcept nogil:
    """Free the histograms that are not in use."""
    cdef Header* header
    cdef int size_class
    for size_class in range(SIZE_CLASSES):
        while pool.idle[size_class] != NULL:
            header = pool.idle[size_class]
            pool.idle[size_class] = header.next_idle
            pool.allocated -= class_bytes(size_class)
            free(header)


cdef inline void* borrow(Pool* pool, size_t size) noexcept nogil:
    """Uninitialised memory, or NULL if the budget is spent."""
    cdef size_t size_class = 0
    cdef Header* header
    while class_bytes(size_class) < size:
        size_class += 1
    header = pool.idle[size_class]
    if header != NULL:
        pool.idle[size_class] = header.next_idle
        return <char*> header + HEADER_BYTES
    size = class_bytes(size_class)
    if pool.allocated + size > pool.budget:
        drain(pool)
    if pool.allocated + size > pool.budget:
        return NULL
    header = <Header*> malloc(HEADER_BYTES + size + SLACK)
    if header == NULL:
        return NULL
    pool.allocated += size
    header.size_class = size_class
    return <char*> header + HEADER_BYTES


cdef inline void give_back(Pool* pool, void* histogram) noexcept nogil:
    cdef Header* header
    if histogram != NULL:
        header = <Header*> (<char*> histogram - HEADER_BYTES)
        header.next_idle = pool.idle[header.size_class]
        pool.idle[header.size_class] = header
