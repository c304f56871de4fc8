"""LightGBM's losses of rankings. A row's weight multiplies its own derivatives."""

from collections.abc import Sequence
from typing import ClassVar

import numpy as np
from numpy.typing import NDArray

from boostcore.common.types import Floats
from boostcore.objectives.base import Objective, Targets
from boostcore.objectives.kernels import lambdarank
from boostcore.objectives.kernels.lambdarank import Measure
from boostcore.objectives.metrics.lightgbm.rankings import gains_of_grades
from boostcore.objectives.metrics.ranking import discounted_gain, discounts_for

POSITION_GUARD = 0.001  # LightGBM's, on the hessian of a position's bias
LARGEST_GRADE = 900  # beyond it, a query's sum of 2**grade could overflow


class Ranking(Objective):
    """What the losses of rankings share."""

    task = "ranking"
    link = "identity"
    weighs_rows = True

    def __init__(self, name: str, targets: Targets) -> None:
        if targets.queries is None:
            raise ValueError("Ranking tasks require query information: pass group")
        super().__init__(name, targets)
        self._queries = targets.queries
        self._gradients, self._hessians = np.empty((2, 1, len(self.values)))

    def best_start(self) -> Floats:
        return np.zeros(1)


class PairwiseGain(Ranking):
    """LambdaMART for NDCG. With ``positions`` it also learns what each position adds to a score.

    Those biases take a Newton step with each call of `derivatives`, and are no part of the model.
    """

    names: ClassVar = {"lambdarank": "ndcg"}
    options = (
        "sigmoid",
        "label_gain",
        "lambdarank_truncation_level",
        "lambdarank_norm",
        "lambdarank_position_bias_regularization",
        "learning_rate",
        "positions",
    )

    def __init__(
        self,
        name: str,
        targets: Targets,
        sigmoid: float = 1.0,
        label_gain: Sequence[float] | None = None,
        lambdarank_truncation_level: int = 30,
        lambdarank_norm: bool = True,
        lambdarank_position_bias_regularization: float = 0.0,
        learning_rate: float = 0.1,
        positions: NDArray[np.integer] | None = None,
    ) -> None:
        super().__init__(name, targets)
        queries, gains = self._queries, gains_of_grades(self.values, label_gain)
        self._depth = min(lambdarank_truncation_level, len(gains))
        best = discounted_gain(queries, gains, gains, self._depth)[queries.numbers]
        self._gains = np.divide(gains, best, out=np.zeros_like(gains), where=best > 0)
        self._discounts, self._query_weights = discounts_for(queries), np.ones(len(queries))
        self._scale, self._normalises = sigmoid, lambdarank_norm
        self._places = None
        if positions is not None:
            if np.shape(positions) != gains.shape:
                raise ValueError(
                    f"Positions size ({np.size(positions)}) doesn't match data size ({len(gains)})"
                )
            self._places = np.unique(positions, return_inverse=True)[1]
            self._penalties = lambdarank_position_bias_regularization * np.bincount(self._places)
            self._biases, self._rate = np.zeros(len(self._penalties)), learning_rate

    def derivatives(self, scores: Floats, threads: int) -> tuple[Floats, Floats | None]:
        places = self._places
        lambdarank.derivatives(
            self._queries,
            scores if places is None else scores + self._biases[places],
            self._gains,
            self._query_weights,
            self._discounts,
            self._gradients,
            self._hessians,
            threads,
            measure=Measure.NDCG,
            n_pairs=self._depth,
            samples=False,
            scales_by_total=self._normalises,
            scales_by_gap=self._normalises,
            logit_scale=self._scale,
            hessian_factor=1.0,
            row_weights=self.weights,
        )
        if places is not None:
            slopes = np.bincount(places, self._gradients[0]) + self._penalties * self._biases
            curvatures = np.bincount(places, self._hessians[0]) + self._penalties
            self._biases -= self._rate * slopes / (curvatures + POSITION_GUARD)
        return self._gradients, self._hessians


class ListwiseGain(Ranking):
    """XE-NDCG: the cross entropy between a query's softmax and its rows' shares of its gain."""

    names: ClassVar = {"rank_xendcg": "ndcg"}
    options = ("objective_seed",)

    def __init__(self, name: str, targets: Targets, objective_seed: int = 5) -> None:
        super().__init__(name, targets)
        for grade in (self.values.min(), self.values.max()):
            if not 0 <= grade <= LARGEST_GRADE:
                raise ValueError(f"Label should be from 0 to {LARGEST_GRADE} (met {grade:g})")
        self._gains = np.ldexp(1.0, self.values.astype(np.int32))
        self._streams = np.arange(len(self._queries), dtype=np.uint64)
        self._streams += np.uint64(objective_seed % 2**32)

    def derivatives(self, scores: Floats, threads: int) -> tuple[Floats, Floats | None]:
        derivatives = self._gradients, self._hessians
        rows = scores, self._gains, self.weights
        lambdarank.listwise(self._queries, *rows, self._streams, *derivatives, threads)
        return derivatives
