"""`from_sklearn` against the predictions of scikit-learn's own estimators."""

import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import ensemble, tree
from sklearn.base import clone, is_classifier
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import LinearRegression
from sklearn.utils import get_tags

import boostcore
from boostcore.interop.sklearn.read import from_sklearn

CLASSIFIERS = [
    tree.DecisionTreeClassifier(),
    tree.ExtraTreeClassifier(max_leaf_nodes=20),
    ensemble.RandomForestClassifier(4, class_weight="balanced"),
    ensemble.ExtraTreesClassifier(4),
    ensemble.GradientBoostingClassifier(n_estimators=5, subsample=0.7),
    ensemble.HistGradientBoostingClassifier(max_iter=5),
    ensemble.AdaBoostClassifier(tree.DecisionTreeClassifier(max_depth=2), n_estimators=6),
]
REGRESSORS = [
    tree.DecisionTreeRegressor(ccp_alpha=0.01),
    ensemble.RandomForestRegressor(4, criterion="absolute_error", max_depth=3),
    ensemble.ExtraTreesRegressor(4),
    ensemble.GradientBoostingRegressor(n_estimators=5, loss="huber"),
    ensemble.GradientBoostingRegressor(n_estimators=5, init="zero"),
    ensemble.HistGradientBoostingRegressor(max_iter=5, loss="gamma"),
    ensemble.AdaBoostRegressor(n_estimators=6),
]
CASES = [
    *((it, n_classes) for it in CLASSIFIERS for n_classes in (2, 3)),
    (ensemble.GradientBoostingClassifier(n_estimators=5, loss="exponential"), 2),
    *((it, 0) for it in REGRESSORS),
]


def table(n_classes=0, missing=0.0, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(300, 4)).round(1)
    y = np.exp(np.sin(X[:, 0]) + X[:, 1] / 2 + rng.normal(size=300) / 4)
    X[rng.random(X.shape) < missing] = np.nan
    y = y + 2 * np.isnan(X[:, 2])
    if n_classes:
        y = np.array(["a", "b", "c"])[np.argsort(np.argsort(y)) * n_classes // len(y)]
    return X, y


def assert_predicts_alike(model, estimator, X):
    expected = estimator.predict_proba(X) if is_classifier(estimator) else estimator.predict(X)
    if is_classifier(estimator) and expected.shape[1] == 2:
        expected = expected[:, 1]
    assert_allclose(model.predict(X), expected, rtol=1e-12, atol=1e-14)


@pytest.mark.parametrize(("estimator", "n_classes"), CASES, ids=lambda it: str(it).split("(")[0])
def test_predictions_are_equal_and_survive_a_file(estimator, n_classes, tmp_path):
    takes_nan = get_tags(estimator).input_tags.allow_nan and "absolute" not in repr(estimator)
    X, y = table(n_classes, 0.1 * takes_nan)
    X[:, 3] = np.nan_to_num(X[:, 3])  # This column has missing values only in prediction.
    fitted = clone(estimator).set_params(random_state=0).fit(X, y)
    before = pickle.dumps(fitted)
    from_sklearn(fitted).save(tmp_path / "model")
    assert pickle.dumps(fitted) == before
    model = boostcore.load(tmp_path / "model")
    rows = table(0, 0.1 * takes_nan, seed=1)[0]
    for probes in (rows, rows + 0.05, (rows + 0.05).astype(np.float32)):
        assert_predicts_alike(model, fitted, probes)
    assert_array_equal(model.classes, getattr(fitted, "classes_", None))


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.lists(st.floats(-1e30, 1e30), min_size=2, max_size=12, unique=True))
def test_values_on_either_side_of_a_float32_threshold_reach_its_leaf(values):
    fitted = tree.DecisionTreeRegressor().fit(np.c_[values], np.arange(len(values)))
    near = fitted.tree_.threshold.astype(np.float32)
    floats = np.sort(np.r_[near, np.nextafter(near, np.inf), np.nextafter(near, -np.inf)])
    middles = (floats[1:].astype(np.float64) + floats[:-1]) / 2
    probes = np.r_[floats, middles, np.nextafter(middles, np.inf), np.nextafter(middles, -np.inf)]
    assert_array_equal(
        from_sklearn(fitted).predict(probes[:, None]), fitted.predict(probes[:, None])
    )


