"""Metrics under objectives that they were not made for, as XGBoost allows.

A ranking metric takes rows without queries as one query. An area under a curve is the mean over
the queries, where there are any. Every other metric of one number reads any prediction of one.
"""

import math
from dataclasses import dataclass, replace

import numpy as np

from boostcore.common.types import Floats
from boostcore.data.targets.queries import Queries, one_query
from boostcore.objectives.kernels.curves import Area
from boostcore.objectives.kernels.query_curves import measure_queries
from boostcore.objectives.metrics.catalogue import RANKING, Metric
from boostcore.objectives.metrics.pointwise import as_floats

ONE_NUMBER = frozenset({"regression", "binary", "ranking"})
AREAS = {"auc": Area.ORDERED_PAIRS, "aucpr": Area.PRECISION_RECALL}  # as measured by query


def for_any_objective(metric: Metric, task: str) -> Metric:
    """Return a metric that also scores this task's predictions, if XGBoost's does."""
    if task not in ONE_NUMBER or not metric.tasks & ONE_NUMBER:
        return metric
    if metric.tasks == RANKING or metric.name in AREAS:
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
        threads: int = 1,
    ) -> float:
        if self.name in AREAS and (queries is None or targets.ndim > 1):
            return super().__call__(targets, predictions, weights, None, threads)
        return self.of_counted_rows(targets, predictions, weights, queries, threads)

    def of_counted_rows(
        self,
        targets: np.ndarray,
        predictions: Floats,
        weights: Floats | None,
        queries: Queries | None,
        threads: int,
    ) -> float:
        if self.name not in AREAS:
            if targets.ndim > 1:
                raise ValueError(f"{self.name} cannot score several columns of targets")
            if queries is None:
                queries, weights = one_query(len(targets)), None
            with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
                return self.formula(targets, predictions, weights, queries=queries, threads=threads)
        if queries is None or targets.ndim > 1:
            return super().of_counted_rows(targets, predictions, weights, None, threads)
        rows = as_floats(targets), as_floats(predictions)
        values = measure_queries(AREAS[self.name], queries, *rows, threads)
        shares = np.ones(len(queries)) if weights is None else queries.firsts(weights)
        counted = ~np.isnan(values) & (shares > 0)
        if not counted.any():
            return math.nan
        return float(np.average(values[counted], weights=shares[counted]))
