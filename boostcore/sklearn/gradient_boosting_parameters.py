"""The parameters of first-order boosting, with scikit-learn's names and defaults."""

from collections.abc import Iterable
from types import SimpleNamespace

from boostcore.common.messages import warn
from boostcore.objectives.losses.friedman import BINARY_LOSSES, REGRESSION_LOSSES
from boostcore.parameters.declarations import Parameter, ParameterTable
from boostcore.parameters.domains import (
    NON_NEGATIVE,
    SHARE,
    Choice,
    Flag,
    Integer,
    Interval,
    Level,
    OrNone,
)
from boostcore.sklearn import tree_parameters
from boostcore.sklearn.gradient_boosting_init import Init

ALPHA = Parameter(
    "alpha",
    Interval(0, 1, "neither"),
    0.9,
    "The quantile to predict, or that of the absolute residuals at which Huber's loss turns "
    "linear.",
)
STOPPING_DETAILS = (
    Parameter(
        "validation_fraction",
        Interval(0, 1, "neither"),
        0.1,
        "The share of the rows that n_iter_no_change holds out.",
    ),
    Parameter("tol", NON_NEGATIVE, 1e-4, "The fall in held-out loss that counts as a change."),
)
LEARNING_RATE = Parameter(
    "learning_rate", NON_NEGATIVE, 0.1, "The factor on each tree's leaf values."
)
SHARED = (
    LEARNING_RATE,
    Parameter("n_estimators", Integer(1), 100, "The most rounds."),
    Parameter(
        "subsample",
        SHARE,
        1.0,
        "The share of the rows that each round draws, without replacement. Below 1, the other "
        "rows give out-of-bag scores.",
    ),
    Parameter(
        "criterion",
        Choice("deprecated", "friedman_mse", "squared_error"),
        "deprecated",
        "Three names for one rule, as in scikit-learn: splits minimise the squared error.",
    ),
    *tree_parameters.tree_parameters(max_depth=3),
    Parameter(
        "n_iter_no_change",
        OrNone(Integer(1)),
        None,
        "Stop when the loss on held-out rows beats none of this many rounds before it.",
    ),
    *STOPPING_DETAILS,
    Parameter(
        "warm_start", Flag(), False, "Whether fit adds rounds to the model, up to n_estimators."
    ),
    Parameter("verbose", Level(), 0, "1 prints the loss of ever fewer rounds, and 2 that of all."),
    *tree_parameters.RUNNING,
)


def _table(losses: Iterable[str], method: str, *own: Parameter) -> ParameterTable:
    names = Choice(*losses)
    loss = Parameter("loss", names, names.words[0], "The loss to minimise.")
    init = Parameter(
        "init",
        OrNone(Init(method)),
        None,
        "What predicts before the first round; None is the best constant. An estimator becomes "
        "part of the model, so it must be constant, linear, or one of boostcore's that adds up on "
        "the scale of the loss.",
    )
    return ParameterTable((loss, *own, init, *SHARED))


CLASSIFIER = _table(BINARY_LOSSES, "predict_proba")
REGRESSOR = _table(REGRESSION_LOSSES, "predict", ALPHA)


def warn_if_unused(options: SimpleNamespace) -> None:
    """Warn of parameters that have no effect. A search may set them, so they are no error."""
    unused = []
    if options.loss not in ("huber", "quantile"):
        unused.append((ALPHA, "loss='huber' or loss='quantile'"))
    if options.n_iter_no_change is None:
        unused += [(parameter, "n_iter_no_change") for parameter in STOPPING_DETAILS]
    for parameter, need in unused:
        value = getattr(options, parameter.name, parameter.default)
        if value != parameter.default:
            warn(f"{parameter.name}={value:g} has no effect without {need}.")
