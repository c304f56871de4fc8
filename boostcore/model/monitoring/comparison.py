"""The tests that compare a batch with a profile.

Nearly all compare the share of some kind of row in the batch with that in the sample. A difference
counts if it is both beyond chance and large enough to matter. Chance is judged by the likelihood
ratio of the two shares, whose tail falls at least as fast as exp(-ratio), with Bonferroni's
correction for the number of tests. Size is judged by Cohen's h, the difference of the shares after
the arcsine transform, so that a large batch raises no alarm over a trifle.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import combinations, islice
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from boostcore.common.types import Floats
from boostcore.data.row_sample import MOST_ROWS
from boostcore.engine.base.matrix import Matrix
from boostcore.model.monitoring import clocks
from boostcore.model.monitoring.profile import (
    DATES,
    LEVELS,
    Counts,
    Profile,
    Summary,
    tally,
)
from boostcore.model.monitoring.rows import equal_share

# Bounds on the shares of sound batches that fail any other test, and a test for new levels.
FALSE_ALARMS, FALSE_LEVEL_ALARMS = 0.02, 0.03
LEAST_EFFECT = 0.2  # Cohen's h: from 50% to 60%, from 5% to 10%, or from none to 1%
LEAST_MEAN_SHIFT = 0.25  # of the predictions, in standard deviations
LEAST_CORRELATION_SHIFT = 0.25
LEAST_SHIFT_OF_REST = 0.25  # It is of a minority of the rows, so it must be large to matter.
FEWEST_INDEPENDENT = 50  # However often rows repeat, a batch counts as so many.
DAY = 86_400

# The kinds of change.
MISSING, UNSEEN, OUT_OF_RANGE, SHIFT = "missing values", "unseen levels", "out of range", "shifted"
SHIFT_OF_REST, NEW_VALUES, UNSET = "shifted among the rest", "new values", "unset dates"


class Change(NamedTuple):
    """A share that differs. ``place`` is that of the cut or the level that it is about."""

    kind: str
    now: float
    before: float
    place: int = 0


@dataclass(frozen=True)
class Tests:
    """The tests of one batch.

    Attributes
    ----------
    n_independent : float
        The number of independent rows that the batch is worth.
    surprise, surprise_of_levels : float
        The log likelihood ratio from which a difference is beyond chance. The few tests for new
        levels have an allowance of false alarms to themselves.
    """

    n_training: int
    n_sampled: int
    n_rows: int
    n_independent: float
    surprise: float
    surprise_of_levels: float

    @classmethod
    def of(cls, profile: Profile, matrix: Matrix) -> "Tests":
        n_tests = sum(len(it.cuts) + 2 for it in profile.summaries) + len(profile.related) ** 2
        n_tests += 1 if profile.predictions is None else len(profile.predictions)
        # Copies of a row are no further evidence. A coarse table repeats rows by chance, though.
        n_rows, copies = matrix.n_rows, max(equal_share(matrix) - 2 * profile.equal_share, 0.0)
        n_independent = max(1 / (1 / n_rows + copies), min(n_rows, FEWEST_INDEPENDENT))
        n_categories = sum(it.kind == LEVELS for it in profile.summaries) + 1
        surprises = math.log(n_tests / FALSE_ALARMS), math.log(n_categories / FALSE_LEVEL_ALARMS)
        return cls(profile.n_rows, profile.n_sampled, n_rows, n_independent, *surprises)

    def effects(self, now: ArrayLike, before: ArrayLike) -> Floats:
        """Return the signed size of each difference of shares, or 0 where it does not count."""
        now, before = np.clip(now, 0, 1), np.clip(before, 0, 1)
        own, other = self.n_independent, self.n_sampled
        pooled = (own * now + other * before) / (own + other)
        ratios = own * _divergence(now, pooled) + other * _divergence(before, pooled)
        sizes = 2 * (np.arcsin(np.sqrt(now)) - np.arcsin(np.sqrt(before)))
        return np.where((ratios >= self.surprise) & (np.abs(sizes) >= LEAST_EFFECT), sizes, 0.0)

    def given_values(self, summary: Summary, n_known: int) -> "Tests":
        """Return the tests among the rows that have a value in a column."""
        n_independent = self.n_independent * n_known / self.n_rows
        n_sampled = int(summary.counts.sum())
        return replace(self, n_sampled=n_sampled, n_rows=n_known, n_independent=n_independent)

    def column_changes(
        self, summary: Summary, values: Floats, n_unseen: int | None, is_cyclic: bool
    ) -> Iterator[Change]:
        """Test a column's ascending values. ``n_unseen`` is None if those pass for missing."""
        missing = 1 - (len(values) + (n_unseen or 0)) / self.n_rows
        before = 1 - summary.counts.sum() / self.n_sampled
        allowed = before + (summary.new_share if n_unseen is None else 0.0)
        if self.effects(missing, allowed) > 0 or self.effects(missing, before) < 0:
            yield Change(MISSING, missing, before)
        # The levels are those of all training rows, and not only of the sample.
        whole = replace(self, n_sampled=self.n_training, surprise=self.surprise_of_levels)
        is_closed = summary.new_share == 0
        if (
            n_unseen
            and (whole if is_closed else self).effects(n_unseen / self.n_rows, summary.new_share)
            > 0
        ):
            yield Change(UNSEEN, n_unseen / self.n_rows, summary.new_share)
        if len(values) and len(summary.cuts):
            counts = tally(summary.kind, summary.cuts, values)
            if summary.kind != LEVELS:
                tests = self.given_values(summary, len(values))
                yield from _number_changes(tests, summary, counts, values, is_cyclic)
            elif not is_cyclic:
                # A new level takes the place of a rare one, so it counts among the others.
                tests = self.given_values(summary, len(values) + (n_unseen or 0))
                rare = 0.0 if n_unseen is not None else summary.new_share / (1 - before)
                yield from _level_changes(tests, summary, counts, min(rare, 1.0))

    def has_moved(self, summary: Summary, values: Floats) -> bool:
        """Tell whether the values are distributed otherwise at all."""
        if not (len(values) and len(summary.cuts)):
            return False
        counts = tally(summary.kind, summary.cuts, values)
        return _shift(self.given_values(summary, len(values)), summary, counts) is not None

    def mean_shift(self, known: Floats, responses: Floats, n_sampled: int) -> float:
        """Return the shift of the mean prediction in deviations, or 0 if it does not count.

        Only the mean is compared, since a model's predictions for its own training rows are more
        spread than those for new ones. Bernstein's inequality bounds the chance.
        """
        low, high, mean, deviation = known.tolist()
        if not (high > low and deviation / (high - low) > 0):
            return 0.0
        shift = float(((responses.clip(low, high) - mean) / (high - low)).mean())
        deviation /= high - low
        n_pairs = 1 / (1 / min(self.n_independent, len(responses)) + 1 / n_sampled)
        ratio = n_pairs * shift * shift / (2 * deviation * deviation + 2 * abs(shift) / 3 + 1e-300)
        counts = ratio >= self.surprise and abs(shift) >= LEAST_MEAN_SHIFT * deviation
        return shift / deviation if counts else 0.0

    def find_swap(self, now: Floats, before: Floats) -> tuple[int, int] | None:
        """Return two columns whose exchange explains correlations that have changed.

        This finds what the columns do not show one by one, as they are distributed alike.
        """
        n_rows = min(self.n_independent, MOST_ROWS)
        # Ranks with many ties vary more than Fisher's transform says, hence the 2.
        variance = 2 * (1 / max(n_rows - 3, 1) + 1 / self.n_sampled)
        expected = np.arctanh(0.99 * before)

        def misfits(order: NDArray[np.intp]) -> Floats:
            own = now[np.ix_(order, order)]
            ratios = np.square(np.arctanh(0.99 * own) - expected) / (2 * variance)
            return np.triu(ratios * (np.abs(own - before) >= LEAST_CORRELATION_SHIFT), 1)

        def swapped(pair: tuple[int, int]) -> Floats:
            order = np.arange(len(now))
            order[list(pair)] = pair[::-1]
            return misfits(order)

        found = misfits(np.arange(len(now)))
        if found.max(initial=0) < self.surprise:
            return None
        pair = min(combinations(range(len(now)), 2), key=lambda it: swapped(it).sum())
        left = swapped(pair)
        return pair if left.max() < self.surprise and left.sum() < found.sum() / 2 else None

    def find_reversal(self, now: Floats, before: Floats) -> tuple[int, int] | None:
        """Return two columns of which the smaller has become the larger, as often as it was not.

        This finds a swap of near twins, such as the amounts that were asked for and that were lent.
        """
        tests = replace(self, n_independent=min(self.n_independent, MOST_ROWS))
        risen = tests.effects(now, before).clip(0) * (tests.effects(now.T, before.T) < 0)
        is_mirrored = tests.effects(now, before.T) == 0
        if not (risen := risen * is_mirrored * is_mirrored.T).any():
            return None
        first, second = np.unravel_index(risen.argmax(), risen.shape)
        return int(first), int(second)


