"""Trees, between `Trees` and XGBoost's document.

XGBoost sends a row left if ``float32(x) < condition``, or if its category is not in the split's
list. Where our routing rule cannot express that directly, the two children are swapped.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from boostcore.common.types import Floats, Mask
from boostcore.data.readers.names import name_column
from boostcore.engine.base.trees import LEAF, NODE_DTYPE, Trees
from boostcore.interop import float32
from boostcore.interop.xgboost.columns import BLANK, Levels
from boostcore.interop.xgboost.document import Document, Section
from boostcore.model.validation import MAX_NODES

Integers = NDArray[np.int64]


@dataclass
class ForeignTree:
    """A tree in our layout, whose categorical splits still list XGBoost's codes."""

    nodes: NDArray[np.void]
    values: Floats
    codes: dict[int, Integers]  # by ascending node
    numbers: Integers  # of each node in the file


def read_tree(tree: Section, n_features: int, n_outputs: int) -> ForeignTree:
    """Read the nodes that a row can reach, which leaves out the pruned ones."""
    sizes = tree.section("tree_param")
    size = sizes.count("num_nodes", MAX_NODES)
    width = sizes.count("size_leaf_vector", n_outputs, 1) or 1
    left, right = tree.integers("left_children", size), tree.integers("right_children", size)
    conditions = tree.floats("split_conditions", size)
    codes = read_codes(tree, size)
    categorical = np.zeros(size, bool)
    categorical[list(codes)] = True
    # The condition -inf sends every number right. No threshold does, but +inf sends them all left.
    swapped = categorical | (conditions == -np.inf)

    splits = _find_splits(tree, left, right)
    pairs = np.column_stack([left[splits], right[splits]])
    order = np.append(0, np.where(swapped[splits, None], pairs[:, ::-1], pairs))
    place = np.full(size, -1)
    place[order] = np.arange(len(order))
    if np.count_nonzero(place >= 0) < len(order):
        raise ValueError(f"two nodes of {tree.name} share a child")

    features = tree.integers("split_indices", size)[splits]
    if ((features < 0) | (features >= n_features)).any():
        raise ValueError(f"{tree.name} splits on a feature that the model does not have")
    thresholds = np.where(swapped[splits], np.inf, float32.to_thresholds(conditions[splits]))
    nodes = np.zeros(len(order), NODE_DTYPE)
    inner = place[splits]
    nodes["feature"] = LEAF
    nodes["feature"][inner] = features
    nodes["left"][inner] = 1 + 2 * np.arange(len(splits))
    nodes["threshold"][inner] = np.where(categorical[splits], 0.0, thresholds)
    default_left = tree.integers("default_left", size) != 0
    nodes["missing_goes_left"][inner] = (default_left ^ swapped)[splits]
    # Trees with vector leaves had no statistics before XGBoost 3.2.
    if "sum_hessian" in tree:
        nodes["cover"] = tree.floats("sum_hessian", size)[order]
        # XGBoost's gain overflows on large targets, and no prediction depends on it.
        gains = float32.nearest(tree.floats("loss_changes", size))
        nodes["gain"][inner] = np.nan_to_num(gains[splits])

    leaves = order[nodes["feature"] == LEAF]
    values = np.zeros((len(order), width))
    if width > 1:
        values[place[leaves]] = _read_vectors(tree, leaves, right, width)
    else:
        values[place[leaves], 0] = conditions[leaves]
    kept = {int(place[node]): codes[node] for node in codes if place[node] >= 0 and left[node] >= 0}
    return ForeignTree(nodes, values, dict(sorted(kept.items())), order)


def largest_codes(trees: Sequence[ForeignTree]) -> dict[int, int]:
    """Return the largest code that a split lists, for each feature with categorical splits."""
    largest: dict[int, int] = {}
    for tree in trees:
        for node, codes in tree.codes.items():
            feature = int(tree.nodes["feature"][node])
            largest[feature] = max(largest.get(feature, 0), int(codes.max()))
    return largest


def route_as_missing(trees: Sequence[ForeignTree], missing: float, levels: Levels) -> None:
    """Send the category whose code is ``missing`` with the missing values, as XGBoost does."""
    if not (missing >= 0 and missing.is_integer()):
        return
    for tree in trees:
        for node, codes in tree.codes.items():
            if missing < len(levels[int(tree.nodes["feature"][node])]):
                join = np.union1d if tree.nodes["missing_goes_left"][node] else np.setdiff1d
                tree.codes[node] = join(codes, [int(missing)])
                if not len(tree.codes[node]):
                    raise ValueError(
                        f"a split sets the category with the code {missing:g} apart from missing "
                        f"values, so it was not trained with missing={missing:g}"
                    )


