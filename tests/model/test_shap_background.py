"""SHAP values against a background equal those of enumeration over the columns, and shap's."""

import hashlib
import math
import signal
import subprocess
import sys
from itertools import combinations, product

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.datasets import make_friedman1

import boostcore
from boostcore.common.handle import record_of
from boostcore.engine.base.trees import Trees
from boostcore.engine.runtime.simd_level import SIMD_LEVELS
from boostcore.model.derived import Derived
from tests.levels import capped_at
from tests.model.reference import SHAPES, coded_schema, random_model, random_trees, rows_for
from tests.model.test_shap import conjunction, mixed_table

COUNTS = [0, 0, 4, 3, 0]


def enumerate_shapley(model, X, background, weights=None):
    """Return the Shapley values and interactions of the columns, from predictions alone."""
    n = X.shape[1]
    worth = {}
    for known in product((0, 1), repeat=n):
        hybrids = np.where(known, X[:, None], background).reshape(-1, n)
        scores = model.predict(hybrids, raw=True).reshape(len(X), len(background), -1)
        worth[known] = np.average(scores, axis=1, weights=weights)

    def adding(known, *columns):
        return worth[tuple(int(bit or i in columns) for i, bit in enumerate(known))]

    values = np.zeros((len(X), n, model.n_outputs))
    pairs = np.zeros((len(X), n, n, model.n_outputs))
    for known, i, j in product(worth, range(n), range(n)):
        if known[i] or known[j]:
            continue
        if i == j:
            values[:, i] += (adding(known, i) - worth[known]) / n / math.comb(n - 1, sum(known))
        else:
            joint = adding(known, i, j) - adding(known, i) - adding(known, j) + worth[known]
            pairs[:, i, j] += joint / 2 / (n - 1) / math.comb(n - 2, sum(known))
    pairs[:, range(n), range(n)] = values - pairs.sum(axis=2)
    return (values[..., 0], pairs[..., 0]) if model.n_outputs == 1 else (values, pairs)


def assert_exact(model, X, background, weights=None, atol=1e-11):
    values, pairs = enumerate_shapley(model, X, background, weights)
    if weights is not None:
        background = boostcore.Dataset(background, weight=weights)
    assert_allclose(model.shap_values(X, background=background), values, rtol=0, atol=atol)
    found = model.shap_interaction_values(X, background=background)
    assert_allclose(found, pairs, rtol=0, atol=atol)
    totals = values.sum(axis=1) + model.base_values(X, background=background)
    assert_allclose(totals, model.predict(X, raw=True), rtol=0, atol=atol)


