"""Optuna's own callbacks and tuner."""

import lightgbm
import optuna
import pytest
import xgboost
from optuna_integration import LightGBMPruningCallback, XGBoostPruningCallback
from optuna_integration import lightgbm as tuning

from tests.dropin.subjects import TARGETS, X

Y = TARGETS["two"]
TRAINING, HELD_OUT = (X[:200], Y[:200]), (X[200:], Y[200:])
XGBOOST, LIGHTGBM = {"objective": "binary:logistic"}, {"objective": "binary", "verbose": -1}


def xgboost_train(trial):
    callbacks, log = [XGBoostPruningCallback(trial, "valid-logloss")], {}
    evals = [(xgboost.DMatrix(*HELD_OUT), "valid")]
    rows = xgboost.DMatrix(*TRAINING)
    xgboost.train(XGBOOST, rows, 6, evals=evals, evals_result=log, callbacks=callbacks)
    return log["valid"]["logloss"]


def xgboost_cv(trial):
    callbacks = [XGBoostPruningCallback(trial, "test-logloss")]
    return xgboost.cv(XGBOOST, xgboost.DMatrix(X, Y), 6, callbacks=callbacks)["test-logloss-mean"]


def xgboost_fit(trial):
    callbacks = [XGBoostPruningCallback(trial, "validation_0-logloss")]
    model = xgboost.XGBClassifier(n_estimators=6, callbacks=callbacks)
    return model.fit(*TRAINING, eval_set=[HELD_OUT]).evals_result()["validation_0"]["logloss"]


def lightgbm_train(trial):
    log, held_out = {}, [lightgbm.Dataset(*HELD_OUT)]
    callbacks = [LightGBMPruningCallback(trial, "binary_logloss"), lightgbm.record_evaluation(log)]
    lightgbm.train(LIGHTGBM, lightgbm.Dataset(*TRAINING), 6, held_out, callbacks=callbacks)
    return log["valid_0"]["binary_logloss"]


def lightgbm_cv(trial):
    callbacks = [LightGBMPruningCallback(trial, "binary_logloss")]
    log = lightgbm.cv(LIGHTGBM, lightgbm.Dataset(X, Y), 6, nfold=3, callbacks=callbacks)
    return log["valid binary_logloss-mean"]


def lightgbm_fit(trial):
    model = lightgbm.LGBMClassifier(n_estimators=6, verbose=-1)
    callbacks = [LightGBMPruningCallback(trial, "binary_logloss")]
    model.fit(*TRAINING, eval_set=[HELD_OUT], callbacks=callbacks)
    return model.evals_result_["valid_0"]["binary_logloss"]


@pytest.mark.parametrize(
    "train", [xgboost_train, xgboost_cv, xgboost_fit, lightgbm_train, lightgbm_cv, lightgbm_fit]
)
def test_a_callback_reports_each_round_and_prunes(train):
    whole = optuna.create_study(pruner=optuna.pruners.NopPruner())
    scores = list(train(whole.ask()))
    assert list(whole.trials[0].intermediate_values.values()) == pytest.approx(scores, abs=1e-5)

    strict = optuna.create_study(pruner=optuna.pruners.ThresholdPruner(upper=0.0, n_warmup_steps=2))
    strict.optimize(lambda trial: min(train(trial)), n_trials=1)
    assert strict.trials[0].state == optuna.trial.TrialState.PRUNED
    assert len(strict.trials[0].intermediate_values) == 3


def test_the_stepwise_tuner_finds_and_stores_its_best_booster(tmp_path):
    rows, held_out = lightgbm.Dataset(*TRAINING), lightgbm.Dataset(*HELD_OUT)
    tuner = tuning.LightGBMTuner(
        {**LIGHTGBM, "metric": "binary_logloss"},
        rows,
        valid_sets=[held_out],
        num_boost_round=8,
        callbacks=[lightgbm.early_stopping(3, verbose=False)],
        model_dir=str(tmp_path),
        show_progress_bar=False,
        optuna_seed=0,
    )
    tuner.run()
    assert tuner.get_best_booster().best_score["valid_0"]["binary_logloss"] == tuner.best_score


def test_the_stepwise_tuner_cross_validates():
    tuner = tuning.LightGBMTunerCV(
        {**LIGHTGBM, "metric": "binary_logloss"},
        lightgbm.Dataset(X, Y),
        num_boost_round=4,
        nfold=2,
        return_cvbooster=True,
        show_progress_bar=False,
        optuna_seed=0,
    )
    tuner.run()
    assert len(tuner.get_best_booster().predict(X)) == 2 and tuner.best_score < 0.69


@pytest.mark.parametrize("evaluator", ["Fanova", "MeanDecreaseImpurity"])
def test_importances_come_from_the_trees_of_our_forest(evaluator):
    study = optuna.create_study(sampler=optuna.samplers.RandomSampler(0))
    study.optimize(lambda it: 9 * it.suggest_float("a", 0, 1) + it.suggest_float("b", 0, 1), 40)
    judge = getattr(optuna.importance, f"{evaluator}ImportanceEvaluator")(seed=0)
    assert optuna.importance.get_param_importances(study, evaluator=judge)["a"] > 0.9
