"""A whole fit, in which held-out rows decide the settings.

rows -> held-out folds -> feature search -> a trial of each preset, stopped early
     -> blend and calibration -> the same presets again on all rows -> one model
"""

import math
import time
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from boostcore.common.handle import record_of
from boostcore.common.lazy import cached_property
from boostcore.data.schema import Schema
from boostcore.engine.base.sampling import derive_key
from boostcore.engine.base.trees import Trees
from boostcore.learners.auto.blending import Blend, assemble, choose_blend
from boostcore.learners.auto.feature_search import CLEAR_GAIN, FeatureSearch
from boostcore.learners.auto.features import FeaturePlan, Features
from boostcore.learners.auto.folds import SHARE, Fold, Judge, describe_held_out, hold_out
from boostcore.learners.auto.presets import TRIAL_RATE, choose_presets, period_preset
from boostcore.learners.auto.scheduler import MOST_ROUNDS, Stage, Trial
from boostcore.learners.auto.settings import AutoSettings
from boostcore.learners.auto.time_order import Drift, ages_of, confine, find_drift
from boostcore.model.display import feature_label
from boostcore.model.ensemble import Ensemble
from boostcore.training.loop import (
    History,
    Learner,
    RoundScores,
    Run,
    Training,
    TrainingCallback,
    is_interrupt_handled,
    run_rounds,
)
from boostcore.training.progress import progress_bars

HOLDOUT_DRAWS, SEARCH_DRAWS, PRESET_DRAWS, PERIOD_DRAWS = range(4)
UNJUDGED_ROUNDS = 100  # where no row can be held out
FOLD_CELLS = 1 << 20  # in all folds together, since each is a copy of the table


class AutoResult(NamedTuple):
    """A model, the blend that made it, and a report of what was chosen."""

    model: Ensemble
    blend: Blend
    chosen: dict[str, Any]


