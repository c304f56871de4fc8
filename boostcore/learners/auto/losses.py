"""The losses by plain name, each with a value that has the same bits on every machine.

Held-out losses choose the rounds and the blend, so they reach the model. The metrics cannot serve
here, since they use NumPy's logarithm.
"""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from boostcore.common.types import Floats
from boostcore.objectives.base import Objective, Targets
from boostcore.objectives.catalogue import OBJECTIVES
from boostcore.objectives.kernels.gradients import exp, log
from boostcore.objectives.losses.squared_error import SquaredError

REGRESSION_LOSSES = (
    "squared_error",
    "absolute_error",
    "huber",
    "quantile",
    "poisson",
    "gamma",
    "tweedie",
)

SQUARED_RANGE = 1e140  # sums of squares of more, or of less than its inverse, leave float64

RowLosses = Callable[[NDArray[Any], Floats], Floats]


class Huber(SquaredError):
    """Squared for errors up to ``delta``, and linear past it.

    The true hessian is 0 past ``delta``. The gradient over the error stands in for it, which is the
    curvature of a parabola that lies above the loss, so no step can overshoot.
    """

    names: ClassVar = {"huber": "mae"}

    def __init__(self, name: str, targets: Targets, delta: float) -> None:
        super().__init__(name, targets)
        self._delta = delta

    def best_start(self) -> Floats:
        return np.array([self._percentile(self.columns[0], 0.5)])

    def derivatives(self, scores: Floats, threads: int) -> tuple[Floats, Floats | None]:
        errors, hessians = np.subtract(scores, self.columns, out=self._gradients), self._hessians
        np.maximum(np.abs(errors, out=hessians), self._delta, out=hessians)
        np.divide(self._delta, hessians, out=hessians)
        if self.weights is not None:
            hessians *= self.weights
        errors *= hessians
        return errors, hessians


_OBJECTIVES = OBJECTIVES | {"huber": Huber}


@dataclass(frozen=True)
class Loss:
    """An objective's name and options, and each row's loss at scores of shape (outputs, rows)."""

    name: str
    row_losses: RowLosses
    options: dict[str, Any] = field(default_factory=dict)

    def objective(self, targets: Targets) -> Objective:
        """Return the objective on these rows."""
        return _OBJECTIVES[self.name](self.name, targets, **self.options)

    def __call__(self, targets: Targets, scores: Floats) -> float:
        """Return the mean loss."""
        with np.errstate(over="ignore", invalid="ignore"):
            losses = self.row_losses(targets.values, scores)
            return float(np.average(losses, weights=targets.weights))

    def shift(self, targets: Targets, scores: Floats) -> float:
        """Return what to add to all scores, judged by these of held-out rows.

        A quantile that was fitted to the training rows lies too near the median of new ones.
        """
        if "quantile_alpha" not in self.options:
            return 0.0
        errors = replace(targets, values=targets.values - scores[0])
        return float(self.objective(errors).best_start()[0])


def _logistic(codes: NDArray[Any], scores: Floats) -> Floats:
    return log(1 + exp(np.where(codes, -scores[0], scores[0])))


def _softmax(codes: NDArray[Any], scores: Floats) -> Floats:
    shifted = scores - scores.max(axis=0)
    return log(exp(shifted).sum(axis=0)) - shifted[codes, np.arange(len(codes))]


def log_loss(n_classes: int) -> Loss:
    """Return the loss of a classifier."""
    if n_classes == 2:
        return Loss("binary:logistic", _logistic)
    return Loss("multi:softprob", _softmax)


def regression_loss(name: str, targets: Targets, quantile: float, power: float) -> Loss:
    """Return the loss of a regressor, as a deviance: 0 where the prediction is perfect."""
    if name in ("squared_error", "huber"):
        _check_squares(targets.values)
    if name == "squared_error":
        return Loss("reg:squarederror", squared_errors)
    if name == "absolute_error":
        return Loss("reg:absoluteerror", lambda y, scores: np.abs(y - scores[0]))
    if name == "quantile":
        options = {"quantile_alpha": (quantile,)}
        return Loss("reg:quantileerror", partial(_pinball, quantile), options)
    if name == "huber":
        delta = _typical_departure(targets.values)
        return Loss("huber", partial(_huber, delta), {"delta": delta})
    if name == "tweedie":
        return Loss("reg:tweedie", partial(_tweedie, power), {"tweedie_variance_power": power})
    return Loss("count:poisson", _poisson) if name == "poisson" else Loss("reg:gamma", _gamma)


def squared_errors(y: Floats, scores: Floats) -> Floats:
    """Return each row's loss under squared error."""
    errors: Floats = np.square(y - scores[0])
    return errors


def _check_squares(y: Floats) -> None:
    span = float(y.max()) - float(y.min())
    if span and not 1 / SQUARED_RANGE < span < SQUARED_RANGE:
        raise ValueError(
            f"y spans {span:.3g}, and float64 cannot hold the squares of such errors. Rescale y."
        )


def _typical_departure(y: Floats) -> float:
    departures = np.abs(y - np.median(y))
    return float(np.median(departures) or departures.mean() or 1.0)


def _pinball(quantile: float, y: Floats, scores: Floats) -> Floats:
    errors = y - scores[0]
    return np.maximum(quantile * errors, (quantile - 1) * errors)


def _huber(delta: float, y: Floats, scores: Floats) -> Floats:
    errors = np.abs(y - scores[0])
    squared = np.minimum(errors, delta)
    return squared * (errors - squared / 2)


def _poisson(y: Floats, scores: Floats) -> Floats:
    return 2 * (y * (log(y) - scores[0] - 1) + exp(scores[0]))


def _gamma(y: Floats, scores: Floats) -> Floats:
    return 2 * (scores[0] - log(y) + y * exp(-scores[0]) - 1)


def _tweedie(power: float, y: Floats, scores: Floats) -> Floats:
    below, above = 1 - power, 2 - power
    perfect = np.where(y > 0, exp(above * log(y)), 0.0) / (below * above)
    return 2 * (perfect - y * exp(below * scores[0]) / below + exp(above * scores[0]) / above)
