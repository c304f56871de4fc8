"""Whether rows are in time order, and how old each one is."""

import re
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from boostcore.common.types import Floats

# Rows are sorted if this share of the changes of date go one way. So few changes could be luck.
SORTED_SHARE, LEAST_CHANGES = 0.9, 10
STRETCHES = 20  # rows that are roughly sorted are in order from one such stretch to the next
MOST_TIED = 0.3  # of the rows; a date with more is not held out whole
YEARS = 1900, 2100
EPOCH_SECONDS = 9e8, 2.2e9  # from 1998 to 2039, which is narrow enough to exclude most other codes
GLIMPSE = 64  # so many rows rule out nearly every column
_DATE_NAME = re.compile(r"(?<![a-z])(date|datetime|timestamp)(?![a-z])")


def are_dates(numbers: NDArray[Any], name: str) -> bool:
    """Tell whether a column's numbers are dates, such as 20240131 or the seconds since 1970."""
    name = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower()
    if _DATE_NAME.search(name):
        return True
    return all(_spell_dates(it[~np.isnan(it)], name) for it in (numbers[:GLIMPSE], numbers))


def _spell_dates(numbers: NDArray[Any], name: str) -> bool:
    if not len(numbers):
        return True
    low, high = float(numbers.min()), float(numbers.max())

    def lie_in(span: tuple[float, float], unit: float) -> bool:
        return span[0] * unit <= low and high <= span[1] * unit

    if any(lie_in(EPOCH_SECONDS, unit) for unit in (1, 1e3, 1e6, 1e9)):
        return True
    if lie_in(YEARS, 1):
        return "year" in name
    for day in (1, 100):  # as in 202401 and 20240131
        if lie_in(YEARS, 100 * day):
            months, days = numbers // day % 100, numbers % day
            return bool(((months >= 1) & (months <= 12) & (days <= 31) & (days % 1 == 0)).all())
    return False


def find_order(dates: Iterable[tuple[Any, NDArray[Any]]]) -> tuple[Any, Floats] | None:
    """Return the first of these columns by which the rows are sorted, with its gaps filled.

    They may be sorted either way, only roughly, or within blocks such as each store's rows.
    """
    for label, column in dates:
        is_known = ~np.isnan(column)
        known = column[is_known].astype(np.float64)
        if 2 * len(known) < len(column):
            continue
        if direction_of(known) or direction_of(known, lag=1):
            return label, known[np.maximum(np.cumsum(is_known) - 1, 0)]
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
