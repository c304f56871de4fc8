"""LightGBM's callbacks. A callback is any function of a `CallbackEnv`.

It runs after each round, or before it if its attribute ``before_iteration`` is true. The attribute
``order`` sorts callbacks, and those without it come first.
"""

import math
from collections import OrderedDict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from boostcore.lightgbm.log import log_info, log_warning
from boostcore.lightgbm.parameters.aliases import find_value

__all__ = [
    "EarlyStopException",
    "early_stopping",
    "log_evaluation",
    "record_evaluation",
    "reset_parameter",
]


class _EvalFields(NamedTuple):
    dataset_name: str
    metric_name: str
    metric_value: float
    maximize: bool
    metric_std_dev: float | None = None


class EvalResult(_EvalFields):
    """One score of one set. It unpacks into four values, or in `cv` into five."""

    __slots__ = ()

    def is_cv_result(self) -> bool:
        """Tell whether the score is a mean over folds."""
        return self.metric_std_dev is not None

    def __len__(self) -> int:
        return 5 if self.is_cv_result() else 4

    def __iter__(self) -> Iterator[Any]:
        return iter(self[: len(self)])


@dataclass
class CallbackEnv:
    """What a callback is told.

    Attributes
    ----------
    model : Booster or CVBooster
    params : dict
    iteration, begin_iteration, end_iteration : int
        This round, the first one, and the one after the last. They count from the model's first.
    evaluation_result_list : list of EvalResult
        This round's scores, or None before the round.
    """

    model: Any
    params: dict[str, Any]
    iteration: int
    begin_iteration: int
    end_iteration: int
    evaluation_result_list: list[EvalResult] | None


class EarlyStopException(Exception):
    """What a callback raises to end the training.

    Parameters
    ----------
    best_iteration : int
        The last round to keep, counted from 0.
    best_score : list of EvalResult or of tuple
        The scores of that round.
    """

    def __init__(self, best_iteration: int, best_score: Iterable[Any]) -> None:
        super().__init__()
        self.best_iteration = best_iteration
        self.best_score = _as_results(best_score)


def _as_results(scores: Iterable[Any] | None) -> list[EvalResult]:
    """Earlier callbacks may have added plain tuples."""
    return [it if isinstance(it, EvalResult) else EvalResult(*it) for it in scores or ()]


def _format_eval_result(value: Any, show_stdv: bool) -> str:
    data_name, metric_name, score, _, *deviation = value
    spread = f" + {deviation[0]:g}" if deviation and show_stdv else ""
    return f"{data_name}'s {metric_name}: {score:g}{spread}"


def _describe_round(iteration: int, results: Iterable[Any], show_stdv: bool = True) -> str:
    return "\t".join(
        [f"[{iteration + 1}]", *(_format_eval_result(it, show_stdv) for it in results)]
    )


class _LogEvaluationCallback:
    def __init__(self, period: int = 1, show_stdv: bool = True) -> None:
        self.order, self.before_iteration = 10, False
        self.period, self.show_stdv = period, show_stdv

    def __call__(self, env: CallbackEnv) -> None:
        results = env.evaluation_result_list
        if results and self.period > 0 and (env.iteration + 1) % self.period == 0:
            log_info(_describe_round(env.iteration, results, self.show_stdv))


def log_evaluation(period: int = 1, show_stdv: bool = True) -> _LogEvaluationCallback:
    """Make a callback that logs the scores.

    Parameters
    ----------
    period : int, default=1
        The rounds between two lines. 0 logs nothing.
    show_stdv : bool, default=True
        Whether `cv` shows the deviation between its folds too.
    """
    return _LogEvaluationCallback(period, show_stdv)


