"""The tree booster: each round grows trees on the loss's gradients and hessians."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property, partial
from itertools import count
from types import SimpleNamespace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from boostcore.boosting import diagnosis
from boostcore.boosting.blocks import Builder, make_builder
from boostcore.boosting.constraints import interaction_groups, monotone_directions
from boostcore.boosting.leaf_values import add_leaf_values, mean_hessians, take_newton_steps
from boostcore.data.dataset import Dataset
from boostcore.engine.constraints import enforce_monotone
from boostcore.engine.line_search import LineSearch
from boostcore.engine.sampling import derive_key, sample_rows
from boostcore.engine.settings import TreeSettings
from boostcore.engine.trees import Trees
from boostcore.objectives.objective import Floats, Objective
from boostcore.objectives.sums import exact_sum

# XGBoost's guard against splits on rounding noise. It is scaled down for tiny targets or weights.
GAIN_FLOOR = 1e-6
# The independent streams of draws that a seed gives.
ROW_DRAWS, FEATURE_DRAWS = 0, 1


class NewtonBooster:
    """Grows round after round, and keeps ``scores``, of shape (outputs, rows), up to date."""

    def __init__(
        self,
        options: SimpleNamespace,
        dataset: Dataset,
        objective: Objective,
        scores: Floats,
        threads: int,
    ) -> None:
        self._options = options
        self._objective = objective
        self._scores = scores
        self._threads = threads
        weights = objective.weights
        self._used_rows = None if weights is None or weights.all() else weights > 0
        n_used = dataset.n_rows if weights is None else np.count_nonzero(weights)
        self._total_weight = float(n_used if weights is None else exact_sum(weights))
        mean_weight = self._total_weight / n_used
        self._gain_floor = GAIN_FLOOR * objective.gain_unit() * min(mean_weight, 1.0)
        self._dataset = dataset
        self._width = objective.n_outputs if options.multi_strategy == "multi_output_tree" else 1
        self._count = objective.n_outputs // self._width
        self.trees_per_round = self._count * options.num_parallel_tree
        self._monotone = monotone_directions(options.monotone_constraints, dataset._schema)
        self._interactions = interaction_groups(options.interaction_constraints, dataset._schema)
        if self._monotone and self._width > 1:
            raise ValueError(
                "monotone_constraints needs multi_strategy='one_output_per_tree', since a split "
                "of vector leaves serves all outputs at once"
            )
        self._tree_settings = self._settings(options)
        self._search = LineSearch(dataset.n_rows, threads)

    def rounds(self) -> Iterator[Trees]:
        """Yield each round's trees, those of the first output first, without end."""
        n_parallel = self._options.num_parallel_tree
        rate = self._options.learning_rate / n_parallel
        for first in count(step=n_parallel):
            gradients, hessians = self._objective.derivatives(self._scores, self._threads)
            # Trees side by side all refit their leaves to the scores that the round began with.
            keeps = n_parallel > 1 and self._refits_leaves
            before = self._scores.copy() if keeps else self._scores
            layers = [
                self._grow(number, gradients, hessians, rate, before)
                for number in range(first, first + n_parallel)
            ]
            yield layers[0] if n_parallel == 1 else _join_by_output(layers)

    def _grow(
        self, number: int, gradients: Floats, hessians: Floats | None, rate: float, before: Floats
    ) -> Trees:
        """Grow a tree for each output, or one for all, and add it to the scores."""
        active, scores = self._draw_rows(number), self._scores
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
            objective: Any = self._objective
            objective.refit(trees, self._leaves, before, active, rate, self._threads)
            if self._monotone:
                enforce_monotone(trees, self._monotone)
            add_leaf_values(self._search, trees, self._leaves, scores)
        elif hessians is not None and self._differ_within_leaves(hessians):
            trees = grow(leaves=self._leaves)
            self._search.assign(self._leaves[0], len(trees.nodes), active)
            settings = self._tree_settings
            take_newton_steps(self._search, trees, gradients, hessians, settings, rate, scores)
        else:
            trees = grow(scores=scores)
        return trees

    @property
    def _refits_leaves(self) -> bool:
        return getattr(self._objective, "refits_leaves", False)

    @cached_property
    def _main_builder(self) -> Builder:
        return self._builder(self._tree_settings)

    @cached_property
    def _leaves(self) -> NDArray[np.int32]:
        return np.empty((self._count, self._dataset.n_rows), np.int32)

    def _differ_within_leaves(self, hessians: Floats) -> bool:
        return self._width > 1 and hessians.size > self._dataset.n_rows

    def _split_hessians(self, hessians: Floats | None) -> Floats | None:
        differ = hessians is not None and self._differ_within_leaves(hessians)
        return mean_hessians(hessians) if differ else hessians  # type: ignore[arg-type]

    def diagnose(self, rounds: Sequence[Trees]) -> None:
        """Warn if the parameters kept these rounds from learning."""
        if any(map(_has_split, rounds)):
            diagnosis.warn_if_smothered(self._options.reg_lambda, self._total_weight)
        else:
            diagnosis.warn_if_blocked(self._options, self._can_split, self._total_weight)

    def _draw_rows(self, number: int) -> NDArray[np.bool_] | None:
        options, used_rows = self._options, self._used_rows
        if options.subsample == 1:
            return used_rows
        key = derive_key(derive_key(options.random_state, ROW_DRAWS), number)
        drawn = sample_rows(self._dataset.n_rows, options.subsample, key)
        return drawn if used_rows is None else drawn & used_rows

    def _can_split(self, options: SimpleNamespace) -> bool:
        stump = replace(self._settings(options), max_depth=1)
        gradients, hessians = self._objective.derivatives(self._scores, self._threads)
        builder = self._builder(stump)
        return _has_split(
            builder.grow(
                gradients, self._split_hessians(hessians), count=self._count, active=self._used_rows
            )
        )

    def _builder(self, settings: TreeSettings) -> Builder:
        options = self._options
        method = "hist" if options.tree_method == "auto" else options.tree_method
        return make_builder(
            self._dataset, settings, self._threads, method, options.max_bin, options.proposal
        )

    def _settings(self, options: SimpleNamespace) -> TreeSettings:
        prunes = options.tree_method == "exact"
        per_tree = _share_of(self._dataset.n_features, options.colsample_bytree)
        per_level = _share_of(per_tree, options.colsample_bylevel)
        return TreeSettings(
            convention="xgboost",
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


def _has_split(trees: Trees) -> bool:
    return len(trees.nodes) > len(trees)
