"""What holds for AdaBoost and for forests alike."""

import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.base import clone, is_classifier
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

import boostcore
from boostcore import (
    AdaBoostClassifier,
    AdaBoostRegressor,
    RandomForestClassifier,
    RandomForestRegressor,
)

ESTIMATORS = [
    *(
        AdaBoostClassifier(n_estimators=8, algorithm=algorithm, random_state=0)
        for algorithm in ("SAMME", "SAMME.R", "classic")
    ),
    AdaBoostRegressor(n_estimators=8, random_state=0),
    RandomForestClassifier(8, random_state=0),
    RandomForestRegressor(8, random_state=0),
]


@pytest.fixture(params=ESTIMATORS, ids=str)
def estimator(request):
    return clone(request.param)


def outputs(estimator, X):
    return estimator.predict_proba(X) if is_classifier(estimator) else estimator.predict(X)


@pytest.mark.parametrize("method", ["exact", "hist", "approx"])
def test_wild_rows_of_weight_zero_are_as_if_removed(estimator, problem, method):
    X, y = problem(2 * is_classifier(estimator), missing=0.1)
    kept = np.arange(len(y)) % 5 > 0
    estimator.set_params(tree_method=method)
    expected = outputs(estimator.fit(X[kept], y[kept]), X)
    wild_X, wild_y = np.where(kept[:, None], X, X * 1.37 - 4), np.where(kept, y, 10**15)
    assert outputs(estimator.fit(wild_X, wild_y, kept), X) == pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize(
    "weighted",
    [
        *ESTIMATORS[:3],
        RandomForestClassifier(4, bootstrap=False, random_state=0),
        RandomForestClassifier(4, max_samples=1.0, random_state=0),
        RandomForestRegressor(4, max_samples=0.5, max_depth=4, random_state=0),
    ],
    ids=str,
)
def test_integer_weights_are_as_if_repeated(weighted, problem):
    X, y = problem(2 * is_classifier(weighted))
    counts = np.random.default_rng(0).integers(0, 4, len(y))
    repeated = clone(weighted).fit(X.repeat(counts, axis=0), y.repeat(counts))
    assert outputs(clone(weighted).fit(X, y, counts), X) == pytest.approx(outputs(repeated, X))


@pytest.mark.parametrize("scale", [1e-6, 1e30])
def test_the_scale_of_the_weights_does_not_matter(estimator, problem, scale):
    X, y = problem(2 * is_classifier(estimator))
    expected = outputs(estimator.fit(X, y), X)
    assert outputs(estimator.fit(X, y, np.full(len(y), scale)), X) == pytest.approx(expected)


def test_one_huge_weight_hides_no_other_row(estimator):
    y, weights = np.tile([-1, 1], 500), np.r_[1e6, np.ones(999)]
    assert estimator.fit(y[:, None], y, weights).predict(y[:, None]) == pytest.approx(y)


def test_leaves_keep_their_least_rows_under_a_huge_weight(problem):
    X, y = problem(2)
    tree = DecisionTreeClassifier(min_samples_leaf=20)
    fitted = AdaBoostClassifier(tree, n_estimators=3).fit(X, y, np.r_[1e6, np.ones(len(y) - 1)])
    assert all(np.unique(it, return_counts=True)[1].min() >= 20 for it in fitted.apply(X).T)


@pytest.mark.parametrize("kind", [AdaBoostRegressor, RandomForestRegressor])
@pytest.mark.parametrize(("offset", "scale"), [(1e9, 1), (0, 1e-6)])
def test_the_units_of_the_target_do_not_matter(kind, offset, scale, problem):
    (X, y), (X_test, y_test) = problem(), problem(seed=1)
    plain = kind(n_estimators=30, random_state=0).fit(X, y)
    moved = clone(plain).fit(X, y * scale + offset)
    score = moved.score(X_test, y_test * scale + offset)
    assert score == pytest.approx(plain.score(X_test, y_test), abs=0.02)


@pytest.mark.parametrize("method", ["exact", "hist", "approx"])
def test_any_thread_count_gives_the_same_bytes(estimator, problem, method):
    X, y = problem(2 * is_classifier(estimator), rows=2500, missing=0.1)
    data = np.hstack([X, X]), y, np.random.default_rng(0).random(len(y))
    estimator.set_params(tree_method=method, n_estimators=5)
    models = {pickle.dumps(estimator.set_params(n_jobs=n).fit(*data).model_) for n in (1, 2, 3, 8)}
    assert len(models) == 1


