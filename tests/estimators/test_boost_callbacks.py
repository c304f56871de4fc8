"""Callbacks and the learning curve of the Boost estimators."""

import pickle
import threading
import time
from itertools import count

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import make_friedman1
from sklearn.exceptions import NotFittedError

from boostcore import BoostClassifier, BoostRegressor, callback, load
from boostcore.learners.auto.booster import PresetBooster
from boostcore.learners.auto.feature_search import FeatureSearch
from boostcore.learners.auto.learner import AutoLearner
from tests.records import to_bytes, without_card

ROWS = 1600  # enough for a single fold
X, Y = make_friedman1(ROWS, n_features=5, noise=1, random_state=0)
QUICK = {"n_shapes": 3, "learning_rate": 0.3, "combine_columns": False, "n_jobs": 1}


class Calls(callback.TrainingCallback):
    """Calls a function of the fit and the round's number after each round."""

    def __init__(self, function=lambda model, epoch: False):
        self.function = function

    def after_iteration(self, model, epoch, evals_log):
        return self.function(model, epoch)

    def after_training(self, model):
        self.final = model.to_model()
        return model


def stop_after(rounds):
    return Calls(lambda model, epoch: epoch + 1 == rounds)


def fit(*callbacks, **options):
    return BoostRegressor(callbacks=list(callbacks), **QUICK | options).fit(X, Y)


def curve(fitted):
    return np.array(fitted.evals_result()["held_out"]["squared_error"])


def was_refitted(fitted):
    return fitted.chosen_["training_rows"] == ROWS


def interrupt(monkeypatch, is_due):
    """Press Ctrl-C once a booster has grown a tree for which this function of it says so."""
    rounds = PresetBooster.rounds

    def interrupted(booster):
        for number, tree in enumerate(rounds(booster), 1):
            if is_due(booster, number):
                raise KeyboardInterrupt
            yield tree

    monkeypatch.setattr(PresetBooster, "rounds", interrupted)


@pytest.mark.parametrize("threads", [1, 3])
@pytest.mark.parametrize("options", [{}, {"n_estimators": 12}, {"loss": "poisson"}], ids=str)
def test_watching_changes_nothing(threads, options):
    watcher = Calls(lambda model, epoch: epoch % 4 == 0 and model.to_model() is None)
    plain, watched = (
        BoostRegressor(callbacks=it, **QUICK | options | {"n_jobs": threads}).fit(X, np.abs(Y))
        for it in (None, [watcher])
    )
    assert to_bytes(watched.model_) == to_bytes(plain.model_)
    assert without_card(watcher.final) == without_card(plain.model_)
    assert watcher.final.settings == plain.model_.settings
    assert watched.chosen_ == plain.chosen_


