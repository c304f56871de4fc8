"""The pinball loss and the absolute error.

Neither has any curvature. A tree is fitted to the gradients by least squares, and each leaf then
takes the exact minimiser: a weighted percentile of its rows' residuals.
"""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from typing import ClassVar

import numpy as np
from numpy.typing import NDArray

from boostcore.common.types import Floats
from boostcore.engine.base.trees import Trees
from boostcore.engine.leaves.line_search import LineSearch
from boostcore.objectives.base import Targets
from boostcore.objectives.kernels import gradients
from boostcore.objectives.losses.columnwise import Columnwise

LEAST_ERROR_SHARE = 0.2  # of the median error; below it, a linear model's loss is a parabola


class Quantiles(Columnwise):
    """One output for each quantile of y, or for each column of y at one quantile."""

    names: ClassVar = {"reg:quantileerror": "quantile"}
    options: ClassVar[tuple[str, ...]] = ("quantile_alpha",)
    task = "regression"
    refits_leaves = True

    def __init__(self, name: str, targets: Targets, quantile_alpha: Sequence[float] | None) -> None:
        super().__init__(name, targets)
        if quantile_alpha is None:
            raise ValueError(f"{name} needs quantile_alpha, such as 0.5 or [0.05, 0.5, 0.95]")
        if any(first >= second for first, second in pairwise(quantile_alpha)):
            raise ValueError(
                f"quantile_alpha is {list(quantile_alpha)}; list distinct quantiles in ascending "
                "order, which is the order of the predictions"
            )
        if len(quantile_alpha) > 1 and len(self.columns) > 1:
            raise ValueError(f"{name} takes several quantiles or several columns of y, not both")
        self._problems = [(column, share) for column in self.columns for share in quantile_alpha]
        self.n_outputs = len(self._problems)
        # Sorting never raises a row's total loss, and leaves the raw scores a sum of trees.
        self.link = "sorted" if len(quantile_alpha) > 1 else "identity"
        self._search: LineSearch | None = None

    def best_start(self) -> Floats:
        return np.array([self._percentile(*problem) for problem in self._problems])

    def derivatives(self, scores: Floats, threads: int) -> tuple[Floats, Floats | None]:
        for output, (column, share) in enumerate(self._problems):
            own = slice(output, output + 1)
            gradients.pinball(
                share, scores[own], column, self.weights, self._gradients[own], threads
            )
        return self._gradients, self.weights

    def row_losses(self, scores: Floats) -> Floats:
        errors, shares = self.columns - scores, np.array([[share] for _, share in self._problems])
        return np.maximum(shares * errors, (shares - 1) * errors).sum(axis=0)

    def refit(
        self,
        trees: Trees,
        leaves: NDArray[np.int32],
        scores: Floats,
        active: NDArray[np.bool_] | None,
        learning_rate: float,
        threads: int,
    ) -> None:
        search, residuals = self._line_search(threads), self._hessians[0]
        for tree in range(len(trees)):
            first, last = trees.starts[tree : tree + 2].tolist()
            search.assign(leaves[tree], last - first, active)
            single = replace(trees, values=np.empty((len(trees.nodes), 1)))
            for place in range(trees.leaf_width):
                output = trees.outputs[tree] + place
                column, share = self._problems[output]
                with np.errstate(over="ignore"):
                    np.subtract(column, scores[output], out=residuals)
                steps = self._leaf_steps(search, residuals, share, leaves[tree], active, threads)
                search.take_steps(single, tree, steps, learning_rate, residuals)
                trees.values[first:last, place] = single.values[first:last, 0]

    def response(self, scores: Floats) -> Floats:
        return np.sort(scores, axis=1) if self.link == "sorted" else scores

    def _leaf_steps(
        self,
        search: LineSearch,
        residuals: Floats,
        share: float,
        leaves: NDArray[np.int32],
        active: NDArray[np.bool_] | None,
        threads: int,
    ) -> Floats:
        """Return each node's best step. The search has these leaves and active rows assigned."""
        return search.percentiles(residuals, self.weights, share)

    def _line_search(self, threads: int) -> LineSearch:
        self._search = self._search or LineSearch(len(self.values), threads)
        return self._search


class AbsoluteError(Quantiles):
    """Twice the pinball loss of the median.

    The sign of a small error is mostly noise, and splits would chase it. So the gradients are those
    of Huber's loss, which is a parabola up to the median error. No outlier can widen that.
    """

    names: ClassVar = {"reg:absoluteerror": "mae"}
    options = ()

    def __init__(self, name: str, targets: Targets) -> None:
        super().__init__(name, targets, (0.5,))

    def row_losses(self, scores: Floats) -> Floats:
        return np.abs(self.columns - scores).sum(axis=0)

    def derivatives(self, scores: Floats, threads: int) -> tuple[Floats, Floats | None]:
        search, errors = self._line_search(threads), self._hessians[0]
        search.assign(None, 1)
        for output, column in enumerate(self.columns):
            own = slice(output, output + 1)
            with np.errstate(over="ignore"):
                np.abs(np.subtract(column, scores[output], out=errors), out=errors)
            width = search.percentiles(errors, self.weights, 0.5)[0]
            gradients.rounded_sign(
                width, scores[own], column, self.weights, self._gradients[own], threads
            )
        return self._gradients, self.weights


class ReweightedQuantiles(Quantiles):
    """Either loss for a linear model, which has no leaves to refit and so needs a curvature.

    Each round takes the parabola that touches a row's loss at its error and lies above it, as in
    Hunter and Lange, "Quantile regression via an MM algorithm", 2000. Steps of a fixed size would
    circle the best coefficients for ever.
    """

    names: ClassVar = Quantiles.names | AbsoluteError.names
    refits_leaves = False

    def __init__(
        self, name: str, targets: Targets, quantile_alpha: Sequence[float] | None = (0.5,)
    ) -> None:
        super().__init__(name, targets, quantile_alpha)

    def derivatives(self, scores: Floats, threads: int) -> tuple[Floats, Floats | None]:
        factors = (2.0 if self.name in AbsoluteError.names else 1.0) * (
            1.0 if self.weights is None else self.weights
        )
        for output, (column, share) in enumerate(self._problems):
            sizes = np.abs(errors := scores[output] - column)
            # A row that is fitted exactly would have an infinite curvature, and hold the rest back.
            typical = self._percentile(sizes, 0.5) or float(self._means(sizes[None])[0]) or 1.0
            curvatures = 0.5 / np.maximum(sizes, LEAST_ERROR_SHARE * typical)
            self._gradients[output] = factors * (errors * curvatures + 0.5 - share)
            self._hessians[output] = factors * curvatures
        return self._gradients, self._hessians
