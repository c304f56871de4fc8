"""A Booster as text, as JSON, as Graphviz's DOT and as a table, in XGBoost's formats."""

import json
import math
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

import numpy as np

from boostcore.model import explanation
from boostcore.xgboost.booster.nodes import FeatureMap, Node, list_nodes, read_columns
from boostcore.xgboost.booster.state import State

TABLE_COLUMNS = (
    "Tree",
    "Node",
    "ID",
    "Feature",
    "Split",
    "Yes",
    "No",
    "Missing",
    "Gain",
    "Cover",
    "Category",
)
EDGE_COLOURS = {"yes_color": "#0000FF", "no_color": "#FF0000"}


def dump(state: State, fmap: FeatureMap, with_stats: bool, dump_format: str) -> list[str]:
    """Return a text for each tree. The format "dot" may be followed by a colon and JSON styles."""
    kind, _, style = dump_format.partition(":")
    if kind not in ("text", "json", "dot"):
        raise ValueError(f"Unknown Model Builder: {kind}; use 'text', 'json' or 'dot'")
    if state.model.coefficients is not None:
        return [_linear(state, kind)]
    listed = list_nodes(state, fmap)
    if kind == "dot":
        styles = json.loads(style or "{}")
        return [_as_dot(nodes, with_stats, styles) for nodes in listed]
    return [(_as_text if kind == "text" else _as_json)(nodes, with_stats) for nodes in listed]


def table(state: State, fmap: FeatureMap) -> Any:
    """Return a frame with a row for each node."""
    import pandas as pd

    if state.model.coefficients is not None:
        raise ValueError("This method is not defined for Booster type gblinear")
    rows = [
        _as_row(tree, node)
        for tree, nodes in enumerate(list_nodes(state, fmap))
        for node in sorted(nodes, key=lambda it: it.number)
    ]
    return pd.DataFrame(rows, columns=[*TABLE_COLUMNS]).astype({"Category": object})


def importances(state: State, fmap: FeatureMap, kind: str) -> dict[str, Any]:
    """Return the importance of each feature that is used, or a linear model's coefficients."""
    model, names = state.model, [it.name for it in read_columns(state, fmap)]
    if model.coefficients is not None:
        if kind != "weight":
            raise ValueError("gblinear only has `weight` defined for feature importance")
        sizes = np.maximum(model.category_counts, 1)
        sums = np.add.reduceat(model.coefficients, np.cumsum(sizes) - sizes)
        return dict(
            zip(names, (sums[:, 0] if model.n_outputs == 1 else sums).tolist(), strict=True)
        )
    if kind not in explanation.IMPORTANCE_KINDS:
        kinds = ", ".join(explanation.IMPORTANCE_KINDS)
        raise ValueError(f"Unknown feature importance type {kind!r}; use one of {kinds}")
    values = explanation.feature_importances(model, kind).tolist()
    used = np.flatnonzero(explanation.feature_importances(model, "weight")).tolist()
    return {names[feature]: values[feature] for feature in used}


def split_values(state: State, feature: str, fmap: FeatureMap) -> list[float]:
    """Return the condition of each split on a numeric feature."""
    listed = (node for nodes in list_nodes(state, fmap) for node in nodes)
    splits = [it for it in listed if it.feature is not None and it.feature.name == feature]
    if any(it.codes is not None for it in splits):
        raise ValueError(f"{feature!r} is categorical, so its splits have no values")
    return [
        it.condition for it in splits if it.condition is not None and math.isfinite(it.condition)
    ]


def _number(value: Any) -> str:
    if isinstance(value, float):
        return f"{value:.9g}"
    if isinstance(value, list):
        return f"[{', '.join(map(_number, value))}]"
    return str(value)


@lru_cache(maxsize=4096)
def _escaped(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)[1:-1]


def _question(node: Node) -> str:
    assert node.feature is not None
    name = _escaped(node.feature.name)
    if node.codes is not None:
        return f"{name}:{{{','.join(map(str, node.codes))}}}"
    return name if node.condition is None else f"{name}<{_number(node.condition)}"


def _statistics(node: Node) -> dict[str, str]:
    gain = {} if node.feature is None else {"gain": _number(node.gain)}
    return gain | {"cover": _number(node.cover)}


def _names_missing(node: Node) -> bool:
    """Tell whether a split says where missing values go, which an indicator leaves unsaid."""
    return node.condition is not None or node.codes is not None or node.missing != node.no


