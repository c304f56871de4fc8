import pickle
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from sklearn import ensemble
from sklearn.datasets import load_diabetes, load_digits
from sklearn.metrics import f1_score, log_loss, mean_squared_error, r2_score
from sklearn.model_selection import train_test_split
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from boostcore import RandomForestClassifier, RandomForestRegressor
from boostcore.common.handle import record_of

RNG = np.random.default_rng(0)
X = RNG.normal(size=(500, 5)).astype(np.float32)
NUMBERS = np.exp(X[:, :2] / 2 + np.sin(X[:, 2:4] * 2) / 2 + RNG.normal(size=(500, 2)) / 3)
LABELS = np.column_stack([NUMBERS[:, 0] > 1, np.digitize(NUMBERS[:, 1], [0.7, 1.2, 2])])
WEIGHTS = RNG.uniform(0.5, 2, 500)
ONE_TREE = {"n_estimators": 1, "bootstrap": False, "max_features": None, "random_state": 0}
# Nodes stay large, since two features often split a few rows equally well.
LIMITS = [
    {"max_depth": 3, "min_samples_leaf": 12},
    {"min_samples_leaf": 0.04},
    {"min_samples_split": 0.2, "min_samples_leaf": 12},
    {"min_weight_fraction_leaf": 0.06},
    {"max_leaf_nodes": 7, "min_samples_leaf": 12},
    {"min_impurity_decrease": 0.008, "min_samples_leaf": 12},
    {"ccp_alpha": 0.008, "min_samples_leaf": 12},
]


def assert_same_tree(forest, tree, method):
    ours, theirs = getattr(forest, method)(X), getattr(tree, method)(X)
    assert np.hstack(ours) == pytest.approx(np.hstack(theirs), abs=1e-12)
    assert forest.feature_importances_ == pytest.approx(tree.feature_importances_)
    (member,) = forest.estimators_
    assert (member.get_depth(), member.get_n_leaves()) == (tree.get_depth(), tree.get_n_leaves())


@pytest.mark.parametrize("limits", LIMITS, ids=str)
@pytest.mark.parametrize("criterion", ["gini", "entropy"])
@pytest.mark.parametrize("outputs", [0, 1, slice(None)], ids=["binary", "four", "both"])
def test_a_classification_tree_equals_scikit_learns(outputs, criterion, limits):
    data = X, LABELS[:, outputs], WEIGHTS
    forest = RandomForestClassifier(criterion=criterion, **ONE_TREE, **limits).fit(*data)
    tree = DecisionTreeClassifier(criterion=criterion, random_state=0, **limits).fit(*data)
    assert_same_tree(forest, tree, "predict_proba")
    assert np.array_equal(forest.predict(X), tree.predict(X))


@pytest.mark.parametrize("limits", LIMITS, ids=str)
@pytest.mark.parametrize("criterion", ["squared_error", "poisson"])
@pytest.mark.parametrize("outputs", [0, slice(None)], ids=["one", "both"])
def test_a_regression_tree_equals_scikit_learns(outputs, criterion, limits):
    data = X, NUMBERS[:, outputs], WEIGHTS
    forest = RandomForestRegressor(criterion=criterion, **ONE_TREE, **limits).fit(*data)
    tree = DecisionTreeRegressor(criterion=criterion, random_state=0, **limits).fit(*data)
    assert_same_tree(forest, tree, "predict")


@pytest.mark.parametrize("class_weight", ["balanced", "balanced_subsample", {0: 3, 2: 0.5}])
def test_class_weights_equal_scikit_learns(class_weight):
    ours, theirs = (
        kind(max_depth=2, class_weight=class_weight, **ONE_TREE).fit(X, LABELS[:, 1])
        for kind in (RandomForestClassifier, ensemble.RandomForestClassifier)
    )
    assert ours.predict_proba(X) == pytest.approx(theirs.predict_proba(X))


