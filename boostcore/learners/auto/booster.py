"""One boosted sequence of trees of one preset. A model is a blend of a few such sequences."""

import math
from collections.abc import Iterator
from functools import partial
from itertools import islice
from typing import Any

import numpy as np

from boostcore.common.types import Floats, Mask
from boostcore.engine.base.sampling import derive_key, sample_rows
from boostcore.engine.base.trees import LEAF, Trees
from boostcore.engine.grow.builder import TreeBuilder
from boostcore.engine.grow.settings import TreeSettings
from boostcore.learners import FEATURE_DRAWS, ROW_DRAWS
from boostcore.learners.auto.features import FeaturePlan, Features, TimeColumn
from boostcore.learners.auto.folds import Fold, starting_scores, weights_of
from boostcore.learners.auto.presets import Preset, quick_preset
from boostcore.learners.auto.settings import AutoSettings
from boostcore.learners.auto.target_encoding import FEW_LEVELS, encoded_columns
from boostcore.learners.leaf_values import Grow, LeafValues
from boostcore.learners.side_by_side import Job, Steps, finish
from boostcore.model.derived import Derived
from boostcore.objectives.base import Objective
from boostcore.objectives.kernels.shared_softmax import SharedSoftmax

MIXTURE_DRAWS, FOLD_DRAWS = 2, 3
CHECK_EVERY = 5  # the rounds between two looks at the held-out loss
SMALL_CELLS = 1 << 18  # on a smaller table, a round in Python costs a good part of what a tree does
# The largest step of a class's score, where a leaf of confident mistakes would ask for any size.
MAX_STEP = 4.0
# The same under a log link, where the hessian of a target far below its prediction vanishes.
MAX_LOG_STEP = 1.0
TREE_FEATURES = 3  # with fewer to a tree, the columns of a narrow table could hardly interact
HISTOGRAM_BYTES = 1 << 26  # of one booster; several grow at once

CROSS_FIT_ROWS, CROSS_FIT_ROUNDS = 30_000, 30
CROSS_FIT_SEED = 0  # What is found in the rows does not depend on the fit's seed.


class _OneOutput:
    """The scores of a regression or of two classes, and the step that gives them a tree."""

    def __init__(self, rows: Fold, start: Floats, preset: Preset, settings: AutoSettings) -> None:
        self._objective = settings.make_objective(rows.targets)
        self._scores = np.array(np.broadcast_to(start, (1, len(rows))), order="C")
        self._n_training, self._rate = rows.n_training, preset.learning_rate
        self._leaf_values: LeafValues | None = None
        self.pending = self._objective.pending_derivatives(self._scores)

    def training_scores(self) -> Floats:
        return self._scores[:, : self._n_training]

    def held_out_scores(self) -> Floats:
        return self._scores[:, self._n_training :]

    def derivatives(self, number: int, threads: int) -> tuple[Floats, Floats | None]:
        return self._objective.derivatives(self._scores, threads)

    def prepare(self, settings: TreeSettings, threads: int) -> None:
        if self._objective.refits_leaves:
            self._leaf_values = LeafValues(self._scores, 1, settings, threads)

    def add_tree(self, grow: Grow, active: Mask, threads: int) -> Trees:
        if self._leaf_values is None:
            return grow(scores=self._scores)
        return self._leaf_values.refit(grow, self._objective, self._scores, active, self._rate)


class _ManyClasses:
    """The same for three or more classes, which share each tree."""

    pending = None

    def __init__(self, rows: Fold, start: Floats, preset: Preset, key: int) -> None:
        labels, weights = rows.training.values.astype(np.int32), weights_of(rows.training)
        rate, l2, self._key = preset.learning_rate, preset.l2 / len(start), key
        self._softmax = SharedSoftmax(start, labels, weights, len(rows), rate, l2, MAX_STEP)

    def training_scores(self) -> Floats:
        return self._softmax.training_scores()

    def held_out_scores(self) -> Floats:
        return self._softmax.held_out_scores

    def derivatives(self, number: int, threads: int) -> tuple[Floats, Floats | None]:
        return self._softmax.mix(derive_key(self._key, number), threads)

    def prepare(self, settings: TreeSettings, threads: int) -> None:
        pass

    def add_tree(self, grow: Grow, active: Mask, threads: int) -> Trees:
        tree = grow(leaves=self._softmax.leaves)
        values = self._softmax.step(tree.nodes, active, threads)
        return Trees(tree.nodes, values, tree.starts, tree.outputs, tree.categories)


