"""New values for the leaves of finished trees, from other rows."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from boostcore.common.types import Floats
from boostcore.engine.grow.settings import TreeSettings
from boostcore.objectives.base import Objective


def refit_leaves(
    objective: Objective,
    scores: Floats,
    leaves: NDArray[np.int32],
    old_values: list[Floats],
    rates: Floats,
    settings: TreeSettings,
    kept_share: float,
    threads: int,
) -> list[Floats]:
    """Boost again with the trees' splits held fixed, and return the values of each tree's leaves.

    Parameters
    ----------
    objective : Objective
    scores : ndarray of shape (outputs, rows)
        Those before the first tree. The new trees are added to them.
    leaves : ndarray of shape (rows, trees)
        The place of each row's leaf among the tree's ``old_values``.
    old_values, rates
        For each tree, its leaves and its learning rate. A round has a tree for each output.
    settings : TreeSettings
        The penalties, and the limit on a step.
    kept_share : float
        The share of a leaf's old value in its new one.
    threads : int
    """
    n_outputs, refitted = len(scores), []
    for first in range(0, len(old_values), n_outputs):
        gradients, hessians = objective.derivatives(scores, threads)
        curvatures = np.broadcast_to(1.0 if hessians is None else hessians, scores.shape)
        for output, old in enumerate(old_values[first : first + n_outputs]):
            own = leaves[:, first + output]
            slopes = np.bincount(own, gradients[output], len(old))
            steps = newton_steps(slopes, np.bincount(own, curvatures[output], len(old)), settings)
            refitted.append(kept_share * old + (1 - kept_share) * rates[first + output] * steps)
            scores[output] += refitted[-1][own]
    return refitted


def newton_steps(slopes: NDArray[Any], covers: NDArray[Any], settings: TreeSettings) -> Floats:
    """Return the penalised step of nodes with these sums of gradients and of hessians."""
    slopes, sizes = slopes - slopes.clip(-settings.l1, settings.l1), covers + settings.l2
    steps = np.divide(-slopes, sizes, out=np.zeros(len(sizes)), where=sizes > 0)
    return steps.clip(-settings.max_step, settings.max_step) if settings.max_step else steps