class _RecordEvaluationCallback:
    def __init__(self, eval_result: dict[str, dict[str, list[Any]]]) -> None:
        if not isinstance(eval_result, dict):
            raise TypeError("eval_result should be a dictionary")
        self.order, self.before_iteration = 20, False
        self.eval_result = eval_result

    def __call__(self, env: CallbackEnv) -> None:
        if env.iteration == env.begin_iteration:
            self.eval_result.clear()
        for result in _as_results(env.evaluation_result_list):
            history = self.eval_result.setdefault(result.dataset_name, OrderedDict())
            if result.is_cv_result():
                history.setdefault(f"{result.metric_name}-mean", []).append(result.metric_value)
                history.setdefault(f"{result.metric_name}-stdv", []).append(result.metric_std_dev)
            else:
                history.setdefault(result.metric_name, []).append(result.metric_value)


def record_evaluation(eval_result: dict[str, dict[str, list[Any]]]) -> _RecordEvaluationCallback:
    """Make a callback that keeps every round's scores.

    Parameters
    ----------
    eval_result : dict
        Its content is replaced by lists of scores, by set and then by metric.
    """
    return _RecordEvaluationCallback(eval_result)


class _ResetParameterCallback:
    def __init__(self, **kwargs: Sequence[Any] | Callable[[int], Any]) -> None:
        self.order, self.before_iteration = 10, True
        self.kwargs = kwargs

    def __call__(self, env: CallbackEnv) -> None:
        due = {name: self._value(name, env) for name in self.kwargs}
        if changed := {name: it for name, it in due.items() if it != env.params.get(name)}:
            env.model.reset_parameter(changed)
            env.params.update(changed)

    def _value(self, name: str, env: CallbackEnv) -> Any:
        schedule, number = self.kwargs[name], env.iteration - env.begin_iteration
        if callable(schedule):
            return schedule(number)
        if isinstance(schedule, str) or not hasattr(schedule, "__len__"):
            raise ValueError(
                "Only list and callable values are supported as a mapping from boosting round "
                "index to new parameter value."
            )
        if len(schedule) != env.end_iteration - env.begin_iteration:
            raise ValueError(f"Length of list {name!r} has to be equal to 'num_boost_round'.")
        return schedule[number]


def reset_parameter(**kwargs: Sequence[Any] | Callable[[int], Any]) -> _ResetParameterCallback:
    """Make a callback that changes parameters before each round.

    Parameters
    ----------
    **kwargs : list or callable
        For each parameter, its value in every round, or a function of the round's number from 0.
    """
    return _ResetParameterCallback(**kwargs)