@pytest.mark.parametrize("class_weight", [None, "balanced_subsample"])
def test_each_tree_is_fitted_to_its_sample(class_weight):
    y, weighting = LABELS[:, 1], class_weight and "balanced"
    forest = RandomForestClassifier(
        4,
        max_depth=2,
        max_features=None,
        max_samples=400,
        class_weight=class_weight,
        random_state=0,
    ).fit(X, y, WEIGHTS)
    for member, rows in zip(forest.estimators_, forest.estimators_samples_, strict=True):
        tree = DecisionTreeClassifier(max_depth=2, class_weight=weighting).fit(X[rows], y[rows])
        assert len(rows) == 400 and member.predict_proba(X) == pytest.approx(tree.predict_proba(X))
    mean = np.mean([member.predict_proba(X) for member in forest.estimators_], axis=0)
    assert forest.predict_proba(X) == pytest.approx(mean)


@pytest.mark.parametrize("method", ["exact", "hist"])
def test_pure_nodes_are_not_split(method):
    steps = np.sign(X[:, :2])
    y = np.array([-0.3, 0.7])[(steps[:, 0] > 0).astype(int)]
    forest = RandomForestRegressor(10, tree_method=method, random_state=0)
    forest.fit(np.hstack([steps, X]), y, WEIGHTS)
    assert {tree.get_n_leaves() for tree in forest.estimators_} == {2}


def test_held_out_loss_matches_scikit_learn():
    X_train, X_test, y_train, y_test = train_test_split(
        *load_digits(return_X_y=True), random_state=0
    )
    ours, theirs = (
        log_loss(y_test, kind(60, random_state=0).fit(X_train, y_train).predict_proba(X_test))
        for kind in (RandomForestClassifier, ensemble.RandomForestClassifier)
    )
    assert ours < theirs * 1.08
    X_train, X_test, y_train, y_test = train_test_split(
        *load_diabetes(return_X_y=True), random_state=0
    )
    ours, theirs = (
        mean_squared_error(y_test, kind(random_state=0).fit(X_train, y_train).predict(X_test))
        for kind in (RandomForestRegressor, ensemble.RandomForestRegressor)
    )
    assert ours < theirs * 1.08


def out_of_bag(forest, method):
    unseen = [~np.isin(np.arange(len(X)), rows) for rows in forest.estimators_samples_]
    outputs = np.array([getattr(tree, method)(X) for tree in forest.estimators_])
    return np.einsum("tr,tr...->r...", unseen / np.sum(unseen, axis=0), outputs)


def test_out_of_bag_scores():
    regressor = RandomForestRegressor(30, oob_score=True, random_state=0).fit(X, NUMBERS)
    assert regressor.oob_prediction_ == pytest.approx(out_of_bag(regressor, "predict"))
    assert regressor.oob_score_ == pytest.approx(r2_score(NUMBERS, regressor.oob_prediction_))
    classifier = RandomForestClassifier(30, oob_score=f1_score, random_state=0).fit(X, LABELS[:, 0])
    shares = classifier.oob_decision_function_
    assert shares == pytest.approx(out_of_bag(classifier, "predict_proba"))
    assert classifier.oob_score_ == f1_score(LABELS[:, 0], shares.argmax(axis=1))
    classifier.set_params(oob_score=True).fit(X, NUMBERS > 1)
    assert classifier.oob_decision_function_.shape == (500, 2, 2) and classifier.oob_score_ > 0.5
    assert not hasattr(classifier.set_params(oob_score=False).fit(X, LABELS), "oob_score_")
    with pytest.warns(UserWarning, match="do not have OOB scores"):
        RandomForestRegressor(2, oob_score=True).fit(X, NUMBERS)


