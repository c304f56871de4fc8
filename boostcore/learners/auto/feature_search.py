"""Quick runs that size the trees and choose the derived features.

A run on the plain columns shows how much there is to learn, and which columns matter. Further runs
are offered many combinations of those, and the ones that the trees use most are kept. That choice
sees only training rows, so the held-out rows can then judge whether it helped. They also judge
whether trees should split on a column of many levels, or see only its statistics. The searches
for pairs, for keys and for such columns do not depend on each other, and so run side by side.
"""

import math
import time
from collections.abc import Container, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import combinations, islice
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from boostcore.common.limits import MAX_LEVELS
from boostcore.common.types import Floats
from boostcore.engine.base.sampling import sample_rows
from boostcore.engine.base.trees import LEAF, NODE_DTYPE
from boostcore.learners.auto.booster import CHECK_EVERY, PresetBooster
from boostcore.learners.auto.extraction.columns import Columns
from boostcore.learners.auto.features import FeaturePlan, Features, Pair, TimeColumn
from boostcore.learners.auto.folds import Fold, Judge
from boostcore.learners.auto.presets import SearchSummary, quick_preset
from boostcore.learners.auto.settings import AutoSettings
from boostcore.learners.auto.target_encoding import FEW_LEVELS, Key, TargetEncoder, encoded_columns
from boostcore.learners.side_by_side import Job, Steps, finish, map_on_threads
from boostcore.model.derived import BOUNDED_RATIO, OTHER, PRODUCT, SUM, digits
from boostcore.training.early_stopping import Plateau

Candidate = TypeVar("Candidate")

SAMPLE_ROWS = 30_000
LEAST_ROWS = 200  # with fewer, a choice among combinations would be luck
PATIENCE = 15
JUDGED_ROUNDS, SCREENING_ROUNDS = 100, 30
MOST_PAIRS, MOST_KEYS = 16, 12
EXTENDED_KEYS = 4  # the best keys of two columns are tried with a third
LEAST_REPEATS = 0.2  # of the rows; a key that is nearly unique has no statistics to speak of
LEAST_USE = 0.01
# Limits on the held-out loss with a kind of combination, as a multiple of that without. Below the
# first all presets see the combinations, and up to the second some do.
CLEAR_GAIN, CLEAR_HARM = 0.98, 1.01

PAIRED_COLUMNS, PAIRED_DATES = 10, 8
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
    gains: Floats  # by column


class Attempt(NamedTuple):
    """Some features, and the held-out loss with them, if they were worth a run."""

    plan: FeaturePlan
    loss: float = math.inf


