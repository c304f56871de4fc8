"""A whole fit.

    rows -> held-out folds -> survey -> a trial of each tree shape, stopped early
         -> blend and calibration -> the same members again on all rows -> one Model

Leaf values carry the blend and the calibration, so the model is a plain sum of trees.
"""

import math
import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import islice
from types import SimpleNamespace
from typing import Any

import numpy as np

from boostcore.boosting.automatic import blending
from boostcore.boosting.automatic.assembly import assemble
from boostcore.boosting.automatic.features import Features, Recipe
from boostcore.boosting.automatic.holdout import hold_out
from boostcore.boosting.automatic.members import Member, Problem
from boostcore.boosting.automatic.rows import Rows, join_targets
from boostcore.boosting.automatic.shapes import TRIAL_RATE, Shape, Survey, choose_shapes
from boostcore.boosting.automatic.survey import Surveyor
from boostcore.boosting.automatic.turns import Job, take_turns
from boostcore.boosting.progress import progress_monitors
from boostcore.boosting.rounds import Run
from boostcore.data.schema import Schema
from boostcore.engine.sampling import derive_key
from boostcore.engine.trees import Trees
from boostcore.model.model import Model
from boostcore.objectives.objective import Floats, Targets

HOLDOUT_DRAWS, SURVEY_DRAWS, MEMBER_DRAWS = range(3)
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
    """One member's progress, and its best state so far on the held-out rows."""

    shape: Shape
    seed: int
    trees: list[Trees] = field(default_factory=list)
    rounds: int = 0
    loss: float = math.nan
    scores: Floats | None = None


@dataclass(frozen=True)
class Outcome:
    """A model, what was chosen, and the held-out targets and their scores before any refit."""

    model: Model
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

    def run(self, rows: Rows) -> Outcome:
        """Train on the training rows. If some are held out already, no others are."""
        options = self._options
        folds = self._folds(rows)
        recipe, survey = self._survey(folds or [rows])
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

        weights, scale, shift = np.full(len(trials), 1 / len(trials)), 1.0, 0.0
        held_out, held_out_loss = None, None
        if folds:
            targets = join_targets([fold.held_out for fold in folds])
            loss = partial(self._problem.loss, targets)
            members = np.array([trial.scores for trial in trials])
            weights = blending.choose_weights(members, loss)
            scores = blending.blend(weights, members)
            if targets.classes is not None and options.calibrate:
                start = objective.best_start()
                scale = blending.choose_scale(scores, start, loss)
                scores = start[:, None] + scale * (scores - start[:, None])
            shift = self._problem.loss.shift(targets, scores)
            scores += shift
            held_out, held_out_loss = (targets, scores), loss(scores)

        features, finals = stages[0], trials
        if refits and self._has_time(
            time.monotonic() - began, growth * (TRIAL_RATE if hastens else 1)
        ):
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
            if self._grow(again, [whole], list(np.where(weights > 0, counts, 0))):
                features, finals = whole, again

        model = self._assemble(features, finals, weights * scale, shift)
        chosen = {
            "shapes": [
                final.shape.describe()
                | {"n_estimators": final.rounds if weight else 0, "weight": float(weight)}
                | {"held_out_loss": trial.loss if folds else None}
                for trial, final, weight in zip(trials, finals, weights, strict=True)
            ],
            "derived_features": features.derived.labels(self._schema),
            "temperature": 1 / scale,
            "held_out_rows": sum(len(fold) - fold.n_training for fold in folds),
            "held_out_loss": held_out_loss,
            "training_rows": features.rows.n_training,
        }
        return Outcome(model, chosen, held_out)

    def _folds(self, rows: Rows) -> list[Rows]:
        options = self._options
        if rows.n_training < len(rows):
            return [rows]
        seed = derive_key(options.random_state, HOLDOUT_DRAWS)
        splits = hold_out(
            rows.targets, options.validation_share, rows.groups, options.time_ordered, seed
        )
        most = max(FOLD_CELLS // (len(rows) * rows.matrix.n_features), 1)
        return [rows.take(*split) for split in splits[:most]]

    def _survey(self, folds: list[Rows]) -> tuple[Recipe, Survey]:
        options = self._options
        seed = derive_key(options.random_state, SURVEY_DRAWS)
        deadline = self._deadline - (options.time_limit or 0) * (1 - SURVEY_TIME)
        threads = _threads_for(folds[0], self._threads)
        surveyor = Surveyor(folds[0], self._problem, seed, threads, deadline)
        return surveyor.run(options.category_statistics, options.combine_columns)

    def _has_time(self, trial_seconds: float, growth: float) -> bool:
        return time.monotonic() + trial_seconds * growth < self._deadline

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
        targets = join_targets([stage.rows.held_out for stage in stages])
        landmark, landmark_round = math.inf, 0
        rounds = zip(*(it.rounds() for it in members), strict=True)
        for number, (tree, *_) in enumerate(islice(rounds, count or self._most_rounds), 1):
            trial.trees.append(tree)
            if not len(targets.values):
                trial.rounds = number
            elif number in (1, count) or number % CHECK_EVERY == 0:
                scores = np.hstack([member.held_out_scores() for member in members])
                loss = self._problem.loss(targets, scores)
                if count or number == 1 or loss < trial.loss:
                    trial.rounds, trial.loss, trial.scores = number, loss, scores
                if loss < landmark * (1 - LEAST_PROGRESS):
                    landmark, landmark_round = loss, number
                patience = max(LEAST_PATIENCE * self._stretch, PATIENCE_SHARE * number)
                if not count and number - landmark_round >= patience:
                    return
            yield

    def _assemble(
        self, features: Features, trials: list[Trial], factors: Floats, shift: float
    ) -> Model:
        objective = self._problem.loss.objective(features.rows.training)
        members = [
            (factor, it.trees[: it.rounds])
            for it, factor in zip(trials, factors, strict=True)
            if factor
        ]
        return assemble(self._schema, features, objective, objective.best_start() + shift, members)


def _threads_for(rows: Rows, most: int) -> int:
    return min(most, max(len(rows) * rows.matrix.n_features // THREAD_CELLS, 1))
