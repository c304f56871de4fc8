"""A graph has the inputs that its model needs: offsets, float64, and what derived features read."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import boostcore
from boostcore import GradientBoostingRegressor, XGBClassifier, XGBRegressor
from boostcore.common.handle import record_of
from boostcore.data.schema import Schema
from boostcore.engine.base.trees import LEAF
from boostcore.interop import from_xgboost, to_xgboost
from boostcore.model.derived import BOUNDED_RATIO, OTHER, SUM, Derived
from tests.data.one_column import numeric_schema
from tests.interop.samples import fine_columns, numbers, target
from tests.interop.test_onnx import assert_same, onnx, start
from tests.model.reference import random_model
from tests.records import changed

X = np.nan_to_num(numbers(np.float32))
Y = target(X)
TASKS = {
    "count": ({"objective": "count:poisson"}, np.abs(Y).round(), 1),
    "classes": ({"objective": "multi:softprob", "num_class": 3}, np.digitize(Y, [0, 1]), 3),
    "linear": ({"booster": "gblinear"}, Y, 1),
}


def inputs_of(session):
    return {it.name: it.type for it in session.get_inputs()}


def assert_takes_offsets(model, offsets, **arguments):
    session = start(model, **arguments)
    assert inputs_of(session) == {"X": "tensor(float)", "base_margin": "tensor(double)"}
    prediction, raw = session.run(None, {"X": X, "base_margin": offsets})
    assert_allclose(prediction, model.predict(X, base_margin=offsets), rtol=1e-10, atol=1e-12)
    assert_allclose(raw, model.predict(X, base_margin=offsets, raw=True), rtol=1e-10, atol=1e-12)


def test_each_side_of_a_tree_without_splits_has_its_own_leaf():
    model = random_model(sizes=(0, 3, 0, 0))
    ensemble = next(it for it in model.to_onnx().graph.node if it.op_type == "TreeEnsemble")
    given = {it.name: onnx.helper.get_attribute_value(it) for it in ensemble.attribute}
    leaves = [
        number
        for side in ("true", "false")
        for number, is_leaf in zip(
            given[f"nodes_{side}nodeids"], given[f"nodes_{side}leafs"], strict=True
        )
        if is_leaf
    ]
    assert sorted(leaves) == list(range(2 + 4 + 2 + 2))


def test_a_default_classifier_on_iris_whose_later_trees_have_no_split():
    from sklearn.datasets import load_iris

    flowers, species = load_iris(return_X_y=True)
    model = XGBClassifier().fit(flowers, species).model_
    assert (np.diff(record_of(model).trees.starts) == 1).any()
    assert_same(model, flowers.astype(np.float32))


@pytest.mark.parametrize("task", TASKS)
def test_a_model_trained_with_offsets_takes_them(task, tmp_path):
    parameters, y, n_outputs = TASKS[task]
    offsets = np.random.default_rng(0).normal(size=(len(X), n_outputs))
    model = boostcore.train(parameters, boostcore.Dataset(X, y, base_margin=offsets), 3)
    to_xgboost(model, tmp_path / "model.ubj")
    for same in (pickle.loads(pickle.dumps(model)), from_xgboost(tmp_path / "model.ubj")):
        assert_takes_offsets(same, offsets)
    assert_allclose(start(model, base_margin=False).run(None, {"X": X})[0], model.predict(X))


@pytest.mark.parametrize("task", TASKS)
def test_xgboosts_model_takes_offsets_on_request_or_once_it_has_met_some(task):
    xgboost = pytest.importorskip("xgboost")
    parameters, y, n_outputs = TASKS[task]
    offsets = np.random.default_rng(0).normal(size=(len(X), n_outputs))
    model = from_xgboost(xgboost.train(parameters, xgboost.DMatrix(X, y), 2))
    for plain in (model, changed(model, schema=numeric_schema(4))):
        assert list(inputs_of(start(plain))) == ["X"]
    assert_takes_offsets(model, offsets, base_margin=True)
    rows = boostcore.Dataset(X, y, base_margin=offsets)
    assert_takes_offsets(boostcore.train(parameters, rows, 2, xgb_model=model), offsets)


def test_a_stored_model_without_the_record_of_offsets_takes_them():
    offsets = np.random.default_rng(0).normal(size=(len(X), 1))
    model = XGBRegressor(n_estimators=2).fit(X, Y, base_margin=offsets).model_
    assert_takes_offsets(changed(model, expects_offsets=False), offsets)


def test_a_column_named_base_margin_keeps_its_name():
    table = pd.DataFrame({"base_margin": X[:, 0]})
    model = XGBRegressor(n_estimators=2).fit(table, Y, base_margin=Y / 2).model_
    feeds = {"base_margin": table.to_numpy(float), "base_margin_": Y[:, None] / 2}
    assert_allclose(start(model).run(None, feeds)[0], model.predict(table, base_margin=Y / 2))


@pytest.mark.parametrize("estimator", [XGBRegressor, GradientBoostingRegressor])
@pytest.mark.parametrize("column", fine_columns())
def test_an_array_is_float64_where_float32_would_change_the_answer(column, estimator):
    values, y = fine_columns()[column]
    model = estimator(n_estimators=10).fit(values[:, None], y).model_
    narrow = values[:, None].astype(np.float32)
    assert (model.predict(narrow) != model.predict(values[:, None])).any()
    assert inputs_of(assert_same(model, values[:, None])) == {"X": "tensor(double)"}
    assert_allclose(
        start(model, dtype="float32").run(None, {"X": narrow})[0], model.predict(narrow)
    )


@pytest.mark.parametrize("estimator", [XGBRegressor, GradientBoostingRegressor])
def test_an_array_stays_float32_where_that_is_right(estimator):
    days, prices = 1.7e9 + 86400 * np.arange(400), np.random.default_rng(0).lognormal(17, 1, 400)
    table = np.column_stack([numbers(), days, prices.round(-3)])
    model = estimator(n_estimators=10).fit(table, Y + np.sin(days / 3e6) + np.log(prices)).model_
    assert_allclose(start(model).run(None, {"X": np.float32(table)})[0], model.predict(table))
    assert_allclose(start(model, dtype=float).run(None, {"X": table})[0], model.predict(table))


def test_levels_that_float32_lacks_make_an_array_float64():
    table = np.array([[0.1], [0.2], [2.0**24 + 1]] * 5)
    assert_same(XGBRegressor(feature_types=["c"]).fit(table, [0, 1, 2] * 5).model_, table)


def with_splits_on(derived, schema, thresholds):
    """A model of one stump for each (feature, threshold)."""
    trees = record_of(random_model(counts=(0,), sizes=(1,) * len(thresholds))).trees
    nodes = trees.nodes.copy()
    splits = nodes["feature"] != LEAF
    nodes["feature"][splits], nodes["threshold"][splits] = zip(*thresholds, strict=True)
    trees = type(trees)(nodes, trees.values, trees.starts, trees.outputs, trees.categories)
    return random_model(counts=(0,), schema=schema, trees=trees, derived=derived)


def test_a_ratio_with_a_least_denominator():
    ratio = Derived(2, np.array([[BOUNDED_RATIO, 0, 1]], np.int32), np.array([0.25]))
    model = with_splits_on(ratio, numeric_schema(2), [(2, it) for it in np.arange(-9.0, 9)])
    cells = [0.0, -0.0, 0.1, -0.25, 0.5, -2, 1, np.inf, -np.inf, np.nan]
    table = np.float32([[a, b] for a in cells for b in cells])
    assert len(np.unique(assert_same(model, table).run(None, {"X": table})[0])) > 5


def test_a_difference_of_timestamps_makes_an_array_float64():
    wait = Derived(2, np.array([[SUM, 1, 0]], np.int32), np.array([-1.0]))
    day = 1_700_000_064.0  # the border between two float32 values
    model = with_splits_on(wait, numeric_schema(2), [(0, day), (2, 10.0), (2, 20.0), (2, 30.0)])
    assert_same(model, 1.7e9 + np.column_stack([np.zeros(40), np.arange(40)]))


def test_a_split_between_two_roundings_of_a_sum_makes_an_array_float64():
    total = Derived(2, np.array([[SUM, 0, 1]], np.int32), np.array([1.0]))
    model = with_splits_on(total, numeric_schema(2), [(2, 0.3)])
    table = np.array([[0.1, 0.2], [0.3, 0]])
    assert (model.predict(table) != model.predict(np.float32(table))).any()
    assert_same(model, table)


def test_a_table_of_more_levels_than_a_digit_holds():
    codes = np.array([0, 7, OTHER - 1, OTHER, OTHER + 1, 69_999])
    keys = np.array([0, 7, OTHER - 1, OTHER, OTHER + 1, OTHER + 2, 70_000])
    lookup = Derived(
        1,
        table_columns=np.array([[0, -1, -1]], np.int32),
        table_starts=np.array([0, len(keys)]),
        table_keys=keys,
        table_values=np.arange(1.0, 8)[:, None],
        table_defaults=np.zeros(1),
    )
    users = pd.DataFrame({"user": pd.Categorical([f"u{it:05}" for it in range(70_000)])})
    schema = Schema.infer(users, most_levels=70_000)[0]
    model = with_splits_on(lookup, schema, [(1, it + 0.5) for it in range(7)])
    table = pd.DataFrame({"user": [*(f"u{it:05}" for it in codes), "u00001", None, "stranger"]})
    assert len(np.unique(model.predict(table))) == 8
    assert_same(model, table)


@pytest.mark.parametrize("is_frame", [False, True])
def test_lightgbms_codes_lose_their_fractions(is_frame):
    codes = np.resize([0, 1.5, 2.25, 7, -0.5, -1, np.nan], (420, 1))
    rows = pd.DataFrame(codes, columns=["code"]) if is_frame else codes.astype(np.float32)
    y = np.resize([0, 3, 1, 5, 0, 2, 2], 420)
    fitted = boostcore.LGBMRegressor(n_estimators=3, max_cat_to_onehot=9, verbose=-1)
    fitted.fit(rows, y, categorical_feature=[0])
    assert_allclose(fitted.model_.predict(rows), fitted.predict(rows))
    assert_same(fitted.model_, rows)
