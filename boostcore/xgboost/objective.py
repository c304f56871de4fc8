"""Custom losses that are told the number of the round."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any

from boostcore.common.types import Floats

__all__ = ["Objective", "TreeObjective"]


class Objective(ABC):
    """The base of a custom loss that `train` takes as ``obj``, as it does a plain function."""

    @abstractmethod
    def __call__(self, iteration: int, y_pred: Floats, dtrain: Any) -> tuple[Any, Any]:
        """Return the gradients and the hessians at the raw scores ``y_pred``."""


class TreeObjective(Objective):
    """XGBoost's base of a loss whose splits may follow other gradients than its leaves."""

    def split_grad(self, iteration: int, grad: Any, hess: Any) -> tuple[Any, Any] | None:
        """Return None. Any other result is refused, since one gradient serves both here."""
        return None


def bind_objective(objective: Any, iteration: int, dtrain: Any) -> Callable[[Floats], Any]:
    """Return one round's function from raw scores to gradients and hessians."""
    if not callable(objective):
        raise TypeError(f"the objective is a {type(objective).__name__}; pass a function")
    if not isinstance(objective, Objective):
        return lambda scores: objective(scores, dtrain)

    def loss(scores: Floats) -> Any:
        pair = objective(iteration, scores, dtrain)
        if isinstance(objective, TreeObjective) and objective.split_grad(iteration, *pair):
            raise ValueError("split_grad is not supported here. Let it return None.")
        return pair

    return loss
