"""From LightGBM's checked parameters to the settings of the Newton learner."""

import math
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
from numpy.typing import NDArray

from boostcore.common.types import Floats, Mask
from boostcore.data.schema import Schema
from boostcore.data.training_data import TrainingData
from boostcore.engine.base.exact_sum import exact_sum
from boostcore.engine.grow.settings import EdgeRule, TreeSettings
from boostcore.engine.runtime.thread_count import resolve_threads
from boostcore.learners.builders import library_edges
from boostcore.learners.constraints import interaction_groups, monotone_directions
from boostcore.learners.newton.settings import (
    DropoutSettings,
    NewtonSettings,
    OneSideSettings,
    TreeBoosterSettings,
)
from boostcore.training.custom import LossFunction

# How LightGBM's trees grow, and decide what the gain leaves open.
TREE_RULES = TreeSettings(
    best_first=True,
    records_rows=True,
    threshold_placement="midway",
    tie_break="highest",
    rare_categories="left_out",
    clips_monotone_gain=True,
    clips_parent_gain=False,
    zeroes_unsplit=True,
)
# A bin's code has two bytes, and one code stands for missing values.
MOST_BINS = 2**16 - 1
# What remains of the gain of a constrained feature above the depth of `monotone_penalty`.
_SLIVER = 1e-15
_FLOAT_BITS = 53
# A row of fewer mean weights than this is never too heavy, however small a leaf may be.
_HEAVY = 20


def translate(
    options: SimpleNamespace,
    data: TrainingData,
    start: Floats,
    has_own_weights: bool,
    custom_loss: LossFunction | None,
) -> NewtonSettings:
    """Return what the learner needs, beside the objective."""
    estimates_rows = not (has_own_weights and _has_heavy_row(data, options.min_data_in_leaf))
    booster = TreeBoosterSettings(
        replace(tree_settings(options, data.schema), estimates_rows=estimates_rows),
        max_bin=_max_bin(options),
        edge_rule=_edge_rule(options, data.schema),
        gain_floor=0.0,
        dropout=_dropout(options),
        averages_rounds=options.boosting == "rf",
    )
    # Random thresholds are drawn with the features, so their seed joins that of the features.
    extra_seed = options.extra_seed << 32 if options.extra_trees else 0
    return NewtonSettings(
        _with_sampling(booster, options),
        start,
        options.learning_rate,
        threads=threads_of(options),
        custom_loss=custom_loss,
        row_seed=options.bagging_seed % 2**64,
        feature_seed=(options.feature_fraction_seed + extra_seed) % 2**64,
        dropout_seed=options.drop_seed % 2**64,
    )


def threads_of(options: SimpleNamespace) -> int:
    """Return the number of threads to train with."""
    return resolve_threads(max(options.num_threads, 0))


def tree_settings(options: SimpleNamespace, schema: Schema) -> TreeSettings:
    """Return how the trees grow."""
    n_features = schema.n_features
    _check_length("monotone_constraints", options.monotone_constraints, n_features)
    _check_length("feature_contri", options.feature_contri, n_features)
    monotone = monotone_directions(options.monotone_constraints, schema)
    groups = interaction_groups(options.interaction_constraints, schema)
    factors = tuple(max(factor, 0.0) for factor in options.feature_contri)
    if groups and len(allowed := set().union(*groups)) < n_features:
        # LightGBM never splits on a feature that is in no group.
        factors = tuple(it * (at in allowed) for at, it in enumerate(factors or [1.0] * n_features))
    per_tree = _share_of(n_features, options.feature_fraction)
    return replace(
        TREE_RULES,
        learning_rate=options.learning_rate,
        max_depth=max(options.max_depth, 0),
        max_leaves=options.num_leaves,
        l1=options.lambda_l1,
        l2=options.lambda_l2,
        max_step=max(options.max_delta_step, 0.0),
        # Where both sides are clipped the gain is 0, and LightGBM's rounding keeps the feature.
        abandons_features=options.max_delta_step <= 0 or options.min_gain_to_split > 0,
        min_child_hessian=options.min_sum_hessian_in_leaf,
        min_child_rows=options.min_data_in_leaf,
        min_gain=options.min_gain_to_split,
        path_smoothing=options.path_smooth,
        features_per_tree=per_tree,
        features_per_node=_share_of(per_tree, options.feature_fraction_bynode),
        random_thresholds=int(options.extra_trees),
        gain_factors=factors,
        monotone=monotone,
        monotone_gain_factors=_monotone_factors(options) if monotone else (),
        interactions=groups,
        one_hot_below=options.max_cat_to_onehot,
        max_split_categories=min(options.max_cat_threshold, MOST_BINS) + 1,
        category_smoothing=options.cat_smooth,
        category_l2=options.cat_l2,
        min_category_rows=options.min_data_per_group,
    )


