"""The features of a constructed Dataset: a table that is read in place, or some of its rows."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from boostcore.common.types import Mask
from boostcore.data.declarations import find_categorical
from boostcore.data.encoding import EMPTY, Feature
from boostcore.data.readers.names import canonical_names, find_name
from boostcore.data.readers.sparse import is_sparse
from boostcore.data.readers.tables import open_table
from boostcore.data.schema import Schema
from boostcore.data.snapshots import Snapshot
from boostcore.engine.base.matrix import Matrix
from boostcore.lightgbm.data.columns import (
    Columns,
    default_names,
    is_pandas,
    plain_names,
    with_codes,
    without_zeros,
)
from boostcore.lightgbm.log import native_warning

# LightGBM holds the number of a category in 32 bits.
LARGEST_NUMBER = 2**31 - 1


@dataclass(frozen=True, eq=False)
class Features:
    """Encoded rows, with what is needed to read them again for a model that has other columns.

    Attributes
    ----------
    table
        The user's table, or a copy of it.
    snapshot : Snapshot or None
        It detects changes to the table.
    rows : ndarray or None
        Which rows of the table these are. None stands for all.
    """

    columns: Columns
    matrix: Matrix
    table: Any
    snapshot: Snapshot | None = None
    rows: NDArray[np.intp] | None = None

    def check(self, threads: int = 1) -> None:
        """Refuse rows that were changed in place. A part of a table is a copy, and cannot be."""
        if self.snapshot is not None and self.rows is None:
            self.snapshot.check_matrix(threads)

    def read_by(self, columns: Columns) -> Matrix:
        """Return the rows as a model with these columns reads them."""
        if columns.reads_like(self.columns):
            return self.matrix
        if self.snapshot is not None:
            self.snapshot.check_table()
        matrix = columns.encode(self.table)
        return matrix if self.rows is None else matrix.by_rows().take(self.rows)

    def numbers(self) -> Any:
        """Return the rows as an array or a sparse matrix, with LightGBM's numbers of categories."""
        if self.matrix.is_sparse:
            if not self.columns.level_numbers:
                return self.matrix.source
            return self.table if self.rows is None else self.table.tocsr()[self.rows]
        cells = self.matrix.to_dense()
        for position, numbers in self.columns.level_numbers.items():
            codes = np.nan_to_num(cells[:, position], nan=len(numbers)).astype(np.intp)
            cells[:, position] = np.append(numbers, np.nan)[codes]
        return cells

    def take(self, rows: NDArray[np.intp]) -> "Features":
        """Return a copy of some rows."""
        return replace(
            self,
            matrix=self.matrix.by_rows().take(rows),
            rows=rows if self.rows is None else self.rows[rows],
        )


def read_like(X: Any, columns: Columns, is_guarded: bool) -> Features:
    """Read a table as another was read."""
    if not is_guarded:
        return Features(columns, columns.encode(X), X)
    snapshot = Snapshot(X, lambda table: (columns.schema, columns.encode(table)))
    return Features(columns, snapshot.matrix, snapshot.table, snapshot)


def read_features(
    X: Any,
    categorical: Sequence[int],
    zero_as_missing: bool,
    used_rows: Mask | None,
    is_guarded: bool,
) -> Features:
    """Read a training table. A category column that is not ``categorical`` holds amounts."""
    typed = {}
    if is_pandas(X):
        dtypes = enumerate(X.dtypes)
        typed = {position: dtype for position, dtype in dtypes if dtype.name == "category"}
    categories = {position: dtype.categories.tolist() for position, dtype in typed.items()}
    amounts = {position: it for position, it in categories.items() if position not in categorical}
    numbered: set[int] = set()

    def read(table: Any) -> tuple[Schema, Matrix]:
        if amounts:
            table = with_codes(table, amounts)
        if categorical and is_sparse(table):
            schema = _sparse_schema(table, categorical, used_rows)
            numbered.update(categorical)
            matrix = Columns(schema, default_names(schema.n_features)).encode(table)
        else:
            schema, matrix = Schema.infer(
                table, categorical=categorical or None, used_rows=used_rows
            )
            if schema.features:
                is_typed = open_table(table, exact=False).is_category
                kinds = {at: it.kind for at, it in schema.features.items() if it.levels}
                numbered.update(at for at in kinds if kinds[at] == "number" and not is_typed(at))
                schema, matrix = _with_whole_numbers(schema, matrix, numbered)
        if not zero_as_missing:
            return schema, matrix
        if schema.category_counts.any():  # The category 0 is one like any other.
            return schema, without_zeros(matrix, _amounts_beside_categories(schema))
        return Schema.infer(
            table, missing=0.0, categorical=categorical or None, used_rows=used_rows
        )

    snapshot = Snapshot(X, read) if is_guarded else None
    schema, matrix = read(X) if snapshot is None else (snapshot.schema, snapshot.matrix)
    for position, feature in schema.features.items():
        if feature.levels and position not in numbered:
            categories.setdefault(position, list(feature.levels))
    categories = dict(sorted(categories.items()))
    names = default_names(schema.n_features) if schema.names is None else plain_names(schema.names)
    listed = list(categories.values()) if categories or is_pandas(X) else None
    table = X if snapshot is None else snapshot.table
    zeros = _amounts_beside_categories(schema) if zero_as_missing else ()
    return Features(Columns(schema, names, categories, listed, zeros), matrix, table, snapshot)


