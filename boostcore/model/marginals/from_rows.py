"""The marginals of a model's training rows. A sample of the rows serves, however many there are."""

import math
from collections.abc import Iterator, Sequence
from itertools import combinations, pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from boostcore.common.types import Floats
from boostcore.engine.base.matrix import Matrix
from boostcore.engine.base.sampling import uniform
from boostcore.engine.base.trees import Trees
from boostcore.model.derived import Derived, single_keys
from boostcore.model.marginals.distribution import CORRELATED_COLUMNS, Marginals, ranked_columns
from boostcore.model.marginals.hypercube import STRATA
from boostcore.model.smooth import Smooth

SAMPLE_ROWS = 1 << 14
# Weights and ranks are scaled to integers, whose sums are exact and cannot overflow on the sample.
WEIGHT_UNITS, RANK_UNITS = 1 << 30, 1 << 8
POINTS = 16  # the quantiles that are averaged in a stratum
COMMON_ROWS = 5  # A number that so many rows hold identifies none of them, so it may be stored.
TRIMMED_ROWS = 2  # So many extreme rows at each end of a column are left out.
NEIGHBOURS = 2  # A rare number is averaged with so many others on each side.
LEAST_CORRELATION = 0.1  # a background of few rows cannot show less
LARGEST = float(np.finfo(np.float64).max)


def summarise(
    matrix: Matrix,
    weights: Floats,
    category_counts: NDArray[np.int32],
    trees: Trees,
    derived: Derived,
    smooth: Sequence[Smooth] = (),
) -> Marginals:
    """Return the marginals of the columns that a model reads, over the rows that have a weight.

    Those are the first rows of the matrix, whose only missing value is NaN.
    """
    rows, units = _sample(weights)
    ranked = ranked_columns(trees, derived, smooth)
    strata: dict[int, Floats] = {}
    ranks: dict[int, NDArray[np.int64]] = {}
    for column, cells in zip(ranked, _cells(matrix, rows, ranked), strict=True):
        cells = cells.astype(np.float64) + 0.0  # Adding 0 turns -0.0 into 0.0.
        values, n_rows = np.unique(cells, return_counts=True)
        places = np.searchsorted(values, cells)  # `return_inverse` is slow where most are equal
        amounts = np.bincount(places, units).astype(np.float64)
        if category_counts[column]:
            order = level_order(values, derived, column)
            strata[column] = middle_strata(values[order], amounts[order])
        else:
            order = np.arange(len(values))
            strata[column] = _number_strata(values, amounts, n_rows)
        if len(ranks) < CORRELATED_COLUMNS:
            ranks[column] = _centred_ranks(amounts, order)[places]
    return Marginals.of(strata, _correlations(ranks, units))


def level_order(codes: Floats, derived: Derived, column: int) -> NDArray[np.intp]:
    """Return an order of a column's ascending codes, in which NaN stays last.

    It is that of their mean targets if the model has those, so that the few levels which stand for
    the strata have the mean of them all.
    """
    own = np.flatnonzero((derived.table_columns == [column, -1, -1]).all(axis=1))
    if not len(own):
        return np.arange(len(codes))
    entries = slice(*derived.table_starts[own[0] : own[0] + 2])
    means = derived.table_values[entries, min(derived.table_values.shape[1] - 1, 1)]
    places = np.searchsorted(derived.table_keys[entries], single_keys(codes))
    return np.lexsort((means.take(places, mode="clip"), np.isnan(codes)))


def middle_strata(values: Floats, weights: Floats) -> Floats:
    """Return the value in the middle of each stratum that is not missing."""
    return values[_quantile_places(values, weights, 1)[:, 0]]


