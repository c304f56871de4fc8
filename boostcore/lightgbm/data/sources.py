"""What LightGBM takes in place of a table: files, chunks and sequences of rows."""

import os
from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import Any

import numpy as np

from boostcore.data.readers.sparse import is_sparse
from boostcore.data.readers.tables import is_frame
from boostcore.lightgbm.data.columns import is_pandas
from boostcore.lightgbm.log import log_warning


class Sequence(ABC):
    """Rows that are fetched by number, such as those of an HDF5 file.

    Attributes
    ----------
    batch_size : int
        The number of rows that a Dataset asks for at once.
    """

    batch_size = 4096

    @abstractmethod
    def __getitem__(self, idx: int | slice | list[int]) -> Any:
        """Return one row as an array, or several as an array of rows."""

    @abstractmethod
    def __len__(self) -> int:
        """Return the number of rows."""


def is_path(data: Any) -> bool:
    """Tell whether this names a file."""
    return isinstance(data, str | os.PathLike)


def gather(data: Any) -> Any:
    """Return chunks or sequences as one array, and any other table as it is."""
    parts: Any = [data] if isinstance(data, Sequence) else data
    if not isinstance(parts, list) or not parts:
        return data
    if all(isinstance(part, Sequence) for part in parts):
        return _stacked([batch for part in parts for batch in _batches(part)])
    are_chunks = all(isinstance(part, np.ndarray) and part.ndim == 2 for part in parts)
    return _stacked(parts) if are_chunks else data


def _stacked(parts: list[Any]) -> Any:
    if len({part.shape[1:] for part in parts}) > 1:
        raise ValueError("Input arrays must have same number of columns")
    return np.concatenate(parts)


def take_rows(data: Any, rows: list[int]) -> Any:
    """Return some rows of a user's table, in the same kind of container if it has rows to take."""
    if isinstance(data, Sequence):
        return data[rows]
    data = gather(data)
    if is_pandas(data):
        return data.iloc[rows].copy()
    if is_sparse(data):
        return (data if data.format in ("csr", "csc") else data.tocsr())[rows, :]
    if is_frame(data):
        return data.take(rows) if hasattr(data, "take") else data[rows]
    if isinstance(data, np.ndarray):
        return data[rows]
    if isinstance(data, list):
        return [data[row] for row in rows]
    log_warning(
        f"Cannot subset {type(data).__name__} type of raw data.\nReturning original raw data"
    )
    return data


def side_by_side(first: Any, second: Any) -> Any:
    """Return the columns of two tables in a container like the first, or None if there is none."""
    if not all(
        isinstance(it, np.ndarray) or is_sparse(it) or is_pandas(it) for it in (first, second)
    ):
        return None
    if is_sparse(first):
        from scipy import sparse

        other = second if is_sparse(second) else np.asarray(second)
        return sparse.hstack((first, other), format=first.format)
    second = second.toarray() if is_sparse(second) else second
    if not is_pandas(first):
        return np.hstack((first, np.asarray(second)))
    import pandas

    both = first, pandas.DataFrame(second).set_axis(first.index)
    return pandas.concat(both, axis=1, ignore_index=True)


def _batches(rows: Sequence) -> Iterator[Any]:
    size, total = rows.batch_size or Sequence.batch_size, len(rows)
    for start in range(0, total, size):
        yield np.asarray(rows[start : min(start + size, total)])
