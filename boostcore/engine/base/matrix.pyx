"""The engine's read-only view of a table of floats, and the few ways to copy one.

NaN is missing. A categorical feature holds whole-number codes from 0, or NaN.
"""

cimport numpy as cnp
from libc.stdlib cimport calloc, free

from boostcore.engine.runtime.pointers cimport as_int32s, as_int64s

from itertools import chain

import numpy as np

cnp.import_array()

LONG_CONVERSION = 1 << 23  # converting this many stored values takes long enough to interrupt


cdef Column view_column(cnp.ndarray array, int dimensions) except *:
    cdef Column column
    cdef int dtype = cnp.PyArray_TYPE(array)
    if not (
        dtype in (cnp.NPY_FLOAT32, cnp.NPY_FLOAT64)
        and cnp.PyArray_NDIM(array) == dimensions
        and cnp.PyArray_ISBEHAVED_RO(array)
    ):
        raise ValueError(f"the engine needs a native float array of {dimensions} dimensions")
    column.data = <const char*> cnp.PyArray_DATA(array)
    column.stride = cnp.PyArray_STRIDE(array, 0)
    column.is_double = dtype == cnp.NPY_FLOAT64
    return column


cdef class Matrix:
    """Rows by features, in float32 or float64.

    Parameters
    ----------
    source : ndarray, list of ndarray, or SciPy CSR or CSC matrix
        A 2-D array with any strides, one 1-D array per feature, or a sparse matrix whose indices
        are known to be in range, ascending and distinct.
    missing : float
        A further value that reads as missing. With 0, so do a sparse matrix's absent cells. It
        must be NaN for a list of columns, where it could be mistaken for a category's code.
    absent_is_missing : bool
        Whether a sparse matrix's absent cells are missing while its stored zeros are not, which is
        how XGBoost reads one.
    """

    def __cinit__(self, source not None, double missing=NAN, bint absent_is_missing=False):
        self.source = source
        self.view.missing = missing
        if cnp.PyArray_Check(source):
            self.view.layout = DENSE
            self.view.values = view_column(source, 2)
            self.view.n_rows = cnp.PyArray_DIM(source, 0)
            self.view.n_features = cnp.PyArray_DIM(source, 1)
            self.view.column_stride = cnp.PyArray_STRIDE(source, 1)
        elif isinstance(source, list):
            view_columns(self, source)
        else:
            view_sparse(self, source)
        if not self.view.values.is_double:
            self.view.missing = <float> missing
        self.view.absent_is_missing = absent_is_missing or self.view.missing == 0

    def __dealloc__(self):
        free(self.view.columns)

    def __reduce__(self):
        return Matrix, (self.source, self.view.missing, self.view.absent_is_missing)

    @property
    def n_rows(self):
        return self.view.n_rows

    @property
    def n_features(self):
        return self.view.n_features

    @property
    def is_sparse(self):
        return is_sparse(&self.view)

    def by_rows(self):
        """Return this matrix, converted to CSR if it is CSC."""
        if self.view.layout != SPARSE_COLUMNS:
            return self
        return Matrix(converted(self.source, "csr"), self.view.missing, self.view.absent_is_missing)

    def by_columns(self):
        """Return this matrix, converted to CSC if it is CSR."""
        if self.view.layout != SPARSE_ROWS:
            return self
        return Matrix(converted(self.source, "csc"), self.view.missing, self.view.absent_is_missing)

    def take(self, rows):
        """Return a copy of the rows with these numbers."""
        if self.view.layout == COLUMNS:
            return Matrix([column[rows] for column in self.source])
        taken = self.source[rows]
        if is_sparse(&self.view):
            taken.sort_indices()
        return Matrix(taken, self.view.missing, self.view.absent_is_missing)

    def take_columns(self, list columns):
        """Return the features with these numbers."""
        if self.view.layout == COLUMNS:
            return Matrix([self.source[column] for column in columns])
        taken = self.source[:, columns]
        if is_sparse(&self.view):
            taken.sort_indices()
        return Matrix(taken, self.view.missing, self.view.absent_is_missing)

    def to_dense(self):
        """Return a new float64 array of rows by features, with NaN where a cell is missing."""
        cells = self.source
        if self.view.layout == COLUMNS:
            return np.column_stack(cells).astype(np.float64, copy=False)
        if is_sparse(&self.view):
            stored = cells.copy().tocoo(copy=False)  # SciPy caches flags on what it converts
            cells = np.full(stored.shape, absent_value(&self.view))
            cells[stored.row, stored.col] = stored.data
        return np.where(cells == self.view.missing, np.nan, cells).astype(np.float64, copy=False)


