"""Bars that compare features, over the whole model or in one prediction."""

from typing import TYPE_CHECKING, Any

import numpy as np

from boostcore.model.background import read_background
from boostcore.model.display import decode_cell, feature_label
from boostcore.model.ensemble import Ensemble
from boostcore.model.explanation import (
    base_values,
    column_values,
    feature_importances,
    output_labels,
    short_texts,
)
from boostcore.model.sparse_values import sparse_values
from boostcore.plot.canvas import check_count, literal, model_of, open_bars, spell

if TYPE_CHECKING:
    from matplotlib.axes import Axes

RAISES, LOWERS = "tab:red", "tab:blue"
MEANINGS = {
    "weight": "number of splits",
    "gain": "mean gain of a split",
    "cover": "mean cover of a split",
    "total_gain": "total gain",
    "total_cover": "total cover",
    "coefficients": "size of the coefficients",
    "shap": "mean |SHAP value|",
}


def importance(
    model: Any,
    X: Any = None,
    *,
    background: Any = None,
    kind: str | None = None,
    max_features: int = 20,
    ax: "Axes | None" = None,
) -> "Axes":
    """Draw the features that matter most, the first on top.

    Parameters
    ----------
    model : Model or fitted estimator
    X : array, data frame or sparse matrix, optional
        With rows, a bar is the feature's mean absolute SHAP value on them, summed over the outputs.
    background : array, data frame, sparse matrix or Dataset, optional
        The rows that SHAP values compare with, as for `Model.shap_values`.
    kind : {"gain", "weight", "cover", "total_gain", "total_cover"}, optional
        Without rows, the kind of `Model.feature_importances`; ``gain`` by default. A linear model's
        bars are the sizes of its coefficients.
    max_features : int, default=20
        The most bars to draw.
    ax : matplotlib.axes.Axes, optional
        Where to draw; a new figure by default.

    Returns
    -------
    matplotlib.axes.Axes
    """
    model = model_of(model)
    check_count("max_features", max_features, 1)
    if X is not None:
        if kind is not None:
            raise ValueError("give X to rank by SHAP values or kind to rank by splits, not both")
        matrix, others = model.encode(X), read_background(model, background)
        values = sparse_values(model, matrix, others, None)
        kind, amounts = "shap", np.sum([abs(it).sum(axis=0) for it in values], 0) / matrix.n_rows
    elif background is not None:
        raise ValueError("background serves SHAP values; give X too, the rows to explain")
    elif model.coefficients is not None and not model.n_trees:
        kind, amounts = "coefficients", feature_importances(model, kind)
    elif model.coefficients is not None:
        raise ValueError("splits leave out this model's linear term; give X to rank by SHAP values")
    else:
        kind = "gain" if kind is None else kind
        amounts = feature_importances(model, kind)
    shown = np.argsort(-amounts, kind="stable")[:max_features]
    ax = open_bars(ax, [str(feature_label(model.schema, feature)) for feature in shown])
    bars = ax.barh(range(len(shown)), amounts[shown], height=0.7)
    ax.bar_label(bars, [spell(amount, 3) for amount in amounts[shown]], padding=3)
    ax.margins(x=0.14)
    ax.set_xlabel(MEANINGS[kind])
    return ax


