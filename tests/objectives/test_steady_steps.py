"""Losses whose Newton steps overshoot, or whose hessians vanish, under the default parameters."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics import root_mean_squared_log_error

from boostcore import Dataset, XGBRegressor, train

RANDOM = np.random.default_rng(0)
X, X_NEW = RANDOM.normal(size=(2, 1000, 3))
Y, Y_NEW = (
    np.abs(10 + 2 * it[:, 0] + it[:, 1] + RANDOM.normal(size=1000) / 2) for it in (X, X_NEW)
)
SKEWED, WEIGHTS = RANDOM.lognormal(X[:, 0], 3), RANDOM.lognormal(0, 3, 1000)


@pytest.mark.parametrize(
    "parameters",
    [
        {"objective": "reg:gamma"},
        {"objective": "reg:gamma", "learning_rate": 1},
        {"objective": "reg:gamma", "multi_strategy": "multi_output_tree"},
        {"objective": "reg:tweedie", "tweedie_variance_power": 1},
        {"objective": "reg:tweedie", "tweedie_variance_power": 1.99},
    ],
    ids=str,
)
def test_skewed_amounts_under_uneven_weights_give_predictions_of_their_size(parameters):
    y = np.c_[SKEWED, SKEWED[::-1]] if "multi_strategy" in parameters else SKEWED
    fitted = XGBRegressor(**parameters).fit(X, y, WEIGHTS)
    assert fitted.predict(X_NEW).max() < 100 * y.max()
    assert_allclose(WEIGHTS @ fitted.predict(X), WEIGHTS @ y, rtol=0.2)


@pytest.mark.parametrize("scale", [3, 1e4])
def test_pseudo_huber_fits_targets_of_any_size(scale):
    fitted = XGBRegressor(objective="reg:pseudohubererror").fit(X, scale * Y)
    assert fitted.score(X_NEW, scale * Y_NEW) > 0.9


def test_pseudo_huber_fits_large_targets_among_many_zeros():
    y, y_new = 1e3 * Y * (X[:, 2] > 0.5), 1e3 * Y_NEW * (X_NEW[:, 2] > 0.5)
    assert XGBRegressor(objective="reg:pseudohubererror").fit(X, y).score(X_NEW, y_new) > 0.9


@pytest.mark.parametrize("scale", [3, 1e4])
def test_the_squared_log_error_does_as_well_as_squared_error_on_logarithms(scale):
    ours = XGBRegressor(objective="reg:squaredlogerror").fit(X, scale * Y).predict(X_NEW)
    by_hand = np.expm1(XGBRegressor().fit(X, np.log1p(scale * Y)).predict(X_NEW))
    found, wanted = (root_mean_squared_log_error(scale * Y_NEW, it) for it in (ours, by_hand))
    assert found < 1.15 * wanted


@pytest.mark.parametrize("objective", ["reg:gamma", "reg:pseudohubererror", "reg:squaredlogerror"])
def test_weights_stay_copies_and_training_can_be_continued(objective):
    parameters, counts = {"objective": objective, "max_depth": 2}, np.arange(200) % 3
    table, y = X[:200].round(1), 1e3 * Y[:200]
    rows, copies = Dataset(table, y, weight=counts), np.arange(200).repeat(counts)
    whole = train(parameters, rows, 6).predict(table)
    assert_allclose(train(parameters, Dataset(table[copies], y[copies]), 6).predict(table), whole)
    longer = train(parameters, rows, 3, xgb_model=train(parameters, rows, 3))
    assert_array_equal(longer.predict(table), whole)
