from boostcore.engine.grow.quantise cimport PreparedTree, SharedRoots
from boostcore.engine.hist.layout cimport BinnedLayout


cdef bint suits_shared_roots(
    const BinnedLayout* layout, Py_ssize_t count, int threads
) noexcept nogil
cdef bint build_roots(
    const BinnedLayout* layout, PreparedTree* trees, Py_ssize_t count, SharedRoots* memory
) noexcept nogil
