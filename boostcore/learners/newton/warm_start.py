"""Training that goes on from an earlier model."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from boostcore.common.messages import SettingError
from boostcore.data.targets.vectors import find_classes, match_labels
from boostcore.data.training_data import TrainingData
from boostcore.model.ensemble import Ensemble
from boostcore.objectives.base import Objective


def as_read_by(model: Ensemble, data: TrainingData) -> TrainingData:
    """Return the rows with the columns and categories of the model."""
    if model.is_composite:
        raise SettingError(
            "`previous` has derived features, numbers from dates or texts, or smooth terms, so no "
            "rounds can be added to it. Pass its raw scores as `offsets` instead."
        )
    return data.with_schema(model.schema)


def read_classes(
    model: Ensemble | None, data: TrainingData
) -> tuple[NDArray[Any], NDArray[np.int32]]:
    """Return the classes and each row's code. A model's classes stay, even if some have no rows."""
    if model is None or model.classes is None:
        return find_classes(data.label, data.n_rows, data.used_rows)
    try:
        return model.classes, match_labels(data.label, model.classes, data.n_rows, "y")
    except ValueError:
        # A label that only rows of weight 0 have is no class.
        if data.used_rows is not None:
            classes, codes = read_classes(None, data)
            if np.array_equal(classes, model.classes):
                return model.classes, codes
        raise


def check_continues(model: Ensemble, objective: Objective, shape: tuple[int, int] | None) -> None:
    """Refuse a model to which these rounds cannot be added.

    ``shape`` holds the trees in a round and the values in a leaf, or is None for a linear model.
    """
    if model.tree_weights is not None:
        raise SettingError(
            "`previous` is a weighted median of trees, so no rounds can be added to it"
        )
    # One loss can have two links: with and without classes, or with quantiles sorted or not.
    is_same_scale = model.link == objective.link or model.objective == objective.name
    if not is_same_scale or model.n_outputs != objective.n_outputs:
        raise SettingError(
            f"`previous` has {model.n_outputs} output(s) of {model.objective}, so it cannot go on "
            f"with {objective.n_outputs} of {objective.name}. Give the objective that it had."
        )
    is_linear = model.coefficients is not None
    if is_linear != (shape is None) or (is_linear and model.n_trees):
        raise SettingError("`previous` is of another booster; trees and a linear model do not mix")
    theirs = model.trees_per_round, model.trees.leaf_width
    if model.n_trees and theirs != shape:
        raise SettingError(
            f"a round of `previous` has {theirs[0]} tree(s) with {theirs[1]} value(s) in a leaf. "
            "Give the `trees_per_output` and `leaf_width` that it had."
        )
