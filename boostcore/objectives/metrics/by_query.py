"""Metrics under objectives that they were not made for, as XGBoost allows.

A ranking metric takes rows without queries as one query. An area under a curve is the mean over
the queries, where there are any. Every other metric of one number reads any prediction of one.
"""

import math
from dataclasses import dataclass, replace

import numpy as np

from boostcore.common.types import Floats
from boostcore.data.targets.queries import Queries, one_query
from boostcore.objectives.metrics.catalogue import RANKING, Metric
from boostcore.objectives.metrics.curves import area_under, precision_recall_area

ONE_NUMBER = frozenset({"regression", "binary", "ranking"})


def for_any_objective(metric: Metric, task: str) -> Metric:
    """Return a metric that also scores this task's predictions, if XGBoost's does."""
    if task not in ONE_NUMBER or not metric.tasks & ONE_NUMBER:
        return metric
    if metric.tasks == RANKING or metric.name in ("auc", "aucpr"):
        return metric if metric.tasks == {task} else QueryMetric(**vars(metric)).widened()
    # The log loss and the error rate of targets outside 0 to 1 would mean nothing.
    if task == "regression" and "regression" not in metric.tasks:
        return metric
    return replace(metric, tasks=ONE_NUMBER)


@dataclass(frozen=True)
class QueryMetric(Metric):
    """A metric that goes by queries if the rows have them."""

    def widened(self) -> "QueryMetric":
        """Return it for all objectives of one number."""
        return replace(self, tasks=ONE_NUMBER)

    def __call__(
        self,
        targets: np.ndarray,
        predictions: Floats,
        weights: Floats | None = None,
        queries: Queries | None = None,
    ) -> float:
        if self.name not in ("auc", "aucpr"):
            if targets.ndim > 1:
                raise ValueError(f"{self.name} cannot score several columns of targets")
            if queries is None:
                queries, weights = one_query(len(targets)), None
            with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
                return self.formula(targets, predictions, weights, queries=queries)
        if queries is None or targets.ndim > 1:
            if not 0 <= targets.min() <= targets.max() <= 1:
                raise ValueError(f"eval_metric {self.name!r} cannot score targets outside 0 to 1")
            return super().__call__(targets, predictions, weights)
        per_query = _ordered_shares if self.name == "auc" else _precision_recall_areas
        values = per_query(queries, targets, predictions)
        shares = np.ones(len(queries)) if weights is None else queries.firsts(weights)
        counted = ~np.isnan(values) & (shares > 0)
        if not counted.any():
            return math.nan
        return float(np.average(values[counted], weights=shares[counted]))


def _ordered_shares(queries: Queries, labels: np.ndarray, scores: Floats) -> Floats:
    """Return the share of each query's unequal pairs that are in order. A tie counts half."""
    order = np.lexsort((scores, queries.numbers))
    numbers, labels, scores = queries.numbers[order], labels[order], scores[order]
    opens_tie = np.append(True, (numbers[1:] != numbers[:-1]) | (scores[1:] != scores[:-1]))
    bounds, ties = np.append(np.flatnonzero(opens_tie), len(order)), np.cumsum(opens_tie) - 1
    ordered, pairs = np.zeros((2, len(queries)))
    for grade in np.unique(labels)[1:]:
        worse_before = np.append(0, np.cumsum(labels < grade))
        own = np.flatnonzero(labels == grade)
        query, tie = numbers[own], ties[own]
        first, last = worse_before[queries.starts[query]], worse_before[queries.starts[query + 1]]
        beaten = (worse_before[bounds[tie]] + worse_before[bounds[tie + 1]]) / 2 - first
        ordered += np.bincount(query, beaten, len(queries))
        pairs += np.bincount(query, last - first, len(queries))
    return np.divide(ordered, pairs, out=np.full(len(pairs), math.nan), where=pairs > 0)


def _precision_recall_areas(queries: Queries, labels: np.ndarray, scores: Floats) -> Floats:
    with np.errstate(divide="ignore", invalid="ignore"):
        areas = [
            area_under(precision_recall_area, labels[own] > 0, scores[own], None)
            for own in np.split(queries.rows, queries.starts[1:-1])
        ]
    return np.array(areas)
