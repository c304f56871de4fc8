"""Times to an event, of which some are only known to lie in an interval."""

from typing import Any, ClassVar

import numpy as np

from boostcore.common.types import Floats
from boostcore.data.targets.tables import read_bounds
from boostcore.engine.base.exact_sum import weighted_mean
from boostcore.objectives.base import Targets
from boostcore.objectives.kernels import survival as survival_terms
from boostcore.objectives.kernels.survival import Distribution
from boostcore.objectives.losses.log_link import LogLink
from boostcore.objectives.metrics.survival import log_bounds


class Cox(LogLink):
    """Proportional hazards, with Breslow's rule for ties. A label below 0 is a censored time."""

    names: ClassVar = {"survival:cox": "cox-nloglik"}
    task = "cox"

    def __init__(self, name: str, targets: Targets) -> None:
        super().__init__(name, targets)
        times, moments = np.unique(np.abs(self.values), return_inverse=True)
        self._moments = moments.astype(np.int32)
        self._masses = np.ones(len(moments)) if self.weights is None else self.weights
        self._events = self._masses * (self.values > 0)
        if not self._events.any():
            raise ValueError(
                f"y holds no event, so {name} has nothing to learn. Give the time of an event as "
                "a positive number, and a censored time as a negative one."
            )
        self._sums = np.empty((len(times), 2))
        self._gradients, self._hessians = np.empty((2, 1, len(moments)))

    def best_start(self) -> Floats:
        return np.zeros(1)

    def derivatives(self, scores: Floats, threads: int) -> tuple[Floats, Floats | None]:
        rows = self._moments, self._masses, self._events
        survival_terms.cox(scores[0], *rows, self._sums, self._gradients[0], self._hessians[0])
        return self._gradients, self._hessians


class FailureTime(LogLink):
    """The logarithm of the time is the score plus scaled noise. Targets are pairs of bounds."""

    names: ClassVar = {"survival:aft": "aft-nloglik"}
    options = ("aft_loss_distribution", "aft_loss_distribution_scale")
    task = "aft"

    def __init__(
        self,
        name: str,
        targets: Targets,
        aft_loss_distribution: str = "normal",
        aft_loss_distribution_scale: float = 1.0,
    ) -> None:
        super().__init__(name, targets)
        self._noise = Distribution[aft_loss_distribution.upper()], aft_loss_distribution_scale
        self._bounds = log_bounds(self.values)
        self._gradients, self._hessians = np.empty((2, 1, len(self.values)))

    @classmethod
    def read_labels(cls, labels: Any, n_rows: int) -> Floats:
        return read_bounds(labels, n_rows)

    def best_start(self) -> Floats:
        """Return the mean logarithm of the bounds that are known."""
        known = np.isfinite(self._bounds)
        shares = known / np.maximum(known.sum(axis=0), 1)
        weights = (shares if self.weights is None else shares * self.weights).ravel()
        if not weights.any():
            raise ValueError(f"every time lies between 0 and inf, so {self.name} cannot learn")
        return np.array([weighted_mean(self._bounds.ravel(), weights)])

    def derivatives(self, scores: Floats, threads: int) -> tuple[Floats, Floats | None]:
        derivatives = self._gradients, self._hessians
        survival_terms.failure_time(
            scores, self._bounds, self.weights, *derivatives, threads, *self._noise
        )
        return derivatives
