"""What lets the one loop of rounds drive a Booster, and callbacks that expect one."""

from collections.abc import Callable, Sequence
from typing import Any

from boostcore.common.handle import record_of
from boostcore.model.ensemble import Ensemble
from boostcore.parameters.domains import Callbacks, Level
from boostcore.training import loop
from boostcore.training.loop import Learner, Log, RoundScores, Training
from boostcore.xgboost import callback
from boostcore.xgboost.booster.booster import Booster
from boostcore.xgboost.booster.evaluation import score_sets
from boostcore.xgboost.matrix.dmatrix import DMatrix


class BoosterRounds(Learner):
    """A Booster with the rows that it trains on and those that it scores after each round."""

    def __init__(
        self,
        booster: Booster,
        dtrain: DMatrix,
        evals: Sequence[tuple[DMatrix, str]],
        obj: Any,
        metric: Callable[..., Any] | None,
    ) -> None:
        for name, function in (("obj", obj), ("custom_metric", metric)):
            if function is not None and not callable(function):
                raise TypeError(f"{name} is a {type(function).__name__}; pass a function")
        if len({name for _, name in evals}) < len(evals):
            raise ValueError("evals has two sets of one name; give each its own")
        self.booster, self._dtrain, self._evals = booster, dtrain, evals
        self._obj, self._metric = obj, metric
        self.has_validation = bool(evals)

    def begin(self) -> None:
        """Check the parameters and the labels, and bin the rows, before any callback is called."""
        record_of(self.booster).prepare(record_of(self._dtrain), self._obj is not None)
        self.first_round = self.booster.num_boosted_rounds()

    def step(self, number: int, rate: float) -> RoundScores:
        self.booster.update(self._dtrain, number, self._obj)
        scores: RoundScores = {}
        listed = score_sets(
            record_of(self.booster), self._evals, self._metric, self._obj is not None
        )
        for set_name, metric, score in listed:
            own = scores.setdefault(set_name, {})
            own.pop(metric, None)  # A function replaces a built-in namesake, and still comes last.
            own[metric] = score
        return scores

    def latest(self) -> Ensemble:
        return record_of(self.booster).model


class Relay(loop.TrainingCallback):
    """Calls XGBoost's kind of callbacks with ``model``, which the first and last call may replace.

    ``rounds`` goes on with the model that the first call leaves.
    """

    def __init__(
        self, callbacks: Sequence[Any], model: Any, rounds: BoosterRounds | None = None
    ) -> None:
        self.callbacks, self.model, self._rounds = callbacks, model, rounds
        self.has_stopped = False

    def before_training(self, model: Training) -> Training:
        self._pass_along("before_training")
        if self._rounds is not None:
            self._rounds.booster = self.model
        return model

    def before_iteration(self, model: Training, epoch: int, evals_log: Log) -> bool:
        return any(it.before_iteration(self.model, epoch, evals_log) for it in self.callbacks)

    def after_iteration(self, model: Training, epoch: int, evals_log: Log) -> bool:
        answers = (it.after_iteration(self.model, epoch, evals_log) for it in self.callbacks)
        self.has_stopped = any(answers)
        return self.has_stopped

    def after_training(self, model: Training) -> Training:
        self._pass_along("after_training")
        return model

    def _pass_along(self, method: str) -> None:
        for entry in self.callbacks:
            returned = getattr(entry, method)(self.model)
            if not isinstance(
                returned, Booster if isinstance(self.model, Booster) else type(self.model)
            ):
                raise TypeError(f"{type(entry).__name__}.{method} should return the model")
            self.model = returned


def list_callbacks(
    given: Any, verbose: Any, patience: Any, maximize: bool | None, show_stdv: bool = False
) -> list[Any]:
    """Return the user's callbacks, and then those that the arguments of `train` or `cv` ask for."""
    chosen = list(dict.fromkeys(() if given is None else given))
    for entry in chosen:
        if isinstance(entry, loop.TrainingCallback):
            raise TypeError(
                f"callbacks holds {type(entry).__name__} of boostcore.callback, which is for "
                "boostcore.train and the estimators. Here, use boostcore.xgboost.callback."
            )
        if isinstance(entry, type) or not all(hasattr(entry, it) for it in Callbacks.METHODS):
            raise TypeError("callback must be an instance of `TrainingCallback`.")
    if verbose and (period := Level().read("verbose_eval", verbose)):
        chosen.append(callback.EvaluationMonitor(period=period, show_stdv=show_stdv))
    if patience:
        chosen.append(callback.EarlyStopping(patience, maximize=maximize))
    return chosen
