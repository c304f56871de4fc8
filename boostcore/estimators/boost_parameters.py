"""The parameters of `BoostClassifier` and `BoostRegressor`."""

from dataclasses import replace

from boostcore.learners.auto.losses import REGRESSION_LOSSES
from boostcore.learners.class_weights import CLASS_WEIGHT, ClassWeights
from boostcore.parameters.declarations import Parameter, ParameterTable
from boostcore.parameters.domains import (
    Between,
    Choice,
    Columns,
    Flag,
    Integer,
    NonNegative,
    OrNone,
    Positive,
    Share,
)
from boostcore.xgboost import parameters as shared

_SHARED = ParameterTable(shared.BOOSTING)


class WholeClassWeights(ClassWeights):
    """Class weights without the rule that is for forests."""

    rules = Choice("balanced")

    def __str__(self) -> str:
        return "'balanced' or a dict by label"


COMMON = (
    Parameter(
        "n_estimators",
        OrNone(Integer(1)),
        None,
        "The trees of each shape; None stops when the held-out loss no longer falls.",
    ),
    Parameter(
        "learning_rate",
        OrNone(Share()),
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
        OrNone(NonNegative()),
        None,
        "The least that a leaf holds, in rows; a row counts by its weight, and for less once its "
        "class is all but certain. None differs by shape.",
    ),
    Parameter(
        "l2",
        OrNone(NonNegative()),
        None,
        "The penalty on the squares of leaf values; None differs by shape.",
    ),
    Parameter(
        "row_share", OrNone(Share()), None, "The share of the rows that a tree draws; None is all."
    ),
    Parameter(
        "column_share",
        OrNone(Share()),
        None,
        "The share of the features that a split chooses from; None differs by shape.",
    ),
    Parameter(
        "n_shapes",
        Integer(1, 5),
        5,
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
        "validation_share",
        OrNone(Between(0, 1, inclusive=False)),
        None,
        "The share of the rows that is held out to judge by; None is a fifth, and at most 50,000.",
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
        OrNone(Positive()),
        None,
        "The seconds after which fit keeps the best that it has. If it is reached, the model "
        "depends on the machine's speed.",
    ),
    _SHARED["monotone_constraints"],
    _SHARED["interaction_constraints"],
    Parameter(
        "categorical_features",
        OrNone(Columns()),
        None,
        "Columns of numbers to read as categories. Text and category columns always are.",
    ),
    _SHARED["random_state"],
    _SHARED["n_jobs"],
    Parameter(
        "verbose",
        OrNone(Flag()),
        None,
        "Whether to show progress bars; None does so on a terminal, in stages of over two seconds.",
    ),
)

CLASSIFIER = ParameterTable(
    (
        *COMMON,
        replace(
            CLASS_WEIGHT,
            domain=OrNone(WholeClassWeights()),
            summary="A factor on the weights of each class; balanced gives all the same total.",
        ),
        Parameter(
            "calibrate",
            Flag(),
            True,
            "Whether to scale the scores by the temperature that suits the held-out rows.",
        ),
    )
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
            Between(0, 1, inclusive=False),
            0.5,
            "The quantile that loss='quantile' predicts. Predictions are shifted so that this "
            "share of the held-out targets lies below them.",
        ),
        Parameter(
            "tweedie_power",
            Between(1, 2, inclusive=False),
            1.5,
            "With loss='tweedie', the power of the mean with which the variance grows.",
        ),
        *COMMON,
    )
)
