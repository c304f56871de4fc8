"""The losses of Friedman's gradient boosting, whose starts and steps are scikit-learn's."""

from typing import ClassVar

import numpy as np
from numpy.typing import NDArray

from boostcore.common.lazy import cached_property
from boostcore.common.types import Floats, Mask
from boostcore.engine.base.exact_sum import class_shares, weighted_mean
from boostcore.engine.base.trees import Trees
from boostcore.engine.leaves.line_search import LineSearch
from boostcore.objectives.base import Objective, Targets, Task
from boostcore.objectives.kernels import gradients, row_losses
from boostcore.objectives.kernels.row_losses import Formula

LEAST_PROBABILITY = 2.0**-52
# Up to this total of whole weights, a percentile can single out any one copy of a row.
WHOLE_WEIGHT_LIMIT = 2.0**48


class FriedmanObjective(Objective):
    """Trees fit its gradients by least squares, and a line search then sets each leaf.

    ``training`` marks the rows to learn from, or is None for all. ``alpha`` is the quantile of the
    losses that have one. ``masses`` holds the weights, or 1 in every row.
    """

    task: ClassVar[Task] = "regression"
    link = "identity"
    refits_leaves = True
    formula: ClassVar[Formula]
    gradient_formula: ClassVar[Formula]

    def __init__(
        self, name: str, targets: Targets, training: Mask | None, threads: int, alpha: float
    ) -> None:
        super().__init__(name, targets)
        n_rows = len(self.values)
        if targets.classes is not None and len(targets.classes) > 2:
            self.n_outputs = len(targets.classes)
        self.masses = np.ones(n_rows) if self.weights is None else self.weights
        self.training, self._threads, self._parameter = training, threads, alpha
        # scikit-learn converts the quantile to a percentage, whose rounding can decide the rank.
        self._share = 100 * alpha / 100
        self._search = LineSearch(n_rows, threads)
        self._gradients, self._scratch = np.empty((self.n_outputs, n_rows)), np.empty(n_rows)

    def derivatives(self, scores: Floats, threads: int) -> tuple[Floats, Floats | None]:
        self._differentiate(scores)
        return self._gradients, self.weights

    def row_losses(self, scores: Floats, weights: Floats | None = None) -> Floats:
        """Return each row's loss, times any ``weights``. The next call overwrites the array."""
        return self._evaluate(self.formula, scores, weights, self._scratch)

    def refit(
        self,
        trees: Trees,
        leaves: NDArray[np.int32],
        scores: Floats,
        active: Mask | None,
        learning_rate: float,
        threads: int,
    ) -> None:
        self.search_leaves(trees, leaves, scores, active, learning_rate, moved=None)

    def search_leaves(
        self,
        trees: Trees,
        leaves: NDArray[np.int32],
        scores: Floats,
        active: Mask | None,
        learning_rate: float,
        moved: Floats | None,
    ) -> None:
        """Do as `refit` does, and add the new values to any ``moved``, which may be the scores."""
        starts = trees.starts.tolist()
        for output in range(self.n_outputs):
            self._search.assign(leaves[output], starts[output + 1] - starts[output], active)
            steps = self._steps(output, scores, leaves)
            sums = self._scratch if moved is None else moved[output]
            self._search.take_steps(trees, output, steps, learning_rate, sums)

    def _differentiate(self, scores: Floats) -> None:
        self._evaluate(self.gradient_formula, scores, self.weights, self._gradients)

    def _steps(self, output: int, scores: Floats, leaves: NDArray[np.int32]) -> Floats:
        """Return the best step in each node of one output's tree, whose rows are assigned."""
        return self._newton_steps(output, self.masses)

    def _newton_steps(self, output: int, hessians: Floats) -> Floats:
        slopes, curvatures = self._search.sums(self._gradients[output]), self._search.sums(hessians)
        with np.errstate(over="ignore"):  # A step that overflows is refused where it is taken.
            return np.divide(-slopes, curvatures, out=np.zeros(len(slopes)), where=curvatures > 0)

    def _evaluate(
        self, formula: Formula, scores: Floats, weights: Floats | None, results: Floats
    ) -> Floats:
        row_losses.evaluate(
            formula, self._parameter, scores, self.values, weights, results, self._threads
        )
        return results

    def _training_weights(self) -> Floats | None:
        return self.weights if self.training is None else self.masses * self.training


class LeastSquares(FriedmanObjective):
    """A leaf takes the mean of its residuals."""

    names: ClassVar = {"squared_error": "rmse"}
    formula = Formula.SQUARED_ERROR

    def best_start(self) -> Floats:
        try:
            return np.array([weighted_mean(self.values, self._training_weights())])
        except OverflowError:
            raise ValueError("y times its weights is too large for float64; scale down") from None

    def _differentiate(self, scores: Floats) -> None:
        gradients.squared_error(scores, self.values, self.weights, self._gradients, self._threads)


