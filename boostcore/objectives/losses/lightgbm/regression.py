"""LightGBM's losses of numbers. Each holds only what differs from the loss that it derives from."""

from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from boostcore.common.types import Floats, Mask
from boostcore.engine.leaves.line_search import LineSearch
from boostcore.objectives.base import Objective, Targets
from boostcore.objectives.kernels import gradients, row_losses
from boostcore.objectives.kernels.gradients import Loss
from boostcore.objectives.kernels.row_losses import Formula
from boostcore.objectives.losses.columnwise import Columnwise
from boostcore.objectives.losses.lightgbm.percentiles import interpolated_percentiles
from boostcore.objectives.losses.log_link import Deviance
from boostcore.objectives.losses.quantiles import Quantiles
from boostcore.objectives.losses.squared_error import SquaredError


class MayFitRoots(Columnwise):
    """A loss that can be fitted to the signed square roots of the targets."""

    weighs_rows = True
    row_losses = Objective.row_losses  # not the formulas that its subclasses would inherit

    def _fit_roots(self) -> None:
        self.columns = np.copysign(np.sqrt(np.abs(self.columns)), self.columns)
        self.link = "signed_square"

    def response(self, scores: Floats) -> Floats:
        return scores * np.abs(scores) if self.link == "signed_square" else scores


class Mean(MayFitRoots, SquaredError):
    """Half the squared error."""

    names: ClassVar = {"regression": "l2"}
    options: ClassVar[tuple[str, ...]] = ("reg_sqrt",)

    def __init__(self, name: str, targets: Targets, reg_sqrt: bool = False) -> None:
        super().__init__(name, targets)
        if reg_sqrt:
            self._fit_roots()


class ClippedError(Mean):
    """Huber's loss, whose gradient is the error up to ``alpha``. Every hessian is taken as 1."""

    names: ClassVar = {"huber": "huber"}
    options = ("alpha",)

    def __init__(self, name: str, targets: Targets, alpha: float = 0.9) -> None:
        super().__init__(name, targets)
        self._limit = alpha

    def derivatives(self, scores: Floats, threads: int) -> tuple[Floats, Floats | None]:
        arrays = scores, self.columns, self.weights, self._gradients
        row_losses.evaluate(Formula.HUBER_GRADIENT, self._limit, *arrays, threads)
        return self._gradients, self.weights

    def gain_unit(self) -> float:
        return min(super().gain_unit(), self._limit**2)


class Fair(Mean):
    """The loss whose gradient rises smoothly with the error, towards ``fair_c``."""

    names: ClassVar = {"fair": "fair"}
    options = ("reg_sqrt", "fair_c")

    def __init__(
        self, name: str, targets: Targets, reg_sqrt: bool = False, fair_c: float = 1.0
    ) -> None:
        super().__init__(name, targets, reg_sqrt)
        self._limit = fair_c

    def derivatives(self, scores: Floats, threads: int) -> tuple[Floats, Floats | None]:
        return self._kernel_derivatives(Loss.FAIR, self._limit, scores, threads)


