"""Charts of a model's importances, its thresholds and its scores in training."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from boostcore.lightgbm.log import log_warning
from boostcore.lightgbm.plotting.arguments import Pair, booster_of, check_pairs, is_estimator, spell
from boostcore.plot.canvas import add_legend, literal, load_pyplot
from boostcore.plot.classic import plain_axes, ranked_bars

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MARGIN = 0.2  # of the range of the values, on either side


def plot_importance(
    booster: Any,
    ax: "Axes | None" = None,
    height: float = 0.2,
    xlim: Pair = None,
    ylim: Pair = None,
    title: str | None = "Feature importance",
    xlabel: str | None = "Feature importance",
    ylabel: str | None = "Features",
    importance_type: str = "auto",
    max_num_features: int | None = None,
    ignore_zero: bool = True,
    figsize: Pair = None,
    dpi: int | None = None,
    grid: bool = True,
    precision: int | None = 3,
    **kwargs: Any,
) -> "Axes":
    """Draw a bar for each feature, with the most important on top.

    Parameters
    ----------
    booster : Booster or fitted estimator
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default it is a new figure of ``figsize`` and ``dpi``.
    height : float, default=0.2
        The thickness of a bar.
    xlim, ylim : (low, high), optional
    title, xlabel, ylabel : str or None
        In ``xlabel``, ``@importance_type@`` stands for the kind of importance.
    importance_type : {"auto", "split", "gain"}, default="auto"
        "auto" is the estimator's own setting, or "split" for a booster.
    max_num_features : int, optional
        The most bars to draw, if it is positive.
    ignore_zero : bool, default=True
        Leave out the features that no split uses.
    figsize : (width, height), optional
    dpi : int, optional
    grid : bool, default=True
    precision : int or None, default=3
        The decimals of a gain.
    **kwargs
        For ``Axes.barh``.

    Returns
    -------
    matplotlib.axes.Axes
    """
    source, booster = booster, booster_of(booster)
    check_pairs(figsize=figsize if ax is None else None, xlim=xlim, ylim=ylim)
    if importance_type == "auto":
        importance_type = source.importance_type if is_estimator(source) else "split"
    totals, names = booster.feature_importance(importance_type), booster.feature_name()
    order = np.argsort(totals, kind="stable")
    if ignore_zero:
        order = order[totals[order] > 0]
    if max_num_features is not None and max_num_features > 0:
        order = order[-max_num_features:]
    if not len(order):
        raise ValueError(
            "No non-zero feature importances found, since no tree has a split. Pass "
            "ignore_zero=False to draw the features all the same."
        )
    values = totals[order].tolist()
    texts = [spell(value, precision if importance_type == "gain" else None) for value in values]
    ax = plain_axes(ax, figsize, dpi)
    ranked_bars(ax, [names[at] for at in order], values, texts, height=height, **kwargs)
    xlabel = xlabel and xlabel.replace("@importance_type@", importance_type)
    return _finish(ax, grid, xlim=xlim, ylim=ylim, title=title, xlabel=xlabel, ylabel=ylabel)


def plot_split_value_histogram(
    booster: Any,
    feature: int | str,
    bins: int | str | None = None,
    ax: "Axes | None" = None,
    width_coef: float = 0.8,
    xlim: Pair = None,
    ylim: Pair = None,
    title: str | None = "Split value histogram for feature with @index/name@ @feature@",
    xlabel: str | None = "Feature split value",
    ylabel: str | None = "Count",
    figsize: Pair = None,
    dpi: int | None = None,
    grid: bool = True,
    **kwargs: Any,
) -> "Axes":
    """Draw a histogram of the thresholds of all splits on a numeric feature.

    Parameters
    ----------
    booster : Booster or fitted estimator
    feature : int or str
        Its position or name.
    bins : int or str, optional
        As for ``numpy.histogram``. By default there are as many as distinct thresholds.
    ax, xlim, ylim, figsize, dpi, grid
        As for `plot_importance`.
    width_coef : float, default=0.8
        The share of its bin that a bar fills.
    title, xlabel, ylabel : str or None
        In ``title``, ``@feature@`` stands for the feature, and ``@index/name@`` for the word
        "index" or "name".
    **kwargs
        For ``Axes.bar``.

    Returns
    -------
    matplotlib.axes.Axes
    """
    booster = booster_of(booster)
    check_pairs(figsize=figsize if ax is None else None, xlim=xlim, ylim=ylim)
    counts, edges = booster.get_split_value_histogram(feature, bins=bins)
    if not counts.any():
        raise ValueError(
            f"Cannot plot split value histogram, because feature {feature} was not used in "
            "splitting"
        )
    ax = plain_axes(ax, figsize, dpi)
    style = {"align": "center", "width": width_coef * (edges[1] - edges[0])} | kwargs
    ax.bar((edges[:-1] + edges[1:]) / 2, counts, **style)
    ax.yaxis.set_major_locator(load_pyplot().MaxNLocator(integer=True))
    if title is not None:
        title = title.replace("@index/name@", "name" if isinstance(feature, str) else "index")
        ax.set_title(**_naming("label", title, "@feature@", feature))
    xlim, ylim = xlim or _around(edges), ylim or (0, counts.max() * 1.1)
    return _finish(ax, grid, xlim=xlim, ylim=ylim, xlabel=xlabel, ylabel=ylabel)


def plot_metric(
    booster: Any,
    metric: str | None = None,
    dataset_names: list[str] | None = None,
    ax: "Axes | None" = None,
    xlim: Pair = None,
    ylim: Pair = None,
    title: str | None = "Metric during training",
    xlabel: str | None = "Iterations",
    ylabel: str | None = "@metric@",
    figsize: Pair = None,
    dpi: int | None = None,
    grid: bool = True,
) -> "Axes":
    """Draw one metric over the iterations, with a line for each validation set.

    Parameters
    ----------
    booster : dict or fitted estimator
        The dict is one that ``record_evaluation`` has filled.
    metric : str, optional
        By default it is the last of the first set's metrics.
    dataset_names : list of str, optional
        The sets to draw; all by default.
    ax, xlim, ylim, figsize, dpi, grid
        As for `plot_importance`.
    title, xlabel, ylabel : str or None
        In ``ylabel``, ``@metric@`` stands for the metric.

    Returns
    -------
    matplotlib.axes.Axes
    """
    history = booster.evals_result_ if is_estimator(booster) else booster
    if not isinstance(history, Mapping):
        raise TypeError(
            "booster must be dict or LGBMModel. A Booster keeps no scores: train with the callback "
            "record_evaluation, and pass the dict that it fills."
        )
    if not history:
        raise ValueError("eval results cannot be empty.")
    check_pairs(figsize=figsize if ax is None else None, xlim=xlim, ylim=ylim)
    names = list(history) if dataset_names is None else dataset_names
    if not (isinstance(names, list | tuple | set) and names):
        raise ValueError("dataset_names should be iterable and cannot be empty")
    recorded = list(history[next(iter(names))])
    if metric is None and len(recorded) > 1:
        log_warning("More than one metric available, picking one to plot.")
    if metric is None and recorded:
        metric = recorded[-1]
    if any(metric not in history[name] for name in names):
        raise KeyError("No given metric in eval results.")
    curves = [history[name][metric] for name in names]
    ax = plain_axes(ax, figsize, dpi)
    for name, curve in zip(names, curves, strict=True):
        ax.plot(range(len(curve)), curve, label=name)
    # The legend also names whatever was drawn on these axes before.
    lines = ax.get_lines()[-len(curves) :]
    earlier = [it for it in ax.get_legend_handles_labels()[0] if it not in lines]
    add_legend(ax, [*earlier, *lines], [*(it.get_label() for it in earlier), *names])
    if ylabel is not None:
        ax.set_ylabel(**_naming("ylabel", ylabel, "@metric@", metric))
    xlim, ylim = xlim or (0, max(map(len, curves))), ylim or _around(np.concatenate(curves))
    return _finish(ax, grid, xlim=xlim, ylim=ylim, title=title, xlabel=xlabel)


def _naming(key: str, template: str, placeholder: str, name: Any) -> dict[str, Any]:
    """Return the arguments of a label. One that holds a user's name is never read as a formula."""
    style = literal() if placeholder in template else {}
    return {key: template.replace(placeholder, str(name)), **style}


def _around(values: Any) -> Pair:
    """Return limits with a margin, or None if the values span no range."""
    finite = values[np.isfinite(values)]
    if not len(finite) or not (margin := MARGIN * (finite.max() - finite.min())):
        return None
    return finite.min() - margin, finite.max() + margin


def _finish(ax: "Axes", grid: bool, **properties: Any) -> "Axes":
    ax.set(**{key: value for key, value in properties.items() if value is not None})
    ax.grid(grid)
    return ax
