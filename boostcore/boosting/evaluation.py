"""Scores on validation data after each round, and early stopping on them."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from boostcore.boosting.rounds import Monitor, Run
from boostcore.data.dataset import Dataset
from boostcore.data.targets import check_targets, check_weights, match_labels
from boostcore.engine.matrix import Matrix
from boostcore.engine.predictor import Predictor
from boostcore.objectives.metrics import METRICS, Metric
from boostcore.objectives.objective import Floats, Objective, Targets


@dataclass(frozen=True)
class ValidationSet:
    """Rows encoded by the training schema, with their labels and weights as the user gave them."""

    name: str
    matrix: Matrix
    labels: Any
    weights: Any


@contextmanager
def naming_validation_set(name: str) -> Iterator[None]:
    """Make an error about a table or its labels say which validation set it is about."""
    try:
        yield
    except (TypeError, ValueError) as error:
        kind = TypeError if isinstance(error, TypeError) else ValueError
        raise kind(f"in the validation set {name!r}: {error}") from error


class Evaluation(Monitor):
    """Records the metrics of one validation set.

    Parameters
    ----------
    validation : ValidationSet
    metrics : sequence of Metric
    dataset : Dataset
        The training rows.
    objective : Objective
    training_scores : ndarray of shape (outputs, rows)
        The array that training updates. It must still hold the start values.
    threads : int
    rescore : callable, optional
        Brings a matrix's scores, rows by outputs, up to date. By default the newest round's trees
        are added.
    """

    def __init__(
        self,
        validation: ValidationSet,
        metrics: Sequence[Metric],
        dataset: Dataset,
        objective: Objective,
        training_scores: Floats,
        threads: int,
        rescore: Callable[[Run, Matrix, Floats], None] | None = None,
    ) -> None:
        with naming_validation_set(validation.name):
            self._targets = _read_targets(validation, objective)
        for metric in metrics:
            _check_suits(metric, objective, self._targets)
        self._name = validation.name
        self._metrics = metrics
        self._objective = objective
        self._category_counts = dataset._schema.category_counts
        self._threads = threads
        self._matrix: Matrix | None = None
        self._rescore = rescore
        if validation.matrix is dataset._matrix and rescore is None:
            self._scores = training_scores.T
        else:
            self._matrix = validation.matrix.by_rows()
            self._scores = training_scores.T[:1].repeat(self._matrix.n_rows, axis=0)

    def after_round(self, run: Run) -> bool:
        n_outputs, targets = self._objective.n_outputs, self._targets
        if self._matrix is not None:
            (self._rescore or self._add_trees)(run, self._matrix, self._scores)
        predictions = self._objective.response(self._scores)
        if n_outputs == 1:
            predictions = predictions.ravel()
        history = run.history.setdefault(self._name, {})
        for metric in self._metrics:
            score = metric(targets.values, predictions, targets.weights)
            history.setdefault(metric.name, []).append(score)
        return False

    def _add_trees(self, run: Run, matrix: Matrix, scores: Floats) -> None:
        predictor = Predictor(run.rounds[-1], self._objective.n_outputs, self._category_counts)
        predictor.add_scores(matrix, scores, self._threads)


class EarlyStopping(Monitor):
    """Stops once a recorded score has not improved for ``patience`` rounds."""

    def __init__(self, set_name: str, metric_name: str, patience: int, maximize: bool) -> None:
        self._set_name = set_name
        self._metric_name = metric_name
        self._patience = patience
        self._sign = -1.0 if maximize else 1.0
        self._least_loss = math.inf

    def after_round(self, run: Run) -> bool:
        newest = len(run.rounds) - 1
        score = run.history[self._set_name][self._metric_name][-1]
        if self._sign * score < self._least_loss:
            self._least_loss = self._sign * score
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


def _read_targets(validation: ValidationSet, objective: Objective) -> Targets:
    n_rows = validation.matrix.n_rows
    if objective.classes is None:
        values: Any = check_targets(validation.labels, n_rows)
    else:
        values = match_labels(validation.labels, objective.classes, n_rows, "y")
    weights = check_weights(validation.weights, n_rows)
    return Targets(objective.checked_values(values, "y"), weights, objective.classes)


def _check_suits(metric: Metric, objective: Objective, targets: Targets) -> None:
    tasks = {objective.task}
    if objective.task == "regression" and 0 <= targets.values.min() <= targets.values.max() <= 1:
        tasks.add("binary")
    if not tasks & metric.tasks:
        suitable = ", ".join(name for name, other in METRICS.items() if tasks & other.tasks)
        raise ValueError(
            f"eval_metric {metric.name!r} cannot score {objective.name}; use one of {suitable}"
        )
