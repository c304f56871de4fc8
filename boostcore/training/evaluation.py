"""Scores on validation data after each round, and early stopping on them."""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from boostcore.data.targets.queries import Queries
from boostcore.data.targets.tables import check_same_order
from boostcore.data.targets.vectors import check_weights, match_labels
from boostcore.engine.base.matrix import Matrix
from boostcore.model.offsets import read_offsets
from boostcore.objectives.base import Floats, Objective, Targets
from boostcore.objectives.metrics.catalogue import METRICS, RANKING, Metric
from boostcore.training.custom import MetricFunction, Rows, call_metric
from boostcore.training.direction import find_direction
from boostcore.training.loop import Monitor, Run


@dataclass(frozen=True)
class ValidationSet:
    """Rows encoded by the training schema, with their labels and weights as the user gave them."""

    name: str
    matrix: Matrix
    labels: Any
    weights: Any
    base_margin: Any = None
    queries: Queries | None = None


@contextmanager
def naming_validation_set(name: str) -> Iterator[None]:
    """Make an error about a table or its labels say which validation set it is about."""
    try:
        yield
    except (TypeError, ValueError) as error:
        kind = TypeError if isinstance(error, TypeError) else ValueError
        raise kind(f"in the validation set {name!r}: {error}") from error


class Scorer:
    """The metrics of one set of rows, whose ``scores``, rows by outputs, another keeps current."""

    def __init__(
        self,
        name: str,
        targets: Targets,
        scores: Floats,
        objective: Objective,
        metrics: Sequence[Metric],
    ) -> None:
        for metric in metrics:
            if metric.tasks == RANKING and targets.queries is None and objective.task == "ranking":
                raise ValueError(
                    f"the validation set {name!r} has no queries; pass eval_qid, eval_group or "
                    "qid_val to fit, or qid to its Dataset"
                )
            check_suits(metric, objective, targets)
        self.name = name
        self.targets = targets
        self._scores = scores
        self._objective = objective
        self._metrics = metrics
        self._custom: list[tuple[MetricFunction, Rows, bool]] = []
        self._sources: dict[str, tuple[MetricFunction, Rows, bool]] = {}  # by the name of a score

    def add_custom(self, functions: Sequence[MetricFunction], rows: Rows, raw: bool) -> None:
        """Add the user's metrics, which read raw scores if ``raw``, and otherwise predictions."""
        self._custom += [(function, rows, raw) for function in functions]

    def score(self) -> dict[str, float]:
        """Return each metric's value now."""
        targets, predictions = self.targets, self._objective.response(self._scores)
        flat = predictions.ravel() if self._objective.n_outputs == 1 else predictions
        results = {
            metric.name: metric(targets.values, flat, targets.weights, targets.queries)
            for metric in self._metrics
        }
        for function, rows, raw in self._custom:
            own = rows._own(self._scores if raw else predictions)
            for name, score in call_metric(function, own, rows).items():
                results.pop(name, None)  # it replaces a built-in namesake, and still comes last
                results[name] = score
                self._sources[name] = function, rows, raw
        return results

    def is_higher_better(self, name: str) -> bool | None:
        """Tell the direction of one of the scores, or None if a function does not show its own."""
        if self._custom and not self._sources:
            self.score()
        if name not in self._sources:
            return next(it.higher_is_better for it in self._metrics if it.name == name)
        (function, rows, raw), loss = self._sources[name], self._objective
        return find_direction(function, name, rows, loss.task, loss.link, loss.n_outputs, raw)


def find_scores(
    log: dict[str, dict[str, Any]], set_name: str | None, metric_name: str | None
) -> tuple[str, str]:
    """Check the names of a recorded set and metric. None stands for the last."""
    set_name = set_name or list(log)[-1]
    if set_name not in log:
        raise ValueError(f"data_name is {set_name!r}; use one of {', '.join(log)}")
    metric_name = metric_name or list(log[set_name])[-1]
    if metric_name not in log[set_name]:
        raise ValueError(f"metric_name is {metric_name!r}; use one of {', '.join(log[set_name])}")
    return set_name, metric_name


class EarlyStopping(Monitor):
    """Stops once a recorded score has not improved for ``patience`` rounds."""

    def __init__(
        self, set_name: str, metric_name: str, patience: int, maximize: bool, min_delta: float = 0.0
    ) -> None:
        self._set_name = set_name
        self._metric_name = metric_name
        self._patience = patience
        self._sign = -1.0 if maximize else 1.0
        self._min_delta = min_delta

    def after_round(self, run: Run) -> bool:
        newest = len(run.rounds) - 1
        score = run.history[self._set_name][self._metric_name][-1]
        least_loss = math.inf if run.best_score is None else self._sign * run.best_score
        if self._sign * score < least_loss - self._min_delta:
            run.best_round, run.best_score = newest, score
        if run.best_round is not None:
            return newest - run.best_round >= self._patience
        if len(run.rounds) > min(self._patience, run.planned_rounds - 1):
            raise ValueError(
                f"{self._metric_name} on the validation set {self._set_name!r} is {score}, so "
                "early stopping cannot choose a round. Use another metric, or rows on which it is "
                "defined."
            )
        return False


def read_validation_set(
    validation: ValidationSet, objective: Objective, training_labels: Any
) -> tuple[Targets, Floats | None]:
    """Return a set's checked targets and offsets."""
    n_rows = validation.matrix.n_rows
    with naming_validation_set(validation.name):
        check_same_order(training_labels, validation.labels)
        offsets = read_offsets(validation.base_margin, n_rows, objective.n_outputs)
        return _read_targets(validation, objective), offsets


def _read_targets(validation: ValidationSet, objective: Objective) -> Targets:
    n_rows = validation.matrix.n_rows
    if objective.classes is None:
        values: Any = objective.read_labels(validation.labels, n_rows)
    else:
        values = match_labels(validation.labels, objective.classes, n_rows, "y")
    queries, given = validation.queries, validation.weights
    weights = check_weights(given, n_rows) if queries is None else queries.row_weights(given)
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
        raise ValueError(
            f"eval_metric {metric.name!r} cannot score {objective.name}; use one of {suitable}"
        )
