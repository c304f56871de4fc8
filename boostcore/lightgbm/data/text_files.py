"""Tables in LightGBM's text files: CSV, TSV and LibSVM, and the files of fields beside them."""

import os
from dataclasses import dataclass, field
from itertools import islice
from types import SimpleNamespace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from boostcore.lightgbm.data.features import split_columns
from boostcore.lightgbm.data.fields import number_by_appearance
from boostcore.lightgbm.errors import LightGBMError

_SUFFIXES = {"weight": ".weight", "group": ".query", "init_score": ".init", "position": ".position"}
_MISSING_WORDS = ("", "na", "nan", "null")
_LINES_SNIFFED = 32


@dataclass
class FileTable:
    """What a file holds. As in LightGBM, a column of weights or queries keeps a feature's place."""

    table: Any
    names: list[str] | None = None
    fields: dict[str, Any] = field(default_factory=dict)
    params: dict[str, Any] = field(default_factory=dict)
    pandas_categorical: list[list[Any]] | None = None


def read_training_file(path: Any, options: SimpleNamespace, width: int | None) -> FileTable:
    """Read rows with their labels. A sparse file is widened to the ``width`` of a reference."""
    if options.parser_config_file:
        raise LightGBMError("parser_config_file is not supported here. Read the file yourself.")
    header, cells, label = _read(path, options.header, width)
    if label is not None:
        read = FileTable(cells, fields={"label": label})
    else:
        at = (_positions(options.label_column, header, cells.shape[1]) or [0])[0]
        names = header and header[:at] + header[at + 1 :]
        read = FileTable(np.delete(cells, at, axis=1), names, {"label": cells[:, at]})
    n_features = read.table.shape[1]
    unused = _positions(options.ignore_column, read.names, n_features)
    for name, column in (("weight", options.weight_column), ("group", options.group_column)):
        for position in _positions(column, read.names, n_features)[:1]:
            values = read.table[:, [position]]
            values = (values if label is None else values.toarray()).ravel()
            read.fields[name] = values if name == "weight" else _run_lengths(values)
            unused.append(position)
    if unused and label is None:
        read.table[:, unused] = 0
    elif unused:
        read.table.data[np.isin(read.table.indices, unused)] = 0
    for name, suffix in _SUFFIXES.items():
        if name not in read.fields and os.path.isfile(beside := os.fsdecode(path) + suffix):
            read.fields[name] = _read_field(name, beside)
    return read


def read_prediction_file(path: Any, has_header: bool, width: int) -> Any:
    """Read rows to predict. Their first column is a label unless they are as wide as the model."""
    _, cells, label = _read(path, has_header, None)
    return cells if label is not None or cells.shape[1] == width else cells[:, 1:]


def _read(path: Any, has_header: bool, width: int | None) -> tuple[list[str] | None, Any, Any]:
    """Return the header, the cells, and the labels if the format keeps those apart."""
    try:
        with open(path, encoding="utf-8-sig") as file:
            header = file.readline().strip() if has_header else None
            lines = [line for line in islice(file, _LINES_SNIFFED) if line.strip()]
        if not lines:
            raise ValueError("it has no rows")
        if any(":" in line for line in lines):
            return None, *_read_sparse(path, has_header, width)
        separator = next((it for it in "\t," if it in lines[0]), None)
        names = None if header is None else [it.strip() for it in header.split(separator)]
        return names, _read_dense(path, separator, has_header), None
    except OSError as error:
        raise LightGBMError(f"Cannot open data file {path}: {error.strerror}") from error
    except (ValueError, OverflowError) as error:
        raise LightGBMError(
            f"Unknown format of training data in {path}: {error}. Use numbers in CSV, TSV or "
            "LibSVM form, or a file that boostcore's Dataset.save_binary wrote."
        ) from None


def _read_dense(path: Any, separator: str | None, has_header: bool) -> NDArray[np.float64]:
    def load(**options: Any) -> NDArray[np.float64]:
        with open(path, encoding="utf-8-sig") as file:
            return np.loadtxt(
                file, delimiter=separator, skiprows=int(has_header), ndmin=2, **options
            )

    try:
        return load()
    except ValueError:  # Only a file with missing values needs a call for each cell.
        return load(converters=lambda it: np.nan if it.strip().lower() in _MISSING_WORDS else it)


def _read_sparse(path: Any, has_header: bool, width: int | None) -> tuple[Any, Any]:
    from sklearn.datasets import load_svmlight_file

    with open(path, "rb") as file:
        if has_header:
            file.readline()
        cells, label = load_svmlight_file(file, zero_based=True)
    if width is not None:
        cells.resize(cells.shape[0], width)
    return cells, label


def _read_field(name: str, path: str) -> NDArray[Any]:
    try:
        if name != "position":
            return np.loadtxt(path, ndmin=1)
        with open(path, encoding="utf-8") as file:
            return number_by_appearance(np.array(file.read().split()))
    except ValueError as error:
        raise LightGBMError(f"Cannot read {path}: {error}") from None


def _positions(text: str, names: list[str] | None, width: int) -> list[int]:
    positions = []
    for column in split_columns(text):
        position = (
            names.index(column) if names and isinstance(column, str) and column in names else column
        )
        if isinstance(position, str) or position >= width:
            raise LightGBMError(
                f"Could not find the column {column!r} in the data file. Names need header=True."
            )
        positions.append(position)
    return positions


def _run_lengths(queries: NDArray[Any]) -> NDArray[np.intp]:
    return np.diff([0, *(np.flatnonzero(np.diff(queries)) + 1), len(queries)])
