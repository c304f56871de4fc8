"""Numbers that other libraries round, confuse or let through, in every estimator and Model."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from boostcore import XGBRegressor
from boostcore.common.handle import record_of
from tests.pitfalls.subjects import (
    KINDS,
    ONE_EXACT_TREE,
    ONE_ROUND,
    POINTWISE,
    REGRESSORS,
    each,
    fit,
    outputs,
    problem,
    taken_by,
    without_warnings,
)


@each(POINTWISE)
def test_timestamps_one_second_apart_are_told_apart(kind):
    seconds = np.tile(np.arange(60), 10)
    X, y = 1_700_000_000 + seconds[:, None], (seconds >= 30).astype(np.int64)
    assert_allclose(fit(kind, X, y, n_estimators=200).predict(X), y, atol=0.01)


@each(REGRESSORS)
@pytest.mark.parametrize(("shift", "scale"), [(1e9, 1), (0, 1e-6)])
def test_the_origin_and_unit_of_the_target_do_not_matter(kind, shift, scale):
    X, y = problem()
    y = y + X[:, 3] / 4
    restored = (fit(kind, X, y * scale + shift, n_estimators=20).predict(X) - shift) / scale
    expected = fit(kind, X, y, n_estimators=20).predict(X)
    assert np.std(restored - y) == pytest.approx(np.std(expected - y), rel=0.05)


@without_warnings
@pytest.mark.parametrize(("shift", "scale"), [(1e9, 1), (0, 1e-6), (0, 1e-60), (0, 1e60)])
def test_second_order_boosting_is_as_accurate_in_any_unit_of_the_target(shift, scale):
    X, y = problem()
    y = y + X[:, 3] / 4
    fitted = fit(XGBRegressor, X, y * scale + shift, n_estimators=8)
    restored = (fitted.predict(X) - shift) / scale
    expected = fit(XGBRegressor, X, y, n_estimators=8).predict(X)
    assert np.std(restored - y) == pytest.approx(np.std(expected - y), rel=1e-3)


@each(POINTWISE)
@pytest.mark.parametrize("infinity", [np.inf, -np.inf])
def test_infinity_is_not_missing(kind, infinity, predictors):
    X = np.array([[0], [1], [infinity], [np.nan]] * 100)
    y = np.isnan(X[:, 0]).astype(np.int64)
    fitted, model = predictors(fit(kind, X, y, n_estimators=200))
    assert_allclose(fitted.predict(X), y, atol=0.01)
    assert_allclose(model.predict(X), outputs(fitted, X), atol=1e-15)


@without_warnings
@pytest.mark.parametrize(
    ("values", "y"),
    [
        (1_700_000_000 + np.arange(60), np.arange(60) >= 30),
        ([0, 1, np.inf, np.nan] * 5, [0, 0, 0, 1] * 5),
        ([0, 1, -np.inf, np.nan] * 5, [0, 0, 0, 1] * 5),
    ],
    ids=["timestamps", "infinity", "minus infinity"],
)
def test_one_tree_is_enough_to_tell_such_values_apart(values, y, predictors):
    X = np.reshape(values, (-1, 1))
    for predictor in predictors(fit(XGBRegressor, X, y, **ONE_EXACT_TREE)):
        assert_allclose(predictor.predict(X), y, atol=1e-12)


@each(KINDS)
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_values_around_a_threshold_reach_one_leaf_by_every_route(kind, dtype, predictors):
    X, y = problem()
    fitted, model = predictors(fit(kind, (X / 7).astype(dtype), y))
    nodes = record_of(model).trees.nodes
    on_columns = (nodes["left"] > 0) & (nodes["feature"] < model.n_features)
    splits = np.unique(nodes[on_columns][["feature", "threshold"]])[:30]
    probes = (X[: 3 * len(splits)] / 7).astype(dtype)
    for number, (feature, threshold) in enumerate(splits.tolist()):
        around = np.nextafter(dtype(threshold), np.array([-np.inf, threshold, np.inf], dtype))
        probes[3 * number : 3 * number + 3, feature] = around
    leaves = fitted.model_.apply(probes)
    assert_array_equal(model.apply(probes.astype(np.float64)), leaves)
    assert_array_equal(model.apply(sparse.csr_array(probes)), leaves)
    assert_array_equal(np.vstack([model.apply(row[None]) for row in probes]), leaves)
    assert_array_equal([model.predict(row[None])[0] for row in probes], model.predict(probes))


@without_warnings
def test_xgboosts_threshold_lies_just_below_the_upper_value(predictors):
    values, y = np.arange(40, dtype=np.float32) / 7, np.arange(40)
    fitted, model = predictors(fit(XGBRegressor, values[:, None], y, **ONE_EXACT_TREE, max_depth=0))
    probes = np.concatenate([np.nextafter(values, -9), values, np.nextafter(values, 9)])[:, None]
    expected = np.concatenate([np.maximum(y - 1, 0), y, y])
    assert_allclose(model.predict(probes), expected, atol=1e-9)
    assert_allclose([fitted.predict(row[None])[0] for row in probes], expected, atol=1e-9)


def untidy(X):
    """Return CSR with 64-bit indices that store every cell, zero or not, backwards and twice."""
    rows, columns = X.shape
    matrix = sparse.csr_array(X.shape)
    matrix.indptr = np.arange(rows + 1, dtype=np.int64) * 2 * columns
    matrix.indices = np.tile(np.arange(columns, dtype=np.int64)[::-1], 2 * rows)
    matrix.data = np.tile(X[:, ::-1] / 2, 2).ravel()
    return matrix


def assert_one_model(kind, X, y, spellings):
    fitted = fit(kind, X, y)
    expected = outputs(fitted, X)
    for spelling in spellings:
        before = pickle.dumps(spelling)
        assert_array_equal(outputs(fit(kind, spelling, y), X), expected)
        assert_array_equal(outputs(fitted, spelling), expected)
        assert_array_equal(fitted.model_.predict(spelling), fitted.model_.predict(X))
        assert pickle.dumps(spelling) == before


@each(KINDS)
def test_every_sparse_layout_gives_the_dense_model(kind):
    X, y = problem()
    layouts = [
        sparse.csr_matrix,
        sparse.csr_array,
        sparse.csc_matrix,
        sparse.csc_array,
        sparse.coo_array,
        untidy,
    ]
    assert_one_model(kind, X, y, [layout(X) for layout in layouts])
    frame = pd.DataFrame(X).astype(pd.SparseDtype(float, 0))
    assert_array_equal(outputs(fit(kind, frame, y), frame), outputs(fit(kind, X, y), X))


@each(KINDS)
def test_every_dense_layout_and_type_gives_the_float_model(kind):
    X, y = problem()
    frozen = X.copy()
    frozen.flags.writeable = False
    strided, backwards = X.repeat(2, axis=1)[:, ::2], X[::-1].copy()[::-1]
    typed = [X.astype(dtype) for dtype in (">f8", "u1", "i2", "i8", "f2")]
    assert_one_model(kind, X, y, [X.T.copy().T, strided, backwards, frozen, X.tolist(), *typed])
    assert_one_model(kind, np.sign(X), y, [X > 0])


@each(POINTWISE)
@pytest.mark.parametrize(
    ("X", "y", "weights", "message"),
    [
        ([[1], [2], [3]], [0, 1, np.nan], None, "y contains NaN.*row 2"),
        ([[1], [2], [3]], [0, 1, np.inf], None, "y contains infinity"),
        ([[1], [2], [3]], [0, 1, 10**400], None, "y holds 1.000e.400, which is beyond"),
        ([[1], [2], [3]], [0, 1], None, "X has 3 rows but y has 2"),
        ([[1], [2], [3]], [0, 1, 1], [1, np.nan, 1], "sample_weight contains NaN"),
        ([[1], [2], [3]], [0, 1, 1], [1, np.inf, 1], "sample_weight contains infinity"),
        ([[1], [2], [3]], [0, 1, 1], [1, -1, 1], "negative weight"),
        ([[1], [2], [3]], [0, 1, 1], [0, 0, 0], "every weight .* is zero"),
        ([[1], [2], [3]], [0, 1, 1], [1, 1], "sample_weight has 2"),
        ([[1], [2], [10**400]], [0, 1, 1], None, "column 0 holds 1.000e.400"),
        ([[1], [2], [3, 4]], [0, 1, 1], None, "row 2 of X has 2"),
        (np.empty((0, 1)), [], None, "0 sample"),
    ],
)
def test_bad_rows_targets_and_weights_are_refused_by_cause(kind, X, y, weights, message):
    with pytest.raises(ValueError, match=message):
        fit(kind, X, y, weights)


@each(REGRESSORS)
def test_one_huge_target_does_not_blur_the_others(kind):
    X = np.tile(np.arange(4.0), 100)[:, None]
    y = 1 + X[:, 0] / 10
    X[-1], y[-1] = 9, 1e12
    # Every tree must be free to set the outlier apart, and every step must be a whole one.
    free = taken_by(kind, learning_rate=1, reg_lambda=0, min_child_weight=0, min_samples_leaf=1)
    free |= taken_by(kind, l2=0, min_leaf_size=0, row_share=1.0, column_share=1.0)
    free |= taken_by(kind, subsample=1.0)
    if kind in ONE_ROUND:  # Not even float64 could see these gains from a start at the mean.
        free["base_score"] = 0
    assert_allclose(fit(kind, X, y, **free).predict(X[:3]), y[:3], atol=1e-3)


@without_warnings
def test_three_unpenalised_trees_recover_small_targets_beside_a_huge_one():
    X, y = np.arange(200.0)[:, None], 1 + np.arange(200) // 50 / 10
    y[-1] = 1e12
    fitted = fit(XGBRegressor, X, y, **ONE_EXACT_TREE | {"n_estimators": 3})
    assert_allclose(fitted.predict(X[:-1]), y[:-1], atol=1e-4)
