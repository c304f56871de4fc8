"""Calibration, dependence and contributions on the response's scale show the right numbers."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.calibration import calibration_curve

import boostcore
from boostcore.common.handle import record_of
from boostcore.model.explanation import on_response_scale
from tests.model.card.tables import fitted, loans

X, Y = loans(600, seed=1)


def test_calibration_is_scikit_learns_curve():
    estimator = fitted("BoostClassifier")
    points = boostcore.plot.calibration(estimator, X, Y > 12, n_bins=6).lines[0].get_xydata()
    shares, means = calibration_curve(
        Y > 12, estimator.predict_proba(X)[:, 1], n_bins=6, strategy="quantile"
    )
    assert_allclose(points, np.column_stack([means, shares]))
    other = boostcore.plot.calibration(estimator, X, Y > 12, n_bins=6, output=False)
    assert_allclose(other.lines[0].get_xydata(), 1 - points[::-1], atol=1e-12)


def test_in_calibration_a_weight_is_so_many_copies():
    counts, model = np.arange(600) % 3, fitted().model_
    rows = np.repeat(np.arange(600), counts)
    weighted = boostcore.plot.calibration(model, X, Y, sample_weight=counts / 2, n_bins=4)
    copied = boostcore.plot.calibration(model, X.iloc[rows], Y[rows], n_bins=4)
    assert_allclose(weighted.lines[0].get_xydata(), copied.lines[0].get_xydata())


def test_dependence_draws_each_rows_shap_value():
    model = fitted("BoostRegressor").model_
    values = model.shap_values(X)
    dots = boostcore.plot.dependence(model, X, "rate").collections[0].get_offsets()
    assert_allclose(dots, np.column_stack([X["rate"], values[:, 0]]))
    assert (
        len(boostcore.plot.dependence(model, X, 0, max_rows=50).collections[0].get_offsets()) == 50
    )
    ax = boostcore.plot.dependence(model, X, "town")
    assert ax.get_yticklabels()[0].get_text() == "Lyon"
    assert_allclose(ax.collections[0].get_offsets()[:, 0], values[X["town"] == "Lyon", 2])
    line = boostcore.plot.dependence(model, X, "income").lines[-1]
    assert_allclose(line.get_ydata(), values[X["income"].isna(), 1].mean())


@pytest.mark.parametrize(
    ("draw", "message"),
    [
        (lambda it: boostcore.plot.dependence(it, X, "Rate?"), "feature is 'Rate"),
        (lambda it: boostcore.plot.dependence(it, X, 6), "below 6"),
        (lambda it: boostcore.plot.calibration(it, X), "y is None"),
        (lambda it: boostcore.plot.calibration(it, X, Y, output=2), "output is 2"),
        (lambda it: boostcore.plot.contributions(it, X, 0, scale="odds"), "scale is 'odds'"),
    ],
)
def test_bad_arguments_are_named(draw, message):
    with pytest.raises(ValueError, match=message):
        draw(fitted())


@pytest.mark.parametrize(
    "params",
    [
        {"objective": "binary:logistic"},
        {"objective": "count:poisson"},
        {"objective": "multi:softprob", "num_class": 3},
        {"objective": "reg:quantileerror", "quantile_alpha": [0.4, 0.5, 0.6]},
    ],
    ids=lambda it: it["objective"],
)
def test_contributions_on_the_responses_scale_add_up_to_the_prediction(params):
    y = np.digitize(Y, [12] if "binary" in params["objective"] else [10, 14])
    model = boostcore.train(params, boostcore.Dataset(X, y), 10)
    record, starts = record_of(model), np.atleast_1d(model.expected_value)
    for values, prediction in zip(model.shap_values(X[:30]), model.predict(X[:30]), strict=True):
        parts = on_response_scale(record, starts, values.reshape(6, -1))
        assert_allclose(record.response(starts[None])[0] + parts.sum(axis=0), prediction, atol=1e-7)
    ax = boostcore.plot.contributions(model, X, 3, scale="response", output=None)
    top = ax.patches[0]
    shown = np.atleast_1d(model.predict(X)[3])
    assert_allclose(
        top.get_x() + top.get_width(),
        shown.max() if "multi" in params["objective"] else shown[0],
        atol=1e-7,
    )


def test_a_column_that_moves_every_class_alike_moves_no_probability():
    model = boostcore.train(
        {"objective": "multi:softprob", "num_class": 3}, boostcore.Dataset(X, np.arange(600) % 3), 1
    )
    parts = on_response_scale(
        record_of(model), np.zeros(3), np.array([[2.0, 2, 2], [np.log(4), 0, 0]])
    )
    assert_allclose(parts, [[0, 0, 0], [1 / 3, -1 / 6, -1 / 6]], atol=1e-12)
