"""The log loss of several classes."""

import math
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from boostcore.common.types import Floats
from boostcore.engine.base.exact_sum import class_shares
from boostcore.engine.grow.pending import PendingGradients
from boostcore.engine.predict import links
from boostcore.objectives.base import Objective, Targets
from boostcore.objectives.kernels import gradients

PRIOR_GUARD = 1e-6  # XGBoost's; it keeps the start finite when a class has no rows


class Softmax(Objective):
    """The loss of one score per class, each the logarithm of an unnormalised probability."""

    names: ClassVar = {"multi:softprob": "mlogloss", "multi:softmax": "mlogloss"}
    options = ("num_class",)
    task = "multiclass"
    link = "softmax"
    hessian_factor = 2.0  # XGBoost's, on p (1 - p)

    def __init__(self, name: str, targets: Targets, num_class: int | None = None) -> None:
        self.n_outputs = (num_class or 0) if targets.classes is None else len(targets.classes)
        if num_class and num_class != self.n_outputs:
            raise ValueError(f"num_class is {num_class}, but y has {self.n_outputs} classes")
        if self.n_outputs < 2:
            raise ValueError(f"{name} needs class labels, or a num_class of at least 2")
        super().__init__(name, targets)
        self._gradients = np.empty((self.n_outputs, len(self.values)))
        self._hessians = np.empty_like(self._gradients)

    def checked_values(self, values: NDArray[Any], subject: str) -> NDArray[Any]:
        codes = values.clip(0, self.n_outputs - 1).astype(np.int32, copy=False)
        if (wrong := codes != values).any():
            raise ValueError(
                f"{subject} holds {values[wrong.argmax()]}, but {self.name} needs whole numbers "
                f"from 0 to {self.n_outputs - 1}"
            )
        return codes

    def best_start(self) -> Floats:
        shares = class_shares(self.values, self.weights, self.n_outputs)
        logarithms = gradients.log(shares + PRIOR_GUARD)
        return logarithms - math.fsum(logarithms) / self.n_outputs

    def derivatives(self, scores: Floats, threads: int) -> tuple[Floats, Floats | None]:
        derivatives = self._gradients, self._hessians
        factor = self.hessian_factor
        gradients.softmax(scores, self.values, self.weights, *derivatives, threads, factor)
        return derivatives

    def pending_derivatives(self, scores: Floats) -> PendingGradients | None:
        arrays = scores, self.values, self.weights, self._gradients, self._hessians
        return gradients.pending_softmax(*arrays, self.hessian_factor)

    def row_losses(self, scores: Floats) -> Floats:
        shifted = scores - scores.max(axis=0)
        own = shifted[self.values, np.arange(len(self.values))]
        return gradients.log(gradients.exp(shifted).sum(axis=0)) - own

    def response(self, scores: Floats) -> Floats:
        return links.softmax(np.ascontiguousarray(scores))
