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
from boostcore.model.card.intervals import Calibration, Tail, interpolate, spread_schema
from boostcore.model.ensemble import Ensemble
from boostcore.objectives.base import Targets
from boostcore.objectives.kernels.gradients import exp, log

MOST_KNOTS = 8
ROWS_PER_KNOT = 400
LEAST_ROWS, MOST_ROWS = 100, 20_000  # for a model of the errors
FOLDS, STRETCHES = 4, 12  # Rows in time order are held out in such stretches.
TAIL_STEP = 1.02  # from one error that is kept to the next, in the share of the rows beyond it
SLOPES, SLOPE_LEVEL = [it / 20 for it in range(20, 33)], 0.85
SPREAD_DRAWS = 0x1E7


def calibrate(
    rows: Fold,
    predictions: Floats,
    widening: float,
    times: tuple[TimeColumn, ...],
    schema: Schema,
    settings: AutoSettings,
) -> Calibration:
    """Summarise the errors of predictions for rows that the model did not train on.

    New rows are expected to err ``widening`` times as much. A model of the logarithm of the stretch
    is part of the result, if the features tell something of it. It cannot read the ``times``.
    """
    errors, weights = widening * (rows.targets.values - predictions), weights_of(rows.targets)
    sizes = np.abs(errors)
    n_knots = min(max(len(errors) // ROWS_PER_KNOT, 1), MOST_KNOTS)
    bands = np.array_split(np.argsort(predictions, kind="stable"), n_knots)
    knots = np.array([np.median(predictions[band]) for band in bands])
    # A band without any error must not give intervals without any width.
    floor = sizes.mean() / 20 or 1.0
    scales = np.array([max(sizes[band].mean(), floor) for band in bands])
    scores = errors / interpolate(predictions, knots, scales)
    frozen = tuple(it._replace(width=1.0, since=-math.inf) for it in times)
    spread, judged, stretches = _learn_spread(rows, np.abs(scores), frozen, schema, settings)
    scores, weights = scores[judged] / stretches, weights[judged]
    signed = {"both": np.abs(scores), "lower": -scores, "upper": scores}
    tails = {name: _tail(own, weights) for name, own in signed.items()}
    return Calibration(knots, scales, tails, len(scores), spread)


def _tail(errors: Floats, weights: Floats) -> Tail:
    """Return some of the ascending errors, so that the model does not hold one for each row."""
    order = np.argsort(errors, kind="stable")
    # The new row is one more, of average weight, whose error may be the greatest.
    levels = np.cumsum(weights[order]) / (weights.sum() + weights.mean())
    kept, beyond = [len(levels) - 1], 1 - levels
    while kept[-1] > 0:
        furthest = np.searchsorted(-beyond, -beyond[kept[-1]] * TAIL_STEP)
        kept.append(min(int(furthest), kept[-1] - 1))
    return Tail(errors[order[kept[::-1]]] + 0.0, levels[kept[::-1]])


def _learn_spread(
    rows: Fold, sizes: Floats, times: tuple[TimeColumn, ...], schema: Schema, settings: AutoSettings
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
    own = spread_schema(schema, rows.matrix.n_features - schema.n_features)
    model = assemble(Columns(own), stage.features, settings, 0.0, trees)
    return replace(model, marginals=None), numbers[held], exp(2 * (flat[0] + slope * learnt))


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
