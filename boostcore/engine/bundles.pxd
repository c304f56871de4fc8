from boostcore.engine.layout cimport BinnedLayout

cdef object bundle_columns(BinnedLayout* layout)
