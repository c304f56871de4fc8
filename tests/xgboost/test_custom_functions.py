"""Objectives and metrics that the user writes."""

import numpy as np
import pytest
import xgboost
from sklearn.metrics import mean_absolute_error

from boostcore import Dataset, XGBClassifier, XGBRegressor, train
from tests.xgboost.small_table import CLASSES, OFFSETS, SMALL, X, Y


@pytest.mark.parametrize("weights", [None, np.abs(OFFSETS)])
def test_a_custom_loss_gives_the_built_in_model(weights):
    def squared(y_true, y_pred):
        return y_pred - y_true, np.ones(len(y_true))

    def softmax(y_true, y_pred):
        chances = np.exp(y_pred) / np.exp(y_pred).sum(axis=1, keepdims=True)
        return chances - np.eye(3)[y_true.astype(int)], 2 * chances * (1 - chances)

    for kind, loss, y in ((XGBRegressor, squared, Y), (XGBClassifier, softmax, CLASSES)):
        custom, own = (kind(objective=it, **SMALL).fit(X, y, weights) for it in (loss, None))
        np.testing.assert_allclose(custom.model_.predict(X), own.model_.predict(X), atol=1e-7)


def test_functions_written_for_xgboost_work_in_train():
    def loss(scores, rows):
        return (scores - rows.get_label()) * rows.get_weight(), rows.get_weight()

    def worst(scores, rows):
        return "worst", np.abs(scores - rows.get_label()).max()

    logs = {}, {}
    for log, run, kind in zip(
        logs, (train, xgboost.train), (Dataset, xgboost.DMatrix), strict=True
    ):
        rows = kind(X, Y, weight=np.abs(OFFSETS))
        extra = {"obj": loss, "custom_metric": worst, "evals_result": log, "verbose_eval": False}
        run({"base_score": 0.5, "max_depth": 3}, rows, 4, evals=[(rows, "all")], **extra)
    assert list(logs[0]["all"]) == ["rmse", "worst"]
    np.testing.assert_allclose(logs[0]["all"]["worst"], logs[1]["all"]["worst"], atol=1e-4)


def test_a_custom_metric_decides_early_stopping():
    fitted = XGBRegressor(eval_metric=mean_absolute_error, early_stopping_rounds=3)
    fitted.fit(X[:200], Y[:200], eval_set=[(X[200:], Y[200:])])
    assert fitted.best_score == mean_absolute_error(Y[200:], fitted.predict(X[200:]))


@pytest.mark.parametrize(
    ("result", "message"),
    [(Y, "return .gradient, hessian"), ((Y[1:], Y), "shape"), ((Y, Y * np.inf), "not finite")],
)
def test_faulty_derivatives_are_named(result, message):
    with pytest.raises((TypeError, ValueError), match=message):
        train({}, Dataset(X, Y), obj=lambda scores, rows: result)
