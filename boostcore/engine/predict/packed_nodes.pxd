from libc.stdint cimport INT32_MAX, UINT64_MAX, int32_t, int64_t, uint8_t, uint32_t, uint64_t

from boostcore.engine.base.exp_log cimport from_bits, to_bits

cdef enum:
    MISSING_KEY = 0
    CHUNK_SHIFT = 7  # a bit set is made of chunks of 128 bits
    KIND_SHIFT = 30  # the top two bits of `PackedNode.input` hold a `SplitKind`
    INPUT_MASK = (1 << KIND_SHIFT) - 1

# How a node tests a row, which decides what `PackedNode.key` holds.
cdef enum SplitKind:
    THRESHOLD = 0  # the threshold's key; in a leaf, the bits of its first value
    BIT_SET = 1  # first chunk << 32 | one more than the largest key in the set
    CODE_LIST = 2  # first category << 32 | number of categories << 1 | missing goes left


# A split or a leaf in 16 bytes, so that four share a cache line.
cdef struct PackedNode:
    uint64_t key
    uint32_t input  # which of a row's keys the node tests (see `input_number`); 0 in a leaf
    int32_t left  # the left child, counted over all trees; a leaf holds its own number


# A feature that some split tests. A variable named `used` counts these, and not all features.
cdef struct UsedFeature:
    int32_t index  # in the matrix
    bint is_categorical


# What the kernels read of a `PackedNodes`, without the GIL.
cdef struct PackedView:
    PackedNode* nodes  # in the order of `Trees.nodes`
    uint8_t* bit_sets  # of all categorical splits, one after another
    Py_ssize_t n_chunks  # in `bit_sets`
    const int32_t* categories  # `Trees.categories`
    bint has_categories
    UsedFeature* features
    Py_ssize_t n_used
    int32_t* in_matrix_order  # the places in `features`, sorted by the features' indices
    int32_t* used_numbers  # by feature: 1 + its place in `features`, or 0 if it is not used
    Py_ssize_t n_numbered  # the features from here on are unused, and share a last entry of 0
    uint8_t* used_inputs  # by input: whether any node tests it
    Py_ssize_t n_trees
    const int64_t* roots  # `Trees.starts`; those of a part do not start from 0
    int32_t* depths  # by tree
    Py_ssize_t max_depth
    Py_ssize_t total_depth
    const int32_t* outputs  # `Trees.outputs`
    const double* values  # `Trees.values`
    Py_ssize_t leaf_width


# The keys of one row or, side by side, of a block of rows. Pass it by value with a constant stride
# where there is one, so that the multiplications compile away.
cdef struct RowKeys:
    const PackedView* packed
    uint64_t* keys
    Py_ssize_t stride  # from one input to the next


# Where one call of the predictor writes. Either `scores` or `leaves` is NULL.
cdef struct Predictions:
    double* scores  # (rows, outputs)
    Py_ssize_t n_outputs
    int32_t* leaves  # (rows, trees)


cdef class PackedNodes:
    cdef PackedView view
    cdef list buffers

    cdef PackedNodes part(self, Py_ssize_t first, Py_ssize_t stop)


cdef void* allocate(list buffers, Py_ssize_t count, Py_ssize_t item_size) except NULL


cdef inline uint64_t number_key(double value) noexcept nogil:
    """Return an integer above MISSING_KEY that orders as numbers do. Both zeros share a key."""
    cdef uint64_t bits = to_bits(value + 0.0)
    cdef uint64_t key = bits ^ (<uint64_t> (<int64_t> bits >> 63) | (<uint64_t> 1 << 63))
    return key if value == value else MISSING_KEY


cdef inline double key_number(uint64_t key) noexcept nogil:
    """Return the number that has this key."""
    return from_bits(key ^ (<uint64_t> 1 << 63) if key >> 63 else ~key)


cdef inline uint64_t category_key(double code) noexcept nogil:
    """Return the code plus 1. An invalid code gets a key that is in no split's set."""
    cdef double bounded = code if (code >= 0) & (code < INT32_MAX) else INT32_MAX
    return <uint64_t> <int32_t> bounded + 1 if code == code else MISSING_KEY


cdef inline uint64_t missing_last(uint64_t key) noexcept nogil:
    return UINT64_MAX if key == MISSING_KEY else key


cdef inline Py_ssize_t input_number(Py_ssize_t used, bint missing_first) noexcept nogil:
    """Return the place of a used feature's key in a row. Inputs 0 and 1 are left for the leaves."""
    return 2 + 2 * used + missing_first


cdef inline Py_ssize_t count_inputs(const PackedView* packed) noexcept nogil:
    return input_number(packed.n_used, False)


cdef inline Py_ssize_t count_nodes(const PackedView* packed) noexcept nogil:
    return packed.roots[packed.n_trees] - packed.roots[0]


cdef inline Py_ssize_t used_number(const PackedNode* node) noexcept nogil:
    return <Py_ssize_t> (node.input & INPUT_MASK) // 2 - 1


cdef inline Py_ssize_t find_used_feature(const PackedView* packed, int32_t feature) noexcept nogil:
    """Return a feature's place among the used features, or -1."""
    return packed.used_numbers[min(feature, packed.n_numbered)] - 1


cdef inline bint is_leaf(const PackedNode* node) noexcept nogil:
    return node.input == 0
