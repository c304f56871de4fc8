"""AdaBoost.R2's score: the lower weighted median of the trees' values."""

from collections.abc import Iterable, Iterator

import numpy as np
from numpy.typing import NDArray

from boostcore.common.types import Floats
from boostcore.engine.base.trees import Trees

# Rows are sorted in chunks, which bounds the memory of the sort and lets Ctrl-C through.
VALUES_PER_CHUNK = 1 << 18


def _chunks(leaves: NDArray[np.int32]) -> Iterator[slice]:
    step = 1 + VALUES_PER_CHUNK // leaves.shape[1]
    return (slice(start, start + step) for start in range(0, len(leaves), step))


def staged_medians(
    trees: Trees, weights: Floats, leaves: NDArray[np.int32], stops: Iterable[int]
) -> Iterator[Floats]:
    """Yield, for each stop, every row's median over the trees before it, as a column."""
    order = np.empty_like(leaves)
    for rows in _chunks(leaves):
        values = trees.values[leaves[rows] + trees.starts[:-1], 0]
        order[rows] = np.argsort(values, axis=1, kind="stable")

    for stop in stops:
        medians = np.empty((len(leaves), 1))
        for rows in _chunks(leaves):
            # Leaving out the later trees keeps the others sorted, so one sort serves all stages.
            ranked = order[rows][order[rows] < stop].reshape(-1, stop)
            cumulative = np.cumsum(weights[ranked], axis=1)
            middle = (cumulative >= 0.5 * cumulative[:, -1:]).argmax(axis=1, keepdims=True)
            tree = np.take_along_axis(ranked, middle, axis=1)
            leaf = np.take_along_axis(leaves[rows], tree, axis=1)
            medians[rows] = trees.values[trees.starts[tree] + leaf, 0]
        yield medians
