"""The solvers of the smooth members against scikit-learn and NumPy, and their place in a blend."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.special import expit, softmax
from sklearn.linear_model import LogisticRegression, PoissonRegressor, Ridge

from boostcore import BoostClassifier, BoostRegressor
from boostcore.callback import TrainingCallback
from boostcore.engine.base.matrix import Matrix
from boostcore.engine.smooth.descent import Descent
from boostcore.engine.smooth.products import SparseRows
from boostcore.learners.auto import learner
from boostcore.learners.auto.folds import Fold, hold_out
from boostcore.learners.auto.losses import REGRESSION_LOSSES, log_loss
from boostcore.learners.auto.scheduler import LEAST_FORECAST, forecast
from boostcore.learners.auto.settings import AutoSettings
from boostcore.learners.auto.smooth import members, ridge
from boostcore.learners.auto.smooth.problem import MULTINOMIAL, Problem
from boostcore.learners.side_by_side import Job, finish
from boostcore.objectives.base import Targets
from tests.records import to_bytes


def sparse_rows(dense):
    rows = sparse.csr_array(dense)
    return SparseRows(rows.indptr, rows.indices, rows.data, dense.shape[1])


@given(st.integers(1, 30), st.integers(1, 20), st.integers(1, 19), st.integers(0, 99))
def test_sparse_products_are_those_of_numpy(n_rows, n_columns, width, seed):
    rng = np.random.default_rng(seed)
    design = rng.integers(-9, 9, (n_rows, n_columns)) * (rng.random((n_rows, n_columns)) < 0.4) / 4
    right, left = rng.normal(size=(n_columns, width)), rng.normal(size=(n_rows, width))
    assert_allclose(sparse_rows(design).times(right), design @ right, atol=1e-12)
    assert_allclose(sparse_rows(design).transposed_times(left), design.T @ left, atol=1e-12)


@pytest.mark.parametrize("kind", ["squared_error", "poisson", 2, 3])
def test_ridge_is_that_of_scikit_learn_in_every_fold(kind, monkeypatch):
    monkeypatch.setattr(ridge, "ITERATIONS", 60)
    rng = np.random.default_rng(0)
    X, weights = rng.integers(-8, 9, (300, 5)) / 8, rng.uniform(0.5, 1.5, 300)
    y = rng.poisson(np.exp(X[:, 0] - X[:, 1] / 2))
    if isinstance(kind, str):
        targets, loss = Targets(y * 1.0, weights), REGRESSION_LOSSES[kind]
    else:
        targets, loss = Targets(y.clip(max=kind - 1), weights, np.arange(kind)), log_loss
    rows, y = Fold.of(Matrix(X), np.zeros(5, np.int32), targets), targets.values
    problem = Problem(rows, hold_out(rows, None, 0, 3), AutoSettings(loss), refits=True)
    (fit,) = finish(
        [Job(lambda _: ridge.fit_ridge(problem, [sparse_rows(X)], np.ones(5), [20]))], 1
    )

    def oracle(own):
        shares = np.bincount(y.astype(int), weights) / weights.sum()
        if kind == "squared_error":
            made = Ridge(20)
        elif kind == "poisson":
            made = PoissonRegressor(alpha=20 * np.average(y, weights=weights) / weights[own].sum())
        else:
            made = LogisticRegression(C=1 / (20 * (1 - (shares**2).sum()) / max(kind - 1, 2)))
        made.set_params(tol=1e-10).fit(X[own], y[own], weights[own])
        return made.predict(X) if isinstance(kind, str) else made.predict_proba(X)[:, -1]

    def response(learnt):
        scores = problem.intercept + problem.unit * learnt
        links = {"poisson": np.exp, 2: expit, 3: lambda it: softmax(it, axis=1)}
        return links.get(kind, np.asarray)(scores)[:, -1]

    assert_allclose(response(X @ fit.coefficients + fit.constant), oracle(slice(None)), atol=1e-4)
    expected = np.concatenate([oracle(training)[held] for training, held in problem.splits])
    assert_allclose(response(fit.held_out), expected, atol=1e-4)


def network(width, rates, n_rows=40, batch=40):
    """Three classes and two terms of four knots. Each weight moves by its own gradient alone."""
    rng = np.random.default_rng(0)
    places = (rng.uniform(0, 3, (n_rows, 2)).round(1) + np.array([0, 4])).astype(np.float32)
    y, offsets = rng.integers(3, size=n_rows) * 1.0, rng.normal(size=(n_rows, 3))
    rows = places, y, rng.uniform(1, 2, n_rows), offsets
    zeros = np.zeros(8, np.float32)
    weights = rng.normal(0, 0.5, (12, width)).astype(np.float32)
    weights[9:, -3:] = 0
    prior = np.array([0, 4, 8]), zeros, np.ones((2, 8), np.float32), zeros
    made = Descent((MULTINOMIAL, 0.0), rows, prior, weights, rates, 0.0, batch)
    return made, rows, weights.astype(np.float64)


def reference(places, weights):
    hats = (1 - np.abs(places[:, :, None] - np.arange(8))).clip(min=0).sum(axis=1)
    sums = hats @ weights[:8] + weights[8]
    return sums[:, -3:] + np.sin(sums[:, :-3]) @ weights[9:, :-3].T


@pytest.mark.parametrize("width", [16, 32, 48, 64, 80, 144])
def test_a_network_predicts_as_numpy_does(width):
    made, (places, *_), weights = network(width, [0] * 5, n_rows=150)
    assert_allclose(made.predict(np.arange(150), 1), reference(places, weights), atol=1e-4)


@pytest.mark.parametrize(("width", "n_rows"), [(16, 40), (32, 1), (48, 64), (80, 150)])
def test_a_networks_step_follows_the_gradient_of_its_loss(width, n_rows):
    made, (places, y, row_weights, offsets), weights = network(width, [0.1] * 5, n_rows, n_rows)

    def loss(own):
        shares = softmax(reference(places, own) + offsets, axis=1)
        return -(row_weights * np.log(shares[np.arange(n_rows), y.astype(int)])).sum()

    nudges = 1e-6 * np.eye(weights.size).reshape(-1, *weights.shape)
    gradient = np.reshape([loss(weights + it) - loss(weights - it) for it in nudges], weights.shape)
    made.train(np.arange(n_rows), 1.0, 1)
    for part in np.s_[:8, :-3], np.s_[:8, -3:], np.s_[8, :-3], np.s_[8, -3:], np.s_[9:, :-3]:
        expected = -0.1 * gradient[part] / np.sqrt(np.mean(gradient[part] ** 2))
        assert_allclose((made.averages - weights)[part], expected, atol=1e-4)


@pytest.mark.parametrize("threads", [2, 3, 8])
def test_a_network_has_the_same_bits_on_any_number_of_threads(threads):
    results = []
    for count in (1, threads):
        made, *_ = network(80, [0.1] * 5, n_rows=5000, batch=1000)
        made.train(np.arange(5000)[::-1].copy(), 1.0, count)
        results.append((made.averages.tobytes(), made.predict(np.arange(5000), count).tobytes()))
    assert results[0] == results[1]


def slanted(n_rows, seed=0):
    """A smooth function along slants, which trees can only follow in steps."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_rows, 8))
    truth = np.sin(X[:, :4].sum(axis=1) / 2) * 2 + X[:, 4] * X[:, 5] + X[:, 6:].sum(axis=1)
    return X, truth, truth + rng.normal(0, 0.5, n_rows)


