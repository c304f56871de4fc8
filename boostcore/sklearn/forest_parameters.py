"""The parameters of random forests, and what they mean to the learner."""

from types import SimpleNamespace
from typing import Any

from boostcore.common.messages import warn
from boostcore.common.types import Floats
from boostcore.data.training_data import TrainingData
from boostcore.engine.base.exact_sum import exact_sum
from boostcore.learners.cart import count_used, split_weights
from boostcore.learners.constraints import monotone_directions
from boostcore.learners.forest import ForestSettings, ForestTask
from boostcore.parameters import domains, shared
from boostcore.parameters.constraints import Monotone
from boostcore.parameters.declarations import Parameter, ParameterTable
from boostcore.parameters.domains import Choice, CountOrPositive, Flag, Integer, Level, OrNone
from boostcore.sklearn import tree_parameters

# If max_samples times the total weight is below this, the weights are probably on a small scale.
FEW_DRAWS = 10

N_ESTIMATORS = Parameter("n_estimators", Integer(1), 100, "The number of trees.")
BAGGING = (
    Parameter(
        "bootstrap",
        Flag(),
        True,
        "Whether each tree gets rows drawn with replacement, in proportion to their weights, or "
        "all rows with their weights.",
    ),
    Parameter(
        "max_samples",
        OrNone(CountOrPositive()),
        None,
        "The draws for each tree, as a count or a multiple of the total weight; None is the number "
        "of rows.",
    ),
    Parameter(
        "oob_score",
        domains.OrFunction(Flag()),
        False,
        "Whether to score each row with the trees that did not draw it, by accuracy or R², or by a "
        "function of the truth and the predictions.",
    ),
    Parameter(
        "warm_start", Flag(), False, "Whether fit keeps the trees that it has, and adds the rest."
    ),
    Parameter(
        "monotonic_cst",
        OrNone(Monotone()),
        None,
        "For each feature, whether the prediction, or the second class's probability, may only "
        "rise with it (1), only fall (-1) or do either (0).",
    ),
    shared.CATEGORICAL_FEATURES,
    Parameter("verbose", Level(), 0, "Above 0, shows a progress bar."),
)


def _parameter_table(criterion: Parameter, max_features: Any, *own: Parameter) -> ParameterTable:
    limits = tree_parameters.tree_parameters(max_features=max_features)
    declared = (N_ESTIMATORS, criterion, *limits, *own, *BAGGING, *tree_parameters.RUNNING)
    return ParameterTable(declared)


CLASS_CRITERION = Parameter(
    "criterion",
    Choice(*tree_parameters.CLASS_CRITERIA),
    "gini",
    "The impurity that splits reduce; log_loss is another name for entropy.",
)
NUMBER_CRITERION = Parameter(
    "criterion",
    Choice(*tree_parameters.NUMBER_CRITERIA),
    "squared_error",
    "The impurity that splits reduce; friedman_mse is another name for squared_error.",
)
CLASSIFIER = _parameter_table(CLASS_CRITERION, "sqrt", shared.CLASS_WEIGHT)
REGRESSOR = _parameter_table(NUMBER_CRITERION, 1.0)


def check_bagging(options: SimpleNamespace) -> None:
    """Refuse the parameters that need a bootstrap where there is none."""
    if options.max_samples and not options.bootstrap:
        raise ValueError("max_samples is only available if bootstrap=True")
    if options.oob_score and not options.bootstrap:
        raise ValueError(
            "Out of bag estimation only available if bootstrap=True, since oob_score is only "
            "defined on rows that a tree did not draw"
        )


def translate(options: SimpleNamespace, data: TrainingData, task: ForestTask) -> ForestSettings:
    """Return the settings of one fit."""
    seed, n_used = tree_parameters.choose_seed(options), count_used(data)
    monotone = monotone_directions(options.monotonic_cst, data.schema, "monotonic_cst")
    if monotone and task.target.width > 1:
        raise ValueError("monotonic_cst needs one output, which is a number or one of two classes")
    n_draws = _count_draws(options.max_samples, n_used, task.weights) if options.bootstrap else 0
    cart = tree_parameters.cart_settings(
        options, n_used, data.n_features, shuffle_ties=True, monotone=monotone
    )
    return ForestSettings(cart, seed, options.n_estimators, n_draws, balances_samples(options))


def balances_samples(options: SimpleNamespace) -> bool:
    """Tell whether the classes are balanced within each tree's sample."""
    return bool(options.bootstrap) and vars(options).get("class_weight") == "balanced_subsample"


def _count_draws(max_samples: float | None, n_used: int, weights: Floats | None) -> int:
    if not isinstance(max_samples, float):
        return max_samples or n_used
    total = float(n_used if weights is None else exact_sum(split_weights(weights)[0]))
    n_draws = max(1, int(max_samples * total))
    message = (
        f"max_samples={max_samples} of rows whose total weight is {total:.3g} makes {n_draws:.3g} "
        "draws for each tree. Give max_samples as an integer, or rescale the weights."
    )
    if n_draws > domains.LARGEST_COUNT:
        raise ValueError(message)
    if n_draws < min(FEW_DRAWS, n_used):
        warn(message)
    return n_draws
