# Encode a block of rows in the forms that the trees read: bitmaps and planes for the tree tops, and
# keys for each input that a walk tests. Only this stage knows the layout and type of the matrix.
#
# The ranks of a dense column are transposed into a bitmap for each binary digit, from which logic
# gives the rest. A stored cell of a sparse block marks one bit for each of its rank's two digits,
# and the rows that are left unmarked get the absent value all at once. Unions then turn "this
# digit" into "at least this digit". Sparse keys and planes are written over those of empty rows,
# and erased afterwards.

from libc.stdint cimport int32_t, uint8_t, uint32_t, uint64_t
from libc.string cimport memset

from boostcore.engine.base.matrix cimport (
    Column, MatrixView, absent_value, dense_column, is_sparse, read_value, read_values,
)
from boostcore.engine.predict.packed_nodes cimport (
    PackedView, category_key, find_used_feature, input_number, missing_last, number_key,
)
from boostcore.engine.predict.thresholds cimport Number, SearchTree, descend, find_rank, search_root
from boostcore.engine.predict.tree_tops cimport (
    ALL_ROWS, BITMAP_BYTES, BLOCK_ROWS, CHUNK_BYTES, FIRST_FEATURE_BITMAP, NO_ROWS, Bitmap,
    TopFeature, TreeTopsView, fill_bitmap, in_both, in_either, in_one, load_bitmap, split_digits,
    store_bitmap,
)

cdef enum:
    KEY_STRIDE = BLOCK_ROWS + 8  # a power of two would crowd a row's keys into one cache set
    MISSING_RANK = -1
    OTHER_CHUNK = 0x80  # a byte shuffle finds nothing at this place


# One thread's block of rows.
cdef struct Block:
    const PackedView* packed
    const TreeTopsView* tops  # NULL where every tree is walked from its root
    const uint8_t* walked_inputs  # by input: whether a walk needs its keys
    const MatrixView* matrix
    Py_ssize_t start  # its first row in the matrix
    Py_ssize_t count
    uint8_t* bitmaps  # (bitmaps, BITMAP_BYTES)
    uint8_t* planes  # (planes, BLOCK_ROWS)
    uint64_t* keys  # (inputs, KEY_STRIDE)
    bint is_emptied  # whether it has been filled with the empty rows that sparse ones overwrite


cdef inline bint has_bitmaps(const Block* block, Py_ssize_t used) noexcept nogil:
    return block.tops != NULL and block.tops.thresholds[used].n_thresholds


cdef inline void rank_values(
    SearchTree tree, const Number* values, int32_t* ranks, Py_ssize_t count
) noexcept nogil:
    """Rank the values a level at a time, so that no search waits for its own last step."""
    cdef Py_ssize_t i
    cdef int level
    if Number is float:
        search_root(tree.floats, values, ranks, count)
    else:
        for i in range(count):
            ranks[i] = descend(&tree, 0, 0, values[i])
    for level in range(1, tree.height):
        for i in range(count):
            ranks[i] = descend(&tree, level, <uint32_t> ranks[i], values[i])
    for i in range(count):
        ranks[i] = ranks[i] if values[i] == values[i] else MISSING_RANK


cdef inline uint32_t coarse_mark(TopFeature feature, int32_t rank) noexcept nogil:
    """Return the offset of the bitmap that a rank's high digit, or its only one, is marked in."""
    if feature.n_coarse == 0:
        return (1 if rank < 0 else rank + (rank > 0)) * BITMAP_BYTES
    return (2 * feature.n_coarse - 1 if rank < 0 else rank >> feature.low_bits) * BITMAP_BYTES


cdef inline uint32_t fine_mark(TopFeature feature, int32_t rank) noexcept nogil:
    """Return the like for the low digit. No test is decided by that of a missing value."""
    return (2 * feature.n_coarse + (rank & ((1 << feature.low_bits) - 1))) * BITMAP_BYTES