def _level_changes(tests: Tests, summary: Summary, counts: Counts, rare: float) -> Iterator[Change]:
    now, before = counts[:-1] / tests.n_rows, summary.counts[:-1] / tests.n_sampled
    effects = tests.effects(now, before)
    # The share `rare` of new values may pass for missing, which raises the shares of the rest.
    effects[(effects > 0) & (tests.effects(now * (1 - rare), before) <= 0)] = 0
    if effects.any():
        at = np.abs(effects).argmax()
        yield Change(SHIFT, now[at], before[at], int(at))


def _number_changes(
    tests: Tests, summary: Summary, counts: Counts, values: Floats, is_cyclic: bool
) -> Iterator[Change]:
    has_moved_on = not is_cyclic and clocks.has_moved_on(
        summary, values, tests.n_rows / tests.n_training
    )
    n_above = (
        np.count_nonzero(values > clocks.latest_value(summary)) if has_moved_on else counts[-1]
    )
    now = np.array([counts[0], n_above]) / tests.n_rows
    before = summary.counts[[0, -1]] / tests.n_sampled
    if (effects := tests.effects(now, before)).max() > 0:
        at = effects.argmax()
        yield Change(OUT_OF_RANGE, now[at], before[at], -int(at))
    elif summary.kind == DATES:
        yield from _unset_dates(tests, summary, values)
    elif not has_moved_on:
        shifts = () if is_cyclic else (_shift, _shift_of_rest)
        changes = (find(tests, summary, counts) for find in (*shifts, _new_values))
        yield from islice(filter(None, changes), 1)


