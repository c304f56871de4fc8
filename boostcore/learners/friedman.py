"""First-order boosting: a tree fits the negative gradient, and a line search sets its leaves.

Friedman, "Greedy Function Approximation: A Gradient Boosting Machine", 2001.
"""

import math
from dataclasses import dataclass, field, replace

import numpy as np

from boostcore.common.types import Floats, Mask
from boostcore.data.schema import Schema
from boostcore.data.training_data import TrainingData
from boostcore.engine.base.sampling import derive_key, uniform
from boostcore.engine.base.trees import Trees
from boostcore.engine.leaves.line_search import LineSearch
from boostcore.learners import FEATURE_DRAWS, ROW_DRAWS
from boostcore.learners.cart import CartSettings
from boostcore.learners.leaf_tallies import LeafTallies
from boostcore.model.ensemble import Ensemble
from boostcore.objectives.base import Objective
from boostcore.objectives.losses.friedman import FriedmanObjective
from boostcore.training.loop import Learner, RoundScores

# The roles that a row can have in a round.
IN_BAG, OUT_OF_BAG, HELD_OUT, N_ROLES = range(4)


@dataclass(frozen=True)
class FriedmanSettings:
    """One fit of first-order boosting."""

    cart: CartSettings
    seed: int
    row_share: float  # The share of the training rows in each round's bag.
    held_out: Mask | None  # The rows that only validate.


@dataclass
class LossHistory:
    """The mean loss after each round, by the role of the rows. It is NaN where there were none."""

    in_bag: list[float] = field(default_factory=list)
    out_of_bag: list[float] = field(default_factory=list)
    held_out: list[float] = field(default_factory=list)
    improvement: list[float] = field(default_factory=list)  # The fall in the out-of-bag loss.


class FriedmanLearner(Learner):
    """Adds rounds to the model ``start``, and their losses to ``history``.

    Every row is scored, whether or not it trains, so held-out rows need no table of their own. The
    draws depend on the length of the history, so a fit that is resumed equals one long fit.

    Attributes
    ----------
    scores : ndarray of shape (outputs, rows)
    bag : ndarray of bool, or None
        The rows that the last round trained on. None is all.
    tallies : LeafTallies
        Those of the new trees, whose targets are the negative gradients.
    """

    def __init__(
        self,
        settings: FriedmanSettings,
        objective: FriedmanObjective,
        data: TrainingData,
        start: Ensemble,
        history: LossHistory,
    ) -> None:
        self._settings, self.objective, self._start = settings, objective, start
        self.history, self.first_round, self.bag = history, len(history.in_bag), objective.training
        cart, threads = settings.cart, settings.cart.threads
        self.scores = np.ascontiguousarray(start.scores(data.matrix, threads).T)
        self._trees = [start.trees]
        self._leaves, self.tallies = np.empty(self.scores.shape, np.int32), LeafTallies(threads)
        self._row_key = derive_key(settings.seed, ROW_DRAWS)
        self._feature_key = derive_key(settings.seed, FEATURE_DRAWS)

        self._roles, self._used_rows = np.zeros(data.n_rows, np.int32), data.used_rows
        if settings.held_out is not None:
            self._roles[settings.held_out] = HELD_OUT
        self._by_role = LineSearch(data.n_rows, threads)  # It sums by role as it would by leaf.
        self._assign_roles()
        self._training = slice(None) if self.bag is None else np.flatnonzero(self.bag)
        self._n_training = len(self._roles[self._training])
        self._bag_size = max(1, int(settings.row_share * self._n_training))
        # Limits that are shares of a bag's weight use its expected weight, the same in every round.
        bag_weight = self._role_weights[IN_BAG] / self._n_training * self._bag_size
        self._builder = cart.builder(data, bag_weight)

    def step(self, number: int, rate: float) -> RoundScores:
        objective, scores, history = self.objective, self.scores, self.history
        number += self.first_round
        derivatives = objective.derivatives(scores, self._settings.cart.threads)
        before = history.out_of_bag[-1] if number else math.nan
        if self._settings.row_share < 1:
            self._draw_bag(derive_key(self._row_key, number))
            before = self._mean_losses()[OUT_OF_BAG] if math.isnan(before) else before
        trees = self._builder.grow(
            *derivatives,
            count=len(scores),
            key=self._feature_key,
            first_tree=number * len(scores),
            active=self.bag,
            leaves=self._leaves,
        )
        # The leaves hold their means only until the line search.
        self.tallies.add(trees, self._leaves, *derivatives, self.bag)
        objective.search_leaves(trees, self._leaves, scores, self.bag, rate, moved=scores)
        self._trees.append(trees)
        means = self._mean_losses()
        history.in_bag.append(means[IN_BAG])
        history.out_of_bag.append(means[OUT_OF_BAG])
        history.held_out.append(means[HELD_OUT])
        history.improvement.append(before - means[OUT_OF_BAG])
        return {}

    def latest(self) -> Ensemble:
        # A monitor asks in every round, so what has been joined once stays one part.
        self._trees = [Trees.join(self._trees)]
        return replace(self._start, trees=self._trees[0], objective=self.objective.name)

    def _draw_bag(self, key: int) -> None:
        """Take the training rows of the smallest draws, so that every bag has the same size."""
        draws = uniform(self._n_training, key)
        chosen = draws <= np.partition(draws, self._bag_size - 1)[self._bag_size - 1]
        self.bag = np.zeros(len(self._roles), np.bool_)
        self.bag[self._training] = chosen
        self._roles[self._training] = ~chosen
        self._assign_roles()

    def _assign_roles(self) -> None:
        self._by_role.assign(self._roles, N_ROLES, self._used_rows)
        self._role_weights = self._by_role.sums(self.objective.masses).tolist()

    def _mean_losses(self) -> list[float]:
        sums = self._by_role.sums(self.objective.row_losses(self.scores, self.objective.weights))
        pairs = zip(sums.tolist(), self._role_weights, strict=True)
        return [total / weight if weight else math.nan for total, weight in pairs]


def make_start(objective: Objective, schema: Schema, base_score: Floats) -> Ensemble:
    """Return a model without trees, on the objective's scale."""
    return Ensemble(
        schema=schema,
        trees=Trees.empty(),
        base_score=base_score,
        link=objective.link,
        objective=objective.name,
        trees_per_round=objective.n_outputs,
        classes=objective.classes,
    )
