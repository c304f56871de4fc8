"""Quick runs that size the trees and choose the derived features.

A run on the plain columns shows how much there is to learn, and which columns matter. Further runs
are offered many combinations of those, and the ones that the trees use most are kept. That choice
sees only training rows, so the held-out rows can then judge whether it helped. They also judge
whether trees should split on a column of many levels, or see only its statistics.
"""

import math
import time
from collections.abc import Container, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import combinations, islice
from typing import NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from boostcore.common.limits import MAX_LEVELS
from boostcore.common.types import Floats
from boostcore.engine.base.sampling import sample_rows
from boostcore.engine.base.trees import LEAF, Trees
from boostcore.learners.auto.booster import CHECK_EVERY, PresetBooster
from boostcore.learners.auto.features import FeaturePlan, Features, Pair, TimeColumn
from boostcore.learners.auto.folds import Fold, Judge
from boostcore.learners.auto.presets import SearchSummary, quick_preset
from boostcore.learners.auto.settings import AutoSettings
from boostcore.learners.auto.target_encoding import FEW_LEVELS, Key, TargetEncoder, encoded_columns
from boostcore.model.derived import BOUNDED_RATIO, OTHER, PRODUCT, SUM, digits
from boostcore.training.early_stopping import Plateau

Candidate = TypeVar("Candidate")

SAMPLE_ROWS = 30_000
LEAST_ROWS = 200  # with fewer, a choice among combinations would be luck
MOST_COLUMNS = 1000  # a model with derived features predicts from dense rows
PATIENCE = 15
JUDGED_ROUNDS, SCREENING_ROUNDS = 100, 30
MOST_PAIRS, MOST_KEYS = 16, 12
EXTENDED_KEYS = 4  # the best keys of two columns are tried with a third
LEAST_REPEATS = 0.2  # of the rows; a key that is nearly unique has no statistics to speak of
LEAST_USE = 0.01
# Limits on the held-out loss with a kind of combination, as a multiple of that without. Below the
# first all presets see the combinations, and up to the second some do.
CLEAR_GAIN, CLEAR_HARM = 0.98, 1.01

PAIRED_COLUMNS = 10
KEYED_COLUMNS = 9
LEVEL_ROWS = 4  # with fewer rows to a level, a split on levels can only memorise them
ALIKE = 10.0  # columns whose spreads are within this factor may well have one unit


class QuickRun(NamedTuple):
    """A run's least held-out loss, its round, and how much the run used each candidate."""

    loss: float
    rounds: int
    columns: Floats
    pairs: Floats
    keys: Floats


