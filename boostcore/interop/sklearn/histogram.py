"""The columns and trees of a fitted ``HistGradientBoosting`` estimator.

scikit-learn keeps them in private attributes. With categories, an ordinal encoder codes those
columns and moves them to the front, and the trees number the columns in that new order.
"""

from typing import Any, NamedTuple

import numpy as np

from boostcore.common.messages import show, warn
from boostcore.data.encoding import EMPTY, Feature
from boostcore.data.readers.names import Name, name_column
from boostcore.data.readers.values import read_cell
from boostcore.engine.base.trees import LEAF, NODE_DTYPE
from boostcore.interop.sklearn.trees import ForeignTree, Integers


class Coding(NamedTuple):
    """How one categorical column is coded.

    Attributes
    ----------
    feature : Feature
    foreign_codes : ndarray
        scikit-learn's code for each of our levels.
    blank : int or None
        Its code for a value such as None, which it takes for a category and we for missing.
    """

    feature: Feature
    foreign_codes: Integers
    blank: int | None


def read_codings(state: dict[str, Any], names: tuple[Name, ...] | None) -> dict[int, Coding]:
    """Return the coding of each categorical column by its position, given the estimator's vars."""
    if state["is_categorical_"] is None:
        return {}
    positions = np.flatnonzero(state["is_categorical_"]).tolist()
    categories = state["_preprocessor"].named_transformers_["encoder"].categories_
    pairs = zip(positions, categories, strict=True)
    return {position: _read_coding(own, name_column(names, position)) for position, own in pairs}


def read_predictor(predictor: Any, codings: dict[int, Coding], n_features: int) -> ForeignTree:
    """Read one tree, whose thresholds are float64 already."""
    records = predictor.nodes
    positions = np.array([*codings, *(it for it in range(n_features) if it not in codings)])
    nodes, is_split = np.zeros(len(records), NODE_DTYPE), records["is_leaf"] == 0
    children = np.column_stack([records["left"], records["right"]]).astype(np.intp)
    nodes["feature"] = np.where(is_split, positions[records["feature_idx"]], LEAF)
    nodes["threshold"], nodes["gain"] = records["num_threshold"], records["gain"]
    nodes["cover"] = nodes["rows"] = records["count"]
    nodes["missing_goes_left"] = records["missing_go_to_left"] != 0
    codes = {}
    for number in np.flatnonzero(is_split & (records["is_categorical"] != 0)).tolist():
        node, words = nodes[number], predictor.raw_left_cat_bitsets[records["bitset_idx"][number]]
        coding = codings[node["feature"]]
        marks = np.unpackbits(words.astype("<u4").view(np.uint8), bitorder="little").astype(bool)
        goes_left, node["threshold"] = marks[coding.foreign_codes], 0.0
        if coding.blank is not None:
            node["missing_goes_left"] = marks[coding.blank]
        if not goes_left.any():  # A split must list some category, so it is mirrored.
            goes_left, children[number] = ~goes_left, children[number, ::-1]
            node["missing_goes_left"] = not node["missing_goes_left"]
        codes[number] = np.flatnonzero(goes_left)
    return ForeignTree(nodes, children, codes)


def _read_coding(categories: Any, subject: str) -> Coding:
    cells = [read_cell(cell, subject) for cell in categories]
    codes = {value: code for code, (_, value) in enumerate(cells) if value is not None}
    kinds = {kind for kind, value in cells if value is not None}
    blanks = [code for code, (_, value) in enumerate(cells) if value is None]
    if len(kinds) > 1 or len(blanks) > 1 or len(codes) + len(blanks) < len(cells):
        raise ValueError(
            f"{subject} has the categories {show(categories.tolist())}, which boostcore cannot "
            "tell apart. Give the column one type, and one kind of missing value."
        )
    blank = next((it for it in blanks if not isinstance(categories[it], float | np.floating)), None)
    if blank is not None:
        warn(
            f"scikit-learn took {show(categories[blank])} in {subject} for a category. Here it is "
            "the missing value, so NaN and unseen categories are predicted as it is."
        )
    levels = tuple(sorted(codes))
    feature = Feature(kinds.pop(), levels) if levels else EMPTY
    return Coding(feature, np.array([codes[it] for it in levels], np.intp), blank)
