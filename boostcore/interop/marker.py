"""Trees rewritten so that a number, the marker, goes wherever NaN goes.

A model's splits know only NaN as missing. Where a format has no place for a number that stands for
a missing value, or gives one to single splits, further splits have to set that number apart.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from boostcore.common.types import Mask
from boostcore.engine.base.trees import LEAF, Trees
from boostcore.interop.guards import MarkerRouter

# A deep path or a long list of categories makes a node costly, so that work is bounded as well.
STEPS_PER_NODE = 64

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
        tree = trees.slice(number, number + 1)
        router = MarkerRouter(tree.nodes, marker, is_bound[first:last])
        if not router.rewrite(room, patience):
            return None
        routed = _assemble(tree, router, marker.least_cover)
        parts.append(routed[0])
        sources.append(routed[1] + first)
        room, patience = room - len(routed[1]), patience - router.steps
    return Trees.join(parts), np.concatenate(sources)


def _assemble(tree: Trees, router: MarkerRouter, least_cover: float) -> Routed:
    guards = router.guards
    if not guards:
        return tree, np.arange(len(tree.nodes))
    sources, covers = np.array(router.sources, np.int64), np.array(router.covers)
    nodes = tree.nodes[sources]
    nodes["rows"] = 0  # A count cannot be a sliver, so the covers must stand in for it.
    nodes["left"], nodes["cover"] = router.lefts, np.maximum(covers, least_cover)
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
