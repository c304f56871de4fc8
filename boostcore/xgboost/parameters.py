"""The parameters of second-order boosting, under XGBoost's names and with its defaults."""

import math
import re
from typing import Any

import numpy as np

from boostcore.common.limits import MAX_CLASSES
from boostcore.model.explanation import IMPORTANCE_KINDS
from boostcore.objectives.catalogue import OBJECTIVES
from boostcore.parameters import shared
from boostcore.parameters.declarations import Parameter
from boostcore.parameters.domains import (
    NON_NEGATIVE,
    POSITIVE,
    SHARE,
    Choice,
    Domain,
    Flag,
    Integer,
    Interval,
    Numbers,
    Words,
)


class ObjectiveName(Choice):
    """One of a few objectives. Code written for XGBoost may still use a former name."""

    def read(self, name: str, value: Any) -> str:
        is_former = isinstance(value, str) and value == "reg:linear"
        return super().read(name, "reg:squarederror" if is_former else value)


class Levels(Numbers):
    """One quantile or several, read as a tuple."""

    def read(self, name: str, value: Any) -> tuple[float, ...]:
        levels = super().read(name, value)
        if not all(0 <= level <= 1 for level in levels):
            raise ValueError(self._fault(name, value))
        return levels

    def __str__(self) -> str:
        return "a number in [0, 1] or a list of them"


class Device(Domain):
    """A processor, as XGBoost names it."""

    annotation = "str"

    def read(self, name: str, value: Any) -> str:
        if not isinstance(value, str):
            raise TypeError(self._fault(name, value))
        if not re.fullmatch(r"cpu|(cuda|gpu|sycl(:cpu|:gpu)?)(:-?\d+)?", value):
            raise ValueError(self._fault(name, value))
        return value

    def __str__(self) -> str:
        return "'cpu', 'cuda' or 'cuda:0'"


class FeatureWeights(Domain):
    """A weight for each feature, read as a tuple."""

    annotation = "ArrayLike"

    def read(self, name: str, value: Any) -> tuple[float, ...]:
        weights = Numbers().read(name, np.asarray(value) if hasattr(value, "__array__") else value)
        if min(weights) < 0 or not any(weights):
            raise ValueError(self._fault(name, value))
        return weights

    def __str__(self) -> str:
        return "a list of finite numbers >= 0, of which some are above 0"


OBJECTIVE = Parameter(
    "objective", ObjectiveName(*OBJECTIVES), "reg:squarederror", "The loss that training minimises."
)
NUM_CLASS = Parameter(
    "num_class",
    Integer(0, MAX_CLASSES),
    None,
    "The number of classes of a multi: objective; by default, the number of distinct labels.",
)

# These parameters default to None, so that a value that was given always counts.
BOOSTER_DEFAULTS = {
    "gbtree": {"learning_rate": 0.3, "reg_lambda": 1.0, "max_delta_step": 0.0},
    "gblinear": {"learning_rate": 0.5, "reg_lambda": 0.0, "max_delta_step": 0.0},
}


def _by_booster(name: str) -> str:
    values = (f"{own[name]:g} under {booster}" for booster, own in BOOSTER_DEFAULTS.items())
    return f"by default {' and '.join(values)}."


LEARNING = (
    Parameter(
        "booster",
        Choice(*BOOSTER_DEFAULTS, "dart"),
        "gbtree",
        "Whether a round adds trees, or updates the coefficients of a linear model. dart is "
        "gbtree, which drops trees if rate_drop or one_drop is set.",
    ),
    Parameter(
        "learning_rate",
        NON_NEGATIVE,
        None,
        f"The factor on each leaf value, or step of a coefficient; {_by_booster('learning_rate')}",
        ("eta",),
    ),
    Parameter(
        "base_score",
        Numbers(),
        None,
        "The prediction before the first tree (a raw score for binary:logitraw and for each class "
        "of a multi: objective); by default it is estimated from the labels.",
    ),
    Parameter(
        "scale_pos_weight",
        NON_NEGATIVE,
        1.0,
        "A factor on the weights of the positive class under a logistic objective. That is the "
        "second in sorted order, and it is an error if neither the labels nor their shares bear "
        "this out. Under reg:squarederror and reg:gamma it weighs the rows whose target is 1.",
    ),
    Parameter(
        "eval_metric",
        Words(),
        None,
        "The metrics that score validation data, of which the last decides early stopping; by "
        "default, the objective's own. Estimators also take functions of (y_true, y_pred), which "
        "come after the names.",
    ),
    Parameter(
        "disable_default_eval_metric",
        Flag(),
        False,
        "Whether to leave out the objective's own metric where only custom ones are given.",
    ),
)