class PresetBooster:
    """Grows one tree a round on the training rows, and keeps the scores of all rows up to date.

    It uses as many threads as the job that it is a part of has at the time. Up to the round
    ``checked_until``, its caller looks at it only after the first round and after each check.
    """

    def __init__(
        self,
        features: Features,
        settings: AutoSettings,
        preset: Preset,
        seed: int,
        job: Job[Any],
        checked_until: int = 0,
    ) -> None:
        self._rows = rows = features.rows
        self._preset, self._job = preset, job
        # Under a time limit, the clock is read after every tree.
        self._checked_until = checked_until if math.isinf(settings.deadline) else 0
        self._threads = min(job.threads, rows.useful_threads)
        self._keys = [derive_key(seed, stream) for stream in range(4)]
        objective = settings.make_objective(rows.training)
        least_leaf = preset.min_leaf_size * _least_row_share(objective, rows) if rows.is_wide else 0
        self._binned = features.binned(preset, least_leaf, self._keys[FOLD_DRAWS], self._threads)

        def starting_at(scores: Floats) -> _OneOutput | _ManyClasses:
            if objective.n_outputs == 1:
                return _OneOutput(rows, scores, preset, settings)
            return _ManyClasses(rows, scores, preset, self._keys[MIXTURE_DRAWS])

        self._outputs = starting_at(objective.best_start()[:, None])
        self._settings = self._tree_settings(settings, objective, features.derived)
        if rows.offsets is not None:
            self._outputs = starting_at(starting_scores(rows, settings.make_objective))
        self._prepare()

    def training_scores(self) -> Floats:
        """Return the scores of the training rows, of shape (outputs, rows)."""
        return self._outputs.training_scores()

    def held_out_scores(self) -> Floats:
        """Return a view that the next tree changes, of shape (outputs, rows)."""
        return self._outputs.held_out_scores()

    def rounds(self) -> Iterator[Trees]:
        """Yield the trees of one or a few rounds, without end. They have the model's features."""
        rows, outputs, share = self._rows, self._outputs, self._preset.row_share
        numbers = np.append(self._binned.numbers, np.int32(LEAF))  # the last is at the index LEAF
        active = is_training = np.arange(len(rows)) < rows.n_training
        pending, number = outputs.pending, 0
        runs_ahead = pending is not None and share == 1 and rows.n_cells < SMALL_CELLS
        while True:
            if (threads := min(self._job.threads, rows.useful_threads)) != self._threads:
                self._threads = threads
                self._prepare()
            if share < 1:
                key = derive_key(self._keys[ROW_DRAWS], number)
                active = sample_rows(len(rows), share, key) & is_training
            n_rounds = 1
            if runs_ahead and 0 < number < self._checked_until:
                n_rounds = min(CHECK_EVERY - number % CHECK_EVERY, self._checked_until - number)
            if pending is None:
                gradients, hessians = outputs.derivatives(number, threads)
            else:
                gradients, hessians = pending.gradients, pending.hessians
            grow = partial(
                self._builder.grow,
                gradients,
                hessians,
                key=self._keys[FEATURE_DRAWS],
                first_tree=number,
                active=active,
                pending=pending,
                rounds=n_rounds,
            )
            trees = outputs.add_tree(grow, active, threads)
            features = trees.nodes["feature"]
            features[:] = numbers.take(features)
            number += n_rounds
            yield trees

    def _prepare(self) -> None:
        self._builder = TreeBuilder(self._binned.blocks, self._settings, self._threads)
        self._outputs.prepare(self._settings, self._threads)

    def _tree_settings(
        self, settings: AutoSettings, objective: Objective, derived: Derived
    ) -> TreeSettings:
        preset, n_features = self._preset, len(self._binned.numbers)
        sources = []
        if settings.monotone or settings.interactions:
            sources = [derived.columns_of(it) for it in self._binned.numbers.tolist()]
        _, hessians = self._outputs.derivatives(0, self._threads)
        # In units of a row's hessian at the start, a limit means the same under every loss.
        unit = 1.0
        if hessians is not None:
            unit = float(hessians[..., : self._rows.n_training].sum())
            unit /= float(weights_of(self._rows.training).sum())
        per_tree = max(math.ceil(preset.tree_share * n_features), min(n_features, TREE_FEATURES))
        return TreeSettings(
            learning_rate=preset.learning_rate,
            max_depth=preset.max_depth,
            l2=preset.l2 * (unit if objective.classes is None else 1.0),
            max_step=MAX_LOG_STEP if objective.link == "exp" else 0.0,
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


def _least_row_share(objective: Objective, rows: Fold) -> float:
    """Return a row's hessian at the start, as a share of the greatest that it can reach.

    A leaf's least size counts rows at their starting hessian. So where a class is rare, or under
    a log link, far fewer rows may fill a leaf than that size says.
    """
    if objective.classes is None:
        return 0.0 if objective.link == "exp" else 1.0
    totals = np.bincount(rows.training.values.astype(np.intp), weights_of(rows.training))
    impurity = 1 - np.square(totals / totals.sum()).sum()
    return float(impurity / (1 - 1 / len(objective.classes)))


def cross_fit(
    rows: Fold, sides: Mask, may_train: Mask, times: tuple[TimeColumn, ...], settings: AutoSettings
) -> Floats:
    """Return quick scores, outputs by rows. Those of each side are learnt from the other side."""
    both = sides, ~sides
    jobs = [Job(partial(quick_scores, rows, may_train & ~it, it, times, settings)) for it in both]
    scores = np.empty((settings.make_objective(rows.targets).n_outputs, len(rows)))
    for side, own in zip(both, finish(jobs, settings.threads), strict=True):
        scores[:, side] = own
    return scores


def quick_scores(
    rows: Fold,
    may_train: Mask,
    scored: Mask,
    times: tuple[TimeColumn, ...],
    settings: AutoSettings,
    job: Job[Floats],
) -> Steps[Floats]:
    """Return the scores of some rows by a quick model of a sample of others."""
    keys = encoded_columns(rows) if settings.encodes_targets else ()
    trains = may_train & sample_rows(len(rows), CROSS_FIT_ROWS / len(rows), CROSS_FIT_SEED)
    fold = rows.take(np.flatnonzero(trains), np.flatnonzero(scored))
    features = Features(fold, FeaturePlan(keys=keys, time_columns=times), job.threads)
    preset = quick_preset(fold.n_training, 1.0)
    booster = PresetBooster(features, settings, preset, CROSS_FIT_SEED, job)
    for _ in islice(booster.rounds(), CROSS_FIT_ROUNDS):
        yield
    return booster.held_out_scores().copy()
