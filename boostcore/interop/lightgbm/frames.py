"""Which columns the lists of ``pandas_categorical`` belong to.

The file has a list for each column of a category type, in order, and does not name those columns.
They need not be the categorical features: an ordered column is split as a number, and a column of
integers may be declared categorical. So the lists are matched with what the file says of each
column's values, by the cheapest assignment that keeps their order.

That is a guess, so the schema keeps it, and refuses a frame whose types prove it wrong. A list of
numbers in the wrong place would go unnoticed in an array, so such a placing is checked further.
"""

from collections.abc import Collection
from typing import Any

import numpy as np

from boostcore.common.types import Floats
from boostcore.interop.lightgbm.columns import Info

MOST_PAIRS = 2**24  # of a list and a column that it could belong to
# What speaks against a pair. Of a column that had one value, the file tells nothing.
NOT_DECLARED, LEVELS_UNSEEN, UNKNOWN_VALUES = 4.0, 1.0, 1.0
TIE_BREAK = 2.0**-10  # in place of NOT_DECLARED, so that it only decides between equal fits
_REMEDY = (
    "Give the levels of each category column, as in "
    "categories={name: frame[name].cat.categories for name in frame.select_dtypes('category')}"
)


def place_levels(
    lists: list[list[Any]], infos: list[Info | None], declared: Collection[int], used: set[int]
) -> tuple[dict[int, list[Any]], frozenset[int]]:
    """Return the levels by column, or raise ValueError if a column that is used stays in doubt.

    An unused column that is in doubt may hold anything, and gets an empty list. The second result
    holds the column of each list, unless there was no choice.
    """
    slack = len(infos) - len(lists) + 1
    if slack < 1:
        raise ValueError("'pandas_categorical' has more lists than it has columns")
    if slack * len(lists) > MOST_PAIRS:
        raise ValueError(f"it has too many category columns to tell which they are. {_REMEDY}")
    tops = np.array([_top_code(info) for info in infos])
    is_undeclared = np.array([at not in declared for at in range(len(infos))])
    placed, other = _cheapest(lists, tops, NOT_DECLARED * is_undeclared)
    alternatives = [other]
    if any(map(_are_other_numbers, lists)):
        by_values = _cheapest(lists, tops, TIE_BREAK * is_undeclared)
        alternatives += [it for it in by_values if _moves_numbers(placed, it)]
    for it in alternatives:
        if any(_meaning(placed.get(at)) != _meaning(it.get(at)) for at in used):
            raise ValueError(f"it does not say which of its columns were categories. {_REMEDY}")
    doubted = {
        at for at in (placed.keys() | other.keys()) - used if placed.get(at) != other.get(at)
    }
    if doubted:
        doubted |= {at for at, info in enumerate(infos) if not (info or at in used)}
    return placed | {at: [] for at in doubted}, frozenset(placed if slack > 1 else ())


def _cheapest(lists: list[list[Any]], tops: Floats, costs: Floats) -> list[dict[int, list[Any]]]:
    """Return the earliest and the latest of the cheapest assignments, given each column's cost."""
    slack = len(tops) - len(lists) + 1
    # totals[k, j] is the least cost of the first k + 1 lists, if the last is at column k + j.
    totals = np.empty((len(lists), slack), np.float32)
    for number, levels in enumerate(lists):
        top, last = tops[number : number + slack], len(levels) - 1
        fit = np.select(
            [np.isnan(top), top > last, top < last], [UNKNOWN_VALUES, np.inf, LEVELS_UNSEEN]
        )
        before = np.minimum.accumulate(totals[number - 1]) if number else 0
        totals[number] = before + fit + costs[number : number + slack]
    if np.isinf(totals[-1].min()):
        raise ValueError(f"'pandas_categorical' does not suit its columns. {_REMEDY}")
    return [dict(zip(_trace(totals, is_late), lists, strict=True)) for is_late in (False, True)]


def _are_other_numbers(levels: list[Any]) -> bool:
    """Tell whether the levels are numbers, but not their own codes."""
    return bool(_meaning(levels)) and not any(isinstance(it, str) for it in levels)


def _moves_numbers(placed: dict[int, list[Any]], other: dict[int, list[Any]]) -> bool:
    return any(_are_other_numbers(it) and other.get(at) != it for at, it in placed.items())


def _top_code(info: Info | None) -> float:
    """Return the highest code that a column held, infinity if it held no codes, or NaN."""
    if info is None:
        return np.nan
    is_coded = info.codes or (info.low >= 0 and info.low % 1 == 0 and info.high % 1 == 0)
    return info.high if is_coded else np.inf


def _trace(totals: Any, is_late: bool) -> list[int]:
    """Return the columns of the earliest or of the latest of the cheapest assignments."""
    places, stop = [], totals.shape[1]
    for number in reversed(range(len(totals))):
        row = totals[number, :stop]
        shift = stop - 1 - int(row[::-1].argmin()) if is_late else int(row.argmin())
        places.append(number + shift)
        stop = shift + 1
    return places[::-1]


def _meaning(levels: list[Any] | None) -> list[Any] | None:
    """Return None for levels that are their own codes, since those read as plain numbers do."""
    return None if levels is None or levels == list(range(len(levels))) else levels