def test_sparse_input_and_a_saved_model_predict_the_same(estimator, problem, tmp_path):
    X, y = problem(2 * is_classifier(estimator), missing=0.1)
    X[X < 8] = 0
    expected = outputs(estimator.fit(X, y), X)
    assert np.array_equal(outputs(estimator.fit(sparse.csr_array(X), y), X), expected)
    estimator.model_.save(tmp_path / "model")
    loaded = boostcore.load(tmp_path / "model").predict(X)
    assert loaded == pytest.approx(expected[:, 1] if is_classifier(estimator) else expected)


def test_categories_and_missing_values_are_learnt(estimator):
    table = pd.DataFrame({"colour": ["red", "green", "blue", "grey", "pink", None] * 30})
    y = np.array([1, 0, 0, 1, 0, 1] * 30)
    assert estimator.fit(table, y).predict(table) == pytest.approx(y)


TREE_CHANGES = {
    "max_depth": 2,
    "max_features": 1,
    "min_samples_split": 200,
    "min_samples_leaf": 50,
    "min_weight_fraction_leaf": 0.1,
    "max_leaf_nodes": 3,
    "min_impurity_decrease": 0.05,
    "ccp_alpha": 0.05,
}
SHARED = {"n_estimators": 2, "tree_method": "exact", "max_bin": 4, "random_state": 1}
BAGGING = {"bootstrap": False, "max_samples": 50, "categorical_features": [2], **TREE_CHANGES}
BAGGING["monotonic_cst"] = [1, -1, 0, 1, -1]
BOOSTING = {"learning_rate": 0.3, **{f"estimator__{it}": TREE_CHANGES[it] for it in TREE_CHANGES}}
OUTSIDE_THE_MODEL = {"n_jobs", "verbose", "oob_score", "warm_start", "estimator"}


@pytest.mark.parametrize(
    ("base", "changes"),
    [
        (RandomForestClassifier(), {"criterion": "entropy", "class_weight": {0: 3}, **BAGGING}),
        (RandomForestRegressor(), {"criterion": "poisson", **BAGGING}),
        (
            AdaBoostClassifier(DecisionTreeClassifier(max_depth=4, max_features=3)),
            {"algorithm": "SAMME.R", **BOOSTING},
        ),
        (AdaBoostRegressor(DecisionTreeRegressor(max_depth=4)), {"loss": "square", **BOOSTING}),
    ],
)
def test_each_parameter_changes_the_predictions(base, changes, problem):
    X, y = problem(2 * is_classifier(base))
    X, y = X + np.random.default_rng(0).random(X.shape) * [1, 1, 0, 1, 1], np.abs(y)
    base = clone(base).set_params(n_estimators=5, tree_method="hist", random_state=0)
    assert base.get_params(deep=False).keys() <= {*changes, *SHARED, *OUTSIDE_THE_MODEL}
    before = outputs(base.fit(X, y), X)
    for name, value in (changes | SHARED).items():
        assert (outputs(clone(base).set_params(**{name: value}).fit(X, y), X) != before).any(), name


def test_an_ensemble_is_a_sequence_of_its_trees(estimator, problem):
    X, y = problem(2 * is_classifier(estimator))
    assert estimator and len(estimator.fit(X, y)) == 8 and len(estimator[2:5]) == 3
    assert np.array_equal([tree.apply(X) for tree in estimator], estimator.apply(X).T)


def test_a_misspelt_parameter_gets_a_suggestion(estimator):
    with pytest.raises(ValueError, match="Did you mean 'n_estimators'"):
        type(estimator)(n_estimator=3)


def test_no_seed_follows_numpys_global_generator(problem, monkeypatch):
    X, y = problem()
    forest = RandomForestRegressor(2)
    assert (forest.fit(X, y).predict(X) != forest.fit(X, y).predict(X)).any()
    monkeypatch.setattr(np.random, "bytes", bytes)
    assert (forest.fit(X, y).predict(X) == forest.fit(X, y).predict(X)).all()
