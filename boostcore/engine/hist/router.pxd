# The routes of the rows in one pass, and the list of rows that the pass makes.

from libc.stdint cimport int32_t, uint8_t, uint32_t

from boostcore.engine.grow.state cimport Growth
from boostcore.engine.hist.layout cimport BinnedLayout
from boostcore.engine.hist.route_tables cimport RouteTables

cdef enum:
    ROW_BITS = 24  # a list entry is its node's index in the batch, then the row within its part
    ROW_MASK = (1 << ROW_BITS) - 1
    MOST_BATCH_NODES = 255


# What happens to the rows of one slot. A row moves if `code - low`, which wraps round as the code's
# type does, is at most `span`, and the code is in the set. The wrap lets one range test serve
# either side of a threshold, with the missing values or without them.
cdef struct Route:
    const uint8_t* codes
    const uint8_t* set  # a bit per code, for a categorical or bundled feature
    uint32_t child_slots[2]  # the slots of the rows that stay, and of those that move
    uint32_t low
    uint32_t span
    uint32_t code_mask
    uint32_t set_mask  # 0 where the range alone decides
    uint32_t set_size  # in bytes
    uint32_t code_bytes  # 0 where there is no column to read
    int32_t sparse_feature  # or -1; its rows move to `sparse_slot` before the others are routed
    uint32_t sparse_slot
    uint32_t moves_right  # whether the rows that move are the right child's
    float share  # the node's share of all hessians, as an estimate of its share of the rows


# The routes of one pass, and the list of rows that it makes for the histograms.
cdef struct Router:
    Growth* growth
    const BinnedLayout* layout
    Route* routes  # per slot
    Py_ssize_t n_routes
    uint8_t* sets
    int32_t* split_slots  # the slots that this pass splits
    Py_ssize_t n_splits
    int32_t* sparse_features  # those that the splits test, each once
    Py_ssize_t n_sparse_features
    uint8_t* feature_marks  # per feature: whether it is among those
    int32_t* surplus  # per slot: how many more of the sampled rows move than stay
    # The first `n_vector_splits` splits take a vector pass each. Those from there up to
    # `n_own_splits` go row by row, and the rest by the tables.
    RouteTables tables
    Py_ssize_t n_own_splits
    Py_ssize_t n_vector_splits
    uint8_t* picked  # a bit per slot: whether it is one of those others
    bint picks  # whether their rows are picked out first, or else every row looks its route up
    # The rows in slots from `first_listed` on are listed, by part and then by batch.
    void* stage  # the `Stage` that takes them in place of the list, or NULL
    Py_ssize_t first_listed
    Py_ssize_t n_listed
    Py_ssize_t batch_nodes
    Py_ssize_t n_batches
    Py_ssize_t parts
    uint32_t* entries  # each part's list begins at the index of its first row
    uint32_t* offsets  # (parts, batches + 2): where each batch begins in a part's list
    uint32_t* counts  # (parts, slots from `first_listed` on): their active rows, if they are needed


cdef inline uint32_t* offsets_of(const Router* router, Py_ssize_t part) noexcept nogil:
    return router.offsets + part * (router.n_batches + 2)
