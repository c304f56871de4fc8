"""Second-order boosting: each round takes a regularised Newton step on the loss.

Chen and Guestrin, "XGBoost: A Scalable Tree Boosting System", 2016.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import lru_cache, partial
from typing import Any

import numpy as np

from boostcore.common.messages import SettingError
from boostcore.common.types import Floats
from boostcore.data.targets.tables import read_offsets
from boostcore.data.training_data import TrainingData
from boostcore.engine.base.matrix import Matrix
from boostcore.engine.grow.settings import TreeSettings
from boostcore.learners.newton.kept_scores import kept_scores_of
from boostcore.learners.newton.linear_booster import LinearBooster
from boostcore.learners.newton.refresh import RefreshBooster
from boostcore.learners.newton.settings import (
    LinearBoosterSettings,
    NewtonSettings,
    RefreshSettings,
)
from boostcore.learners.newton.tree_booster import TreeBooster
from boostcore.learners.newton.warm_start import check_continues
from boostcore.model.card.card import BLANK, Card
from boostcore.model.ensemble import Ensemble
from boostcore.objectives.base import Objective, Targets
from boostcore.training.custom import CustomData, CustomLoss
from boostcore.training.evaluation import Scorer, ValidationSet, read_validation_set
from boostcore.training.loop import Learner, RoundScores


class NewtonLearner(Learner):
    """One model in the making: its booster, its validation sets and its finished rounds.

    Parameters
    ----------
    settings : NewtonSettings
    objective : Objective
        The loss on ``targets``.
    data : TrainingData
    targets : Targets
        The labels of the data, as the face reads them. Their weights say which rows count.
    previous : Ensemble, optional
        A model to go on from, which must have the schema of the data.
    is_fold : bool
        Whether custom functions are to see only the rows of positive weight.

    Attributes
    ----------
    scores : ndarray of shape (outputs, rows)
    others : list of (Matrix, offsets, scores)
        The validation tables that are not the training one, with their scores, rows by outputs.
    best : callable
        It returns the model that early stopping has chosen.
    """

    def __init__(
        self,
        settings: NewtonSettings,
        objective: Objective,
        data: TrainingData,
        targets: Targets,
        previous: Ensemble | None = None,
        is_fold: bool = False,
    ) -> None:
        self.settings, self.objective, self.data = settings, objective, data
        self.previous, self._is_fold = previous, is_fold
        self.first_round = 0 if previous is None else previous.n_rounds
        self.scorers: list[Scorer] = []
        self.others: list[tuple[Matrix, Floats | None, Floats]] = []
        self.offsets = read_offsets(data.base_margin, data.n_rows, objective.n_outputs)
        self.scores = self._starting(data.n_rows, self.offsets, "F").T
        derivatives = None
        if settings.custom_loss is not None:
            derivatives = CustomLoss(settings.custom_loss, self._custom_data(targets, self.offsets))
        common = settings, data, objective, self.scores, derivatives
        self.booster: TreeBooster | LinearBooster | RefreshBooster
        if isinstance(settings.booster, LinearBoosterSettings):
            self.booster = LinearBooster(*common, targets.weights)
        elif isinstance(settings.booster, RefreshSettings):
            self.booster = RefreshBooster(*common)
        else:
            self.booster = TreeBooster(*common)
        if previous is not None:
            check_continues(previous, objective, self.booster.round_shape)
            self.booster.adopt(previous)
            kept, matrix = kept_scores_of(data.source), data.source.by_rows()
            self.scores[:] = kept.scores(previous, matrix, settings.threads, self.offsets).T
        self.attach(BLANK)

    def attach(self, card: Card) -> None:
        """Give this card to every model of the fit. This comes before the first round."""
        self._assemble = self._make_assembler(card)
        self._latest = self.best = self._snapshot()

    def watch(self, validation: ValidationSet) -> None:
        """Score a validation set after each round."""
        targets, offsets = read_validation_set(validation, self.objective, self.data.label)
        if (offsets is None) != (self.offsets is None):
            raise SettingError(
                f"of the training rows and the validation set {validation.name!r}, only one has a "
                "`offsets`, so its scores would be off by the offsets. Give both their own: pass "
                "`validation_offsets`."
            )
        if validation.features is self.data.source and _are_equal(offsets, self.offsets):
            scores = self.scores.T
        else:
            matrix = validation.features.by_rows()
            scores = self._scores_so_far(matrix, offsets)
            self.others.append((matrix, offsets, scores))
        self._add_scorer(validation.name, targets, offsets, scores)

    def watch_own_rows(self, name: str, targets: Targets) -> None:
        """Score the dataset's own rows, under other weights, after each round."""
        values = self.objective.checked_values(targets.values, "y")
        self._add_scorer(name, replace(targets, values=values), self.offsets, self.scores.T)

    def step(self, number: int, rate: float) -> RoundScores:
        self.booster.step(self.first_round + number, rate)
        for matrix, offsets, scores in self.others:
            self.booster.rescore(matrix, offsets, scores)
        return {scorer.name: scorer.score() for scorer in self.scorers}

    def take_rounds(self, number: int, most: int, rate: float) -> int:
        if self.scorers or not isinstance(self.booster, TreeBooster):
            return 0
        return self.booster.take_rounds(self.first_round + number, most, rate)

    def finish_round(self) -> None:
        self._latest = self._snapshot()

    def latest(self) -> Ensemble:
        return self._latest()

    def keep_as_best(self) -> None:
        self.best = self._latest

    def is_higher_better(self, set_name: str, metric_name: str) -> bool | None:
        return next(it for it in self.scorers if it.name == set_name).is_higher_better(metric_name)

    @property
    def start_response(self) -> Floats:
        """The start on the scale on which a user would give it."""
        return self.objective.to_base_score(self.settings.start.copy())

    @property
    def total_weight(self) -> float:
        """That of the training rows."""
        return self.booster.total_weight

    def can_split(self, tree: TreeSettings) -> bool:
        """Tell whether a root would split now, under other settings."""
        return isinstance(self.booster, TreeBooster) and self.booster.can_split(tree)

    def _snapshot(self) -> Callable[[], Ensemble]:
        return partial(self._assemble, self.booster.snapshot())

    def _make_assembler(self, card: Card) -> Callable[[Callable[[], dict[str, Any]]], Ensemble]:
        """Return a function from a booster's snapshot to its model. It keeps the last two."""
        fixed: dict[str, Any] = {
            "card": card,
            "schema": self.data.schema,
            "link": self.objective.link,
            "objective": self.objective.name,
            "classes": self.objective.classes,
            "replaced_score": self._replaced_score(),
            "expects_offsets": self.offsets is not None
            or (self.previous is not None and self.previous.expects_offsets),
        }
        return lru_cache(maxsize=2)(lambda parts: Ensemble(**fixed, **parts()))

    def _replaced_score(self) -> Floats | None:
        """Return what offsets replace, if the model expects them: exports must keep that apart."""
        if self.previous is not None and self.previous.replaced_score is not None:
            return self.previous.replaced_score
        is_linear = isinstance(self.booster, LinearBooster)
        return None if self.offsets is None or is_linear else self.settings.start

    def _starting(self, n_rows: int, offsets: Floats | None, order: Any = "C") -> Floats:
        scores = np.empty((n_rows, len(self.settings.start)), order=order)
        scores[:] = self.settings.start if offsets is None else offsets
        return scores

    def _scores_so_far(self, matrix: Matrix, offsets: Floats | None) -> Floats:
        if self.previous is None:
            return self._starting(matrix.n_rows, offsets)
        return self.previous.scores(matrix, self.settings.threads, None, offsets)

    def _custom_data(self, targets: Targets, offsets: Floats | None) -> CustomData:
        kept = targets.weights > 0 if self._is_fold and targets.weights is not None else None
        return CustomData(targets, offsets, self.data.n_features, kept)

    def _add_scorer(
        self, name: str, targets: Targets, offsets: Floats | None, scores: Floats
    ) -> None:
        settings = self.settings
        if not settings.metrics and not settings.custom_metrics:
            raise SettingError("`no_metrics` leaves no metric for the validation data; name one")
        scorer = Scorer(name, targets, scores, self.objective, settings.metrics, settings.threads)
        reads_raw_scores = settings.custom_loss is not None
        rows = self._custom_data(targets, offsets)
        scorer.add_custom(settings.custom_metrics, rows, reads_raw_scores)
        self.scorers.append(scorer)
        self.has_validation = True


def _are_equal(first: Floats | None, second: Floats | None) -> bool:
    return first is second if first is None or second is None else np.array_equal(first, second)
