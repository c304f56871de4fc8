"""scikit-learn's tree parameters, and what they mean to the engine."""

import math
from dataclasses import replace
from types import SimpleNamespace

import numpy as np

from boostcore.common.limits import MAX_LEVELS
from boostcore.common.types import Floats
from boostcore.data.training_data import TrainingData
from boostcore.engine.grow.settings import TreeSettings
from boostcore.learners.builders import Builder, make_builder
from boostcore.parameters.declarations import Parameter
from boostcore.parameters.domains import (
    NON_NEGATIVE,
    Choice,
    CountOrShare,
    Integer,
    Interval,
    OrNone,
    Seed,
)
from boostcore.xgboost import parameters

# How scikit-learn's trees decide what the gain leaves open.
TREE_RULES = TreeSettings(
    threshold_placement="midway",
    tie_break="lowest",
    splits_at_zero_gain=True,
    redraws_features=True,
    clips_monotone_gain=False,
    rare_categories="heavier_side",
)

MAX_DEPTH = Parameter(
    "max_depth", OrNone(Integer(1)), None, "The most splits above a leaf; None sets no limit."
)
MAX_FEATURES = Parameter(
    "max_features",
    OrNone(CountOrShare(words=("sqrt", "log2"))),
    None,
    "How many features each node draws, as a count, a share or a function of their number; None "
    "is all. More are drawn if none of these can split the node.",
)
LIMITS = (
    Parameter(
        "min_samples_split",
        CountOrShare(2),
        2,
        "The fewest rows in a node that is split, as a count or a share of all rows.",
    ),
    Parameter(
        "min_samples_leaf",
        CountOrShare(1),
        1,
        "The fewest rows in a leaf, as a count or a share of all rows.",
    ),
    Parameter(
        "min_weight_fraction_leaf",
        Interval(0, 0.5),
        0.0,
        "The least share of the total weight in a leaf.",
    ),
    Parameter(
        "max_leaf_nodes",
        OrNone(Integer(2)),
        None,
        "The most leaves in a tree, which keeps the splits of the greatest gain.",
    ),
    Parameter(
        "min_impurity_decrease",
        NON_NEGATIVE,
        0.0,
        "The least fall in impurity that a split needs, times its node's share of the weight.",
    ),
    Parameter(
        "ccp_alpha",
        NON_NEGATIVE,
        0.0,
        "The cost of a leaf, in the same units, in minimal cost-complexity pruning.",
    ),
)

TREE_METHOD = Parameter(
    "tree_method",
    Choice("exact", "hist", "approx"),
    "exact",
    "Which thresholds are tried: all of them (exact), the edges of bins made once (hist), or "
    "weighted quantiles taken for each tree (approx).",
)
MAX_BIN = Parameter(
    "max_bin", Integer(2, MAX_LEVELS), 256, "The most bins of a feature under hist and approx."
)
RANDOM_STATE = Parameter(
    "random_state",
    OrNone(Seed()),
    None,
    "The seed of all draws; None takes one from NumPy's global generator.",
)
N_JOBS = replace(next(it for it in parameters.RUNNING if it.name == "n_jobs"), aliases=())
RUNNING = (TREE_METHOD, MAX_BIN, RANDOM_STATE, N_JOBS)


def tree_parameters(
    max_depth: int | None = None, max_features: float | str | None = None
) -> tuple[Parameter, ...]:
    """Return the parameters that shape a tree, with an estimator's own defaults."""
    return (
        replace(MAX_DEPTH, default=max_depth),
        replace(MAX_FEATURES, default=max_features),
        *LIMITS,
    )


def tree_settings(
    options: SimpleNamespace,
    n_rows: int,
    n_features: int,
    total_weight: float,
    gain_per_impurity: float = 1.0,
) -> TreeSettings:
    """Return the settings that the checked values of `tree_parameters` stand for.

    Parameters
    ----------
    options : namespace
    n_rows : int
        The rows of which ``min_samples_split`` and ``min_samples_leaf`` may be shares.
    n_features : int
    total_weight : float
        The sum of the hessians of one tree's rows.
    gain_per_impurity : float
        The engine's gain where the impurity of rows of weight 1 falls by 1. It is 1 for the squared
        error of one target.
    """
    gain_unit = total_weight * gain_per_impurity
    return replace(
        TREE_RULES,
        max_depth=options.max_depth or 0,
        max_leaves=options.max_leaf_nodes or 0,
        best_first=options.max_leaf_nodes is not None,
        min_child_hessian=options.min_weight_fraction_leaf * total_weight,
        min_child_rows=_count_rows(options.min_samples_leaf, n_rows),
        min_split_rows=max(2, _count_rows(options.min_samples_split, n_rows)),
        min_gain=options.min_impurity_decrease * gain_unit,
        prune_complexity=options.ccp_alpha * gain_unit,
        features_per_node=count_features(options.max_features, n_features),
    )


def tree_builder(
    options: SimpleNamespace,
    data: TrainingData,
    settings: TreeSettings,
    threads: int,
    edge_weights: Floats | None = None,
) -> Builder:
    """Return the builder that ``tree_method`` and ``max_bin`` ask for, as `make_builder` does."""
    if options.tree_method == "exact" and options.max_bin != MAX_BIN.default:
        raise ValueError(
            f"max_bin={options.max_bin} has no effect on tree_method='exact', which tries every "
            "threshold. Leave it out, or use tree_method='hist'."
        )
    return make_builder(
        data, settings, threads, options.tree_method, options.max_bin, weights=edge_weights
    )


def fit_key(options: SimpleNamespace) -> int:
    """Return the key of a fit's draws. Call it once: without a seed, each call gives another."""
    if options.random_state is None:
        return int.from_bytes(np.random.bytes(8), "little")  # noqa: NPY002
    return int(options.random_state)


def count_features(max_features: float | str | None, n_features: int) -> int:
    """Return the number of features that a node draws."""
    if max_features is None:
        return n_features
    if isinstance(max_features, str):
        count = math.isqrt(n_features) if max_features == "sqrt" else n_features.bit_length() - 1
    else:
        count = max_features if isinstance(max_features, int) else int(max_features * n_features)
    return min(max(1, count), n_features)


def _count_rows(count_or_share: float, n_rows: int) -> int:
    return count_or_share if isinstance(count_or_share, int) else math.ceil(count_or_share * n_rows)
