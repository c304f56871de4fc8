"""SHAP values equal the Shapley values that enumeration gives, and XGBoost's."""

import dataclasses
import hashlib
import math
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from itertools import product

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

import boostcore
from boostcore.common.handle import record_of
from boostcore.engine.base.trees import LEAF, NODE_DTYPE, Trees
from boostcore.engine.runtime.simd_level import SIMD_LEVELS
from boostcore.engine.shap.quadrature import gauss_rule
from tests.levels import capped_at
from tests.model.reference import SHAPES, coded_schema, random_model, random_trees, rows_for


def expected_scores(model, X, known):
    """Return the mean raw score when only some features are known, by the definition."""
    trees = record_of(model).trees

    def mean(root, number):
        node = trees.nodes[root + number]
        if node["feature"] == LEAF:
            return trees.values[root + number]
        covers = trees.nodes["cover"][root + node["left"] :][:2]
        left = covers[0] / covers.sum() if covers.any() else 0.5
        if known[node["feature"]]:
            cells = X[:, [node["feature"]]]
            codes = trees.categories[node["category_start"] :][: node["category_count"]]
            left = np.isin(cells, codes) if len(codes) else cells <= node["threshold"]
            left = np.where(np.isnan(cells), node["missing_goes_left"], left)
        return left * mean(root, node["left"]) + (1 - left) * mean(root, node["left"] + 1)

    scores = np.tile(record_of(model).base_score, (len(X), 1))
    for root, first in zip(trees.starts[:-1], trees.outputs, strict=True):
        scores[:, first : first + trees.leaf_width] += mean(root, 0)
    return scores


def enumerate_shapley(model, X):
    """Return the expected value, the Shapley values and the Shapley interaction values."""
    n = model.n_features
    worth = {known: expected_scores(model, X, known) for known in product((0, 1), repeat=n)}
    values = np.zeros((len(X), n, model.n_outputs))
    pairs = np.zeros((len(X), n, n, model.n_outputs))

    def adding(known, *features):
        return worth[tuple(int(bit or i in features) for i, bit in enumerate(known))]

    for known, i, j in product(worth, range(n), range(n)):
        if known[i] or known[j]:
            continue
        if i == j:
            values[:, i] += (adding(known, i) - worth[known]) / n / math.comb(n - 1, sum(known))
        else:
            joint = adding(known, i, j) - adding(known, i) - adding(known, j) + worth[known]
            pairs[:, i, j] += joint / 2 / (n - 1) / math.comb(n - 2, sum(known))
    pairs[:, range(n), range(n)] = values - pairs.sum(axis=2)
    return worth[(0,) * n][0], values, pairs


@settings(max_examples=40, deadline=None, derandomize=True)
@given(
    seed=st.integers(0, 2**32),
    counts=st.lists(st.sampled_from([0, 0, 3, 200, 60000]), min_size=1, max_size=5),
    sizes=st.lists(st.integers(0, 25), min_size=1, max_size=3),
    shape=st.sampled_from(list(SHAPES)),
    outputs=st.sampled_from([(1, 1), (3, 1), (3, 3)]),
    empty_share=st.sampled_from([0, 0.4, 1]),
)
def test_values_and_interactions_equal_enumeration(
    seed, counts, sizes, shape, outputs, empty_share
):
    rng = np.random.default_rng(seed)
    trees = random_trees(rng, counts, sizes, shape, *outputs)
    trees.nodes["cover"][rng.random(len(trees.nodes)) < empty_share] = 0
    model = random_model(seed, counts, n_outputs=outputs[0], trees=trees)
    X = rows_for(model, 40)
    expected, values, pairs = enumerate_shapley(model, X)
    if model.n_outputs == 1:
        expected, values, pairs = expected[0], values[..., 0], pairs[..., 0]
    assert np.shape(model.expected_value) == expected.shape
    assert_allclose(model.expected_value, expected, rtol=0, atol=1e-12)
    assert_allclose(model.shap_values(X), values, rtol=0, atol=1e-12)
    assert_allclose(model.shap_interaction_values(X), pairs, rtol=0, atol=1e-12)


@pytest.mark.parametrize("count", [1, 2, 3, 8, 33, 400])
def test_the_gauss_rule_is_numpys(count):
    points, weights = np.polynomial.legendre.leggauss(count)
    assert_allclose(gauss_rule(count), np.concatenate([points + 1, weights]) / 2, atol=1e-13)


