"""scikit-learn's early stopping, table of losses and ``monitor``, as callbacks."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any

import numpy as np

from boostcore.common.handle import record_of
from boostcore.learners.friedman import FriedmanLearner, LossHistory
from boostcore.training.early_stopping import has_stalled
from boostcore.training.loop import Log, Training, TrainingCallback


@dataclass
class StopOnStall(TrainingCallback):
    """Applies `has_stalled` before each round, so that the losses of an earlier fit count too."""

    history: LossHistory
    patience: int
    tolerance: float

    def before_iteration(self, model: Training, epoch: int, evals_log: Log) -> bool:
        return has_stalled(self.history.held_out, self.patience, self.tolerance)


class LossTable(TrainingCallback):
    """Prints every round, or with ``verbose=1`` rounds 1 to 10, then every tenth, and so on."""

    def __init__(self, history: LossHistory, options: SimpleNamespace) -> None:
        self._columns = {"Train Loss": history.in_bag}
        if options.subsample < 1:
            self._columns["OOB Improve"] = history.improvement
        self._thins, self._period = options.verbose == 1, 1
        self._began = time.monotonic()
        print(f"{'Iter':>10}", *(f"{it:>16}" for it in (*self._columns, "Remaining Time")), "")

    def after_iteration(self, model: Training, epoch: int, evals_log: Log) -> bool:
        if (done := epoch + 1) % self._period == 0:
            rounds_left = record_of(model).planned_rounds - done
            seconds = rounds_left * (time.monotonic() - self._began) / done
            left = f"{seconds / 60:.2f}m" if seconds > 60 else f"{seconds:.2f}s"
            cells = (f"{column[-1]:>16.4f}" for column in self._columns.values())
            print(f"{model.num_boosted_rounds():>10}", *cells, f"{left:>16}", flush=True)
            if self._thins and done == 10 * self._period:
                self._period *= 10
        return False


class UserMonitor(TrainingCallback):
    """Calls the ``monitor`` of ``fit``. ``commit`` returns the estimator as fitted so far."""

    def __init__(
        self,
        monitor: Callable[..., Any],
        commit: Callable[[], Any],
        learner: FriedmanLearner,
        X: Any,
    ) -> None:
        self._monitor, self._commit, self._learner = monitor, commit, learner
        y, weights = learner.objective.values.copy(), learner.objective.masses.copy()
        self._rows = {"X": X, "y": y, "sample_weight": weights}

    def after_iteration(self, model: Training, epoch: int, evals_log: Log) -> bool:
        number = model.num_boosted_rounds() - 1
        scores, bag = self._learner.scores, self._learner.bag
        mask = np.ones(scores.shape[1], np.bool_) if bag is None else bag.copy()
        state = {"i": number, "raw_predictions": scores.T.copy(), "sample_mask": mask}
        return bool(self._monitor(number, self._commit(), self._rows | state))
