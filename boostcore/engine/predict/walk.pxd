# The walk: many independent lanes, each advanced by one step per pass.
#
# A lane is a row in one tree, or a tree for one row. One lane alone would wait at every step for
# two dependent loads. A pass over hundreds keeps the processor full and mispredicts no branch.

from libc.stdint cimport int32_t, uint8_t, uint32_t, uint64_t

from boostcore.engine.base.exp_log cimport from_bits
from boostcore.engine.predict.packed_nodes cimport (
    BIT_SET,
    CHUNK_SHIFT,
    CODE_LIST,
    INPUT_MASK,
    KIND_SHIFT,
    MISSING_KEY,
    Results,
    Step,
    StepTable,
    is_leaf,
)

cdef extern from * nogil:
    """
    static inline size_t keep_scalar(size_t value) {
    #ifdef __GNUC__
        __asm__("" : "+r"(value));
    #endif
        return value;
    }
    static inline void fetch_step(const void* step) {
    #ifdef __GNUC__
        __builtin_prefetch(step);
    #endif
    }
    """
    # Hides a value from the vectoriser, whose made-up gathers are slower than the plain loop.
    size_t keep_scalar(size_t value)
    # A large tree is not in the cache. A lane's next step has a whole pass in which to arrive.
    void fetch_step(const void* step)

cdef enum:
    MAX_LANES = 256
    # Lanes that have arrived are dropped this often. Doing so costs about as much as a pass.
    PASSES_PER_SWEEP = 4


cdef inline bint in_code_list(
    const StepTable* table, uint64_t list_key, uint64_t key
) noexcept nogil:
    cdef const int32_t* codes = table.categories + (list_key >> 32)
    cdef uint32_t count = <uint32_t> list_key >> 1, half
    if key == MISSING_KEY:
        return list_key & 1
    while count > 1:
        half = count // 2
        codes += half if <uint64_t> codes[half] < key else 0
        count -= half
    return <uint64_t> codes[0] + 1 == key


cdef inline bint goes_right(const StepTable* table, const Step* step, uint64_t key) noexcept nogil:
    """Route a key through a step of any kind. Masks stand in for a branch on the kind."""
    cdef uint32_t kind = step.input >> KIND_SHIFT
    if kind == CODE_LIST:
        return not in_code_list(table, step.key, key)
    cdef uint64_t bit_set = step.key & -<uint64_t> (kind & BIT_SET)
    cdef uint64_t bit = ((bit_set >> 32) << CHUNK_SHIFT) + min(key, <uint64_t> <uint32_t> bit_set)
    cdef uint8_t is_member = table.bit_sets[bit >> 3] >> (bit & 7)
    return ((key > step.key) | kind) & ~is_member & 1


cdef inline void advance(
    const StepTable* table,
    const uint64_t* keys,
    Py_ssize_t key_stride,
    const uint8_t* lanes,
    int32_t* nodes,
    Py_ssize_t count,
    int passes,
) noexcept nogil:
    cdef const Step* steps = table.steps
    cdef const Step* step
    cdef Py_ssize_t i, row
    for _ in range(passes):
        if table.has_categories:
            for i in range(count):
                step, row = steps + nodes[i], lanes[i] if key_stride > 1 else 0
                nodes[i] = step.left + goes_right(
                    table, step, keys[(step.input & INPUT_MASK) * key_stride + row]
                )
                fetch_step(steps + nodes[i])
        else:
            for i in range(count):
                step, row = steps + keep_scalar(nodes[i]), lanes[i] if key_stride > 1 else 0
                nodes[i] = step.left + (keys[step.input * key_stride + row] > step.key)
                fetch_step(steps + nodes[i])


cdef inline void walk(
    const StepTable* table,
    const uint64_t* keys,
    Py_ssize_t key_stride,
    int32_t* nodes,
    Py_ssize_t count,
    int depth,
) noexcept nogil:
    """Move `count` nodes down to their leaves, which are at most `depth` steps away.

    With a `key_stride` of 1 all lanes share one row of keys. Otherwise it is the distance between
    inputs, and each lane is a row. Pass a constant, so that the compiler drops the other case.
    """
    cdef uint8_t[MAX_LANES] lanes
    cdef uint8_t[MAX_LANES] is_moving
    cdef int32_t[MAX_LANES] moving
    cdef Py_ssize_t i, kept
    cdef int passes
    for i in range(count):
        lanes[i] = <uint8_t> i
        moving[i] = nodes[i]
    while count:
        passes = depth if depth < 2 * PASSES_PER_SWEEP else PASSES_PER_SWEEP
        advance(table, keys, key_stride, lanes, moving, count, passes)
        depth -= passes
        for i in range(count):
            nodes[lanes[i]] = moving[i]
        if depth == 0:
            return
        for i in range(count):
            is_moving[i] = not is_leaf(table.steps + keep_scalar(moving[i]))
        kept = 0
        for i in range(count):
            moving[kept], lanes[kept], kept = moving[i], lanes[i], kept + is_moving[i]
        count = kept


cdef inline double leaf_value(const StepTable* table, int32_t node) noexcept nogil:
    """A leaf's first value, from the cache line that the walk has just read."""
    return from_bits(table.steps[keep_scalar(node)].key)


cdef inline void record_leaf(
    const StepTable* table, const Results* results, Py_ssize_t row, Py_ssize_t tree, int32_t node
) noexcept nogil:
    """Note the leaf that a row has reached, or add all its values."""
    cdef Py_ssize_t i
    if results.leaves != NULL:
        results.leaves[row * table.n_trees + tree] = <int32_t> (node - table.roots[tree])
        return
    cdef double* scores = results.scores + row * results.n_outputs + table.outputs[tree]
    cdef const double* values = table.values + node * table.leaf_width
    for i in range(table.leaf_width):
        scores[i] += values[i]
