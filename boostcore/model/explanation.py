"""SHAP values of a whole model, by the columns of the user's table."""

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from boostcore.data.schema import Schema
from boostcore.engine.matrix import Matrix
from boostcore.engine.thread_count import resolve_threads
from boostcore.model.cells import decode_cell, feature_label

if TYPE_CHECKING:
    from boostcore.model.model import Model

Values = NDArray[np.float64]


def column_values(model: "Model", matrix: Matrix, n_jobs: int | None, pairs: bool) -> Values:
    """Return rows by columns by outputs, with the columns twice for ``pairs``.

    Every explanation passes through here, which is the one place where the features that the trees
    split on become the columns of the schema.
    """
    threads = 1 if n_jobs is None and matrix.n_rows == 1 else resolve_threads(n_jobs)
    if (derived := model._derived) is not None:
        parts = []
        for _, chunk in model._chunks(matrix, threads):
            part = derived.credit_columns(model._explainer().explain(chunk, pairs, threads), 1)
            parts.append(derived.credit_columns(part, 2) if pairs else part)
        return np.ascontiguousarray(np.concatenate(parts))
    values = model._explainer().explain(matrix, pairs, threads)
    if model._coefficients is not None:
        own = np.einsum("rffo->rfo", values) if pairs else values  # a view of the diagonal
        _add_linear_terms(own, model, model._coefficients, matrix)
    return values


def _add_linear_terms(values: Values, model: "Model", coefficients: Values, matrix: Matrix) -> None:
    cells = matrix.to_dense()
    counts = model._category_counts
    sizes = np.maximum(counts, 1)
    present = ~np.isnan(cells)
    terms = np.cumsum(sizes) - sizes + np.where(present & (counts > 0), cells, 0).astype(np.int64)
    amounts = np.where(present, np.where(counts > 0, 1.0, cells), 0.0)
    slopes = coefficients[terms]
    # An infinite value in a feature that the model does not use must not give NaN.
    values += np.multiply(slopes, amounts[..., None], out=slopes, where=slopes != 0)


def output_labels(model: "Model") -> list[Any]:
    """Return the class that each raw score speaks for, or its number."""
    if model.classes is None:
        return list(range(model.n_outputs))
    return list(model.classes[-model.n_outputs :].tolist())


def shap_explanation(model: "Model", X: Any, n_jobs: int | None) -> Any:
    """Return what `Model.explain` does."""
    try:
        import shap
    except ImportError as error:
        raise ImportError(
            "Model.explain needs the shap package: pip install shap. Model.shap_values and "
            "boostcore.plot work without it."
        ) from error
    schema, single = model._schema, model.n_outputs == 1
    matrix = schema.encode(X)
    values = column_values(model, matrix, n_jobs, pairs=False)
    cells = matrix.to_dense()
    return shap.Explanation(
        values[..., 0] if single else values,
        base_values=np.repeat([model.expected_value], len(cells), axis=0),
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
