"""Columns that tell the time, of which a later batch may rightly hold other values."""

import re
from typing import Any

import numpy as np
from numpy.typing import NDArray

from boostcore.common.types import Floats
from boostcore.data.numeric_dates import YEARS, are_dates, are_digits
from boostcore.model.monitoring.profile import COUNTER, DATES, LEVELS, NUMBERS, Summary

LEAST_STEPS = 20  # A table that is sorted by fewer values is more likely sorted by a class.
SERIAL_GAP = 4  # Distinct whole numbers that are no further apart on average are a numbering.
LEAST_MIDDLE = 0.3  # The middle half of a counter's values fills about half of its range.
# Dates may move on by so many times their span, or by this share of their distance from 0. But that
# is at most some thirty years, whether they are counted in seconds or in a finer unit.
MOST_SPANS, MOST_GROWTH, THIRTY_YEARS, THIRTY_YEARS_SHARE = 10, 0.25, 1e9, 0.6
MOST_SPREAD = 1.25  # The middle 80% of a counter's later values, over its range in training.
LONGEST_CYCLE = 366

INSTANTS = frozenset({"date", "datetime", "time", "timestamp", "stamp", "ts", "at", "epoch"})
CYCLES = frozenset(
    {"month", "mnth", "week", "day", "weekday", "dow", "hour", "hr", "quarter", "season"}
)
PERIODS = INSTANTS | CYCLES | {"year", "yr", "period"}
RATES = frozenset({"per", "since", "to", "ago", "count", "total"})


def kind_of_numbers(name: Any, values: Floats, in_order: NDArray[Any], n_rows: int) -> int:
    """Tell dates and counters from other numbers, of which ``values`` are the ascending ones."""
    words, low, high = _words(name), values[0], values[-1]
    are_whole = not (values % 1).any()
    if are_dates(values, ""):  # Amounts can pass for seconds since 1970, but hardly for 20240131.
        return DATES if are_digits(values) or words & INSTANTS else COUNTER
    is_named = words & PERIODS and not words & RATES
    if are_whole and (is_named or YEARS[0] <= low <= high <= YEARS[1]):
        return COUNTER
    n_distinct, middle = (
        np.count_nonzero(np.diff(values)) + 1,
        values[len(values) // 4 :: len(values) // 2],
    )
    is_sorted = n_distinct >= LEAST_STEPS and (in_order[1:] >= in_order[:-1]).all()
    is_serial = are_whole and n_distinct == len(values) and high - low <= SERIAL_GAP * n_rows
    is_even = middle[1] - middle[0] >= LEAST_MIDDLE * (high - low)
    return COUNTER if is_even and (is_sorted or is_serial) else NUMBERS


def is_cyclic(name: Any, summary: Summary, n_levels: int) -> bool:
    """Tell whether a column is a part of a date, such as the month. A batch may hold any few."""
    words = _words(name)
    if not (words & CYCLES or words & {"dayofweek", "dayofmonth", "dayofyear"}) or words & RATES:
        return False
    if summary.kind == LEVELS:
        return n_levels <= LONGEST_CYCLE
    ends = summary.cuts[[0, -1]] if len(summary.cuts) else np.zeros(2)
    return bool(ends[0] >= 0 and ends[1] <= LONGEST_CYCLE and not (ends % 1).any())


def has_moved_on(summary: Summary, values: Floats, share_of_rows: float) -> bool:
    """Tell whether ascending values go on from a summary's, and are so no sign of a fault.

    A change of unit spreads a counter's values out, which the passing of time does only in a batch
    that has as many rows as training had. ``share_of_rows`` is its size over that of training.
    """
    if summary.kind != COUNTER:
        return summary.kind == DATES
    first, last = values[[len(values) // 10, -1 - len(values) // 10]]
    span = summary.cuts[-1] - summary.cuts[0]
    is_narrow = last - first <= MOST_SPREAD * span * max(share_of_rows, 1)
    return bool(is_narrow and first >= summary.quantile(0.75) - span / 1024)


def latest_value(summary: Summary) -> float:
    """Return the value beyond which a column cannot merely have moved on."""
    low, high = summary.cuts[[0, -1]].tolist()
    reach = max(MOST_SPANS * (high - low), MOST_GROWTH * abs(high))
    if summary.kind == DATES:
        reach = min(reach, max(THIRTY_YEARS, THIRTY_YEARS_SHARE * abs(high)))
    return float(high + reach)


def _words(name: Any) -> set[str]:
    return {it.lower() for it in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", str(name)[:200])}
