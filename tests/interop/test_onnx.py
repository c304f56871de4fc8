"""Real onnxruntime runs our graphs and predicts what we do."""

import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from boostcore import Model, XGBClassifier, XGBRegressor
from boostcore.interop.float32 import nearest
from tests.interop import samples
from tests.interop.samples import ODD_NAMES, SHAPES, around, frame, numbers, target
from tests.model.reference import coded_schema, random_model, rows_for

onnx = pytest.importorskip("onnx")
onnxruntime = pytest.importorskip("onnxruntime")


TYPES = {"tensor(double)": float, "tensor(int64)": np.int64}


def start(model, **arguments):
    exported = model.to_onnx(**arguments)
    onnx.checker.check_model(exported, full_check=True)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    return onnxruntime.InferenceSession(exported.SerializeToString(), options)


def feed(session, X):
    if isinstance(X, np.ndarray):
        return {"X": X}
    columns = (X[[name]].astype(object) for name in X)
    return {
        it.name: (column.astype(TYPES[it.type]) if it.type in TYPES else column.fillna("")).values
        for it, column in zip(session.get_inputs(), columns, strict=True)
    }


def assert_same(model, X):
    session = start(model)
    prediction, raw = session.run(None, feed(session, X))
    assert prediction.shape == raw.shape == model.predict(X).shape
    assert_allclose(raw, model.predict(X, raw=True), rtol=1e-12, atol=1e-12)
    assert_allclose(prediction, model.predict(X), rtol=1e-10, atol=1e-14)
    return session


MORE_SHAPES = {
    "median": {"tree_weights": np.array([1.0, 0, 2, 1, 1, 1])},
    "trees and a linear term": {"coefficients": np.arange(8.0)[:, None] - 6},
    "linear in categories": {"counts": (3,), "sizes": (), "coefficients": np.eye(3, 1)},
    "missing number": {"schema": coded_schema((0, 5, 0, 0), missing=0.0)},
    "inexact missing number": {"schema": coded_schema((0, 5, 0, 0), missing=0.1)},
}


@pytest.mark.parametrize("shape", SHAPES | MORE_SHAPES)
def test_every_shape_of_model(shape):
    model = random_model(**(SHAPES | MORE_SHAPES)[shape])
    X = nearest(rows_for(model))
    X[::11] = 0.1
    session = assert_same(model, X)
    assert [(it.type, it.shape) for it in session.get_inputs()] == [
        ("tensor(float)", ["rows", model.n_features])
    ]
    assert_same(model, X[1:2])


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.integers(0, 2**32), st.sampled_from([1, 2]), st.sampled_from([2, 31, 33, 70]))
def test_random_trees_route_every_float32_and_unseen_code_alike(seed, width, levels):
    model = random_model(seed, counts=(0, 3, levels), sizes=(15, 0, 9), n_outputs=2, width=width)
    X = nearest(rows_for(model))
    X[::7, 1], X[::9, 2], X[::13, 2] = 3, -1, -0.0
    assert_same(model, X)


@pytest.mark.parametrize("task", samples.TASKS)
@pytest.mark.parametrize("family", samples.FAMILIES)
def test_every_estimator_on_an_array_and_on_a_frame(family, task):
    X = numbers()
    model = samples.fitted(family, task, X, target(X)).model_
    assert_same(model, nearest(around(model, X)))
    X, y = frame()
    model = samples.fitted(family, task, X, y).model_
    X = X.astype({"city": object, "shop": float})
    X.loc[::5, "city"], X.loc[::7, "shop"] = "Atlantis", 31
    assert_same(model, X)


def test_deep_trees_on_many_levels_load():
    random = np.random.default_rng(0)
    codes = random.integers(200, size=(4000, 2))
    X = pd.DataFrame(codes.astype(str), columns=["a", "b"]).map("level {}".format)
    y = random.normal(size=200)[codes].prod(axis=1)
    assert_same(XGBRegressor(n_estimators=3, max_depth=10).fit(X, y).model_, X)


def test_a_frames_inputs_are_named_and_typed():
    X, y = frame()
    X["city"] = X["city"].cat.rename_categories({"Bari": "東京"})
    X.columns = ODD_NAMES
    X["prediction"] = pd.Categorical(2**60 + np.arange(len(X)) % 3)
    X["constant_0"] = np.nan
    model = XGBClassifier(n_estimators=5).fit(X, np.where(y > 0, "up", "down")).model_
    session = assert_same(model, X)
    assert [it.name for it in session.get_inputs()] == list(map(str, X.columns))
    types = [it.type[7:-1] for it in session.get_inputs()]
    assert types == ["double", "string", "double", "double", "int64", "double"]
    assert json.loads(session.get_modelmeta().custom_metadata_map["classes"]) == ["down", "up"]


def test_a_frame_keeps_float64_thresholds_and_its_missing_number():
    X = numbers()
    X[:, 0] = 1.7e9 + np.arange(len(X))
    table = pd.DataFrame(np.nan_to_num(X, nan=-999), columns=list("abcd"))
    y = np.sin(X[:, 0] / 9) + np.isnan(X[:, 2])
    model = XGBRegressor(n_estimators=5, missing=-999).fit(table, y).model_
    assert_same(model, pd.DataFrame(around(model, table.values), columns=table.columns))


def test_dates_are_seconds():
    X = pd.DataFrame({"day": pd.date_range("2020-01-01", periods=50)})
    model = XGBRegressor(n_estimators=5).fit(X, np.arange(50)).model_
    seconds = X.to_numpy("datetime64[s]").astype(float)
    assert_allclose(start(model).run(None, {"day": seconds})[0], model.predict(X))


def test_what_the_graph_cannot_hold_is_refused():
    def model_of(X, **parameters):
        return XGBRegressor(n_estimators=2, **parameters).fit(X, [0, 1]).model_

    with pytest.raises(ValueError, match="column name ''"):
        Model.to_onnx(model_of(pd.DataFrame({"": [0, 1]})))
    with pytest.raises(ValueError, match="levels of column 0"):
        Model.to_onnx(model_of(np.array([[0.1], [0.2]]), feature_types=["c"]), dtype=np.float32)
    with pytest.raises(ValueError, match="use float32 or float64"):
        Model.to_onnx(model_of(np.eye(2)), dtype=int)
    with pytest.raises(ValueError, match="frame's columns are float64"):
        Model.to_onnx(model_of(pd.DataFrame({"a": [0, 1]})), dtype=np.float32)
    with pytest.raises(TypeError, match="give True or False"):
        Model.to_onnx(model_of(np.eye(2)), base_margin=np.zeros(2))