cdef inline void mark_value(
    const Block* block, Py_ssize_t used, double value, size_t row
) noexcept nogil:
    cdef TopFeature feature = block.tops.features[used]
    cdef uint8_t* bitmaps = block.bitmaps + feature.first * BITMAP_BYTES + row % BITMAP_BYTES
    cdef uint8_t bit = 1 << (row // BITMAP_BYTES)
    cdef int32_t rank = MISSING_RANK
    if value == value:
        rank = find_rank(block.tops.thresholds + used, value)
    bitmaps[coarse_mark(feature, rank)] |= bit
    if feature.n_coarse:
        bitmaps[fine_mark(feature, rank)] |= bit


cdef inline void add_rows(uint8_t* bitmap, Bitmap rows) noexcept nogil:
    store_bitmap(bitmap, in_either(load_bitmap(bitmap), rows))


cdef inline void mark_absent(TopFeature feature, uint8_t* bitmaps, int32_t rank) noexcept nogil:
    """Give a rank to all the rows that have none yet."""
    cdef Bitmap rows = fill_bitmap(0)
    cdef Py_ssize_t i
    for i in range(2 * feature.n_coarse, feature.count):
        rows = in_either(rows, load_bitmap(bitmaps + i * BITMAP_BYTES))
    rows = in_one(rows, fill_bitmap(0xFF))
    add_rows(bitmaps + coarse_mark(feature, rank), rows)
    if feature.n_coarse:
        add_rows(bitmaps + fine_mark(feature, rank), rows)


cdef inline void unite(uint8_t* bitmaps, Py_ssize_t start, Py_ssize_t stop) noexcept nogil:
    """Add to each bitmap of a run the rows of all later ones."""
    cdef Bitmap rows = fill_bitmap(0)
    cdef Py_ssize_t i
    for i in reversed(range(start, stop)):
        rows = in_either(rows, load_bitmap(bitmaps + i * BITMAP_BYTES))
        store_bitmap(bitmaps + i * BITMAP_BYTES, rows)


cdef inline void add_missing(TopFeature feature, uint8_t* bitmaps, Bitmap missing) noexcept nogil:
    """Write a feature's second run of bitmaps from its first."""
    cdef Bitmap rows
    cdef Py_ssize_t i
    for i in range(feature.n_coarse):
        rows = in_either(load_bitmap(bitmaps + i * BITMAP_BYTES), missing)
        store_bitmap(bitmaps + (feature.n_coarse + i) * BITMAP_BYTES, rows)


cdef inline void finish_marks(const Block* block, Py_ssize_t used) noexcept nogil:
    """Turn the marks of a sparse feature into the bitmaps that `TopFeature` describes."""
    cdef TopFeature feature = block.tops.features[used]
    cdef uint8_t* bitmaps = block.bitmaps + feature.first * BITMAP_BYTES
    mark_absent(
        feature, bitmaps, MISSING_RANK if block.matrix.absent_is_missing else feature.zero_rank
    )
    if feature.n_coarse == 0:
        store_bitmap(bitmaps, fill_bitmap(0xFF))
        unite(bitmaps, 2, feature.count)
        return
    unite(bitmaps, 0, feature.n_coarse)
    unite(bitmaps, 2 * feature.n_coarse, feature.count)
    add_missing(feature, bitmaps, load_bitmap(bitmaps + coarse_mark(feature, MISSING_RANK)))


cdef inline void write_planes(
    Py_ssize_t n_planes, const uint64_t* keys, Py_ssize_t count, uint8_t* target
) noexcept nogil:
    """Write the planes that `outside_set` in `simd/tree_top.h` describes."""
    cdef uint32_t[BLOCK_ROWS] set_bytes
    cdef uint32_t place, chunk
    cdef Py_ssize_t i
    for i in range(count):
        set_bytes[i] = <uint32_t> keys[i] >> 3
        target[i] = <uint8_t> (1 << (<uint32_t> keys[i] & 7))
    for chunk in range(n_planes - 1):
        target += BLOCK_ROWS
        for i in range(count):
            place = set_bytes[i] - chunk * CHUNK_BYTES
            target[i] = <uint8_t> (place if place < CHUNK_BYTES else OTHER_CHUNK)


cdef inline bint needs_keys(const Block* block, Py_ssize_t used) noexcept nogil:
    return (
        block.packed.features[used].is_categorical
        or block.walked_inputs[input_number(used, True)]
        or block.walked_inputs[input_number(used, False)]
    )


cdef inline void write_keys(
    const Block* block, Py_ssize_t used, const double* values, Py_ssize_t row, Py_ssize_t count
) noexcept nogil:
    """Write a feature's keys and planes for `count` rows of the block, starting at `row`."""
    cdef uint64_t[BLOCK_ROWS] keys
    cdef bint is_categorical = block.packed.features[used].is_categorical
    cdef Py_ssize_t i, first = input_number(used, True), last = input_number(used, False)
    cdef uint64_t* walked = block.keys
    cdef const TopFeature* feature
    if is_categorical:
        for i in range(count):
            keys[i] = category_key(values[i])
    else:
        for i in range(count):
            keys[i] = number_key(values[i])
    if block.walked_inputs[first]:
        for i in range(count):
            walked[first * KEY_STRIDE + row + i] = keys[i]
    if block.walked_inputs[last]:
        for i in range(count):
            walked[last * KEY_STRIDE + row + i] = missing_last(keys[i])
    if is_categorical and block.tops != NULL and block.tops.features[used].count:
        feature = block.tops.features + used
        write_planes(feature.count, keys, count, block.planes + feature.first * BLOCK_ROWS + row)


cdef inline void write_at_least(
    uint8_t* bitmaps, Py_ssize_t count, const Bitmap* digits, int n_digits
) noexcept nogil:
    """Write for each number below `count` the rows whose binary digits give at least that."""
    cdef Py_ssize_t half, i
    cdef int digit
    cdef Bitmap lower, ones
    store_bitmap(bitmaps, fill_bitmap(0xFF))
    for digit in range(n_digits):
        half, ones = 1 << digit, digits[digit]
        for i in range(half):
            lower = load_bitmap(bitmaps + i * BITMAP_BYTES)
            store_bitmap(bitmaps + i * BITMAP_BYTES, in_either(ones, lower))
            if half + i < count:
                store_bitmap(bitmaps + (half + i) * BITMAP_BYTES, in_both(ones, lower))


cdef inline int count_digits(uint32_t number) noexcept nogil:
    cdef int count = 0
    while number >> count:
        count += 1
    return count


cdef inline void write_bitmaps(
    TopFeature feature, uint8_t* bitmaps, const int32_t* ranks, Py_ssize_t count
) noexcept nogil:
    """Write the bitmaps that `TopFeature` describes, from the ranks of a block's rows."""
    cdef uint32_t n_numbers = feature.n_coarse if feature.n_coarse else feature.count - 1
    cdef int n_digits = count_digits(n_numbers - 1), byte
    cdef Bitmap[40] digits
    cdef uint8_t[BLOCK_ROWS] bytes
    cdef Py_ssize_t i
    memset(&bytes[0] + count, 0, BLOCK_ROWS - count)
    # The sign is the first digit after the rank's own. It is 1 in a missing value, as all are.
    for byte in range((feature.low_bits + n_digits) // 8 + 1):
        for i in range(count):
            bytes[i] = <uint8_t> (ranks[i] >> (8 * byte))
        split_digits(bytes, &digits[8 * byte])
    cdef Bitmap missing = digits[feature.low_bits + n_digits]
    for i in range(feature.low_bits, feature.low_bits + n_digits):
        digits[i] = in_one(digits[i], missing)
    if feature.n_coarse == 0:
        write_at_least(bitmaps + BITMAP_BYTES, n_numbers, digits, n_digits)
        store_bitmap(bitmaps, fill_bitmap(0xFF))
        store_bitmap(bitmaps + BITMAP_BYTES, missing)
        return
    cdef uint8_t* fine = bitmaps + 2 * n_numbers * BITMAP_BYTES
    write_at_least(fine, 1 << feature.low_bits, digits, feature.low_bits)
    write_at_least(bitmaps, n_numbers, &digits[feature.low_bits], n_digits)
    store_bitmap(bitmaps, in_one(fill_bitmap(0xFF), missing))
    add_missing(feature, bitmaps, missing)


cdef inline void write_dense_column(const Block* block, Py_ssize_t used) noexcept nogil:
    cdef Column column = dense_column(block.matrix, block.packed.features[used].index)
    cdef double[BLOCK_ROWS] values
    cdef float[BLOCK_ROWS] floats
    cdef int32_t[BLOCK_ROWS] ranks
    cdef Py_ssize_t i, count = block.count
    read_values(column, block.start, count, block.matrix.missing, values)
    if needs_keys(block, used):
        write_keys(block, used, values, 0, count)
    if not has_bitmaps(block, used):
        return
    if column.is_double:
        rank_values(block.tops.thresholds[used], &values[0], &ranks[0], count)
    else:
        for i in range(count):
            floats[i] = <float> values[i]
        rank_values(block.tops.thresholds[used], &floats[0], &ranks[0], count)
    cdef TopFeature feature = block.tops.features[used]
    write_bitmaps(feature, block.bitmaps + feature.first * BITMAP_BYTES, ranks, count)


cdef inline void write_empty_rows(Block* block) noexcept nogil:
    cdef double[BLOCK_ROWS] values
    cdef Py_ssize_t i, count = min(block.matrix.n_rows, <Py_ssize_t> BLOCK_ROWS)
    for i in range(count):
        values[i] = absent_value(block.matrix)
    for i in range(block.packed.n_used):
        if needs_keys(block, i):
            write_keys(block, i, values, 0, count)
    block.is_emptied = True


cdef inline void write_sparse_rows(const Block* block, bint erase) noexcept nogil:
    cdef const MatrixView* matrix = block.matrix
    cdef Py_ssize_t row, entry, used
    cdef double value = absent_value(matrix)
    for row in range(block.count):
        for entry in range(matrix.starts[block.start + row], matrix.starts[block.start + row + 1]):
            used = find_used_feature(block.packed, matrix.indices[entry])
            if used < 0:
                continue
            if not erase:
                value = read_value(matrix.values, entry, matrix.missing)
                if has_bitmaps(block, used):
                    mark_value(block, used, value, row)
            if needs_keys(block, used):
                write_keys(block, used, &value, row, 1)


cdef inline void clear_block(const Block* block) noexcept nogil:
    """Write the parts of new memory that are read without being written for each block."""
    if block.tops != NULL:
        store_bitmap(block.bitmaps + ALL_ROWS * BITMAP_BYTES, fill_bitmap(0xFF))
        store_bitmap(block.bitmaps + NO_ROWS * BITMAP_BYTES, fill_bitmap(0))
        memset(block.planes, 0, block.tops.n_planes * BLOCK_ROWS)
    if block.tops == NULL or block.tops.has_walks:
        memset(block.keys, 0, KEY_STRIDE * sizeof(uint64_t))  # the input that the leaves test


cdef inline void write_block(Block* block) noexcept nogil:
    """Encode the rows that `start` and `count` name."""
    cdef Py_ssize_t used, n_bytes
    if not is_sparse(block.matrix):
        for used in range(block.packed.n_used):  # Neighbours in a row share its cache lines.
            write_dense_column(block, block.packed.in_matrix_order[used])
        return
    if not block.is_emptied:
        write_empty_rows(block)
    if block.tops != NULL:
        n_bytes = (block.tops.n_bitmaps - FIRST_FEATURE_BITMAP) * BITMAP_BYTES
        memset(block.bitmaps + FIRST_FEATURE_BITMAP * BITMAP_BYTES, 0, n_bytes)
    write_sparse_rows(block, False)
    for used in range(block.packed.n_used):
        if has_bitmaps(block, used):
            finish_marks(block, used)


cdef inline void erase_block(const Block* block) noexcept nogil:
    """Make a sparse block ready for its next rows."""
    if is_sparse(block.matrix):
        if block.tops == NULL or block.tops.has_walks or block.tops.n_planes:
            write_sparse_rows(block, True)
