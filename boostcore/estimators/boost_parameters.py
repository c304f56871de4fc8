"""The parameters of `BoostClassifier` and `BoostRegressor`."""

from dataclasses import replace
from itertools import pairwise
from typing import Any

from boostcore.common.messages import Refusal
from boostcore.learners.auto.losses import REGRESSION_LOSSES
from boostcore.parameters import shared
from boostcore.parameters.declarations import Parameter, ParameterTable
from boostcore.parameters.domains import (
    NON_NEGATIVE,
    POSITIVE,
    SHARE,
    Choice,
    Flag,
    Integer,
    Interval,
    Numbers,
    OrNone,
)


class WholeClassWeights(shared.ClassWeights):
    """Class weights without the rule that is for forests."""

    rules = Choice("balanced")

    def __str__(self) -> str:
        return "'balanced' or a dict by label"


class Quantiles(Numbers):
    """One quantile or several, read as a tuple."""

    def read(self, name: str, value: Any) -> tuple[float, ...]:
        levels = super().read(name, value)
        if not all(low < high for low, high in pairwise((0, *levels, 1))):
            raise ValueError(self._fault(name, value))
        return levels

    def __str__(self) -> str:
        return "a number in (0, 1) or an ascending list of them"


COMMON = (
    Parameter(
        "n_estimators",
        OrNone(Integer(1)),
        None,
        "The trees of each shape; None stops when the held-out loss no longer falls.",
    ),
    Parameter(
        "learning_rate",
        OrNone(SHARE),
        None,
        "The factor on each tree's steps; None is lower on noisy or small data.",
    ),
    Parameter(
        "max_depth",
        OrNone(Integer(1)),
        None,
        "The most splits from a root to a leaf; None differs by shape, and grows with what there "
        "is to learn.",
    ),
    Parameter(
        "min_leaf_size",
        OrNone(NON_NEGATIVE),
        None,
        "The least that a leaf holds, in rows; a row counts by its weight, and for less once its "
        "class is all but certain. None differs by shape.",
    ),
    Parameter(
        "l2",
        OrNone(NON_NEGATIVE),
        None,
        "The penalty on the squares of leaf values; None differs by shape.",
    ),
    Parameter(
        "row_share", OrNone(SHARE), None, "The share of the rows that a tree draws; None is all."
    ),
    Parameter(
        "column_share",
        OrNone(SHARE),
        None,
        "The share of the features that a split chooses from; None differs by shape.",
    ),
    Parameter(
        "n_shapes",
        Integer(1, 6),
        6,
        "The tree shapes that are blended. Fewer fit and predict faster.",
    ),
    Parameter(
        "combine_columns",
        Flag(),
        True,
        "Whether to try sums, products and ratios of numeric columns, and combinations of "
        "categorical ones.",
    ),
    Parameter(
        "category_statistics",
        Flag(),
        True,
        "Whether trees also see how often a category occurs, and its mean target in other rows.",
    ),
    Parameter(
        "date_features",
        OrNone(Flag()),
        None,
        "Whether dates give calendar parts, differences and a trend. None says so unless "
        "combine_columns and category_statistics are both False.",
    ),
    Parameter(
        "text_features",
        OrNone(Flag()),
        None,
        "Whether texts give scores of their words, their lengths and the numbers in them, where "
        "those help. None is as for date_features.",
    ),
    Parameter(
        "smooth_members",
        OrNone(Flag()),
        None,
        "Whether splines and small neural networks may join the blend. None says so "
        "unless combine_columns is False, or n_estimators or max_depth is given.",
    ),
    Parameter(
        "n_folds",
        OrNone(Integer(2, 20)),
        None,
        "The folds in which every row is held out once, which gives oof_prediction_. None holds "
        "out only as many rows as the choices need.",
    ),
    Parameter(
        "validation_share",
        OrNone(Interval(0, 1, "neither")),
        None,
        "The share of the rows that is held out to judge by; None is a fifth, and at most 30,000.",
    ),
    Parameter(
        "time_ordered",
        OrNone(Flag()),
        None,
        "Whether the rows run from the oldest to the newest, so that the latest are held out. None "
        "says so if they are sorted by an index or a column of dates, also in numbers such as "
        "20240131.",
    ),
    Parameter(
        "refit", Flag(), True, "Whether to train again on all rows once everything is chosen."
    ),
    Parameter(
        "time_limit",
        OrNone(POSITIVE),
        None,
        "The seconds after which fit keeps the best that it has. If it is reached, the model "
        "depends on the machine's speed.",
    ),
    shared.MONOTONE_CONSTRAINTS,
    shared.INTERACTION_CONSTRAINTS,
    shared.CATEGORICAL_FEATURES,
    shared.RANDOM_STATE,
    shared.N_JOBS,
    Parameter(
        "verbose",
        OrNone(Flag()),
        None,
        "Whether to show a progress bar; None does so for a long fit in a terminal or a notebook.",
    ),
)