def join_trees(
    trees: Sequence[ForeignTree],
    outputs: Integers,
    recodings: Mapping[int, Integers],
    names: Sequence[str | int] | None,
) -> Trees:
    """Return the trees with our category codes, and with a value in every node."""
    if not trees:
        return Trees.empty()
    if len({tree.values.shape[1] for tree in trees}) > 1:
        raise ValueError("it mixes trees of one output with trees of vector leaves")
    blanks = {feature: np.count_nonzero(codes == BLANK) for feature, codes in recodings.items()}
    parts = []
    for number, tree in enumerate(trees):
        nodes, lists = tree.nodes, [np.empty(0, np.int64)]
        for node, listed in tree.codes.items():
            feature = int(nodes["feature"][node])
            recoding, column = recodings.get(feature, listed[:0]), name_column(names, feature)
            if listed.max() >= len(recoding):
                raise ValueError(
                    f"a split lists category {listed.max()} of {column}, which has "
                    f"{len(recoding)} levels"
                )
            codes = recoding[listed]
            if np.sum(codes == BLANK) != blanks[feature] * nodes["missing_goes_left"][node]:
                raise ValueError(
                    f"{column} has a blank level that the trees tell apart from a missing value, "
                    "and boostcore reads blank text as missing. Rename the level, in the data and "
                    "through categories="
                )
            lists.append(np.unique(codes[codes >= 0]))
            nodes["category_count"][node] = len(lists[-1])
        starts, output = np.array([0, len(nodes)]), outputs[number : number + 1].astype(np.int32)
        categories = np.concatenate(lists).astype(np.int32)
        parts.append(Trees(nodes, tree.values, starts, output, categories))
    joined = Trees.join(parts)
    _fill_splits(joined)
    return joined


def _find_splits(tree: Section, left: Integers, right: Integers) -> Integers:
    """Return the reachable splits, parents first and in the order of their children if possible."""
    lefts, rights, size = left.tolist(), right.tolist(), len(left)
    if size == 0:
        raise ValueError(f"{tree.name} has no nodes")
    queue, found = [0], []
    for node in queue:
        if lefts[node] != LEAF:
            found.append(node)
            queue += lefts[node], rights[node]
            if not (0 < lefts[node] < size and 0 < rights[node] < size and len(queue) <= size):
                raise ValueError(f"the children in {tree.name} are out of range or form a cycle")
    splits = np.array(found, dtype=np.int64)
    first_children = np.minimum(left[splits], right[splits])
    # Sorting by the first child keeps XGBoost's node numbers, provided children follow parents.
    return splits[np.argsort(first_children)] if (first_children > splits).all() else splits


def read_codes(tree: Section, size: int) -> dict[int, Integers]:
    """Return the codes that go right, for each categorical split."""
    if "split_type" not in tree or not (kinds := tree.integers("split_type", size)).any():
        return {}
    codes, nodes = tree.integers("categories"), tree.integers("categories_nodes")
    starts = tree.integers("categories_segments", len(nodes))
    counts = tree.integers("categories_sizes", len(nodes))
    if not (
        np.array_equal(nodes, np.flatnonzero(kinds))
        and ((counts > 0) & (counts <= len(codes))).all()
        and np.array_equal(starts, np.cumsum(counts) - counts)
        and counts.sum() == len(codes)
        and codes.min() >= 0
    ):
        raise ValueError(f"the lists of categories in {tree.name} do not match its splits")
    return dict(zip(nodes.tolist(), np.split(codes, starts[1:]), strict=True))


def _read_vectors(tree: Section, leaves: Integers, right: Integers, width: int) -> Floats:
    if "leaf_weights" not in tree:
        return tree.floats("base_weights", len(right) * width).reshape(-1, width)[leaves]
    # Since XGBoost 3.2, a leaf's right child is its row in a table of leaves.
    table, rows = tree.floats("leaf_weights"), right[leaves]
    count = len(table) // width
    if len(table) % width or count < len(rows) or ((rows < 0) | (rows >= count)).any():
        raise tree.fault("leaf_weights", "does not match the leaves")
    return table.reshape(-1, width)[rows]


