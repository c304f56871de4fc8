"""Conformal prediction intervals, from the errors on held-out rows.

Errors are measured in units of the error that is typical of their row. That unit follows the
prediction, and a small model learns from the features how far to stretch it. Each row's unit comes
from trees that did not see the row. The two tails are then taken apart, so that skewed errors give
lopsided intervals. Lei et al., "Distribution-Free Predictive Inference for Regression", 2018.
"""

import math
from dataclasses import replace

import numpy as np

from boostcore.common.types import Floats
from boostcore.data.encoding import Feature
from boostcore.data.schema import Schema
from boostcore.engine.base.sampling import derive_key
from boostcore.learners.auto.blending import assemble
from boostcore.learners.auto.extraction.columns import Columns
from boostcore.learners.auto.extraction.word_scores import is_clearly_positive
from boostcore.learners.auto.features import FeaturePlan, Features, TimeColumn
from boostcore.learners.auto.folds import Fold, Judge, Numbers, hold_out, intercept_of, weights_of
from boostcore.learners.auto.losses import REGRESSION_LOSSES
from boostcore.learners.auto.presets import SPREAD_PRESET
from boostcore.learners.auto.scheduler import Stage, Trial
from boostcore.learners.auto.settings import AutoSettings
from boostcore.learners.auto.target_encoding import FEW_LEVELS
from boostcore.model.ensemble import Ensemble
from boostcore.objectives.base import Targets
from boostcore.objectives.kernels.gradients import exp, log

MOST_KNOTS = 8
ROWS_PER_KNOT = 400
LEAST_ROWS, MOST_ROWS = 100, 20_000  # for a model of the errors
FOLDS, STRETCHES = 4, 12  # Rows in time order are held out in such stretches.
TAIL_ROWS = 5  # With fewer errors beyond each end, the two tails are pooled.
SLOPES, SLOPE_LEVEL = [it / 20 for it in range(20, 33)], 0.85
SPREAD_DRAWS = 0x1E7

# Plain arrays, since this is fitted state.
Calibration = dict[str, Floats]


