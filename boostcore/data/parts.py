"""Consecutive rows of a larger table: a batch that is read from disk, or a worker's partition."""

import zlib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
from numpy.typing import NDArray

from boostcore.data.factors import Factor
from boostcore.data.target_tables import check_columns, count_columns
from boostcore.data.targets import _finite_numbers, _open_vector
from boostcore.engine.matrix import Matrix

Values = dict[str, NDArray[Any]]

CHECKED_ROWS = 64


@contextmanager
def naming(part: str) -> Iterator[None]:
    """Make an error about a table or its labels say which part it is about."""
    try:
        yield
    except (TypeError, ValueError) as error:
        kind = TypeError if isinstance(error, TypeError) else ValueError
        raise kind(f"in {part}: {error}") from error


def count_rows(X: Any) -> int:
    """Return the length of a table, which may be empty."""
    shape = getattr(X, "shape", ())
    if not shape and not hasattr(X, "__len__"):
        raise TypeError(f"X is a {type(X).__name__}; pass an array or a data frame")
    return int(shape[0]) if shape else len(X)


def read_values(given: Mapping[str, Any], n_rows: int) -> Values:
    """Return a part's labels, weights and the like as arrays that keep each cell's meaning.

    They go by the names of `Dataset`'s arguments. What only the whole can show is not checked.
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


def used_rows(values: Values) -> NDArray[np.bool_] | None:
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
    """Return the like of `checksum` for features."""
    source = matrix.source
    if matrix.is_sparse:
        source = [source.indptr, source.indices, source.data]
    arrays = source if isinstance(source, list) else [source]
    return checksum({str(number): array for number, array in enumerate(arrays)})


def spot_check(matrix: Matrix) -> int:
    """Return the checksum of a few evenly spaced rows, which costs next to nothing."""
    rows = np.arange(0, matrix.n_rows, matrix.n_rows // CHECKED_ROWS + 1)
    return checksum_of_matrix(matrix.take(rows))


def _read(values: Any, n_rows: int, name: str) -> NDArray[Any]:
    if name in ("label", "base_margin") and count_columns(values) > 1:
        return check_columns(values, n_rows, name)
    cells = _open_vector(values, n_rows, name, exact=name in ("label", "qid"))[0]
    if name in ("weight", "base_margin"):
        numbers = _finite_numbers(cells, name)
        if name == "weight" and numbers.min() < 0:
            row = numbers.argmin()
            raise ValueError(f"weight holds the negative weight {numbers[row]} in row {row}")
        return numbers
    if isinstance(cells, Factor):
        occupied, table = cells.occupied(), np.full(cells.size + 1, None)
        table[occupied] = _as_objects(cells.fetch(occupied))
        return table[cells.slots]
    return _as_objects(cells) if isinstance(cells, list) else cells


def _join(arrays: list[NDArray[Any]], name: str) -> NDArray[Any]:
    if len({array.shape[1:] for array in arrays}) > 1:
        raise ValueError(f"{name} must have the same number of columns throughout")
    kinds = {array.dtype.kind for array in arrays}
    if len(kinds) > 1 and not kinds <= set("biuf"):  # NumPy would turn numbers into text
        arrays = [_as_objects(array) for array in arrays]
    return np.concatenate(arrays)


def _as_objects(cells: Any) -> NDArray[np.object_]:
    return np.fromiter(cells, object, len(cells))
