"""Tables in LightGBM's text files: CSV, TSV and LibSVM, and the files of fields beside them."""

import os
from collections import Counter
from dataclasses import dataclass, field
from itertools import islice
from types import SimpleNamespace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from boostcore.interop.lightgbm.record import ModelFile
from boostcore.lightgbm.data.columns import plain_names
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


def read_prediction_file(path: Any, has_header: bool, model: ModelFile) -> Any:
    """Read rows to predict, by the names in their header or else without any column of labels."""
    header, cells, label = _read(path, has_header, None)
    if header and not set(model.feature_names).isdisjoint(names := plain_names(header)):
        return _by_name(cells, names, model, path)
    if label is not None or cells.shape[1] != model.n_features + 1:
        return cells
    is_named = model.parameters.get("label_column", "").startswith("name:")
    if (is_named and not model.label_index) or not 0 <= model.label_index <= model.n_features:
        raise LightGBMError(
            f"The model does not say which column of {path} holds the labels. Remove that column, "
            "or give the file the header of training and pass data_has_header=True."
        )
    return np.delete(cells, model.label_index, axis=1)


def _by_name(cells: Any, header: tuple[str, ...], model: ModelFile, path: Any) -> Any:
    """Return the model's columns. One that no split reads, such as the weights, may be absent."""
    if len(header) != cells.shape[1]:
        raise LightGBMError(f"{path} has {len(header)} names for {cells.shape[1]} columns")
    places, counts = {name: at for at, name in enumerate(header)}, Counter(header)
    for position in np.unique(model.trees.split_feature):
        if (count := counts[name := model.feature_names[position]]) != 1:
            problem = "appears more than one time" if count else "is missing"
            raise LightGBMError(f"Feature ({name}) {problem} in the header of {path}.")
    return cells[:, [places.get(name, 0) for name in model.feature_names]]


def _read(path: Any, has_header: bool, width: int | None) -> tuple[list[str] | None, Any, Any]:
    """Return the header, the cells, and the labels if the format keeps those apart."""
    try:
        with open(path, encoding="utf-8-sig") as file:
            header = file.readline().rstrip("\n") if has_header else None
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
                file,
                comments=None,
                delimiter=separator,
                encoding="utf-8",  # NumPy 1 would hand bytes to a converter.
                skiprows=int(has_header),
                ndmin=2,
                **options,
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
