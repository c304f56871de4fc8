"""The trees of histogram boosting in the private form that tools such as shap read."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial

import numpy as np
from numpy.typing import NDArray

from boostcore.common.types import Floats
from boostcore.engine.base.trees import LEAF, Trees
from boostcore.model.ensemble import Ensemble
from boostcore.sklearn.trees.float32_thresholds import thresholds_that_round_up
from boostcore.sklearn.trees.node_arrays import node_depths, refuse_categories

# The leading fields of scikit-learn's record, which shap reads by their positions.
RECORD = np.dtype(
    [
        ("value", "f8"),
        ("count", "u4"),
        ("feature_idx", np.intp),
        ("num_threshold", "f8"),
        ("missing_go_to_left", "u1"),
        ("left", "u4"),
        ("right", "u4"),
        ("gain", "f8"),
        ("depth", "u4"),
        ("is_leaf", "u1"),
    ]
)


@dataclass(frozen=True)
class TreePredictor:
    """The tree of this number in a model. ``thresholds`` returns those of all the model's nodes."""

    model: Ensemble
    number: int
    thresholds: Callable[[], Floats]

    @property
    def nodes(self) -> NDArray[np.void]:
        """A record for each node, level by level."""
        tree = self._tree()
        refuse_categories(tree, "nodes")
        nodes, is_split = tree.nodes, tree.nodes["feature"] != LEAF
        records = np.zeros(len(nodes), RECORD)
        records["value"], records["count"] = tree.values[:, 0], nodes["rows"]
        records["feature_idx"] = nodes["feature"] * is_split
        first = self.model.trees.starts[self.number]
        records["num_threshold"] = self.thresholds()[first : first + len(nodes)]
        records["gain"] = nodes["gain"]
        records["missing_go_to_left"] = nodes["missing_goes_left"]
        records["left"], records["right"] = nodes["left"], nodes["left"] + is_split
        records["depth"], records["is_leaf"] = node_depths(tree), ~is_split
        records.flags.writeable = False
        return records

    def get_n_leaf_nodes(self) -> int:
        """Return the number of leaves."""
        return (len(self._tree().nodes) + 1) // 2

    def get_max_depth(self) -> int:
        """Return the most splits above a leaf."""
        return int(node_depths(self._tree()).max())

    def _tree(self) -> Trees:
        return self.model.trees.slice(self.number, self.number + 1)


def list_predictors(model: Ensemble) -> list[list[TreePredictor]]:
    """Return the trees of each round."""
    size = model.trees_per_round
    thresholds = cache(partial(thresholds_that_round_up, model.trees.nodes))
    firsts = range(0, model.n_trees, size)
    return [
        [TreePredictor(model, first + it, thresholds) for it in range(size)] for first in firsts
    ]
