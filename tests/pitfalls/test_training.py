"""Early stopping and parameter names, in every estimator that has them."""

import pickle

import pytest
from numpy.testing import assert_allclose, assert_array_equal

from tests.pitfalls.subjects import KINDS, VALIDATED, each, make, outputs, problem


@each(VALIDATED)
def test_files_pickles_and_shap_all_use_the_best_round(kind, predictors):
    (X, y), (X_val, y_val) = problem(), problem(seed=1)
    stopped = make(kind, n_estimators=500, learning_rate=0.5, early_stopping_rounds=3)
    stopped, model = predictors(stopped.fit(X, y, X_val=X_val, y_val=y_val))
    assert model.n_rounds == stopped.best_iteration + 1 < 400
    assert_array_equal(model.predict(X), outputs(stopped, X))
    assert_array_equal(outputs(pickle.loads(pickle.dumps(stopped)), X), outputs(stopped, X))
    explained = model.expected_value + model.shap_values(X).sum(axis=1)
    assert_allclose(explained, model.predict(X, raw=True), atol=1e-9)


@each(VALIDATED)
def test_exports_use_the_best_round(kind, tmp_path):
    onnxruntime, xgboost = pytest.importorskip("onnxruntime"), pytest.importorskip("xgboost")
    (X, y), (X_val, y_val) = problem(), problem(seed=1)
    stopped = make(kind, n_estimators=500, learning_rate=0.5, early_stopping_rounds=3)
    expected = outputs(stopped.fit(X, y, X_val=X_val, y_val=y_val), X)
    session = onnxruntime.InferenceSession(stopped.model_.to_onnx().SerializeToString())
    assert_allclose(session.run(None, {"X": X.astype("float32")})[0], expected, atol=1e-9)
    stopped.save_model(tmp_path / "model.json")
    booster = xgboost.Booster(model_file=tmp_path / "model.json")
    assert booster.num_boosted_rounds() == stopped.best_iteration + 1
    assert_allclose(booster.inplace_predict(X), expected, atol=1e-5)


@each(KINDS)
def test_each_misspelt_parameter_gets_the_right_suggestion(kind):
    for name in kind().get_params():
        with pytest.raises(ValueError, match=f"Did you mean .*'{name}'"):
            kind().set_params(**{name[:2] + name[1:]: 1})
