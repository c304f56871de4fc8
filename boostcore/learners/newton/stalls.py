"""Keeping the boosting of a quantile from stalling.

Rows on one side of their scores share a gradient, so no split of them gains anything, and boosting
stalls once their leaf's quantile is 0. LightGBM and scikit-learn go on, because their rounding
errors make such splits seem to gain. Our sums are exact, so a tree that has run out of splits in
this way is grown again, with a trace of each residual in its gradient. All other trees stay theirs.
"""

import numpy as np
from numpy.typing import NDArray

from boostcore.common.types import Floats, Mask
from boostcore.engine.base.trees import Trees
from boostcore.engine.grow.settings import TreeSettings
from boostcore.engine.leaves.line_search import LineSearch

# The largest trace, as a share of the gradient. Narrow sums would lose it.
TRACE = 2.0**-16


def has_stalled(
    tree: Trees,
    leaves: NDArray[np.int32],
    gradients: Floats,
    active: Mask | None,
    rules: TreeSettings,
) -> bool:
    """Tell whether a tree had room for more leaves, and a large one whose rows all pull one way."""
    n_nodes = len(tree.nodes)
    most_leaves = min(rules.max_leaves or np.inf, 2 ** min(rules.max_depth or 62, 62))
    if (n_nodes + 1) // 2 >= most_leaves:
        return False
    if active is not None:
        leaves, gradients = leaves[active], gradients[active]
    above, below = (np.bincount(leaves, it, n_nodes) for it in (gradients < 0, gradients > 0))
    is_large = above + below >= 2 * max(rules.min_child_rows, 1)
    return bool((is_large & ((above == 0) | (below == 0))).any())


def with_traces(gradients: Floats, residuals: Floats, weights: Floats | None) -> Floats:
    """Return gradients that pull a little harder where the residual is larger, on any scale."""
    distances = np.abs(residuals)
    counted = (distances > 0) & (gradients != 0)
    if not counted.any():
        return gradients
    search = LineSearch(len(distances), 1)
    search.assign(None, 1, counted)
    typical = search.percentiles(distances, weights, 0.5)[0]
    traced: Floats = gradients * (1 + TRACE * (distances / (distances + typical)))
    return traced
