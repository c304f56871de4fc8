"""A smooth term that is a straight line, which goes on past the values of training."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from boostcore.model.smooth import Smooth

# The line goes on for so many spans past either end of the training values, and is then flat. So a
# placeholder such as 31 December 9999 gets no wild prediction.
REACH = 1.0


def straight_term(
    column: int, cells: NDArray[Any], slope: float, output: int = 0, since: float | None = None
) -> Smooth:
    """Return a term whose mean over these cells is 0, as is its value where one is missing.

    It is flat before ``since``, if that is given.
    """
    known = cells[np.isfinite(cells)].astype(np.float64)
    reach = REACH * (np.ptp(known) or 1.0)
    knots = np.array([known.min() - reach if since is None else since, known.max() + reach])
    values = slope * (knots - np.maximum(known, knots[0]).mean())
    return Smooth(
        output,
        np.array([column], np.int32),
        np.zeros(1, np.uint8),
        np.array([0, 3], np.int64),
        np.append(knots, 0.0),
        np.append(values, 0.0)[:, None],
        np.zeros((1, 0)),
        np.zeros(1),
    )
