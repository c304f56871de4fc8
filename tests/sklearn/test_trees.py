"""The members of estimators_, their tree_, and the tools that read them."""

import gc
import pickle
import weakref

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import ensemble
from sklearn.base import clone, is_classifier
from sklearn.inspection import partial_dependence
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor, export_graphviz, export_text

import boostcore
from boostcore import (
    AdaBoostClassifier,
    AdaBoostRegressor,
    GradientBoostingClassifier,
    GradientBoostingRegressor,
    HistGradientBoostingClassifier,
    HistGradientBoostingRegressor,
    RandomForestClassifier,
    RandomForestRegressor,
)
from boostcore.common.handle import record_of
from tests.pitfalls.subjects import each, make

WITH_MEMBERS = [
    AdaBoostClassifier,
    AdaBoostRegressor,
    GradientBoostingClassifier,
    GradientBoostingRegressor,
    RandomForestClassifier,
    RandomForestRegressor,
]
FOR_SHAP = [*WITH_MEMBERS[2:], HistGradientBoostingClassifier, HistGradientBoostingRegressor]

RNG = np.random.default_rng(0)
X = RNG.normal(size=(400, 3)).astype(np.float32).astype(np.float64)
AMOUNTS = np.exp(X[:, 0] / 2 + np.sin(2 * X[:, 1]) + RNG.normal(size=400) / 3)
GRADES = np.array(["high", "low", "middle"])[np.digitize(AMOUNTS, [0.7, 1.8])]
WEIGHTS = RNG.uniform(0.5, 2, 400) * (RNG.random(400) < 0.9)


def fitted(kind, rows=X, **parameters):
    estimator = make(kind, **parameters)
    return estimator.fit(rows, AMOUNTS > 1 if is_classifier(estimator) else AMOUNTS)


def first_tree(estimator):
    return np.ravel(estimator[0])[0]


@pytest.fixture
def standing_in(monkeypatch):
    """Give what makes ``sklearn.ensemble`` hold one of our classes, as `install` does."""
    return lambda kind: monkeypatch.setattr(ensemble, kind.__name__, kind)


def assert_same_nodes(ours, theirs, names):
    """Compare the nodes on each row's path, since the two libraries number them differently."""
    assert (ours.tree_.node_count, ours.get_depth()) == (
        theirs.tree_.node_count,
        theirs.get_depth(),
    )
    paths = [tree.decision_path(X).sorted_indices().indices for tree in (ours, theirs)]
    for name in names:
        own, other = getattr(ours.tree_, name)[paths[0]], getattr(theirs.tree_, name)[paths[1]]
        assert_allclose(own, other, atol=1e-6, err_msg=name)


STATISTICS = ["feature", "threshold", "impurity", "n_node_samples", "weighted_n_node_samples"]


@pytest.mark.parametrize(
    ("criterion", "y"),
    [
        ("gini", GRADES),
        ("entropy", AMOUNTS > 1),
        ("gini", np.c_[AMOUNTS > 1, np.digitize(X[:, 2], [-1, 1])]),
        ("squared_error", AMOUNTS + 100),
        ("squared_error", np.c_[AMOUNTS, X[:, 2]]),
        ("poisson", np.floor(3 * AMOUNTS)),
    ],
)
def test_a_forests_tree_is_the_one_that_scikit_learn_grows_on_its_sample(criterion, y):
    kind = RandomForestClassifier if criterion in ("gini", "entropy") else RandomForestRegressor
    shape = {"max_depth": 3, "min_samples_leaf": 15, "max_features": None}
    forest = make(kind, criterion=criterion, **shape).fit(X, y)
    tree, counts = forest[3], np.bincount(forest.estimators_samples_[3], minlength=len(X))
    theirs = clone(tree).fit(X, y, counts)
    assert type(theirs) in (DecisionTreeClassifier, DecisionTreeRegressor)
    assert_same_nodes(tree, theirs, [*STATISTICS, "value"])
    assert_allclose(tree.feature_importances_, theirs.feature_importances_, atol=1e-9)
    for name in ("n_outputs_", "n_features_in_", "max_features_", "criterion", "max_depth"):
        assert getattr(tree, name) == getattr(theirs, name)


