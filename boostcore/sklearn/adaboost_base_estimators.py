"""AdaBoost's ``estimator``: a tree that the engine can grow, or anything else, fitted as given."""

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
from boostcore.engine.base.sampling import derive_key
from boostcore.learners import FEATURE_DRAWS, ROW_DRAWS
from boostcore.learners.adaboost import AdaBoostSettings, FitRound, FittedRound
from boostcore.learners.bootstrap import count_draws
from boostcore.learners.cart import CartSettings, Codes, count_used
from boostcore.parameters.declarations import ParameterTable
from boostcore.sklearn import tree_parameters
from boostcore.sklearn.tree_parameters import CLASS_CRITERIA, NUMBER_CRITERIA

_TREE_PARAMETERS = ParameterTable(tree_parameters.tree_parameters())
_CRITERIA = {DecisionTreeClassifier: CLASS_CRITERIA, DecisionTreeRegressor: NUMBER_CRITERIA}


def runs_on_engine(estimator: Any, kind: Any) -> bool:
    """Tell whether this is a scikit-learn tree of that kind, with settings that the engine has."""
    given = vars(estimator)
    return (
        type(estimator) is kind  # A subclass may fit in its own way.
        and given["splitter"] == "best"
        and given["criterion"] in _CRITERIA[kind]
        and given["monotonic_cst"] is None
    )


def translate_tree(options: SimpleNamespace, tree: Any, data: TrainingData) -> CartSettings:
    """Return the settings with which the engine grows trees like this one."""
    limits = _TREE_PARAMETERS.read({it.name: getattr(tree, it.name) for it in _TREE_PARAMETERS})
    options = SimpleNamespace(**vars(options), **limits)
    return tree_parameters.cart_settings(options, count_used(data), data.n_features)


def given_classifiers(
    settings: AdaBoostSettings, estimator: Any, X: Any, classes: NDArray[Any], codes: Codes
) -> FitRound:
    """Return what fits a copy of the user's classifier with a round's weights."""
    labels = classes[codes]

    def fit_round(weights: Floats, number: int) -> FittedRound:
        learner = _seeded_copy(estimator, derive_key(settings.seed, number))
        learner.fit(X, labels, sample_weight=weights.copy())
        return FittedRound(learner, *ask_classifier(learner, settings.algorithm, X, classes))

    return fit_round


def given_regressors(seed: int, estimator: Any, X: Any, targets: Floats) -> FitRound:
    """Return what fits a copy of the user's regressor to a sample drawn by a round's weights."""
    row_key, seed_key = derive_key(seed, ROW_DRAWS), derive_key(seed, FEATURE_DRAWS)
    every_row = np.arange(len(targets))

    def fit_round(weights: Floats, number: int) -> FittedRound:
        key = derive_key(row_key, number)
        counts = count_draws(len(weights), weights, int(np.count_nonzero(weights)), key)
        # The rows are shuffled for estimators that hold out their last rows, or learn online.
        rows = np.random.RandomState(key >> 32).permutation(
            every_row.repeat(counts.astype(np.intp))
        )
        learner = _seeded_copy(estimator, derive_key(seed_key, number))
        learner.fit(_safe_indexing(X, rows), targets[rows])
        return FittedRound(learner, ask_regressor(learner, X), every_row)

    return fit_round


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


def _seeded_copy(estimator: Any, key: int) -> Any:
    copy = clone(estimator)
    names = sorted(name for name in copy.get_params() if name.split("__")[-1] == "random_state")
    return copy.set_params(**{name: derive_key(key, i) >> 33 for i, name in enumerate(names)})
