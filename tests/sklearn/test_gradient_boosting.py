import os
import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn import ensemble
from sklearn.base import clone, is_classifier
from sklearn.datasets import make_moons
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.linear_model import LogisticRegression, PoissonRegressor, Ridge
from sklearn.model_selection import train_test_split
from sklearn.neighbors import KNeighborsRegressor

import boostcore
from boostcore import GradientBoostingClassifier, GradientBoostingRegressor
from boostcore.common.handle import record_of
from tests.data.partitioned_tables import without_form
from tests.levels import capped_at

REGRESSION = ["squared_error", "absolute_error", "huber", "quantile"]
CASES = [*REGRESSION, "log_loss", "exponential", "multiclass"]
every_loss = pytest.mark.parametrize("case", CASES)


def make(case, library=boostcore, **parameters):
    kind = "Regressor" if case in REGRESSION else "Classifier"
    loss = "log_loss" if case == "multiclass" else case
    parameters = {"loss": loss, "n_estimators": 8, "random_state": 0, **parameters}
    return getattr(library, f"GradientBoosting{kind}")(**parameters)


def table(case, rows=500, seed=0):
    """Return tie-free features, a target that suits the loss, and weights."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(rows, 4)).astype(np.float32)
    y = X[:, 0] + np.sin(2 * X[:, 1]) * X[:, 2] + rng.normal(0, 0.5, rows)
    if case not in REGRESSION:
        y = np.digitize(y, [-0.5, 0.7] if case == "multiclass" else [0.2])
    return X, y, rng.uniform(0.5, 2, rows)


def raw(estimator, X):
    return estimator.decision_function(X) if is_classifier(estimator) else estimator.predict(X)


def state(estimator):
    return pickle.dumps(estimator.model_)


def fit_both(case, X, y, weights=None, **parameters):
    return [make(case, it, **parameters).fit(X, y, weights) for it in (boostcore, ensemble)]


def assert_alike(ours, theirs, X):
    np.testing.assert_allclose(raw(ours, X), raw(theirs, X), atol=1e-9)
    np.testing.assert_allclose(ours.train_score_, theirs.train_score_, rtol=1e-9)


@pytest.mark.parametrize("case", ["huber", "log_loss"])
def test_parameters_and_defaults_are_scikit_learns(case):
    ours, theirs = (type(make(case, it))().get_params() for it in (boostcore, ensemble))
    assert ours.keys() - theirs.keys() <= {"n_jobs", "tree_method", "max_bin", "criterion"}
    assert all(ours[name] == theirs[name] for name in theirs.keys() - {"criterion"})


def test_two_moons():
    X, y = make_moons(n_samples=200, noise=0.25, random_state=3)
    X_train, X_test, y_train, y_test = train_test_split(X, y, stratify=y, random_state=4)
    classifier = GradientBoostingClassifier(n_estimators=20).fit(X_train, y_train)
    assert round(classifier.score(X_train, y_train), 3) == 0.967
    assert classifier.score(X_test, y_test) == 0.88


def test_six_stumps_from_zero():
    X = np.arange(1, 11)[:, None]
    y = np.array([5.56, 5.70, 5.91, 6.40, 6.80, 7.05, 8.90, 8.70, 9.00, 9.05])
    stumps = GradientBoostingRegressor(init="zero", n_estimators=6, max_depth=1, learning_rate=1)
    expected = [5.63, 5.63, 5.8183, 6.5516, 6.8197, 6.8197, *[8.9502] * 4]
    np.testing.assert_allclose(stumps.fit(X, y).predict(X), expected, atol=5e-5)
    assert 10 * stumps.train_score_[-1] == pytest.approx(0.17218, abs=5e-6)
    assert stumps.init_ == "zero"


@every_loss
@pytest.mark.parametrize("weighted", [False, True])
def test_each_loss_matches_scikit_learn(case, weighted):
    # Gradients of two values can tie two splits, between which scikit-learn chooses at random.
    # With these rows and leaves this large, none do.
    (X, y, weights), (unseen, *_) = table(case, rows=1500, seed=2), table(case)
    ours, theirs = fit_both(case, X, y, weights if weighted else None, min_samples_leaf=40)
    assert_alike(ours, theirs, np.vstack([X, unseen]))
    np.testing.assert_allclose(ours.feature_importances_, theirs.feature_importances_, atol=1e-9)
    for name in ("predict", "predict_proba", "decision_function"):
        if hasattr(theirs, name):
            stages = [list(getattr(it, f"staged_{name}")(unseen)) for it in (ours, theirs)]
            assert np.shape(stages[0]) == np.shape(stages[1])
            np.testing.assert_allclose(*stages, atol=1e-9)
            last = getattr(ours, name)(unseen)
            np.testing.assert_array_equal(stages[0][-1].reshape(last.shape), last)
    leaves, their_leaves = ours.apply(X), theirs.apply(X)
    assert leaves.shape == their_leaves.shape
    pairs = set(
        zip(leaves[:, -1].T.flat[: len(X)], their_leaves[:, -1].T.flat[: len(X)], strict=True)
    )
    assert len(pairs) == len({ours for ours, _ in pairs}) == len({theirs for _, theirs in pairs})
    for name in ("n_estimators_", "n_trees_per_iteration_", "max_features_", "n_features_in_"):
        assert getattr(ours, name) == getattr(theirs, name)
    assert ours.estimators_.shape == theirs.estimators_.shape
    start = "constant_" if case in REGRESSION else "class_prior_"
    np.testing.assert_allclose(getattr(ours.init_, start), getattr(theirs.init_, start))


@pytest.mark.parametrize(
    "parameters",
    [
        {"max_depth": None, "max_leaf_nodes": 9},
        {"min_samples_split": 0.3},
        {"min_samples_leaf": 0.1},
        {"min_weight_fraction_leaf": 0.15},
        {"min_impurity_decrease": 0.02},
        {"ccp_alpha": 0.02},
        {"alpha": 0.6, "learning_rate": 0.7},
    ],
)
def test_parameters_mean_what_they_do_in_scikit_learn(parameters):
    X, y, weights = table("huber")
    # Older releases default to a criterion whose decrease is not divided by the total weight.
    if ensemble.GradientBoostingRegressor().criterion == "friedman_mse":
        parameters = parameters | {"criterion": "squared_error"}
    assert_alike(*fit_both("huber", X, y, weights, **parameters), X)


@pytest.mark.parametrize("case", ["squared_error", "huber", "log_loss"])
def test_early_stopping_matches_scikit_learn(case):
    X, y, weights = table(case)
    parameters = {"n_estimators": 200, "n_iter_no_change": 3, "tol": 0.003, "min_samples_leaf": 15}
    ours, theirs = fit_both(case, X, y, weights, validation_fraction=0.2, **parameters)
    assert ours.n_estimators_ == theirs.n_estimators_ == ours.model_.n_rounds < 200
    assert_alike(ours, theirs, X)


@pytest.mark.parametrize(
    ("case", "init"),
    [
        ("multiclass", "zero"),
        ("huber", DummyRegressor(strategy="constant", constant=2.0)),
        ("multiclass", DummyClassifier(strategy="prior")),
        ("squared_error", Ridge()),
        ("log_loss", LogisticRegression()),
        ("exponential", LogisticRegression()),
        ("multiclass", LogisticRegression()),
        ("squared_error", make("huber", n_estimators=3)),
        ("multiclass", make("multiclass", n_estimators=3)),
    ],
)
def test_init_matches_scikit_learn_and_is_part_of_the_model(case, init, tmp_path):
    X, y, weights = table(case)
    ours, theirs = fit_both(case, X, y, weights, init=clone(init, safe=False), min_samples_leaf=15)
    ours.model_.save(tmp_path / "model")
    scores = boostcore.load(tmp_path / "model").predict(X, raw=True)
    if case == "multiclass":  # scikit-learn centres each row's start, which no probability notices
        scores -= (scores - raw(theirs, X)).mean(axis=1, keepdims=True)
    np.testing.assert_allclose(scores, raw(theirs, X), atol=1e-5)
    np.testing.assert_allclose(ours.feature_importances_, theirs.feature_importances_, atol=1e-5)
    assert len(list(ours.staged_predict(X))) == ours.apply(X).shape[1] == len(ours.estimators_) == 8


def test_an_init_that_no_model_can_hold_is_refused():
    X, y, weights = table("huber")
    for init in (KNeighborsRegressor(), PoissonRegressor()):
        with pytest.raises(ValueError, match="cannot be part of a boostcore model"):
            make("huber", init=init).fit(X, abs(y))
    with pytest.raises(ValueError, match="does not support sample weights"):
        make("huber", init=KNeighborsRegressor()).fit(X, y, weights)


def test_single_trees_add_up_and_inner_nodes_are_means():
    X, y, weights = table("absolute_error")
    regressor = make("absolute_error").fit(X, y, weights)
    parts = [tree.predict(X) for tree in regressor.estimators_[:, 0]]
    np.testing.assert_allclose(regressor.init_.predict(X) + sum(parts), regressor.predict(X))
    trees = record_of(regressor.model_).trees
    roots = trees.values[trees.starts[:-1], 0]
    np.testing.assert_allclose(roots, np.average(parts, axis=1, weights=weights), atol=1e-12)


def test_a_monitor_sees_the_bags_that_the_scores_describe():
    X, y, weights = table("squared_error")
    seen = []

    def monitor(number, estimator, state):
        np.testing.assert_array_equal(estimator.predict(X), state["raw_predictions"][:, 0])
        seen.append((state["sample_mask"], (estimator.predict(X) - y) ** 2))
        return number == 4

    regressor = make("squared_error", subsample=0.3).fit(X, y, weights, monitor)
    assert regressor.n_estimators_ == len({bag.tobytes() for bag, _ in seen}) == 5
    assert {bag.sum() for bag, _ in seen} == {150}
    inside = [np.average(errors, weights=weights * bag) for bag, errors in seen]
    outside = [np.average(errors, weights=weights * ~bag) for bag, errors in seen]
    first = np.average((y - np.average(y, weights=weights)) ** 2, weights=weights * ~seen[0][0])
    np.testing.assert_allclose(regressor.train_score_, inside)
    np.testing.assert_allclose(regressor.oob_scores_, outside)
    np.testing.assert_allclose(regressor.oob_improvement_, -np.diff([first, *outside]))
    assert regressor.oob_score_ == regressor.oob_scores_[-1]
    assert not hasattr(regressor.set_params(subsample=1).fit(X, y), "oob_score_")


def test_a_failing_monitor_leaves_the_estimator_as_it_was():
    X, y, _ = table("huber")
    for regressor in (make("huber"), make("huber", warm_start=True).fit(X, y)):
        before = pickle.dumps(regressor.set_params(n_estimators=12))
        with pytest.raises(ZeroDivisionError):
            regressor.fit(X, y, monitor=lambda number, *_: 1 / (10 - number) < 0)
        assert pickle.dumps(regressor) == before


@pytest.mark.parametrize("verbose", [True, 2])
def test_verbose_prints_scikit_learns_table(verbose, capsys):
    X, y, _ = table("huber")
    tables = []
    for library in (boostcore, ensemble):
        make("huber", library, n_estimators=31, max_depth=1, verbose=verbose).fit(X, y)
        tables.append([line[:27] for line in capsys.readouterr().out.splitlines()])
    assert tables[0] == tables[1] and len(tables[0]) > 12


@every_loss
@pytest.mark.parametrize("tree_method", ["exact", "hist", "approx"])
@pytest.mark.parametrize("patience", [None, 3])
def test_a_warm_start_equals_one_long_fit(case, tree_method, patience):
    X, y, weights = table(case, rows=200)
    parameters = {"subsample": 0.7, "max_features": 2, "learning_rate": 0.4}
    whole = make(case, tree_method=tree_method, n_iter_no_change=patience, **parameters)
    parts = clone(whole).set_params(warm_start=True)
    for n_estimators in (2, 2, 9, 20, 30):
        parts = pickle.loads(pickle.dumps(parts.set_params(n_estimators=n_estimators)))
        parts.fit(X, y, weights)
    assert state(parts) == state(whole.set_params(n_estimators=30).fit(X, y, weights))
    for name in ("train_score_", "oob_scores_", "oob_improvement_"):
        np.testing.assert_array_equal(getattr(parts, name), getattr(whole, name))


def test_a_warm_start_keeps_columns_and_classes():
    frame = pd.DataFrame({"kind": list("abc") * 20, "size": np.arange(60) % 7})
    classifier = make("multiclass", warm_start=True).fit(frame, frame["kind"])
    later = frame.loc[frame["kind"] != "a", ["size", "kind"]]
    classifier.set_params(n_estimators=12).fit(later, later["kind"])
    assert classifier.predict(later).tolist() == later["kind"].tolist()
    assert (classifier.classes_.tolist(), classifier.n_estimators_) == (list("abc"), 12)
    with pytest.raises(ValueError, match="not among the classes"):
        classifier.fit(frame, frame["kind"].str.upper())
    with pytest.raises(ValueError, match="n_estimators=3 must be larger"):
        classifier.set_params(n_estimators=3).fit(frame, frame["kind"])
    binary = make("log_loss", warm_start=True).fit(later, later["kind"])
    with pytest.raises(ValueError, match="another scale"):
        binary.set_params(loss="exponential").fit(later, later["kind"])


@every_loss
def test_sparse_and_dense_give_one_model(case):
    X, y, weights = table(case)
    X[abs(X) < 0.6], X[::9, 1] = 0, np.nan
    fits = (make(case).fit(it(X), y, weights) for it in (np.array, sparse.csr_array))
    models = {without_form(fitted.model_) for fitted in fits}
    assert len(models) == 1


@every_loss
@pytest.mark.parametrize(
    ("x", "positive"),
    [
        (1_700_000_000 + np.arange(60), np.arange(60) >= 30),
        ([0, 1, np.inf, np.nan] * 5, [False, False, False, True] * 5),
        ([0, 1, -np.inf, np.nan] * 5, [False, False, False, True] * 5),
        (["a", "b", None, "c", "d"] * 5, [True, False, True, False, True] * 5),
    ],
)
def test_awkward_features_are_fitted_exactly(case, x, positive):
    X, y = pd.DataFrame({"x": x}), np.array(positive, dtype=int)
    start = {"init": DummyRegressor()} if case in REGRESSION else {}
    alpha = {"alpha": 0.99} if case == "huber" else {}
    fitted = make(case, n_estimators=1, max_depth=1, learning_rate=1, **start, **alpha).fit(X, y)
    np.testing.assert_allclose(pickle.loads(pickle.dumps(fitted)).predict(X), y, atol=1e-12)


@pytest.mark.parametrize("case", REGRESSION)
@pytest.mark.parametrize(("shift", "scale"), [(1e9, 1), (0, 1e-6)])
def test_the_offset_and_scale_of_the_target_do_not_matter(case, shift, scale):
    X, y, _ = table(case)
    plain, moved = make(case).fit(X, y), make(case).fit(X, y * scale + shift)
    np.testing.assert_allclose((moved.predict(X) - shift) / scale, plain.predict(X), atol=1e-5)


@pytest.mark.parametrize("case", ["squared_error", "absolute_error", "huber"])
def test_one_huge_target_leaves_the_others_fitted(case):
    X, y, _ = table(case, rows=20_000)
    parameters = {"init": "zero", "learning_rate": 1, "n_estimators": 12}
    ordinary = make(case, **parameters).fit(X, y).score(X, y)
    X[0], y[0] = 10, 1e12
    assert make(case, **parameters).fit(X, y).score(X[1:], y[1:]) > ordinary - 0.03


@every_loss
@pytest.mark.parametrize("tree_method", ["exact", "hist"])
def test_rows_of_no_weight_are_as_if_removed(case, tree_method):
    X, y, weights = table(case)
    used = np.arange(len(y)) % 5 > 0
    X[~used], y[~used] = 1e30, 1e300 if case in REGRESSION else 7
    estimator = make(case, tree_method=tree_method, subsample=0.6, n_iter_no_change=4)
    removed = clone(estimator).fit(X[used], y[used], weights[used])
    assert_alike(estimator.fit(X, y, weights * used), removed, X)


@every_loss
def test_whole_weights_are_as_if_repeated(case):
    X, y, _ = table(case)
    counts = np.random.default_rng(0).integers(4, size=len(y))
    repeated = make(case).fit(X.repeat(counts, axis=0), y.repeat(counts))
    assert_alike(make(case).fit(X, y, counts), repeated, X[counts > 0])


@every_loss
@pytest.mark.parametrize("scale", [1e-6, 1e30])
def test_the_scale_of_the_weights_does_not_matter(case, scale):
    X, y, weights = table(case)
    estimator = make(case, min_samples_leaf=15)
    assert_alike(clone(estimator).fit(X, y, weights * scale), estimator.fit(X, y, weights), X)


def test_one_heavy_row_neither_blocks_a_split_nor_counts_as_many():
    y = np.tile([-1.0, 1.0], 500)
    weights = np.where(np.arange(1000) == 0, 1e6, 1.0)
    stump = make("squared_error", n_estimators=1, max_depth=1, learning_rate=1, min_samples_leaf=20)
    np.testing.assert_allclose(stump.fit(y[:, None], y, weights).predict(y[:, None]), y)
    X = np.arange(1000)[:, None]
    assert np.bincount(stump.fit(X, y, weights).apply(X).ravel())[1:].min() >= 20


def test_each_parameter_changes_the_model_or_says_why_not():
    X, y, _ = table("huber")
    base = make("huber", subsample=0.8, n_iter_no_change=2, tree_method="hist")
    changes = {
        "loss": "quantile",
        "alpha": 0.5,
        "init": "zero",
        "learning_rate": 0.2,
        "n_estimators": 7,
        "subsample": 0.7,
        "max_depth": 2,
        "max_features": "sqrt",
        "min_samples_split": 200,
        "min_samples_leaf": 60,
        "min_weight_fraction_leaf": 0.2,
        "max_leaf_nodes": 4,
        "min_impurity_decrease": 0.05,
        "ccp_alpha": 0.05,
        "n_iter_no_change": None,
        "validation_fraction": 0.3,
        "tol": 1.0,
        "tree_method": "approx",
        "max_bin": 8,
        "random_state": 1,
    }
    assert base.get_params().keys() - changes == {"criterion", "n_jobs", "verbose", "warm_start"}
    for name, value in changes.items():
        changed = clone(base).set_params(**{name: value}).fit(X, y)
        assert (changed.predict(X) != base.fit(X, y).predict(X)).any(), name
    for name in ("alpha", "tol", "validation_fraction"):
        with pytest.warns(UserWarning, match=f"{name}=0.5 has no effect"):
            make("squared_error", **{name: 0.5}).fit(X, y)
    with pytest.raises(ValueError, match="Did you mean 'subsample'"):
        make("huber", sub_sample=0.5)


@pytest.mark.parametrize(
    ("case", "parameters", "message"),
    [
        ("multiclass", {"loss": "exponential"}, "only suitable for a binary"),
        ("huber", {"alpha": 1.0}, r"alpha is 1.0; it must be a number in \(0, 1\)"),
        ("huber", {"init": "mean"}, "'zero' or an estimator with fit and predict"),
        ("squared_error", {"learning_rate": 1e100}, "diverged"),
    ],
)
def test_bad_parameters_are_named(case, parameters, message):
    with pytest.raises(ValueError, match=message):
        make(case, **parameters).fit(*table(case))


@every_loss
@pytest.mark.parametrize("tree_method", ["exact", "hist"])
def test_the_same_bytes_on_any_number_of_threads(case, tree_method):
    X, y, weights = table(case, rows=17_000)
    estimator = make(case, n_estimators=2, subsample=0.7, max_features=4, tree_method=tree_method)
    results = set()
    for n_jobs in (1, 2, 3, 8):
        estimator.set_params(n_jobs=n_jobs).fit(X[:, [0, 1, 2, 0, 1]], y, weights)
        results.add((state(estimator), estimator.oob_scores_.tobytes()))
    assert len(results) == 1


def test_the_same_bytes_without_vector_instructions():
    script = """
