"""The table of evaluation metrics, under XGBoost's names and with its values."""

import math
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np

from boostcore.common import hints
from boostcore.common.types import Floats
from boostcore.data.targets.queries import Queries
from boostcore.objectives.kernels.curves import Area
from boostcore.objectives.metrics import pointwise, ranking, survival
from boostcore.objectives.metrics.curves import area_under

# How far down a query XGBoost's ranking metrics look if their name has no @k.
DEFAULT_DEPTH = 32


@dataclass(frozen=True)
class Metric:
    """A measure of how well predictions fit their targets."""

    name: str
    higher_is_better: bool
    tasks: frozenset[str]  # The tasks of the objectives that the metric can score.
    formula: Callable[..., float] = field(repr=False, compare=False)
    options: tuple[str, ...] = ()  # The training parameters that the formula reads.
    reads_scores: bool = False  # Whether it takes the raw scores in place of the predictions.
    is_threaded: bool = False  # Whether the formula takes `threads`.

    def __call__(
        self,
        targets: np.ndarray,
        predictions: Floats,
        weights: Floats | None = None,
        queries: Queries | None = None,
        threads: int = 1,
    ) -> float:
        """Return the score, or NaN where it is undefined, as "auc" is for a class without rows.

        Targets are numbers of any type, or class codes. Predictions are on the scale of the
        response, which for two classes is the positive one's probability. Either may have several
        columns. A row of weight 0 counts as absent. Only ranking metrics need the queries.
        """
        if self.tasks != RANKING and weights is not None and not weights.all():
            kept = weights != 0
            targets, predictions, weights = targets[kept], predictions[kept], weights[kept]
        return self.of_counted_rows(targets, predictions, weights, queries, threads)

    def of_counted_rows(
        self,
        targets: np.ndarray,
        predictions: Floats,
        weights: Floats | None,
        queries: Queries | None,
        threads: int,
    ) -> float:
        """Return the score of rows among which only whole queries can have a weight of 0."""
        formula = partial(self.formula, threads=threads) if self.is_threaded else self.formula
        if self.tasks == RANKING:
            formula = partial(formula, queries=queries)
        # An infinite or undefined value speaks for itself; a warning would repeat every round.
        with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
            return formula(targets, predictions, weights)


_threaded = partial(Metric, is_threaded=True)


def get_metric(
    name: str, options: Mapping[str, Any] | None = None, depth: int | None = None
) -> Metric:
    """Look up a metric, or raise ValueError if there is no such one.

    Parameters
    ----------
    name : str
        XGBoost's name for it. "error@t" is "error" with the decision threshold t, "ndcg@k" looks
        at the top k rows of a query, and "tweedie-nloglik@p" has the variance power p.
    options : mapping, optional
        The training parameters, of which the metric takes those that it reads.
    depth : int, optional
        How far a ranking metric looks if its name does not say.
    """
    metric = _find(name, depth or DEFAULT_DEPTH)
    given = {key: options[key] for key in metric.options if key in options} if options else {}
    if name == "quantile" and given.get("quantile_alpha", ()) is None:
        raise ValueError("Metric 'quantile' needs quantile_alpha.")
    return replace(metric, formula=partial(metric.formula, **given)) if given else metric


def _find(name: str, depth: int) -> Metric:
    if found := re.fullmatch(r"(ndcg|map|pre)(?:@([1-9]\d{0,17}))?(-?)", name):
        return _ranking_metric(name, found[1], int(found[2] or depth), 0.0 if found[3] else 1.0)
    if name in METRICS:
        return METRICS[name]
    if name.startswith("error@"):
        return _threaded(name, False, BINARY, partial(pointwise.error, threshold=_number_in(name)))
    if name.startswith("tweedie-nloglik@"):
        if not 1 <= (power := _number_in(name)) < 2:
            raise ValueError(f"Metric {name!r} needs a variance power from 1 up to, but not, 2.")
        formula = partial(pointwise.tweedie_loss, tweedie_variance_power=power)
        return Metric(name, False, REGRESSION, formula)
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
    measures = {"ndcg": ranking.ndcg, "map": ranking.average_precision, "pre": ranking.precision}
    formula = partial(ranking.mean_over_queries, measures[kind], depth, if_irrelevant)
    return _threaded(name, True, RANKING, formula, ("ndcg_exp_gain",) if kind == "ndcg" else ())


REGRESSION = frozenset({"regression"})
BINARY = frozenset({"binary"})
MULTICLASS = frozenset({"multiclass"})
RANKING = frozenset({"ranking"})
COX = frozenset({"cox"})
AFT = frozenset({"aft"})
AFT_OPTIONS = ("aft_loss_distribution", "aft_loss_distribution_scale")
TWEEDIE_OPTIONS = ("tweedie_variance_power",)

METRICS = {
    metric.name: metric
    for metric in (
        # On a probability, "rmse" is the root of the Brier score.
        _threaded("rmse", False, REGRESSION | BINARY, pointwise.rmse),
        Metric("rmsle", False, REGRESSION | BINARY, pointwise.rmsle),
        _threaded("mae", False, REGRESSION | BINARY, pointwise.mae),
        Metric("mape", False, REGRESSION, pointwise.mape),
        Metric("mphe", False, REGRESSION | BINARY, pointwise.pseudo_huber, ("huber_slope",)),
        Metric("quantile", False, REGRESSION, pointwise.pinball, ("quantile_alpha",)),
        _threaded("logloss", False, BINARY, pointwise.log_loss),
        _threaded("error", False, BINARY, pointwise.error),
        _threaded("auc", True, BINARY | MULTICLASS, partial(area_under, Area.ROC)),
        _threaded("aucpr", True, BINARY | MULTICLASS, partial(area_under, Area.PRECISION_RECALL)),
        _threaded("mlogloss", False, MULTICLASS, pointwise.multiclass_log_loss),
        _threaded("merror", False, MULTICLASS, pointwise.multiclass_error),
        Metric("poisson-nloglik", False, REGRESSION, pointwise.poisson_loss),
        Metric("gamma-nloglik", False, REGRESSION, pointwise.gamma_loss),
        Metric("gamma-deviance", False, REGRESSION, pointwise.gamma_deviance),
        Metric("tweedie-nloglik", False, REGRESSION, pointwise.tweedie_loss, TWEEDIE_OPTIONS),
        *(_ranking_metric(name, name, DEFAULT_DEPTH, 1.0) for name in ("ndcg", "map", "pre")),
        Metric("cox-nloglik", False, COX, survival.cox_loss),
        Metric("aft-nloglik", False, AFT, survival.failure_time_loss, AFT_OPTIONS),
        Metric("interval-regression-accuracy", True, AFT, survival.interval_accuracy),
    )
}
