"""Settings and metadata as the plain data that a model file's header can hold."""

import json
import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from boostcore.common.limits import MAX_METADATA_BYTES, MAX_NESTING
from boostcore.common.messages import show

_SCALARS = frozenset({str, int, bool, type(None)})
LONGEST_SETTING = 10_000  # A value for each of a million columns would outweigh the trees.


def recorded(value: Any) -> Any:
    """Return a setting as JSON data. What JSON cannot hold, such as a function, is named."""
    if type(value) in _SCALARS:
        return value
    if isinstance(value, float):
        return float(value) if math.isfinite(value) else repr(float(value))
    if isinstance(value, np.ndarray | np.generic):
        return recorded(value.tolist() if value.dtype.kind in "biufUO" else str(value))
    if isinstance(value, Mapping):
        return {str(key): recorded(it) for key, it in value.items()}
    if isinstance(value, set | frozenset):
        return sorted(map(recorded, value), key=repr)
    if isinstance(value, list | tuple | range):
        if len(value) > LONGEST_SETTING:
            return f"{len(value):,} values"
        return [recorded(it) for it in value]
    if isinstance(value, str):
        return str.__str__(value)
    if hasattr(value, "get_params") and not isinstance(value, type):
        return {"estimator": type(value).__name__, **recorded(value.get_params(deep=False))}
    return str(getattr(value, "__name__", type(value).__name__))


def checked_metadata(entries: Mapping[Any, Any]) -> dict[str, Any]:
    """Return a copy of the user's metadata, or refuse what would not come back as it went in."""
    copied: dict[str, Any] = _copied(entries, "metadata", 0)
    if len(json.dumps(copied)) > MAX_METADATA_BYTES:
        raise ValueError(f"metadata takes more than {MAX_METADATA_BYTES >> 20} MiB as JSON")
    return copied


def read_object(name: str, stored: Any) -> dict[str, Any] | None:
    """Check an optional object from a file's header."""
    if stored is not None and type(stored) is not dict:
        raise ValueError(f"{name} is not a JSON object")
    return None if stored is None else _copied(stored, name, 0)


def _copied(value: Any, place: str, depth: int) -> Any:
    if isinstance(value, np.ndarray | np.generic) and value.dtype.kind in "biufU":
        value = value.tolist()
    if isinstance(value, float):
        if not math.isfinite(value):
            raise ValueError(f"{place} is {value}, which JSON cannot hold. Use None or text.")
        return float(value)
    if type(value) in _SCALARS:
        return value
    if depth >= MAX_NESTING:
        raise ValueError(f"{place} is nested more than {MAX_NESTING} deep")
    if isinstance(value, list | tuple):
        return [_copied(it, f"{place}[{at}]", depth + 1) for at, it in enumerate(value)]
    if not isinstance(value, Mapping):
        raise TypeError(
            f"{place} is a {type(value).__name__}. Use text, numbers, booleans, None, and lists "
            "and dicts of those; write a date with isoformat()."
        )
    for key in (it for it in value if not isinstance(it, str)):
        raise TypeError(f"{place} has the key {show(key)}, but JSON's keys are text")
    return {str(key): _copied(it, f"{place}[{show(key)}]", depth + 1) for key, it in value.items()}
