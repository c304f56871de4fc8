"""Trees as flat arrays that Python and C both read.

There is one routing rule. At a split, NaN follows ``missing_goes_left``. Otherwise a numeric value
goes left when ``value <= threshold``, and a category goes left when its code is in the node's list.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

LEAF = -1

NODE_DTYPE = np.dtype(
    [
        ("threshold", "f8"),  # 0 in a leaf or a categorical split
        ("gain", "f8"),  # 0 in a leaf
        ("cover", "f8"),  # the sum of the hessians of the training rows that came here
        ("feature", "i4"),  # LEAF in a leaf
        ("left", "i4"),  # counted from the tree's root; the right child is next; 0 in a leaf
        ("category_start", "u4"),  # into `Trees.categories`; 0 where category_count is 0
        ("category_count", "i4"),  # at least 1 in a categorical split, otherwise 0
        ("missing_goes_left", "i4"),  # 0 or 1
        ("rows", "i4"),  # the number of those rows, or 0 in every node where it was not recorded
    ]
)


@dataclass(frozen=True)
class Trees:
    """A sequence of trees, whose leaf values add up to raw scores.

    Attributes
    ----------
    nodes : ndarray of NODE_DTYPE
        The nodes of all trees. A tree's root is its first node, and children follow their parent.
    values : ndarray of float64, shape (nodes, leaf width)
        What each node would add to the score as a leaf, with the learning rate applied.
    starts : ndarray of int64, shape (trees + 1,)
        Where each tree begins in ``nodes``.
    outputs : ndarray of int32, shape (trees,)
        The first of the ``leaf width`` consecutive outputs that each tree adds to.
    categories : ndarray of int32
        The codes that go left, ascending within each split, in the order of the splits.
    """

    nodes: NDArray[np.void]
    values: NDArray[np.float64]
    starts: NDArray[np.int64]
    outputs: NDArray[np.int32]
    categories: NDArray[np.int32]

    def __len__(self) -> int:
        return len(self.outputs)

    @property
    def leaf_width(self) -> int:
        """The number of values in a leaf."""
        return int(self.values.shape[1])

    @classmethod
    def empty(cls, leaf_width: int = 1) -> Self:
        """Return no trees."""
        return cls(
            np.empty(0, NODE_DTYPE),
            np.empty((0, leaf_width)),
            np.zeros(1, np.int64),
            np.empty(0, np.int32),
            np.empty(0, np.int32),
        )

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        """Return the trees of one or more parts, in order."""
        # Joining plain bytes spares NumPy a comparison of the record types of every part.
        nodes = np.concatenate([part.nodes.view(np.uint8) for part in parts]).view(NODE_DTYPE)
        categories = np.concatenate([part.categories for part in parts])
        if len(categories):
            counts = nodes["category_count"].astype(np.int64)
            nodes["category_start"] = np.where(counts > 0, np.cumsum(counts) - counts, 0)
        sizes = [part.starts[1:] - part.starts[:-1] for part in parts]
        return cls(
            nodes,
            np.concatenate([part.values for part in parts]),
            np.cumsum(np.concatenate([[0], *sizes]), dtype=np.int64),
            np.concatenate([part.outputs for part in parts]),
            categories,
        )

    def covered_by_rows(self) -> Self:
        """Return trees whose covers are row counts, in each tree that has recorded them."""
        has_rows = np.repeat(self.nodes["rows"][self.starts[:-1]] > 0, np.diff(self.starts))
        if not has_rows.any():
            return self
        nodes = self.nodes.copy()
        nodes["cover"][has_rows] = nodes["rows"][has_rows]
        return replace(self, nodes=nodes)

    def take(self, numbers: NDArray[np.intp]) -> Self:
        """Return a copy of the trees with these numbers."""
        sizes = np.diff(self.starts)[numbers]
        taken = _ranges(self.starts[numbers], sizes)
        nodes = self.nodes.take(taken)
        counts = nodes["category_count"].astype(np.int64)
        categories = self.categories[_ranges(nodes["category_start"], counts)]
        nodes["category_start"] = np.where(counts > 0, np.cumsum(counts) - counts, 0)
        starts = np.append(0, np.cumsum(sizes)).astype(np.int64)
        return type(self)(nodes, self.values[taken], starts, self.outputs[numbers], categories)

    def slice(self, start: int, stop: int) -> Self:
        """Return the trees from ``start`` up to ``stop``."""
        first, last = self.starts[start], self.starts[stop]
        nodes = self.nodes[first:last].copy()
        categorical = nodes["category_count"] > 0
        skipped = int(nodes["category_start"][categorical][0]) if categorical.any() else 0
        nodes["category_start"][categorical] -= skipped
        return type(self)(
            nodes,
            self.values[first:last],
            self.starts[start : stop + 1] - first,
            self.outputs[start:stop],
            self.categories[skipped : skipped + int(nodes["category_count"].sum())],
        )


def _ranges(starts: NDArray[np.integer], sizes: NDArray[np.int64]) -> NDArray[np.int64]:
    """Return the numbers in each of these ranges, one range after another."""
    return np.repeat(starts - (np.cumsum(sizes) - sizes), sizes) + np.arange(sizes.sum())
