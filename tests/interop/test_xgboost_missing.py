"""Absent cells, stored zeros and a missing number mean the same on both sides of an exchange."""

import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

import boostcore
from boostcore import XGBRegressor
from boostcore.common.handle import record_of
from boostcore.data.schema import Schema
from boostcore.data.sparse_summary import SparseSummary
from boostcore.interop import from_xgboost, to_xgboost
from boostcore.interop.float32 import nearest, step
from boostcore.interop.xgboost import missing as xgboost_missing
from tests.data.one_column import numeric_schema
from tests.interop import samples
from tests.interop.samples import CLOSE, frame, numbers, target
from tests.model.reference import coded_schema, random_model, rows_for

xgboost = pytest.importorskip("xgboost")
pytestmark = pytest.mark.filterwarnings("error:.*XGBoost:UserWarning")

_random = np.random.default_rng(0)
# Zeros lie among the values of some columns and below those of others, and are rare or common.
DENSE = _random.normal(size=(400, 4)).astype(np.float32)
DENSE[:, 2:] = 1
DENSE[_random.random(DENSE.shape) < [0.1, 0.7, 0.2, 0.8]] = 0
Y = DENSE @ [1, 2, 3, -2] + 2 * (DENSE[:, 0] == 0)
ABSENT = sparse.csr_matrix(DENSE)
STORED = ABSENT.copy()
STORED.data[::3] = 0
GAPPY = np.where(_random.random(DENSE.shape) < 0.2, np.float32("nan"), DENSE)
FORMS = [DENSE, ABSENT, STORED, sparse.csc_array(STORED), sparse.coo_array(ABSENT)]


def theirs(booster, X, **arguments):
    X = sparse.csr_matrix(X) if sparse.issparse(X) else X
    return booster.predict(xgboost.DMatrix(X, enable_categorical=True), **arguments)


def assert_agree(model, booster, forms):
    for X in forms:
        assert_allclose(model.predict(X), theirs(booster, X), **CLOSE)


@pytest.mark.parametrize("missing", [np.nan, 0, -999])
@pytest.mark.parametrize("booster", ["gbtree", "gblinear"])
@pytest.mark.parametrize("form", [DENSE, ABSENT, STORED], ids=["dense", "absent", "stored"])
def test_xgboosts_model_reads_every_form_as_it_does_there(form, booster, missing, tmp_path):
    # On several threads, XGBoost's linear booster gives another model each time.
    peer = xgboost.XGBRegressor(n_estimators=4, booster=booster, missing=missing, n_jobs=1)
    peer.fit(form, Y).save_model(tmp_path / "peer.json")
    loaded = XGBRegressor(missing=missing)
    loaded.load_model(tmp_path / "peer.json")
    from_xgboost(peer).save(tmp_path / "model")
    for ours in (boostcore.load(tmp_path / "model"), pickle.loads(pickle.dumps(loaded))):
        for X in (DENSE, ABSENT, STORED, GAPPY, np.nan_to_num(GAPPY, nan=-999)):
            assert_allclose(ours.predict(X), peer.predict(X), **CLOSE)


@pytest.fixture(scope="module")
def booster():
    return xgboost.train({"max_depth": 4}, xgboost.DMatrix(STORED, Y), 5)


def test_every_use_of_xgboosts_model_keeps_its_reading(booster):
    model = from_xgboost(booster)
    assert_agree(model, booster, [*FORMS, STORED[:1]])
    assert_agree(model, to_xgboost(model), [*FORMS, GAPPY])
    assert_allclose(model.predict(boostcore.Dataset(STORED)), theirs(booster, STORED), **CLOSE)
    expected = theirs(booster, STORED, pred_contribs=True)[:, :-1]
    assert_allclose(model.shap_values(STORED), expected, **CLOSE)
    # XGBoost fills in a frame's sparse columns, so their zeros are values.
    table = pd.DataFrame(DENSE).astype(pd.SparseDtype(np.float32, 0))
    assert_array_equal(model.predict(table), model.predict(DENSE))


def test_onnx_takes_nan_for_a_cell_that_xgboosts_model_finds_absent(booster):
    onnxruntime = pytest.importorskip("onnxruntime")
    session = onnxruntime.InferenceSession(from_xgboost(booster).to_onnx().SerializeToString())
    for cells, X in ((DENSE, DENSE), (np.where(DENSE == 0, np.float32("nan"), DENSE), ABSENT)):
        assert_allclose(session.run(None, {"X": cells})[0], theirs(booster, X), **CLOSE)