@pytest.mark.parametrize("kind", [AdaBoostClassifier, GradientBoostingClassifier])
@pytest.mark.filterwarnings(
    "ignore:divide by zero"
)  # scikit-learn takes the logarithm of a weight.
def test_a_boosters_later_trees_are_scikit_learns(kind):
    shape = {"min_samples_leaf": 15} if kind is GradientBoostingClassifier else {}
    ours, theirs = (
        np.ravel(it(n_estimators=3, **shape).fit(X, GRADES, WEIGHTS)[2])[-1]
        for it in (kind, getattr(ensemble, kind.__name__))
    )
    assert_same_nodes(ours, theirs, STATISTICS)
    assert_allclose(ours.tree_.predict(X.astype("f4")), theirs.tree_.predict(X.astype("f4")), 1e-9)


@pytest.mark.parametrize("n_jobs", [1, 3])
def test_the_tallies_of_a_long_table_are_those_of_each_bag(n_jobs):
    rows, y, bags = X.repeat(100, axis=0), AMOUNTS.repeat(100), []
    booster = GradientBoostingRegressor(n_estimators=1, subsample=0.8, n_jobs=n_jobs)
    booster.fit(rows, y, monitor=lambda _, __, state: bags.append(state["sample_mask"]))
    tree, paths = booster[0, 0], booster[0, 0].decision_path(rows[bags[0]]).toarray().T > 0
    assert_array_equal(tree.tree_.n_node_samples, paths.sum(axis=1))
    assert_allclose(tree.tree_.impurity, [y[bags[0]][path].var() for path in paths], atol=1e-9)


@each(WITH_MEMBERS)
def test_scikit_learn_prints_and_draws_a_tree(kind):
    tree = first_tree(fitted(kind, **({} if "Ada" in kind.__name__ else {"max_depth": 2})))
    feature, threshold = "abc"[tree.tree_.feature[0]], tree.tree_.threshold[0]
    assert export_text(tree, feature_names=list("abc")).startswith(
        f"|--- {feature} <= {threshold:.2f}"
    )
    assert "nan" not in export_graphviz(tree, filled=True)
    figure = pytest.importorskip("matplotlib.figure")
    from matplotlib.backends.backend_agg import FigureCanvasAgg
    from sklearn.tree import plot_tree

    axes = FigureCanvasAgg(figure.Figure()).figure.subplots()
    assert f"samples = {tree.tree_.n_node_samples[0]}" in plot_tree(tree, ax=axes)[0].get_text()


@each(WITH_MEMBERS)
def test_a_tree_is_read_only_survives_a_pickle_and_adds_nothing_to_its_ensembles(kind):
    estimator = fitted(kind)
    before, tree = pickle.dumps(estimator), first_tree(estimator)
    with pytest.raises(ValueError, match="read-only"):
        tree.tree_.value[0] = 0
    with pytest.raises(TypeError, match="clone"):
        tree.fit(X, AMOUNTS)
    assert tree is first_tree(estimator) and pickle.dumps(estimator) == before
    restored = pickle.loads(pickle.dumps(tree))
    assert_array_equal(restored.tree_.impurity, tree.tree_.impurity)
    assert_array_equal(restored.predict(X), tree.predict(X))
    model = weakref.ref(record_of(estimator.model_))
    del estimator
    gc.collect()
    assert model() is None


@each(WITH_MEMBERS)
@pytest.mark.parametrize("store", [pickle.dumps, lambda it: pickle.dumps(it.estimators_)])
def test_a_pickle_holds_none_of_the_rows_that_were_kept_for_the_thresholds(kind, store):
    rows = (X[:100] * np.pi).repeat(4, axis=0)  # Only values that repeat are looked for.
    estimator = fitted(kind, rows)
    if hasattr(estimator, "warm_start"):
        estimator.set_params(warm_start=True, n_estimators=6).fit(rows, estimator.predict(rows))
    stored = store(estimator)
    assert not any(value.tobytes() in stored for value in np.unique(rows))


