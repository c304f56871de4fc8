"""Thresholds between boostcore's ``x <= threshold`` and XGBoost's ``float32(x) < condition``."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from boostcore.common.types import Floats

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


def to_thresholds(conditions: NDArray[Any]) -> Floats:
    """Return the largest float64 that rounds to less than each condition, which is above -inf."""
    above = nearest(conditions)
    pair = np.array([step(above, -np.inf), above], dtype=np.float64)
    middle = pair.clip(-BEYOND_LARGEST, BEYOND_LARGEST).mean(axis=0)
    return np.where(nearest(middle) < above, middle, step(middle, -np.inf))


def to_conditions(thresholds: Floats) -> NDArray[np.float32]:
    """Return the least float32 above each threshold, or infinity."""
    rounded = nearest(thresholds)
    return np.where(rounded > thresholds, rounded, step(rounded, np.inf))