def test_a_plain_fit_holds_the_loss_between_checks_and_a_watched_one_measures_every_round():
    plain, watched = curve(fit()), curve(fit(Calls()))
    assert_array_equal(curve(fit(n_jobs=3)), plain)
    last_check = np.maximum((np.arange(len(watched)) + 1) // 5 * 5 - 1, 0)
    assert_array_equal(plain, watched[last_check])
    assert (np.diff(watched[:10]) < 0).all()


def test_the_curve_is_the_mean_over_the_shapes():
    fitted = BoostClassifier(n_estimators=7, **QUICK).fit(X, Y > 14)
    losses = fitted.evals_result_["held_out"]["log_loss"]
    assert len(losses) == 7
    assert_allclose(losses[-1], np.mean([it["held_out_loss"] for it in fitted.chosen_["shapes"]]))


def test_there_is_no_curve_before_a_fit_without_held_out_rows_or_in_a_pickle_that_lacks_it():
    with pytest.raises(NotFittedError):
        BoostRegressor().evals_result()
    assert BoostRegressor().fit([[0]], [0]).evals_result() == {}
    with pytest.raises(ValueError, match="needs validation data"):
        BoostRegressor(callbacks=[callback.EarlyStopping(5)]).fit([[0]], [0])
    fitted = fit(n_estimators=2)
    del fitted._history, fitted.callbacks
    assert pickle.loads(pickle.dumps(fitted)).evals_result_ == {}


def test_a_stop_keeps_the_best_checks_without_a_refit_on_any_number_of_threads():
    one, three = (fit(stop_after(12), n_jobs=it) for it in (1, 3))
    assert to_bytes(one.model_) == to_bytes(three.model_)
    assert len(curve(one)) == 12 and not was_refitted(one)
    assert {it["n_estimators"] for it in one.chosen_["shapes"] if it["weight"]} == {10}


@pytest.mark.parametrize("loss", ["squared_error", "poisson"])
def test_a_stop_before_the_first_round_leaves_the_best_constant(loss):
    class Never(callback.TrainingCallback):
        def before_iteration(self, model, epoch, evals_log):
            return True

    table = pd.DataFrame({"x": X[:, 0], "kind": pd.Categorical(np.arange(ROWS) % 7)})
    fitted = BoostRegressor(loss=loss, callbacks=[Never()], **QUICK).fit(table, np.abs(Y))
    assert fitted.model_.n_trees == 0
    assert_allclose(fitted.predict(table), Y.mean(), rtol=0.01)


@pytest.mark.parametrize("n_estimators", [None, 500])
def test_early_stopping_ends_the_trials_and_the_refit_follows(n_estimators):
    stopping = callback.EarlyStopping(3, min_delta=0.1)
    one, three = (fit(stopping, n_estimators=n_estimators, n_jobs=it) for it in (1, 3))
    assert to_bytes(one.model_) == to_bytes(three.model_)
    assert len(curve(one)) < len(curve(fit())) and was_refitted(one)
    assert max(it["n_estimators"] for it in one.chosen_["shapes"]) < 1.2 * len(curve(one))


@pytest.mark.parametrize("rounds", [3, 7])
def test_with_a_number_of_trees_a_stop_keeps_every_finished_round(rounds):
    stopped = fit(stop_after(rounds), n_estimators=500)
    assert without_card(stopped.model_) == without_card(
        fit(n_estimators=rounds, refit=False).model_
    )


def test_with_a_number_of_trees_early_stopping_drops_those_past_its_best_round():
    best, whole = (
        fit(callback.EarlyStopping(20, save_best=it), n_estimators=500, n_shapes=1, refit=False)
        for it in (True, False)
    )
    assert best.model_.n_trees == curve(best).argmin() + 1
    assert whole.model_.n_trees == best.model_.n_trees + 20


@pytest.mark.parametrize("threads", [1, 3])
def test_an_interrupted_round_leaves_no_trace(threads, monkeypatch):
    expected, arrivals = fit(stop_after(9)), count(1)
    # Two shapes have passed the check of their tenth round when the third is interrupted.
    interrupt(monkeypatch, lambda booster, number: number == 10 and next(arrivals) == 4)
    fitted = fit(callback.StopOnInterrupt(), n_jobs=threads)
    assert to_bytes(fitted.model_) == to_bytes(expected.model_)
    assert_array_equal(curve(fitted), curve(expected))


def test_an_interrupted_refit_keeps_the_blend_of_the_trials(monkeypatch):
    expected, watcher = fit(refit=False), Calls()
    interrupt(monkeypatch, lambda booster, number: not booster.held_out_scores().size)
    fitted = fit(callback.StopOnInterrupt(), watcher)
    assert (
        without_card(fitted.model_) == without_card(expected.model_) == without_card(watcher.final)
    )
    with pytest.raises(KeyboardInterrupt):
        fit(watcher)


@pytest.mark.parametrize(("step", "refit"), [("_blend", False), ("_conclude", True)])
def test_an_interrupt_after_the_rounds_keeps_what_has_grown(step, refit, monkeypatch):
    expected, method = fit(refit=refit), getattr(AutoLearner, step)

    def interrupted(*arguments):
        monkeypatch.setattr(AutoLearner, step, method)
        raise KeyboardInterrupt

    monkeypatch.setattr(AutoLearner, step, interrupted)
    assert without_card(fit(callback.StopOnInterrupt()).model_) == without_card(expected.model_)


def test_a_time_budget_ends_the_trials_or_the_refit(monkeypatch):
    assert len(curve(spent := fit(callback.TimeBudget(0)))) == 1 and not was_refitted(spent)
    assert was_refitted(fit(callback.TimeBudget(1000)))
    expected, now, rounds = fit(refit=False), [0.0], PresetBooster.rounds

    def slow_on_all_rows(booster):
        for tree in rounds(booster):
            now[0] += 0 if booster.held_out_scores().size else 1
            yield tree

    monkeypatch.setattr(time, "monotonic", lambda: now[0])
    monkeypatch.setattr(PresetBooster, "rounds", slow_on_all_rows)
    assert without_card(fit(callback.TimeBudget(5)).model_) == without_card(expected.model_)
    assert 5 <= now[0] < 10


def test_a_callback_can_use_the_model_so_far(tmp_path):
    seen = {}

    def look(model, epoch):
        if epoch == 9:
            model.save_model(tmp_path / "so_far.boostcore")
            seen.update(rounds=model.num_boosted_rounds(), predictions=model.predict(X))

    fit(Calls(look), n_jobs=2)
    assert seen["rounds"] == 10
    assert_array_equal(seen["predictions"], fit(stop_after(10)).predict(X))
    assert_array_equal(seen["predictions"], load(tmp_path / "so_far.boostcore").predict(X))


def test_callbacks_run_on_the_calling_thread_and_an_error_leaves_no_other_behind():
    before, threads = threading.active_count(), set()

    def fail(model, epoch):
        threads.add(threading.current_thread())
        return 1 / (epoch - 3) == 0

    with pytest.raises(ZeroDivisionError):
        fit(Calls(fail), n_jobs=3)
    assert threads == {threading.current_thread()} and threading.active_count() == before


def test_the_monitor_prints_the_curve():
    lines = []
    fitted = fit(callback.EvaluationMonitor(period=4, logger=lines.append), n_estimators=6)
    losses = curve(fitted)
    assert lines == [f"[{it}]\theld_out-squared_error:{losses[it]:.5f}" for it in (0, 4, 5)]


def test_optuna_prunes_a_fit():
    optuna = pytest.importorskip("optuna")
    from boostcore.interop.optuna import PruningCallback

    study = optuna.create_study(pruner=optuna.pruners.ThresholdPruner(lower=5))
    with pytest.raises(optuna.TrialPruned):
        fit(PruningCallback(study.ask(), "held_out-squared_error"))
    *before, last = study.trials[0].intermediate_values.values()
    assert last < 5 <= min(before)


def test_schedules_and_checkpoints_are_refused_before_the_search(tmp_path, monkeypatch):
    monkeypatch.delattr(FeatureSearch, "run")
    for refused in (callback.LearningRateScheduler([0.1]), callback.TrainingCheckPoint(tmp_path)):
        with pytest.raises(ValueError, match=f"takes no {type(refused).__name__}"):
            fit(refused)


@pytest.mark.parametrize("form", [np.array, np.asfortranarray, pd.DataFrame])
def test_a_callback_that_overwrites_the_inputs_does_not_change_the_fit(form):
    table, y, weights = form(X.copy()), Y.copy(), np.linspace(1, 2, ROWS)
    expected = BoostRegressor(**QUICK).fit(table, y, weights)

    class Overwrites(callback.TrainingCallback):
        def before_training(self, model):
            getattr(table, "iloc", table)[:] = y[:] = weights[:] = 1.0
            return model

    fitted = BoostRegressor(callbacks=[Overwrites()], **QUICK).fit(table, y, weights)
    assert to_bytes(fitted.model_) == to_bytes(expected.model_)


@pytest.mark.parametrize("estimator", [BoostClassifier, BoostRegressor])
def test_keeping_the_rounds_after_the_best_needs_a_number_of_rounds(estimator):
    model = estimator(callbacks=[callback.EarlyStopping(10, save_best=False)])
    with pytest.raises(ValueError, match="Give n_estimators, or leave out save_best=False"):
        model.fit(np.arange(100.0)[:, None], np.arange(100) % 2)