@pytest.mark.parametrize(
    ("kind", "y"), [(RandomForestClassifier, LABELS[:, 1]), (RandomForestRegressor, NUMBERS[:, 0])]
)
def test_a_warm_start_gives_the_same_bytes(kind, y):
    shared = {"min_samples_leaf": 3, "random_state": 3}
    warm = kind(3, warm_start=True, **shared).fit(X, y).set_params(n_estimators=7).fit(X, y)
    warm = pickle.loads(pickle.dumps(warm)).set_params(n_estimators=30, oob_score=True).fit(X, y)
    cold = kind(30, oob_score=True, **shared).fit(X, y)
    assert pickle.dumps(warm.model_) == pickle.dumps(cold.model_)
    assert warm.oob_score_ == cold.oob_score_
    with pytest.warns(UserWarning, match="does not fit new trees"):
        warm.fit(X, y)
    with pytest.raises(ValueError, match="larger or equal"):
        warm.set_params(n_estimators=2).fit(X, y)


def test_a_warm_start_on_other_rows_keeps_the_old_trees():
    forest = RandomForestRegressor(2, warm_start=True).fit(X, NUMBERS[:, 0])
    before = forest.estimators_[1].predict(X)
    forest.set_params(n_estimators=4).fit(X[:99], NUMBERS[:99, 0] + 50)
    assert forest.estimators_[1].predict(X) == pytest.approx(before)
    assert forest.estimators_[-1].predict(X).min() > 50
    with pytest.raises(ValueError, match="outputs and classes"):
        forest.fit(X, NUMBERS)


def test_decision_paths_run_from_the_root_to_the_leaf():
    forest = RandomForestRegressor(max_depth=3, **ONE_TREE | {"n_estimators": 2}).fit(X, NUMBERS)
    paths, starts = forest.decision_path(X)
    theirs = DecisionTreeRegressor(max_depth=3).fit(X, NUMBERS).decision_path(X).toarray()
    second = paths.toarray()[:, starts[1] : starts[2]]
    assert sorted(second.T.tolist()) == sorted(theirs.T.tolist())
    assert second[np.arange(len(X)), forest.apply(X)[:, 1]].all()


def test_an_output_may_have_one_class():
    y = np.column_stack([np.array(["no", "yes"])[LABELS[:, 0]], ["same"] * len(X)])
    forest = RandomForestClassifier(**ONE_TREE).fit(X, y)
    assert forest.n_classes_ == [2, 1] and np.array_equal(forest.predict(X), y)


def test_the_samples_do_not_change_with_the_callers_weights():
    weights = WEIGHTS.copy()
    forest = RandomForestRegressor(2).fit(X, NUMBERS, weights)
    before = forest.estimators_samples_
    weights[:250] = 0
    assert np.array_equal(forest.estimators_samples_, before)


def test_tied_features_share_the_importance():
    forest = RandomForestRegressor(40, random_state=0).fit(X[:, [0, 0]], NUMBERS[:, 0])
    assert forest.feature_importances_ == pytest.approx([0.5, 0.5], abs=0.2)


def test_each_of_many_tied_features_wins_as_often():
    stumps = RandomForestRegressor(1800, max_depth=1, random_state=0)
    features = record_of(stumps.fit(X[:, [0] * 9], NUMBERS[:, 0]).model_).trees.nodes["feature"]
    assert np.bincount(features[features >= 0]) == pytest.approx([200] * 9, abs=55)


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"bootstrap": False, "oob_score": True}, "oob_score is only"),
        ({"bootstrap": False, "max_samples": 9}, "max_samples is only"),
        ({"max_features": "auto"}, "max_features is 'auto'"),
        ({"min_samples_split": 1}, "min_samples_split is 1"),
        ({"class_weight": {7: 2}}, "classes of y"),
        ({"class_weight": {0: -1}}, r"class_weight\[0\]"),
        ({"class_weight": {0: 0, 1: 0}}, "weight of zero"),
        ({"class_weight": [{}, {}]}, "one for each"),
        ({"categorical_features": ["colour"]}, "colour"),
    ],
)
def test_bad_parameters_are_named(parameters, message):
    with pytest.raises(ValueError, match=message):
        RandomForestClassifier(**parameters).fit(X, LABELS[:, 0])


