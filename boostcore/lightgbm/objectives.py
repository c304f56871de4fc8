"""From LightGBM's parameters, under their canonical names, to a loss, its start and its metrics."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from boostcore.common.types import Floats
from boostcore.objectives.base import Objective, Targets
from boostcore.objectives.losses.lightgbm import catalogue as losses
from boostcore.objectives.metrics.catalogue import Metric
from boostcore.objectives.metrics.lightgbm import catalogue as metrics

CUSTOM = "custom"
OF_SEVERAL_CLASSES = ("multiclass", "multiclassova")


def objective_name(value: Any) -> str:
    """Return an objective's canonical name, which for a function or None is "custom"."""
    if value is None or callable(value):
        return CUSTOM
    given = str(value).strip().lower()
    name = losses.ALIASES.get(given, given)
    if name not in losses.OBJECTIVES:
        raise ValueError(
            f"Unknown objective type name: {value}. Use one of {', '.join(losses.OBJECTIVES)}."
        )
    return name


def metric_names(value: str | Iterable[str] | None, objective: str) -> tuple[str, ...]:
    """Return the distinct canonical names in a ``metric`` parameter, or the objective's own.

    Names that LightGBM does not know are kept, and those that stand for no metric are dropped.
    """
    if isinstance(value, set | frozenset):
        value = sorted(value)
    text = value if isinstance(value, str) else ",".join(map(str, () if value is None else value))
    given = [name.strip().lower() for name in text.split(",") if name.strip()] or [objective]
    names = dict.fromkeys(metrics.ALIASES.get(name, name) for name in given)
    return tuple(name for name in names if name != CUSTOM)


def make_objective(
    params: Mapping[str, Any], targets: Targets, positions: NDArray[np.integer] | None = None
) -> Objective:
    """Return the loss on these rows, after checking that it and the metrics suit them.

    ``positions`` are the places at which the rows of a ranking were shown.
    """
    name = objective_name(params.get("objective", "regression"))
    n_classes = params.get("num_class", 1)
    if name in OF_SEVERAL_CLASSES and n_classes < 2:
        raise ValueError(
            "Number of classes should be specified and greater than 1 for multiclass training"
        )
    if name not in (*OF_SEVERAL_CLASSES, CUSTOM) and n_classes != 1:
        raise ValueError("Number of classes must be 1 for non-multiclass training")
    kind, given = losses.OBJECTIVES[name], {**params, "positions": positions}
    options = {key: given[key] for key in kind.options if given.get(key) is not None}
    objective = kind(name, targets, **options)
    for metric in _known_metrics(params, objective):
        metrics.check_labels(metric, params, targets)
    return objective


def start_scores(params: Mapping[str, Any], objective: Objective, has_offsets: bool) -> Floats:
    """Return each output's score before the first tree."""
    if has_offsets or not params.get("boost_from_average", True):
        return np.zeros(objective.n_outputs)
    return objective.best_start()


def make_metrics(params: Mapping[str, Any], objective: Objective) -> list[Metric]:
    """Return the metrics that the parameters name. As in LightGBM, an unknown name adds none."""
    return [
        metric
        for name in _known_metrics(params, objective)
        for metric in metrics.get_metrics(name, params, objective.name != CUSTOM)
    ]


def _known_metrics(params: Mapping[str, Any], objective: Objective) -> list[str]:
    names = metric_names(params.get("metric"), objective.name)
    for name in names:
        if (name in metrics.OF_SEVERAL_CLASSES) != (objective.n_outputs > 1):
            raise ValueError(
                f"Multiclass objective and metrics don't match: {name} cannot score "
                f"{objective.name} with num_class={objective.n_outputs}"
            )
    return [name for name in names if name in metrics.NAMES]
