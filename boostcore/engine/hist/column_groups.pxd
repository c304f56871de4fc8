from libc.stdint cimport int32_t

from boostcore.engine.hist.accumulate cimport ColumnGroup
from boostcore.engine.hist.layout cimport BinnedLayout

cdef Py_ssize_t plan_groups(
    const BinnedLayout* layout, const int32_t* places, int threads, ColumnGroup* groups
) noexcept nogil
