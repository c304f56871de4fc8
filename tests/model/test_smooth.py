"""Smooth terms score as NumPy does, and their Shapley values equal those of enumeration."""

import hashlib
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from boostcore.common.handle import record_of
from boostcore.engine.runtime.simd_level import SIMD_LEVELS
from boostcore.model.smooth import Smooth
from tests.levels import capped_at
from tests.model.composite import coded_rows, random_smooth, smooth_model, smooth_scores
from tests.model.reference import add_leaves, coded_schema, walk
from tests.model.test_shap_background import assert_exact, enumerate_shapley
from tests.records import changed

SEEDS = st.integers(0, 2**32)
COUNTS = st.lists(st.sampled_from([0, 0, 2, 9]), min_size=1, max_size=4)
UNITS = st.sampled_from([0, 1, 7, 8, 32, 33, 70])  # around the widths of the kernels' blocks


def alone(block, counts=(0,)):
    """Return a model of nothing but these terms."""
    outputs = len(block.amplitudes)
    return smooth_model(0, counts, (), outputs, smooth=(block,), base_score=np.zeros(outputs))


def one_term(knots, values, amplitudes=((),), is_categorical=False):
    return Smooth(
        0,
        np.zeros(1, np.int32),
        np.array([is_categorical], np.uint8),
        np.array([0, len(knots) + 1]),
        np.array([*knots, 0.0]),
        np.array(values, float).reshape(len(knots) + 1, -1),
        np.array(amplitudes, float),
        np.ones(1),
    )


def test_a_term_is_linear_between_its_knots_and_flat_past_them():
    model = alone(one_term([-1.0, 1, 5], [10, 20, 0, -7]))
    cells = [-np.inf, -9, -1, 0, 1, 4, 5, 1e308, np.inf, np.nan]
    assert model.predict(np.c_[cells]).tolist() == [10, 10, 10, 15, 20, 5, 0, 0, 0, -7]


def test_a_level_without_a_knot_counts_as_missing():
    model = alone(one_term([1.0, 3], [10, 30, -7], is_categorical=True), [5])
    assert model.predict(np.c_[[0, 1, 2, 3, 4, 99, np.nan]]).tolist() == [
        -7,
        10,
        -7,
        30,
        -7,
        -7,
        -7,
    ]


@pytest.mark.parametrize("reach", [1.0, 50.0, 1e6])
def test_a_unit_gives_the_sine_of_its_angle(reach):
    model = alone(one_term([-1.0, 1], [[0, -reach], [0, reach], [0, 0]], [[1]]))
    cells = np.linspace(-1, 1, 4097)
    assert_allclose(model.predict(cells[:, None]), np.sin(reach * cells), 0, 2e-15 * reach)


@settings(max_examples=40, deadline=None, derandomize=True)
@given(seed=SEEDS, counts=COUNTS, n_outputs=st.sampled_from([1, 3]), n_units=UNITS)
def test_scores_equal_those_of_numpy(seed, counts, n_outputs, n_units):
    model = smooth_model(seed, counts, (5, 5), n_outputs, n_units)
    record, X = record_of(model), coded_rows(seed, 60, counts)
    first = record.smooth[0]
    X[: first.starts[1] - 1, 0] = first.knots[: first.starts[1] - 1]
    expected = add_leaves(record.trees, walk(record.trees, X), record.base_score)
    expected += smooth_scores(record.smooth, X, n_outputs)
    assert_allclose(model.predict(X).reshape(expected.shape), expected, rtol=0, atol=1e-12)


@pytest.mark.parametrize("method", ["predict", "shap_values", "shap_interaction_values"])
def test_threads_batches_and_layouts_give_the_same_bits(method):
    call = getattr(smooth_model(1, n_outputs=2, n_units=37), method)
    X = coded_rows(0, 1100 if method == "predict" else 12).astype(np.float32).astype(float)
    expected = call(X, n_jobs=1).tobytes()
    for n_jobs in (2, 5):
        assert call(X, n_jobs=n_jobs).tobytes() == expected
    for layout in (np.asfortranarray, np.float32, pd.DataFrame, np.ndarray.tolist):
        assert call(layout(X), n_jobs=1).tobytes() == expected
    for size in (1, 7, 300):
        parts = [call(X[at : at + size], n_jobs=1) for at in range(0, len(X), size)]
        assert np.concatenate(parts).tobytes() == expected


@pytest.mark.parametrize("missing", [np.nan, 0.0, -999.0])
@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_array, sparse.csc_array])
def test_sparse_rows_and_a_missing_number_read_as_for_trees(layout, missing):
    counts = [0] * 4
    plain = smooth_model(2, counts)
    model = changed(plain, schema=coded_schema(counts, missing))
    X = coded_rows(1, 20, counts)
    X[::3, 1] = missing
    unmarked = np.where(missing == X, np.nan, X)
    assert_array_equal(model.predict(layout(X)), plain.predict(unmarked))
    found = model.shap_values(layout(X[:5]), background=layout(X[5:]))
    assert_array_equal(found, plain.shap_values(unmarked[:5], background=unmarked[5:]))
    stored = model.shap_values(layout(X), sparse=True)
    assert_array_equal(stored.toarray(), plain.shap_values(unmarked))