def summarise_bins(
    data: TrainingData, options: SimpleNamespace
) -> tuple[NDArray[np.int64], Mask, Floats]:
    """Return each feature's number of bins, whether it has missing values, and its range.

    As in LightGBM, missing values have a bin, and a feature that cannot split has none.
    """
    rule, threads = _edge_rule(options, data.schema), threads_of(options)
    found = library_edges(data, _max_bin(options), rule, threads)
    n_levels = data.schema.category_counts
    n_bins = np.where(n_levels > 1, n_levels + 1, np.diff(found.starts) + 1 + found.has_missing)
    return np.where(n_bins > 1, n_bins, 0), found.has_missing, found.ranges


def _has_heavy_row(data: TrainingData, leaf_rows: int) -> bool:
    """Tell whether one row weighs as much as a whole leaf of ordinary ones.

    LightGBM estimates a leaf's rows from its share of the hessians. Beside such a row, the others
    would count for nothing, so then the rows have to be counted.
    """
    if (weights := data.weights) is None:
        return False
    mean = float(exact_sum(weights)) / int(np.count_nonzero(weights))
    return bool(weights.max() >= max(leaf_rows, _HEAVY) * mean)


def _max_bin(options: SimpleNamespace) -> int:
    return int(min(max(options.max_bin_by_feature or [options.max_bin]), MOST_BINS))


def _edge_rule(options: SimpleNamespace, schema: Schema) -> EdgeRule:
    _check_length("max_bin_by_feature", options.max_bin_by_feature, schema.n_features)
    return EdgeRule(
        "greedy",
        min_bin_rows=options.min_data_in_bin,
        min_side_rows=options.min_data_in_leaf if options.feature_pre_filter else 0,
        sample_rows=options.bin_construct_sample_cnt,
        bins_by_feature=tuple(min(it, MOST_BINS) for it in options.max_bin_by_feature),
    )


def _with_sampling(booster: TreeBoosterSettings, options: SimpleNamespace) -> TreeBoosterSettings:
    if options.data_sample_strategy == "goss":
        first_round = int(min(1 / options.learning_rate, 2**31 - 1))
        one_side = OneSideSettings(options.top_rate, options.other_rate, first_round)
        return replace(booster, one_side=one_side)
    if options.bagging_freq <= 0:
        return booster
    booster = replace(booster, rounds_per_sample=options.bagging_freq)
    shares = options.neg_bagging_fraction, options.pos_bagging_fraction
    if options.objective == "binary" and min(shares) < 1:
        return replace(booster, class_shares=shares)
    by_query = options.bagging_by_query and options.bagging_fraction < 1
    return replace(booster, row_share=options.bagging_fraction, samples_queries=by_query)


def _dropout(options: SimpleNamespace) -> DropoutSettings | None:
    if options.boosting != "dart":
        return None
    return DropoutSettings(
        options.drop_rate,
        options.skip_drop,
        follows_weights=not options.uniform_drop,
        most_dropped=max(options.max_drop, 0),
        drops_rounds=True,
        new_share=None if options.xgboost_dart_mode else 1.0,
    )


def _monotone_factors(options: SimpleNamespace) -> tuple[float, ...]:
    """Return the factor on a constrained feature's gain at each depth, until it has reached 1."""
    if not (penalty := options.monotone_penalty):
        return ()
    depths = range(min(math.ceil(penalty) + _FLOAT_BITS, options.num_leaves))
    # The system's power function may differ in its last bit, which float32 leaves out.
    lost = (
        penalty / 2**depth if penalty <= 1 else float(np.float32(2 ** min(penalty - 1 - depth, 0)))
        for depth in depths
    )
    return tuple(1 - share + _SLIVER for share in lost)


def _share_of(n_features: int, share: float) -> int:
    return max(1, int(n_features * share + 0.5))


def _check_length(name: str, values: tuple[float, ...], n_features: int) -> None:
    if values and len(values) != n_features:
        raise ValueError(
            f"{name} has {len(values)} entries, but the data has {n_features} features"
        )
