"""HistGradientBoosting against scikit-learn's, and what it promises besides."""

import re

import numpy as np
import pandas as pd
import pytest
import sklearn
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import ensemble
from sklearn.base import clone
from sklearn.metrics import mean_absolute_error, mean_pinball_loss

import boostcore
from boostcore import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from tests.records import to_bytes, without_card

# A number of classes, or a regression loss.
TASKS = [2, 3, "squared_error", "absolute_error", "quantile", "poisson", "gamma"]
RELEASE = tuple(map(int, sklearn.__version__.split(".")[:2]))


def table(task, rows=600, missing=0.0, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.integers(0, [12, 3, 40, 40], (rows, 4)).astype(np.float64)
    signal = np.sin(X[:, 0]) + X[:, 1] / 3 - abs(X[:, 2] - 20) / 10 + rng.normal(size=rows) / 2
    X[rng.random(X.shape) < missing] = np.nan
    signal += np.isnan(X[:, 0])
    if isinstance(task, int):
        return X, np.array(["a", "b", "c"])[np.argsort(np.argsort(signal)) ** 2 * task // rows**2]
    return X, np.exp(signal / 2)


def make(task, library=boostcore, **parameters):
    parameters = {"max_iter": 6, "max_leaf_nodes": 12, "random_state": 3} | parameters
    if isinstance(task, int):
        return library.HistGradientBoostingClassifier(**parameters)
    return library.HistGradientBoostingRegressor(task, quantile=0.3, **parameters)


def fit_both(task, *arguments, fit=None, **parameters):
    pair = (make(task, library, **parameters) for library in (boostcore, ensemble))
    return [estimator.fit(*arguments, **fit or {}) for estimator in pair]


def scores(estimator, X):
    return getattr(estimator, "decision_function", estimator.predict)(X)


def assert_same_model(ours, theirs, X):
    assert_allclose(scores(ours, X), scores(theirs, X), atol=1e-6)  # It has float32 gradients.


@pytest.mark.parametrize("kind", [HistGradientBoostingClassifier, HistGradientBoostingRegressor])
def test_the_parameters_and_defaults_are_scikit_learns(kind):
    assert kind().get_params() == getattr(ensemble, kind.__name__)().get_params() | {"n_jobs": None}


@pytest.mark.parametrize("task", TASKS)
@pytest.mark.parametrize("is_weighted", [False, True])
def test_every_loss_gives_scikit_learns_trees(task, is_weighted):
    X, y = table(task, missing=0.05, seed=2)  # On some tables, gradients of two values give ties.
    weights = np.random.default_rng(0).uniform(0.5, 2, len(y)) if is_weighted else None
    ours, theirs = fit_both(task, X, y, weights)
    assert_same_model(ours, theirs, X)
    assert_allclose(ours._baseline_prediction, theirs._baseline_prediction, atol=1e-12)
    for own, other in zip(ours._predictors[-1], theirs._predictors[-1], strict=True):
        assert sorted(own.nodes["count"]) == sorted(other.nodes["count"])
        assert own.get_max_depth() == other.get_max_depth()
        assert own.get_n_leaf_nodes() == other.get_n_leaf_nodes()


@pytest.mark.parametrize("task", [2, "squared_error"])
@pytest.mark.parametrize(
    "parameters",
    [
        {"categorical_features": [0, 1]},
        {"categorical_features": [False, True, False, False], "min_samples_leaf": 40},
        {"monotonic_cst": [1, 1, -1, 0]},
        {"interaction_cst": [{0, 1}]},
        {"interaction_cst": "pairwise"},
        {"interaction_cst": "no_interactions"},
        {"max_depth": 2, "l2_regularization": 30, "learning_rate": 0.7},
        {"max_leaf_nodes": None, "min_samples_leaf": 35},
    ],
    ids=str,
)
def test_each_option_gives_scikit_learns_trees(task, parameters):
    X, y = table(task, missing=0.1)
    assert_same_model(*fit_both(task, X, y, **parameters), X)


@pytest.mark.skipif(RELEASE < (1, 9), reason="earlier releases take other percentiles")
@settings(max_examples=8, deadline=None, derandomize=True)
@given(seed=st.integers(0, 999), max_bins=st.integers(2, 255))
def test_continuous_features_get_scikit_learns_bins(seed, max_bins):
    X, y = table("squared_error", seed=seed)
    X += np.random.default_rng(seed).random(X.shape)
    assert_same_model(*fit_both("squared_error", X, y, max_bins=max_bins), X)


@pytest.mark.parametrize("rule", ["balanced", {0: 3.0, 2: 0.5}])
def test_class_weights_are_scikit_learns(rule):
    X, y = table(3)
    weights = 1.0 + X[:, 1]
    assert_same_model(*fit_both(3, X, y, weights, class_weight=rule), X)


def test_class_weights_may_name_the_labels():
    X, y = table(3)
    by_label, by_position = (make(3, class_weight={key: 3}).fit(X, y) for key in ("b", 1))
    assert without_card(by_label.model_) == without_card(by_position.model_)


@pytest.mark.parametrize(
    ("task", "parameters"),
    [
        *((task, {}) for task in TASKS),
        (2, {"scoring": "roc_auc", "validation_fraction": 150}),
        (3, {"scoring": None, "class_weight": "balanced"}),
        ("poisson", {"scoring": "neg_mean_absolute_error"}),
        ("gamma", {"validation_fraction": None, "tol": 3e-3}),
    ],
    ids=str,
)
def test_early_stopping_holds_out_the_same_rows_and_stops_at_the_same_round(task, parameters):
    X, y = table(task)
    stopping = {"early_stopping": True, "n_iter_no_change": 2, "max_iter": 60, "learning_rate": 0.3}
    ours, theirs = fit_both(task, X, y, **stopping | parameters)
    assert ours.n_iter_ == theirs.n_iter_ < 60
    assert_allclose(ours.train_score_, theirs.train_score_, atol=1e-6)
    assert_allclose(ours.validation_score_, theirs.validation_score_, atol=1e-6)


@pytest.mark.parametrize("rows", [10_000, 10_001])
def test_auto_stops_early_above_ten_thousand_rows(rows):
    ours, theirs = fit_both(2, *table(2, rows), max_iter=2)
    assert ours.do_early_stopping_ is theirs.do_early_stopping_
    assert_allclose(ours.validation_score_, theirs.validation_score_, atol=1e-5)


@pytest.mark.skipif(RELEASE < (1, 7), reason="X_val came with 1.7")
@pytest.mark.parametrize("scoring", ["loss", "neg_log_loss"])
def test_given_validation_rows_decide(scoring):
    (X, y), (X_val, y_val) = table(3), table(3, 200, seed=1)
    given = {"X_val": X_val, "y_val": y_val, "sample_weight_val": 1 + X_val[:, 1]}
    ours, theirs = fit_both(3, X, y, fit=given, early_stopping=True, scoring=scoring)
    assert_allclose(ours.validation_score_, theirs.validation_score_, atol=1e-6)
    assert_allclose(ours.train_score_, theirs.train_score_, atol=1e-6)


def test_a_scoring_function_gets_the_users_rows_and_a_failure_leaves_no_trace():
    X, y = table("gamma")
    X, seen = pd.DataFrame(X, columns=list("abcd")), []

    def score(estimator, rows, truth):
        seen.append((estimator.n_iter_, *rows.shape))
        return -mean_absolute_error(truth, estimator.predict(rows[list("dcba")]))

    own = make("gamma", early_stopping=True, scoring=score).fit(X, y)
    named = make("gamma", early_stopping=True, scoring="neg_mean_absolute_error").fit(X, y)
    assert_allclose(own.validation_score_, named.validation_score_)
    assert seen[:4] == [(0, 540, 4), (0, 60, 4), (1, 540, 4), (1, 60, 4)]
    before = to_bytes(own.model_)
    with pytest.raises(ZeroDivisionError):
        own.set_params(scoring=lambda it, *_: 1 / (2 - it.n_iter_)).fit(X, y + 1)
    assert to_bytes(own.model_) == before


@pytest.mark.parametrize("task", [3, "quantile"])
def test_a_warm_start_equals_one_long_fit(task):
    X, y = table(task)
    whole = make(task, max_features=0.5, early_stopping=True)
    resumed = clone(whole).set_params(max_iter=2, warm_start=True).fit(X, y)
    resumed.set_params(max_iter=6, random_state=None).fit(X, y)
    assert without_card(resumed.model_) == without_card(whole.fit(X, y).model_)
    assert_array_equal(resumed.validation_score_, whole.validation_score_)
    with pytest.raises(ValueError, match="max_iter=5 must be larger than or equal to n_iter_=6"):
        resumed.set_params(max_iter=5).fit(X, y)


@pytest.mark.parametrize("task", [2, 3, "poisson"])
def test_stages_and_attributes_are_scikit_learns(task):
    X, y = table(task)
    ours, theirs = fit_both(task, X, y, categorical_features=[1])
    methods = [name for name in dir(theirs) if name.startswith("staged_")]
    for own, other in ([list(getattr(it, name)(X)) for it in (ours, theirs)] for name in methods):
        assert np.shape(own) == np.shape(other)
        assert np.array_equal(own, other) or np.allclose(own, other, atol=1e-6)
    for name in (it for it in dir(theirs) if it.endswith("_") and not it.startswith("_")):
        assert_array_equal(getattr(ours, name), getattr(theirs, name), err_msg=name)


@pytest.mark.parametrize("declared", ["from_dtype", None, ["b"]])
@pytest.mark.parametrize("levels", [float, str])
def test_the_type_of_a_column_counts_only_under_from_dtype(declared, levels):
    X, y = table(2)
    X = pd.DataFrame(X, columns=list("abcd")).astype({"a": levels}).astype({"a": "category"})
    ours, theirs = fit_both(2, X, y, categorical_features=declared)
    assert_array_equal(ours.is_categorical_, theirs.is_categorical_)
    assert_same_model(ours, theirs, X)


@pytest.mark.parametrize("task", [3, "gamma"])
def test_verbose_prints_scikit_learns_lines(task, capsys):
    texts = []
    for library in (boostcore, ensemble):
        make(task, library, verbose=2, early_stopping=True, max_iter=2).fit(*table(task))
        texts.append(re.sub(r"\d\.\d{3} ?(s|GB)", "", capsys.readouterr().out).splitlines())
    assert texts[0] == [it for it in texts[1] if not re.search("Time spent|validation data", it)]


@pytest.mark.parametrize("loss", ["quantile", "absolute_error"])
def test_monotone_constraints_hold_after_the_leaves_are_refitted(loss):
    X, y = table(loss)
    fitted = make(loss, max_iter=30, monotonic_cst=[1, 0, 0, 0]).fit(X, y)
    curves = [fitted.predict(np.c_[np.full(len(X), value), X[:, 1:]]) for value in range(12)]
    assert np.diff(curves, axis=0).min() >= 0


@pytest.mark.parametrize(
    ("quantile", "scale", "shape"),
    [(0.05, 1, (2000, 3)), (0.9, 1e-9, (2000, 3)), (0.95, 1e9, (20_000, 1))],
)
def test_a_far_quantile_of_a_strong_signal_is_reached(quantile, scale, shape):
    rng = np.random.default_rng(0)
    X, noise = rng.uniform(size=shape), rng.normal(size=shape[0]) / 10
    y, truth = (scale * (10 * X[:, 0] + it) for it in (noise, np.quantile(noise, quantile)))
    fitted = HistGradientBoostingRegressor("quantile", quantile=quantile, random_state=0).fit(X, y)
    found, least = (mean_pinball_loss(y, it, alpha=quantile) for it in (fitted.predict(X), truth))
    assert found < 1.3 * least


def test_a_quantile_of_a_constant_target_is_that_constant():
    X, _ = table("quantile", 60)
    assert_array_equal(make("quantile").fit(X, np.full(60, 3.0)).predict(X), 3.0)


def test_interaction_groups_name_the_users_columns_beside_categories():
    X, y = table("gamma")
    fitted = make("gamma", categorical_features=[1], interaction_cst=[[0, 2]]).fit(X, y)
    pairs = abs(fitted.model_.shap_interaction_values(X[:50])).sum(axis=0)
    assert pairs[0, 2] > 1e-3 and pairs[0, 1] + pairs[1, 2] < 1e-9


@pytest.mark.parametrize(
    ("task", "parameters", "arguments", "message"),
    [
        (3, {"monotonic_cst": [1, 0, 0, 0]}, {}, "not supported for multiclass"),
        (2, {"monotonic_cst": [1]}, {}, "X has 4 features"),
        (2, {"interaction_cst": [0, 1]}, {}, "sequence of tuples or lists"),
        (2, {"interaction_cst": [[4]]}, {}, r"\[0, 3\]"),
        (2, {"early_stopping": "yes"}, {}, "'auto', True or False"),
        (2, {"early_stopping": True, "scoring": "rocauc"}, {}, "rocauc"),
        (2, {}, {"X_val": [[0] * 4]}, "y_val was not provided"),
        (2, {}, {"X_val": [[0] * 4], "y_val": ["z"]}, "label 'z'"),
        (2, {"early_stopping": False}, {"X_val": [[0] * 4], "y_val": ["a"]}, "is False"),
        ("gamma", {}, {"X_val": [[0] * 4], "y_val": [0]}, "strictly positive"),
        ("poisson", {}, {"X_val": [[0] * 4], "y_val": [-1]}, "non-negative"),
    ],
)
def test_bad_arguments_are_named(task, parameters, arguments, message):
    with pytest.raises(ValueError, match=message):
        make(task, **parameters).fit(*table(task, 60), **arguments)
