"""A whole fit.

    rows -> held-out folds -> survey -> a trial of each tree shape, stopped early
         -> blend and calibration -> the same members again on all rows -> one Model

Leaf values carry the blend and the calibration, so the model is a plain sum of trees.
"""

import math
import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice
from types import SimpleNamespace
from typing import Any, NamedTuple

import numpy as np

from boostcore.common.types import Floats
from boostcore.data.schema import Schema
from boostcore.engine.base.sampling import derive_key
from boostcore.engine.base.trees import Trees
from boostcore.learners.auto import blending
from boostcore.learners.auto.assembly import assemble
from boostcore.learners.auto.balancing import balancing_shift
from boostcore.learners.auto.booster import Member, Problem
from boostcore.learners.auto.candidates import single_keys
from boostcore.learners.auto.feature_search import CLEAR_GAIN, Surveyor
from boostcore.learners.auto.features import Features, Recipe
from boostcore.learners.auto.folds import Rows, join_targets
from boostcore.learners.auto.holdout import SHARE, describe, hold_out
from boostcore.learners.auto.judging import Judge
from boostcore.learners.auto.presets import (
    TRIAL_RATE,
    Shape,
    Survey,
    choose_shapes,
    period_shape,
)
from boostcore.learners.auto.scheduler import Job, take_turns
from boostcore.learners.auto.time.drift import Drift, find_drift
from boostcore.learners.auto.time.period import confine
from boostcore.learners.auto.time.timeline import ages_of
from boostcore.model.display import feature_label
from boostcore.model.ensemble import Ensemble
from boostcore.objectives.base import Objective, Targets
from boostcore.training.monitors import Run, progress_monitors

HOLDOUT_DRAWS, SURVEY_DRAWS, MEMBER_DRAWS, PERIOD_DRAWS = range(4)
MOST_ROUNDS = 1000
UNJUDGED_ROUNDS = 100  # where no row can be held out
CHECK_EVERY = 5
LEAST_PATIENCE = 25
PATIENCE_SHARE = 0.125  # of the rounds so far, which must bring at least
LEAST_PROGRESS = 1e-3  # this share of the loss
# The rounds above suit rates from this one on. A user's lower rate stretches them, up to a point.
USUAL_RATE, MOST_STRETCH = 0.05, 50
SURVEY_TIME = 0.2  # the most of a time limit that the survey may take
FOLD_CELLS = 1 << 20  # in all folds together, since each is a copy of the table
THREAD_CELLS = 1 << 15  # the fewest that are worth a thread within one tree
# From so many cells on, one tree keeps all threads busy, and members take turns.
SHARED_CELLS = 1 << 22


@dataclass
class Trial:
    """One member's progress, and its best state so far. Without held-out rows, its last."""

    shape: Shape
    seed: int
    trees: list[Trees] = field(default_factory=list)
    rounds: int = 0
    loss: float = math.nan
    scores: Floats | None = None


class Blend(NamedTuple):
    """The members' weights, a factor and a term for their sum, and its scores on held-out rows."""

    weights: Floats
    scale: float = 1.0
    shift: float = 0.0
    held_out: tuple[Targets, Floats] | None = None


@dataclass(frozen=True)
class Outcome:
    """A model, what was chosen, and the held-out targets and their scores before any refit."""

    model: Ensemble
    chosen: dict[str, Any]
    held_out: tuple[Targets, Floats] | None


