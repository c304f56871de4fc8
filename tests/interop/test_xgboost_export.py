"""Real XGBoost loads our exports and predicts what we do."""

import json
import os

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from boostcore import GradientBoostingRegressor, RandomForestRegressor, XGBClassifier, XGBRegressor
from boostcore.common.handle import record_of
from boostcore.interop import from_xgboost, to_xgboost
from boostcore.interop.float32 import nearest
from boostcore.interop.xgboost.objectives import OBJECTIVES
from tests.interop import samples
from tests.interop.samples import CLOSE, ODD_NAMES, SHAPES, around, frame, numbers, target
from tests.model.reference import random_model, rows_for

xgboost = pytest.importorskip("xgboost")
RELEASE = tuple(map(int, xgboost.__version__.split(".")[:2]))
no_warnings = pytest.mark.filterwarnings("error:XGBoost:UserWarning")


@pytest.mark.parametrize("name", ["model.json", "model.ubj"])
@pytest.mark.parametrize("shape", SHAPES)
def test_every_shape_of_model(shape, name, tmp_path):
    model = random_model(**SHAPES[shape])
    to_xgboost(model, tmp_path / name)
    booster, X = xgboost.Booster(model_file=tmp_path / name), nearest(rows_for(model))
    if shape == "linear":
        X[np.isinf(X)] = 1
    predicted = (
        booster.predict(xgboost.DMatrix(X)) if shape == "linear" else booster.inplace_predict(X)
    )
    assert_allclose(predicted, model.predict(X), **CLOSE)
    assert_allclose(from_xgboost(tmp_path / name).predict(X), model.predict(X), **CLOSE)


@settings(derandomize=True, max_examples=40, deadline=None)
@given(st.integers(0, 2**32), st.sampled_from([1, 2]))
def test_random_trees_route_every_float32_and_unseen_code_alike(seed, width):
    model = random_model(seed, counts=(0, 9, 0, 70), sizes=(15, 0, 9), n_outputs=2, width=width)
    X = nearest(rows_for(model))
    X[::7, 1], X[::9, 3] = 9, 500
    saved_again = xgboost.Booster(model_file=to_xgboost(model).save_raw())
    assert_allclose(saved_again.inplace_predict(X), model.predict(X), **CLOSE)


@pytest.mark.parametrize("objective", [*OBJECTIVES, "custom"])
def test_each_objective_keeps_its_name_link_and_raw_scores(objective):
    link = OBJECTIVES[objective].link if objective in OBJECTIVES else "identity"
    if objective == "reg:expectileerror" and RELEASE < (3, 4):
        pytest.skip("this XGBoost has no expectiles")
    model = random_model(objective=objective, link=link, n_outputs=3 if link == "softmax" else 1)
    booster, X = to_xgboost(model), nearest(rows_for(model))
    written = json.loads(booster.save_config())["learner"]["objective"]["name"]
    stand_ins = {"custom": "reg:squarederror", "multi:softmax": "multi:softprob"}
    assert written == stand_ins.get(objective, objective)
    assert_allclose(booster.inplace_predict(X), model.predict(X), **CLOSE)
    margins = booster.inplace_predict(X, predict_type="margin")
    assert_allclose(margins, model.predict(X, raw=True), **CLOSE)
    assert from_xgboost(booster).objective == objective


@no_warnings
@pytest.mark.parametrize("task", samples.TASKS)
@pytest.mark.parametrize("family", samples.FAMILIES)
def test_every_estimator_on_a_frame(family, task, tmp_path):
    X, y = frame()
    X = X.astype({"age": np.float32, "price": np.float32})
    estimator = samples.fitted(family, task, X, y)
    if (family, task) == ("AdaBoost", "number"):
        with pytest.raises(ValueError, match="weighted median"):
            to_xgboost(estimator)
        return
    booster, expected = to_xgboost(estimator), estimator.model_.predict(X)
    X = X.assign(city=X["city"].cat.reorder_categories(X["city"].cat.categories[::-1]))
    assert_allclose(booster.predict(xgboost.DMatrix(X, enable_categorical=True)), expected, **CLOSE)
    to_xgboost(estimator, tmp_path / "model.ubj")
    back = from_xgboost(tmp_path / "model.ubj")
    assert_allclose(back.predict(X), expected, **CLOSE)
    assert_array_equal(back.classes, estimator.model_.classes)


