"""Boosters that grow side by side, each stopped by its own loss on the held-out rows.

They share nothing that changes, so the order of their turns never shows in what they compute.
"""

import math
import time
from bisect import bisect
from collections.abc import Generator, Sequence
from contextlib import closing
from functools import partial
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from boostcore.common.types import Floats
from boostcore.engine.base.trees import Trees
from boostcore.learners.auto.booster import CHECK_EVERY, PresetBooster
from boostcore.learners.auto.features import Features
from boostcore.learners.auto.folds import Judge, join_targets
from boostcore.learners.auto.presets import LARGE_ROWS, Preset
from boostcore.learners.auto.settings import AutoSettings
from boostcore.learners.side_by_side import Job, Steps, take_turns
from boostcore.training.early_stopping import Plateau

MOST_ROUNDS, LARGE_ROUNDS = 1000, 2000  # the latter on a large table
LEAST_PATIENCE = 25
PATIENCE_SHARE = 0.125  # of the rounds so far, if that is more
LEAST_PROGRESS = 1e-3  # the share by which the loss must fall within those rounds
LEAST_FORECAST = 100  # the rounds before which a learning curve does not show where it is headed


def most_rounds(settings: AutoSettings, n_rows: int) -> int:
    """Return the rounds after which a trial ends although its loss still falls."""
    return round((MOST_ROUNDS if n_rows < LARGE_ROWS else LARGE_ROUNDS) * settings.stretch)


class Check(NamedTuple):
    """A booster's loss and scores on the held-out rows after so many rounds.

    If no rows are held out, the scores are those of the training rows. Only the trees of the
    period start from those, so they are kept only at the end, and only for rows in time order.
    """

    rounds: int = 0
    loss: float = math.nan
    scores: Floats | None = None


