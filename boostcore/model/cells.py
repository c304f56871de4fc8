"""Encoded rows as a plain array, for showing them."""

import numpy as np
from numpy.typing import NDArray

from boostcore.engine.matrix import Matrix


def dense_cells(matrix: Matrix, missing: float) -> NDArray[np.float64]:
    """Return a new array of numbers and category codes, with NaN where one is missing."""
    source = matrix.source
    if isinstance(source, list):
        return np.column_stack(source).astype(np.float64, copy=False)
    cells = source.toarray() if matrix.is_sparse else source
    return np.where(cells == missing, np.nan, cells).astype(np.float64, copy=False)
