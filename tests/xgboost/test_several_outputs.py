import pickle

import numpy as np
import pandas as pd
import pytest
import xgboost
from scipy import sparse

from boostcore import Dataset, XGBClassifier, XGBRegressor, train

RANDOM = np.random.default_rng(0)
X = RANDOM.integers(0, 9, (400, 3)).astype(np.float32)
Y = X + RANDOM.normal(size=X.shape)
LABELS = (Y > [2, 4, 6]).astype(int)
NAMED = pd.DataFrame(Y, columns=list("abc"))
SMALL = {"n_estimators": 4, "max_depth": 2}


@pytest.mark.parametrize("form", [np.asarray, np.ndarray.tolist, pd.DataFrame])
def test_several_targets_equal_xgboost(form):
    ours = XGBRegressor(**SMALL).fit(X, form(Y), eval_set=[(X[:99], form(Y[:99]))])
    theirs = xgboost.XGBRegressor(**SMALL).fit(X, Y, eval_set=[(X[:99], Y[:99])], verbose=False)
    np.testing.assert_allclose(ours.predict(X), theirs.predict(X), atol=1e-5)
    histories = (each.evals_result()["validation_0"]["rmse"] for each in (ours, theirs))
    np.testing.assert_allclose(*histories, rtol=1e-5)


@pytest.mark.parametrize("form", [np.asarray, np.bool_, pd.DataFrame, sparse.csr_matrix])
@pytest.mark.parametrize("n_labels", [2, 3])
def test_several_labels_equal_xgboost(form, n_labels):
    labels = LABELS[:, :n_labels]
    ours = pickle.loads(pickle.dumps(XGBClassifier(**SMALL).fit(X, form(labels))))
    theirs = xgboost.XGBClassifier(**SMALL).fit(X, labels)
    np.testing.assert_allclose(ours.predict_proba(X), theirs.predict_proba(X), atol=1e-5)
    np.testing.assert_array_equal(ours.predict(X), theirs.predict(X))
    np.testing.assert_array_equal(ours.decision_function(X) > 0, ours.predict(X))
    assert ours.classes_.tolist() == list(range(n_labels))


def test_several_labels_survive_xgboosts_format(tmp_path):
    saved, loaded = XGBClassifier(**SMALL).fit(X, LABELS), XGBClassifier()
    saved.save_model(tmp_path / "model.json")
    loaded.load_model(tmp_path / "model.json")
    np.testing.assert_array_equal(loaded.predict(X), saved.predict(X))


def test_the_linear_booster_fits_each_target_as_if_alone():
    alone = [XGBRegressor(booster="gblinear").fit(X, y).predict(X) for y in Y.T]
    np.testing.assert_allclose(XGBRegressor(booster="gblinear").fit(X, Y).predict(X).T, alone)


def test_a_regressor_reads_two_columns_as_bounds_under_aft():
    lower, upper = 1 + X[:, 0], np.where(X[:, 1] > 6, np.inf, 2 + X[:, 0])
    rows = Dataset(X, label_lower_bound=lower, label_upper_bound=upper)
    regressor = XGBRegressor(objective="survival:aft", n_estimators=10)
    regressor.fit(X, pd.DataFrame({"from": lower, "to": upper}))
    expected = train({"objective": "survival:aft"}, pickle.loads(pickle.dumps(rows))).predict(X)
    np.testing.assert_array_equal(regressor.predict(X), expected)


def test_exports_keep_quantiles_in_order(tmp_path):
    import onnxruntime

    from boostcore.interop import from_xgboost, to_xgboost

    regressor = XGBRegressor(objective="reg:quantileerror", quantile_alpha=[0.4, 0.5, 0.6])
    model = regressor.set_params(n_estimators=10).fit(X, Y[:, 0]).model_
    assert (np.diff(model.predict(X, raw=True)) < 0).any()
    session = onnxruntime.InferenceSession(model.to_onnx().SerializeToString())
    from_onnx = session.run(None, {session.get_inputs()[0].name: X})[0]
    np.testing.assert_allclose(from_onnx, model.predict(X), atol=1e-5)
    booster = to_xgboost(model, strict=False)
    np.testing.assert_allclose(np.sort(booster.inplace_predict(X)), model.predict(X), atol=1e-5)
    to_xgboost(model, path := tmp_path / "model.json")
    np.testing.assert_allclose(from_xgboost(path).predict(X), model.predict(X), atol=1e-5)


@pytest.mark.parametrize(
    ("estimator", "y", "arguments", "message"),
    [
        (XGBClassifier(), LABELS * 2, {}, "0 or 1"),
        (XGBClassifier(objective="multi:softprob"), LABELS, {}, "binary:logistic"),
        (XGBRegressor(), Y, {"eval_set": [(X, Y[:, 0])]}, "training labels have 3"),
        (XGBRegressor(), NAMED, {"eval_set": [(X, NAMED[list("cab")])]}, "in that order"),
        (XGBRegressor(objective="survival:cox"), Y, {}, "1d array"),
        (XGBRegressor(objective="survival:aft"), Y, {}, "lower and upper bounds"),
        (XGBRegressor(objective="reg:quantileerror", quantile_alpha=[0.1, 0.9]), Y, {}, "not both"),
    ],
)
def test_misuse_is_named(estimator, y, arguments, message):
    with pytest.raises(ValueError, match=message):
        estimator.fit(X, y, **arguments)
