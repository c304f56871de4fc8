"""What is at a stated limit works, and what is past one is refused without using memory."""

import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.base import is_classifier

import boostcore
from boostcore.common.limits import MAX_CLASSES, MAX_FEATURES, MAX_LEVELS, MAX_ROWS
from boostcore.model import validation
from tests.pitfalls.subjects import KINDS
from tests.safety.children import MEGABYTE, in_child, needs_plain_memory, spare_memory
from tests.safety.estimators import fit, make, table

every_method = pytest.mark.parametrize("method", ["hist", "exact", "approx"])
X, SIGNAL = table(40, 2)


def refused(action, message):
    def check():
        with spare_memory(64 * MEGABYTE), pytest.raises(ValueError, match=message):
            action()

    in_child(check)


@needs_plain_memory
@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("shape", [(MAX_ROWS + 1, 2), (40, MAX_FEATURES + 1)])
def test_too_many_rows_or_columns(kind, shape):
    fitted = fit(make(kind), X, SIGNAL)
    y = np.broadcast_to(np.int8(1), shape[:1])
    queries = {"group": shape[:1]} if kind is boostcore.LGBMRanker else {}
    for huge in (np.broadcast_to(np.int8(1), shape), sparse.coo_array(shape)):
        refused(lambda huge=huge: make(kind).fit(huge, y, **queries), "at most")
        refused(lambda huge=huge: fitted.predict(huge), "at most|expecting 2 features")


@needs_plain_memory
@pytest.mark.parametrize("kind", [kind for kind in KINDS if is_classifier(kind())])
def test_too_many_classes(kind):
    y = np.arange(2 * (MAX_CLASSES + 1)) // 2
    refused(lambda: make(kind).fit(np.zeros((len(y), 1)), y), "65,535")


@needs_plain_memory
def test_more_trees_in_a_round_than_a_model_holds():
    estimator = make(boostcore.XGBClassifier, num_parallel_tree=2**31 - 1)

    def check():
        with spare_memory(64 * MEGABYTE), pytest.raises((MemoryError, ValueError)):
            fit(estimator, X, SIGNAL, 3)

    in_child(check)


def test_too_many_nodes(monkeypatch):
    saved = pickle.dumps(make(boostcore.XGBRegressor).fit(X, SIGNAL).model_)
    monkeypatch.setattr(validation, "MAX_NODES", 4)
    with pytest.raises(ValueError, match="at most 4 nodes"):
        pickle.loads(saved)


@every_method
@pytest.mark.parametrize("threshold", [64, 2**31 - 1])
def test_the_most_levels(method, threshold):
    codes = np.append(np.arange(MAX_LEVELS), [-1] * 5)
    frame = pd.DataFrame({"level": pd.Categorical.from_codes(codes, range(MAX_LEVELS))})
    y = (codes >= MAX_LEVELS - 30) | ((codes % 7 == 0) & (threshold > 64))
    estimator = boostcore.XGBRegressor(
        n_estimators=1, max_depth=2, learning_rate=1, reg_lambda=0, tree_method=method
    )
    estimator.set_params(max_cat_threshold=threshold).fit(frame, y.astype(float))
    np.testing.assert_allclose(estimator.predict(frame), y, atol=1e-6)


@pytest.mark.parametrize("layout", [np.asarray, sparse.csc_array])
@pytest.mark.parametrize(
    "method", [{"tree_method": "hist"}, {"tree_method": "approx", "proposal": "global"}]
)
def test_the_most_bins(method, layout):
    x = np.append(np.arange(1.0, MAX_LEVELS), [np.nan] * 5)
    x = np.append(x, np.zeros(5 * len(x)))
    y = (x >= MAX_LEVELS - 2) + 2.0 * np.isnan(x)
    estimator = boostcore.XGBRegressor(
        n_estimators=1, max_depth=2, learning_rate=1, reg_lambda=0, max_bin=MAX_LEVELS, **method
    )
    predictions = estimator.fit(layout(x[:, None]), y).predict(x[:, None])
    np.testing.assert_allclose(predictions, y, atol=1e-6)


@every_method
def test_thousands_of_values_in_a_leaf(method):
    y = np.arange(3000) // 2
    halves = (y[:, None] >= 500).astype(float)
    forest = boostcore.RandomForestClassifier(1, bootstrap=False, tree_method=method)
    shares = forest.fit(halves, y).predict_proba([[0.0]])[0]
    np.testing.assert_allclose(shares, (np.arange(1500) < 500) / 500, atol=1e-12)


@pytest.mark.parametrize("max_features", [None, 1])
def test_a_tree_that_is_one_long_chain(max_features):
    x = np.arange(1500.0)[:, None].repeat(3, axis=1)
    y = np.arange(len(x)) % 2
    forest = boostcore.RandomForestClassifier(1, bootstrap=False, max_features=max_features)
    forest = pickle.loads(pickle.dumps(forest.fit(x, y)))
    assert forest[0].get_depth() == len(x) - 1
    assert np.array_equal(forest.predict(x), y)
    model = forest.model_
    explained = model.shap_values(x[:4]).sum(axis=1) + model.expected_value
    np.testing.assert_allclose(explained, model.predict(x[:4], raw=True), atol=1e-9)
