"""Columns of numbers that stand for dates."""

import re
from typing import Any

import numpy as np
from numpy.typing import NDArray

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
    return are_digits(numbers) or (lie_in(YEARS, 100) and are_digits(numbers * 100 + 1))


def are_digits(numbers: NDArray[Any]) -> bool:
    """Tell whether numbers spell days as 20240131 does, with or without a time as in 2024013109."""
    low, high = float(numbers.min()), float(numbers.max())
    # After the year come a month, a day, an hour, a minute and a second, each with its limit.
    for limits in ((12, 31, 24, 59, 60)[:count] for count in range(2, 6)):
        unit = 100 ** len(limits)
        if YEARS[0] * unit <= low and high <= YEARS[1] * unit:
            digits = numbers.astype(np.int64)
            fields = [digits // 100**it % 100 for it in reversed(range(len(limits)))]
            fit = all(own.max() <= limit for own, limit in zip(fields, limits, strict=True))
            return bool(fit and fields[0].min() >= 1 and (digits == numbers).all())
    return False
