"""The rows that SHAP values compare a row with."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from boostcore.common.types import Floats
from boostcore.data.schema import data_behind
from boostcore.engine.base.matrix import Matrix
from boostcore.model.derived import CHUNK_CELLS
from boostcore.model.ensemble import Ensemble


class Background(NamedTuple):
    """The rows that others are compared with. Their shares add up to 1, or are equal if None."""

    matrix: Matrix
    shares: Floats | None = None

    def row_shares(self) -> Floats:
        n_rows = self.matrix.n_rows
        return np.full(n_rows, 1 / n_rows) if self.shares is None else self.shares

    def chunks(self) -> Iterator[tuple[NDArray[np.intp], Matrix]]:
        """Yield runs of the rows that are small enough to make dense, with their numbers."""
        matrix = self.matrix.by_rows()
        step = max(CHUNK_CELLS // matrix.n_features, 1)
        for start in range(0, matrix.n_rows, step):
            numbers = np.arange(start, min(start + step, matrix.n_rows))
            yield numbers, matrix.take(numbers)


def read_background(model: Ensemble, table: Any) -> Background | None:
    """Return the user's background, or else the model's own if it needs one."""
    if table is None:
        return Background(model.own_background) if model.is_composite else None
    try:
        matrix = model.encode(table)
    except (TypeError, ValueError) as error:
        error.add_note("This is about background, which takes rows like those of X.")
        raise
    weights = None if (data := data_behind(table)) is None else data.weights
    if weights is None:
        return Background(matrix)
    kept = np.flatnonzero(weights)
    shares = weights[kept].astype(np.float64) / weights.max()
    return Background(matrix.take(kept), shares / shares.sum())
