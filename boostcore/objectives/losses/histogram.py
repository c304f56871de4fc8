"""The losses of scikit-learn's histogram boosting: plain Newton steps, with no damping.

Their values are scikit-learn's too, which drops the terms that do not depend on the score. Rows of
weight 0 are held out: they are scored, but nothing is learnt from them.
"""

from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from boostcore.common.lazy import cached_property
from boostcore.common.types import Floats
from boostcore.engine.base.exact_sum import weighted_mean
from boostcore.objectives.kernels import gradients
from boostcore.objectives.kernels.gradients import Loss, exp, log
from boostcore.objectives.losses import friedman
from boostcore.objectives.losses.friedman import FriedmanObjective


class HistogramObjective(FriedmanObjective):
    """What these losses change in Friedman's. ``loss_factor`` turns `row_losses` into theirs."""

    refits_leaves = False
    loss_factor: ClassVar[float] = 1.0


class HalfSquaredError(HistogramObjective, friedman.LeastSquares):
    """The loss whose best prediction is the mean."""

    loss_factor = 0.5


class Quantile(HistogramObjective, friedman.Pinball):
    """A leaf takes a quantile of its residuals, which is interpolated unless rows have weights."""

    refits_leaves = True

    @property
    def stalling_targets(self) -> Floats | None:
        # The original's sums have no noise if float32 holds the quantile, as it does the median.
        return None if float(np.float32(self._quantile)) == self._quantile else self.values

    def best_start(self) -> Floats:
        self._search.assign(None, 1)
        return self._quantiles(self.values)

    def _steps(self, output: int, scores: Floats, leaves: NDArray[np.int32]) -> Floats:
        return self._quantiles(np.subtract(self.values, scores[0], out=self._scratch))

    @cached_property
    def _interpolates(self) -> bool:
        return bool(np.isin(self.masses, (0.0, 1.0)).all())

    def _quantiles(self, values: Floats) -> Floats:
        if not self._interpolates:
            return self._search.percentiles(values, self.weights, self._quantile)
        counts = np.maximum(self._search.sums(self.masses), 1.0)
        return self._interpolated(values, counts)


class AbsoluteError(Quantile, friedman.LeastAbsoluteDeviation):
    """A leaf takes the median of its residuals."""


class LogLinkDeviance(HistogramObjective):
    """A loss whose score is the logarithm of a positive mean."""

    link = "exp"
    kernel: ClassVar[Loss]

    def best_start(self) -> Floats:
        mean = weighted_mean(self.values, self.weights)
        if mean <= 0:
            raise ValueError(f"loss={self.name!r} requires non-negative y and sum(y) > 0.")
        return log(np.array([mean]))

    def derivatives(self, scores: Floats, threads: int) -> tuple[Floats, Floats | None]:
        pair = self._gradients, self._hessians
        gradients.regression(self.kernel, 0.0, scores, self.values, self.weights, *pair, threads)
        return pair

    @cached_property
    def _hessians(self) -> Floats:
        return np.empty_like(self._gradients)


class HalfPoisson(LogLinkDeviance):
    """Counts."""

    names: ClassVar = {"poisson": "poisson-nloglik"}
    kernel = Loss.POISSON

    def checked_values(self, values: NDArray[Any], subject: str) -> NDArray[Any]:
        if values.min() < 0:
            raise ValueError(
                f"loss='poisson' requires non-negative y and sum(y) > 0, but {subject} holds "
                f"{values.min()}."
            )
        return super().checked_values(values, subject)

    def row_losses(self, scores: Floats, weights: Floats | None = None) -> Floats:
        losses: Floats = exp(scores[0]) - self.values * scores[0]
        return losses if weights is None else losses * weights


class HalfGamma(LogLinkDeviance):
    """Positive amounts, whose errors grow in proportion to them."""

    names: ClassVar = {"gamma": "gamma-deviance"}
    kernel = Loss.GAMMA

    def checked_values(self, values: NDArray[Any], subject: str) -> NDArray[Any]:
        if values.min() <= 0:
            raise ValueError(
                f"loss='gamma' requires strictly positive y, but {subject} holds {values.min()}."
            )
        return super().checked_values(values, subject)

    def row_losses(self, scores: Floats, weights: Floats | None = None) -> Floats:
        losses: Floats = scores[0] + self.values * exp(-scores[0])
        return losses if weights is None else losses * weights


class HalfBinomial(HistogramObjective, friedman.Binomial):
    """The log loss of two classes."""

    loss_factor = 0.5

    def derivatives(self, scores: Floats, threads: int) -> tuple[Floats, Floats | None]:
        self._differentiate(scores)
        return self._gradients, self._hessians


class HalfMultinomial(HistogramObjective, friedman.Multinomial):
    """The log loss of three or more classes, with the true diagonal of its hessian."""

    def derivatives(self, scores: Floats, threads: int) -> tuple[Floats, Floats | None]:
        pair = self._gradients, self._hessians
        gradients.softmax(scores, self._codes, self.weights, *pair, threads, factor=1.0)
        return pair


REGRESSION_LOSSES: dict[str, type[HistogramObjective]] = {
    name: loss
    for loss in (HalfSquaredError, AbsoluteError, HalfGamma, HalfPoisson, Quantile)
    for name in loss.names
}
