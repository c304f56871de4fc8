from boostcore.engine.base.matrix cimport MatrixView
from boostcore.engine.predict.packed_nodes cimport Results, Steps
from boostcore.engine.predict.tree_tops cimport Crowns


cdef Crowns make_crowns(Steps steps)
cdef Py_ssize_t block_bytes(Steps steps, Crowns crowns) noexcept
cdef int predict_by_blocks(
    Steps steps, Crowns crowns, const MatrixView* matrix, const Results* results, int threads
) except -1
