"""Thresholds for tools that round a table to float32, as shap does for scikit-learn's trees.

A threshold lies midway between two values of a node. Where a feature's values are evenly spaced,
such as 0.1, 0.2 and 0.3, a third value often lies within rounding of that midpoint. Rounding it to
float32 can carry it across, and the tool would then explain another leaf than the model reached. So
the threshold is moved, by about one float32 step, to keep such a *near value* on its own side.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from boostcore.common.types import Floats
from boostcore.engine.base.matrix import Matrix
from boostcore.engine.base.trees import LEAF
from boostcore.interop.float32 import nearest, step, to_conditions, to_thresholds

# The repeated values of a table are looked for in a sample of at most so many rows and cells.
SAMPLE_ROWS, SAMPLE_CELLS = 2048, 1 << 18
# A feature repeats its values if a sample has at most this many distinct ones for each row.
MOST_DISTINCT = 0.9
# A midpoint of two decimals that is this close to a third differs from it by rounding alone.
ROUNDING = 2.0**-48
# The most that a percentile moves, as a share of the usual gap between thresholds.
LARGEST_MOVE = 1e-4


def sample_rows(matrix: Matrix) -> Matrix | None:
    """Return a copy of some evenly spaced rows of a dense table, for `find_near_values`."""
    n_rows = min(matrix.n_rows, SAMPLE_ROWS, SAMPLE_CELLS // matrix.n_features)
    if matrix.is_sparse or n_rows < 2:
        return None
    return matrix.take(np.arange(n_rows) * matrix.n_rows // n_rows)


def find_near_values(rows: Matrix, nodes: NDArray[np.void]) -> Floats:
    """Return the features and values that lie within rounding of a threshold.

    They tell no more about the rows than those thresholds do, so a pickle may hold them.
    """
    sample = np.sort(rows.to_dense().T, axis=1)
    is_new = np.ones(sample.shape, np.bool_)
    is_new[:, 1:] = sample[:, 1:] > sample[:, :-1]
    is_new &= is_new.sum(axis=1, keepdims=True) <= MOST_DISTINCT * rows.n_rows
    features, places = np.nonzero(is_new & (np.abs(sample) < np.inf) & (np.rint(sample) != sample))
    values = sample[features, places]
    if not len(values):
        return np.empty((0, 2))
    keys, used = _keys(features, values), np.sort(_keys(nodes["feature"], nodes["threshold"]))
    is_near = used.take(np.searchsorted(used, keys), mode="clip") == keys
    return np.column_stack([features, values])[is_near]


def float32_thresholds(nodes: NDArray[np.void], near_values: Floats) -> Floats:
    """Return thresholds that route rounded values as the nodes' own route the true ones."""
    thresholds = nodes["threshold"]
    rounded = nearest(thresholds)
    # A value that the sample lacks is probably the shortest decimal, if the midpoint is that too.
    decimals = rounded.astype(str).astype(np.float64)
    with np.errstate(invalid="ignore"):
        near = np.where(abs(decimals - thresholds) <= ROUNDING * abs(thresholds), decimals, np.nan)
    if len(near_values):
        known, firsts = np.unique(_keys(*near_values.T), return_index=True)
        keys = _keys(nodes["feature"], thresholds)
        places = np.searchsorted(known, keys).clip(max=len(known) - 1)
        near = np.where(known[places] == keys, near_values[firsts[places], 1], near)
    # With background rows shap rounds the thresholds too, but leaves those rows as they are.
    raised = np.maximum(np.maximum(thresholds, rounded), _rounding_up_to(near))
    lowered = np.minimum(thresholds, to_thresholds(rounded))
    return np.select([near <= thresholds, near > thresholds], [raised, lowered], thresholds)


def thresholds_that_round_up(nodes: NDArray[np.void]) -> Floats:
    """Return thresholds that a value equal to them still passes when they alone are rounded.

    A percentile is usually one of the values. A feature whose thresholds show that float32 is too
    coarse for it keeps them, since other values would be within the move.
    """
    thresholds = nodes["threshold"].copy()
    for feature in np.unique(nodes["feature"][nodes["feature"] != LEAF]):
        own = np.flatnonzero((nodes["feature"] == feature) & np.isfinite(thresholds))
        distinct, places = np.unique(thresholds[own], return_inverse=True)
        with np.errstate(over="ignore"):
            gap = np.median(np.diff(distinct)) if len(distinct) > 1 else 1.0
        raised = _rounding_up_to(distinct)
        thresholds[own] = np.where(raised - distinct < LARGEST_MOVE * gap, raised, distinct)[places]
    return thresholds


def _rounding_up_to(values: Floats) -> Floats:
    """Return the least numbers that are no less than these, even as float32."""
    rounds_down = nearest(values) < values
    return np.where(rounds_down, step(to_thresholds(to_conditions(values)), np.inf), values)


def _keys(features: NDArray[Any], values: Floats) -> NDArray[np.int64]:
    """Return numbers that are equal where the features are, and the values are as float32."""
    return features.astype(np.int64) << 32 | nearest(values).view(np.uint32)