class Fit:
    """One fit. ``options`` holds the checked parameters."""

    def __init__(
        self,
        options: SimpleNamespace,
        schema: Schema,
        problem: Problem,
        threads: int,
        deadline: float,
    ) -> None:
        self._options = options
        self._schema = schema
        self._problem = problem
        self._threads = threads
        self._deadline = deadline
        rate = options.learning_rate or USUAL_RATE
        self._stretch = min(max(USUAL_RATE / rate, 1), MOST_STRETCH)
        self._most_rounds = round(MOST_ROUNDS * self._stretch)

    def run(self, rows: Rows, date_column: int | None) -> Outcome:
        """Train on the training rows. If some are held out already, no others are.

        ``date_column`` is the one by which the rows were found to be sorted, if any.
        """
        options = self._options
        drift = self._study_time(rows)
        folds = self._folds(rows, drift)
        if not folds and rows.ages is not None and not options.time_ordered:
            # The order was only noticed, and random rows judge better than none.
            rows, drift = replace(rows, ages=None), Drift()
            folds = self._folds(rows, drift)
        recipe, survey = self._survey(folds or [rows], drift)
        began = time.monotonic()
        stages = [Features(fold, recipe) for fold in folds or [rows]]
        objective = self._problem.loss.objective(stages[0].rows.training)
        shapes = choose_shapes(options, survey, rows.n_training, objective.n_outputs)
        seeds = derive_key(options.random_state, MEMBER_DRAWS)
        growth = rows.n_training / stages[0].rows.n_training
        refits = growth > 1 and options.refit
        hastens = refits and not (options.n_estimators or options.learning_rate)
        trials = [
            Trial(shape.hastened() if hastens else shape, derive_key(seeds, place))
            for place, shape in enumerate(shapes)
        ]
        rounds = options.n_estimators or (None if folds else round(UNJUDGED_ROUNDS * self._stretch))
        self._grow(trials, stages, [rounds] * len(trials))
        blend = self._blend(trials, folds, objective)

        features, finals, period = stages[0], trials, []
        seconds = (time.monotonic() - began) * growth * (TRIAL_RATE if hastens else 1)
        if refits and time.monotonic() + seconds < self._deadline:
            whole = Features(rows, recipe)
            again = [Trial(shape, trial.seed) for shape, trial in zip(shapes, trials, strict=True)]
            # More rows bear more rounds before they overfit.
            counts = [
                options.n_estimators
                or round(
                    it.rounds * it.shape.learning_rate / shape.learning_rate * math.sqrt(growth)
                )
                for shape, it in zip(shapes, trials, strict=True)
            ]
            if self._grow(again, [whole], list(np.where(blend.weights > 0, counts, 0))):
                features, finals = whole, again
                if date_column is not None and drift.clocks and not options.time_ordered:
                    period = self._learn_period(whole, finals, blend, date_column)

        model = self._assemble(features, finals, blend, period)
        names = [feature_label(self._schema, column) for column in recipe.split_columns]
        held_out = describe(rows) if rows.n_training == len(rows) else "X_val"
        chosen = {
            "shapes": [
                final.shape.describe()
                | {"n_estimators": final.rounds if weight else 0, "weight": float(weight)}
                | {"held_out_loss": trial.loss if folds else None}
                for trial, final, weight in zip(trials, finals, blend.weights, strict=True)
            ],
            "derived_features": features.derived.labels(self._schema),
            "split_on_many_levels": names,
            "temperature": 1 / blend.scale,
            "held_out": held_out if folds else None,
            "held_out_rows": sum(len(fold) - fold.n_training for fold in folds),
            "held_out_loss": blend.held_out and self._problem.loss(*blend.held_out),
            "training_rows": features.rows.n_training,
            "rows_since_break": drift.rows_since_break,
            "interval_widening": drift.widening,
            "period_trees": len(period),
        }
        return Outcome(model, chosen, blend.held_out)

    def _study_time(self, rows: Rows) -> Drift:
        options = self._options
        if rows.ages is None:
            return Drift()
        recipe = Recipe(keys=single_keys(rows) if options.category_statistics else ())
        return find_drift(rows, recipe, self._problem, _threads_for(rows, self._threads))

    def _learn_period(
        self, whole: Features, finals: list[Trial], blend: Blend, column: int
    ) -> list[Trees]:
        """Return trees for what the blend leaves unexplained in the past, if they clearly help."""
        options, loss = self._options, self._problem.loss
        if self._problem.interactions or not self._problem.may_combine((column,)):
            return []
        start = loss.objective(whole.rows.targets).best_start()[:, None]
        offsets = start + blend.shift
        for final, factor in zip(finals, blend.weights * blend.scale, strict=True):
            offsets = offsets if final.scores is None else offsets + factor * (final.scores - start)
        rows = replace(whole.rows, ages=None, offsets=offsets)
        folds = self._folds(rows, Drift())[:1]
        if not folds:
            return []
        recipe, judge = replace(whole.recipe, clocks=()), self._judge(folds)
        seed = derive_key(options.random_state, PERIOD_DRAWS)
        shape = period_shape(options, len(rows), len(start))
        trial, final = Trial(shape, seed), Trial(shape, seed)
        self._grow([trial], [Features(folds[0], recipe)], [options.n_estimators])
        assert folds[0].offsets is not None and trial.scores is not None
        helps = trial.loss < CLEAR_GAIN * judge(folds[0].offsets[:, folds[0].n_training :])
        if not (helps and self._grow([final], [Features(rows, recipe)], [trial.rounds])):
            return []
        final.trees[0].values[...] += loss.shift(judge.targets, trial.scores)
        dates = rows.column(column)
        first, last = float(np.nanmin(dates)), float(np.nanmax(dates))
        return [confine(tree, column, first, last) for tree in final.trees]

    def _folds(self, rows: Rows, drift: Drift) -> list[Rows]:
        options = self._options
        if rows.n_training < len(rows):
            return [rows]
        seed = derive_key(options.random_state, HOLDOUT_DRAWS)
        share = options.validation_share
        if drift.rows_since_break and rows.ages is not None:
            # The trials must train on some rows from after the break, or they learn too little.
            share = share or min(drift.rows_since_break / 2 / len(rows), SHARE)
            rows = replace(rows, ages=ages_of(-rows.ages, most_tied=0.0))
        splits = hold_out(rows, share, seed)
        most = max(FOLD_CELLS // (len(rows) * rows.matrix.n_features), 1)
        return [rows.take(*split) for split in splits[:most]]

    def _judge(self, folds: Iterable[Rows]) -> Judge:
        return Judge(self._problem.loss, join_targets([fold.held_out for fold in folds]))

    def _blend(self, trials: list[Trial], folds: list[Rows], objective: Objective) -> Blend:
        if not folds:
            return Blend(np.full(len(trials), 1 / len(trials)))
        judge, members = self._judge(folds), np.array([trial.scores for trial in trials])
        weights, scale = blending.choose_weights(members, judge), 1.0
        scores = blending.blend(weights, members)
        if objective.classes is not None and self._options.calibrate:
            start = objective.best_start()
            scale = blending.choose_scale(scores, start, judge)
            scores = start[:, None] + scale * (scores - start[:, None])
        shift = self._problem.loss.shift(judge.targets, scores)
        return Blend(weights, scale, shift, (judge.targets, scores + shift))

    def _survey(self, folds: list[Rows], drift: Drift) -> tuple[Recipe, Survey]:
        options = self._options
        seed = derive_key(options.random_state, SURVEY_DRAWS)
        deadline = self._deadline - (options.time_limit or 0) * (1 - SURVEY_TIME)
        threads = _threads_for(folds[0], self._threads)
        surveyor = Surveyor(folds[0], drift.clocks, self._problem, seed, threads, deadline)
        recipe, survey = surveyor.run(options.category_statistics, options.combine_columns)
        return replace(recipe, clocks=drift.clocks), survey

    def _grow(
        self, trials: list[Trial], stages: list[Features], counts: Sequence[int | None]
    ) -> bool:
        """Grow so many rounds, or for None the best number. Return whether time sufficed."""
        wanted = [it for it in zip(trials, counts, strict=True) if it[1] != 0]
        rows = stages[0].rows
        is_large = len(rows) * rows.matrix.n_features >= SHARED_CELLS and self._threads > 2
        workers = 1 if is_large else min(self._threads, len(wanted))
        threads = _threads_for(rows, self._threads // workers)
        jobs = [self._boost(trial, stages, count, threads) for trial, count in wanted]
        run = Run(sum(count or self._most_rounds for _, count in wanted))
        monitors = progress_monitors("verbose", self._options.verbose, has_scores=False)

        def should_stop() -> bool:
            if monitors:
                run.rounds = [tree for trial in trials for tree in trial.trees]
            for monitor in monitors:
                monitor.after_round(run)
            return time.monotonic() >= self._deadline

        try:
            return take_turns(jobs, workers, should_stop)
        finally:
            should_stop()  # shows the last turn's rounds
            for monitor in monitors:
                monitor.close(run)

    def _boost(self, trial: Trial, stages: list[Features], count: int | None, threads: int) -> Job:
        """Advance one member on all folds in step. The trees of the first fold are kept."""
        members = [Member(it, self._problem, trial.shape, trial.seed, threads) for it in stages]
        judge = self._judge(stage.rows for stage in stages)
        is_judged = len(judge.targets.values) > 0
        landmark, landmark_round = math.inf, 0
        rounds = zip(*(it.rounds() for it in members), strict=True)
        for number, (tree, *_) in enumerate(islice(rounds, count or self._most_rounds), 1):
            trial.trees.append(tree)
            if not is_judged:
                trial.rounds, trial.scores = number, members[0].training_scores()
            elif number in (1, count) or number % CHECK_EVERY == 0:
                scores = np.hstack([member.held_out_scores() for member in members])
                loss = judge(scores)
                if count or number == 1 or loss < trial.loss:
                    trial.rounds, trial.loss, trial.scores = number, loss, scores
                if loss < landmark * (1 - LEAST_PROGRESS):
                    landmark, landmark_round = loss, number
                patience = max(LEAST_PATIENCE * self._stretch, PATIENCE_SHARE * number)
                if not count and number - landmark_round >= patience:
                    return
            yield

    def _assemble(
        self, features: Features, trials: list[Trial], blend: Blend, period: list[Trees]
    ) -> Ensemble:
        objective = self._problem.loss.objective(features.rows.training)
        members = [
            (factor, it.trees[: it.rounds])
            for it, factor in zip(trials, blend.weights * blend.scale, strict=True)
            if factor
        ]
        members += [(1.0, period)] if period else []
        start = objective.best_start() + blend.shift
        if objective.link == "exp":
            start += balancing_shift(features, start, members, self._threads)
        return assemble(self._schema, features, objective, start, members)


def _threads_for(rows: Rows, most: int) -> int:
    return min(most, max(len(rows) * rows.matrix.n_features // THREAD_CELLS, 1))
