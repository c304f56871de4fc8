"""Early stopping and parameter names, in every estimator that has them."""

import pickle
import re
import warnings

import pytest
from numpy.testing import assert_allclose, assert_array_equal

from boostcore.lightgbm.log import set_verbosity
from tests.pitfalls.subjects import (
    KINDS,
    LENIENT,
    LIGHTGBM,
    POINTWISE,
    VALIDATED,
    each,
    fit,
    make,
    outputs,
    problem,
)


@each(VALIDATED + [kind for kind in LIGHTGBM if kind in POINTWISE])
def test_files_pickles_and_shap_all_use_the_best_round(kind, predictors):
    (X, y), (X_val, y_val) = problem(), problem(seed=1)
    stopped = make(kind, n_estimators=500, learning_rate=0.5, early_stopping_rounds=3)
    if kind in LIGHTGBM:  # It counts the best round from 1.
        n_rounds = stopped.fit(X, y, eval_X=X_val, eval_y=y_val).best_iteration_
    else:
        n_rounds = stopped.fit(X, y, X_val=X_val, y_val=y_val).best_iteration + 1
    stopped, model = predictors(stopped)
    assert model.n_rounds == n_rounds < 400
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


@each([kind for kind in KINDS if kind not in LENIENT])
def test_each_misspelt_parameter_gets_the_right_suggestion(kind):
    for name in kind().get_params():
        with pytest.raises(ValueError, match=f"Did you mean .*'{name}'"):
            kind().set_params(**{name[:2] + name[1:]: 1})


@each(LENIENT)
def test_each_misspelt_parameter_is_warned_of_with_the_right_suggestion(kind, capsys):
    X, y = problem(rows=60)
    set_verbosity(1)  # As in LightGBM, the level of an earlier fit stays in force.
    for name in kind().get_params():
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            fit(kind, X, y, n_estimators=1, **{name[:2] + name[1:]: 1})
        said = "\n".join([capsys.readouterr().out, *(str(it.message) for it in caught)])
        assert re.search(f"Did you mean .*'{name}'", said), name
