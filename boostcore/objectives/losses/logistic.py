"""The log loss of two classes."""

from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from boostcore.common.types import Floats
from boostcore.data.targets.label_checks import check_positive_class
from boostcore.engine.base.exact_sum import over_machines
from boostcore.engine.grow.pending import PendingGradients
from boostcore.engine.predict import links
from boostcore.objectives.base import Targets
from boostcore.objectives.kernels import gradients
from boostcore.objectives.losses.columnwise import Columnwise

LEAST_PRIOR = 1e-6  # XGBoost's; it keeps the start finite when a class has no rows


class Logistic(Columnwise):
    """The loss of a score that stands for log odds. Targets may lie anywhere from 0 to 1."""

    names: ClassVar = {
        "binary:logistic": "logloss",
        "binary:logitraw": "logloss",
        "reg:logistic": "rmse",
    }
    options = ("scale_pos_weight",)
    task = "binary"

    def __init__(self, name: str, targets: Targets, scale_pos_weight: float = 1.0) -> None:
        if targets.classes is not None and len(targets.classes) != 2:
            raise ValueError(
                f"y has {len(targets.classes)} classes, but {name} takes two; use multi:softprob"
            )
        super().__init__(name, targets)
        self._is_raw = name == "binary:logitraw"
        # A model that has classes must be able to give their probabilities.
        self.link = "identity" if self._is_raw and self.classes is None else "logistic"
        self._is_rescaled = scale_pos_weight != 1
        # With several labels a row has no single weight, so the factors go on its derivatives.
        self._factors = None
        if self._is_rescaled and self.n_outputs > 1:
            self._factors = np.where(self.columns == 1, scale_pos_weight, 1.0)
        elif self._is_rescaled:
            if self.classes is not None:
                check_positive_class(self.classes, self._means(self.columns)[0], scale_pos_weight)
            factors = np.where(self.values == 1, scale_pos_weight, 1.0)
            with np.errstate(over="ignore"):
                self.weights = factors if self.weights is None else factors * self.weights
                if not 0 < (total := over_machines(self.weights.sum())) < np.inf:
                    raise ValueError(
                        f"scale_pos_weight={scale_pos_weight} makes the weights sum to "
                        f"{total}; bring it closer to 1"
                    )

    def checked_values(self, values: NDArray[Any], subject: str) -> NDArray[Any]:
        for value in (values.min(), values.max()):
            if not 0 <= value <= 1:
                raise ValueError(f"{subject} holds {value}, but {self.name} needs 0 to 1")
        return super().checked_values(values, subject)

    def best_start(self) -> Floats:
        shares = self._means(self.columns)
        if self._factors is not None:
            totals = self._means(self._factors)
            weighted = self._means(self._factors * self.columns)
            shares = np.divide(weighted, totals, out=shares, where=totals > 0)
        if self._is_rescaled:
            # XGBoost takes one Newton step from 0 here, where every hessian is 1/4.
            return 4 * (shares - 0.5)
        return _log_odds(np.clip(shares, LEAST_PRIOR, 1 - LEAST_PRIOR))

    def derivatives(self, scores: Floats, threads: int) -> tuple[Floats, Floats | None]:
        derivatives = self._gradients, self._hessians
        gradients.logistic(scores, self.columns, self.weights, *derivatives, threads)
        if self._factors is not None:
            for derivative in derivatives:
                derivative *= self._factors
        return derivatives

    def pending_derivatives(self, scores: Floats) -> PendingGradients | None:
        arrays = scores, self.columns, self.weights, self._gradients, self._hessians
        return gradients.pending_logistic(*arrays) if self._factors is None else None

    def row_losses(self, scores: Floats) -> Floats:
        if self.classes is None:  # The formula holds only for labels of exactly 0 and 1.
            return super().row_losses(scores)
        return gradients.log(1 + gradients.exp(np.where(self.values, -scores[0], scores[0])))

    def response(self, scores: Floats) -> Floats:
        return links.logistic(np.ascontiguousarray(scores), 1.0)

    def to_start(self, base_score: Floats) -> Floats:
        if self._is_raw:
            return base_score
        for value in base_score:
            if not 0 < value < 1:
                raise ValueError(
                    f"base_score is {value}, but {self.name} needs a probability strictly "
                    "between 0 and 1"
                )
        return _log_odds(base_score)

    def to_base_score(self, start: Floats) -> Floats:
        return start if self._is_raw else self.response(start[None])[0]


def _log_odds(probabilities: Floats) -> Floats:
    return gradients.log(probabilities / (1 - probabilities))
