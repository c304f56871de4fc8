"""Protection against a user who changes a table in place after making a `Dataset` of it.

What is small, or could lead the engine outside an array, is copied: the values of each row, the
index arrays of a sparse matrix, and the containers around a table's cells. The cells themselves are
large and are read in place, so a checksum watches them.
"""

import copy
from collections.abc import Callable
from typing import Any

import numpy as np

from boostcore.common.limits import MAX_FEATURES
from boostcore.data.readers.sparse import is_sparse
from boostcore.data.readers.tables import count_rows, is_frame, open_table
from boostcore.data.schema import Schema
from boostcore.engine.base.checksum import checksum_values
from boostcore.engine.base.matrix import Matrix

CHANGED = (
    "the table of this Dataset was changed in place after the Dataset was made. Make a new Dataset "
    "to use the new values, or give it a copy of the table to keep the old ones."
)


class Snapshot:
    """A table that `read` encodes in place, and that is refused once its cells have changed."""

    def __init__(self, X: Any, read: Callable[[Any], tuple[Schema, Matrix]]) -> None:
        self.table, self._read = _own_container(X), read
        self.schema, self.matrix = read(self.table)
        self._extents = self._find_extents()
        self._checksum = checksum_values(self.matrix)

    def check_matrix(self, threads: int = 1) -> None:
        """Refuse a matrix that no longer has the values that were given."""
        if (
            self._find_extents() != self._extents
            or checksum_values(self.matrix, threads) != self._checksum
        ):
            raise ValueError(CHANGED)

    def check_table(self) -> None:
        """Refuse a table that has changed, even in columns of which the matrix holds copies."""
        self.check_matrix()
        if self.matrix.source is self.table:
            return
        try:
            schema, matrix = self._read(self.table)
        except (TypeError, ValueError) as error:
            raise ValueError(CHANGED) from error
        if schema != self.schema or checksum_values(matrix) != self._checksum:
            raise ValueError(CHANGED)

    def _find_extents(self) -> list[tuple[int, int]]:
        """Tell where the arrays' memory is, since `resize` can free it from under their views."""
        source = self.matrix.source
        if self.matrix.is_sparse:
            source = source.data
        arrays = [*source, self.table] if isinstance(source, list) else [source, self.table]
        owners = [it.base for it in arrays if isinstance(getattr(it, "base", None), np.ndarray)]
        return [(owner.__array_interface__["data"][0], owner.nbytes) for owner in owners]


def copy_values(values: Any, n_rows: int) -> Any:
    """Return labels, weights or offsets in the same kind of container, but in their own memory."""
    if isinstance(values, list | tuple):
        is_nested = values and hasattr(values[0], "__setitem__")
        return [copy.copy(row) for row in values] if is_nested else list(values)
    if not hasattr(values, "__len__") or isinstance(values, str):
        return values
    shape = values.shape if hasattr(values, "shape") else (len(values),)
    if shape[:1] != (n_rows,) or max(shape[1:], default=0) > MAX_FEATURES:
        return values  # it will be refused, and may be of any size
    if is_sparse(values) or isinstance(values, np.ndarray):
        return copy.deepcopy(values)
    if is_frame(values) or hasattr(values, "to_numpy"):
        from boostcore.data.readers import frames

        return frames.deep_copy(values)
    return np.array(values) if isinstance(values, memoryview) else copy.deepcopy(values)


def _own_container(X: Any) -> Any:
    """Return a container of our own around the user's cells. `count_rows` checks its size first."""
    if isinstance(X, np.ndarray):
        count_rows(X)
        # A view has a shape and a type of its own.
        return X.copy() if X.dtype.hasobject else X.view()
    if is_sparse(X):
        matrix = copy.copy(open_table(X, exact=False).block)
        matrix.indices, matrix.indptr = matrix.indices.copy(), matrix.indptr.copy()
        matrix.data = matrix.data.view()
        return matrix
    if is_frame(X):
        from boostcore.data.readers import frames

        count_rows(X)
        return frames.shallow_copy(X)
    return list(map(_own_row, X)) if isinstance(X, list | tuple) else _own_row(X)


def _own_row(row: Any) -> Any:
    return row.copy() if isinstance(row, list | dict) else row