def _fill_splits(trees: Trees) -> None:
    """Give each split the mean of its leaves, as the file's own weights lack the learning rate.

    Without statistics, every leaf gets the same cover.
    """
    nodes, values, cover = trees.nodes, trees.values, trees.nodes["cover"]
    left = nodes["left"] + np.repeat(trees.starts[:-1], np.diff(trees.starts))
    is_split = nodes["feature"] != LEAF
    levels, level = [], trees.starts[:-1]
    while len(level := level[is_split[level]]):
        levels.append(level)
        level = np.concatenate([left[level], left[level] + 1])
    counts_leaves = not cover.any()
    if counts_leaves:
        cover[:] = 1
    with np.errstate(all="ignore"):  # the model refuses whatever is not finite
        for level in reversed(levels):
            first, second = left[level], left[level] + 1
            total = cover[first] + cover[second]
            share = np.where(total > 0, cover[first] / total, 0.5)[:, None]
            values[level] = share * values[first] + (1 - share) * values[second]
            if counts_leaves:
                cover[level] = total


def write_trees(trees: Trees, n_features: int, recodings: Mapping[int, Integers]) -> list[Document]:
    """Return each tree's entry. ``recodings`` has our code for each of XGBoost's."""
    return [
        {"id": number, **_write_tree(trees.slice(number, number + 1), n_features, recodings)}
        for number in range(len(trees))
    ]


def written_numbers(tree: Trees, recodings: Mapping[int, Integers]) -> Integers:
    """Return the number that each node of one tree has in its entry."""
    return _arrange(tree, recodings)[0]


def _arrange(
    tree: Trees, recodings: Mapping[int, Integers]
) -> tuple[Integers, Mask, dict[int, Integers]]:
    """Return the order of the nodes, which splits swap their children, and the codes they list."""
    nodes = tree.nodes
    # No condition is above infinity, so "all go left" becomes "none go left".
    swapped = nodes["threshold"] == np.inf
    lists = {}
    for node in np.flatnonzero(nodes["category_count"]).tolist():
        start, count = int(nodes["category_start"][node]), int(nodes["category_count"][node])
        recoding = recodings[int(nodes["feature"][node])]
        goes_left = np.isin(recoding, tree.categories[start : start + count])
        goes_right = ~goes_left & (recoding >= 0)
        # An unlisted code goes left. Listing the side without missing values treats it as one.
        swapped[node] = not (nodes["missing_goes_left"][node] and goes_right.any())
        lists[node] = np.flatnonzero(goes_left if swapped[node] else goes_right)
    order, traded = np.arange(len(nodes)), nodes["left"][swapped]
    order[traded], order[traded + 1] = traded + 1, traded
    return order, swapped, lists


def _write_tree(tree: Trees, n_features: int, recodings: Mapping[int, Integers]) -> Document:
    nodes, size, width = tree.nodes, len(tree.nodes), tree.leaf_width
    order, swapped, lists = _arrange(tree, recodings)
    conditions = float32.to_conditions(nodes["threshold"])
    conditions[nodes["threshold"] == np.inf] = -np.inf
    nodes, values = nodes[order], float32.nearest(tree.values[order])
    is_leaf, categorical = nodes["feature"] == LEAF, np.flatnonzero(nodes["category_count"])
    splits, left = np.flatnonzero(~is_leaf), nodes["left"]
    parents = np.full(size, MAX_NODES if width == 1 else -1, np.int32)
    parents[left[splits]] = parents[left[splits] + 1] = splits
    codes = [lists[node] for node in order[categorical].tolist()]
    counts = np.array([len(listed) for listed in codes], np.int64)
    goes_left = nodes["missing_goes_left"].astype(bool) ^ swapped[order]
    entry = {
        "base_weights": values.ravel(),
        "categories": np.concatenate([counts[:0], *codes]).astype(np.int32),
        "categories_nodes": categorical.astype(np.int32),
        "categories_segments": np.cumsum(counts) - counts,
        "categories_sizes": counts,
        "default_left": goes_left.astype(np.uint8),
        "left_children": np.where(is_leaf, LEAF, left).astype(np.int32),
        "loss_changes": np.nan_to_num(float32.nearest(nodes["gain"])),
        "parents": parents,
        "right_children": np.where(is_leaf, LEAF, left + 1).astype(np.int32),
        "split_conditions": np.where(is_leaf, values[:, 0], conditions[order]),
        "split_indices": np.maximum(nodes["feature"], 0),
        "split_type": (nodes["category_count"] > 0).astype(np.uint8),
        "sum_hessian": np.nan_to_num(float32.nearest(nodes["cover"])),
    }
    if width > 1:  # older releases read the leaves from base_weights
        entry["leaf_weights"] = values[is_leaf].ravel()
        entry["right_children"][is_leaf] = np.arange(size - len(splits))
    sizes = {"num_deleted": 0, "num_feature": n_features, "num_nodes": size}
    sizes["size_leaf_vector"] = width
    return {**entry, "tree_param": {key: str(count) for key, count in sizes.items()}}
