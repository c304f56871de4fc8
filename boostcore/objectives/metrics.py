"""Evaluation metrics, under XGBoost's names and with its values.

Sums use NumPy's pairwise reduction and never BLAS, so a value does not depend on the thread count.
"""

import difflib
import math
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from boostcore.objectives.metrics_curves import area_under, precision_recall_area, roc_area

Formula = Callable[[np.ndarray, np.ndarray, np.ndarray | None], float]

# XGBoost's guards against the logarithm of zero.
SMALLEST_PREDICTION = 1e-16
GAMMA_EPSILON = 1e-6


@dataclass(frozen=True)
class Metric:
    """A measure of how well predictions fit their targets.

    Attributes
    ----------
    name : str
        The name that `get_metric` was given.
    higher_is_better : bool
        Whether a better model has a larger value.
    tasks : frozenset of str
        Which of "regression", "binary" and "multiclass" the metric can score.
    """

    name: str
    higher_is_better: bool
    tasks: frozenset[str]
    _formula: Formula = field(repr=False, compare=False)

    def __call__(
        self, targets: np.ndarray, predictions: np.ndarray, weights: np.ndarray | None = None
    ) -> float:
        """Score the predictions.

        Parameters
        ----------
        targets : ndarray of shape (rows,)
            Numbers of any type; class codes for classification.
        predictions : ndarray of shape (rows,) or (rows, classes)
            float64 on the response scale. With two classes, the positive class's probability.
        weights : ndarray of shape (rows,), optional
            float64. A row of weight 0 counts as absent.

        Returns
        -------
        float
            NaN where the metric is undefined, such as "auc" with a class that has no rows.
        """
        if weights is not None and not weights.all():
            kept = weights != 0
            targets, predictions, weights = targets[kept], predictions[kept], weights[kept]
        # An infinite or undefined value speaks for itself; a warning would repeat every round.
        with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
            return self._formula(targets, predictions, weights)


def get_metric(name: str) -> Metric:
    """Look up a metric.

    Parameters
    ----------
    name : str
        XGBoost's name for it. "error@t" is "error" with the decision threshold t.

    Returns
    -------
    Metric

    Raises
    ------
    ValueError
        If there is no such metric.
    """
    if name in METRICS:
        return METRICS[name]
    if name.startswith("error@"):
        return Metric(name, False, BINARY, partial(_error, threshold=_threshold_in(name)))
    closest = difflib.get_close_matches(name.lower(), METRICS, n=1, cutoff=0.5)
    hint = f" Did you mean {closest[0]!r}?" if closest else ""
    raise ValueError(f"Unknown metric {name!r}.{hint} Use one of {', '.join(METRICS)}, error@t.")


def _threshold_in(name: str) -> float:
    try:
        threshold = float(name.removeprefix("error@"))
    except ValueError:
        threshold = math.nan
    if not math.isfinite(threshold):
        raise ValueError(f"Metric {name!r} needs a number after the @, as in 'error@0.7'.")
    return threshold


def _mean(values: np.ndarray, weights: np.ndarray | None) -> float:
    if weights is None:
        return float(values.mean())
    return float((values * weights).sum() / weights.sum())


def _floats(targets: np.ndarray) -> np.ndarray:
    # Left alone, NumPy would take the logarithm of bytes in half precision.
    return targets.astype(np.float64, copy=False)


def _log_of_floored(values: np.ndarray) -> np.ndarray:
    floored = np.maximum(values, SMALLEST_PREDICTION)
    return np.log(floored, out=floored)


def _rmse(targets: np.ndarray, predictions: np.ndarray, weights: np.ndarray | None) -> float:
    errors = predictions - targets
    return math.sqrt(_mean(np.square(errors, out=errors), weights))


def _rmsle(targets: np.ndarray, predictions: np.ndarray, weights: np.ndarray | None) -> float:
    return _rmse(np.log1p(_floats(targets)), np.log1p(predictions), weights)


def _mae(targets: np.ndarray, predictions: np.ndarray, weights: np.ndarray | None) -> float:
    errors = predictions - targets
    return _mean(np.abs(errors, out=errors), weights)


