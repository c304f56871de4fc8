import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import xgboost
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from sklearn.linear_model import ElasticNet, QuantileRegressor
from sklearn.metrics import mean_pinball_loss

import boostcore
from boostcore import XGBRegressor
from boostcore.xgboost.parameters import BOOSTER_ONLY
from tests.data.partitioned_tables import without_form
from tests.levels import capped_at
from tests.records import without_card

# XGBoost announces that it will drop this booster.
pytestmark = pytest.mark.filterwarnings("ignore:(?s).*gblinear.*:UserWarning")
TASKS = pytest.mark.parametrize("n_classes", [0, 2, 3])


def make(n_classes=0, rows=403, seed=0):
    """Make correlated columns, from full to almost empty, with weights."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(rows, 8)) + rng.normal(size=(rows, 1))
    X *= rng.random(X.shape) < [1, 1, 0.05, 0.6, 0.1, 0.2, 1, 0.3]
    y = X @ [1, -2, 3, 0, 0, 1, 0.1, -1] + 2 * rng.normal(size=rows) + 3
    if n_classes:
        y = np.digitize(y, np.quantile(y, np.linspace(0, 1, n_classes + 1)[1:-1] ** 0.7))
    return X.astype(np.float32), y, rng.uniform(0.5, 2, rows)


def linear(n_classes=0, library=boostcore, **parameters):
    kind = library.XGBClassifier if n_classes else library.XGBRegressor
    own = {"booster": "gblinear", "updater": "coord_descent", "n_estimators": 12, "n_jobs": 1}
    return kind(**own | parameters)


def as_bytes(estimator):
    return pickle.dumps(estimator.model_)


def assert_equals_xgboost(n_classes, X, y, weights, **parameters):
    ours, theirs = (
        linear(n_classes, library, **parameters).fit(X, y, sample_weight=weights)
        for library in (boostcore, xgboost)
    )
    # XGBoost stores a feature's classes side by side, whatever shape it gives them.
    np.testing.assert_allclose(ours.coef_.T.ravel(), theirs.coef_.ravel(), atol=1e-5)
    margins = [model.predict(X, output_margin=True) for model in (ours, theirs)]
    np.testing.assert_allclose(*margins, atol=5e-5)


@TASKS
@pytest.mark.parametrize(
    "parameters",
    [
        {},
        {"learning_rate": 0.3, "reg_lambda": 1},
        {"reg_alpha": 0.05, "reg_lambda": 0.01},
        {"base_score": 0.3},
        {"feature_selector": "thrifty", "top_k": 3},
        {"feature_selector": "greedy", "top_k": 2, "reg_alpha": 0.01},
    ],
    ids=str,
)
def test_it_equals_xgboost(n_classes, parameters):
    assert_equals_xgboost(n_classes, *make(n_classes), **parameters)


def test_scale_pos_weight_stays_out_of_the_penalties():
    assert_equals_xgboost(2, *make(2), scale_pos_weight=3, reg_lambda=0.1)


@settings(max_examples=20, derandomize=True, deadline=None, database=None)
@given(
    n_classes=st.sampled_from([0, 2, 4]),
    rows=st.integers(200, 2500),
    form=st.sampled_from([sparse.csr_matrix, lambda X: np.where(X == 0, np.nan, X)]),
    weighted=st.booleans(),
    learning_rate=st.floats(0.05, 1),
    reg_alpha=st.sampled_from([0, 0.001, 0.1]),
    reg_lambda=st.sampled_from([0.001, 0.1]),
)
def test_it_equals_xgboost_on_any_mix(n_classes, rows, form, weighted, **parameters):
    X, y, weights = make(n_classes, rows, seed=rows)
    assert_equals_xgboost(n_classes, form(X), y, weights if weighted else None, **parameters)


@pytest.mark.parametrize("selector", ["cyclic", "shuffle", "random", "thrifty", "greedy"])
def test_every_order_converges_to_the_elastic_net(selector):
    X, y, weights = make()
    ours = linear(
        n_estimators=150, learning_rate=1, reg_alpha=0.2, reg_lambda=0.1, feature_selector=selector
    ).fit(X, y, weights)
    truth = ElasticNet(alpha=0.3, l1_ratio=2 / 3, tol=1e-14).fit(X.astype(float), y, weights)
    np.testing.assert_allclose(ours.coef_, truth.coef_, atol=1e-9)
    np.testing.assert_allclose(ours.intercept_, truth.intercept_, atol=1e-9)
    assert (ours.coef_ == 0).tolist() == (truth.coef_ == 0).tolist() != [False] * 8


@pytest.mark.parametrize("selector", ["shuffle", "random"])
def test_the_seed_decides_a_drawn_order(selector):
    fits = [linear(feature_selector=selector, seed=seed).fit(*make()) for seed in (1, 1, 2)]
    assert as_bytes(fits[0]) == as_bytes(fits[1]) != as_bytes(fits[2])


@TASKS
def test_the_attributes_give_the_scores(n_classes):
    X, y, _ = make(n_classes)
    fitted = pickle.loads(pickle.dumps(linear(n_classes).fit(X, y)))
    assert fitted.coef_.shape == ((3, 8) if n_classes == 3 else (8,))
    scores = fitted.predict(X, output_margin=True)
    np.testing.assert_allclose(scores, X @ fitted.coef_.T + fitted.intercept_, atol=1e-12)
    sizes = np.abs(np.atleast_2d(fitted.coef_)).sum(axis=0)
    np.testing.assert_allclose(fitted.feature_importances_, sizes / sizes.sum())
    assert not hasattr(XGBRegressor(n_estimators=1).fit(X, y), "coef_")


@TASKS
def test_every_form_of_a_table_gives_the_same_bytes(n_classes):
    X, y, weights = make(n_classes, rows=5000)
    forms = [np.asfortranarray(X), X.astype(float), sparse.csr_array(X), sparse.csc_matrix(X)]
    expected = without_form(linear(n_classes).fit(X, y, weights).model_)
    for form in forms:
        assert without_form(linear(n_classes).fit(form, y, weights).model_) == expected
    gappy, full = (linear(n_classes).fit(it, y, weights) for it in (np.where(X == 0, np.nan, X), X))
    assert without_card(gappy.model_) == without_card(full.model_)


@TASKS
def test_the_thread_count_changes_nothing(n_classes):
    X, y, weights = make(n_classes, rows=340_001)  # even a listed term is shared out
    fits = [linear(n_classes, n_estimators=2, n_jobs=n).fit(X, y, weights) for n in (1, 2, 3)]
    assert len({as_bytes(fitted) for fitted in fits}) == 1


@pytest.mark.parametrize("level", ["portable", "avx2"])
def test_the_simd_level_changes_nothing(level):
    X, y, _ = make(3, rows=3001)
    script = """
