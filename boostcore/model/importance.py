"""How much a model's splits use each of the user's columns."""

from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from boostcore.engine.base.matrix import Matrix
from boostcore.engine.base.sampling import uniform
from boostcore.engine.base.trees import LEAF
from boostcore.model.derived import Derived

if TYPE_CHECKING:
    from boostcore.model.model import Model

Floats = NDArray[np.float64]

IMPORTANCE_KINDS = ("weight", "gain", "cover", "total_gain", "total_cover")
REDRAWS = 16  # of each cell of the background


def feature_importances(model: "Model", kind: str | None) -> Floats:
    """Return what `Model.feature_importances` does."""
    if model._coefficients is not None and not model.n_trees:
        if kind not in (None, "weight"):
            raise ValueError(f"kind is {kind!r}, but a linear model has only 'weight'")
        sizes = np.maximum(model._category_counts, 1)
        return np.add.reduceat(np.abs(model._coefficients).sum(axis=1), np.cumsum(sizes) - sizes)
    kind = "gain" if kind is None else kind
    if kind not in IMPORTANCE_KINDS:
        raise ValueError(f"kind is {kind!r}; use one of {', '.join(IMPORTANCE_KINDS)}")
    nodes = model._trees.nodes
    splits = nodes["feature"] != LEAF
    features = nodes["feature"][splits]
    counts = np.bincount(features, minlength=len(model._tree_counts)).astype(np.float64)
    amounts = None if kind == "weight" else nodes[kind.removeprefix("total_")][splits]
    sums = np.bincount(features, amounts, len(counts)).astype(np.float64)
    for feature, column, share in model._column_shares:
        sums[column] += share * sums[feature]
        counts[column] += counts[feature]
    if kind in ("gain", "cover"):
        sums /= np.maximum(counts, 1)
    return sums[: model.n_features]


def column_shares(derived: Derived, background: Matrix) -> list[tuple[int, int, float]]:
    """Return each derived feature with each of its columns, and that column's share of it.

    A share follows how far the feature's rank moves, in the mean square, when the column alone is
    drawn anew. So a ratio whose denominator hardly varies counts for its numerator.
    """
    moves = [dict.fromkeys(own, 0) for own in derived.sources]
    if combined := {column for own in moves if len(own) > 1 for column in own}:
        rows = background.take(np.tile(np.arange(background.n_rows), REDRAWS))
        others = (uniform(rows.n_rows, 0) * background.n_rows).astype(np.intp)
        before = _derived_cells(derived, rows)
    for column in combined:
        cells = list(rows.source)
        cells[column] = cells[column][others]
        after = _derived_cells(derived, Matrix(cells))
        for own, old, new in zip(moves, before, after, strict=True):
            if column in own:
                ranks = np.searchsorted(np.sort(old), [old, new])
                own[column] = int(np.square(ranks[1] - ranks[0]).sum())
    return [
        (feature, column, move / sum(own.values()) if any(own.values()) else 1 / len(own))
        for feature, own in enumerate(moves, derived.n_columns)
        for column, move in own.items()
    ]


def _derived_cells(derived: Derived, matrix: Matrix) -> Floats:
    """Return the derived features by the rows."""
    chunks = derived.chunks(matrix, 1)
    return np.hstack([it.source.T[derived.n_columns :].copy() for _, it in chunks])
