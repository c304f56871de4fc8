"""The loop of second-order boosting, and the view of it that callbacks get."""

import os
import statistics
from collections.abc import Iterator, Sequence
from itertools import count
from typing import Any

import numpy as np
from numpy.typing import NDArray

from boostcore.engine.base.trees import Trees
from boostcore.learners.newton.learner import Fit
from boostcore.model.model import Model
from boostcore.parameters.domains import NonNegative
from boostcore.training.loop import Monitor, Run, run_rounds
from boostcore.xgboost import diagnosis


class Training:
    """A fit in progress. Callbacks receive it as ``model``; the constructor is internal."""

    def __init__(self, fits: Sequence[Fit], n_rounds: int, is_cv: bool = False) -> None:
        self._fits = fits
        self._is_cv = is_cv
        self._run = Run(n_rounds)
        self._rate: float = fits[0].options.learning_rate
        # What callbacks see. In `cv` it has (mean, deviation) where the run has the mean.
        self._log: dict[str, dict[str, list[Any]]] = {} if is_cv else self._run.history
        self._was_interrupted = False
        self._early_stopping: Any = None  # the callback that chooses the best round
        self._directions: dict[tuple[str, str], bool | None] = {}

    @property
    def best_iteration(self) -> int | None:
        """The best round so far under early stopping, counted from the model's first."""
        best = self._run.best_round
        return None if best is None else self._fits[0].first_round + best

    @property
    def best_score(self) -> float | None:
        """The validation score at `best_iteration`."""
        return self._run.best_score

    def num_boosted_rounds(self) -> int:
        """Return the number of finished rounds, with those of a model that is being continued."""
        return self._fits[0].first_round + len(self._run.rounds)

    def set_param(self, name: Any, value: Any = None) -> None:
        """Set "learning_rate" for the rounds to come, by name and value or from a dict."""
        for key, rate in (name if isinstance(name, dict) else {name: value}).items():
            if key not in ("learning_rate", "eta"):
                raise ValueError(f"only learning_rate can change during training, not {key!r}")
            self._rate = NonNegative().read(key, rate)

    def to_model(self) -> Model:
        """Return a `Model` of all finished rounds."""
        return self._only_fit().latest()

    def predict(self, X: Any, **options: Any) -> NDArray[np.float64]:
        """Predict with all finished rounds, as `Model.predict` does."""
        return self.to_model().predict(X, **options)

    def save_model(self, path: str | os.PathLike[str]) -> None:
        """Save all finished rounds, as `Model.save` does."""
        self.to_model().save(path)

    def _only_fit(self) -> Fit:
        if self._is_cv:
            raise ValueError("cv trains a model for each fold, so there is no one model to keep")
        return self._fits[0]

    def _is_higher_better(self, set_name: str, metric_name: str) -> bool | None:
        """Tell a recorded score's direction, as the user gave it or else as its metric shows it."""
        stopping, key = self._early_stopping, (set_name, metric_name)
        is_told = stopping is not None and stopping.maximize is not None
        if is_told and stopping._watched(self._log)[1] == metric_name:
            return bool(stopping.maximize)
        if key not in self._directions:
            found = (fit.is_higher_better(*key) for fit in self._fits)
            self._directions[key] = next((it for it in found if it is not None), None)
        return self._directions[key]

    def _keep_as_best(self) -> None:
        for fit in self._fits:
            fit.best = fit.latest

    def _drive(self, callbacks: Sequence[Any], monitors: Sequence[Monitor]) -> None:
        """Train to the end. Monitors see each round after the callbacks."""
        options = self._fits[0].options
        if options.verbosity and options.n_jobs != 1:
            diagnosis.warn_once_if_serial()
        for callback in callbacks:
            callback.before_training(self)
        watchers = [_Callbacks(self, callbacks), *monitors]
        try:
            run_rounds(self._rounds(callbacks), self._run.planned_rounds, watchers, self._run)
        except KeyboardInterrupt:
            self._was_interrupted = True
            for metrics in self._log.values():
                for scores in metrics.values():
                    del scores[len(self._run.rounds) :]
            handlers = [it.on_interrupt for it in callbacks if hasattr(it, "on_interrupt")]
            if not _any_of([handler(self) for handler in handlers]):
                raise
        for callback in callbacks:
            callback.after_training(self)

    def _rounds(self, callbacks: Sequence[Any]) -> Iterator[Trees]:
        no_trees = Trees.empty()  # each fit keeps its own, which later rounds may rescale
        for number in count(len(self._run.rounds)):
            if _any_of([it.before_iteration(self, number, self._log) for it in callbacks]):
                return
            self._record([fit.step(number, self._rate) for fit in self._fits])
            for fit in self._fits:
                fit.finish_round()
            yield no_trees

    def _record(self, results: list[dict[str, dict[str, float]]]) -> None:
        for name, metrics in results[0].items():
            for metric, score in metrics.items():
                if self._is_cv:
                    scores = [result[name][metric] for result in results]
                    score = statistics.fmean(scores)
                    with np.errstate(invalid="ignore"):
                        pair = score, float(np.std(scores))
                    self._log.setdefault(name, {}).setdefault(metric, []).append(pair)
                self._run.history.setdefault(name, {}).setdefault(metric, []).append(score)


class _Callbacks(Monitor):
    def __init__(self, training: Training, callbacks: Sequence[Any]) -> None:
        self._training = training
        self._callbacks = callbacks

    def after_round(self, run: Run) -> bool:
        arguments = self._training, len(run.rounds) - 1, self._training._log
        return _any_of([callback.after_iteration(*arguments) for callback in self._callbacks])


def _any_of(answers: list[Any]) -> bool:
    """Take a list, so that every callback has been asked, whichever one wants to stop."""
    return any(answers)
