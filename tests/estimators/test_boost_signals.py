"""The Boost estimators keep the signal of many levels and classes, and of skewed amounts."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import optimize, special

from boostcore import BoostClassifier, BoostRegressor

ONE = {"n_shapes": 1, "n_jobs": 1}


@pytest.mark.parametrize(("n_levels", "n_classes"), [(100, 11), (600, 30)])
def test_a_column_of_many_levels_tells_every_class(n_levels, n_classes):
    rng = np.random.default_rng(0)
    level = rng.integers(n_levels, size=4500)
    X, y = pd.DataFrame({"item": pd.Categorical(level), "x": rng.random(4500)}), level % n_classes
    fitted = BoostClassifier(n_estimators=40, combine_columns=False, **ONE).fit(X[:4000], y[:4000])
    assert fitted.score(X[4000:], y[4000:]) > 0.97


def test_held_out_rows_choose_the_columns_of_many_levels_to_split_on():
    rng = np.random.default_rng(0)
    store, clerk = rng.integers(60, size=6000), rng.integers(700, size=6000)
    x, errors = rng.normal(size=6000), rng.normal(0, 0.3, 6000)
    X = pd.DataFrame({"clerk": pd.Categorical(clerk), "store": pd.Categorical(store), "x": x})
    y = rng.normal(size=60)[store] * x + errors
    fitted = BoostRegressor(combine_columns=False, **ONE).fit(X[:5000], y[:5000])
    assert fitted.chosen_["split_on_many_levels"] == ["store"]
    assert np.std(fitted.predict(X[5000:]) - y[5000:]) < 0.42
    flat = BoostRegressor(combine_columns=False, **ONE).fit(X[:5000], (x + errors)[:5000])
    assert flat.chosen_["split_on_many_levels"] == []


def test_levels_past_those_that_trees_can_split_on_keep_their_signal():
    rng = np.random.default_rng(0)
    level, effects = rng.permutation(np.arange(70_000).repeat(3)), rng.normal(size=70_000)
    y = effects[level] + rng.normal(0, 0.1, len(level))
    regressor = BoostRegressor(n_estimators=10, categorical_features=[0], **ONE)
    model = regressor.fit(level[:, None], y).model_
    every = np.arange(70_000)[:, None]
    predictions = pickle.loads(pickle.dumps(model)).predict(every)
    for part in (slice(4000), slice(65_500, None)):
        assert np.corrcoef(predictions[part], effects[part])[0, 1] > 0.98
    assert_array_equal(model.predict([[70_000], [np.nan]]), model.predict([[-1], [-1]]))


@pytest.mark.parametrize("loss", ["gamma", "tweedie", "poisson"])
@pytest.mark.parametrize("seed", range(3))
def test_skewed_amounts_with_uneven_weights_stay_in_range_and_add_up(loss, seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(1200, 3))
    y, weights = rng.lognormal(X[:, 0], 2.5), rng.lognormal(0, 2.5, 1200)
    y *= (rng.random(1200) < 0.2) | (loss == "gamma")
    fitted = BoostRegressor(loss=loss, n_shapes=2, n_jobs=1).fit(X, y, weights)
    assert fitted.predict(rng.normal(size=(3000, 3))).max() < 10 * y.max()
    assert fitted.predict(X) @ weights == pytest.approx(y @ weights, rel=1e-5)


@pytest.mark.parametrize("zeros", [0, 0.1])
def test_a_ratio_has_no_jump_where_its_denominator_is_zero(zeros):
    rng = np.random.default_rng(0)
    X = rng.uniform(0, 5, (2000, 2)) * np.c_[np.ones(2000), rng.random(2000) >= zeros]
    fitted = BoostRegressor(**ONE).fit(X, np.arctan2(X[:, 0], X[:, 1]))
    assert "f0 / f1" in fitted.chosen_["derived_features"]
    assert_allclose(fitted.predict([[3, 0], [3, 1e-9], [3, -1e-9]]), np.pi / 2, atol=0.05)


def test_huber_minimises_hubers_loss():
    y = np.random.default_rng(0).lognormal(size=3000)
    delta = np.median(np.abs(y - np.median(y)))
    best = optimize.minimize_scalar(lambda it: special.huber(delta, y - it).sum(), (0, 3)).x
    regressor = BoostRegressor(loss="huber", n_estimators=100, learning_rate=0.3, **ONE)
    regressor.fit(np.c_[np.arange(6000) // 3000], np.r_[y, 2 * np.median(y) - y])
    assert regressor.predict([[0]])[0] == pytest.approx(best, abs=1e-3)
