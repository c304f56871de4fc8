"""Trees that apply only within the period of the training rows.

Rows in time order are judged on the latest, so the blend ignores what each past spell had of its
own. A row from between the training rows, as in shuffled cross-validation, does share its spell.
Further trees learn that, and a split above each root keeps them from every other row.
"""

from dataclasses import replace

import numpy as np

from boostcore.engine.base.trees import LEAF, NODE_DTYPE, Trees


def confine(tree: Trees, column: int, first: float, last: float) -> Trees:
    """Return one tree, changed to add nothing unless the column lies from first to last."""
    until_last = _gate(tree, column, last, passes_left=True)
    return _gate(until_last, column, float(np.nextafter(first, -np.inf)), passes_left=False)


def _gate(tree: Trees, column: int, threshold: float, passes_left: bool) -> Trees:
    """Put a split above the root. Its other child is a leaf of 0, which missing values reach."""
    nodes = np.zeros(len(tree.nodes) + 2, NODE_DTYPE)
    values = np.zeros((len(nodes), tree.leaf_width))
    places = np.arange(2, len(nodes))
    places[0] -= passes_left
    nodes["feature"] = LEAF
    nodes[places], values[places] = tree.nodes, tree.values
    nodes["left"][nodes["feature"] != LEAF] += 2
    root, values[0] = nodes[0], tree.values[0]
    root["feature"], root["threshold"], root["left"] = column, threshold, 1
    root["cover"], root["missing_goes_left"] = tree.nodes["cover"][0], not passes_left
    return replace(tree, nodes=nodes, values=values, starts=np.array([0, len(nodes)], np.int64))
