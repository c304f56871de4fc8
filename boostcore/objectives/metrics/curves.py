"""Areas under the ROC and precision-recall curves, which compiled kernels measure."""

import numpy as np

from boostcore.common.types import Floats
from boostcore.objectives.kernels.curves import Area, measure
from boostcore.objectives.kernels.pair_counts import roc_area
from boostcore.objectives.metrics.pointwise import as_floats


def area_under(
    area: Area, targets: np.ndarray, predictions: Floats, weights: Floats | None, threads: int = 1
) -> float:
    """Measure one curve, or average each class's curve against the rest by the class's weight.

    Several columns of labels count equally. A fractional label is that share of a positive row.
    """
    if targets.ndim == 2:
        pairs = zip(targets.T, predictions.T, strict=True)
        return float(np.mean([area_under(area, *pair, weights, threads) for pair in pairs]))
    if area == Area.ROC and weights is None and predictions.ndim == 1:
        counted = roc_area(as_floats(targets), as_floats(predictions), threads)
        if counted is not None:
            return counted
    results, has_fractions = measure_curves(area, targets, predictions, weights, threads)
    if predictions.ndim == 2:
        # XGBoost weighs the classes by prevalence for ROC, and equally for precision-recall.
        return float(np.average(results[:, 0], weights=results[:, 1] if area == Area.ROC else None))
    if has_fractions:
        if not 0 <= targets.min() <= targets.max() <= 1:
            name = "auc" if area == Area.ROC else "aucpr"
            raise ValueError(f"eval_metric {name!r} cannot score targets outside 0 to 1")
        shares = np.array([targets, 1 - as_floats(targets)]) * (1.0 if weights is None else weights)
        sides = np.repeat([1.0, 0.0], len(targets))
        results = measure_curves(area, sides, np.tile(predictions, 2), shares.ravel(), threads)[0]
    return float(results[0, 0])


def measure_curves(
    area: Area, targets: np.ndarray, predictions: Floats, weights: Floats | None, threads: int
) -> tuple[Floats, bool]:
    """Call the kernel on arrays of any type and layout."""
    columns = as_floats(predictions[:, None] if predictions.ndim == 1 else predictions)
    weights = None if weights is None else as_floats(weights)
    return measure(area, as_floats(targets), columns, weights, threads)
