"""Models that real XGBoost trained predict the same here."""

import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from boostcore.common.handle import record_of
from boostcore.interop import float32, from_xgboost
from tests.interop.samples import CLOSE, around, frame, numbers, target

xgboost = pytest.importorskip("xgboost")
pytestmark = pytest.mark.filterwarnings("ignore:.*WARNING")


def fit(X, y, rounds=6, data=None, **parameters):
    matrix = xgboost.DMatrix(X, y, enable_categorical=True, **data or {})
    return xgboost.train({"max_depth": 4, "nthread": 1, **parameters}, matrix, rounds)


def assert_same(booster, X, model=None):
    model = model or from_xgboost(booster)
    matrix = xgboost.DMatrix(X, enable_categorical=True)
    assert_allclose(model.predict(X), booster.predict(matrix), **CLOSE)
    assert_allclose(
        model.predict(X, raw=True), booster.predict(matrix, output_margin=True), **CLOSE
    )


OBJECTIVES = """reg:squarederror reg:squaredlogerror reg:absoluteerror reg:pseudohubererror
    reg:quantileerror reg:logistic binary:logistic binary:logitraw count:poisson reg:gamma
    reg:tweedie rank:ndcg rank:map rank:pairwise survival:cox survival:aft""".split()  # noqa: SIM905


@pytest.mark.parametrize("objective", OBJECTIVES)
@pytest.mark.parametrize("base_score", [None, 0.3])
def test_every_objective_keeps_its_link_and_base_score(objective, base_score):
    X = numbers()
    y = (target(X) > 0.5) + float(objective in ("reg:gamma", "survival:cox", "survival:aft"))
    bounds = {"label_lower_bound": y, "label_upper_bound": y}
    booster = fit(X, y, data=bounds, objective=objective, base_score=base_score, quantile_alpha=0.7)
    assert_same(booster, X)
    assert from_xgboost(booster).objective == objective


DART = {"booster": "dart", "rate_drop": 0.5, "one_drop": 1}
BOOSTERS = {
    "plain": {},
    "dart": DART,
    "linear": {"booster": "gblinear"},
    "parallel": {"num_parallel_tree": 3, "subsample": 0.7},
    "pruned": {"tree_method": "exact", "gamma": 2.0, "max_depth": 7},
    "best first": {"grow_policy": "lossguide", "max_leaves": 12, "max_depth": 0},
    "vector leaves": {"multi_strategy": "multi_output_tree"},
}


@pytest.mark.parametrize("booster", BOOSTERS)
@pytest.mark.parametrize("task", ["one", "classes", "targets", "labels"])
def test_every_booster_from_both_kinds_of_file(booster, task, tmp_path):
    X = numbers()
    y = target(X)
    y, parameters = {
        "one": (y, {}),
        "classes": (np.digitize(y, [-1, 0.2]), {"objective": "multi:softprob", "num_class": 3}),
        "targets": (np.c_[y, 5 - y], {}),
        "labels": (np.c_[y > 0, y > 1], {"objective": "binary:logistic"}),
    }[task]
    trained = fit(X, y, **parameters, **BOOSTERS[booster])
    for name in ("model.json", "model.ubj"):
        trained.save_model(tmp_path / name)
        model = from_xgboost(tmp_path / name)
        assert_same(trained, X, model)
        assert model.n_rounds == (0 if booster == "linear" else 6)


def test_several_quantiles():
    X = numbers()
    booster = fit(X, target(X), 20, objective="reg:quantileerror", quantile_alpha=[0.49, 0.5, 0.51])
    expected = booster.inplace_predict(X, predict_type="margin")
    assert_allclose(from_xgboost(booster).predict(X, raw=True), expected, **CLOSE)


@pytest.mark.parametrize("policy", ["depthwise", "lossguide"])
def test_float64_values_reach_the_leaf_of_their_float32_cast(policy):
    X = numbers()
    booster = fit(X, target(X), grow_policy=policy)
    model = from_xgboost(booster)
    probes = around(model, X)
    assert_allclose(model.predict(probes), booster.inplace_predict(probes), **CLOSE)
    finite = probes[~np.isinf(float32.nearest(probes)).any(axis=1)]
    leaves = booster.predict(xgboost.DMatrix(finite), pred_leaf=True).astype(int)
    covers = [tree["sum_hessian"] for tree in trees_of(booster)]
    expected = np.column_stack([np.take(*pair) for pair in zip(covers, leaves.T, strict=True)])
    reached = record_of(model).trees.nodes["cover"][
        model.apply(finite) + record_of(model).trees.starts[:-1]
    ]
    assert_array_equal(reached, expected)


@pytest.mark.parametrize("policy", ["depthwise", "lossguide"])
def test_numeric_trees_keep_their_leaf_numbers(policy):
    X = np.nan_to_num(numbers())
    booster = fit(X, target(X), grow_policy=policy)
    expected = booster.predict(xgboost.DMatrix(X), pred_leaf=True)
    assert_array_equal(from_xgboost(booster).apply(X), expected)


def trees_of(booster):
    return json.loads(booster.save_raw("json"))["learner"]["gradient_booster"]["model"]["trees"]


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.floats(width=32, allow_nan=False).filter(lambda value: value > -np.inf))
def test_a_threshold_is_the_last_float64_that_casts_below_its_condition(condition):
    threshold = float32.to_thresholds(np.array([condition]))
    assert float32.nearest(threshold) < condition
    assert float32.nearest(float32.step(threshold, np.inf)) == condition


