"""SHAP values and feature importances of a whole model, by the columns of the user's table.

| Model                  | Without a background        | With one            |
|------------------------|-----------------------------|---------------------|
| A sum of trees         | path-dependent              | interventional      |
| A composite model      | against its own background  | interventional      |
| A linear term          | against a row of zeros      | against the mean    |
| A weighted median      | refused                     | by enumeration      |
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from boostcore.common.types import Floats
from boostcore.engine.base.matrix import Matrix
from boostcore.engine.base.trees import LEAF
from boostcore.engine.runtime.thread_count import resolve_threads
from boostcore.model.background import Background, read_background
from boostcore.model.coalitions import enumerated_values
from boostcore.model.display import decode_cell, feature_label
from boostcore.model.ensemble import Ensemble

IMPORTANCE_KINDS = ("weight", "gain", "cover", "total_gain", "total_cover")
SHOWN_CHARACTERS = 32  # of a text, in a plot
PATH_POINTS = 128
LEAST_MOVE = 1e-7  # The slope of a link is measured over at least this change of the score.


def feature_importances(model: Ensemble, kind: str | None) -> Floats:
    """Return what `Model.feature_importances` does."""
    if model.coefficients is not None and not model.n_trees:
        if kind not in (None, "weight"):
            raise ValueError(f"kind is {kind!r}, but a linear model has only 'weight'")
        sizes = np.maximum(model.category_counts, 1)
        return np.add.reduceat(np.abs(model.coefficients).sum(axis=1), np.cumsum(sizes) - sizes)
    kind = "gain" if kind is None else kind
    if kind not in IMPORTANCE_KINDS:
        raise ValueError(f"kind is {kind!r}; use one of {', '.join(IMPORTANCE_KINDS)}")
    nodes = model.trees.nodes
    splits = nodes["feature"] != LEAF
    features = nodes["feature"][splits]
    counts = np.bincount(features, minlength=len(model.tree_counts)).astype(np.float64)
    amounts = None if kind == "weight" else nodes[kind.removeprefix("total_")][splits]
    sums = np.bincount(features, amounts, len(counts)).astype(np.float64)
    for feature, column, share in model.column_shares:
        sums[column] += share * sums[feature]
        counts[column] += counts[feature]
    for block in () if kind.endswith("cover") else model.smooth:
        np.add.at(counts, block.columns, 1)
        np.add.at(sums, block.columns, 1 if kind == "weight" else block.gains)
    owners = model.owners
    sums, counts = (np.bincount(owners, it[: len(owners)]).astype(float) for it in (sums, counts))
    return sums / np.maximum(counts, 1) if kind in ("gain", "cover") else sums


def column_values(
    model: Ensemble, matrix: Matrix, background: Background | None, n_jobs: int | None, pairs: bool
) -> Floats:
    """Return rows by columns by outputs, with the columns twice for ``pairs``."""
    threads = 1 if n_jobs is None and matrix.n_rows == 1 else resolve_threads(n_jobs)
    if background is None:
        values = model.path_explainer.explain(matrix, pairs, threads)
    elif model.tree_weights is not None:
        return enumerated_values(model, matrix, background, pairs, n_jobs)
    else:
        values = model.background_explainer.explain(matrix, *background, pairs, threads)
        others = background.matrix, background.row_shares()
        for block in model.smooth:
            block.add_shapley_values(values, model.owners, matrix, others, threads)
    if (coefficients := model.coefficients) is not None:
        own = np.einsum("rffo->rfo", values) if pairs else values  # a view of the diagonal
        own += _linear_terms(model, coefficients, matrix)
        if background is not None:
            shares = background.row_shares()[:, None, None]
            own -= sum(
                (_linear_terms(model, coefficients, chunk) * shares[numbers]).sum(axis=0)
                for numbers, chunk in background.chunks()
            )
    return values


def _linear_terms(model: Ensemble, coefficients: Floats, matrix: Matrix) -> Floats:
    cells = matrix.to_dense()
    counts = model.category_counts
    sizes = np.maximum(counts, 1)
    present = ~np.isnan(cells)
    terms = np.cumsum(sizes) - sizes + np.where(present & (counts > 0), cells, 0).astype(np.int64)
    amounts = np.where(present, np.where(counts > 0, 1.0, cells), 0.0)
    slopes: Floats = coefficients[terms]
    # An infinite value in a feature that the model does not use must not give NaN.
    return np.multiply(slopes, amounts[..., None], out=slopes, where=slopes != 0)


def expected_scores(model: Ensemble, background: Background | None, n_jobs: int | None) -> Floats:
    """Return the raw scores from which the values start if there are no offsets, by output."""
    if background is None:
        return model.base_score + model.path_explainer.means
    scores = model.scores(background.matrix, n_jobs)
    return (scores * background.row_shares()[:, None]).sum(axis=0)


def base_values(
    model: Ensemble,
    n_rows: int,
    background: Background | None,
    offsets: Floats | None,
    n_jobs: int | None,
) -> Floats:
    """Return the raw scores from which each row's values start, rows by outputs."""
    expected = expected_scores(model, background, n_jobs)
    if offsets is None:
        return np.tile(expected, (n_rows, 1))
    return offsets + (expected - model.replaced_by_offsets())


