"""Fits that end early, and what is left of them."""

import os
import pickle
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import xgboost
from scipy import sparse
from sklearn.base import clone

import boostcore
from boostcore import XGBRegressor, callback, train
from tests.xgboost.samples import HELD_OUT, ROWS, X, Y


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
def test_a_failed_job_resumes_to_the_same_bytes(params, patience, tmp_path):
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


JOB = """
import os, signal, sys
from boostcore import callback, train
from tests.xgboost.samples import HELD_OUT, ROWS

folder, fatal_write = sys.argv[1], int(sys.argv[2])
replace, writes = os.replace, []

def die_or_replace(source, target):
    writes.append(target)
    if len(writes) == fatal_write:
        os.kill(os.getpid(), signal.SIGKILL)
    replace(source, target)

os.replace = die_or_replace
saver = callback.TrainingCheckPoint(folder, interval=4)
train({"subsample": 0.5, "rate_drop": 0.2, "nthread": 2}, ROWS, 20, HELD_OUT, callbacks=[saver])
"""


@pytest.mark.skipif(os.name != "posix", reason="sends SIGKILL")
def test_a_process_killed_while_saving_resumes_to_the_same_bytes(tmp_path):
    # Each save writes a model and then the state. The first run dies in the state of round 8, and
    # the second, which begins by saving round 4 again, in the model of round 12.
    for fatal_write in ("4", "5"):
        command = [sys.executable, "-c", JOB, str(tmp_path), fatal_write]
        job = subprocess.run(command, cwd=Path(__file__).parents[2], check=False)
        assert job.returncode == -signal.SIGKILL

    def run(*callbacks):
        params, log = {"subsample": 0.5, "rate_drop": 0.2, "nthread": 1}, {}
        model = train(params, ROWS, 20, HELD_OUT, evals_result=log, callbacks=callbacks)
        return pickle.dumps(model), log

    epochs = Epochs()
    assert run(callback.TrainingCheckPoint(tmp_path, interval=4), epochs) == run()
    assert epochs.seen == list(range(8, 20))
