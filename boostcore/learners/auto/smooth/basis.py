"""The knots of each column's smooth term, and how freely the values at them may differ.

A numeric term is a straight line in the column, after a robust scaling that clips outliers softly,
plus a bend at each knot. A category has a free value for each common level. Columns that the trees
found to matter get a larger scale, and so a lighter penalty.
"""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from boostcore.common.types import Floats
from boostcore.engine.base.sampling import uniform
from boostcore.engine.smooth.products import SparseRows
from boostcore.learners.auto.folds import Fold
from boostcore.model.smooth import LARGEST, Smooth
from boostcore.objectives.kernels.gradients import exp, log

MOST_TERMS, MOST_KNOTS, MOST_LEVELS = 96, 2000, 100
# A knot is a value that so many rows have, or else a mean of so many, so it shows no single row.
COMMON_ROWS = 5
SAMPLE_ROWS = 1 << 15
PIECES, MOST_PIECES, ROWS_PER_PIECE = 8, 16, 2500  # of equal weight, between the knots
FEW_VALUES = 24
LEAST_IMPORTANCE = 0.05  # of the mean; a column that the trees ignored may still act linearly


class Style(NamedTuple):
    """How a member reads the columns.

    Attributes
    ----------
    ranks : float
        The share of a straight line that follows the column's ranks, and not its values.
    bend : float
        The scale of a numeric knot's own part, where that of the line is 1.
    emphasis : float
        The power of a column's importance by which it is scaled.
    limit : float
        The interquartile ranges from the median towards which a straight line levels off.
    """

    ranks: float
    bend: float
    emphasis: float
    limit: float = 3.0


class Prior(NamedTuple):
    """For each knot, its position on the term's straight line and the scale of its own part."""

    positions: Floats
    bends: Floats


