# Working memory that grows between passes and is kept from tree to tree, so that hot loops never
# allocate. A `Buffer` is one untyped allocation. An `Arena` owns many, and hands each out through a
# typed pointer. A zeroed struct of either kind is empty.

from libc.stdint cimport int64_t, uintptr_t
from libc.stdlib cimport calloc, free
from libc.string cimport memcpy

from boostcore.engine.runtime.threads cimport OUT_OF_MEMORY, Team, fail

cdef extern from "pages.h" nogil:
    void prefer_huge_pages(void* data, size_t bytes)

cdef enum:
    CACHE_LINE = 64
    SLACK = 1024  # bytes past the end that vector loops may touch
    ARENA_ARRAYS = 64  # one more fails as OUT_OF_MEMORY; a grower and its finder use up to 45


# A block of memory that can grow.
cdef struct Buffer:
    void* data  # aligned to a cache line
    void* allocation
    size_t capacity  # in bytes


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


# A buffer that is cut into one piece per thread, `stride` bytes apart.
cdef struct ThreadBuffers:
    Buffer buffer
    size_t stride


cdef inline size_t thread_stride(size_t size) noexcept nogil:
    return (size + SLACK + CACHE_LINE - 1) // CACHE_LINE * CACHE_LINE


cdef inline bint reserve_per_thread(ThreadBuffers* each, size_t size, Team* team) noexcept nogil:
    """Give each of the team's threads `size` bytes that share no cache line with another's."""
    each.stride = thread_stride(size)
    return reserve(&each.buffer, each.stride * team.threads, team)


cdef inline void* thread_buffer(const ThreadBuffers* each, Py_ssize_t thread) noexcept nogil:
    return <char*> each.buffer.data + each.stride * thread


cdef inline int64_t* thread_words(const ThreadBuffers* each, Py_ssize_t thread) noexcept nogil:
    return <int64_t*> thread_buffer(each, thread)


# The owner of some arrays that grow independently and are freed together.
cdef struct Arena:
    Team* team  # the one to fail if memory runs out; set it anew in each call from Python
    size_t count  # of the buffers in use
    Buffer buffers[ARENA_ARRAYS]


cdef inline bint reserve_array(Arena* arena, void* pointer, size_t size) noexcept nogil:
    """Do as `reserve` does for an array, given the address of its typed pointer, which starts NULL.

    The word before an array holds the index of its buffer. So the pointer may be swapped with
    another of this arena's, but never advanced. Copies of it go stale when the array grows.
    """
    cdef size_t** array = <size_t**> pointer
    cdef size_t index = arena.count if array[0] == NULL else (array[0] - 1)[0]
    if index == ARENA_ARRAYS:
        fail(arena.team, OUT_OF_MEMORY)
        return False
    if not reserve(arena.buffers + index, CACHE_LINE + size, arena.team):
        return False
    arena.count = max(arena.count, index + 1)
    array[0] = <size_t*> (<char*> arena.buffers[index].data + CACHE_LINE)
    (array[0] - 1)[0] = index
    return True


cdef inline bint reserve_scratch(Arena* arena, ThreadBuffers* each, size_t size) noexcept nogil:
    """Do as `reserve_per_thread` does, with memory that the arena owns."""
    each.stride = thread_stride(size)
    return reserve_array(arena, &each.buffer.data, each.stride * arena.team.threads)


cdef inline void release_arena(Arena* arena) noexcept nogil:
    cdef size_t index
    for index in range(arena.count):
        release(arena.buffers + index)
