"""What a fit shows while it runs."""

import functools
import time
from typing import Any

import numpy as np

from boostcore.common.handle import record_of
from boostcore.common.messages import warn
from boostcore.engine.runtime.threads import has_openmp
from boostcore.training import screens
from boostcore.training.loop import Display, Log, Run, Training

QUIET_SECONDS = 2.0  # a shorter fit shows no bar unless one is asked for
REFRESH_SECONDS = 0.2


def open_progress(verbose: Any, began: float | None = None) -> "Progress | None":
    """Return a bar if ``verbose`` is true, or for None one that shows itself if the fit is slow."""
    if verbose is None:
        return Progress(QUIET_SECONDS, began) if screens.is_watched() else None
    return Progress(0.0, began) if verbose else None


def progress_bars(verbose: Any) -> list["ProgressBar"]:
    """Return the callbacks of a fit that is one run of rounds."""
    progress = open_progress(verbose)
    return [] if progress is None else [ProgressBar(progress)]


@functools.cache
def warn_once_if_serial() -> None:
    """Say so, the first time, if this build cannot use threads."""
    if not has_openmp():
        warn(
            "boostcore was built without OpenMP, so it runs on one thread. Reinstall it with a "
            "compiler that has OpenMP to use more."
        )


class Progress:
    """The bar of one fit through all its stages. It appears ``delay`` seconds after ``began``."""

    def __init__(self, delay: float, began: float | None = None) -> None:
        self._began = time.monotonic() if began is None else began
        self._due, self._stays = self._began + delay, delay == 0
        self._screen: screens.Screen | None = None

    @property
    def is_due(self) -> bool:
        """Whether it is time to draw. A round can take less time than drawing would."""
        return time.monotonic() >= self._due

    def show(self, status: screens.Status, is_slow: bool = False) -> None:
        """Draw now, unless the bar is yet to appear and the stage is not known to be slow."""
        if self._screen is None:
            if not (is_slow or self.is_due):
                return
            if screens.is_notebook():
                self._screen = screens.NotebookScreen(self._stays, self._began)
            else:
                self._screen = screens.TerminalScreen(self._stays)
        self._screen.show(status)
        self._due = time.monotonic() + REFRESH_SECONDS

    def close(self) -> None:
        """Let go of the screen. A bar that was not asked for leaves nothing behind."""
        if self._screen is not None:
            self._screen.close()


class ProgressBar(Display):
    """Shows a run's rounds and newest scores. A ``stage`` is one of several that share the bar."""

    sees_every_round = False

    def __init__(self, progress: Progress, stage: str | None = None) -> None:
        self._progress, self._stage = progress, stage

    def after_iteration(self, model: Training, epoch: int, evals_log: Log) -> bool:
        if self._progress.is_due:
            self._show(record_of(model))
        return False

    def close(self, run: Run) -> None:
        self._show(run)
        if self._stage is None:
            self._progress.close()

    def _show(self, run: Run) -> None:
        notes = [f"{label}={score:.5g}" for label, score in _newest_scores(run)]
        if run.best_round is not None:
            notes.append(f"best_iteration={run.best_round}")
        counts = run.n_rounds, run.planned_rounds
        self._progress.show(screens.Status(self._stage or "Training", *counts, ", ".join(notes)))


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
