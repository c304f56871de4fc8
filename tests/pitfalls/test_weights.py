"""Weights that other libraries mishandle, in every estimator that weighs rows."""

import warnings

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from tests.pitfalls.subjects import POINTWISE, each, fit, make, outputs, problem, taken_by


@each(POINTWISE)
def test_wild_rows_of_weight_zero_leave_no_trace_in_bins_levels_or_classes(kind):
    X, y = problem(rows=600)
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
    X, y = problem()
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
