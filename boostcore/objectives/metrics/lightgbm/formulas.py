"""LightGBM's metrics of single rows, where their formulas or guards differ from XGBoost's.

Wherever there are two classes, a target above 0 is positive.
"""

import math
from collections.abc import Sequence
from itertools import combinations
from typing import Any

import numpy as np
from numpy.typing import NDArray

from boostcore.common.types import Floats
from boostcore.engine.base.exact_sum import exact_sum, mean_score, over_machines
from boostcore.objectives.kernels import ordered_pairs
from boostcore.objectives.metrics import pointwise
from boostcore.objectives.metrics.curves import Area, area_under, roc_area

# LightGBM's guards against the logarithm of zero. It keeps the first two in float32.
LEAST_PROBABILITY = float(np.float32(1e-15))
LEAST_MEAN = float(np.float32(1e-10))
LEAST_ENTROPY_ARGUMENT = 1e-12
DEVIANCE_GUARD = 1e-9


def class_codes(values: NDArray[Any], n_classes: int) -> NDArray[np.int32]:
    """Return labels as whole numbers below ``n_classes``, or refuse them."""
    codes = values.clip(0, n_classes - 1).astype(np.int32, copy=False)
    if (wrong := codes != values).any():
        raise ValueError(
            f"Label must be in [0, {n_classes}), but found {values[wrong.argmax()]:g} in label"
        )
    return codes


def squared_error(targets: np.ndarray, predictions: Floats, weights: Floats | None) -> float:
    errors = predictions - targets
    return mean_score(np.square(errors, out=errors), weights)


def explained_share(targets: np.ndarray, predictions: Floats, weights: Floats | None) -> float:
    """Return R², which for constant targets is 1 if they are hit and otherwise 0."""
    error = squared_error(targets, predictions, weights)
    if targets.min() == targets.max():
        return float(error == 0)
    centre = np.full(len(targets), mean_score(targets, weights))
    return 1 - float(np.divide(error, squared_error(targets, centre, weights)))


def pinball(
    targets: np.ndarray, predictions: Floats, weights: Floats | None, alpha: float = 0.9
) -> float:
    return pointwise.pinball(targets, predictions, weights, (alpha,))


def huber(
    targets: np.ndarray, predictions: Floats, weights: Floats | None, alpha: float = 0.9
) -> float:
    errors = np.abs(predictions - targets)
    squared = np.minimum(errors, alpha)
    return mean_score(squared * (errors - squared / 2), weights)


def fair(
    targets: np.ndarray, predictions: Floats, weights: Floats | None, fair_c: float = 1.0
) -> float:
    ratios = np.abs(predictions - targets) / fair_c
    return fair_c**2 * mean_score(ratios - np.log1p(ratios), weights)


def relative_error(targets: np.ndarray, predictions: Floats, weights: Floats | None) -> float:
    return mean_score(np.abs(predictions - targets) / np.maximum(np.abs(targets), 1.0), weights)


def poisson(targets: np.ndarray, predictions: Floats, weights: Floats | None) -> float:
    means = np.maximum(predictions, LEAST_MEAN)
    return mean_score(means - targets * np.log(means), weights)


def gamma(targets: np.ndarray, predictions: Floats, weights: Floats | None) -> float:
    return mean_score(targets / predictions + _log_above(predictions, 0.0), weights)


def gamma_deviance(targets: np.ndarray, predictions: Floats, weights: Floats | None) -> float:
    """Return the total deviance, and not its mean."""
    ratios = targets / (predictions + DEVIANCE_GUARD)
    total = over_machines(len(targets)) if weights is None else float(exact_sum(weights))
    return 2 * float(total) * mean_score(ratios - _log_above(ratios, 0.0) - 1, weights)


def tweedie(
    targets: np.ndarray,
    predictions: Floats,
    weights: Floats | None,
    tweedie_variance_power: float = 1.5,
) -> float:
    means = np.maximum(predictions, LEAST_MEAN)
    return pointwise.tweedie_loss(targets, means, weights, tweedie_variance_power)


def log_loss(targets: np.ndarray, predictions: Floats, weights: Floats | None) -> float:
    # This is p for a positive row and 1 - p for another, without a branch for each row.
    is_negative = (targets <= 0).astype(np.float64)
    chances = (1 - 2 * is_negative) * predictions + is_negative
    return -mean_score(_log_above(chances, LEAST_PROBABILITY), weights)


def error(targets: np.ndarray, predictions: Floats, weights: Floats | None) -> float:
    return pointwise.error(targets > 0, predictions, weights)


