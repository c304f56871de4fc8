"""Schedules, early stopping, logging and pruning."""

import optuna
import pytest
import xgboost
from sklearn import metrics
from sklearn.base import clone

import boostcore
from boostcore import XGBClassifier, XGBRegressor, callback, cv, train
from boostcore.interop.optuna import PruningCallback
from tests.records import without_card
from tests.xgboost.samples import HELD_OUT, ROWS, X, Y


def test_each_round_gets_its_rate():
    model = train({}, ROWS, 2, callbacks=[callback.LearningRateScheduler([0.7, 0.1])])
    by_hand = train({"eta": 0.1}, ROWS, 1, xgb_model=train({"eta": 0.7}, ROWS, 1))
    assert without_card(model) == without_card(by_hand)
    with pytest.raises(ValueError, match="2 entries for 3 rounds"):
        train({}, ROWS, 3, callbacks=[callback.LearningRateScheduler([0.7, 0.1])])


@pytest.mark.parametrize("save_best", [True, False])
def test_early_stopping_chooses_xgboosts_round(save_best):
    rule = {"rounds": 3, "metric_name": "mae", "data_name": "validation_0", "min_delta": 0.01}
    ours, theirs = (
        library.XGBRegressor(
            max_depth=2,
            eval_metric=["mae", "rmse"],
            callbacks=[library.callback.EarlyStopping(**rule, save_best=save_best)],
        ).fit(X[:300], Y[:300], eval_set=[(X[300:], Y[300:]), (X, Y)], verbose=False)
        for library in (boostcore, xgboost)
    )
    assert ours.best_iteration == theirs.best_iteration
    assert ours.model_.n_rounds == theirs.get_booster().num_boosted_rounds()


@pytest.mark.parametrize(
    ("kind", "y", "metric", "best"),
    [
        (XGBRegressor, Y, metrics.r2_score, max),
        (XGBRegressor, Y, metrics.d2_absolute_error_score, max),
        (XGBClassifier, Y > 1, metrics.roc_auc_score, max),
        (XGBClassifier, Y > 1, metrics.average_precision_score, max),
        (XGBClassifier, Y > 1, metrics.brier_score_loss, min),
    ],
)
def test_early_stopping_knows_the_direction_of_scikit_learns_metrics(kind, y, metric, best):
    fitted = kind(n_estimators=6, max_depth=1, eval_metric=metric, early_stopping_rounds=3)
    scores = fitted.fit(X, y, eval_set=[(X, y)]).evals_result()["validation_0"][metric.__name__]
    assert fitted.best_score == best(scores) != scores[0]


def test_xgboosts_callbacks_that_need_its_booster_are_refused(tmp_path):
    theirs = xgboost.callback
    for each in (theirs.EarlyStopping(rounds=2), theirs.TrainingCheckPoint(tmp_path)):
        with pytest.raises(TypeError, match=f"use boostcore.callback.{type(each).__name__}"):
            train({}, ROWS, 3, HELD_OUT, callbacks=[each])


def test_logging_and_a_time_budget():
    lines = []
    train(
        {}, ROWS, 4, HELD_OUT, callbacks=[callback.EvaluationMonitor(period=2, logger=lines.append)]
    )
    assert [line.partition(":")[0] for line in lines] == [
        f"[{n}]\theld-out-rmse" for n in (0, 2, 3)
    ]
    rounds = [train({}, ROWS, 5, callbacks=[callback.TimeBudget(it)]).n_rounds for it in (0, 1e6)]
    assert rounds == [1, 5]


def test_optuna_prunes_a_fit_and_a_cross_validation():
    study = optuna.create_study(pruner=optuna.pruners.ThresholdPruner(upper=0.1, n_warmup_steps=2))
    fitted = clone(XGBRegressor(callbacks=[PruningCallback(study.ask())]))
    with pytest.raises(optuna.TrialPruned):
        fitted.fit(X, Y, eval_set=[(X, Y)])
    with pytest.raises(optuna.TrialPruned):
        cv({}, ROWS, callbacks=[PruningCallback(study.ask(), "test-rmse")])
    assert not hasattr(fitted, "model_") and len(study.trials[0].intermediate_values) == 3
    reported = list(study.trials[1].intermediate_values.values())
    assert reported == cv({}, ROWS, 3)["test-rmse-mean"].tolist()
