"""Partial dependence from the trees alone, as scikit-learn's ``method="recursion"`` computes it.

Friedman, "Greedy Function Approximation", 2001, section 8.2. A point follows the splits on the
chosen features. At any other split it goes both ways, in proportion to the training rows.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from boostcore.common.limits import MAX_LEVELS
from boostcore.common.types import Floats, Mask
from boostcore.data.encoding import NUMBER
from boostcore.data.readers.names import name_column
from boostcore.data.schema import Schema
from boostcore.engine.base.trees import LEAF, Trees
from boostcore.model.ensemble import Ensemble

# Trees and points are taken in batches that can visit at most about this many nodes.
BATCH_VISITS = 1 << 22


def sum_over_paths(model: Ensemble, grid: Any, features: Any) -> Floats:
    """Return the trees' mean sum, outputs by points, with these features set to each grid row."""
    features = np.asarray(features, np.intp).tolist()
    points = _encode(model.schema, grid, features)
    columns = np.full(model.n_features, -1)
    columns[features] = np.arange(len(features))
    sums = np.zeros((model.n_outputs, len(points)))
    trees = model.trees.covered_by_rows()
    n_points = max(1, BATCH_VISITS // int(np.diff(trees.starts).max(initial=1)))
    n_trees = max(1, n_points // len(points))
    for first in range(0, len(trees), n_trees):
        batch = trees.slice(first, min(first + n_trees, len(trees)))
        for start in range(0, len(points), n_points):
            own = slice(start, start + n_points)
            _add_paths(batch, points[own], columns, sums[:, own])
    return sums


def _encode(schema: Schema, grid: Any, features: list[int]) -> Floats:
    readers = [(schema.features.get(it, NUMBER), name_column(schema.names, it)) for it in features]
    cells = [
        feature.encode_cell(cell, subject, schema.missing)
        for point in grid
        for cell, (feature, subject) in zip(point, readers, strict=True)
    ]
    return np.reshape(cells, (-1, len(features)))


def _add_paths(trees: Trees, points: Floats, columns: NDArray[np.intp], sums: Floats) -> None:
    """Walk all points down all trees a level at a time. A visit has a tree, a point and a share."""
    nodes = trees.nodes
    tree, point = np.indices((len(trees), len(points))).reshape(2, -1)
    node, share = trees.starts[tree], np.ones(len(tree))
    while len(node):
        ends = nodes["feature"][node] == LEAF
        for offset, values in enumerate(trees.values[node[ends]].T):
            places = (trees.outputs[tree[ends]] + offset) * len(points) + point[ends]
            sums += np.bincount(places, values * share[ends], sums.size).reshape(sums.shape)
        tree, point, node, share = tree[~ends], point[~ends], node[~ends], share[~ends]
        left, column = trees.starts[tree] + nodes["left"][node], columns[nodes["feature"][node]]
        to_left, is_set = nodes["cover"][left] / nodes["cover"][node], column >= 0
        to_left[is_set] = _goes_left(trees, node[is_set], points[point[is_set], column[is_set]])
        share = np.concatenate([share * to_left, share * (1 - to_left)])
        kept = share > 0
        tree, point = np.tile(tree, 2)[kept], np.tile(point, 2)[kept]
        node, share = np.concatenate([left, left + 1])[kept], share[kept]


def _goes_left(trees: Trees, node: NDArray[np.intp], values: Floats) -> Mask:
    nodes, is_missing = trees.nodes, np.isnan(values)
    goes_left: Mask = values <= nodes["threshold"][node]
    listing = (nodes["category_count"][node] > 0) & ~is_missing
    if listing.any():
        owners = np.arange(len(nodes)).repeat(nodes["category_count"])
        pairs = node[listing] * MAX_LEVELS + values[listing].astype(np.int64)
        goes_left[listing] = np.isin(pairs, owners * MAX_LEVELS + trees.categories)
    goes_left[is_missing] = nodes["missing_goes_left"][node[is_missing]]
    return goes_left
