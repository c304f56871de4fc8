"""What a user declares about a table: its marker of missing values, and its categorical columns."""

import math
import numbers
from typing import Any

import numpy as np

from boostcore.common.messages import show
from boostcore.data.readers.names import find_name
from boostcore.data.readers.tables import Table
from boostcore.data.readers.values import to_float

FEATURE_TYPES = ("c", "q", "float", "int", "i")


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


def categorical_mask(feature_types: Any) -> list[bool] | None:
    """Return which columns ``feature_types`` calls categorical, or None if it calls none so."""
    if feature_types is None:
        return None
    if isinstance(feature_types, str) or not hasattr(feature_types, "__len__"):
        raise TypeError(f"feature_types is {show(feature_types)}; give a list, one per column")
    for entry in feature_types:
        if entry not in FEATURE_TYPES:
            raise ValueError(f"feature_types holds {show(entry)}; use one of {FEATURE_TYPES}")
    mask = [entry == "c" for entry in feature_types]
    return mask if any(mask) else None
