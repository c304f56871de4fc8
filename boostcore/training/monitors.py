"""The loop that every method shares: draw a round of trees, then let the monitors look at it."""

import functools
import os
import sys
import time
from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

import numpy as np

from boostcore.engine.base.trees import Trees
from boostcore.parameters.domains import Integer

History = dict[str, dict[str, list[float]]]


@dataclass
class Run:
    """What a fit has produced so far.

    Attributes
    ----------
    planned_rounds : int
        The most rounds that it may take.
    rounds : list of Trees
        The trees of each finished round.
    history : dict
        Each round's score, by the name of the validation set and then of the metric.
    best_round, best_score : int and float, or None
        Set by early stopping. Later rounds are not part of the model.
    """

    planned_rounds: int
    rounds: list[Trees] = field(default_factory=list)
    history: History = field(default_factory=dict)
    best_round: int | None = None
    best_score: float | None = None

    def kept_trees(self) -> Trees:
        """Return the trees that make the model."""
        kept = self.rounds if self.best_round is None else self.rounds[: self.best_round + 1]
        return Trees.join(kept) if kept else Trees.empty()


class Monitor:
    """Something that watches a fit, and may stop it."""

    def after_round(self, run: Run) -> bool:
        """Look at the newest round, and return whether to stop."""
        return False

    def close(self, run: Run) -> None:
        """Release what the monitor holds. It is called however the fit ends."""


def run_rounds(
    rounds: Iterable[Trees], count: int, monitors: Sequence[Monitor], run: Run | None = None
) -> Run:
    """Take rounds from a method until there are ``count``, or until it ends by itself.

    Monitors are called in order. All of them see the last round, whichever one asks to stop. A
    given ``run`` is carried on.
    """
    run = run or Run(count)
    with ExitStack() as cleanup:
        for monitor in monitors:
            cleanup.callback(monitor.close, run)
        for trees in islice(rounds, count - len(run.rounds)):
            run.rounds.append(trees)
            stop = False
            for monitor in monitors:
                stop |= monitor.after_round(run)
            if stop:
                break
    return run


QUIET_SECONDS = 2.0  # a shorter fit shows no bar unless one is asked for
REFRESH_SECONDS = 0.1


def progress_monitors(name: str, verbose: Any, has_scores: bool) -> list[Monitor]:
    """Return the display that the argument called ``name`` asks for, if any."""
    if verbose is None:
        is_terminal = getattr(sys.stderr, "isatty", None)
        return [ProgressBar(QUIET_SECONDS)] if is_terminal and is_terminal() else []
    if isinstance(verbose, bool | np.bool_):
        return [ProgressBar(0.0)] if verbose else []
    period = Integer(0).read(name, verbose)
    if period == 0:
        return []
    return [ScoreLines(period) if has_scores else ProgressBar(0.0)]


class ProgressBar(Monitor):
    """A tqdm bar with the newest scores, which appears after ``delay`` seconds."""

    def __init__(self, delay: float) -> None:
        self._due = time.monotonic() + delay
        self._stays = delay == 0
        self._bar: Any = None

    def after_round(self, run: Run) -> bool:
        # A round can take less time than formatting its scores would.
        if time.monotonic() >= self._due:
            self._show(run)
            self._due = time.monotonic() + REFRESH_SECONDS
        return False

    def close(self, run: Run) -> None:
        if self._bar is not None:
            self._show(run)
            self._bar.close()

    def _show(self, run: Run) -> None:
        if self._bar is None:
            self._bar = _open_bar(run, self._stays)
        notes = [f"{label}={score:.5g}" for label, score in _newest_scores(run)]
        if run.best_round is not None:
            notes.append(f"best_iteration={run.best_round}")
        self._bar.n = len(run.rounds)
        self._bar.set_postfix_str(", ".join(notes))


class ScoreLines(Monitor):
    """Prints the scores of every ``period``-th round and of the last, in XGBoost's format."""

    def __init__(self, period: int) -> None:
        self._period = period

    def after_round(self, run: Run) -> bool:
        if (len(run.rounds) - 1) % self._period == 0:
            self._print(run)
        return False

    def close(self, run: Run) -> None:
        if run.rounds and (len(run.rounds) - 1) % self._period:
            self._print(run)

    def _print(self, run: Run) -> None:
        print(score_line(len(run.rounds) - 1, run.history), flush=True)


def score_line(number: int, log: dict[str, dict[str, list[Any]]], deviations: bool = False) -> str:
    """Return a round's scores in XGBoost's format. A score may be a (mean, deviation) pair."""
    cells = [f"[{number}]"]
    for set_name, metrics in log.items():
        for metric_name, scores in metrics.items():
            parts = np.atleast_1d(scores[number])[: 1 + deviations]
            cells.append(f"{set_name}-{metric_name}:" + "+".join(f"{it:.5f}" for it in parts))
    return "\t".join(cells)


def _newest_scores(run: Run) -> list[tuple[str, float]]:
    return [
        (f"{set_name}-{metric_name}", scores[-1])
        for set_name, metrics in run.history.items()
        for metric_name, scores in metrics.items()
    ]


def _open_bar(run: Run, stays: bool) -> Any:
    from tqdm import tqdm

    class Bar(tqdm):
        monitor_interval = 0  # tqdm's watchdog thread would outlive the fit and make fork unsafe
        # tqdm would make a lock for processes, after which their start method cannot be chosen.
        _lock = getattr(tqdm, "_lock", _thread_lock())

    return Bar(
        total=run.planned_rounds,
        initial=len(run.rounds),
        desc="Training",
        unit="round",
        leave=stays,
    )


@functools.cache
def _thread_lock() -> Any:
    """Return the lock of all tqdm's bars. A fork waits for it, so no child finds it taken."""
    from tqdm.std import TqdmDefaultWriteLock

    lock = TqdmDefaultWriteLock.th_lock
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(
            before=lock.acquire, after_in_parent=lock.release, after_in_child=lock.release
        )
    return lock