def conjunction(depth, n_features):
    """Return a chain of even splits that scores 1 if every feature is positive."""
    nodes = np.zeros(2 * depth + 1, NODE_DTYPE)
    nodes["feature"], nodes["cover"] = LEAF, 1
    nodes["feature"][:-1:2] = np.arange(depth) % n_features
    nodes["left"][:-1:2] = np.arange(1, 2 * depth, 2)
    values = np.zeros((len(nodes), 1))
    values[-1] = 1
    none = np.zeros(0, np.int32)
    trees = Trees(nodes, values, np.array([0, len(nodes)]), np.zeros(1, np.int32), none)
    return random_model(counts=[0] * n_features, trees=trees)


@pytest.mark.parametrize(("depth", "n_features"), [(60, 60), (700, 700), (50_000, 4)])
def test_a_deep_conjunction_credits_its_features_alike(depth, n_features):
    values = conjunction(depth, n_features).shap_values(np.ones((5, n_features)))
    assert_allclose(values, 1 / n_features, rtol=1e-9)


def digest():
    """Hash the values of a model that takes every branch of the kernel."""
    model = random_model(3, (0, 5, 0, 300, 0, 0, 0), (0, 1, 300, 63, 900), n_outputs=2, width=2)
    X = rows_for(model, 70)
    parts = model.shap_values(X), model.shap_interaction_values(X), model.expected_value
    return hashlib.sha256(b"".join(part.tobytes() for part in parts)).hexdigest()


@pytest.mark.parametrize("level", SIMD_LEVELS[:-1])
def test_every_simd_level_gives_the_same_bits(level):
    command = [sys.executable, "-c", "from tests.model.test_shap import *; print(digest())"]
    printed = subprocess.check_output(command, env=capped_at(level))
    assert printed.decode().strip() == digest()


@pytest.mark.parametrize("method", ["shap_values", "shap_interaction_values"])
def test_threads_batches_and_layouts_give_the_same_bits(method):
    model = random_model(1, (0,) * 6, (200,) * 12, n_outputs=2)
    X = rows_for(model, 203)
    explain = getattr(model, method)
    expected = explain(X, n_jobs=1).tobytes()
    for n_jobs in (2, 3, 8):
        assert explain(X, n_jobs=n_jobs).tobytes() == expected
    for table in (np.asfortranarray(X), sparse.csr_array(X), sparse.csc_array(X)):
        assert explain(table).tobytes() == expected
    with ThreadPoolExecutor(4) as pool:
        assert np.concatenate(list(pool.map(explain, X[:, None]))).tobytes() == expected


@pytest.mark.parametrize("missing", [np.nan, 0.0])
def test_absent_sparse_cells_read_as_in_prediction(missing):
    counts = [0] * 300
    model = random_model(counts=counts, sizes=(30,) * 4, schema=coded_schema(counts, missing))
    X = sparse.random(50, 300, density=0.1, format="csr", dtype=np.float32, random_state=0)
    values = model.shap_values(X)
    assert_array_equal(values, model.shap_values(X.toarray()))
    assert_allclose(values.sum(axis=1) + model.expected_value, model.predict(X), atol=1e-12)
    assert not values[:, model.feature_importances("weight") == 0].any()


def test_a_linear_model_credits_each_feature_with_its_term():
    coefficients = np.array([[2.0], [10], [20], [30], [0], [-1]])
    model = random_model(counts=(0, 3, 0, 0), sizes=(), coefficients=coefficients)
    X = np.array([[1.5, 2, np.inf, 4], [np.nan, np.nan, 1, 0], [0, 0, 0, -2]])
    expected = np.array([[3, 30, 0, -4], [0, 0, 0, 0], [0, 10, 0, 2]])
    assert_array_equal(model.shap_values(X), expected)
    assert_array_equal(model.shap_interaction_values(X), [np.diag(row) for row in expected])
    assert_allclose(model.expected_value + expected.sum(axis=1), model.predict(X))


def test_the_linear_booster_is_explained_on_sparse_rows():
    X = sparse.random(60, 8, density=0.3, format="csr", random_state=0)
    fitted = boostcore.XGBRegressor(booster="gblinear").fit(X, X @ np.arange(8.0))
    assert_allclose(fitted.model_.shap_values(X), X.toarray() * fitted.coef_)
    assert_allclose(fitted.model_.expected_value, fitted.intercept_)


def test_a_weighted_median_asks_for_a_background():
    model = random_model(tree_weights=np.ones(6))
    for method in (model.shap_values, model.shap_interaction_values):
        with pytest.raises(ValueError, match=r"weighted median.*background"):
            method(rows_for(model, 3))
    with pytest.raises(ValueError, match="weighted median"):
        _ = model.expected_value


