"""The part of Universal Binary JSON (https://ubjson.org) that XGBoost reads and writes.

Typed arrays are NumPy arrays, so a large model costs no Python object per number.
"""

from typing import Any

import numpy as np

NUMBER_TYPES: dict[bytes, np.dtype[Any]] = {
    b"i": np.dtype("i1"),
    b"U": np.dtype("u1"),
    b"I": np.dtype(">i2"),
    b"l": np.dtype(">i4"),
    b"L": np.dtype(">i8"),
    b"d": np.dtype(">f4"),
    b"D": np.dtype(">f8"),
}
LENGTH_MARKERS = (b"i", b"U", b"I", b"l", b"L")
MAX_DEPTH = 32
_MARKERS = {dtype.newbyteorder("="): marker for marker, dtype in NUMBER_TYPES.items()}
_CONSTANTS = {b"Z": None, b"T": True, b"F": False}


def loads(data: bytes) -> Any:
    """Return the value that ``data`` holds, or raise ValueError."""
    reader = _Reader(data)
    value = reader.value(0)
    if reader.position != len(data):
        raise ValueError("it has bytes after its end")
    return value


def dumps(value: Any) -> bytes:
    """Return the bytes of nested dicts, lists, texts, numbers and 1-D arrays."""
    if isinstance(value, dict):
        return b"".join([b"{", *(_text(key) + dumps(item) for key, item in value.items()), b"}"])
    if isinstance(value, list):
        return b"".join([b"[#", _integer(len(value)), *map(dumps, value)])
    if isinstance(value, np.ndarray):
        marker = _MARKERS[value.dtype]
        numbers = value.astype(NUMBER_TYPES[marker]).tobytes()
        return b"[$" + marker + b"#" + _integer(len(value)) + numbers
    if value is None or isinstance(value, bool):
        return next(marker for marker, it in _CONSTANTS.items() if it is value)
    if isinstance(value, float):
        with np.errstate(over="ignore"):
            return b"d" + np.array(value).astype(NUMBER_TYPES[b"d"]).tobytes()
    return b"S" + _text(value) if isinstance(value, str) else _integer(value)


def _integer(number: int) -> bytes:
    # XGBoost reads lengths in no other width.
    return b"L" + number.to_bytes(8, "big", signed=True)


def _text(text: str) -> bytes:
    encoded = text.encode()
    return _integer(len(encoded)) + encoded


class _Reader:
    """Every item takes at least one byte, so no declared length can outgrow the data."""

    def __init__(self, data: bytes) -> None:
        self.data = data
        self.position = 0

    def take(self, count: int) -> bytes:
        if not 0 <= count <= len(self.data) - self.position:
            raise ValueError("it is truncated, or declares an impossible length")
        self.position += count
        return self.data[self.position - count : self.position]

    def skip(self, marker: bytes) -> bool:
        found = self.data.startswith(marker, self.position)
        self.position += found
        return found

    def length(self) -> int:
        marker = self.take(1)
        if marker not in LENGTH_MARKERS:
            raise ValueError(f"byte {self.position - 1} does not begin a length")
        length = int.from_bytes(self.take(NUMBER_TYPES[marker].itemsize), "big")
        if length > len(self.data):
            raise ValueError("it is truncated, or declares an impossible length")
        return length

    def text(self) -> str:
        return self.take(self.length()).decode()

    def numbers(self, dtype: np.dtype[Any], count: int) -> np.ndarray:
        stored = np.frombuffer(self.take(count * dtype.itemsize), dtype)
        return stored.astype(dtype.newbyteorder("="))

    def value(self, depth: int) -> Any:
        if depth > MAX_DEPTH:
            raise ValueError("it is nested too deeply")
        marker = self.take(1)
        if marker == b"{":
            mapping = {}
            while not self.skip(b"}"):
                key = self.text()
                mapping[key] = self.value(depth + 1)
            return mapping
        if marker == b"[":
            return self.array(depth + 1)
        if marker == b"S":
            return self.text()
        if marker in NUMBER_TYPES:
            return self.numbers(NUMBER_TYPES[marker], 1).item()
        if marker in _CONSTANTS:
            return _CONSTANTS[marker]
        raise ValueError(f"byte {self.position - 1} does not begin a value")

    def array(self, depth: int) -> Any:
        if self.skip(b"$"):
            dtype = NUMBER_TYPES.get(self.take(1))
            if dtype is None or not self.skip(b"#"):
                raise ValueError(f"the typed array at byte {self.position} does not hold numbers")
            return self.numbers(dtype, self.length())
        if self.skip(b"#"):
            return [self.value(depth) for _ in range(self.length())]
        items = []
        while not self.skip(b"]"):
            items.append(self.value(depth))
        return items
