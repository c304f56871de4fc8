"""The structure of trees as arrays by node, which is how scikit-learn's tools read it."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from boostcore.common.types import Floats
from boostcore.engine.base.trees import LEAF, Trees
from boostcore.model.ensemble import Ensemble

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


def mark_paths(trees: Trees, leaves: NDArray[np.int32]) -> Any:
    """Return a sparse matrix, rows by nodes, of the paths to these leaves, rows by trees."""
    n_nodes = len(trees.nodes)
    ends = (leaves + trees.starts[:-1]).ravel()
    is_reached = np.zeros(n_nodes, bool)
    is_reached[ends] = True
    # Many rows share a leaf, so each path is found once and then copied.
    paths = _paths_to(trees, np.flatnonzero(is_reached))[(is_reached.cumsum() - 1)[ends]]
    marks, starts = np.ones(paths.nnz, np.intp), paths.indptr[:: len(trees)].copy()
    return sparse.csr_matrix((marks, paths.indices, starts), (len(leaves), n_nodes))


def _paths_to(trees: Trees, nodes: Nodes) -> Any:
    """Return a sparse matrix with a row for each of these nodes, which marks the path to it."""
    splits = np.flatnonzero(trees.nodes["feature"] != LEAF)
    lefts = trees.starts[:-1].repeat(np.diff(trees.starts))[splits] + trees.nodes["left"][splits]
    parents = np.full(len(trees.nodes), -1)
    parents[lefts] = parents[lefts + 1] = splits
    # Climb from all nodes at once, a level at a time, until every path has reached its root.
    paths, lengths = np.arange(len(nodes)), np.zeros(len(nodes) + 1, np.intp)
    visits = []
    while len(nodes):
        visits.append((paths, nodes))
        lengths[1:][paths] = len(visits)
        nodes = parents[nodes]
        paths, nodes = paths[nodes >= 0], nodes[nodes >= 0]
    starts = lengths.cumsum()
    visited = np.empty(starts[-1], np.intp)
    for height, (paths, nodes) in enumerate(visits, start=1):
        visited[starts[1:][paths] - height] = nodes
    shape = len(starts) - 1, len(parents)
    return sparse.csr_matrix((np.ones(len(visited), bool), visited, starts), shape)


def sum_upwards(tree: Trees, of_leaves: NDArray[Any], of_splits: Floats | None = None) -> Floats:
    """Return each node's total over the leaves, and over any splits, of its subtree."""
    totals = np.zeros(len(tree.nodes)) if of_splits is None else of_splits.copy()
    totals[tree.nodes["feature"] == LEAF] = of_leaves
    for splits, lefts in reversed(list(split_levels(tree))):
        totals[splits] += totals[lefts] + totals[lefts + 1]
    return totals


def impurity_importances(model: Ensemble, tree_weights: Floats) -> Floats:
    """Return the weighted mean of the features' shares of each tree's gain, or zeros."""
    trees = model.trees
    splits = np.flatnonzero(trees.nodes["gain"] > 0)
    owners = np.searchsorted(trees.starts, splits, side="right") - 1
    gains = trees.nodes["gain"][splits]
    shares = gains / np.bincount(owners, gains)[owners] * tree_weights[owners]
    totals = np.bincount(trees.nodes["feature"][splits], shares, model.n_features)
    return totals / (totals.sum() or 1.0)
