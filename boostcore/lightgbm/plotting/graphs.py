"""One tree as a Graphviz graph."""

import html
import re
from collections.abc import Collection
from typing import TYPE_CHECKING, Any

import numpy as np

from boostcore.lightgbm.basic import Booster
from boostcore.lightgbm.plotting.arguments import Pair, booster_of, check_pairs, spell
from boostcore.plot.classic import load_graphviz, show_graph

if TYPE_CHECKING:
    from matplotlib.axes import Axes

Node = dict[str, Any]
# The colour of a split on a feature with a monotone constraint, and its word in the legend.
DIRECTIONS = {1: ("#ddffdd", "Increasing"), -1: ("#ffdddd", "Decreasing")}
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


def create_tree_digraph(
    booster: Any,
    tree_index: int = 0,
    show_info: list[str] | None = None,
    precision: int | None = 3,
    orientation: str = "horizontal",
    example_case: Any = None,
    max_category_values: int = 10,
    **kwargs: Any,
) -> Any:
    """Return one tree as a graph. This needs the graphviz package.

    Parameters
    ----------
    booster : Booster or fitted estimator
    tree_index : int, default=0
    show_info : list of str, optional
        What else the nodes say: any of "split_gain", "internal_value", "internal_weight",
        "internal_count", "leaf_weight", "leaf_count" and "data_percentage".
    precision : int or None, default=3
        The decimals of each number.
    orientation : {"horizontal", "vertical"}, default="horizontal"
    example_case : array or data frame of one row, optional
        A row whose path is drawn in blue.
    max_category_values : int, default=10
        A split that lists more category codes shows three of them, and all in its tooltip.
    **kwargs
        For ``graphviz.Digraph``.

    Returns
    -------
    graphviz.Digraph
    """
    booster = booster_of(booster)
    width = booster.num_model_per_iteration()
    n_trees = booster.num_trees()
    if booster.best_iteration > 0:
        n_trees = min(n_trees, booster.best_iteration * width)
    if not -n_trees <= tree_index < n_trees:
        raise IndexError("tree_index is out of range.")
    iteration, output = divmod(tree_index % n_trees, width)
    leaf = None if example_case is None else _leaf_of(booster, example_case, iteration, output)
    model = booster.dump_model(start_iteration=iteration, num_iteration=1)
    root = model["tree_info"][output]["tree_structure"]
    nodes, parents = _walk(root)
    path, name = set(), None if leaf is None else f"leaf{leaf}"
    while name is not None:
        path.add(name)
        name = parents[name][0]

    graph = load_graphviz().Digraph(**kwargs)
    direction = "LR" if orientation == "horizontal" else "TB"
    graph.attr("graph", nodesep="0.05", ranksep="0.3", rankdir=direction)
    signs, total = model["monotone_constraints"], _count(root)
    for name, node in nodes.items():
        line = {"color": "blue", "penwidth": "3"} if name in path else {"color": "black"}
        if "split_index" in node:
            text, style = _question(node, model["feature_names"], precision, max_category_values)
            if signs and (sign := signs[node["split_feature"]]):
                style |= {"style": "filled", "fillcolor": DIRECTIONS[sign][0]}
        else:
            value = spell(node["leaf_value"], precision)
            text, style = f"leaf {node.get('leaf_index', 0)}: <B>{value}</B>", {"shape": "ellipse"}
        lines = [text, *_details(node, show_info or (), precision, total)]
        graph.node(name, f"<{'<br/>'.join(lines)}>", **style, **line)
        parent, answer = parents[name]
        if parent is not None:
            graph.edge(parent, name, answer, **line)
    if signs:
        graph.node("legend", _legend(), shape="rectangle", color="white")
    return graph


def plot_tree(
    booster: Any,
    ax: "Axes | None" = None,
    tree_index: int = 0,
    figsize: Pair = None,
    dpi: int | None = None,
    show_info: list[str] | None = None,
    precision: int | None = 3,
    orientation: str = "horizontal",
    example_case: Any = None,
    **kwargs: Any,
) -> "Axes":
    """Draw one tree. This needs Graphviz, which `boostcore.plot.tree` does not.

    Parameters
    ----------
    booster, tree_index, show_info, precision, orientation, example_case, **kwargs
        As for `create_tree_digraph`.
    ax, figsize, dpi
        As for `plot_importance`.

    Returns
    -------
    matplotlib.axes.Axes
    """
    check_pairs(figsize=figsize if ax is None else None)
    graph = create_tree_digraph(
        booster, tree_index, show_info, precision, orientation, example_case, **kwargs
    )
    return show_graph(graph, ax, figsize, dpi)


def _leaf_of(booster: Booster, row: Any, iteration: int, output: int) -> int:
    if len(getattr(row, "shape", ())) != 2:
        raise ValueError("example_case must be a numpy 2-D array or a pandas DataFrame")
    if row.shape[0] != 1:
        raise ValueError("example_case must have a single row.")
    leaves = booster.predict(row, start_iteration=iteration, num_iteration=1, pred_leaf=True)
    return int(np.ravel(leaves)[output])


def _walk(root: Node) -> tuple[dict[str, Node], dict[str, tuple[str | None, str]]]:
    """Return by name each node, and its parent with the answer that leads from there."""
    nodes, parents = {}, {}
    pending: list[tuple[Node, str | None, str]] = [(root, None, "")]
    while pending:
        node, parent, answer = pending.pop()
        if "split_index" in node:
            name = f"split{node['split_index']}"
            pending += [(node["right_child"], name, "no"), (node["left_child"], name, "yes")]
        else:
            name = f"leaf{node.get('leaf_index', 0)}"
        nodes[name], parents[name] = node, (parent, answer)
    return nodes, parents


def _question(
    node: Node, names: list[str], precision: int | None, most_codes: int
) -> tuple[str, dict[str, str]]:
    # Graphviz reads a label as HTML, and then still expands a backslash and a letter in it.
    name = html.escape(_NOT_XML.sub(" ", names[node["split_feature"]])).replace("\\", "\\\\")
    threshold, style = node["threshold"], {"shape": "rectangle"}
    if node["decision_type"] == "<=":
        return f"<B>{name}</B> &#8804;<B>{spell(threshold, precision)}</B>", style
    if len(codes := threshold.split("||")) > max(most_codes, 3):
        style["tooltip"], threshold = threshold, "||".join([*codes[:2], "...", codes[-1]])
    return f"<B>{name}</B> =<B>{threshold or ' '}</B>", style


def _count(node: Node) -> int:
    return int(node["internal_count" if "split_index" in node else "leaf_count"])


def _details(node: Node, shown: Collection[str], precision: int | None, total: int) -> list[str]:
    lines = [
        f"{spell(node[key], precision)} {key.partition('_')[2]}"
        for key in ("split_gain", "internal_value", "internal_weight", "leaf_weight")
        if key in shown and key in node
    ]
    if any(key in shown and key in node for key in ("internal_count", "leaf_count")):
        lines.append(f"count: {_count(node)}")
    if "data_percentage" in shown and total:
        lines.append(f"{100 * _count(node) / total:.2f}% of data")
    return lines


def _legend() -> str:
    rows = ['<TD COLSPAN="2"><B>Monotone constraints</B></TD>']
    rows += [f'<TD>{word}</TD><TD BGCOLOR="{fill}"></TD>' for fill, word in DIRECTIONS.values()]
    cells = "".join(f"<TR>{row}</TR>" for row in rows)
    return f'<<TABLE BORDER="0" CELLBORDER="1" CELLSPACING="0" CELLPADDING="4">{cells}</TABLE>>'
