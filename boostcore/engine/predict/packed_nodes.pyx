"""Trees rewritten as 16-byte steps, which can be walked without a branch.

Values become unsigned integer keys that order as the values do, so a step is
`left + (key of the row > key of the step)`. Every special case is moved out of that line:

- Each feature in use, a source, has two inputs. In one a missing value has the least key and in
  the other the greatest, and a step names the one that sends it the right way.
- A leaf is its own left child and reads input 0, which is always 0, so a row that has arrived
  stays put while the others finish. Its key is free to hold its value.
- A category's key is its code plus 1, and the index of its bit in the split's bit set. Bit 0 says
  where a missing value goes.

Building takes two passes over the nodes and touches nothing for features that no split uses.
"""

cimport numpy as cnp

from boostcore.engine.base.node cimport Node
from boostcore.engine.runtime.pointers cimport address

cnp.import_array()

cdef enum:
    CACHE_LINE = 64
    # A few large codes would make a vast bit set. Beyond this many chunks, and one for each code,
    # a split searches its list instead, which keeps memory proportional to the model.
    FREE_CHUNKS = 64


cdef void* allocate(list buffers, Py_ssize_t count, Py_ssize_t item_size) except NULL:
    """Zeroed memory that starts a cache line and lives as long as `buffers`."""
    cdef cnp.npy_intp size = count * item_size + CACHE_LINE
    cdef cnp.ndarray array = cnp.PyArray_ZEROS(1, &size, cnp.NPY_UINT8, False)
    cdef char* data = <char*> cnp.PyArray_DATA(array)
    buffers.append(array)
    return data + (CACHE_LINE - <size_t> data % CACHE_LINE) % CACHE_LINE


cdef inline uint32_t set_bound(const Node* node, const int32_t* categories) noexcept:
    """One more than the largest key that goes left."""
    return <uint32_t> categories[node.category_start + node.category_count - 1] + 2


cdef Py_ssize_t count_chunks(const Node* node, const int32_t* categories) noexcept:
    """The size of a node's bit set, or 0 if it has none."""
    if node.category_count == 0:
        return 0
    cdef Py_ssize_t chunks = (set_bound(node, categories) >> CHUNK_SHIFT) + 1
    return chunks if chunks - FREE_CHUNKS <= node.category_count else 0


cdef struct Builder:
    Source* sources
    int32_t* source_numbers
    uint8_t* used_inputs
    uint8_t* bit_sets
    Py_ssize_t n_chunks


cdef void write_test(Builder* builder, StepTable* table, const Node* node, Step* step) noexcept:
    """Fill in a split's input and key."""
    cdef bint is_categorical = node.category_count > 0
    if builder.source_numbers[node.feature] == 0:
        builder.sources[table.n_sources] = Source(node.feature, is_categorical)
        table.n_sources += 1
        builder.source_numbers[node.feature] = table.n_sources
    step.input = input_number(
        builder.source_numbers[node.feature] - 1, is_categorical or node.missing_goes_left
    )
    builder.used_inputs[step.input] = True
    if not is_categorical:
        step.key = number_key(node.threshold)
        return

    cdef Py_ssize_t i, key, n_chunks = count_chunks(node, table.categories)
    cdef uint8_t* bits = builder.bit_sets + (builder.n_chunks << CHUNK_SHIFT) // 8
    table.has_categories = True
    if n_chunks == 0:
        step.input |= <uint32_t> CODE_LIST << KIND_SHIFT
        step.key = <uint64_t> node.category_start << 32 | <uint64_t> node.category_count << 1
        step.key |= node.missing_goes_left
        return
    step.input |= <uint32_t> BIT_SET << KIND_SHIFT
    step.key = <uint64_t> builder.n_chunks << 32 | set_bound(node, table.categories)
    builder.n_chunks += n_chunks
    bits[0] = node.missing_goes_left
    for i in range(node.category_count):
        key = table.categories[node.category_start + i] + 1
        bits[key >> 3] |= 1 << (key & 7)


cdef class Steps:
    """The steps of some sound trees, whose splits must suit `category_counts`."""

    def __cinit__(self, trees not None, category_counts not None):
        cdef StepTable* table = &self.table
        cdef Py_ssize_t n_nodes = len(trees.nodes), n_features = len(category_counts)
        cdef const Node* nodes = <const Node*> address(trees.nodes, cnp.NPY_VOID, n_nodes)
        cdef const int32_t* counts = <int32_t*> address(category_counts, cnp.NPY_INT32, n_features)
        self.buffers = [trees]
        table.n_trees = len(trees)
        table.leaf_width = trees.leaf_width
        table.roots = <int64_t*> address(trees.starts, cnp.NPY_INT64, table.n_trees + 1)
        table.outputs = <int32_t*> address(trees.outputs, cnp.NPY_INT32, table.n_trees)
        table.values = <double*> address(trees.values, cnp.NPY_FLOAT64, n_nodes * table.leaf_width)
        table.categories = <int32_t*> address(
            trees.categories, cnp.NPY_INT32, len(trees.categories)
        )

        # Chunk 0 stays clear, for the steps that have no set of their own.
        cdef Py_ssize_t n_chunks = 1, number, tree
        cdef const Node* node
        for number in range(n_nodes):
            node = nodes + number
            if node.feature < 0:
                continue
            if node.feature >= n_features or (counts[node.feature] > 0) ^ (node.category_count > 0):
                raise ValueError(f"a split does not suit feature {node.feature}")
            table.n_numbered = max(table.n_numbered, node.feature + 1)
            n_chunks += count_chunks(node, table.categories)

        cdef Py_ssize_t most_sources = min(table.n_numbered, n_nodes // 2)
        cdef Py_ssize_t most_inputs = input_number(most_sources, False)
        if n_nodes > INT32_MAX or n_chunks > INT32_MAX or most_inputs > INPUT_MASK:
            raise ValueError("the trees are too large to predict with")
        cdef Builder builder
        builder.n_chunks = 1
        table.bit_sets = builder.bit_sets = <uint8_t*> allocate(
            self.buffers, n_chunks, (1 << CHUNK_SHIFT) // 8
        )
        table.sources = builder.sources = <Source*> allocate(
            self.buffers, most_sources, sizeof(Source)
        )
        table.source_numbers = builder.source_numbers = <int32_t*> allocate(
            self.buffers, table.n_numbered + 1, sizeof(int32_t)
        )
        table.used_inputs = builder.used_inputs = <uint8_t*> allocate(self.buffers, most_inputs, 1)
        cdef Step* steps = <Step*> allocate(self.buffers, n_nodes, sizeof(Step))
        cdef int32_t* depths = <int32_t*> allocate(self.buffers, table.n_trees, sizeof(int32_t))
        table.steps, table.depths = steps, depths

        cdef Step* step
        cdef int32_t depth
        for tree in range(table.n_trees):
            for number in range(table.roots[tree], table.roots[tree + 1]):
                node, step = nodes + number, steps + number
                depth = step.left  # where its parent left it
                depths[tree] = max(depths[tree], depth)
                if node.feature < 0:
                    step.key = to_bits(table.values[number * table.leaf_width])
                    step.left = number
                    continue
                write_test(&builder, table, node, step)
                step.left = table.roots[tree] + node.left
                steps[step.left].left = steps[step.left + 1].left = depth + 1
            self.total_depth += depths[tree]
