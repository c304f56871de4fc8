"""Objects that watch and steer `train`, `cv` and the XGB estimators, under XGBoost's names."""

import inspect
import math
import os
import pickle
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from boostcore.common.files import write_atomically
from boostcore.learners.newton import checkpoints
from boostcore.parameters.domains import Flag, Integer, NonNegative
from boostcore.training import evaluation
from boostcore.training.driver import Training
from boostcore.training.progress import score_line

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

_Log = dict[str, dict[str, list[Any]]]


class TrainingCallback:
    """The base of all callbacks. Override the methods that you need.

    ``model`` is a `Training`. ``epoch`` counts this call's rounds from 0. ``evals_log`` holds each
    round's score by validation set and then by metric; in `cv`, a (mean, deviation) pair.
    """

    EvalsLog = _Log

    def before_training(self, model: Training) -> Training:
        """Prepare for a fit."""
        return model

    def before_iteration(self, model: Training, epoch: int, evals_log: _Log) -> bool:
        """Return True to stop without this round."""
        return False

    def after_iteration(self, model: Training, epoch: int, evals_log: _Log) -> bool:
        """Return True to stop after this round."""
        return False

    def on_interrupt(self, model: Training) -> bool:
        """Return True to end the fit with its finished rounds, in place of KeyboardInterrupt."""
        return False

    def after_training(self, model: Training) -> Training:
        """Finish a fit that did not fail."""
        return model


class _Configured(TrainingCallback):
    """A callback that keeps each of its arguments in an attribute of that name."""

    def __setstate__(self, state: dict[str, Any]) -> None:
        # A pickle lacks the arguments that were added after it was written.
        vars(self).update(state)
        own = next(it for it in type(self).__mro__ if _Configured in it.__bases__)
        for name, argument in inspect.signature(own).parameters.items():
            if argument.default is not argument.empty:
                vars(self).setdefault(name, argument.default)


class EarlyStopping(_Configured):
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
        self.min_delta = NonNegative().read("min_delta", min_delta)

    def before_training(self, model: Training) -> Training:
        if not model._fits[0].scorers:
            raise ValueError(
                "early_stopping_rounds needs validation data: pass eval_set, or X_val and y_val, "
                "to fit, or evals to train"
            )
        if model._early_stopping is not None:
            raise ValueError("a fit has one best round, so give only one rule of early stopping")
        model._early_stopping = self
        return model

    def before_iteration(self, model: Training, epoch: int, evals_log: _Log) -> bool:
        best = model._run.best_round  # a checkpoint may be of a fit that had already stopped
        return best is not None and epoch - 1 - best >= self.rounds

    def after_iteration(self, model: Training, epoch: int, evals_log: _Log) -> bool:
        data, metric = self._watched(evals_log)
        if (maximize := model._is_higher_better(data, metric)) is None:
            raise ValueError(
                f"early stopping cannot tell whether a higher {metric} is better: on {data!r}, it "
                "does not score the true labels plainly above or below wrong predictions. Pass "
                "maximize=True or False to train, to cv or to boostcore.callback.EarlyStopping."
            )
        rule = evaluation.EarlyStopping(data, metric, self.rounds, maximize, self.min_delta)
        stop = rule.after_round(model._run)
        if model._run.best_round == epoch or not self.save_best:
            model._keep_as_best()
        return stop

    def _watched(self, evals_log: _Log) -> tuple[str, str]:
        return evaluation.find_scores(evals_log, self.data_name, self.metric_name)


class EvaluationMonitor(_Configured):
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

    def after_iteration(self, model: Training, epoch: int, evals_log: _Log) -> bool:
        if evals_log and epoch % self.period == 0:
            self.logger(score_line(epoch, evals_log, self.show_stdv))
        return False

    def after_training(self, model: Training) -> Training:
        last = len(model._run.rounds) - 1
        if model._log and last > 0 and last % self.period:
            self.logger(score_line(last, model._log, self.show_stdv))
        return model


class LearningRateScheduler(_Configured):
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
            learning_rates = [NonNegative().read("a learning rate", it) for it in learning_rates]
        self.learning_rates = learning_rates

    def before_training(self, model: Training) -> Training:
        rates, n_rounds = self.learning_rates, model._run.planned_rounds
        if not callable(rates) and len(rates) < n_rounds:
            raise ValueError(f"learning_rates has {len(rates)} entries for {n_rounds} rounds")
        return model

    def before_iteration(self, model: Training, epoch: int, evals_log: _Log) -> bool:
        rates = self.learning_rates
        model.set_param("learning_rate", rates(epoch) if callable(rates) else rates[epoch])
        return False


class TimeBudget(_Configured):
    """Stop after the first round that ends past a time limit.

    Parameters
    ----------
    seconds : float
        Counted from the start of training, so with binning but without reading the table.
    """

    def __init__(self, seconds: float) -> None:
        self.seconds = NonNegative().read("seconds", seconds)
        self._deadline = math.inf

    def before_training(self, model: Training) -> Training:
        self._deadline = time.monotonic() + self.seconds
        return model

    def after_iteration(self, model: Training, epoch: int, evals_log: _Log) -> bool:
        return time.monotonic() >= self._deadline


class StopOnInterrupt(TrainingCallback):
    """Make Ctrl-C end the fit with the rounds that it has finished, if there are any."""

    def on_interrupt(self, model: Training) -> bool:
        return bool(model._run.rounds)


class TrainingCheckPoint(_Configured):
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
        self._job = checkpoints.describe_job(model._only_fit())
        self._edition = checkpoints.EDITION
        os.makedirs(self.directory, exist_ok=True)
        path = self._path(".checkpoint")
        if (saved := self._saved_state()) is not None:
            try:
                self._edition = checkpoints.restore(model, self._job, saved)
            except ValueError as error:
                raise ValueError(
                    f"cannot resume from {str(path)!r}: {error}. To start afresh, choose another "
                    "name or pass resume=False."
                ) from None
        return model

    def before_iteration(self, model: Training, epoch: int, evals_log: _Log) -> bool:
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

    def _saved_state(self) -> bytes | None:
        """Return the checkpoint from which a fit would resume, if there is one."""
        path = self._path(".checkpoint")
        return path.read_bytes() if self.resume and path.exists() else None

    def _path(self, ending: str) -> Path:
        return Path(self.directory, f"{self.name}{ending}")

    def _save(self, model: Training) -> None:
        stem = f"_{model.num_boosted_rounds()}"
        if self.as_pickle:
            write_atomically(pickle.dumps(model.to_model()), self._path(f"{stem}.pkl"))
        else:
            model.save_model(self._path(f"{stem}.boostcore"))
        if not model._was_interrupted:  # which may leave the scores halfway through a round
            write_atomically(
                checkpoints.dump(model, self._job, self._edition), self._path(".checkpoint")
            )