class InterpolatedQuantile(MayFitRoots, Quantiles):
    """The pinball loss, whose start and leaf values lie between two neighbouring rows."""

    names: ClassVar = {"quantile": "quantile"}
    options: ClassVar[tuple[str, ...]] = ("reg_sqrt", "alpha")

    def __init__(
        self, name: str, targets: Targets, reg_sqrt: bool = False, alpha: float = 0.9
    ) -> None:
        # LightGBM keeps the quantile in float32, whose rounding can decide which row is chosen.
        self._share = float(np.float32(alpha))
        if not 0 < self._share < 1:
            raise ValueError(f"alpha is {alpha}, but {name} needs a number between 0 and 1")
        super().__init__(name, targets, (self._share,))
        if reg_sqrt:
            self._fit_roots()
            self._problems = [(self.columns[0], self._share)]
        self._masses = self.weights  # what a row counts for in gradients and percentiles
        self._is_rounded = self._share != alpha

    @property
    def stalling_targets(self) -> Floats | None:
        # LightGBM's gains have no noise if float32 holds the quantile, as it does the median.
        return self.columns[0] if self._is_rounded else None

    def best_start(self) -> Floats:
        column, search = self.columns[0], LineSearch(len(self.values), 1)
        search.assign(None, 1)
        start = self._leaf_steps(search, column, self._share, None, None, 1)
        # A start that misses a target only by the rounding of the quantile is meant to hit it, and
        # the side on which it lies decides the gradients of all rows with that target.
        nearest = column[np.abs(column - start).argmin(keepdims=True)]
        return nearest if np.isclose(start, nearest, rtol=2.0**-24, atol=0) else start

    def derivatives(self, scores: Floats, threads: int) -> tuple[Floats, Floats | None]:
        arrays = scores, self.columns, self.weights, self._gradients
        gradients.pinball_from_above(self._share, *arrays, threads)
        return self._gradients, self.weights

    def _leaf_steps(
        self,
        search: LineSearch,
        residuals: Floats,
        share: float,
        leaves: NDArray[np.int32] | None,
        active: Mask | None,
        threads: int,
    ) -> Floats:
        rows = residuals, self._masses, leaves, active
        return interpolated_percentiles(search, *rows, share, threads)


class Median(InterpolatedQuantile):
    """The absolute error, whose gradient is the sign of the error."""

    names: ClassVar = {"regression_l1": "l1"}
    options = ("reg_sqrt",)

    def __init__(self, name: str, targets: Targets, reg_sqrt: bool = False) -> None:
        super().__init__(name, targets, reg_sqrt, 0.5)

    def derivatives(self, scores: Floats, threads: int) -> tuple[Floats, Floats | None]:
        gradients.rounded_sign(0.0, scores, self.columns, self._masses, self._gradients, threads)
        return self._gradients, self.weights


class RelativeError(Median):
    """The absolute error over the size of the target, which counts as at least 1."""

    names: ClassVar = {"mape": "mape"}

    def __init__(self, name: str, targets: Targets, reg_sqrt: bool = False) -> None:
        super().__init__(name, targets, reg_sqrt)
        self._factors = 1 / np.maximum(np.abs(self.columns[0]), 1.0)
        self._masses = self._factors if self.weights is None else self._factors * self.weights

    def gain_unit(self) -> float:
        return self._percentile(self._factors, 0.5) ** 2


class Amounts(Deviance):
    """A deviance with plain Newton steps. Only the training targets need to be 0 or more."""

    weighs_rows = True

    def __init__(self, name: str, targets: Targets) -> None:
        super().__init__(name, targets)
        if (least := self.values.min()) < 0:
            raise ValueError(f"[{name}]: at least one target label is negative, such as {least}")
        if not self.values.any():
            raise ValueError(f"[{name}]: sum of labels is zero, so there is nothing to predict")

    def checked_values(self, values: NDArray[Any], subject: str) -> NDArray[Any]:
        return Columnwise.checked_values(self, values, subject)


class PoissonAmounts(Amounts):
    """Counts. The hessian is taken ``poisson_max_delta_step`` further up, which damps steps."""

    names: ClassVar = {"poisson": "poisson"}
    options = ("poisson_max_delta_step",)
    _loss = Loss.POISSON

    def __init__(self, name: str, targets: Targets, poisson_max_delta_step: float = 0.7) -> None:
        super().__init__(name, targets)
        self._parameter = poisson_max_delta_step


class GammaAmounts(Amounts):
    """Amounts whose errors grow in proportion to them."""

    names: ClassVar = {"gamma": "gamma"}
    _loss = Loss.GAMMA


class TweedieAmounts(Amounts):
    """Amounts that are often exactly 0."""

    names: ClassVar = {"tweedie": "tweedie"}
    options = ("tweedie_variance_power",)
    _loss = Loss.TWEEDIE

    def __init__(self, name: str, targets: Targets, tweedie_variance_power: float = 1.5) -> None:
        super().__init__(name, targets)
        self._parameter = tweedie_variance_power
