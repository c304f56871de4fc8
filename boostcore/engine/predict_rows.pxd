from boostcore.engine.matrix cimport MatrixView
from boostcore.engine.predict_steps cimport Results, Steps


cdef int predict_by_rows(
    Steps steps, const MatrixView* matrix, const Results* results, int threads
) except -1
