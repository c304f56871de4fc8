"""Rows with equal features, and whether new rows will repeat them too.

A join, oversampling or a bootstrap sample makes copies that new rows will not have, so a model that
is judged on them is rewarded for memorising. But a table of a few coarse columns repeats its rows
by chance, as new rows will, and holding all of them out together would hide what they teach. The
two are told apart by how often chance would repeat a row, given how common each of its values is.
"""

from dataclasses import replace
from itertools import compress
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from boostcore.common.types import Floats, Mask
from boostcore.engine.base.matrix import Matrix
from boostcore.engine.base.row_hashes import hash_rows, number_distinct
from boostcore.learners.auto.folds import Fold, Numbers, weights_of
from boostcore.learners.side_by_side import map_on_threads
from boostcore.objectives.kernels.gradients import exp, log

# A number that is rarer than this shares a bin with its neighbours, which can stand in for it.
FINE_SHARE = 1 / 255
# Columns go together, so chance repeats a row more often than their separate shares predict.
CHANCE_MARGIN = 4.0
# So many rows with equal features are separate observations, if their targets tend to differ.
REPLICATES, MIXED_SHARE = 4, 0.1
FEW_COLUMNS = 3
LEAST_DISTINCT = 30  # of fewer rows, the counts may have a common factor by luck
MOST_COPIES = 10  # on average; larger sets are the levels of something, which new rows share
FEW_OWNERS = 2  # A target that so few distinct rows have is a measurement of those rows.
# So many of an identifier's values are unique. The first rows rule out most columns quickly.
UNIQUE_SHARE, GLIMPSE = 0.99, 1000


class EqualRows(NamedTuple):
    """Sets of equal rows: each row's set and its place there, and each set's first row and size."""

    numbers: NDArray[np.int32]
    places: NDArray[np.int32]
    firsts: Numbers
    sizes: Numbers

    @classmethod
    def of(cls, *columns: NDArray[Any]) -> "EqualRows":
        """Find the rows that are equal in all of these columns."""
        return cls.of_matrix(Matrix([np.ascontiguousarray(it, np.float64) for it in columns]))

    @classmethod
    def of_matrix(cls, matrix: Matrix, threads: int = 1) -> "EqualRows":
        """Find the equal rows of a matrix."""
        numbers, places = number_distinct(hash_rows(matrix, threads))
        return cls(numbers, places, np.flatnonzero(places == 0), np.bincount(numbers))

    def row_sizes(self) -> Numbers:
        """Return the size of each row's set."""
        return self.sizes[self.numbers]


def merge_copies(rows: Fold, threads: int = 1) -> Fold:
    """Return the rows with copies merged into weights, and other equal features in `Fold.twins`."""
    threads = min(threads, rows.useful_threads)
    rows = _merge_equal(rows, threads)
    if rows.groups is not None or not (kept := _columns_but_identifiers(rows, threads)):
        return rows
    # After a join, the copies of a row may each have a row number or a timestamp of their own.
    rest = replace(rows, matrix=rows.table(kept, []), category_counts=rows.category_counts[kept])
    twins = EqualRows.of_matrix(rest.matrix, threads)
    if len(twins.sizes) == len(rows):
        return rows
    copies = EqualRows.of(twins.numbers, rows.targets.values)
    expected = _expected_repeats(rest, twins)
    # Rows of one store agree in its columns too, but not in their targets.
    is_copy = (CHANCE_MARGIN * expected < twins.sizes - 1) & (twins.sizes > 1)
    if not is_copy.any() or _targets_differ(twins, copies, is_copy):
        return rows
    if twins.sizes[is_copy].mean() > MOST_COPIES:
        return rows
    others = np.arange(len(rows)) if rows.twins is None else rows.twins
    shared = EqualRows.of(np.where(is_copy[twins.numbers], -1 - twins.numbers, others))
    return replace(rows, twins=shared.firsts[shared.numbers])


