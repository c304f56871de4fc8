"""A Dataset's labels, read as an objective needs them."""

from types import SimpleNamespace
from typing import Any

import numpy as np

from boostcore.data.targets.tables import count_columns
from boostcore.data.targets.vectors import check_targets, encode_labels
from boostcore.data.training_data import TrainingData
from boostcore.learners.newton import warm_start
from boostcore.model.ensemble import Ensemble
from boostcore.objectives.base import Targets
from boostcore.objectives.catalogue import OBJECTIVES


def labels_of(data: TrainingData, objective: str) -> Any:
    """Return the bounds of the times, if there are any, and otherwise the labels as given."""
    if data.bounds is None:
        return data.label
    if OBJECTIVES[objective].task != "aft":
        raise ValueError(
            f"label_lower_bound and label_upper_bound are for survival:aft, not {objective}"
        )
    return data.bounds


def read_numbers(data: TrainingData, objective: str) -> Targets:
    """Read labels that are not classes."""
    values = OBJECTIVES[objective].read_labels(labels_of(data, objective), data.n_rows)
    return Targets(data.source.set_aside(values), data.weights, queries=data.queries)


def read_targets(
    data: TrainingData, options: SimpleNamespace, previous: Ensemble | None = None
) -> Targets:
    """Read labels as XGBoost does where it could: as probabilities, or as the numbers of classes.

    Any others are classes, which the model then remembers.
    """
    task, labels = OBJECTIVES[options.objective].task, labels_of(data, options.objective)
    if task not in ("binary", "multiclass") or count_columns(labels) > 1:
        return read_numbers(data, options.objective)
    if previous is not None and previous.classes is not None:
        classes, codes = warm_start.read_classes(previous, data)
        return Targets(codes, data.weights, classes, data.queries)
    try:
        values = check_targets(labels, data.n_rows)
    except ValueError:
        pass
    else:
        highest = 1 if task == "binary" else (options.num_class or 0) - 1
        # Fractions cannot be classes, and the objective says best what is wrong with them.
        if 0 <= values.min() <= values.max() <= highest or (values != np.floor(values)).any():
            return Targets(data.source.set_aside(values), data.weights, queries=data.queries)
    classes, codes = encode_labels(labels, data.n_rows, data.used_rows)
    return Targets(data.source.set_aside(codes), data.weights, classes, data.queries)


def read_several_labels(data: TrainingData, objective: str) -> Targets:
    """Read a classifier's columns of 0 and 1, each of which says whether a row has one label."""
    if objective not in ("binary:logistic", "reg:logistic"):
        raise ValueError(f"y has a column for each label, so use binary:logistic, not {objective}")
    targets = read_numbers(data, objective)
    if (wrong := (targets.values != 0) & (targets.values != 1)).any():
        raise ValueError(
            f"y holds {targets.values[wrong][0]:g}, but a column for each label needs 0 or 1. For "
            "several targets that each have classes, use sklearn's MultiOutputClassifier."
        )
    return targets
