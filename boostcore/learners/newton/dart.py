"""DART: each round fits the loss of a model from which some trees are left out.

Rashmi and Gilad-Bachrach, "DART: Dropouts meet Multiple Additive Regression Trees", 2015, with
XGBoost's factors. They go into the leaf values, so the result is an ordinary model.
"""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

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
        dropped = self._choose(number)
        step = rate / self._trees_per_round
        if not len(dropped):
            old = new = 1.0
        elif self._settings.weighs_as_all:
            old = new = 1 / (1 + step)
        else:
            old, new = len(dropped) / (len(dropped) + step), 1 / (len(dropped) + step)
        self.weights[dropped] *= old
        self.weights = np.append(self.weights, [new] * self._trees_per_round)
        return dropped.tolist(), old, new

    def _choose(self, number: int) -> NDArray[np.intp]:
        settings, n_trees = self._settings, len(self.weights)
        draws = uniform(n_trees + 2, derive_key(self._key, number))
        if not n_trees or draws[0] < settings.skip_chance:
            return np.empty(0, np.intp)
        weights = self.weights if settings.follows_weights else np.ones(n_trees)
        totals = np.cumsum(weights)
        dropped = np.flatnonzero(draws[2:] * totals[-1] < settings.chance * n_trees * weights)
        if settings.drops_at_least_one and not len(dropped):
            return np.searchsorted(totals[:-1], draws[1:2] * totals[-1], side="right")
        return dropped


def scaled(trees: Trees, factor: float) -> Trees:
    """Return trees whose values are multiplied by a factor."""
    return replace(trees, values=trees.values * factor)