@pytest.mark.parametrize("one_hot", [1, 100])
def test_categories_are_matched_by_their_stored_levels(one_hot):
    X, y = frame()
    X = X.assign(city=X["city"].cat.reorder_categories(X["city"].cat.categories[::-1]))
    booster = fit(X, y, max_cat_to_onehot=one_hot)
    model = from_xgboost(booster)
    assert_same(booster, X)
    assert model.feature_names == tuple(X.columns)
    as_text = X.astype({"city": object})[X.columns[::-1]]
    assert_array_equal(model.predict(as_text), model.predict(X))
    unseen, absent = as_text.assign(city="Atlantis"), as_text.assign(city=None)
    assert_array_equal(model.predict(unseen), model.predict(absent))


def test_without_stored_levels_a_column_holds_codes_or_the_levels_are_given():
    X, y = frame()
    codes = X.assign(**{name: X[name].cat.codes.replace(-1, np.nan) for name in ("city", "shop")})
    codes = codes.to_numpy(np.float32)
    types = ["c" if dtype == "category" else "q" for dtype in X.dtypes]
    booster = fit(codes, y, data={"feature_types": types})
    expected = booster.inplace_predict(codes)
    levels = {at: X.iloc[:, at].cat.categories for at, kind in enumerate(types) if kind == "c"}
    assert_allclose(from_xgboost(booster, categories=levels).predict(X), expected, **CLOSE)
    codes[:50, types.index("c")] = np.arange(50)
    assert_allclose(from_xgboost(booster).predict(codes), booster.inplace_predict(codes), **CLOSE)
    with pytest.raises(ValueError, match="'town', which is not one of its columns"):
        from_xgboost(booster, categories={"town": ["a"]})
    with pytest.raises(ValueError, match="which has 1 levels"):
        from_xgboost(booster, categories={types.index("c"): ["a"]})


def test_a_blank_level_that_matters_is_refused():
    X = pd.DataFrame({"code": pd.Categorical([" ", "a", None, "b"] * 20)})
    booster = fit(X, [9, 0, 0, 1] * 20)
    with pytest.raises(ValueError, match="column 'code' has a blank level"):
        from_xgboost(booster)
    renamed = X.assign(code=X["code"].cat.rename_categories({" ": "blank"}))
    model = from_xgboost(booster, categories={"code": renamed["code"].cat.categories})
    assert_allclose(model.predict(renamed), booster.inplace_predict(X), **CLOSE)


def test_an_estimator_brings_its_best_round_and_its_missing_marker():
    X = np.nan_to_num(numbers(), nan=-999)
    y = target(numbers()) + np.random.default_rng(0).normal(size=len(X)) > 0
    peer = xgboost.XGBClassifier(missing=-999, early_stopping_rounds=3, num_parallel_tree=2)
    peer.fit(X[:200], y[:200], eval_set=[(X[200:], y[200:])], verbose=False)
    model = from_xgboost(peer)
    assert model.n_rounds == peer.best_iteration + 1
    assert model.classes.tolist() == [0, 1]
    assert_allclose(model.predict(X), peer.predict_proba(X)[:, 1], **CLOSE)
    whole = from_xgboost(peer.get_booster(), missing=-999, all_rounds=True)
    assert whole.n_rounds == model.n_rounds + 3
    assert_allclose(whole.predict(X), peer.get_booster().inplace_predict(X, missing=-999), **CLOSE)


@pytest.mark.parametrize("missing", [0, 2, 7, 0.5, -1])
def test_the_category_whose_code_is_the_missing_marker_is_missing(missing):
    codes = np.arange(300) % 6 - 1
    X = pd.DataFrame({"kind": pd.Categorical.from_codes(codes, list("edcba"))})
    y = np.array([5.0, 1, 4, 2, 3, 0])[codes + 1]
    peer = xgboost.XGBRegressor(n_estimators=9, missing=missing, enable_categorical=True).fit(X, y)
    assert_allclose(from_xgboost(peer).predict(X), peer.predict(X), **CLOSE)


def test_a_level_that_only_we_would_read_as_missing_is_refused():
    X = pd.DataFrame({"grade": pd.Categorical([-999, 1, 2] * 20)})
    peer = xgboost.XGBRegressor(n_estimators=2, missing=-999, enable_categorical=True)
    with pytest.raises(ValueError, match="'grade' has the level -999"):
        from_xgboost(peer.fit(X, [0, 1, 2] * 20))
    peer.set_params(max_cat_to_onehot=9).fit(X, [0, 0, 9] * 20)
    with pytest.raises(ValueError, match="not trained with missing=2"):
        from_xgboost(peer, missing=2, categories={"grade": ["a", "b", "c"]})


def test_importances_are_xgboosts():
    X, y = frame()
    booster = fit(X, y)
    for kind in ("weight", "total_gain", "cover"):
        expected = [booster.get_score(importance_type=kind).get(name, 0) for name in X.columns]
        assert_allclose(from_xgboost(booster).feature_importances(kind), expected, rtol=1e-5)


def test_a_frame_without_names_is_read_by_position():
    X = pd.DataFrame(numbers())
    assert_same(fit(X, target(numbers())), X)


def test_a_model_without_trees():
    X = numbers()
    assert_same(fit(X, target(X), rounds=0, base_score=2.5), X)


def test_what_is_not_a_supported_model_is_refused_by_name():
    X = numbers()
    raw = fit(X, target(X) > 0, objective="binary:hinge").save_raw("json")
    with pytest.raises(ValueError, match="binary:other"):
        from_xgboost(raw.replace(b"binary:hinge", b"binary:other"))
    with pytest.raises(TypeError, match="is a dict"):
        from_xgboost({})
    with pytest.raises(ValueError, match="old binary format"):
        from_xgboost(b"binf\0\0\0\0")
