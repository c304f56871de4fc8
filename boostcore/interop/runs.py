"""Consecutive runs of entries in a flat array, such as the nodes of each tree."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Integers = NDArray[np.int64]


def starts_of(counts: NDArray[Any]) -> Integers:
    """Return where each of some consecutive runs begins, and then where the last one ends."""
    return np.concatenate([[0], np.cumsum(counts, dtype=np.int64)], dtype=np.int64)


def spans(firsts: NDArray[Any], counts: NDArray[Any]) -> Integers:
    """Return the ranges that have these beginnings and lengths, one after another."""
    starts = starts_of(counts)
    return np.arange(starts[-1]) + np.repeat(firsts - starts[:-1], counts)


def distinct(keys: Integers) -> Integers:
    """Return what `numpy.unique` does, whose hashing is slow on keys that are nearly in order."""
    keys = np.sort(keys)
    return keys[np.append(True, keys[1:] != keys[:-1])[: len(keys)]]
