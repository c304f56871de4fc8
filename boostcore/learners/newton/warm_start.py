"""Training that goes on from an earlier model."""

import os
from typing import Any

import numpy as np
from numpy.typing import NDArray

from boostcore.data.dataset import Dataset, check_missing_suits
from boostcore.data.partitioned.source import PartedDataset
from boostcore.data.schema import Schema
from boostcore.data.targets.vectors import find_classes, match_labels
from boostcore.model import container, storage
from boostcore.model.model import Model
from boostcore.objectives.base import Objective


def read_model(source: Any) -> Model | None:
    """Return the model that ``xgb_model`` stands for."""
    from boostcore.interop.xgboost.read import from_xgboost

    if source is None or isinstance(source, Model):
        return source
    if hasattr(source, "_fitted_model"):
        model: Model = source._fitted_model()
        return model
    if isinstance(source, str | os.PathLike):
        with open(source, "rb") as file:
            is_ours = file.read(len(container.MAGIC)) == container.MAGIC
        return storage.load(source) if is_ours else from_xgboost(source)
    if isinstance(source, bytes | bytearray) or type(source).__module__.startswith("xgboost."):
        return from_xgboost(source)
    raise TypeError(
        f"xgb_model is a {type(source).__name__}; pass a Model, a fitted estimator or a path"
    )


def as_read_by(model: Model, dataset: Dataset) -> Dataset:
    """Return the rows with the columns and categories of the model."""
    if model._derived is not None:
        raise ValueError(
            "xgb_model splits on derived features, so no rounds can be added to it. Pass its raw "
            "scores as base_margin instead."
        )
    return with_schema(dataset, model._schema)


def with_schema(dataset: Dataset, schema: Schema) -> Dataset:
    """Return the same rows, read by the schema of a model that is to go on training with them."""
    own = dataset._schema
    schema = schema.continued_on(own)
    if own._doubt is None and schema.to_state() == own.to_state():
        return dataset
    other = object.__new__(type(dataset))  # a copy would go the way of a pickle, and read it again
    vars(other).update(vars(dataset))
    other._schema, other._kept_blocks = schema, {}
    if isinstance(other, PartedDataset):
        check_missing_suits(own, schema)
        vars(other).pop("_matrix", None)  # the parts are encoded when they are needed
    else:
        other._matrix = dataset._matrix_for(schema)
    return other


def read_classes(model: Model | None, dataset: Dataset) -> tuple[NDArray[Any], NDArray[np.int32]]:
    """Return the classes and each row's code. A model's classes stay, even if some have no rows."""
    if model is None or model.classes is None:
        return find_classes(dataset._label, dataset.n_rows, dataset._used_rows)
    try:
        return model.classes, match_labels(dataset._label, model.classes, dataset.n_rows, "y")
    except ValueError:
        # A label that only rows of weight 0 have is no class.
        if dataset._used_rows is not None:
            classes, codes = read_classes(None, dataset)
            if np.array_equal(classes, model.classes):
                return model.classes, codes
        raise


def check_continues(model: Model, objective: Objective, shape: tuple[int, int] | None) -> None:
    """Refuse a model to which these rounds cannot be added.

    ``shape`` holds the trees in a round and the values in a leaf, or is None for a linear model.
    """
    if model._tree_weights is not None:
        raise ValueError("xgb_model is a weighted median of trees, so no rounds can be added to it")
    # One loss can have two links: with and without classes, or with quantiles sorted or not.
    is_same_scale = model._link == objective.link or model.objective == objective.name
    if not is_same_scale or model.n_outputs != objective.n_outputs:
        raise ValueError(
            f"xgb_model has {model.n_outputs} output(s) of {model.objective}, so it cannot go on "
            f"with {objective.n_outputs} of {objective.name}. Give the objective that it had."
        )
    is_linear = model._coefficients is not None
    if is_linear != (shape is None) or (is_linear and model.n_trees):
        raise ValueError("xgb_model is of another booster; trees and a linear model do not mix")
    theirs = model._trees_per_round, model._trees.leaf_width
    if model.n_trees and theirs != shape:
        raise ValueError(
            f"a round of xgb_model has {theirs[0]} tree(s) with {theirs[1]} value(s) in a leaf. "
            "Give the num_parallel_tree and multi_strategy that it had."
        )
