"""Scores round by round."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from boostcore.plot.canvas import add_legend, literal, model_of, open_axes

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def learning_curve(history: Any, *, metric: str | None = None, ax: "Axes | None" = None) -> "Axes":
    """Draw a metric against the round, with one line for each set of rows.

    Parameters
    ----------
    history : fitted estimator or dict
        An estimator that has ``evals_result_`` or ``train_score_``, or the dict that
        `boostcore.train` filled as ``evals_result``. An estimator's ``best_iteration`` is marked.
    metric : str, optional
        The last one recorded by default, which is the one that early stopping watches.
    ax : matplotlib.axes.Axes, optional
        Where to draw; a new figure by default.

    Returns
    -------
    matplotlib.axes.Axes
    """
    recorded = _read_history(history)
    metrics = list(dict.fromkeys(name for scores in recorded.values() for name in scores))
    if not metrics:
        raise ValueError("no scores were recorded; train with validation data to get a curve")
    metric = metrics[-1] if metric is None else metric
    if metric not in metrics:
        raise ValueError(f"metric is {metric!r}; use one of {', '.join(map(repr, metrics))}")
    curves = {name: scores[metric] for name, scores in recorded.items() if metric in scores}

    ax = open_axes(ax)
    lines = [ax.plot(curve, marker="o" if len(curve) == 1 else "")[0] for curve in curves.values()]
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


def _read_history(source: Any) -> Mapping[Any, Mapping[Any, Any]]:
    """Return the scores by set and by metric."""
    if isinstance(source, Mapping):
        if not all(isinstance(scores, Mapping) for scores in source.values()):
            raise TypeError("history must have the form {set name: {metric: scores}}")
        return source
    if model_of(source) is source:
        raise TypeError("a Model keeps no history; give its estimator, or train's evals_result")
    if hasattr(source, "train_score_"):
        return {"training": {"loss": np.asarray(source.train_score_)}}
    return getattr(source, "evals_result_", {})
