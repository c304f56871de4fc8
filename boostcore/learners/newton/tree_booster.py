"""The tree booster: each round grows trees on the loss's gradients and hessians."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from types import SimpleNamespace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from boostcore.common.lazy import cached_property
from boostcore.data.dataset import Dataset
from boostcore.engine.base.exact_sum import exact_sum, over_machines
from boostcore.engine.base.matrix import Matrix
from boostcore.engine.base.sampling import derive_key
from boostcore.engine.base.trees import Trees
from boostcore.engine.grow.constraints import enforce_monotone
from boostcore.engine.grow.settings import TreeSettings
from boostcore.engine.leaves.line_search import LineSearch
from boostcore.engine.predict.predictor import Predictor
from boostcore.learners.builders import Builder, make_builder
from boostcore.learners.constraints import interaction_groups, monotone_directions
from boostcore.learners.leaf_values import add_leaf_values, mean_hessians, take_newton_steps
from boostcore.learners.newton.dart import Dropout, scaled
from boostcore.learners.newton.row_sampling import RowSampler
from boostcore.model.model import Model
from boostcore.objectives.base import Floats, Objective
from boostcore.training.custom import Derivatives
from boostcore.xgboost import diagnosis

# XGBoost's guard against splits on rounding noise. It is scaled down for tiny targets or weights.
GAIN_FLOOR = 1e-6
# The independent streams of draws that a seed gives.
ROW_DRAWS, FEATURE_DRAWS, TREE_DRAWS = 0, 1, 2


class NewtonBooster:
    """Grows round after round, and keeps ``scores``, of shape (outputs, rows), up to date.

    ``start`` is the base score, and ``derivatives`` replaces the objective's own.
    """

    def __init__(
        self,
        options: SimpleNamespace,
        dataset: Dataset,
        objective: Objective,
        start: Floats,
        scores: Floats,
        threads: int,
        derivatives: Derivatives | None = None,
    ) -> None:
        self._options = options
        self._objective = objective
        self._derivatives = derivatives or objective.steady_derivatives
        self._largest_move = objective.largest_move if derivatives is None else math.inf
        self._refits_leaves = objective.refits_leaves and derivatives is None
        self._start = start
        self._scores = scores
        self._threads = threads
        weights = objective.weights
        self._used_rows = None if weights is None or weights.all() else weights > 0
        n_used = over_machines(dataset.n_rows if weights is None else np.count_nonzero(weights))
        self._total_weight = float(n_used if weights is None else exact_sum(weights))
        mean_weight = self._total_weight / n_used
        self._gain_floor = GAIN_FLOOR * objective.gain_unit() * min(mean_weight, 1.0)
        self._dataset = dataset
        self._edge_factor: float = options.scale_pos_weight
        self._width = objective.n_outputs if options.multi_strategy == "multi_output_tree" else 1
        self._count = objective.n_outputs // self._width
        self.round_shape = self._count * options.num_parallel_tree, self._width
        self._monotone = monotone_directions(options.monotone_constraints, dataset._schema)
        self._interactions = interaction_groups(options.interaction_constraints, dataset._schema)
        if self._monotone and self._width > 1:
            raise ValueError(
                "monotone_constraints needs multi_strategy='one_output_per_tree', since a split "
                "of vector leaves serves all outputs at once"
            )
        self._tree_settings = self._settings(options)
        self._search = LineSearch(dataset.n_rows, threads)
        seed = options.random_state
        self._sampler = RowSampler(
            dataset,
            options.subsample,
            options.sampling_method,
            derive_key(seed, ROW_DRAWS),
            self._used_rows,
        )
        self._dropout = None
        if options.rate_drop or options.one_drop:
            self._dropout = Dropout(options, derive_key(seed, TREE_DRAWS), self.round_shape[0])
        # One tree to a piece under dropout. Snapshots share the list, so it only grows, or is
        # replaced.
        self._pieces: list[Trees] = []
        self._change = Trees.empty(self._width)

    @property
    def tree_weights(self) -> Floats:
        """The factors that dropout has put on the trees, which its later draws depend on."""
        return np.empty(0) if self._dropout is None else self._dropout.weights

    def step(self, number: int, rate: float) -> None:
        """Take the model's round of this number, with this learning rate."""
        if self._dropout is None:
            self._change = self._grow_round(number, rate)
            self._pieces.append(self._change)
            return
        dropped, on_old, on_new = self._dropout.plan(number, rate)
        if not dropped:
            self._change = self._grow_round(number, rate)
            self._pieces += _singles(self._change)
            return
        absent = Trees.join([self._pieces[tree] for tree in dropped])
        lost = np.zeros(self._scores.shape[::-1])
        self._predictor(absent).add_scores(self._matrix_by_rows, lost, self._threads)
        self._scores -= lost.T
        trees = self._grow_round(number, rate * on_new)
        lost *= on_old
        self._scores += lost.T
        self._change = Trees.join([scaled(absent, on_old - 1), trees])
        self._pieces = [*self._pieces, *_singles(trees)]
        for tree in dropped:
            self._pieces[tree] = scaled(self._pieces[tree], on_old)

    def rescore(self, matrix: Matrix, offsets: Floats | None, scores: Floats) -> None:
        """Bring another table's scores, rows by outputs, from the last round to this one."""
        self._predictor(self._change).add_scores(matrix, scores, self._threads)

    def adopt(self, model: Model, tree_weights: Floats | None = None) -> None:
        """Go on from a model's trees. The scores are for the caller to set."""
        trees, dropout = model._trees, self._dropout
        if dropout is None:
            self._pieces = [trees] if len(trees) else []
            return
        self._pieces = _singles(trees)
        if tree_weights is not None:
            dropout.weights = tree_weights.copy()
            return
        # A model does not record the weights, but they follow from the seed and the parameters.
        for number in range(model.n_rounds):
            dropout.plan(number, self._options.learning_rate)

    def bin_without_class_weights(self) -> None:
        """Keep ``scale_pos_weight`` out of the bin edges, for a stored job that began so."""
        if self._edge_factor != 1:
            self._edge_factor = 1.0
            vars(self).pop("_main_builder", None)

    def snapshot(self) -> Callable[[], dict[str, Any]]:
        """Return a function that gives the booster's arguments of `Model` as they are now."""
        pieces, n_pieces = self._pieces, len(self._pieces)
        start, (trees_per_round, width) = self._start, self.round_shape
        return lambda: {
            "trees": Trees.join(pieces[:n_pieces]) if n_pieces else Trees.empty(width),
            "trees_per_round": trees_per_round,
            "base_score": start,
        }

    def _grow_round(self, number: int, rate: float) -> Trees:
        """Grow a round's trees, those of the first output first, and add them to the scores."""
        n_parallel = self._options.num_parallel_tree
        gradients, hessians = self._derivatives(self._scores, self._threads)
        # Trees side by side all refit their leaves to the scores that the round began with.
        before = self._scores.copy() if n_parallel > 1 and self._refits_leaves else self._scores
        layers = [
            self._grow(number * n_parallel + layer, gradients, hessians, rate / n_parallel, before)
            for layer in range(n_parallel)
        ]
        return layers[0] if n_parallel == 1 else _join_by_output(layers)

    def _grow(
        self, number: int, gradients: Floats, hessians: Floats | None, rate: float, before: Floats
    ) -> Trees:
        """Grow a tree for each output, or one for all, and add it to the scores."""
        active, gradients, hessians = self._sampler.draw(number, gradients, hessians)
        scores = self._scores
        grow = partial(
            self._main_builder.grow,
            gradients,
            self._split_hessians(hessians),
            count=self._count,
            key=derive_key(self._options.random_state, FEATURE_DRAWS),
            first_tree=number * self._count,
            active=active,
            learning_rate=rate,
        )
        if self._refits_leaves:
            trees = grow(leaves=self._leaves)
            # A sample that leans towards large gradients would bias an unweighted refit.
            counted = self._used_rows if self._sampler.reweights else active
            self._objective.refit(trees, self._leaves, before, counted, rate, self._threads)
            if self._monotone:
                enforce_monotone(trees, self._monotone)
            add_leaf_values(self._search, trees, self._leaves, scores)
        elif hessians is not None and self._differ_within_leaves(hessians):
            trees = grow(leaves=self._leaves)
            self._search.assign(self._leaves[0], len(trees.nodes), active)
            limits = self._tree_settings, rate, self._largest_move
            take_newton_steps(self._search, trees, gradients, hessians, *limits, scores)
        elif self._largest_move < math.inf:
            trees = grow(leaves=self._leaves)
            trees.values.clip(-self._largest_move, self._largest_move, out=trees.values)
            add_leaf_values(self._search, trees, self._leaves, scores)
        else:
            trees = grow(scores=scores)
        return trees

    def _predictor(self, trees: Trees) -> Predictor:
        return Predictor(trees, len(self._scores), self._category_counts)

    @cached_property
    def _category_counts(self) -> NDArray[np.int32]:
        return self._dataset._schema.category_counts

    @cached_property
    def _matrix_by_rows(self) -> Matrix:
        return self._dataset._matrix.by_rows()

    @cached_property
    def _main_builder(self) -> Builder:
        return self._builder(self._tree_settings)

    @cached_property
    def _leaves(self) -> NDArray[np.int32]:
        return np.empty((self._count, self._dataset.n_rows), np.int32)

    def _differ_within_leaves(self, hessians: Floats) -> bool:
        return self._width > 1 and hessians.size > self._dataset.n_rows

    def _split_hessians(self, hessians: Floats | None) -> Floats | None:
        if hessians is not None and self._differ_within_leaves(hessians):
            return mean_hessians(hessians)
        return hessians

    def diagnose(self) -> None:
        """Warn if the parameters kept the trees from learning."""
        has_split = any(map(_has_split, self._pieces))
        diagnosis.warn_if_idle(self._options, has_split, self._can_split, self._total_weight)

    def _can_split(self, options: SimpleNamespace) -> bool:
        stump = replace(self._settings(options), max_depth=1)
        gradients, hessians = self._derivatives(self._scores, self._threads)
        builder = self._builder(stump)
        return _has_split(
            builder.grow(
                gradients, self._split_hessians(hessians), count=self._count, active=self._used_rows
            )
        )

    def _builder(self, settings: TreeSettings) -> Builder:
        options = self._options
        method = "hist" if options.tree_method == "auto" else options.tree_method
        binning = options.max_bin, options.proposal, self._edge_weights()
        return make_builder(self._dataset, settings, self._threads, method, *binning)

    def _edge_weights(self) -> Floats | None:
        """Return the weights that bin edges follow, if they are not the dataset's own."""
        factor, own = self._edge_factor, self._dataset._weights
        if factor == 1 or self._objective.n_outputs > 1:
            return None
        # The objective's weights would be those of one fold, but all folds share their bins.
        factors = np.where(self._objective.values == 1, factor, 1.0)
        return factors if own is None else factors * own

    def _settings(self, options: SimpleNamespace) -> TreeSettings:
        prunes = options.tree_method == "exact"
        per_tree = _share_of(self._dataset.n_features, options.colsample_bytree)
        per_level = _share_of(per_tree, options.colsample_bylevel)
        return TreeSettings(
            leaf_width=self._width,
            monotone=self._monotone,
            interactions=self._interactions,
            learning_rate=options.learning_rate / options.num_parallel_tree,
            max_depth=options.max_depth,
            max_leaves=options.max_leaves,
            best_first=options.grow_policy == "lossguide",
            l1=options.reg_alpha,
            l2=options.reg_lambda,
            max_step=options.max_delta_step,
            min_child_hessian=options.min_child_weight,
            min_gain=max(0.0 if prunes else options.gamma, self._gain_floor),
            prune_gain=options.gamma if prunes else 0.0,
            features_per_tree=per_tree,
            features_per_level=per_level,
            features_per_node=_share_of(per_level, options.colsample_bynode),
            one_hot_below=options.max_cat_to_onehot,
            max_split_categories=options.max_cat_threshold,
        )


def _share_of(n_features: int, share: float) -> int:
    # XGBoost multiplies in float32, where 0.29 of 100 is 29 and not 28.
    return n_features if share == 1 else max(1, int(np.float32(share) * np.float32(n_features)))


def _join_by_output(layers: Sequence[Trees]) -> Trees:
    outputs = range(len(layers[0]))
    return Trees.join([layer.slice(output, output + 1) for output in outputs for layer in layers])


def _singles(trees: Trees) -> list[Trees]:
    return [trees.slice(tree, tree + 1) for tree in range(len(trees))]


def _has_split(trees: Trees) -> bool:
    return len(trees.nodes) > len(trees)
