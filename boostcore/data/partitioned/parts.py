"""Consecutive rows of a larger table: a batch that is read from disk, or a worker's partition."""

import zlib
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from boostcore.common.limits import check_shape
from boostcore.common.types import Mask
from boostcore.data.readers.arrays import to_floats
from boostcore.data.readers.columns import Cells
from boostcore.data.readers.factors import WIDE_TEXT, Factor, as_objects
from boostcore.data.readers.tables import open_table
from boostcore.data.targets.tables import check_columns, count_columns
from boostcore.data.targets.vectors import finite_numbers, non_negative_weights, open_vector
from boostcore.engine.base.checksum import checksum_values
from boostcore.engine.base.matrix import Matrix

Values = dict[str, NDArray[Any]]


def count_rows(X: Any) -> int:
    """Return the length of a table, which may be empty."""
    shape = getattr(X, "shape", ())
    if not shape and not hasattr(X, "__len__"):
        raise TypeError(f"X is a {type(X).__name__}; pass an array or a data frame")
    n_rows = int(shape[0]) if shape else len(X)
    check_shape(max(n_rows, 1), 1)
    return n_rows


def read_values(given: Mapping[str, Any], n_rows: int) -> Values:
    """Return a part's labels, weights and the like as arrays that keep each cell's meaning.

    The keys are the names of `Dataset`'s arguments. Checks that need all rows are left for later.
    """
    given = {name: it for name, it in given.items() if it is not None and name != "data"}
    if n_rows > 0:
        return {name: _read(values, n_rows, name) for name, values in given.items()}
    for name, values in given.items():
        if len(values):
            raise ValueError(
                f"Found inconsistent numbers of samples: X has 0 rows but {name} has {len(values)}"
            )
    return {}


def used_rows(values: Values) -> Mask | None:
    """Return a mask of the rows of positive weight, or None if that is all of them."""
    weights = values.get("weight")
    return None if weights is None or weights.all() else weights > 0


def join_values(parts: Sequence[Values]) -> Values:
    """Join the values of consecutive parts."""
    return {name: _join([part[name] for part in parts], name) for name in parts[0]}


def checksum(values: Values) -> int:
    """Return a number that almost surely changes if a value or the order of the rows does."""
    result = 0
    for _, array in sorted(values.items()):
        is_objects = array.dtype.kind in "OT"
        data = ascii(array.tolist()).encode() if is_objects else array.tobytes()
        result = zlib.crc32(data, result)
    return result


def checksum_of_matrix(matrix: Matrix) -> int:
    """Return a `checksum` of encoded features. Checkpoints store it, so it must never change."""
    source = matrix.source
    if matrix.is_sparse:
        source = [source.indptr, source.indices, source.data]
    arrays = source if isinstance(source, list) else [source]
    return checksum({str(number): array for number, array in enumerate(arrays)})


def fingerprint(matrix: Matrix) -> int:
    """Return a checksum that is far quicker than `checksum_of_matrix`, and is never stored."""
    values = checksum_values(matrix)
    if not matrix.is_sparse:
        return values
    return values ^ checksum({"starts": matrix.source.indptr, "indices": matrix.source.indices})


def fingerprint_of_table(X: Any) -> list[int]:
    """Return the fingerprints of the block or the columns of a table that has no schema yet."""
    table = open_table(X, exact=True)
    if table.block is not None:
        block = to_floats(table.block) if isinstance(table.block, np.ndarray) else table.block
        return [fingerprint(Matrix(block))]
    positions = sorted(range(table.n_columns), key=lambda it: str(table.names and table.names[it]))
    return [_fingerprint_of_cells(table.cells(position, False)) for position in positions]


def _fingerprint_of_cells(cells: Cells) -> int:
    if isinstance(cells, Factor):
        occupied = cells.occupied()
        marks = [zlib.crc32(ascii(value).encode()) for value in cells.fetch(occupied)]
        cells = cells.spread(occupied, marks, np.float64("nan"))
    if isinstance(cells, list):
        cells = as_objects(cells)
    if cells.dtype.kind in "biuf":
        return checksum_values(Matrix([to_floats(cells)]))
    return checksum({"cells": cells})


def _read(values: Any, n_rows: int, name: str) -> NDArray[Any]:
    if name in ("label", "base_margin") and count_columns(values) > 1:
        return check_columns(values, n_rows, name)
    cells = open_vector(values, n_rows, name, exact=name in ("label", "qid"))[0]
    if name == "weight":
        return non_negative_weights(cells, name)
    if name == "base_margin":
        return finite_numbers(cells, name)
    if isinstance(cells, Factor):
        return cells.to_objects()
    return as_objects(cells) if isinstance(cells, list) else cells


def _join(arrays: list[NDArray[Any]], name: str) -> NDArray[Any]:
    if len({array.shape[1:] for array in arrays}) > 1:
        raise ValueError(f"{name} must have the same number of columns throughout")
    kinds = {array.dtype.kind for array in arrays}
    # NumPy would turn numbers into text, and give all texts the width of the longest.
    is_mixed = len(kinds) > 1 and not kinds <= set("biuf")
    if is_mixed or max(array.itemsize for array in arrays) > WIDE_TEXT:
        arrays = [as_objects(array) for array in arrays]
    return np.concatenate(arrays)
