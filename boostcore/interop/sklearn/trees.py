"""One of scikit-learn's trees, renumbered level by level so that siblings are neighbours."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from boostcore.common.types import Floats
from boostcore.engine.base.trees import LEAF, NODE_DTYPE, Trees
from boostcore.interop.float32 import to_conditions, to_thresholds
from boostcore.interop.sklearn.levels import link_levels

Integers = NDArray[np.intp]


@dataclass
class ForeignTree:
    """A tree in scikit-learn's numbering.

    Attributes
    ----------
    nodes : ndarray of NODE_DTYPE
        Without the fields that link nodes or list categories.
    children : ndarray of shape (nodes, 2)
    codes : dict
        The ascending codes that go left, by the number of each categorical split.
    """

    nodes: NDArray[np.void]
    children: Integers
    codes: Mapping[int, Integers] = field(default_factory=dict)

    def with_values(self, values: Floats, output: int = 0) -> Trees:
        """Return the tree with these leaf values. A split gets the weighted mean of its rows'."""
        children = np.ascontiguousarray(self.children, np.int64)
        nodes, values, order = link_levels(self.nodes, children, values)
        is_listing = np.zeros(len(self.nodes), bool)
        is_listing[list(self.codes)] = True
        listing = np.flatnonzero(is_listing[order])
        lists = [self.codes[number] for number in order[listing].tolist()]
        nodes["category_count"][listing] = list(map(len, lists))
        categories = np.concatenate([np.empty(0, np.int32), *lists], dtype=np.int32)
        starts, outputs = np.array([0, len(nodes)], np.int64), np.array([output], np.int32)
        return Trees(nodes, values, starts, outputs, categories)


def read_structure(tree: Any) -> ForeignTree:
    """Read the ``tree_`` of a decision tree, which rounds each value to float32 to compare it."""
    children = np.column_stack([tree.children_left, tree.children_right])
    nodes, is_split = np.zeros(len(children), NODE_DTYPE), children[:, 0] >= 0
    nodes["feature"] = np.where(is_split, tree.feature, LEAF)
    # An infinite threshold sets the missing values apart from all the others.
    exact = to_thresholds(to_conditions(tree.threshold))
    nodes["threshold"] = np.where(np.isinf(tree.threshold), tree.threshold, exact)
    nodes["missing_goes_left"] = tree.missing_go_to_left != 0
    nodes["cover"] = tree.weighted_n_node_samples
    losses = tree.weighted_n_node_samples * tree.impurity
    with np.errstate(invalid="ignore"):
        gains = losses - losses[children].sum(axis=1)
    nodes["gain"] = np.where(np.isfinite(gains), gains, 0.0).clip(min=0.0)
    return ForeignTree(nodes, children)


def class_shares(tree: Any) -> list[Floats]:
    """Return the shares of the classes, nodes by classes, for each output of a ``tree_``."""
    masses = [tree.value[:, output, :size] for output, size in enumerate(tree.n_classes)]
    totals = [own.sum(axis=1, keepdims=True) for own in masses]
    return [own / np.where(it > 0, it, 1.0) for own, it in zip(masses, totals, strict=True)]
