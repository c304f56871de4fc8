"""The report's pictures of what drives a model, over all rows and in a few."""

from functools import partial
from typing import Any, NamedTuple

import numpy as np

from boostcore.common.types import Floats
from boostcore.data.row_sample import spread_rows
from boostcore.engine.base.matrix import Matrix
from boostcore.model.background import Background, read_background
from boostcore.model.display import feature_label, spell
from boostcore.model.ensemble import Ensemble
from boostcore.model.explanation import short_texts
from boostcore.model.monitoring.rows import importance_shares, read_cells, text_lengths
from boostcore.model.sparse_values import sparse_values
from boostcore.plot.effects import draw_dependence, is_free_text
from boostcore.plot.features import draw_contributions, draw_importance
from boostcore.plot.outcomes import Outcomes
from boostcore.report.figures import Figure, make_figure

# SHAP values take time for each row and each output.
EXPLAINED_ROWS, LEAST_ROWS, EXPLAINED_SCORES = 500, 100, 2500
EXPLAINED_PAIRS = 1_500_000  # of a row and a tree
BARS, EFFECTS, STEPS, LABEL_LENGTH = 12, 5, 6, 28
# The values of a median of trees are found by trying every set of columns, against a few rows.
MOST_ENUMERATED, BACKGROUND_ROWS = 10, 16
SIZES, SURENESS = ("A low prediction", "A high prediction"), ("An unsure prediction", "A sure one")


class Explanations(NamedTuple):
    """The figures, and the columns from the most important on."""

    ranked: list[int]
    importance: Figure
    effects: list[Figure]
    examples: list[Figure]


def explain(
    model: Ensemble,
    X: Any,
    matrix: Matrix,
    offsets: Floats | None,
    outcomes: Outcomes | None,
    losses: Floats | None,
) -> Explanations:
    """Explain a model on some of the rows of a table, which is encoded as ``matrix``."""
    height = 0.8 + 0.22 * min(model.n_features, BARS)
    if model.tree_weights is not None and model.n_features > MOST_ENUMERATED:
        shares = importance_shares(model)
        draw = partial(
            draw_importance, model=model, amounts=shares, most=BARS, longest=LABEL_LENGTH
        )
        caption = (
            "Each column's share of the gain. A median of trees is too slow to explain further."
        )
        figure = make_figure(partial(draw, meaning="share of the gain"), caption, height)
        return Explanations(np.argsort(-shares, kind="stable").tolist(), figure, [], [])

    others, size = (
        read_background(model, None),
        max(EXPLAINED_SCORES // model.n_outputs, LEAST_ROWS),
    )
    if model.tree_weights is not None or model.coefficients is not None:
        others, size = (
            Background(matrix.take(spread_rows(matrix.n_rows, BACKGROUND_ROWS))),
            2 * LEAST_ROWS,
        )
    if model.is_composite:  # Each row is compared with a whole background in each tree.
        size = min(size, max(EXPLAINED_PAIRS // max(model.n_trees, 1), LEAST_ROWS))
    rows = spread_rows(matrix.n_rows, min(size, EXPLAINED_ROWS))
    values = sparse_values(model, taken := matrix.take(rows), others, None)
    amounts = np.nan_to_num(np.sum([abs(it).sum(axis=0) for it in values], axis=0) / len(rows))
    ranked = np.argsort(-amounts, kind="stable").tolist()
    importance = make_figure(
        lambda ax: draw_importance(ax, model, amounts, "mean |SHAP value|", BARS, LABEL_LENGTH),
        f"How far each column moves the raw score on average, over {len(rows):,} of the rows.",
        height,
    )
    shown, effects = [it for it in ranked[:EFFECTS] if amounts[it]], []
    by_column = [np.hstack([it[:, [column]].toarray() for it in values]) for column in shown]
    # On one scale, a slight effect looks slight.
    limits = np.quantile(np.nan_to_num(by_column), [0.002, 0.998], axis=1) if shown else np.zeros(1)
    reach = np.array([limits.min(), limits.max()]) + np.ptp(limits) * np.array([-0.06, 0.06])
    for column, cells, own in zip(shown, read_cells(taken, shown), by_column, strict=True):
        if model.extracted and is_free_text(model, column):
            cells = text_lengths(model.extracted.texts(model.schema, X)[column].take(rows))
        draw = partial(
            draw_dependence,
            model=model,
            column=column,
            cells=cells,
            effects=own,
            output=None,
            limits=reach,
        )
        effects.append(make_figure(draw, f"The effect of {feature_label(model.schema, column)}."))

    texts, examples = short_texts(model, X), []
    for row, caption in _choose_rows(model, matrix, offsets, rows, losses).items():
        draw = partial(
            draw_contributions,
            model=model,
            matrix=matrix.take(np.array([row])),
            offsets=None if offsets is None else offsets[[row]],
            texts={column: own[row] for column, own in texts.items()},
            others=others,
            output=None,
            scale="response",
            most=STEPS,
            longest=LABEL_LENGTH,
        )
        examples.append(make_figure(draw, f"{caption}: row {row:,}{_outcome(outcomes, row)}."))
    return Explanations(ranked, importance, effects, examples)


def _choose_rows(
    model: Ensemble, matrix: Matrix, offsets: Floats | None, rows: Any, losses: Floats | None
) -> dict[int, str]:
    scores = model.scores(matrix.take(rows), None, None, None if offsets is None else offsets[rows])
    responses = model.response(scores)
    sizes = responses[:, 0] if model.classes is None else responses.max(axis=1)
    order = rows[np.argsort(sizes, kind="stable")][: np.isfinite(sizes).sum()]
    captions = SURENESS if model.classes is not None and model.n_outputs > 1 else SIZES
    places = [int(it * len(order)) for it in (0.05, 0.95) if len(order)]
    chosen = dict(zip(order[places].tolist(), captions, strict=False))
    if losses is not None and np.isfinite(losses).all():
        chosen[int(losses.argmax())] = "The worst miss"
    return chosen


def _outcome(outcomes: Outcomes | None, row: int) -> str:
    if outcomes is None or not outcomes.weights[row]:
        return ""
    if outcomes.classes is None:
        return f", whose target is {spell(float(outcomes.observed[row, 0]))}"
    return f", whose label is {spell(outcomes.classes.tolist()[outcomes.observed[row].argmax()])}"
