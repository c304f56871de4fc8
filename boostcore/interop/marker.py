"""Trees rewritten so that a number, the marker, goes wherever NaN goes.

A model's splits know only NaN as missing. Where a format has no place for a number that stands for
a missing value, or gives one to single splits, further splits have to set that number apart.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from boostcore.common.types import Mask
from boostcore.engine.base.trees import LEAF, Trees

# What the splits on a path have shown about a feature's value. In each of these cases, later splits
# on the feature need no guard.
NOT_MARKER, MISSING, BELOW_MARKER, ABOVE_MARKER = range(4)

# A deep path or a long list of categories makes a node costly, so that work is bounded as well.
STEPS_PER_NODE = 64

Known = dict[int, int]
Routed = tuple[Trees, NDArray[np.int64]]  # with the old node that each new one stands for


class Marker(NamedTuple):
    """A number that stands for a missing value, and how the splits that route it are weighed.

    Attributes
    ----------
    low, high : float or None
        The values above ``low`` and up to ``high`` count as the marker. None is no bound.
    copy_share, least_cover : float
        A copied subtree gets this sliver of the cover, so that SHAP values stay those of the
        original.
    """

    value: float
    low: float | None
    high: float | None
    copy_share: float
    least_cover: float


def is_numeric_split(nodes: NDArray[np.void]) -> Mask:
    return (nodes["feature"] != LEAF) & (nodes["category_count"] == 0)


def route_marker(trees: Trees, marker: Marker, is_bound: Mask, most_added: int) -> Routed | None:
    """Send the marker with NaN at the splits of a mask, or return None if that adds too much."""
    parts, room = [Trees.empty(trees.leaf_width)], len(trees.nodes) + most_added
    sources, patience = [np.empty(0, np.int64)], STEPS_PER_NODE * room + len(trees.categories)
    for number in range(len(trees)):
        first, last = trees.starts[number : number + 2]
        router = _MarkerRouter(trees.slice(number, number + 1), marker, is_bound[first:last])
        if (routed := router.rewrite(room, patience)) is None:
            return None
        parts.append(routed[0])
        sources.append(routed[1] + first)
        room, patience = room - len(routed[1]), patience - router.steps
    return Trees.join(parts), np.concatenate(sources)


class _MarkerRouter:
    """Rewrites one tree, breadth first.

    A split that would send the marker away from NaN gets two guards above it. For a marker below
    the threshold, and NaN going right, that is::

        x < marker:          a copy of the left subtree
        x == marker, or NaN: a copy of the right subtree
        otherwise:           the split itself

    Below a guard the feature needs no other, and a copy omits the splits whose outcome is known.
    """

    def __init__(self, tree: Trees, marker: Marker, is_bound: Mask) -> None:
        self._tree, self._marker, nodes = tree, marker, tree.nodes
        self._features = np.where(is_bound, nodes["feature"], LEAF).tolist()
        self._lefts, self._covers = nodes["left"].tolist(), nodes["cover"].tolist()
        self._list_sizes, self.steps = nodes["category_count"].tolist(), 0
        self._thresholds = nodes["threshold"].tolist()
        self._nan_left = nodes["missing_goes_left"].astype(bool).tolist()
        self._marker_left = (nodes["threshold"] >= marker.value).tolist()
        # For each new node: the old one that it stands for, its cover, and what its path shows.
        self._queue: list[tuple[int, float, Known, bool]] = [(0, self._covers[0], {}, False)]

    def rewrite(self, room: int, patience: int) -> Routed | None:
        """Return the new tree and its sources, or None if there is no room for its nodes."""
        queue, lefts, guards = self._queue, [], {}
        for place, (node, cover, known, is_guarded) in enumerate(queue):
            lefts.append(len(queue) if self._lefts[node] else 0)
            if not self._lefts[node]:
                continue
            is_misrouted = self._marker_left[node] != self._nan_left[node]
            if self._features[node] == LEAF or self._features[node] in known or not is_misrouted:
                self._split(node, cover, known)
            else:
                guards[place] = self._guard(node, cover, known, is_guarded)
            self.steps += len(known) + self._list_sizes[node]
            if len(queue) > room or self.steps > patience:
                return None
        return self._assemble(lefts, guards)

    def _split(self, node: int, cover: float, known: Known) -> None:
        """Queue the children of a split that stays as it is."""
        feature, left = self._features[node], self._lefts[node]
        for child in (left, left + 1):
            shown = known
            if feature != LEAF and feature not in known and (child == left) != self._nan_left[node]:
                shown = known | {feature: NOT_MARKER}
            self._add(child, cover * self._share(child, node), shown)

    def _guard(self, node: int, cover: float, known: Known, is_guarded: bool) -> tuple[float, bool]:
        """Queue the children of a guard, and return its threshold and whether NaN goes left."""
        feature, left, is_low = self._features[node], self._lefts[node], self._marker_left[node]
        nan_side, other_side = (left + 1, left) if is_low else (left, left + 1)
        low, high, sliver = self._marker.low, self._marker.high, cover * self._marker.copy_share
        outer, inner = (low, high) if is_low else (high, low)
        is_outer = outer is not None and not is_guarded
        rest = known | {feature: NOT_MARKER}
        if is_outer:
            beyond = known | {feature: BELOW_MARKER if is_low else ABOVE_MARKER}
            self._add(other_side, sliver, beyond)
            self._queue.append((node, cover, known, True))
        elif self._thresholds[node] == np.inf:
            # The split only sets NaN apart, so the guard can take its place and copy nothing.
            self._add(nan_side, cover * self._share(nan_side, node), known)
            self._add(other_side, cover * self._share(other_side, node), rest)
        else:
            self._add(nan_side, sliver, known | {feature: MISSING})
            self._queue.append((node, cover, rest, False))
        if not is_low:
            self._queue[-2:] = self._queue[-1], self._queue[-2]
        if is_outer:
            return float(outer or 0.0), not is_low
        # No number lies beyond an infinite marker, so every one that is left goes with it.
        return np.inf if inner is None else inner, is_low

    def _add(self, node: int, cover: float, known: Known) -> None:
        """Queue a subtree, less the splits at its top whose outcome the path determines."""
        while (shown := known.get(self._features[node], NOT_MARKER)) != NOT_MARKER:
            goes_left = self._nan_left[node] if shown == MISSING else self._marker_left[node]
            if shown != MISSING and goes_left != (shown == BELOW_MARKER):
                break
            node = self._lefts[node] + (not goes_left)
            self.steps += 1
        self._queue.append((node, cover, known, False))

    def _share(self, child: int, parent: int) -> float:
        return float(self._covers[child] / self._covers[parent]) if self._covers[parent] else 0.5

    def _assemble(self, lefts: list[int], guards: dict[int, tuple[float, bool]]) -> Routed:
        tree = self._tree
        if not guards:
            return tree, np.arange(len(tree.nodes))
        sources, covers = (np.array([entry[it] for entry in self._queue]) for it in (0, 1))
        nodes = tree.nodes[sources]
        nodes["rows"] = 0  # A count cannot be a sliver, so the covers must stand in for it.
        nodes["left"], nodes["cover"] = lefts, np.maximum(covers, self._marker.least_cover)
        for field, column in (("threshold", 0), ("missing_goes_left", 1)):
            nodes[field][list(guards)] = [guard[column] for guard in guards.values()]
        # Each split's gain counts once, so a feature's total stays as it was.
        gains, firsts = np.zeros(len(nodes)), np.unique(sources, return_index=True)[1]
        gains[firsts] = nodes["gain"][firsts]
        nodes["gain"] = gains
        listing = nodes[nodes["category_count"] > 0][["category_start", "category_count"]].tolist()
        codes = [tree.categories[start : start + count] for start, count in listing]
        starts = np.array([0, len(nodes)], np.int64)
        categories = np.concatenate([tree.categories[:0], *codes])
        return Trees(nodes, tree.values[sources], starts, tree.outputs, categories), sources
