"""What a model remembers of its training table, so that it reads every later table alike."""

import math
import numbers
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from boostcore.data.arrays import ENGINE_TYPES, to_floats
from boostcore.data.columns import CodedColumn, read_column
from boostcore.data.features import NUMBER, Feature, learn_feature, restore_feature
from boostcore.data.limits import MAX_FEATURES, MAX_LEVELS, MAX_ROWS, check_shape
from boostcore.data.sparse import is_sparse, to_canonical
from boostcore.data.tables import (
    FEW_ROWS,
    Name,
    Table,
    as_records,
    canonical_names,
    find_columns,
    open_table,
)
from boostcore.data.values import Value, show, to_float
from boostcore.engine.lazy import cached_property
from boostcore.engine.matrix import Matrix

_FLOAT32 = np.dtype(np.float32)
_PYTHON_TYPES = (np.dtype(np.float64), np.dtype(object))  # `tolist` keeps their precision


class Schema:
    """The names, kinds and category levels of a table's columns. Immutable.

    Make one with `infer`, `numeric` or `from_state`.
    """

    def __init__(
        self,
        n_features: int,
        names: tuple[Name, ...] | None,
        features: Mapping[int, Feature],
        missing: float,
        absent_is_missing: bool = False,
    ) -> None:
        self._n_features = n_features
        self._names = names
        # Plain numbers have no entry, so a million sparse columns cost nothing here.
        self._features = dict(features)
        self._missing = missing
        self._absent_is_missing = absent_is_missing
        self._is_plain = all(feature.kind == "empty" for feature in features.values())

    @classmethod
    def numeric(cls, n_features: int) -> "Schema":
        """Return the schema of an array of numbers with this many columns."""
        if n_features < 0:
            raise ValueError(f"n_features is {n_features}; it must be positive")
        check_shape(1, n_features)
        return cls(int(n_features), None, {}, math.nan)

    @classmethod
    def infer(
        cls,
        X: Any,
        *,
        missing: float | None = math.nan,
        categorical: Iterable[Any] | None = None,
        used_rows: NDArray[np.bool_] | None = None,
        most_levels: int = MAX_LEVELS,
    ) -> tuple["Schema", Matrix]:
        """Learn the schema of a training table, and encode that table.

        Parameters
        ----------
        X : array-like, sparse matrix, data frame or list of dicts
        missing : float, default=nan
            A number that stands for a missing value. NaN always does.
        categorical : sequence of int, str or bool, optional
            Positions, names or a mask of further columns to treat as categorical.
        used_rows : ndarray of bool, optional
            The rows that count in training. A value seen only in other rows is not a level.
        most_levels : int, default=65535
            The most levels that a column keeps. Trees cannot split on more than the default.

        Returns
        -------
        schema : Schema
        matrix : Matrix
            All the rows. It may share memory with `X`.
        """
        missing = _check_missing(missing)
        table = open_table(X, exact=categorical is not None)
        declared = set() if categorical is None else _find_categorical(categorical, table)
        if used_rows is not None and used_rows.shape != (table.n_rows,):
            raise ValueError(f"X has {table.n_rows} rows but there are {len(used_rows)} weights")
        if table.block is not None and not declared:
            return cls(table.n_columns, table.names, {}, missing), _view_block(table.block, missing)

        features, encoded = {}, []
        for position in range(table.n_columns):
            subject = _subject(table.names, position)
            is_category = position in declared or table.is_category(position)
            column = read_column(table.cells(position, is_category), subject, missing, is_category)
            feature = learn_feature(column, subject, is_category, used_rows, most_levels)
            if feature is not NUMBER:
                features[position] = feature
            encoded.append(feature.encode(column, subject))
        return cls(table.n_columns, table.names, features, missing), Matrix(encoded)

    def encode(self, X: Any) -> Matrix:
        """Encode validation or prediction data.

        Parameters
        ----------
        X : array-like, sparse matrix, data frame, dict, list of dicts or Dataset
            Columns are matched by name if both `X` and the training table have names, and
            otherwise by position. A dict is one row.

        Returns
        -------
        Matrix
            It may share memory with `X`.
        """
        if type(X) is np.ndarray:
            if X.ndim == 2 and X.shape[1] == self._n_features and 0 < len(X) <= MAX_ROWS:
                if self._is_plain and X.dtype in ENGINE_TYPES and X.flags.aligned:
                    return Matrix(X, self._missing)
                if len(X) <= FEW_ROWS and X.dtype in _PYTHON_TYPES:
                    return self._encode_rows(X.tolist(), self._missing)
                if len(X) <= FEW_ROWS and X.dtype == _FLOAT32:
                    return self._encode_rows(X.tolist(), self._float32_missing)
        elif is_sparse(X):
            shape = X.shape
            if self._is_plain and shape[1:] == (self._n_features,) and 0 < shape[0] <= MAX_ROWS:
                return Matrix(to_canonical(X), self._missing, self._absent_is_missing)
        elif (records := as_records(X)) is not None:
            rows = [self._order_record(record, number) for number, record in enumerate(records)]
            return self._encode_rows(rows, self._missing)
        elif hasattr(type(X), "_matrix_for"):  # a Dataset, whose module imports this one
            matrix: Matrix = X._matrix_for(self)
            return matrix
        return self._encode_table(open_table(X, exact=not self._is_plain))

    def encode_part(self, X: Any) -> Matrix:
        """Encode a part of a table, which may lack any level without a warning."""
        table = open_table(X, exact=not self._is_plain)
        return self._encode_table(table._replace(rows=None), warns=False)

    @property
    def n_features(self) -> int:
        """The number of columns."""
        return self._n_features

    @property
    def names(self) -> tuple[Name, ...] | None:
        """The column names, or None if the training table had none."""
        return self._names

    @property
    def missing(self) -> float:
        """The number that stands for a missing value."""
        return self._missing

    @property
    def absent_is_missing(self) -> bool:
        """Whether a cell that a sparse matrix does not store is missing, as in XGBoost, or 0."""
        return self._absent_is_missing

    @property
    def category_counts(self) -> NDArray[np.int32]:
        """A new array of each feature's number of levels, which is 0 unless it is categorical."""
        counts = np.zeros(self._n_features, dtype=np.int32)
        counts[list(self._features)] = [len(feature.levels) for feature in self._features.values()]
        return counts

    def levels(self, feature: int) -> tuple[Value, ...]:
        """Return the values of the feature at this position, by code; none if it is numeric."""
        if not 0 <= feature < self._n_features:
            raise IndexError(f"there is no feature {feature} among {self._n_features}")
        return self._features.get(feature, NUMBER).levels

    def to_state(self) -> dict[str, Any]:
        """Return this schema as plain JSON data."""
        return {
            "n_features": self._n_features,
            "names": None if self._names is None else list(self._names),
            "missing": repr(self._missing),  # JSON has no NaN or infinity
            "features": [
                {"position": position, "kind": feature.kind, "levels": list(feature.levels)}
                for position, feature in self._features.items()
            ],
        } | ({"absent_is_missing": True} if self._absent_is_missing else {})

    @classmethod
    def from_state(cls, state: Any) -> "Schema":
        """Rebuild a schema from untrusted data.

        Raises
        ------
        ValueError
            If `to_state` could not have written it.
        """
        absent_is_missing = type(state) is dict and state.get("absent_is_missing") is True
        if absent_is_missing:
            state = {key: it for key, it in state.items() if key != "absent_is_missing"}
        n_features, names, missing, entries = _fields(
            state, "n_features", "names", "missing", "features"
        )
        _require(type(n_features) is int and 0 < n_features <= MAX_FEATURES, "number of features")
        if names is not None:
            _require(type(names) is list and len(names) == n_features, "number of names")
            _require(all(type(name) in (str, int) for name in names), "type of name")
            _require(len(set(names)) == n_features, "repeated name")
            names = tuple(names)
        _require(type(missing) is str and _spells_float(missing), "missing value")
        _require(type(entries) is list, "list of features")
        features, previous = {}, -1
        for entry in entries:
            position, kind, levels = _fields(entry, "position", "kind", "levels")
            _require(type(position) is int and previous < position < n_features, "position")
            _require(kind != "number" or levels != [], "entry for a plain number")
            features[position] = restore_feature(kind, levels)
            previous = position
        return cls(n_features, names, features, float(missing), absent_is_missing)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Schema) and self.to_state() == other.to_state()

    def __hash__(self) -> int:
        return hash((self._n_features, self._names))

    def __reduce__(self) -> tuple[Any, ...]:
        return Schema.from_state, (self.to_state(),)

    def __repr__(self) -> str:
        n_categorical = sum(bool(feature.levels) for feature in self._features.values())
        return f"<Schema of {self._n_features} features, {n_categorical} categorical>"

    def _encode_table(self, table: Table, warns: bool = True) -> Matrix:
        positions: Sequence[int] = range(table.n_columns)
        if self._names is not None and table.names is not None:
            positions = find_columns(self._names, table.names)
        elif table.n_columns != self._n_features:
            raise ValueError(
                f"X has {table.n_columns} features, but boostcore is expecting "
                f"{self._n_features} features as input."
            )
        if table.block is not None and self._is_plain:
            block = table.block
            if table.names is not None and self._names not in (None, table.names):
                block = to_canonical(block[:, positions])
            return _view_block(block, self._missing, self._absent_is_missing)
        if table.rows is not None and self._reads_python_values:
            return self._encode_rows(table.rows(positions), self._missing, table.names)

        encoded = []
        for number, position in enumerate(positions):
            feature = self._features.get(number, NUMBER)
            if feature.kind == "empty":
                encoded.append(np.full(table.n_rows, np.nan, dtype=np.float32))
                continue
            subject = _subject(self._names or table.names, number)
            as_levels = bool(feature.levels)
            column = read_column(
                table.cells(position, as_levels), subject, self._missing, as_levels
            )
            encoded.append(feature.encode(column, subject))
            if warns and feature.levels and isinstance(column, CodedColumn):
                feature.warn_if_respelt(column.values, subject)
                feature.warn_if_recoded(column, subject)
                feature.warn_if_lost(column, subject)
        return Matrix(encoded)

    def _order_record(self, record: Mapping[Any, Any], number: int) -> list[Any]:
        """Return a dict's cells in the order of the features."""
        if self._names is None:
            raise TypeError(
                "the model was trained without column names, so it cannot read a dict; pass a "
                "list of rows or an array"
            )
        if type(record) is dict:  # a subclass may invent a value for an absent key
            try:
                return [record[name] for name in self._names]
            except KeyError:
                pass
        cells = list(record.values())
        positions = find_columns(self._names, canonical_names(record), f"row {number} of X")
        return [cells[position] for position in positions]

    def _encode_rows(
        self, rows: Sequence[Sequence[Any]], missing: float, names: tuple[Name, ...] | None = None
    ) -> Matrix:
        """Encode cell by cell, which for a few rows is far quicker than building columns."""
        readers = self._cell_readers if self._names or not names else self._readers(names)
        values: list[float] = []
        for row in rows:
            for cell, (feature, subject) in zip(row, readers, strict=True):
                cell_type = type(cell)
                if feature is NUMBER and (
                    cell_type is float or (cell_type is int and cell.bit_length() < 64)
                ):
                    values.append(math.nan if cell == missing else cell)
                elif (
                    (cell_type is str or (cell_type is float and feature.kind == "number"))
                    and cell in feature.codes
                    and cell != missing
                ):
                    values.append(feature.codes[cell])
                else:
                    values.append(feature.encode_cell(cell, subject, missing))
        return Matrix(np.array(values, dtype=np.float64).reshape(len(rows), -1))

    @cached_property
    def _float32_missing(self) -> float:
        with np.errstate(over="ignore"):
            return float(np.float32(self._missing))

    @cached_property
    def _reads_python_values(self) -> bool:
        """Whether a frame's cells may forget their nanoseconds and their precision."""
        times = any(feature.kind in ("date", "duration") for feature in self._features.values())
        return not times and (math.isnan(self._missing) or self._float32_missing == self._missing)

    @cached_property
    def _cell_readers(self) -> list[tuple[Feature, str]]:
        return self._readers(self._names)

    def _readers(self, names: tuple[Name, ...] | None) -> list[tuple[Feature, str]]:
        return [
            (self._features.get(position, NUMBER), _subject(names, position))
            for position in range(self._n_features)
        ]