def _mape(targets: np.ndarray, predictions: np.ndarray, weights: np.ndarray | None) -> float:
    return _mean(np.abs((predictions - targets) / targets), weights)


def _pseudo_huber(
    targets: np.ndarray, predictions: np.ndarray, weights: np.ndarray | None
) -> float:
    squares = np.square(predictions - targets)
    # sqrt(1 + e²) - 1, in a form that does not cancel for small errors.
    return _mean(squares / (np.sqrt(1 + squares) + 1), weights)


def _log_loss(targets: np.ndarray, predictions: np.ndarray, weights: np.ndarray | None) -> float:
    negatives = 1 - _floats(targets)
    if ((targets == 0) | (targets == 1)).all():
        # Hard labels need one logarithm a row: |1 - y - p| is the true class's probability.
        negatives -= predictions
        return -_mean(_log_of_floored(np.abs(negatives, out=negatives)), weights)
    terms = targets * _log_of_floored(predictions) + negatives * _log_of_floored(1 - predictions)
    return -_mean(terms, weights)


def _error(
    targets: np.ndarray, predictions: np.ndarray, weights: np.ndarray | None, threshold: float = 0.5
) -> float:
    errors = np.subtract(predictions > threshold, targets, dtype=np.float64)
    return _mean(np.abs(errors, out=errors), weights)


def _multiclass_log_loss(
    targets: np.ndarray, predictions: np.ndarray, weights: np.ndarray | None
) -> float:
    of_true_class = predictions[np.arange(len(targets)), targets.astype(np.intp, copy=False)]
    return -_mean(_log_of_floored(of_true_class), weights)


def _multiclass_error(
    targets: np.ndarray, predictions: np.ndarray, weights: np.ndarray | None
) -> float:
    return _mean(predictions.argmax(axis=1) != targets, weights)


def _poisson_negative_log_likelihood(
    targets: np.ndarray, predictions: np.ndarray, weights: np.ndarray | None
) -> float:
    # NumPy has no log-gamma, but counts take few distinct values.
    counts = np.unique(targets)
    table = np.array([math.lgamma(count + 1) for count in counts.tolist()])
    log_factorials = table[np.searchsorted(counts, targets)]
    return _mean(log_factorials + predictions - targets * _log_of_floored(predictions), weights)


def _gamma_negative_log_likelihood(
    targets: np.ndarray, predictions: np.ndarray, weights: np.ndarray | None
) -> float:
    means = np.maximum(predictions, GAMMA_EPSILON)
    return _mean(targets / means + np.log(means), weights)


def _gamma_deviance(
    targets: np.ndarray, predictions: np.ndarray, weights: np.ndarray | None
) -> float:
    ratios = (_floats(targets) + GAMMA_EPSILON) / (predictions + GAMMA_EPSILON)
    return 2 * _mean(ratios - np.log(ratios) - 1, weights)


REGRESSION = frozenset({"regression"})
BINARY = frozenset({"binary"})
MULTICLASS = frozenset({"multiclass"})

METRICS = {
    metric.name: metric
    for metric in (
        # On a probability, "rmse" is the root of the Brier score.
        Metric("rmse", False, REGRESSION | BINARY, _rmse),
        Metric("rmsle", False, REGRESSION | BINARY, _rmsle),
        Metric("mae", False, REGRESSION | BINARY, _mae),
        Metric("mape", False, REGRESSION, _mape),
        Metric("mphe", False, REGRESSION | BINARY, _pseudo_huber),
        Metric("logloss", False, BINARY, _log_loss),
        Metric("error", False, BINARY, _error),
        Metric("auc", True, BINARY | MULTICLASS, partial(area_under, roc_area)),
        Metric("aucpr", True, BINARY | MULTICLASS, partial(area_under, precision_recall_area)),
        Metric("mlogloss", False, MULTICLASS, _multiclass_log_loss),
        Metric("merror", False, MULTICLASS, _multiclass_error),
        Metric("poisson-nloglik", False, REGRESSION, _poisson_negative_log_likelihood),
        Metric("gamma-nloglik", False, REGRESSION, _gamma_negative_log_likelihood),
        Metric("gamma-deviance", False, REGRESSION, _gamma_deviance),
    )
}
