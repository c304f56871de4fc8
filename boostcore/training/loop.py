"""The one loop of rounds. It drives a learner, and lets callbacks watch and steer it."""

import math
import os
import statistics
import time
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from typing import Any, Protocol, TypeAlias

import numpy as np

from boostcore.common.handle import Handle
from boostcore.common.types import Floats
from boostcore.model.ensemble import Ensemble
from boostcore.model.model import Model
from boostcore.parameters.domains import NON_NEGATIVE

# Each is keyed by the name of a validation set, and then by that of a metric.
RoundScores = dict[str, dict[str, float]]
History = dict[str, dict[str, list[float]]]
Log = dict[str, dict[str, list[Any]]]

DISPLAY_SECONDS = 0.1


class Learner(Protocol):
    """What the loop drives. A learner that inherits from this need only add `step` and `latest`.

    Attributes
    ----------
    first_round : int
        The number of rounds in the model that it goes on from.
    has_validation : bool
        Whether `step` returns any score.
    """

    first_round: int = 0
    has_validation: bool = False

    def step(self, number: int, rate: float) -> RoundScores | None:
        """Take the round that follows ``number`` others of this fit, and return its scores.

        None says that the learner has ended by itself, and has taken no round.
        """
        raise NotImplementedError

    def take_rounds(self, number: int, most: int, rate: float) -> int:
        """Take up to ``most`` rounds that give no scores, where that is quicker than `step`.

        Return how many were taken.
        """
        return 0

    def finish_round(self) -> None:
        """Make the newest round part of `latest`. A round that is interrupted never gets here."""
        return

    def latest(self) -> Ensemble:
        """Return the model of the finished rounds."""
        raise NotImplementedError

    def keep_as_best(self) -> None:
        """Note that early stopping has chosen the finished rounds, unless it does so again."""
        return

    def is_higher_better(self, set_name: str, metric_name: str) -> bool | None:
        """Tell the direction of one of the scores, or None if it does not show."""
        return False


@dataclass
class Run:
    """A fit in progress: the record behind a `Training`.

    Attributes
    ----------
    learners : sequence of Learner
        One, or in cross-validation one for each fold.
    planned_rounds, n_rounds : int
        The most rounds that it may take, and those that it has finished.
    rate : float
        The learning rate of the next round. It is NaN for a learner that sets its own.
    history, log : dict
        Each round's scores, and the same as callbacks see them. In cross-validation the history
        has the mean of the folds, and the log the mean and the standard deviation.
    best_round, best_score : int and float, or None
        What early stopping has chosen so far.
    stopping : (set name, metric name, maximize), or None
        What early stopping was told to watch. Each of the three may be None.
    """

    learners: Sequence[Learner]
    planned_rounds: int
    rate: float = math.nan
    is_cv: bool = False
    n_rounds: int = 0
    history: History = field(default_factory=dict)
    log: Log = field(default_factory=dict)
    best_round: int | None = None
    best_score: float | None = None
    stopping: tuple[str | None, str | None, bool | None] | None = None
    was_interrupted: bool = False
    _directions: dict[tuple[str, str], bool | None] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if not self.is_cv:
            self.log = self.history

    @property
    def best_iteration(self) -> int | None:
        """The best round, counted from the model's first and not from this fit's."""
        return None if self.best_round is None else self.learners[0].first_round + self.best_round

    def only_learner(self) -> Learner:
        """Return the learner of a fit that has one model."""
        if self.is_cv:
            raise ValueError("cv trains a model for each fold, so there is no one model to keep")
        return self.learners[0]

    def find_scores(self, set_name: str | None, metric_name: str | None) -> tuple[str, str]:
        """Check the names of a recorded set and metric. None stands for the last."""
        set_name = set_name or list(self.log)[-1]
        if set_name not in self.log:
            raise ValueError(f"data_name is {set_name!r}; use one of {', '.join(self.log)}")
        metrics = self.log[set_name]
        metric_name = metric_name or list(metrics)[-1]
        if metric_name not in metrics:
            raise ValueError(f"metric_name is {metric_name!r}; use one of {', '.join(metrics)}")
        return set_name, metric_name

    def is_higher_better(self, set_name: str, metric_name: str) -> bool | None:
        """Tell a recorded score's direction, as the user gave it or else as its metric shows it."""
        watched_set, watched_metric, maximize = self.stopping or (None, None, None)
        if maximize is not None and self.find_scores(watched_set, watched_metric)[1] == metric_name:
            return maximize
        if (key := (set_name, metric_name)) not in self._directions:
            found = (learner.is_higher_better(*key) for learner in self.learners)
            self._directions[key] = next((it for it in found if it is not None), None)
        return self._directions[key]

    def take_round(self) -> bool:
        """Advance every learner by one round, and return False if they have ended instead."""
        stepped = (learner.step(self.n_rounds, self.rate) for learner in self.learners)
        if not (results := [it for it in stepped if it is not None]):
            return False
        for name, metrics in results[0].items():
            for metric, score in metrics.items():
                if self.is_cv:
                    scores = [result[name][metric] for result in results]
                    score = statistics.fmean(scores)
                    with np.errstate(invalid="ignore"):
                        pair = score, float(np.std(scores))
                    self.log.setdefault(name, {}).setdefault(metric, []).append(pair)
                self.history.setdefault(name, {}).setdefault(metric, []).append(score)
        for learner in self.learners:
            learner.finish_round()
        self.n_rounds += 1
        return True

    def take_unwatched_rounds(self, displays: Sequence["Display"]) -> None:
        """Take as many of the planned rounds as the learner can take several at a time.

        With displays it takes few at first, and more while that leaves them up to date.
        """
        learner, *others = self.learners
        pace = 2 if displays else self.planned_rounds
        while not others:
            most, began = min(self.planned_rounds - self.n_rounds, pace), time.monotonic()
            if not (taken := learner.take_rounds(self.n_rounds, most, self.rate)):
                return
            learner.finish_round()
            self.n_rounds += taken
            pace += taken * (time.monotonic() - began < DISPLAY_SECONDS)
            for display in displays:
                display.after_iteration(Training(self), self.n_rounds - 1, self.log)


