"""Leaf values that are set after a tree has grown."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from boostcore.engine.base.trees import Trees
from boostcore.engine.grow.settings import TreeSettings
from boostcore.engine.leaves.line_search import LineSearch
from boostcore.objectives.base import Floats


def add_leaf_values(
    search: LineSearch, trees: Trees, leaves: NDArray[np.int32], scores: Floats
) -> None:
    """Add what each row's leaves, trees by rows, hold to scores of shape (outputs, rows)."""
    for tree, output in enumerate(trees.outputs):
        values = trees.values[trees.starts[tree] : trees.starts[tree + 1]]
        search.assign(leaves[tree], len(values))
        for offset, column in enumerate(values.T):
            search.add(np.ascontiguousarray(column), scores[output + offset])


def mean_hessians(hessians: Floats) -> Floats:
    """Return the one hessian per row with which a tree of vector leaves chooses its splits."""
    total = hessians[0].copy()
    for row in hessians[1:]:  # in a fixed order, for the same bits on every machine
        total += row
    total /= len(hessians)
    return total


def take_newton_steps(
    search: LineSearch,
    tree: Trees,
    gradients: Floats,
    hessians: Floats,
    settings: TreeSettings,
    rate: float,
    largest_move: float,
    scores: Floats,
) -> None:
    """Give each output of a vector leaf the step that its own hessians call for, and score it.

    ``search`` must know the leaves of the tree's rows.
    """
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
        search.take_steps(column, 0, steps, rate, scores[output])
        tree.values[:, output] = column.values[:, 0]
