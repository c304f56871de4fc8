"""Class labels as plain JSON data, with their type."""

import datetime
import decimal
import re
from collections.abc import Callable
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from boostcore.common.limits import MAX_CLASS_BYTES, MAX_CLASSES
from boostcore.common.messages import show

_DTYPE = re.compile(r"b1|[iu][1248]|f[248]|[US][1-9]\d{0,7}|[Mm]8\[\w{1,8}\]")

# Labels in an object array: their type, and how they turn into text and back. A subclass comes
# before its base.
_OBJECT_TYPES: dict[str, tuple[type, Callable[[Any], str], Callable[[str], Any]]] = {
    "str": (str, str.__str__, str),
    "bytes": (bytes, bytes.hex, bytes.fromhex),
    "int": (int, str, int),
    "decimal": (decimal.Decimal, str, decimal.Decimal),
    "datetime": (datetime.datetime, datetime.datetime.isoformat, datetime.datetime.fromisoformat),
    "date": (datetime.date, datetime.date.isoformat, datetime.date.fromisoformat),
    "time": (datetime.time, datetime.time.isoformat, datetime.time.fromisoformat),
}


def classes_to_state(classes: NDArray[Any]) -> dict[str, Any]:
    """Return labels as plain JSON data, or raise ValueError if their type cannot be stored."""
    dtype = classes.dtype.newbyteorder("=") if classes.dtype.kind != "T" else np.dtype(object)
    classes, code = classes.astype(dtype), dtype.str[1:]
    if dtype.kind == "O":
        for name, (label_type, to_text, _) in _OBJECT_TYPES.items():
            if all(isinstance(label, label_type) for label in classes):
                return {"dtype": name, "values": [to_text(label) for label in classes]}
    elif classes.nbytes > MAX_CLASS_BYTES:
        raise ValueError(f"the class labels take more than {MAX_CLASS_BYTES:,} bytes")
    elif dtype.kind == "S":
        return {"dtype": code, "values": [label.hex() for label in classes.tolist()]}
    elif _DTYPE.fullmatch(code):
        values = classes.view(np.int64) if dtype.kind in "Mm" else classes
        return {"dtype": code, "values": values.tolist()}
    raise ValueError(
        f"Unknown label type: a model cannot store labels such as {show(classes[0])}, of type "
        f"{type(classes[0]).__name__}. Convert them to text or integers."
    )


def classes_from_state(state: Any) -> NDArray[Any]:
    """Rebuild two or more ascending labels of one type from untrusted data, or raise ValueError."""
    try:
        return _restore(state)
    except (ValueError, TypeError, ArithmeticError) as error:
        raise ValueError(f"invalid class labels: {error}") from None


def _restore(state: Any) -> NDArray[Any]:
    if type(state) is not dict or state.keys() != {"dtype", "values"}:
        raise ValueError("bad set of fields")
    code, values = state["dtype"], state["values"]
    if type(values) is not list or not 2 <= len(values) <= MAX_CLASSES:
        raise ValueError("bad number of classes")
    if code in _OBJECT_TYPES:
        _require_type(values, str)
        classes = np.array([_OBJECT_TYPES[code][2](text) for text in values], dtype=object)
    else:
        classes = _restore_typed(code, values)
    if not all(low < high for low, high in pairwise(classes)):
        raise ValueError("they are not ascending and distinct")
    if classes_to_state(classes) != state:
        raise ValueError(f"they do not fit the type {code}")
    return classes


def _restore_typed(code: Any, values: list[Any]) -> NDArray[Any]:
    if not _DTYPE.fullmatch(code):
        raise ValueError(f"unknown type {show(code)}")
    dtype = np.dtype(code)
    if dtype.itemsize * len(values) > MAX_CLASS_BYTES:
        raise ValueError("they are too large")
    _require_type(values, {"b": bool, "f": float, "U": str, "S": str}.get(dtype.kind, int))
    if dtype.kind == "S":
        values = [bytes.fromhex(text) for text in values]
    if dtype.kind in "Mm":
        return np.array(values, dtype=np.int64).view(dtype)
    if dtype.kind == "f" and not all(abs(value) <= float(np.finfo(dtype).max) for value in values):
        raise ValueError("they are not finite")
    # NumPy 1 would wrap such integers around.
    if dtype.kind in "iu" and (
        min(values) < np.iinfo(dtype).min or max(values) > np.iinfo(dtype).max
    ):
        raise ValueError(f"they do not fit the type {code}")
    return np.array(values, dtype=dtype)


def _require_type(values: list[Any], value_type: type) -> None:
    if any(type(value) is not value_type for value in values):
        raise ValueError(f"they are not all of type {value_type.__name__}")