import hashlib, pickle, numpy as np, boostcore
X = np.random.default_rng(0).random((3001, 3))
y, digest = X[:, 0] + X[:, 1] * X[:, 2], hashlib.sha256()
for kind, loss, target in [
    ("Regressor", "huber", y), ("Regressor", "quantile", y), ("Classifier", "exponential", y > 1),
    ("Classifier", "log_loss", y > 1), ("Classifier", "log_loss", (2 * y).astype(int)),
]:
    fitted = getattr(boostcore, "GradientBoosting" + kind)(loss=loss, n_estimators=5).fit(X, target)
    digest.update(pickle.dumps(fitted.model_) + fitted.train_score_.tobytes())
print(digest.hexdigest())
"""
    root = os.path.dirname(boostcore.__path__[0])
    digests = {
        subprocess.check_output([sys.executable, "-c", script], cwd=root, env=capped_at(level))
        for level in ("portable", "avx512")
    }
    assert len(digests) == 1


def test_an_estimator_is_the_sequence_of_its_rounds():
    fitted = make("multiclass")
    assert fitted
    fitted.fit([[0], [1], [2]], [0, 1, 2])
    assert len(fitted) == 8
    assert [len(trees) for trees in fitted] == [3] * 8
    assert fitted[7][2] is fitted.estimators_[7, 2]
