"""SHAP values of a whole model, by the columns of the user's table.

| Model                  | Without a background        | With one            |
|------------------------|-----------------------------|---------------------|
| A sum of trees         | path-dependent              | interventional      |
| With derived features  | against its own background  | interventional      |
| A linear term          | against a row of zeros      | against the mean    |
| A weighted median      | refused                     | by enumeration      |
"""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from boostcore.data.schema import Schema
from boostcore.engine.base.matrix import Matrix
from boostcore.engine.runtime.thread_count import resolve_threads
from boostcore.model.cells import decode_cell, feature_label
from boostcore.model.coalitions import enumerated_values
from boostcore.model.derived import CHUNK_CELLS

if TYPE_CHECKING:
    from boostcore.model.model import Model

Values = NDArray[np.float64]


class Background(NamedTuple):
    """The rows that others are compared with. Their shares add up to 1, or are equal if None."""

    matrix: Matrix
    shares: Values | None = None

    def shares_spelt_out(self) -> Values:
        """Return each row's share."""
        n_rows = self.matrix.n_rows
        return np.full(n_rows, 1 / n_rows) if self.shares is None else self.shares

    def chunks(self) -> Iterator[tuple[NDArray[np.intp], Matrix]]:
        """Yield runs of the rows that are small enough to make dense, with their numbers."""
        matrix = self.matrix.by_rows()
        step = max(CHUNK_CELLS // matrix.n_features, 1)
        for start in range(0, matrix.n_rows, step):
            numbers = np.arange(start, min(start + step, matrix.n_rows))
            yield numbers, matrix.take(numbers)


def read_background(model: "Model", table: Any) -> Background | None:
    """Return the user's background, or else the model's own if it needs one."""
    if table is None:
        return None if model._derived is None else Background(model._own_background)
    try:
        matrix = model._schema.encode(table)
    except (TypeError, ValueError) as error:
        error.add_note("This is about background, which takes rows like those of X.")
        raise
    weights = table._weights if _is_dataset(table) else None
    if weights is None:
        return Background(matrix)
    kept = np.flatnonzero(weights)
    shares = weights[kept].astype(np.float64) / weights.max()
    return Background(matrix.take(kept), shares / shares.sum())


def column_values(
    model: "Model", matrix: Matrix, background: Background | None, n_jobs: int | None, pairs: bool
) -> Values:
    """Return rows by columns by outputs, with the columns twice for ``pairs``."""
    threads = 1 if n_jobs is None and matrix.n_rows == 1 else resolve_threads(n_jobs)
    if background is None:
        values = model._path_explainer.explain(matrix, pairs, threads)
    elif model._tree_weights is not None:
        return enumerated_values(model, matrix, background, pairs, n_jobs)
    else:
        values = model._background_explainer.explain(matrix, *background, pairs, threads)
    if (coefficients := model._coefficients) is not None:
        own = np.einsum("rffo->rfo", values) if pairs else values  # a view of the diagonal
        own += _linear_terms(model, coefficients, matrix)
        if background is not None:
            shares = background.shares_spelt_out()[:, None, None]
            own -= sum(
                (_linear_terms(model, coefficients, chunk) * shares[numbers]).sum(axis=0)
                for numbers, chunk in background.chunks()
            )
    return values


def _linear_terms(model: "Model", coefficients: Values, matrix: Matrix) -> Values:
    cells = matrix.to_dense()
    counts = model._category_counts
    sizes = np.maximum(counts, 1)
    present = ~np.isnan(cells)
    terms = np.cumsum(sizes) - sizes + np.where(present & (counts > 0), cells, 0).astype(np.int64)
    amounts = np.where(present, np.where(counts > 0, 1.0, cells), 0.0)
    slopes: Values = coefficients[terms]
    # An infinite value in a feature that the model does not use must not give NaN.
    return np.multiply(slopes, amounts[..., None], out=slopes, where=slopes != 0)


def expected_scores(model: "Model", background: Background | None, n_jobs: int | None) -> Values:
    """Return the raw scores from which the values start if there are no offsets, by output."""
    if background is None:
        return model._base_score + model._path_explainer.means
    scores = model._scores(background.matrix, n_jobs)
    expected: Values = (scores * background.shares_spelt_out()[:, None]).sum(axis=0)
    return expected


def offsets_of(model: "Model", X: Any, n_rows: int, base_margin: Any) -> Values | None:
    """Return the offsets that are given, or else those of a Dataset, rows by outputs."""
    if base_margin is None and _is_dataset(X):
        base_margin = X._base_margin
    if base_margin is None:
        return None
    from boostcore.model.offsets import read_offsets

    return read_offsets(base_margin, n_rows, model.n_outputs)


def base_values(
    model: "Model",
    n_rows: int,
    background: Background | None,
    offsets: Values | None,
    n_jobs: int | None,
) -> Values:
    """Return the raw scores from which each row's values start, rows by outputs."""
    expected = expected_scores(model, background, n_jobs)
    if offsets is None:
        return np.tile(expected, (n_rows, 1))
    return offsets + (expected - model._replaced_by_offsets())


def _is_dataset(table: Any) -> bool:
    return hasattr(type(table), "_matrix_for")  # its module needs more than NumPy


def output_labels(model: "Model") -> list[Any]:
    """Return the class that each raw score speaks for, or its number."""
    if model.classes is None:
        return list(range(model.n_outputs))
    return list(model.classes[-model.n_outputs :].tolist())


def shap_explanation(
    model: "Model", X: Any, table: Any, base_margin: Any, n_jobs: int | None
) -> Any:
    """Return what `Model.explain` does."""
    try:
        import shap
    except ImportError as error:
        raise ImportError(
            "Model.explain needs the shap package: pip install shap. Model.shap_values and "
            "boostcore.plot work without it."
        ) from error
    schema, single = model._schema, model.n_outputs == 1
    matrix, background = schema.encode(X), read_background(model, table)
    offsets = offsets_of(model, X, matrix.n_rows, base_margin)
    starts = base_values(model, matrix.n_rows, background, offsets, n_jobs)
    values = column_values(model, matrix, background, n_jobs, pairs=False)
    cells = matrix.to_dense()
    return shap.Explanation(
        values[..., 0] if single else values,
        base_values=starts[:, 0] if single else starts,
        data=cells,
        display_data=_readable_cells(schema, cells) if schema._features else None,
        feature_names=[str(feature_label(schema, feature)) for feature in range(model.n_features)],
        output_names=None if single else [str(label) for label in output_labels(model)],
    )


def _readable_cells(schema: Schema, cells: Values) -> NDArray[np.object_]:
    """Return the cells with text in place of codes and seconds."""
    shown = cells.astype(object)
    for feature in schema._features:
        distinct, places = np.unique(cells[:, feature], return_inverse=True)
        decoded = [decode_cell(schema, feature, cell) for cell in distinct.tolist()]
        texts = ["missing" if value is None else str(value) for value in decoded]
        shown[:, feature] = np.array(texts, dtype=object)[places]
    return shown
