from boostcore.engine.layout cimport BinnedLayout
from boostcore.engine.matrix cimport MatrixView
from boostcore.engine.threads cimport Team

cdef int bin_matrix(BinnedLayout* layout, const MatrixView* matrix, Team* team) except -1
