"""The rows of one stage of a fit."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from boostcore.common.lazy import cached_property
from boostcore.engine.base.matrix import Matrix
from boostcore.objectives.base import Targets


@dataclass(frozen=True)
class Rows:
    """Training rows and then held-out ones, in one matrix, so that growing a tree scores both.

    Attributes
    ----------
    matrix : Matrix
    category_counts : ndarray of int32
    targets : Targets
        The weights are positive, and a typical one is 1.
    n_training : int
    origins : ndarray of int
        Each training row's number in the user's table.
    groups : ndarray of int, or None
        The user's group of each training row, numbered from 0.
    twins : ndarray of int, or None
        Without groups, the first training row whose features each one repeats, or itself.
    ages : ndarray of float, or None
        If the training rows are in time order, the share of them that are later than each.
    offsets : ndarray of shape (outputs, rows), or None
        The scores that trees start from, if other trees came before them.
    """

    matrix: Matrix
    category_counts: NDArray[np.int32]
    targets: Targets
    n_training: int
    origins: NDArray[np.intp]
    groups: NDArray[np.intp] | None = None
    twins: NDArray[np.intp] | None = None
    ages: NDArray[np.float64] | None = None
    offsets: NDArray[np.float64] | None = None

    @classmethod
    def of(cls, matrix: Matrix, category_counts: NDArray[np.int32], targets: Targets) -> "Rows":
        """Return all rows of a user's table, with none held out."""
        return cls(matrix, category_counts, targets, matrix.n_rows, np.arange(matrix.n_rows))

    def __len__(self) -> int:
        return self.matrix.n_rows

    @cached_property
    def training(self) -> Targets:
        """The targets of the training rows."""
        return _take(self.targets, slice(self.n_training))

    @cached_property
    def held_out(self) -> Targets:
        """The targets of the others."""
        return _take(self.targets, slice(self.n_training, None))

    @property
    def kin(self) -> NDArray[np.intp] | None:
        """A number for each training row. Rows that share one must not learn from each other."""
        return self.twins if self.groups is None else self.groups

    def column(self, number: int) -> NDArray[Any]:
        """Return one column's cells."""
        source = self._by_columns.source
        if self.matrix.is_sparse:
            source, number = source[:, [number]].toarray(), 0
        cells: NDArray[Any] = source[number] if isinstance(source, list) else source[:, number]
        return cells

    def full_columns(self) -> list[int]:
        """Return the columns in which at least half of the cells may be other than zero."""
        if not self.matrix.is_sparse:
            return list(range(self.matrix.n_features))
        return np.flatnonzero(2 * np.diff(self._by_columns.source.indptr) >= len(self)).tolist()

    def table(self, numbers: list[int], further: list[NDArray[Any]]) -> Matrix:
        """Return these columns and then further ones, ready for binning."""
        if len(numbers) == self.matrix.n_features and not further:
            return self._by_columns
        if not self.matrix.is_sparse:
            return Matrix([*map(self.column, numbers), *further])
        from scipy import sparse

        parts = [sparse.csc_matrix(column[:, None]) for column in further]
        return Matrix(sparse.hstack([self._by_columns.source[:, numbers], *parts], format="csc"))

    @cached_property
    def _by_columns(self) -> Matrix:
        return self.matrix.by_columns()

    def take(self, training: NDArray[np.intp], held_out: NDArray[np.intp] | None = None) -> "Rows":
        """Return a copy of the rows with these numbers."""
        numbers = training if held_out is None else np.concatenate([training, held_out])
        matrix, targets = self.matrix.take(numbers), _take(self.targets, numbers)
        marks = self.groups, self.twins, self.ages
        taken: list[Any] = [None if it is None else it[training] for it in marks]
        taken.append(None if self.offsets is None else np.take(self.offsets, numbers, axis=1))
        origins = self.origins[training]
        return Rows(matrix, self.category_counts, targets, len(training), origins, *taken)

    def with_held_out(self, matrix: Matrix, targets: Targets) -> "Rows":
        """Return these rows, followed by others that are held out."""
        joined = join_targets([self.targets, targets])
        if self.matrix.is_sparse:
            from scipy import sparse

            other = matrix.source if matrix.is_sparse else np.column_stack(_columns(matrix))
            stacked = sparse.vstack([self.matrix.source, sparse.csr_matrix(other)], format="csr")
            return replace(self, matrix=Matrix(stacked), targets=joined)
        parts = zip(_columns(self.matrix), _columns(matrix), strict=True)
        columns = [np.concatenate(it) for it in parts]
        return replace(self, matrix=Matrix(columns), targets=joined)


def join_targets(parts: Sequence[Targets]) -> Targets:
    """Return the targets of all parts, in order."""
    weights = None
    if any(part.weights is not None for part in parts):
        weights = np.concatenate([weights_of(part) for part in parts])
    return replace(parts[0], values=np.concatenate([it.values for it in parts]), weights=weights)


def weights_of(targets: Targets) -> NDArray[np.float64]:
    """Return the weights, with None spelt out."""
    return np.ones(len(targets.values)) if targets.weights is None else targets.weights


def _columns(matrix: Matrix) -> list[NDArray[Any]]:
    source = matrix.source.toarray() if matrix.is_sparse else matrix.source
    return source if isinstance(source, list) else list(source.T)


def _take(targets: Targets, rows: slice | NDArray[np.intp]) -> Targets:
    weights = None if targets.weights is None else targets.weights[rows]
    return replace(targets, values=targets.values[rows], weights=weights)
