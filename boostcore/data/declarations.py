"""What a user declares about a table: its marker of missing values, and its categorical columns."""

import math
import numbers
from typing import Any

import numpy as np

from boostcore.data.readers.names import find_name
from boostcore.data.readers.tables import Table
from boostcore.data.readers.values import show, to_float


def check_missing(missing: Any) -> float:
    """Return the number that stands for a missing value."""
    if missing is None:
        return math.nan
    if not isinstance(missing, numbers.Real):
        raise TypeError(f"missing is {show(missing)}; it must be a number or NaN")
    return to_float(missing, "missing")


def find_categorical(categorical: Any, table: Table) -> set[int]:
    """Return the positions that a mask, or a list of positions and names, selects."""
    entries: list[Any] = [categorical] if np.isscalar(categorical) else list(categorical)
    if entries and all(isinstance(entry, bool | np.bool_) for entry in entries):
        if len(entries) != table.n_columns:
            raise ValueError(
                f"the mask of categorical columns has {len(entries)} entries, but X has "
                f"{table.n_columns} columns"
            )
        return set(np.flatnonzero(entries).tolist())
    positions = set()
    for entry in entries:
        if isinstance(entry, str) and (position := find_name(entry, table.names)) is not None:
            positions.add(position)
        elif isinstance(entry, int | np.integer) and 0 <= entry < table.n_columns:
            positions.add(int(entry))
        else:
            raise ValueError(
                f"the categorical column {show(entry)} is neither a column name of X nor a "
                f"position from 0 to {table.n_columns - 1}"
            )
    return positions