class Pinball(FriedmanObjective):
    """The loss of a quantile. A leaf takes that quantile of its residuals."""

    names: ClassVar = {"quantile": "quantile"}
    formula = Formula.PINBALL_LOSS
    gradient_formula = Formula.PINBALL_GRADIENT

    @cached_property
    def _quantile(self) -> float:
        return self._share

    def best_start(self) -> Floats:
        self._search.assign(None, 1, self.training)
        total = float(self._search.sums(self.masses)[0])
        weights = self._training_weights()
        if weights is not None and (total > WHOLE_WEIGHT_LIMIT or (weights % 1).any()):
            return self._search.percentiles(self.values, weights, self._quantile)
        # Whole weights stand for copies of rows, between which scikit-learn would interpolate.
        return self._interpolated(self.values, np.array([total]))

    def _interpolated(self, values: Floats, counts: Floats) -> Floats:
        """Return each leaf's quantile as NumPy interpolates it, given its number of copies."""
        fractions, ranks = np.modf((counts - 1) * self._quantile)
        lower, upper = (
            self._search.percentiles(values, self.weights, np.minimum((places + 0.5) / counts, 1.0))
            for places in (ranks, ranks + 1)
        )
        quantiles: Floats = lower + (upper - lower) * fractions
        return quantiles

    def _steps(self, output: int, scores: Floats, leaves: NDArray[np.int32]) -> Floats:
        residuals = self._evaluate(Formula.RESIDUAL, scores, None, self._scratch)
        return self._search.percentiles(residuals, self.weights, self._quantile)


class LeastAbsoluteDeviation(Pinball):
    """A leaf takes the median of its residuals."""

    names: ClassVar = {"absolute_error": "mae"}
    formula = Formula.ABSOLUTE_ERROR
    gradient_formula = Formula.ABSOLUTE_GRADIENT
    _quantile = 0.5


class AdaptiveHuber(LeastAbsoluteDeviation):
    """Squared up to a residual that each round sets anew, and linear beyond it.

    A leaf takes the median of its residuals, plus the mean of their clipped deviations from it.
    """

    names: ClassVar = {"huber": "mae"}
    formula = Formula.HUBER_LOSS
    gradient_formula = Formula.HUBER_GRADIENT

    def _differentiate(self, scores: Floats) -> None:
        errors = self._evaluate(Formula.ABSOLUTE_ERROR, scores, None, self._scratch)
        self._search.assign(None, 1, self.training)
        self._parameter = self._search.percentiles(errors, self.weights, self._share)[0]
        super()._differentiate(scores)

    def _steps(self, output: int, scores: Floats, leaves: NDArray[np.int32]) -> Floats:
        medians = super()._steps(output, scores, leaves)
        # The clipped deviations are the gradients of the residuals, with the medians as scores.
        arrays = medians.take(leaves), self._scratch, self.weights, self._gradients
        row_losses.evaluate(self.gradient_formula, self._parameter, *arrays, self._threads)
        return medians + self._newton_steps(output, self.masses)


class ClassObjective(FriedmanObjective):
    """A loss of classes. It starts from their shares, and a leaf takes one Newton step."""

    task: ClassVar[Task] = "binary"

    @cached_property
    def _hessians(self) -> Floats:
        return np.empty_like(self._gradients)

    @cached_property
    def _codes(self) -> NDArray[np.int32]:
        return self.values.astype(np.int32)

    def best_start(self) -> Floats:
        n_classes = max(self.n_outputs, 2)
        return self.to_start(class_shares(self._codes, self._training_weights(), n_classes))

    def to_start(self, base_score: Floats) -> Floats:
        """Turn a probability for each class into log odds, or into logits that sum to 0."""
        shares = base_score.clip(LEAST_PROBABILITY, 1 - LEAST_PROBABILITY)
        if self.n_outputs == 1:
            return gradients.log(shares[1:] / (1 - shares[1:]))
        logits = gradients.log(shares)
        return logits - logits.cumsum()[-1] / self.n_outputs

    def _steps(self, output: int, scores: Floats, leaves: NDArray[np.int32]) -> Floats:
        return self._newton_steps(output, self._hessians[output])


class Binomial(ClassObjective):
    """The log loss of two classes, reported as the deviance, which is twice that."""

    names: ClassVar = {"log_loss": "logloss"}
    link = "logistic"
    formula = Formula.BINOMIAL_DEVIANCE

    def _differentiate(self, scores: Floats) -> None:
        derivatives = self._gradients, self._hessians
        gradients.logistic(scores, self.values, self.weights, *derivatives, self._threads)


class Exponential(ClassObjective):
    """AdaBoost's loss, whose score is half the log odds. It is its own second derivative."""

    names: ClassVar = {"exponential": "logloss"}
    link = "half_logit"
    formula = Formula.EXPONENTIAL_LOSS
    gradient_formula = Formula.EXPONENTIAL_GRADIENT

    def to_start(self, base_score: Floats) -> Floats:
        return super().to_start(base_score) / 2

    def _differentiate(self, scores: Floats) -> None:
        super()._differentiate(scores)
        np.abs(self._gradients, out=self._hessians)


class Multinomial(ClassObjective):
    """The log loss of three or more classes."""

    names: ClassVar = {"log_loss": "mlogloss"}
    task = "multiclass"
    link = "softmax"
    formula = Formula.MULTINOMIAL_LOSS

    def _differentiate(self, scores: Floats) -> None:
        derivatives = self._gradients, self._hessians
        gradients.softmax(scores, self._codes, self.weights, *derivatives, self._threads)

    def _steps(self, output: int, scores: Floats, leaves: NDArray[np.int32]) -> Floats:
        # The factor is Friedman's (K - 1) / K, times 2 since the kernel doubles the hessians.
        return super()._steps(output, scores, leaves) * (2 * (self.n_outputs - 1) / self.n_outputs)


def _by_name(*losses: type[FriedmanObjective]) -> dict[str, type[FriedmanObjective]]:
    return {name: loss for loss in losses for name in loss.names}


REGRESSION_LOSSES = _by_name(LeastSquares, LeastAbsoluteDeviation, AdaptiveHuber, Pinball)
BINARY_LOSSES = _by_name(Binomial, Exponential)
