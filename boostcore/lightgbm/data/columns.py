"""How a Dataset or a Booster reads the columns of a table.

LightGBM knows a category by a whole number: the cell itself, or its place among the categories of
a pandas column. A `Schema` knows it by value, and also reads text and dates. The records here hold
a schema and translate between the two, so that a frame may hold values and an array LightGBM's
numbers.
"""

import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from boostcore.common.lazy import cached_property
from boostcore.common.messages import warn
from boostcore.common.types import Floats
from boostcore.data.readers.names import Name, canonical_names, list_names, match_names
from boostcore.data.readers.sparse import is_sparse
from boostcore.data.readers.tables import as_records, is_frame, labels_of
from boostcore.data.schema import Schema
from boostcore.engine.base.matrix import Matrix
from boostcore.interop.lightgbm.arrays import NEAR_ZERO
from boostcore.lightgbm.errors import LightGBMError


@dataclass(frozen=True, eq=False)
class Columns:
    """The columns of a model or of its training table.

    Attributes
    ----------
    schema : Schema
        That of the trees.
    names : tuple of str
        As LightGBM reports them.
    categories : mapping
        By position, the values that LightGBM's numbers 0, 1, ... stand for. The schema either has
        those values as levels, or takes the numbers as amounts.
    pandas_categorical : list of lists, or None
        Those lists in order, or None if the table was no frame. A model file has nothing else, so
        its `categories` are empty and a frame's own types show which columns are meant.
    zero_is_missing : tuple of int
        The columns in which 0 is missing, where it is not so in all. Otherwise the schema says so.
    """

    schema: Schema
    names: tuple[str, ...]
    categories: Mapping[int, list[Any]] = field(default_factory=dict)
    pandas_categorical: list[list[Any]] | None = None
    zero_is_missing: tuple[int, ...] = ()

    def encode(self, X: Any, checks_width: bool = True) -> Matrix:
        """Return a table's rows as the trees read them. The matrix may share its memory."""
        matrix = self._encode(X, checks_width)
        return without_zeros(matrix, self.zero_is_missing) if self.zero_is_missing else matrix

    def renamed(self, names: Sequence[str]) -> "Columns":
        """Return these columns under the names that a user has given them."""
        if len(names) != len(self.names):
            raise ValueError(
                f"Length of feature_name({len(names)}) and num_feature({len(self.names)}) don't "
                "match"
            )
        plain = plain_names(names)
        if len(set(plain)) < len(plain):
            repeated = next(name for name in plain if plain.count(name) > 1)
            raise LightGBMError(f"Feature ({repeated}) appears more than one time.")
        if moved := _moved_names(plain_names(self.schema.names or ()), plain):
            warn(
                f"feature_name gives {list_names(moved)} to other columns than the frame does. A "
                "saved model matches columns by those names, so it would misread this frame."
            )
        is_named = self.schema.names is not None or plain == default_names(len(plain))
        schema = self.schema if is_named else replace(self.schema, names=canonical_names(names))
        return replace(self, schema=schema, names=plain)

    @property
    def needs_recoding(self) -> bool:
        """Whether a `Model` needs another schema than this one to read a table by itself."""
        own = self.schema.features
        has_zero_level = self.zero_is_missing and any(0 in it.codes for it in own.values())
        return bool(has_zero_level) or not self.categories.keys() <= own.keys()

    def reads_like(self, other: "Columns") -> bool:
        """Tell whether both give every table the same matrix."""
        return self is other or (
            self.schema == other.schema
            and self.categories == other.categories
            and self.zero_is_missing == other.zero_is_missing
            and (self.pandas_categorical or []) == (other.pandas_categorical or [])
        )

    def numbered_like(self, earlier: "Columns") -> "Columns":
        """Return columns whose categories keep their earlier numbers, with new ones after them."""
        if moved := _moved_names(earlier.names, self.names):
            raise ValueError(
                f"init_model has {list_names(moved)} in other places than the new rows do. Put the "
                "columns in the order of its feature_name()."
            )
        known = earlier.pandas_categorical
        if not known or not self.categories:
            return replace(self, pandas_categorical=self.pandas_categorical or known)
        if len(known) != len(self.categories):
            raise ValueError(MISMATCH)
        categories = {
            position: _extended(old, own)
            for old, (position, own) in zip(known, self.categories.items(), strict=True)
        }
        return replace(self, categories=categories, pandas_categorical=list(categories.values()))

    @cached_property
    def level_numbers(self) -> dict[int, NDArray[np.int64]]:
        """For each categorical column, LightGBM's number of each of the schema's levels."""
        numbers = {}
        for position, feature in self.schema.features.items():
            if feature.levels and position not in self.categories:
                numbers[position] = np.array(feature.levels, np.int64)
            elif feature.levels:
                subject, listed = f"column {self.names[position]!r}", self.categories[position]
                codes = np.array([feature.encode_cell(it, subject, np.nan) for it in listed])
                # An unused category may match a level loosely. The level's own value comes last.
                is_exact = [isinstance(it, str) and it in feature.codes for it in listed]
                places = np.argsort(is_exact, kind="stable")
                places = places[~np.isnan(codes[places])]
                numbers[position] = np.zeros(len(feature.levels), np.int64)
                numbers[position][codes[places].astype(np.intp)] = places
        return numbers

    @cached_property
    def _codes(self) -> dict[int, tuple[Floats, Floats]]:
        """For each categorical column, LightGBM's numbers ascending and the code of each."""
        found = {}
        for position, numbers in self.level_numbers.items():
            order = np.argsort(numbers)
            # A search for NaN, or for too large a number, ends at the last entry.
            found[position] = np.append(numbers[order], np.nan), np.append(order, np.nan)
        return found

    @cached_property
    def _whole_numbers(self) -> dict[int, tuple[Floats, Floats]]:
        """The part of `_codes` for the columns that hold LightGBM's numbers in a frame too."""
        return {at: it for at, it in self._codes.items() if at not in self.categories}

    @cached_property
    def _coded_first(self) -> dict[int, list[Any]]:
        """The columns of categories, such as ordered ones, whose numbers are split as amounts."""
        return {at: it for at, it in self.categories.items() if at not in self.schema.features}

    @cached_property
    def _for_numbers(self) -> Schema:
        return _with_plain_numbers(self.schema, self._codes)

    @cached_property
    def _for_values(self) -> Schema:
        return _with_plain_numbers(self.schema, self._whole_numbers)

    def _encode(self, X: Any, checks_width: bool) -> Matrix:
        if self.categories:
            X = _as_numbers(X)
        if is_sparse(X) or (isinstance(X, np.ndarray) and X.dtype.kind in "biuf"):
            if X.ndim == 2 and X.shape[1] != len(self.names):
                X = self._resized(X, checks_width)
            if not self._codes:
                return self.schema.encode(X)
            return self._look_up(self._for_numbers.encode(X), self._codes)
        schema = self._for_values
        if is_frame(X):
            schema = self._matched(canonical_names(labels_of(X)))
        if self._coded_first or (self.pandas_categorical and not self.categories):
            X = self._with_codes(X, schema)
        matrix = schema.encode(X)
        return self._look_up(matrix, self._whole_numbers) if self._whole_numbers else matrix

    def _look_up(self, matrix: Matrix, codes: Mapping[int, tuple[Floats, Floats]]) -> Matrix:
        """Replace LightGBM's numbers, without their fractions, by the schema's codes."""
        if matrix.is_sparse and (coded := self._look_up_stored(matrix.source, codes)) is not None:
            return coded
        return _changed(matrix, codes, lambda position, cells: _find_codes(cells, *codes[position]))

    def _look_up_stored(
        self, table: Any, codes: Mapping[int, tuple[Floats, Floats]]
    ) -> Matrix | None:
        """Keep a sparse table so, unless an absent cell would be taken for another category."""
        table = table.tocsc(copy=True)
        for position, (numbers, own) in codes.items():
            stored = table.data[table.indptr[position] : table.indptr[position + 1]]
            if len(stored) < table.shape[0] and not numbers[0] == own[0] == 0:
                return None
            stored[:] = _find_codes(stored, numbers, own)
        return Matrix(table)

    def _resized(self, X: Any, checks_width: bool) -> Any:
        width = len(self.names)
        if checks_width:
            raise width_error(X.shape[1], width)
        if not is_sparse(X):
            return np.pad(X[:, :width], ((0, 0), (0, max(width - X.shape[1], 0))))
        X = X.tocsr(copy=True)
        X.resize(X.shape[0], width)
        return X

    def _matched(self, labels: tuple[Name, ...]) -> Schema:
        """Return the schema under the names that the model's columns have in this frame."""
        schema = self._for_values
        if labels == schema.names:
            return schema
        last: tuple[tuple[Name, ...], Schema] | None = vars(self).get("_last_match")
        if last is None or last[0] != labels:
            last = vars(self)["_last_match"] = labels, replace(schema, names=self._find(labels))
        return last[1]

    def _find(self, labels: tuple[Name, ...]) -> tuple[Name, ...] | None:
        """Match columns by name. LightGBM goes by position, so that serves where names do not."""
        own = self.schema.names
        if own is None and self.names == default_names(len(self.names)):
            if len(labels) != len(self.names):
                raise width_error(len(labels), len(self.names))
            return None
        exact = match_names(own or self.names, labels)
        loose = match_names(self.names, plain_names(labels))
        positions = min(exact, loose, key=lambda it: it.count(None))
        if None not in positions:
            return tuple(labels[it] for it in positions if it is not None)
        is_in_place = all(it in (None, number) for number, it in enumerate(positions))
        if len(labels) != len(positions) or not is_in_place:
            return own or self.names  # The schema then says which are absent.
        absent = [name for name, it in zip(self.names, positions, strict=True) if it is None]
        if len(absent) < len(positions):
            warn(f"X has other names in the places of {list_names(absent)}; those are used.")
        return labels

    def _with_codes(self, X: Any, schema: Schema) -> Any:
        """Return a pandas frame in which LightGBM's numbers replace the values of categories."""
        if not is_pandas(X):
            if not is_frame(X) and as_records(X) is None:
                return X
            X = _to_pandas(X)
        positions: Sequence[int | None] = range(X.shape[1])
        if schema.names is not None:
            positions = match_names(schema.names, canonical_names(X.columns))
        places = [it for it in positions if it is not None]
        if len(places) != schema.n_features:
            return X  # The schema says what is wrong.
        if self.categories:
            return with_codes(X, {places[at]: it for at, it in self._coded_first.items()})
        kinds, known = [dtype.kind for dtype in X.dtypes], self.pandas_categorical or []
        coded = [place for place in places if kinds[place] in "OU"]
        if len(coded) != len(known):
            raise ValueError(MISMATCH)
        return with_codes(X, dict(zip(coded, known, strict=True)))


