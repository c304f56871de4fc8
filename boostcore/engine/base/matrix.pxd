from libc.math cimport NAN
from libc.stdint cimport int32_t, int64_t

# How a matrix is stored.
cdef enum Layout:
    DENSE = 0  # one array, any strides
    COLUMNS = 1  # one array per column
    SPARSE_ROWS = 2
    SPARSE_COLUMNS = 3


# A strided array of float32 or float64 values. Read it with `read_value` or `read_values`.
cdef struct Column:
    const char* data
    Py_ssize_t stride  # bytes from one value to the next
    bint is_double


# What the kernels read of a `Matrix`, without the GIL. Some fields serve only the layout named.
cdef struct MatrixView:
    Layout layout
    Py_ssize_t n_rows
    Py_ssize_t n_features
    double missing  # this value reads as NaN
    bint absent_is_missing  # sparse: whether a cell that is not stored is missing, and not 0
    Column values  # DENSE: the first column. Sparse: the stored values.
    Py_ssize_t column_stride  # DENSE: bytes from one column to the next
    Column* columns  # COLUMNS
    const int64_t* starts  # sparse: where each row or column begins
    const int32_t* indices  # sparse: ascending and distinct within a row or column


cdef class Matrix:
    cdef MatrixView view
    cdef readonly object source
    cdef object buffers


cdef inline bint is_sparse(const MatrixView* matrix) noexcept nogil:
    return matrix.layout >= SPARSE_ROWS


cdef inline Column dense_column(const MatrixView* matrix, Py_ssize_t feature) noexcept nogil:
    cdef Column column
    if matrix.layout == COLUMNS:
        return matrix.columns[feature]
    column = matrix.values
    column.data += feature * matrix.column_stride
    return column


cdef inline double absent_value(const MatrixView* matrix) noexcept nogil:
    """Return the value of a cell that a sparse matrix does not store."""
    return NAN if matrix.absent_is_missing else 0.0


cdef inline double read_value(Column column, Py_ssize_t index, double missing) noexcept nogil:
    cdef const char* cell = column.data + index * column.stride
    cdef double value = (<const double*> cell)[0] if column.is_double else (<const float*> cell)[0]
    return NAN if value == missing else value


cdef inline void read_values(
    Column column, Py_ssize_t start, Py_ssize_t count, double missing, double* values
) noexcept nogil:
    cdef const char* first = column.data + start * column.stride
    cdef Py_ssize_t i
    if column.is_double:
        for i in range(count):
            values[i] = (<const double*> (first + i * column.stride))[0]
    else:
        for i in range(count):
            values[i] = (<const float*> (first + i * column.stride))[0]
    if missing == missing:
        for i in range(count):
            values[i] = NAN if values[i] == missing else values[i]


cdef inline double value_at(
    const MatrixView* matrix, Py_ssize_t row, Py_ssize_t feature
) noexcept nogil:
    """Return one cell of a matrix that is dense or sparse by columns."""
    cdef Py_ssize_t low, high, middle
    if not is_sparse(matrix):
        return read_value(dense_column(matrix, feature), row, matrix.missing)
    low, high = matrix.starts[feature], matrix.starts[feature + 1]
    while low < high:
        middle = (low + high) >> 1
        if matrix.indices[middle] == row:
            return read_value(matrix.values, middle, matrix.missing)
        if matrix.indices[middle] < row:
            low = middle + 1
        else:
            high = middle
    return absent_value(matrix)
