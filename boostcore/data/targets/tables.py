"""Several numbers per row: the targets of several outputs, offsets, and censored times."""

import math
from typing import Any

import numpy as np

from boostcore.common.types import Floats
from boostcore.data.readers.arrays import to_array
from boostcore.data.readers.columns import read_column
from boostcore.data.readers.names import match_names
from boostcore.data.readers.sparse import is_sparse
from boostcore.data.readers.tables import frame_shape, is_frame, open_table
from boostcore.data.targets.vectors import finite_numbers, open_vector


def count_columns(values: Any) -> int:
    """Return the number of columns of a table, or 1 for anything else."""
    if is_frame(values):
        return frame_shape(values)[1]
    shape = values.shape if hasattr(values, "shape") else to_array(values).shape
    return int(shape[1]) if len(shape) == 2 else 1


def check_columns(values: Any, n_rows: int, name: str) -> Floats:
    """Return finite numbers of shape (rows,) for one column, and (rows, columns) for more."""
    columns = [finite_numbers(open_vector(c, n_rows, name)[0], name) for c in _split(values, name)]
    return columns[0] if len(columns) == 1 else np.array(columns).T


def check_same_order(training: Any, other: Any) -> None:
    """Refuse a frame of targets that has the training targets' columns in another order."""
    if is_frame(training) and is_frame(other):
        ours, theirs = (list(open_table(it, exact=False).names or ()) for it in (training, other))
        positions = match_names(ours, theirs)
        if None not in positions and positions != list(range(len(ours))):
            raise ValueError(f"the columns of y are taken by position; give {ours} in that order")


def check_bounds(lower: Any, upper: Any, n_rows: int) -> Floats:
    """Return the interval in which each row's time lies, of shape (rows, 2)."""
    if lower is None or upper is None:
        raise ValueError(
            "give both label_lower_bound and label_upper_bound; 0 and inf leave an end open"
        )
    lower = _any_numbers(open_vector(lower, n_rows, "the lower bound")[0], "the lower bound")
    upper = _any_numbers(open_vector(upper, n_rows, "the upper bound")[0], "the upper bound")
    lower = np.where(lower == -math.inf, 0.0, lower)  # Both leave the lower end open.
    sound = (lower >= 0) & (lower < math.inf) & (lower <= upper) & (upper > 0)
    if not sound.all():
        row = int(sound.argmin())
        raise ValueError(
            f"row {row} has the time bounds {lower[row]} and {upper[row]}. They need "
            "0 <= lower <= upper, a finite lower bound and a positive upper bound."
        )
    return np.array([lower, upper]).T


def read_bounds(y: Any, n_rows: int) -> Floats:
    """Read exact times, or two columns of lower and upper bounds, as `check_bounds` does."""
    columns = _split(y, "y")
    if len(columns) > 2:
        raise ValueError(f"y has {len(columns)} columns; give times, or lower and upper bounds")
    return check_bounds(columns[0], columns[-1], n_rows)


def _split(values: Any, name: str) -> list[Any]:
    n_columns = count_columns(values)
    if n_columns == 0:
        raise ValueError(f"{name} has no columns")
    if n_columns == 1:
        return [values]
    if is_frame(values):
        table = open_table(values, exact=False)
        return [_any_numbers(table.cells(position, False), name) for position in range(n_columns)]
    return list((values.toarray() if is_sparse(values) else to_array(values)).T)


def _any_numbers(cells: Any, name: str) -> Floats:
    """Read numbers that may be infinite or missing."""
    column = read_column(cells, name, math.nan)
    if column.kind not in ("number", "empty"):
        raise ValueError(f"{name} holds {column.kind} values. Convert them to numbers.")
    return np.ascontiguousarray(column.floats(), dtype=np.float64)


def read_offsets(base_margin: Any, n_rows: int, n_outputs: int) -> Floats | None:
    """Return a new array of finite offsets, rows by outputs, or None if there are none."""
    if base_margin is None:
        return None
    if n_outputs > 1 and np.shape(base_margin) == (n_rows * n_outputs,):
        # XGBoost also takes the offsets of several outputs as one flat array.
        base_margin = np.reshape(np.asarray(base_margin), (n_rows, n_outputs))
    offsets = check_columns(base_margin, n_rows, "base_margin").reshape(n_rows, -1)
    if offsets.shape[1] != n_outputs:
        raise ValueError(
            f"base_margin has {offsets.shape[1]} column(s), but the model has {n_outputs} output(s)"
        )
    return offsets.copy(order="C")