@each(FOR_SHAP)
@pytest.mark.parametrize("scale", [1.0, 0.7310585], ids=["decimals", "rescaled"])
def test_shap_explains_our_own_predictions_on_evenly_spaced_values(kind, scale, standing_in):
    shap = pytest.importorskip("shap")
    standing_in(kind)
    rows = np.where(X > 2, np.nan, X.round(1) * scale)
    estimator = fitted(kind, rows)
    model, probes = estimator.model_, rows[::3]
    for background in (None, rows[:20]):
        found = shap.TreeExplainer(estimator, background).shap_values(probes)
        found = found[..., 1] if found.ndim == 3 else found
        assert_allclose(found, model.shap_values(probes, background=background), atol=1e-6)


@pytest.mark.parametrize("origin", [0, 1.7e9], ids=["plain", "too fine for float32"])
def test_shap_explains_the_rows_that_are_the_edges_of_bins(origin, standing_in):
    shap = pytest.importorskip("shap")
    standing_in(HistGradientBoostingRegressor)
    rows = X * np.pi + origin
    estimator = fitted(HistGradientBoostingRegressor, rows)
    explainer = shap.TreeExplainer(estimator, None if origin else rows[:20])
    totals = explainer.expected_value + explainer.shap_values(rows).sum(axis=1)
    assert_allclose(totals, estimator.predict(rows), atol=1e-6)


@each([GradientBoostingRegressor, RandomForestRegressor, HistGradientBoostingRegressor])
def test_a_split_on_categories_is_never_shown_as_a_threshold(kind):
    estimator = fitted(kind, pd.DataFrame({"grade": GRADES}))
    with pytest.raises(AttributeError, match="splits on categories"):
        _ = (
            first_tree(estimator).tree_
            if kind in WITH_MEMBERS
            else estimator._predictors[0][0].nodes
        )


def test_what_was_not_recorded_is_nan_and_each_fit_keeps_its_parameters():
    forest = fitted(RandomForestRegressor, max_depth=2, warm_start=True)
    del forest._fits  # as in a pickle from before they were recorded
    forest.set_params(n_estimators=6, max_depth=3).fit(X, AMOUNTS)
    forest.set_params(n_estimators=7, max_depth=4, monotonic_cst=[1, 0, 0]).fit(X, AMOUNTS)
    assert np.isnan([forest[4].tree_.n_node_samples, forest[4].tree_.impurity]).all()
    assert forest[4].tree_.weighted_n_node_samples[0] == len(X)
    assert forest[5].tree_.impurity[0] == pytest.approx(
        AMOUNTS[forest.estimators_samples_[5]].var()
    )
    assert np.isnan(forest[6].tree_.impurity).all()
    assert [tree.max_depth for tree in forest[5:]] == [3, 4]
    assert not hasattr(forest[5], "random_state")


def test_a_stand_in_follows_scikit_learns_conventions(standing_in):
    booster, forest = fitted(GradientBoostingRegressor), make(RandomForestClassifier).fit(X, GRADES)
    steps, labels = booster[1, 0].predict(X), forest[1].predict(X)
    assert isinstance(booster[1, 0], boostcore.Model) and set(labels) == set(GRADES)
    standing_in(GradientBoostingRegressor)
    standing_in(RandomForestClassifier)
    assert_allclose(booster.learning_rate * booster[1, 0].predict(X), steps)
    assert booster[1, 0].apply(X).shape == (len(X),)
    assert_array_equal(forest.classes_[forest[1].predict(X).astype(int)], labels)


@each(WITH_MEMBERS)
@pytest.mark.parametrize("spelling", [int, str, "{:03}".format], ids=["numbers", "text", "padded"])
def test_a_stand_in_reads_categories_of_numbers_as_numbers(kind, spelling, standing_in):
    bands = pd.DataFrame(np.digitize(X, np.linspace(-2, 2, 12)), columns=list("abc"))
    rows, expected = bands.map(spelling).astype("category"), fitted(kind, bands).predict(bands)
    assert record_of(fitted(kind, rows).model_).category_counts.all()
    standing_in(kind)
    estimator = fitted(kind, rows)
    assert_array_equal(estimator.predict(rows), expected)
    assert first_tree(estimator).tree_.threshold[0] % 1 == pytest.approx(0.5, abs=1e-5)