def _unset_dates(tests: Tests, summary: Summary, values: Floats) -> Iterator[Change]:
    """Find dates that a program has left at 0. Among dates of birth those are within the range."""
    now = np.count_nonzero(np.abs(values) <= DAY) / tests.n_rows
    first, last = np.searchsorted(summary.cuts, [-DAY, DAY])
    before = summary.counts[first : last + 1].sum() / tests.n_sampled
    if tests.effects(now, before) > 0:
        yield Change(UNSET, now, before)


def _shift(tests: Tests, summary: Summary, counts: Counts) -> Change | None:
    """Compare the shares below each cut, as Kolmogorov and Smirnov do."""
    below = np.cumsum(counts[:-1]) / tests.n_rows
    earlier = np.cumsum(summary.counts[:-1]) / tests.n_sampled
    if not (effects := tests.effects(below, earlier)).any():
        return None
    at = int(np.where(effects != 0, np.abs(below - earlier), 0).argmax())
    return Change(SHIFT, below[at], earlier[at], at)


def _shift_of_rest(tests: Tests, summary: Summary, counts: Counts) -> Change | None:
    """Where one value fills most rows, compare the others among themselves."""
    is_other = np.arange(len(counts)) != summary.counts.argmax()
    rest, counts = summary._replace(counts=summary.counts * is_other), counts * is_other
    if not (0 < rest.counts.sum() < tests.n_sampled / 2 and counts.any()):
        return None
    change = _shift(tests.given_values(rest, int(counts.sum())), rest, counts)
    is_large = change is not None and abs(change.now - change.before) >= LEAST_SHIFT_OF_REST
    return change._replace(kind=SHIFT_OF_REST) if change and is_large else None


def _new_values(tests: Tests, summary: Summary, counts: Counts) -> Change | None:
    """Find numbers in the gaps between those of training, such as fractions among whole ones."""
    n_new = counts[1:-1][summary.counts[1:-1] == 0].sum()
    if tests.effects(n_new / tests.n_rows, 0.0) > 0:
        return Change(NEW_VALUES, n_new / tests.n_rows, 0.0)
    return None


def _divergence(shares: Any, others: Any) -> Any:
    """Return Kullback and Leibler's divergence of one yes-or-no distribution from another."""
    pairs = (shares, others), (1 - shares, 1 - others)
    return sum(own * np.log(np.maximum(own, 1e-300) / np.maximum(it, 1e-300)) for own, it in pairs)
