"""What was observed against what was predicted."""

from typing import TYPE_CHECKING, Any

import numpy as np

from boostcore.common.messages import warn
from boostcore.plot.canvas import check_count, literal, model_of, open_axes, short_label
from boostcore.plot.outcomes import Outcomes, is_comparable, read_outcomes

if TYPE_CHECKING:
    from matplotlib.axes import Axes

REACH = 1.96  # standard errors, for 95%


def calibration(
    model: Any,
    X: Any,
    y: Any = None,
    *,
    sample_weight: Any = None,
    base_margin: Any = None,
    output: Any = None,
    n_bins: int = 10,
    ax: "Axes | None" = None,
) -> "Axes":
    """Draw the mean outcome against the mean prediction, for rows that are grouped by prediction.

    A calibrated model follows the diagonal. The bars are 95% intervals of the mean outcomes.

    Parameters
    ----------
    model : Model or fitted estimator
    X : array, data frame, sparse matrix or Dataset
        Rows that the model was not trained on.
    y : array-like
        Their labels or targets. A Dataset has its own.
    sample_weight, base_margin : array-like, optional
        The rows' weights and offsets.
    output : class or int, optional
        Whose probability to draw, or the number of a regressor's output. The default is the second
        of two classes, each row's most probable class among more, and output 0.
    n_bins : int, default=10
        The most groups. They have about equal weight, and equal predictions stay together.
    ax : matplotlib.axes.Axes, optional
        Where to draw; a new figure by default.

    Returns
    -------
    matplotlib.axes.Axes
    """
    model = model_of(model)
    check_count("n_bins", n_bins, 1)
    if not is_comparable(model, y):
        raise ValueError(
            f"the predictions of this model of {model.objective} are not on the scale of y"
        )
    matrix = model.encode(X)
    offsets = model.offsets_of(X, matrix.n_rows, base_margin)
    outcomes = read_outcomes(model, X, matrix, y, sample_weight, offsets)
    if outcomes.left_out:
        warn(outcomes.left_out)
    return draw_calibration(ax, outcomes, output, n_bins)


def draw_calibration(ax: "Axes | None", outcomes: Outcomes, output: Any, n_bins: int) -> "Axes":
    """Do what `calibration` does, for outcomes that have been read."""
    rows = np.flatnonzero(outcomes.weights)
    columns, subject = _choose(outcomes, output, rows)
    predicted, observed = outcomes.predicted[rows, columns], outcomes.observed[rows, columns]
    weights, order = outcomes.weights[rows], np.argsort(predicted, kind="stable")
    ends = np.searchsorted(np.cumsum(weights[order]), weights.sum() * np.arange(1, n_bins) / n_bins)
    groups = np.unique(np.searchsorted(predicted[order[ends]], predicted), return_inverse=True)[1]

    totals = np.bincount(groups, weights)
    centres, means = (np.bincount(groups, weights * it) / totals for it in (predicted, observed))
    sizes = totals**2 / np.bincount(groups, weights**2)  # Kish's effective number of rows
    variances = np.bincount(groups, weights * (observed - means[groups]) ** 2) / totals
    middles, reaches = means, REACH * np.sqrt(variances / np.maximum(sizes - 1, 1))
    if (
        outcomes.classes is not None
    ):  # Wilson's interval has a width even where no row has the class.
        extra = REACH**2 / sizes
        middles = (means + extra / 2) / (1 + extra)
        reaches = np.sqrt(extra * variances + extra**2 / 4) / (1 + extra)

    ax = open_axes(ax, (5.0, 4.2))
    ax.plot(centres, means, marker="o", markersize=4)
    ax.vlines(centres, middles - reaches, middles + reaches, linewidth=1)
    ax.axline((centres[0], centres[0]), slope=1, color="grey", linestyle=":", linewidth=1, zorder=0)
    ax.locator_params(axis="x", nbins=5)
    ax.set_xlabel(f"predicted {subject}", **literal())
    ax.set_ylabel("observed mean" if outcomes.classes is None else "observed share")
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def _choose(outcomes: Outcomes, output: Any, rows: Any) -> tuple[Any, str]:
    """Return the column to draw, or one for each row, and what it is."""
    n_columns = outcomes.predicted.shape[1]
    labels = list(range(n_columns)) if outcomes.classes is None else outcomes.classes.tolist()
    if output is not None and output not in labels:
        raise ValueError(f"output is {output!r}; use one of {labels}")
    if outcomes.classes is None:
        return output or 0, "mean" if n_columns == 1 else f"mean of output {output or 0}"
    if output is None and n_columns > 2:
        return outcomes.predicted[rows].argmax(axis=1), "probability of the likeliest class"
    column = 1 if output is None else labels.index(output)
    return column, f"probability of class {short_label(labels[column], 24)}"
