import json
import pickle
import subprocess
import sys

import numpy as np
import pytest
import xgboost
from sklearn import metrics as sklearn_metrics

from boostcore.objectives.metrics.catalogue import METRICS, get_metric

ROWS = 400
CLASSES = 4
# Metrics that need queries, bounds or parameters are tested through training, with their losses.
CASES = [
    (name, task)
    for name in [*METRICS, "error@0.7", "tweedie-nloglik@1.2"]
    for task in sorted(get_metric(name).tasks & {"regression", "binary", "multiclass"})
    if name not in ("quantile", "tweedie-nloglik")
]

SKLEARN_TWINS = {
    ("rmse", "regression"): sklearn_metrics.root_mean_squared_error,
    ("rmsle", "regression"): sklearn_metrics.root_mean_squared_log_error,
    ("mae", "regression"): sklearn_metrics.mean_absolute_error,
    ("mape", "regression"): sklearn_metrics.mean_absolute_percentage_error,
    ("logloss", "binary"): sklearn_metrics.log_loss,
    ("mlogloss", "multiclass"): sklearn_metrics.log_loss,
    ("auc", "binary"): sklearn_metrics.roc_auc_score,
    ("auc", "multiclass"): lambda y, p, **options: sklearn_metrics.roc_auc_score(
        y, p, multi_class="ovr", average="weighted", **options
    ),
    ("error", "binary"): lambda y, p, **options: sklearn_metrics.zero_one_loss(
        y, p > 0.5, **options
    ),
    ("merror", "multiclass"): lambda y, p, **options: sklearn_metrics.zero_one_loss(
        y, p.argmax(axis=1), **options
    ),
}


def sample(task, tied=False):
    random = np.random.default_rng(0)
    shape = (ROWS, CLASSES) if task == "multiclass" else ROWS
    scores = random.normal(size=shape)
    if tied:
        scores = scores.round()
    if task == "regression":
        return 1 + random.poisson(np.exp(scores)), np.exp(scores)
    if task == "binary":
        return (scores + random.logistic(size=shape) > 0).astype(int), 1 / (1 + np.exp(-scores))
    targets = (scores + random.gumbel(size=shape) + np.arange(CLASSES) / 2).argmax(axis=1)
    return targets, np.exp(scores) / np.exp(scores).sum(axis=1, keepdims=True)


def some_weights():
    return np.random.default_rng(1).integers(1, 40, ROWS) / 8


def xgboost_value(name, targets, predictions, weights):
    """Score predictions as the margins of a model that has no trees and no link."""
    data = xgboost.DMatrix(np.zeros((ROWS, 1)), targets, weight=weights, base_margin=predictions)
    parameters = {"eval_metric": name, "nthread": 1}
    if predictions.ndim == 2:
        parameters["num_class"] = CLASSES
    booster = xgboost.Booster(parameters, [data])
    objective = json.loads(booster.save_config())["learner"]["objective"]["name"]
    if objective.startswith("multi"):
        data.set_base_margin(np.log(predictions))
    return float(booster.eval(data).rpartition(":")[2])


@pytest.mark.parametrize("tied", [False, True])
@pytest.mark.parametrize("weights", [None, some_weights()], ids=["plain", "weighted"])
class TestAgainstPeers:
    @pytest.mark.parametrize(("name", "task"), CASES)
    def test_equals_xgboost(self, name, task, weights, tied):
        targets, predictions = sample(task, tied)
        if tied and task == "multiclass":
            # Repeat whole rows, so that the ties survive XGBoost's float32 softmax.
            predictions = sample(task)[1][np.arange(ROWS) % 9]
        expected = xgboost_value(name, targets, predictions, weights)
        assert get_metric(name)(targets, predictions, weights) == pytest.approx(expected, rel=1e-5)

    @pytest.mark.parametrize(("name", "task"), SKLEARN_TWINS)
    def test_equals_scikit_learn(self, name, task, weights, tied):
        targets, predictions = sample(task, tied)
        expected = SKLEARN_TWINS[name, task](targets, predictions, sample_weight=weights)
        assert get_metric(name)(targets, predictions, weights) == pytest.approx(expected, rel=1e-12)


@pytest.mark.parametrize("name", ["logloss", "error", "auc", "aucpr"])
def test_fractional_labels_equal_xgboost(name):
    predictions = sample("binary")[1]
    targets = np.random.default_rng(2).integers(0, 5, ROWS) / 4
    expected = xgboost_value(name, targets, predictions, None)
    assert get_metric(name)(targets, predictions, None) == pytest.approx(expected, rel=1e-5)


@pytest.mark.parametrize(("name", "task"), CASES)
class TestEveryMetric:
    def test_whole_weights_equal_repeated_rows(self, name, task):
        targets, predictions = sample(task, tied=True)
        copies = np.random.default_rng(3).integers(0, 4, ROWS)
        repeated = get_metric(name)(targets.repeat(copies), predictions.repeat(copies, axis=0))
        predictions[copies == 0] = np.nan
        weighted = get_metric(name)(targets, predictions, copies.astype(float))
        assert weighted == pytest.approx(repeated, rel=1e-12)

    @pytest.mark.parametrize("dtype", ["uint8", "int64", "float16", "float32", "float64"])
    def test_reads_targets_of_any_type_without_changing_them(self, name, task, dtype):
        targets, predictions = sample(task)
        arguments = targets.astype(dtype), predictions, some_weights()
        for array in arguments:
            array.flags.writeable = False
        value = get_metric(name)(*arguments)
        assert type(value) is float
        assert value == get_metric(name)(targets, *arguments[1:])

    def test_direction_prefers_the_better_predictions(self, name, task):
        targets, predictions = sample(task)
        metric = get_metric(name)
        gain = metric(targets, predictions) - metric(targets, predictions[::-1])
        assert (gain > 0) == metric.higher_is_better

    def test_survives_pickling(self, name, task):
        metric = get_metric(name)
        assert pickle.loads(pickle.dumps(metric))(*sample(task)) == metric(*sample(task))


def test_certain_predictions_have_a_finite_log_loss():
    targets = np.array([False, True])
    assert get_metric("logloss")(targets, np.array([0.0, 1.0])) == 0
    assert get_metric("logloss")(targets, np.array([1.0, 0.0])) == pytest.approx(-np.log(1e-16))


@pytest.mark.parametrize("name", ["auc", "aucpr"])
def test_an_area_is_undefined_without_every_class(name):
    assert np.isnan(get_metric(name)(np.ones(3), np.array([0.1, 0.5, 0.9])))
    assert np.isnan(get_metric(name)(np.array([0, 1, 1]), np.eye(3)))


def test_an_unknown_name_suggests_the_closest():
    with pytest.raises(ValueError, match="Did you mean 'logloss'"):
        get_metric("log_loss")


@pytest.mark.parametrize("name", ["error@", "error@high", "error@nan"])
def test_a_threshold_must_be_a_number(name):
    with pytest.raises(ValueError, match="needs a number"):
        get_metric(name)


def test_importing_metrics_loads_neither_scipy_nor_scikit_learn():
    program = (
        "import sys, boostcore.objectives.metrics.catalogue\n"
        "assert not {'scipy', 'sklearn'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", program], check=True)
