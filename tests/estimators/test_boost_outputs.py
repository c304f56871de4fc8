"""Offsets, several quantiles or targets, out-of-fold predictions, and intervals."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit, softmax
from scipy.stats import norm

from bench.defaults.intervals import NOISES, uneven_table
from boostcore import BoostClassifier, BoostRegressor

QUICK = {"n_shapes": 2, "n_jobs": 1}


def table(n_rows=1000, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_rows, 3))
    return X, 2 * X[:, 0] + rng.normal(size=n_rows), rng


def test_an_exposure_gives_a_rate():
    X, _, rng = table(3000)
    rates, exposures = np.exp(0.5 * X[:, 0]), rng.uniform(0.1, 10, 3000)
    claims, offsets = rng.poisson(rates * exposures), np.log(exposures)
    fitted = BoostRegressor(loss="poisson", **QUICK).fit(X, claims, base_margin=offsets)
    learnt = fitted.predict(X, base_margin=np.zeros(3000))
    assert np.median(np.abs(learnt / rates - 1)) < 0.04
    assert_allclose(fitted.predict(X, base_margin=offsets), learnt * exposures)
    assert_allclose((learnt * exposures).sum(), claims.sum())
    low, high = fitted.predict_interval(X, base_margin=offsets).T
    assert 0.85 < np.mean((low <= claims) & (claims <= high)) < 0.97
    with pytest.raises(ValueError, match="needs base_margin"):
        fitted.predict(X)


def test_an_offset_is_the_same_as_subtracting_it_from_the_target():
    _, y, rng = table()
    shops = rng.integers(80, size=1000)
    X = pd.DataFrame({"x": table()[0][:, 0], "shop": pd.Categorical(shops)})
    y, offsets = y + 2 * rng.normal(size=80)[shops], rng.normal(500, 100, 1000)
    fitted = BoostRegressor(smooth_members=False, **QUICK).fit(X, y + offsets, base_margin=offsets)
    expected = BoostRegressor(smooth_members=False, **QUICK).fit(X, y).predict(X)
    assert np.std(fitted.predict(X, base_margin=offsets) - offsets - expected) < 0.25


@pytest.mark.parametrize("n_classes", [2, 3])
def test_a_classifier_adds_to_the_scores_of_another_model(n_classes):
    X, _, rng = table(3000)
    offsets = rng.normal(0, 1.5, (3000, n_classes))
    truth = softmax(offsets + X[:, :n_classes], axis=1)
    y = (truth.cumsum(axis=1) < rng.random((3000, 1))).sum(axis=1)
    offsets = offsets if n_classes > 2 else offsets[:, 1] - offsets[:, 0]
    fitted = BoostClassifier(**QUICK).fit(X, y, base_margin=offsets)
    assert np.abs(fitted.predict_proba(X, base_margin=offsets) - truth).mean() < 0.04
    with pytest.raises(ValueError, match="takes no base_margin"):
        BoostClassifier(n_estimators=2).fit(X, y).predict(X, base_margin=offsets)


def test_quantiles_are_right_and_never_cross():
    levels, (X, y, _) = [0.1, 0.5, 0.52, 0.9], table(2000)
    fitted = BoostRegressor(loss="quantile", quantile=levels, **QUICK).fit(X, y)
    X = table(seed=1)[0]
    found = pickle.loads(pickle.dumps(fitted)).predict(X)
    assert fitted.score(X, table(seed=1)[1]) == pytest.approx(1 - 5**-0.5, abs=0.04)
    assert (np.diff(found) >= 0).all() and len(fitted.chosen_["outputs"]) == 4
    assert np.median(np.abs(found - 2 * X[:, :1] - norm.ppf(levels)), axis=0).max() < 0.2


def test_several_targets_are_as_their_own_fits():
    X, y, rng = table(400)
    X = pd.DataFrame(X).assign(day=pd.to_datetime(rng.integers(18_000, 19_000, 400), unit="D"))
    X.columns = ["a", "b", "c", "day"]
    Y = pd.DataFrame({"y": y, "z": X["day"].dt.day_of_week + rng.normal(0, 0.1 + 2 * (X["b"] > 0))})
    X["note"] = [f"{'hot' if it > 0 else 'cold'} day {at}" for at, it in enumerate(X["c"])]
    X, Y = X.drop(columns="c"), Y.add(3.0 * (X["c"] > 0), axis=0)
    fitted = BoostRegressor(**QUICK).fit(X, Y)
    assert all("words(note)" in it["extracted_features"] for it in fitted.chosen_["outputs"])
    for column, name in enumerate(Y):
        alone = BoostRegressor(**QUICK).fit(X, Y[name])
        assert_allclose(fitted.predict(X)[:, column], alone.predict(X), atol=1e-9)
        assert_allclose(fitted.predict_interval(X)[:, column], alone.predict_interval(X), atol=1e-9)


@pytest.mark.parametrize(
    ("parameters", "n_targets", "message"),
    [
        ({"quantile": [0.1, 0.9]}, 1, "needs loss='quantile'"),
        ({"loss": "quantile", "quantile": [0.9, 0.1]}, 1, "ascending"),
        ({"loss": "quantile", "quantile": [0.1, 0.9]}, 2, "not both"),
        ({"n_folds": 3, "validation_share": 0.1}, 1, "leave out validation_share"),
    ],
)
def test_what_cannot_go_together_is_refused(parameters, n_targets, message):
    X = table(50)[0]
    with pytest.raises(ValueError, match=message):
        BoostRegressor(**parameters).fit(X, X[:, :n_targets].squeeze())


def test_out_of_fold_predictions_err_as_new_rows_do():
    X, y, rng = table(600)
    rows = rng.permutation(np.arange(600).repeat(2))  # A copy must not give its twin away.
    weights = np.append(np.zeros(5), np.ones(1195))
    fitted = BoostRegressor(n_folds=4, **QUICK).fit(X[rows], y[rows], weights)
    assert fitted.chosen_["n_folds"] == 4
    assert np.std(fitted.oof_prediction_ - y[rows]) == pytest.approx(
        np.std(y - 2 * X[:, 0]), abs=0.05
    )
    assert_array_equal(fitted.oof_prediction_[:5], fitted.predict(X[rows[:5]]))
    assert not hasattr(fitted.set_params(n_folds=None).fit(X, y), "oof_prediction_")


def test_out_of_fold_probabilities_keep_groups_apart():
    rng = np.random.default_rng(0)
    groups = np.arange(100).repeat(8)
    X, y = rng.normal(size=(100, 4))[groups] + rng.normal(0, 0.01, (800, 4)), groups % 2
    leaky, honest = (
        BoostClassifier(n_folds=5, **QUICK).fit(X, y, groups=it).oof_prediction_
        for it in (None, groups)
    )
    assert_allclose(honest.sum(axis=1), 1)
    assert np.mean(honest.argmax(axis=1) == y) < 0.7 and np.mean(leaky.argmax(axis=1) == y) > 0.9


def test_out_of_fold_probabilities_include_the_offsets():
    X, _, rng = table(600)
    offsets = rng.normal(0, 3, 600)
    y = rng.random(600) < expit(offsets)
    fitted = BoostClassifier(n_folds=3, **QUICK).fit(X, y, base_margin=offsets)
    assert np.abs(fitted.oof_prediction_[:, 1] - expit(offsets)).mean() < 0.04


@pytest.mark.parametrize("name", NOISES)
def test_intervals_cover_every_segment(name):
    data, segments = uneven_table(NOISES[name], 3000)
    fitted = pickle.loads(pickle.dumps(BoostRegressor(**QUICK).fit(data.X_train, data.y_train)))
    X, y, segments = data.X_test[:8000], data.y_test[:8000], segments[:8000]
    low, high = fitted.predict_interval(X).T
    shares = np.bincount(segments, (low <= y) & (y <= high)) / np.bincount(segments)
    assert shares.min() > 0.83 and shares.max() < 0.96


def test_intervals_of_a_skewed_target_are_lopsided():
    X, _, rng = table(6000)
    y = X[:, 0] + rng.exponential(size=6000)
    fitted = BoostRegressor(**QUICK).fit(X[:3000], y[:3000])
    ends = fitted.predict_interval(X[3000:]) - X[3000:, :1]
    assert_allclose(np.median(ends, axis=0), -np.log([0.95, 0.05]), atol=0.25)
