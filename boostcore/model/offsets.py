"""Offsets: a raw score for each row, which takes the place of the base score."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from boostcore.data.targets.tables import check_columns


def read_offsets(base_margin: Any, n_rows: int, n_outputs: int) -> NDArray[np.float64] | None:
    """Return a new array of finite offsets, rows by outputs, or None if there are none."""
    if base_margin is None:
        return None
    if n_outputs > 1 and np.shape(base_margin) == (n_rows * n_outputs,):
        base_margin = np.reshape(np.asarray(base_margin), (n_rows, n_outputs))  # XGBoost's old way
    offsets = check_columns(base_margin, n_rows, "base_margin").reshape(n_rows, -1)
    if offsets.shape[1] != n_outputs:
        raise ValueError(
            f"base_margin has {offsets.shape[1]} column(s), but the model has {n_outputs} output(s)"
        )
    return offsets.copy(order="C")
