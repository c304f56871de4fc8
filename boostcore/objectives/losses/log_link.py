"""Losses whose score is the logarithm of a positive prediction."""

from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from boostcore.common.types import Floats
from boostcore.engine.predict import links
from boostcore.objectives.base import Objective, Targets
from boostcore.objectives.kernels.gradients import Loss, exp, log
from boostcore.objectives.losses.columnwise import Columnwise

LEAST_MEAN = 1e-6  # it keeps the start finite when every target is 0
POISSON_STEP = 0.7  # XGBoost's default max_delta_step for counts
# Where a prediction is far too high, the gamma loss is flat, and a Newton step overshoots without
# bound. A leaf may change a prediction by a factor of 20, which ordinary fits never come near.
LARGEST_MOVE = 3.0
STEADY_POWERS = 1.2, 1.8  # between these, no step of Tweedie's loss exceeds 5 before the rate


class LogLink(Objective):
    """What follows from predicting the exponential of the score."""

    link = "exp"

    def response(self, scores: Floats) -> Floats:
        return links.exp(np.ascontiguousarray(scores))

    def to_start(self, base_score: Floats) -> Floats:
        if base_score.min() <= 0:
            raise ValueError(
                f"base_score is {base_score.min()}, but {self.name} needs a positive number"
            )
        return log(base_score)

    def to_base_score(self, start: Floats) -> Floats:
        return self.response(start)


class Deviance(LogLink, Columnwise):
    """A loss whose best prediction is the mean, where the variance is a power of the mean."""

    task = "regression"
    _loss: ClassVar[Loss]
    _parameter = 0.0

    def checked_values(self, values: NDArray[Any], subject: str) -> NDArray[Any]:
        if values.min() < 0:
            raise ValueError(f"{subject} holds {values.min()}, but {self.name} needs 0 or more")
        return super().checked_values(values, subject)

    def best_start(self) -> Floats:
        means = self._means(self.columns)
        return log(np.where(means > 0, means, LEAST_MEAN))

    def derivatives(self, scores: Floats, threads: int) -> tuple[Floats, Floats | None]:
        return self._kernel_derivatives(self._loss, self._parameter, scores, threads)


class Poisson(Deviance):
    """Counts. The hessian is taken one largest step further up, which keeps steps safe."""

    names: ClassVar = {"count:poisson": "poisson-nloglik"}
    defaults: ClassVar = {"max_delta_step": POISSON_STEP}
    _loss = Loss.POISSON

    def __init__(self, name: str, targets: Targets, max_delta_step: float = POISSON_STEP) -> None:
        super().__init__(name, targets)
        self._parameter = max_delta_step

    def row_losses(self, scores: Floats) -> Floats:
        return 2 * (self.columns * (log(self.columns) - scores - 1) + exp(scores)).sum(axis=0)


class Gamma(Deviance):
    """Positive amounts, whose errors grow in proportion to them."""

    names: ClassVar = {"reg:gamma": "gamma-deviance"}
    largest_move = LARGEST_MOVE
    _loss = Loss.GAMMA

    def checked_values(self, values: NDArray[Any], subject: str) -> NDArray[Any]:
        if values.min() <= 0:
            raise ValueError(
                f"{subject} holds {values.min()}, but {self.name} needs positive numbers; "
                "reg:tweedie takes zeros"
            )
        return super().checked_values(values, subject)

    def row_losses(self, scores: Floats) -> Floats:
        return 2 * (scores - log(self.columns) + self.columns * exp(-scores) - 1).sum(axis=0)


class Tweedie(Deviance):
    """Amounts that are often exactly 0, such as the total of a random number of claims."""

    names: ClassVar = {"reg:tweedie": "tweedie-nloglik"}
    options = ("tweedie_variance_power",)
    _loss = Loss.TWEEDIE

    def __init__(self, name: str, targets: Targets, tweedie_variance_power: float = 1.5) -> None:
        super().__init__(name, targets)
        self._parameter = tweedie_variance_power
        if not STEADY_POWERS[0] <= tweedie_variance_power <= STEADY_POWERS[1]:
            self.largest_move = LARGEST_MOVE

    def row_losses(self, scores: Floats) -> Floats:
        y, below, above = self.columns, 1 - self._parameter, 2 - self._parameter
        perfect = np.where(y > 0, exp(above * log(y)), 0.0) / (below * above)
        halves = perfect - y * exp(below * scores) / below + exp(above * scores) / above
        return 2 * halves.sum(axis=0)

    @property
    def default_metric(self) -> str:
        return f"{super().default_metric}@{self._parameter:g}"
