"""Callbacks, checkpoints and cross-validation."""

import pickle
import re
from pathlib import Path

import numpy as np
import optuna
import pytest
import xgboost
from scipy import sparse
from sklearn.base import clone
from sklearn.model_selection import GroupKFold, KFold, TimeSeriesSplit

import boostcore
from boostcore import Dataset, XGBRegressor, callback, cv, train
from boostcore.interop.optuna import PruningCallback

RANDOM = np.random.default_rng(1)
X = RANDOM.integers(0, 8, (600, 4)).astype(float)
Y = np.sin(X[:, 0]) + X[:, 1] / 4 + RANDOM.normal(size=600)
ROWS, HELD_OUT = Dataset(X[:300], Y[:300]), [(Dataset(X[300:], Y[300:]), "held-out")]


class FailAt(callback.TrainingCallback):
    def __init__(self, epoch, error):
        self.epoch, self.error = epoch, error

    def after_iteration(self, model, epoch, evals_log):
        if epoch == self.epoch:
            raise self.error
        return False


class Epochs(xgboost.callback.TrainingCallback):
    def __init__(self):
        self.seen = []

    def after_iteration(self, model, epoch, evals_log):
        self.seen.append(epoch)
        return False


@pytest.mark.parametrize(
    "params",
    [
        {"subsample": 0.5, "colsample_bynode": 0.6},
        {"subsample": 0.5, "sampling_method": "gradient_based"},
        {"rate_drop": 0.3, "sample_type": "weighted"},
        {"booster": "gblinear", "feature_selector": "shuffle"},
    ],
)
@pytest.mark.parametrize("patience", [None, 8])
def test_a_killed_job_resumes_to_the_same_bytes(params, patience, tmp_path):
    def run(*callbacks):
        log, rates = {}, callback.LearningRateScheduler(lambda epoch: 0.5 / (1 + epoch / 9))
        stopping = [callback.EarlyStopping(rounds=patience)] if patience else []
        callbacks = [*callbacks, rates, *stopping]
        model = train(params, ROWS, 25, HELD_OUT, evals_result=log, callbacks=callbacks)
        return pickle.dumps(model), log

    saver, epochs = callback.TrainingCheckPoint(tmp_path, interval=3), Epochs()
    with pytest.raises(SystemExit):
        run(saver, FailAt(7, SystemExit))
    assert run(saver, epochs) == run() and epochs.seen[0] == 6
    assert run(saver, FailAt(epochs.seen[-1] + 1, SystemExit)) == run()


@pytest.mark.parametrize("form", [np.asfortranarray, sparse.csr_array, np.ndarray.tolist])
def test_a_checkpoint_serves_only_its_own_job(form, tmp_path):
    fitted = XGBRegressor(n_estimators=3, callbacks=[callback.TrainingCheckPoint(tmp_path)])
    fitted.fit(form(X), Y).set_params(n_estimators=5, n_jobs=1).fit(form(X), Y)
    assert boostcore.load(tmp_path / "model_5.boostcore").n_rounds == 5
    with pytest.raises(ValueError, match="differs in the training data"):
        fitted.fit(form(X + 1), Y)
    with pytest.raises(ValueError, match="differs in max_depth"):
        clone(fitted).set_params(max_depth=2).fit(form(X), Y)
    (tmp_path / "model.checkpoint").write_bytes(b"cut")
    with pytest.raises(ValueError, match="cannot resume"):
        fitted.fit(form(X), Y)


@pytest.mark.parametrize("params", [{}, {"rate_drop": 0.9}, {"booster": "gblinear"}])
def test_ctrl_c_within_a_round_can_keep_the_finished_ones(params, tmp_path):
    def run(handler):
        calls = iter(range(4, -1, -1))

        def metric(predictions, rows):
            if not next(calls):
                raise KeyboardInterrupt
            return "nothing", 0

        return train(params, ROWS, 9, HELD_OUT, custom_metric=metric, callbacks=[handler])

    with pytest.raises(KeyboardInterrupt):
        run(callback.TrainingCheckPoint(tmp_path))
    models = run(callback.StopOnInterrupt()), boostcore.load(tmp_path / "model_4.boostcore")
    assert set(map(pickle.dumps, models)) == {pickle.dumps(train(params, ROWS, 4))}


def test_each_round_gets_its_rate():
    model = train({}, ROWS, 2, callbacks=[callback.LearningRateScheduler([0.7, 0.1])])
    by_hand = train({"eta": 0.1}, ROWS, 1, xgb_model=train({"eta": 0.7}, ROWS, 1))
    assert pickle.dumps(model) == pickle.dumps(by_hand)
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


def test_cv_equals_xgboosts():
    def bias(predictions, rows):
        return "bias", np.mean(predictions - rows.get_label())

    folds, params = list(KFold(4).split(X)), {"max_depth": 2, "min_child_weight": 30}
    shared = {"folds": folds, "metrics": ["mae", "rmse"]}
    for extra in ({"early_stopping_rounds": 2}, {"custom_metric": bias}):
        ours = cv(params, Dataset(X, Y), 25, **shared, **extra)
        theirs = xgboost.cv(params, xgboost.DMatrix(X, Y), 25, **shared, **extra)
        assert list(ours) == list(theirs)
        np.testing.assert_allclose(ours, theirs, atol=2e-3)


@pytest.mark.parametrize("params", [{"max_depth": 2}, {"booster": "gblinear", "lambda": 0.1}])
@pytest.mark.parametrize("splitter", [TimeSeriesSplit(2), GroupKFold(3)])
def test_cv_equals_a_fit_on_each_fold(splitter, params):
    groups = np.arange(600) % 7 if isinstance(splitter, GroupKFold) else None
    weights, scores = 1.0 + np.arange(600) % 3, []
    for parts in splitter.split(X, Y, groups):
        inside, outside = (Dataset(X[rows], Y[rows], weight=weights[rows]) for rows in parts)
        train(params, inside, 4, [(outside, "test")], evals_result=(log := {}))
        scores.append(log["test"]["rmse"])
    rows = Dataset(X, Y, weight=weights)
    result = cv(params, rows, 4, folds=splitter, groups=groups, as_pandas=False)
    np.testing.assert_allclose(result["test-rmse-mean"], np.mean(scores, axis=0), atol=1e-6)
    assert len(rows._kept_blocks) == 1


def test_cv_stratifies_text_labels_and_prints(capsys):
    rows = Dataset(X, np.array(["a", "b", "c"])[np.digitize(Y, [0, 2])])
    assert (
        cv({"objective": "multi:softprob"}, rows, 2, stratified=True, verbose_eval=True).size == 8
    )
    assert re.match(r"\[0\]\ttrain-mlogloss:[\d.]+\+[\d.]+\ttest", capsys.readouterr().out)


@pytest.mark.parametrize("folds", [[([0, 1], [300])], [([], [1])], 5, [[0, 1, 2]]])
def test_cv_refuses_faulty_folds(folds):
    with pytest.raises((TypeError, ValueError), match="fold"):
        cv({}, ROWS, folds=folds)


def test_the_examples_of_the_manual_run(tmp_path, monkeypatch):
    page = (Path(__file__).parents[2] / "docs/training.md").read_text(encoding="utf-8")
    monkeypatch.chdir(tmp_path)
    exec("\n".join(re.findall(r"```python\n(.*?)```", page, re.DOTALL)), {})