MISMATCH = (
    "train and valid dataset categorical_feature do not match. Give the type 'category' to the "
    "columns that had it in training, and to no others."
)


def width_error(found: int, wanted: int) -> LightGBMError:
    """Return the error for a table of another width than the training table."""
    return LightGBMError(
        f"The number of features in data ({found}) is not the same as it was in training data "
        f"({wanted}). X has {found} features, but boostcore is expecting {wanted} features as "
        "input."
    )


def default_names(n_features: int) -> tuple[str, ...]:
    """Return what LightGBM calls columns that have no names."""
    return tuple(f"Column_{position}" for position in range(n_features))


def plain_names(labels: Sequence[Any]) -> tuple[str, ...]:
    """Return names as LightGBM keeps them, which is with underscores for spaces."""
    return tuple(str(label).replace(" ", "_") for label in labels)


def is_pandas(X: Any) -> bool:
    """Tell whether this is a pandas frame, without importing pandas."""
    return "pandas" in sys.modules and isinstance(X, sys.modules["pandas"].DataFrame)


def with_codes(frame: Any, categories: Mapping[int, list[Any]]) -> Any:
    """Return a pandas frame in which each of these columns holds its values' places in a list."""
    import pandas

    frame = frame.copy(deep=False)
    for position, listed in categories.items():
        column = pandas.Categorical(frame.iloc[:, position])
        known = pandas.Index(listed, dtype=object, tupleize_cols=False)
        places = known.get_indexer(column.categories.astype(object))
        if (places < 0).any():  # A file holds such values as intervals and dates as text.
            texts = {str(value): place for place, value in enumerate(listed)}
            spelt = [texts.get(str(value), -1) for value in column.categories]
            places = np.where(places < 0, spelt, places)
        numbers = np.append(np.where(places < 0, np.nan, places), np.nan)
        frame.isetitem(position, numbers[column.codes])
    return frame


