from libc.stdint cimport int32_t, uint8_t, uint32_t

from boostcore.engine.grow.state cimport Growth
from boostcore.engine.hist.layout cimport BinnedLayout
from boostcore.engine.runtime.buffers cimport Buffer

cdef enum:
    ROW_BITS = 24  # a list entry is its node's index in the batch, then the row within its part
    ROW_MASK = (1 << ROW_BITS) - 1
    MOST_BATCH_NODES = 255


# What happens to the rows of one slot. A row moves when its code is at most `span` past `low`,
# counting round the end of the code type, and is in the set.
cdef struct Route:
    const uint8_t* codes
    const uint8_t* set
    uint32_t targets[2]  # the slots of the rows that stay, and of those that move
    uint32_t low
    uint32_t span
    uint32_t code_mask
    uint32_t set_mask  # 0 where the range alone decides
    uint32_t set_size  # in bytes
    uint32_t code_bytes  # 0 where there is no column to read
    int32_t sparse_feature  # or -1; its rows move to `sparse_target` before the others are routed
    uint32_t sparse_target
    uint32_t moves_right
    float share  # of the hessians, which stands in for that of the rows


cdef struct Router:
    Growth* growth
    const BinnedLayout* layout
    Buffer routes  # per slot
    Py_ssize_t n_routes
    Buffer sets
    Buffer split_slots  # int32: the slots that this pass splits
    Py_ssize_t n_splits
    Buffer sparse_features  # int32: those that the splits test, each once
    Py_ssize_t n_sparse_features
    Buffer feature_marks
    Buffer trial_counts
    # So many of the splits, from the first, take a vector pass each. The others go row by row.
    Py_ssize_t n_vector_splits
    Buffer picked  # a bit per slot: whether it is one of those others
    bint picks  # whether their rows are picked out, or else every row looks its route up
    # The rows in slots from `first_listed` on are listed, by part and then by batch.
    Py_ssize_t first_listed
    Py_ssize_t n_listed
    Py_ssize_t batch_nodes
    Py_ssize_t n_batches
    Py_ssize_t parts
    Buffer entries  # uint32; a part's begin at its first row
    Buffer offsets  # uint32 (parts, batches + 2)


cdef inline Route* route_of(const Router* router, Py_ssize_t slot) noexcept nogil:
    return <Route*> router.routes.data + slot


cdef inline uint32_t* offsets_of(const Router* router, Py_ssize_t part) noexcept nogil:
    return <uint32_t*> router.offsets.data + part * (router.n_batches + 2)


cdef bint plan_routes(Router* router, const int32_t* parents, Py_ssize_t count) noexcept nogil
cdef bint route_and_list(
    Router* router, Py_ssize_t first_listed, Py_ssize_t n_listed, Py_ssize_t batch_nodes
) noexcept nogil
cdef void release_router(Router* router) noexcept nogil
