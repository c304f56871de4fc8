"""The derived features that are worth a trial."""

from collections.abc import Iterable, Iterator
from itertools import combinations, islice

import numpy as np
from numpy.typing import NDArray

from boostcore.boosting.automatic.features import Pair
from boostcore.boosting.automatic.rows import Rows
from boostcore.boosting.automatic.statistics import FEW_LEVELS, Key
from boostcore.model.derived import OTHER, PRODUCT, RATIO, SUM, digits

PAIRED_COLUMNS = 10
KEYED_COLUMNS = 9
LEAST_LEVELS = 3  # the statistics of two levels say no more than a split on them
ALIKE = 10.0  # columns whose spreads are within this factor may well have one unit


def single_keys(rows: Rows) -> tuple[Key, ...]:
    """Return the categorical columns that get statistics of their own."""
    classes = rows.targets.classes
    # With a mean for each class, the statistics of all columns would swamp the other features.
    least = LEAST_LEVELS if classes is None or len(classes) == 2 else FEW_LEVELS + 1
    return tuple((column,) for column in np.flatnonzero(rows.category_counts >= least).tolist())


def pairs_among(rows: Rows, ranked: Iterable[int]) -> Iterator[Pair]:
    """Yield the sums, differences, products and ratios of the first numeric columns."""
    numeric = (column for column in ranked if not rows.category_counts[column])
    spreads = ((column, _spread(rows.column(column)[: rows.n_training])) for column in numeric)
    chosen = sorted(islice((it for it in spreads if 0 < it[1] < np.inf), PAIRED_COLUMNS))
    for (first, first_spread), (second, second_spread) in combinations(chosen, 2):
        balance = first_spread / second_spread
        # Columns of one unit, such as two dates, are most telling in their plain difference.
        factors = {balance, 1.0} if 1 / ALIKE < balance < ALIKE else {balance} - {0.0, np.inf}
        for factor in sorted(factors):
            yield from (Pair(SUM, first, second, factor), Pair(SUM, first, second, -factor))
        yield from (Pair(PRODUCT, first, second), Pair(RATIO, first, second))


def key_columns(rows: Rows, ranked: Iterable[int]) -> list[int]:
    """Return the first columns that hold categories or a few whole numbers, such as months."""
    classes = rows.targets.classes
    takes_numbers = classes is None or len(classes) == 2
    usable = (
        column
        for column in ranked
        if rows.category_counts[column]
        or (takes_numbers and _is_code(rows.column(column)[: rows.n_training]))
    )
    return sorted(islice(usable, KEYED_COLUMNS))


def _spread(column: NDArray[np.floating]) -> float:
    """Return the width of the middle 80% of a column, or 0 if it has under three values."""
    values = np.sort(column[np.isfinite(column)])
    if np.count_nonzero(values[1:] != values[:-1]) < 2:
        return 0.0
    return float(values[len(values) * 9 // 10]) - float(values[len(values) // 10])


def _is_code(column: NDArray[np.floating]) -> bool:
    codes = digits(column[~np.isnan(column)])
    return bool((codes < OTHER).all()) and len(np.unique(codes)) <= FEW_LEVELS