def _number_strata(values: Floats, weights: Floats, n_rows: NDArray[Any]) -> Floats:
    """Return each stratum's middle number if that is common, and otherwise its mean."""
    places = _quantile_places(values, weights, POINTS)
    if not len(places):
        return np.zeros(0)
    middles = places[:, POINTS // 2]
    values = np.clip(values, -LARGEST, LARGEST)
    rows_so_far = np.cumsum(n_rows[~np.isnan(values)])
    trimmed = np.clip((rows_so_far[-1] - 2) // 2, 0, TRIMMED_ROWS)
    ends = np.searchsorted(rows_so_far, [trimmed + 1, rows_so_far[-1] - trimmed])
    reach = (n_rows[places] < COMMON_ROWS)[..., None] * np.arange(-NEIGHBOURS, NEIGHBOURS + 1)
    points = values[np.clip(places.clip(*ends)[..., None] + reach, *ends)].reshape(len(places), -1)
    with np.errstate(over="ignore"):
        means = (points / points.shape[1]).sum(axis=1)
    means = np.clip(means, points.min(axis=1), points.max(axis=1))
    return np.where(n_rows[middles] >= COMMON_ROWS, values[middles], means)


def _quantile_places(values: Floats, weights: Floats, count: int) -> NDArray[np.intp]:
    """Return where so many evenly spread quantiles lie, for each stratum that is not missing.

    Missing values come last.
    """
    so_far = np.cumsum(weights[~np.isnan(values)])
    n_strata = round(STRATA * so_far[-1] / weights.sum()) if len(so_far) else 0
    if not n_strata:
        return np.zeros((0, count), np.intp)
    levels = (np.arange(n_strata * count) + 0.5) / (n_strata * count)
    return np.searchsorted(so_far, levels * so_far[-1]).reshape(n_strata, count)


def _sample(weights: Floats) -> tuple[NDArray[np.intp], NDArray[np.int64]]:
    """Return the numbers of at most `SAMPLE_ROWS` rows, and whole weights that stand for all."""
    weights = weights / weights.max()
    if len(weights) <= SAMPLE_ROWS:
        return np.arange(len(weights)), np.rint(weights * WEIGHT_UNITS).astype(np.int64)
    so_far = np.cumsum(weights)
    # One draw from each of many equal stretches suits sorted rows and periodic ones alike.
    levels = (np.arange(SAMPLE_ROWS) + uniform(SAMPLE_ROWS, 0)) / SAMPLE_ROWS
    return np.unique(np.searchsorted(so_far, levels * so_far[-1]), return_counts=True)


def _cells(matrix: Matrix, rows: NDArray[np.intp], columns: list[int]) -> Iterator[NDArray[Any]]:
    """Yield each column's cells in these rows."""
    source = matrix.source
    if not matrix.is_sparse:
        yield from ((source if isinstance(source, list) else source.T)[it][rows] for it in columns)
        return
    taken = source[rows][:, columns].tocsc()
    for start, stop in pairwise(taken.indptr):
        cells = np.zeros(len(rows))
        cells[taken.indices[start:stop]] = taken.data[start:stop]
        yield cells


def _centred_ranks(weights: Floats, order: NDArray[np.intp]) -> NDArray[np.int64]:
    """Return the middle rank of each value in this order, from -`RANK_UNITS` to `RANK_UNITS`."""
    ranks = np.empty(len(weights))
    ranks[order] = (2 * np.cumsum(weights[order]) - weights[order]) / weights.sum() - 1
    return np.rint(ranks * RANK_UNITS).astype(np.int64)


def _correlations(
    ranks: dict[int, NDArray[np.int64]], units: NDArray[np.int64]
) -> dict[tuple[int, int], float]:
    """Return the correlations that matter. Whole numbers keep BLAS out of the products."""
    weighed = {column: own * units for column, own in ranks.items()}
    spreads = {column: math.sqrt(weighed[column] @ own) for column, own in ranks.items()}
    found = {}
    for first, second in combinations(sorted(it for it in ranks if spreads[it]), 2):
        value = int(weighed[first] @ ranks[second]) / spreads[first] / spreads[second]
        if abs(value) >= LEAST_CORRELATION:
            found[first, second] = round(value, 2)
    return found
