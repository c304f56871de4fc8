"""Quick runs that size the trees and choose the derived features.

A run on the plain columns shows how much there is to learn, and which columns matter. Further runs
are offered many combinations of those, and the ones that the trees use most are kept. That choice
sees only training rows, so the held-out rows can then judge whether it helped. They also judge
whether trees should split on a column of many levels, or see only its statistics.
"""

import math
import time
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import combinations, islice
from typing import NamedTuple, TypeVar

import numpy as np

from boostcore.common.types import Floats
from boostcore.engine.base.sampling import sample_rows
from boostcore.engine.base.trees import LEAF, Trees
from boostcore.learners.auto import candidates
from boostcore.learners.auto.booster import Member, Problem
from boostcore.learners.auto.features import Clock, Features, Pair, Recipe
from boostcore.learners.auto.folds import Rows
from boostcore.learners.auto.judging import Judge
from boostcore.learners.auto.presets import Survey, quick_shape
from boostcore.learners.auto.target_encoding import Key, Statistics

Candidate = TypeVar("Candidate")

SAMPLE_ROWS = 30_000
LEAST_ROWS = 200  # with fewer, a choice among combinations would be luck
MOST_COLUMNS = 1000  # a model with derived features predicts from dense rows
CHECK_EVERY = 5
PATIENCE = 15
JUDGED_ROUNDS, SCREENING_ROUNDS = 100, 30
MOST_PAIRS, MOST_KEYS = 16, 12
EXTENDED_KEYS = 4  # the best keys of two columns are tried with a third
LEAST_REPEATS = 0.2  # of the rows; a key that is nearly unique has no statistics to speak of
LEAST_USE = 0.01
# Held-out loss with a kind of combination, over that without. Between these, some members see it.
CLEAR_GAIN, CLEAR_HARM = 0.98, 1.01


class Findings(NamedTuple):
    """A run's least held-out loss, its round, and how much the run used each candidate."""

    loss: float
    rounds: int
    columns: Floats
    pairs: Floats
    keys: Floats


