from libc.stdint cimport INT32_MAX, UINT64_MAX, int32_t, int64_t, uint8_t, uint32_t, uint64_t

from boostcore.engine.base.exp_log cimport to_bits

cdef enum:
    MISSING_KEY = 0
    CHUNK_SHIFT = 7  # a bit set is made of chunks of 128 bits
    KIND_SHIFT = 30  # a step's kind is in the top bits of its input
    INPUT_MASK = (1 << KIND_SHIFT) - 1

# What a step's key holds.
cdef enum Kind:
    THRESHOLD = 0  # the threshold's key; in a leaf, the bits of its first value
    BIT_SET = 1  # first chunk << 32 | a key from which all bits are clear
    CODE_LIST = 2  # first category << 32 | number of categories << 1 | missing goes left


cdef struct Step:
    uint64_t key
    uint32_t input
    int32_t left  # counted over all trees; a leaf's own number


# A feature that some split uses.
cdef struct Source:
    int32_t feature
    bint is_categorical


cdef struct StepTable:
    const Step* steps
    const uint8_t* bit_sets
    const int32_t* categories
    bint has_categories
    const Source* sources
    Py_ssize_t n_sources
    const int32_t* source_numbers  # by feature, counted from 1; 0 for a feature not in use
    Py_ssize_t n_numbered  # no later feature is in use, and one more 0 stands for them all
    const uint8_t* used_inputs
    Py_ssize_t n_trees
    const int64_t* roots  # `Trees.starts`
    const int32_t* depths
    const int32_t* outputs
    const double* values
    Py_ssize_t leaf_width


# One call of the predictor. Either `scores` or `leaves` is set.
cdef struct Results:
    double* scores
    Py_ssize_t n_outputs
    int32_t* leaves


cdef class Steps:
    cdef StepTable table
    cdef Py_ssize_t total_depth
    cdef list buffers


cdef void* allocate(list buffers, Py_ssize_t count, Py_ssize_t item_size) except NULL


cdef inline uint64_t number_key(double value) noexcept nogil:
    """An integer above MISSING_KEY that orders as numbers do, with one key for both zeros."""
    cdef uint64_t bits = to_bits(value + 0.0)
    cdef uint64_t key = bits ^ (<uint64_t> (<int64_t> bits >> 63) | (<uint64_t> 1 << 63))
    return key if value == value else MISSING_KEY


cdef inline uint64_t category_key(double code) noexcept nogil:
    """The code plus 1. A code that no set can hold becomes the largest."""
    cdef double bounded = code if (code >= 0) & (code < INT32_MAX) else INT32_MAX
    return <uint64_t> <int32_t> bounded + 1 if code == code else MISSING_KEY


cdef inline uint64_t missing_last(uint64_t key) noexcept nogil:
    return UINT64_MAX if key == MISSING_KEY else key


cdef inline Py_ssize_t input_number(Py_ssize_t source, bint missing_first) noexcept nogil:
    return 2 + 2 * source + missing_first


cdef inline Py_ssize_t count_inputs(const StepTable* table) noexcept nogil:
    return input_number(table.n_sources, False)


cdef inline Py_ssize_t source_of_step(const Step* step) noexcept nogil:
    return <Py_ssize_t> (step.input & INPUT_MASK) // 2 - 1


cdef inline Py_ssize_t source_of_feature(const StepTable* table, int32_t feature) noexcept nogil:
    """The source that reads a feature, or -1."""
    return table.source_numbers[min(feature, table.n_numbered)] - 1


cdef inline bint is_leaf(const Step* step) noexcept nogil:
    return step.input == 0
