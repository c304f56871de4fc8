"""Bars that compare features, over the whole model or in one prediction."""

from typing import TYPE_CHECKING, Any

import numpy as np

from boostcore.common.types import Floats
from boostcore.engine.base.matrix import Matrix
from boostcore.model.background import Background, read_background
from boostcore.model.display import decode_cell, feature_label, spell
from boostcore.model.ensemble import Ensemble
from boostcore.model.explanation import (
    base_values,
    column_values,
    feature_importances,
    on_response_scale,
    output_labels,
    short_texts,
)
from boostcore.model.sparse_values import sparse_values
from boostcore.plot.canvas import (
    check_count,
    choose_output,
    literal,
    model_of,
    open_bars,
    short_label,
)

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
    return draw_importance(ax, model, amounts, MEANINGS[kind], max_features)


def draw_importance(
    ax: "Axes | None",
    model: Ensemble,
    amounts: Floats,
    meaning: str,
    most: int,
    longest: int | None = None,
) -> "Axes":
    """Draw the ``most`` largest amounts, under names that are cut to the ``longest`` length."""
    shown = np.argsort(-amounts, kind="stable")[:most]
    ax = open_bars(ax, [short_label(feature_label(model.schema, it), longest) for it in shown])
    bars = ax.barh(range(len(shown)), amounts[shown], height=0.7)
    ax.bar_label(bars, [spell(amount, 3) for amount in amounts[shown]], padding=3)
    ax.margins(x=0.14 if longest is None else 0.25)
    ax.set_xlabel(meaning)
    return ax


def contributions(
    model: Any,
    X: Any,
    row: int | None = None,
    *,
    background: Any = None,
    base_margin: Any = None,
    output: Any = None,
    scale: str = "raw",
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
    scale : {"raw", "response"}, default="raw"
        With "response", the steps are in the units of the prediction, such as probabilities. Each
        column then gets what it adds while all move together from the expected score.
    max_features : int, default=10
        The most features to name. One more bar sums the rest.

    Returns
    -------
    matplotlib.axes.Axes
    """
    model = model_of(model)
    check_count("max_features", max_features, 1)
    if scale not in ("raw", "response"):
        raise ValueError(f"scale is {scale!r}; use 'raw' or 'response'")
    matrix = model.encode(X)
    if row is None and matrix.n_rows > 1:
        raise ValueError(f"X has {matrix.n_rows} rows; say which to explain with row")
    row = 0 if row is None else row
    check_count("row", row, 0)
    if row >= matrix.n_rows:
        raise ValueError(f"row is {row}, but X has {matrix.n_rows} rows")
    others = read_background(model, background)
    offsets = model.offsets_of(X, matrix.n_rows, base_margin)
    texts = {feature: own[row] for feature, own in short_texts(model, X).items()}
    matrix, offsets = matrix.take(np.array([row])), None if offsets is None else offsets[[row]]
    return draw_contributions(
        ax, model, matrix, offsets, texts, others, output, scale, max_features
    )


def draw_contributions(
    ax: "Axes | None",
    model: Ensemble,
    matrix: Matrix,
    offsets: Floats | None,
    texts: dict[int, str | None],
    others: Background | None,
    output: Any,
    scale: str,
    most: int,
    longest: int | None = None,
) -> "Axes":
    """Do what `contributions` does, for a matrix of one row. Labels are cut to ``longest``."""
    schema, starts = model.schema, base_values(model, 1, others, offsets, None)[0]
    by_output = column_values(model, matrix, others, None, pairs=False)[0]
    if not np.isfinite(by_output).all():
        raise ValueError("the row's contributions are infinite, so they cannot be drawn")
    scores = model.scores(matrix, None, None, offsets)[0]
    chosen = choose_output(model, output, 0 if model.classes is None else int(scores.argmax()))
    subject = "raw score"
    if scale == "response":
        by_output = on_response_scale(model, starts, by_output)
        starts, scores = model.response(np.array([starts, scores]))
        subject = "prediction" if model.classes is None else "probability"
    values, cells = by_output[:, chosen], matrix.to_dense()[0]

    order = np.argsort(-np.abs(values), kind="stable")
    named, rest, labels = order[:most], order[most:], []
    for feature in named.tolist():
        cell = spell(
            texts[feature] if feature in texts else decode_cell(schema, feature, cells[feature])
        )
        if feature not in texts and schema.levels(feature) and np.isnan(cells[feature]):
            cell = "missing or new"
        cell = short_label(cell, longest and longest // 2)
        name = short_label(feature_label(schema, feature), longest and longest - len(cell) - 3)
        labels.append(f"{name} = {cell}")
    steps = values[named]
    if len(rest):
        steps = np.append(steps, values[rest].sum())
        labels.append(f"{len(rest):,} other feature{'s' * (len(rest) > 1)}")
    ax = open_bars(ax, labels)
    _draw_steps(ax, steps, starts[chosen], scores[chosen], is_narrow=longest is not None)
    if model.classes is not None or model.n_outputs > 1:
        noun = "output" if model.classes is None else "class"
        subject += (
            f" of {noun} {short_label(output_labels(model)[chosen], longest and longest // 2)}"
        )
    ax.set_xlabel(subject, **literal())
    return ax


def _draw_steps(ax: "Axes", steps: Any, expected: float, score: float, is_narrow: bool) -> None:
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
    place = (
        {"loc": "lower right", "bbox_to_anchor": (1, 1)}
        if is_narrow
        else {"loc": "lower center", "bbox_to_anchor": (0.5, 1)}
    )
    ax.legend(lines, labels, ncols=1 if is_narrow else 2, frameon=False, **place)
    ax.locator_params(axis="x", nbins=4 if is_narrow else "auto")
    ax.use_sticky_edges = False
    ax.margins(x=0.45 if is_narrow else 0.16)
