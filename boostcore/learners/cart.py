"""Classification and regression trees on weighted rows: the members of forests and of AdaBoost.

Breiman, Friedman, Olshen and Stone, "Classification and Regression Trees", 1984.

A leaf holds the weighted mean of its rows' targets, which for classes is their shares. The Gini
index is the squared error of class indicators, so the engine's Newton gain serves for both.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from types import SimpleNamespace

import numpy as np
from numpy.typing import NDArray

from boostcore.common.types import Floats
from boostcore.data.training_data import TrainingData
from boostcore.engine.base.trees import Trees
from boostcore.engine.grow.settings import Criterion
from boostcore.engine.runtime.thread_count import resolve_threads
from boostcore.sklearn.tree_parameters import tree_builder, tree_settings

Codes = NDArray[np.int32]

CLASS_CRITERIA = ("gini", "entropy", "log_loss")
NUMBER_CRITERIA = ("squared_error", "friedman_mse", "poisson")
LN_2 = 0.6931471805599453
# No row is drawn more than this many times as often as the median row.
MOST_DRAWN = 100


@dataclass(frozen=True)
class Goal:
    """What trees are to predict, in the engine's terms.

    Attributes
    ----------
    criterion : str
        The engine's.
    gain_per_impurity : float
        Converts scikit-learn's impurity to the engine's gain.
    origin : ndarray of shape (leaf width,)
        What leaf values are measured from.
    labels : ndarray of shape (rows,), or None
        Classes, whose shares the leaves hold. Of two classes, they hold the second's alone.
    targets : ndarray of shape (leaf width, rows), or None
        Otherwise, numbers less the origin, whose means the leaves hold.
    """

    criterion: Criterion
    gain_per_impurity: float
    origin: Floats
    labels: Codes | None = None
    targets: Floats | None = None

    @property
    def width(self) -> int:
        """The number of values in a leaf."""
        return len(self.origin)


def class_goal(criterion: str, codes: Sequence[Codes], sizes: Sequence[int]) -> Goal:
    """Return the goal for one or more outputs, given each one's codes and number of classes."""
    engine_criterion: Criterion = "newton" if criterion == "gini" else "entropy"
    scale = len(codes) * (1.0 if criterion == "gini" else LN_2)
    if len(codes) > 1:
        indicators = [own == np.arange(n)[:, None] for own, n in zip(codes, sizes, strict=True)]
        targets = np.concatenate(indicators, dtype=np.float64)
        return Goal(engine_criterion, scale, np.zeros(len(targets)), targets=targets)
    width = 1 if sizes[0] == 2 else sizes[0]
    if width == 1 and criterion == "gini":
        scale /= 2
    return Goal(engine_criterion, scale, np.zeros(width), labels=codes[0])


def number_goal(criterion: str, targets: Floats, used_rows: NDArray[np.bool_] | None) -> Goal:
    """Return the goal for targets of shape (outputs, rows)."""
    used = targets if used_rows is None else targets[:, used_rows]
    least, most = used.min(axis=1), used.max(axis=1)
    # The value in range that is nearest to 0 takes away any large offset, and keeps every sign.
    origin = np.clip(0.0, least, most)
    if criterion == "poisson":
        if least.min() < 0 or most.max() == 0:
            raise ValueError("criterion='poisson' needs y >= 0 in every row, and y > 0 in some")
        origin = np.zeros(len(targets))
    shifted = np.zeros(targets.shape)
    np.subtract(targets, origin[:, None], shifted, where=True if used_rows is None else used_rows)
    kind: Criterion = "poisson" if criterion == "poisson" else "newton"
    return Goal(kind, len(targets), origin, targets=shifted)


def split_weights(weights: Floats) -> tuple[Floats, Floats | None]:
    """Split weights into chances of being drawn, and factors on the counts if any are needed.

    Drawn in plain proportion, a few very heavy rows would crowd all others out of every sample.
    """
    limit = MOST_DRAWN * float(np.median(weights[weights > 0]))
    if weights.max() <= limit:
        return weights, None
    return np.minimum(weights, limit), np.maximum(weights / limit, 1.0)


class Cart:
    """Grows trees towards one goal, each with its own weights, which sum to ``total_weight``."""

    def __init__(
        self,
        options: SimpleNamespace,
        data: TrainingData,
        goal: Goal,
        total_weight: float,
        shuffle_ties: bool = False,
        monotone: tuple[int, ...] = (),
        edge_weights: Floats | None = None,
    ) -> None:
        self.goal = goal
        self.threads = resolve_threads(options.n_jobs)
        settings = tree_settings(
            options, count_used(data), data.n_features, total_weight, goal.gain_per_impurity
        )
        settings = replace(
            settings,
            criterion=goal.criterion,
            leaf_width=goal.width,
            shuffle_ties=shuffle_ties,
            monotone=monotone,
        )
        self._builder = tree_builder(options, data, settings, self.threads, edge_weights)

    def grow(
        self, weights: Floats, key: int, first_tree: int, leaves: Codes | None = None
    ) -> Trees:
        """Grow a tree for each row of ``weights``, side by side. All add to the same outputs."""
        targets = self.goal.targets
        with np.errstate(over="ignore"):  # the builder reports it
            gradients = None if targets is None else -weights[:, None] * targets
        trees = self._builder.grow(
            gradients,
            weights,
            count=len(weights),
            key=key,
            first_tree=first_tree,
            labels=self.goal.labels,
            active=None if weights.all() else weights > 0,
            leaves=leaves,
        )
        trees.outputs[:] = 0
        return trees


def count_used(data: TrainingData) -> int:
    """Return the number of rows whose weight is not 0."""
    used = data.used_rows
    return data.n_rows if used is None else int(np.count_nonzero(used))
