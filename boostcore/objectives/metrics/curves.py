"""Areas under the ROC and precision-recall curves.

A curve is two arrays that start at 0: the weight of positive and of negative rows at or above each
distinct prediction, from the highest down. Tied rows enter together, so their order does not count.
"""

import math
from collections.abc import Callable

import numpy as np

from boostcore.common.types import Floats

Area = Callable[[Floats, Floats], float]


def area_under(
    area: Area, targets: np.ndarray, predictions: Floats, weights: Floats | None
) -> float:
    """Measure one curve, or average each class's curve against the rest by the class's weight.

    Several columns of labels count equally.
    """
    if targets.ndim == 2:
        pairs = zip(targets.T, predictions.T, strict=True)
        return float(np.mean([area_under(area, *pair, weights) for pair in pairs]))
    if predictions.ndim == 1:
        return _area_and_positives(area, targets, predictions, weights)[0]
    scores = [
        _area_and_positives(area, targets == code, np.ascontiguousarray(column), weights)
        for code, column in enumerate(predictions.T)
    ]
    areas, shares = np.array(scores).T
    # XGBoost weighs the classes by prevalence for ROC, and equally for precision-recall.
    return float(np.average(areas, weights=shares if area is roc_area else None))


def roc_area(positives: Floats, negatives: Floats) -> float:
    """Sum the trapezoids under the ROC curve."""
    heights = (positives[1:] + positives[:-1]) / (2 * positives[-1])
    return float(np.sum(np.diff(negatives) * heights) / negatives[-1])


def precision_recall_area(positives: Floats, negatives: Floats) -> float:
    """Integrate precision over recall, with both counts linear between points of the curve."""
    totals = positives + negatives
    gained, grown = np.diff(positives), np.diff(totals)
    slopes = np.divide(gained, grown, out=np.zeros_like(gained), where=grown > 0)
    # Precision is constant along the first segment, whose logarithm would be infinite.
    curvature = (positives[1:-1] - slopes[1:] * totals[1:-1]) * np.log1p(grown[1:] / totals[1:-1])
    return float((np.sum(slopes * gained) + np.sum(slopes[1:] * curvature)) / positives[-1])


def _area_and_positives(
    area: Area, targets: np.ndarray, predictions: Floats, weights: Floats | None
) -> tuple[float, float]:
    order = np.argsort(predictions)[::-1]
    ranked = predictions[order]
    ends = np.append(ranked[1:] != ranked[:-1], True)
    positive = targets[order].astype(np.float64, copy=False)
    negative = 1 - positive
    if weights is not None:
        ranked_weights = weights[order]
        positive *= ranked_weights
        negative *= ranked_weights
    positives = np.append(0.0, np.cumsum(positive)[ends])
    negatives = np.append(0.0, np.cumsum(negative)[ends])
    # NaN sorts last, so it comes first here.
    defined = positives[-1] > 0 and negatives[-1] > 0 and not math.isnan(ranked[0])
    return area(positives, negatives) if defined else math.nan, float(positives[-1])
