from boostcore.engine.base.matrix cimport MatrixView
from boostcore.engine.predict.packed_nodes cimport PackedNodes, PackedView, Predictions
from boostcore.engine.predict.tree_heaps cimport TreeHeaps, TreeHeapsView


cdef TreeHeaps make_tree_heaps(PackedNodes packed)
cdef int predict_by_rows(
    const PackedView* packed,
    const TreeHeapsView* heaps,
    const MatrixView* matrix,
    const Predictions* results,
    int threads,
) except -1