def test_a_stand_in_keeps_the_categories_that_are_listed_or_are_not_numbers(standing_in):
    standing_in(RandomForestRegressor)
    columns = {"listed": X[:, 0].round(), "plain": X[:, 1].round(), "text": GRADES}
    columns |= {"ranges": pd.cut(X[:, 2], 3), "days": pd.to_datetime(X[:, 2].round(), unit="D")}
    rows = pd.DataFrame(columns).astype("category")
    model = record_of(fitted(RandomForestRegressor, rows, categorical_features=["listed"]).model_)
    assert list(rows.columns[model.category_counts == 0]) == ["plain"]


def test_a_stand_in_forest_takes_a_single_class(standing_in):
    theirs = ensemble.RandomForestClassifier(1).fit(X, ["same"] * len(X))
    standing_in(RandomForestClassifier)
    ours = RandomForestClassifier(40, oob_score=True).fit(X, pd.Series(["same"] * len(X)))
    assert_array_equal(ours.predict(X), theirs.predict(X), strict=True)
    assert_allclose(ours.predict_proba(X), np.ones((len(X), 1)))
    assert_allclose(ours.oob_decision_function_, np.ones((len(X), 1)))
    assert_array_equal(ours[0].tree_.value, theirs[0].tree_.value, strict=True)
    assert (ours.n_classes_, ours.oob_score_, ours.score(X[:1], ["same"])) == (1, 1, 1)


def test_forests_are_joined_and_cut_by_assigning_their_trees():
    first, second = fitted(RandomForestRegressor), make(RandomForestRegressor).fit(X, 9 - AMOUNTS)
    expected, last = (first.predict(X) + second.predict(X)) / 2, second[4]
    first.estimators_ += second.estimators_
    assert_allclose(first.predict(X), expected)
    first.estimators_ = first.estimators_[-1:]
    assert_allclose(first.predict(X), last.predict(X))
    assert_array_equal(first[0].tree_.impurity, last.tree_.impurity)
    with pytest.raises(ValueError, match="same columns and classes"):
        first.estimators_ += fitted(RandomForestClassifier).estimators_


@each([GradientBoostingClassifier, HistGradientBoostingClassifier, RandomForestClassifier])
def test_the_labels_can_be_replaced(kind):
    estimator = fitted(kind)
    expected = np.where(estimator.predict(X), "yes", "no")
    estimator.classes_ = np.array(["no", "yes"])
    assert_array_equal(estimator.predict(X), expected)
    with pytest.raises(ValueError, match="3 classes"):
        estimator.classes_ = [1, 2, 3]


@pytest.mark.parametrize(
    ("kind", "y", "parameters"),
    [
        (GradientBoostingClassifier, GRADES, {}),
        (HistGradientBoostingRegressor, AMOUNTS, {}),
        (RandomForestRegressor, AMOUNTS + 5, {"bootstrap": False}),
    ],
)
def test_partial_dependence_by_recursion_is_scikit_learns(kind, y, parameters):
    rows, ours = X.round(1) * 10 // 1, make(kind, min_samples_leaf=30, **parameters)
    own = ours.get_params().keys() & getattr(ensemble, kind.__name__)().get_params().keys()
    shared = {name: getattr(ours, name) for name in own - {"criterion"}}
    theirs = getattr(ensemble, kind.__name__)(**shared).fit(rows, y)
    expected = partial_dependence(theirs, rows, [1, 0], method="recursion", grid_resolution=6)
    grid = np.stack(np.meshgrid(*expected["grid_values"], indexing="ij"), axis=-1).reshape(-1, 2)
    found = ours.fit(rows, y)._compute_partial_dependence_recursion(grid, [1, 0])
    assert_allclose(found.reshape(expected["average"].shape), expected["average"], atol=1e-6)


def test_partial_dependence_on_all_features_is_the_prediction_with_categories_too():
    rows = pd.DataFrame({"grade": GRADES, "size": np.where(X[:, 2] > 1, np.nan, X[:, 0])})
    forest = fitted(RandomForestRegressor, rows)
    found = forest._compute_partial_dependence_recursion(rows.to_numpy(), [0, 1])
    assert_allclose(found[0], forest.predict(rows))
