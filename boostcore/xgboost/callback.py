"""XGBoost's callbacks, which receive a `Booster`.

`boostcore.callback` has others that receive a `Training`, and that can resume a fit or limit its
time.
"""

import os
import pickle
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, TypeAlias

from boostcore.common.files import write_atomically
from boostcore.objectives.metrics.catalogue import get_metric
from boostcore.parameters.domains import NON_NEGATIVE, Integer
from boostcore.training.loop import Log
from boostcore.training.progress import score_line
from boostcore.xgboost.collective import communicator_print

__all__ = [
    "EarlyStopping",
    "EvaluationMonitor",
    "LearningRateScheduler",
    "TrainingCallback",
    "TrainingCheckPoint",
]

EvalsLog: TypeAlias = Log
# XGBoost maximises a metric whose name begins so.
MAXIMISED = ("auc", "pre", "map", "ndcg")


class TrainingCallback:
    """The base of the callbacks that receive a `Booster`. Override the methods that you need.

    ``epoch`` counts this call's rounds from 0. ``evals_log`` holds each round's score by set and
    then by metric. In `cv`, a score is a (mean, deviation) pair, and ``model`` has ``cvfolds``.
    """

    EvalsLog: TypeAlias = Log

    def before_training(self, model: Any) -> Any:
        """Prepare for a fit, and return the model."""
        return model

    def before_iteration(self, model: Any, epoch: int, evals_log: Log) -> bool:
        """Return True to stop without this round."""
        return False

    def after_iteration(self, model: Any, epoch: int, evals_log: Log) -> bool:
        """Return True to stop after this round."""
        return False

    def after_training(self, model: Any) -> Any:
        """Return the model that the fit is to end with."""
        return model


class EarlyStopping(TrainingCallback):
    """Stop once a score has ceased to improve, and note the best round in the booster.

    Parameters
    ----------
    rounds : int
        How many rounds without improvement end the fit.
    metric_name, data_name : str, optional
        The metric and the validation set; by default, the last of each.
    maximize : bool, optional
        Whether a higher score is better. By default the metric's name says, and one that is not
        known is minimised.
    save_best : bool, default=False
        Drop the rounds after the best.
    min_delta : float, default=0.0
        A score must beat the best by more than this to count as an improvement.
    """

    def __init__(
        self,
        rounds: int,
        metric_name: str | None = None,
        data_name: str | None = None,
        maximize: bool | None = None,
        save_best: bool | None = False,
        min_delta: float = 0.0,
    ) -> None:
        self.rounds, self.metric_name, self.data = rounds, metric_name, data_name
        self.maximize, self.save_best = maximize, save_best
        self._min_delta = NON_NEGATIVE.read("min_delta", min_delta)
        self._forget(0)

    def before_training(self, model: Any) -> Any:
        if self.save_best and hasattr(type(model), "cvfolds"):
            raise ValueError("`save_best` is not applicable to cv, which returns no model")
        self._forget(model.num_boosted_rounds())
        return model

    def after_iteration(self, model: Any, epoch: int, evals_log: Log) -> bool:
        data, metric = self._find_scores(evals_log)
        latest = evals_log[data][metric][-1]
        self.stopping_history.setdefault(data, {}).setdefault(metric, []).append(latest)
        records = self.best_scores.setdefault(data, {}).setdefault(metric, [])
        sign = 1 if (is_maximised(metric) if self.maximize is None else self.maximize) else -1
        # Any score beats one that is undefined.
        best, score = _mean(records[-1]) if records else float("nan"), _mean(latest)
        if (
            not records
            or (best != best and score == score)
            or sign * score - self._min_delta > sign * best
        ):
            records.append(latest)
            model.set_attr(best_score=score, best_iteration=self.starting_round + epoch)
            self.current_rounds = 0
        else:
            self.current_rounds += 1
        return self.current_rounds >= self.rounds

    def after_training(self, model: Any) -> Any:
        if not (self.save_best and self.best_scores):
            return model
        best = model[: model.best_iteration + 1]
        best.set_attr(best_iteration=model.best_iteration, best_score=model.best_score)
        return best

    def _forget(self, starting_round: int) -> None:
        """Begin anew, so that one object may serve several fits."""
        self.starting_round, self.current_rounds = starting_round, 0
        self.stopping_history: Log = {}
        self.best_scores: Log = {}

    def _find_scores(self, log: Log) -> tuple[str, str]:
        if not log:
            raise ValueError("Must have at least 1 validation dataset for early stopping.")
        if (data := self.data or list(log)[-1]) not in log:
            raise ValueError(f"No dataset named: {data}")
        if (metric := self.metric_name or list(log[data])[-1]) not in log[data]:
            raise ValueError(f"No metric named: {metric}")
        return data, metric


