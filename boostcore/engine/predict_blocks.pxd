from boostcore.engine.matrix cimport MatrixView
from boostcore.engine.predict_crowns cimport Crowns
from boostcore.engine.predict_steps cimport Results, Steps


cdef Crowns make_crowns(Steps steps)
cdef Py_ssize_t block_bytes(Steps steps, Crowns crowns) noexcept
cdef int predict_by_blocks(
    Steps steps, Crowns crowns, const MatrixView* matrix, const Results* results, int threads
) except -1
