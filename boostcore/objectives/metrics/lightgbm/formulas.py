"""LightGBM's metrics of single rows, where their formulas or guards differ from XGBoost's.

Wherever there are two classes, a target above 0 is positive.
"""

import math
from collections.abc import Sequence
from functools import partial
from itertools import combinations
from typing import Any

import numpy as np
from numpy.typing import NDArray

from boostcore.common.types import Floats
from boostcore.engine.base.exact_sum import exact_sum, mean_score, over_machines
from boostcore.objectives.kernels.curves import Area
from boostcore.objectives.kernels.metric_terms import Term
from boostcore.objectives.metrics import pointwise
from boostcore.objectives.metrics.curves import measure_curves
from boostcore.objectives.metrics.pointwise import mean_term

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


squared_error = partial(mean_term, Term.SQUARED_ERROR, 0.0)
log_loss = partial(mean_term, Term.SIDED_LOG_LOSS, LEAST_PROBABILITY)
error = partial(mean_term, Term.SIDED_ERROR, 0.5)
cross_entropy = partial(mean_term, Term.LOG_LOSS, LEAST_ENTROPY_ARGUMENT)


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


def area(
    measure: Area, targets: np.ndarray, scores: Floats, weights: Floats | None, threads: int = 1
) -> float:
    """Measure a curve. With only one class, no pair of rows is out of order, which scores 1."""
    found, positives, negatives = measure_curves(measure, targets, scores, weights, threads)[0][0]
    return float(found) if positives and negatives else 1.0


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


def multiclass_log_loss(
    targets: np.ndarray, predictions: Floats, weights: Floats | None, threads: int = 1
) -> float:
    return _of_classes(
        Term.CLASS_LOG_LOSS, LEAST_PROBABILITY, targets, predictions, weights, threads
    )


def multiclass_error(
    targets: np.ndarray,
    predictions: Floats,
    weights: Floats | None,
    threads: int = 1,
    multi_error_top_k: int = 1,
) -> float:
    """Return the share of rows whose class is not among the likeliest. A tie counts against it."""
    return _of_classes(
        Term.CLASS_RANK_ERROR, multi_error_top_k, targets, predictions, weights, threads
    )


def multiclass_area(
    targets: np.ndarray,
    scores: Floats,
    weights: Floats | None,
    auc_mu_weights: Sequence[float] | None = None,
    threads: int = 1,
) -> float:
    """Average the area under the ROC curve over all pairs of classes.

    Kleiman and Page, "AUCμ: A Performance Metric for Multi-Class Machine Learning Models", 2019.
    """
    n_classes = scores.shape[1]
    codes, costs = class_codes(targets, n_classes), confusion_costs(auc_mu_weights, n_classes)
    members = [np.flatnonzero(codes == code) for code in range(n_classes)]
    if not all(map(len, members)):
        return math.nan
    by_class = [np.ascontiguousarray(scores[rows].T) for rows in members]
    areas = []
    for first, second in combinations(range(n_classes), 2):
        normal = costs[first] - costs[second]
        sides = [
            sum(normal[code] * by_class[own][code] for code in np.flatnonzero(normal))
            for own in (first, second)
        ]
        distances = (normal[first] - normal[second]) * np.concatenate(sides)
        is_first = np.repeat([1.0, 0.0], [len(members[first]), len(members[second])])
        own = None if weights is None else weights[np.append(members[first], members[second])]
        areas.append(area(Area.ROC, is_first, distances, own, threads))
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


def _of_classes(
    term: Term,
    parameter: float,
    targets: np.ndarray,
    predictions: Floats,
    weights: Floats | None,
    threads: int,
) -> float:
    mean = mean_term(term, parameter, targets, predictions, weights, threads)
    if math.isnan(mean):  # which is what a label gives that is no class
        class_codes(targets, predictions.shape[1])
    return mean


def _log_above(values: Floats, least: float) -> Floats:
    floored = np.maximum(values, least)
    return np.log(floored, out=floored)
