"""Encoded cells, features and trees, turned back into what a user can read."""

import datetime
import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from boostcore.data.encoding import NUMBER
from boostcore.data.schema import Schema
from boostcore.engine.base.trees import LEAF, Trees


def feature_label(schema: Schema, feature: int) -> Any:
    """Return a feature's name, or f0, f1 and so on if the training data had no names."""
    return f"f{feature}" if schema.names is None else schema.names[feature]


def decode_cell(schema: Schema, feature: int, cell: float) -> Any:
    """Return the number, level, date or duration that a cell stands for; None if it is missing."""
    if math.isnan(cell):
        return None
    held = schema.features.get(feature, NUMBER)
    value: Any = held.levels[int(cell)] if held.levels else cell
    try:
        if held.kind == "date":
            return datetime.datetime(1970, 1, 1) + datetime.timedelta(seconds=value)
        if held.kind == "duration":
            return datetime.timedelta(seconds=value)
    except OverflowError:
        pass  # an infinite threshold, say
    return value


def node_columns(trees: Trees, schema: Schema) -> dict[str, NDArray[Any]]:
    """Return the columns that `Model.trees_to_dataframe` documents."""
    nodes = trees.nodes
    tree = np.repeat(np.arange(len(trees)), np.diff(trees.starts))
    is_split, is_categorical = nodes["feature"] != LEAF, nodes["category_count"] > 0
    left = np.where(is_split, nodes["left"], -1)
    right = np.where(is_split, nodes["left"] + 1, -1)

    depth = np.zeros(len(nodes), np.int64)
    level = trees.starts[:-1]
    while len(level := level[is_split[level]]):
        lefts = trees.starts[tree[level]] + left[level]
        depth[lefts] = depth[lefts + 1] = depth[level] + 1
        level = np.concatenate([lefts, lefts + 1])

    used, places = np.unique(nodes["feature"], return_inverse=True)
    labels = [None if number == LEAF else feature_label(schema, number) for number in used.tolist()]
    categories = np.full(len(nodes), None, object)
    for number in np.flatnonzero(is_categorical):
        node = nodes[number]
        codes = trees.categories[node["category_start"] :][: node["category_count"]]
        categories[number] = [decode_cell(schema, node["feature"], code) for code in codes.tolist()]

    single = trees.leaf_width == 1
    return {
        "tree": tree,
        "output": trees.outputs[tree],
        "node": np.arange(len(nodes)) - trees.starts[tree],
        "depth": depth,
        "feature": np.array(labels, dtype=object)[places],
        "threshold": np.where(is_split & ~is_categorical, nodes["threshold"], np.nan),
        "categories": categories,
        "left": left,
        "right": right,
        "missing": np.where(nodes["missing_goes_left"], left, right),
        "gain": np.where(is_split, nodes["gain"], np.nan),
        "cover": nodes["cover"],
        **{"value" if single else f"value_{i}": column for i, column in enumerate(trees.values.T)},
    }


def node_frame(trees: Trees, schema: Schema) -> Any:
    """Return those columns as a pandas frame."""
    try:
        import pandas
    except ImportError as error:
        raise ImportError("Model.trees_to_dataframe needs pandas: pip install pandas") from error
    return pandas.DataFrame(node_columns(trees, schema))
