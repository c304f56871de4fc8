"""What the grower asks of a split finder, and of the column blocks that it reads."""

from libc.stdint cimport uint8_t, uint32_t

from boostcore.engine.grow.slots cimport BYTE_SLOTS, Slots
from boostcore.engine.grow.state cimport bud
from boostcore.engine.runtime.buffers cimport reserve


cdef class Finder:
    """One way to route rows and to find splits. A method that returns False has failed the team.

    A search leaves its results in the growth's candidates, one per target and thread.
    """

    cdef bint search_root(self) noexcept nogil:
        """Start a tree whose rows are all in slot 0, and search its root if that is a target."""
        return False

    cdef bint advance(self, const int32_t* parents, Py_ssize_t count) noexcept nogil:
        """Send the parents' rows to their children's slots, and search the children."""
        return False

    cdef void forget(self, Py_ssize_t node) noexcept nogil:
        """Let go of what was kept for a node that will not be split."""

    cdef double threshold(self, const Split* split) noexcept nogil:
        """The value that a numeric split's bins stand for."""
        return 0.0

    cdef bint reserve_slots(self, Py_ssize_t count) noexcept nogil:
        """Make room for `count` slots in all, and widen the rows' slots if bytes will not do."""
        cdef Slots* slots = &self.growth.slots
        cdef Py_ssize_t row, n_rows = self.growth.statistics.n_rows
        cdef const uint8_t* narrow = <const uint8_t*> slots.bytes.data
        cdef uint32_t* wide
        if count > BYTE_SLOTS and not slots.wide:
            if not reserve(&slots.words, n_rows * 4, self.growth.team):
                return False
            wide = <uint32_t*> slots.words.data
            for row in range(n_rows):
                wide[row] = narrow[row]
            slots.wide = True
        return reserve(&self.growth.slot_nodes, count * 4, self.growth.team)

    cdef void give_slot(self, Py_ssize_t node, Py_ssize_t slot) noexcept nogil:
        bud(self.growth, node).slot = slot
        (<int32_t*> self.growth.slot_nodes.data)[slot] = node

    cdef void give_new_slot(self, Py_ssize_t node) noexcept nogil:
        self.give_slot(node, self.growth.slots.count)
        self.growth.slots.count += 1


cdef class Blocks:
    """A table prepared for one kind of finder. It is read-only, and any number may share it."""

    cdef Finder make_finder(self, size_t histogram_bytes):
        raise NotImplementedError
