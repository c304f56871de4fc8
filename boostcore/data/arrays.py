"""NumPy arrays and nested lists."""

from collections.abc import Sequence
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

ENGINE_TYPES = (np.dtype(np.float64), np.dtype(np.float32))
_FLOAT32_EXACT = 2**24  # every integer of smaller size is a float32


def to_array(data: Any, exact: bool = False, name: str = "X") -> NDArray[Any]:
    """Convert to a plain array in which every cell keeps its meaning.

    With `exact`, integers are never rounded to floats on the way. `name` is for errors.
    """
    if _is_masked(data):
        return _unmask(data, exact)
    if not isinstance(data, list | tuple):
        return np.asarray(data)
    if data and isinstance(data[0], np.ndarray):
        data = [_unmask(row, exact) if _is_masked(row) else row for row in data]
    try:
        array = np.asarray(data)
    except ValueError:
        _check_lengths(data, name)
        return _nested_cells(data)
    # NumPy would turn the numbers of a mixed list into text, or into durations.
    if array.dtype.kind in "US" or (exact and array.dtype.kind == "f"):
        return np.asarray(data, dtype=object)
    if array.dtype.kind in "Mm" and array.ndim == 2:
        return _nested_cells(data)
    return array


def to_floats(array: NDArray[Any]) -> NDArray[Any]:
    """Return real numbers as floats that the engine can read, in place where they already are."""
    if array.dtype.kind == "f":
        narrow = array.itemsize <= 4
    else:
        narrow = array.itemsize <= 2 or (
            int(array.min(initial=0)) > -_FLOAT32_EXACT
            and int(array.max(initial=0)) < _FLOAT32_EXACT
        )
    return array.astype(np.float32 if narrow else np.float64, copy=not array.flags.aligned)


def _check_lengths(rows: Sequence[Any], name: str) -> None:
    lengths = [
        len(row) if isinstance(row, list | tuple) or getattr(row, "ndim", 0) > 0 else None
        for row in rows
    ]
    for number, length in enumerate(lengths):
        if length != lengths[0]:
            first, other = (
                "is a single value" if it is None else f"has {it} value(s)"
                for it in (lengths[0], length)
            )
            raise ValueError(
                f"row {number} of {name} {other}, but row 0 {first}. Give every row the same "
                "length, with None or NaN where a value is unknown."
            ) from None


def _nested_cells(rows: Sequence[Any]) -> NDArray[np.object_]:
    """Return rows of one length with each cell as it is, even a list or a datetime64."""
    return np.fromiter(chain.from_iterable(rows), object).reshape(len(rows), -1)


def _is_masked(data: Any) -> bool:
    return isinstance(data, np.ndarray) and type(data) is not np.ndarray and hasattr(data, "mask")


def _unmask(masked: Any, exact: bool) -> NDArray[Any]:
    array = np.asarray(masked)
    if array.dtype.names:
        raise TypeError("masked structured arrays are not supported; pass a data frame")
    if not masked.mask.any():
        return array
    blank: Any
    if array.dtype.kind in "Mm":
        blank = array.dtype.type("NaT", "s")
    elif array.dtype.kind in "biuf" and not exact:
        array, blank = to_floats(array), np.nan
    else:
        array, blank = array.astype(object), None
    array = array.copy()
    array[masked.mask] = blank
    return array
