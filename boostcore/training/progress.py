"""What a fit shows while it runs."""

import functools
import os
import sys
import time
from typing import Any

import numpy as np

from boostcore.common.handle import record_of
from boostcore.common.messages import warn
from boostcore.engine.runtime.threads import has_openmp
from boostcore.training.loop import Display, Log, Run, Training

QUIET_SECONDS = 2.0  # a shorter fit shows no bar unless one is asked for
REFRESH_SECONDS = 0.1


def progress_bars(verbose: Any) -> list["ProgressBar"]:
    """Return a bar if ``verbose`` is true, or for None one that shows in a terminal if slow."""
    if verbose is None:
        is_terminal = getattr(sys.stderr, "isatty", None)
        return [ProgressBar(QUIET_SECONDS)] if is_terminal and is_terminal() else []
    return [ProgressBar(0.0)] if verbose else []


@functools.cache
def warn_once_if_serial() -> None:
    """Say so, the first time, if this build cannot use threads."""
    if not has_openmp():
        warn(
            "boostcore was built without OpenMP, so it runs on one thread. Reinstall it with a "
            "compiler that has OpenMP to use more."
        )


class ProgressBar(Display):
    """A tqdm bar with the newest scores, which appears after ``delay`` seconds."""

    def __init__(self, delay: float) -> None:
        self._due = time.monotonic() + delay
        self._stays = delay == 0
        self._bar: Any = None

    def after_iteration(self, model: Training, epoch: int, evals_log: Log) -> bool:
        # A round can take less time than formatting its scores would.
        if time.monotonic() >= self._due:
            self._show(record_of(model))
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
        self._bar.n = run.n_rounds
        self._bar.set_postfix_str(", ".join(notes))


def score_line(number: int, log: Log, deviations: bool = False) -> str:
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
        initial=run.n_rounds,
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
