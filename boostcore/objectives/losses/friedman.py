"""The losses of first-order boosting: where to start, which way to go, and how far in each leaf."""

import math
from abc import ABC, abstractmethod
from typing import ClassVar

import numpy as np
from numpy.typing import NDArray

from boostcore.common.lazy import cached_property
from boostcore.common.types import Floats
from boostcore.engine.base.exact_sum import class_shares, weighted_mean
from boostcore.engine.leaves.line_search import LineSearch
from boostcore.objectives.base import Targets
from boostcore.objectives.kernels import gradients, row_losses
from boostcore.objectives.kernels.row_losses import Formula

LEAST_PROBABILITY = 2.0**-52
WHOLE_WEIGHT_LIMIT = 2.0**48  # up to this total, a share can name any one copy of a row


class Loss(ABC):
    """A loss on one table. It owns the arrays that it returns, and overwrites them.

    Parameters
    ----------
    targets : Targets
    training : ndarray of bool, or None
        The rows to learn from; None is all.
    threads : int
    alpha : float
        The quantile, for the losses that have one.

    Attributes
    ----------
    search : LineSearch
        Any method but `steps` may assign it anew.
    """

    name: ClassVar[str]
    link: ClassVar[str] = "identity"
    formula: ClassVar[Formula]
    gradient_formula: ClassVar[Formula]
    n_outputs = 1

    def __init__(
        self, targets: Targets, training: NDArray[np.bool_] | None, threads: int, alpha: float
    ) -> None:
        self.values = targets.values.astype(np.float64, copy=False)
        self.weights, self.classes = targets.weights, targets.classes
        self.search = LineSearch(len(self.values), threads)
        self.training, self._threads = training, threads
        self._parameter = alpha
        # scikit-learn goes through percent, and that rounding decides between two ranks.
        self._share = 100 * alpha / 100
        self._gradients = np.empty((self.n_outputs, len(self.values)))
        self._scratch = np.empty(len(self.values))

    @cached_property
    def masses(self) -> Floats:
        """The weights, or 1 in every row."""
        return np.ones(len(self.values)) if self.weights is None else self.weights

    @abstractmethod
    def best_start(self) -> Floats:
        """Return each output's score before the first tree."""

    def gradients(self, scores: Floats) -> Floats:
        """Begin a round: return the weighted gradients at scores of shape (outputs, rows)."""
        self._evaluate(self.gradient_formula, scores, self.weights, self._gradients)
        return self._gradients

    @abstractmethod
    def steps(self, output: int, scores: Floats, leaves: NDArray[np.int32]) -> Floats:
        """Return the best step in each node of one output's tree, to which `search` is assigned."""

    def terms(self, scores: Floats) -> Floats:
        """Return each row's weighted loss."""
        return self._evaluate(self.formula, scores, self.weights, self._scratch)

    def to_scores(self, responses: Floats) -> Floats:
        """Apply the link to predictions, or to class probabilities, given row by row."""
        return responses

    def _evaluate(
        self, formula: Formula, scores: Floats, weights: Floats | None, results: Floats
    ) -> Floats:
        row_losses.evaluate(
            formula, self._parameter, scores, self.values, weights, results, self._threads
        )
        return results

    def _training_weights(self) -> Floats | None:
        return self.weights if self.training is None else self.masses * self.training

    def _newton_steps(self, output: int, hessians: Floats) -> Floats:
        return _ratios(-self.search.sums(self._gradients[output]), self.search.sums(hessians))


class SquaredError(Loss):
    """A leaf takes the mean of its residuals."""

    name = "squared_error"
    formula = Formula.SQUARED_ERROR

    def best_start(self) -> Floats:
        try:
            return np.array([weighted_mean(self.values, self._training_weights())])
        except OverflowError:
            raise ValueError("y times its weights is too large for float64; scale down") from None

    def gradients(self, scores: Floats) -> Floats:
        gradients.squared_error(scores, self.values, self.weights, self._gradients, self._threads)
        return self._gradients

    def steps(self, output: int, scores: Floats, leaves: NDArray[np.int32]) -> Floats:
        return self._newton_steps(output, self.masses)


class Quantile(Loss):
    """The pinball loss. A leaf takes a percentile of its residuals."""

    name = "quantile"
    formula = Formula.PINBALL_LOSS
    gradient_formula = Formula.PINBALL_GRADIENT

    @property
    def _quantile(self) -> float:
        return self._share

    def best_start(self) -> Floats:
        self.search.assign(None, 1, self.training)
        total = float(self.search.sums(self.masses)[0])
        weights = self._training_weights()
        if weights is not None and (total > WHOLE_WEIGHT_LIMIT or (weights % 1).any()):
            return self.search.percentiles(self.values, weights, self._quantile)
        # Whole weights stand for copies, between which scikit-learn would interpolate.
        fraction, rank = math.modf((total - 1) * self._quantile)
        lower, upper = (
            self.search.percentiles(self.values, self.weights, min((place + 0.5) / total, 1.0))
            for place in (rank, rank + 1)
        )
        return lower + (upper - lower) * fraction

    def steps(self, output: int, scores: Floats, leaves: NDArray[np.int32]) -> Floats:
        residuals = self._evaluate(Formula.RESIDUAL, scores, None, self._scratch)
        return self.search.percentiles(residuals, self.weights, self._quantile)


