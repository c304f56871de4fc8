"""The approximate algorithm with global proposals: each tree gets its own candidate thresholds."""

import numpy as np
from numpy.typing import NDArray

from boostcore.engine.approx.sketch import Sketch
from boostcore.engine.base.matrix import Matrix
from boostcore.engine.base.trees import Trees
from boostcore.engine.grow.builder import TreeBuilder
from boostcore.engine.grow.settings import TreeSettings
from boostcore.engine.hist.blocks import BinnedBlocks


class ApproximateBuilder:
    """A `TreeBuilder` that bins the table at the hessian-weighted quantiles of each tree's rows."""

    def __init__(
        self,
        matrix: Matrix,
        sketch: Sketch,
        category_counts: NDArray[np.int32],
        max_bin: int,
        settings: TreeSettings,
        threads: int,
    ) -> None:
        self._matrix = matrix.by_columns()
        self._category_counts = category_counts
        self._max_bin = max_bin
        self._settings = settings
        self._threads = threads
        self._sketch = sketch
        self._last: tuple[NDArray[np.float64], TreeBuilder] | None = None

    def grow(
        self,
        gradients: NDArray[np.float64] | None,
        hessians: NDArray[np.float64] | None,
        *,
        count: int = 1,
        key: int = 0,
        first_tree: int = 0,
        labels: NDArray[np.int32] | None = None,
        active: NDArray[np.bool_] | None = None,
        scores: NDArray[np.float64] | None = None,
        leaves: NDArray[np.int32] | None = None,
        learning_rate: float | None = None,
        routes_inactive: bool = True,
    ) -> Trees:
        """Grow `count` trees, as `TreeBuilder.grow` does."""
        n_rows = self._matrix.n_rows
        parts = []
        for tree in range(count):
            own_hessians, own_active = (_share(rows, tree, n_rows) for rows in (hessians, active))
            weights = np.ones(n_rows) if own_hessians is None else own_hessians
            weights = weights.copy() if own_active is None else np.where(own_active, weights, 0.0)
            width = self._settings.leaf_width * n_rows
            part = self._builder_for(weights).grow(
                _share(gradients, tree, width),
                own_hessians,
                key=key,
                first_tree=first_tree + tree,
                labels=labels,
                active=own_active,
                scores=_share(scores, tree, width),
                leaves=_share(leaves, tree, n_rows),
                learning_rate=learning_rate,
                routes_inactive=routes_inactive,
            )
            part.outputs[:] = tree if part.leaf_width == 1 else 0
            parts.append(part)
        return Trees.join(parts)

    def _builder_for(self, weights: NDArray[np.float64]) -> TreeBuilder:
        # Hessians that have overflowed are for the builder to report.
        weights[~np.isfinite(weights)] = 0.0
        if self._last is None or not np.array_equal(weights, self._last[0]):
            self._last = None  # frees the old bins before the new ones are made
            threads = self._threads
            edges = self._sketch.edges(
                weights, self._max_bin, self._settings.threshold_placement, threads
            )
            blocks = BinnedBlocks(self._matrix, *edges, self._category_counts, threads)
            self._last = weights, TreeBuilder(blocks, self._settings, threads)
        return self._last[1]


def _share(array: np.ndarray | None, tree: int, size: int) -> np.ndarray | None:
    """Return one tree's part of an array, or the whole if all trees share it."""
    return None if array is None else array.reshape(-1, size)[tree if array.size > size else 0]
