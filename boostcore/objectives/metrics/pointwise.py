"""Metrics that are a weighted mean of one loss per row, by XGBoost's formulas.

Means are exact sums, so they depend neither on threads nor on how machines share the rows.
The common losses are compiled, and take a number of threads.
"""

import math
from collections.abc import Sequence
from functools import partial

import numpy as np

from boostcore.common.types import Floats
from boostcore.engine.base.exact_sum import mean_score
from boostcore.objectives.kernels.metric_terms import Term, row_terms

# XGBoost's guards against the logarithm of zero.
SMALLEST_PREDICTION = 1e-16
GAMMA_EPSILON = 1e-6


def mean_term(
    term: Term,
    parameter: float,
    targets: np.ndarray,
    predictions: Floats,
    weights: Floats | None,
    threads: int = 1,
) -> float:
    """Return the mean of a compiled loss."""
    if term < Term.CLASS_LOG_LOSS and targets.shape != predictions.shape:
        targets, predictions = np.broadcast_arrays(targets, predictions)
    terms = row_terms(term, parameter, as_floats(targets), as_floats(predictions), threads)
    return mean_score(terms, weights, threads)


def rmse(
    targets: np.ndarray, predictions: Floats, weights: Floats | None, threads: int = 1
) -> float:
    return math.sqrt(mean_term(Term.SQUARED_ERROR, 0.0, targets, predictions, weights, threads))


def rmsle(targets: np.ndarray, predictions: Floats, weights: Floats | None) -> float:
    return rmse(np.log1p(as_floats(targets)), np.log1p(predictions), weights)


mae = partial(mean_term, Term.ABSOLUTE_ERROR, 0.0)
log_loss = partial(mean_term, Term.LOG_LOSS, SMALLEST_PREDICTION)
multiclass_log_loss = partial(mean_term, Term.CLASS_LOG_LOSS, SMALLEST_PREDICTION)
multiclass_error = partial(mean_term, Term.CLASS_ERROR, 0.0)


def error(
    targets: np.ndarray,
    predictions: Floats,
    weights: Floats | None,
    threads: int = 1,
    threshold: float = 0.5,
) -> float:
    return mean_term(Term.ERROR, threshold, targets, predictions, weights, threads)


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
    ratios = (as_floats(targets) + GAMMA_EPSILON) / (predictions + GAMMA_EPSILON)
    return 2 * mean_score(ratios - np.log(ratios) - 1, weights)


def as_floats(values: np.ndarray) -> Floats:
    """Return numbers of any type as the kernels read them, without a copy if they are already."""
    return np.require(values, np.float64, ["C_CONTIGUOUS", "ALIGNED"])


def _log_of_floored(values: Floats) -> Floats:
    floored = np.maximum(values, SMALLEST_PREDICTION)
    return np.log(floored, out=floored)
