"""XGBoost is the oracle. Random weights keep gains from tying, where float32 would decide."""

import numpy as np
import pandas as pd
import pytest
import xgboost
from hypothesis import given, settings
from hypothesis import strategies as st

import boostcore

TASKS = pytest.mark.parametrize("n_classes", [0, 2, 4])


def fit_both(n_classes, X, y, parameters, **arguments):
    name = "XGBClassifier" if n_classes else "XGBRegressor"
    parameters = {"n_estimators": 6, "max_depth": 3, "n_jobs": 1, **parameters}
    weights = np.random.default_rng(1).uniform(0.5, 2, len(y))
    return [
        getattr(library, name)(**parameters).fit(
            X, y, sample_weight=weights, verbose=False, **arguments
        )
        for library in (boostcore, xgboost)
    ]


def assert_same_margins(ours, theirs, X, **arguments):
    margins = [model.predict(X, output_margin=True, **arguments) for model in (ours, theirs)]
    np.testing.assert_allclose(*margins, atol=5e-5)


@TASKS
@pytest.mark.parametrize(
    "parameters",
    [
        {"max_depth": None},
        {"learning_rate": 1, "reg_lambda": 20},
        {"reg_alpha": 2},
        {"gamma": 3},
        {"min_child_weight": 12},
        {"max_delta_step": 0.7},
        {"base_score": 0.3},
        {"max_depth": 5, "max_leaves": 7},
        {"max_depth": 0, "max_leaves": 7, "grow_policy": "lossguide"},
        {"missing": 3},
    ],
    ids=str,
)
def test_margins_are_equal(problem, n_classes, parameters):
    X, y = problem(n_classes, missing=0 if "missing" in parameters else 0.1)
    assert_same_margins(*fit_both(n_classes, X, y, parameters), X)


@settings(max_examples=15, derandomize=True, deadline=None, database=None)
@given(
    n_classes=st.sampled_from([0, 2, 3]),
    seed=st.integers(0, 999),
    parameters=st.fixed_dictionaries(
        {
            "max_depth": st.integers(1, 4),
            "learning_rate": st.floats(0.05, 1),
            "reg_lambda": st.floats(0.1, 10),
            "reg_alpha": st.sampled_from([0, 0.5]),
            "gamma": st.sampled_from([0, 1]),
            "min_child_weight": st.floats(1, 5),
        }
    ),
)
def test_margins_are_equal_under_any_mix_of_parameters(problem, n_classes, seed, parameters):
    X, y = problem(n_classes, rows=300, seed=seed, missing=0.05)
    assert_same_margins(*fit_both(n_classes, X, y, parameters), X)


@pytest.mark.parametrize("parameters", [{"scale_pos_weight": 4}, {"objective": "reg:logistic"}])
def test_logistic_variants_are_equal(problem, parameters):
    X, y = problem(2)
    assert_same_margins(*fit_both(2, X, y, parameters), X)


@pytest.mark.parametrize("parameters", [{}, {"max_cat_to_onehot": 99}, {"max_cat_threshold": 4}])
def test_categorical_splits_are_equal(problem, parameters):
    X, y = problem(rows=2000)
    table = pd.DataFrame(X, columns=list("abcde")).astype({"c": int}).astype({"c": "category"})
    ours, theirs = fit_both(0, table, y, {"enable_categorical": True, **parameters})
    assert_same_margins(ours, theirs, table)


@TASKS
def test_outputs_and_attributes_are_equal(problem, n_classes):
    X, y = problem(n_classes)
    ours, theirs = fit_both(n_classes, X, y, {})
    unseen = problem(seed=1)[0]
    np.testing.assert_allclose(ours.predict(unseen), theirs.predict(unseen), atol=5e-5)
    if n_classes:
        np.testing.assert_allclose(ours.predict_proba(X), theirs.predict_proba(X), atol=1e-5)
    np.testing.assert_allclose(ours.intercept_, theirs.intercept_, atol=1e-5)
    np.testing.assert_array_equal(ours.apply(X, (0, 3)), theirs.apply(X, (0, 3)))
    for rounds in [(0, 0), (0, 2), (2, 5)]:
        assert_same_margins(ours, theirs, X, iteration_range=rounds)
    np.testing.assert_array_equal(
        ours.apply(X, (3, 0)), theirs.apply(X, (0, 6))[:, 3 * len(ours.intercept_) :]
    )
    for kind in [None, "weight", "cover", "total_gain", "total_cover"]:
        ours.importance_type = theirs.importance_type = kind
        np.testing.assert_allclose(
            ours.feature_importances_, theirs.feature_importances_, atol=1e-5
        )


@pytest.mark.parametrize(
    ("n_classes", "metrics"),
    [(0, None), (0, ["rmse", "mae"]), (2, None), (2, ["error", "auc"]), (3, None)],
)
def test_history_and_early_stopping_are_equal(problem, n_classes, metrics):
    (X, y), held_out = problem(n_classes), problem(n_classes, seed=1)
    parameters = {"n_estimators": 99, "learning_rate": 0.7, "early_stopping_rounds": 3}
    ours, theirs = fit_both(
        n_classes,
        X,
        y,
        {**parameters, "eval_metric": metrics},
        eval_set=[(X, y), held_out],
        sample_weight_eval_set=[np.ones(len(y)), np.linspace(0.1, 2, len(y))],
    )
    assert ours.best_iteration == theirs.best_iteration < 90
    assert ours.best_score == pytest.approx(theirs.best_score, abs=1e-5)
    assert ours.evals_result() == {
        name: {metric: pytest.approx(scores, abs=1e-5) for metric, scores in history.items()}
        for name, history in theirs.evals_result().items()
    }
    assert_same_margins(ours, theirs, X)


def test_held_out_loss_is_as_good_with_quantile_bins_and_sampling():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(12_000, 6))
    y = np.sin(2 * X[:, 0]) + X[:, 1] * X[:, 2] + rng.normal(size=len(X))
    parameters = {"n_estimators": 60, "max_depth": 4, "subsample": 0.7, "colsample_bynode": 0.7}
    ours, theirs = (
        np.std(model.predict(X[6000:]) - y[6000:])
        for model in fit_both(0, X[:6000], y[:6000], parameters)
    )
    assert ours < 1.03 * theirs


@pytest.mark.parametrize("name", ["XGBClassifier", "XGBRegressor"])
def test_all_of_xgboosts_default_parameters_can_be_passed(problem, name):
    X, y = problem(2, rows=50)
    kind = getattr(boostcore, name)
    ours = kind(**getattr(xgboost, name)().get_params()).fit(X, y)
    np.testing.assert_array_equal(ours.predict(X), kind().fit(X, y).predict(X))
    assert ours.model_.n_rounds == 100
