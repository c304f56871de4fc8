"""Leaf values that are set after a tree has grown."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from boostcore.common.types import Floats, Mask
from boostcore.engine.base.trees import Trees
from boostcore.engine.grow.constraints import enforce_monotone
from boostcore.engine.grow.settings import TreeSettings
from boostcore.engine.leaves.line_search import LineSearch
from boostcore.objectives.base import Objective

# `TreeBuilder.grow` with everything given but ``leaves``, to which it writes each row's leaf.
Grow = Callable[..., Trees]


class LeafValues:
    """Grows ``n_trees`` at a time, gives them other values, and adds those to ``scores``.

    The scores have the shape (outputs, rows).
    """

    def __init__(self, scores: Floats, n_trees: int, settings: TreeSettings, threads: int) -> None:
        self._scores, self._settings, self._threads = scores, settings, threads
        self._search = LineSearch(scores.shape[1], threads)
        self._leaves = np.empty((n_trees, scores.shape[1]), np.int32)

    def refit(
        self, grow: Grow, objective: Objective, before: Floats, counted: Mask | None, rate: float
    ) -> Trees:
        """Let the objective find each leaf's best step from the scores ``before``."""
        trees = grow(leaves=self._leaves)
        objective.refit(trees, self._leaves, before, counted, rate, self._threads)
        if self._settings.monotone:
            enforce_monotone(trees, self._settings.monotone)
        if self._settings.zeroes_unsplit:
            trees.values[trees.starts[:-1][np.diff(trees.starts) == 1]] = 0.0
        return self._add(trees)

    def clip(self, grow: Grow, largest_move: float) -> Trees:
        """Keep the Newton steps, but none that is larger than this."""
        trees = grow(leaves=self._leaves)
        trees.values.clip(-largest_move, largest_move, out=trees.values)
        return self._add(trees)

    def take_own_steps(
        self,
        grow: Grow,
        gradients: Floats,
        hessians: Floats,
        active: Mask | None,
        rate: float,
        largest_move: float,
    ) -> Trees:
        """Give each output of a vector leaf the Newton step that its own hessians call for."""
        tree, search, settings = grow(leaves=self._leaves), self._search, self._settings
        search.assign(self._leaves[0], len(tree.nodes), active)
        column = replace(tree, values=np.empty((len(tree.nodes), 1)))
        for output in range(tree.leaf_width):
            slopes = search.sums(gradients[output])
            slopes -= slopes.clip(-settings.l1, settings.l1)
            curvatures = search.sums(hessians[output]) + settings.l2
            steps = np.divide(-slopes, curvatures, out=np.zeros_like(slopes), where=curvatures > 0)
            if settings.max_step:
                steps = steps.clip(-settings.max_step, settings.max_step)
            if rate:
                steps = steps.clip(-largest_move / rate, largest_move / rate)
            search.take_steps(column, 0, steps, rate, self._scores[output])
            tree.values[:, output] = column.values[:, 0]
        return tree

    def _add(self, trees: Trees) -> Trees:
        for tree, output in enumerate(trees.outputs):
            values = trees.values[trees.starts[tree] : trees.starts[tree + 1]]
            self._search.assign(self._leaves[tree], len(values))
            for offset, column in enumerate(values.T):
                self._search.add(np.ascontiguousarray(column), self._scores[output + offset])
        return trees
