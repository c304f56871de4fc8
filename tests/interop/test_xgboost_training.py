"""Offsets and further training mean the same on both sides of an exchange."""

import json
import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose

import boostcore
from boostcore.interop import from_xgboost, to_xgboost
from tests.interop.samples import CLOSE, numbers, target
from tests.model.reference import random_model

xgboost = pytest.importorskip("xgboost")
pytestmark = pytest.mark.filterwarnings("ignore:.*gblinear")

X = np.nan_to_num(numbers(np.float32))
Y = target(X)
TASKS = {
    "number": ({"objective": "reg:squarederror"}, Y, 1),
    "count": ({"objective": "count:poisson"}, np.abs(Y).round(), 1),
    "nearly certain": ({"objective": "binary:logistic"}, np.quantile(Y, 0.02) < Y, 1),
    "labels": ({"objective": "binary:logistic"}, np.column_stack([Y > 0, Y > 1]), 2),
    "two classes": ({"objective": "binary:logistic"}, Y > 0, 1),
    "classes": ({"objective": "multi:softprob", "num_class": 3}, np.digitize(Y, [0, 1]), 3),
    "targets": ({"objective": "reg:squarederror"}, np.column_stack([Y, 5 - Y]), 2),
}
BOOSTERS = {
    "trees": {"max_depth": 2},
    "linear": {"booster": "gblinear", "updater": "coord_descent"},
}


def problem(task, booster):
    parameters, y, n_outputs = TASKS[task]
    offsets = np.random.default_rng(0).normal(size=(len(X), n_outputs)).squeeze() / 4
    return parameters | BOOSTERS[booster], y, offsets


@pytest.mark.parametrize("booster", BOOSTERS)
@pytest.mark.parametrize("task", TASKS)
def test_our_model_takes_its_offsets_in_xgboost(task, booster):
    parameters, y, offsets = problem(task, booster)
    model = boostcore.train(parameters, boostcore.Dataset(X, y, base_margin=offsets), 3)
    exported = to_xgboost(model)
    for margin in (offsets, None):
        expected = model.predict(X, base_margin=margin)
        assert_allclose(exported.predict(xgboost.DMatrix(X, base_margin=margin)), expected, **CLOSE)
        assert_allclose(from_xgboost(exported).predict(X, base_margin=margin), expected, **CLOSE)


@pytest.mark.parametrize("booster", BOOSTERS)
@pytest.mark.parametrize("task", TASKS)
def test_xgboosts_model_takes_its_offsets_here(task, booster):
    parameters, y, offsets = problem(task, booster)
    theirs = xgboost.train(parameters, xgboost.DMatrix(X, y, base_margin=offsets), 3)
    model = pickle.loads(pickle.dumps(from_xgboost(theirs)))
    for margin in (offsets, None):
        rows = xgboost.DMatrix(X, base_margin=margin)
        assert_allclose(model.predict(X, base_margin=margin), theirs.predict(rows), **CLOSE)
        assert_allclose(to_xgboost(model).predict(rows), theirs.predict(rows), **CLOSE)


def test_xgboosts_linear_model_goes_on_under_its_offsets():
    parameters, y, offsets = problem("number", "linear")
    shorter, longer = (
        xgboost.train(parameters, xgboost.DMatrix(X, y, base_margin=offsets), n) for n in (2, 4)
    )
    rows, part = (boostcore.Dataset(X[:n], y[:n], base_margin=offsets[:n]) for n in (400, 50))
    history = {}
    model = boostcore.train(
        parameters, rows, 2, [(part, "part")], xgb_model=shorter, evals_result=history
    )
    expected = longer.predict(xgboost.DMatrix(X, base_margin=offsets))
    assert_allclose(model.predict(rows), expected, **CLOSE)
    assert history["part"]["rmse"][-1] == pytest.approx(np.mean((expected - y)[:50] ** 2) ** 0.5)


@pytest.mark.parametrize("task", TASKS)
def test_without_offsets_the_header_has_the_one_score_that_old_readers_know(task, tmp_path):
    parameters, y, _ = problem(task, "trees")
    to_xgboost(boostcore.train(parameters, boostcore.Dataset(X, y), 1), tmp_path / "model.json")
    sizes = json.loads((tmp_path / "model.json").read_text())["learner"]["learner_model_param"]
    assert np.isfinite(float(sizes["base_score"]))


@pytest.mark.parametrize("score", [np.ones(2), np.array([np.nan])])
def test_a_replaced_score_is_checked(score):
    with pytest.raises(ValueError, match="replaced score"):
        random_model(replaced_score=score)


def test_a_classifier_goes_on_from_xgboosts_raw_logits():
    parameters = {"objective": "binary:logitraw", "n_estimators": 2}
    theirs = xgboost.XGBClassifier(**parameters).fit(X, Y > 0)
    ours = boostcore.XGBClassifier(**parameters).fit(X, Y > 0, xgb_model=theirs)
    first = ours.decision_function(X, iteration_range=(0, 2))
    assert_allclose(first, theirs.predict(X, output_margin=True), **CLOSE)
    assert ours.model_.n_rounds == 4


def test_quantiles_go_on_from_a_release_that_did_not_sort_them():
    parameters = {"objective": "reg:quantileerror", "quantile_alpha": [0.4, 0.5, 0.6]}
    document = json.loads(xgboost.train(parameters, xgboost.DMatrix(X, Y), 2).save_raw("json"))
    older = json.dumps(document | {"version": [3, 0, 0]}).encode()
    model = boostcore.train(parameters, boostcore.Dataset(X, Y), 2, xgb_model=older)
    assert model.n_rounds == 4
    assert (np.diff(model.predict(X)) >= 0).all()


def test_a_bare_model_passes_the_settings_of_its_objective_on():
    X = np.arange(40.0)[:, None]
    fitted = boostcore.XGBRegressor(
        n_estimators=2, objective="reg:quantileerror", quantile_alpha=0.8
    )
    booster = to_xgboost(boostcore.load(fitted.fit(X, X[:, 0]).model_.to_bytes()))
    settings = json.loads(booster.save_config())["learner"]["objective"]["quantile_loss_param"]
    assert json.loads(settings["quantile_alpha"]) == pytest.approx([0.8])
