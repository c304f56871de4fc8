"""The exact and approximate split finders and parallel trees, as a user of XGBoost meets them."""

import pickle

import numpy as np
import pytest
import xgboost
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from sklearn.datasets import make_moons
from sklearn.model_selection import train_test_split

import boostcore
from boostcore.common.handle import record_of
from tests.data.partitioned_tables import without_form

TASKS = pytest.mark.parametrize("n_classes", [0, 2, 3])
METHODS = pytest.mark.parametrize(
    "method",
    [
        {"tree_method": "exact"},
        {"tree_method": "approx", "max_bin": 32},
        {"tree_method": "approx", "max_bin": 32, "proposal": "local"},
    ],
    ids=["exact", "global", "local"],
)


def make(n_classes=0, rows=1000, seed=0, missing=0.0):
    """Make a table without ties, with weights that keep gains from tying either."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(rows, 6)).astype(np.float32)
    y = np.sin(2 * X[:, 0]) + X[:, 1] * X[:, 2] + X[:, 3] + rng.normal(size=rows)
    X[rng.random(X.shape) < missing] = np.nan
    if n_classes:
        y = np.digitize(y, np.quantile(y, np.linspace(0, 1, n_classes + 1)[1:-1]))
    return X, y, rng.uniform(0.5, 2, rows)


def fit(library, n_classes, X, y, weights, **parameters):
    kind = library.XGBClassifier if n_classes else library.XGBRegressor
    own = {"n_estimators": 5, "max_depth": 4, "n_jobs": 1, "tree_method": "exact"}
    return kind(**own | parameters).fit(X, y, sample_weight=weights)


def follows_learnt_directions(model, X, X_train):
    """Tell which rows never lack a value at a split that saw none missing, where peers differ."""
    learnt = np.ones(len(X), bool)

    def descend(nodes, node, rows, seen):
        feature, left = node["feature"], node["left"]
        if feature < 0:
            return
        if not np.isnan(X_train[seen, feature]).any():
            learnt[rows & np.isnan(X[:, feature])] = False
        new, old = (
            np.where(np.isnan(values), node["missing_goes_left"] == 1, values <= node["threshold"])
            for values in (X[:, feature], X_train[:, feature])
        )
        descend(nodes, nodes[left], rows & new, seen & old)
        descend(nodes, nodes[left + 1], rows & ~new, seen & ~old)

    for nodes in np.split(record_of(model).trees.nodes, record_of(model).trees.starts[1:-1]):
        descend(nodes, nodes[0], np.ones(len(X), bool), np.ones(len(X_train), bool))
    assert learnt.mean() > 0.95
    return learnt


def assert_equals_xgboost(n_classes, training, held_out, **parameters):
    models = [fit(library, n_classes, *training, **parameters) for library in (boostcore, xgboost)]
    if not sparse.issparse(held_out):
        held_out = held_out[follows_learnt_directions(models[0].model_, held_out, training[0])]
    for X in (training[0], held_out):
        np.testing.assert_allclose(*(it.predict(X, output_margin=True) for it in models), atol=2e-5)
    return models


@pytest.mark.parametrize(
    ("parameters", "expected"),
    [({"max_depth": 3, "learning_rate": 0.1, "base_score": 0.5}, (0.96, 0.86)), ({}, (0.987, 0.9))],
)
def test_two_moons(parameters, expected):
    X, y = make_moons(n_samples=200, noise=0.25, random_state=3)
    X_train, X_test, y_train, y_test = train_test_split(X, y, stratify=y, random_state=4)
    classifier = boostcore.XGBClassifier(n_estimators=20, tree_method="exact", **parameters)
    classifier.fit(X_train, y_train)
    scores = classifier.score(X_train, y_train), classifier.score(X_test, y_test)
    assert scores == pytest.approx(expected, abs=5e-4)


@TASKS
@pytest.mark.parametrize("missing", [0, 0.2])
@pytest.mark.parametrize(
    "parameters",
    [{}, {"gamma": 4}, {"reg_alpha": 2}, {"min_child_weight": 10}, {"max_delta_step": 0.7}],
    ids=str,
)
def test_exact_trees_equal_xgboosts(n_classes, missing, parameters):
    held_out = make(seed=1, missing=missing)[0]
    assert_equals_xgboost(n_classes, make(n_classes, missing=missing), held_out, **parameters)


@settings(max_examples=15, derandomize=True, deadline=None, database=None)
@given(
    n_classes=st.sampled_from([0, 2, 3]),
    seed=st.integers(0, 999),
    max_depth=st.integers(1, 5),
    reg_lambda=st.floats(0.1, 10),
    reg_alpha=st.sampled_from([0, 0.5]),
    gamma=st.sampled_from([0, 2]),
)
def test_exact_trees_equal_xgboosts_under_any_mix(n_classes, seed, **parameters):
    training, held_out = make(n_classes, seed=seed, missing=0.3), make(seed=1000, missing=0.3)[0]
    assert_equals_xgboost(n_classes, training, held_out, **parameters)


def test_sparse_exact_trees_equal_xgboosts_when_zero_is_missing():
    (X, y, weights), held_out = make(missing=0.7), make(seed=1, missing=0.7)[0]
    X, held_out = (sparse.csr_matrix(np.nan_to_num(table)) for table in (X, held_out))
    assert_equals_xgboost(0, (X, y, weights), held_out, missing=0)


def test_exact_trees_take_categories_and_unlimited_depth():
    X, y, weights = make(rows=200)
    X[:, 0] = np.arange(200) % 9
    own = {"n_estimators": 1, "learning_rate": 1, "reg_lambda": 0, "min_child_weight": 0}
    tree = fit(boostcore, 0, X, y, weights, max_depth=0, feature_types=list("cqqqqq"), **own)
    np.testing.assert_allclose(tree.predict(X), y, atol=2e-3)  # less gains too little to split


@METHODS
def test_sparse_and_dense_input_give_the_same_bytes(method):
    X, y, weights = make(2, missing=0.8)
    X = np.nan_to_num(X)
    forms = X, sparse.csr_matrix(X), sparse.csc_array(X)
    assert (
        len({without_form(fit(boostcore, 2, it, y, weights, **method).model_) for it in forms}) == 1
    )


@METHODS
@pytest.mark.parametrize("n_classes", [0, 3])
def test_the_thread_count_changes_nothing(method, n_classes):
    training = make(n_classes, rows=20_000, missing=0.1)
    own = {"n_estimators": 2, "subsample": 0.8, "colsample_bynode": 0.7, "num_parallel_tree": 2}
    fits = [fit(boostcore, n_classes, *training, n_jobs=n, **own, **method) for n in (1, 2, 3)]
    assert len({pickle.dumps(fitted.model_) for fitted in fits}) == 1


@pytest.mark.parametrize("proposal", ["global", "local"])
def test_approx_is_as_accurate_as_xgboosts(proposal):
    training, (X, y, _) = make(rows=5000), make(rows=5000, seed=1)
    shared = {"tree_method": "approx", "max_bin": 32, "n_estimators": 40}
    ours = fit(boostcore, 0, *training, proposal=proposal, **shared)
    theirs = fit(xgboost, 0, *training, **shared)
    assert np.std(ours.predict(X) - y) < 1.02 * np.std(theirs.predict(X) - y)


@TASKS
def test_parallel_trees_equal_xgboosts(n_classes):
    training = make(n_classes)
    ours, theirs = assert_equals_xgboost(n_classes, training, make(seed=1)[0], num_parallel_tree=3)
    X = training[0]
    assert (ours.model_.n_rounds, ours.model_.n_trees) == (5, 15 * len(ours.intercept_))
    # The same rows share a leaf, though the two libraries may number leaves differently.
    for our_leaves, their_leaves in zip(ours.apply(X).T, theirs.apply(X).T, strict=True):
        assert len({*zip(our_leaves, their_leaves, strict=True)}) == len(set(our_leaves))
    margins = (it.predict(X, output_margin=True, iteration_range=(0, 2)) for it in (ours, theirs))
    np.testing.assert_allclose(*margins, atol=2e-5)


@pytest.mark.parametrize("draw", ["subsample", "colsample_bynode"])
def test_parallel_trees_draw_apart_and_average(draw):
    training, (X, y, _) = make(), make(seed=1)
    own = {"n_estimators": 1, "learning_rate": 1, "max_depth": 8, draw: 0.6}
    tree, forest = (fit(boostcore, 0, *training, num_parallel_tree=n, **own) for n in (1, 20))
    assert np.unique(forest.apply(X), axis=1).shape[1] == 20
    assert np.std(forest.predict(X) - y) < 0.95 * np.std(tree.predict(X) - y)
