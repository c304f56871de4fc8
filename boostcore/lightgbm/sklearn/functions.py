"""Losses and metrics with the estimators' signatures, as the functions that `train` takes."""

import inspect
from collections.abc import Callable
from typing import Any, ClassVar

from boostcore.common.types import Floats


class _LabelsFirst:
    """Calls ``func(y_true, y_pred)``, with the weights and then the groups if it has the room."""

    _kind: ClassVar[str]

    def __init__(self, func: Callable[..., Any]) -> None:
        self.func = func
        self._n_arguments = len(inspect.signature(func).parameters)

    def __call__(self, preds: Floats, dataset: Any) -> Any:
        if not 2 <= self._n_arguments <= 4:
            raise TypeError(
                f"Self-defined {self._kind} function should have 2, 3 or 4 arguments, got "
                f"{self._n_arguments}: y_true, y_pred, and optionally weight and group"
            )
        getters = (dataset.get_weight, dataset.get_group)[: self._n_arguments - 2]
        return self.func(dataset.get_label(), preds, *(get() for get in getters))


class ObjectiveFunction(_LabelsFirst):
    """A loss, which returns gradients and hessians."""

    _kind = "objective"


class ScoreFunction(_LabelsFirst):
    """A metric, which returns ``(name, value, is_higher_better)`` or a list of those."""

    _kind = "eval"