def _as_text(nodes: list[Node], with_stats: bool) -> str:
    lines = []
    for node in nodes:
        if node.feature is None:
            body = f"leaf={_number(node.value)}"
        else:
            missing = f",missing={node.missing}" if _names_missing(node) else ""
            gain = f",gain={node.gain:.9g}" if with_stats else ""
            body = f"[{_question(node)}] yes={node.yes},no={node.no}{missing}{gain}"
        indent, cover = "\t" * node.depth, f",cover={node.cover:.9g}" if with_stats else ""
        lines.append(f"{indent}{node.number}:{body}{cover}\n")
    return "".join(lines)


def _as_json(nodes: list[Node], with_stats: bool) -> str:
    # Children come before their parents here, so no depth of tree can overflow the stack.
    texts: list[str] = []
    for node in reversed(nodes):
        indent = "  " * (node.depth + 1)
        cover = f', "cover": {node.cover:.9g}' if with_stats else ""
        if node.feature is None:
            leaf = _number(node.value)
            texts.append(f'{indent}{{ "nodeid": {node.number}, "leaf": {leaf}{cover} }}')
            continue
        test = node.condition if node.codes is None else node.codes
        condition = "" if test is None else f', "split_condition": {_number(test)}'
        missing = f', "missing": {node.missing}' if _names_missing(node) else ""
        gain = f', "gain": {node.gain:.9g}' if with_stats else ""
        left, right = texts.pop(), texts.pop()
        texts.append(
            f'{indent}{{ "nodeid": {node.number}, "depth": {node.depth}, '
            f'"split": "{_escaped(node.feature.name)}"{condition.replace("inf", "Infinity")}, '
            f'"yes": {node.yes}, "no": {node.no}{missing}{gain}{cover}, '
            f'"children": [\n{left}, \n{right}\n{indent}]}}'
        )
    return texts[0]


def _as_dot(nodes: list[Node], with_stats: bool, styles: Mapping[str, Any]) -> str:
    def listing(attributes: Mapping[str, Any]) -> str:
        return " ".join(f'{key}="{_escaped(str(value))}"' for key, value in attributes.items())

    colours = EDGE_COLOURS | styles.get("edge", {})
    graph = {"rankdir": "TB", **styles.get("graph_attrs", {})}
    lines = ["digraph {"]
    for key, value in graph.items():
        setting = f"{key}={value}" if str(value).isalpha() else listing({key: value})
        lines.append(f"    graph [ {setting} ]")
    for node in nodes:
        is_leaf = node.feature is None
        label = [f"leaf={_number(node.value)}" if is_leaf else _question(node)]
        label += [f"{key}={text}" for key, text in _statistics(node).items()] if with_stats else []
        style = listing(styles.get("leaf_node_params" if is_leaf else "condition_node_params", {}))
        lines += ["", f'    {node.number} [ label="' + "\n".join(label) + f'" {style}]']
        for child in node.children:
            answer = ("yes" if child == node.yes else "no") + ", missing" * (child == node.missing)
            colour = colours["yes_color" if child == node.missing else "no_color"]
            lines.append(
                f"    {node.number} -> {child} [{listing({'label': answer, 'color': colour})}]"
            )
    return "\n".join([*lines, "}"])


def _as_row(tree: int, node: Node) -> list[Any]:
    place = [tree, node.number, f"{tree}-{node.number}"]
    if node.feature is None:
        return [*place, "Leaf", *[math.nan] * 4, node.value, node.cover, math.nan]
    ways = [f"{tree}-{child}" for child in (node.yes, node.no, node.missing)]
    condition = math.nan if node.condition is None else float(_number(node.condition))
    codes = None if node.codes is None else list(map(str, node.codes))
    return [*place, node.feature.name, condition, *ways, node.gain, node.cover, codes]


def _linear(state: State, kind: str) -> str:
    model = state.model
    assert model.coefficients is not None
    bias, weights = model.base_score - model.replaced_by_offsets(), model.coefficients.ravel()
    parts = {"bias": map(_number, bias.tolist()), "weight": map(_number, weights.tolist())}
    if kind == "dot":
        raise ValueError("a linear model has no tree to draw")
    if kind == "text":
        return "".join(f"{name}:\n" + "".join(f"{it}\n" for it in parts[name]) for name in parts)
    lists = (f'"{name}": [\n      ' + ",\n      ".join(parts[name]) + "\n    ]" for name in parts)
    return "  { " + ",\n    ".join(lists) + "\n  }"
