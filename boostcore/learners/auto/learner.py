"""A whole fit, in which held-out rows decide the settings.

rows -> a trend -> held-out folds -> feature search -> a trial of each preset, stopped early
     -> smooth members -> blend and calibration -> the same again on all rows -> one model
"""

import math
import time
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from boostcore.common.handle import record_of
from boostcore.common.lazy import cached_property
from boostcore.common.types import Floats
from boostcore.engine.base.exact_sum import sum_in_order
from boostcore.engine.base.sampling import derive_key
from boostcore.engine.base.trees import Trees
from boostcore.learners.auto.blending import Blend, assemble, choose_blend
from boostcore.learners.auto.extraction.columns import YEARLY, Columns
from boostcore.learners.auto.feature_search import CLEAR_GAIN, FeatureSearch
from boostcore.learners.auto.features import FeaturePlan, Features, TimeColumn
from boostcore.learners.auto.folds import (
    SHARE,
    Fold,
    Judge,
    Numbers,
    Split,
    describe_held_out,
    hold_out,
    intercept_of,
    join_targets,
    starting_scores,
    with_residuals,
)
from boostcore.learners.auto.presets import LARGE_ROWS, TRIAL_RATE, choose_presets, period_preset
from boostcore.learners.auto.scheduler import Stage, Trial, most_rounds
from boostcore.learners.auto.settings import AutoSettings
from boostcore.learners.auto.smooth import members
from boostcore.learners.auto.smooth.trend import find_trend, with_trend
from boostcore.learners.auto.time_order import (
    Drift,
    ages_of,
    confine,
    find_drift,
    without_false_seasons,
)
from boostcore.model.display import feature_label
from boostcore.model.ensemble import Ensemble
from boostcore.model.smooth import Smooth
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
from boostcore.training.progress import ProgressBar
from boostcore.training.screens import Status

HOLDOUT_DRAWS, SEARCH_DRAWS, PRESET_DRAWS, PERIOD_DRAWS = range(4)
UNJUDGED_ROUNDS = 100  # where no row can be held out
LEAST_GROWTH = 1.07  # of a large table's rows, for which it is fitted again
FOLD_CELLS = 1 << 21  # in all folds together, since each is a copy of the table
SLOW_ROWS = 100_000  # A fit on so many takes several seconds.


