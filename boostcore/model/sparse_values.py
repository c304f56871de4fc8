"""SHAP values as sparse matrices, in time and memory that follow their non-zeros.

Only a column that an output's trees split on can have a value for that output. So each output gets
a narrow model of its own trees over those columns, which explains the same columns of the rows.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from boostcore.common.types import Floats
from boostcore.data.schema import Schema
from boostcore.engine.base.matrix import Matrix
from boostcore.engine.base.trees import LEAF, Trees
from boostcore.engine.shap.columns import present_cells, take_columns
from boostcore.model.background import Background
from boostcore.model.ensemble import Ensemble
from boostcore.model.explanation import column_values

DENSE_CELLS = 1 << 22  # the values that are held as an array at a time

# Some outputs, the ascending columns that they depend on, and a model of only those.
Part = tuple[range, NDArray[np.intp], Ensemble]

_PARTS: WeakKeyDictionary[Ensemble, list[Part]] = WeakKeyDictionary()


def sparse_values(
    model: Ensemble, matrix: Matrix, background: Background | None, n_jobs: int | None
) -> list[Any]:
    """Return a CSR array of rows by columns for each output, with the bits of `column_values`."""
    matrix, shape = matrix.by_rows(), (matrix.n_rows, model.n_features)
    is_sum = not model.is_composite and model.tree_weights is None
    if is_sum and model.coefficients is None:
        parts = _PARTS.get(model) or _PARTS.setdefault(model, list(_narrow_parts(model)))
    elif is_sum and background is None and matrix.is_sparse and _is_linear_in_numbers(model):
        return _linear_terms(model, matrix)
    else:
        parts = [(range(model.n_outputs), np.arange(matrix.n_features), model)]

    results = [sparse.csr_array(shape) for _ in range(model.n_outputs)]
    for outputs, columns, part in parts:
        rows, others = take_columns(matrix, columns), background
        if background is not None:
            others = background._replace(matrix=take_columns(background.matrix, columns))
        pieces: list[list[Any]] = [[] for _ in outputs]
        for chunk in _chunks(rows, len(outputs)):
            values = column_values(part, chunk, others, n_jobs, pairs=False)
            for number, own in enumerate(pieces):
                own.append(
                    _spread(values[..., number], columns[: values.shape[1]], model.n_features)
                )
        for output, own in zip(outputs, pieces, strict=True):
            results[output] = own[0] if len(own) == 1 else sparse.vstack(own, format="csr")
    return results


def _narrow_parts(model: Ensemble) -> Iterator[Part]:
    trees = model.trees
    if trees.leaf_width > 1 or model.n_outputs == 1:
        yield from _narrowed(model, range(model.n_outputs), trees)
        return
    for output in np.unique(trees.outputs).tolist():
        numbers = np.flatnonzero(trees.outputs == output).tolist()
        own = Trees.join([trees.slice(number, number + 1) for number in numbers])
        yield from _narrowed(model, range(output, output + 1), own)


def _narrowed(model: Ensemble, outputs: range, trees: Trees) -> Iterator[Part]:
    """Yield the part of these trees, unless they have no split."""
    nodes = trees.nodes.copy()
    splits = nodes["feature"] != LEAF
    columns, nodes["feature"][splits] = np.unique(nodes["feature"][splits], return_inverse=True)
    if not len(columns):
        return
    known = model.schema.features
    features = {at: known[it] for at, it in enumerate(columns.tolist()) if it in known}
    part = Ensemble(
        schema=Schema(len(columns), None, features, np.nan),
        trees=replace(trees, nodes=nodes, outputs=trees.outputs - np.int32(outputs.start)),
        base_score=np.zeros(len(outputs)),
        link="identity",
        objective=model.objective,
        trees_per_round=1,
    )
    yield outputs, columns.astype(np.intp), part


def _chunks(matrix: Matrix, n_outputs: int) -> Iterator[Matrix]:
    step = max(DENSE_CELLS // (matrix.n_features * n_outputs), 1)
    if matrix.n_rows <= step:
        yield matrix
        return
    for start in range(0, matrix.n_rows, step):
        yield matrix.take(np.arange(start, min(start + step, matrix.n_rows)))


def _spread(values: Floats, columns: NDArray[np.intp], n_columns: int) -> Any:
    """Return the non-zeros of an array, with its columns at these places among more."""
    is_kept = values != 0
    index = np.int32 if max(values.size, n_columns) < 2**31 else np.int64
    starts = np.concatenate([[0], is_kept.sum(axis=1).cumsum()]).astype(index)
    places = np.broadcast_to(columns.astype(index), values.shape)[is_kept]
    return sparse.csr_array((values[is_kept], places, starts), (len(values), n_columns))


def _is_linear_in_numbers(model: Ensemble) -> bool:
    return not model.n_trees and not any(it.levels for it in model.schema.features.values())


def _linear_terms(model: Ensemble, matrix: Matrix) -> list[Any]:
    assert model.coefficients is not None
    rows, cells = matrix.source, present_cells(matrix)
    results = []
    for slopes in model.coefficients.T:
        terms = slopes[rows.indices]
        # An infinite value in a feature that the model does not use must not give NaN.
        np.multiply(terms, cells, out=terms, where=terms != 0)
        result = sparse.csr_array((terms, rows.indices.copy(), rows.indptr.copy()), rows.shape)
        result.eliminate_zeros()
        results.append(result)
    return results