def error(fitted):
    X, truth, _ = slanted(2000, seed=1)
    return np.sqrt(np.mean((fitted.predict(X) - truth) ** 2))


@pytest.mark.parametrize("loss", ["squared_error", "absolute_error"])
def test_smooth_members_beat_trees_on_a_smooth_target(loss):
    X, _, y = slanted(800)
    fitted, trees = (
        BoostRegressor(loss=loss, n_shapes=2, smooth_members=it, n_jobs=1).fit(X, y)
        for it in (None, False)
    )
    assert error(fitted) < 0.85 * error(trees) and not trees.chosen_["smooth_members"]
    weights = [it["weight"] for key in ("shapes", "smooth_members") for it in fitted.chosen_[key]]
    assert sum(weights) == pytest.approx(1)


@pytest.mark.parametrize("n_classes", [2, 3])
def test_the_model_is_the_blend_that_was_judged(n_classes):
    (X, _, y), (X_val, _, y_val) = slanted(600), slanted(500, seed=1)
    y, y_val = (np.digitize(it, [0, 1.5][: n_classes - 1]) for it in (y, y_val))
    fitted = BoostClassifier(n_shapes=1, n_jobs=1).fit(X, y, X_val=X_val, y_val=y_val)
    assert any(it["weight"] for it in fitted.chosen_["smooth_members"])
    loss = -np.log(fitted.predict_proba(X_val)[np.arange(500), y_val]).mean()
    assert loss == pytest.approx(fitted.chosen_["held_out_loss"], rel=1e-4)