def on_response_scale(model: Ensemble, starts: Floats, values: Floats) -> Floats:
    """Turn one row's values, columns by outputs, into parts of the change in its response.

    Each column gets what it adds along the straight path from ``starts`` to the row's scores, as in
    Aumann and Shapley's value. For a link of one score, that is a share in proportion to its value.
    """
    moves = values.sum(axis=0)
    if model.link == "identity":
        return values
    if model.link == "sorted":
        first, last = np.argsort(starts, kind="stable"), np.argsort(starts + moves, kind="stable")
        sizes = np.abs(values[:, last]) + 1e-300  # Where quantiles cross, their starts are traded.
        return values[:, last] + sizes / sizes.sum(axis=0) * (starts[last] - starts[first])
    if model.link == "softmax":
        places, weights = np.polynomial.legendre.leggauss(PATH_POINTS)
        shares = model.response(starts + (places[:, None] + 1) / 2 * moves)
        weighted = shares * weights[:, None] / 2
        parts: Floats = values * weighted.sum(axis=0) - values @ shares.T @ weighted
        return parts
    moves = np.where(np.abs(moves) < LEAST_MOVE, LEAST_MOVE, moves)
    before, after = model.response(np.array([starts, starts + moves]))
    parts = values * (after - before) / moves
    return parts


def output_labels(model: Ensemble) -> list[Any]:
    """Return the class that each raw score belongs to, or else the output's number."""
    if model.classes is None:
        return list(range(model.n_outputs))
    return list(model.classes[-model.n_outputs :].tolist())


def shap_explanation(
    model: Ensemble, X: Any, table: Any, base_margin: Any, n_jobs: int | None
) -> Any:
    """Return what `Model.explain` does."""
    try:
        import shap
    except ImportError as error:
        raise ImportError(
            "Model.explain needs the shap package: pip install shap. Model.shap_values and "
            "boostcore.plot work without it."
        ) from error
    schema, single = model.schema, model.n_outputs == 1
    matrix, background = model.encode(X), read_background(model, table)
    offsets = model.offsets_of(X, matrix.n_rows, base_margin)
    starts = base_values(model, matrix.n_rows, background, offsets, n_jobs)
    values = column_values(model, matrix, background, n_jobs, pairs=False)
    cells = matrix.to_dense()[:, : model.n_features]
    return shap.Explanation(
        values[..., 0] if single else values,
        base_values=starts[:, 0] if single else starts,
        data=cells,
        display_data=_readable_cells(model, X, cells) if schema.features else None,
        feature_names=[str(feature_label(schema, feature)) for feature in range(model.n_features)],
        output_names=None if single else [str(label) for label in output_labels(model)],
    )


def short_texts(model: Ensemble, X: Any) -> dict[int, NDArray[np.object_]]:
    """Return the start of each row's text, or None, in the columns whose text the model reads."""
    texts = model.extracted.texts(model.schema, X) if model.extracted else {}
    return {
        column: np.array([*map(_shortened, values), None], object)[places]
        for column, (values, places) in texts.items()
    }


def _shortened(text: str) -> str:
    text = " ".join(text.split(maxsplit=SHOWN_CHARACTERS))
    return text if len(text) <= SHOWN_CHARACTERS else f"{text[: SHOWN_CHARACTERS - 1]}…"


def _readable_cells(model: Ensemble, X: Any, cells: Floats) -> NDArray[np.object_]:
    """Return the cells with text in place of codes and seconds."""
    schema, shown = model.schema, cells.astype(object)
    for feature in schema.features:
        distinct, places = np.unique(cells[:, feature], return_inverse=True)
        decoded = [decode_cell(schema, feature, cell) for cell in distinct.tolist()]
        texts = ["missing" if value is None else str(value) for value in decoded]
        shown[:, feature] = np.array(texts, dtype=object)[places]
    for feature, own in short_texts(model, X).items():
        shown[:, feature] = ["missing" if it is None else it for it in own]
    return shown
