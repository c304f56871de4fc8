from libc.stdint cimport uint32_t

from boostcore.engine.exact.layout cimport Run


# Which rows leave a run: those whose mark is one of `count` from `least` on.
cdef struct Marks:
    const void* by_row
    bint wide  # uint32, not bytes
    uint32_t least
    uint32_t count


cdef void partition_run(
    const Run* run,
    const uint32_t* entries,
    const Marks* marks,
    uint32_t* stayers,
    uint32_t* leavers,
    Run* halves,
) noexcept nogil
