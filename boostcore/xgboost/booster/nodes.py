"""A Booster's trees as XGBoost describes them: its node numbers, conditions and category codes."""

import os
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from boostcore.common.messages import show
from boostcore.engine.base.trees import LEAF
from boostcore.interop.runs import Integers, starts_of
from boostcore.interop.xgboost import columns, trees
from boostcore.interop.xgboost import document as documents
from boostcore.interop.xgboost.entries import TreeEntries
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
        entries = TreeEntries(_original_entries(state)[first:stop])
        read = trees.read_trees(entries, model.n_features, model.n_outputs)
        numbers, starts = read.numbers, read.starts
    elif (recodings := _recodings(state)) or (model.trees.nodes["threshold"] == np.inf).any():
        chosen = model.trees.slice(first, stop)
        numbers, starts = trees.written_numbers(chosen, recodings).astype(np.int64), chosen.starts
    else:
        yield from [None] * (stop - first)
        return
    yield from (numbers[low:high] for low, high in pairwise(starts.tolist()))


def list_nodes(state: State, fmap: FeatureMap = "") -> Iterator[list[Node]]:
    """Yield each tree's nodes, with every node before its children and the left child first."""
    model, features = state.model, read_columns(state, fmap)
    if state.origin is not None:
        entries = TreeEntries(_original_entries(state))
    else:
        table = trees.write_trees(model.trees, model.n_features, _recodings(state))
        entries = TreeEntries(list(table))
    lists, sizes, width = trees.read_lists(entries, model.n_outputs)
    listing, counts, codes = trees.read_codes(entries, lists["split_type"], sizes)
    words, bounds = codes.tolist(), pairwise(starts_of(counts).tolist())
    listed = {at: words[low:high] for at, (low, high) in zip(listing.tolist(), bounds, strict=True)}
    by_key = {key: values.tolist() for key, values in lists.items()}
    values = by_key["split_conditions"]
    if width > 1:
        read = trees.read_trees(entries, model.n_features, model.n_outputs)
        places = read.numbers + np.repeat(starts_of(sizes)[:-1], np.diff(read.starts))
        values = dict(zip(places.tolist(), read.values.tolist(), strict=True))
    for first in starts_of(sizes)[:-1].tolist():
        yield list(_walk(by_key, values, listed, first, features))


def _recodings(state: State) -> dict[int, Integers]:
    schema = state.model.schema
    try:
        levels = columns.levels_for_xgboost(schema, state.spare_levels)
    except ValueError:  # No file can hold these levels, so their codes are the model's own.
        return {at: np.arange(len(it.levels)) for at, it in schema.features.items() if it.levels}
    return {at: columns.recoding(schema, at, cells) for at, cells in levels.items()}


def _original_entries(state: State) -> list[Any]:
    assert state.origin is not None
    booster = documents.decode(state.origin.data).section("learner").section("gradient_booster")
    parts = (booster.section("gbtree") if "gbtree" in booster else booster).section("model")
    entries = parts.get("trees", list, [])
    return [entries[it] for it in state.origin.trees or range(len(entries))]


def _walk(
    lists: dict[str, list[Any]],
    values: Any,
    listed: dict[int, list[int]],
    first: int,
    features: list[Column],
) -> Iterator[Node]:
    """Yield the nodes of the tree that begins at ``first`` in the lists of all trees."""
    lefts, rights, indices = lists["left_children"], lists["right_children"], lists["split_indices"]
    conditions, goes_left = lists["split_conditions"], lists["default_left"]
    gains, covers = lists["loss_changes"], lists["sum_hessian"]
    stack = [(0, 0)]
    while stack:
        number, depth = stack.pop()
        at = first + number
        left, right = lefts[at], rights[at]
        if left == LEAF:
            yield Node(number, depth, covers[at], values[at])
            continue
        stack += (right, depth + 1), (left, depth + 1)
        feature, missing = features[indices[at]], left if goes_left[at] else right
        condition, codes, yes, no = conditions[at], None, left, right
        if at in listed:
            condition, codes, yes, no = None, listed[at], right, left
        elif feature.kind == "i" and condition > 1:
            # Only an absent cell is apart from the values, and it stands for "no".
            condition, yes, no = None, left + right - missing, missing
        elif feature.kind == "i" and condition > 0:
            condition, yes, no = None, right, left
        elif feature.kind == "int" and np.isfinite(condition):
            condition = int(np.ceil(condition))
        test = feature, condition, codes, yes, no, missing
        yield Node(number, depth, covers[at], None, *test, gains[at], (left, right))
