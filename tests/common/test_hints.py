"""An unknown name gets the hint that it means, or none."""

import re

import pytest

from boostcore import (
    BoostRegressor,
    GradientBoostingRegressor,
    RandomForestRegressor,
    XGBRegressor,
    train,
)
from tests.xgboost.samples import ROWS, X, Y


def hint_of(attempt):
    with pytest.raises((TypeError, ValueError)) as raised:
        attempt()
    found = re.search(r"Did you mean '(.*?)'", str(raised.value))
    return found and found[1]


@pytest.mark.parametrize(
    ("name", "meant"),
    [
        ("lambda_l1", "reg_alpha"),
        ("lamda_l1", "reg_alpha"),
        ("lambda_l2", "reg_lambda"),
        ("l2_leaf_reg", "reg_lambda"),
        ("feature_fraction", "colsample_bytree"),
        ("min_sum_hessian_in_leaf", "min_child_weight"),
        ("max_leaf_nodes", "max_leaves"),
        ("maxDepth", "max_depth"),
        ("max_detph", "max_depth"),
        ("learn_rate", "learning_rate"),
        *((name, None) for name in ("min_child_samples", "subsample_freq", "subsample_for_bin")),
        *((name, None) for name in ("min_data_in_bin", "min_depth", "max_drop", "linear_lambda")),
        *((name, None) for name in ("huber_delta", "max_samples", "feature_contri", "ccp_alpha")),
    ],
)
def test_a_parameter_of_train_is_hinted_by_its_meaning(name, meant):
    assert hint_of(lambda: train({name: 1}, ROWS)) == meant


@pytest.mark.parametrize(
    ("kind", "name", "meant"),
    [
        (BoostRegressor, "lambda_l1", None),
        (BoostRegressor, "l1", None),
        (BoostRegressor, "reg_lambda", "l2"),
        (BoostRegressor, "min_samples_leaf", "min_leaf_size"),
        (BoostRegressor, "max_leaves", None),
        (GradientBoostingRegressor, "reg_alpha", None),
        (GradientBoostingRegressor, "min_child_weight", None),
        (GradientBoostingRegressor, "max_iter", "n_estimators"),
        (RandomForestRegressor, "min_child_samples", "min_samples_leaf"),
    ],
)
def test_a_parameter_of_an_estimator_is_hinted_by_its_meaning(kind, name, meant):
    assert hint_of(lambda: kind(**{name: 1})) == meant


@pytest.mark.parametrize(
    ("name", "value", "meant"),
    [
        ("eval_metric", "multi_logloss", "mlogloss"),
        ("eval_metric", "mean_absolute_error", "mae"),
        ("eval_metric", "NDCG@5", "ndcg@5"),
        *(("eval_metric", it, None) for it in ("mse", "smape", "accuracy", "f1", "r2", "auc_mu")),
        ("objective", "regression_l1", "reg:absoluteerror"),
        ("objective", "reg:squared_error", "reg:squarederror"),
        *(("objective", it, None) for it in ("reg:expectileerror", "rank_xendcg")),
    ],
)
def test_a_value_is_hinted_by_its_meaning(name, value, meant):
    assert hint_of(lambda: train({name: value}, ROWS)) == meant


def test_an_argument_is_hinted_by_its_meaning():
    assert (
        hint_of(lambda: XGBRegressor().fit(X, Y, eval_sample_weight=[Y]))
        == "sample_weight_eval_set"
    )
    assert hint_of(lambda: train({}, ROWS, valid_sets=[ROWS])) == "evals"


def test_a_name_for_something_that_is_refused_gets_the_advice_on_that():
    with pytest.raises(ValueError, match="Pass num_boost_round to train itself"):
        train({"num_iterations": 5}, ROWS)
