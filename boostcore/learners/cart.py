"""Classification and regression trees on weighted rows: the members of forests and of AdaBoost.

Breiman, Friedman, Olshen and Stone, "Classification and Regression Trees", 1984.

A leaf holds the weighted mean of its rows' targets, which for classes is their shares. The Gini
index is the squared error of class indicators, so the engine's Newton gain serves for both.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from boostcore.common.lazy import cached_property
from boostcore.common.messages import SettingError
from boostcore.common.types import Floats, Mask
from boostcore.data.training_data import TrainingData
from boostcore.engine.base.exact_sum import exact_sum
from boostcore.engine.base.trees import Trees
from boostcore.engine.grow.settings import Criterion, TreeSettings
from boostcore.learners.builders import Builder, make_builder
from boostcore.learners.leaf_tallies import LeafTallies

Codes = NDArray[np.int32]

LN_2 = 0.6931471805599453
# No row is drawn more than this many times as often as the median row.
MOST_DRAWN = 100


@dataclass(frozen=True)
class TreeTarget:
    """What trees are to predict, in the engine's terms.

    Attributes
    ----------
    criterion : str
    gain_per_impurity : float
        The engine's gain when the impurity of rows of total weight 1 falls by 1.
    origin : ndarray of shape (leaf width,)
        What leaf values are measured from.
    labels : ndarray of shape (rows,), or None
        Classes, whose shares the leaves hold. Of two classes, they hold the second's alone.
    targets : ndarray of shape (leaf width, rows), or None
        In place of labels, numbers from which the origin is subtracted. Leaves hold their means.
    holds_numbers : bool
        Whether those are the user's own numbers, and not marks of classes.
    """

    criterion: Criterion
    gain_per_impurity: float
    origin: Floats
    labels: Codes | None = None
    targets: Floats | None = None
    holds_numbers: bool = False

    @property
    def width(self) -> int:
        """The number of values in a leaf."""
        return len(self.origin)

    @cached_property
    def negated_targets(self) -> Floats:
        """The gradients of rows of weight 1."""
        assert self.targets is not None
        return -self.targets


SQUARED_ERROR = TreeTarget("newton", 1.0, np.zeros(1))


@dataclass(frozen=True)
class CartSettings:
    """How trees are grown, in terms that do not depend on the scale of the weights.

    Attributes
    ----------
    tree : TreeSettings
        Its limits on hessians and on gains are per unit of weight, and the gains are in impurity.
    method, max_bin, threads
        As for `make_builder`.
    """

    tree: TreeSettings
    method: Literal["exact", "hist", "approx"]
    max_bin: int
    threads: int

    def builder(
        self,
        data: TrainingData,
        total_weight: float,
        target: TreeTarget = SQUARED_ERROR,
        edge_weights: Floats | None = None,
    ) -> Builder:
        """Return a builder of trees whose rows weigh ``total_weight`` in all."""
        gain_unit = total_weight * target.gain_per_impurity
        tree = replace(
            self.tree,
            criterion=target.criterion,
            leaf_width=target.width,
            min_child_hessian=self.tree.min_child_hessian * total_weight,
            min_gain=self.tree.min_gain * gain_unit,
            prune_complexity=self.tree.prune_complexity * gain_unit,
        )
        threads = self.threads
        return make_builder(data, tree, threads, self.method, self.max_bin, weights=edge_weights)


def class_target(impurity: str, codes: Sequence[Codes], sizes: Sequence[int]) -> TreeTarget:
    """Return the target for one or more outputs, given each one's codes and number of classes.

    The impurity is "gini", "error" for one output of two classes, or otherwise the entropy.
    """
    if impurity == "error":
        return TreeTarget("error", 2.0, np.zeros(1), targets=2.0 * codes[0][None] - 1)
    criterion: Criterion = "newton" if impurity == "gini" else "entropy"
    scale = len(codes) * (1.0 if impurity == "gini" else LN_2)
    if len(codes) > 1 or sizes[0] == 1:
        indicators = [own == np.arange(n)[:, None] for own, n in zip(codes, sizes, strict=True)]
        targets = np.concatenate(indicators, dtype=np.float64)
        return TreeTarget(criterion, scale, np.zeros(len(targets)), targets=targets)
    width = 1 if sizes[0] == 2 else sizes[0]
    if width == 1 and impurity == "gini":
        scale /= 2
    return TreeTarget(criterion, scale, np.zeros(width), labels=codes[0])


def number_target(impurity: str, targets: Floats, used_rows: Mask | None) -> TreeTarget:
    """Return the target for numbers, outputs by rows, under "poisson" or else the squared error."""
    used = targets if used_rows is None else targets[:, used_rows]
    least, most = used.min(axis=1), used.max(axis=1)
    # The origin is the value in range that is nearest to 0. It removes a large offset, but no sign.
    origin = np.clip(0.0, least, most)
    if impurity == "poisson":
        if least.min() < 0 or most.max() == 0:
            raise SettingError("`impurity`='poisson' needs y >= 0 in every row, and y > 0 in some")
        origin = np.zeros(len(targets))
    shifted = np.zeros(targets.shape)
    np.subtract(targets, origin[:, None], shifted, where=True if used_rows is None else used_rows)
    kind: Criterion = "poisson" if impurity == "poisson" else "newton"
    return TreeTarget(kind, len(targets), origin, targets=shifted, holds_numbers=True)


def split_weights(weights: Floats) -> tuple[Floats, Floats | None]:
    """Split weights into chances of being drawn, and factors on the counts if any are needed.

    Drawn in plain proportion, a few very heavy rows would crowd all others out of every sample.
    """
    limit = MOST_DRAWN * float(np.median(weights[weights > 0]))
    if weights.max() <= limit:
        return weights, None
    return np.minimum(weights, limit), np.maximum(weights / limit, 1.0)


def rescaled(weights: Floats, total: float) -> Floats:
    """Return weights in the same proportions that sum to ``total``."""
    return weights * (total / float(exact_sum(weights)))


def grow_trees(
    builder: Builder,
    tallies: LeafTallies,
    target: TreeTarget,
    weights: Floats,
    key: int,
    first_tree: int,
    leaves: Codes | None = None,
) -> Trees:
    """Grow a tree for each row of ``weights``, side by side. All add to the same outputs.

    Their leaves are added to ``tallies``. ``leaves`` receives the leaf of every row, even of those
    that have no weight.
    """
    gradients = None
    if target.targets is not None:
        with np.errstate(over="ignore"):  # The builder reports an overflow.
            gradients = weights[:, None] * target.negated_targets
    reached = np.empty(weights.shape, np.int32) if leaves is None else leaves
    trees = builder.grow(
        gradients,
        weights,
        count=len(weights),
        key=key,
        first_tree=first_tree,
        labels=target.labels,
        active=None if (active := weights > 0).all() else active,
        leaves=reached,
        routes_inactive=leaves is not None,
    )
    trees.outputs[:] = 0
    measured = gradients if target.holds_numbers else None
    tallies.add(trees, reached, measured, weights, None, target.criterion == "poisson")
    return trees


def count_used(data: TrainingData) -> int:
    """Return the number of rows whose weight is not 0."""
    used = data.used_rows
    return data.n_rows if used is None else int(np.count_nonzero(used))
