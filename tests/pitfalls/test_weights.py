"""Weights that other libraries mishandle, in every estimator that weighs rows."""

import warnings

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from boostcore import XGBClassifier, XGBRegressor
from tests.pitfalls import subjects
from tests.pitfalls.subjects import (
    ONE_EXACT_TREE,
    POINTWISE,
    each,
    fit,
    make,
    outputs,
    taken_by,
    without_warnings,
)


@each(POINTWISE)
def test_wild_rows_of_weight_zero_leave_no_trace_in_bins_levels_or_classes(kind):
    X, y = subjects.problem(rows=600)
    rng = np.random.default_rng(0)
    table = pd.DataFrame(X + rng.random(X.shape)).assign(text=np.where(X[:, 0] > 3, "b", "c"))
    wild = pd.DataFrame(rng.normal(4, 1e3, (300, 4))).assign(text="a")
    weights = np.repeat([1.0, 0.0], [600, 300])
    weighted = fit(kind, pd.concat([table, wild]), np.r_[y, np.full(300, 10**15)], weights)
    expected = fit(kind, table, y)
    for rows in (table, wild):
        assert_allclose(outputs(weighted, rows), outputs(expected, rows), atol=1e-9)


@each(POINTWISE)
@pytest.mark.parametrize("weight", [1e-6, 1e30])
def test_tiny_or_huge_weights_learn_or_a_warning_names_the_parameter(kind, weight):
    X, y = subjects.problem()
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        fitted = fit(kind, X, y, np.full(len(y), weight), n_estimators=30)
    named = any(f"{name}=" in str(it.message) for it in caught for name in make(kind).get_params())
    assert named or np.corrcoef(outputs(fitted, X), y)[0, 1] > 0.7


@each(POINTWISE)
def test_one_heavy_row_does_not_hide_the_rest(kind):
    y, weights = np.tile([-1, 1], 500), np.r_[1e6, np.ones(999)]
    # So rare a class has almost no curvature, which min_child_weight would refuse with a warning.
    free = taken_by(kind, min_child_weight=0)
    fitted = fit(kind, y[:, None], y, weights, n_estimators=200, **free)
    assert_allclose(fitted.predict(y[:, None]), y, atol=0.01)


@without_warnings
def test_one_stump_is_enough_beside_a_heavy_row():
    y, weights = np.tile([-1.0, 1.0], 500), np.r_[1e6, np.ones(999)]
    stump = fit(XGBRegressor, y[:, None], y, weights, **ONE_EXACT_TREE, max_depth=1)
    assert_allclose(stump.predict(y[:, None]), y, atol=1e-9)


@without_warnings
@pytest.mark.parametrize("n_classes", [0, 2, 3])
def test_a_weight_of_k_is_k_copies_of_the_row(problem, n_classes):
    X, y = problem(n_classes, missing=0.1)
    copies = np.random.default_rng(0).integers(0, 4, len(y))
    wild_X, wild_y = X.copy(), y.copy()
    wild_X[copies == 0], wild_y[copies == 0] = 7.5, 99 if n_classes else 1e300
    kind = XGBClassifier if n_classes else XGBRegressor
    weighted = kind(n_estimators=5, max_depth=3).fit(wild_X, wild_y, copies)
    repeated = kind(n_estimators=5, max_depth=3).fit(X.repeat(copies, axis=0), y.repeat(copies))
    assert_allclose(weighted.model_.predict(X), repeated.model_.predict(X), atol=1e-7)


@without_warnings
@pytest.mark.parametrize("weight", [1e-12, 1e30])
def test_the_unit_of_the_weights_does_not_matter_without_penalties(problem, weight):
    X, y = problem()
    free = {"n_estimators": 8, "reg_lambda": 0, "min_child_weight": 0, "max_depth": 3}
    expected = fit(XGBRegressor, X, y, **free).predict(X)
    assert_allclose(fit(XGBRegressor, X, y, weight, **free).predict(X), expected)