@dataclass(frozen=True)
class Basis:
    """The terms of some columns, and where each row lies among their knots.

    Attributes
    ----------
    layout : Smooth
        The terms, without values.
    places : ndarray of float32, shape (rows, terms)
    usage : ndarray
        The mean share of a training row that each knot has.
    importances : ndarray
        By term, with a mean of 1.
    """

    layout: Smooth
    places: NDArray[np.float32]
    usage: Floats
    importances: Floats

    @classmethod
    def of(cls, rows: Fold, gains: dict[int, float], threads: int) -> "Basis | None":
        """Return the terms of the columns with the most gain, or None if none of them varies."""
        step, found, n_knots = rows.n_training // SAMPLE_ROWS + 1, {}, 0
        # Evenly spaced rows could all fall on one hour of the day.
        spaced = np.arange(rows.n_training // step) + uniform(rows.n_training // step, 0)
        sample = (spaced * step).astype(np.intp)
        n_pieces = min(max(rows.n_training // ROWS_PER_PIECE, PIECES), MOST_PIECES)
        for column in sorted(gains, key=gains.__getitem__, reverse=True):
            cells = rows.column(column)[sample].astype(np.float64)
            knots = _levels(cells) if rows.category_counts[column] else _knots(cells, n_pieces)
            if len(knots):
                found[column], n_knots = np.append(knots, 0.0), n_knots + len(knots) + 1
            if len(found) == MOST_TERMS or n_knots >= MOST_KNOTS:
                break
        if not found:
            return None
        columns = np.array(sorted(found), np.int32)
        layout = Smooth(
            0,
            columns,
            (rows.category_counts[columns] > 0).astype(np.uint8),
            np.cumsum([0, *(len(found[it]) for it in sorted(found))], dtype=np.int64),
            np.concatenate([found[it] for it in sorted(found)]),
            np.zeros((n_knots, 0)),
            np.zeros((0, 0)),
            np.zeros(len(columns)),
        )
        places = layout.kernel.places(rows.matrix, threads)
        usage = _hats(places[sample], n_knots).transposed_times(np.ones((len(sample), 1)))[:, 0]
        importances = np.array([gains[it] for it in sorted(found)])
        importances = importances / importances.mean() if importances.any() else importances + 1
        return cls(layout, places, usage / len(sample), importances)

    def by_knot(self, by_term: NDArray[Any]) -> NDArray[Any]:
        """Repeat each term's entry for each of its knots."""
        return by_term.repeat(np.diff(self.layout.starts), axis=0)

    def means(self, values: Floats) -> Floats:
        """Return the mean over the rows of each term's values, which are knots by anything."""
        return np.add.reduceat(values * self.usage[:, None], self.layout.starts[:-1])

    def prior(self, style: Style) -> Prior:
        """Return the lines, each with a mean of 0, and the bends."""
        layout = self.layout
        positions, bends = np.zeros(len(layout.knots)), np.ones(len(layout.knots))
        for term in np.flatnonzero(layout.is_categorical == 0).tolist():
            own = slice(layout.starts[term], layout.starts[term + 1] - 1)
            positions[own] = _line(layout.knots[own], self.usage[own], style)
            bends[own] = style.bend if own.stop - own.start > 2 else 0.0
        scales = exp(style.emphasis * log(self.importances + LEAST_IMPORTANCE))
        scales = self.by_knot(scales / math.sqrt(np.square(scales).mean()))
        # A knot that no row has, such as that of missing values, stays at the term's mean.
        return Prior(positions * scales, bends * scales * (self.usage > 0))

    def variance(self, prior: Prior) -> float:
        """Return the variance of a sum of terms whose parts all have a variance of 1."""
        own = np.square(prior.positions) + np.square(prior.bends) * (1 - self.usage)
        return float((own * self.usage).sum()) or 1.0

    def combine(self, prior: Prior, parts: Floats) -> Floats:
        """Return values by knot, from a line of parts for each term and then for each knot."""
        slopes, own = np.split(parts, [len(self.importances)])
        values: Floats = prior.positions[:, None] * self.by_knot(slopes)
        return values + prior.bends[:, None] * own

    def random_angles(self, prior: Prior, n_units: int, spread: float, seed: int) -> Floats:
        """Return angles by knot that add up to this standard deviation, and then the phases."""
        n_parts = len(self.importances) + len(self.usage)
        draws = uniform((n_parts + 1) * n_units, seed).reshape(-1, n_units) - 0.5
        angles = self.combine(prior, draws[:-1] * spread * math.sqrt(12 / self.variance(prior)))
        return np.vstack([angles - self.by_knot(self.means(angles)), draws[-1] * 2 * math.pi])

    def design(self, prior: Prior) -> tuple[NDArray[np.int32], NDArray[np.float32]]:
        """Return the columns and values of each row's entries in the design of those parts."""
        low = self.places.astype(np.int32)
        share, n_terms = self.places - low, len(self.importances)
        high = np.minimum(low + 1, len(self.usage) - 1)
        lines = (1 - share) * prior.positions[low] + share * prior.positions[high]
        terms = np.broadcast_to(np.arange(n_terms, dtype=np.int32), low.shape)
        values = [lines, (1 - share) * prior.bends[low], share * prior.bends[high]]
        return np.hstack([terms, n_terms + low, n_terms + high]), np.hstack(
            values, dtype=np.float32
        )


def sparse_rows(columns: NDArray[Any], values: NDArray[Any], n_columns: int) -> SparseRows:
    """Return a matrix of as many entries in each row, without those that are 0."""
    is_kept = values != 0
    starts = np.append(0, np.count_nonzero(is_kept, axis=1).cumsum())
    return SparseRows(starts, columns[is_kept], values[is_kept], n_columns)


def _hats(places: NDArray[np.float32], n_knots: int) -> SparseRows:
    low = places.astype(np.int32)
    shares = places - low
    return sparse_rows(np.hstack([low, low + 1]), np.hstack([1 - shares, shares]), n_knots)


def _levels(cells: Floats) -> Floats:
    """Return the ascending codes of the commonest levels, unless one has all rows."""
    codes, counts = np.unique(cells[~np.isnan(cells)], return_counts=True)
    commonest = np.argsort(-counts, kind="stable")[:MOST_LEVELS]
    kept = commonest[(counts[commonest] >= COMMON_ROWS) & (counts[commonest] < len(cells))]
    return np.sort(codes[kept])


def _knots(cells: Floats, n_pieces: int) -> Floats:
    """Return ascending knots at even quantiles, with further ones in the tails."""
    known = np.sort(cells[np.abs(cells) < LARGEST]) + 0.0  # Adding 0 turns -0.0 into 0.0.
    if len(known) < COMMON_ROWS:
        return np.zeros(0)
    levels = np.append(np.arange(n_pieces + 1), [0.2, n_pieces - 0.2]) / n_pieces
    firsts = (levels * (len(known) - COMMON_ROWS)).astype(np.intp)
    windows = known[firsts[:, None] + np.arange(COMMON_ROWS)]
    middles = windows[:, COMMON_ROWS // 2]
    counts = np.searchsorted(known, middles, "right") - np.searchsorted(known, middles)
    knots = np.unique(np.where(counts >= COMMON_ROWS, middles, windows.mean(axis=1)))
    # A few whole numbers, such as hours, each get a knot.
    values, counts = np.unique(known, return_counts=True)
    if len(values) <= FEW_VALUES:
        knots = np.union1d(knots[[0, -1]], values[counts >= max(COMMON_ROWS, len(known) / 100)])
    return knots if len(knots) > 1 or np.isnan(cells).any() else knots[:0]


def _line(knots: Floats, usage: Floats, style: Style) -> Floats:
    """Return the position of each knot, with a mean of 0 and a variance near 1."""
    if np.count_nonzero(usage) < 2:
        return np.zeros(len(knots))
    shares = usage / usage.sum()
    ranks = shares.cumsum() - shares / 2
    low, middle, high = knots[np.searchsorted(shares.cumsum(), [0.25, 0.5, 0.75])]
    with np.errstate(over="ignore"):
        scaled = ((knots - middle) / (high - low or knots[-1] - knots[0])).clip(-1e9, 1e9)
    clipped = scaled / np.sqrt(1 + np.square(scaled / style.limit))
    line = np.zeros(len(knots))
    for part, weight in ((clipped, 1 - style.ranks), (ranks, style.ranks)):
        centred = part - (part * shares).sum()
        line += weight * centred / (math.sqrt((np.square(centred) * shares).sum()) or 1.0)
    return line
