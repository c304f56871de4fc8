"""scikit-learn's tree parameters, and what they mean to the engine."""

import math
from dataclasses import replace
from types import SimpleNamespace
from typing import Any

import numpy as np

from boostcore.engine.grow.settings import TreeSettings
from boostcore.engine.runtime.thread_count import resolve_threads
from boostcore.learners.cart import CartSettings
from boostcore.parameters import shared
from boostcore.parameters.declarations import Parameter
from boostcore.parameters.domains import (
    NON_NEGATIVE,
    Choice,
    CountOrShare,
    Integer,
    Interval,
    OrNone,
)

CLASS_CRITERIA = ("gini", "entropy", "log_loss")
NUMBER_CRITERIA = ("squared_error", "friedman_mse", "poisson")
# What this face calls the settings that the learners' errors name.
WORDING = {"impurity": "criterion"}
# How scikit-learn's trees place thresholds, break ties and make their other choices.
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
MAX_BIN = replace(shared.MAX_BIN, summary="The most bins of a feature under hist and approx.")
RANDOM_STATE = Parameter(
    "random_state",
    OrNone(shared.RANDOM_STATE.domain),
    None,
    "The seed of all draws; None takes one from NumPy's global generator.",
)
RUNNING = (TREE_METHOD, MAX_BIN, RANDOM_STATE, replace(shared.N_JOBS, aliases=()))


def tree_parameters(
    max_depth: int | None = None, max_features: float | str | None = None
) -> tuple[Parameter, ...]:
    """Return the parameters that shape a tree, with an estimator's own defaults."""
    return (
        replace(MAX_DEPTH, default=max_depth),
        replace(MAX_FEATURES, default=max_features),
        *LIMITS,
    )


def cart_settings(
    options: SimpleNamespace, n_rows: int, n_features: int, **rules: Any
) -> CartSettings:
    """Translate the checked values of `tree_parameters` and `RUNNING`.

    A limit that is a share of the rows is one of ``n_rows``. ``rules`` are further `TreeSettings`.
    """
    if options.tree_method == "exact" and options.max_bin != MAX_BIN.default:
        raise ValueError(
            f"max_bin={options.max_bin} has no effect on tree_method='exact', which tries every "
            "threshold. Leave it out, or use tree_method='hist'."
        )
    tree = replace(
        TREE_RULES,
        max_depth=options.max_depth or 0,
        max_leaves=options.max_leaf_nodes or 0,
        best_first=options.max_leaf_nodes is not None,
        min_child_hessian=options.min_weight_fraction_leaf,
        min_child_rows=_count_rows(options.min_samples_leaf, n_rows),
        min_split_rows=max(2, _count_rows(options.min_samples_split, n_rows)),
        min_gain=options.min_impurity_decrease,
        prune_complexity=options.ccp_alpha,
        features_per_node=count_features(options.max_features, n_features),
        **rules,
    )
    return CartSettings(tree, options.tree_method, options.max_bin, resolve_threads(options.n_jobs))


def choose_seed(options: SimpleNamespace) -> int:
    """Return the seed of a fit. Call it once: without random_state, each call gives another."""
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
