"""Trees rewritten as packed nodes of 16 bytes, which can be traversed without a branch.

This is the predication of Asadi, Lin and de Vries, "Runtime Optimizations for Tree-Based Machine
Learning Models", 2014. Values become unsigned integer keys that order as the values do, so a row's
next node is `left + (key of the row > key of the node)`. The layout removes every special case:

- A row has two keys, called inputs, for each used feature. A missing value is the least key in one
  and the greatest in the other, and a node tests the input that sends it the right way.
- A leaf is its own left child and tests input 0, which is always 0. So a row that has arrived
  stays there while the others finish, and the leaf's key is free to hold its value.
- A category's key is its code plus 1, which is also the index of its bit in the split's bit set.
  Bit 0 says where a missing value goes.

Packing takes two passes over the nodes and touches nothing for features that no split uses.
"""

cimport numpy as cnp
from libc.stdlib cimport qsort

from boostcore.engine.base.node cimport Node
from boostcore.engine.runtime.pointers cimport address, as_doubles, as_int32s, as_int64s

cnp.import_array()

cdef enum:
    CACHE_LINE = 64
    # A few large codes would make a vast bit set. A split that needs more than this many chunks,
    # plus one per code, searches its list instead, which keeps memory proportional to the model.
    FREE_CHUNKS = 64


cdef void* allocate(list buffers, Py_ssize_t count, Py_ssize_t item_size) except NULL:
    """Return zeroed memory that is aligned to a cache line and lives as long as `buffers`."""
    cdef cnp.npy_intp size = count * item_size + CACHE_LINE
    cdef cnp.ndarray array = cnp.PyArray_ZEROS(1, &size, cnp.NPY_UINT8, False)
    cdef char* data = <char*> cnp.PyArray_DATA(array)
    buffers.append(array)
    return data + (CACHE_LINE - <size_t> data % CACHE_LINE) % CACHE_LINE


cdef inline uint32_t set_bound(const Node* node, const int32_t* categories) noexcept:
    """Return one more than the largest key that goes left."""
    return <uint32_t> categories[node.category_start + node.category_count - 1] + 2


cdef Py_ssize_t count_chunks(const Node* node, const int32_t* categories) noexcept:
    """Return the size of a node's bit set in chunks, or 0 if it has none."""
    if node.category_count == 0:
        return 0
    cdef Py_ssize_t chunks = (set_bound(node, categories) >> CHUNK_SHIFT) + 1
    return chunks if chunks - FREE_CHUNKS <= node.category_count else 0


cdef void pack_split(PackedView* packed, const Node* node, PackedNode* target) noexcept:
    """Fill in a split's input and key, and list its feature as used."""
    cdef bint is_categorical = node.category_count > 0
    if packed.used_numbers[node.feature] == 0:
        packed.features[packed.n_used] = UsedFeature(node.feature, is_categorical)
        packed.n_used += 1
        packed.used_numbers[node.feature] = packed.n_used
    cdef Py_ssize_t used = packed.used_numbers[node.feature] - 1
    target.input = input_number(used, is_categorical or node.missing_goes_left)
    packed.used_inputs[target.input] = True
    if not is_categorical:
        target.key = number_key(node.threshold)
        return

    cdef Py_ssize_t i, key, n_chunks = count_chunks(node, packed.categories)
    cdef uint8_t* bits = packed.bit_sets + (packed.n_chunks << CHUNK_SHIFT) // 8
    packed.has_categories = True
    if n_chunks == 0:
        target.input |= <uint32_t> CODE_LIST << KIND_SHIFT
        target.key = <uint64_t> node.category_start << 32 | <uint64_t> node.category_count << 1
        target.key |= node.missing_goes_left
        return
    target.input |= <uint32_t> BIT_SET << KIND_SHIFT
    target.key = <uint64_t> packed.n_chunks << 32 | set_bound(node, packed.categories)
    packed.n_chunks += n_chunks
    bits[0] = node.missing_goes_left
    for i in range(node.category_count):
        key = packed.categories[node.category_start + i] + 1
        bits[key >> 3] |= 1 << (key & 7)


cdef void pack_tree(PackedView* packed, const Node* nodes, Py_ssize_t tree) noexcept:
    """Pack one tree and measure its depth. Until a node is packed, its `left` holds its depth."""
    cdef PackedNode* target
    cdef Py_ssize_t number
    cdef int32_t depth
    for number in range(packed.roots[tree], packed.roots[tree + 1]):
        target = packed.nodes + number
        depth = target.left
        packed.depths[tree] = max(packed.depths[tree], depth)
        if nodes[number].feature < 0:
            target.key = to_bits(packed.values[number * packed.leaf_width])
            target.left = number
            continue
        pack_split(packed, nodes + number, target)
        target.left = packed.roots[tree] + nodes[number].left
        packed.nodes[target.left].left = packed.nodes[target.left + 1].left = depth + 1
    packed.max_depth = max(packed.max_depth, packed.depths[tree])
    packed.total_depth += packed.depths[tree]


