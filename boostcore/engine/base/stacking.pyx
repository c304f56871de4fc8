"""Copies of a table: one matrix from consecutive batches of rows, however each is laid out."""

from boostcore.engine.base.matrix cimport Matrix

from itertools import chain

import numpy as np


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
    return unmarked(matrix.source, matrix)


cdef object unmarked(values, Matrix matrix):
    """The values with NaN for the missing ones, since a marker depends on their precision."""
    cdef double missing = matrix.view.missing
    return values if missing != missing else np.where(values == missing, np.nan, values)


cdef Matrix stack_sparse(list batches):
    from scipy.sparse import vstack

    cdef Matrix batch = None
    parts = []
    for batch in batches:
        part = batch.source.tocsr(copy=True)
        part.data = unmarked(part.data, batch)
        parts.append(part)
    return PrivateMatrix(vstack(parts, format="csr"), np.nan, batch.view.absent_is_missing)
