"""Half the squared error."""

from functools import cached_property
from typing import ClassVar

import numpy as np

from boostcore.objectives import gradients
from boostcore.objectives.objective import Floats, Objective, Targets
from boostcore.objectives.sums import weighted_mean


class SquaredError(Objective):
    """The loss whose best prediction is the mean."""

    names: ClassVar = {"reg:squarederror": "rmse"}
    task = "regression"
    link = "identity"

    def __init__(self, name: str, targets: Targets) -> None:
        super().__init__(name, targets)
        self._gradients = np.empty((1, len(self.values)))

    def best_start(self) -> Floats:
        return np.array([self._mean])

    def derivatives(self, scores: Floats, threads: int) -> tuple[Floats, Floats | None]:
        gradients.squared_error(scores, self.values, self.weights, self._gradients, threads)
        return self._gradients, self.weights

    def gain_unit(self) -> float:
        with np.errstate(over="ignore"):
            squares = np.subtract(self.values, self._mean, out=self._gradients[0])
            np.square(squares, out=squares)
        try:
            return min(weighted_mean(squares, self.weights), 1.0) or 1.0
        except OverflowError:
            raise ValueError(_TOO_LARGE) from None

    @cached_property
    def _mean(self) -> float:
        try:
            return weighted_mean(self.values, self.weights)
        except OverflowError:
            raise ValueError(_TOO_LARGE) from None


_TOO_LARGE = "the weighted squared error of y is too large for float64; scale y or its weights down"
