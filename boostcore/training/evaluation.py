"""Scores on validation data after each round."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from boostcore.common.messages import SettingError, naming
from boostcore.common.types import Floats
from boostcore.data.source import Source
from boostcore.data.targets.queries import Queries
from boostcore.data.targets.tables import check_same_order, read_offsets
from boostcore.data.targets.vectors import check_weights, match_labels
from boostcore.engine.base.matrix import Matrix
from boostcore.model.links import logit_scale
from boostcore.objectives.base import Objective, Targets
from boostcore.objectives.kernels.metric_terms import Link, respond
from boostcore.objectives.metrics.catalogue import METRICS, RANKING, Metric
from boostcore.objectives.metrics.pointwise import as_floats
from boostcore.training.custom import CustomData, MetricFunction, call_metric
from boostcore.training.direction import find_direction

_COMPILED_LINKS = {"exp": Link.EXPONENTIAL, "softmax": Link.SOFTMAX}


@dataclass(frozen=True)
class ValidationSet:
    """Rows encoded by the training schema, with their labels and weights as the user gave them.

    ``features`` is the training rows' own source where the set has the very same table.
    """

    name: str
    features: Matrix | Source
    labels: Any
    weights: Any
    base_margin: Any = None
    queries: Queries | None = None


class Scorer:
    """The metrics of one set of rows, whose ``scores``, rows by outputs, another keeps current."""

    def __init__(
        self,
        name: str,
        targets: Targets,
        scores: Floats,
        objective: Objective,
        metrics: Sequence[Metric],
        threads: int = 1,
    ) -> None:
        for metric in metrics:
            if metric.tasks == RANKING and targets.queries is None and objective.task == "ranking":
                raise SettingError(f"the validation set {name!r} has no queries; pass `queries`")
            check_suits(metric, objective, targets)
        self.name = name
        self.targets = targets
        self.scores = scores
        self._objective = objective
        self._metrics = metrics
        self._threads = threads
        # What depends on the targets alone is done once. Rows of weight 0 are left out, except
        # among queries, where a metric decides that for itself.
        self._values, self._weights, self._rows = as_floats(targets.values), targets.weights, None
        if targets.weights is not None and targets.queries is None and not targets.weights.all():
            self._rows = np.flatnonzero(targets.weights).astype(np.int64, copy=False)
            self._values, self._weights = self._values[self._rows], targets.weights[self._rows]
        self._custom: list[tuple[MetricFunction, CustomData, bool]] = []
        self._sources: dict[
            str, tuple[MetricFunction, CustomData, bool]
        ] = {}  # by the name of a score

    def add_custom(self, functions: Sequence[MetricFunction], rows: CustomData, raw: bool) -> None:
        """Add the user's metrics, which read raw scores if ``raw``, and otherwise predictions."""
        self._custom += [(function, rows, raw) for function in functions]

    def score(self) -> dict[str, float]:
        """Return each metric's value now."""
        kinds = {metric.reads_scores for metric in self._metrics}
        inputs = {is_raw: self._counted(is_raw) for is_raw in kinds}
        queries = self.targets.queries
        results = {
            metric.name: (metric.of_counted_rows if queries is None else metric)(
                self._values, inputs[metric.reads_scores], self._weights, queries, self._threads
            )
            for metric in self._metrics
        }
        for function, rows, raw in self._custom:
            own = rows.own_part(self.scores if raw else self._objective.response(self.scores))
            for name, score in call_metric(function, own, rows).items():
                results.pop(name, None)  # it replaces a built-in namesake, and still comes last
                results[name] = score
                self._sources[name] = function, rows, raw
        return results

    def _counted(self, is_raw: bool) -> Floats:
        """Return the raw scores or the predictions of the rows that count."""
        link, values = self._objective.link, self.scores
        scale = logit_scale(link)
        compiled = Link.LOGISTIC if scale else _COMPILED_LINKS.get(link)
        if compiled is not None and not is_raw:
            values = respond(compiled, scale or 1.0, values, self._rows, self._threads)
        else:
            if self._rows is not None:
                values = respond(Link.IDENTITY, 1.0, values, self._rows, self._threads)
            values = values if is_raw else self._objective.response(values)
        return values.ravel() if self._objective.n_outputs == 1 else values

    def is_higher_better(self, name: str) -> bool | None:
        """Tell the direction of one of the scores, or None if a function does not show its own."""
        if self._custom and not self._sources:
            self.score()
        if name not in self._sources:
            return next(it.higher_is_better for it in self._metrics if it.name == name)
        (function, rows, raw), loss = self._sources[name], self._objective
        return find_direction(function, name, rows, loss.task, loss.link, loss.n_outputs, raw)


def read_validation_set(
    validation: ValidationSet, objective: Objective, training_labels: Any
) -> tuple[Targets, Floats | None]:
    """Return a set's checked targets and offsets."""
    n_rows = validation.features.n_rows
    with naming(f"the validation set {validation.name!r}"):
        check_same_order(training_labels, validation.labels)
        offsets = read_offsets(validation.base_margin, n_rows, objective.n_outputs)
        return _read_targets(validation, objective), offsets


def _read_targets(validation: ValidationSet, objective: Objective) -> Targets:
    n_rows = validation.features.n_rows
    if objective.classes is None:
        values: Any = objective.read_labels(validation.labels, n_rows)
    else:
        values = match_labels(validation.labels, objective.classes, n_rows, "y")
    queries, given = validation.queries, validation.weights
    if queries is None or objective.weighs_rows:
        weights = check_weights(given, n_rows)
    else:
        weights = queries.row_weights(given)
    return Targets(objective.checked_values(values, "y"), weights, objective.classes, queries)


def check_suits(metric: Metric, objective: Objective, targets: Targets) -> None:
    """Refuse a built-in metric that cannot score this objective's predictions of these targets."""
    tasks = {objective.task}
    if objective.task == "regression" and 0 <= targets.values.min() <= targets.values.max() <= 1:
        tasks.add("binary")
    if (
        targets.queries is not None
        and objective.n_outputs == 1
        and tasks <= {"regression", "binary"}
    ):
        tasks.add("ranking")
    if not tasks & metric.tasks:
        suitable = ", ".join(name for name, other in METRICS.items() if tasks & other.tasks)
        raise SettingError(
            f"`metrics` {metric.name!r} cannot score {objective.name}; use one of {suitable}"
        )
