"""Thresholds between boostcore's ``x <= threshold`` and XGBoost's ``float32(x) < condition``."""

import warnings
from typing import Any

import numpy as np
from numpy.typing import NDArray

from boostcore.data.values import show
from boostcore.engine.trees import LEAF
from boostcore.model.model import Model

WHOLE_NUMBERS_UP_TO = 2.0**24
MOST_MERGED_SHARE = 0.1  # of a column's thresholds; among very many, a few meet by chance
MIDPOINT_BITS = 32
# Rounding treats infinity as if it were the float32 after the largest.
BEYOND_LARGEST = 2.0**128


def nearest(values: Any) -> NDArray[np.float32]:
    """Cast to float32, where too large a value becomes infinite."""
    with np.errstate(over="ignore", under="ignore"):
        return np.asarray(values).astype(np.float32)


def step(values: NDArray[Any], direction: float) -> NDArray[Any]:
    """Return the neighbouring floats of the same type."""
    with np.errstate(over="ignore", under="ignore"):
        return np.nextafter(values, values.dtype.type(direction))


def to_thresholds(conditions: NDArray[Any]) -> NDArray[np.float64]:
    """Return the largest float64 that rounds to less than each condition, which is above -inf."""
    above = nearest(conditions)
    pair = np.array([step(above, -np.inf), above], dtype=np.float64)
    middle = pair.clip(-BEYOND_LARGEST, BEYOND_LARGEST).mean(axis=0)
    return np.where(nearest(middle) < above, middle, step(middle, -np.inf))


def to_conditions(thresholds: NDArray[np.float64]) -> NDArray[np.float32]:
    """Return the least float32 above each threshold, or infinity."""
    rounded = nearest(thresholds)
    return np.where(rounded > thresholds, rounded, step(rounded, np.inf))


def warn_if_blurred(model: Model, reader: str) -> None:
    """Warn about columns whose splits lie closer together than float32 can tell apart.

    Any threshold serves float32 input exactly. The harm is in casting finer data, which the model
    does not hold, so this goes by its traces: a threshold inside a float32 that spans several
    whole numbers, one on a decimal that the cast carries across it, or many inside one float32.
    """
    nodes = model._trees.nodes
    nodes = nodes[(nodes["feature"] != LEAF) & (nodes["category_count"] == 0)]
    nodes = nodes[nodes["feature"] < model.n_features]  # derived features are computed in float64
    # The outermost thresholds only set infinity or missing values apart.
    nodes = nodes[np.abs(nodes["threshold"]) < np.finfo(np.float64).max]
    features, thresholds = nodes["feature"], nodes["threshold"]
    conditions = to_conditions(thresholds)
    inside = thresholds != to_thresholds(conditions)
    coarse = inside & (np.abs(thresholds) >= WHOLE_NUMBERS_UP_TO)
    coarse[inside] |= _crossed_by_decimal(thresholds[inside])

    # Midpoints of different pairs of decimals can differ by rounding alone.
    order = np.lexsort((thresholds, features))
    ranked, owners = thresholds[order], features[order][1:]
    with np.errstate(over="ignore"):
        distinct = (np.diff(features[order]) == 0) & (np.diff(ranked) > 1e-14 * np.abs(ranked[1:]))
    merged = distinct & (conditions[order][1:] == conditions[order][:-1])
    # A threshold of few digits lies midway between two float32 values, and those cast unharmed.
    merged &= np.ldexp(np.frexp(ranked[1:])[0], MIDPOINT_BITS) % 1 != 0
    counts = np.bincount(owners[distinct])
    crowded = np.bincount(owners[merged], minlength=len(counts)) > MOST_MERGED_SHARE * counts

    if blurred := np.union1d(features[coarse], np.flatnonzero(crowded)).tolist():
        names = [model.feature_names[at] if model.feature_names else at for at in blurred]
        warnings.warn(
            f"{reader} reads float32, which is too coarse for the splits on the columns "
            f"{show(names)}: rows near a threshold can reach another leaf than they do here. "
            "Centre those columns, or cast them to float32, before training.",
            stacklevel=4,
        )


def _crossed_by_decimal(thresholds: NDArray[np.float64]) -> NDArray[np.bool_]:
    """Find thresholds such as 0.2, midway from 0.1 to 0.3, which float32(0.2) is beyond."""
    narrow = nearest(thresholds)
    decimals = np.array([float(str(value)) for value in narrow])
    is_decimal = np.isclose(decimals, thresholds, rtol=1e-14, atol=0)
    return is_decimal & ((decimals <= thresholds) != (narrow <= thresholds))
