from libc.stdint cimport int32_t, uint16_t, uint32_t

from boostcore.engine.base.matrix cimport Column, MatrixView
from boostcore.engine.grow.state cimport Growth
from boostcore.engine.runtime.buffers cimport Buffer

# The states of a slot whose node this pass does not split.
cdef enum:
    WAITING = -1
    FINISHED = -2


cdef struct ValueRoute:
    Column column  # unless the matrix is sparse
    double threshold
    const uint16_t* categories  # ascending
    int32_t category_count
    int32_t feature
    bint missing_goes_left
    uint32_t targets[2]  # the slots of the right and the left child


cdef struct ValueRouter:
    Growth* growth
    const MatrixView* matrix
    Buffer routes
    Py_ssize_t n_routes
    Buffer slot_routes  # int32 per slot: a route's number, or a state
    Buffer feature_marks
    bint at_root
    Py_ssize_t parts
    Buffer live_rows  # int32; a part's begin at its first row
    Buffer live_counts  # per part


cdef inline bint goes_left(const ValueRoute* route, double value) noexcept nogil:
    cdef int32_t half, low = 0, size = route.category_count
    if size == 0:
        return (value <= route.threshold) | ((value != value) & route.missing_goes_left)
    while size > 1:
        half = size >> 1
        low += half if route.categories[low + half] <= value else 0
        size -= half
    return (route.categories[low] == value) | ((value != value) & route.missing_goes_left)


cdef bint route_by_value(ValueRouter* router) noexcept nogil
cdef void release_value_router(ValueRouter* router) noexcept nogil
