import io
import math
import threading
from contextlib import suppress

import numpy as np
import pytest

from boostcore import Dataset, train
from boostcore.callback import EarlyStopping, EvaluationMonitor, StopOnInterrupt
from boostcore.training import progress
from boostcore.training.early_stopping import Plateau, has_stalled
from boostcore.training.loop import Display, Learner, Run, run_rounds


class Script(Learner):
    """Gives these scores, raises any exception among them, and then ends."""

    has_validation = True

    def __init__(self, *scores):
        self.scores = scores

    def step(self, number, rate):
        if number == len(self.scores):
            return None
        if isinstance(score := self.scores[number], BaseException):
            raise score
        return {"set": {"metric": score}}


def stop_early(scores, patience, maximize=False):
    callbacks = [EarlyStopping(patience, maximize=maximize)]
    run = run_rounds(Run([Script(*scores)], len(scores)), callbacks)
    return run.n_rounds, run.best_round, run.best_score


def test_early_stopping_waits_out_its_patience_and_a_tie_is_no_gain():
    assert stop_early([5, 4, 6, 3, 3, 7, 0], patience=2) == (6, 3, 3)
    assert stop_early([5, 4, 6, 3, 3, 7, 0], patience=2, maximize=True) == (5, 2, 6)
    assert stop_early([5, 4, 6], patience=9) == (3, 1, 4)


def test_an_undefined_score_is_never_the_best():
    assert stop_early([math.nan, 2, math.nan, math.inf, 1], patience=2) == (4, 1, 2)
    for patience in (2, 9):
        with pytest.raises(ValueError, match="cannot choose a round"):
            stop_early([math.nan] * 5, patience)


def test_scikit_learns_rule_stops_when_the_last_loss_beats_none_of_those_before():
    assert not has_stalled([3, 3], patience=2, tolerance=0)
    assert has_stalled([9, 3, 2, 3], patience=2, tolerance=0)
    assert not has_stalled([3, 2, 2.5], patience=2, tolerance=0.25)
    assert has_stalled([3, 2, 2.5], patience=2, tolerance=0.5)
    assert not has_stalled([math.nan, 2, 3], patience=2, tolerance=0)


def test_a_plateau_ignores_slight_progress_and_waits_longer_in_a_long_fit():
    plateau = Plateau(patience=10, patience_share=0.5, least_progress=0.1)
    checks = [(5, 1.0), (10, 0.95), (15, 0.92), (20, 0.5), (35, 0.5), (40, 0.5)]
    assert [plateau.is_reached(*it) for it in checks] == [False, False, True, False, False, True]


def test_a_learner_may_end_before_its_planned_rounds():
    run = run_rounds(Run([Script(1, 2)], 10), [])
    assert (run.n_rounds, run.history) == (2, {"set": {"metric": [1, 2]}})


def test_displays_are_closed_when_a_fit_is_interrupted():
    class Screen(Display):
        def close(self, run):
            self.closed_at = run.n_rounds

    screens = [Screen(), Screen()]
    with pytest.raises(KeyboardInterrupt):
        run_rounds(Run([Script(1, KeyboardInterrupt())], 5), screens)
    assert [screen.closed_at for screen in screens] == [1, 1]


@pytest.mark.parametrize("others", [[], [StopOnInterrupt()]])
def test_the_last_scores_are_reported_once_when_a_fit_is_interrupted(others):
    lines = []
    monitor = EvaluationMonitor(period=2, logger=lines.append)
    with suppress(KeyboardInterrupt):
        run_rounds(Run([Script(4, 3, KeyboardInterrupt())], 5), [monitor, *others])
    assert lines == ["[0]\tset-metric:4.00000", "[1]\tset-metric:3.00000"]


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
