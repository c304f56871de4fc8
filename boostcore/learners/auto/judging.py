"""The loss on held-out rows by which every choice is made. No single row can decide it."""

from dataclasses import replace

import numpy as np

from boostcore.common.types import Floats
from boostcore.learners.auto.losses import Loss
from boostcore.objectives.base import Targets

MOST_WEIGHT = 0.1  # of the other rows together, unless a second row is as heavy
# In a regression, no row's loss counts for more than so many times that of the row at this rank.
MOST_RATIO, RANK = 4.0, 3
LEAST_ROWS = 30  # of fewer, that row's loss is no large one


class Judge:
    """Scores predictions of some held-out rows.

    Attributes
    ----------
    targets : Targets
        Those rows, with the heaviest weight cut down.
    """

    def __init__(self, loss: Loss, targets: Targets) -> None:
        weights = targets.weights
        if weights is not None and len(weights) > 1:
            others = np.delete(weights, weights.argmax())
            limit = max(others.max(), MOST_WEIGHT * others.sum())
            targets = replace(targets, weights=np.minimum(weights, limit))
        self.targets = targets
        self._loss = loss

    def __call__(self, scores: Floats) -> float:
        """Return the mean loss at scores of shape (outputs, rows)."""
        values, weights = self.targets.values, self.targets.weights
        # A classifier's worst mistakes are what keeps it from growing too sure, so all count.
        if self.targets.classes is not None or len(values) < LEAST_ROWS:
            return self._loss(self.targets, scores)
        with np.errstate(over="ignore", invalid="ignore"):
            losses = self._loss.row_losses(values, scores)
            losses = losses if weights is None else losses * weights
            limit = MOST_RATIO * np.partition(losses, -RANK)[-RANK]
            total = np.minimum(losses, limit if limit > 0 else np.inf).sum()
        return float(total / (len(values) if weights is None else weights.sum()))
