"""The interfaces between the grower and a split finder, and the columns that a finder reads."""

cimport numpy as cnp
from libc.stdint cimport uint8_t, uint32_t

from boostcore.engine.grow.slots cimport BYTE_SLOTS
from boostcore.engine.runtime.buffers cimport CACHE_LINE, reserve_array
from boostcore.engine.runtime.threads cimport Range, count_parts, part_range, run_tasks

import numpy as np

cnp.import_array()


cdef void widen_part(void* context, Py_ssize_t part, int thread) noexcept nogil:
    cdef const Growth* growth = <const Growth*> context
    cdef Py_ssize_t row, n_rows = growth.quantised.n_rows
    cdef Range rows = part_range(n_rows, count_parts(growth.team, n_rows), part)
    cdef const uint8_t* small = growth.slots.small
    cdef uint32_t* large = growth.slots.large
    for row in range(rows.start, rows.stop):
        large[row] = small[row]


cdef class Finder:
    """One way to route rows and to find splits. A method that returns False has failed the team.

    A search leaves each thread's best split for each searched node in `growth.candidates`.
    """

    cdef bint search_root(self) noexcept nogil:
        """Start a tree whose rows are all in slot 0, and search the root if the grower asks."""
        return False

    cdef bint advance(self, const int32_t* parents, Py_ssize_t count) noexcept nogil:
        """Send the parents' rows to their children's slots, and search the children."""
        return False

    cdef void forget(self, Py_ssize_t node) noexcept nogil:
        """Free whatever was kept for a node that will not be split."""

    cdef double threshold(self, const Split* split) noexcept nogil:
        """Return the feature value that a numeric split's bins stand for."""
        return 0.0

    cdef bint reserve_slots(self, Py_ssize_t count) noexcept nogil:
        """Make room for `count` slots. Past 256, widen each row's slot from one byte to four."""
        cdef Growth* growth = self.growth
        cdef Py_ssize_t n_rows = growth.quantised.n_rows
        if count > BYTE_SLOTS and not growth.slots.is_large:
            if not reserve_array(&growth.arena, &growth.slots.large, n_rows * sizeof(uint32_t)):
                return False
            if not run_tasks(growth.team, widen_part, growth, count_parts(growth.team, n_rows)):
                return False
            growth.slots.is_large = True
        return reserve_array(&growth.arena, &growth.slot_nodes, count * sizeof(int32_t))

    cdef void give_slot(self, Py_ssize_t node, Py_ssize_t slot) noexcept nogil:
        self.growth.nodes[node].slot = slot
        self.growth.slot_nodes[slot] = node

    cdef void give_new_slot(self, Py_ssize_t node) noexcept nogil:
        self.give_slot(node, self.growth.slots.count)
        self.growth.slots.count += 1


cdef class Blocks:
    """A table's columns, prepared for one kind of finder. They are read-only and can be shared."""

    def __cinit__(self):
        self.memory = []

    cdef void* allocate(self, size_t size, make=np.zeros) except NULL:
        """Return memory from `make`, aligned to a cache line, that lives as long as the blocks."""
        memory = make(size + 2 * CACHE_LINE, np.uint8)
        self.memory.append(memory)
        cdef char* data = <char*> cnp.PyArray_DATA(memory)
        return data + CACHE_LINE - <size_t> data % CACHE_LINE

    cdef void prepare_for_few_rows(self, int threads) except *:
        """Get ready for many passes that each read a few scattered rows."""

    cdef bint shares_roots(self, Py_ssize_t count, int threads) noexcept nogil:
        """Tell whether `sum_roots` pays for so many trees."""
        return False

    cdef bint sum_roots(
        self, PreparedTree* trees, Py_ssize_t count, SharedRoots* memory
    ) noexcept nogil:
        """Build the root histograms of some of the trees in one pass."""
        return True

    cdef Finder make_finder(self, size_t histogram_bytes):
        raise NotImplementedError
