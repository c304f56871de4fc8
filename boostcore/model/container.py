"""The container of a model file: a JSON header and named arrays under one checksum.

This module does not interpret them. ``docs/model-format.md`` has the layout.
"""

import hashlib
import json
import math
import struct
from typing import Any, NoReturn

import numpy as np
from numpy.typing import NDArray

from boostcore.common.messages import show

MAGIC = b"\x89BOOST\r\n"  # a transfer that strips the high bit or converts newlines spoils it
VERSION = 1
PREFIX = struct.Struct("<8sQQ")  # magic, version, length of the header
ALIGNMENT = 8
CHECKSUM_SIZE = hashlib.sha256().digest_size
DTYPES = ("uint8", "int32", "int64", "float64")
MAX_DIMENSIONS = 2
MAYBE_NEWER = "; if a newer release wrote the model, upgrade boostcore"

Arrays = dict[str, NDArray[Any]]


def pack(fields: dict[str, Any], arrays: Arrays) -> bytes:
    """Return the bytes of a file."""
    table = [
        {"name": name, "dtype": array.dtype.name, "shape": array.shape}
        for name, array in arrays.items()
    ]
    header = json.dumps(
        {"arrays": table, "model": fields}, sort_keys=True, separators=(",", ":"), allow_nan=False
    ).encode("ascii")
    header += b" " * (-len(header) % ALIGNMENT)
    pieces: list[Any] = [PREFIX.pack(MAGIC, VERSION, len(header)), header]
    for array in arrays.values():
        pieces.append(np.ascontiguousarray(array, array.dtype.newbyteorder("<")))
        pieces.append(bytes(-array.nbytes % ALIGNMENT))
    checksum = hashlib.sha256()
    for piece in pieces:
        checksum.update(piece)
    return b"".join([*pieces, checksum.digest()])


def check_prefix(data: bytes) -> int:
    """Check that a file's first bytes announce a model we can read; return its header's length."""
    if not data.startswith(MAGIC):
        raise ValueError(
            "it does not start like a boostcore model. For a file in XGBoost's format, such as "
            "save_model writes, use boostcore.interop.from_xgboost or an estimator's load_model."
        )
    if len(data) < PREFIX.size:
        raise ValueError("it is truncated")
    _, version, header_size = PREFIX.unpack_from(data)
    if version > VERSION:
        raise ValueError(
            f"its format version is {version} and this release reads up to {VERSION}; "
            "upgrade boostcore"
        )
    if version == 0:
        raise ValueError("its format version is 0")
    return int(header_size)


def unpack(data: bytes) -> tuple[Any, Arrays]:
    """Return a file's fields, and its arrays as views of ``data``."""
    offset = PREFIX.size + check_prefix(data)
    body = memoryview(data)[:-CHECKSUM_SIZE]
    if hashlib.sha256(body).digest() != data[-CHECKSUM_SIZE:]:
        raise ValueError("its checksum is wrong, so it is truncated or damaged")
    if offset > len(body) or offset % ALIGNMENT:
        raise ValueError("its header has an impossible length")
    try:
        header = json.loads(
            str(body[PREFIX.size : offset], "utf-8"),
            object_pairs_hook=_without_repeats,
            parse_constant=_refuse_constant,
        )
    except RecursionError:
        raise ValueError("its header is nested too deeply") from None
    check_keys("the header", header, {"arrays", "model"})
    if not isinstance(header["arrays"], list):
        raise ValueError("the header does not list the arrays")

    arrays: Arrays = {}
    for entry in header["arrays"]:
        name, dtype, shape = _array_entry(entry, len(body))
        size = math.prod(shape) * dtype.itemsize
        if name in arrays:
            raise ValueError(f"array {name!r} appears twice")
        if size > len(body) - offset:
            raise ValueError(f"array {name!r} runs past the end of the file")
        stored = np.frombuffer(body[offset : offset + size], dtype.newbyteorder("<"))
        arrays[name] = stored.astype(dtype, copy=False).reshape(shape)
        offset += size + -size % ALIGNMENT
    if offset != len(body):
        raise ValueError("its arrays do not end where the checksum begins")
    return header["model"], arrays


def check_keys(what: str, mapping: Any, required: set[str], optional: tuple[str, ...] = ()) -> None:
    """Refuse absent keys, and unknown ones too: skipping them could change predictions."""
    if not isinstance(mapping, dict):
        raise ValueError(f"{what} is not a JSON object")
    if unknown := mapping.keys() - required - set(optional):
        raise ValueError(f"{what} holds the unknown entry {show(min(unknown))}{MAYBE_NEWER}")
    if absent := required - mapping.keys():
        raise ValueError(f"{what} lacks {min(absent)!r}")


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """JSON parsers disagree on which of two equal keys wins, so no file may hold both."""
    mapping = dict(pairs)
    if len(mapping) < len(pairs):
        raise ValueError("its header repeats a key")
    return mapping


def _refuse_constant(name: str) -> NoReturn:
    raise ValueError(f"its header holds {name}, which is not JSON")


def _array_entry(entry: Any, limit: int) -> tuple[str, np.dtype[Any], list[int]]:
    check_keys("an array's description", entry, {"name", "dtype", "shape"})
    name, dtype, shape = entry["name"], entry["dtype"], entry["shape"]
    if not isinstance(name, str):
        raise ValueError("an array's name is not text")
    if dtype not in DTYPES:
        raise ValueError(f"array {name!r} has an unknown type{MAYBE_NEWER}")
    if not (
        isinstance(shape, list)
        and 1 <= len(shape) <= MAX_DIMENSIONS
        and all(type(length) is int and 0 <= length <= limit for length in shape)
    ):
        raise ValueError(f"array {name!r} has an impossible shape")
    return name, np.dtype(dtype), shape
