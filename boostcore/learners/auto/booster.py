"""One boosted sequence of trees of one shape. A model is a blend of a few."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import count

import numpy as np
from numpy.typing import NDArray

from boostcore.common.types import Floats
from boostcore.engine.base.sampling import derive_key, sample_rows, uniform
from boostcore.engine.base.trees import LEAF, Trees
from boostcore.engine.grow.builder import TreeBuilder
from boostcore.engine.grow.constraints import enforce_monotone
from boostcore.engine.grow.settings import TreeSettings
from boostcore.engine.leaves.vector_leaves import mix_outputs, take_steps
from boostcore.learners.auto.features import Features
from boostcore.learners.auto.folds import weights_of
from boostcore.learners.auto.losses import Loss
from boostcore.learners.auto.presets import Shape
from boostcore.learners.auto.target_encoding import FEW_LEVELS

ROW_DRAWS, FEATURE_DRAWS, MIXTURE_DRAWS, FOLD_DRAWS = range(4)
# The largest step of a class's score, where a leaf of confident mistakes would ask for any size.
MAX_STEP = 4.0
# The same under a log link, where the hessian of a target far below its prediction vanishes.
MAX_LOG_STEP = 1.0
TREE_FEATURES = 3  # with fewer to a tree, the columns of a narrow table could hardly interact
HISTOGRAM_BYTES = 1 << 26  # of one member; several grow at once
SOFTMAX_FACTOR = 2.0  # the softmax objective doubles its hessians, as XGBoost does


@dataclass(frozen=True)
class Problem:
    """A loss, and the constraints by column, as `TreeSettings` describes them."""

    loss: Loss
    monotone: tuple[int, ...] = ()
    interactions: tuple[tuple[int, ...], ...] = ()

    def may_combine(self, columns: tuple[int, ...]) -> bool:
        """Tell whether a feature that reads these columns keeps the constraints."""
        if self.monotone and any(self.monotone[column] for column in columns):
            return False
        return not self.interactions or any(set(columns) <= set(it) for it in self.interactions)


class Member:
    """Grows one tree a round on the training rows, and keeps the scores of all rows up to date."""

    def __init__(
        self, features: Features, problem: Problem, shape: Shape, seed: int, threads: int
    ) -> None:
        self._rows = rows = features.rows
        self._problem = problem
        self._shape = shape
        self._keys = [derive_key(seed, stream) for stream in range(4)]
        self._threads = threads
        self._view = features.view(shape, self._keys[FOLD_DRAWS], threads)
        self._objective = problem.loss.objective(rows.targets)
        start = problem.loss.objective(rows.training).best_start()
        self._scores = start[:, None].repeat(len(rows), axis=1)
        self._leaves = np.empty((1, len(rows)), np.int32)
        self._settings = self._choose_settings()
        self._builder = TreeBuilder(self._view.blocks, self._settings, threads)
        if rows.offsets is not None:
            self._scores[...] = rows.offsets

    def training_scores(self) -> Floats:
        """Return a view, of shape (outputs, rows)."""
        return self._scores[:, : self._rows.n_training]

    def held_out_scores(self) -> Floats:
        """Return a copy, of shape (outputs, rows)."""
        return self._scores[:, self._rows.n_training :].copy()

    def rounds(self) -> Iterator[Trees]:
        """Yield trees without end. Their features have the model's numbers."""
        grow = self._grow_scalar if len(self._scores) == 1 else self._grow_vector
        numbers = np.append(self._view.numbers, np.int32(LEAF))  # the last is at the index LEAF
        for number in count():
            key = derive_key(self._keys[ROW_DRAWS], number)
            active = sample_rows(len(self._rows), self._shape.row_share, key)
            active[self._rows.n_training :] = False
            tree = grow(number, active)
            tree.nodes["feature"] = numbers[tree.nodes["feature"]]
            yield tree

    def _grow_scalar(self, number: int, active: NDArray[np.bool_]) -> Trees:
        objective, scores, leaves = self._objective, self._scores, self._leaves
        refits = objective.refits_leaves
        tree = self._builder.grow(
            *objective.derivatives(scores, self._threads),
            key=self._keys[FEATURE_DRAWS],
            first_tree=number,
            active=active,
            scores=None if refits else scores,
            leaves=leaves if refits else None,
        )
        if refits:
            objective.refit(tree, leaves, scores, active, self._shape.learning_rate, self._threads)
            if self._settings.monotone:
                enforce_monotone(tree, self._settings.monotone)
            scores += tree.values[leaves, 0]
        return tree

    def _grow_vector(self, number: int, active: NDArray[np.bool_]) -> Trees:
        scores, threads, n_outputs = self._scores, self._threads, len(self._scores)
        gradients, hessians = self._objective.derivatives(scores, threads)
        assert hessians is not None
        key = derive_key(self._keys[MIXTURE_DRAWS], number)
        factors = uniform(self._shape.mixtures * n_outputs, key).reshape(-1, n_outputs)
        factors -= factors.mean(axis=1, keepdims=True)
        factors /= np.sqrt(np.square(factors).mean(axis=1, keepdims=True))
        tree = self._builder.grow(
            mix_outputs(factors, gradients, threads),
            mix_outputs(np.full((1, n_outputs), 1 / SOFTMAX_FACTOR), hessians, threads),
            key=self._keys[FEATURE_DRAWS],
            first_tree=number,
            active=active,
            leaves=self._leaves,
        )
        values = take_steps(
            tree.nodes,
            self._leaves,
            active,
            gradients,
            hessians,
            scores,
            rate=self._shape.learning_rate * SOFTMAX_FACTOR,
            l2=self._shape.l2 * SOFTMAX_FACTOR / n_outputs,
            max_step=MAX_STEP / SOFTMAX_FACTOR,
            threads=threads,
        )
        return replace(tree, values=values)

    def _choose_settings(self) -> TreeSettings:
        shape, problem, sources = self._shape, self._problem, self._view.sources
        is_vector = len(self._scores) > 1
        _, hessians = self._objective.derivatives(self._scores, self._threads)
        # In units of a row's hessian at the start, a limit means the same under every loss.
        unit = 1.0
        if hessians is not None:
            unit = float(hessians[..., : self._rows.n_training].sum())
            unit /= float(weights_of(self._rows.training).sum())
            unit /= SOFTMAX_FACTOR if is_vector else 1.0
        per_tree = max(math.ceil(shape.tree_share * len(sources)), min(len(sources), TREE_FEATURES))
        return TreeSettings(
            leaf_width=shape.mixtures if is_vector else 1,
            learning_rate=shape.learning_rate,
            max_depth=shape.max_depth,
            l2=shape.l2 * (unit if self._objective.classes is None else 1.0),
            max_step=MAX_LOG_STEP if self._objective.link == "exp" else 0.0,
            min_child_hessian=shape.min_leaf_size * unit,
            features_per_tree=per_tree,
            features_per_node=math.ceil(shape.column_share * per_tree),
            random_thresholds=shape.random_thresholds,
            histogram_bytes=HISTOGRAM_BYTES,
            one_hot_below=FEW_LEVELS + 1,
            monotone=problem.monotone and tuple(problem.monotone[own[0]] for own in sources),
            interactions=problem.interactions
            and tuple(
                tuple(feature for feature, own in enumerate(sources) if set(own) <= set(group))
                for group in problem.interactions
            ),
        )
