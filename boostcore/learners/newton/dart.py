"""DART: each round fits the loss of a model from which some trees are left out.

Rashmi and Gilad-Bachrach, "DART: Dropouts meet Multiple Additive Regression Trees", 2015, with
XGBoost's or LightGBM's factors. They go into the leaf values, so the result is an ordinary model.
"""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from boostcore.common.types import Floats
from boostcore.engine.base.sampling import derive_key, uniform
from boostcore.engine.base.trees import Trees
from boostcore.learners.newton.settings import DropoutSettings


class Dropout:
    """Chooses the trees to drop. ``weights`` holds the factor that each tree has had so far."""

    def __init__(self, settings: DropoutSettings, key: int, trees_per_round: int) -> None:
        self._settings = settings
        self._key = key
        self._trees_per_round = trees_per_round
        self.weights = np.empty(0)

    def plan(self, number: int, rate: float) -> tuple[list[int], float, float]:
        """Return the trees that a round drops, the factor on them, and that on the new trees."""
        settings = self._settings
        size = self._trees_per_round if settings.drops_rounds else 1
        dropped = self._choose(number, self.weights[::size], rate)
        step = settings.new_share or rate / (self._trees_per_round // size)
        if not len(dropped):
            old = new = 1.0
        elif settings.weighs_as_all:
            old = new = 1 / (1 + step)
        else:
            old, new = len(dropped) / (len(dropped) + step), 1 / (len(dropped) + step)
        dropped = (dropped[:, None] * size + np.arange(size)).ravel()
        self.weights[dropped] *= old
        self.weights = np.append(self.weights, [new] * self._trees_per_round)
        return dropped.tolist(), old, new

    def _choose(self, number: int, weights: Floats, rate: float) -> NDArray[np.intp]:
        """Draw among the trees, or the rounds, that have these weights."""
        settings, n_trees = self._settings, len(weights)
        draws = uniform(n_trees + 2, derive_key(self._key, number))
        if not n_trees or draws[0] < settings.skip_chance:
            return np.empty(0, np.intp)
        weights = weights if settings.follows_weights else np.ones(n_trees)
        totals, chance = np.cumsum(weights), settings.chance
        if settings.most_dropped:
            # LightGBM's limit on the chance. Its weights include the learning rate.
            total = totals[-1] * rate if settings.follows_weights and rate else totals[-1]
            chance = min(chance, settings.most_dropped * n_trees / total**2)
        dropped = np.flatnonzero(draws[2:] * totals[-1] < chance * n_trees * weights)
        if settings.drops_at_least_one and not len(dropped):
            return np.searchsorted(totals[:-1], draws[1:2] * totals[-1], side="right")
        return dropped[: settings.most_dropped or None]


def scaled(trees: Trees, factor: float) -> Trees:
    """Return trees whose values are multiplied by a factor."""
    return replace(trees, values=trees.values * factor)