class Surveyor:
    """Surveys a sample of the rows. No run goes on past the deadline."""

    def __init__(
        self,
        rows: Rows,
        clocks: tuple[Clock, ...],
        problem: Problem,
        seed: int,
        threads: int,
        deadline: float,
    ) -> None:
        self._clocks = clocks
        self._all_rows = rows
        self._growth = max(rows.n_training / SAMPLE_ROWS, 1.0)
        if self._growth > 1:
            drawn = sample_rows(len(rows), 1 / self._growth, seed)
            drawn[rows.n_training :][: SAMPLE_ROWS // 10] = True
            numbers = np.flatnonzero(drawn)
            rows = rows.take(
                numbers[numbers < rows.n_training], numbers[numbers >= rows.n_training]
            )
        self._rows = rows
        self._statistics = Statistics(rows)
        self._problem = problem
        self._seed = seed
        self._threads = threads
        self._deadline = deadline

    def run(self, with_statistics: bool, with_combinations: bool) -> tuple[Recipe, Survey]:
        """Return the features to derive, and what else was found."""
        rows = self._rows
        singles = candidates.single_keys(rows) if with_statistics else ()
        if rows.n_training < LEAST_ROWS or rows.n_training == len(rows):
            return Recipe(keys=singles), Survey()
        plain = self._try(Recipe(keys=singles), JUDGED_ROUNDS, 0.6)
        length = plain.rounds * quick_shape(len(rows), 1.0).learning_rate * math.sqrt(self._growth)
        survey = Survey(length, plain.rounds * self._growth > JUDGED_ROUNDS - PATIENCE)
        recipe = Recipe(keys=singles)
        is_wide = rows.matrix.n_features > MOST_COLUMNS
        if with_combinations and not is_wide and time.monotonic() < self._deadline:
            recipe, combines = self._choose_combinations(plain, singles, with_statistics)
            survey = survey._replace(combines=combines)
        if with_statistics:
            recipe = replace(recipe, split_columns=self._choose_splits(singles))
        return recipe, survey

    def _choose_splits(self, singles: tuple[Key, ...]) -> tuple[int, ...]:
        """Return the columns of many levels on which splits clearly help.

        All rows take part, since a sample would leave each level too few. The column of the fewest
        levels is tried first, and then ever twice as many of them.
        """
        rows, offered = self._all_rows, candidates.splittable_columns(self._all_rows)
        if not offered or time.monotonic() >= self._deadline:
            return ()
        statistics = self._statistics if rows is self._rows else Statistics(rows)
        # With all features in every tree, since one more would change how many a tree draws.
        least = self._try(Recipe(keys=singles), JUDGED_ROUNDS, 1.0, statistics).loss
        best: tuple[int, ...] = ()
        for halvings in reversed(range(len(offered).bit_length())):
            columns = tuple(sorted(offered[: len(offered) >> halvings]))
            loss = self._try(Recipe((), singles, columns), JUDGED_ROUNDS, 1.0, statistics).loss
            if loss < CLEAR_GAIN * least:
                least, best = loss, columns
        return best

    def _choose_combinations(
        self, plain: Findings, singles: tuple[Key, ...], with_statistics: bool
    ) -> tuple[Recipe, bool]:
        """Return the features to derive, and whether combined columns clearly helped."""
        uses = plain.columns.copy()
        uses[[column for (column,) in singles]] += plain.keys
        ranked = [it for it in _best(range(len(uses)), uses) if self._problem.may_combine((it,))]
        pairs = self._screen_pairs(ranked, singles)
        keys = self._screen_keys(ranked, singles) if with_statistics else ()
        ratios = [
            self._try(recipe, JUDGED_ROUNDS, 0.6).loss / plain.loss if found else math.inf
            for found, recipe in (
                (pairs and plain.loss, Recipe(pairs, singles)),
                (keys and plain.loss, Recipe((), singles + keys)),
            )
        ]
        # Where all members are to see the combinations, a doubtful kind is left out.
        is_clear = min(ratios) < CLEAR_GAIN
        keeps_pairs, keeps_keys = (ratio < (1.0 if is_clear else CLEAR_HARM) for ratio in ratios)
        recipe = Recipe(pairs if keeps_pairs else (), singles + (keys if keeps_keys else ()))
        return recipe, is_clear

    def _screen_pairs(self, ranked: list[int], singles: tuple[Key, ...]) -> tuple[Pair, ...]:
        offered = candidates.pairs_among(self._rows, ranked, {it.column for it in self._clocks})
        pairs = tuple(it for it in offered if self._problem.may_combine((it.first, it.second)))
        # Near copies share their use, so a second run among the best tells them apart.
        for share, most in ((0.2, 2 * MOST_PAIRS), (0.5, MOST_PAIRS)):
            if len(pairs) > most:
                uses = self._try(Recipe(pairs, singles), SCREENING_ROUNDS, share).pairs
                pairs = _best(pairs, uses)[:most]
        return pairs

    def _screen_keys(self, ranked: list[int], singles: tuple[Key, ...]) -> tuple[Key, ...]:
        columns = candidates.key_columns(self._rows, ranked)
        twos = self._best_keys(combinations(columns, 2), singles)
        threes = [tuple(sorted({*key, it})) for key in twos[:EXTENDED_KEYS] for it in columns]
        return self._best_keys(dict.fromkeys([*twos, *threes]), singles)

    def _best_keys(self, offered: Iterable[Key], singles: tuple[Key, ...]) -> tuple[Key, ...]:
        keys = tuple(
            key
            for key in offered
            if self._problem.may_combine(key)
            and self._statistics.repeat_share(key) >= LEAST_REPEATS
        )
        if not keys:
            return ()
        uses = self._try(Recipe((), singles + keys), SCREENING_ROUNDS, 0.4).keys[len(singles) :]
        # A table holds a count and a mean for each of several classes.
        return _best(keys, uses, LEAST_USE)[: max(2 * MOST_KEYS // self._statistics.width, 2)]

    def _try(
        self,
        recipe: Recipe,
        most_rounds: int,
        tree_share: float,
        statistics: Statistics | None = None,
    ) -> Findings:
        """Make a quick run on the rows of these statistics, which by default are the sample."""
        statistics = statistics or self._statistics
        rows, problem, trees = statistics.rows, self._problem, []
        features = Features(rows, replace(recipe, clocks=self._clocks), statistics)
        judge = Judge(problem.loss, rows.held_out)
        shape = quick_shape(len(rows), tree_share)
        member = Member(features, problem, shape, self._seed, self._threads)
        least, best_round = math.inf, 1
        for number, tree in enumerate(islice(member.rounds(), most_rounds), 1):
            trees.append(tree)
            if number % CHECK_EVERY == 0:
                if (loss := judge(member.held_out_scores())) < least:
                    least, best_round = loss, number
                if number - best_round >= PATIENCE or time.monotonic() >= self._deadline:
                    break
        nodes = Trees.join(trees).nodes
        nodes = nodes[nodes["feature"] != LEAF]
        n_columns = rows.matrix.n_features
        # The root keeps the first few splits from drowning all the others.
        gains = np.sqrt(nodes["gain"])
        uses = np.bincount(nodes["feature"], gains, n_columns + len(features.derived))
        shares = uses / (float(uses.sum()) or 1.0)
        columns, pairs, keys = np.split(shares, [n_columns, n_columns + len(recipe.pairs)])
        keys = keys.reshape(-1, self._statistics.width).sum(axis=1)
        return Findings(least, best_round, columns, pairs, keys)


def _best(offered: Sequence[Candidate], uses: Floats, least: float = 0.0) -> tuple[Candidate, ...]:
    order = np.argsort(-uses, kind="stable")
    return tuple(offered[place] for place in order[uses[order] > least])
