"""Rounds that take over the trees of an earlier model, and refresh or prune them."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from boostcore.common.messages import SettingError
from boostcore.common.types import Floats
from boostcore.data.training_data import TrainingData
from boostcore.engine.base.exact_sum import exact_sum
from boostcore.engine.base.matrix import Matrix
from boostcore.engine.base.trees import LEAF, Trees
from boostcore.engine.grow.settings import TreeSettings
from boostcore.engine.predict.predictor import Predictor
from boostcore.learners.newton.refit import newton_steps
from boostcore.learners.newton.settings import NewtonSettings, RefreshSettings
from boostcore.model.ensemble import Ensemble
from boostcore.objectives.base import Objective
from boostcore.training.custom import Derivatives


class RefreshBooster:
    """Revises round after round, and keeps ``scores``, of shape (outputs, rows), up to date.

    It has the members of `TreeBooster`.
    """

    tree_weights = np.empty(0)

    def __init__(
        self,
        settings: NewtonSettings,
        data: TrainingData,
        objective: Objective,
        scores: Floats,
        derivatives: Derivatives | None,
    ) -> None:
        own = settings.booster
        assert isinstance(own, RefreshSettings)
        self._own, self._start, self._threads = own, settings.start, settings.threads
        self._derivatives, self._scores = derivatives or objective.steady_derivatives, scores
        self._matrix, self._category_counts = data.source.by_rows(), data.schema.category_counts
        self._pieces: list[Trees] = []
        self.round_shape = own.trees_per_round, 1
        weights = objective.weights
        self.total_weight = float(data.n_rows if weights is None else exact_sum(weights))

    def step(self, number: int, rate: float) -> None:
        """Take over the earlier model's round of this number, with this learning rate."""
        own, size = self._own, self._own.trees_per_round
        if number >= (n_rounds := len(own.trees) // size):
            raise SettingError(f"No more tree left for updating: the model has {n_rounds} rounds.")
        if "refresh" in own.stages:
            gradients, given = self._derivatives(self._scores, self._threads)
            hessians = np.broadcast_to(1.0 if given is None else given, self._scores.shape)
        rate /= size // len(self._scores)  # Trees side by side share the step.
        revised = []
        for place in range(number * size, (number + 1) * size):
            tree = own.trees.slice(place, place + 1)
            for stage in own.stages:
                if stage == "prune":
                    tree = pruned(tree, own.tree)
                    continue
                leaves = self._predictor(tree).leaves(self._matrix, self._threads)[:, 0]
                derivatives = gradients[tree.outputs[0]], hessians[tree.outputs[0]]
                tree = refreshed(tree, leaves, *derivatives, own, rate)
            revised.append(tree)
        self._pieces.append(Trees.join(revised))
        change = np.zeros(self._scores.shape[::-1])
        self.rescore(self._matrix, None, change)
        self._scores += change.T

    def rescore(self, matrix: Matrix, offsets: Floats | None, scores: Floats) -> None:
        """Bring another table's scores, rows by outputs, from the last round to this one."""
        self._predictor(self._pieces[-1]).add_scores(matrix, scores, self._threads)

    def adopt(self, model: Ensemble, tree_weights: Floats | None = None) -> None:
        """Go on from the rounds that are already revised. The scores are for the caller to set."""
        self._pieces = [model.trees] if model.n_trees else []

    def snapshot(self) -> Callable[[], dict[str, Any]]:
        """Return a function that gives the booster's parts of the model as they are now."""
        pieces, n_pieces = self._pieces, len(self._pieces)
        fixed = {"trees_per_round": self._own.trees_per_round, "base_score": self._start}
        return lambda: fixed | {"trees": Trees.join([Trees.empty(), *pieces[:n_pieces]])}

    def _predictor(self, trees: Trees) -> Predictor:
        return Predictor(trees, len(self._scores), self._category_counts)


def refreshed(
    tree: Trees,
    leaves: NDArray[np.int32],
    gradients: Floats,
    hessians: Floats,
    settings: RefreshSettings,
    rate: float,
) -> Trees:
    """Return one tree with the covers, gains and values that these rows give to its nodes."""
    nodes, rules = tree.nodes.copy(), settings.tree
    splits = np.flatnonzero(nodes["feature"] != LEAF)
    lefts = nodes["left"][splits]
    slopes, covers = (np.bincount(leaves, it, len(nodes)) for it in (gradients, hessians))
    for split, left in zip(splits[::-1].tolist(), lefts[::-1].tolist(), strict=True):
        slopes[split] = slopes[left] + slopes[left + 1]
        covers[split] = covers[left] + covers[left + 1]
    steps = newton_steps(slopes, covers, rules)
    steps[(covers < rules.min_child_hessian) | (covers <= 0)] = 0
    gains = -steps * (2 * slopes + (covers + rules.l2) * steps) - 2 * rules.l1 * np.abs(steps)
    nodes["cover"], nodes["rows"] = covers.clip(0), 0
    nodes["gain"][splits] = gains[lefts] + gains[lefts + 1] - gains[splits]
    values = rate * steps[:, None]
    if not settings.sets_leaves:
        values = np.where(nodes["feature"][:, None] == LEAF, tree.values, values)
    return replace(tree, nodes=nodes, values=values)


def pruned(tree: Trees, rules: TreeSettings) -> Trees:
    """Return one tree without the splits that are too deep, or that end in too little gain."""
    nodes, values = tree.nodes, tree.values.copy()
    is_split, lefts = nodes["feature"] != LEAF, nodes["left"].tolist()
    splits, depths = np.flatnonzero(is_split).tolist(), np.zeros(len(nodes), np.intp)
    for split in splits:
        depths[lefts[split] : lefts[split] + 2] = depths[split] + 1
    is_kept = np.ones(len(nodes), bool)
    for split in reversed(splits):
        children = slice(lefts[split], lefts[split] + 2)
        is_wanted = nodes["gain"][split] >= rules.prune_gain
        if is_split[children].any() or (is_wanted and not 0 < rules.max_depth <= depths[split]):
            continue
        is_split[split] = is_kept[children] = False
        if _holds_mean(tree, split):
            # Such a split has no step of its own, but its children's gradient sums add up to one.
            sizes = nodes["cover"][children] + rules.l2
            values[split] = (values[children, 0] * sizes).sum() / (sizes.sum() - rules.l2)
    categories = tree.categories[np.repeat(is_split, nodes["category_count"])]
    nodes = nodes.copy()
    nodes["left"] = (np.cumsum(is_kept) - 1)[nodes["left"]]
    for name in ("threshold", "gain", "left", "category_count", "missing_goes_left"):
        nodes[name][~is_split] = 0
    nodes["feature"][~is_split] = LEAF
    starts = np.array([0, is_kept.sum()], np.int64)
    # Joining sets where each split's categories begin.
    return Trees.join([Trees(nodes[is_kept], values[is_kept], starts, tree.outputs, categories)])


def _holds_mean(tree: Trees, split: int) -> bool:
    """Tell whether a split's value is the mean of its children's, as in an imported tree."""
    children = slice(left := tree.nodes["left"][split], left + 2)
    if not (covers := tree.nodes["cover"][children]).any():
        return False
    mean = np.average(tree.values[children, 0], weights=covers)
    return math.isclose(tree.values[split, 0], mean, rel_tol=1e-6)
