"""LightGBM's losses of classes and of probabilities."""

from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from boostcore.common.types import Floats
from boostcore.engine.base.exact_sum import class_shares, over_machines, weighted_mean
from boostcore.engine.grow.pending import PendingGradients
from boostcore.engine.predict import links
from boostcore.objectives.base import Objective, Targets, Task
from boostcore.objectives.kernels import gradients
from boostcore.objectives.losses.softmax import Softmax
from boostcore.objectives.metrics.lightgbm.formulas import LEAST_PROBABILITY, class_codes


class TwoClasses(Objective):
    """The log loss, where a target above 0 is positive and ``sigmoid`` scales the scores.

    The weights of the classes act on the derivatives, and not on the start or the bin edges.

    Attributes
    ----------
    counts : list of (int, int)
        The numbers of negative and of positive rows for each output.
    """

    names: ClassVar = {"binary": "binary_logloss"}
    options: ClassVar[tuple[str, ...]] = ("sigmoid", "is_unbalance", "scale_pos_weight")
    task: ClassVar[Task] = "binary"
    weighs_rows = True

    def __init__(
        self,
        name: str,
        targets: Targets,
        sigmoid: float = 1.0,
        is_unbalance: bool = False,
        scale_pos_weight: float = 1.0,
    ) -> None:
        if is_unbalance and abs(scale_pos_weight - 1) > 1e-6:
            raise ValueError("Cannot set is_unbalance and scale_pos_weight at the same time")
        super().__init__(name, targets)
        self._scale = float(sigmoid)
        self.link = "logistic" if sigmoid == 1 else f"logistic:{self._scale!r}"
        self._columns = self._target_columns()
        is_positive = self._columns > 0
        if self.weights is not None and not self.weights.all():
            is_positive = is_positive[:, self.weights > 0]
        n_rows = over_machines(is_positive.shape[1])
        positives = over_machines(np.count_nonzero(is_positive, axis=1)).tolist()
        self.counts = [(n_rows - count, count) for count in positives]
        self._class_weights = [
            _balance(counts) if is_unbalance else (1.0, scale_pos_weight) for counts in self.counts
        ]
        self._gradients, self._hessians = np.empty((2, *self._columns.shape))

    def best_start(self) -> Floats:
        return _log_odds(self._shares()) / self._scale

    def derivatives(self, scores: Floats, threads: int) -> tuple[Floats, Floats | None]:
        for output, class_weights in enumerate(self._class_weights):
            own = slice(output, output + 1)
            arrays = self._columns[own], self.weights, self._gradients[own], self._hessians[own]
            gradients.two_classes(self._scale, class_weights, scores[own], *arrays, threads)
            if not all(self.counts[output]):  # With one class there is nothing to learn.
                self._gradients[own] = 0.0
        return self._gradients, self._hessians

    def pending_derivatives(self, scores: Floats) -> PendingGradients | None:
        if len(self.counts) > 1 or not all(self.counts[0]):
            return None
        arrays = scores, self._columns, self.weights, self._gradients, self._hessians
        return gradients.pending_two_classes(self._scale, self._class_weights[0], *arrays)

    def response(self, scores: Floats) -> Floats:
        return links.logistic(np.ascontiguousarray(scores), self._scale)

    def _target_columns(self) -> Floats:
        return np.ascontiguousarray(self.values)[None]

    def _shares(self) -> Floats:
        return class_shares((self.values > 0).astype(np.int32), self.weights, 2)[1:]


class OneAgainstRest(TwoClasses):
    """A problem of two classes for each class. The probabilities need not sum to 1."""

    names: ClassVar = {"multiclassova": "multi_logloss"}
    options = ("num_class", *TwoClasses.options)
    task = "multiclass"

    def __init__(self, name: str, targets: Targets, num_class: int, **options: Any) -> None:
        self.n_outputs = num_class
        super().__init__(name, targets, **options)

    def checked_values(self, values: NDArray[Any], subject: str) -> NDArray[Any]:
        return class_codes(values, self.n_outputs)

    def _target_columns(self) -> Floats:
        return np.equal.outer(np.arange(self.n_outputs), self.values).astype(np.float64)

    def _shares(self) -> Floats:
        return class_shares(self.values, self.weights, self.n_outputs)


