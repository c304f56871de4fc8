"""Metrics that are a weighted mean of one loss per row, by XGBoost's formulas.

Means are exact sums, so they depend neither on threads nor on how machines share the rows.
"""

import math
from collections.abc import Sequence

import numpy as np

from boostcore.common.types import Floats
from boostcore.engine.base.exact_sum import mean_score

# XGBoost's guards against the logarithm of zero.
SMALLEST_PREDICTION = 1e-16
GAMMA_EPSILON = 1e-6


def rmse(targets: np.ndarray, predictions: Floats, weights: Floats | None) -> float:
    errors = predictions - targets
    return math.sqrt(mean_score(np.square(errors, out=errors), weights))


def rmsle(targets: np.ndarray, predictions: Floats, weights: Floats | None) -> float:
    return rmse(np.log1p(_floats(targets)), np.log1p(predictions), weights)


def mae(targets: np.ndarray, predictions: Floats, weights: Floats | None) -> float:
    errors = predictions - targets
    return mean_score(np.abs(errors, out=errors), weights)


def mape(targets: np.ndarray, predictions: Floats, weights: Floats | None) -> float:
    return mean_score(np.abs((predictions - targets) / targets), weights)


def pseudo_huber(
    targets: np.ndarray, predictions: Floats, weights: Floats | None, huber_slope: float = 1.0
) -> float:
    squares = np.square(predictions - targets)
    # sqrt(1 + e²) - 1, in a form that does not cancel for small errors.
    return mean_score(squares / (np.sqrt(1 + squares / huber_slope**2) + 1), weights)


def pinball(
    targets: np.ndarray,
    predictions: Floats,
    weights: Floats | None,
    quantile_alpha: Sequence[float] = (0.5,),
) -> float:
    residuals = targets.reshape(len(targets), -1) - predictions.reshape(len(targets), -1)
    return mean_score(residuals * (np.array(quantile_alpha) - (residuals < 0)), weights)


def tweedie_loss(
    targets: np.ndarray,
    predictions: Floats,
    weights: Floats | None,
    tweedie_variance_power: float = 1.5,
) -> float:
    power = 1 - tweedie_variance_power
    powers = predictions**power
    # At a variance power of 1, the limit is the Poisson loss plus an infinite constant.
    seen = powers / power if power else _log_of_floored(predictions)
    return mean_score(powers * predictions / (1 + power) - targets * seen, weights)


def log_loss(targets: np.ndarray, predictions: Floats, weights: Floats | None) -> float:
    negatives = 1 - _floats(targets)
    if ((targets == 0) | (targets == 1)).all():
        # Hard labels need one logarithm a row: |1 - y - p| is the true class's probability.
        negatives -= predictions
        return -mean_score(_log_of_floored(np.abs(negatives, out=negatives)), weights)
    terms = targets * _log_of_floored(predictions) + negatives * _log_of_floored(1 - predictions)
    return -mean_score(terms, weights)


def error(
    targets: np.ndarray, predictions: Floats, weights: Floats | None, threshold: float = 0.5
) -> float:
    errors = np.subtract(predictions > threshold, targets, dtype=np.float64)
    return mean_score(np.abs(errors, out=errors), weights)


def multiclass_log_loss(targets: np.ndarray, predictions: Floats, weights: Floats | None) -> float:
    of_true_class = predictions[np.arange(len(targets)), targets.astype(np.intp, copy=False)]
    return -mean_score(_log_of_floored(of_true_class), weights)


def multiclass_error(targets: np.ndarray, predictions: Floats, weights: Floats | None) -> float:
    return mean_score(predictions.argmax(axis=1) != targets, weights)


def poisson_loss(targets: np.ndarray, predictions: Floats, weights: Floats | None) -> float:
    # NumPy has no log-gamma, but counts take few distinct values.
    counts = np.unique(targets)
    table = np.array([math.lgamma(count + 1) for count in counts.tolist()])
    log_factorials = table[np.searchsorted(counts, targets)]
    losses = log_factorials + predictions - targets * _log_of_floored(predictions)
    return mean_score(losses, weights)


def gamma_loss(targets: np.ndarray, predictions: Floats, weights: Floats | None) -> float:
    means = np.maximum(predictions, GAMMA_EPSILON)
    return mean_score(targets / means + np.log(means), weights)


def gamma_deviance(targets: np.ndarray, predictions: Floats, weights: Floats | None) -> float:
    ratios = (_floats(targets) + GAMMA_EPSILON) / (predictions + GAMMA_EPSILON)
    return 2 * mean_score(ratios - np.log(ratios) - 1, weights)


def _floats(targets: np.ndarray) -> Floats:
    # Left alone, NumPy would take the logarithm of bytes in half precision.
    return targets.astype(np.float64, copy=False)


def _log_of_floored(values: Floats) -> Floats:
    floored = np.maximum(values, SMALLEST_PREDICTION)
    return np.log(floored, out=floored)
