"""A `ModelFile` as the nested dictionaries of ``dump_model``, and as a table of nodes."""

import copy
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from boostcore.interop.lightgbm.arrays import (
    CATEGORICAL,
    DEFAULT_LEFT,
    MISSING_SHIFT,
    MISSING_TYPES,
    TreeArrays,
)
from boostcore.interop.lightgbm.columns import read_info
from boostcore.interop.lightgbm.record import VERSION, ModelFile, bounded

Node = dict[str, Any]
MOST_GAIN = float(np.float32(1e38))
COLUMNS = (
    *("tree_index", "node_depth", "node_index", "left_child", "right_child", "parent_index"),
    *("split_feature", "split_gain", "threshold", "decision_type", "missing_direction"),
    *("missing_type", "value", "weight", "count"),
)


def dump_model(
    file: ModelFile,
    start_iteration: int = 0,
    num_iteration: int = -1,
    importance_type: str = "split",
) -> dict[str, Any]:
    """Return some iterations of a model as plain JSON data."""
    trees = file.iterations(start_iteration, num_iteration).trees
    n_sets = np.bincount(trees.split_trees[trees.is_categorical], minlength=len(trees))
    keys = ("tree_index", "num_leaves", "num_cat", "shrinkage", "tree_structure")
    entries = zip(
        file.trees_of(start_iteration, num_iteration),
        trees.num_leaves.tolist(),
        n_sets.tolist(),
        _numbers(trees.shrinkage),
        _roots(trees),
        strict=True,
    )
    infos = zip(file.feature_names, map(read_info, file.feature_infos), strict=True)
    return {
        "name": "tree",
        "version": f"v{VERSION}",
        "num_class": file.n_outputs,
        "num_tree_per_iteration": file.n_outputs,
        "label_index": file.label_index,
        "max_feature_idx": file.n_features - 1,
        **({} if file.objective is None else {"objective": file.objective}),
        "average_output": file.average_output,
        "feature_names": list(file.feature_names),
        "monotone_constraints": list(file.monotone_constraints),
        "feature_infos": {
            name: {"min_value": low, "max_value": high, "values": list(info.codes)}
            for name, info in infos
            if info is not None
            for low, high in [_numbers(bounded([info.low, info.high]))]
        },
        "tree_info": [dict(zip(keys, entry, strict=True)) for entry in entries],
        "feature_importances": dict(file.whole_importances(importance_type, num_iteration)),
        "pandas_categorical": copy.deepcopy(file.pandas_categorical),
    }


def trees_to_dataframe(file: ModelFile) -> Any:
    """Return a row for each node, with each split before its left and then its right subtree."""
    import pandas as pd

    rows = []
    for tree, root in enumerate(_roots(file.trees)):
        pending: list[tuple[Node, int, str | None]] = [(root, 1, None)]
        while pending:
            node, depth, parent = pending.pop()
            label = _label(tree, node)
            if "split_index" in node:
                left, right = node["left_child"], node["right_child"]
                pending += [(right, depth + 1, label), (left, depth + 1, label)]
                rest: tuple[Any, ...] = (
                    *(_label(tree, left), _label(tree, right), parent),
                    file.feature_names[node["split_feature"]],
                    *(node["split_gain"], node["threshold"], node["decision_type"]),
                    *("left" if node["default_left"] else "right", node["missing_type"]),
                    *(node["internal_value"], node["internal_weight"], node["internal_count"]),
                )
            else:
                sizes = (node["leaf_weight"], node["leaf_count"]) if parent else (None, None)
                rest = (None, None, parent, *[None] * 6, node["leaf_value"], *sizes)
            rows.append((tree, depth, label, *rest))
    return pd.DataFrame(rows, columns=list(COLUMNS))


def _label(tree: int, node: Node) -> str:
    if "split_index" in node:
        return f"{tree}-S{node['split_index']}"
    return f"{tree}-L{node.get('leaf_index', 0)}"


def _numbers(values: NDArray[Any]) -> list[float]:
    """Return numbers as they come out of LightGBM's JSON, where a whole one is an integer."""
    numbers = values.astype(object)
    is_whole = (values == np.floor(values)) & (np.abs(values) < 1e17)
    numbers[is_whole] = values[is_whole].astype(np.int64).astype(object)
    return list(numbers.tolist())


def _roots(trees: TreeArrays) -> list[Node]:
    """Return each tree as nested nodes. A loop links them, since a tree may be very deep."""
    thresholds: list[Any] = _numbers(bounded(trees.threshold))
    owners, codes = trees.left_codes()
    categorical = np.flatnonzero(trees.is_categorical)
    firsts, words = np.searchsorted(owners, categorical).tolist(), list(map(str, codes.tolist()))
    for at, (low, high) in zip(categorical.tolist(), pairwise([*firsts, len(words)]), strict=True):
        thresholds[at] = "||".join(words[low:high])
    split_starts, leaf_starts = trees.split_starts[:-1], trees.leaf_starts[:-1]
    split_firsts, leaf_firsts = split_starts[trees.split_trees], leaf_starts[trees.split_trees]
    splits = [
        {
            "split_index": number,
            "split_feature": feature,
            "split_gain": gain,
            "threshold": threshold,
            "decision_type": "==" if kind & CATEGORICAL else "<=",
            "default_left": bool(kind & DEFAULT_LEFT),
            "missing_type": MISSING_TYPES[kind >> MISSING_SHIFT],
            "internal_value": value,
            "internal_weight": weight,
            "internal_count": count,
        }
        for number, feature, gain, threshold, kind, value, weight, count in zip(
            (np.arange(len(thresholds)) - split_firsts).tolist(),
            trees.split_feature.tolist(),
            _numbers(bounded(trees.split_gain, MOST_GAIN)),
            thresholds,
            trees.decision_type.tolist(),
            _numbers(trees.internal_value),
            _numbers(trees.internal_weight),
            trees.internal_count.tolist(),
            strict=True,
        )
    ]
    leaves = [
        {"leaf_index": number, "leaf_value": value, "leaf_weight": weight, "leaf_count": count}
        for number, value, weight, count in zip(
            (np.arange(len(trees.leaf_value)) - np.repeat(leaf_starts, trees.num_leaves)).tolist(),
            _numbers(trees.leaf_value),
            _numbers(trees.leaf_weight),
            trees.leaf_count.tolist(),
            strict=True,
        )
    ]
    nodes = splits + leaves
    for key, children in (("left_child", trees.left_child), ("right_child", trees.right_child)):
        places = np.where(
            children < 0, len(splits) + leaf_firsts + ~children, split_firsts + children
        )
        for split, place in zip(splits, places.tolist(), strict=True):
            split[key] = nodes[place]
    return [
        splits[split]
        if size > 1
        else {key: leaves[leaf][key] for key in ("leaf_value", "leaf_count")}
        for size, split, leaf in zip(trees.num_leaves, split_starts, leaf_starts, strict=True)
    ]