class SeveralClasses(Softmax):
    """The softmax loss with Friedman's factor K / (K - 1) on the hessians."""

    names: ClassVar = {"multiclass": "multi_logloss"}
    weighs_rows = True

    def __init__(self, name: str, targets: Targets, num_class: int) -> None:
        super().__init__(name, targets, num_class)
        self.hessian_factor = num_class / (num_class - 1)
        self._shares = class_shares(self.values, self.weights, num_class)
        self._settled = np.flatnonzero((self._shares == 0) | (self._shares == 1))

    def checked_values(self, values: NDArray[Any], subject: str) -> NDArray[Any]:
        return class_codes(values, self.n_outputs)

    def best_start(self) -> Floats:
        return gradients.log(np.maximum(self._shares, LEAST_PROBABILITY))

    def derivatives(self, scores: Floats, threads: int) -> tuple[Floats, Floats | None]:
        slopes, hessians = super().derivatives(scores, threads)
        slopes[self._settled] = 0.0  # A class with no rows, or with all, keeps its start.
        return slopes, hessians

    def pending_derivatives(self, scores: Floats) -> PendingGradients | None:
        return None if len(self._settled) else super().pending_derivatives(scores)


class CrossEntropy(Objective):
    """The log loss of targets that are probabilities."""

    names: ClassVar = {"cross_entropy": "cross_entropy"}
    task = "binary"
    link = "logistic"
    weighs_rows = True

    def __init__(self, name: str, targets: Targets) -> None:
        super().__init__(name, targets)
        for value in (self.values.min(), self.values.max()):
            if not 0 <= value <= 1:
                raise ValueError(f"[{name}]: does not tolerate the label {value} outside [0, 1]")
        self._column = np.ascontiguousarray(self.values)
        self._gradients, self._hessians = np.empty((2, 1, len(self.values)))

    def best_start(self) -> Floats:
        return _log_odds(np.array([weighted_mean(self.values, self.weights)]))

    def derivatives(self, scores: Floats, threads: int) -> tuple[Floats, Floats | None]:
        derivatives = self._gradients, self._hessians
        gradients.logistic(scores, self._column, self.weights, *derivatives, threads)
        return derivatives

    def response(self, scores: Floats) -> Floats:
        return links.logistic(np.ascontiguousarray(scores), 1.0)


class Intensity(CrossEntropy):
    """The cross entropy of the chance 1 - exp(-weight * intensity) that an event occurs.

    The prediction is the intensity, log(1 + exp(score)), and a row's weight is its exposure.
    """

    names: ClassVar = {"cross_entropy_lambda": "cross_entropy_lambda"}
    link = "softplus"

    def best_start(self) -> Floats:
        mean = weighted_mean(self.values, self.weights)
        return gradients.log([max(float(_expm1(np.array([mean]))[0]), LEAST_PROBABILITY)])

    def derivatives(self, scores: Floats, threads: int) -> tuple[Floats, Floats | None]:
        if self.weights is None:
            return super().derivatives(scores, threads)
        # The chain rule leads from the score through the exposure times the intensity.
        slope, rest = links.logistic(scores, 1.0), links.logistic(scores, -1.0)
        hazard = np.clip(self.weights * self.response(scores), 1e-100, 300.0)
        odds = _expm1(hazard)
        first = 1 - self.values - self.values / odds
        second = self.values * (1 + odds) / np.square(odds)
        slope *= self.weights
        return first * slope, np.maximum(second * np.square(slope) + first * slope * rest, 0.0)

    def response(self, scores: Floats) -> Floats:
        small = gradients.exp(-np.abs(scores))
        rounded = 1 + small
        # The last term restores the digits that the sum above has lost.
        return np.maximum(scores, 0.0) + gradients.log(rounded) + (small - (rounded - 1)) / rounded


def _balance(counts: tuple[int, int]) -> tuple[float, float]:
    """Return the weights that bring the rarer class up to the other."""
    negatives, positives = counts
    return (max(counts) / negatives, max(counts) / positives) if all(counts) else (1.0, 1.0)


def _log_odds(shares: Floats) -> Floats:
    shares = shares.clip(LEAST_PROBABILITY, 1 - LEAST_PROBABILITY)
    return gradients.log(shares / (1 - shares))


def _expm1(values: Floats) -> Floats:
    """Return exp(x) - 1 for numbers of 0 or more, with the same bits on every machine."""
    return np.where(values < 1e-5, values * (1 + values / 2), gradients.exp(values) - 1)
