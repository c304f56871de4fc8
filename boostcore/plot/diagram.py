"""One tree as boxes and lines, with no need for Graphviz."""

from itertools import count
from typing import TYPE_CHECKING, Any

import numpy as np

from boostcore.data.schema import Schema
from boostcore.model.display import decode_cell, node_columns, spell
from boostcore.model.explanation import output_labels
from boostcore.plot.canvas import check_count, literal, model_of, open_axes

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.text import Text

MOST_LISTED = 4  # categories of a split, or values of a leaf
LONGEST_LINE = 40  # characters, since the widest box sets the width of every level
MOST_LEAVES = 256
FONT_SIZE = 9.0
GAP = 0.3  # inches between boxes at full size, and twice that between levels
FILLS = {"split": "#eeeeee", "raises": "#fbd9d3", "lowers": "#d4e4f4", "other": "#ffffff"}
Columns = dict[str, Any]


def tree(model: Any, index: int = 0, *, max_depth: int = 4, ax: "Axes | None" = None) -> "Axes":
    """Draw one tree from left to right, with the branch for "yes" on top.

    Parameters
    ----------
    model : Model or fitted estimator
    index : int, default=0
        The tree's position among all `Model.n_trees`.
    max_depth : int, default=4
        The most levels of splits to draw. A deeper branch is shown as its number of leaves.
    ax : matplotlib.axes.Axes, optional
        Where to draw; a new figure by default.

    Returns
    -------
    matplotlib.axes.Axes
    """
    model = model_of(model)
    check_count("index", index, 0)
    check_count("max_depth", max_depth, 1)
    if index >= model.n_trees:
        raise ValueError(f"index is {index}, but the model has {model.n_trees} trees")
    chosen = model.trees.slice(index, index + 1)
    schema = model.tree_schema()
    nodes = node_columns(chosen, schema)
    left, depth = nodes["left"], nodes["depth"]
    is_open = (left >= 0) & (depth < max_depth)
    if (n_ends := int(is_open.sum()) + 1) > MOST_LEAVES:
        raise ValueError(f"{n_ends} leaves would be unreadable; lower max_depth")
    n_leaves = np.ones(len(left), np.int64)
    for node in np.flatnonzero(left >= 0)[::-1]:
        n_leaves[node] = n_leaves[left[node]] + n_leaves[left[node] + 1]

    owns_figure = ax is None
    ax = open_axes(ax)
    ax.set_axis_off()
    heights = _place(left, is_open)
    style: dict[str, Any] = {"size": FONT_SIZE, "va": "center", **literal()}
    boxes: list[Text] = []
    answers: list[Text] = []
    for node, height in heights.items():
        if is_open[node]:
            feature = int(chosen.nodes["feature"][node])
            text, fill = _question(nodes, node, schema, feature), "split"
        elif left[node] >= 0:
            text, fill = f"{n_leaves[node]:,} leaves", "other"
        else:
            text, fill = _leaf(chosen.values[node])
        box = {"boxstyle": "round,pad=0.35", "fc": FILLS[fill], "ec": "grey", "lw": 0.8}
        text += f"\ncover {spell(nodes['cover'][node])}"
        boxes.append(ax.text(depth[node], height, text, ha="center", bbox=box, **style))
    for node in np.flatnonzero(is_open).tolist():
        for child, answer in ((left[node], "yes"), (left[node] + 1, "no")):
            across = [depth[node], depth[node], depth[child]]
            down = [heights[node], heights[child], heights[child]]
            ax.plot(across, down, color="grey", linewidth=0.8, zorder=1)
            answer += ", missing" if child == nodes["missing"][node] else ""
            align, lift = ("bottom", 2) if child == left[node] else ("top", -2)
            label = style.copy()
            label.update(va=align, color="dimgrey", textcoords="offset points")
            answers.append(ax.annotate(answer, (depth[node], heights[child]), (2, lift), **label))

    title = f"tree {index}"
    if model.n_outputs > chosen.leaf_width:
        noun = "output" if model.classes is None else "class"
        title += f", for {noun} {output_labels(model)[chosen.outputs[0]]}"
    ax.set_title(title, **literal())
    n_levels = int(depth[list(heights)].max()) + 1
    ax.set(xlim=(-0.5, n_levels - 0.5), ylim=(n_ends - 0.5, -0.5))
    _fit(ax, boxes, answers, (n_levels, n_ends), owns_figure)
    return ax


def _place(left: Any, is_open: Any) -> dict[int, float]:
    """Return each node's height: a leaf has its own line, and a split is between its children."""
    heights: dict[int, float] = {}
    pending, lines = [0], count()
    while pending:
        node = pending.pop()
        if is_open[node]:
            pending += [left[node] + 1, left[node]]
        else:
            heights[node] = next(lines)
    for node in np.flatnonzero(is_open)[::-1]:
        heights[node] = (heights[left[node]] + heights[left[node] + 1]) / 2
    return heights


def _question(nodes: Columns, node: int, schema: Schema, feature: int) -> str:
    name, levels = nodes["feature"][node], nodes["categories"][node]
    if levels is None:
        return f"{name} ≤ {spell(decode_cell(schema, feature, nodes['threshold'][node]), 6)}"
    return f"{name} = {spell(levels[0])}" if len(levels) == 1 else f"{name} in\n{_listed(levels)}"


def _leaf(values: Any) -> tuple[str, str]:
    """Return a leaf's text and fill."""
    if len(values) > 1:
        return _listed(values), "other"
    return spell(values[0]), "raises" if values[0] > 0 else "lowers"


def _listed(values: Any) -> str:
    words = [spell(value) for value in values[:MOST_LISTED]]
    gap = " " if len(", ".join(words)) <= LONGEST_LINE else "\n"
    text, further = f",{gap}".join(words), len(values) - len(words)
    return f"{text}{gap}and {further} more" if further else text


def _fit(
    ax: "Axes", boxes: "list[Text]", answers: "list[Text]", grid: tuple[int, int], resize: bool
) -> None:
    """Keep the boxes apart, by growing a figure of our own or by shrinking the text."""
    figure: Any = ax.figure
    largest = np.max([box.get_window_extent().size for box in boxes], axis=0) / figure.dpi
    needed = (largest + np.array([2 * GAP, GAP])) * grid
    if resize:
        figure.set_size_inches(needed + np.array([0.2, 0.5]))
        return
    scale = min(1.0, *(ax.get_window_extent().size / figure.dpi / needed))
    for text in boxes + answers:
        text.set_fontsize(FONT_SIZE * scale)
