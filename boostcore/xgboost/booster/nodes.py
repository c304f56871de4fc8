"""A Booster's trees as XGBoost describes them: its node numbers, conditions and category codes."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from boostcore.common.messages import show
from boostcore.interop.xgboost import columns, trees
from boostcore.interop.xgboost import document as documents
from boostcore.interop.xgboost.document import Section
from boostcore.interop.xgboost.trees import Integers
from boostcore.xgboost.booster.state import State

FeatureMap = str | os.PathLike[str]


class Column(NamedTuple):
    """A feature's name and XGBoost's type for it."""

    name: str
    kind: str


class Node(NamedTuple):
    """A split or a leaf. A row goes to ``yes`` if it is below ``condition`` or in ``codes``.

    A leaf has a ``value`` and no ``feature``. An indicator's split has neither of the two tests.
    """

    number: int
    depth: int
    cover: float
    value: float | list[float] | None = None
    feature: Column | None = None
    condition: float | int | None = None
    codes: list[int] | None = None
    yes: int = 0
    no: int = 0
    missing: int = 0
    gain: float = 0.0
    children: tuple[int, ...] = ()


def read_columns(state: State, fmap: FeatureMap = "") -> list[Column]:
    """Return the features, as a file of lines ``number name type`` or else the booster has them."""
    model = state.model
    if not os.fspath(fmap):
        names = state.feature_names or [f"f{number}" for number in range(model.n_features)]
        kinds = state.feature_types or ["q"] * model.n_features
        if not len(names) == len(kinds) == model.n_features:
            raise ValueError(f"the booster needs {model.n_features} feature names and types")
        return list(map(Column, names, kinds))
    found: list[Column] = []
    for line in filter(str.strip, Path(fmap).expanduser().read_text("utf-8").splitlines()):
        words = line.strip().split("\t") if "\t" in line else line.split()
        if len(words) != 3 or words[0] != str(len(found)):
            raise ValueError(f"the feature map has the line {show(line)}; write number, name, type")
        found.append(Column(*words[1:]))
    if len(found) <= model.trees.nodes["feature"].max(initial=-1):
        raise ValueError(f"the feature map names {len(found)} features, and the trees use more")
    return found + [Column(f"f{it}", "q") for it in range(len(found), model.n_features)]


def node_numbers(state: State, first: int, stop: int) -> Iterator[Integers | None]:
    """Yield XGBoost's number for each of our nodes in these trees, or None where they are equal."""
    model = state.model
    if state.origin is not None:
        for entry in _original_entries(state)[first:stop]:
            yield trees.read_tree(entry, model.n_features, model.n_outputs).numbers
        return
    recodings = _recodings(state)
    is_plain = not recodings and (model.trees.nodes["threshold"] < np.inf).all()
    for number in range(first, stop):
        if is_plain:
            yield None
        else:
            yield trees.written_numbers(model.trees.slice(number, number + 1), recodings)


def list_nodes(state: State, fmap: FeatureMap = "") -> Iterator[list[Node]]:
    """Yield each tree's nodes, with every node before its children and the left child first."""
    model, features = state.model, read_columns(state, fmap)
    if state.origin is not None:
        entries = _original_entries(state)
    else:
        written = trees.write_trees(model.trees, model.n_features, _recodings(state))
        entries = [Section(entry, "a tree") for entry in written]
    for entry in entries:
        yield list(_walk(entry, features, model.trees.leaf_width))


def _recodings(state: State) -> dict[int, Integers]:
    schema = state.model.schema
    try:
        levels = columns.levels_for_xgboost(schema, state.spare_levels)
    except ValueError:  # No file can hold these levels, so their codes are the model's own.
        return {at: np.arange(len(it.levels)) for at, it in schema.features.items() if it.levels}
    return {at: columns.recoding(schema, at, cells) for at, cells in levels.items()}


def _original_entries(state: State) -> list[Section]:
    assert state.origin is not None
    booster = documents.decode(state.origin.data).section("learner").section("gradient_booster")
    parts = (booster.section("gbtree") if "gbtree" in booster else booster).section("model")
    entries = parts.get("trees", list, [])
    return [Section(entries[it], "a tree") for it in state.origin.trees or range(len(entries))]


def _walk(tree: Section, features: list[Column], width: int) -> Iterator[Node]:
    lefts, rights, indices, goes_left = (
        tree.integers(key).tolist()
        for key in ("left_children", "right_children", "split_indices", "default_left")
    )
    conditions, gains, covers = (
        tree.floats(key).tolist() if key in tree else [0.0] * len(lefts)
        for key in ("split_conditions", "loss_changes", "sum_hessian")
    )
    listed = trees.read_codes(tree, len(lefts))
    values: Any = conditions
    if width > 1:
        has_table = "leaf_weights" in tree
        table = tree.floats("leaf_weights" if has_table else "base_weights").reshape(-1, width)
        values = table.take(rights, 0, mode="clip").tolist() if has_table else table.tolist()
    stack = [(0, 0)]
    while stack:
        number, depth = stack.pop()
        left, right = lefts[number], rights[number]
        if left < 0:
            yield Node(number, depth, covers[number], values[number])
            continue
        stack += (right, depth + 1), (left, depth + 1)
        feature, missing = features[indices[number]], left if goes_left[number] else right
        condition, codes, yes, no = conditions[number], None, left, right
        if number in listed:
            condition, codes, yes, no = None, listed[number].tolist(), right, left
        elif feature.kind == "i" and condition > 1:
            # Only an absent cell is apart from the values, and it stands for "no".
            condition, yes, no = None, left + right - missing, missing
        elif feature.kind == "i" and condition > 0:
            condition, yes, no = None, right, left
        elif feature.kind == "int" and np.isfinite(condition):
            condition = int(np.ceil(condition))
        test = feature, condition, codes, yes, no, missing
        yield Node(number, depth, covers[number], None, *test, gains[number], (left, right))