def contributions(
    model: Any,
    X: Any,
    row: int | None = None,
    *,
    background: Any = None,
    base_margin: Any = None,
    output: Any = None,
    max_features: int = 10,
    ax: "Axes | None" = None,
) -> "Axes":
    """Draw how one row's SHAP values lead from the expected raw score to its own.

    Parameters
    ----------
    model : Model or fitted estimator
    X : array, data frame, sparse matrix or dict
        Rows, as for `Model.predict`.
    row : int, optional
        The position of the row in ``X``. It may be left out if there is only one.
    background, ax
        As for `importance`.
    base_margin : array-like of shape (rows,) or (rows, outputs), optional
        The offsets of the rows of ``X``, as for `Model.predict`. They move the expected score.
    output : class or int, optional
        Whose score to explain if the model has several: a class, by default the predicted one, or
        the number of a regressor's output, by default 0.
    max_features : int, default=10
        The most features to name. One more bar sums the rest.

    Returns
    -------
    matplotlib.axes.Axes
    """
    model = model_of(model)
    check_count("max_features", max_features, 1)
    schema = model.schema
    matrix = model.encode(X)
    if row is None and matrix.n_rows > 1:
        raise ValueError(f"X has {matrix.n_rows} rows; say which to explain with row")
    row = 0 if row is None else row
    check_count("row", row, 0)
    if row >= matrix.n_rows:
        raise ValueError(f"row is {row}, but X has {matrix.n_rows} rows")
    others = read_background(model, background)
    offsets = model.offsets_of(X, matrix.n_rows, base_margin)
    starts = base_values(model, matrix.n_rows, others, offsets, None)[row]
    matrix = matrix.take(np.array([row]))
    by_output = column_values(model, matrix, others, None, pairs=False)[0]
    if not np.isfinite(by_output).all():
        raise ValueError("the row's contributions are infinite, so they cannot be drawn")
    scores = model.scores(matrix, None, None, None if offsets is None else offsets[[row]])[0]
    chosen = _choose_output(model, output, int(scores.argmax()))
    values, cells = by_output[:, chosen], matrix.to_dense()[0]

    order = np.argsort(-np.abs(values), kind="stable")
    named, rest = order[:max_features], order[max_features:]
    steps = values[named]
    shown = {feature: decode_cell(schema, feature, cells[feature]) for feature in named.tolist()}
    shown |= {feature: own[row] for feature, own in short_texts(model, X).items()}
    labels = [f"{feature_label(schema, it)} = {spell(shown[it])}" for it in named.tolist()]
    if len(rest):
        steps = np.append(steps, values[rest].sum())
        labels.append(f"{len(rest):,} other feature{'s' * (len(rest) > 1)}")
    ax = open_bars(ax, labels)
    _draw_steps(ax, steps, starts[chosen], scores[chosen])
    subject = "raw score"
    if model.classes is not None or model.n_outputs > 1:
        noun = "output" if model.classes is None else "class"
        subject += f" of {noun} {output_labels(model)[chosen]}"
    ax.set_xlabel(subject, **literal())
    return ax


def _choose_output(model: Ensemble, output: Any, highest: int) -> int:
    if output is None:
        return 0 if model.classes is None else highest
    labels = output_labels(model)
    if output not in labels:
        raise ValueError(f"output is {output!r}; the model has raw scores for {labels}")
    return labels.index(output)


def _draw_steps(ax: "Axes", steps: Any, expected: float, score: float) -> None:
    """Draw a waterfall that climbs from ``expected`` at the bottom to ``score`` at the top."""
    ends = expected + np.cumsum(steps[::-1])[::-1]
    places = np.arange(len(steps))
    colours = [RAISES if step > 0 else LOWERS for step in steps]
    bars = ax.barh(places, steps, left=ends - steps, height=0.7, color=colours)
    ax.bar_label(bars, [f"{'+' * bool(step > 0)}{spell(step, 3)}" for step in steps], padding=3)
    ax.vlines(ends[1:], places[1:] - 0.65, places[1:] - 0.35, color="grey", linewidth=0.8)
    lines = [
        ax.axvline(expected, color="grey", linestyle=":", linewidth=1, zorder=0),
        ax.axvline(score, color="grey", linestyle="--", linewidth=1, zorder=0),
    ]
    labels = [f"expected: {spell(expected)}", f"this row: {spell(score)}"]
    ax.legend(lines, labels, loc="lower center", bbox_to_anchor=(0.5, 1), ncols=2, frameon=False)
    ax.use_sticky_edges = False
    ax.margins(x=0.16)
