"""The trees are LightGBM's own, and where rows are drawn at random, the loss is.

Rounding decides a tie of gains in LightGBM, so these tables and parameters have no ties.
"""

import lightgbm
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.metrics import mean_pinball_loss

import boostcore.lightgbm as ours

QUIET = {"verbose": -1, "num_threads": 1}
OBJECTIVES = {
    "regression": ({}, lambda signal: signal.astype(np.float32)),
    "binary": ({}, lambda signal: signal > 1),
    "multiclass": ({"num_class": 3}, lambda signal: np.digitize(signal, [0, 2])),
}


def table(n_rows=3000, seed=0):
    """Return continuous, whole, rare and categorical columns, some with gaps, and their signal."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(
        {
            "normal": rng.normal(size=n_rows),
            "whole": rng.integers(0, 30, n_rows) * 1.0,
            "positive": rng.exponential(size=n_rows),
            "rare": (rng.random(n_rows) < 0.02) * 1.0,
            "signed": rng.integers(-5, 5, n_rows) * 1.0,
            "many": pd.Categorical(rng.zipf(1.3, n_rows) % 25),
            "few": pd.Categorical(np.where(np.arange(n_rows) < 2, 3, rng.integers(0, 3, n_rows))),
        }
    )
    signal = X["normal"] + np.sin(X["whole"] / 3) + X["positive"] * X["signed"] / 5 + 2 * X["rare"]
    signal += np.cos(X["many"].astype(int)) + (X["few"] == 1) + rng.normal(size=n_rows)
    for name in ("normal", "positive", "signed"):
        X.loc[rng.random(n_rows) < 0.1, name] = np.nan
    return X, signal.to_numpy()


def train_both(params, X, y, rounds=8):
    return [it.train(params | QUIET, it.Dataset(X, y), rounds) for it in (ours, lightgbm)]


@pytest.mark.parametrize("objective", OBJECTIVES)
@pytest.mark.parametrize(
    "params",
    [
        {},
        {"lambda_l1": 1, "lambda_l2": 5},
        {"min_gain_to_split": 1},
        {"min_data_in_leaf": 1, "max_bin": 15},
        {"num_leaves": 50, "min_data_in_leaf": 15, "min_data_per_group": 20, "cat_smooth": 2.5},
        {"monotone_constraints": [1, 0, 0, 0, 0, 0, 0]},
        {"feature_contri": [0.5, 1, 1, 1, 1, 0.3, 1]},
    ],
    ids=lambda params: "-".join(params) or "defaults",
)
def test_the_trees_are_lightgbms(objective, params):
    (X, signal), (own, to_labels) = table(), OBJECTIVES[objective]
    mine, theirs = train_both({"objective": objective} | own | params, X, to_labels(signal))
    assert_allclose(mine.predict(X, raw_score=True), theirs.predict(X, raw_score=True), atol=1e-6)
    assert_array_equal(mine.feature_importance(), theirs.feature_importance())
    counts = [np.sort(it.trees_to_dataframe()["count"]) for it in (mine, theirs)]
    assert_array_equal(*counts)


@pytest.mark.parametrize("n_levels", [3, 30])
def test_unseen_and_missing_categories_go_with_the_rare_ones(n_levels):
    rng = np.random.default_rng(0)
    codes = np.where(rng.random(3000) < 0.7, 0, rng.integers(1, n_levels, 3000))
    y = ((codes == 0) + rng.normal(size=3000) / 10).astype(np.float32)
    boosters = train_both({"num_leaves": 2}, pd.DataFrame({"kind": pd.Categorical(codes)}), y)
    new = pd.DataFrame({"kind": pd.Categorical([0, 1, 99, None])})
    mine, theirs = (it.predict(new) for it in boosters)
    assert_allclose(mine, theirs, atol=1e-6)
    assert mine[0] - mine[2] > 0.4


@pytest.mark.parametrize(("alpha", "is_weighted"), [(0.05, False), (0.9, False), (0.95, True)])
def test_a_far_quantile_of_a_strong_signal_is_reached(alpha, is_weighted):
    rng = np.random.default_rng(0)
    X, noise = rng.uniform(size=(2000, 3)), rng.normal(size=2000) / 10
    y, truth = (10 * X[:, 0] + it for it in (noise, np.quantile(noise, alpha)))
    rows = ours.Dataset(X, y, weight=rng.integers(0, 3, 2000) if is_weighted else None)
    found = ours.train({"objective": "quantile", "alpha": alpha} | QUIET, rows).predict(X)
    assert mean_pinball_loss(y, found, alpha=alpha) < 2 * mean_pinball_loss(y, truth, alpha=alpha)


def test_full_trees_of_a_quantile_are_lightgbms():
    rng = np.random.default_rng(0)
    X = rng.integers(0, 40, (1000, 6)).astype(np.float64)
    y = (X[:, 0] / 8 + rng.normal(size=1000)).astype(np.float32)
    mine, theirs = train_both({"objective": "quantile", "num_leaves": 8}, X, y, rounds=30)
    assert_allclose(mine.predict(X), theirs.predict(X), atol=1e-5)


def test_the_trees_of_sparse_counts_are_lightgbms():
    rng = np.random.default_rng(0)
    X = sparse.csr_matrix(rng.poisson(np.geomspace(0.002, 0.3, 60), (3000, 60)).astype(np.float64))
    y = X @ rng.normal(size=60) + rng.logistic(size=3000) > 0
    mine, theirs = train_both({"objective": "binary"}, X, y)
    assert_allclose(mine.predict(X), theirs.predict(X), atol=1e-6)


@pytest.mark.parametrize(
    "params",
    [
        {"bagging_fraction": 0.6, "bagging_freq": 3},
        {"pos_bagging_fraction": 0.3, "bagging_freq": 1},
        {"data_sample_strategy": "goss", "learning_rate": 0.2},
        {"boosting": "dart", "drop_rate": 0.3},
        {"boosting": "dart", "xgboost_dart_mode": True, "uniform_drop": True, "max_drop": 2},
        {"boosting": "rf", "bagging_fraction": 0.6, "bagging_freq": 1},
    ],
    ids=lambda params: "-".join(params),
)
def test_sampled_trees_have_lightgbms_loss(params):
    (X, signal), (X_test, test_signal) = table(6000), table(6000, seed=1)
    losses = np.zeros(2)
    for seed in range(3):
        seeded = {"objective": "binary", "num_leaves": 12, "seed": seed} | params
        for place, booster in enumerate(train_both(seeded, X, signal > 1, 30)):
            chances = booster.predict(X_test)
            losses[place] -= np.log(np.where(test_signal > 1, chances, 1 - chances)).mean()
    assert losses[0] == pytest.approx(losses[1], rel=0.03)


def root_rows(params, n_rows=4000):
    X, signal = table(n_rows)
    booster = ours.train(params | QUIET, ours.Dataset(X, signal), 6)
    return [it["tree_structure"]["internal_count"] for it in booster.dump_model()["tree_info"]]


def test_a_sample_serves_bagging_freq_rounds():
    rows = root_rows({"bagging_fraction": 0.5, "bagging_freq": 3})
    assert rows == [rows[0]] * 3 + [rows[3]] * 3 and rows[0] != rows[3]
    assert_allclose(rows, 2000, rtol=0.06)


@pytest.mark.parametrize("n_rows", [4000, 70_000])
def test_one_side_sampling_begins_after_the_first_rounds(n_rows):
    rows = root_rows({"data_sample_strategy": "goss", "learning_rate": 0.5}, n_rows)
    assert rows[:2] == [n_rows] * 2
    assert_allclose(rows[2:], 0.3 * n_rows, rtol=0.06)
