"""The derived features that are worth a trial."""

from collections.abc import Container, Iterable, Iterator
from itertools import combinations, islice
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from boostcore.common.limits import MAX_LEVELS
from boostcore.learners.auto.features import Pair
from boostcore.learners.auto.folds import Rows
from boostcore.learners.auto.target_encoding import FEW_LEVELS, Key
from boostcore.model.derived import BOUNDED_RATIO, OTHER, PRODUCT, SUM, digits

PAIRED_COLUMNS = 10
KEYED_COLUMNS = 9
LEAST_LEVELS = 3  # the statistics of two levels say no more than a split on them
LEVEL_ROWS = 4  # with fewer rows to a level, a split on levels can only memorise them
ALIKE = 10.0  # columns whose spreads are within this factor may well have one unit


def single_keys(rows: Rows) -> tuple[Key, ...]:
    """Return the categorical columns that get statistics of their own."""
    classes = rows.targets.classes
    # With a mean for each class, the statistics of all columns would swamp the other features.
    least = LEAST_LEVELS if classes is None or len(classes) == 2 else FEW_LEVELS + 1
    return tuple((column,) for column in np.flatnonzero(rows.category_counts >= least).tolist())


def splittable_columns(rows: Rows) -> list[int]:
    """Return the columns of many levels that trees might split on, those of the fewest first."""
    counts = rows.category_counts
    many = np.flatnonzero((counts > FEW_LEVELS) & (counts <= MAX_LEVELS)).tolist()
    return sorted((it for it in many if _has_common_levels(rows, it)), key=counts.__getitem__)


def pairs_among(rows: Rows, ranked: Iterable[int], clocks: Container[int]) -> Iterator[Pair]:
    """Yield the sums, differences, products and ratios of the first numeric columns."""
    numeric = (column for column in ranked if not rows.category_counts[column])
    spreads = ((column, _spread(rows.column(column)[: rows.n_training])) for column in numeric)
    chosen = sorted(islice((it for it in spreads if 0 < it[1] < np.inf), PAIRED_COLUMNS))
    denominators = {column: _as_denominator(rows, column) for column, _ in chosen}
    for (first, first_spread), (second, second_spread) in combinations(chosen, 2):
        if first in clocks or second in clocks:
            # Anything but a span of time would be another clock, whose last bin is narrow.
            yield Pair(SUM, first, second, -1.0)
            continue
        balance = first_spread / second_spread
        # Columns of one unit, such as two dates, are most telling in their plain difference.
        factors = {balance, 1.0} if 1 / ALIKE < balance < ALIKE else {balance} - {0.0, np.inf}
        for factor in sorted(factors):
            yield from (Pair(SUM, first, second, factor), Pair(SUM, first, second, -factor))
        yield Pair(PRODUCT, first, second)
        # A ratio divides by a size, so it keeps the sign of its numerator alone.
        is_better = denominators[second].is_signed and not denominators[first].is_signed
        above, below = (second, first) if is_better else (first, second)
        yield Pair(BOUNDED_RATIO, above, below, denominators[below].least)


def key_columns(rows: Rows, ranked: Iterable[int]) -> list[int]:
    """Return the first columns that hold categories or a few whole numbers, such as months."""
    classes = rows.targets.classes
    takes_numbers = classes is None or len(classes) == 2
    usable = (
        column
        for column in ranked
        if 0 < rows.category_counts[column] <= MAX_LEVELS
        or (takes_numbers and _is_code(rows.column(column)[: rows.n_training]))
    )
    return sorted(islice(usable, KEYED_COLUMNS))


class Denominator(NamedTuple):
    """Whether a column has both signs, and the size that stands in for any smaller, such as 0."""

    is_signed: bool
    least: float


def _as_denominator(rows: Rows, column: int) -> Denominator:
    values = rows.column(column)[: rows.n_training]
    least = float(np.abs(values[(values < 0) | (values > 0)]).min())
    return Denominator(bool((values < 0).any() and (values > 0).any()), least / 2 or least)


def _has_common_levels(rows: Rows, column: int) -> bool:
    """Tell whether the levels of enough rows have at least a tenth of all rows."""
    codes = rows.column(column)[: rows.n_training]
    sizes = np.bincount(codes[~np.isnan(codes)].astype(np.intp))
    return bool(sizes[sizes >= LEVEL_ROWS].sum() >= rows.n_training / 10)


def _spread(column: NDArray[np.floating]) -> float:
    """Return the width of the middle 80% of a column, or 0 if it has under three values."""
    values = np.sort(column[np.isfinite(column)])
    if np.count_nonzero(values[1:] != values[:-1]) < 2:
        return 0.0
    return float(values[len(values) * 9 // 10]) - float(values[len(values) // 10])


def _is_code(column: NDArray[np.floating]) -> bool:
    codes = digits(column[~np.isnan(column)])
    return bool((codes < OTHER).all()) and len(np.unique(codes)) <= FEW_LEVELS
