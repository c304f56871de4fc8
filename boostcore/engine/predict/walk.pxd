# Interleaved traversal of packed nodes: each pass takes up to 256 lanes one step down their trees.
#
# A lane is one row in one tree. Alone, it would wait at every step for two dependent loads, of the
# node and then of the row's key. The lanes of a pass are independent, so their loads overlap.

from libc.stdint cimport int32_t, uint8_t, uint32_t, uint64_t

from boostcore.engine.base.exp_log cimport from_bits
from boostcore.engine.predict.packed_nodes cimport (
    BIT_SET, CHUNK_SHIFT, CODE_LIST, INPUT_MASK, KIND_SHIFT, MISSING_KEY, PackedNode, PackedView,
    Predictions, RowKeys, is_leaf,
)

cdef extern from * nogil:
    """
    static inline size_t keep_scalar(size_t value) {
    #ifdef __GNUC__
        __asm__("" : "+r"(value));
    #endif
        return value;
    }
    static inline void prefetch_node(const void* node) {
    #ifdef __GNUC__
        __builtin_prefetch(node);
    #endif
    }
    """
    # This hides a value from the vectoriser, whose emulated gathers are slower than a plain loop.
    size_t keep_scalar(size_t value)
    # A large tree is not in the cache, but a lane's next node has a whole pass in which to arrive.
    void prefetch_node(const void* node)

cdef enum:
    MAX_LANES = 256
    # Lanes that have reached a leaf are dropped this often, which costs about as much as a pass.
    PASSES_PER_COMPACTION = 4


cdef inline bint in_code_list(
    const PackedView* packed, uint64_t list_key, uint64_t key
) noexcept nogil:
    """Tell whether a key goes left at a CODE_LIST split, by a binary search of its sorted codes."""
    cdef const int32_t* codes = packed.categories + (list_key >> 32)
    cdef uint32_t count = <uint32_t> list_key >> 1, half
    if key == MISSING_KEY:
        return list_key & 1
    while count > 1:
        half = count // 2
        codes += half if <uint64_t> codes[half] < key else 0
        count -= half
    return <uint64_t> codes[0] + 1 == key


cdef inline bint goes_right(
    const PackedView* packed, const PackedNode* node, uint64_t key
) noexcept nogil:
    """Route a key through a node of any kind. Masks replace a branch on the kind."""
    cdef uint32_t kind = node.input >> KIND_SHIFT
    if kind == CODE_LIST:
        return not in_code_list(packed, node.key, key)
    cdef uint64_t bit_set = node.key & -<uint64_t> (kind & BIT_SET)
    cdef uint64_t bit = ((bit_set >> 32) << CHUNK_SHIFT) + min(key, <uint64_t> <uint32_t> bit_set)
    cdef uint8_t is_member = packed.bit_sets[bit >> 3] >> (bit & 7)
    return ((key > node.key) | kind) & ~is_member & 1


cdef inline void advance(
    RowKeys rows, const uint8_t* lanes, int32_t* nodes, Py_ssize_t count, int passes
) noexcept nogil:
    cdef const PackedNode* all_nodes = rows.packed.nodes
    cdef const PackedNode* node
    cdef Py_ssize_t i, row
    for _ in range(passes):
        if rows.packed.has_categories:
            for i in range(count):
                node, row = all_nodes + nodes[i], lanes[i] if rows.stride > 1 else 0
                nodes[i] = node.left + goes_right(
                    rows.packed, node, rows.keys[(node.input & INPUT_MASK) * rows.stride + row]
                )
                prefetch_node(all_nodes + nodes[i])
        else:
            for i in range(count):
                node, row = all_nodes + keep_scalar(nodes[i]), lanes[i] if rows.stride > 1 else 0
                nodes[i] = node.left + (rows.keys[node.input * rows.stride + row] > node.key)
                prefetch_node(all_nodes + nodes[i])


cdef inline void walk(RowKeys rows, int32_t* nodes, Py_ssize_t count, int depth) noexcept nogil:
    """Move `count` nodes down to their leaves, which are at most `depth` steps away.

    With a stride of 1 all lanes share one row of keys. Otherwise each lane is a row.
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
        passes = depth if depth < 2 * PASSES_PER_COMPACTION else PASSES_PER_COMPACTION
        advance(rows, lanes, moving, count, passes)
        depth -= passes
        for i in range(count):
            nodes[lanes[i]] = moving[i]
        if depth == 0:
            return
        for i in range(count):
            is_moving[i] = not is_leaf(rows.packed.nodes + keep_scalar(moving[i]))
        kept = 0
        for i in range(count):
            moving[kept], lanes[kept], kept = moving[i], lanes[i], kept + is_moving[i]
        count = kept


cdef inline double leaf_value(const PackedView* packed, int32_t node) noexcept nogil:
    """Return a leaf's first value, from the cache line that the walk has just read."""
    return from_bits(packed.nodes[keep_scalar(node)].key)


cdef inline void record_leaf(
    const PackedView* packed, const Predictions* out, Py_ssize_t row, Py_ssize_t tree, int32_t node
) noexcept nogil:
    """Record the leaf that a row has reached, or add all its values to the row's scores."""
    cdef Py_ssize_t i
    if out.leaves != NULL:
        out.leaves[row * packed.n_trees + tree] = <int32_t> (node - packed.roots[tree])
        return
    cdef double* scores = out.scores + row * out.n_outputs + packed.outputs[tree]
    cdef const double* values = packed.values + node * packed.leaf_width
    for i in range(packed.leaf_width):
        scores[i] += values[i]
