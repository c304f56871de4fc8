from libc.stdint cimport int32_t, uint8_t, uint16_t, uint32_t

from boostcore.engine.base.matrix cimport Column, MatrixView
from boostcore.engine.exact.layout cimport SortedLayout
from boostcore.engine.exact.scan cimport RowFilter
from boostcore.engine.grow.finder cimport Finder
from boostcore.engine.grow.state cimport Growth
from boostcore.engine.split.candidate cimport Split


# One split as a test on a feature's values, and the slots to which it sends the rows.
cdef struct ValueRoute:
    const Split* split
    Column column  # unless the matrix is sparse
    double threshold
    const uint16_t* categories  # ascending
    int32_t category_count
    int32_t feature
    bint missing_goes_left
    uint32_t child_slots[2]  # of the right child, then of the left


# The routes of one pass, and the rows that may still need routing.
cdef struct ValueRouter:
    Growth* growth
    const MatrixView* matrix
    ValueRoute* routes
    Py_ssize_t n_routes
    int32_t* slot_routes  # per slot: a route's number, WAITING or FINISHED
    uint8_t* feature_marks  # per sparse feature: whether this pass has visited it
    bint at_root
    Py_ssize_t parts
    int32_t* live_rows  # each part's list begins at the index of its first row
    Py_ssize_t* live_counts  # per part


cdef inline bint goes_left(const ValueRoute* route, double value) noexcept nogil:
    cdef int32_t half, low = 0, size = route.category_count
    if size == 0:
        return (value <= route.threshold) | ((value != value) & route.missing_goes_left)
    while size > 1:
        half = size >> 1
        low += half if route.categories[low + half] <= value else 0
        size -= half
    return (route.categories[low] == value) | ((value != value) & route.missing_goes_left)


cdef class BaseExactFinder(Finder):
    cdef object owner  # keeps the layout alive
    cdef const SortedLayout* layout
    cdef ValueRouter router
    cdef RowFilter moved  # selects the rows that have just left their parent's slot

    cdef void attach(self, owner, const SortedLayout* layout) noexcept
    cdef bint start_routing(self) noexcept nogil
    cdef bint route(self, const int32_t* parents, Py_ssize_t count) noexcept nogil
    cdef bint search_nodes(self) noexcept nogil
    cdef double value_of(self, int32_t row, int32_t feature) noexcept nogil
    cdef void set_state(self, Py_ssize_t node, int32_t state) noexcept nogil
    cdef void plan_route(self, Py_ssize_t node, Py_ssize_t number) noexcept nogil