def test_poisson_refuses_negative_targets():
    with pytest.raises(ValueError, match="y >= 0"):
        RandomForestRegressor(criterion="poisson").fit(X, X[:, 0])


def test_verbose_shows_progress(capsys):
    RandomForestRegressor(3, verbose=True).fit(X, NUMBERS)
    assert "3/3" in capsys.readouterr().err


@pytest.mark.parametrize("tree_method", ["exact", "hist"])
@pytest.mark.parametrize(
    ("kind", "criterion"),
    [
        (RandomForestRegressor, "squared_error"),
        (RandomForestRegressor, "poisson"),
        (RandomForestClassifier, "gini"),
        (RandomForestClassifier, "entropy"),
    ],
)
def test_constrained_forests_are_monotone(kind, criterion, tree_method):
    y = (LABELS if kind is RandomForestClassifier else NUMBERS)[:, 0]
    directions = [1, -1, 1, 0, 0]
    forest = kind(10, criterion=criterion, monotonic_cst=directions, tree_method=tree_method)
    model = forest.set_params(random_state=0).fit(X, y).model_
    for feature in range(3):
        rise = directions[feature] * (model.predict(X + np.eye(5)[feature]) - model.predict(X))
        assert rise.min() >= -1e-12
    assert np.corrcoef(model.predict(X), y)[0, 1] > 0.5


def test_a_constrained_tree_equals_scikit_learns():
    options = {"monotonic_cst": [1, -1, 1, 0, 0], "min_samples_leaf": 12, "max_depth": 4}
    ours = RandomForestRegressor(**ONE_TREE, **options).fit(X, NUMBERS[:, 0])
    theirs = DecisionTreeRegressor(**options).fit(X, NUMBERS[:, 0])
    np.testing.assert_allclose(ours.predict(X), theirs.predict(X), rtol=1e-9)


def test_constraints_need_one_score():
    with pytest.raises(ValueError, match="monotonic_cst needs one output"):
        RandomForestClassifier(monotonic_cst=[1, 0, 0, 0, 0]).fit(X, LABELS[:, 1])


def test_the_out_of_bag_score_leaves_out_the_rows_that_every_tree_drew():
    X = np.arange(200.0)[:, None]
    with pytest.warns(UserWarning, match="leaves them out"):
        forest = RandomForestRegressor(3, oob_score=True, random_state=0).fit(X, 1000 + X[:, 0])
    assert forest.oob_score_ > 0.99


def test_a_warm_start_reads_ambiguous_dates_as_the_first_fit_did():
    days = pd.DataFrame({"day": [f"{day:02}/02/2024" for day in range(1, 29)] * 4})
    y, early = np.tile(np.arange(28.0), 4), np.tile(np.arange(28) < 12, 4)
    forest = RandomForestRegressor(1, bootstrap=False, warm_start=True).fit(days, y)
    forest.set_params(n_estimators=2).fit(days[early], y[early])
    np.testing.assert_allclose(forest.predict(days[:12]), np.arange(12), atol=1e-9)


def test_a_warm_start_holds_the_trees_no_more_than_three_times():
    """They are in the old model, in the parts that are joined, and in the new model."""
    rng = np.random.default_rng(0)
    table, labels = rng.normal(size=(2000, 4)), rng.integers(0, 40, 2000)
    forest = RandomForestClassifier(20, warm_start=True, n_jobs=1).fit(table, labels)
    tracemalloc.start()
    try:
        forest.set_params(n_estimators=21).fit(table, labels)
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak < 2.5 * record_of(forest.model_).trees.values.nbytes


def test_the_error_for_a_wrong_oob_score_names_every_kind_of_value():
    with pytest.raises(TypeError, match="True or False, or a function"):
        RandomForestRegressor(oob_score="r2").fit(X, NUMBERS)
