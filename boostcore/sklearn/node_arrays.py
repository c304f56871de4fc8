"""The structure of trees as arrays by node, which is how scikit-learn's tools read it."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from boostcore.engine.base.trees import LEAF, Trees

Nodes = NDArray[np.intp]


def split_levels(trees: Trees) -> Iterator[tuple[Nodes, Nodes]]:
    """Yield the splits of all trees at each depth, from the roots down, and their left children."""
    nodes = trees.nodes
    roots = level = trees.starts[:-1].astype(np.intp)
    while (is_split := nodes["feature"][level] != LEAF).any():
        splits, roots = level[is_split], roots[is_split]
        lefts = roots + nodes["left"][splits]
        yield splits, lefts
        level, roots = np.concatenate([lefts, lefts + 1]), np.tile(roots, 2)


def node_depths(trees: Trees) -> Nodes:
    """Return the number of splits above each node."""
    depths = np.zeros(len(trees.nodes), np.intp)
    for depth, (_, lefts) in enumerate(split_levels(trees), start=1):
        depths[lefts] = depths[lefts + 1] = depth
    return depths


def refuse_categories(tree: Trees, attribute: str) -> None:
    """Refuse to show a split on categories to a tool that would read it as a threshold."""
    if len(tree.categories):
        raise AttributeError(
            f"this tree has no {attribute}, since it splits on categories, which scikit-learn's "
            "tools and shap would misread. Use the estimator's explain(X) for SHAP values, and "
            "boostcore.plot.tree or model_.trees_to_dataframe() to see its trees."
        )
