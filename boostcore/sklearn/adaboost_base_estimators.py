"""What AdaBoost fits in each round: a tree of the engine's, or a copy of the user's estimator."""

from types import SimpleNamespace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import clone
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor
from sklearn.utils import _safe_indexing

from boostcore.common.types import Floats
from boostcore.data.targets.vectors import check_targets, match_labels
from boostcore.data.training_data import TrainingData
from boostcore.engine.base.exact_sum import exact_sum
from boostcore.engine.base.sampling import derive_key
from boostcore.learners.adaboost import Fit, Learn
from boostcore.learners.bootstrap import count_draws
from boostcore.learners.cart import (
    CLASS_CRITERIA,
    NUMBER_CRITERIA,
    Cart,
    Codes,
    Goal,
    class_goal,
    count_used,
    split_weights,
)
from boostcore.learners.class_weights import weigh_classes
from boostcore.parameters.declarations import ParameterTable
from boostcore.parameters.shared import CLASS_WEIGHT
from boostcore.sklearn.tree_parameters import fit_key, tree_parameters

ROW_DRAWS, FEATURE_DRAWS = 0, 1
_TREE_PARAMETERS = ParameterTable(tree_parameters())
_CRITERIA = {DecisionTreeClassifier: CLASS_CRITERIA, DecisionTreeRegressor: NUMBER_CRITERIA}


def runs_on_engine(estimator: Any, kind: Any) -> bool:
    """Tell whether this is a scikit-learn tree of that kind, with settings that the engine has."""
    given = vars(estimator)
    return (
        type(estimator) is kind  # a subclass may fit in its own way
        and given["splitter"] == "best"
        and given["criterion"] in _CRITERIA[kind]
        and given["monotonic_cst"] is None
    )


def class_trees(
    options: SimpleNamespace, tree: Any, data: TrainingData, classes: NDArray[Any], codes: Codes
) -> Learn:
    """Return a learner of trees like ``tree``, or of least error if classic AdaBoost names none."""
    least_error = options.algorithm == "classic" and options.estimator is None
    if least_error:
        goal = Goal("error", 2.0, np.zeros(1), targets=2.0 * codes[None] - 1)
    else:
        goal = class_goal(tree.criterion, [codes], [len(classes)])
    cart, key = _cart(options, tree, data, goal, 1.0), fit_key(options)
    counted = None if data.used_rows is None else data.used_rows.astype(np.float64)
    factors = weigh_classes(CLASS_WEIGHT.read(tree.class_weight), [classes], [codes], counted)
    leaves = np.empty(data.n_rows, np.int32)

    def learn(weights: Floats, number: int) -> Fit:
        if factors is not None:
            weights = _scaled(weights * factors, 1.0)
        grown = cart.grow(weights[None], key, number, leaves)
        shares = (1 + grown.values) / 2 if least_error else grown.values
        if len(classes) == 2:
            shares = np.hstack([1 - shares, shares])
        return Fit((grown, shares), shares, leaves)

    return learn


def number_trees(options: SimpleNamespace, tree: Any, data: TrainingData, goal: Goal) -> Learn:
    """Return a learner of trees like ``tree``, each on a sample drawn by weight."""
    n_draws, key = count_used(data), fit_key(options)
    row_key, feature_key = derive_key(key, ROW_DRAWS), derive_key(key, FEATURE_DRAWS)
    cart = _cart(options, tree, data, goal, n_draws)
    factors = None if data.weights is None else split_weights(data.weights)[1]
    leaves = np.empty(data.n_rows, np.int32)

    def learn(weights: Floats, number: int) -> Fit:
        chances = weights if factors is None else weights / factors
        counts = count_draws(len(weights), chances, n_draws, derive_key(row_key, number))
        if factors is not None:
            counts = _scaled(counts * factors, n_draws)
        grown = cart.grow(counts[None], feature_key, number, leaves)
        return Fit(grown, grown.values[:, 0], leaves)

    return learn


def given_classifiers(
    options: SimpleNamespace, X: Any, classes: NDArray[Any], codes: Codes
) -> Learn:
    """Return a learner that fits copies of the user's classifier, with the weights."""
    labels, key = classes[codes], fit_key(options)

    def learn(weights: Floats, number: int) -> Fit:
        learner = _seeded_copy(options.estimator, derive_key(key, number))
        learner.fit(X, labels, sample_weight=weights.copy())
        return Fit(learner, *ask_classifier(learner, options.algorithm, X, classes))

    return learn


def given_regressors(options: SimpleNamespace, X: Any, targets: Floats) -> Learn:
    """Return a learner that fits copies of the user's regressor, to samples drawn by weight."""
    key = fit_key(options)
    row_key, seed_key = derive_key(key, ROW_DRAWS), derive_key(key, FEATURE_DRAWS)
    every_row = np.arange(len(targets))

    def learn(weights: Floats, number: int) -> Fit:
        n_draws = int(np.count_nonzero(weights))
        counts = count_draws(len(weights), weights, n_draws, derive_key(row_key, number))
        rows = every_row.repeat(counts.astype(np.intp))
        # Estimators that hold out their last rows, or learn online, need no order in them.
        rows = np.random.RandomState(derive_key(row_key, number) >> 32).permutation(rows)
        learner = _seeded_copy(options.estimator, derive_key(seed_key, number))
        learner.fit(_safe_indexing(X, rows), targets[rows])
        return Fit(learner, ask_regressor(learner, X), every_row)

    return learn


def ask_classifier(
    learner: Any, algorithm: str, X: Any, classes: NDArray[Any]
) -> tuple[Floats, NDArray[np.integer[Any]]]:
    """Return the class shares of a fitted classifier's groups, and each row's group."""
    if algorithm == "SAMME.R":
        shares = np.ascontiguousarray(learner.predict_proba(X), dtype=np.float64)
        if shares.shape[1:] != classes.shape or not np.isfinite(shares).all():
            raise ValueError("the estimator's predict_proba must give a number for every class")
        return shares, np.arange(len(shares))
    labels = np.ravel(learner.predict(X))
    name = "the estimator's prediction"
    return np.eye(len(classes)), match_labels(labels, classes, len(labels), name)


def ask_regressor(learner: Any, X: Any) -> Floats:
    """Return a fitted regressor's predictions."""
    values = np.ravel(learner.predict(X))
    return check_targets(values, len(values), "the estimator's prediction")


def _cart(
    options: SimpleNamespace, tree: Any, data: TrainingData, goal: Goal, total_weight: float
) -> Cart:
    shape = _TREE_PARAMETERS.read({it.name: getattr(tree, it.name) for it in _TREE_PARAMETERS})
    return Cart(SimpleNamespace(**vars(options), **shape), data, goal, total_weight)


def _scaled(weights: Floats, total: float) -> Floats:
    return weights * (total / float(exact_sum(weights)))


def _seeded_copy(estimator: Any, key: int) -> Any:
    copy = clone(estimator)
    names = sorted(name for name in copy.get_params() if name.split("__")[-1] == "random_state")
    return copy.set_params(**{name: derive_key(key, i) >> 33 for i, name in enumerate(names)})