class Training(Handle[Run]):
    """A fit in progress. Callbacks receive it as ``model``; the constructor is internal."""

    @property
    def best_iteration(self) -> int | None:
        """The best round so far under early stopping, counted from the model's first."""
        return self._record.best_iteration

    @property
    def best_score(self) -> float | None:
        """The validation score at `best_iteration`."""
        return self._record.best_score

    def num_boosted_rounds(self) -> int:
        """Return the number of finished rounds, with those of a model that is being continued."""
        return self._record.learners[0].first_round + self._record.n_rounds

    def set_param(self, name: Any, value: Any = None) -> None:
        """Set "learning_rate" for the rounds to come, by name and value or from a dict."""
        for key, rate in (name if isinstance(name, dict) else {name: value}).items():
            if key not in ("learning_rate", "eta"):
                raise ValueError(f"only learning_rate can change during training, not {key!r}")
            if math.isnan(self._record.rate):
                raise ValueError(
                    "this estimator sets the rate of each round itself, so a callback cannot. Give "
                    "it one learning_rate, or use XGBClassifier or XGBRegressor."
                )
            self._record.rate = NON_NEGATIVE.read(key, rate)

    def to_model(self) -> Model:
        """Return a `Model` of all finished rounds."""
        return Model(self._record.only_learner().latest())

    def predict(self, X: Any, **options: Any) -> Floats:
        """Predict with all finished rounds, as `Model.predict` does."""
        return self.to_model().predict(X, **options)

    def save_model(self, path: str | os.PathLike[str]) -> None:
        """Save all finished rounds, as `Model.save` does."""
        self.to_model().save(path)


class TrainingCallback:
    """The base of all callbacks. Override the methods that you need.

    ``model`` is a `Training`. ``epoch`` counts this call's rounds from 0. ``evals_log`` holds each
    round's score by validation set and then by metric; in `cv`, a (mean, deviation) pair.
    """

    EvalsLog: TypeAlias = Log

    def before_training(self, model: Training) -> Training:
        """Prepare for a fit."""
        return model

    def before_iteration(self, model: Training, epoch: int, evals_log: Log) -> bool:
        """Return True to stop without this round."""
        return False

    def after_iteration(self, model: Training, epoch: int, evals_log: Log) -> bool:
        """Return True to stop after this round."""
        return False

    def on_interrupt(self, model: Training) -> bool:
        """Return True to end the fit with its finished rounds, in place of KeyboardInterrupt."""
        return False

    def after_training(self, model: Training) -> Training:
        """Finish a fit that did not fail."""
        return model


class Display(TrainingCallback):
    """A callback that holds a part of the screen, and must give it back however the fit ends."""

    sees_every_round = True

    def close(self, run: Run) -> None:
        """Show the last state, and let go."""


def is_interrupt_handled(run: Run, callbacks: Sequence[Any]) -> bool:
    """Tell every callback of Ctrl-C, and return whether one wants the fit to end with a model."""
    run.was_interrupted = True
    answers = [it.on_interrupt(Training(run)) for it in callbacks if hasattr(it, "on_interrupt")]
    return any(answers)


def run_rounds(run: Run, callbacks: Sequence[Any]) -> Run:
    """Take rounds until the plan is fulfilled, the learner ends or a callback says to stop.

    Callbacks are called in order. The answers are gathered in lists, so that all of them see a
    round, whichever one asks to stop.
    """
    training = Training(run)
    for callback in callbacks:
        callback.before_training(training)
    try:
        with ExitStack() as cleanup:
            for display in (it for it in callbacks if isinstance(it, Display)):
                cleanup.callback(display.close, run)
            if all(isinstance(it, Display) and not it.sees_every_round for it in callbacks):
                run.take_unwatched_rounds(callbacks)
            for number in range(run.n_rounds, run.planned_rounds):
                before = [it.before_iteration(training, number, run.log) for it in callbacks]
                if any(before) or not run.take_round():
                    break
                after = [it.after_iteration(training, number, run.log) for it in callbacks]
                if any(after):
                    break
    except KeyboardInterrupt:
        for metrics in run.log.values():
            for scores in metrics.values():
                del scores[run.n_rounds :]
        if not is_interrupt_handled(run, callbacks):
            raise
    for callback in callbacks:
        callback.after_training(training)
    return run