class AutoResult(NamedTuple):
    """A model, the blend that made it, and a report of what was chosen.

    ``held`` has the numbers of the rows that the blend has scores for, and ``times`` the columns
    that tell the time.
    """

    model: Ensemble
    blend: Blend
    held: Numbers
    times: tuple[TimeColumn, ...]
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
        columns: Columns,
        rows: Fold,
        date_column: int | None,
        callbacks: Sequence[Any],
    ) -> None:
        self._settings, self._columns, self._callbacks = settings, columns, callbacks
        self._trend = _choose_trend(rows, columns, date_column, settings)
        if self._trend is not None:
            rows = with_trend(rows, self._trend)
        rows = with_residuals(rows, settings.make_objective)
        drift = without_false_seasons(
            find_drift(rows, settings), rows, columns.parts_among(YEARLY), settings
        )
        splits = self._hold_out(rows, drift, settings.n_folds)
        if not splits and rows.ages is not None and not settings.is_order_declared:
            # The order was only noticed, and random rows judge better than none.
            rows, drift = replace(rows, ages=None), Drift()
            splits = self._hold_out(rows, drift, settings.n_folds)
        folds = [rows]
        if rows.n_training == len(rows):
            folds = [rows.take(*split, threads=settings.threads) for split in splits]
        self._rows, self._splits, self._folds, self._drift = rows, splits, folds, drift
        self._date_column = None if settings.is_order_declared else date_column
        self.has_validation = bool(folds)
        self._growth = rows.n_training / (folds or [rows])[0].n_training
        # The latest rows matter however few they are. Others are not worth a second fit.
        is_large = rows.n_training >= LARGE_ROWS and rows.ages is None
        adds_little = is_large and self._growth < LEAST_GROWTH
        self._refits = self._growth > 1 and settings.refits and not adds_little
        # Trials whose trees will not be kept may take larger steps, unless the user has set those.
        self._is_quick = self._refits and not (settings.n_rounds or settings.learning_rate)
        unjudged = None if folds else round(UNJUDGED_ROUNDS * settings.stretch)
        self._n_rounds = settings.n_rounds or unjudged
        self._stage: Stage | None = None  # the one that `step` advances
        self._refitted: Stage | None = None
        self._members: members.SmoothMembers | None = None
        self._early_members: members.SmoothMembers | None = None
        self._result: AutoResult | None = None

    def fit(self) -> tuple[AutoResult, History]:
        """Train to the end. The history is the learning curve of the trials."""
        run = self._run("Training", [self._n_rounds], [self, *self._callbacks])
        assert self._result is not None
        return self._result, run.history

    def step(self, number: int, rate: float) -> RoundScores | None:
        stage = self._stage or self._trials
        if not stage.reach(number + 1):
            return None
        if stage.features.rows.n_training == len(stage.features.rows):
            return {}
        losses = [it.losses[min(number, len(it.losses) - 1)] for it in stage.trials]
        return {"held_out": {self._settings.loss_name: sum_in_order(losses) / len(losses)}}

    def finish_round(self) -> None:
        assert self._stage is not None
        self._stage.checks = [it.kept for it in self._stage.trials]

    def keep_as_best(self) -> None:
        self._best_checks = self._trials.checks

    def latest(self) -> Ensemble:
        return (self._result or self._conclude(self._blend(), self._trials)).model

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
        if not is_complete or run.was_interrupted:
            return self._conclude(self._blend(), self._refitted or trials)
        self._members = self._early_members
        if self._members is None:
            best = min(trials.checks, key=lambda it: it.loss).scores
            self._members = self._fit_members(_column_gains(trials), best, settings.deadline)
        blend = self._blend()
        self._refitted = self._refit(blend)
        return self._conclude(blend, self._refitted or trials, bool(self._refitted))

    @cached_property
    def _trials(self) -> Stage:
        """The first stage. It is set up late, so that callbacks can refuse a fit before that."""
        settings, folds = self._settings, self._folds or [self._rows]
        seed, times = derive_key(settings.seed, SEARCH_DRAWS), self._drift.time_columns
        self._announce("Searching for features")
        plan, summary = FeatureSearch(folds[0], times, self._columns, settings, seed).run()
        rival = self._race_members(summary.gains)
        self._began = time.monotonic()
        plan = replace(plan, time_columns=times)
        features = [Features(fold, plan, settings.threads) for fold in folds]
        n_outputs = settings.make_objective(folds[0].training).n_outputs
        self._presets = choose_presets(settings, summary, self._rows, n_outputs)
        seeds = derive_key(settings.seed, PRESET_DRAWS)
        trials = [
            Trial(
                it.for_trial(self._rows) if self._is_quick else it,
                derive_key(seeds, place),
                self._n_rounds,
                rival,
            )
            for place, it in enumerate(self._presets)
        ]
        self._stage = Stage(trials, features, settings, is_watched=bool(self._callbacks))
        return self._stage

    def _run(self, stage: str, counts: Sequence[int | None], callbacks: Sequence[Any] = ()) -> Run:
        """Drive the loop for trials of so many rounds."""
        most = most_rounds(self._settings, self._rows.n_training)
        run = Run([self], max(most if it is None else it for it in counts))
        progress = self._settings.progress
        bars = [] if progress is None else [ProgressBar(progress, stage)]
        try:
            return run_rounds(run, [*callbacks, *bars])
        finally:
            if self._stage is not None:
                self._stage.close()

    def _announce(self, stage: str) -> None:
        """Show a stage that has no rounds. On a large table, that is worth a bar at once."""
        if self._settings.progress is not None:
            self._settings.progress.show(Status(stage), self._rows.n_training >= SLOW_ROWS)

    def _grow(self, trials: list[Trial], rows: Fold, plan: FeaturePlan) -> Stage | None:
        """Run a later stage, which no callback watches. Return None if the time ran out."""
        features = Features(rows, plan, self._settings.threads)
        self._stage = stage = Stage(trials, [features], self._settings, is_watched=False)
        self._run(
            "Training on all rows" if rows.n_training == len(rows) else "Training",
            [it.n_rounds for it in trials],
        )
        return stage if stage.close() else None

    def _hold_out(self, rows: Fold, drift: Drift, n_folds: int | None = None) -> list[Split]:
        if rows.n_training < len(rows):
            return [(np.arange(rows.n_training), np.arange(rows.n_training, len(rows)))]
        share = self._settings.held_out_share
        if drift.rows_since_break and rows.ages is not None:
            # The trials must train on some rows from after the break, or they learn too little.
            share = share or min(drift.rows_since_break / 2 / len(rows), SHARE)
            rows = replace(rows, ages=ages_of(-rows.ages, most_tied=0.0))
        splits = hold_out(rows, share, derive_key(self._settings.seed, HOLDOUT_DRAWS), n_folds)
        return splits[: n_folds or max(FOLD_CELLS // rows.n_cells, 1)]

    def _race_members(self, gains: Floats | None) -> float:
        """On a large table, where they cost least, train the smooth members before the trees.

        Return their least held-out loss, which trees must be able to reach to be worth their time.
        """
        if gains is None or self._rows.n_training < LARGE_ROWS:
            return math.inf
        self._early_members = early = self._fit_members(gains, None, self._settings.search_deadline)
        judge = Judge(
            self._settings.make_objective, join_targets([it.held_out for it in self._folds])
        )
        return min(map(judge, early.scores if early else ()), default=math.inf)

    def _fit_members(
        self, by_column: Floats, rival: Floats | None, deadline: float
    ) -> members.SmoothMembers | None:
        """Train the smooth members, on the columns that neither tell the time nor are monotone."""
        rows, settings = self._rows, self._settings
        is_suited = self._folds and not rows.is_wide and rows.n_training >= members.LEAST_ROWS
        if not (settings.has_smooth_members and is_suited) or time.monotonic() >= deadline:
            return None
        self._announce("Training smooth members")
        gains = dict(enumerate(by_column.tolist()))
        for column in (it.column for it in self._drift.time_columns):
            del gains[column]
        if settings.monotone:
            gains = {
                column: gain for column, gain in gains.items() if not settings.monotone[column]
            }
        words = [it for it in self._columns.word_scores if len(it) > 1]
        return members.SmoothMembers(
            rows, self._splits, settings, self._refits, gains, words, rival, deadline
        )

    def _blend(self) -> Blend:
        checks = self._trials.checks
        if not (self._folds and checks[0].rounds):
            return Blend(np.full(len(checks), 1 / len(checks)))
        scores = [it.scores for it in checks] + (self._members.scores if self._members else [])
        return choose_blend(np.array(scores), len(checks), self._folds, self._settings)

    def _refit(self, blend: Blend) -> Stage | None:
        """Grow the presets of the blend again on all rows, if that is wanted and there is time."""
        first, now = self._trials, time.monotonic()
        seconds = (now - self._began) * self._growth * (TRIAL_RATE if self._is_quick else 1)
        if not self._refits or now + seconds >= self._settings.deadline:
            return None
        trials = []
        for preset, trial, check, weight in zip(
            self._presets, first.trials, first.checks, blend.weights, strict=False
        ):
            length = check.rounds * trial.preset.learning_rate / preset.learning_rate
            count = round(length * math.sqrt(self._growth))  # More rows overfit later.
            count = min(count, self._settings.n_rounds or count)
            trials.append(Trial(preset, trial.seed, count if weight else 0))
        return self._grow(trials, self._rows, first.features.plan)

    def _learn_period(
        self, refit: Stage, blend: Blend, shift: Floats, smooth: list[Smooth]
    ) -> list[Trees]:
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
        start = starting_scores(self._rows, settings.make_objective)
        added = np.zeros((len(self._rows), len(start))) + shift
        for block in smooth:
            block.kernel.add_scores(self._rows.matrix, added, block.first_output, settings.threads)
        offsets = np.ascontiguousarray(start + added.T)
        for check, factor in zip(refit.checks, blend.weights * blend.scale, strict=False):
            offsets = offsets if check.scores is None else offsets + factor * (check.scores - start)
        rows = replace(self._rows, ages=None, offsets=offsets)
        if not (splits := self._hold_out(rows, Drift())):
            return []
        fold = rows.take(*splits[0], threads=settings.threads)
        plan = replace(refit.features.plan, time_columns=())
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
        trees[0].values[...] += judge.shift(trial.kept.scores) + intercept_of(
            rows, settings.make_objective
        )
        return confine(trees, column, rows.column(column))

    def _conclude(self, blend: Blend, final: Stage, learns_period: bool = False) -> AutoResult:
        features, settings, named = final.features, self._settings, self._columns.named
        boosters, shapes = [], []
        tree_weights, smooth_weights = np.split(blend.weights, [len(final.trials)])
        for trial, check, judged, weight in zip(
            final.trials, final.checks, self._trials.checks, tree_weights.tolist(), strict=True
        ):
            n_trees = check.rounds if weight else 0
            boosters.append((weight * blend.scale, trial.trees(n_trees)))
            loss = judged.loss if blend.held_out else None
            found = {"n_estimators": n_trees, "weight": weight, "held_out_loss": loss}
            shapes.append(trial.preset.describe() | found)
        smooth, described, shift = list[Smooth](), [], np.array([blend.shift])
        if self._members is not None and blend.held_out is not None:
            intercept = intercept_of(features.rows, settings.make_objective)
            smooth, constant = self._members.terms(smooth_weights * blend.scale, intercept)
            shift = shift + constant
            judge = Judge(settings.make_objective, blend.held_out[0])
            described = [
                {"name": name, "weight": weight, "held_out_loss": judge(scores)}
                for name, scores, weight in zip(
                    self._members.names, self._members.scores, smooth_weights.tolist(), strict=True
                )
            ]
        period = self._learn_period(final, blend, shift, smooth) if learns_period else []
        boosters.append((1.0, period))
        model = assemble(self._columns, features, settings, shift, boosters, smooth, self._trend)
        chosen = {
            "shapes": shapes,
            "smooth_members": described,
            "extracted_features": list((named.names or ())[self._columns.schema.n_features :]),
            "derived_features": features.derived.labels(named) if features.derived else [],
            "split_on_many_levels": [
                feature_label(named, it) for it in features.plan.split_columns
            ],
            "trend": self._trend
            and feature_label(named, self._columns.owner(self._trend.columns[0])),
            "temperature": 1 / blend.scale,
            "held_out": describe_held_out(self._rows, settings.n_folds) if self._folds else None,
            "held_out_rows": sum(len(fold) - fold.n_training for fold in self._folds),
            "held_out_loss": blend.loss,
            "n_folds": len(self._folds),
            "training_rows": features.rows.n_training,
            "rows_since_break": self._drift.rows_since_break,
            "interval_widening": self._drift.widening,
            "period_trees": len(period),
        }
        held = np.concatenate([np.zeros(0, np.intp), *(it for _, it in self._splits)])
        return AutoResult(model, blend, held, self._drift.time_columns, chosen)


def _choose_trend(
    rows: Fold, columns: Columns, date_column: int | None, settings: AutoSettings
) -> Smooth | None:
    """Return the trend in the dates by which the rows are sorted, or else in any dates."""
    if not settings.reads_dates or settings.make_objective(rows.training).n_outputs > 1:
        return None
    own = [it for it in columns.day_lengths if date_column in (None, columns.owner(it))]
    offered = own if own or date_column is None else [date_column]
    return find_trend(rows, offered, columns, settings) if offered else None


def _column_gains(trials: Stage) -> Floats:
    """Return each column's gain in the mean trial, had it taken the final model's smaller steps."""
    pairs = zip(trials.trials, trials.checks, strict=True)
    pieces = (piece.nodes for trial, check in pairs for piece in trial.trees(check.rounds))
    return trials.features.column_gains(pieces) * TRIAL_RATE / len(trials.trials)
