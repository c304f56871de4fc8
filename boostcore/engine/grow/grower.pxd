from libc.stdint cimport int32_t, int64_t, uint64_t

from boostcore.engine.grow.finder cimport Finder
from boostcore.engine.grow.quantise cimport RowValues
from boostcore.engine.grow.state cimport Growth, Target
from boostcore.engine.runtime.buffers cimport Buffer
from boostcore.engine.runtime.threads cimport Team
from boostcore.engine.split.gain cimport Penalty


# The settings that are given in real units, or that the finder does not need.
cdef struct Limits:
    Penalty penalty
    Py_ssize_t width
    Py_ssize_t max_leaves
    bint best_first
    bint narrow_sums
    double min_child_hessian
    int64_t min_child_rows
    int64_t min_split_rows
    double min_gain


cdef class Grower:
    cdef Growth growth
    cdef Finder finder
    cdef Limits limits
    cdef double min_gain  # in the cells' units
    cdef double min_split_hessian
    cdef Buffer chosen
    cdef Buffer queue
    cdef Buffer doubts
    cdef tuple constraints  # the arrays that `growth` points into

    cdef bint grow(self, RowValues values, uint64_t key, Team* team) noexcept nogil
    cdef bint start_tree(self, RowValues values, uint64_t key) noexcept nogil
    cdef bint reserve_nodes(self, Py_ssize_t count) noexcept nogil
    cdef void add_node(self, Py_ssize_t parent, uint64_t key) noexcept nogil
    cdef void constrain(self, Py_ssize_t parent) noexcept nogil
    cdef Target make_target(self, Py_ssize_t node) noexcept nogil
    cdef bint deserves_search(self, Py_ssize_t node) noexcept nogil
    cdef bint open_targets(self, Py_ssize_t first_node) noexcept nogil
    cdef bint close_targets(self) noexcept nogil
    cdef bint settle_doubts(self) noexcept nogil
    cdef Py_ssize_t choose_all(self) noexcept nogil
    cdef Py_ssize_t choose_within_limit(self) noexcept nogil
    cdef Py_ssize_t play_queue(self, double* cutoff) noexcept nogil
