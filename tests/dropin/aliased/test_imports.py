"""What a program and its tools find when they look for the libraries."""

import importlib
import importlib.metadata
import importlib.util
import sys

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import ensemble
from sklearn.inspection import partial_dependence
from sklearn.model_selection import GridSearchCV
from sklearn.utils import all_estimators

import boostcore
from tests.dropin.subjects import FAMILIES, NUMBERS, TARGETS, X, estimator, fitted

SUBMODULES = {
    "xgboost": ["callback", "core", "plotting", "sklearn", "training"],
    "lightgbm": ["basic", "callback", "engine", "plotting", "sklearn"],
}


@pytest.mark.parametrize("library", SUBMODULES)
def test_a_library_and_its_submodules_are_our_very_modules(library):
    for name in [library, *(f"{library}.{it}" for it in SUBMODULES[library])]:
        assert importlib.util.find_spec(name) is not None
        module = importlib.import_module(name)
        assert module is sys.modules[f"boostcore.{name}"]
        assert module.__spec__.name == f"boostcore.{name}"
    assert sys.modules[library].__name__ == library
    assert importlib.metadata.version(library) == sys.modules[library].__version__
    assert set(sys.modules[library].__all__) <= vars(sys.modules[library]).keys()


def test_a_submodule_that_we_lack_is_not_taken_from_the_real_library():
    assert importlib.util.find_spec("xgboost.spark") is None
    with pytest.raises(ModuleNotFoundError, match=r"xgboost\.spark"):
        importlib.import_module("xgboost.spark.core")


@pytest.mark.parametrize(
    ("family", "address"),
    [
        ("xgboost", "xgboost.core.Booster"),
        ("lightgbm", "lightgbm.basic.Booster"),
        ("XGB", "xgboost.sklearn.XGBRegressor"),
        ("LGBM", "lightgbm.sklearn.LGBMRegressor"),
        ("RandomForest", "sklearn.ensemble.RandomForestRegressor"),
        (
            "HistGradientBoosting",
            "sklearn.ensemble._hist_gradient_boosting.HistGradientBoostingRegressor",
        ),
    ],
)
def test_a_class_says_that_it_is_from_the_library_and_is_found_there(family, address):
    kind = type(fitted(family, "numbers"))
    assert str(kind) == f"<class '{address}'>"
    assert getattr(sys.modules[kind.__module__], kind.__name__) is kind


def test_only_the_matching_ensembles_are_replaced():
    listed = dict(all_estimators())
    own = {name for name in ensemble.__all__ if hasattr(getattr(ensemble, name), "explain")}
    families = ("AdaBoost", "GradientBoosting", "HistGradientBoosting", "RandomForest")
    assert own == {it + role for it in families for role in ("Classifier", "Regressor")}
    assert all(listed[it] is getattr(ensemble, it) is getattr(boostcore, it) for it in own)
    assert not hasattr(ensemble, "XGBRegressor")


def test_a_library_that_builds_on_private_attributes_gets_the_original():
    names = {"__name__": "imblearn.ensemble._forest"}
    exec("from sklearn.ensemble import RandomForestClassifier", names)
    original = names["RandomForestClassifier"]
    assert original.__module__ == "sklearn.ensemble._forest"
    assert isinstance(original(), ensemble.RandomForestClassifier)


@pytest.mark.parametrize("family", ["GradientBoosting", "HistGradientBoosting", "RandomForest"])
def test_partial_dependence_chooses_the_method_that_it_does_for_the_original(family):
    model = fitted(family, "numbers")
    chosen, recursive = (
        partial_dependence(model, X, ["a"], grid_resolution=4, method=method)["average"]
        for method in ("auto", "recursion")
    )
    assert_array_equal(chosen, recursive)


@pytest.mark.parametrize("family", FAMILIES)
def test_a_search_on_two_workers_equals_one_in_this_process(family):
    def trained_ours(model, rows, y):
        import xgboost

        assert model.model_.n_trees and xgboost is boostcore.xgboost
        return model.score(rows, y)

    options = {"cv": 2, "scoring": trained_ours, "error_score": "raise"}
    here, there = (
        GridSearchCV(estimator(family, "two"), {"max_depth": [1, 3]}, n_jobs=n_jobs, **options)
        .fit(X, TARGETS["two"])
        .cv_results_["mean_test_score"]
        for n_jobs in (1, 2)
    )
    assert_array_equal(there, here)


def test_ensembles_that_stay_scikit_learns_take_ours_as_members():
    members = [(family, estimator(family, "numbers")) for family in FAMILIES]
    voted = ensemble.VotingRegressor(members).fit(X, NUMBERS).predict(X)
    assert_allclose(voted, np.mean([fitted(it, "numbers").predict(X) for it in FAMILIES], axis=0))