TREES = (
    Parameter("max_depth", Integer(0), 6, "The most splits above a leaf; 0 sets no limit."),
    Parameter("max_leaves", Integer(0), 0, "The most leaves in a tree; 0 sets no limit."),
    Parameter(
        "grow_policy",
        Choice("depthwise", "lossguide"),
        "depthwise",
        "Whether max_leaves keeps the shallowest splits or those of the greatest gain.",
    ),
    Parameter(
        "tree_method",
        Choice("auto", "hist", "exact", "approx"),
        "auto",
        "Which thresholds are tried: the edges of bins made once (hist, and auto), all of them "
        "(exact), or hessian-weighted quantiles (approx).",
    ),
    Parameter(
        "proposal",
        Choice("global", "local"),
        "global",
        "Whether approx takes its quantiles for each tree or for each node.",
    ),
    shared.MAX_BIN,
    Parameter(
        "max_cat_to_onehot",
        Integer(1),
        4,
        "A feature with fewer categories than this splits off one at a time, not a set.",
    ),
    Parameter(
        "max_cat_threshold",
        Integer(1),
        64,
        "A split sets apart fewer categories than this, though always at least one.",
    ),
    Parameter(
        "num_parallel_tree",
        Integer(1),
        1,
        "The number of trees that a round averages for each output, each with its own draws.",
    ),
    Parameter(
        "multi_strategy",
        Choice("one_output_per_tree", "multi_output_tree"),
        "one_output_per_tree",
        "Whether each output or class gets its own trees, or all share trees with vector leaves.",
    ),
    shared.MONOTONE_CONSTRAINTS,
    shared.INTERACTION_CONSTRAINTS,
)

LINEAR = (
    Parameter(
        "feature_selector",
        Choice("cyclic", "shuffle", "random", "thrifty", "greedy"),
        "cyclic",
        "The order in which a round moves the coefficients: that of the features, a new "
        "permutation, draws with replacement, or the largest step first, ranked once (thrifty) or "
        "after every move (greedy).",
    ),
    Parameter(
        "top_k",
        Integer(0),
        0,
        "The most moves in a round under thrifty and greedy; 0 means one for each coefficient.",
    ),
    Parameter(
        "updater",
        Choice("coord_descent", "shotgun"),
        None,
        "XGBoost's names for coordinate descent, without and with races between threads; here both "
        "run without.",
    ),
    Parameter(
        "tolerance",
        NON_NEGATIVE,
        0.0,
        "Once a round has moved no coefficient by more than this, later rounds do nothing.",
    ),
)

PENALTIES = (
    Parameter(
        "reg_lambda",
        NON_NEGATIVE,
        None,
        "The L2 penalty on leaf values, or on coefficients per unit of total weight; "
        + _by_booster("reg_lambda"),
        ("lambda",),
    ),
    Parameter(
        "reg_alpha",
        NON_NEGATIVE,
        0.0,
        "The L1 penalty on leaf values, or on coefficients per unit of total weight.",
        ("alpha",),
    ),
    Parameter(
        "gamma", NON_NEGATIVE, 0.0, "The least gain that a split needs.", ("min_split_loss",)
    ),
    Parameter(
        "min_child_weight",
        NON_NEGATIVE,
        1.0,
        "The least sum of hessians in each child of a split.",
    ),
    Parameter(
        "max_delta_step",
        NON_NEGATIVE,
        None,
        "The greatest size of a leaf value before the learning rate; by default 0, which sets no "
        "limit, or 0.7 under count:poisson.",
    ),
)

SAMPLING = (
    Parameter("subsample", SHARE, 1.0, "The chance that a row takes part in a round."),
    Parameter(
        "sampling_method",
        Choice("uniform", "gradient_based"),
        "uniform",
        "Whether rows have equal chances, or chances that grow with their gradients, which are "
        "then reweighted.",
    ),
    Parameter("colsample_bytree", SHARE, 1.0, "The share of the features that a tree draws."),
    Parameter(
        "colsample_bylevel", SHARE, 1.0, "The share of the tree's features that a level draws."
    ),
    Parameter(
        "colsample_bynode", SHARE, 1.0, "The share of the level's features that a node draws."
    ),
    Parameter(
        "feature_weights",
        FeatureWeights(),
        None,
        "Each feature's weight in the draws that the colsample parameters ask for; by default all "
        "are equal.",
    ),
    shared.RANDOM_STATE,
)