def area(measure: Area, targets: np.ndarray, scores: Floats, weights: Floats | None) -> float:
    """Measure a curve. With only one class, no pair of rows is out of order, which scores 1."""
    is_positive = targets > 0
    if is_positive.all() or not is_positive.any():
        return 1.0
    if measure is not roc_area or weights is not None:
        return area_under(measure, is_positive, scores, weights)
    positives, negatives = scores.compress(is_positive), scores.compress(~is_positive)
    positives.sort()
    negatives.sort()
    if math.isnan(positives[-1]) or math.isnan(negatives[-1]):
        return math.nan
    n_pairs = len(positives) * len(negatives)
    return (n_pairs + ordered_pairs.lead(positives, negatives)) / (2 * n_pairs)


def precision_steps(positives: Floats, negatives: Floats) -> float:
    """Sum the precision at each threshold times the recall that it adds."""
    precisions = positives[1:] / (positives[1:] + negatives[1:])
    return float(np.sum(np.diff(positives) * precisions) / positives[-1])


def cross_entropy(targets: np.ndarray, predictions: Floats, weights: Floats | None) -> float:
    hits = targets * _log_above(predictions, LEAST_ENTROPY_ARGUMENT)
    misses = (1 - targets) * _log_above(1 - predictions, LEAST_ENTROPY_ARGUMENT)
    return -mean_score(hits + misses, weights)


def divergence(targets: np.ndarray, predictions: Floats, weights: Floats | None) -> float:
    return cross_entropy(targets, predictions, weights) - cross_entropy(targets, targets, weights)


def intensity_entropy(targets: np.ndarray, predictions: Floats, weights: Floats | None) -> float:
    """Return the cross entropy of the chance of an event, where the weights are exposures."""
    hazards = predictions if weights is None else weights * predictions
    return cross_entropy(targets, -np.expm1(-hazards), None)


def intensity_entropy_of_scores(
    targets: np.ndarray, scores: Floats, weights: Floats | None
) -> float:
    return intensity_entropy(targets, np.logaddexp(0.0, scores), weights)


def multiclass_log_loss(targets: np.ndarray, predictions: Floats, weights: Floats | None) -> float:
    return -mean_score(_log_above(_of_own_class(targets, predictions), LEAST_PROBABILITY), weights)


def multiclass_error(
    targets: np.ndarray, predictions: Floats, weights: Floats | None, multi_error_top_k: int = 1
) -> float:
    """Return the share of rows whose class is not among the likeliest. A tie counts against it."""
    own, ranks = _of_own_class(targets, predictions), np.zeros(len(targets), np.int32)
    for column in predictions.T:  # far quicker than counting along so short an axis
        ranks += column >= own
    return mean_score(ranks > multi_error_top_k, weights)


def multiclass_area(
    targets: np.ndarray,
    scores: Floats,
    weights: Floats | None,
    auc_mu_weights: Sequence[float] | None = None,
) -> float:
    """Average the area under the ROC curve over all pairs of classes.

    Kleiman and Page, "AUCμ: A Performance Metric for Multi-Class Machine Learning Models", 2019.
    """
    n_classes = scores.shape[1]
    codes, costs = class_codes(targets, n_classes), confusion_costs(auc_mu_weights, n_classes)
    members = [np.flatnonzero(codes == code) for code in range(n_classes)]
    if not all(map(len, members)):
        return math.nan
    areas = []
    for first, second in combinations(range(n_classes), 2):
        rows = np.concatenate([members[first], members[second]])
        normal = costs[first] - costs[second]
        sides = sum(normal[code] * scores[rows, code] for code in np.flatnonzero(normal))
        distances = (normal[first] - normal[second]) * np.asarray(sides)
        own = None if weights is None else weights[rows]
        areas.append(area(roc_area, codes[rows] == first, distances, own))
    return math.fsum(areas) / len(areas)


def confusion_costs(given: Sequence[float] | None, n_classes: int) -> Floats:
    """Return the cost of taking each class for each other one, which is 1 unless given."""
    mistakes = 1 - np.eye(n_classes)
    if given is None or not len(given):
        return mistakes
    if len(given) != n_classes**2:
        raise ValueError(
            f"auc_mu_weights must have {n_classes**2} elements, but found {len(given)}"
        )
    costs: Floats = np.reshape(given, mistakes.shape) * mistakes
    if np.count_nonzero(costs) < np.count_nonzero(mistakes):
        raise ValueError("AUC-mu matrix must have non-zero values for non-diagonal entries")
    return costs


def _of_own_class(targets: np.ndarray, predictions: Floats) -> Floats:
    return predictions[np.arange(len(targets)), class_codes(targets, predictions.shape[1])]


def _log_above(values: Floats, least: float) -> Floats:
    floored = np.maximum(values, least)
    return np.log(floored, out=floored)