cdef object converted(source, str layout):
    if source.nnz < LONG_CONVERSION:
        return source.asformat(layout)
    # SciPy does not look for Ctrl-C, but a thread that waits for it does.
    from concurrent.futures import ThreadPoolExecutor

    pool = ThreadPoolExecutor(1)
    pending = pool.submit(source.asformat, layout)
    pool.shutdown(wait=False)
    return pending.result()


cdef int view_columns(Matrix matrix, list columns) except -1:
    if matrix.view.missing == matrix.view.missing:
        raise ValueError("columns must mark their missing values with NaN")
    if len({len(column) for column in columns}) != 1:
        raise ValueError("the engine needs at least one column, and columns of one length")
    matrix.buffers = tuple(columns)
    matrix.view.layout = COLUMNS
    matrix.view.n_rows = len(columns[0])
    matrix.view.n_features = len(columns)
    matrix.view.columns = <Column*> calloc(len(columns), sizeof(Column))
    if matrix.view.columns == NULL:
        raise MemoryError()
    for feature, column in enumerate(columns):
        matrix.view.columns[feature] = view_column(column, 1)
    return 0


cdef int view_sparse(Matrix matrix, source) except -1:
    matrix.view.layout = {"csr": SPARSE_ROWS, "csc": SPARSE_COLUMNS}[source.format]
    matrix.view.n_rows, matrix.view.n_features = source.shape
    starts = np.ascontiguousarray(source.indptr, dtype=np.int64)
    indices = np.ascontiguousarray(source.indices, dtype=np.int32)
    matrix.buffers = (starts, indices, source.data)
    matrix.view.values = view_column(source.data, 1)
    lines = matrix.view.n_rows if matrix.view.layout == SPARSE_ROWS else matrix.view.n_features
    matrix.view.starts = as_int64s(starts, lines + 1)
    matrix.view.indices = as_int32s(indices, len(source.data))
    return 0


cdef class PrivateMatrix(Matrix):
    """A matrix whose memory no caller shares, so that its values cannot change."""


def private_copy(Matrix matrix not None):
    """Return a `PrivateMatrix` with the same values and layout, or this one if it is one."""
    if isinstance(matrix, PrivateMatrix):
        return matrix
    if isinstance(matrix.source, list):
        source = [column.copy() for column in matrix.source]
    else:
        source = matrix.source.copy() if matrix.is_sparse else matrix.source.copy("K")
    return PrivateMatrix(source, matrix.view.missing, matrix.view.absent_is_missing)


def stack_rows(batches, Py_ssize_t n_rows, Py_ssize_t n_features, zeros=np.zeros):
    """Copy the batches, which have `n_rows` rows together, into one matrix.

    It is sparse if they all are. Otherwise its values are in an array that `zeros` makes, of
    float32 if that loses nothing.
    """
    cdef Py_ssize_t start = 0
    batches, leading = iter(batches), []
    for batch in batches:
        leading.append(batch)
        if not batch.is_sparse:
            break
    else:
        if leading:
            return stack_sparse(leading)
    stacked = zeros((n_rows, n_features), np.float32)
    for batch in chain(leading, batches):
        values = dense_values(batch)
        if values.itemsize > stacked.itemsize:
            narrow, stacked = stacked, zeros((n_rows, n_features), np.float64)
            stacked[:start] = narrow[:start]
            del narrow
        stacked[start : start + batch.n_rows] = values
        start += batch.n_rows
    return PrivateMatrix(stacked)


cdef object dense_values(Matrix matrix):
    if isinstance(matrix.source, list):
        return np.column_stack(matrix.source)
    if matrix.is_sparse:
        return matrix.to_dense().astype(matrix.source.dtype, copy=False)
    return with_nan_for_missing(matrix.source, matrix)


cdef object with_nan_for_missing(values, Matrix matrix):
    """Replace a matrix's marker of missing values by NaN, which any precision keeps."""
    cdef double missing = matrix.view.missing
    return values if missing != missing else np.where(values == missing, np.nan, values)


cdef Matrix stack_sparse(list batches):
    from scipy.sparse import vstack

    cdef Matrix batch = None
    parts = []
    for batch in batches:
        part = batch.source.tocsr(copy=True)
        part.data = with_nan_for_missing(part.data, batch)
        parts.append(part)
    return PrivateMatrix(vstack(parts, format="csr"), np.nan, batch.view.absent_is_missing)