def _subject(names: tuple[Name, ...] | None, position: int) -> str:
    return f"column {position if names is None else names[position]!r}"


def _view_block(block: Any, missing: float, absent_is_missing: bool = False) -> Matrix:
    source = to_floats(block) if isinstance(block, np.ndarray) else block
    return Matrix(source, missing, absent_is_missing)


def _check_missing(missing: Any) -> float:
    if missing is None:
        return math.nan
    if not isinstance(missing, numbers.Real):
        raise TypeError(f"missing is {show(missing)}; it must be a number or NaN")
    return to_float(missing, "missing")


def _find_categorical(categorical: Any, table: Table) -> set[int]:
    """Return the positions that a mask, or a list of positions and names, selects."""
    entries: list[Any] = [categorical] if np.isscalar(categorical) else list(categorical)
    if entries and all(isinstance(entry, bool | np.bool_) for entry in entries):
        if len(entries) != table.n_columns:
            raise ValueError(
                f"the mask of categorical columns has {len(entries)} entries, but X has "
                f"{table.n_columns} columns"
            )
        return set(np.flatnonzero(entries).tolist())
    position_of = {name: position for position, name in enumerate(table.names or ())}
    positions = set()
    for entry in entries:
        if isinstance(entry, str) and entry in position_of:
            positions.add(position_of[entry])
        elif isinstance(entry, int | np.integer) and 0 <= entry < table.n_columns:
            positions.add(int(entry))
        else:
            raise ValueError(
                f"the categorical column {show(entry)} is neither a column name of X nor a "
                f"position from 0 to {table.n_columns - 1}"
            )
    return positions


def _fields(state: Any, *keys: str) -> list[Any]:
    _require(type(state) is dict and state.keys() == set(keys), "set of fields")
    return [state[key] for key in keys]


def _spells_float(text: str) -> bool:
    try:
        return repr(float(text)) == text
    except ValueError:
        return False


def _require(condition: bool, what: str) -> None:
    if not condition:
        raise ValueError(f"invalid schema: bad {what}")
