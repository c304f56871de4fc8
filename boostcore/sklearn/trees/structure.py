"""``tree_``: one tree's nodes in scikit-learn's own container, which its tools insist on.

The container is only filled here. It neither grows a tree nor serves an estimator's predictions.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from sklearn.tree._tree import NODE_DTYPE, TREE_LEAF, TREE_UNDEFINED
from sklearn.tree._tree import Tree as Container

from boostcore.common.types import Floats
from boostcore.engine.base.trees import LEAF, Trees
from boostcore.model.ensemble import Ensemble
from boostcore.sklearn.trees.float32_thresholds import float32_thresholds
from boostcore.sklearn.trees.growth import Growth
from boostcore.sklearn.trees.node_arrays import node_depths, refuse_categories, sum_upwards

# From scikit-learn 1.10 on, the container is told that no feature and no split is categorical.
_KNOWS_CATEGORIES = "split_kind" in NODE_DTYPE.names
_NUMERIC_SPLIT = 0


def _read_only(name: str) -> Any:
    def read(self: Container) -> Any:
        array = getattr(Container, name).__get__(self)
        array.flags.writeable = False
        return array

    return property(read)


class TreeStructure(Container):
    """A copy of a tree. Its arrays are read-only, since a change could not reach the model."""

    children_left = _read_only("children_left")
    children_right = _read_only("children_right")
    feature = _read_only("feature")
    threshold = _read_only("threshold")
    missing_go_to_left = _read_only("missing_go_to_left")
    value = _read_only("value")
    impurity = _read_only("impurity")
    weighted_n_node_samples = _read_only("weighted_n_node_samples")
    _row_counts = _read_only("n_node_samples")

    @property
    def n_node_samples(self) -> Any:
        """The number of distinct training rows in each node, or NaN if it was not recorded."""
        counts = self._row_counts
        return counts if counts[0] else np.broadcast_to(np.nan, len(counts))


def describe_numbers(model: Ensemble, growth: Growth, values: Floats) -> TreeStructure:
    """Return the structure of a one-tree model whose nodes hold these values, nodes by outputs."""
    tree, impurities = model.trees, np.full(len(values), np.nan)
    if len(growth.losses):
        # A split's gain is the fall in the sum of the losses.
        losses = sum_upwards(tree, growth.losses, tree.nodes["gain"])
        impurities = losses / tree.nodes["cover"] / values.shape[1]
    return _fill(model, growth, values[:, :, None], [1] * values.shape[1], impurities)


def describe_classes(model: Ensemble, growth: Growth, shares: Sequence[Floats]) -> TreeStructure:
    """Return the structure of a one-tree model, given each output's shares, nodes by classes."""
    sizes = [own.shape[1] for own in shares]
    values = np.zeros((len(model.trees.nodes), len(shares), max(sizes)))
    for output, own in enumerate(shares):
        values[:, output, : sizes[output]] = own
    if growth.parameters.get("criterion", "gini") == "gini":
        terms = values * (1 - values)
    else:
        terms = values * np.log2(1 / np.where(values > 0, values, 1.0))
    impurities = terms.sum(axis=2).mean(axis=1)
    if growth.parameters.get("monotonic_cst") is not None:
        impurities[:] = np.nan  # The constraints may have moved the shares from the true ones.
    return _fill(model, growth, values, sizes, impurities)


def _fill(
    model: Ensemble, growth: Growth, values: Floats, sizes: list[int], impurities: Floats
) -> TreeStructure:
    tree = model.trees
    refuse_categories(tree, "tree_")
    n_categories = [np.full(model.n_features, -1, np.intp)] if _KNOWS_CATEGORIES else []
    structure = TreeStructure(model.n_features, np.array(sizes, np.intp), len(sizes), *n_categories)
    structure.__setstate__(
        {
            "max_depth": int(node_depths(tree).max()),
            "node_count": len(values),
            "nodes": _records(tree, growth, impurities),
            "values": np.ascontiguousarray(values),
        }
    )
    return structure


def _records(tree: Trees, growth: Growth, impurities: Floats) -> Any:
    nodes, is_split = tree.nodes, tree.nodes["feature"] != LEAF
    records = np.zeros(len(nodes), NODE_DTYPE)
    records["left_child"] = np.where(is_split, nodes["left"], TREE_LEAF)
    records["right_child"] = np.where(is_split, nodes["left"] + 1, TREE_LEAF)
    records["feature"] = np.where(is_split, nodes["feature"], TREE_UNDEFINED)
    records["threshold"] = TREE_UNDEFINED
    records["threshold"][is_split] = float32_thresholds(nodes[is_split], growth.near_values)
    records["missing_go_to_left"] = nodes["missing_goes_left"]
    records["impurity"], records["weighted_n_node_samples"] = impurities, nodes["cover"]
    if _KNOWS_CATEGORIES:
        records["split_kind"] = np.where(is_split, _NUMERIC_SPLIT, TREE_LEAF)
    if len(growth.rows):
        records["n_node_samples"] = sum_upwards(tree, growth.rows)
    return records
