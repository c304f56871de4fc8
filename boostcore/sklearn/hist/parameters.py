"""The parameters of histogram boosting, with scikit-learn's names and defaults."""

import numbers
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from boostcore.common.messages import show
from boostcore.objectives.losses.histogram import REGRESSION_LOSSES
from boostcore.parameters import shared
from boostcore.parameters.constraints import Interactions, Monotone
from boostcore.parameters.declarations import Parameter, ParameterTable
from boostcore.parameters.domains import (
    NON_NEGATIVE,
    POSITIVE,
    SHARE,
    Choice,
    CountOrShare,
    Domain,
    Flag,
    Integer,
    Interval,
    Level,
    OrFunction,
    OrNone,
    Seed,
)
from boostcore.sklearn import tree_parameters

# scikit-learn draws its seeds below this number.
SEED_LIMIT = 2**32 - 1


class AutoOrFlag(Flag):
    """True, False or "auto"."""

    annotation = "bool | Literal['auto']"

    def read(self, name: str, value: Any) -> Any:
        if isinstance(value, str) and value != "auto":
            raise ValueError(self._fault(name, value))
        return value if isinstance(value, str) else super().read(name, value)

    def __str__(self) -> str:
        return "'auto', True or False"


class Word(Domain):
    """A string that is looked up later."""

    annotation = "str"

    def read(self, name: str, value: Any) -> str:
        if not isinstance(value, str):
            raise TypeError(self._fault(name, value))
        return str(value)

    def __str__(self) -> str:
        return "a name"


class Groups(Interactions):
    """Groups of features, or a word that stands for all those of one size."""

    sizes = {"no_interactions": 1, "pairwise": 2}  # noqa: RUF012
    annotation = "Literal['pairwise', 'no_interactions'] | Iterable[Iterable[int | str]]"

    def read(self, name: str, value: Any) -> Any:
        if isinstance(value, str):
            return self.sizes[Choice(*self.sizes).read(name, value)]
        if not isinstance(value, Iterable):
            raise TypeError(self._fault(name, value))
        try:
            return super().read(name, [list(group) for group in value])
        except TypeError:
            raise ValueError(
                "Interaction constraints must be a sequence of tuples or lists of feature "
                f"positions or names, but {name} is {show(value)}."
            ) from None

    def __str__(self) -> str:
        return "'pairwise', 'no_interactions', or a list of groups of feature positions or names"


class SplitSeed(Seed):
    """A source of randomness, read as the seed from which scikit-learn would hold rows out."""

    def read(self, name: str, value: Any) -> int:
        if isinstance(value, numbers.Integral):
            value = np.random.RandomState(int(value) % 2**32)
        if isinstance(value, np.random.RandomState):
            return int(value.randint(SEED_LIMIT, dtype="u8"))
        return super().read(name, value) % SEED_LIMIT


SHARED = (
    Parameter("learning_rate", POSITIVE, 0.1, "The factor on each tree's leaf values."),
    Parameter("max_iter", Integer(1), 100, "The most rounds."),
    Parameter(
        "max_leaf_nodes",
        OrNone(Integer(2)),
        31,
        "The most leaves in a tree, which keeps the splits of the greatest gain.",
    ),
    tree_parameters.MAX_DEPTH,
    Parameter("min_samples_leaf", Integer(1), 20, "The fewest rows in a leaf."),
    Parameter("l2_regularization", NON_NEGATIVE, 0.0, "The penalty on the squared leaf values."),
    Parameter("max_features", SHARE, 1.0, "The share of the features that each node draws."),
    Parameter(
        "max_bins",
        Integer(2, 255),
        255,
        "The most bins of a numeric feature, besides the one for missing values.",
    ),
    replace(
        shared.CATEGORICAL_FEATURES,
        default="from_dtype",
        summary="The columns to read as categories; from_dtype takes those of a category type. "
        "Columns of text always are.",
    ),
    Parameter(
        "monotonic_cst",
        OrNone(Monotone()),
        None,
        "For each feature, whether the prediction, or the second class's probability, may only "
        "rise with it (1), only fall (-1) or do either (0).",
    ),
    Parameter(
        "interaction_cst",
        OrNone(Groups()),
        None,
        "The groups of features that may meet on the way from a root to a leaf. The features that "
        "no group lists form one more.",
    ),
    Parameter("warm_start", Flag(), False, "Whether fit adds rounds to the model, up to max_iter."),
    Parameter(
        "early_stopping",
        AutoOrFlag(),
        "auto",
        "Whether to stop when the score stalls; auto does so above 10,000 rows.",
    ),
    Parameter(
        "scoring",
        OrNone(OrFunction(Word())),
        "loss",
        "What early stopping watches: the loss, one of scikit-learn's scorers, a function of the "
        "estimator, X and y, or with None the estimator's score.",
    ),
    Parameter(
        "validation_fraction",
        OrNone(CountOrShare()),
        0.1,
        "The rows that early stopping holds out unless X_val is given, as a count or a share. "
        "With None it watches the training rows.",
    ),
    Parameter(
        "n_iter_no_change",
        Integer(1),
        10,
        "Stop when none of this many last rounds beats the one before them.",
    ),
    Parameter("tol", NON_NEGATIVE, 1e-7, "The rise in the score that counts as a change."),
    Parameter("verbose", Level(), 0, "1 prints a summary, and 2 a line for each round too."),
    replace(tree_parameters.RANDOM_STATE, domain=OrNone(SplitSeed())),
    replace(shared.N_JOBS, aliases=()),
)
QUANTILE = Parameter(
    "quantile", OrNone(Interval(0, 1, "neither")), None, "The quantile that loss='quantile' fits."
)
CLASS_WEIGHT = replace(
    shared.CLASS_WEIGHT,
    summary="A factor on the weights of each class. balanced makes it inversely proportional to "
    "the class's number of rows.",
)


def _loss(*names: str) -> Parameter:
    return Parameter("loss", Choice(*names), names[0], "The loss to minimise.")


CLASSIFIER = ParameterTable((_loss("log_loss"), *SHARED, CLASS_WEIGHT))
REGRESSOR = ParameterTable((_loss(*REGRESSION_LOSSES), QUANTILE, *SHARED))