def digest():
    model, X = smooth_model(3, n_outputs=2, n_units=45), coded_rows(0, 300)
    parts = model.predict(X), model.shap_values(X[:9]), model.shap_interaction_values(X[:4])
    return hashlib.sha256(b"".join(part.tobytes() for part in parts)).hexdigest()


@pytest.mark.parametrize("level", SIMD_LEVELS[:-1])
def test_every_simd_level_gives_the_same_bits(level):
    code = "from tests.model.test_smooth import *; print(digest())"
    printed = subprocess.check_output([sys.executable, "-c", code], env=capped_at(level))
    assert printed.decode().strip() == digest()


@settings(max_examples=25, deadline=None, derandomize=True)
@given(seed=SEEDS, counts=COUNTS, n_outputs=st.sampled_from([1, 2]), n_units=UNITS)
def test_shapley_values_equal_enumeration(seed, counts, n_outputs, n_units):
    model, X = smooth_model(seed, counts, (9,), n_outputs, n_units), coded_rows(seed, 12, counts)
    assert_exact(model, X[:3], X[2:])
    assert_exact(model, X[:3], X[2:], np.arange(10.0))


def test_the_default_is_exact_for_the_models_own_background():
    model, X = smooth_model(4), coded_rows(0, 5)
    values, pairs = enumerate_shapley(model, X, record_of(model).own_background.to_dense())
    assert_allclose(model.shap_values(X), values, atol=1e-11)
    assert_allclose(model.shap_interaction_values(X), pairs, atol=1e-11)
    assert_allclose(values.sum(axis=1) + model.expected_value, model.predict(X), atol=1e-11)


@pytest.mark.parametrize("size", [0.002, 1.0])
def test_many_players_are_exact_whether_their_angles_move_little_or_much(size):
    """Small angles are integrated with fewer points."""
    counts = [0] * 9
    block = random_smooth(np.random.default_rng(0), counts, list(range(9)))
    model, X = alone(replace(block, values=block.values * size), counts), coded_rows(0, 4, counts)
    assert_exact(model, X[:2], X[2:], atol=1e-12)


def test_half_turns_divide_by_no_zero():
    counts = [0] * 3
    term = one_term([0.0, 1], [[0, 0.3], [0, 0.3 + np.pi], [0, 0]], [[1]])
    block = Smooth(
        0,
        np.arange(3, dtype=np.int32),
        np.zeros(3, np.uint8),
        np.arange(0, 10, 3),
        np.tile(term.knots, 3),
        np.tile(term.values, (3, 1)),
        term.amplitudes,
        np.ones(3),
    )
    assert_exact(alone(block, counts), np.ones((1, 3)), np.zeros((1, 3)))


@pytest.mark.parametrize("size", [0.02, 0.2, 3.0])
def test_the_values_of_a_hundred_columns_add_up(size):
    counts = [0] * 100
    block = random_smooth(np.random.default_rng(0), counts, list(range(100)))
    model, X = alone(replace(block, values=block.values * size), counts), coded_rows(0, 8, counts)
    values = model.shap_values(X[:2], background=X[2:])
    expected = model.predict(X[:2]) - model.predict(X[2:]).mean()
    assert_allclose(values.sum(axis=1), expected, rtol=0, atol=1e-11)
    pairs = model.shap_interaction_values(X[:1], background=X[2:])[0]
    assert_allclose(pairs.sum(axis=1), values[0], rtol=0, atol=1e-11)
    assert_array_equal(pairs, pairs.T)


def test_scaled_terms_add_so_many_times_as_much():
    block, X = random_smooth(np.random.default_rng(0), [0], [0], 2), coded_rows(0, 30, [0])
    assert_allclose(alone(block.scaled(0.3)).predict(X), 0.3 * alone(block).predict(X), atol=1e-14)


def test_a_term_counts_as_one_split_in_the_importances():
    model = smooth_model(5)
    trees = changed(model, smooth=(), marginals=None)
    columns, gains = (
        np.concatenate([getattr(it, name) for it in record_of(model).smooth])
        for name in ("columns", "gains")
    )
    counts = trees.feature_importances("weight") + np.bincount(columns)
    totals = trees.feature_importances("total_gain") + np.bincount(columns, gains)
    assert_array_equal(model.feature_importances("weight"), counts)
    assert_allclose(model.feature_importances("total_gain"), totals)
    assert_allclose(model.feature_importances("gain"), totals / counts)
    for kind in ("cover", "total_cover"):
        assert_array_equal(model.feature_importances(kind), trees.feature_importances(kind))