class Trial:
    """The progress of one preset towards ``n_rounds`` trees, or for None towards the best number.

    ``kept`` is the best check so far, or with ``n_rounds`` the last measurement. ``losses`` has an
    entry for each tree: the loss as it was last measured. In the search for the best number, a
    trial gives up once it cannot hope to reach the loss of a ``rival``.
    """

    def __init__(
        self, preset: Preset, seed: int, n_rounds: int | None, rival: float = math.inf
    ) -> None:
        self.preset, self.seed, self.n_rounds, self._rival = preset, seed, n_rounds, rival
        self._pieces: list[Trees] = []
        self.losses: list[float] = []
        self.kept = Check()
        self.has_ended, self._has_given_up = n_rounds == 0, False

    @property
    def is_behind(self) -> bool:
        """Whether it has a rival that it has not reached, before its first forecast."""
        is_racing = self._rival < math.inf and not (self.n_rounds or self.has_ended)
        return is_racing and len(self.losses) < LEAST_FORECAST and not self.kept.loss < self._rival

    @property
    def is_hopeless(self) -> bool:
        """Whether it gave up at its first forecast, and had never reached its rival."""
        is_first = self._has_given_up and len(self.losses) == LEAST_FORECAST
        return is_first and not self.kept.loss < self._rival

    def trees(self, n_rounds: int) -> list[Trees]:
        """Return the trees up to a check, in pieces of one or a few."""
        pieces = list(self._pieces)
        return pieces[: bisect(list(accumulate(map(len, pieces))), n_rounds)]

    def grow(
        self, folds: Sequence[Features], settings: AutoSettings, is_watched: bool, job: Job[None]
    ) -> Steps[None]:
        """Yield after each piece. Every fold has a booster, and the first one's trees are kept."""
        last = self.n_rounds or most_rounds(settings, folds[0].rows.n_training)
        common = settings, self.preset, self.seed, job, 0 if is_watched else last
        boosters = [PresetBooster(it, *common) for it in folds]
        held_out = join_targets([it.rows.held_out for it in folds])
        judge = Judge(settings.make_objective, held_out) if len(held_out.values) else None
        plateau = Plateau(LEAST_PATIENCE * settings.stretch, PATIENCE_SHARE, LEAST_PROGRESS)
        number, loss = 0, math.nan
        for piece, *_ in zip(*(it.rounds() for it in boosters), strict=True):
            self._pieces.append(piece)
            between = [loss] * (len(piece) - 1)
            number += len(piece)
            is_check = number in (1, self.n_rounds) or number % CHECK_EVERY == 0
            if judge is None:
                is_needed = number == last and folds[0].plan.time_columns
                self.kept = Check(
                    number, loss, boosters[0].training_scores() if is_needed else None
                )
            elif is_check or is_watched:
                parts = [it.held_out_scores() for it in boosters]
                scores = np.hstack(parts) if len(parts) > 1 else parts[0]
                loss = judge(scores, job.threads)
                if self.n_rounds or number == 1 or (is_check and loss < self.kept.loss):
                    self.kept = Check(number, loss, scores.copy())
            # The calling thread reads a running trial, so the order of these writes matters.
            self.losses += [*between, loss]
            may_end = is_check and not self.n_rounds
            self._has_given_up = may_end and self._is_outclassed()
            is_over = self._has_given_up or (may_end and plateau.is_reached(number, loss))
            if is_over or number == last:
                self.has_ended = True
                return
            yield

    def _is_outclassed(self) -> bool:
        number = len(self.losses)
        if number < LEAST_FORECAST or number % (4 * CHECK_EVERY):
            return False
        return forecast(*(self.losses[number // it - 1] for it in (4, 2, 1))) > self._rival


def forecast(first: float, second: float, third: float) -> float:
    """Return where a loss is headed, from its values after n, 2n and 4n rounds.

    Each doubling is taken to gain the same share of what the one before did, which is Aitken's
    extrapolation. That errs on the low side, since the share itself falls as boosting goes on.
    """
    earlier, later = first - second, max(second - third, 0.0)
    return third - later * later / (earlier - later) if earlier > later else -math.inf


class Stage:
    """Trials that grow on the same folds, until all have ended or the time is up.

    Trials that are watched grow one tree at a time, and only when `reach` asks for it. Others take
    longer turns, and run ahead. ``checks`` holds what each had kept by the last finished round, so
    that a round which is interrupted leaves no trace.

    The first trial is a scout. If it is hopeless the others are dropped, so unless they are watched
    they do not start while it is behind.
    """

    def __init__(
        self, trials: list[Trial], folds: list[Features], settings: AutoSettings, is_watched: bool
    ) -> None:
        self.trials, self.features = trials, folds[0]
        self.checks = [it.kept for it in trials]
        growing = (it for it in trials if not it.has_ended)
        jobs = [Job(partial(it.grow, folds, settings, is_watched)) for it in growing]
        self._turns = self._take_turns(jobs, settings, is_watched)

    def reach(self, n_rounds: int) -> bool:
        """Wait until each trial has so many trees or has ended, and tell whether any has them."""
        for trial in self.trials:
            while len(trial.losses) < n_rounds and not trial.has_ended and next(self._turns, False):
                pass
        return any(len(it.losses) >= n_rounds for it in self.trials)

    def close(self) -> bool:
        """Let the threads and the boosters go, and tell whether every trial came to its own end."""
        self._turns.close()
        return all(it.has_ended for it in self.trials)

    def _take_turns(
        self, jobs: list[Job[None]], settings: AutoSettings, is_watched: bool
    ) -> Generator[bool, None, None]:
        scout, threads, deadline = self.trials[0], settings.threads, settings.deadline
        while not is_watched and scout.is_behind and time.monotonic() < deadline:
            jobs[0].threads = threads
            jobs[0].take_turn(0)
        left = [it for it in jobs if not it.has_ended]
        with closing(take_turns(left, threads, deadline, in_step=is_watched)) as turns:
            while not scout.is_hopeless and next(turns, False) and not scout.is_hopeless:
                yield True
        if scout.is_hopeless:
            del self.trials[1:], self.checks[1:]
