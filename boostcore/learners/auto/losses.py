"""The objectives by their plain names."""

from collections.abc import Callable
from functools import partial

import numpy as np

from boostcore.objectives.base import Objective, Targets
from boostcore.objectives.losses.log_link import Gamma, Poisson, Tweedie
from boostcore.objectives.losses.logistic import Logistic
from boostcore.objectives.losses.quantiles import AbsoluteError, Quantiles
from boostcore.objectives.losses.softmax import Softmax
from boostcore.objectives.losses.squared_error import Huber, SquaredError

# An objective belongs to one set of rows, and a fit has many sets.
MakeObjective = Callable[[Targets], Objective]

REGRESSION_LOSSES: dict[str, Callable[..., Objective]] = {
    "squared_error": partial(SquaredError, "reg:squarederror"),
    "absolute_error": partial(AbsoluteError, "reg:absoluteerror"),
    "huber": partial(Huber, "huber"),
    "quantile": partial(Quantiles, "reg:quantileerror"),
    "poisson": partial(Poisson, "count:poisson"),
    "gamma": partial(Gamma, "reg:gamma"),
    "tweedie": partial(Tweedie, "reg:tweedie"),
}
SQUARED_RANGE = 1e140  # sums of squares of more, or of less than its inverse, leave float64


def log_loss(targets: Targets) -> Objective:
    """Return the objective of a classifier."""
    if targets.classes is not None and len(targets.classes) == 2:
        return Logistic("binary:logistic", targets)
    return Softmax("multi:softprob", targets)


def regression_loss(name: str, targets: Targets, quantile: float, power: float) -> MakeObjective:
    """Return what makes the objectives of a regressor that trains on these targets."""
    make, y = REGRESSION_LOSSES[name], targets.values
    span = float(y.max()) - float(y.min())
    if name in ("squared_error", "huber") and span and not 1 / SQUARED_RANGE < span < SQUARED_RANGE:
        raise ValueError(
            f"y spans {span:.3g}, and float64 cannot hold the squares of such errors. Rescale y."
        )
    if name == "huber":
        deviations = np.abs(y - np.median(y))
        return partial(make, delta=float(np.median(deviations) or deviations.mean() or 1.0))
    if name == "quantile":
        return partial(make, quantile_alpha=(quantile,))
    return partial(make, tweedie_variance_power=power) if name == "tweedie" else make
