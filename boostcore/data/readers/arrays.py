"""NumPy arrays and nested lists."""

from collections import UserList, deque
from collections.abc import Sequence
from itertools import chain, compress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from boostcore.common.limits import MAX_FEATURES, MAX_ROWS
from boostcore.data.readers.nested import holds_text
from boostcore.data.readers.to_float32 import LONG_ARRAY, to_float32

ENGINE_TYPES = (np.dtype(np.float64), np.dtype(np.float32))
_FLOAT32_EXACT = 2**24  # every integer of smaller size is a float32
_LIMITS = (MAX_ROWS, MAX_FEATURES)
_LISTS = (list, tuple, deque, UserList)
_ROWS = (*_LISTS, range)


def to_array(data: Any, exact: bool = False, name: str = "X") -> NDArray[Any]:
    """Convert to a plain array in which every cell keeps its meaning.

    With `exact`, integers are never rounded to floats on the way. `name` is for errors.
    """
    if isinstance(data, _LISTS):
        return _read_list(data, exact, name)
    _check_size((len(data),) if isinstance(data, range) else getattr(data, "shape", ()), name)
    return _unmask(data, exact) if _is_masked(data) else np.asarray(data)


def to_floats(array: NDArray[Any], threads: int = 1) -> NDArray[Any]:
    """Return real numbers as floats that the engine can read, in place where they already are."""
    if array.size >= LONG_ARRAY and (floats := to_float32(array, threads)) is not None:
        return floats
    if array.dtype.kind == "f":
        narrow = array.itemsize <= 4
    else:
        narrow = array.itemsize <= 2 or (
            int(array.min(initial=0)) > -_FLOAT32_EXACT
            and int(array.max(initial=0)) < _FLOAT32_EXACT
        )
    return array.astype(np.float32 if narrow else np.float64, copy=not array.flags.aligned)


def floats_by_row(
    numbers: list[int], block: NDArray[Any], threads: int
) -> list[tuple[list[int], NDArray[Any]]]:
    """Convert each row of a block as `to_floats` would. Return the rows by type, with numbers."""
    floats = to_floats(block, threads)
    if block.dtype.kind == "f" or floats.itemsize == 4 or len(block) == 1:
        return [(numbers, floats)]
    is_narrow = (np.abs(floats) < _FLOAT32_EXACT).all(axis=1)
    parts = (is_narrow, np.float32), (~is_narrow, np.float64)
    return [
        (list(compress(numbers, rows)), floats[rows].astype(dtype, copy=False))
        for rows, dtype in parts
    ]


def _read_list(data: Any, exact: bool, name: str) -> NDArray[Any]:
    first: Any = data[0] if data else None
    if _is_row(first) and len(first) > MAX_FEATURES:
        _check_size((len(data), len(first)), name)
    if isinstance(first, np.ndarray):
        data = [_unmask(row, exact) if _is_masked(row) else row for row in data]
    try:
        # NumPy would turn a mixed list's numbers into text, and widen all cells to the longest.
        array = np.asarray(data, object) if holds_text(data) else np.asarray(data)
    except ValueError:
        return _nested_cells(data, name)
    kind = array.dtype.kind
    if kind in "US" or (exact and kind == "f"):
        return np.asarray(data, dtype=object)
    is_ragged = kind == "O" and array.ndim == 1 and any(map(_is_row, data))
    # In rows that mix numbers with durations, NumPy has turned the numbers into durations too.
    if is_ragged or (kind in "Mm" and array.ndim == 2):
        return _nested_cells(data, name)
    return array


def _check_size(shape: Sequence[int | None], name: str) -> None:
    """Refuse what is too large by the shape that it declares, before it is converted."""
    for count, limit, noun in zip(shape, _LIMITS, ("samples", "features"), strict=False):
        if count is not None and count > limit:
            raise ValueError(f"{name} has {count:,} {noun}; boostcore takes at most {limit:,}")


def _is_row(item: Any) -> bool:
    return isinstance(item, _ROWS) or getattr(item, "ndim", 0) > 0


def _check_lengths(rows: Sequence[Any], name: str) -> None:
    lengths = [len(row) if _is_row(row) else None for row in rows]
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


def _nested_cells(rows: Sequence[Any], name: str) -> NDArray[np.object_]:
    """Return rows of one length with each cell as it is, even a list or a datetime64."""
    _check_lengths(rows, name)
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