@pytest.mark.parametrize("method", ["hist", "approx", "exact"])
def test_training_goes_on_under_xgboosts_reading(booster, method):
    rows, history = boostcore.Dataset(ABSENT, Y), {}
    parameters = {"tree_method": method}
    evals = [(boostcore.Dataset(STORED, Y), "stored")]
    model = boostcore.train(parameters, rows, 3, evals, xgb_model=booster, evals_result=history)
    filled = boostcore.Dataset(np.where(DENSE == 0, np.nan, DENSE), Y)
    twin = boostcore.train(parameters, filled, 3, xgb_model=booster)
    assert_array_equal(model.predict(STORED), twin.predict(STORED))
    error = np.mean((model.predict(STORED) - Y) ** 2) ** 0.5
    assert history["stored"]["rmse"][-1] == pytest.approx(error)
    assert_agree(model, to_xgboost(model), [*FORMS, GAPPY])


def test_batches_go_on_under_xgboosts_reading(booster):
    batches = boostcore.Dataset.from_batches([(STORED[:150], Y[:150]), (STORED[150:], Y[150:])])
    whole = boostcore.Dataset(STORED, Y)
    models = [boostcore.train({}, rows, 2, xgb_model=booster) for rows in (batches, whole)]
    assert pickle.dumps(models[0]) == pickle.dumps(models[1])


def test_sparse_rows_with_category_codes():
    codes = sparse.csr_matrix(np.arange(400.0)[:, None] % 5)
    data = xgboost.DMatrix(codes, np.arange(400) % 5 % 3, feature_types=["c"])
    booster = xgboost.train({}, data, 3)
    assert_allclose(from_xgboost(booster).predict(codes), booster.predict(data), **CLOSE)


@pytest.mark.parametrize("family", samples.FAMILIES)
def test_our_sparse_fit_agrees_on_every_form(family):
    model = samples.fitted(family, "three classes", STORED, Y).model_
    for same in (model, pickle.loads(pickle.dumps(model))):
        exported = to_xgboost(same)
        assert_agree(model, exported, FORMS)
    assert_agree(from_xgboost(exported), exported, [*FORMS, GAPPY])


def test_a_sparse_fit_in_batches_or_after_a_dense_one_agrees():
    batches = boostcore.Dataset.from_batches([(ABSENT[:150], Y[:150]), (ABSENT[150:], Y[150:])])
    first = boostcore.train({}, boostcore.Dataset(DENSE, Y), 2)
    later = boostcore.train({}, boostcore.Dataset(ABSENT, Y), 2, xgb_model=first)
    for model in (boostcore.train({}, batches, 3), later):
        assert_agree(model, to_xgboost(model), FORMS)


def test_rounds_that_xgboost_adds_to_our_export_keep_its_reading():
    exported = to_xgboost(XGBRegressor(n_estimators=2).fit(ABSENT, Y))
    longer = xgboost.train({}, xgboost.DMatrix(ABSENT, Y), 3, xgb_model=exported)
    assert_agree(from_xgboost(longer), longer, [*FORMS, GAPPY])


@pytest.mark.parametrize("missing", [np.nan, -999])
def test_missing_values_in_a_column_without_absent_cells_keep_their_way(missing):
    ages = np.where(np.isnan(GAPPY[:, 0]), missing, 1 + np.arange(400) % 9)
    X = sparse.csr_matrix(np.column_stack([DENSE, ages]))
    model = XGBRegressor(n_estimators=5, missing=missing).fit(X, Y + 5 * np.isnan(GAPPY[:, 0]))
    exported = to_xgboost(model)
    assert_agree(model, exported, [X, X.toarray()])
    assert_agree(from_xgboost(exported), exported, [X])


def test_a_column_with_both_absent_cells_and_missing_values_is_refused(tmp_path):
    X = sparse.csr_matrix(GAPPY)
    model = XGBRegressor(n_estimators=3).fit(X, np.isnan(GAPPY[:, 1]))
    with pytest.raises(ValueError, match="absent cell of column 1 from a missing value"):
        model.save_model(tmp_path / "model.json")
    assert_agree(model, to_xgboost(model, strict=False), [GAPPY])
    model.set_params(missing=0).fit(X, Y)
    assert_agree(model, to_xgboost(model), [*FORMS, X, GAPPY])


@pytest.mark.parametrize("layout", ["csr", "csc"])
def test_the_summary_of_a_sparse_table_is_that_of_its_parts(layout):
    cells = np.array([[1, 1, np.nan, 0], [np.nan, 1, 0, 1], [1, 1, -9, 1], [0, np.nan, 1, -9]])
    X, used = sparse.coo_array(cells).asformat(layout), np.array([True, True, True, False])
    whole = SparseSummary.of(X, -9, used)
    assert (whole.with_missing, whole.complete) == ({0, 2}, {0})
    first, second = (SparseSummary.of_part(X[it], -9, used[it]) for it in (slice(1), slice(1, 4)))
    assert first.merged(second).trimmed() == whole


