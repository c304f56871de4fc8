"""Scores round by round."""

import re
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from boostcore.model.model import Model
from boostcore.plot.canvas import add_legend, literal, model_of, open_axes

if TYPE_CHECKING:
    from matplotlib.axes import Axes

History = Mapping[Any, Mapping[Any, Any]]
CV_COLUMN = re.compile(r"(train|test)-(.+)-(mean|std)", re.DOTALL)


def learning_curve(history: Any, *, metric: str | None = None, ax: "Axes | None" = None) -> "Axes":
    """Draw a metric against the round, with one line for each set of rows.

    Parameters
    ----------
    history : fitted estimator, dict or DataFrame
        An estimator that has ``evals_result_`` or ``train_score_``, the dict that `boostcore.train`
        filled as ``evals_result``, or the result of `boostcore.cv`. An estimator's
        ``best_iteration`` is marked, and a band shows one standard deviation over the folds.
    metric : str, optional
        The last one recorded by default, which is the one that early stopping watches.
    ax : matplotlib.axes.Axes, optional
        Where to draw; a new figure by default.

    Returns
    -------
    matplotlib.axes.Axes
    """
    recorded, spreads = _read_folds(history) or (_read_history(history), {})
    metrics = list(dict.fromkeys(name for scores in recorded.values() for name in scores))
    if not metrics:
        raise ValueError("no scores were recorded; train again, with validation data, for a curve")
    metric = metrics[-1] if metric is None else metric
    if metric not in metrics:
        raise ValueError(f"metric is {metric!r}; use one of {', '.join(map(repr, metrics))}")
    curves = {name: scores[metric] for name, scores in recorded.items() if metric in scores}

    ax = open_axes(ax)
    lines = [ax.plot(curve, marker="o" if len(curve) == 1 else "")[0] for curve in curves.values()]
    for line, (name, curve) in zip(lines, curves.items(), strict=True):
        if (spread := spreads.get(name, {}).get(metric)) is not None:
            band = curve - spread, curve + spread
            ax.fill_between(range(len(curve)), *band, color=line.get_color(), alpha=0.2, lw=0)
    labels = list(curves)
    if (best := getattr(history, "best_iteration", None)) is not None:
        lines.append(ax.axvline(best, color="grey", linestyle="--", linewidth=1))
        labels.append(f"best round: {best}")
    add_legend(ax, lines, labels)
    ax.locator_params(axis="x", integer=True)
    ax.set_xlabel("round")
    ax.set_ylabel(str(metric), **literal())
    ax.grid(alpha=0.3)
    return ax


def _read_folds(source: Any) -> tuple[History, History] | None:
    """Return the means and the standard deviations in a result of `cv`, or None for any other."""
    columns = source if isinstance(source, Mapping) else getattr(source, "columns", ())
    parts: dict[str, dict[str, dict[str, Any]]] = {"mean": {}, "std": {}}
    for column in columns:
        if found := CV_COLUMN.fullmatch(str(column)):
            name, metric, statistic = found.groups()
            parts[statistic].setdefault(name, {})[metric] = np.asarray(source[column])
    return (parts["mean"], parts["std"]) if parts["mean"] else None


def _read_history(source: Any) -> History:
    """Return the scores by set and by metric."""
    if isinstance(source, Mapping):
        if not all(isinstance(scores, Mapping) for scores in source.values()):
            raise TypeError("history must have the form {set name: {metric: scores}}")
        return source
    model_of(source)  # This refuses what is not ours, or is not fitted.
    if isinstance(source, Model):
        raise TypeError("a Model keeps no history; give its estimator, or train's evals_result")
    if hasattr(source, "train_score_"):
        return {"training": {"loss": np.asarray(source.train_score_)}}
    return getattr(source, "evals_result_", {})