def calibrate(
    rows: Fold,
    predictions: Floats,
    widening: float,
    times: tuple[TimeColumn, ...],
    settings: AutoSettings,
) -> tuple[Calibration, Ensemble | None]:
    """Summarise the errors of predictions for rows that the model did not train on.

    New rows are expected to err ``widening`` times as much. A model of the logarithm of the stretch
    is returned too, if the features tell something of it. It cannot read the ``times``.
    """
    errors, weights = widening * (rows.targets.values - predictions), weights_of(rows.targets)
    sizes = np.abs(errors)
    n_knots = min(max(len(errors) // ROWS_PER_KNOT, 1), MOST_KNOTS)
    bands = np.array_split(np.argsort(predictions, kind="stable"), n_knots)
    knots = np.array([np.median(predictions[band]) for band in bands])
    # A band without any error must not give intervals without any width.
    floor = sizes.mean() / 20 or 1.0
    scales = np.array([max(sizes[band].mean(), floor) for band in bands])
    scores = errors / np.interp(predictions, knots, scales)
    frozen = tuple(it._replace(width=1.0, since=-math.inf) for it in times)
    spread, judged, stretches = _learn_spread(rows, np.abs(scores), frozen, settings)
    scores, weights = scores[judged] / stretches, weights[judged]
    calibration = {"knots": knots, "scales": scales}
    for prefix, own in (("", np.abs(scores)), ("upper_", scores), ("lower_", -scores)):
        order = np.argsort(own, kind="stable")
        # The new row is one more, of average weight, whose error may be the greatest.
        levels = np.cumsum(weights[order]) / (weights.sum() + weights.mean())
        calibration |= {f"{prefix}scores": own[order], f"{prefix}levels": levels}
    return calibration, spread


def intervals(
    calibration: Calibration, predictions: Floats, log_stretches: Floats | None, coverage: float
) -> Floats:
    """Return each row's lower and upper end. They are infinite if the errors were too few."""

    def reach(prefix: str, level: float) -> float:
        scores = calibration[f"{prefix}scores"]
        rank = np.searchsorted(calibration[f"{prefix}levels"], level - 1e-12)
        return max(float(scores[rank]), 0.0) if rank < len(scores) else math.inf

    below = above = reach("", coverage)
    if len(calibration.get("upper_scores", ())) * (1 - coverage) / 2 >= TAIL_ROWS:
        below, above = (reach(prefix, (1 + coverage) / 2) for prefix in ("lower_", "upper_"))
    units = np.interp(predictions, calibration["knots"], calibration["scales"])
    if log_stretches is not None:
        units *= exp(2 * log_stretches)
    return np.column_stack([predictions - below * units, predictions + above * units])


def _learn_spread(
    rows: Fold, sizes: Floats, times: tuple[TimeColumn, ...], settings: AutoSettings
) -> tuple[Ensemble | None, slice | Numbers, Floats | float]:
    """Return a model of the errors' sizes, the rows that it was judged on, and their stretches."""
    nothing = None, slice(None), 1.0
    if len(rows) < LEAST_ROWS or not sizes.any():
        return nothing
    gamma = REGRESSION_LOSSES["gamma"]
    settings = AutoSettings(
        gamma, seed=settings.seed, threads=settings.threads, deadline=settings.deadline
    )
    # Square roots of errors have light tails, so that a few large ones do not decide the trees.
    roots = np.sqrt(sizes / sizes.mean() + 1e-3)
    rows = replace(rows, targets=Targets(roots, rows.targets.weights), residuals=None, offsets=None)
    groups = rows.related
    if rows.ages is not None:
        groups = np.searchsorted(np.sort(rows.ages), rows.ages) * STRETCHES // len(rows)
    groups = None if groups is None else np.unique(groups, return_inverse=True)[1]
    rows = replace(rows, groups=groups, ages=None, twins=None)
    numbers = np.arange(0, len(rows), len(rows) // MOST_ROWS + 1)
    rows, seed = rows.take(numbers), derive_key(settings.seed, SPREAD_DRAWS)
    if rows.groups is not None and not np.ptp(rows.groups):
        return nothing
    if len(splits := hold_out(rows, None, seed, FOLDS)) < 2:
        return nothing
    many = tuple((it,) for it in np.flatnonzero(rows.category_counts > FEW_LEVELS).tolist())
    plan = FeaturePlan(keys=many, time_columns=times)
    trial, folds = Trial(SPREAD_PRESET, seed, None), [rows.take(*split) for split in splits]
    if not _grow(trial, folds, plan, settings) or trial.kept.scores is None:
        return nothing
    held, scores = np.concatenate([it for _, it in splits]), trial.kept.scores
    judge = Judge(gamma, Targets(rows.targets.values[held]))
    flat = np.full_like(scores, intercept_of(rows, gamma)[0])
    final = Trial(SPREAD_PRESET, seed, trial.kept.rounds)
    if not is_clearly_positive(judge.row_losses(flat) - judge.row_losses(scores)):
        return nothing
    if not (stage := _grow(final, [rows], plan, settings)):
        return nothing
    learnt = (scores - flat)[0]
    slope = _choose_slope(log(rows.targets.values[held]), learnt)
    trees = [(slope, final.trees(final.kept.rounds))]
    model = assemble(Columns(_codes_only(rows)), stage.features, settings, 0.0, trees)
    return model, numbers[held], exp(2 * (flat[0] + slope * learnt))


def _choose_slope(log_sizes: Floats, learnt: Floats) -> float:
    """Return the factor on what was learnt that makes large errors equally common at any stretch.

    Trees that stop early understate how much rows differ, which would leave noisy ones uncovered.
    """

    def pinball_loss(slope: float) -> float:
        rest = log_sizes - slope * learnt
        rest -= np.quantile(rest, SLOPE_LEVEL)
        return float(np.maximum(SLOPE_LEVEL * rest, (SLOPE_LEVEL - 1) * rest).sum())

    return min(SLOPES, key=pinball_loss)


def _grow(
    trial: Trial, folds: list[Fold], plan: FeaturePlan, settings: AutoSettings
) -> Stage | None:
    """Run a trial to its end. Return None if the time ran out."""
    stage = Stage([trial], [Features(it, plan, settings.threads) for it in folds], settings, False)
    try:
        stage.reach(1 << 30)
    finally:
        has_ended = stage.close()
    return stage if has_ended else None


def _codes_only(rows: Fold) -> Schema:
    """Return a schema for rows that are encoded already."""
    counts = rows.category_counts
    levels = {it: tuple(range(counts[it])) for it in np.flatnonzero(counts).tolist()}
    features = {column: Feature("number", own) for column, own in levels.items()}
    return Schema(len(counts), None, features, math.nan)