def _merge_equal(rows: Fold, threads: int) -> Fold:
    twins = EqualRows.of_matrix(rows.matrix, threads)
    if len(twins.sizes) == len(rows):
        return rows
    copies = EqualRows.of(twins.numbers, rows.targets.values)
    expected = _expected_repeats(rows, twins)
    if _describes_levels(rows, twins, copies):
        expected = twins.sizes.astype(np.float64)
    factor = int(np.gcd.reduce(copies.sizes))
    if factor > 1 and len(copies.sizes) >= LEAST_DISTINCT and not _is_grid(twins, expected, factor):
        # The whole table is repeated, which tells nothing that one copy of it does not.
        shares = copies.places % (copies.row_sizes() // factor)
        return _merge_equal(_merge(rows, EqualRows.of(copies.numbers, shares)), threads)
    if (is_copy := _repeats_a_measurement(rows, twins, copies)).any():
        alone = np.where(is_copy[copies.numbers], -1, np.arange(len(rows)))
        return _merge_equal(_merge(rows, EqualRows.of(copies.numbers, alone)), threads)

    recurs = _will_recur(twins, copies, expected)[twins.numbers]
    alone = np.where(recurs, np.arange(len(rows)), -1)
    merged = EqualRows.of(copies.numbers, alone)
    rows = rows if len(merged.sizes) == len(rows) else _merge(rows, merged)
    shared = EqualRows.of(twins.numbers[merged.firsts], alone[merged.firsts])
    if len(shared.sizes) == len(rows) or rows.groups is not None:
        return rows
    return replace(rows, twins=shared.firsts[shared.numbers])


def _merge(rows: Fold, sets: EqualRows) -> Fold:
    weights = np.bincount(sets.numbers, weights_of(rows.targets)).astype(np.float64)
    merged = rows.take(sets.firsts)
    if rows.groups is not None and merged.groups is not None:
        # Where copies span groups, the groups take turns, so that the first does not get them all.
        owners = np.flatnonzero(sets.places == sets.numbers % sets.row_sizes())
        merged.groups[sets.numbers[owners]] = rows.groups[owners]
    return replace(merged, targets=replace(merged.targets, weights=weights))


def _columns_but_identifiers(rows: Fold, threads: int) -> list[int]:
    """Return the columns in which values repeat, or none if that is all of them."""

    def is_unique(values: NDArray[Any]) -> bool:
        return len(np.unique(values)) >= UNIQUE_SHARE * len(values)

    likely = [it for it in rows.full_columns() if is_unique(rows.column(it)[:GLIMPSE])]
    verdicts = map_on_threads(lambda it: is_unique(rows.column(it)), likely, threads)
    unique = list(compress(likely, verdicts))
    return np.delete(np.arange(rows.matrix.n_features), unique).tolist() if unique else []


def _repeats_a_measurement(rows: Fold, twins: EqualRows, copies: EqualRows) -> Mask:
    """Tell for each set of copies whether its target is too fine and noisy to recur by chance."""
    is_own = EqualRows.of(rows.targets.values[copies.firsts]).row_sizes() <= FEW_OWNERS
    is_fine = is_own.sum() >= LEAST_DISTINCT and len(rows) <= MOST_COPIES * len(copies.sizes)
    is_noisy = _targets_differ(twins, copies, twins.sizes > 1)
    return is_own & (copies.sizes > 1) & (is_fine and is_noisy)


def _describes_levels(rows: Fold, twins: EqualRows, copies: EqualRows) -> bool:
    """Tell whether the features are one category, such as a product, and a description of it."""
    if rows.category_counts.max() < 0.9 * len(twins.sizes) or twins.sizes.mean() < REPLICATES:
        return False
    return rows.matrix.n_features <= FEW_COLUMNS or _targets_differ(twins, copies, twins.sizes > 0)


def _will_recur(twins: EqualRows, copies: EqualRows, expected: Floats) -> Mask:
    """Tell for each set of equal features whether new rows are likely to have those too."""
    by_chance: Mask = CHANCE_MARGIN * expected >= twins.sizes - 1
    replicated = ~by_chance & (twins.sizes >= REPLICATES) & (expected > 0)
    return by_chance | (replicated & _targets_differ(twins, copies, replicated))


def _targets_differ(twins: EqualRows, copies: EqualRows, among: Mask) -> bool:
    is_mixed = np.bincount(twins.numbers[copies.firsts]) > 1
    return bool(twins.sizes[among & is_mixed].sum() > MIXED_SHARE * twins.sizes[among].sum())


def _is_grid(twins: EqualRows, expected: Floats, factor: int) -> bool:
    """Tell whether one copy of the table has each combination of values once, as by design."""
    by_chance = np.mean(1 - exp(-expected / factor))
    return bool(by_chance > 0.3 and np.mean(twins.sizes > factor) < by_chance / 10)


def _expected_repeats(rows: Fold, twins: EqualRows) -> Floats:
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
            shares = EqualRows.of(columns, cells.data[stored]).row_sizes() / n_rows
            own = _log_chances(shares, rows.category_counts[columns]) - zeros[columns]
            logs += np.bincount(cells.row[stored], own, n_rows)
        logs = logs[twins.firsts]
    else:
        logs = np.zeros(len(twins.sizes))
        for column, n_levels in enumerate(rows.category_counts):
            values = EqualRows.of(rows.column(column))
            logs += _log_chances(values.sizes / n_rows, n_levels)[values.numbers[twins.firsts]]
            if np.isinf(logs[twins.sizes > 1]).all():
                break
    return np.where(np.isinf(logs), 0.0, n_rows * exp(logs.clip(min=-600)))


def _log_chances(shares: Floats, n_levels: Any) -> Floats:
    return np.where((shares < FINE_SHARE) & (n_levels == 0), -np.inf, log(shares))
