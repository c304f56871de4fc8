"""Everything that a LightGBM model file holds, and what can be read off it or changed in it."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from boostcore.common.messages import show
from boostcore.common.types import Floats
from boostcore.interop.lightgbm.arrays import TreeArrays
from boostcore.interop.lightgbm.objectives import read_objective
from boostcore.model.links import respond

VERSION = 4
NOTE_KEY, PANDAS_KEY = "boostcore:", "pandas_categorical:"


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class ModelFile:
    """A model as LightGBM sees it.

    Attributes
    ----------
    feature_infos : list of str
        For each column its range, as ``[min:max]``; its category codes, joined by colons; or
        ``none`` if it was of no use.
    n_outputs : int
        The number of trees in an iteration.
    objective : str or None
        The whole line, such as ``binary sigmoid:1``. A custom loss has none.
    average_output : bool
        Whether a prediction is the mean of the iterations and not their sum.
    parameters : dict
        The training parameters, as text.
    pandas_categorical : list of lists, or None
        The levels of each category column of the training frame, by code. The file does not say
        which columns those were.
    parser : str
        The settings of a user's own parser of data files, which are kept and not read.
    note : str
        What boostcore notes of an exported model, and LightGBM passes over.
    """

    trees: TreeArrays
    feature_names: list[str]
    feature_infos: list[str]
    n_outputs: int
    objective: str | None
    average_output: bool = False
    monotone_constraints: list[int] = field(default_factory=list)
    parameters: dict[str, str] = field(default_factory=dict)
    pandas_categorical: list[list[Any]] | None = None
    label_index: int = 0
    parser: str = ""
    note: str = ""

    @property
    def n_features(self) -> int:
        return len(self.feature_names)

    @property
    def n_trees(self) -> int:
        return len(self.trees)

    @property
    def n_iterations(self) -> int:
        return len(self.trees) // self.n_outputs

    def trees_of(self, start: int = 0, count: int = -1) -> range:
        """Return the trees of some iterations. Unless it is positive, ``count`` means all."""
        start = min(max(start, 0), self.n_iterations)
        stop = min(start + count, self.n_iterations) if count > 0 else self.n_iterations
        return range(start * self.n_outputs, stop * self.n_outputs)

    def iterations(self, start: int = 0, count: int = -1) -> Self:
        """Return the model of the trees that `trees_of` chooses."""
        chosen = self.trees_of(start, count)
        return self if len(chosen) == self.n_trees else self.take(chosen)

    def take(self, numbers: Any) -> Self:
        """Return the model of these trees, which must make whole iterations."""
        return replace(self, trees=self.trees.take(np.asarray(numbers, np.int64)))

    def joined(self, later: Self) -> Self:
        """Return the later model with this one's trees before its own."""
        if (self.n_features, self.n_outputs) != (later.n_features, later.n_outputs):
            raise ValueError("the two models differ in their numbers of features or classes")
        return replace(later, trees=self.trees.joined(later.trees))

    def importances(self, kind: str = "split", count: int = -1) -> Floats:
        """Count each feature's splits of positive gain, or add up those gains."""
        if kind not in ("split", "gain"):
            raise ValueError(f"importance_type is {show(kind)}; use 'split' or 'gain'")
        stop = self.trees.split_starts[self.trees_of(0, count).stop]
        gains = self.trees.split_gain[:stop].astype(np.float64)
        weights = np.where(gains > 0, gains if kind == "gain" else 1.0, 0.0)
        totals = np.bincount(self.trees.split_feature[:stop], weights, self.n_features)
        return totals.astype(np.float64)

    def whole_importances(self, kind: str, count: int) -> list[tuple[str, int]]:
        """Return the names and importances that a file lists: those that are at least 1."""
        totals = self.importances(kind, count).clip(0, 2.0**63)
        return [(self.feature_names[at], int(totals[at])) for at in np.flatnonzero(totals >= 1)]

    def leaf_value(self, tree: int, leaf: int) -> float:
        return float(self.trees.leaf_value[self._place_of(tree, leaf)])

    def with_leaf_value(self, tree: int, leaf: int, value: float) -> Self:
        values = self.trees.leaf_value.copy()
        values[self._place_of(tree, leaf)] = value
        return self.with_leaf_values(values)

    def with_leaf_values(self, values: Sequence[float] | Floats) -> Self:
        """Return the model with other values in all its leaves, tree after tree."""
        checked = np.array(values, np.float64)
        if checked.shape != self.trees.leaf_value.shape or not np.isfinite(checked).all():
            raise ValueError("each leaf needs one finite value")
        return replace(self, trees=replace(self.trees, leaf_value=checked))

    def bounds(self) -> tuple[float, float]:
        """Return the sums of the trees' lowest and of their highest leaves."""
        values, firsts = self.trees.leaf_value, self.trees.leaf_starts[:-1]
        lows, highs = np.minimum.reduceat(values, firsts), np.maximum.reduceat(values, firsts)
        return float(lows.sum()), float(highs.sum())

    def thresholds(self, feature: int) -> Floats:
        """Return the threshold of each split on a numeric feature, as a dump spells it."""
        chosen = self.trees.split_feature == feature
        if self.trees.is_categorical[chosen].any():
            raise ValueError("Cannot compute split value histogram for the categorical feature")
        return bounded(self.trees.threshold[chosen])

    def response(self, scores: Floats, n_iterations: int) -> Floats:
        """Return the predictions for sums of the leaves of so many iterations, rows by outputs."""
        if self.average_output and n_iterations:
            scores = scores / n_iterations
        link = read_objective(self.objective, self.n_outputs).link
        return respond(link, np.ascontiguousarray(scores, np.float64))

    def _place_of(self, tree: int, leaf: int) -> int:
        if not 0 <= tree < self.n_trees:
            raise ValueError(f"there is no tree {tree} among {self.n_trees}")
        if not 0 <= leaf < self.trees.num_leaves[tree]:
            raise ValueError(f"tree {tree} has no leaf {leaf} among {self.trees.num_leaves[tree]}")
        return int(self.trees.leaf_starts[tree] + leaf)


def bounded(values: Any, limit: float = 1e300) -> Floats:
    """Return finite numbers, as JSON needs."""
    return np.nan_to_num(np.clip(np.asarray(values, np.float64), -limit, limit))
