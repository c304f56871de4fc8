"""What a model remembers of its training table, so that it reads every later table alike."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

from boostcore.common.handle import Handle, record_of
from boostcore.common.lazy import cached_property
from boostcore.common.limits import MAX_FEATURES, MAX_LEVELS, MAX_ROWS
from boostcore.common.messages import warn
from boostcore.common.types import Mask
from boostcore.data.declarations import check_missing, find_categorical
from boostcore.data.encoding import EMPTY, NUMBER, Feature, restore_feature
from boostcore.data.inference import learn_feature
from boostcore.data.readers.arrays import ENGINE_TYPES, floats_by_row, to_floats
from boostcore.data.readers.columns import (
    CodedColumn,
    Group,
    NumericColumn,
    read_column,
    without_marker,
)
from boostcore.data.readers.names import Name, canonical_names, find_columns, name_column
from boostcore.data.readers.sparse import is_sparse, to_canonical
from boostcore.data.readers.tables import FEW_ROWS, Table, as_records, open_table
from boostcore.data.readers.values import Value
from boostcore.data.recoding import check_bare_codes, check_batch, check_guess
from boostcore.data.separators import check_separator
from boostcore.data.sparse_summary import SparseSummary, read_positions
from boostcore.data.text.notation import AmbiguityError
from boostcore.engine.base.matrix import Matrix

_KEYS = ("n_features", "names", "missing", "features")
_OPTIONAL_KEYS = {"absent_is_missing", "sparse", "bare_codes", "guessed_categories"}
_FEW_CELLS = 256  # in a frame with more, whole types are quicker to read than single cells
_FLOAT32 = np.dtype(np.float32)
_PYTHON_TYPES = (np.dtype(np.float64), np.dtype(object))  # `tolist` keeps their precision


@dataclass(frozen=True, eq=False)
class Schema:
    """The names, kinds and category levels of a table's columns.

    Attributes
    ----------
    names : tuple or None
        None if the training table had no column names.
    features : mapping
        By position. Plain numbers have no entry, so a million sparse columns cost nothing here.
    missing : float
        The number that stands for a missing value. NaN always does.
    absent_is_missing : bool
        Whether a cell that a sparse matrix does not store is missing, as in XGBoost, or 0.
    sparse : SparseSummary or None
        What the training table held, if it was a SciPy sparse matrix.
    bare_codes : frozenset of int
        The columns of an imported model that has their codes but not their levels.
    guessed_categories : frozenset of int
        The columns that were given an imported model's lists of levels, if it did not name them.
    ambiguity : str or None
        The deferred error about a column that could be read in two ways.
    """

    n_features: int
    names: tuple[Name, ...] | None
    features: Mapping[int, Feature]
    missing: float
    absent_is_missing: bool = False
    sparse: SparseSummary | None = None
    bare_codes: frozenset[int] = frozenset()
    guessed_categories: frozenset[int] = frozenset()
    ambiguity: str | None = None

    @classmethod
    def infer(
        cls,
        X: Any,
        *,
        missing: float | None = math.nan,
        categorical: Iterable[Any] | None = None,
        used_rows: Mask | None = None,
        most_levels: int = MAX_LEVELS,
        defers: bool = False,
        reads_words: bool = False,
        threads: int = 1,
    ) -> tuple["Schema", Matrix]:
        """Learn the schema of a training table, and encode it. The matrix may share its memory.

        Parameters
        ----------
        X, missing
            As ``data`` and ``missing`` of `Dataset`.
        categorical : sequence of int, str or bool, optional
            Positions, names or a mask of further columns to treat as categorical.
        used_rows : ndarray of bool, optional
            The rows that count in training. A value seen only in other rows is not a level.
        most_levels : int, default=65535
            The most levels that a column keeps. Trees cannot split on more than the default.
        defers : bool, default=False
            Leave the error for an ambiguous column to `refuse_ambiguity`. The rows may be meant for
            a model whose own schema knows how to read the column.
        reads_words : bool, default=False
            Leave `warn_if_unreadable` to the caller, who may yet learn from free text.
        threads : int, default=1
            For long columns that have to be converted.
        """
        missing = check_missing(missing)
        table = open_table(X, exact=categorical is not None)
        declared = set() if categorical is None else find_categorical(categorical, table)
        if used_rows is not None and used_rows.shape != (table.n_rows,):
            raise ValueError(f"X has {table.n_rows} rows but there are {len(used_rows)} weights")
        if table.block is not None and not declared:
            schema = cls(table.n_columns, table.names, {}, missing)
            if is_sparse(X):
                schema = replace(schema, sparse=SparseSummary.of(table.block, missing, used_rows))
            return schema, _view_block(table.block, missing, threads=threads)
        if not declared:
            check_separator(table)

        decisions, encoded = Decisions(defers, reads_words), []
        undeclared = [position for position in range(table.n_columns) if position not in declared]
        numbers = _by_position(_read_numbers(table, undeclared, missing, True, threads))
        for position in range(table.n_columns):
            floats = numbers.get(position)
            if floats is not None and not NumericColumn("number", floats).is_empty(used_rows):
                encoded.append(floats)
                continue
            subject = name_column(table.names, position)
            is_category = position in declared or table.is_category(position)
            cells = table.cells(position, is_category)
            column = read_column(cells, subject, missing, is_category, mixed=True)
            learn = partial(
                learn_feature, column, subject, is_category, missing, used_rows, most_levels
            )
            feature = decisions.add(position, learn)
            encoded.append(feature.encode(column, subject, missing, used_rows, threads))
        return decisions.schema(table.n_columns, table.names, missing), Matrix(encoded)

    def refuse_ambiguity(self) -> None:
        """Refuse to train with a schema of which a column could be read in two ways."""
        if self.ambiguity is not None:
            raise ValueError(self.ambiguity)

    def warn_if_unreadable(self) -> None:
        """Warn if the table has nothing but texts that are too rare to be levels."""
        features = self.features
        if len(features) == self.n_features and self.is_plain:
            for position in [at for at, feature in features.items() if feature.pruned][:1]:
                warn(
                    f"{name_column(self.names, position)} holds identifiers or free text, of which "
                    "no value is common enough to learn from, and X has no other values. Add other "
                    "columns, or give it a categorical type if each text is meant as one."
                )

    def continued_on(self, later: "Schema") -> "Schema":
        """Return the schema of a model that goes on training with a table of the `later` one."""
        sparse = None if self.absent_is_missing else later.sparse
        if sparse and self.sparse:
            sparse = sparse.merged(self.sparse)
        return replace(self, sparse=sparse)

    def encode(self, X: Any) -> Matrix:
        """Encode a table or a `Dataset` to validate or predict. The matrix may share its memory.

        Columns are matched by name if both `X` and the training table have names, and otherwise by
        position. A dict is one row.
        """
        if type(X) is np.ndarray:
            if X.ndim == 2 and X.shape[1] == self.n_features and 0 < len(X) <= MAX_ROWS:
                if self.is_plain and X.dtype in ENGINE_TYPES and X.flags.aligned:
                    return Matrix(X, self.missing)
                if len(X) <= FEW_ROWS and X.dtype in _PYTHON_TYPES:
                    return self._encode_rows(X.tolist(), self.missing)
                if len(X) <= FEW_ROWS and X.dtype == _FLOAT32:
                    return self._encode_rows(X.tolist(), self._float32_missing)
        elif is_sparse(X):
            shape = X.shape
            if self.is_plain and shape[1:] == (self.n_features,) and 0 < shape[0] <= MAX_ROWS:
                return Matrix(to_canonical(X), self.missing, self.absent_is_missing)
        elif (records := as_records(X)) is not None:
            rows = [self._order_record(record, number) for number, record in enumerate(records)]
            return self._encode_rows(rows, self.missing)
        elif (data := data_behind(X)) is not None:
            return data.source.encode(self)
        return self._encode_table(self._open(X))

    def encode_opened(self, table: Table) -> Matrix:
        """Do what `encode` does, for a frame that the caller has opened."""
        return self._encode_table(table)

    def encode_part(self, X: Any, used_rows: Mask | None = None) -> Matrix:
        """Encode a part of a table, without the checks that only suit a whole batch of rows.

        Outside the mask `used_rows`, a value that cannot be read is missing, as it is to `infer`.
        """
        return self._encode_table(self._open(X)._replace(rows=None), False, used_rows)

    def positions_in(self, table: Table) -> Sequence[int]:
        """Return where a table has each feature, by name if both have names."""
        if self.names is not None and table.names is not None:
            if self.names != table.names:
                return find_columns(self.names, table.names)
        elif table.n_columns != self.n_features:
            check_separator(table)
            raise ValueError(
                f"X has {table.n_columns} features, but boostcore is expecting "
                f"{self.n_features} features as input."
            )
        return range(table.n_columns)

    @property
    def category_counts(self) -> NDArray[np.int32]:
        """A new array of each feature's number of levels, which is 0 unless it is categorical."""
        counts = np.zeros(self.n_features, dtype=np.int32)
        counts[list(self.features)] = [len(feature.levels) for feature in self.features.values()]
        return counts

    def levels(self, feature: int) -> tuple[Value, ...]:
        """Return the values of the feature at this position, by code; none if it is numeric."""
        if not 0 <= feature < self.n_features:
            raise IndexError(f"there is no feature {feature} among {self.n_features}")
        return self.features.get(feature, NUMBER).levels

    def to_state(self) -> dict[str, Any]:
        """Return this schema as plain JSON data, without the optional keys that it does not use."""
        self.refuse_ambiguity()
        state = self.reading_state()
        return state if self.sparse is None else state | {"sparse": self.sparse.to_state()}

    @classmethod
    def from_state(cls, state: Any) -> "Schema":
        """Rebuild a schema from untrusted data, or raise ValueError unless `to_state` wrote it."""
        _require(
            type(state) is dict and state.keys() - _OPTIONAL_KEYS == set(_KEYS), "set of fields"
        )
        n_features, names, missing, entries = (state[key] for key in _KEYS)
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
            _require(type(entry) is dict, "set of fields")
            record = dict(entry)
            position = record.pop("position", None)
            _require(type(position) is int and previous < position < n_features, "position")
            _require(record != NUMBER.to_state(), "entry for a plain number")
            features[position] = restore_feature(record)
            previous = position
        _require(state.get("absent_is_missing", True) is True, "reading of absent entries")
        sparse, marked = None, dict[str, Any]()
        if "sparse" in state:
            sparse = SparseSummary.from_state(state["sparse"], n_features)
        for key in sorted(state.keys() & {"bare_codes", "guessed_categories"}):
            marked[key] = read_positions(state[key], n_features)
            _require(bool(marked[key]), f"list of columns of {key.replace('_', ' ')}")
        absent_is_missing = "absent_is_missing" in state
        return cls(n_features, names, features, float(missing), absent_is_missing, sparse, **marked)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Schema) and self.reading_state() == other.reading_state()

    def __hash__(self) -> int:
        return hash((self.n_features, self.names))

    def __reduce__(self) -> tuple[Any, ...]:
        return Schema.from_state, (self.to_state(),)

    def reading_state(self) -> dict[str, Any]:
        """Return the part of the state that says how a table is read."""
        optional = {
            "absent_is_missing": self.absent_is_missing,
            "bare_codes": sorted(self.bare_codes),
            "guessed_categories": sorted(self.guessed_categories),
        }
        return {
            "n_features": self.n_features,
            "names": None if self.names is None else list(self.names),
            "missing": repr(self.missing),  # JSON has no NaN or infinity
            "features": [
                {"position": position} | feature.to_state()
                for position, feature in self.features.items()
            ],
        } | {key: value for key, value in optional.items() if value}

    def _open(self, X: Any) -> Table:
        if self.absent_is_missing and not self.is_plain and is_sparse(X):
            X = Matrix(to_canonical(X), absent_is_missing=True).to_dense()
        return open_table(X, exact=not self.is_plain, with_index=self.names is not None)

    def _encode_table(
        self, table: Table, is_whole: bool = True, used_rows: Mask | None = None
    ) -> Matrix:
        positions = self.positions_in(table)
        if table.block is not None and self.is_plain:
            block = table.block
            if table.names is not None and self.names not in (None, table.names):
                block = to_canonical(block[:, positions])
            # XGBoost reads the zeros that a sparse frame leaves out as zeros.
            return _view_block(block, self.missing, self.absent_is_missing and not table.names)
        for number in self.bare_codes:
            if table.is_category(positions[number]):
                subject = name_column(self.names or table.names, number)
                check_bare_codes(table.cells(positions[number], True), subject)
        if self.guessed_categories and (found := set(table.pandas_categories())):
            typed = [number for number, at in enumerate(positions) if at in found]
            check_guess(self.guessed_categories, typed, self.features, self.names or table.names)
        is_exact = self._marker_fits_float32 and (table.keeps_nanoseconds or not self._has_times)
        if table.rows is not None and is_exact:
            if table.n_rows * table.n_columns <= _FEW_CELLS:
                return self._encode_rows(table.rows(positions), self.missing, table.names)
            is_whole = False  # so few rows are no batch to check, however wide they are
        return self._encode_columns(table, positions, is_whole, used_rows)

    def _encode_columns(
        self, table: Table, positions: Sequence[int], is_whole: bool, used_rows: Mask | None
    ) -> Matrix:
        plain = [positions[it] for it in self._plain_numbers] if self.features else list(positions)
        groups = _read_numbers(table, plain, self.missing, in_place=False)
        if len(groups) == 1 and len(groups[0][0]) == self.n_features:
            return Matrix(groups[0][1].T)
        ready = _by_position(groups)
        coded = {positions[number]: it for number, it in self.features.items() if it.levels}
        for position, found in table.levels(list(coded)) if coded else ():
            if (floats := coded[position].encode_levels(found, self.missing)) is not None:
                ready[position] = floats

        encoded = []
        for number, position in enumerate(positions):
            if position in ready:
                encoded.append(ready[position])
                continue
            feature = self.features.get(number, NUMBER)
            if feature.kind == "empty":
                encoded.append(np.full(table.n_rows, np.nan, dtype=np.float32))
                continue
            subject = name_column(self.names or table.names, number)
            cells = table.cells(position, feature.reads_values)
            column = read_column(cells, subject, self.missing, feature.reads_values, mixed=True)
            encoded.append(feature.encode(column, subject, self.missing, used_rows))
            is_checked = feature.levels or feature.notation.strays
            if is_whole and is_checked and isinstance(column, CodedColumn):
                check_batch(feature, column, encoded[-1], subject)
        return Matrix(encoded)

    def _order_record(self, record: Mapping[Any, Any], number: int) -> list[Any]:
        """Return a dict's cells in the order of the features."""
        if self.names is None:
            raise TypeError(
                "the model was trained without column names, so it cannot read a dict; pass a "
                "list of rows or an array"
            )
        if type(record) is dict:  # a subclass may invent a value for an absent key
            try:
                return [record[name] for name in self.names]
            except KeyError:
                pass
        cells = list(record.values())
        positions = find_columns(self.names, canonical_names(record), f"row {number} of X")
        return [cells[position] for position in positions]

    def _encode_rows(
        self, rows: Sequence[Sequence[Any]], missing: float, names: tuple[Name, ...] | None = None
    ) -> Matrix:
        """Encode cell by cell, which for a few rows is far quicker than building columns."""
        readers = self._cell_readers if self.names or not names else self._readers(names)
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
    def is_plain(self) -> bool:
        """Whether no column needs converting, so that a block of floats can be read in place."""
        return all(feature.kind == "empty" for feature in self.features.values())

    @cached_property
    def _plain_numbers(self) -> list[int]:
        return [number for number in range(self.n_features) if number not in self.features]

    @cached_property
    def _float32_missing(self) -> float:
        with np.errstate(over="ignore"):
            return float(np.float32(self.missing))

    @cached_property
    def _marker_fits_float32(self) -> bool:
        """Whether Python's floats will do for cells, though they do not tell a column's width."""
        return math.isnan(self.missing) or self._float32_missing == self.missing

    @cached_property
    def _has_times(self) -> bool:
        return any(feature.kind in ("date", "duration") for feature in self.features.values())

    @cached_property
    def _cell_readers(self) -> list[tuple[Feature, str]]:
        return self._readers(self.names)

    def _readers(self, names: tuple[Name, ...] | None) -> list[tuple[Feature, str]]:
        return [
            (self.features.get(position, NUMBER), name_column(names, position))
            for position in range(self.n_features)
        ]


