"""XGBoost's model document: its two encodings, and checked access to its untrusted entries."""

import json
import os
import re
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from boostcore.common.messages import show
from boostcore.common.types import Floats
from boostcore.interop.float32 import nearest
from boostcore.interop.xgboost.decoding import load_json, load_ubjson
from boostcore.interop.xgboost.encoding import dump_json, dump_ubjson
from boostcore.interop.xgboost.spans import Span

Document = dict[str, Any]
Data = bytes | memoryview

# In UBJSON, one of these begins the length of the first key.
_LENGTH_MARKERS = (b"i", b"U", b"I", b"l", b"L")


class Section:
    """A JSON object. Each getter returns what it promises or raises ValueError."""

    def __init__(self, entries: Any, name: str) -> None:
        if not isinstance(entries, dict):
            raise ValueError(f"{name} is not a JSON object")
        self.entries: Document = entries
        self.name = name

    def __contains__(self, key: str) -> bool:
        return key in self.entries

    def fault(self, key: str, problem: str) -> ValueError:
        """Describe a bad entry."""
        return ValueError(f"{key!r} of {self.name} {problem}")

    def get(self, key: str, kind: Any = object, default: Any = None) -> Any:
        """Return an entry of this type. It is required unless it has a default."""
        value = self.entries.get(key, default)
        if value is None:
            raise ValueError(f"{self.name} lacks {key!r}")
        if not isinstance(value, kind):
            raise self.fault(key, "has the wrong type")
        return value

    def section(self, key: str, default: Document | None = None) -> "Section":
        return Section(self.get(key, default=default), repr(key))

    def texts(self, key: str) -> list[str]:
        """Return a list of texts, which is empty if the entry is absent."""
        texts: list[str] = self.get(key, list, [])
        if not all(isinstance(text, str) for text in texts):
            raise self.fault(key, "holds something other than text")
        return texts

    def count(self, key: str, most: int, default: int | None = None) -> int:
        """Return a parameter that counts something. XGBoost spells those as text."""
        text = str(self.get(key, str | int, default))
        if not (re.fullmatch("[0-9]{1,18}", text) and int(text) <= most):
            raise self.fault(key, f"is {show(text)}, not a count from 0 to {most:,}")
        return int(text)

    def integers(self, key: str, length: int | None = None) -> NDArray[np.int64]:
        return self._numbers(key, length, "biu").astype(np.int64)

    def floats(self, key: str, length: int | None = None) -> Floats:
        """Return a list of numbers, as XGBoost holds them: rounded to float32."""
        with np.errstate(invalid="ignore"):  # a damaged file can hold a signalling NaN
            return nearest(self._numbers(key, length, "iuf")).astype(np.float64)

    def number_list(self, key: str) -> NDArray[np.float32]:
        """Return a parameter that is one number, or several in brackets."""
        text = self.get(key, str)
        try:
            return nearest([float(part) for part in text.strip("[]").split(",")])
        except ValueError:
            raise self.fault(key, f"is {show(text)}, not numbers") from None

    def _numbers(self, key: str, length: int | None, kinds: str) -> NDArray[Any]:
        items = self.get(key, list | np.ndarray | Span)
        # Checked first, as one long text among many numbers would make a huge array.
        if isinstance(items, list) and not set(map(type, items)) <= {bool, int, float}:
            raise self.fault(key, "holds something other than numbers")
        array = items.to_array() if isinstance(items, Span) else np.asarray(items)
        if array.size and array.dtype.kind not in kinds:
            raise self.fault(key, "holds numbers of the wrong kind")
        if length not in (None, len(array)):
            raise self.fault(key, f"has {len(array):,} entries, not {length:,}")
        return array


@contextmanager
def opened(source: Any) -> Iterator[Section]:
    """Give the document of a file, bytes, booster or estimator, and name it in any ValueError."""
    data = contents(source)
    with naming_source(source):
        yield decode(data)


@contextmanager
def naming_source(source: Any) -> Iterator[None]:
    """Make a ValueError say which model could not be loaded."""
    try:
        yield
    except ValueError as error:
        is_path = isinstance(source, str | os.PathLike)
        name = repr(os.fspath(source)) if is_path else "the XGBoost model"
        raise ValueError(f"cannot load {name}: {error}") from None


def contents(source: Any) -> Data:
    """Return the bytes of a file, or of what a booster or an estimator would save."""
    if isinstance(source, str | os.PathLike):
        return _read_file(Path(source).expanduser())
    if isinstance(source, bytes | bytearray | memoryview):
        return bytes(source)
    booster = source.get_booster() if hasattr(source, "get_booster") else source
    if not hasattr(booster, "save_raw"):
        raise TypeError(
            f"the source is a {type(source).__name__}; give an XGBoost booster or estimator, a "
            "path, or the bytes of a file"
        )
    try:
        return bytes(booster.save_raw("ubj"))
    except TypeError:  # before XGBoost 1.6, only a file can have another format than the old one
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "model.json")
            booster.save_model(str(path))
            return path.read_bytes()


def _read_file(path: Path) -> Data:
    """Read into an array, which gets huge pages and so fills several times as fast as bytes do."""
    with path.open("rb") as file:
        data = np.empty(os.fstat(file.fileno()).st_size, np.uint8).data
        data = data[: file.readinto(data)]
        rest = file.read()  # A pipe states no size.
        return bytes(data) + rest if rest else data


def decode(data: Data) -> Section:
    """Parse JSON or UBJSON, whichever ``data`` holds."""
    head = bytes(data[:1024])
    if head[:1] == b"{" and head[1:2] in _LENGTH_MARKERS:
        return Section(load_ubjson(data), "the model")
    if head.lstrip()[:1] == b"{":
        return Section(load_json(data), "the model")
    if head.startswith(b"\x89BOOST"):
        raise ValueError("it is a boostcore model, which boostcore.load reads")
    raise ValueError(
        "it is not XGBoost's JSON or UBJSON. If it is a pickle or has XGBoost's old binary format, "
        "open it with the XGBoost that wrote it and call save_model('model.json')"
    )


def parse_json(text: str, name: str) -> Section:
    try:
        return Section(json.loads(text, strict=False), name)
    except RecursionError:
        raise ValueError(f"{name} is nested too deeply") from None
    except json.JSONDecodeError as error:
        raise ValueError(f"{name} is not valid JSON: {error}") from None


def encode(document: Document, binary: bool) -> memoryview:
    """Return a document as UBJSON or as JSON."""
    return dump_ubjson(document) if binary else dump_json(document)
