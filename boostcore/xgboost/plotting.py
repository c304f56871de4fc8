"""XGBoost's pictures. They need matplotlib, and those of trees Graphviz as well."""

import json
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from boostcore.plot import classic
from boostcore.xgboost.booster.booster import Booster
from boostcore.xgboost.booster.nodes import FeatureMap

if TYPE_CHECKING:
    from matplotlib.axes import Axes

__all__ = ["plot_importance", "plot_tree", "to_graphviz"]


def plot_importance(
    booster: Any,
    ax: "Axes | None" = None,
    height: float = 0.2,
    xlim: tuple[float, float] | None = None,
    ylim: tuple[float, float] | None = None,
    title: str | None = "Feature importance",
    xlabel: str | None = "Importance score",
    ylabel: str | None = "Features",
    fmap: FeatureMap = "",
    importance_type: str = "weight",
    max_num_features: int | None = None,
    grid: bool = True,
    show_values: bool = True,
    values_format: str = "{v}",
    **kwargs: Any,
) -> "Axes":
    """Draw a bar for the importance of each feature that is used, the greatest on top.

    Parameters
    ----------
    booster : Booster, fitted XGB estimator, or dict of importances by name
    ax : matplotlib.axes.Axes, optional
        Where to draw; a new figure by default.
    height : float, default=0.2
        The thickness of a bar.
    xlim, ylim : (low, high), optional
    title, xlabel, ylabel : str or None
    fmap, importance_type
        As for `Booster.get_score`.
    max_num_features : int, optional
        Draw only so many of the most important.
    grid, show_values : bool, default=True
        Whether to draw a grid, and each bar's value.
    values_format : str, default="{v}"
        How to write a value ``v``, such as "{v:.2f}".
    **kwargs
        For matplotlib's ``barh``.

    Returns
    -------
    matplotlib.axes.Axes
    """
    scores = (
        booster
        if isinstance(booster, Mapping)
        else _booster(booster).get_score(fmap, importance_type)
    )
    if not scores:
        raise ValueError("Booster.get_score() results in empty: no tree has a split")
    for name, limits in (("xlim", xlim), ("ylim", ylim)):
        if limits is not None and not (isinstance(limits, tuple | list) and len(limits) == 2):
            raise ValueError(f"{name} must be a tuple of 2 elements")
    if any(isinstance(score, list) for score in scores.values()):
        raise ValueError("a linear model of several outputs has no one importance for a feature")
    names = sorted(scores, key=scores.__getitem__)[-(max_num_features or 0) :]
    values = [scores[name] for name in names]
    texts = [values_format.format(v=value) for value in values if show_values]
    ax = classic.plain_axes(ax)
    classic.ranked_bars(ax, list(map(str, names)), values, texts, height=height, **kwargs)
    if xlim is None and values[0] < 0:  # A linear model's coefficients have signs.
        xlim = 1.1 * values[0], 1.1 * max(values[-1], 0)
    given = {"xlim": xlim, "ylim": ylim, "title": title, "xlabel": xlabel, "ylabel": ylabel}
    ax.set(**{name: value for name, value in given.items() if value is not None})
    ax.grid(grid)
    return ax


def to_graphviz(
    booster: Any,
    fmap: FeatureMap = "",
    num_trees: int | None = None,
    rankdir: str | None = None,
    yes_color: str | None = None,
    no_color: str | None = None,
    condition_node_params: Mapping[str, Any] | None = None,
    leaf_node_params: Mapping[str, Any] | None = None,
    with_stats: bool = False,
    tree_idx: int = 0,
    **kwargs: Any,
) -> Any:
    """Return one tree as a graph, which a notebook draws.

    Parameters
    ----------
    booster : Booster or fitted XGB estimator
    fmap, with_stats
        As for `Booster.get_dump`.
    tree_idx, num_trees : int, default=0
        The tree's position among all trees. The second is its former name.
    rankdir : str, optional
        Graphviz's direction, such as "LR" for left to right.
    yes_color, no_color : str, optional
        The colours of the edge that missing values take, and of the other.
    condition_node_params, leaf_node_params : dict, optional
        Graphviz's attributes for splits and for leaves.
    **kwargs
        Graphviz's attributes for the graph.

    Returns
    -------
    graphviz.Source
    """
    graphviz = classic.load_graphviz()
    if num_trees is not None and tree_idx not in (0, num_trees):
        raise ValueError("num_trees is the former name of tree_idx; give only one")
    colours = {"yes_color": yes_color, "no_color": no_color}
    styles = {
        "graph_attrs": kwargs | ({"rankdir": rankdir} if rankdir else {}),
        "edge": {name: colour for name, colour in colours.items() if colour is not None},
        "condition_node_params": dict(condition_node_params or {}),
        "leaf_node_params": dict(leaf_node_params or {}),
    }
    trees = _booster(booster).get_dump(fmap, with_stats, f"dot:{json.dumps(styles)}")
    return graphviz.Source(trees[num_trees or tree_idx])


def plot_tree(
    booster: Any,
    fmap: FeatureMap = "",
    num_trees: int | None = None,
    rankdir: str | None = None,
    ax: "Axes | None" = None,
    with_stats: bool = False,
    tree_idx: int = 0,
    **kwargs: Any,
) -> "Axes":
    """Draw what `to_graphviz` returns for these arguments on ``ax``, or on a new figure."""
    given = {"with_stats": with_stats, "tree_idx": tree_idx, **kwargs}
    return classic.show_graph(to_graphviz(booster, fmap, num_trees, rankdir, **given), ax)


def _booster(source: Any) -> Booster:
    booster = source.get_booster() if hasattr(source, "get_booster") else source
    if not isinstance(booster, Booster):
        raise ValueError(f"booster must be a Booster or an XGB estimator, not {type(source)}")
    return booster
