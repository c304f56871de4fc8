"""Encoded cells, features and trees, turned back into what a user can read."""

import datetime
import html
import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from boostcore.data.encoding import NUMBER
from boostcore.data.schema import Schema
from boostcore.engine.base.trees import LEAF, Trees


def feature_label(schema: Schema, feature: int) -> Any:
    """Return a feature's name, or f0, f1 and so on if the training data had no names."""
    return f"f{feature}" if schema.names is None else schema.names[feature]


def decode_cell(schema: Schema, feature: int, cell: float) -> Any:
    """Return the number, level, date or duration that a cell stands for; None if it is missing."""
    if math.isnan(cell):
        return None
    held = schema.features.get(feature, NUMBER)
    value: Any = held.levels[int(cell)] if held.levels else cell
    try:
        if held.kind == "date":
            return datetime.datetime(1970, 1, 1) + datetime.timedelta(seconds=value)
        if held.kind == "duration":
            return datetime.timedelta(seconds=value)
    except OverflowError:
        pass  # an infinite threshold, say
    return value


def spell(value: Any, digits: int = 4) -> str:
    """Format a cell or a score as a short label."""
    if value is None:
        return "missing"
    if isinstance(value, datetime.datetime):
        return str(value).removesuffix(" 00:00:00")
    if not isinstance(value, float):
        return str(value)
    # Rounding must not reach the units: a year or a timestamp stays whole.
    return f"{value:.0f}" if 10 ** (digits - 1) <= abs(value) < 1e15 else f"{value:.{digits}g}"


def node_columns(trees: Trees, schema: Schema) -> dict[str, NDArray[Any]]:
    """Return the columns that `Model.trees_to_dataframe` documents."""
    nodes = trees.nodes
    tree = np.repeat(np.arange(len(trees)), np.diff(trees.starts))
    is_split, is_categorical = nodes["feature"] != LEAF, nodes["category_count"] > 0
    left = np.where(is_split, nodes["left"], -1)
    right = np.where(is_split, nodes["left"] + 1, -1)

    depth = np.zeros(len(nodes), np.int64)
    level = trees.starts[:-1]
    while len(level := level[is_split[level]]):
        lefts = trees.starts[tree[level]] + left[level]
        depth[lefts] = depth[lefts + 1] = depth[level] + 1
        level = np.concatenate([lefts, lefts + 1])

    used, places = np.unique(nodes["feature"], return_inverse=True)
    labels = [None if number == LEAF else feature_label(schema, number) for number in used.tolist()]
    categories = np.full(len(nodes), None, object)
    for number in np.flatnonzero(is_categorical):
        node = nodes[number]
        codes = trees.categories[node["category_start"] :][: node["category_count"]]
        categories[number] = [decode_cell(schema, node["feature"], code) for code in codes.tolist()]

    single = trees.leaf_width == 1
    return {
        "tree": tree,
        "output": trees.outputs[tree],
        "node": np.arange(len(nodes)) - trees.starts[tree],
        "depth": depth,
        "feature": np.array(labels, dtype=object)[places],
        "threshold": np.where(is_split & ~is_categorical, nodes["threshold"], np.nan),
        "categories": categories,
        "left": left,
        "right": right,
        "missing": np.where(nodes["missing_goes_left"], left, right),
        "gain": np.where(is_split, nodes["gain"], np.nan),
        "cover": nodes["cover"],
        **{"value" if single else f"value_{i}": column for i, column in enumerate(trees.values.T)},
    }


def to_pandas(columns: Mapping[str, Any], caller: str) -> Any:
    """Return a pandas frame of these columns."""
    try:
        import pandas
    except ImportError as error:
        raise ImportError(f"{caller} needs pandas: pip install pandas") from error
    return pandas.DataFrame(columns)


def printable(text: str) -> str:
    """Escape the characters that a terminal would obey, or that no document can hold."""
    return "".join(it if it.isprintable() else ascii(it)[1:-1] for it in text)


def html_table(title: str, rows: Iterable[Sequence[str]], headings: Sequence[str] = ()) -> str:
    """Return a table for a notebook, in which all text stays text."""

    def text(cell: str) -> str:
        return "<br>".join(html.escape(printable(it)) for it in cell.split("\n"))

    def line(cells: Sequence[str], tag: str) -> str:
        inner = "".join(f'<{tag} style="text-align:left">{text(it)}</{tag}>' for it in cells)
        return f"<tr>{inner}</tr>"

    caption = f"<p><b>{text(title)}</b></p>" if title else ""
    head = f"<thead>{line(headings, 'th')}</thead>" if headings else ""
    table = f"<table>{head}<tbody>{''.join(line(it, 'td') for it in rows)}</tbody></table>"
    # A notebook would read the text between two dollar signs as a formula.
    return f'<div class="tex2jax_ignore mathjax_ignore">{caption}{table}</div>'
