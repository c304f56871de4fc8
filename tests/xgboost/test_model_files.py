"""save_model and load_model, among our estimators and with XGBoost's."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.exceptions import NotFittedError

from boostcore import XGBClassifier, XGBRegressor
from tests.interop.samples import CLOSE, ODD_NAMES, frame, numbers, target

xgboost = pytest.importorskip("xgboost")
pytestmark = pytest.mark.filterwarnings("ignore:.*WARNING")


@pytest.fixture(params=["model.json", "model.ubj"])
def path(request, tmp_path):
    return tmp_path / request.param


def loaded(estimator, source):
    estimator.load_model(source)
    return estimator


@pytest.mark.parametrize("labels", [["no", "yes"], [False, True], [0, 2, 5], ["a", "東", "é"]])
def test_labels_names_levels_and_every_bit_survive(labels, path):
    X, y = frame()
    X = X.assign(day=pd.date_range("2020", periods=len(X))).rename(
        columns=dict(zip(X, ODD_NAMES, strict=True))
    )
    y = np.array(labels)[np.digitize(y, [-0.5, 1][: len(labels) - 1])]
    fitted = XGBClassifier(n_estimators=4, missing=0.5).fit(X, y)
    fitted.save_model(path)
    back = loaded(XGBClassifier(), path)
    assert back.model_.__getstate__() == fitted.model_.__getstate__()
    assert back.predict(X).dtype == y.dtype
    assert_array_equal(back.predict(X), fitted.predict(X))
    assert_array_equal(back.intercept_, fitted.intercept_)
    assert back.missing == 0.5


@pytest.mark.parametrize("booster", ["gbtree", "gblinear"])
@pytest.mark.parametrize("n_classes", [0, 2, 3])
def test_each_library_loads_the_others_file(booster, n_classes, path):
    X = numbers()
    y = np.digitize(target(X), [0, 1][: n_classes - 1]) if n_classes else target(X)
    name, method = ("XGBClassifier", "predict_proba") if n_classes else ("XGBRegressor", "predict")
    ours, theirs = XGBClassifier if n_classes else XGBRegressor, getattr(xgboost, name)
    for writer, reader in ((ours, theirs), (theirs, ours)):
        fitted = writer(n_estimators=5, booster=booster).fit(X, y)
        fitted.save_model(path)
        back = loaded(reader(), path)
        assert_allclose(getattr(back, method)(X), getattr(fitted, method)(X), **CLOSE)
        assert_allclose(back.predict(X), fitted.predict(X), **CLOSE)
        assert (back.booster or "gbtree") == booster


@pytest.mark.parametrize("writer", [XGBRegressor, xgboost.XGBRegressor])
@pytest.mark.parametrize("reader", [XGBRegressor, xgboost.XGBRegressor])
def test_the_best_round_survives(writer, reader, path):
    X = numbers()
    y = target(X) + np.random.default_rng(0).normal(size=len(X))
    fitted = writer(early_stopping_rounds=3)
    fitted.fit(X[:200], y[:200], eval_set=[(X[200:], y[200:])], verbose=False).save_model(path)
    back = loaded(reader(), path)
    assert (back.best_iteration, back.best_score) == (fitted.best_iteration, fitted.best_score)
    assert_allclose(back.predict(X), fitted.predict(X), **CLOSE)


def test_the_exact_copy_lasts_until_xgboost_changes_the_model(path):
    X, y = frame()
    fitted = XGBClassifier(n_estimators=4).fit(X, np.where(y > 0, "up", "down"))
    fitted.save_model(path)
    booster, data = (
        xgboost.Booster(model_file=path),
        xgboost.DMatrix(X, y > 0, enable_categorical=True),
    )
    back = loaded(XGBClassifier(), booster.save_raw("json"))
    assert_array_equal(back.predict_proba(X), fitted.predict_proba(X))
    for changed in (booster[:2], xgboost.train({}, data, 2, xgb_model=booster)):
        back = loaded(XGBClassifier(), changed.save_raw())
        assert_allclose(back.predict_proba(X)[:, 1], changed.predict(data), **CLOSE)
        assert back.classes_.tolist() == ["down", "up"]
    booster.feature_names = list("abcd")
    assert loaded(XGBClassifier(), booster.save_raw()).feature_names_in_.tolist() == list("abcd")


def test_the_estimators_missing_number_applies_to_xgboosts_file(path):
    X = np.nan_to_num(numbers(), nan=-999)
    peer = xgboost.XGBRegressor(n_estimators=3, missing=-999).fit(X, target(numbers()))
    peer.save_model(path)
    assert_allclose(loaded(XGBRegressor(missing=-999), path).predict(X), peer.predict(X), **CLOSE)


def test_raw_logits_load_as_a_classifier(path):
    X = numbers()
    peer = xgboost.XGBClassifier(n_estimators=3, objective="binary:logitraw").fit(X, target(X) > 0)
    peer.save_model(path)
    back = loaded(XGBClassifier(), path)
    assert back.objective == "binary:logitraw"
    assert_allclose(back.decision_function(X), peer.predict(X, output_margin=True), **CLOSE)
    assert_array_equal(back.predict(X), back.decision_function(X) > 0)


def test_a_failed_load_changes_nothing(path):
    X = numbers()
    with pytest.raises(NotFittedError):
        XGBRegressor().save_model(path)
    classifier = XGBClassifier(n_estimators=2).fit(X, np.digitize(target(X), [0, 1]))
    regressor = XGBRegressor(n_estimators=2).fit(X, target(X))
    for writer, reader in ((classifier, regressor), (regressor, classifier)):
        before = dict(vars(reader))
        writer.save_model(path)
        with pytest.raises(TypeError, match="cannot hold a model of"):
            reader.load_model(path)
        path.write_bytes(path.read_bytes()[:-9])
        with pytest.raises(ValueError, match="cannot load"):
            reader.load_model(path)
        assert all(value is before[key] for key, value in vars(reader).items())
