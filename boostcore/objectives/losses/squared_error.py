"""Half the squared error, and the losses that equal it for small errors."""

from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from boostcore.common.lazy import cached_property
from boostcore.common.types import Floats
from boostcore.engine.base.exact_sum import over_machines
from boostcore.engine.grow.pending import PendingGradients
from boostcore.objectives.base import Objective, Targets
from boostcore.objectives.kernels import gradients
from boostcore.objectives.kernels.gradients import Loss
from boostcore.objectives.losses.columnwise import Columnwise

LARGE_TARGET = 16  # beyond it, the squared log error needs over 256 rows to weigh as one


class SquaredError(Columnwise):
    """The loss whose best prediction is the mean."""

    names: ClassVar = {"reg:squarederror": "rmse"}
    task = "regression"
    link = "identity"

    def best_start(self) -> Floats:
        return self._centres.copy()

    def derivatives(self, scores: Floats, threads: int) -> tuple[Floats, Floats | None]:
        gradients.squared_error(scores, self.columns, self.weights, self._gradients, threads)
        return self._gradients, self.weights

    def pending_derivatives(self, scores: Floats) -> PendingGradients | None:
        return gradients.pending_squared_error(scores, self.columns, self.weights, self._gradients)

    def row_losses(self, scores: Floats) -> Floats:
        losses: Floats = np.square(self.columns - scores).sum(axis=0)
        return losses

    def gain_unit(self) -> float:
        with np.errstate(over="ignore"):
            squares = self.columns - self._centres[:, None]
            np.square(squares, out=squares)
        variances = self._means(squares)
        return float(variances[variances > 0].min(initial=1.0))

    @cached_property
    def _centres(self) -> Floats:
        return self._means(self.columns)


class Huber(SquaredError):
    """Squared for errors up to ``delta``, and linear past it. XGBoost's names do not include it.

    The true hessian is 0 past ``delta``. The gradient over the error stands in for it, which is the
    curvature of a parabola that lies above the loss, so no step can overshoot.
    """

    names: ClassVar = {"huber": "mae"}

    def __init__(self, name: str, targets: Targets, delta: float) -> None:
        super().__init__(name, targets)
        self._delta = delta

    def best_start(self) -> Floats:
        # Far from the targets the hessians vanish, and Newton steps would not find the way back.
        return np.array([self._percentile(column, 0.5) for column in self.columns])

    def derivatives(self, scores: Floats, threads: int) -> tuple[Floats, Floats | None]:
        errors, hessians = np.subtract(scores, self.columns, out=self._gradients), self._hessians
        np.maximum(np.abs(errors, out=hessians), self._delta, out=hessians)
        np.divide(self._delta, hessians, out=hessians)
        if self.weights is not None:
            hessians *= self.weights
        errors *= hessians
        return errors, hessians

    def row_losses(self, scores: Floats) -> Floats:
        errors = np.abs(self.columns - scores)
        squared = np.minimum(errors, self._delta)
        return (squared * (errors - squared / 2)).sum(axis=0)


class PseudoHuber(Huber):
    """The smooth form: squared for errors well below ``huber_slope``, and linear far above it."""

    names: ClassVar = {"reg:pseudohubererror": "mphe"}
    options = ("huber_slope",)
    row_losses = Objective.row_losses  # not the formula that it would inherit

    def __init__(self, name: str, targets: Targets, huber_slope: float = 1.0) -> None:
        super().__init__(name, targets, huber_slope)

    def derivatives(self, scores: Floats, threads: int) -> tuple[Floats, Floats]:
        return self._kernel_derivatives(Loss.PSEUDO_HUBER, self._delta, scores, threads)

    def steady_derivatives(self, scores: Floats, threads: int) -> tuple[Floats, Floats | None]:
        slopes, hessians = self.derivatives(scores, threads)
        for output in np.flatnonzero(self._first_errors > self._delta):
            # These are the weights of iteratively reweighted least squares, whose steps stay within
            # the errors. Adding the round's typical error keeps near hits from stalling a leaf.
            unit = self._first_errors[output]
            errors = np.abs(scores[output] - self.columns[output])
            typical = max(self._percentile(errors, 0.5), self._delta)
            hessians[output] = unit / np.maximum(errors, typical)
            hessians[output] *= 1.0 if self.weights is None else self.weights
            slopes[output] *= unit / self._delta
        return slopes, hessians

    @cached_property
    def _first_errors(self) -> Floats:
        """Each column's median error at the start, among the rows that the start does not hit."""
        medians = np.zeros(self.n_outputs)
        for output, errors in enumerate(np.abs(self.columns - self.best_start()[:, None])):
            hits = self._means((errors == 0)[None])[0]
            medians[output] = self._percentile(errors, (1 + hits) / 2)
        return medians


class SquaredLogError(SquaredError):
    """Half the squared difference of log(1 + prediction) and log(1 + y)."""

    names: ClassVar = {"reg:squaredlogerror": "rmsle"}
    row_losses = Objective.row_losses  # not the formula that it would inherit

    def checked_values(self, values: NDArray[Any], subject: str) -> NDArray[Any]:
        if values.min() <= -1:
            raise ValueError(f"{subject} holds {values.min()}, but {self.name} needs more than -1")
        return super().checked_values(values, subject)

    def best_start(self) -> Floats:
        return gradients.exp(self._means(gradients.log(1 + self.columns))) - 1

    def derivatives(self, scores: Floats, threads: int) -> tuple[Floats, Floats]:
        return self._kernel_derivatives(Loss.SQUARED_LOG, 0.0, scores, threads)

    def steady_derivatives(self, scores: Floats, threads: int) -> tuple[Floats, Floats | None]:
        slopes, hessians = self.derivatives(scores, threads)
        for output in np.flatnonzero(self._typical_sizes > LARGE_TARGET):
            # The slope is taken along the logarithm of the prediction, so that large targets count
            # as much as small ones. The hessian keeps a row's own step from taking it below -1,
            # and below the smallest target the logarithm goes on as a straight line.
            sizes = np.maximum(1 + scores[output], self._smallest_sizes[output])
            errors = gradients.log(sizes / (1 + self.columns[output]))
            errors += (1 + scores[output] - sizes) / sizes
            factors = self._typical_sizes[output] * (1.0 if self.weights is None else self.weights)
            slopes[output] = factors * errors
            hessians[output] = factors * np.maximum(errors, 1.0) / sizes
        return slopes, hessians

    @cached_property
    def _typical_sizes(self) -> Floats:
        return 1 + self.best_start()

    @cached_property
    def _smallest_sizes(self) -> Floats:
        used = True if self.weights is None else self.weights > 0
        smallest = self.columns.min(axis=1, initial=np.inf, where=used)
        return 1 + np.asarray(over_machines(smallest, np.minimum.reduce))
