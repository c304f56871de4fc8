"""LightGBM's objectives by their canonical names, and the other names that it takes for them."""

from typing import ClassVar

import numpy as np

from boostcore.common.types import Floats
from boostcore.objectives.base import Objective, Targets, Task
from boostcore.objectives.losses.lightgbm import classification, ranking, regression


class Custom(Objective):
    """The stand-in for a user's function. Its scores start at 0 and are its predictions."""

    names: ClassVar = {"custom": "custom"}
    options = ("num_class",)
    task: ClassVar[Task] = "regression"
    link = "identity"
    weighs_rows = True

    def __init__(self, name: str, targets: Targets, num_class: int = 1) -> None:
        self.n_outputs = num_class
        super().__init__(name, targets)

    def best_start(self) -> Floats:
        return np.zeros(self.n_outputs)

    def derivatives(self, scores: Floats, threads: int) -> tuple[Floats, Floats | None]:
        raise ValueError("No objective function provided: name one, or pass a function")


_CLASSES: tuple[type[Objective], ...] = (
    regression.Mean,
    regression.Median,
    regression.ClippedError,
    regression.Fair,
    regression.InterpolatedQuantile,
    regression.RelativeError,
    regression.PoissonAmounts,
    regression.GammaAmounts,
    regression.TweedieAmounts,
    classification.TwoClasses,
    classification.SeveralClasses,
    classification.OneAgainstRest,
    classification.CrossEntropy,
    classification.Intensity,
    ranking.PairwiseGain,
    ranking.ListwiseGain,
    Custom,
)

OBJECTIVES = {name: objective for objective in _CLASSES for name in objective.names}
ALIASES = {
    alias: name
    for name, aliases in {
        "regression": "regression_l2 l2 mean_squared_error mse l2_root rmse "
        "root_mean_squared_error",
        "regression_l1": "l1 mean_absolute_error mae",
        "mape": "mean_absolute_percentage_error",
        "multiclass": "softmax",
        "multiclassova": "multiclass_ova ova ovr",
        "cross_entropy": "xentropy",
        "cross_entropy_lambda": "xentlambda",
        "rank_xendcg": "xendcg xe_ndcg xe_ndcg_mart xendcg_mart",
        "custom": "none null na",
    }.items()
    for alias in aliases.split()
}
