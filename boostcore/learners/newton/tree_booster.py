"""The tree booster: each round grows trees on the loss's gradients and hessians."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, cast

import numpy as np

from boostcore.common.lazy import cached_property
from boostcore.common.types import Floats
from boostcore.data.training_data import TrainingData
from boostcore.engine.base.exact_sum import exact_sum, over_machines
from boostcore.engine.base.matrix import Matrix
from boostcore.engine.base.sampling import derive_key
from boostcore.engine.base.trees import Trees
from boostcore.engine.grow.builder import TreeBuilder
from boostcore.engine.grow.pending import PendingGradients
from boostcore.engine.grow.settings import TreeSettings
from boostcore.engine.predict.few_trees import add_few_trees
from boostcore.engine.predict.predictor import Predictor
from boostcore.learners import FEATURE_DRAWS, ROW_DRAWS
from boostcore.learners.builders import Builder, make_builder
from boostcore.learners.leaf_values import LeafValues
from boostcore.learners.newton.dart import Dropout, scaled
from boostcore.learners.newton.row_sampling import RowSampler
from boostcore.learners.newton.settings import NewtonSettings, TreeBoosterSettings
from boostcore.learners.newton.stalls import has_stalled, with_traces
from boostcore.model.ensemble import Ensemble
from boostcore.objectives.base import Objective
from boostcore.training.custom import Derivatives

DROPOUT_DRAWS = 2
TREES_AT_ONCE = 32  # enough to make the time in Python between two calls negligible


class TreeBooster:
    """Grows round after round, and keeps ``scores``, of shape (outputs, rows), up to date.

    ``derivatives`` replaces the objective's own.

    Attributes
    ----------
    round_shape : (int, int)
        The trees in a round, and the values in a leaf.
    total_weight : float
        That of the training rows on all machines.
    change : Trees
        What the last step added to the model.
    """

    def __init__(
        self,
        settings: NewtonSettings,
        data: TrainingData,
        objective: Objective,
        scores: Floats,
        derivatives: Derivatives | None,
    ) -> None:
        own = settings.booster
        assert isinstance(own, TreeBoosterSettings)
        self._settings, self._own, self._data = settings, own, data
        self._objective, self._scores, self._threads = objective, scores, settings.threads
        self._derivatives = derivatives or objective.steady_derivatives
        self._has_custom_loss = derivatives is not None
        self._largest_move = objective.largest_move if derivatives is None else math.inf
        self._refits_leaves = objective.refits_leaves and derivatives is None
        self._stalling_targets = objective.stalling_targets if self._refits_leaves else None
        weights = objective.weights
        self._used_rows = None if weights is None or weights.all() else weights > 0
        n_used = over_machines(data.n_rows if weights is None else np.count_nonzero(weights))
        self.total_weight = float(n_used if weights is None else exact_sum(weights))
        self._is_mask = self.total_weight == n_used and (weights is None or weights.max() == 1)
        mean_weight = min(self.total_weight / n_used, 1.0)
        self._gain_floor = own.gain_floor * objective.gain_unit() * mean_weight
        self._width = own.tree.leaf_width
        self._count = objective.n_outputs // self._width
        self.round_shape = self._count * own.trees_per_output, self._width
        self._category_counts = data.schema.category_counts
        key = self._key_of(settings.row_seed, ROW_DRAWS)
        self._sampler = RowSampler(data, objective, own, key, self._used_rows)
        self._feature_key = self._key_of(settings.feature_seed, FEATURE_DRAWS)
        self._start = scores.copy() if own.averages_rounds else None
        self._n_averaged = 0
        self._dropout = None
        if own.dropout is not None:
            key = self._key_of(settings.dropout_seed, DROPOUT_DRAWS)
            self._dropout = Dropout(own.dropout, key, self.round_shape[0])
        # Each piece is a step, or under dropout a single tree. Snapshots share the list, so it
        # only ever grows or is replaced.
        self._pieces: list[Trees] = []
        self.change = Trees.empty(self._width)

    @property
    def tree_weights(self) -> Floats:
        """The factors that dropout has put on the trees, which its later draws depend on."""
        return np.empty(0) if self._dropout is None else self._dropout.weights

    def step(self, number: int, rate: float) -> None:
        """Take the model's round of this number, with this learning rate."""
        if self._start is not None:
            self._n_averaged += 1
            _shrink_towards(self._scores, self._start, self._n_averaged)
            self.change = self._grow_round(number, 1 / self._n_averaged, self._start)
            self._pieces.append(scaled(self.change, self._n_averaged))
            return
        if self._dropout is None:
            self.change = self._grow_round(number, rate)
            is_empty = self._own.tree.zeroes_unsplit and len(self.change.nodes) == len(self.change)
            if not (is_empty and self._pieces):
                self._pieces.append(self.change)
            return
        dropped, on_old, on_new = self._dropout.plan(number, rate)
        if not dropped:
            self.change = self._grow_round(number, rate)
            self._pieces += _singles(self.change)
            return
        absent = Trees.join([self._pieces[tree] for tree in dropped])
        lost = np.zeros(self._scores.shape[::-1])
        self._predictor(absent).add_scores(self._matrix_by_rows, lost, self._threads)
        self._scores -= lost.T
        trees = self._grow_round(number, rate * on_new)
        lost *= on_old
        self._scores += lost.T
        self.change = Trees.join([scaled(absent, on_old - 1), trees])
        self._pieces = [*self._pieces, *_singles(trees)]
        for tree in dropped:
            self._pieces[tree] = scaled(self._pieces[tree], on_old)

    def take_rounds(self, number: int, most: int, rate: float) -> int:
        """Take some rounds in one call to the builder, if they need nothing in between."""
        own, rounds = self._own, min(most, TREES_AT_ONCE // self._count)
        if own.averages_rounds or own.dropout is not None or own.tree.zeroes_unsplit:
            return 0
        if rounds < 2 or not self._sampler.keeps_all or self._pending is None:
            return 0
        self.change = self._grow_plainly(number, rate, self._pending, rounds)
        self._pieces.append(self.change)
        return rounds

    def rescore(self, matrix: Matrix, offsets: Floats | None, scores: Floats) -> None:
        """Bring another table's scores, rows by outputs, from the last round to this one."""
        if self._start is not None:
            start = self._settings.start if offsets is None else offsets
            _shrink_towards(scores, start, self._n_averaged)
        if not add_few_trees(self.change, matrix, scores, self._threads):
            self._predictor(self.change).add_scores(matrix, scores, self._threads)

    def adopt(self, model: Ensemble, tree_weights: Floats | None = None) -> None:
        """Go on from a model's trees. The scores are for the caller to set."""
        trees, dropout = model.trees, self._dropout
        if self._start is not None:
            self._n_averaged = model.n_rounds
            trees = scaled(trees, model.n_rounds)
        if dropout is None:
            self._pieces = [trees] if len(trees) else []
            return
        self._pieces = _singles(trees)
        if tree_weights is not None:
            dropout.weights = tree_weights.copy()
            return
        # A model does not record the weights, but they follow from the seed and the parameters.
        for number in range(model.n_rounds):
            dropout.plan(number, self._settings.learning_rate)

    @cached_property
    def builder(self) -> Builder:
        """What grows the trees. The first use bins or sorts the table."""
        return self._make_builder(self._own.tree)

    def bin_without_class_weights(self) -> None:
        """Keep ``positive_weight`` out of the bin edges, for a stored job that began so."""
        if self._own.positive_weight != 1:
            self._own = replace(self._own, positive_weight=1.0)
            vars(self).pop("builder", None)

    def can_split(self, tree: TreeSettings) -> bool:
        """Tell whether a root would split now, under other settings."""
        gradients, hessians = self._derivatives(self._scores, self._threads)
        stumps = self._make_builder(replace(tree, max_depth=1)).grow(
            gradients, self._split_hessians(hessians), count=self._count, active=self._used_rows
        )
        return len(stumps.nodes) > len(stumps)

    def snapshot(self) -> Callable[[], dict[str, Any]]:
        """Return a function that gives the booster's parts of the model as they are now."""
        pieces, n_pieces = self._pieces, len(self._pieces)
        start, (trees_per_round, width) = self._settings.start, self.round_shape
        n_averaged = self._n_averaged

        def parts() -> dict[str, Any]:
            trees = Trees.join(pieces[:n_pieces]) if n_pieces else Trees.empty(width)
            return {
                "trees": scaled(trees, 1 / n_averaged) if n_averaged else trees,
                "trees_per_round": trees_per_round,
                "base_score": start,
            }

        return parts

    def _key_of(self, seed: int | None, stream: int) -> int:
        return derive_key(self._settings.seed if seed is None else seed, stream)

    def _grow_round(self, number: int, rate: float, before: Floats | None = None) -> Trees:
        """Grow a round's trees, those of the first output first, and add them to the scores.

        They correct the scores ``before``, if those are not the current ones.
        """
        if before is None and (pending := self._pending) is not None:
            return self._grow_plainly(number, rate, pending)
        n_parallel = self._own.trees_per_output
        before = self._scores if before is None else before
        gradients, hessians = self._derivatives(before, self._threads)
        # Trees side by side all refit their leaves to the scores that the round began with.
        before = before.copy() if n_parallel > 1 and self._refits_leaves else before
        layers = [
            self._grow(number * n_parallel + layer, gradients, hessians, rate / n_parallel, before)
            for layer in range(n_parallel)
        ]
        return layers[0] if n_parallel == 1 else _join_by_output(layers)

    @cached_property
    def _pending(self) -> PendingGradients | None:
        """The derivatives for the builder to compute, where nothing else has to read them."""
        own = self._own
        if (
            self._has_custom_loss
            or self._refits_leaves
            or self._largest_move < math.inf
            or max(own.trees_per_output, self._width) > 1
            or own.one_side is not None
            or own.samples_by_gradient
            or not isinstance(self.builder, TreeBuilder)
        ):
            return None
        pending = self._objective.pending_derivatives(self._scores)
        if pending is None or self._split_hessians(pending.hessians) is not pending.hessians:
            return None
        return pending

    def _grow_plainly(
        self, number: int, rate: float, pending: PendingGradients, rounds: int = 1
    ) -> Trees:
        return cast(TreeBuilder, self.builder).grow(
            pending.gradients,
            pending.hessians,
            count=self._count,
            key=self._feature_key,
            first_tree=number * self._count,
            active=self._sampler.draw_evenly(number),
            scores=self._scores,
            learning_rate=rate,
            pending=pending,
            rounds=rounds,
        )

    def _grow(
        self, number: int, gradients: Floats, hessians: Floats | None, rate: float, before: Floats
    ) -> Trees:
        """Grow a tree for each output, or one for all, and add it to the scores."""
        active, gradients, hessians = self._sampler.draw(number, gradients, hessians)
        grow = partial(
            self.builder.grow
            if self._stalling_targets is None
            else partial(self._grow_past_stall, before),
            gradients,
            self._split_hessians(hessians),
            count=self._count,
            key=self._feature_key,
            first_tree=number * self._count,
            active=active,
            learning_rate=rate,
        )
        if self._refits_leaves:
            # A sample that leans towards large gradients would bias an unweighted refit.
            counted = self._used_rows if self._own.samples_by_gradient else active
            return self._leaf_values.refit(grow, self._objective, before, counted, rate)
        if hessians is not None and self._differ_within_leaves(hessians):
            limits = rate, self._largest_move
            return self._leaf_values.take_own_steps(grow, gradients, hessians, active, *limits)
        if self._largest_move < math.inf:
            return self._leaf_values.clip(grow, self._largest_move)
        return grow(scores=self._scores)

    def _grow_past_stall(
        self, before: Floats, gradients: Floats, hessians: Floats | None, **options: Any
    ) -> Trees:
        tree = self.builder.grow(gradients, hessians, **options)
        if not has_stalled(
            tree, options["leaves"][0], gradients[0], options["active"], self._own.tree
        ):
            return tree
        residuals = self._stalling_targets - before[0]
        traced = with_traces(gradients[0], residuals, self._objective.weights)
        return self.builder.grow(traced[None], hessians, **options)

    def _predictor(self, trees: Trees) -> Predictor:
        return Predictor(trees, len(self._scores), self._category_counts)

    @cached_property
    def _matrix_by_rows(self) -> Matrix:
        return self._data.source.by_rows()

    @cached_property
    def _leaf_values(self) -> LeafValues:
        return LeafValues(self._scores, self._count, self._own.tree, self._threads)

    def _differ_within_leaves(self, hessians: Floats) -> bool:
        return self._width > 1 and hessians.size > self._data.n_rows

    def _split_hessians(self, hessians: Floats | None) -> Floats | None:
        """Return the hessians that choose the splits. A vector leaf takes each row's mean."""
        if self._own.tree.records_rows and hessians is self._objective.weights and self._is_mask:
            return None  # Hessians of 1 are the row counts, and the other rows are inactive.
        if hessians is None or not self._differ_within_leaves(hessians):
            return hessians
        total = hessians[0].copy()
        for output in hessians[1:]:  # A fixed order gives the same bits on every machine.
            total += output
        total /= len(hessians)
        return total

    def _make_builder(self, tree: TreeSettings) -> Builder:
        own, tree = self._own, replace(tree, min_gain=max(tree.min_gain, self._gain_floor))
        if self._stalling_targets is not None:
            tree = replace(tree, narrow_sums=False)
        binning = own.method, own.max_bin, own.proposal, self._edge_weights(), own.edge_rule
        return make_builder(self._data, tree, self._threads, *binning)

    def _edge_weights(self) -> Floats | None:
        """Return the weights that bin edges follow, if they are not the rows' own."""
        factor, own = self._own.positive_weight, self._data.weights
        if factor == 1 or self._objective.n_outputs > 1:
            return None
        # The objective's weights would be those of one fold, but all folds share their bins.
        factors = np.where(self._objective.values == 1, factor, 1.0)
        return factors if own is None else factors * own


def _shrink_towards(scores: Floats, start: Floats, n_rounds: int) -> None:
    """Make room in a mean over rounds for the last of ``n_rounds``."""
    scores -= (scores - start) / n_rounds


def _join_by_output(layers: Sequence[Trees]) -> Trees:
    outputs = range(len(layers[0]))
    return Trees.join([layer.slice(output, output + 1) for output in outputs for layer in layers])


def _singles(trees: Trees) -> list[Trees]:
    return [trees.slice(tree, tree + 1) for tree in range(len(trees))]
