"""One boosted sequence of trees of one preset. A model is a blend of a few such sequences."""

import math
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import count, islice

import numpy as np

from boostcore.common.types import Floats, Mask
from boostcore.engine.base.sampling import derive_key, sample_rows, uniform
from boostcore.engine.base.trees import LEAF, Trees
from boostcore.engine.grow.builder import TreeBuilder
from boostcore.engine.grow.settings import TreeSettings
from boostcore.engine.leaves.vector_leaves import mix_outputs, take_steps
from boostcore.learners import FEATURE_DRAWS, ROW_DRAWS
from boostcore.learners.auto.features import FeaturePlan, Features, TimeColumn
from boostcore.learners.auto.folds import Fold, weights_of
from boostcore.learners.auto.presets import Preset, quick_preset
from boostcore.learners.auto.settings import AutoSettings
from boostcore.learners.auto.target_encoding import FEW_LEVELS, encoded_columns
from boostcore.learners.leaf_values import LeafValues

MIXTURE_DRAWS, FOLD_DRAWS = 2, 3
CHECK_EVERY = 5  # the rounds between two looks at the held-out loss
# The largest step of a class's score, where a leaf of confident mistakes would ask for any size.
MAX_STEP = 4.0
# The same under a log link, where the hessian of a target far below its prediction vanishes.
MAX_LOG_STEP = 1.0
TREE_FEATURES = 3  # with fewer to a tree, the columns of a narrow table could hardly interact
HISTOGRAM_BYTES = 1 << 26  # of one booster; several grow at once
SOFTMAX_FACTOR = 2.0  # the softmax objective doubles its hessians, as XGBoost does

CROSS_FIT_ROWS, CROSS_FIT_ROUNDS = 30_000, 30
CROSS_FIT_SEED = 0  # What is found in the rows does not depend on the fit's seed.


class PresetBooster:
    """Grows one tree a round on the training rows, and keeps the scores of all rows up to date."""

    def __init__(
        self, features: Features, settings: AutoSettings, preset: Preset, seed: int
    ) -> None:
        self._rows = rows = features.rows
        self._preset, self._threads = preset, settings.threads
        self._keys = [derive_key(seed, stream) for stream in range(4)]
        self._binned = features.binned(preset, self._keys[FOLD_DRAWS], self._threads)
        self._objective = settings.make_objective(rows.targets)
        start = settings.make_objective(rows.training).best_start()
        self._scores = start[:, None].repeat(len(rows), axis=1)
        self._leaves = np.empty((1, len(rows)), np.int32)
        tree_settings = self._tree_settings(settings)
        self._builder = TreeBuilder(self._binned.blocks, tree_settings, self._threads)
        if self._objective.refits_leaves:
            self._leaf_values = LeafValues(self._scores, 1, tree_settings, self._threads)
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
        numbers = np.append(self._binned.numbers, np.int32(LEAF))  # the last is at the index LEAF
        for number in count():
            key = derive_key(self._keys[ROW_DRAWS], number)
            active = sample_rows(len(self._rows), self._preset.row_share, key)
            active[self._rows.n_training :] = False
            tree = grow(number, active)
            tree.nodes["feature"] = numbers[tree.nodes["feature"]]
            yield tree

    def _grow_scalar(self, number: int, active: Mask) -> Trees:
        objective, scores, key = self._objective, self._scores, self._keys[FEATURE_DRAWS]
        derivatives = objective.derivatives(scores, self._threads)
        grow = partial(self._builder.grow, *derivatives, key=key, first_tree=number, active=active)
        if not objective.refits_leaves:
            return grow(scores=scores)
        return self._leaf_values.refit(grow, objective, scores, active, self._preset.learning_rate)

    def _grow_vector(self, number: int, active: Mask) -> Trees:
        scores, threads, n_outputs = self._scores, self._threads, len(self._scores)
        gradients, hessians = self._objective.derivatives(scores, threads)
        assert hessians is not None
        key = derive_key(self._keys[MIXTURE_DRAWS], number)
        factors = uniform(self._preset.mixtures * n_outputs, key).reshape(-1, n_outputs)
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
            rate=self._preset.learning_rate * SOFTMAX_FACTOR,
            l2=self._preset.l2 * SOFTMAX_FACTOR / n_outputs,
            max_step=MAX_STEP / SOFTMAX_FACTOR,
            threads=threads,
        )
        return replace(tree, values=values)

    def _tree_settings(self, settings: AutoSettings) -> TreeSettings:
        preset, sources = self._preset, self._binned.sources
        is_vector = len(self._scores) > 1
        _, hessians = self._objective.derivatives(self._scores, self._threads)
        # In units of a row's hessian at the start, a limit means the same under every loss.
        unit = 1.0
        if hessians is not None:
            unit = float(hessians[..., : self._rows.n_training].sum())
            unit /= float(weights_of(self._rows.training).sum())
            unit /= SOFTMAX_FACTOR if is_vector else 1.0
        per_tree = max(
            math.ceil(preset.tree_share * len(sources)), min(len(sources), TREE_FEATURES)
        )
        return TreeSettings(
            leaf_width=preset.mixtures if is_vector else 1,
            learning_rate=preset.learning_rate,
            max_depth=preset.max_depth,
            l2=preset.l2 * (unit if self._objective.classes is None else 1.0),
            max_step=MAX_LOG_STEP if self._objective.link == "exp" else 0.0,
            min_child_hessian=preset.min_leaf_size * unit,
            features_per_tree=per_tree,
            features_per_node=math.ceil(preset.column_share * per_tree),
            random_thresholds=preset.random_thresholds,
            histogram_bytes=HISTOGRAM_BYTES,
            one_hot_below=FEW_LEVELS + 1,
            monotone=settings.monotone and tuple(settings.monotone[own[0]] for own in sources),
            interactions=settings.interactions
            and tuple(
                tuple(feature for feature, own in enumerate(sources) if set(own) <= set(group))
                for group in settings.interactions
            ),
        )


def cross_fit(
    rows: Fold, sides: Mask, may_train: Mask, times: tuple[TimeColumn, ...], settings: AutoSettings
) -> Floats:
    """Return quick scores, outputs by rows. Those of each side are learnt from the other side."""
    keys = encoded_columns(rows) if settings.encodes_targets else ()
    plan = FeaturePlan(keys=keys, time_columns=times)
    trains = may_train & sample_rows(len(rows), CROSS_FIT_ROWS / len(rows), CROSS_FIT_SEED)
    scores = np.empty((settings.make_objective(rows.targets).n_outputs, len(rows)))
    for side in (sides, ~sides):
        half = rows.take(np.flatnonzero(trains & ~side), np.flatnonzero(side))
        preset = quick_preset(half.n_training, 1.0)
        booster = PresetBooster(Features(half, plan), settings, preset, CROSS_FIT_SEED)
        for _ in islice(booster.rounds(), CROSS_FIT_ROUNDS):
            pass
        scores[:, side] = booster.held_out_scores()
    return scores