def find_positions(chosen: Any, *spellings: Sequence[Any] | None) -> list[int]:
    """Return the positions of columns that are given by number, or by one of their names."""
    positions = set()
    for entry in chosen:
        position = entry
        if isinstance(entry, str):
            found = (find_name(entry, canonical_names(names)) for names in spellings if names)
            position = next((it for it in found if it is not None), None)
        if not isinstance(position, int | np.integer) or isinstance(position, bool):
            raise TypeError(
                f"Wrong type({type(entry).__name__}) or unknown name({entry}) in "
                "categorical_feature"
            )
        positions.add(int(position))
    return sorted(positions)


def split_columns(text: str) -> list[int | str]:
    """Return the columns that a parameter lists, such as "0,2" or "name:age,town"."""
    entries = [it.strip() for it in text.removeprefix("name:").split(",") if it.strip()]
    return [it if text.startswith("name:") or not it.isdecimal() else int(it) for it in entries]


def _amounts_beside_categories(schema: Schema) -> tuple[int, ...]:
    counts = schema.category_counts
    return tuple(np.flatnonzero(counts == 0).tolist()) if counts.any() else ()


def _sparse_schema(table: Any, categorical: Sequence[int], used_rows: Mask | None) -> Schema:
    """Learn the categories of a sparse table from a dense copy of those columns alone."""
    opened = open_table(table, exact=False)
    positions = sorted(find_categorical(categorical, opened))
    cells = opened.block[:, positions].toarray()
    own = read_features(cells, range(len(positions)), False, used_rows, False).columns.schema
    features = {positions[at]: feature for at, feature in own.features.items()}
    return Schema(opened.n_columns, None, features, np.nan)


def _with_whole_numbers(schema: Schema, matrix: Matrix, chosen: set[int]) -> tuple[Schema, Matrix]:
    """Follow LightGBM in dropping the fractions of categories, and negative ones altogether."""
    features = dict(schema.features)
    for position in sorted(chosen):
        levels: Any = features[position].levels
        if (
            levels[0] >= 0
            and levels[-1] <= LARGEST_NUMBER
            and all(type(it) is int for it in levels)
        ):
            features[position] = Feature("number", levels, truncates=True)
            continue
        if levels[-1] > LARGEST_NUMBER:
            raise ValueError(
                f"the categorical column {position} holds {levels[-1]}, but the number of a "
                f"category is at most {LARGEST_NUMBER:,}. Give the column the type 'category'."
            )
        if levels[0] <= -1:
            native_warning("Met negative value in categorical features, will convert it to NaN")
        kept = tuple(sorted({int(level) for level in levels if level > -1}))
        feature = features[position] = Feature("number", kept, truncates=True) if kept else EMPTY
        codes = np.array([*(feature.codes.get(int(it), np.nan) for it in levels), np.nan], "f4")
        columns = list(matrix.source)
        columns[position] = codes[np.nan_to_num(columns[position], nan=-1).astype(np.intp)]
        matrix = Matrix(columns)
    return replace(schema, features=features), matrix


def without_missing(schema: Schema, matrix: Matrix) -> Matrix:
    """Return a matrix with 0 for each missing amount."""

    def filled(cells: NDArray[Any], chosen: Any) -> NDArray[Any]:
        gaps = np.isnan(cells) & chosen
        return np.where(gaps, cells.dtype.type(0), cells) if gaps.any() else cells

    source, is_amount = matrix.source, schema.category_counts == 0
    if isinstance(source, list):
        return Matrix([filled(it, is_amount[at]) for at, it in enumerate(source)])
    if not matrix.is_sparse:
        return Matrix(filled(source, is_amount))
    source = matrix.by_rows().source
    cells = filled(source.data, is_amount[source.indices])
    return Matrix(type(source)((cells, source.indices, source.indptr), source.shape))
