"""The hinge loss of two classes, whose model predicts 0 or 1 and no probability."""

from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from boostcore.common.types import Floats
from boostcore.objectives.base import Targets
from boostcore.objectives.losses.columnwise import Columnwise


class Hinge(Columnwise):
    """The amount by which a score falls short of 1 on its label's side.

    It has no curvature, so as in XGBoost a row counts with a hessian of 1 until it is past that.
    """

    names: ClassVar = {"binary:hinge": "error"}
    task = "binary"
    link = "step"

    def __init__(self, name: str, targets: Targets) -> None:
        if targets.classes is not None and len(targets.classes) != 2:
            raise ValueError(f"y has {len(targets.classes)} classes, but {name} takes two")
        super().__init__(name, targets)
        self._sides = 2 * self.columns - 1

    def checked_values(self, values: NDArray[Any], subject: str) -> NDArray[Any]:
        if (wrong := (values != 0) & (values != 1)).any():
            raise ValueError(f"{subject} holds {values[wrong][0]}, but {self.name} needs 0 or 1")
        return super().checked_values(values, subject)

    def best_start(self) -> Floats:
        """Return the label of the heavier class, which is where XGBoost starts."""
        return self.response(self._means(self._sides))

    def derivatives(self, scores: Floats, threads: int) -> tuple[Floats, Floats | None]:
        is_short = scores * self._sides < 1
        np.multiply(is_short, 1.0 if self.weights is None else self.weights, out=self._hessians)
        np.multiply(self._hessians, -self._sides, out=self._gradients)
        return self._gradients, self._hessians

    def response(self, scores: Floats) -> Floats:
        return (scores > 0).astype(np.float64)