DROPOUT = (
    Parameter(
        "rate_drop", Interval(0, 1), 0.0, "The chance that a round leaves out an earlier tree."
    ),
    Parameter(
        "one_drop", Flag(), False, "Whether a round that drops leaves out at least one tree."
    ),
    Parameter("skip_drop", Interval(0, 1), 0.0, "The chance that a round drops nothing."),
    Parameter(
        "sample_type",
        Choice("uniform", "weighted"),
        "uniform",
        "Whether trees have equal chances of being dropped, or chances by their weights.",
    ),
    Parameter(
        "normalize_type",
        Choice("tree", "forest"),
        "tree",
        "Whether a new tree weighs as much as each of the dropped trees, or as all of them.",
    ),
)

RUNNING = (
    shared.N_JOBS,
    Parameter("verbosity", Integer(0, 3), 1, "0 silences the warnings that training gives."),
    Parameter(
        "device",
        Device(),
        "cpu",
        "Training and prediction always run on the CPU, and any other value gives one notice.",
    ),
)

# The parameters that belong to one objective.
REGRESSION = (
    Parameter(
        "quantile_alpha",
        Levels(),
        None,
        "The quantiles that reg:quantileerror predicts, in ascending order.",
    ),
    Parameter(
        "huber_slope",
        POSITIVE,
        1.0,
        "The error at which reg:pseudohubererror turns from squared to linear.",
    ),
    Parameter(
        "tweedie_variance_power",
        Interval(1, 2, "left", "For a power of 2, use reg:gamma."),
        1.5,
        "Under reg:tweedie, the power of the mean to which the variance is proportional.",
    ),
    Parameter(
        "aft_loss_distribution",
        Choice("normal", "logistic", "extreme"),
        "normal",
        "Under survival:aft, the distribution of the noise in the logarithm of the time.",
    ),
    Parameter("aft_loss_distribution_scale", POSITIVE, 1.0, "The scale of that noise."),
)

RANKING = (
    Parameter(
        "lambdarank_pair_method",
        Choice("topk", "mean"),
        "topk",
        "Whether a rank: objective pairs the top rows of a query with all its rows, or each row "
        "with random rows of another relevance.",
    ),
    Parameter(
        "lambdarank_num_pair_per_sample",
        Integer(1),
        None,
        "The number of top rows under topk, by default 32, or of each row's draws under mean, by "
        "default 1.",
    ),
    Parameter(
        "lambdarank_normalization",
        Flag(),
        True,
        "Whether to damp the gradients of a query with many pairs.",
    ),
    Parameter(
        "lambdarank_score_normalization",
        Flag(),
        True,
        "Whether to divide a pair's weight by the gap between its scores.",
    ),
    Parameter(
        "ndcg_exp_gain", Flag(), True, "Whether NDCG's gain is 2**relevance - 1, or the relevance."
    ),
)

BOOSTING = (*LEARNING, *TREES, *PENALTIES, *SAMPLING, *DROPOUT, *LINEAR, *RUNNING)

# Everything that XGBoost's `train` takes in its dict.
TRAINING = (OBJECTIVE, NUM_CLASS, *REGRESSION, *RANKING, *BOOSTING)

_SHARED = ("reg_lambda", "reg_alpha", "random_state")
# What one booster reads and the other refuses.
BOOSTER_ONLY = {
    "gbtree": tuple(
        it for it in (*TREES, *PENALTIES, *SAMPLING, *DROPOUT) if it.name not in _SHARED
    ),
    "gblinear": LINEAR,
}

N_ESTIMATORS = Parameter("n_estimators", Integer(0), 100, "The number of rounds of boosting.")
EARLY_STOPPING_ROUNDS = Parameter(
    "early_stopping_rounds",
    Integer(0),
    None,
    "Stop once the last metric on the last validation set has not improved for this many rounds, "
    "and keep the model of the best round; 0 turns this off.",
)

# What `train` and `Dataset` take as arguments, and estimators as parameters.
ESTIMATOR_ONLY = (
    N_ESTIMATORS,
    EARLY_STOPPING_ROUNDS,
    shared.CALLBACKS,
    Parameter(
        "missing", Interval(), math.nan, "A number that stands for a missing value, besides NaN."
    ),
    Parameter(
        "feature_types",
        Words(),
        None,
        "For each column, c to read it as categories, or q, float, int or i for numbers.",
    ),
    Parameter(
        "enable_categorical", Flag(), True, "False refuses a table that has a categorical column."
    ),
    Parameter(
        "validate_parameters", Flag(), True, "Whether fit warns of names that it does not know."
    ),
    Parameter(
        "importance_type",
        Choice(*IMPORTANCE_KINDS),
        None,
        "What feature_importances_ measures; by default gain. Under gblinear there is only weight, "
        "the size of the coefficients.",
    ),
)
