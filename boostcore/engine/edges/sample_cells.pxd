# One feature's cells in the sampled rows, as keys with weights.
#
# Many columns repeat a few thousand values, such as whole metres or minutes. Those are counted in a
# hash table that stays in the cache, and only the distinct ones need sorting.

from libc.stdint cimport int64_t, uint64_t
from libc.string cimport memset

from boostcore.engine.base.matrix cimport (
    Column, MatrixView, absent_value, dense_column, is_sparse, read_value,
)
from boostcore.engine.base.radix_sort cimport Keyed, key_of
from boostcore.engine.edges.value_set cimport EMPTY, hash_of
from boostcore.engine.runtime.intrinsics cimport prefetch

cdef enum:
    PREFETCH_ROWS = 48
    TALLY_BITS = 14
    TALLY_PLACES = 1 << TALLY_BITS
    MOST_TALLIED = TALLY_PLACES // 2
    LEAST_TALLY_ROWS = 1 << 16  # fewer are sorted within the cache anyway
    TALLY_BLOCK = 256


cdef struct Sample:
    const int64_t* rows
    const int64_t* weights  # dense: per sampled row. Sparse: per row, 0 if not sampled
    Py_ssize_t n_rows
    int64_t total  # of the weights, each of which is at least 1


cdef inline bint may_tally(const MatrixView* matrix, const Sample* sample) noexcept nogil:
    """Tell whether the sample is long and dense, and every row weighs 1."""
    return sample.total == sample.n_rows >= LEAST_TALLY_ROWS and not is_sparse(matrix)


cdef inline uint64_t sampled_key(
    Column column, const Sample* sample, Py_ssize_t index, double missing
) noexcept nogil:
    cdef Py_ssize_t ahead = sample.rows[min(index + PREFETCH_ROWS, sample.n_rows - 1)]
    prefetch(column.data + ahead * column.stride)
    cdef double value = read_value(column, sample.rows[index], missing)
    return key_of(value) if value == value else EMPTY


cdef inline Py_ssize_t gather_cells(
    const MatrixView* matrix, const Sample* sample, Py_ssize_t feature, Keyed* items,
    int64_t* zero_weight,
) noexcept nogil:
    """List the cells that are neither missing nor zero, and sum the zeros' weights."""
    cdef Py_ssize_t i, count = 0
    cdef int64_t weight, zeros = 0, absent = sample.total
    cdef double value
    cdef Column column
    cdef uint64_t key
    if is_sparse(matrix):
        for i in range(matrix.starts[feature], matrix.starts[feature + 1]):
            value = read_value(matrix.values, i, matrix.missing)
            weight = sample.weights[matrix.indices[i]]
            absent -= weight
            zeros += weight if value == 0 else 0
            items[count] = Keyed(key_of(value), weight)
            count += (value == value) & (value != 0) & (weight > 0)
        zero_weight[0] = zeros + (absent if absent_value(matrix) == 0 else 0)
        return count
    column = dense_column(matrix, feature)
    for i in range(sample.n_rows):
        items[i] = Keyed(sampled_key(column, sample, i, matrix.missing), sample.weights[i])
    # Most columns have nothing to leave out, and are not rewritten.
    while count < sample.n_rows and items[count].key != EMPTY and items[count].key != key_of(0.0):
        count += 1
    for i in range(count, sample.n_rows):
        key, weight = items[i].key, items[i].payload
        zeros += weight if key == key_of(0.0) else 0
        items[count] = Keyed(key, weight)
        count += (key != EMPTY) & (key != key_of(0.0))
    zero_weight[0] = zeros
    return count


cdef inline Py_ssize_t tally_cells(
    const MatrixView* matrix, const Sample* sample, Py_ssize_t feature, Keyed* table,
    int64_t* zero_weight,
) noexcept nogil:
    """Do as `gather_cells` does, with one item for each value. Return -1 if there are too many."""
    cdef Column column = dense_column(matrix, feature)
    cdef uint64_t keys[TALLY_BLOCK]
    cdef Py_ssize_t i, size, start = 0, count = 0
    cdef size_t place
    memset(table, 0, TALLY_PLACES * sizeof(Keyed))
    while start < sample.n_rows:
        size = 0
        for i in range(start, min(start + TALLY_BLOCK, sample.n_rows)):
            keys[size] = sampled_key(column, sample, i, matrix.missing)
            size += keys[size] != EMPTY
        for i in range(size):
            place = hash_of(keys[i], TALLY_BITS)
            while table[place].key != keys[i]:
                if table[place].key == EMPTY:
                    table[place].key = keys[i]
                    count += 1
                else:
                    place = (place + 1) % TALLY_PLACES
            table[place].payload += 1
        if count > MOST_TALLIED:
            return -1
        start += TALLY_BLOCK
    count = zero_weight[0] = 0
    for i in range(TALLY_PLACES):
        zero_weight[0] += table[i].payload if table[i].key == key_of(0.0) else 0
        table[count] = table[i]
        count += (table[i].key != EMPTY) & (table[i].key != key_of(0.0))
    return count


cdef inline Py_ssize_t insert_zero(Keyed* items, Py_ssize_t count, int64_t weight) noexcept nogil:
    """Give sorted items their zero back."""
    cdef Py_ssize_t place = count
    if weight == 0:
        return count
    while place > 0 and items[place - 1].key > key_of(0.0):
        items[place] = items[place - 1]
        place -= 1
    items[place] = Keyed(key_of(0.0), weight)
    return count + 1
