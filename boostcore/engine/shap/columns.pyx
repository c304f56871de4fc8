"""Parts of a matrix, for SHAP values that are kept sparse."""

from boostcore.engine.base.matrix cimport COLUMNS, DENSE, Matrix

import numpy as np


def take_columns(Matrix matrix not None, columns not None):
    """Return the columns with these ascending numbers. A sparse table costs only its cells."""
    if len(columns) == matrix.view.n_features:
        return matrix
    if matrix.view.layout == COLUMNS:
        return Matrix([matrix.source[column] for column in columns.tolist()])
    if matrix.view.layout == DENSE:
        return Matrix(matrix.source[:, columns], matrix.view.missing)
    rows = matrix.by_rows().source
    places = columns.searchsorted(rows.indices)
    kept = np.flatnonzero(columns.take(places, mode="clip") == rows.indices)
    parts = rows.data[kept], places[kept], kept.searchsorted(rows.indptr)
    taken = type(rows)(parts, (rows.shape[0], len(columns)))
    return Matrix(taken, matrix.view.missing, matrix.view.absent_is_missing)


def present_cells(Matrix matrix not None):
    """Return the stored cells of a sparse matrix, with 0 for the missing ones."""
    cells = matrix.source.data
    return np.where(np.isnan(cells) | (cells == matrix.view.missing), 0, cells)