def as_json(lists: list[list[Any]] | None) -> list[list[Any]] | None:
    """Return lists of categories with text in place of the values that JSON lacks."""
    return None if lists is None else [list(map(_as_json, listed)) for listed in lists]


def without_zeros(matrix: Matrix, positions: Iterable[int]) -> Matrix:
    """Return a dense matrix that has NaN for what LightGBM reads as 0 in these columns."""
    return _changed(
        matrix, positions, lambda _, cells: np.where(np.abs(cells) <= NEAR_ZERO, np.nan, cells)
    )


def _changed(
    matrix: Matrix, positions: Iterable[int], change: Callable[[int, NDArray[Any]], NDArray[Any]]
) -> Matrix:
    is_listed = isinstance(matrix.source, list)
    columns: Any = list(matrix.source) if is_listed else matrix.to_dense().T
    for position in positions:
        columns[position] = change(position, columns[position])
    return Matrix(columns if is_listed else columns.T)


def _find_codes(cells: NDArray[Any], numbers: Floats, codes: Floats) -> Floats:
    cells = np.trunc(cells)
    places = numbers.searchsorted(cells)
    return np.where(numbers[places] == cells, codes[places], np.nan)


def _moved_names(first: Sequence[str], second: Sequence[str]) -> list[str]:
    """Return the names that both have, but at different positions."""
    places = {name: position for position, name in enumerate(second)}
    return [name for position, name in enumerate(first) if places.get(name, position) != position]