@no_warnings
@pytest.mark.parametrize("method", ["hist", "approx"])
def test_binned_thresholds_hold_for_float64_too(method):
    X = numbers()
    model = XGBRegressor(n_estimators=5, tree_method=method).fit(X, target(X)).model_
    probes = around(model, X)
    assert_allclose(to_xgboost(model).inplace_predict(probes), model.predict(probes), **CLOSE)


@no_warnings
def test_infinity_is_an_ordinary_value():
    for infinity in (np.inf, -np.inf):
        X = np.array([[0], [1], [infinity], [np.nan]] * 10)
        for y in ([0, 0, 0, 1], [0, 0, 1, 0]):
            model = XGBRegressor().fit(X, y * 10).model_
            assert_allclose(to_xgboost(model).inplace_predict(X), y * 10, atol=1e-3)


@no_warnings
def test_xgboost_explains_and_continues_our_model():
    X, y = frame()
    model = XGBRegressor(n_estimators=5).fit(X, y).model_
    data, booster = xgboost.DMatrix(X, y, enable_categorical=True), to_xgboost(model)
    contributions = booster.predict(data, pred_contribs=True)
    assert_allclose(contributions.sum(axis=1), model.predict(X), **CLOSE)
    longer = xgboost.train({}, data, 3, xgb_model=booster)
    assert from_xgboost(longer).n_rounds == 8
    assert_allclose(from_xgboost(longer).predict(X), longer.predict(data), **CLOSE)


@pytest.mark.parametrize("name", ["model.json", "model.ubj"])
def test_odd_names_and_levels_are_unchanged(name, tmp_path):
    X, y = frame()
    X["city"] = X["city"].cat.rename_categories({"Bari": "東京", "Oslo": "Århus"})
    X.columns = ODD_NAMES
    model = XGBRegressor(n_estimators=5).fit(X, y).model_
    to_xgboost(model, tmp_path / name)
    state = record_of(from_xgboost(tmp_path / name)).schema.to_state()
    assert state == record_of(model).schema.to_state() | {"absent_is_missing": True}
    booster = xgboost.Booster(model_file=tmp_path / name)
    assert booster.feature_names == list(map(str, ODD_NAMES))
    if RELEASE >= (3, 4):  # earlier releases garble a frame's levels unless they are ASCII
        assert_allclose(booster.inplace_predict(X), model.predict(X), **CLOSE)


def test_small_whole_levels_work_as_an_array_and_as_a_frame():
    X = np.array([[0], [2], [5], [9], [np.nan]] * 20)
    model = XGBRegressor(feature_types=["c"]).fit(X, [1, 7, 2, 8, 4] * 20).model_
    booster, probes = to_xgboost(model), np.arange(12.0)[:, None]
    assert_allclose(booster.inplace_predict(probes), model.predict(probes), **CLOSE)
    table = pd.DataFrame({0: pd.Categorical([9, 2, 0])})
    predicted = booster.inplace_predict(table, validate_features=False)
    assert_allclose(predicted, model.predict(table), **CLOSE)


@pytest.mark.parametrize("estimator", [XGBRegressor, GradientBoostingRegressor])
@pytest.mark.parametrize("column", samples.fine_columns())
def test_splits_that_float32_blurs_are_refused(column, estimator):
    values, y = samples.fine_columns()[column]
    X = pd.DataFrame({"fine": values})
    model = estimator(n_estimators=10).fit(X, y)
    with pytest.raises(ValueError, match=r"too coarse for the splits on the columns \['fine'\]"):
        to_xgboost(model)
    assert not np.allclose(to_xgboost(model, strict=False).inplace_predict(X), model.predict(X))


@pytest.mark.parametrize("estimator", [XGBRegressor, GradientBoostingRegressor])
def test_large_numbers_and_decimals_that_float32_tells_apart_are_exported(estimator):
    random = np.random.default_rng(0)
    days, prices = 1.7e9 + 86400 * np.arange(400), random.lognormal(17, 1, 400).round(-3)
    X = np.column_stack([days, prices, random.integers(30, size=400) / 10])
    model = estimator(n_estimators=10).fit(X, np.sin(days / 3e6) + np.log(prices) + X[:, 2])
    assert_allclose(to_xgboost(model).inplace_predict(X), model.predict(X), **CLOSE)


