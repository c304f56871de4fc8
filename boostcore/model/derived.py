"""Features that a model computes from a row's columns before its trees see the row.

They are numbered after the columns: first the pairs, then each table's values in turn.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field, fields
from typing import Any

import numpy as np
from numpy.typing import NDArray

from boostcore.common.lazy import cached_property
from boostcore.common.limits import MAX_TABLE_LEVELS
from boostcore.common.types import Floats
from boostcore.data.schema import Schema
from boostcore.engine.base.matrix import Matrix
from boostcore.engine.base.sampling import uniform
from boostcore.engine.predict.derived_features import DerivedFeatures
from boostcore.model.display import feature_label
from boostcore.model.validation import checked_array

SUM, PRODUCT, RATIO, BOUNDED_RATIO = range(4)
KEY_COLUMNS = 3
DIGIT_BITS = 16
# The digit of a missing value, and of anything else but a smaller whole number.
OTHER = (1 << DIGIT_BITS) - 1
MOST_FEATURES = 1 << 20
CHUNK_CELLS = 1 << 21  # A large table is extended so many cells at a time.
REDRAWS = 16  # `column_shares` draws each cell of the background anew so many times.


@dataclass(frozen=True, eq=False)
class Derived:
    """Arithmetic on pairs of columns, and tables that are looked up by up to three columns.

    Attributes
    ----------
    pairs : ndarray of int32, shape (pairs, 3)
        An operation and two columns a and b: a + factor * b; a * b; a / b, missing if b is 0; or
        a / max(abs(b), factor), which has no jump there.
    pair_factors : ndarray of float64, shape (pairs,)
    table_columns : ndarray of int32, shape (tables, 3)
        The columns whose `digits` make a row's key, the most significant first. -1 is skipped.
        The key of a single column is its `single_keys`.
    table_starts : ndarray of int64, shape (tables + 1,)
        Where each table's keys begin.
    table_keys : ndarray of int64
        Strictly ascending within a table.
    table_values : ndarray of float64, shape (keys, width)
    table_defaults : ndarray of float64, shape (width,)
        The values of a key that a table lacks.
    """

    n_columns: int
    pairs: NDArray[np.int32] = field(default_factory=lambda: np.zeros((0, 3), np.int32))
    pair_factors: Floats = field(default_factory=lambda: np.zeros(0, np.float64))
    table_columns: NDArray[np.int32] = field(
        default_factory=lambda: np.zeros((0, KEY_COLUMNS), np.int32)
    )
    table_starts: NDArray[np.int64] = field(default_factory=lambda: np.zeros(1, np.int64))
    table_keys: NDArray[np.int64] = field(default_factory=lambda: np.zeros(0, np.int64))
    table_values: Floats = field(default_factory=lambda: np.zeros((0, 0), np.float64))
    table_defaults: Floats = field(default_factory=lambda: np.zeros(0, np.float64))

    def __len__(self) -> int:
        return len(self.pairs) + len(self.table_columns) * len(self.table_defaults)

    def arrays(self) -> dict[str, NDArray[Any]]:
        return {name: getattr(self, name) for name in ARRAYS}

    @cached_property
    def sources(self) -> list[tuple[int, ...]]:
        """The columns that each derived feature reads."""
        tables = [tuple(own[own >= 0].tolist()) for own in self.table_columns]
        pairs = [(first, second) for _, first, second in self.pairs.tolist()]
        return pairs + [own for own in tables for _ in self.table_defaults]

    def columns_of(self, feature: int) -> tuple[int, ...]:
        """Return the columns behind any feature that the trees can test."""
        return (feature,) if feature < self.n_columns else self.sources[feature - self.n_columns]

    def extend(self, matrix: Matrix, threads: int = 1) -> Floats:
        """Return the columns and then the derived features, for a matrix that is not sparse."""
        return self.kernel.extend(matrix, 0, matrix.n_rows, threads)

    def chunks(self, matrix: Matrix, threads: int) -> Iterator[tuple[slice, Matrix]]:
        """Yield runs of the rows of any matrix, each extended."""
        step = max(CHUNK_CELLS // (self.n_columns + len(self)), 1)
        matrix = matrix.by_rows()
        for start in range(0, matrix.n_rows, step):
            stop = min(start + step, matrix.n_rows)
            if matrix.is_sparse:
                cells = self.extend(Matrix(matrix.take(np.arange(start, stop)).to_dense()), threads)
            else:
                cells = self.kernel.extend(matrix, start, stop, threads)
            yield slice(start, stop), Matrix(cells)

    @cached_property
    def kernel(self) -> DerivedFeatures:
        """The compiled code that computes these features."""
        return DerivedFeatures(self.n_columns, *self.arrays().values())

    def labels(self, schema: Schema) -> list[str]:
        """Return a name for each derived feature."""
        names = [feature_label(schema, column) for column in range(self.n_columns)]
        labels = []
        for (operation, first, second), factor in zip(self.pairs, self.pair_factors, strict=True):
            sign = "-" if factor < 0 else "+"
            scaled = sign if abs(factor) == 1 else f"{sign} {abs(factor):.4g} *"
            labels.append(f"{names[first]} {(scaled, '*', '/', '/')[operation]} {names[second]}")
        n_means = len(self.table_defaults) - 1
        kinds = ["count", *(["mean"] if n_means == 1 else (f"mean_{i}" for i in range(n_means)))]
        for own in self.table_columns:
            key = ", ".join(str(names[column]) for column in own if column >= 0)
            labels += [f"{kind}({key})" for kind in kinds]
        return labels

    def checked(self, n_columns: int) -> "Derived":
        """Return a read-only form, or raise ValueError unless it suits so many columns."""
        pairs = checked_array("pairs", self.pairs, np.int32, (None, 3))
        factors = checked_array("pair factors", self.pair_factors, np.float64, (len(pairs),))
        columns = checked_array("table columns", self.table_columns, np.int32, (None, KEY_COLUMNS))
        starts = checked_array("table starts", self.table_starts, np.int64, (len(columns) + 1,))
        keys = checked_array("table keys", self.table_keys, np.int64, (None,))
        defaults = checked_array("table defaults", self.table_defaults, np.float64, (None,))
        shape = len(keys), len(defaults)
        values = checked_array("table values", self.table_values, np.float64, shape)
        if not 0 < len(self) <= MOST_FEATURES or (len(columns) and not len(defaults)):
            raise ValueError(f"there must be from 1 to {MOST_FEATURES:,} derived features")
        operations, operands = pairs[:, 0], pairs[:, 1:]
        if (pairs < 0).any() or (operations > BOUNDED_RATIO).any() or (operands >= n_columns).any():
            raise ValueError("a pair has an unknown operation or column")
        if (factors[operations == BOUNDED_RATIO] <= 0).any():
            raise ValueError("the least denominator of a ratio must be positive")
        if (columns[:, 0] < 0).any() or (columns < -1).any() or (columns >= n_columns).any():
            raise ValueError("a table has an unknown column")
        if starts[0] != 0 or starts[-1] != len(keys) or (starts[1:] <= starts[:-1]).any():
            raise ValueError("table starts must rise from 0 to the number of keys")
        falls = np.flatnonzero(keys[1:] <= keys[:-1]) + 1
        if (keys >> KEY_COLUMNS * DIGIT_BITS).any() or not np.isin(falls, starts).all():
            raise ValueError("a table's keys must be strictly ascending numbers of 48 bits")
        return Derived(n_columns, pairs, factors, columns, starts, keys, values, defaults)


ARRAYS = tuple(it.name for it in fields(Derived)[1:])


def digits(column: NDArray[Any]) -> NDArray[np.int64]:
    """Return each cell's part of a key: a category's code, a small whole number, or `OTHER`."""
    is_whole = (column >= 0) & (column < OTHER) & (np.floor(column) == column)
    return np.where(is_whole, column, OTHER).astype(np.int64)


def single_keys(column: NDArray[Any]) -> NDArray[np.int64]:
    """Return the keys of a table of one column: its `digits`, but larger codes skip `OTHER`."""
    is_code = (column >= 0) & (column < MAX_TABLE_LEVELS) & (np.floor(column) == column)
    codes = np.where(is_code, column, 0).astype(np.int64)
    return np.where(is_code, codes + (codes >= OTHER), OTHER)


def column_shares(derived: Derived, background: Matrix) -> list[tuple[int, int, float]]:
    """Return each derived feature with each of its columns, and that column's share of it.

    A share follows how far the feature's rank moves, in the mean square, when the column alone is
    drawn anew. So a ratio whose denominator hardly varies counts for its numerator.
    """
    moves = [dict.fromkeys(own, 0) for own in derived.sources]
    if combined := {column for own in moves if len(own) > 1 for column in own}:
        rows = background.take(np.tile(np.arange(background.n_rows), REDRAWS))
        others = (uniform(rows.n_rows, 0) * background.n_rows).astype(np.intp)
        before = _derived_cells(derived, rows)
    for column in combined:
        cells = list(rows.source)
        cells[column] = cells[column][others]
        after = _derived_cells(derived, Matrix(cells))
        for own, old, new in zip(moves, before, after, strict=True):
            if column in own:
                ranks = np.searchsorted(np.sort(old), [old, new])
                own[column] = int(np.square(ranks[1] - ranks[0]).sum())
    return [
        (feature, column, move / sum(own.values()) if any(own.values()) else 1 / len(own))
        for feature, own in enumerate(moves, derived.n_columns)
        for column, move in own.items()
    ]


def _derived_cells(derived: Derived, matrix: Matrix) -> Floats:
    """Return the derived features alone, one in each line."""
    chunks = derived.chunks(matrix, 1)
    return np.hstack([it.source.T[derived.n_columns :].copy() for _, it in chunks])