def derived_model(seed, sizes=(25,) * 4, shape="random", outputs=(1, 1)):
    """Return random trees over five columns and every kind of derived feature."""
    rng = np.random.default_rng(seed)
    keyed = [[2, -1, -1], [3, 2, -1], [2, -1, 4], [4, 3, 2]]
    digits = [0, 1, 2, 3, 65535]
    keys = []
    for columns in keyed:
        whole = np.array(list(product(digits, repeat=3 - columns.count(-1))))
        numbers = whole @ 65536 ** np.arange(whole.shape[1])[::-1]
        keys.append(np.sort(rng.permutation(numbers)[: len(numbers) * 4 // 5]))
    derived = Derived(
        len(COUNTS),
        pairs=np.array([[0, 0, 1], [1, 1, 4], [2, 0, 4], [3, 1, 0], [1, 0, 0]], np.int32),
        pair_factors=np.array([-0.7, 1, 1, 0.3, 1]),
        table_columns=np.array(keyed, np.int32),
        table_starts=np.cumsum([0, *map(len, keys)]),
        table_keys=np.concatenate(keys),
        table_values=rng.normal(size=(sum(map(len, keys)), 2)),
        table_defaults=rng.normal(size=2),
    )
    trees = random_trees(rng, COUNTS + [0] * len(derived), sizes, shape, *outputs)
    return random_model(seed, COUNTS, n_outputs=outputs[0], trees=trees, derived=derived)


def mixed_rows(seed, n_rows):
    rng = np.random.default_rng(seed)
    X = np.column_stack([*rng.normal(size=(2, n_rows)), *rng.integers(3, size=(3, n_rows))])
    X[rng.random(X.shape) < 0.1] = 0
    X[rng.random(X.shape) < 0.1] = np.nan
    X[rng.random(n_rows) < 0.05, 0] = np.inf
    return X


@settings(max_examples=30, deadline=None, derandomize=True)
@given(
    seed=st.integers(0, 2**32),
    sizes=st.lists(st.integers(0, 60), max_size=3),
    shape=st.sampled_from(list(SHAPES)),
    outputs=st.sampled_from([(1, 1), (3, 1), (3, 3)]),
    n_background=st.sampled_from([1, 7, 64, 65, 130]),
)
def test_derived_features_give_the_values_of_the_columns(seed, sizes, shape, outputs, n_background):
    model = derived_model(seed, sizes, shape, outputs)
    assert_exact(model, mixed_rows(seed, 6), mixed_rows(seed + 1, n_background))


@settings(max_examples=25, deadline=None, derandomize=True)
@given(
    seed=st.integers(0, 2**32),
    counts=st.lists(st.sampled_from([0, 0, 3, 200, 60000]), min_size=1, max_size=4),
    outputs=st.sampled_from([(1, 1), (2, 1), (2, 2)]),
)
def test_plain_trees_equal_enumeration(seed, counts, outputs):
    model = random_model(seed, counts, (0, 9, 30), *outputs)
    X = rows_for(model, 80)
    assert_exact(model, X[:5], X[5:])


def test_the_default_is_exact_for_the_models_own_background():
    model, X = derived_model(3, outputs=(2, 2)), mixed_rows(0, 6)
    values, pairs = enumerate_shapley(model, X, record_of(model).own_background.to_dense())
    assert_allclose(model.shap_values(X), values, atol=1e-11)
    assert_allclose(model.shap_interaction_values(X), pairs, atol=1e-11)
    assert_allclose(values.sum(axis=1) + model.expected_value, model.predict(X), atol=1e-11)


def test_a_fitted_model_with_derived_features_equals_enumeration():
    rng = np.random.default_rng(0)
    X = np.column_stack([*rng.uniform(1, 3, (2, 900)), *rng.integers(6, size=(2, 900))])
    y = 9 * X[:, 0] / X[:, 1] + rng.normal(size=(6, 6))[X[:, 2].astype(int), X[:, 3].astype(int)]
    model = boostcore.BoostRegressor(n_estimators=20, n_jobs=1).fit(X, y).model_
    assert record_of(model).derived is not None
    assert_exact(model, X[:4], X[4:40], atol=1e-9)


def test_a_table_reads_a_column_of_more_levels_than_a_split_can():
    derived = Derived(
        2,
        table_columns=np.array([[1, -1, -1]], np.int32),
        table_starts=np.array([0, 4]),
        table_keys=np.array([7, 65535, 65536, 69001]),
        table_values=np.array([[1.0, 1], [2, -1], [3, 0.5], [2, -0.5]]),
        table_defaults=np.zeros(2),
    )
    trees = random_trees(np.random.default_rng(0), [0] * 3, [20] * 3)
    trees.nodes["feature"] += trees.nodes["feature"] > 0
    model = random_model(counts=[0, 70_000], trees=trees, derived=derived)
    X = np.column_stack([np.linspace(-1, 1, 6), [7, 65535, 69000, np.nan, 69999, 65535]])
    assert_exact(model, X, X)
    codes = record_of(model).own_background.to_dense()[:, 1]
    assert_array_equal(
        np.unique(codes, return_counts=True), [[7, 65535, 69e3, np.nan], [8, 24, 16, 16]]
    )


@pytest.mark.parametrize("kind", ["trees", "linear", "median"])
def test_every_kind_of_model_takes_a_weighted_background(kind):
    rng = np.random.default_rng(0)
    parts = {
        "trees": {"n_outputs": 2},
        "linear": {"coefficients": rng.normal(size=(4, 2)), "n_outputs": 2},
        "median": {"tree_weights": rng.random(6)},
    }
    model = random_model(counts=[0] * 4, **parts[kind])
    X = np.where(rng.random((80, 4)) < 0.1, np.nan, rng.normal(size=(80, 4)))
    assert_exact(model, X[:4], X[4:])
    assert_exact(model, X[:4], X[4:], rng.integers(4, size=76).astype(float))


def test_a_linear_term_with_categories_is_compared_with_its_mean():
    model = random_model(counts=(0, 3), sizes=(), coefficients=np.array([[2.0], [10], [20], [60]]))
    background = np.array([[1, 0], [2, 1], [6, 2], [np.nan, np.nan]])
    assert_allclose(model.shap_values([[5, 1]], background=background), [[10 - 4.5, 20 - 22.5]])


def test_adaboosts_median_is_explained_while_it_reads_few_columns():
    X, y = make_friedman1(200, n_features=5, random_state=0)
    model = boostcore.AdaBoostRegressor(n_estimators=8, random_state=0).fit(X, y).model_
    assert_exact(model, X[:3], X[3:20])
    wide = random_model(counts=[0] * 30, sizes=[60] * 3, tree_weights=np.ones(3))
    with pytest.raises(ValueError, match="PermutationExplainer"):
        wide.shap_values(np.ones((1, 30)), background=np.zeros((1, 30)))


@pytest.mark.parametrize("method", ["GradientBoosting", "RandomForest"])
def test_the_values_are_those_of_the_shap_package(method):
    shap = pytest.importorskip("shap")
    X, y = make_friedman1(300, n_features=40, random_state=0)
    X = np.round(X * 64) / 64  # shap keeps thresholds in float32
    fitted = getattr(boostcore, f"{method}Regressor")(n_estimators=5, max_depth=7, random_state=0)
    model = fitted.fit(X, y).model_
    trees = [
        {
            "children_left": nodes.left.to_numpy(),
            "children_right": nodes.right.to_numpy(),
            "children_default": nodes.missing.to_numpy(),
            "features": nodes.feature.str[1:].fillna("-1").to_numpy().astype(int),
            "thresholds": nodes.threshold.fillna(0).to_numpy(),
            "values": nodes[["value"]].to_numpy(),
            "node_sample_weight": nodes.cover.to_numpy(copy=True),
        }
        for _, nodes in model.trees_to_dataframe().groupby("tree")
    ]
    peer = shap.TreeExplainer({"trees": trees}, X[:90], feature_perturbation="interventional")
    expected = peer.shap_values(X[90:120], check_additivity=False)
    assert_allclose(model.shap_values(X[90:120], background=X[:90]), expected, atol=1e-5)


@pytest.mark.parametrize(("depth", "n_columns"), [(25, 25), (60, 60), (300, 300), (50_000, 4)])
def test_a_deep_conjunction_credits_the_columns_that_differ(depth, n_columns):
    model = conjunction(depth, n_columns)
    X, background = np.ones((2, n_columns)), -np.ones((2, n_columns))
    background[1, :-2] = 1
    expected = np.full(n_columns, 0.5 / n_columns)
    expected[-2:] += 0.25
    assert_allclose(model.shap_values(X, background=background), [expected] * 2, rtol=1e-9)
    assert_allclose(model.shap_values(background, background=X).mean(axis=0), -expected, rtol=1e-9)
    pairs = model.shap_interaction_values(X[:1], background=background)[0]
    assert_allclose(pairs[[0, -2], -1], 0.25 / (n_columns - 1) + np.array([0, 0.25]), rtol=1e-9)


def test_long_paths_through_derived_features_equal_enumeration():
    """The rows differ in six columns, so enumeration stays small while paths meet dozens."""
    rng = np.random.default_rng(0)
    n, varied = 70, [3, 19, 33, 48, 50, 69]
    pairs = [*combinations(varied, 2), *rng.integers(n, size=(30, 2))]
    derived = Derived(n, np.insert(np.int32(pairs), 0, 0, axis=1), np.ones(len(pairs)))
    trees = Trees.join([record_of(conjunction(90, 1)).trees] * 4)
    is_split = trees.nodes["feature"] >= 0
    trees.nodes["feature"][is_split] = rng.integers(n + len(pairs), size=is_split.sum())
    trees.nodes["threshold"][is_split] = rng.normal(-1.5, 0.5, is_split.sum()).clip(None, -0.1)
    trees.values[:] = rng.normal(size=trees.values.shape)
    model = random_model(counts=[0] * n, trees=trees, derived=derived)
    X = np.ones((24, n))
    X[:, varied] = rng.normal(size=(24, 6))

    class Narrowed:
        n_outputs = 1

        def predict(self, cells, raw):
            whole = np.ones((len(cells), n))
            whole[:, varied] = cells
            return model.predict(whole, raw=raw)

    values, joint = enumerate_shapley(Narrowed(), X[:4, varied], X[4:, varied])
    assert_allclose(model.shap_values(X[:4], background=X[4:])[:, varied], values, atol=1e-11)
    found = model.shap_interaction_values(X[:4], background=X[4:])
    assert_allclose(found[:, varied][:, :, varied], joint, atol=1e-11)


def digest():
    model, X = derived_model(1, (0, 200, 40), outputs=(2, 2)), mixed_rows(0, 170)
    parts = model.shap_values(X), model.shap_interaction_values(X[:70], background=X[70:])
    return hashlib.sha256(b"".join(part.tobytes() for part in parts)).hexdigest()


@pytest.mark.parametrize("level", SIMD_LEVELS[:-1])
def test_every_simd_level_gives_the_same_bits(level):
    code = "from tests.model.test_shap_background import *; print(digest())"
    printed = subprocess.check_output([sys.executable, "-c", code], env=capped_at(level))
    assert printed.decode().strip() == digest()


@pytest.mark.parametrize("method", ["shap_values", "shap_interaction_values"])
def test_threads_batches_and_layouts_give_the_same_bits(method):
    model, X, others = derived_model(2, (150,) * 4), mixed_rows(0, 150), mixed_rows(1, 70)
    explain = getattr(model, method)
    expected = explain(X, background=others, n_jobs=1).tobytes()
    for n_jobs in (2, 7):
        assert explain(X, background=others, n_jobs=n_jobs).tobytes() == expected
    for layout in (np.asfortranarray, pd.DataFrame):
        assert explain(layout(X), background=layout(others)).tobytes() == expected
    alone = [explain(row, background=others) for row in X[:, None]]
    assert np.concatenate(alone).tobytes() == expected


@pytest.mark.parametrize("missing", [np.nan, 0.0])
def test_sparse_rows_and_backgrounds_read_as_in_prediction(missing):
    counts = [0] * 300
    model = random_model(counts=counts, sizes=(30,) * 4, schema=coded_schema(counts, missing))
    X = sparse.random(90, 300, density=0.2, format="csr", dtype=np.float32, random_state=0)
    values = model.shap_values(X[:20], background=X[20:].tocsc())
    assert_array_equal(values, model.shap_values(X[:20].toarray(), background=X[20:].toarray()))
    expected = model.predict(X[:20]) - model.predict(X[20:]).mean()
    assert_allclose(values.sum(axis=1), expected, atol=1e-12)


@pytest.mark.skipif(not hasattr(signal, "setitimer"), reason="needs POSIX timers")
def test_a_signal_stops_the_work_on_a_single_row():
    model = random_model(
        counts=[0] * 4, trees=Trees.join([record_of(conjunction(1000, 4)).trees] * 100)
    )
    row, background = np.ones((1, 4)), np.ones((1_000_000, 4))
    model.shap_values(row, background=row)
    previous = signal.signal(signal.SIGALRM, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            signal.setitimer(signal.ITIMER_REAL, 0.1)
            model.shap_values(row, background=background)  # it would take a minute
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, previous)


def test_a_background_that_does_not_suit_is_named():
    model = random_model(counts=[0] * 4)
    for background in (np.zeros((3, 5)), np.zeros((0, 4))):
        with pytest.raises(ValueError) as caught:
            model.shap_values(np.zeros((1, 4)), background=background)
        assert "background" in caught.value.__notes__[0]


@pytest.mark.parametrize("booster", ["gbtree", "gblinear"])
def test_offsets_are_part_of_the_base_values(booster):
    X, y = make_friedman1(200, random_state=0)
    offsets = 3 * X[:, 9]
    fitted = boostcore.XGBRegressor(n_estimators=5, booster=booster)
    model = fitted.fit(X, y + offsets, base_margin=offsets).model_
    scores = model.predict(X, raw=True, base_margin=offsets)
    for background in (None, X[:30]):
        sums = model.shap_values(X, background=background).sum(axis=1)
        starts = model.base_values(X, background=background, base_margin=offsets)
        assert_allclose(sums + starts, scores)
        carried = boostcore.Dataset(X, base_margin=offsets)
        assert_array_equal(model.base_values(carried, background=background), starts)
    assert_array_equal(model.base_values(X), np.full(200, model.expected_value))


@pytest.mark.parametrize("n_classes", [2, 3])
def test_an_explanation_adds_up_with_a_background_and_offsets(n_classes):
    pytest.importorskip("shap")
    X, y = mixed_table(n_classes)
    model = boostcore.XGBClassifier(n_estimators=3).fit(X, y).model_
    rows, others = X[:10], X[X.columns[::-1]][10:60]
    offsets = np.random.default_rng(0).normal(size=(10, model.n_outputs))
    explanation = model.explain(rows, background=others, base_margin=offsets)
    assert_array_equal(explanation.values, model.shap_values(rows, background=X[10:60]))
    totals = explanation.values.sum(axis=1) + explanation.base_values
    assert_allclose(totals, model.predict(rows, raw=True, base_margin=offsets), atol=1e-12)