class _EarlyStoppingCallback:
    def __init__(
        self,
        stopping_rounds: int,
        first_metric_only: bool = False,
        verbose: bool = True,
        min_delta: float | list[float] = 0.0,
    ) -> None:
        if not isinstance(stopping_rounds, int | np.integer):
            kind = type(stopping_rounds).__name__
            raise TypeError(f"early_stopping_round should be an integer. Got '{kind}'")
        self.order, self.before_iteration = 30, False
        self.stopping_rounds, self.first_metric_only = stopping_rounds, first_metric_only
        self.verbose, self.min_delta = verbose, min_delta
        self.enabled = stopping_rounds > 0
        # Each of these has an entry for every score of a round.
        self.best_score: list[float] = []
        self.best_iter: list[int] = []
        self.best_score_list: list[list[EvalResult]] = []
        self._deltas: list[float] = []

    def __call__(self, env: CallbackEnv) -> None:
        results = _as_results(env.evaluation_result_list)
        if env.iteration == env.begin_iteration:
            self._start(env, results)
        if not self.enabled:
            return
        for place, result in enumerate(results):
            score, best, delta = result.metric_value, self.best_score[place], self._deltas[place]
            if score > best + delta if result.maximize else score < best - delta:
                self.best_score[place], self.best_iter[place] = score, env.iteration
                self.best_score_list[place] = results
            is_passed_over = self.first_metric_only and result.metric_name != results[0].metric_name
            if is_passed_over or _is_training_set(result, env):
                continue
            if env.iteration - self.best_iter[place] >= self.stopping_rounds:
                self._stop("Early stopping, best iteration is:", place)
            if env.iteration == env.end_iteration - 1:
                self._stop("Did not meet early stopping. Best iteration is:", place)

    def _start(self, env: CallbackEnv, results: list[EvalResult]) -> None:
        """Forget any earlier fit, and take this round as the best so far."""
        self.enabled = self.stopping_rounds > 0
        if not self.enabled:
            return
        if not results:
            raise ValueError(
                "For early stopping, at least one dataset and eval metric is required for "
                "evaluation"
            )
        if str(find_value("boosting", env.params)).lower() == "dart":
            self.enabled = False
            log_warning("Early stopping is not available in dart mode")
        elif all(_is_training_set(it, env) for it in results):
            self.enabled = False
            log_warning("Only training set found, disabling early stopping.")
        else:
            self._say(
                f"Training until validation scores don't improve for {self.stopping_rounds} rounds"
            )
            deltas = self._deltas_by_metric(list(dict.fromkeys(it.metric_name for it in results)))
            self._deltas = [deltas[it.metric_name] for it in results]
            self.best_score = list(map(_score_or_worst, results))
            self.best_iter = [env.iteration] * len(results)
            self.best_score_list = [results] * len(results)

    def _deltas_by_metric(self, metrics: list[str]) -> dict[str, float]:
        given = self.min_delta
        if not isinstance(given, list | tuple):
            if given < 0:
                raise ValueError("Early stopping min_delta must be non-negative.")
            if given > 0 and len(metrics) > 1 and not self.first_metric_only:
                self._say(f"Using {given} as min_delta for all metrics.")
            return dict.fromkeys(metrics, given)
        if any(delta < 0 for delta in given):
            raise ValueError("Values for early stopping min_delta must be non-negative.")
        if not given:
            self._say("Disabling min_delta for early stopping.")
            return dict.fromkeys(metrics, 0.0)
        if len(given) == 1:
            self._say(f"Using {given[0]} as min_delta for all metrics.")
            return dict.fromkeys(metrics, given[0])
        if len(given) != len(metrics):
            raise ValueError("Must provide a single value for min_delta or as many as metrics.")
        if self.first_metric_only:
            self._say(f"Using only {given[0]} as early stopping min_delta.")
        return dict(zip(metrics, given, strict=True))

    def _stop(self, reason: str, place: int) -> None:
        iteration, results = self.best_iter[place], self.best_score_list[place]
        self._say(f"{reason}\n{_describe_round(iteration, results)}")
        if self.first_metric_only:
            self._say(f"Evaluated only: {results[place].metric_name}")
        raise EarlyStopException(iteration, results)

    def _say(self, message: str) -> None:
        if self.verbose:
            log_info(message)


def _score_or_worst(result: EvalResult) -> float:
    """Nothing is better than NaN, so a first score that is undefined would stay the best."""
    worst = -math.inf if result.maximize else math.inf
    return worst if math.isnan(result.metric_value) else result.metric_value


def _is_training_set(result: EvalResult, env: CallbackEnv) -> bool:
    name = "train" if result.is_cv_result() else getattr(env.model, "_train_data_name", None)
    return result.dataset_name == name


def early_stopping(
    stopping_rounds: int,
    first_metric_only: bool = False,
    verbose: bool = True,
    min_delta: float | list[float] = 0.0,
) -> _EarlyStoppingCallback:
    """Make a callback that ends the training once a validation score has stopped improving.

    Parameters
    ----------
    stopping_rounds : int
        The rounds that any one score may go without improving. The training set does not count.
    first_metric_only : bool, default=False
        Whether to watch the first metric alone.
    verbose : bool, default=True
        Whether to log the best round.
    min_delta : float or list of float, default=0.0
        The least change that counts as better, for all metrics or for each.
    """
    return _EarlyStoppingCallback(stopping_rounds, first_metric_only, verbose, min_delta)


# These run none of the user's code.
PLAIN_CALLBACKS = (_LogEvaluationCallback, _RecordEvaluationCallback, _EarlyStoppingCallback)