def is_maximised(metric: str) -> bool:
    """Tell by its name whether a higher score of a metric is better."""
    try:
        return get_metric(metric).higher_is_better
    except ValueError:
        return metric.startswith(MAXIMISED) and not metric.startswith("mape")


def _mean(score: Any) -> float:
    return float(score[0] if isinstance(score, tuple) else score)


class EvaluationMonitor(TrainingCallback):
    """Print the scores of every ``period``-th round and of the last.

    Parameters
    ----------
    rank : int, default=0
        The worker that prints. There is only the worker 0.
    period : int, default=1
    show_stdv : bool, default=False
        Whether `cv` adds the standard deviation over the folds.
    logger : callable, optional
        Receives each line, with its line break.
    """

    def __init__(
        self,
        rank: int = 0,
        period: int = 1,
        show_stdv: bool = False,
        logger: Callable[[str], Any] = communicator_print,
    ) -> None:
        self.printer_rank, self.show_stdv, self._logger = rank, show_stdv, logger
        self.period = Integer(1).read("period", period)
        self._held_back: tuple[int, Log] | None = None

    def after_iteration(self, model: Any, epoch: int, evals_log: Log) -> bool:
        if evals_log and self.printer_rank == 0:
            self._held_back = epoch, evals_log
            if epoch % self.period == 0:
                self._report()
        return False

    def after_training(self, model: Any) -> Any:
        self._report()
        return model

    def _report(self) -> None:
        held_back, self._held_back = self._held_back, None
        if held_back is not None:
            self._logger(score_line(*held_back, self.show_stdv) + "\n")


class LearningRateScheduler(TrainingCallback):
    """Set the learning rate after each round, so the first round has that of the parameters.

    Parameters
    ----------
    learning_rates : callable or sequence of float
        The rate that follows round i is ``learning_rates(i)`` or ``learning_rates[i]``.
    """

    def __init__(self, learning_rates: Callable[[int], float] | Sequence[float]) -> None:
        if callable(learning_rates):
            self.learning_rates = learning_rates
        elif hasattr(learning_rates, "__getitem__") and not isinstance(learning_rates, str):
            self.learning_rates = list(learning_rates).__getitem__
        else:
            raise TypeError("Invalid learning rates: give a function or a sequence of numbers")

    def after_iteration(self, model: Any, epoch: int, evals_log: Log) -> bool:
        model.set_param("learning_rate", self.learning_rates(epoch))
        return False


class TrainingCheckPoint(TrainingCallback):
    """Save the booster as ``{name}_{round}.ubj`` after every ``interval``-th round but round 0.

    Parameters
    ----------
    directory : str or path
        It is created if need be.
    name : str, default="model"
    as_pickle : bool, default=False
        Write ``.pkl`` files instead, which also hold the parameters.
    interval : int, default=100
    """

    default_format = "ubj"

    def __init__(
        self,
        directory: str | os.PathLike[str],
        name: str = "model",
        as_pickle: bool = False,
        interval: int = 100,
    ) -> None:
        self._directory, self._name, self._as_pickle = os.fspath(directory), name, as_pickle
        self._interval = Integer(1).read("interval", interval)

    def after_iteration(self, model: Any, epoch: int, evals_log: Log) -> bool:
        if epoch and epoch % self._interval == 0:
            os.makedirs(self._directory, exist_ok=True)
            stem = Path(self._directory, f"{self._name}_{model.num_boosted_rounds() - 1}")
            if self._as_pickle:
                write_atomically(pickle.dumps(model), f"{stem}.pkl")
            else:
                model.save_model(f"{stem}.{self.default_format}")
        return False
