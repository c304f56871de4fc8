from boostcore.engine.hist.layout cimport BinnedLayout

cdef object bundle_columns(BinnedLayout* layout)