class Decisions:
    """The features of a training table as they are decided, one column after another."""

    def __init__(self, defers: bool, reads_words: bool = False) -> None:
        self._defers, self._reads_words = defers, reads_words
        self.features: dict[int, Feature] = {}
        self.ambiguity: str | None = None

    def add(self, position: int, decide: Callable[[], Feature]) -> Feature:
        """Decide a column. If it is ambiguous and the error is deferred, it counts as empty."""
        try:
            feature = decide()
        except AmbiguityError as error:
            if not self._defers:
                raise ValueError(str(error)) from None
            feature, self.ambiguity = EMPTY, self.ambiguity or str(error)
        if feature is not NUMBER:
            self.features[position] = feature
        return feature

    def schema(
        self,
        n_features: int,
        names: tuple[Name, ...] | None,
        missing: float,
        sparse: SparseSummary | None = None,
    ) -> Schema:
        """Return the schema of the whole table."""
        found = Schema(
            n_features, names, self.features, missing, sparse=sparse, ambiguity=self.ambiguity
        )
        if not self._reads_words:
            found.warn_if_unreadable()
        return found


def _read_numbers(
    table: Table, positions: Sequence[int], missing: float, in_place: bool, threads: int = 1
) -> list[Group]:
    """Return the groups of `Table.numbers` as floats, with NaN for missing values."""
    given = table.numbers(positions, in_place)
    groups = (it for group in given for it in floats_by_row(*group, threads))
    return [(group, without_marker(block, missing)) for group, block in groups]


def _by_position(groups: list[Group]) -> dict[int, NDArray[Any]]:
    return dict(chain.from_iterable(zip(*group, strict=True) for group in groups))


def _view_block(
    block: Any, missing: float, absent_is_missing: bool = False, threads: int = 1
) -> Matrix:
    source = to_floats(block, threads) if isinstance(block, np.ndarray) else block
    return Matrix(source, missing, absent_is_missing)


def _spells_float(text: str) -> bool:
    try:
        return repr(float(text)) == text
    except ValueError:
        return False


def _require(condition: bool, what: str) -> None:
    if not condition:
        raise ValueError(f"invalid schema: bad {what}")


def data_behind(X: Any) -> Any:
    """Return the `TrainingData` of a `Dataset`, or None for any other table.

    Serving must not import those classes, since they load the training kernels.
    """
    return record_of(X) if isinstance(X, Handle) and hasattr(record_of(X), "source") else None
