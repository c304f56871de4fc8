from boostcore.engine.base.matrix cimport MatrixView
from boostcore.engine.predict.packed_nodes cimport Results, Steps


cdef int predict_by_rows(
    Steps steps, const MatrixView* matrix, const Results* results, int threads
) except -1