def _extended(known: list[Any], values: list[Any]) -> list[Any]:
    """Add the values that are new. A file may hold the others as text."""
    own = {_as_json(value): value for value in values}
    return [own.pop(_as_json(value), value) for value in known] + list(own.values())


def _as_json(value: Any) -> Any:
    value = value.item() if isinstance(value, np.number | np.bool_ | np.str_) else value
    return value if isinstance(value, str | int | float) else str(value)


def _to_pandas(X: Any) -> Any:
    import pandas

    return X.to_pandas() if is_frame(X) else pandas.DataFrame(list(as_records(X) or ()))


def _as_numbers(X: Any) -> Any:
    """Return unnamed rows that hold nothing but numbers as an array, and any others as they are."""
    rows = X.tolist() if isinstance(X, np.ndarray) and X.dtype == object else X
    if not (type(rows) in (list, tuple) and rows and type(rows[0]) in (list, tuple, np.ndarray)):
        return X
    try:
        array = np.array(rows)
    except ValueError:
        return X
    return array if array.dtype.kind in "biuf" else X


def _with_plain_numbers(schema: Schema, positions: Mapping[int, Any]) -> Schema:
    if not positions:
        return schema
    kept = {at: feature for at, feature in schema.features.items() if at not in positions}
    return replace(schema, features=kept)