class AbsoluteError(Quantile):
    """A leaf takes the median of its residuals."""

    name = "absolute_error"
    formula = Formula.ABSOLUTE_ERROR
    gradient_formula = Formula.ABSOLUTE_GRADIENT

    @property
    def _quantile(self) -> float:
        return 0.5


class Huber(AbsoluteError):
    """Squared up to a residual that each round sets anew, and linear beyond it.

    A leaf takes the median of its residuals, plus the mean of their clipped deviations from it.
    """

    name = "huber"
    formula = Formula.HUBER_LOSS
    gradient_formula = Formula.HUBER_GRADIENT

    def gradients(self, scores: Floats) -> Floats:
        errors = self._evaluate(Formula.ABSOLUTE_ERROR, scores, None, self._scratch)
        self.search.assign(None, 1, self.training)
        self._parameter = self.search.percentiles(errors, self.weights, self._share)[0]
        return super().gradients(scores)

    def steps(self, output: int, scores: Floats, leaves: NDArray[np.int32]) -> Floats:
        medians = super().steps(output, scores, leaves)
        # The median's shortfall is the mean gradient of the residuals about it.
        centres, residuals = medians.take(leaves)[None], self._scratch
        row_losses.evaluate(
            self.gradient_formula,
            self._parameter,
            centres,
            residuals,
            self.weights,
            self._gradients,
            self._threads,
        )
        return medians + self._newton_steps(output, self.masses)


class ClassLoss(Loss):
    """A loss of classes. It starts from their shares, and a leaf takes one Newton step."""

    @cached_property
    def _hessians(self) -> Floats:
        return np.empty_like(self._gradients)

    @cached_property
    def _codes(self) -> NDArray[np.int32]:
        return self.values.astype(np.int32)

    def best_start(self) -> Floats:
        shares = class_shares(self._codes, self._training_weights(), max(self.n_outputs, 2))
        return self.to_scores(shares[None])[0]

    def steps(self, output: int, scores: Floats, leaves: NDArray[np.int32]) -> Floats:
        return self._newton_steps(output, self._hessians[output])


class Binomial(ClassLoss):
    """The log loss of two classes, reported as the deviance, which is twice that."""

    name = "log_loss"
    link = "logistic"
    formula = Formula.BINOMIAL_DEVIANCE

    def gradients(self, scores: Floats) -> Floats:
        derivatives = self._gradients, self._hessians
        gradients.logistic(scores, self.values, self.weights, *derivatives, self._threads)
        return self._gradients

    def to_scores(self, responses: Floats) -> Floats:
        return _log_odds(responses)


class Exponential(ClassLoss):
    """AdaBoost's loss, whose score is half the log odds. It is its own second derivative."""

    name = "exponential"
    link = "half_logit"
    formula = Formula.EXPONENTIAL_LOSS
    gradient_formula = Formula.EXPONENTIAL_GRADIENT

    def gradients(self, scores: Floats) -> Floats:
        np.abs(super().gradients(scores), out=self._hessians)
        return self._gradients

    def to_scores(self, responses: Floats) -> Floats:
        return _log_odds(responses) / 2


class Multinomial(ClassLoss):
    """The log loss of three or more classes."""

    name = "log_loss"
    link = "softmax"
    formula = Formula.MULTINOMIAL_LOSS

    def __init__(
        self, targets: Targets, training: NDArray[np.bool_] | None, threads: int, alpha: float
    ) -> None:
        assert targets.classes is not None
        self.n_outputs = len(targets.classes)
        super().__init__(targets, training, threads, alpha)

    def gradients(self, scores: Floats) -> Floats:
        derivatives = self._gradients, self._hessians
        gradients.softmax(scores, self._codes, self.weights, *derivatives, self._threads)
        return self._gradients

    def steps(self, output: int, scores: Floats, leaves: NDArray[np.int32]) -> Floats:
        # Friedman's (K - 1) / K, and a 2 that undoes the kernel's doubling of the hessians.
        return super().steps(output, scores, leaves) * (2 * (self.n_outputs - 1) / self.n_outputs)

    def to_scores(self, responses: Floats) -> Floats:
        logarithms = gradients.log(_clipped(responses))
        return logarithms - np.cumsum(logarithms, axis=1)[:, -1:] / self.n_outputs


REGRESSION_LOSSES = {loss.name: loss for loss in (SquaredError, AbsoluteError, Huber, Quantile)}
CLASS_LOSSES = {loss.name: loss for loss in (Binomial, Exponential)}


def choose_loss(name: str, targets: Targets) -> type[Loss]:
    """Return the class that a loss's name stands for with these targets."""
    if targets.classes is None:
        return REGRESSION_LOSSES[name]
    if len(targets.classes) == 2:
        return CLASS_LOSSES[name]
    if name != Multinomial.name:
        raise ValueError(
            f"loss={name!r} is only suitable for a binary classification problem, but y has "
            f"{len(targets.classes)} classes. Use loss='log_loss'."
        )
    return Multinomial


def _ratios(numerators: Floats, denominators: Floats) -> Floats:
    # A step that overflows is refused where it is taken.
    with np.errstate(over="ignore"):
        zeros = np.zeros(len(numerators))
        return np.divide(numerators, denominators, out=zeros, where=denominators > 0)


def _clipped(probabilities: Floats) -> Floats:
    return probabilities.clip(LEAST_PROBABILITY, 1 - LEAST_PROBABILITY)


def _log_odds(probabilities: Floats) -> Floats:
    second = _clipped(probabilities[:, 1:])
    return gradients.log(second / (1 - second))