cdef int compare_indices(const void* first, const void* second) noexcept nogil:
    return (<const int32_t*> first)[0] - (<const int32_t*> second)[0]


cdef void sort_used_features(PackedView* packed) noexcept:
    cdef int32_t* order = packed.in_matrix_order
    cdef Py_ssize_t i
    for i in range(packed.n_used):
        order[i] = packed.features[i].index
    qsort(order, packed.n_used, sizeof(int32_t), compare_indices)
    for i in range(packed.n_used):
        order[i] = find_used_feature(packed, order[i])


cdef class PackedNodes:
    """The packed form of some trees. The parameters are those of `Predictor`."""

    def __init__(self, trees not None, Py_ssize_t n_outputs, category_counts not None):
        cdef PackedView* packed = &self.view
        cdef Py_ssize_t n_nodes = len(trees.nodes), n_features = len(category_counts)
        cdef Py_ssize_t n_trees = len(trees), n_codes = len(trees.categories)
        cdef const Node* nodes = <const Node*> address(trees.nodes, cnp.NPY_VOID, n_nodes)
        cdef const int32_t* counts = as_int32s(category_counts, n_features)
        cdef Py_ssize_t leaf_width = trees.leaf_width
        self.buffers = buffers = [trees]
        packed.n_trees, packed.leaf_width = n_trees, leaf_width
        packed.roots = as_int64s(trees.starts, n_trees + 1)
        packed.outputs = as_int32s(trees.outputs, n_trees)
        packed.values = as_doubles(trees.values, n_nodes * leaf_width)
        packed.categories = as_int32s(trees.categories, n_codes)

        packed.n_chunks = 1  # chunk 0 stays clear, for the nodes that have no set of their own
        cdef Py_ssize_t n_chunks = packed.n_chunks, number, tree
        cdef const Node* node
        for number in range(n_nodes):
            node = nodes + number
            if node.feature < 0:
                continue
            if node.feature >= n_features or (counts[node.feature] > 0) ^ (node.category_count > 0):
                raise ValueError(f"a split does not suit feature {node.feature}")
            packed.n_numbered = max(packed.n_numbered, node.feature + 1)
            n_chunks += count_chunks(node, packed.categories)

        cdef Py_ssize_t most_used = min(packed.n_numbered, n_nodes // 2)
        cdef Py_ssize_t most_inputs = input_number(most_used, False)
        if n_nodes > INT32_MAX or n_chunks > INT32_MAX or most_inputs > INPUT_MASK:
            raise ValueError("the trees are too large to predict with")
        packed.bit_sets = <uint8_t*> allocate(buffers, n_chunks, (1 << CHUNK_SHIFT) // 8)
        packed.features = <UsedFeature*> allocate(buffers, most_used, sizeof(UsedFeature))
        packed.in_matrix_order = <int32_t*> allocate(buffers, most_used, sizeof(int32_t))
        packed.used_numbers = <int32_t*> allocate(buffers, packed.n_numbered + 1, sizeof(int32_t))
        packed.used_inputs = <uint8_t*> allocate(buffers, most_inputs, 1)
        packed.nodes = <PackedNode*> allocate(buffers, n_nodes, sizeof(PackedNode))
        packed.depths = <int32_t*> allocate(buffers, n_trees, sizeof(int32_t))
        for tree in range(n_trees):
            if not 0 <= packed.outputs[tree] <= n_outputs - leaf_width:
                raise ValueError(f"tree {tree} does not fit in {n_outputs} outputs")
            pack_tree(packed, nodes, tree)
        sort_used_features(packed)

    cdef PackedNodes part(self, Py_ssize_t first, Py_ssize_t stop):
        """Return a run of the trees, which shares this memory and all the used features."""
        cdef PackedNodes part = PackedNodes.__new__(PackedNodes)
        cdef PackedView* packed = &part.view
        cdef Py_ssize_t tree
        part.view, part.buffers = self.view, self.buffers
        packed.roots += first
        packed.depths += first
        packed.outputs += first
        packed.n_trees, packed.max_depth, packed.total_depth = stop - first, 0, 0
        for tree in range(packed.n_trees):
            packed.max_depth = max(packed.max_depth, packed.depths[tree])
            packed.total_depth += packed.depths[tree]
        return part