def test_constraints_hold_beside_smooth_members():
    X, _, y = slanted(600)
    fitted = BoostRegressor(monotone_constraints=[0] * 7 + [1], n_shapes=2, n_jobs=1).fit(X, y)
    assert any(it["weight"] for it in fitted.chosen_["smooth_members"])
    grid = X[:20].repeat(50, axis=0)
    grid[:, 7] = np.tile(np.linspace(-4, 4, 50), 20)
    assert (np.diff(fitted.predict(grid).reshape(20, 50)) >= 0).all()
    groups = [[0, 1, 2, 3], [4, 5, 6, 7]]
    model = BoostRegressor(interaction_constraints=groups, n_shapes=2, n_jobs=1).fit(X, y).model_
    assert_allclose(model.shap_interaction_values(X[:3])[:, :4, 4:], 0, atol=1e-9)


def test_a_forecast_is_the_limit_of_a_curve_that_falls_as_a_power():
    assert forecast(*(0.3 + 2 / np.sqrt([25, 50, 100]))) == pytest.approx(0.3)
    assert forecast(0.9, 0.8, 0.6) == -np.inf and forecast(0.5, 0.4, 0.41) == 0.41


@pytest.fixture
def all_are_large(monkeypatch):
    monkeypatch.setattr(learner, "LARGE_ROWS", 0)
    monkeypatch.setattr(members, "STRAIGHT_ROWS", 0)


def test_trees_that_cannot_catch_up_with_the_members_give_up(request):
    X, _, y = slanted(3000)
    patient = BoostRegressor(n_shapes=2, n_folds=2, n_jobs=1).fit(X, y)
    request.getfixturevalue("all_are_large")
    raced, again = (BoostRegressor(n_shapes=2, n_folds=2, n_jobs=it).fit(X, y) for it in (1, 3))
    lengths = [len(it.evals_result()["held_out"]["squared_error"]) for it in (raced, patient)]
    assert lengths[0] == LEAST_FORECAST < lengths[1] and error(raced) < 1.05 * error(patient)
    assert to_bytes(raced.model_) == to_bytes(again.model_)


@pytest.mark.usefixtures("all_are_large")
def test_no_shape_follows_a_hopeless_scout_whether_or_not_it_is_watched():
    X, _, y = slanted(3000)
    plain, watched = (
        BoostRegressor(n_shapes=3, n_folds=2, n_jobs=2, callbacks=it).fit(X, y)
        for it in (None, [TrainingCallback()])
    )
    assert [it["name"] for it in plain.chosen_["shapes"]] == ["medium"]
    assert to_bytes(plain.model_) == to_bytes(watched.model_)


@pytest.mark.usefixtures("all_are_large")
def test_trees_that_will_win_in_the_end_go_on():
    X = np.random.default_rng(0).random((3000, 3))
    y = (np.floor(X[:, 0] * 7) + np.floor(X[:, 1] * 5)) % 2
    fitted, trees = (
        BoostRegressor(n_shapes=2, n_folds=2, smooth_members=it, n_jobs=1).fit(X, y)
        for it in (None, False)
    )
    assert_array_equal(*(it.evals_result()["held_out"]["squared_error"] for it in (fitted, trees)))