class FeatureSearch:
    """Searches on a sample of the rows. No run goes on past the search's deadline."""

    def __init__(
        self, rows: Fold, time_columns: tuple[TimeColumn, ...], settings: AutoSettings, seed: int
    ) -> None:
        self._settings, self._seed = settings.for_table(rows.n_cells), seed
        self._time_columns = time_columns
        self._all_rows = rows
        self._growth = max(rows.n_training / SAMPLE_ROWS, 1.0)
        if self._growth > 1:
            drawn = sample_rows(len(rows), 1 / self._growth, seed)
            drawn[rows.n_training :][: SAMPLE_ROWS // 10] = True
            numbers = np.flatnonzero(drawn)
            rows = rows.take(*np.split(numbers, [np.searchsorted(numbers, rows.n_training)]))
        self._rows = rows
        self._encoder = TargetEncoder(rows)
        self._singles = encoded_columns(rows) if settings.encodes_targets else ()

    def run(self) -> tuple[FeaturePlan, SearchSummary]:
        """Return the features to derive, and what else was found."""
        rows, plan, combines = self._rows, FeaturePlan(keys=self._singles), False
        if rows.n_training < LEAST_ROWS or rows.n_training == len(rows):
            return plan, SearchSummary()
        plain = self._try(plan, JUDGED_ROUNDS, 0.6)
        length = plain.rounds * quick_preset(len(rows), 1.0).learning_rate * math.sqrt(self._growth)
        is_rich = plain.rounds * self._growth > JUDGED_ROUNDS - PATIENCE
        is_wide = rows.matrix.n_features > MOST_COLUMNS
        if self._settings.combines_columns and not is_wide and self._has_time():
            plan, combines = self._choose_combinations(plain)
        if self._settings.encodes_targets:
            plan = replace(plan, split_columns=self._choose_splits())
        return plan, SearchSummary(length, is_rich, combines)

    def _has_time(self) -> bool:
        return time.monotonic() < self._settings.search_deadline

    def _choose_splits(self) -> tuple[int, ...]:
        """Return the columns of many levels on which splits clearly help.

        All rows take part, since a sample would leave each level too few. The column of the fewest
        levels is tried first, and then ever twice as many of them.
        """
        rows, offered, singles = self._all_rows, _splittable_columns(self._all_rows), self._singles
        if not offered or not self._has_time():
            return ()
        encoder = self._encoder if rows is self._rows else TargetEncoder(rows)
        # Every tree sees all features, since one more feature would change how many a tree draws.
        least = self._try(FeaturePlan(keys=singles), JUDGED_ROUNDS, 1.0, encoder).loss
        best: tuple[int, ...] = ()
        for halvings in reversed(range(len(offered).bit_length())):
            columns = tuple(sorted(offered[: len(offered) >> halvings]))
            loss = self._try(FeaturePlan((), singles, columns), JUDGED_ROUNDS, 1.0, encoder).loss
            if loss < CLEAR_GAIN * least:
                least, best = loss, columns
        return best

    def _choose_combinations(self, plain: QuickRun) -> tuple[FeaturePlan, bool]:
        """Return the features to derive, and whether combined columns clearly helped."""
        uses, singles = plain.columns.copy(), self._singles
        uses[[column for (column,) in singles]] += plain.keys
        ranked = [it for it in _best(range(len(uses)), uses) if self._settings.may_combine((it,))]
        pairs = self._screen_pairs(ranked)
        keys = self._screen_keys(ranked) if self._settings.encodes_targets else ()
        ratios = [
            self._try(plan, JUDGED_ROUNDS, 0.6).loss / plain.loss if found else math.inf
            for found, plan in (
                (pairs and plain.loss, FeaturePlan(pairs, singles)),
                (keys and plain.loss, FeaturePlan((), singles + keys)),
            )
        ]
        # Where all presets are to see the combinations, a doubtful kind is left out.
        is_clear = min(ratios) < CLEAR_GAIN
        keeps_pairs, keeps_keys = (ratio < (1.0 if is_clear else CLEAR_HARM) for ratio in ratios)
        plan = FeaturePlan(pairs if keeps_pairs else (), singles + (keys if keeps_keys else ()))
        return plan, is_clear

    def _screen_pairs(self, ranked: list[int]) -> tuple[Pair, ...]:
        offered = _pairs_among(self._rows, ranked, {it.column for it in self._time_columns})
        pairs = tuple(it for it in offered if self._settings.may_combine((it.first, it.second)))
        # Near copies share their use, so a second run among the best tells them apart.
        for share, most in ((0.2, 2 * MOST_PAIRS), (0.5, MOST_PAIRS)):
            if len(pairs) > most:
                uses = self._try(FeaturePlan(pairs, self._singles), SCREENING_ROUNDS, share).pairs
                pairs = _best(pairs, uses)[:most]
        return pairs

    def _screen_keys(self, ranked: list[int]) -> tuple[Key, ...]:
        columns = _key_columns(self._rows, ranked)
        twos = self._best_keys(combinations(columns, 2))
        threes = [tuple(sorted({*key, it})) for key in twos[:EXTENDED_KEYS] for it in columns]
        return self._best_keys(dict.fromkeys([*twos, *threes]))

    def _best_keys(self, offered: Iterable[Key]) -> tuple[Key, ...]:
        singles, allowed = self._singles, filter(self._settings.may_combine, offered)
        keys = tuple(it for it in allowed if self._encoder.repeat_share(it) >= LEAST_REPEATS)
        if not keys:
            return ()
        run = self._try(FeaturePlan((), singles + keys), SCREENING_ROUNDS, 0.4)
        uses = run.keys[len(singles) :]
        # A table holds a count and a mean for each of several classes.
        return _best(keys, uses, LEAST_USE)[: max(2 * MOST_KEYS // self._encoder.width, 2)]

    def _try(
        self, plan: FeaturePlan, n_rounds: int, share: float, encoder: TargetEncoder | None = None
    ) -> QuickRun:
        """Boost on the encoder's rows, or the sample, with this share of the features to a tree."""
        encoder = encoder or self._encoder
        rows, settings, trees = encoder.rows, self._settings, []
        features = Features(rows, replace(plan, time_columns=self._time_columns), encoder)
        judge, best = Judge(settings.make_objective, rows.held_out), Plateau(PATIENCE, round=1)
        booster = PresetBooster(features, settings, quick_preset(len(rows), share), self._seed)
        for number, tree in enumerate(islice(booster.rounds(), n_rounds), 1):
            trees.append(tree)
            if number % CHECK_EVERY == 0:
                loss = judge(booster.held_out_scores())
                if best.is_reached(number, loss) or not self._has_time():
                    break
        nodes = Trees.join(trees).nodes
        nodes = nodes[nodes["feature"] != LEAF]
        n_columns = rows.matrix.n_features
        # The square root keeps the first few splits from drowning all the others.
        gains = np.sqrt(nodes["gain"])
        uses = np.bincount(nodes["feature"], gains, n_columns + len(features.derived))
        shares = uses / (float(uses.sum()) or 1.0)
        columns, pairs, keys = np.split(shares, [n_columns, n_columns + len(plan.pairs)])
        keys = keys.reshape(-1, self._encoder.width).sum(axis=1)
        return QuickRun(best.loss, best.round, columns, pairs, keys)


def _best(offered: Sequence[Candidate], uses: Floats, least: float = 0.0) -> tuple[Candidate, ...]:
    order = np.argsort(-uses, kind="stable")
    return tuple(offered[place] for place in order[uses[order] > least])


def _splittable_columns(rows: Fold) -> list[int]:
    """Return the columns of many levels that trees might split on, those of the fewest first."""
    counts = rows.category_counts
    many = np.flatnonzero((counts > FEW_LEVELS) & (counts <= MAX_LEVELS)).tolist()
    return sorted((it for it in many if _has_common_levels(rows, it)), key=counts.__getitem__)


def _pairs_among(rows: Fold, ranked: Iterable[int], time_columns: Container[int]) -> Iterator[Pair]:
    """Yield the sums, differences, products and ratios of the first numeric columns."""
    numeric = (column for column in ranked if not rows.category_counts[column])
    spreads = ((column, _spread(rows.column(column)[: rows.n_training])) for column in numeric)
    chosen = sorted(islice((it for it in spreads if 0 < it[1] < np.inf), PAIRED_COLUMNS))
    denominators = {column: _as_denominator(rows, column) for column, _ in chosen}
    for (first, first_spread), (second, second_spread) in combinations(chosen, 2):
        if first in time_columns or second in time_columns:
            # Anything but a span of time would tell the time too, with a narrow last bin.
            yield Pair(SUM, first, second, -1.0)
            continue
        balance = first_spread / second_spread
        # Columns of one unit, such as two dates, are most telling in their plain difference.
        factors = {balance, 1.0} if 1 / ALIKE < balance < ALIKE else {balance} - {0.0, np.inf}
        for factor in sorted(factors):
            yield from (Pair(SUM, first, second, factor), Pair(SUM, first, second, -factor))
        yield Pair(PRODUCT, first, second)
        # A ratio divides by a size, so it keeps the sign of its numerator alone.
        is_better = denominators[second].is_signed and not denominators[first].is_signed
        above, below = (second, first) if is_better else (first, second)
        yield Pair(BOUNDED_RATIO, above, below, denominators[below].least)


def _key_columns(rows: Fold, ranked: Iterable[int]) -> list[int]:
    """Return the first columns that hold categories or a few whole numbers, such as months."""
    classes = rows.targets.classes
    takes_numbers = classes is None or len(classes) == 2
    usable = (
        column
        for column in ranked
        if 0 < rows.category_counts[column] <= MAX_LEVELS
        or (takes_numbers and _is_code(rows.column(column)[: rows.n_training]))
    )
    return sorted(islice(usable, KEYED_COLUMNS))


class Denominator(NamedTuple):
    """Whether a column has both signs, and the size that stands in for any smaller, such as 0."""

    is_signed: bool
    least: float


def _as_denominator(rows: Fold, column: int) -> Denominator:
    values = rows.column(column)[: rows.n_training]
    least = float(np.abs(values[(values < 0) | (values > 0)]).min())
    return Denominator(bool((values < 0).any() and (values > 0).any()), least / 2 or least)


def _has_common_levels(rows: Fold, column: int) -> bool:
    """Tell whether at least a tenth of the rows are in levels that are not rare."""
    codes = rows.column(column)[: rows.n_training]
    sizes = np.bincount(codes[~np.isnan(codes)].astype(np.intp))
    return bool(sizes[sizes >= LEVEL_ROWS].sum() >= rows.n_training / 10)


def _spread(column: NDArray[np.floating]) -> float:
    """Return the width of the middle 80% of a column, or 0 if it has under three values."""
    values = np.sort(column[np.isfinite(column)])
    if np.count_nonzero(values[1:] != values[:-1]) < 2:
        return 0.0
    return float(values[len(values) * 9 // 10]) - float(values[len(values) // 10])


def _is_code(column: NDArray[np.floating]) -> bool:
    codes = digits(column[~np.isnan(column)])
    return bool((codes < OTHER).all()) and len(np.unique(codes)) <= FEW_LEVELS
