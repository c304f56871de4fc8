"""The rows and folds of a fit, in the form that smooth terms and scores of words are fitted to.

These are fitted by the likelihood that goes with the link. So under absolute, Huber's and quantile
loss they predict a mean, which is then shifted to suit that loss.
"""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from boostcore.common.types import Floats
from boostcore.learners.auto.folds import Fold, Judge, Split, intercept_of, weights_of
from boostcore.learners.auto.losses import REGRESSION_LOSSES
from boostcore.learners.auto.settings import AutoSettings
from boostcore.objectives.base import Targets

NORMAL, BINOMIAL, MULTINOMIAL, TWEEDIE = range(4)


class Problem:
    """What is learnt here is added to ``starts`` after it is multiplied by ``unit``.

    Attributes
    ----------
    family : (int, float)
        The kind of likelihood, and a Tweedie distribution's power.
    targets, weights : ndarray of shape (rows,)
        The targets are scaled so that a typical gradient is near 1.
    offsets : ndarray of shape (rows, outputs)
        The scores to start from, on that scale.
    intercept : ndarray of shape (outputs,)
        The constant part of ``starts``.
    starts : ndarray of shape (outputs, rows)
    held : ndarray of int
        The held-out rows of all ``splits``, in turn.
    """

    def __init__(
        self, rows: Fold, splits: Sequence[Split], settings: AutoSettings, refits: bool
    ) -> None:
        self.splits, self.refits = splits, refits
        self.held = np.concatenate([held for _, held in splits])
        self.weights, values = weights_of(rows.targets), rows.targets.values
        self.intercept = intercept_of(rows, settings.make_objective)
        self.starts = self.intercept[:, None] + np.zeros(len(rows))
        if rows.offsets is not None:
            self.starts += rows.offsets
        self.unit, self.offsets = 1.0, self.starts.T.copy()
        self._make_objective = settings.make_objective
        link = settings.make_objective(rows.training).link
        self._is_surrogate = settings.is_robust
        if link == "identity":
            self.family, self._make_objective = (NORMAL, 0.0), REGRESSION_LOSSES["squared_error"]
            values = values - self.starts[0]
            largest = float(np.abs(values).max()) or 1.0
            self.unit = largest * math.sqrt(np.square(values / largest).mean()) or 1.0
            values, self.offsets = values / self.unit, np.zeros_like(self.offsets)
        elif link == "exp":
            self.family = TWEEDIE, settings.variance_power
        else:
            self.family = (BINOMIAL if len(self.intercept) == 1 else MULTINOMIAL), 0.0
        self.targets = values.astype(np.float64)
        held = Targets(values[self.held], self.weights[self.held], rows.targets.classes)
        self._judge = Judge(self._make_objective, held)
        real = replace(held, values=rows.targets.values[self.held])
        self._real_judge = Judge(settings.make_objective, real)

    @property
    def n_outputs(self) -> int:
        return len(self.intercept)

    def loss(self, learnt: Floats) -> float:
        """Return the loss with what was learnt for the held-out rows, rows by outputs."""
        loss = self._judge(self._scores(learnt))
        return loss if loss == loss else math.inf

    def row_losses(self, learnt: Floats) -> Floats:
        """Return the same for each held-out row."""
        return self._judge.row_losses(self._scores(learnt))

    def held_out_scores(self, learnt: Floats) -> tuple[Floats, float]:
        """Return real scores, outputs by held-out rows, and the shift that is part of them."""
        scores = self.starts[:, self.held] + self.unit * learnt.T
        shift = self._real_judge.best_shift(scores) if self._is_surrogate else 0.0
        return scores + shift, shift

    def _scores(self, learnt: Floats) -> Floats:
        return np.ascontiguousarray((self.offsets[self.held] + learnt).T)
