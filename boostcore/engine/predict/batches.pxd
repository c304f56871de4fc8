from boostcore.engine.base.matrix cimport MatrixView
from boostcore.engine.predict.packed_nodes cimport PackedNodes, PackedView, Predictions
from boostcore.engine.predict.tree_tops cimport TreeTops


cdef TreeTops make_tree_tops(PackedNodes packed)
cdef Py_ssize_t block_bytes(const PackedView* packed, TreeTops tops) noexcept
cdef int predict_by_blocks(
    PackedNodes packed, TreeTops tops, const MatrixView* matrix, Predictions results, int threads
) except -1
