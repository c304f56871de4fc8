"""First-order boosting: a tree fits the negative gradient, and a line search sets its leaves.

Friedman, "Greedy Function Approximation: A Gradient Boosting Machine", 2001.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import count
from types import SimpleNamespace

import numpy as np
from numpy.typing import NDArray

from boostcore.common.types import Mask
from boostcore.data.schema import Schema
from boostcore.data.training_data import TrainingData
from boostcore.engine.base.sampling import derive_key, uniform
from boostcore.engine.base.trees import Trees
from boostcore.model.ensemble import Ensemble
from boostcore.objectives.losses.friedman import Loss
from boostcore.sklearn.tree_parameters import tree_builder, tree_settings

# The independent streams of draws that a seed gives.
ROW_DRAWS, FEATURE_DRAWS = 0, 1
# What a row is to one round.
IN_BAG, OUT_OF_BAG, HELD_OUT, N_ROLES = range(4)


@dataclass
class Losses:
    """The mean loss after each round, by the role of the rows. It is NaN where there were none."""

    in_bag: list[float] = field(default_factory=list)
    out_of_bag: list[float] = field(default_factory=list)
    held_out: list[float] = field(default_factory=list)
    improvement: list[float] = field(default_factory=list)  # of the loss out of the bag


class StagewiseBooster:
    """Adds rounds to a model, and keeps ``scores``, of shape (outputs, rows), up to date.

    Every row is scored, whether or not it trains, so held-out rows need no table of their own.

    Parameters
    ----------
    options : namespace
    data : TrainingData
        Encoded as ``start`` reads it.
    loss : Loss
    start : Model
        What predicts before the first new round.
    losses : Losses
        Those of the rounds so far, which the new ones extend. Their number sets the draws, so
        stopping and going on gives the model of one long fit.
    held_out : ndarray of bool, or None
        Rows that only validate.
    key : int
    threads : int
    """

    def __init__(
        self,
        options: SimpleNamespace,
        data: TrainingData,
        loss: Loss,
        start: Ensemble,
        losses: Losses,
        held_out: Mask | None,
        key: int,
        threads: int,
    ) -> None:
        self._loss, self._start, self._key, self._rate = loss, start, key, options.learning_rate
        self.losses = losses
        self.scores = np.ascontiguousarray(start.scores(data.matrix, options.n_jobs).T)
        self.bag = loss.training
        self._used_rows = data.used_rows
        self._roles = np.zeros(data.n_rows, np.int32)
        if held_out is not None:
            self._roles[held_out] = HELD_OUT
        self._role_weights = self._sum_by_role(loss.masses)
        self._rows = slice(None) if self.bag is None else np.flatnonzero(self.bag)
        self._n_training = len(self._roles[self._rows])
        self._bag_size = max(1, int(options.subsample * self._n_training))
        self._samples = options.subsample < 1
        # Limits that are shares of a bag's weight take it at its expected value.
        bag_weight = self._role_weights[IN_BAG] / self._n_training * self._bag_size
        settings = tree_settings(options, self._n_training, data.n_features, bag_weight)
        self._builder = tree_builder(options, data, settings, threads)

    def rounds(self) -> Iterator[Trees]:
        """Yield each round's trees, one per output, without end."""
        loss, scores, losses = self._loss, self.scores, self.losses
        row_key, feature_key = (derive_key(self._key, it) for it in (ROW_DRAWS, FEATURE_DRAWS))
        leaves = np.empty(scores.shape, np.int32)
        for number in count(len(losses.in_bag)):
            gradients = loss.gradients(scores)
            before = losses.out_of_bag[-1] if number else np.nan
            if self._samples:
                self._draw_bag(derive_key(row_key, number))
                before = self._mean_losses()[OUT_OF_BAG] if np.isnan(before) else before
            trees = self._builder.grow(
                gradients,
                loss.weights,
                count=len(scores),
                key=feature_key,
                first_tree=number * len(scores),
                active=self.bag,
                leaves=leaves,
            )
            for output, n_nodes in enumerate(np.diff(trees.starts).tolist()):
                loss.search.assign(leaves[output], n_nodes, self.bag)
                steps = loss.steps(output, scores, leaves[output])
                loss.search.take_steps(trees, output, steps, self._rate, scores[output])
            means = self._mean_losses()
            losses.in_bag.append(means[IN_BAG])
            losses.out_of_bag.append(means[OUT_OF_BAG])
            losses.held_out.append(means[HELD_OUT])
            losses.improvement.append(before - means[OUT_OF_BAG])
            yield trees

    def model(self, rounds: list[Trees]) -> Ensemble:
        """Return the start with these rounds added."""
        start = self._start
        return make_model(
            self._loss,
            start.schema,
            start.base_score,
            Trees.join([start.trees, *rounds]),
            start.coefficients,
        )

    def _draw_bag(self, key: int) -> None:
        """Take the training rows of the smallest draws, so that every bag has the same size."""
        draws = uniform(self._n_training, key)
        chosen = draws <= np.partition(draws, self._bag_size - 1)[self._bag_size - 1]
        self.bag = np.zeros(len(self._roles), np.bool_)
        self.bag[self._rows] = chosen
        self._roles[self._rows] = ~chosen
        self._role_weights = self._sum_by_role(self._loss.masses)

    def _mean_losses(self) -> list[float]:
        sums = self._sum_by_role(self._loss.terms(self.scores))
        pairs = zip(sums, self._role_weights, strict=True)
        return [total / weight if weight else np.nan for total, weight in pairs]

    def _sum_by_role(self, terms: NDArray[np.float64]) -> list[float]:
        self._loss.search.assign(self._roles, N_ROLES, self._used_rows)
        return list(map(float, self._loss.search.sums(terms)))


def make_model(
    loss: Loss,
    schema: Schema,
    base_score: NDArray[np.float64],
    trees: Trees | None = None,
    coefficients: NDArray[np.float64] | None = None,
) -> Ensemble:
    """Return a model that predicts on this loss's scale."""
    return Ensemble(
        schema=schema,
        trees=Trees.empty() if trees is None else trees,
        base_score=base_score,
        link=loss.link,
        objective=loss.name,
        trees_per_round=loss.n_outputs,
        classes=loss.classes,
        coefficients=coefficients,
    )
