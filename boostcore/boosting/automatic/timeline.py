"""Whether rows are in time order, and how old each one is."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from boostcore.objectives.objective import Floats

# Rows are sorted if this share of the changes of date go one way. So few changes could be luck.
SORTED_SHARE, LEAST_CHANGES = 0.9, 10
STRETCHES = 20  # rows that are roughly sorted are in order from one such stretch to the next
MOST_TIED = 0.3  # of the rows; a date with more is not held out whole


def find_order(dates: Iterable[tuple[Any, NDArray[Any]]]) -> tuple[Any, Floats] | None:
    """Return the first of these named columns by which the rows are sorted, with its gaps filled.

    They may be sorted either way, only roughly, or within blocks such as each store's rows.
    """
    for name, column in dates:
        is_known = ~np.isnan(column)
        known = column[is_known].astype(np.float64)
        if 2 * len(known) < len(column):
            continue
        if direction_of(known) or direction_of(known, lag=1):
            return name, known[np.maximum(np.cumsum(is_known) - 1, 0)]
    return None


def direction_of(values: NDArray[Any], lag: int | None = None) -> int:
    """Return 1 if values nearly always rise over so many rows, -1 if they fall, and otherwise 0."""
    lag = lag or len(values) // STRETCHES + 1
    rises = np.count_nonzero(values[lag:] > values[:-lag])
    falls = np.count_nonzero(values[lag:] < values[:-lag])
    if max(rises, falls) < max(SORTED_SHARE * (rises + falls), LEAST_CHANGES):
        return 0
    return 1 if rises > falls else -1


def ages_of(times: Floats, most_tied: float = MOST_TIED) -> Floats:
    """Return the share of the rows that are later than each. Too large a tie goes by position."""
    n_rows = len(times)
    order = np.argsort(times, kind="stable")
    ends = np.r_[np.flatnonzero(times[order][1:] != times[order][:-1]) + 1, n_rows]
    sizes = np.diff(ends, prepend=0)
    is_kept = sizes.repeat(sizes) <= most_tied * n_rows
    places = np.empty(n_rows)
    places[order] = np.where(is_kept, ends.repeat(sizes), np.arange(1, n_rows + 1))
    return (n_rows - places + 0.5) / n_rows
