"""Target encoding: each category's count and mean target, cross-fitted so that neither leaks."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from boostcore.common.types import Floats
from boostcore.engine.base.sampling import uniform
from boostcore.learners.auto.folds import Fold, Numbers, weights_of
from boostcore.learners.auto.repeats import EqualRows
from boostcore.learners.side_by_side import map_on_threads
from boostcore.model.derived import DIGIT_BITS, KEY_COLUMNS, Derived, single_keys

Key = tuple[int, ...]  # the columns whose joint values are counted as one category

FOLDS = 10
# A mean is drawn to the overall mean as if by so many rows. One label says less than one number.
PRIOR_NUMBERS, PRIOR_LABELS = 2.0, 8.0
# Splits on more categories than this often fit noise, so they must prove to help held-out rows.
FEW_LEVELS = 32
LEAST_LEVELS = 3  # the statistics of two levels say no more than a split on them
MOST_CLASSES, COMMON_CLASSES = 12, 8  # see `_class_outcomes`


class TargetEncoder:
    """Counts and target means by category, such that no row sees its own target.

    A key is one column or several, and gives ``width`` features: the count, and then the means. A
    training row gets the mean of the rows in the other folds, and the count of all other rows. So
    its features are distributed as those of a new row, which gets the table of all training rows.
    Rows of one group, or with equal features, do not count as other rows.
    """

    def __init__(self, rows: Fold) -> None:
        self.rows = rows
        self._weights = weights_of(rows.training)
        values, classes = rows.training.values, rows.training.classes
        if classes is None or len(classes) == 2:
            outcomes = values[None] if rows.residuals is None else rows.residuals.T
        else:
            by_class = _class_outcomes(np.bincount(values, minlength=len(classes)))
            outcomes = by_class[:, values]
            if rows.residuals is not None:
                outcomes = np.array([(rows.residuals * it).sum(axis=1) for it in by_class])
        outcomes = outcomes.astype(np.float64, copy=False)
        # Means are kept as departures from the overall mean, so a key without rows has 0.
        # They are scaled to fit float32, whose rounding makes equal means of unequal sums.
        overall = np.average(outcomes, axis=1, weights=self._weights, keepdims=True)
        departures = outcomes - overall
        self._amounts = departures / (np.abs(departures).max() or 1.0) * self._weights
        self._prior_rows = PRIOR_NUMBERS if classes is None else PRIOR_LABELS
        self.width = 1 + len(outcomes)
        self._groups: dict[Key, tuple[NDArray[np.int64], Numbers]] = {}
        self._tables: dict[Key, NDArray[np.float32]] = {}

    def repeat_share(self, key: Key) -> float:
        """Return the share of the training rows that have the key of another."""
        counts = np.bincount(self._grouped(key)[1][: self.rows.n_training])
        return 1 - np.count_nonzero(counts == 1) / self.rows.n_training

    def features(
        self, keys: Sequence[Key], seed: int, threads: int = 1
    ) -> list[NDArray[np.float32]]:
        """Return the features of all rows. The seed picks the folds."""
        n_training = self.rows.n_training
        folds = (uniform(n_training, seed) * FOLDS).astype(np.intp)
        if (related := self.rows.related) is not None:
            # No new row is related to these, so related rows must share a fold.
            folds = folds[np.unique(related, return_inverse=True)[1]]

        def encode(key: Key) -> NDArray[np.float32]:
            distinct, groups = self._grouped(key)
            own = np.take(self._table(key).T, groups, axis=1)
            own[0, :n_training] -= (
                1 if related is None else EqualRows.of(related, groups[:n_training]).row_sizes()
            )
            cells = groups[:n_training] * FOLDS + folds
            outside = []
            for amounts in (self._weights, *self._amounts):
                sums = np.bincount(cells, amounts, len(distinct) * FOLDS).reshape(-1, FOLDS)
                outside.append(_sum_of_others(sums).ravel()[cells])
            own[1:, :n_training] = outside[1:] / (outside[0] + self._prior_rows)
            return own

        return [it for own in map_on_threads(encode, keys, threads) for it in own]

    def add_tables(self, derived: Derived, keys: Sequence[Key], threads: int = 1) -> Derived:
        """Return derived features that also hold these tables."""
        if not keys:
            return derived
        padded = [[*key, *[-1] * (KEY_COLUMNS - len(key))] for key in keys]
        tables = map_on_threads(self._table, keys, threads)
        seen = [table[:, 0] > 0 for table in tables]
        return replace(
            derived,
            table_columns=np.array(padded, np.int32),
            table_starts=np.cumsum([0, *(int(it.sum()) for it in seen)], dtype=np.int64),
            table_keys=np.concatenate([self._grouped(key)[0] for key in keys])[
                np.concatenate(seen)
            ],
            table_values=np.concatenate(tables, dtype=np.float64)[np.concatenate(seen)],
            table_defaults=np.zeros(self.width),
        )

    def _table(self, key: Key) -> NDArray[np.float32]:
        if key not in self._tables:
            distinct, groups = self._grouped(key)
            groups, size = groups[: self.rows.n_training], len(distinct)
            weights = np.bincount(groups, self._weights, size) + self._prior_rows
            means = [np.bincount(groups, amounts, size) / weights for amounts in self._amounts]
            counts = np.bincount(groups, minlength=size)
            self._tables[key] = np.column_stack([counts, *means]).astype(np.float32)
        return self._tables[key]

    def _grouped(self, key: Key) -> tuple[NDArray[np.int64], Numbers]:
        if key not in self._groups:
            if len(key) == 1:
                self._groups[key] = _distinct(single_keys(self.rows.column(key[0])))
            else:
                (highs, high), (lows, low) = self._grouped(key[:-1]), self._grouped(key[-1:])
                joint, groups = _distinct(high * len(lows) + low)
                numbers = highs[joint // len(lows)] << DIGIT_BITS | lows[joint % len(lows)]
                self._groups[key] = numbers, groups
        return self._groups[key]


def encoded_columns(rows: Fold) -> tuple[Key, ...]:
    """Return the categorical columns that get statistics of their own."""
    classes = rows.targets.classes
    # With a mean for each class, the statistics of all columns would swamp the other features.
    least = LEAST_LEVELS if classes is None or len(classes) == 2 else FEW_LEVELS + 1
    return tuple((column,) for column in np.flatnonzero(rows.category_counts >= least).tolist())


def _class_outcomes(sizes: Numbers) -> Floats:
    """Return the numbers, outcomes by classes, whose means stand for a category's classes.

    A few classes get an outcome each. Of many, the commonest do, and the others are spelt in binary
    digits of 1 and -1, which tell all of them apart in a width that grows with their logarithm.
    """
    if len(sizes) <= MOST_CLASSES:
        return np.eye(len(sizes))
    common, rare = np.split(np.argsort(-sizes, kind="stable"), [COMMON_CLASSES])
    places = np.arange((len(rare) - 1).bit_length())
    outcomes = np.zeros((COMMON_CLASSES + len(places), len(sizes)))
    outcomes[np.arange(COMMON_CLASSES), np.sort(common)] = 1
    outcomes[COMMON_CLASSES:, rare] = 2 * (np.arange(len(rare)) >> places[:, None] & 1) - 1
    return outcomes


def _distinct(numbers: NDArray[np.int64]) -> tuple[NDArray[np.int64], Numbers]:
    """Return the distinct numbers in order, and each one's place. Small ones need no sort."""
    if numbers.max() > 4 * len(numbers):
        return np.unique(numbers, return_inverse=True)
    is_seen = np.bincount(numbers) > 0
    return np.flatnonzero(is_seen), (np.cumsum(is_seen) - 1)[numbers]


def _sum_of_others(sums: NDArray[Any]) -> Floats:
    """Add up the other columns. Subtracting one from the total would leak it in the rounding."""
    others = np.zeros_like(sums)
    others[:, 1:] = sums[:, :-1].cumsum(axis=1)
    others[:, :-1] += sums[:, :0:-1].cumsum(axis=1)[:, ::-1]
    return others
