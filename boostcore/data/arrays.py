"""NumPy arrays and nested lists."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

_FLOAT32_EXACT = 2**24  # every integer of smaller size is a float32


def to_array(data: Any, exact: bool = False) -> NDArray[Any]:
    """Convert to a plain array in which every cell keeps its meaning.

    With `exact`, integers are never rounded to floats on the way.
    """
    if isinstance(data, np.ndarray) and type(data) is not np.ndarray and hasattr(data, "mask"):
        return _unmask(data, exact)
    if not isinstance(data, list | tuple):
        return np.asarray(data)
    array = np.asarray(data)
    # NumPy would spell the numbers and NaNs of a mixed list as text.
    if array.dtype.kind in "US" or (exact and array.dtype.kind == "f"):
        return np.asarray(data, dtype=object)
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
