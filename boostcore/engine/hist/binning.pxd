from boostcore.engine.base.matrix cimport MatrixView
from boostcore.engine.hist.layout cimport BinnedLayout
from boostcore.engine.runtime.threads cimport Team

cdef int bin_matrix(BinnedLayout* layout, const MatrixView* matrix, Team* team) except -1
