"""Every estimator that the package exports, behind one way to fit it and to read its output."""

import inspect

import numpy as np
import pytest
from sklearn.base import BaseEstimator, is_classifier, is_regressor

import boostcore

KINDS = [
    kind
    for kind in (getattr(boostcore, name) for name in boostcore.__all__)
    if inspect.isclass(kind) and issubclass(kind, BaseEstimator)
]
CLASSIFIERS = [kind for kind in KINDS if is_classifier(kind())]
REGRESSORS = [kind for kind in KINDS if is_regressor(kind())]
# A ranker needs queries, and its weights belong to them rather than to rows.
POINTWISE = CLASSIFIERS + REGRESSORS
# XGBoost's forests inherit the parameters of early stopping, but have a single round.
ONE_ROUND = [boostcore.XGBRFClassifier, boostcore.XGBRFRegressor]
VALIDATED = [
    kind
    for kind in POINTWISE
    if "early_stopping_rounds" in kind().get_params() and kind not in ONE_ROUND
]
LIGHTGBM = [kind for kind in KINDS if kind.__name__.startswith("LGBM")]
# As their originals do, these keep a parameter that they do not know, and warn of it in fit.
LENIENT = [kind for kind in KINDS if kind.__name__.startswith(("XGB", "LGBM"))]

# With these, the first tree of an XGBRegressor has the mean of its rows in each leaf.
ONE_EXACT_TREE = {"n_estimators": 1, "learning_rate": 1, "reg_lambda": 0, "min_child_weight": 0}
# The tests name parameters as most of the estimators do. These are other libraries' names for them.
SYNONYMS = {
    "n_estimators": "max_iter",
    "min_samples_leaf": "min_child_samples",
    "reg_lambda": "l2_regularization",
}
TREE_METHODS = ["hist", "exact", "approx"]

without_warnings = pytest.mark.filterwarnings("error", "ignore:boostcore was built without OpenMP")


def each(kinds):
    """Run a test once for each of these classes, which it receives as `kind`."""
    return pytest.mark.parametrize("kind", kinds, ids=lambda kind: kind.__name__)


def each_with_method(kinds):
    """Run a test for each class and each of its tree methods, which it receives as `method`."""
    pairs = [
        pytest.param(kind, method, id=f"{method}-{kind.__name__}")
        for kind in kinds
        for method in (TREE_METHODS if taken_by(kind, tree_method=None) else TREE_METHODS[:1])
    ]
    return pytest.mark.parametrize(("kind", "method"), pairs)


def spelt_for(kind, **parameters):
    """Return the parameters under the names that this class has for them."""
    own = kind().get_params()
    names = {name: other for name, other in SYNONYMS.items() if other in own and name not in own}
    return {names.get(name, name): value for name, value in parameters.items()}


def make(kind, **parameters):
    defaults = spelt_for(kind, n_estimators=5, random_state=0, n_jobs=1)
    return kind(**defaults | spelt_for(kind, **parameters))


def queries_for(kind, n_rows):
    """Return the argument of a ranker's fit that makes a query of every 20 rows."""
    numbers = np.arange(n_rows) // 20
    return {"group": np.bincount(numbers)} if kind in LIGHTGBM else {"qid": numbers}


def fit(kind, X, y, sample_weight=None, **parameters):
    """Fit to whole numbers, which serve as labels, as targets and as grades of relevance."""
    arguments = {} if kind in POINTWISE else queries_for(kind, len(y))
    if sample_weight is not None:
        arguments["sample_weight"] = sample_weight
    return make(kind, **parameters).fit(X, y, **arguments)


def taken_by(kind, **parameters):
    """Return those of the parameters that this class has."""
    parameters = spelt_for(kind, **parameters)
    return {name: parameters[name] for name in parameters.keys() & kind().get_params().keys()}


def outputs(predictor, X):
    """Return one number per row from a Model, or from an estimator of at most two classes."""
    if hasattr(predictor, "predict_proba"):
        return predictor.predict_proba(X)[:, 1]
    return predictor.predict(X)


def importances(estimator):
    """Return an estimator's importances, or its model's where the original has none."""
    if hasattr(type(estimator), "feature_importances_"):
        return estimator.feature_importances_
    return estimator.model_.feature_importances()


def problem(seed=0, rows=300):
    """Return small whole numbers, half of them zero, with a noisy target of 0 and 1."""
    rng = np.random.default_rng(seed)
    X = np.maximum(rng.integers(-8, 9, (rows, 4)), 0).astype(np.float64)
    return X, (X[:, 0] - X[:, 1] + X[:, 2] % 3 + rng.normal(size=rows) > 0.5).astype(np.int64)
