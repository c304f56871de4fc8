"""From XGBoost's checked parameters to the settings and the objective of the Newton learner."""

import sys
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from types import SimpleNamespace
from typing import Any

import numpy as np

from boostcore.common.types import Floats
from boostcore.data.schema import Schema
from boostcore.data.source import MemorySource
from boostcore.data.training_data import TrainingData
from boostcore.engine.grow.settings import TreeSettings
from boostcore.engine.runtime.thread_count import resolve_threads
from boostcore.learners.constraints import interaction_groups, monotone_directions
from boostcore.learners.newton.settings import (
    BoosterSettings,
    DropoutSettings,
    LinearBoosterSettings,
    NewtonSettings,
    RefreshSettings,
    StatedParameter,
    TreeBoosterSettings,
)
from boostcore.model.ensemble import Ensemble
from boostcore.objectives.base import Objective, Targets
from boostcore.objectives.catalogue import OBJECTIVES
from boostcore.objectives.losses.quantiles import ReweightedQuantiles
from boostcore.objectives.metrics.by_query import for_any_objective
from boostcore.objectives.metrics.catalogue import Metric, get_metric
from boostcore.training.custom import LossFunction, MetricFunction
from boostcore.xgboost.parameters import BOOSTER_DEFAULTS, ESTIMATOR_ONLY, TRAINING

DEFAULTS = {it.name: it.default for it in (*TRAINING[1:], *ESTIMATOR_ONLY)}

# A job may resume from its checkpoint with other values of these.
FREE_TO_CHANGE = (
    "n_jobs",
    "verbosity",
    "device",
    "n_estimators",
    "callbacks",
    "importance_type",
    "validate_parameters",
)
# The regression losses in which XGBoost puts scale_pos_weight on the rows whose target is 1.
WEIGH_ONES = ("reg:squarederror", "reg:gamma")
# How XGBoost's trees decide what the gain leaves open.
TREE_RULES = TreeSettings(
    threshold_placement="below_upper",
    tie_break="scan_order",
    splits_at_zero_gain=False,
    redraws_features=False,
    clips_monotone_gain=True,
    rare_categories="neutral",
)
# What this face calls the things that the learner's errors name.
WORDING = {
    "previous": "xgb_model",
    "trees_per_output": "num_parallel_tree",
    "leaf_width": "multi_strategy",
    "metrics": "eval_metric",
    "no_metrics": "disable_default_eval_metric",
    "offsets": "base_margin",
    "validation_offsets": "base_margin_eval_set or base_margin_val to fit, or base_margin to each "
    "Dataset",
    "queries": "eval_qid, eval_group or qid_val to fit, or qid to its Dataset",
}


def translate(
    options: SimpleNamespace,
    data: TrainingData,
    targets: Targets,
    previous: Ensemble | None = None,
    custom_loss: LossFunction | None = None,
    custom_metrics: Sequence[MetricFunction] = (),
    revised: Ensemble | None = None,
) -> tuple[NewtonSettings, Objective]:
    """Return what the learner needs. The options must have been through `with_defaults`.

    ``revised`` is the model whose trees ``process_type="update"`` takes over.
    """
    is_linear, tree_method = options.booster == "gblinear", options.tree_method
    if not isinstance(data.source, MemorySource) and (
        is_linear or tree_method in ("exact", "approx")
    ):
        chosen = "booster='gblinear'" if is_linear else f"{tree_method=}"
        raise ValueError(
            f"{chosen} needs the whole table in memory; use trees with tree_method='hist'"
        )
    data.schema.refuse_ambiguity()
    objective = make_objective(options, targets)
    metrics = choose_metrics(options, objective)
    start = start_scores(options, objective, previous, data.base_margin is not None)
    booster: BoosterSettings
    if revised is not None:
        booster = _refresh_settings(options, revised, objective.refits_leaves and not custom_loss)
    elif not is_linear:
        booster = _tree_booster(options, tree_settings(options, data.schema, objective.n_outputs))
    else:
        penalties = options.reg_alpha, options.reg_lambda
        moves = options.feature_selector, options.top_k, options.tolerance
        booster = LinearBoosterSettings(*penalties, *moves)
    settings = NewtonSettings(
        booster,
        start,
        options.learning_rate,
        seed=options.random_state,
        threads=resolve_threads(options.n_jobs),
        metrics=metrics,
        custom_metrics=custom_metrics,
        custom_loss=custom_loss,
        state_parameters=partial(_state_parameters, options),
    )
    return settings, objective


