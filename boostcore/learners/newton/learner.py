"""One model in the making: its booster, its validation sets and its finished rounds."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import lru_cache, partial
from types import SimpleNamespace
from typing import Any

import numpy as np

from boostcore.data.dataset import Dataset
from boostcore.engine.base.matrix import Matrix
from boostcore.engine.runtime.thread_count import resolve_threads
from boostcore.learners.newton.linear_booster import LinearBooster
from boostcore.learners.newton.tree_booster import NewtonBooster
from boostcore.learners.newton.warm_start import check_continues
from boostcore.model.model import Model
from boostcore.model.offsets import read_offsets
from boostcore.objectives.base import Floats, Targets
from boostcore.training.custom import CustomLoss, LossFunction, MetricFunction, Rows
from boostcore.training.evaluation import Scorer, ValidationSet, read_validation_set
from boostcore.xgboost.translation import (
    choose_metrics,
    make_objective,
    settle_booster,
    start_scores,
)


class Fit:
    """Takes one round at a time, for whoever drives it.

    Parameters
    ----------
    options : namespace
        The checked value of each parameter.
    dataset : Dataset
    targets : Targets
        The dataset's labels, as the caller reads them. Their weights say which rows count.
    previous : Model, optional
        A model to go on from, which must have the dataset's schema.
    loss : callable, optional
        Replaces the derivatives of the objective, which still gives the start and the link.
    metrics : sequence of callable
        They are recorded after the built-in ones.
    is_fold : bool
        Whether custom functions are to see only the rows of positive weight.

    Attributes
    ----------
    scores : ndarray of shape (outputs, rows)
    others : list of (Matrix, offsets, scores)
        The validation tables that are not the training one, with their scores, rows by outputs.
    latest, best : callable
        They return the model of the last finished round, and of the one last marked as the best.
        Neither is touched by a round that is interrupted.
    """

    def __init__(
        self,
        options: SimpleNamespace,
        dataset: Dataset,
        targets: Targets,
        *,
        previous: Model | None = None,
        loss: LossFunction | None = None,
        metrics: Sequence[MetricFunction] = (),
        is_fold: bool = False,
    ) -> None:
        self.options = options = settle_booster(options)
        dataset._check_method(options.booster, options.tree_method)
        dataset._schema.check_settled()
        self.dataset, self.previous = dataset, previous
        self.objective = objective = make_objective(options, targets)
        self.first_round = 0 if previous is None else previous.n_rounds
        self._threads = resolve_threads(options.n_jobs)
        self._custom_metrics, self._has_custom_loss = metrics, loss is not None
        self._is_fold = is_fold
        self.metrics = choose_metrics(options, objective)
        self.scorers: list[Scorer] = []
        self.others: list[tuple[Matrix, Floats | None, Floats]] = []

        self.offsets = read_offsets(dataset._base_margin, dataset.n_rows, objective.n_outputs)
        self.start = start_scores(options, objective, previous, self.offsets is not None)
        self.scores = self._starting(dataset.n_rows, self.offsets, "F").T
        derivatives = None
        if loss is not None:
            if options.scale_pos_weight != 1:
                raise ValueError("scale_pos_weight has no effect on a custom objective")
            derivatives = CustomLoss(loss, self._rows(targets, self.offsets))
        common = options, dataset, objective, self.start, self.scores, self._threads, derivatives
        self.booster = (
            LinearBooster(*common, targets.weights)
            if options.booster == "gblinear"
            else NewtonBooster(*common)
        )
        if previous is not None:
            check_continues(previous, objective, self.booster.round_shape)
            self.booster.adopt(previous)
            self.scores[:] = self._scores_so_far(dataset._matrix, self.offsets).T
        self._assemble = self._make_assembler()
        self.latest = self.best = self._snapshot()

    def watch(self, validation: ValidationSet) -> None:
        """Score a validation set after each round."""
        targets, offsets = read_validation_set(validation, self.objective, self.dataset._label)
        if (offsets is None) != (self.offsets is None):
            raise ValueError(
                f"of the training rows and the validation set {validation.name!r}, only one has a "
                "base_margin, so its scores would be off by the offsets. Give both their own: pass "
                "base_margin_eval_set or base_margin_val to fit, or base_margin to each Dataset."
            )
        if validation.matrix is self.dataset._matrix and _are_equal(offsets, self.offsets):
            scores = self.scores.T
        else:
            matrix = validation.matrix.by_rows()
            scores = self._scores_so_far(matrix, offsets)
            self.others.append((matrix, offsets, scores))
        self._add_scorer(validation.name, targets, offsets, scores)

    def watch_own_rows(self, name: str, targets: Targets) -> None:
        """Score the dataset's own rows, under other weights, after each round."""
        values = self.objective.checked_values(targets.values, "y")
        self._add_scorer(name, replace(targets, values=values), self.offsets, self.scores.T)

    def step(self, number: int, rate: float) -> dict[str, dict[str, float]]:
        """Take the round that follows ``number`` others of this fit, and return its metrics."""
        self.booster.step(self.first_round + number, rate)
        for matrix, offsets, scores in self.others:
            self.booster.rescore(matrix, offsets, scores)
        return {scorer.name: scorer.score() for scorer in self.scorers}

    def is_higher_better(self, set_name: str, metric_name: str) -> bool | None:
        """Tell the direction of a validation set's score, or None if it does not show."""
        return next(it for it in self.scorers if it.name == set_name).is_higher_better(metric_name)

    def finish_round(self) -> None:
        """Make the newest round part of `latest`."""
        self.latest = self._snapshot()

    def _snapshot(self) -> Callable[[], Model]:
        return partial(self._assemble, self.booster.snapshot())

    def _make_assembler(self) -> Callable[[Callable[[], dict[str, Any]]], Model]:
        """Return a function from a booster's snapshot to its model. It keeps the last two."""
        fixed: dict[str, Any] = {
            "schema": self.dataset._schema,
            "link": self.objective.link,
            "objective": self.objective.name,
            "classes": self.objective.classes,
            "replaced_score": self._replaced_score(),
            "expects_offsets": self.offsets is not None
            or (self.previous is not None and self.previous._expects_offsets),
        }
        return lru_cache(maxsize=2)(lambda parts: Model(**fixed, **parts()))

    def _replaced_score(self) -> Floats | None:
        """Return what offsets replace, if the model expects them: exports must keep that apart."""
        if self.previous is not None and self.previous._replaced_score is not None:
            return self.previous._replaced_score
        return None if self.offsets is None or self.options.booster == "gblinear" else self.start

    def _starting(self, n_rows: int, offsets: Floats | None, order: Any = "C") -> Floats:
        scores = np.empty((n_rows, len(self.start)), order=order)
        scores[:] = self.start if offsets is None else offsets
        return scores

    def _scores_so_far(self, matrix: Matrix, offsets: Floats | None) -> Floats:
        if self.previous is None:
            return self._starting(matrix.n_rows, offsets)
        return self.previous._scores(matrix.by_rows(), self._threads, None, offsets)

    def _rows(self, targets: Targets, offsets: Floats | None) -> Rows:
        kept = targets.weights > 0 if self._is_fold and targets.weights is not None else None
        return Rows(targets, offsets, self.dataset.n_features, kept)

    def _add_scorer(
        self, name: str, targets: Targets, offsets: Floats | None, scores: Floats
    ) -> None:
        if not self.metrics and not self._custom_metrics:
            raise ValueError(
                "disable_default_eval_metric leaves no metric for the validation data; name one"
            )
        scorer = Scorer(name, targets, scores, self.objective, self.metrics)
        scorer.add_custom(self._custom_metrics, self._rows(targets, offsets), self._has_custom_loss)
        self.scorers.append(scorer)


def _are_equal(first: Floats | None, second: Floats | None) -> bool:
    return first is second if first is None or second is None else np.array_equal(first, second)
