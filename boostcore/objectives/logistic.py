"""The log loss of two classes."""

from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from boostcore.engine import predict_links
from boostcore.objectives import gradients
from boostcore.objectives.objective import Floats, Objective, Targets
from boostcore.objectives.sums import weighted_mean

LEAST_PRIOR = 1e-6  # XGBoost's; it keeps the start finite when a class has no rows


class Logistic(Objective):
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
        if self._is_rescaled:
            factors = np.where(self.values == 1, scale_pos_weight, 1.0)
            with np.errstate(over="ignore"):
                self.weights = factors if self.weights is None else factors * self.weights
                if not 0 < self.weights.sum() < np.inf:
                    raise ValueError(
                        f"scale_pos_weight={scale_pos_weight} makes the weights sum to "
                        f"{self.weights.sum()}; bring it closer to 1"
                    )
        self._gradients = np.empty((1, len(self.values)))
        self._hessians = np.empty_like(self._gradients)

    def checked_values(self, values: NDArray[Any], subject: str) -> NDArray[Any]:
        for value in (values.min(), values.max()):
            if not 0 <= value <= 1:
                raise ValueError(f"{subject} holds {value}, but {self.name} needs 0 to 1")
        return super().checked_values(values, subject)

    def best_start(self) -> Floats:
        share = weighted_mean(self.values, self.weights)
        if self._is_rescaled:
            # XGBoost takes one Newton step from 0 here, where every hessian is 1/4.
            return np.array([4 * (share - 0.5)])
        return _log_odds(np.clip([share], LEAST_PRIOR, 1 - LEAST_PRIOR))

    def derivatives(self, scores: Floats, threads: int) -> tuple[Floats, Floats | None]:
        derivatives = self._gradients, self._hessians
        gradients.logistic(scores, self.values, self.weights, *derivatives, threads)
        return derivatives

    def response(self, scores: Floats) -> Floats:
        return predict_links.logistic(scores, 1.0)

    def to_start(self, base_score: Floats) -> Floats:
        if self._is_raw:
            return base_score
        if not 0 < base_score[0] < 1:
            raise ValueError(
                f"base_score is {base_score[0]}, but {self.name} needs a probability strictly "
                "between 0 and 1"
            )
        return _log_odds(base_score)

    def to_base_score(self, start: Floats) -> Floats:
        return start if self._is_raw else self.response(start[None])[0]


def _log_odds(probabilities: Floats) -> Floats:
    return gradients.log(probabilities / (1 - probabilities))
