"""What the parameters of histogram boosting mean to the learner of second-order boosting."""

import itertools
import math
from dataclasses import replace
from types import SimpleNamespace
from typing import Any

import numpy as np

from boostcore.data.schema import Schema
from boostcore.engine.base.exact_sum import exact_sum
from boostcore.engine.grow.settings import EdgeRule, TreeSettings
from boostcore.engine.runtime.thread_count import resolve_threads
from boostcore.learners.constraints import interaction_groups, monotone_directions
from boostcore.learners.newton.settings import NewtonSettings, TreeBoosterSettings
from boostcore.model.ensemble import Ensemble
from boostcore.objectives.base import Objective, Targets
from boostcore.objectives.losses import histogram
from boostcore.objectives.losses.histogram import HistogramObjective

# How scikit-learn's histogram trees grow, place thresholds and rank categories.
TREE_RULES = TreeSettings(
    best_first=True,
    records_rows=True,
    min_child_hessian=1e-3,
    threshold_placement="midway",
    scores_steps_linearly=True,
    one_hot_below=0,
    rare_categories="left_out_ranking_missing",
    # This is also the fewest rows of a ranked category, which exactly 10 must not miss by rounding.
    category_smoothing=10 - 1e-9,
)
# What this face calls the settings that the learner's errors name.
WORDING = {"previous": "the fitted model", "trees_per_output": "loss", "leaf_width": "classes"}


def make_objective(options: SimpleNamespace, targets: Targets) -> HistogramObjective:
    """Return the loss on these rows."""
    quantile = getattr(options, "quantile", None)
    if targets.classes is not None:
        is_binary = len(targets.classes) == 2
        kind: Any = histogram.HalfBinomial if is_binary else histogram.HalfMultinomial
    else:
        kind = histogram.REGRESSION_LOSSES[options.loss]
    if options.loss == "quantile" and quantile is None:
        raise ValueError("loss='quantile' needs quantile, a number between 0 and 1")
    threads = resolve_threads(options.n_jobs)
    objective: HistogramObjective = kind(options.loss, targets, None, threads, quantile or 0.0)
    return objective


def translate(
    options: SimpleNamespace,
    schema: Schema,
    objective: Objective,
    seed: int,
    previous: Ensemble | None,
) -> NewtonSettings:
    """Return the settings of one fit."""
    n_features, weights = schema.n_features, objective.weights
    # Tiny weights must not block every split, so a leaf never needs more than one row's weight.
    mean_weight = 1.0 if weights is None else float(exact_sum(weights)) / np.count_nonzero(weights)
    tree = replace(
        TREE_RULES,
        max_depth=options.max_depth or 0,
        max_leaves=options.max_leaf_nodes or 0,
        l2=options.l2_regularization,
        min_child_rows=options.min_samples_leaf,
        min_child_hessian=min(TREE_RULES.min_child_hessian, mean_weight),
        features_per_node=math.ceil(options.max_features * n_features),
        monotone=_directions(options.monotonic_cst, schema, objective.n_outputs),
        interactions=_groups(options.interaction_cst, schema),
        redraws_features=options.interaction_cst is not None,
        max_split_categories=int(schema.category_counts.max()) + 2,
    )
    return NewtonSettings(
        TreeBoosterSettings(
            tree, max_bin=options.max_bins, edge_rule=EdgeRule("percentiles"), gain_floor=0
        ),
        start=objective.best_start() if previous is None else previous.base_score,
        learning_rate=options.learning_rate,
        seed=seed,
        threads=resolve_threads(options.n_jobs),
    )


def _directions(given: Any, schema: Schema, n_outputs: int) -> tuple[int, ...]:
    if given is not None and n_outputs > 1:
        raise ValueError("monotonic constraints are not supported for multiclass classification.")
    if isinstance(given, tuple) and len(given) != schema.n_features:
        raise ValueError(
            f"monotonic_cst has shape ({len(given)},) but the input data X has "
            f"{schema.n_features} features."
        )
    return monotone_directions(given, schema, "monotonic_cst")


def _groups(given: Any, schema: Schema) -> tuple[tuple[int, ...], ...]:
    features = range(schema.n_features)
    if isinstance(given, int):
        return tuple(itertools.combinations(features, given))
    for group in given or ():
        if any(isinstance(it, int) and it not in features for it in group):
            raise ValueError(
                "Interaction constraints must consist of integer indices in [0, n_features - 1] = "
                f"[0, {features[-1]}], specifying the position of features, but interaction_cst "
                f"holds {list(group)}."
            )
    groups = interaction_groups(given, schema)
    rest = tuple(sorted(set(features).difference(*groups)))
    return (*groups, rest) if groups and rest else groups
