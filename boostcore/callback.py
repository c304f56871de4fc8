"""Objects that watch and steer a fit, under XGBoost's names."""

import inspect
import math
import os
import pickle
import time
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from boostcore.common.files import write_atomically
from boostcore.common.handle import record_of
from boostcore.learners.newton import checkpoints
from boostcore.parameters.domains import NON_NEGATIVE, Flag, Integer
from boostcore.parameters.shared import CALLBACKS
from boostcore.training.early_stopping import is_out_of_patience
from boostcore.training.loop import Log, Run, Training, TrainingCallback
from boostcore.training.progress import progress_bars, score_line

__all__ = [
    "EarlyStopping",
    "EvaluationMonitor",
    "LearningRateScheduler",
    "StopOnInterrupt",
    "TimeBudget",
    "Training",
    "TrainingCallback",
    "TrainingCheckPoint",
]


class ConfiguredCallback(TrainingCallback):
    """A callback that keeps each of its arguments in an attribute of that name."""

    def __setstate__(self, state: dict[str, Any]) -> None:
        # A pickle lacks the arguments that were added after it was written.
        vars(self).update(state)
        own = next(it for it in type(self).__mro__ if ConfiguredCallback in it.__bases__)
        for name, argument in inspect.signature(own).parameters.items():
            if argument.default is not argument.empty:
                vars(self).setdefault(name, argument.default)


class EarlyStopping(ConfiguredCallback):
    """Stop once a score has ceased to improve, and keep the model of the best round.

    Parameters
    ----------
    rounds : int
        How many rounds without improvement end the fit.
    metric_name, data_name : str, optional
        The metric and the validation set; by default, the last of each.
    maximize : bool, optional
        Whether a higher score is better. By default a built-in metric says. A function shows it by
        scoring the truth and some worse predictions, in a few extra calls after the first round.
    save_best : bool, default=True
        False keeps the rounds after the best as well.
    min_delta : float, default=0.0
        A score must beat the best by more than this to count as an improvement.
    """

    def __init__(
        self,
        rounds: int,
        metric_name: str | None = None,
        data_name: str | None = None,
        maximize: bool | None = None,
        save_best: bool = True,
        min_delta: float = 0.0,
    ) -> None:
        self.rounds = Integer(1).read("rounds", rounds)
        self.metric_name = metric_name
        self.data_name = data_name
        self.maximize = None if maximize is None else Flag().read("maximize", maximize)
        self.save_best = Flag().read("save_best", save_best)
        self.min_delta = NON_NEGATIVE.read("min_delta", min_delta)

    def before_training(self, model: Training) -> Training:
        run = record_of(model)
        if not run.learners[0].has_validation:
            raise ValueError(
                "early stopping needs validation data: pass X_val and y_val to fit, eval_set to an "
                "XGB estimator's fit, or evals to train"
            )
        if run.stopping is not None:
            raise ValueError("a fit has one best round, so give only one rule of early stopping")
        run.stopping = self.data_name, self.metric_name, self.maximize
        return model

    def before_iteration(self, model: Training, epoch: int, evals_log: Log) -> bool:
        best = record_of(model).best_round  # A checkpoint may be of a fit that had stopped.
        return best is not None and epoch - 1 - best >= self.rounds

    def after_iteration(self, model: Training, epoch: int, evals_log: Log) -> bool:
        run = record_of(model)
        data, metric = run.find_scores(self.data_name, self.metric_name)
        if (maximize := run.is_higher_better(data, metric)) is None:
            raise ValueError(
                f"early stopping cannot tell whether a higher {metric} is better: on {data!r}, it "
                "does not score the true labels plainly above or below wrong predictions. Pass "
                "maximize=True or False to train, to cv or to boostcore.callback.EarlyStopping."
            )
        stop = is_out_of_patience(run, (data, metric), self.rounds, maximize, self.min_delta)
        if run.best_round == epoch or not self.save_best:
            for learner in run.learners:
                learner.keep_as_best()
        return stop


class EvaluationMonitor(ConfiguredCallback):
    """Report the scores of every ``period``-th round and of the last.

    Parameters
    ----------
    period : int, default=1
    show_stdv : bool, default=False
        Whether `cv` adds the standard deviation over the folds.
    logger : callable, default=print
        Receives each line, without a line break.
    """

    def __init__(
        self, *, period: int = 1, show_stdv: bool = False, logger: Callable[[str], Any] = print
    ) -> None:
        if not callable(logger):
            raise TypeError("logger must be a function that takes a line, such as logging.info")
        self.period = Integer(1).read("period", period)
        self.show_stdv = Flag().read("show_stdv", show_stdv)
        self.logger = logger

    def after_iteration(self, model: Training, epoch: int, evals_log: Log) -> bool:
        if epoch % self.period == 0:
            self._report(epoch, evals_log)
        return False

    def on_interrupt(self, model: Training) -> bool:
        self._report_last(record_of(model))
        return False

    def after_training(self, model: Training) -> Training:
        if not record_of(model).was_interrupted:
            self._report_last(record_of(model))
        return model

    def _report_last(self, run: Run) -> None:
        if run.n_rounds and (run.n_rounds - 1) % self.period:
            self._report(run.n_rounds - 1, run.log)

    def _report(self, number: int, log: Log) -> None:
        if log:
            # A pipe would hold printed lines back until the fit had ended.
            write = partial(print, flush=True) if self.logger is print else self.logger
            write(score_line(number, log, self.show_stdv))