def make_objective(options: SimpleNamespace, targets: Targets) -> Objective:
    """Set up the chosen loss."""
    kind = OBJECTIVES[options.objective]
    given = {name: getattr(options, name, DEFAULTS[name]) for name in kind.options}
    if given.get("num_class") == 0:  # XGBoost writes that where there are no classes.
        given["num_class"] = None
    if options.objective in WEIGH_ONES and options.scale_pos_weight != 1:
        targets = _with_ones_weighed(targets, options.scale_pos_weight)
    if options.booster == "gblinear" and options.objective in ReweightedQuantiles.names:
        kind = ReweightedQuantiles
    shared = {name: getattr(options, name) for name in kind.defaults}
    return kind(options.objective, targets, **given, **shared)


def _with_ones_weighed(targets: Targets, factor: float) -> Targets:
    if not (is_one := targets.values == 1).any():
        return targets
    if is_one.ndim > 1:
        raise ValueError("scale_pos_weight cannot weigh the ones among several columns of targets")
    factors = np.where(is_one, factor, 1.0)
    if targets.weights is not None:
        factors *= targets.weights
    if not factors.any():
        raise ValueError(f"scale_pos_weight={factor} leaves no row any weight")
    return replace(targets, weights=factors)


def choose_metrics(options: SimpleNamespace, objective: Objective) -> list[Metric]:
    """Return the built-in metrics that were asked for, or else the loss's own."""
    if not options.eval_metric:
        if options.disable_default_eval_metric:
            return []
        # As in XGBoost, NDCG covers whole queries for a ranker that pairs rows at any depth.
        name = objective.default_metric
        return [get_metric(name, vars(options), sys.maxsize if name == "ndcg" else None)]
    metrics = [
        for_any_objective(get_metric(name, vars(options)), objective.task)
        for name in dict.fromkeys(options.eval_metric)
    ]
    if len(getattr(options, "quantile_alpha", None) or ()) > 1:
        if objective.link != "sorted":
            raise ValueError(f"{objective.name} predicts one number, so give one quantile_alpha")
        if others := [metric.name for metric in metrics if metric.name != "quantile"]:
            raise ValueError(
                f"eval_metric {others[0]!r} cannot score several quantiles; use 'quantile'"
            )
    return metrics


def with_defaults(options: SimpleNamespace) -> SimpleNamespace:
    """Fill in the defaults that depend on the booster and on the loss."""
    defaults = own_defaults(options)
    unset = {name: defaults[name] for name in defaults if getattr(options, name) is None}
    return SimpleNamespace(**vars(options) | unset)


def tree_settings(options: SimpleNamespace, schema: Schema, n_outputs: int) -> TreeSettings:
    """Return how the trees grow."""
    width = n_outputs if options.multi_strategy == "multi_output_tree" else 1
    monotone = monotone_directions(options.monotone_constraints, schema)
    interactions = interaction_groups(options.interaction_constraints, schema)
    if monotone and width > 1:
        raise ValueError(
            "monotone_constraints needs multi_strategy='one_output_per_tree', since a split of "
            "vector leaves serves all outputs at once"
        )
    if options.feature_weights and len(options.feature_weights) != schema.n_features:
        raise ValueError(
            f"feature_weights has {len(options.feature_weights)} entries, but X has "
            f"{schema.n_features} columns"
        )
    prunes = options.tree_method == "exact"
    per_tree = _share_of(schema.n_features, options.colsample_bytree)
    per_level = _share_of(per_tree, options.colsample_bylevel)
    return replace(
        TREE_RULES,
        leaf_width=width,
        monotone=monotone,
        interactions=interactions,
        learning_rate=options.learning_rate / options.num_parallel_tree,
        max_depth=options.max_depth,
        max_leaves=options.max_leaves,
        best_first=options.grow_policy == "lossguide",
        l1=options.reg_alpha,
        l2=options.reg_lambda,
        max_step=options.max_delta_step,
        min_child_hessian=options.min_child_weight,
        min_gain=0.0 if prunes else options.gamma,
        prune_gain=options.gamma if prunes else 0.0,
        features_per_tree=per_tree,
        features_per_level=per_level,
        features_per_node=_share_of(per_level, options.colsample_bynode),
        feature_weights=options.feature_weights or (),
        one_hot_below=options.max_cat_to_onehot,
        max_split_categories=options.max_cat_threshold,
    )


