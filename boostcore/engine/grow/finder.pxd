from libc.stdint cimport int32_t

from boostcore.engine.grow.quantise cimport PreparedTree, SharedRoots
from boostcore.engine.grow.state cimport Growth
from boostcore.engine.split.candidate cimport Split


cdef class Finder:
    cdef Growth* growth
    cdef bint takes_narrow_sums
    cdef bint last_tie_wins  # whether the "scan_order" tie break applies without missing values

    cdef bint search_root(self) noexcept nogil
    cdef bint advance(self, const int32_t* parents, Py_ssize_t count) noexcept nogil
    cdef void forget(self, Py_ssize_t node) noexcept nogil
    cdef double threshold(self, const Split* split) noexcept nogil

    cdef bint reserve_slots(self, Py_ssize_t count) noexcept nogil
    cdef void give_slot(self, Py_ssize_t node, Py_ssize_t slot) noexcept nogil
    cdef void give_new_slot(self, Py_ssize_t node) noexcept nogil


cdef class Blocks:
    cdef readonly Py_ssize_t n_rows
    cdef readonly Py_ssize_t n_features
    cdef readonly Py_ssize_t n_values  # how many values a pass over all rows reads
    cdef readonly Py_ssize_t most_levels  # the number of categories of the feature that has most
    cdef readonly bint joins_clusters  # whether machines can add up their histograms
    cdef list memory  # the arrays that the layout points into

    cdef void* allocate(self, size_t size, make=*) except NULL
    cdef void prepare_for_few_rows(self, int threads) except *
    cdef bint shares_roots(self, Py_ssize_t count, int threads) noexcept nogil
    cdef bint sum_roots(
        self, PreparedTree* trees, Py_ssize_t count, SharedRoots* memory
    ) noexcept nogil
    cdef Finder make_finder(self, size_t histogram_bytes)
