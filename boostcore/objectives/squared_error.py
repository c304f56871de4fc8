"""Half the squared error, and the two losses that equal it for small errors."""

from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from boostcore.engine.lazy import cached_property
from boostcore.objectives import gradients
from boostcore.objectives.columnwise import Columnwise
from boostcore.objectives.gradients import Loss
from boostcore.objectives.objective import Floats, Targets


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

    def gain_unit(self) -> float:
        with np.errstate(over="ignore"):
            squares = np.subtract(self.columns, self._centres[:, None], out=self._gradients)
            np.square(squares, out=squares)
        variances = self._means(squares)
        return float(variances[variances > 0].min(initial=1.0))

    @cached_property
    def _centres(self) -> Floats:
        return self._means(self.columns)


class PseudoHuber(SquaredError):
    """Squared for errors well below ``huber_slope``, and linear far above it."""

    names: ClassVar = {"reg:pseudohubererror": "mphe"}
    options = ("huber_slope",)

    def __init__(self, name: str, targets: Targets, huber_slope: float = 1.0) -> None:
        super().__init__(name, targets)
        self._slope = huber_slope

    def best_start(self) -> Floats:
        # Far from the targets the hessians vanish, and Newton steps would not find the way back.
        return np.array([self._percentile(column, 0.5) for column in self.columns])

    def derivatives(self, scores: Floats, threads: int) -> tuple[Floats, Floats | None]:
        derivatives = self._gradients, self._hessians
        gradients.regression(
            Loss.PSEUDO_HUBER,
            self._slope,
            scores,
            self.columns,
            self.weights,
            *derivatives,
            threads,
        )
        return derivatives


class SquaredLogError(SquaredError):
    """Half the squared difference of log(1 + prediction) and log(1 + y)."""

    names: ClassVar = {"reg:squaredlogerror": "rmsle"}

    def checked_values(self, values: NDArray[Any], subject: str) -> NDArray[Any]:
        if values.min() <= -1:
            raise ValueError(f"{subject} holds {values.min()}, but {self.name} needs more than -1")
        return super().checked_values(values, subject)

    def best_start(self) -> Floats:
        return gradients.exp(self._means(gradients.log(1 + self.columns))) - 1

    def derivatives(self, scores: Floats, threads: int) -> tuple[Floats, Floats | None]:
        derivatives = self._gradients, self._hessians
        gradients.regression(
            Loss.SQUARED_LOG, 0.0, scores, self.columns, self.weights, *derivatives, threads
        )
        return derivatives
