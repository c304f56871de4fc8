"""Smooth terms of one column that are straight between their knots, and go on past its values."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from boostcore.common.types import Floats
from boostcore.model.smooth import Smooth

# A line goes on for so many spans past either end of the training values, and is then flat. So a
# placeholder such as 31 December 9999 gets no wild prediction.
REACH = 1.0


def straight_term(column: int, cells: NDArray[Any], output: int) -> Smooth:
    """Return a term of slope 1, whose mean over these cells is 0."""
    known = cells[np.isfinite(cells)].astype(np.float64)
    reach = REACH * (np.ptp(known) or 1.0)
    knots = np.array([known.min() - reach, known.max() + reach])
    return single_term(column, knots, knots - known.mean(), output)


def single_term(column: int, knots: Floats, values: Floats, output: int = 0) -> Smooth:
    """Return a term that has these values at these knots, and is 0 where a cell is missing."""
    return Smooth(
        output,
        np.array([column], np.int32),
        np.zeros(1, np.uint8),
        np.array([0, len(knots) + 1], np.int64),
        np.append(knots, 0.0),
        np.append(values, 0.0)[:, None],
        np.zeros((1, 0)),
        np.zeros(1),
    )
