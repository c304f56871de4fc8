"""Trees rewritten so that XGBoost, with its default settings, treats missing values as we do.

XGBoost has one default direction at a split, which NaN and an absent sparse cell both follow. Its
files have no place for a number that stands for a missing value, which is called the marker here.
"""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from boostcore.common.types import Mask
from boostcore.data.readers.names import name_column
from boostcore.data.schema import Schema
from boostcore.engine.base.trees import LEAF, Trees
from boostcore.interop import float32
from boostcore.model.ensemble import Ensemble

MOST_ADDED_NODES = 1 << 21
# A copied subtree gets a sliver of the cover, so that SHAP values stay those of the original.
COPY_SHARE = 2.0**-18
LEAST_COVER = 1e-30
# What the splits on a path have shown about a feature's value. In each of these cases, later splits
# on the feature need no guard.
NOT_MARKER, MISSING, BELOW_MARKER, ABOVE_MARKER = range(4)

Known = dict[int, int]


def as_xgboost_reads(model: Ensemble, strict: bool) -> Ensemble:
    """Return a model with XGBoost's reading of a table, and the same predictions.

    If no such model exists, ``strict`` raises ValueError. Otherwise the closest one is returned.
    """
    schema, trees, marker = model.schema, model.trees, model.schema.missing
    is_sparse = schema.sparse is not None and marker != 0
    if strict and is_sparse:
        _check_one_direction(schema, trees)
    if marker == marker:
        # A missing value adds nothing to a linear model, and neither does 0.
        if strict and marker != 0 and model.coefficients is not None:
            raise _marker_error(marker, "a linear model cannot set it apart")
        routed = _route_marker(trees, marker)
        if routed is None and strict:
            raise _marker_error(marker, f"routing it adds over {MOST_ADDED_NODES:,} nodes")
        trees = trees if routed is None else routed
    if is_sparse and len(trees):
        # The default direction becomes that of 0, so the marker must no longer follow it.
        trees, marker = _follow_zero(schema, trees), np.nan
    schema = replace(schema, missing=marker, absent_is_missing=True, sparse=None)
    return replace(model, schema=schema, trees=trees)


def _marker_error(marker: float, reason: str) -> ValueError:
    return ValueError(
        f"XGBoost's format has no place for missing={marker:g}, and {reason}. Train with NaN in "
        "its place, or call to_xgboost with strict=False and give XGBoost NaN in its place. "
        "model_.save takes every model."
    )


def _is_numeric_split(nodes: NDArray[np.void]) -> Mask:
    return (nodes["feature"] != LEAF) & (nodes["category_count"] == 0)


def _check_one_direction(schema: Schema, trees: Trees) -> None:
    """Refuse a split between a column's absent cells and its missing values, if it had both."""
    assert schema.sparse is not None
    nodes = trees.nodes[_is_numeric_split(trees.nodes)]
    separated = nodes["feature"][(nodes["threshold"] >= 0) != nodes["missing_goes_left"]]
    if both := (schema.sparse.with_missing - schema.sparse.complete) & set(separated.tolist()):
        column = name_column(schema.names, min(both))
        raise ValueError(
            f"the model tells an absent cell of {column} from a missing value, and XGBoost reads "
            "the two alike. Train with missing=0, or call to_xgboost with strict=False and give "
            "XGBoost dense rows. model_.save takes every model."
        )


def _follow_zero(schema: Schema, trees: Trees) -> Trees:
    """Send absent cells where 0 goes, in the columns that held no missing value in training."""
    assert schema.sparse is not None
    nodes = trees.nodes.copy()
    free = _is_numeric_split(nodes) & ~np.isin(nodes["feature"], list(schema.sparse.with_missing))
    nodes["missing_goes_left"][free] = nodes["threshold"][free] >= 0
    return replace(trees, nodes=nodes)


def _route_marker(trees: Trees, marker: float) -> Trees | None:
    """Return trees in which the marker goes where NaN does, or None if they grow too large."""
    parts, room = [Trees.empty(trees.leaf_width)], len(trees.nodes) + MOST_ADDED_NODES
    for number in range(len(trees)):
        routed = _MarkerRouter(trees.slice(number, number + 1), marker).rewrite(room)
        if routed is None:
            return None
        parts.append(routed)
        room -= len(routed.nodes)
    return Trees.join(parts)


class _MarkerRouter:
    """Rewrites one tree, breadth first.

    A split that would send the marker away from NaN gets two guards above it. For a marker below
    the threshold, and NaN going right, that is::

        x < marker:          a copy of the left subtree
        x == marker, or NaN: a copy of the right subtree
        otherwise:           the split itself

    Below a guard the feature needs no other, and a copy omits the splits whose outcome is known.
    """

    def __init__(self, tree: Trees, marker: float) -> None:
        self._tree, nodes = tree, tree.nodes
        cast = float32.nearest(marker)
        # XGBoost sees the values above `_low` and up to `_high` as the marker.
        self._low = float(float32.to_thresholds(cast)) if cast > -np.inf else None
        self._high = (
            float(float32.to_thresholds(float32.step(cast, np.inf))) if cast < np.inf else None
        )
        self._features = np.where(_is_numeric_split(nodes), nodes["feature"], LEAF).tolist()
        self._lefts, self._covers = nodes["left"].tolist(), nodes["cover"].tolist()
        self._thresholds = nodes["threshold"].tolist()
        self._nan_left = nodes["missing_goes_left"].astype(bool).tolist()
        self._marker_left = (nodes["threshold"] >= cast).tolist()
        # For each new node: the old one that it stands for, its cover, and what its path shows.
        self._queue: list[tuple[int, float, Known, bool]] = [(0, self._covers[0], {}, False)]

    def rewrite(self, room: int) -> Trees | None:
        """Return the new tree, or None if it has more nodes than there is room for."""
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
            if len(queue) > room:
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
        outer, inner = (self._low, self._high) if is_low else (self._high, self._low)
        is_outer = outer is not None and not is_guarded
        rest = known | {feature: NOT_MARKER}
        if is_outer:
            beyond = known | {feature: BELOW_MARKER if is_low else ABOVE_MARKER}
            self._add(other_side, cover * COPY_SHARE, beyond)
            self._queue.append((node, cover, known, True))
        elif self._thresholds[node] == np.inf:
            # The split only sets NaN apart, so the guard can take its place and copy nothing.
            self._add(nan_side, cover * self._share(nan_side, node), known)
            self._add(other_side, cover * self._share(other_side, node), rest)
        else:
            self._add(nan_side, cover * COPY_SHARE, known | {feature: MISSING})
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
        self._queue.append((node, cover, known, False))

    def _share(self, child: int, parent: int) -> float:
        return float(self._covers[child] / self._covers[parent]) if self._covers[parent] else 0.5

    def _assemble(self, lefts: list[int], guards: dict[int, tuple[float, bool]]) -> Trees:
        tree = self._tree
        if not guards:
            return tree
        sources, covers = (np.array([entry[it] for entry in self._queue]) for it in (0, 1))
        nodes = tree.nodes[sources]
        nodes["left"], nodes["cover"] = lefts, np.maximum(covers, LEAST_COVER)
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
        return Trees(nodes, tree.values[sources], starts, tree.outputs, categories)
