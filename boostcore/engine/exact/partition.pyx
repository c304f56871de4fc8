# build: per SIMD level
"""Dividing a node's sorted entries between its children, so that nothing is ever sorted again.

The division is stable. An entry's "value changed" bit must also take in the bits of the entries
that went to the other child since its own child's last one.
"""

from libc.stdint cimport uint8_t

from boostcore.engine.exact.layout cimport PIECES
from boostcore.engine.grow.slots cimport Slot
from boostcore.engine.runtime.intrinsics cimport divide_vectors, prepare_kernels

cdef enum:
    TILE_ENTRIES = 512

prepare_kernels()


cdef inline void divide(
    const Slot* by_row, Marks marks, const uint32_t* entries, Py_ssize_t count, uint32_t** ends
) noexcept nogil:
    cdef uint8_t leaves[TILE_ENTRIES]
    cdef uint32_t changed[2]
    cdef uint32_t* stayer
    cdef uint32_t* leaver
    cdef uint32_t entry, side, stayer_changed, leaver_changed
    cdef Py_ssize_t i, size, done
    changed[0] = changed[1] = 0
    while count:
        size = min(count, <Py_ssize_t> TILE_ENTRIES)
        # A loop of its own lets the scattered reads overlap.
        for i in range(size):
            leaves[i] = <uint32_t> (by_row[entries[i] >> 1] - marks.least) < marks.count
        done = divide_vectors(entries, leaves, size, ends, changed)
        stayer, leaver = ends[0], ends[1]
        stayer_changed, leaver_changed = changed[0], changed[1]
        for i in range(done, size):
            entry, side = entries[i], leaves[i]
            stayer[0] = entry | stayer_changed
            leaver[0] = entry | leaver_changed
            stayer_changed = (stayer_changed | entry) & side
            leaver_changed = (leaver_changed | entry) & (side ^ 1)
            stayer += side ^ 1
            leaver += side
        ends[0], ends[1] = stayer, leaver
        changed[0], changed[1] = stayer_changed, leaver_changed
        entries += size
        count -= size


cdef void partition_run(
    const Run* run,
    const uint32_t* entries,
    const Marks* marks,
    uint32_t* stayers,
    uint32_t* leavers,
    Run* halves,
) noexcept nogil:
    """Copy a run's entries to two places, and count each half's pieces.

    Each place needs room for the whole run. One of them may be the run itself.
    """
    cdef uint32_t* ends[2]
    cdef Py_ssize_t piece, count
    ends[0], ends[1] = stayers, leavers
    for piece in range(PIECES):
        count = run.counts[piece]
        stayers = ends[0]
        if count and marks.wide:
            divide(<const uint32_t*> marks.by_row, marks[0], entries, count, ends)
        elif count:
            divide(<const uint8_t*> marks.by_row, marks[0], entries, count, ends)
        halves[0].counts[piece] = ends[0] - stayers
        halves[1].counts[piece] = count - (ends[0] - stayers)
        entries += count
