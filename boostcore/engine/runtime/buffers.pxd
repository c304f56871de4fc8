# Working memory that grows between passes and is kept from tree to tree, so that hot loops never
# allocate. A zeroed struct is an empty buffer.

from libc.stdint cimport uintptr_t
from libc.stdlib cimport calloc, free
from libc.string cimport memcpy

from boostcore.engine.runtime.threads cimport OUT_OF_MEMORY, Team, fail

cdef extern from "pages.h" nogil:
    void prefer_huge_pages(void* data, size_t bytes)

cdef enum:
    CACHE_LINE = 64
    SLACK = 1024  # bytes past the end that vector loops may touch


cdef struct Buffer:
    void* data  # aligned to a cache line
    void* allocation
    size_t capacity


cdef inline bint reserve(Buffer* buffer, size_t size, Team* team) noexcept nogil:
    """Make room for `size` bytes, or fail the team. Old content stays, and new room is zeroed."""
    cdef void* allocation
    cdef void* data
    if size <= buffer.capacity and buffer.data != NULL:
        return True
    size = max(size, buffer.capacity + buffer.capacity // 2)
    allocation = calloc(size + CACHE_LINE + SLACK, 1)
    if allocation == NULL:
        fail(team, OUT_OF_MEMORY)
        return False
    prefer_huge_pages(allocation, size)
    data = <void*> ((<uintptr_t> allocation + CACHE_LINE - 1) // CACHE_LINE * CACHE_LINE)
    if buffer.capacity:
        memcpy(data, buffer.data, buffer.capacity)
    free(buffer.allocation)
    buffer.data = data
    buffer.allocation = allocation
    buffer.capacity = size
    return True


cdef inline void release(Buffer* buffer) noexcept nogil:
    free(buffer.allocation)
    buffer.data = buffer.allocation = NULL
    buffer.capacity = 0


cdef struct ThreadBuffers:
    Buffer buffer
    size_t stride


cdef inline bint reserve_per_thread(ThreadBuffers* each, size_t size, Team* team) noexcept nogil:
    """Give each of the team's threads `size` bytes that share no cache line with another's."""
    each.stride = (size + SLACK + CACHE_LINE - 1) // CACHE_LINE * CACHE_LINE
    return reserve(&each.buffer, each.stride * team.threads, team)


cdef inline void* thread_buffer(const ThreadBuffers* each, Py_ssize_t thread) noexcept nogil:
    return <char*> each.buffer.data + each.stride * thread