class LearningRateScheduler(ConfiguredCallback):
    """Give each round its own learning rate, the first round too.

    Parameters
    ----------
    learning_rates : callable or sequence of float
        A function of the round's number, from 0, or one rate for each round.
    """

    def __init__(self, learning_rates: Callable[[int], float] | Sequence[float]) -> None:
        if not callable(learning_rates):
            if isinstance(learning_rates, str) or not hasattr(learning_rates, "__len__"):
                raise TypeError("learning_rates must be a function or a sequence of numbers")
            learning_rates = [NON_NEGATIVE.read("a learning rate", it) for it in learning_rates]
        self.learning_rates = learning_rates

    def before_training(self, model: Training) -> Training:
        rates, n_rounds = self.learning_rates, record_of(model).planned_rounds
        if not callable(rates) and len(rates) < n_rounds:
            raise ValueError(f"learning_rates has {len(rates)} entries for {n_rounds} rounds")
        return model

    def before_iteration(self, model: Training, epoch: int, evals_log: Log) -> bool:
        rates = self.learning_rates
        model.set_param("learning_rate", rates(epoch) if callable(rates) else rates[epoch])
        return False


class TimeBudget(ConfiguredCallback):
    """Stop after the first round that ends past a time limit.

    Parameters
    ----------
    seconds : float
        Counted from the start of training, so with binning but without reading the table.
    """

    def __init__(self, seconds: float) -> None:
        self.seconds = NON_NEGATIVE.read("seconds", seconds)
        self._deadline = math.inf

    def before_training(self, model: Training) -> Training:
        self._deadline = time.monotonic() + self.seconds
        return model

    def after_iteration(self, model: Training, epoch: int, evals_log: Log) -> bool:
        return time.monotonic() >= self._deadline


class StopOnInterrupt(TrainingCallback):
    """Make Ctrl-C end the fit with the rounds that it has finished, if there are any."""

    def on_interrupt(self, model: Training) -> bool:
        return record_of(model).n_rounds > 0


class TrainingCheckPoint(ConfiguredCallback):
    """Save the fit as it goes, so that running the same job again resumes it, to the same bytes.

    ``{name}_{rounds}.boostcore`` holds the model of so many rounds, and ``{name}.checkpoint`` the
    newest state. Both are written every ``interval`` rounds and at the end; Ctrl-C writes a model.

    Parameters
    ----------
    directory : str or path
        It is created if need be.
    name : str, default="model"
    as_pickle : bool, default=False
        Write the models as ``.pkl`` files instead.
    interval : int, default=100
    resume : bool, default=True
        False starts afresh and overwrites. Otherwise a checkpoint of other data or parameters is an
        error. Only the number of rounds, threads and messages may differ.
    """

    def __init__(
        self,
        directory: str | os.PathLike[str],
        name: str = "model",
        as_pickle: bool = False,
        interval: int = 100,
        *,
        resume: bool = True,
    ) -> None:
        self.directory = os.fspath(directory)
        self.name = name
        self.as_pickle = Flag().read("as_pickle", as_pickle)
        self.interval = Integer(1).read("interval", interval)
        self.resume = Flag().read("resume", resume)
        self._job: dict[str, str] = {}

    def before_training(self, model: Training) -> Training:
        self._job = checkpoints.describe_job(record_of(model))
        self._edition = checkpoints.EDITION
        os.makedirs(self.directory, exist_ok=True)
        path = self._path(".checkpoint")
        for saved in saved_states([self]):
            try:
                self._edition = checkpoints.restore(record_of(model), self._job, saved)
            except ValueError as error:
                raise ValueError(
                    f"cannot resume from {str(path)!r}: {error}. To start afresh, choose another "
                    "name or pass resume=False."
                ) from None
        return model

    def before_iteration(self, model: Training, epoch: int, evals_log: Log) -> bool:
        # Only by now has every callback seen the last round, whatever their order.
        if epoch and epoch % self.interval == 0:
            self._save(model)
        return False

    def on_interrupt(self, model: Training) -> bool:
        self._save(model)
        return False

    def after_training(self, model: Training) -> Training:
        self._save(model)
        return model

    def _path(self, ending: str) -> Path:
        return Path(self.directory, f"{self.name}{ending}")

    def _save(self, model: Training) -> None:
        stem = f"_{model.num_boosted_rounds()}"
        if self.as_pickle:
            write_atomically(pickle.dumps(model.to_model()), self._path(f"{stem}.pkl"))
        else:
            model.save_model(self._path(f"{stem}.boostcore"))
        if not record_of(model).was_interrupted:  # That may leave the scores halfway.
            write_atomically(
                checkpoints.dump(record_of(model), self._job, self._edition),
                self._path(".checkpoint"),
            )


def gather_callbacks(
    callbacks: Any, patience: int | None = None, maximize: bool | None = None
) -> list[Any]:
    """Check the user's callbacks, and put the early stopping that arguments ask for before them."""
    given = list(CALLBACKS.read(callbacks) or ())
    return [EarlyStopping(patience, maximize=maximize), *given] if patience else given


def progress_callbacks(name: str, verbose: Any, has_scores: bool) -> Sequence[TrainingCallback]:
    """Return the bar, or the lines of scores, that the argument called ``name`` asks for."""
    if verbose is None or isinstance(verbose, bool | np.bool_):
        return progress_bars(verbose)
    period = Integer(0).read(name, verbose)
    return [EvaluationMonitor(period=period)] if period and has_scores else progress_bars(period)


def saved_states(callbacks: Sequence[Any]) -> list[bytes]:
    """Return the checkpoints from which these callbacks would make a fit resume."""
    resuming = (it for it in callbacks if isinstance(it, TrainingCheckPoint) and it.resume)
    paths = (Path(it.directory, f"{it.name}.checkpoint") for it in resuming)
    return [path.read_bytes() for path in paths if path.exists()]