class FeatureSearch:
    """Searches on a sample of the rows. No run goes on past the search's deadline."""

    def __init__(
        self,
        rows: Fold,
        time_columns: tuple[TimeColumn, ...],
        columns: Columns,
        settings: AutoSettings,
        seed: int,
    ) -> None:
        self._settings, self._seed = settings, seed
        self._time_columns = time_columns
        self._dates = list(columns.day_lengths) if settings.reads_dates else []
        self._parts = {*columns.calendar_parts}
        self._hidden = {it.column for it in time_columns} & self._parts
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
        rows, settings, plan = self._rows, self._settings, FeaturePlan(keys=self._singles)
        if rows.n_training < LEAST_ROWS or rows.n_training == len(rows):
            return plan, SearchSummary()
        (plain,) = finish([Job(partial(self._try, plan, JUDGED_ROUNDS, 0.6))], settings.threads)
        length = plain.rounds * quick_preset(len(rows), 1.0).learning_rate * math.sqrt(self._growth)
        is_rich = plain.rounds * self._growth > JUDGED_ROUNDS - PATIENCE
        jobs: list[Job[Attempt]] = []
        # A model with derived features predicts from dense rows, which a wide table cannot afford.
        if settings.combines_columns and not rows.is_wide and plain.loss and self._has_time():
            ranked = self._rank_columns(plain)
            jobs = [Job(partial(it, ranked)) for it in (self._try_pairs, self._try_keys)]
        attempts = finish(jobs + self._split_jobs(), settings.threads)
        plan, combines = self._choose_combinations(plain.loss, attempts[: len(jobs)])
        plan = replace(plan, split_columns=_choose_splits(attempts[len(jobs) :]))
        return plan, SearchSummary(length, is_rich, combines, plain.gains * self._growth)

    def _has_time(self) -> bool:
        return time.monotonic() < self._settings.search_deadline

    def _split_jobs(self) -> list[Job[Attempt]]:
        """Return runs that split on none of the columns of many levels, and then on ever more.

        All rows take part, since a sample would leave each level too few. The column of the fewest
        levels is tried first, and then ever twice as many of them.
        """
        rows = self._all_rows
        offered = _splittable_columns(rows) if self._settings.encodes_targets else []
        if not offered or not self._has_time():
            return []
        encoder = self._encoder if rows is self._rows else TargetEncoder(rows)

        def attempt(count: int, job: Job[Attempt]) -> Steps[Attempt]:
            plan = FeaturePlan((), self._singles, tuple(sorted(offered[:count])))
            if not self._has_time():
                return Attempt(plan)
            # Every tree sees all features, since one more would change how many a tree draws.
            run = yield from self._try(plan, JUDGED_ROUNDS, 1.0, job, encoder)
            return Attempt(plan, run.loss)

        halvings = range(len(offered).bit_length(), -1, -1)
        return [Job(partial(attempt, len(offered) >> it)) for it in halvings]

    def _rank_columns(self, plain: QuickRun) -> list[int]:
        uses = plain.columns.copy()
        uses[[column for (column,) in self._singles]] += plain.keys
        return [it for it in _best(range(len(uses)), uses) if self._settings.may_combine((it,))]

    def _choose_combinations(self, plain: float, kinds: list[Attempt]) -> tuple[FeaturePlan, bool]:
        """Return the features to derive, and whether combined columns clearly helped."""
        # Where all presets are to see the combinations, a doubtful kind is left out.
        is_clear = any(it.loss / plain < CLEAR_GAIN for it in kinds)
        kept = [it.plan for it in kinds if it.loss / plain < (1.0 if is_clear else CLEAR_HARM)]
        pairs = max((it.pairs for it in kept), key=len, default=())
        keys = max((it.keys for it in kept), key=len, default=self._singles)
        return FeaturePlan(pairs, keys), is_clear

    def _try_pairs(self, ranked: list[int], job: Job[Attempt]) -> Steps[Attempt]:
        # A weekday is no amount. A date has no zero, so it enters only sums with an amount.
        numbers = (it for it in ranked if it not in self._parts)
        pairings = _pairs_among(self._rows, numbers, {it.column for it in self._time_columns})
        offered = (
            it for it in pairings if len({*it[1:3]} & {*self._dates}) <= (it.operation == SUM)
        )
        # Two dates may tell nothing by themselves, and all by the time between them.
        spans = [Pair(SUM, *it, -1.0) for it in combinations(sorted(self._dates[:PAIRED_DATES]), 2)]
        allowed = (it for it in (*spans, *offered) if self._settings.may_combine(it[1:3]))
        pairs = tuple(dict.fromkeys(allowed))
        # Near copies share their use, so a second run among the best tells them apart.
        for share, most in ((0.2, 2 * MOST_PAIRS), (0.5, MOST_PAIRS)):
            if len(pairs) > most:
                plan = FeaturePlan(pairs, self._singles)
                run = yield from self._try(plan, SCREENING_ROUNDS, share, job)
                pairs = _best(pairs, run.pairs)[:most]
        return (yield from self._judge(pairs, (), job))

    def _try_keys(self, ranked: list[int], job: Job[Attempt]) -> Steps[Attempt]:
        ranked = [it for it in ranked if it not in self._hidden]
        columns = _key_columns(self._rows, ranked) if self._settings.encodes_targets else []
        twos = yield from self._best_keys(combinations(columns, 2), job)
        threes = [tuple(sorted({*key, it})) for key in twos[:EXTENDED_KEYS] for it in columns]
        keys = yield from self._best_keys(dict.fromkeys([*twos, *threes]), job)
        return (yield from self._judge((), keys, job))

    def _judge(
        self, pairs: tuple[Pair, ...], keys: tuple[Key, ...], job: Job[Attempt]
    ) -> Steps[Attempt]:
        plan = FeaturePlan(pairs, self._singles + keys)
        if not (pairs or keys):
            return Attempt(plan)
        run = yield from self._try(plan, JUDGED_ROUNDS, 0.6, job)
        return Attempt(plan, run.loss)

    def _best_keys(self, offered: Iterable[Key], job: Job[Attempt]) -> Steps[tuple[Key, ...]]:
        singles, allowed = self._singles, list(filter(self._settings.may_combine, offered))
        threads = min(job.threads, self._rows.useful_threads)
        shares = map_on_threads(self._encoder.repeat_share, allowed, threads)
        keys = tuple(it for it, own in zip(allowed, shares, strict=True) if own >= LEAST_REPEATS)
        if not keys:
            return ()
        run = yield from self._try(FeaturePlan((), singles + keys), SCREENING_ROUNDS, 0.4, job)
        uses = run.keys[len(singles) :]
        # A table holds a count and a mean for each of several classes.
        return _best(keys, uses, LEAST_USE)[: max(2 * MOST_KEYS // self._encoder.width, 2)]

    def _try(
        self,
        plan: FeaturePlan,
        n_rounds: int,
        share: float,
        job: Job[Any],
        encoder: TargetEncoder | None = None,
    ) -> Steps[QuickRun]:
        """Boost on the encoder's rows, or the sample, with this share of the features to a tree."""
        encoder = encoder or self._encoder
        rows, settings, splits = encoder.rows, self._settings, []
        features = Features(
            rows, replace(plan, time_columns=self._time_columns), job.threads, encoder
        )
        judge, best = Judge(settings.make_objective, rows.held_out), Plateau(PATIENCE, round=1)
        preset = quick_preset(len(rows), share)
        booster = PresetBooster(features, settings, preset, self._seed, job, n_rounds)
        number, rounds = 0, booster.rounds()
        while number < n_rounds:
            trees = next(rounds)
            splits.append(trees.nodes)
            number += len(trees)
            if number % CHECK_EVERY == 0:
                loss = judge(booster.held_out_scores(), job.threads)
                if best.is_reached(number, loss) or not self._has_time():
                    break
            yield
        nodes = np.concatenate([it.view(np.uint8) for it in splits]).view(NODE_DTYPE)
        nodes = nodes[nodes["feature"] != LEAF]
        n_columns = rows.matrix.n_features
        # The square root keeps the first few splits from drowning all the others.
        gains = np.sqrt(nodes["gain"])
        uses = np.bincount(nodes["feature"], gains, n_columns + len(features.derived))
        shares = uses / (float(uses.sum()) or 1.0)
        columns, pairs, keys = np.split(shares, [n_columns, n_columns + len(plan.pairs)])
        keys = keys.reshape(-1, self._encoder.width).sum(axis=1)
        return QuickRun(best.loss, best.round, columns, pairs, keys, features.column_gains([nodes]))


def _choose_splits(attempts: list[Attempt]) -> tuple[int, ...]:
    """Return the columns of many levels on which splits clearly help. The first run has none."""
    best = attempts[0] if attempts else Attempt(FeaturePlan())
    for attempt in attempts[1:]:
        if attempt.loss < CLEAR_GAIN * best.loss:
            best = attempt
    return best.plan.split_columns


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
