from libc.stdint cimport int32_t

from boostcore.engine.exact.layout cimport SortedLayout
from boostcore.engine.exact.partition cimport Marks
from boostcore.engine.exact.routing cimport ValueRouter
from boostcore.engine.grow.finder cimport Finder


cdef class ValueFinder(Finder):
    cdef object owner  # of the layout
    cdef const SortedLayout* layout
    cdef ValueRouter router
    cdef Marks marks  # the rows that have just left their parent's slot

    cdef void attach(self, owner, const SortedLayout* layout) noexcept
    cdef bint start_routing(self) noexcept nogil
    cdef bint route(self, const int32_t* parents, Py_ssize_t count) noexcept nogil
    cdef bint search_children(self) noexcept nogil
    cdef double value_of(self, int32_t row, int32_t feature) noexcept nogil
    cdef void set_state(self, Py_ssize_t node, int32_t state) noexcept nogil
    cdef void plan_route(self, Py_ssize_t node, Py_ssize_t number) noexcept nogil
