"""Rows with equal features, and whether new rows will repeat them too.

A join, oversampling or a bootstrap sample makes copies that new rows will not have, so a model that
is judged on them is rewarded for memorising. But a table of a few coarse columns repeats its rows
by chance, as new rows will, and holding all of them out together would hide what they teach. The
two are told apart by how often chance would repeat a row, given how common each of its values is.
"""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from boostcore.boosting.automatic.rows import Rows, weights_of
from boostcore.engine.matrix import Matrix
from boostcore.engine.row_hashes import hash_rows, number_distinct
from boostcore.objectives.gradients import exp, log
from boostcore.objectives.objective import Floats

# A number that is rarer than this shares a bin with its neighbours, which can stand in for it.
FINE_SHARE = 1 / 255
# Columns go together, so chance repeats a row more often than their separate shares foretell.
CHANCE_MARGIN = 4.0
# So many rows with equal features are separate observations, if their targets tend to differ.
REPLICATES, MIXED_SHARE = 4, 0.1
FEW_COLUMNS = 3
LEAST_DISTINCT = 30  # of fewer rows, the counts may have a common factor by luck


class Sets(NamedTuple):
    """Sets of equal rows: each row's set and its place there, and each set's first row and size."""

    numbers: NDArray[np.int32]
    places: NDArray[np.int32]
    firsts: NDArray[np.intp]
    sizes: NDArray[np.intp]

    @classmethod
    def of(cls, *columns: NDArray[Any]) -> "Sets":
        """Find the rows that are equal in all of these columns."""
        return cls.of_matrix(Matrix([np.ascontiguousarray(it, np.float64) for it in columns]))

    @classmethod
    def of_matrix(cls, matrix: Matrix) -> "Sets":
        """Find the equal rows of a matrix."""
        numbers, places = number_distinct(hash_rows(matrix))
        return cls(numbers, places, np.flatnonzero(places == 0), np.bincount(numbers))

    def row_sizes(self) -> NDArray[np.intp]:
        """Return the size of each row's set."""
        return self.sizes[self.numbers]


def merge_copies(rows: Rows) -> Rows:
    """Return the rows with copies merged into weights, and other equal features in `Rows.twins`."""
    twins = Sets.of_matrix(rows.matrix)
    if len(twins.sizes) == len(rows):
        return rows
    owners = () if rows.groups is None else (rows.groups,)
    copies = Sets.of(twins.numbers, rows.targets.values, *owners)
    expected = _expected_repeats(rows, twins)
    if _describes_levels(rows, twins, copies):
        expected = twins.sizes.astype(np.float64)
    factor = int(np.gcd.reduce(copies.sizes))
    if factor > 1 and len(copies.sizes) >= LEAST_DISTINCT and not _is_grid(twins, expected, factor):
        # The whole table is repeated, which tells nothing that one copy of it does not.
        shares = copies.places % (copies.row_sizes() // factor)
        return merge_copies(_merge(rows, Sets.of(copies.numbers, shares)))

    recurs = _will_recur(twins, copies, expected)[twins.numbers]
    alone = np.where(recurs, np.arange(len(rows)), -1)
    merged = Sets.of(copies.numbers, alone)
    rows = rows if len(merged.sizes) == len(rows) else _merge(rows, merged)
    shared = Sets.of(twins.numbers[merged.firsts], alone[merged.firsts])
    if len(shared.sizes) == len(rows) or rows.groups is not None:
        return rows
    return replace(rows, twins=shared.firsts[shared.numbers])


def _merge(rows: Rows, sets: Sets) -> Rows:
    weights = np.bincount(sets.numbers, weights_of(rows.targets)).astype(np.float64)
    merged = rows.take(sets.firsts)
    return replace(merged, targets=replace(merged.targets, weights=weights))


def _describes_levels(rows: Rows, twins: Sets, copies: Sets) -> bool:
    """Tell whether the features are one category, such as a product, and a description of it."""
    if rows.category_counts.max() < 0.9 * len(twins.sizes) or twins.sizes.mean() < REPLICATES:
        return False
    return rows.matrix.n_features <= FEW_COLUMNS or _targets_differ(twins, copies, twins.sizes > 0)


def _will_recur(twins: Sets, copies: Sets, expected: Floats) -> NDArray[np.bool_]:
    """Tell for each set of equal features whether new rows are likely to have those too."""
    by_chance: NDArray[np.bool_] = CHANCE_MARGIN * expected >= twins.sizes - 1
    replicated = ~by_chance & (twins.sizes >= REPLICATES) & (expected > 0)
    return by_chance | (replicated & _targets_differ(twins, copies, replicated))


def _targets_differ(twins: Sets, copies: Sets, among: NDArray[np.bool_]) -> bool:
    is_mixed = np.bincount(twins.numbers[copies.firsts]) > 1
    return bool(twins.sizes[among & is_mixed].sum() > MIXED_SHARE * twins.sizes[among].sum())


def _is_grid(twins: Sets, expected: Floats, factor: int) -> bool:
    """Tell whether one copy of the table has each combination of values once, as by design."""
    by_chance = np.mean(1 - exp(-expected / factor))
    return bool(by_chance > 0.3 and np.mean(twins.sizes > factor) < by_chance / 10)


def _expected_repeats(rows: Rows, twins: Sets) -> Floats:
    """Return how many rows would have each set's features, were the columns independent."""
    n_rows = len(rows)
    if rows.matrix.is_sparse:
        cells = rows.matrix.source.copy().tocoo(copy=False)  # SciPy marks what it converts
        stored = cells.data != 0
        columns = cells.col[stored]
        zeros = log(1 - np.bincount(columns, minlength=cells.shape[1]) / n_rows)
        zeros[zeros < log(np.array(0.5 / n_rows))] = 0.0  # no row has such a zero
        logs = np.full(n_rows, zeros.sum())
        if len(columns):
            shares = Sets.of(columns, cells.data[stored]).row_sizes() / n_rows
            own = _log_chances(shares, rows.category_counts[columns]) - zeros[columns]
            logs += np.bincount(cells.row[stored], own, n_rows)
        logs = logs[twins.firsts]
    else:
        logs = np.zeros(len(twins.sizes))
        for column, n_levels in enumerate(rows.category_counts):
            values = Sets.of(rows.column(column))
            logs += _log_chances(values.sizes / n_rows, n_levels)[values.numbers[twins.firsts]]
            if np.isinf(logs[twins.sizes > 1]).all():
                break
    return np.where(np.isinf(logs), 0.0, n_rows * exp(logs.clip(min=-600)))


def _log_chances(shares: Floats, n_levels: Any) -> Floats:
    return np.where((shares < FINE_SHARE) & (n_levels == 0), -np.inf, log(shares))
