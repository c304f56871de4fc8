# Convert one row of a matrix to the keys that packed nodes test. A sparse row overwrites the keys
# of an empty row, so it costs only its stored cells.

from libc.stdint cimport uint64_t

from boostcore.engine.base.matrix cimport MatrixView, absent_value, dense_column, read_value
from boostcore.engine.predict.packed_nodes cimport (
    RowKeys, category_key, find_used_feature, input_number, missing_last, number_key,
)


cdef inline void write_keys(RowKeys target, Py_ssize_t used, double value) noexcept nogil:
    cdef bint is_categorical = target.packed.features[used].is_categorical
    cdef uint64_t key = category_key(value) if is_categorical else number_key(value)
    target.keys[input_number(used, True) * target.stride] = key
    target.keys[input_number(used, False) * target.stride] = missing_last(key)


cdef inline void write_dense_row(
    RowKeys target, const MatrixView* matrix, Py_ssize_t row
) noexcept nogil:
    cdef Py_ssize_t used, feature
    for used in range(target.packed.n_used):
        feature = target.packed.features[used].index
        write_keys(target, used, read_value(dense_column(matrix, feature), row, matrix.missing))


cdef inline void write_empty_row(RowKeys target, const MatrixView* matrix) noexcept nogil:
    cdef Py_ssize_t used
    for used in range(target.packed.n_used):
        write_keys(target, used, absent_value(matrix))


cdef inline void write_sparse_row(
    RowKeys target, const MatrixView* matrix, Py_ssize_t row, bint erase
) noexcept nogil:
    """Write a row's stored cells over an empty row or, with `erase`, make it empty again."""
    cdef Py_ssize_t entry, used
    cdef double value = absent_value(matrix)
    for entry in range(matrix.starts[row], matrix.starts[row + 1]):
        used = find_used_feature(target.packed, matrix.indices[entry])
        if used >= 0:
            if not erase:
                value = read_value(matrix.values, entry, matrix.missing)
            write_keys(target, used, value)
