"""Sparse SHAP values are the dense ones without their zeros, in memory that follows them."""

import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

import boostcore
import boostcore.xgboost as xgb
from boostcore.model import sparse_values
from tests.model.reference import coded_schema, random_model, rows_for

NUMBERS = [0] * 200
MODELS = {
    "one-output": {},
    "zero-is-missing": {"schema": coded_schema(NUMBERS, 0.0)},
    "classes": {"n_outputs": 9},
    "vector-leaves": {"n_outputs": 4, "width": 4},
    "no-splits": {"sizes": (0, 0)},
    "linear": {"sizes": (), "n_outputs": 2, "coefficients": np.arange(400.0).reshape(-1, 2) % 3},
    "linear-and-trees": {"coefficients": np.ones((200, 1))},
}


def assert_dense_values(model, X, **options):
    found = model.shap_values(X, sparse=True, **options)
    parts = [found] if model.n_outputs == 1 else found
    assert all(type(it) is sparse.csr_array and it.data.all() for it in parts)
    expected = model.shap_values(X, **options)
    assert_array_equal(np.dstack([it.toarray() for it in parts]).reshape(expected.shape), expected)


@pytest.mark.parametrize("name", MODELS)
@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_array, sparse.csc_matrix])
def test_sparse_values_have_the_bits_of_dense_ones(monkeypatch, name, layout):
    monkeypatch.setattr(sparse_values, "DENSE_CELLS", 500)
    model = random_model(counts=NUMBERS, **MODELS[name])
    X = np.clip(rows_for(model, 40), -9, 9)
    assert_dense_values(model, layout(X))
    assert_dense_values(model, layout(X[:1]))
    assert_dense_values(model, layout(X[:20]), background=layout(X[20:]))


def test_categories_keep_their_levels_among_fewer_columns():
    model = random_model(counts=[0, 5, 0, 300] * 10, sizes=(5, 5))
    assert_dense_values(model, rows_for(model, 70))


def test_hashed_rows_take_little_memory():
    rng, width = np.random.default_rng(0), 2**20
    narrow = sparse.random(300, 50, density=0.2, format="csr", random_state=0)
    columns = np.sort(rng.choice(width, 50, replace=False))
    X = sparse.csr_matrix((narrow.data, columns[narrow.indices], narrow.indptr), (300, width))
    y = narrow @ np.arange(50.0)
    fitted = boostcore.LGBMRegressor(n_estimators=3, min_child_samples=5, verbose=-1).fit(X, y)
    model = fitted.model_
    tracemalloc.start()
    try:
        values, with_base = model.shap_values(X, sparse=True), fitted.predict(X, pred_contrib=True)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 40 * width  # five dense rows
    assert_allclose(values.sum(axis=1) + model.expected_value, model.predict(X))
    assert_allclose(with_base.sum(axis=1).A1, model.predict(X))


def test_a_booster_of_xgboost_gives_an_array_for_wide_sparse_rows():
    X = sparse.random(60, 5000, density=0.1, format="csr", random_state=0)
    rows = xgb.DMatrix(X, np.arange(60) % 3)
    params = {"objective": "multi:softprob", "num_class": 3, "min_child_weight": 0}
    booster = xgb.train(params, rows, 2)
    values = booster.predict(rows, pred_contribs=True)
    dense = xgb.DMatrix(X.toarray(), missing=0)
    assert_array_equal(values, booster.predict(dense, pred_contribs=True))
    assert values[..., :-1].any()
