"""Conformal prediction intervals, from the errors on held-out rows.

Errors are measured in units of the typical error at their prediction, so that intervals are wide
where the model errs widely. Lei et al., "Distribution-Free Predictive Inference for Regression",
2018.
"""

import math

import numpy as np

from boostcore.common.types import Floats

MOST_KNOTS = 8
ROWS_PER_KNOT = 200

# Plain arrays, since this is fitted state.
Calibration = dict[str, Floats]


def calibrate(predictions: Floats, truth: Floats, weights: Floats, widening: float) -> Calibration:
    """Summarise the errors of predictions for rows that the model did not train on.

    New rows are expected to err ``widening`` times as much.
    """
    errors = widening * np.abs(truth - predictions)
    n_knots = min(max(len(errors) // ROWS_PER_KNOT, 1), MOST_KNOTS)
    bands = np.array_split(np.argsort(predictions, kind="stable"), n_knots)
    knots = np.array([np.median(predictions[band]) for band in bands])
    # A band without any error must not give intervals without any width.
    floor = errors.mean() / 20 or 1.0
    scales = np.array([max(errors[band].mean(), floor) for band in bands])
    scores = errors / np.interp(predictions, knots, scales)
    order = np.argsort(scores, kind="stable")
    # The new row is one more, of average weight, whose error may be the greatest.
    levels = np.cumsum(weights[order]) / (weights.sum() + weights.mean())
    return {"knots": knots, "scales": scales, "scores": scores[order], "levels": levels}


def intervals(calibration: Calibration, predictions: Floats, coverage: float) -> Floats:
    """Return each row's lower and upper end. They are infinite if the errors were too few."""
    scores = calibration["scores"]
    rank = np.searchsorted(calibration["levels"], coverage - 1e-12)
    score = scores[rank] if rank < len(scores) else math.inf
    reach = score * np.interp(predictions, calibration["knots"], calibration["scales"])
    return np.column_stack([predictions - reach, predictions + reach])