def test_several_outputs_sparse_rows_and_names():
    X, y = table()
    X = pd.DataFrame(X.clip(0), columns=list("abcd"))
    regressor = ensemble.RandomForestRegressor(3, random_state=0).fit(X, np.c_[y, -y * X["a"]])
    model = from_sklearn(regressor)
    for rows in (X[list("dcba")], sparse.csr_array(X.to_numpy())):
        assert_allclose(model.predict(rows), regressor.predict(X))
    labels = np.c_[y > 1, table(3)[1] == "a", np.digitize(y, [0.5, 2])]
    classifier = ensemble.RandomForestClassifier(3, random_state=0).fit(X, labels)
    assert_allclose(from_sklearn(classifier).predict(X), np.hstack(classifier.predict_proba(X)))


def towns(seed, names):
    rng = np.random.default_rng(seed)
    codes, zones = rng.integers(0, len(names), 900), rng.choice([3, 10, -2, 7.5, np.nan], 900)
    town = pd.Series([names[code] for code in codes], dtype=object)
    X = pd.DataFrame({"size": rng.normal(size=900), "town": town, "zone": zones})
    y = np.sin(3.0 * codes) + 3 * np.isnan(zones) + (zones == 10) + X["size"] / 3
    return X, y


def test_categories_match_by_value_with_missing_and_unseen_ones():
    names = ["Oslo", "Bern", "Rome", np.nan, "Lima"]
    estimator = ensemble.HistGradientBoostingRegressor(max_iter=8, categorical_features=[1, 2])
    fitted = estimator.fit(*towns(0, names))
    rows = towns(1, [*names, "Kyiv"])[0]
    rows.loc[::7, "zone"] = 99
    assert_predicts_alike(from_sklearn(fitted), fitted, rows)


def test_a_category_of_none_becomes_the_missing_value():
    X, y = towns(0, ["Oslo", None, "Rome", "Lima"])
    fitted = ensemble.HistGradientBoostingRegressor(max_iter=8, categorical_features=[1]).fit(X, y)
    with pytest.warns(UserWarning, match="None in column 'town'"):
        assert_predicts_alike(from_sklearn(fitted), fitted, X)
    with pytest.raises(ValueError, match="one kind of missing value"):
        from_sklearn(fitted.fit(*towns(0, ["Oslo", None, np.nan])))


@pytest.mark.parametrize("estimator", [REGRESSORS[2], REGRESSORS[3], REGRESSORS[5]])
def test_shap_values_are_those_of_shap(estimator):
    shap = pytest.importorskip("shap")
    X, y = table()
    fitted = clone(estimator).fit(X, y)
    expected = shap.TreeExplainer(fitted).shap_values(X[:10])
    assert_allclose(from_sklearn(fitted).shap_values(X[:10]), expected, atol=1e-9)


def test_our_own_estimator_gives_its_model():
    X, y = table()
    fitted = boostcore.RandomForestRegressor(2).fit(X, y)
    assert_array_equal(from_sklearn(fitted).predict(X), fitted.predict(X))


@pytest.mark.parametrize(
    ("estimator", "error", "message"),
    [
        (LinearRegression(), TypeError, "cannot convert a LinearRegression"),
        (ensemble.IsolationForest(n_estimators=2), TypeError, "cannot convert"),
        (ensemble.AdaBoostRegressor(LinearRegression()), ValueError, "only decision trees"),
        (ensemble.GradientBoostingRegressor(init=LinearRegression()), ValueError, "constant"),
        (
            ensemble.GradientBoostingClassifier(init=DummyClassifier(strategy="stratified")),
            ValueError,
            "constant",
        ),
    ],
)
def test_what_a_model_cannot_hold_is_refused(estimator, error, message):
    X, y = table()
    with pytest.raises(error, match=message):
        from_sklearn(estimator.fit(X[:30], y[:30] > 1))


def test_an_estimator_without_a_fit_or_a_second_class_is_refused():
    with pytest.raises(ValueError, match="not fitted"):
        from_sklearn(ensemble.RandomForestClassifier())
    with pytest.raises(ValueError, match="only one class"):
        from_sklearn(tree.DecisionTreeClassifier().fit([[0], [1]], [1, 1]))


@pytest.mark.skipif(
    "categorical_features" not in ensemble.RandomForestRegressor().get_params(),
    reason="scikit-learn's forests split categories from release 1.10 on",
)
def test_a_forest_that_splits_categories_is_refused():
    X = np.arange(60.0)[:, None] % 6
    forest = ensemble.RandomForestRegressor(2, categorical_features=[0]).fit(X, X[:, 0] % 2)
    with pytest.raises(ValueError, match="has categorical_features"):
        from_sklearn(forest)
