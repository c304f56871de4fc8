import io
import math
import threading

import numpy as np
import pytest

from boostcore import Dataset, train
from boostcore.engine.base.trees import Trees
from boostcore.training import progress
from boostcore.training.evaluation import EarlyStopping
from boostcore.training.loop import Monitor, run_rounds


class Script(Monitor):
    """Records given scores, and raises any exception among them."""

    def __init__(self, *scores):
        self.scores, self.closed = iter(scores), False

    def after_round(self, run):
        if isinstance(score := next(self.scores), BaseException):
            raise score
        run.history.setdefault("set", {}).setdefault("metric", []).append(score)
        return False

    def close(self, run):
        self.closed = True


def stop_early(scores, patience, maximize=False):
    monitors = [Script(*scores), EarlyStopping("set", "metric", patience, maximize)]
    run = run_rounds([Trees.empty()] * 99, len(scores), monitors)
    return len(run.rounds), run.best_round, run.best_score


def test_early_stopping_waits_out_its_patience_and_a_tie_is_no_gain():
    assert stop_early([5, 4, 6, 3, 3, 7, 0], patience=2) == (6, 3, 3)
    assert stop_early([5, 4, 6, 3, 3, 7, 0], patience=2, maximize=True) == (5, 2, 6)
    assert stop_early([5, 4, 6], patience=9) == (3, 1, 4)


def test_an_undefined_score_is_never_the_best():
    assert stop_early([math.nan, 2, math.nan, math.inf, 1], patience=2) == (4, 1, 2)
    for patience in (2, 9):
        with pytest.raises(ValueError, match="cannot choose a round"):
            stop_early([math.nan] * 5, patience)


def test_a_method_may_end_before_its_planned_rounds():
    assert len(run_rounds([Trees.empty()] * 2, 10, []).rounds) == 2


def test_monitors_are_closed_when_a_fit_is_interrupted():
    monitors = [Script(1, KeyboardInterrupt()), Script(1, 2)]
    with pytest.raises(KeyboardInterrupt):
        run_rounds([Trees.empty()] * 5, 5, monitors)
    assert all(monitor.closed for monitor in monitors)


def train_verbosely(verbose):
    rows = Dataset(np.arange(20.0)[:, None], np.arange(20.0))
    train({}, rows, 6, [(rows, "train")], verbose_eval=verbose)


def test_true_shows_a_bar_with_the_score_and_leaves_no_thread(capsys):
    threads = threading.active_count()
    train_verbosely(True)
    printed = capsys.readouterr()
    assert "6/6" in printed.err and "train-rmse=" in printed.err and not printed.out
    assert threading.active_count() == threads


def test_an_integer_prints_every_nth_round_and_the_last(capsys):
    train_verbosely(2)
    lines = [line.partition(":")[0] for line in capsys.readouterr().out.splitlines()]
    assert lines == [f"[{number}]\ttrain-rmse" for number in (0, 2, 4, 5)]


@pytest.mark.parametrize("verbose", [None, False, 0])
def test_nothing_is_printed_otherwise(verbose, capsys):
    train_verbosely(verbose)
    assert capsys.readouterr() == ("", "")


@pytest.mark.parametrize(("quiet_seconds", "shown"), [(1e-12, True), (1e6, False)])
def test_a_long_fit_shows_a_bar_in_a_terminal(quiet_seconds, shown, monkeypatch):
    class Terminal(io.StringIO):
        def isatty(self):
            return True

    monkeypatch.setattr("sys.stderr", terminal := Terminal())
    monkeypatch.setattr(progress, "QUIET_SECONDS", quiet_seconds)
    train_verbosely(None)
    assert ("Training" in terminal.getvalue()) == shown