def test_covers_of_any_size_give_the_same_values():
    model = random_model()
    nodes = record_of(model).trees.nodes.copy()
    nodes["cover"] *= 1.7e308
    scaled = random_model(trees=dataclasses.replace(record_of(model).trees, nodes=nodes))
    X = rows_for(model)
    assert_allclose(scaled.shap_values(X), model.shap_values(X), atol=1e-12)


@pytest.mark.skipif(not hasattr(signal, "setitimer"), reason="needs POSIX timers")
def test_a_signal_stops_the_work_on_a_single_row():
    chain = record_of(conjunction(1000, 1000)).trees
    model = random_model(counts=[0] * 1000, trees=Trees.join([chain] * 300))
    assert np.isfinite(model.expected_value)
    previous = signal.signal(signal.SIGALRM, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            signal.setitimer(signal.ITIMER_REAL, 0.05)
            model.shap_interaction_values(np.ones((1, 1000)))  # it would take minutes
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, previous)


def mixed_table(n_classes):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(600, 6)).astype(np.float32), columns=list("abcdef"))
    frame["town"] = pd.Categorical(rng.choice(list("pqrstuvw"), 600))
    signal = frame.a * frame.b + frame.c + frame.town.isin(["p", "t"]) + rng.normal(size=600)
    return frame.mask(rng.random(frame.shape) < 0.1), pd.qcut(signal, n_classes, labels=False)


@pytest.mark.parametrize("n_classes", [2, 3])
def test_an_imported_model_has_xgboosts_values(n_classes):
    xgboost = pytest.importorskip("xgboost")
    X, y = mixed_table(n_classes)
    peer = xgboost.XGBClassifier(n_estimators=15, max_depth=8, enable_categorical=True, n_jobs=1)
    booster = peer.fit(X, y).get_booster()
    model = boostcore.interop.from_xgboost(booster)
    rows = xgboost.DMatrix(X[:100], enable_categorical=True)
    values = booster.predict(rows, pred_contribs=True)
    pairs = booster.predict(rows, pred_interactions=True)
    if n_classes > 2:
        values, pairs = np.moveaxis(values, 1, -1), np.moveaxis(pairs, 1, -1)
    assert_allclose(model.expected_value, values[0, -1], atol=1e-5)
    assert_allclose(model.shap_values(X[:100]), values[:, :-1], atol=1e-5)
    assert_allclose(model.shap_interaction_values(X[:100]), pairs[:, :-1, :-1], atol=1e-5)


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("method", ["AdaBoost", "GradientBoosting", "RandomForest", "XGB"])
def test_every_methods_values_add_up_to_its_raw_score(method, n_classes):
    X, y = mixed_table(n_classes)
    model = getattr(boostcore, f"{method}Classifier")(n_estimators=5).fit(X, y).model_
    totals = model.shap_values(X).sum(axis=1) + model.expected_value
    assert_allclose(totals, model.predict(X, raw=True), rtol=0, atol=1e-12)


@pytest.mark.parametrize("n_classes", [2, 3])
def test_shap_draws_the_explanation(n_classes):
    shap = pytest.importorskip("shap")
    pyplot = pytest.importorskip("matplotlib.pyplot")
    pyplot.switch_backend("agg")
    X, y = mixed_table(n_classes)
    labels = np.array(["low", "middle", "top"])[y]
    model = boostcore.XGBClassifier(n_estimators=5).fit(X, labels).model_
    rows = X[:50]
    explanation = model.explain(rows[rows.columns[::-1]])
    assert explanation.feature_names == list(X.columns)
    assert_array_equal(explanation.values, model.shap_values(rows))
    totals = explanation.values.sum(axis=1) + explanation.base_values
    assert_allclose(totals, model.predict(rows, raw=True), atol=1e-12)
    assert list(explanation.display_data[:, -1]) == list(rows.town.astype(object).fillna("missing"))
    if n_classes > 2:
        explanation = explanation[:, :, "middle"]
        assert_array_equal(explanation.values, model.shap_values(rows)[:, :, 1])
    for draw, part in [
        (shap.plots.beeswarm, explanation),
        (shap.plots.bar, explanation),
        (shap.plots.scatter, explanation[:, "a"]),
        (shap.plots.scatter, explanation[:, "town"]),
        (shap.plots.waterfall, explanation[0]),
    ]:
        draw(part, show=False)
        assert pyplot.gcf().axes[0].has_data()
        pyplot.close("all")
