"""How much each column counts in a feature that is derived from several."""

import numpy as np

from boostcore.common.types import Floats
from boostcore.engine.base.matrix import Matrix
from boostcore.engine.base.sampling import uniform
from boostcore.model.derived import Derived

REDRAWS = 16  # of each cell of the background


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
