"""Evaluation metrics, under XGBoost's names and with its values.

Means are exact sums, so they depend neither on threads nor on how machines share the rows.
"""

import math
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np

from boostcore.common import hints
from boostcore.data.targets.queries import Queries
from boostcore.engine.base.exact_sum import mean_score
from boostcore.objectives.metrics import ranking, survival
from boostcore.objectives.metrics.curves import area_under, precision_recall_area, roc_area

Formula = Callable[..., float]

# XGBoost's guards against the logarithm of zero.
SMALLEST_PREDICTION = 1e-16
GAMMA_EPSILON = 1e-6
# How far down a query XGBoost's ranking metrics look if their name has no @k.
DEFAULT_DEPTH = 32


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
        The tasks of the objectives that the metric can score.
    options : tuple of str
        The training parameters that it reads.
    """

    name: str
    higher_is_better: bool
    tasks: frozenset[str]
    _formula: Formula = field(repr=False, compare=False)
    options: tuple[str, ...] = ()

    def __call__(
        self,
        targets: np.ndarray,
        predictions: np.ndarray,
        weights: np.ndarray | None = None,
        queries: Queries | None = None,
    ) -> float:
        """Score the predictions.

        Parameters
        ----------
        targets : ndarray of shape (rows,) or (rows, columns)
            Numbers of any type; class codes for classification.
        predictions : ndarray of shape (rows,) or (rows, outputs)
            float64 on the response scale. With two classes, the positive class's probability.
        weights : ndarray of shape (rows,), optional
            float64. A row of weight 0 counts as absent.
        queries : Queries, optional
            Ranking metrics need them.

        Returns
        -------
        float
            NaN where the metric is undefined, such as "auc" with a class that has no rows.
        """
        formula = self._formula
        if self.tasks == RANKING:
            formula = partial(formula, queries=queries)
        elif weights is not None and not weights.all():
            kept = weights != 0
            targets, predictions, weights = targets[kept], predictions[kept], weights[kept]
        # An infinite or undefined value speaks for itself; a warning would repeat every round.
        with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
            return formula(targets, predictions, weights)


def get_metric(
    name: str, options: Mapping[str, Any] | None = None, depth: int | None = None
) -> Metric:
    """Look up a metric.

    Parameters
    ----------
    name : str
        XGBoost's name for it. "error@t" is "error" with the decision threshold t, "ndcg@k" looks
        at the top k rows of a query, and "tweedie-nloglik@p" has the variance power p.
    options : mapping, optional
        The training parameters, of which the metric takes those that it reads.
    depth : int, optional
        How far a ranking metric looks if its name does not say.

    Returns
    -------
    Metric

    Raises
    ------
    ValueError
        If there is no such metric.
    """
    metric = _find(name, depth or DEFAULT_DEPTH)
    given = {key: options[key] for key in metric.options if key in options} if options else {}
    if name == "quantile" and given.get("quantile_alpha", ()) is None:
        raise ValueError("Metric 'quantile' needs quantile_alpha.")
    return replace(metric, _formula=partial(metric._formula, **given)) if given else metric


def _find(name: str, depth: int) -> Metric:
    if found := re.fullmatch(r"(ndcg|map|pre)(?:@([1-9]\d{0,17}))?(-?)", name):
        return _ranking_metric(name, found[1], int(found[2] or depth), 0.0 if found[3] else 1.0)
    if name in METRICS:
        return METRICS[name]
    if name.startswith("error@"):
        return Metric(name, False, BINARY, partial(_error, threshold=_number_in(name)))
    if name.startswith("tweedie-nloglik@"):
        if not 1 <= (power := _number_in(name)) < 2:
            raise ValueError(f"Metric {name!r} needs a variance power from 1 up to, but not, 2.")
        return Metric(name, False, REGRESSION, partial(_tweedie, tweedie_variance_power=power))
    stem, at, rest = name.partition("@")
    meant = hints.find_meant(stem, METRICS, hints.METRICS)
    hint = "" if meant in (None, stem) else f" Did you mean {f'{meant}{at}{rest}'!r}?"
    raise ValueError(f"Unknown metric {name!r}.{hint} Use one of {', '.join(METRICS)}, error@t.")


def _number_in(name: str) -> float:
    try:
        number = float(name.partition("@")[2])
    except ValueError:
        number = math.nan
    if not math.isfinite(number):
        raise ValueError(f"Metric {name!r} needs a number after the @, as in 'error@0.7'.")
    return number


def _ranking_metric(name: str, kind: str, depth: int, if_irrelevant: float) -> Metric:
    measure = {
        "ndcg": ranking.ndcg,
        "map": ranking.average_precision,
        "pre": ranking.precision,
    }[kind]
    formula = partial(ranking.mean_over_queries, measure, depth, if_irrelevant)
    return Metric(name, True, RANKING, formula, ("ndcg_exp_gain",) if kind == "ndcg" else ())


def _floats(targets: np.ndarray) -> np.ndarray:
    # Left alone, NumPy would take the logarithm of bytes in half precision.
    return targets.astype(np.float64, copy=False)


def _log_of_floored(values: np.ndarray) -> np.ndarray:
    floored = np.maximum(values, SMALLEST_PREDICTION)
    return np.log(floored, out=floored)


def _rmse(targets: np.ndarray, predictions: np.ndarray, weights: np.ndarray | None) -> float:
    errors = predictions - targets
    return math.sqrt(mean_score(np.square(errors, out=errors), weights))


def _rmsle(targets: np.ndarray, predictions: np.ndarray, weights: np.ndarray | None) -> float:
    return _rmse(np.log1p(_floats(targets)), np.log1p(predictions), weights)


def _mae(targets: np.ndarray, predictions: np.ndarray, weights: np.ndarray | None) -> float:
    errors = predictions - targets
    return mean_score(np.abs(errors, out=errors), weights)


def _mape(targets: np.ndarray, predictions: np.ndarray, weights: np.ndarray | None) -> float:
    return mean_score(np.abs((predictions - targets) / targets), weights)


def _pseudo_huber(
    targets: np.ndarray,
    predictions: np.ndarray,
    weights: np.ndarray | None,
    huber_slope: float = 1.0,
) -> float:
    squares = np.square(predictions - targets)
    # sqrt(1 + e²) - 1, in a form that does not cancel for small errors.
    return mean_score(squares / (np.sqrt(1 + squares / huber_slope**2) + 1), weights)


def _pinball(
    targets: np.ndarray,
    predictions: np.ndarray,
    weights: np.ndarray | None,
    quantile_alpha: Sequence[float] = (0.5,),
) -> float:
    residuals = targets.reshape(len(targets), -1) - predictions.reshape(len(targets), -1)
    return mean_score(residuals * (np.array(quantile_alpha) - (residuals < 0)), weights)


def _tweedie(
    targets: np.ndarray,
    predictions: np.ndarray,
    weights: np.ndarray | None,
    tweedie_variance_power: float = 1.5,
) -> float:
    power = 1 - tweedie_variance_power
    powers = predictions**power
    # At a power of 1 the loss is Poisson's, but for an infinite constant.
    seen = powers / power if power else _log_of_floored(predictions)
    return mean_score(powers * predictions / (1 + power) - targets * seen, weights)


def _log_loss(targets: np.ndarray, predictions: np.ndarray, weights: np.ndarray | None) -> float:
    negatives = 1 - _floats(targets)
    if ((targets == 0) | (targets == 1)).all():
        # Hard labels need one logarithm a row: |1 - y - p| is the true class's probability.
        negatives -= predictions
        return -mean_score(_log_of_floored(np.abs(negatives, out=negatives)), weights)
    terms = targets * _log_of_floored(predictions) + negatives * _log_of_floored(1 - predictions)
    return -mean_score(terms, weights)


def _error(
    targets: np.ndarray, predictions: np.ndarray, weights: np.ndarray | None, threshold: float = 0.5
) -> float:
    errors = np.subtract(predictions > threshold, targets, dtype=np.float64)
    return mean_score(np.abs(errors, out=errors), weights)


def _multiclass_log_loss(
    targets: np.ndarray, predictions: np.ndarray, weights: np.ndarray | None
) -> float:
    of_true_class = predictions[np.arange(len(targets)), targets.astype(np.intp, copy=False)]
    return -mean_score(_log_of_floored(of_true_class), weights)


def _multiclass_error(
    targets: np.ndarray, predictions: np.ndarray, weights: np.ndarray | None
) -> float:
    return mean_score(predictions.argmax(axis=1) != targets, weights)


def _poisson_negative_log_likelihood(
    targets: np.ndarray, predictions: np.ndarray, weights: np.ndarray | None
) -> float:
    # NumPy has no log-gamma, but counts take few distinct values.
    counts = np.unique(targets)
    table = np.array([math.lgamma(count + 1) for count in counts.tolist()])
    log_factorials = table[np.searchsorted(counts, targets)]
    return mean_score(
        log_factorials + predictions - targets * _log_of_floored(predictions), weights
    )


def _gamma_negative_log_likelihood(
    targets: np.ndarray, predictions: np.ndarray, weights: np.ndarray | None
) -> float:
    means = np.maximum(predictions, GAMMA_EPSILON)
    return mean_score(targets / means + np.log(means), weights)


def _gamma_deviance(
    targets: np.ndarray, predictions: np.ndarray, weights: np.ndarray | None
) -> float:
    ratios = (_floats(targets) + GAMMA_EPSILON) / (predictions + GAMMA_EPSILON)
    return 2 * mean_score(ratios - np.log(ratios) - 1, weights)


REGRESSION = frozenset({"regression"})
BINARY = frozenset({"binary"})
MULTICLASS = frozenset({"multiclass"})
RANKING = frozenset({"ranking"})
COX = frozenset({"cox"})
AFT = frozenset({"aft"})

METRICS = {
    metric.name: metric
    for metric in (
        # On a probability, "rmse" is the root of the Brier score.
        Metric("rmse", False, REGRESSION | BINARY, _rmse),
        Metric("rmsle", False, REGRESSION | BINARY, _rmsle),
        Metric("mae", False, REGRESSION | BINARY, _mae),
        Metric("mape", False, REGRESSION, _mape),
        Metric("mphe", False, REGRESSION | BINARY, _pseudo_huber, ("huber_slope",)),
        Metric("quantile", False, REGRESSION, _pinball, ("quantile_alpha",)),
        Metric("logloss", False, BINARY, _log_loss),
        Metric("error", False, BINARY, _error),
        Metric("auc", True, BINARY | MULTICLASS, partial(area_under, roc_area)),
        Metric("aucpr", True, BINARY | MULTICLASS, partial(area_under, precision_recall_area)),
        Metric("mlogloss", False, MULTICLASS, _multiclass_log_loss),
        Metric("merror", False, MULTICLASS, _multiclass_error),
        Metric("poisson-nloglik", False, REGRESSION, _poisson_negative_log_likelihood),
        Metric("gamma-nloglik", False, REGRESSION, _gamma_negative_log_likelihood),
        Metric("gamma-deviance", False, REGRESSION, _gamma_deviance),
        Metric("tweedie-nloglik", False, REGRESSION, _tweedie, ("tweedie_variance_power",)),
        *(_ranking_metric(name, name, DEFAULT_DEPTH, 1.0) for name in ("ndcg", "map", "pre")),
        Metric("cox-nloglik", False, COX, survival.cox_loss),
        Metric(
            "aft-nloglik",
            False,
            AFT,
            survival.failure_time_loss,
            ("aft_loss_distribution", "aft_loss_distribution_scale"),
        ),
        Metric("interval-regression-accuracy", True, AFT, survival.interval_accuracy),
    )
}
