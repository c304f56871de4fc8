from libc.stdint cimport int32_t, int64_t, uint8_t

from boostcore.engine.grow.slots cimport Slots
from boostcore.engine.runtime.buffers cimport Buffer, ThreadBuffers
from boostcore.engine.runtime.threads cimport Team
from boostcore.engine.split.gradient_sums cimport CellFormat


# What a boosting loop hands over for one tree.
cdef struct RowValues:
    const double* gradients  # (width, rows), or NULL where `labels` stands for them
    const int32_t* labels  # an output's gradient is -hessian in the rows of its class, else 0
    const double* hessians  # NULL: 1 in every row
    const uint8_t* active  # rows marked 0 are routed but not counted; NULL: none is
    bint reports_rows  # if not, the rows that are not counted need not be routed either


cdef struct Statistics:
    RowValues values
    Py_ssize_t n_rows
    CellFormat format  # of `cells` and `total`
    CellFormat precise  # the wide format for the same rows
    Buffer cells  # one per row
    Buffer total
    Buffer measures
    ThreadBuffers sums
    Py_ssize_t parts
    const Slots* slots


cdef bint quantise(
    Statistics* statistics, Py_ssize_t width, bint counted, bint may_narrow, Team* team
) noexcept nogil
cdef const int64_t* sum_by_slot(
    Statistics* statistics, const Slots* slots, Team* team
) noexcept nogil
cdef void release_statistics(Statistics* statistics) noexcept nogil