import pickle, sys, boostcore
rows = pickle.load(sys.stdin.buffer)
model = boostcore.train({"booster": "gblinear", "objective": "multi:softprob"}, rows, 12)
sys.stdout.buffer.write(pickle.dumps(model))
"""
    printed = subprocess.check_output(
        [sys.executable, "-c", script],
        input=pickle.dumps(boostcore.Dataset(X, y)),
        env=capped_at(level),
        cwd=Path(__file__).parents[2],
    )
    params = {"booster": "gblinear", "objective": "multi:softprob"}
    assert printed == pickle.dumps(boostcore.train(params, boostcore.Dataset(X, y), 12))


def test_categories_are_one_hot_terms():
    X, y, _ = make()
    colours = np.random.default_rng(0).choice(
        ["red", "blue", "tan", None], len(y), p=[0.6, 0.2, 0.1, 0.1]
    )
    y = y + 2 * (colours == "blue")
    table = pd.DataFrame({"a": X[:, 0], "colour": colours, "b": X[:, 1]})
    levels = [colours == level for level in ("blue", "red", "tan")]
    expanded = np.column_stack([X[:, 0], *levels, X[:, 1]])
    ours, truth = linear().fit(table, y), linear().fit(expanded, y)
    np.testing.assert_array_equal(ours.coef_, truth.coef_)
    np.testing.assert_allclose(ours.predict(table), truth.predict(expanded), atol=1e-12)
    assert ours.feature_importances_[1] == pytest.approx(truth.feature_importances_[1:4].sum())


def test_weights_count_as_copies_at_any_scale():
    X, y, _ = make()
    copies = np.arange(len(y)) % 3
    X[0, 0] = np.inf  # in a row of weight 0
    repeated = linear(reg_lambda=0.1).fit(X.repeat(copies, axis=0), y.repeat(copies))
    for scale in (1, 1e-12):
        weighted = linear(reg_lambda=0.1).fit(X, y, copies * scale)
        np.testing.assert_allclose(weighted.coef_, repeated.coef_, atol=1e-12)


@TASKS
def test_early_stopping_keeps_the_best_coefficients(n_classes):
    (X, y, _), (X_val, y_val, _) = make(n_classes, rows=40), make(n_classes, seed=1)
    ours, theirs = (
        linear(n_classes, library, n_estimators=99, early_stopping_rounds=3).fit(
            X, y, eval_set=[(X, y), (X_val, y_val)], verbose=False
        )
        for library in (boostcore, xgboost)
    )
    assert ours.best_iteration == theirs.best_iteration < 90
    assert ours.evals_result() == {
        name: {metric: pytest.approx(scores, abs=1e-4) for metric, scores in history.items()}
        for name, history in theirs.evals_result().items()
    }
    n_rounds = ours.best_iteration + 1
    assert without_card(ours.model_) == without_card(
        linear(n_classes, n_estimators=n_rounds).fit(X, y).model_
    )
    np.testing.assert_array_equal(ours.predict(X, iteration_range=(0, n_rounds)), ours.predict(X))


def test_train_gives_the_estimators_model():
    X, y, weights = make()
    rows = boostcore.Dataset(X, y, weight=weights)
    for penalty in (0.1, 0):  # the second fit reuses the terms
        model = boostcore.train({"booster": "gblinear", "alpha": penalty}, rows, 12)
        assert without_card(model) == without_card(
            linear(reg_alpha=penalty).fit(X, y, weights).model_
        )


def test_a_linear_model_measures_features_by_its_coefficients():
    X, y, _ = make()
    fitted = linear().fit(X, y)
    np.testing.assert_array_equal(fitted.model_.feature_importances(), np.abs(fitted.coef_))
    with pytest.raises(ValueError, match="only 'weight'"):
        fitted.model_.feature_importances("gain")


@pytest.mark.parametrize("scale", [1e-3, 1e3])
@pytest.mark.parametrize("quantile", [None, 0.9])
def test_absolute_and_quantile_loss_reach_the_exact_solution(quantile, scale):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(400, 2))
    y = X @ [1, -2] + rng.standard_t(2, 400)
    exact = QuantileRegressor(quantile=quantile or 0.5, alpha=0).fit(X, y).predict(X)
    loss = "reg:quantileerror" if quantile else "reg:absoluteerror"
    fitted = linear(objective=loss, quantile_alpha=quantile, n_estimators=200).fit(X, y * scale)
    found, least = (
        mean_pinball_loss(y, it, alpha=quantile or 0.5) for it in (fitted.predict(X) / scale, exact)
    )
    assert found == pytest.approx(least, rel=0.002)


def test_defaults_follow_the_booster():
    X, y, _ = make()
    switched = XGBRegressor(n_estimators=12).set_params(booster="gblinear").fit(X, y)
    assert without_card(switched.model_) == without_card(
        linear(learning_rate=0.5, reg_lambda=0).fit(X, y).model_
    )


@pytest.mark.parametrize("name", [parameter.name for parameter in BOOSTER_ONLY["gbtree"]])
def test_a_parameter_of_trees_is_reported_and_changes_nothing(name):
    values = {
        "grow_policy": "lossguide",
        "tree_method": "exact",
        "proposal": "local",
        "multi_strategy": "multi_output_tree",
        "monotone_constraints": [1],
        "interaction_constraints": [[0, 1]],
        "sampling_method": "gradient_based",
        "one_drop": True,
        "feature_weights": np.arange(8),
        "sample_type": "weighted",
        "normalize_type": "forest",
    }
    value = values.get(name, 0.5 if "sample" in name or "drop" in name else 3)
    (X, y, _), reason = make(), f"{name}=.* has no effect on booster='gblinear'"
    with pytest.warns(UserWarning, match=reason):
        assert as_bytes(linear(**{name: value}).fit(X, y)) == as_bytes(linear().fit(X, y))
    with pytest.raises(ValueError, match=reason):
        boostcore.train({"booster": "gblinear", name: value}, boostcore.Dataset(X, y))


def test_what_a_linear_model_cannot_do_is_refused():
    X, y, _ = make()
    fitted = linear().fit(X, y)
    with pytest.raises(ValueError, match="no leaves"):
        fitted.apply(X)
    with pytest.raises(ValueError, match="keeps only the coefficients"):
        fitted.predict(X, iteration_range=(0, 2))
    with pytest.raises(ValueError, match="importance_type='gain' is for trees"):
        _ = linear(importance_type="gain").fit(X, y).feature_importances_
    with pytest.raises(ValueError, match="top_k=2 needs"):
        boostcore.train({"booster": "gblinear", "top_k": 2}, boostcore.Dataset(X, y))
    with pytest.raises(ValueError, match="diverged"):
        linear(learning_rate=50, n_estimators=500).fit(X, y)
    X[5, 3] = -np.inf
    with pytest.raises(ValueError, match="column 'd' holds infinity"):
        linear().fit(pd.DataFrame(X, columns=list("abcdefgh")), y)