@pytest.mark.parametrize("estimator", [XGBRegressor, RandomForestRegressor])
def test_coordinates_of_which_float32_merges_a_few_are_exported(estimator):
    random = np.random.default_rng(0)
    X = pd.DataFrame(random.normal([40.7, -74], 0.02, (3000, 2)).round(6), columns=["y", "x"])
    y = np.sin(80 * X["y"]) + np.cos(60 * X["x"]) + random.normal(0, 0.3, 3000)
    model = estimator(n_estimators=40, random_state=0).fit(X, y)
    with pytest.warns(UserWarning, match="merges some values of the columns .*'x'"):
        theirs = to_xgboost(model).inplace_predict(X)
    ours = model.predict(X)
    assert np.isclose(theirs, ours, **CLOSE).mean() > 0.95
    assert np.square(theirs - ours).mean() < 1e-3 * ours.var()


def test_scores_that_float32_swamps_are_refused():
    steps = np.arange(60.0)
    with pytest.raises(ValueError, match="Centre the target"):
        to_xgboost(XGBRegressor().fit(steps[:, None], 1e9 + steps))
    slow = XGBClassifier(n_estimators=1, learning_rate=1e-6).fit(steps[:, None], steps > 50)
    expected = slow.predict_proba(steps[:, None])[:, 1]
    assert_allclose(to_xgboost(slow).inplace_predict(steps[:, None]), expected, **CLOSE)


@pytest.mark.parametrize("name", ["model.json", "model.ubj"])
def test_save_model_keeps_a_model_that_is_too_fine_and_xgboost_refuses_it(name, tmp_path):
    values, y = samples.fine_columns()["seconds"]
    X = pd.DataFrame({"when": values})
    model, back = XGBRegressor(n_estimators=5).fit(X, y), XGBRegressor()
    with pytest.warns(UserWarning, match="XGBoost will refuse it"):
        model.save_model(tmp_path / name)
    back.load_model(tmp_path / name)
    assert_array_equal(back.predict(X), model.predict(X))
    with pytest.raises(ValueError, match=r"too coarse for the splits on the columns \['when'\]"):
        xgboost.XGBRegressor().load_model(tmp_path / name)


@pytest.mark.parametrize(
    ("X", "y", "parameters", "message"),
    [
        (pd.DataFrame({"size": pd.Categorical([0.5, 1.5])}), [0, 1], {}, "levels of column 'size'"),
        (np.array([[-1], [1]]), [0, 1], {"feature_types": ["c"]}, "must be codes"),
        (pd.DataFrame({1: [0, 1], "1": [0, 1]}), [0, 1], {}, "integer name"),
        (pd.DataFrame({"a\x07": [0, 1]}), [0, 1], {}, "write a .ubj"),
        (np.eye(2), [0, 1e60], {}, "Rescale the target"),
        (np.eye(2), [0, 1e-60], {}, "Rescale the target"),
        (pd.DataFrame({"city": ["a", "b"]}), [0, 1], {"booster": "gblinear"}, "column 'city'"),
    ],
)
def test_what_the_format_lacks_is_refused_by_name(X, y, parameters, message, tmp_path):
    estimator = XGBRegressor(n_estimators=2, verbosity=0, **parameters).fit(X, y)
    with pytest.raises(ValueError, match=message):
        to_xgboost(estimator, tmp_path / "model.json")
    assert not list(tmp_path.iterdir())


def test_a_failed_write_keeps_the_old_file(tmp_path, monkeypatch):
    def disk_full(descriptor):
        raise OSError(28, "No space left on device")

    path = tmp_path / "model.ubj"
    path.write_bytes(b"old")
    monkeypatch.setattr(os, "fsync", disk_full)
    with pytest.raises(OSError, match="No space"):
        to_xgboost(XGBClassifier(n_estimators=1).fit(numbers(), target(numbers()) > 0), path)
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [b"old"]