# The names of other libraries that have no twin here. `common/hints.py` translates the others.
REFUSALS = (
    Refusal(
        ("early_stopping_rounds", "early_stopping", "n_iter_no_change", "tol", "od_type"),
        "Each shape stops early unless n_estimators is set. For a rule of your own, pass "
        "callbacks=[boostcore.callback.EarlyStopping(rounds)].",
    ),
    Refusal(("colsample_bytree", "colsample_bylevel"), "Use column_share, which is per split."),
    Refusal(("use_best_model",), "Each shape keeps its best round unless n_estimators is set."),
    Refusal(
        ("max_leaves", "gamma", "min_child_weight", "min_samples_split"),
        "Use max_depth or min_leaf_size.",
    ),
    Refusal(
        ("enable_categorical", "feature_types"),
        "Text and category columns are categorical anyway. Name others in categorical_features.",
    ),
    Refusal(("silent", "logging_level", "metric_period"), "Use verbose, or an EvaluationMonitor."),
    Refusal(("reg_alpha",), "The only penalty on leaf values is l2."),
    Refusal(("alpha",), "The only penalty is l2, and a regressor's quantile is set by quantile."),
    Refusal(("max_bin", "tree_method"), "Each shape chooses its own bins."),
    Refusal(("eval_metric", "scoring"), "The held-out rows are scored by the loss of the fit."),
    Refusal(
        ("scale_pos_weight", "is_unbalance", "auto_class_weights"),
        "Use a classifier's class_weight.",
    ),
)
FIT_REFUSALS = (
    *REFUSALS,
    Refusal(("group", "qid"), "To rank, use XGBRanker. To hold out rows together, pass groups."),
    Refusal(("eval_set",), "Pass X_val and y_val, or let fit hold out rows by itself."),
    Refusal(("base_margin_eval_set",), "Pass base_margin_val, with X_val and y_val."),
    Refusal(("init_score", "baseline", "offset"), "Pass base_margin."),
    Refusal(("sample_weight_eval_set",), "Pass sample_weight_val, with X_val and y_val."),
    *(
        Refusal((it.name,), f"Give {it.name} to the constructor.")
        for it in (*COMMON, shared.CALLBACKS)
    ),
)

CLASSIFIER = ParameterTable(
    (
        *COMMON,
        replace(
            shared.CLASS_WEIGHT,
            domain=OrNone(WholeClassWeights()),
            summary="A factor on the weights of each class; balanced gives all the same total.",
        ),
        Parameter(
            "calibrate",
            Flag(),
            True,
            "Whether to scale the scores by the temperature that suits the held-out rows.",
        ),
        shared.CALLBACKS,
    ),
    (*REFUSALS, Refusal(("objective",), "This classifier always minimises the log loss.")),
)
REGRESSOR = ParameterTable(
    (
        Parameter(
            "loss",
            Choice(*REGRESSION_LOSSES),
            "squared_error",
            "What is minimised. Huber's loss is squared up to the median absolute deviation of y, "
            "and linear past it.",
        ),
        Parameter(
            "quantile",
            Quantiles(),
            0.5,
            "The quantile that loss='quantile' predicts, or several in ascending order. "
            "Predictions are shifted so that this share of the held-out targets lies below them.",
        ),
        Parameter(
            "tweedie_power",
            Interval(1, 2, "neither"),
            1.5,
            "With loss='tweedie', the power of the mean with which the variance grows.",
        ),
        *COMMON,
        shared.CALLBACKS,
    ),
    REFUSALS,
)