def _share_of(n_features: int, share: float) -> int:
    # XGBoost multiplies in float32, where 0.29 of 100 is 29 and not 28.
    return n_features if share == 1 else max(1, int(np.float32(share) * np.float32(n_features)))


def _tree_booster(options: SimpleNamespace, tree: TreeSettings) -> TreeBoosterSettings:
    dropout = DropoutSettings(
        chance=options.rate_drop,
        skip_chance=options.skip_drop,
        drops_at_least_one=options.one_drop,
        follows_weights=options.sample_type == "weighted",
        weighs_as_all=options.normalize_type == "forest",
    )
    return TreeBoosterSettings(
        tree,
        method="hist" if options.tree_method == "auto" else options.tree_method,
        max_bin=options.max_bin,
        proposal=options.proposal,
        trees_per_output=options.num_parallel_tree,
        row_share=options.subsample,
        samples_by_gradient=options.sampling_method == "gradient_based",
        positive_weight=options.scale_pos_weight,
        dropout=dropout if options.rate_drop or options.one_drop else None,
    )


def _refresh_settings(
    options: SimpleNamespace, model: Ensemble, refits_leaves: bool
) -> RefreshSettings:
    stages, sets_leaves = options.revision
    tree = replace(tree_settings(options, model.schema, 1), prune_gain=options.gamma)
    changes_leaves = sets_leaves or "prune" in stages
    obstacles = {
        "multi_strategy='multi_output_tree'": model.trees.leaf_width > 1,
        "dropout": options.rate_drop or options.one_drop,
        "monotone_constraints": changes_leaves and tree.monotone,
        f"the leaves of {options.objective}": changes_leaves and refits_leaves,
    }
    for subject, is_present in obstacles.items():
        if is_present:
            raise ValueError(f"process_type='update' does not work with {subject}; train anew")
    return RefreshSettings(model.trees, model.trees_per_round, stages, sets_leaves, tree)


def _state_parameters(options: SimpleNamespace) -> dict[str, StatedParameter]:
    defaults, stated = DEFAULTS | own_defaults(options), {}
    for name, value in vars(options).items():
        # No metric is None or an empty tuple, and only the text of NaN equals itself.
        is_default = repr(None if value == () else value) == repr(defaults.get(name, ...))
        stated[name] = StatedParameter(repr(value), is_default)
    return {name: it for name, it in stated.items() if name not in FREE_TO_CHANGE}


def booster_of(options: SimpleNamespace) -> str:
    """Return the kind of booster. dart is a tree booster."""
    return "gbtree" if options.booster == "dart" else str(options.booster)


def own_defaults(options: SimpleNamespace) -> dict[str, Any]:
    """Return the defaults that the booster and the loss give."""
    return BOOSTER_DEFAULTS[booster_of(options)] | OBJECTIVES[options.objective].defaults


def start_scores(
    options: SimpleNamespace, objective: Objective, previous: Ensemble | None, has_offsets: bool
) -> Floats:
    """Return the model's raw score before the first round."""
    is_linear = options.booster == "gblinear"
    given = None if options.base_score is None else _given_start(objective, options.base_score)
    if previous is not None and previous.n_outputs == objective.n_outputs:
        start = previous.base_score
        if given is not None and not is_linear and not np.allclose(given, start):
            raise ValueError(
                "base_score differs from that of xgb_model, which stays. Leave it out."
            )
        return start
    if is_linear and has_offsets:
        # The bias is a coefficient like the others, and is learnt on top of the offsets.
        if given is not None:
            raise ValueError("base_score has no effect on a linear model that has a base_margin")
        return np.zeros(objective.n_outputs)
    if given is not None:
        return given
    start = objective.best_start()
    # XGBoost's linear booster starts all classes from the first one's score, so equally likely.
    return np.full_like(start, start[0]) if is_linear and objective.task == "multiclass" else start


def _given_start(objective: Objective, base_score: tuple[float, ...]) -> Floats:
    if len(base_score) not in (1, objective.n_outputs):
        raise ValueError(
            f"base_score has {len(base_score)} values, but the model has {objective.n_outputs} "
            "output(s)"
        )
    return objective.to_start(np.full(objective.n_outputs, base_score))
