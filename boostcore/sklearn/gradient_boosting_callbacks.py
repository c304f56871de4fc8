"""What watches first-order boosting: scikit-learn's early stopping and its table of progress."""

import math
import time
from types import SimpleNamespace

import numpy as np
from sklearn.model_selection import train_test_split

from boostcore.common.types import Mask
from boostcore.learners.friedman import Losses
from boostcore.objectives.base import Targets
from boostcore.training.monitors import Monitor, Run


def hold_out(targets: Targets, used_rows: Mask | None, fraction: float, key: int) -> Mask:
    """Choose the validation rows among those in use, as scikit-learn does from the same seed."""
    n_rows = len(targets.values)
    rows = np.arange(n_rows) if used_rows is None else np.flatnonzero(used_rows)
    strata = None if targets.classes is None else targets.values[rows]
    kept, chosen = train_test_split(
        rows, test_size=fraction, random_state=key % 2**32, stratify=strata
    )
    if targets.classes is not None and len(np.unique(targets.values[kept])) < len(targets.classes):
        raise ValueError(
            "The training data after the early stopping split is missing some classes. Lower "
            "validation_fraction, or try another random_state."
        )
    held_out = np.zeros(n_rows, np.bool_)
    held_out[chosen] = True
    return held_out


class NoChange(Monitor):
    """Stops once the held-out loss beats none of the last ``patience`` by more than ``tolerance``.

    Attributes
    ----------
    stalled : bool
        Whether that is so now. Earlier fits' losses count too.
    """

    def __init__(self, losses: Losses, patience: int, tolerance: float) -> None:
        self._losses, self._patience, self._tolerance = losses.held_out, patience, tolerance

    @property
    def stalled(self) -> bool:
        recent = self._losses[-self._patience - 1 :]
        if len(recent) <= self._patience or any(map(math.isnan, recent)):
            return False
        return recent[-1] + self._tolerance >= max(recent[:-1])

    def after_round(self, run: Run) -> bool:
        return self.stalled


class LossTable(Monitor):
    """Prints every round, or with ``verbose=1`` rounds 1 to 10, then every tenth, and so on."""

    def __init__(self, losses: Losses, options: SimpleNamespace) -> None:
        self._columns = {"Train Loss": losses.in_bag}
        if options.subsample < 1:
            self._columns["OOB Improve"] = losses.improvement
        self._thins, self._period = options.verbose == 1, 1
        self._began = time.monotonic()
        print(f"{'Iter':>10}", *(f"{it:>16}" for it in (*self._columns, "Remaining Time")), "")

    def after_round(self, run: Run) -> bool:
        done = len(run.rounds)
        if done % self._period == 0:
            seconds = (run.planned_rounds - done) * (time.monotonic() - self._began) / done
            left = f"{seconds / 60:.2f}m" if seconds > 60 else f"{seconds:.2f}s"
            number = len(self._columns["Train Loss"])
            cells = (f"{column[-1]:>16.4f}" for column in self._columns.values())
            print(f"{number:>10}", *cells, f"{left:>16}", flush=True)
            if self._thins and done == 10 * self._period:
                self._period *= 10
        return False