@pytest.mark.parametrize("listed", [[4], [-1], [1, 1], [True], "0"])
def test_a_damaged_summary_is_refused(listed):
    state = numeric_schema(4).to_state() | {"sparse": {"with_missing": listed, "complete": []}}
    with pytest.raises(ValueError, match="invalid schema"):
        Schema.from_state(state)


@pytest.mark.parametrize("name", ["model.json", "model.ubj"])
@pytest.mark.parametrize("missing", [-999, 0, 0.1, 9999])
def test_plain_xgboost_routes_our_missing_number(missing, name, tmp_path):
    X = np.nan_to_num(numbers(), nan=missing)
    ours = XGBRegressor(n_estimators=4, missing=missing).fit(X, target(numbers()))
    ours.save_model(tmp_path / name)
    for told in (np.nan, missing):
        peer = xgboost.XGBRegressor(missing=told)
        peer.load_model(tmp_path / name)
        for rows in (X, numbers(), X - 5000, X + 20_000):
            assert_allclose(peer.predict(rows), ours.predict(rows), **CLOSE)
            assert_allclose(from_xgboost(peer).predict(rows), ours.predict(rows), **CLOSE)
    shares = theirs(peer.get_booster(), X, pred_contribs=True)[:, :-1]
    assert_allclose(shares, ours.model_.shap_values(X), atol=1e-3)


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.integers(0, 2**32), st.sampled_from([0.0, 1.0, -0.5, -999.0, np.inf, -np.inf]))
def test_random_trees_route_the_missing_number_and_its_neighbours(seed, missing):
    counts, width = (0, 0, 0, 6), 1 + seed % 2
    schema = coded_schema(counts, missing=missing)
    model = random_model(seed, counts, sizes=(20, 0, 9), n_outputs=2, width=width, schema=schema)
    X, marker = nearest(rows_for(model)), nearest(missing)
    near = np.random.default_rng(seed).choice(
        [marker, marker, step(marker, np.inf), step(marker, -np.inf)], X.shape
    )
    X[:, :3] = np.where(np.random.default_rng(0).random(X.shape) < 0.4, near, X)[:, :3]
    X[X[:, 3] == missing, 3] = np.nan  # this schema has a level that training would have dropped
    exported = to_xgboost(model)
    assert_allclose(exported.inplace_predict(X), model.predict(X), **CLOSE)
    once = from_xgboost(exported)
    assert len(record_of(from_xgboost(to_xgboost(once))).trees.nodes) == len(
        record_of(once).trees.nodes
    )


def test_a_missing_number_that_is_also_a_categorys_code():
    X, y = frame()
    X = X.fillna({"age": 0})
    model = XGBRegressor(n_estimators=4, missing=0).fit(X, y)
    assert_agree(model, to_xgboost(model), [X])


def test_one_hot_trees_with_missing_zero_grow_by_a_constant_factor():
    X = sparse.csr_matrix(np.eye(40)[np.arange(400) % 40])
    model = XGBRegressor(n_estimators=1, max_depth=0, reg_lambda=0, missing=0)
    model.fit(X, 1.5 ** (np.arange(400) % 40) / 1e6)
    exported = to_xgboost(model)
    assert_agree(model, exported, [X, X.toarray()])
    assert len(record_of(from_xgboost(exported)).trees.nodes) < 3 * len(
        record_of(model.model_).trees.nodes
    )


def test_a_missing_number_that_cannot_be_routed_is_refused(monkeypatch):
    X = np.nan_to_num(numbers(), nan=-999)
    monkeypatch.setattr(xgboost_missing, "MOST_ADDED_NODES", 10)
    for booster, reason in (("gblinear", "a linear model"), ("gbtree", "over 10 nodes")):
        model = XGBRegressor(n_estimators=3, booster=booster, missing=-999).fit(X, Y)
        with pytest.raises(ValueError, match=f"no place for missing=-999, and .*{reason}"):
            to_xgboost(model)
        assert_agree(model, to_xgboost(model, strict=False), [numbers()])


def test_the_missing_number_comes_back_until_xgboost_adds_rounds():
    X = np.nan_to_num(numbers(), nan=-999)
    exported = to_xgboost(XGBRegressor(n_estimators=2, missing=-999).fit(X, Y))
    assert record_of(from_xgboost(exported)).schema.missing == -999
    for told in (np.nan, -999):
        data = xgboost.DMatrix(X, Y, missing=told)
        longer = xgboost.train({}, data, 2, xgb_model=exported)
        with pytest.raises(ValueError, match="Call from_xgboost with missing=-999"):
            from_xgboost(longer)
        assert_allclose(
            from_xgboost(longer, missing=told).predict(X), longer.predict(data), **CLOSE
        )
