"""Every estimator inside scikit-learn's pipelines, searches and inspection tools."""

import inspect

import numpy as np
import pandas as pd
import pytest
import sklearn
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.exceptions import NotFittedError
from sklearn.inspection import partial_dependence, permutation_importance
from sklearn.model_selection import GridSearchCV, KFold, cross_validate
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler

from tests.pitfalls.subjects import (
    CLASSIFIERS,
    KINDS,
    ONE_ROUND,
    POINTWISE,
    each,
    fit,
    make,
    outputs,
    problem,
    spelt_for,
    taken_by,
)


@pytest.fixture(scope="module")
def table():
    X, y = problem()
    frame = pd.DataFrame(X, columns=list("abcd"))
    grades = np.array(["worst", "middling", "best"])[X[:, 1].astype(int) // 3]
    return frame.assign(b=grades, d=frame["d"].replace(8, np.nan)), y


@each(KINDS)
def test_a_clone_has_the_parameters_and_not_the_fit(kind):
    fitted = fit(kind, *problem())
    assert repr(clone(fitted).get_params()) == repr(fitted.get_params())
    with pytest.raises(NotFittedError):
        clone(fitted).predict(problem()[0])


@each(POINTWISE)
def test_a_pipeline_routes_weights_and_transforms_validation_rows(kind):
    (X, y), (X_val, y_val) = problem(), problem(seed=1)
    direct = {"sample_weight": 1 + np.arange(len(y)) % 3}
    routed, scaler, parameters = dict(direct), StandardScaler().fit(X), {}
    if "X_val" in inspect.signature(kind.fit).parameters:
        parameters = taken_by(kind, n_estimators=200, learning_rate=0.5, early_stopping_rounds=2)
        parameters |= taken_by(kind, early_stopping=True)
        parameters = {} if kind in ONE_ROUND else parameters
        routed |= {"X_val": X_val, "y_val": y_val}
        direct |= {"X_val": scaler.transform(X_val), "y_val": y_val}
    with sklearn.config_context(enable_metadata_routing=True):
        steps = [
            ("scale", StandardScaler().set_fit_request(sample_weight=False)),
            ("last", make(kind, **parameters).set_fit_request(**dict.fromkeys(routed, True))),
        ]
        found = outputs(Pipeline(steps, transform_input=["X_val"]).fit(X, y, **routed), X)
    expected = make(kind, **parameters).fit(scaler.transform(X), y, **direct)
    assert_array_equal(found, outputs(expected, scaler.transform(X)))


@each(POINTWISE)
def test_cross_validation_routes_weights_to_fit_and_score(kind, table):
    X, y = table
    weights, folds = 1 + np.arange(len(y)) % 3, list(KFold(2).split(X))
    with sklearn.config_context(enable_metadata_routing=True):
        routed = make(kind).set_fit_request(sample_weight=True)
        routed.set_score_request(sample_weight=True)
        found = cross_validate(routed, X, y, cv=folds, params={"sample_weight": weights})
    for score, (train, test) in zip(found["test_score"], folds, strict=True):
        fitted = fit(kind, X.iloc[train], y[train], weights[train])
        assert score == fitted.score(X.iloc[test], y[test], weights[test])


@each(POINTWISE)
def test_a_search_in_two_processes_equals_one_in_this(kind, table):
    grid = spelt_for(kind, n_estimators=[1, 8])
    search = GridSearchCV(kind(random_state=0), grid, cv=2, error_score="raise")
    alone, shared = (clone(search).set_params(n_jobs=n).fit(*table) for n in (1, 2))
    assert_array_equal(shared.cv_results_["mean_test_score"], alone.cv_results_["mean_test_score"])
    assert_array_equal(shared.predict(table[0]), alone.predict(table[0]))


@each(CLASSIFIERS)
@pytest.mark.parametrize("method", ["sigmoid", "isotonic"])
def test_calibration_with_text_columns_and_labels(kind, method, table):
    X, y = table
    labels = np.array(["no", "yes"])[y]
    calibrated = CalibratedClassifierCV(make(kind), method=method, cv=2).fit(X, labels)
    assert calibrated.predict_proba(X)[:, 1].mean() == pytest.approx(y.mean(), abs=0.05)
    assert calibrated.score(X, labels) > 0.75


@each(POINTWISE)
@pytest.mark.parametrize("name", ["a", "b"])
def test_partial_dependence_on_a_number_and_on_text(kind, name, table):
    X, y = table
    fitted = fit(kind, X, y)
    found = partial_dependence(fitted, X, [name], categorical_features=["b"])
    expected = [outputs(fitted, X.assign(**{name: it})).mean() for it in found["grid_values"][0]]
    assert_allclose(found["average"][0], expected)
    assert expected[0] < expected[-1]


@each(POINTWISE)
def test_permutation_importance_finds_the_idle_column(kind, table):
    X, y = table
    found = permutation_importance(fit(kind, X, y), X, y, n_repeats=1, random_state=0)
    assert min(found.importances_mean[:2]) > found.importances_mean[3]