class AutoLearner(Learner, TrainingCallback):
    """One fit. The user's callbacks watch the rounds of its trials.

    The learner is itself the first callback, so that it has refitted by the time that the others
    hear of the end. If some of ``rows`` are held out already, no others are. ``date_column`` is the
    one by which they were found to be sorted, if any.
    """

    def __init__(
        self,
        settings: AutoSettings,
        schema: Schema,
        rows: Fold,
        date_column: int | None,
        callbacks: Sequence[Any],
    ) -> None:
        self._settings, self._schema, self._callbacks = settings, schema, callbacks
        drift = find_drift(rows, settings)
        folds = self._hold_out(rows, drift)
        if not folds and rows.ages is not None and not settings.is_order_declared:
            # The order was only noticed, and random rows judge better than none.
            rows, drift = replace(rows, ages=None), Drift()
            folds = self._hold_out(rows, drift)
        self._rows, self._folds, self._drift = rows, folds, drift
        self._date_column = None if settings.is_order_declared else date_column
        self.has_validation = bool(folds)
        self._growth = rows.n_training / (folds or [rows])[0].n_training
        self._refits = self._growth > 1 and settings.refits
        # Trials whose trees will not be kept may take larger steps, unless the user has set those.
        self._is_quick = self._refits and not (settings.n_rounds or settings.learning_rate)
        unjudged = None if folds else round(UNJUDGED_ROUNDS * settings.stretch)
        self._n_rounds = settings.n_rounds or unjudged
        self._stage: Stage | None = None  # the one that `step` advances
        self._refitted: Stage | None = None
        self._result: AutoResult | None = None

    def fit(self) -> tuple[AutoResult, History]:
        """Train to the end. The history is the learning curve of the trials."""
        run = self._run([self._n_rounds], [self, *self._callbacks])
        assert self._result is not None
        return self._result, run.history

    def step(self, number: int, rate: float) -> RoundScores | None:
        stage = self._stage or self._trials
        if not stage.reach(number + 1):
            return None
        if stage.features.rows.n_training == len(stage.features.rows):
            return {}
        losses = [it.losses[min(number, len(it.losses) - 1)] for it in stage.trials]
        return {"held_out": {self._settings.loss_name: sum(losses) / len(losses)}}

    def finish_round(self) -> None:
        assert self._stage is not None
        self._stage.checks = [it.kept for it in self._stage.trials]

    def keep_as_best(self) -> None:
        self._best_checks = self._trials.checks

    def latest(self) -> Ensemble:
        return (self._result or self._conclude(self._blend(), self._trials, [])).model

    def after_training(self, model: Training) -> Training:
        run = record_of(model)
        try:
            self._result = self._finish(run)
        except KeyboardInterrupt:
            if run.was_interrupted or not is_interrupt_handled(run, self._callbacks):
                raise
            self._result = self._finish(run)
        return model

    def _finish(self, run: Run) -> AutoResult:
        """Blend the trials, and refit them unless they were cut short."""
        settings, trials = self._settings, self._trials
        is_complete = trials.close()
        if run.best_round is not None:
            is_complete |= run.n_rounds - 1 - run.best_round >= settings.patience
            if settings.n_rounds:  # Without that, each trial has kept its own best round.
                trials.checks = self._best_checks
        blend, period = self._blend(), []
        if is_complete and not run.was_interrupted:
            self._refitted = self._refit(blend)
            period = self._learn_period(self._refitted, blend) if self._refitted else []
        return self._conclude(blend, self._refitted or trials, period)

    @cached_property
    def _trials(self) -> Stage:
        """The first stage. It is set up late, so that callbacks can refuse a fit before that."""
        settings, folds = self._settings, self._folds or [self._rows]
        seed, times = derive_key(settings.seed, SEARCH_DRAWS), self._drift.time_columns
        plan, summary = FeatureSearch(folds[0], times, settings, seed).run()
        self._began = time.monotonic()
        plan = replace(plan, time_columns=times)
        features = [Features(fold, plan, settings.threads) for fold in folds]
        n_outputs = settings.make_objective(folds[0].training).n_outputs
        self._presets = choose_presets(settings, summary, self._rows.n_training, n_outputs)
        seeds = derive_key(settings.seed, PRESET_DRAWS)
        trials = [
            Trial(
                it.for_trial() if self._is_quick else it, derive_key(seeds, place), self._n_rounds
            )
            for place, it in enumerate(self._presets)
        ]
        self._stage = Stage(trials, features, settings, is_watched=bool(self._callbacks))
        return self._stage

    def _run(self, counts: Sequence[int | None], callbacks: Sequence[Any] = ()) -> Run:
        """Drive the loop for trials of so many rounds."""
        most = round(MOST_ROUNDS * self._settings.stretch)
        run = Run([self], max(most if it is None else it for it in counts))
        try:
            return run_rounds(run, [*callbacks, *progress_bars(self._settings.shows_progress)])
        finally:
            if self._stage is not None:
                self._stage.close()

    def _grow(self, trials: list[Trial], rows: Fold, plan: FeaturePlan) -> Stage | None:
        """Run a later stage, which no callback watches. Return None if the time ran out."""
        features = Features(rows, plan, self._settings.threads)
        self._stage = stage = Stage(trials, [features], self._settings, is_watched=False)
        self._run([it.n_rounds for it in trials])
        return stage if stage.close() else None

    def _hold_out(self, rows: Fold, drift: Drift) -> list[Fold]:
        if rows.n_training < len(rows):
            return [rows]
        share = self._settings.held_out_share
        if drift.rows_since_break and rows.ages is not None:
            # The trials must train on some rows from after the break, or they learn too little.
            share = share or min(drift.rows_since_break / 2 / len(rows), SHARE)
            rows = replace(rows, ages=ages_of(-rows.ages, most_tied=0.0))
        splits = hold_out(rows, share, derive_key(self._settings.seed, HOLDOUT_DRAWS))
        most = max(FOLD_CELLS // rows.n_cells, 1)
        return [rows.take(*split, threads=self._settings.threads) for split in splits[:most]]

    def _blend(self) -> Blend:
        checks = self._trials.checks
        if not (self._folds and checks[0].rounds):
            return Blend(np.full(len(checks), 1 / len(checks)))
        return choose_blend(np.array([it.scores for it in checks]), self._folds, self._settings)

    def _refit(self, blend: Blend) -> Stage | None:
        """Grow the presets of the blend again on all rows, if that is wanted and there is time."""
        first, now = self._trials, time.monotonic()
        seconds = (now - self._began) * self._growth * (TRIAL_RATE if self._is_quick else 1)
        if not self._refits or now + seconds >= self._settings.deadline:
            return None
        trials = []
        for preset, trial, check, weight in zip(
            self._presets, first.trials, first.checks, blend.weights, strict=True
        ):
            length = check.rounds * trial.preset.learning_rate / preset.learning_rate
            count = round(length * math.sqrt(self._growth))  # More rows overfit later.
            count = min(count, self._settings.n_rounds or count)
            trials.append(Trial(preset, trial.seed, count if weight else 0))
        return self._grow(trials, self._rows, first.features.plan)

    def _learn_period(self, refit: Stage, blend: Blend) -> list[Trees]:
        """Return trees for what the blend leaves unexplained in the past, if they clearly help.

        Rows in time order are judged on the latest, so the blend ignores what was peculiar to each
        stretch of the past. But a row from between the training rows, as in shuffled
        cross-validation, shares that. These trees apply only to such rows.
        """
        settings, column = self._settings, self._date_column
        if column is None or not self._drift.time_columns:
            return []
        if settings.interactions or not settings.may_combine((column,)):
            return []
        start = settings.make_objective(self._rows.targets).best_start()[:, None]
        offsets = start + blend.shift
        for check, factor in zip(refit.checks, blend.weights * blend.scale, strict=True):
            offsets = offsets if check.scores is None else offsets + factor * (check.scores - start)
        rows = replace(self._rows, ages=None, offsets=offsets)
        if not (folds := self._hold_out(rows, Drift())):
            return []
        fold, plan = folds[0], replace(refit.features.plan, time_columns=())
        preset = period_preset(settings, len(rows), len(start))
        trial = Trial(preset, derive_key(settings.seed, PERIOD_DRAWS), settings.n_rounds)
        self._grow([trial], fold, plan)
        assert fold.offsets is not None and trial.kept.scores is not None
        judge = Judge(settings.make_objective, fold.held_out)
        helps = trial.kept.loss < CLEAR_GAIN * judge(fold.offsets[:, fold.n_training :])
        final = Trial(preset, trial.seed, trial.kept.rounds)
        if not (helps and self._grow([final], rows, plan)):
            return []
        trees = [
            it.slice(k, k + 1) for it in final.trees(final.kept.rounds) for k in range(len(it))
        ]
        trees[0].values[...] += judge.shift(trial.kept.scores)
        return confine(trees, column, rows.column(column))

    def _conclude(self, blend: Blend, final: Stage, period: list[Trees]) -> AutoResult:
        features, boosters, shapes = final.features, [], []
        for trial, check, judged, weight in zip(
            final.trials, final.checks, self._trials.checks, blend.weights.tolist(), strict=True
        ):
            n_trees = check.rounds if weight else 0
            boosters.append((weight * blend.scale, trial.trees(n_trees)))
            loss = judged.loss if blend.held_out else None
            found = {"n_estimators": n_trees, "weight": weight, "held_out_loss": loss}
            shapes.append(trial.preset.describe() | found)
        boosters.append((1.0, period))
        model = assemble(self._schema, features, self._settings, blend.shift, boosters)
        chosen = {
            "shapes": shapes,
            "derived_features": features.derived.labels(self._schema) if features.derived else [],
            "split_on_many_levels": [
                feature_label(self._schema, column) for column in features.plan.split_columns
            ],
            "temperature": 1 / blend.scale,
            "held_out": describe_held_out(self._rows) if self._folds else None,
            "held_out_rows": sum(len(fold) - fold.n_training for fold in self._folds),
            "held_out_loss": blend.loss,
            "training_rows": features.rows.n_training,
            "rows_since_break": self._drift.rows_since_break,
            "interval_widening": self._drift.widening,
            "period_trees": len(period),
        }
        return AutoResult(model, blend, chosen)
