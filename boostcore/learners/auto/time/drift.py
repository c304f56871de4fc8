"""How the target moves with time, and so what the latest rows say about the future.

Trees give every future row what they learnt of the last bin of time. If that bin is narrow they
carry a passing spell forward for ever, and if it is wide they miss a trend or a break. One split by
time cannot choose between these, since it sees the future only once. So a quick model without time
is fitted, and the choice is made on its errors from many points in time.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from boostcore.common.types import Floats
from boostcore.learners.auto.booster import Problem
from boostcore.learners.auto.cross_fit import cross_fit
from boostcore.learners.auto.features import Clock, Recipe
from boostcore.learners.auto.folds import Rows
from boostcore.learners.auto.holdout import SHARE
from boostcore.learners.auto.time.timeline import direction_of

LEAST_ROWS = 200
LEAST_VALUES = 10  # a column with fewer marks a few periods, and cannot single out a spell
BLOCKS = 12
# The shares of the rows that the last bin may hold. The last leaves it as narrow as any other.
WIDTHS, NARROWEST = (0.2, 0.1, 0.05, 0.025, 0.0), 0.01
ORIGINS = np.arange(8, 40) / 40
# A break is followed by at least so many rows and this share of them, and at most that share.
BREAK_ROWS, LEAST_AFTER, MOST_AFTER = 30, 0.005, 0.4
# In standard deviations of earlier stretches: all rows after a break, and each half of them.
SURPRISE, HALF_SURPRISE = 4.5, 2.5
MOST_WIDENING = 3.0

Places = NDArray[np.intp]


class Drift(NamedTuple):
    """The columns that tell the time, the rows since a break, and a factor for intervals."""

    clocks: tuple[Clock, ...] = ()
    rows_since_break: int = 0
    widening: float = 1.0


def find_drift(rows: Rows, base: Recipe, problem: Problem, threads: int) -> Drift:
    """Study rows that are in time order, with the features of this recipe."""
    if rows.ages is None or len(rows) < LEAST_ROWS:
        return Drift()
    order = np.argsort(-rows.ages, kind="stable")
    numeric = (it for it in rows.full_columns() if not rows.category_counts[it])
    signs = {it: _sign(rows.column(it)[order]) for it in numeric}
    stopped = tuple(Clock(column, sign, 1.0) for column, sign in signs.items() if sign)
    # In blocks, since neighbours in time tell too much of each other. No model sees the latest.
    places = np.empty(len(rows), np.intp)
    places[order] = np.arange(len(rows))
    sides, is_early = places * BLOCKS // len(rows) % 2 == 0, places < (1 - SHARE) * len(rows)
    scores = cross_fit(rows, sides, is_early, replace(base, clocks=stopped), problem, threads)
    scores = np.take(scores, order, axis=1)
    targets = replace(rows.targets, values=rows.targets.values[order], weights=None)
    gradients = problem.loss.objective(targets).derivatives(scores, threads)[0]
    with np.errstate(over="ignore", invalid="ignore"):
        losses = np.sqrt(problem.loss.row_losses(targets.values, scores).clip(min=0))
    series = np.vstack([gradients, losses])
    if targets.classes is None:
        ranks = [len(rows) // 100, -1 - len(rows) // 100]
        series = series.clip(*np.partition(series, ranks)[:, ranks].T[..., None])
    series /= np.abs(series).max(axis=1, keepdims=True) + np.finfo(float).tiny

    after = _rows_since_break(series)
    levels = series[:-1]
    if after:
        levels[:, -after:] -= (levels[:, -after:].mean(1) - levels[:, :-after].mean(1))[:, None]
    width = _best_width(levels)
    widening = _widening(levels, width, after // 2 or int(SHARE * len(rows)))
    if after and width == WIDTHS[0]:
        width = 1.0  # nothing but the break has moved the level
    clocks = []
    for clock in stopped:
        later = clock.sign * rows.column(clock.column)[order[len(rows) - after :]]
        known = later[~np.isnan(later)]
        clocks.append(clock._replace(width=width, since=float(known[0]) if len(known) else -np.inf))
    return Drift(tuple(clocks), after, widening)


def _sign(column: NDArray[np.floating]) -> int:
    """Return 1 if a column in time order keeps rising, -1 if it keeps falling, and otherwise 0."""
    known = column[~np.isnan(column)]
    sign = direction_of(known)
    return sign if sign and len(np.unique(known)) >= LEAST_VALUES else 0


def _rows_since_break(series: Floats) -> int:
    """Return the number of rows after the last break in any line, or 0. The last line is a loss."""
    n_rows = series.shape[1]
    least = max(BREAK_ROWS, int(LEAST_AFTER * n_rows))
    counts = np.arange(least, int(MOST_AFTER * n_rows) + 1)
    breaks = []
    for number, line in enumerate(series):
        sums = np.r_[0.0, np.cumsum(line)]
        steps = (sums[-1] - sums[n_rows - counts]) / counts - sums[n_rows - counts] / (
            n_rows - counts
        )
        # The likeliest place of one step in the mean.
        after = int(counts[np.argmax(steps * steps * counts * (n_rows - counts))])
        before = n_rows - after
        # Whole stretches are compared, since neighbouring rows err alike.
        length = min(after, before // 8)
        stretches = (sums[length : before + 1] - sums[: before + 1 - length]) / length
        spread, usual = stretches.std(), sums[before] / before
        halves = np.array([it.mean() for it in np.array_split(line[before:], 2)]) - usual
        halves *= 1 if number == len(series) - 1 else np.sign(halves.sum())
        lasts = halves[1] > halves.mean() / 2 and halves.min() > HALF_SURPRISE * spread
        if lasts and halves.mean() > SURPRISE * spread:
            breaks.append((halves.mean() / (spread + 1e-12), after))
    return max(breaks)[1] if breaks else 0


def _best_width(series: Floats) -> float:
    """Return the share of the latest rows whose mean has best foretold that of the next fifth."""
    origins, ends = _horizons(series.shape[1])
    future = _means(series, origins, ends)

    def error(width: float) -> float:
        past = _means_before(series, origins, width)
        return float((np.square(future - past) * (ends - origins)).sum())

    return min(WIDTHS, key=error)


def _widening(series: Floats, width: float, n_held_out: int) -> float:
    """Return how much more the errors have usually wandered than they did on the held-out rows.

    Wandering is the error about the level so far, in units of the noise from one row to the next.
    """
    n_rows = series.shape[1]
    origins, ends = _horizons(n_rows)
    is_whole = ends - origins == (ends - origins).max()
    origins, ends = np.r_[origins[is_whole], n_rows - n_held_out], np.r_[ends[is_whole], n_rows]
    past, future = _means_before(series, origins, width), _means(series, origins, ends)
    errors = _means(np.square(series), origins, ends) - past * (2 * future - past)
    noise = _means(np.square(np.diff(series)), origins, ends - 1)
    wandering = errors.sum(axis=0) / (noise.sum(axis=0) + 1e-12)
    ratio = wandering[:-1].mean() / max(wandering[-1], 1e-12)
    return float(np.sqrt(np.clip(ratio, 1, MOST_WIDENING**2)))


def _horizons(n_rows: int) -> tuple[Places, Places]:
    origins = (ORIGINS * n_rows).astype(np.intp)
    return origins, np.minimum(origins + int(SHARE * n_rows), n_rows)


def _means_before(series: Floats, origins: Places, width: float) -> Floats:
    length = int(max(width, NARROWEST) * series.shape[1])
    return _means(series, np.maximum(origins - length, 0), origins)


def _means(series: Floats, starts: Places, stops: Places) -> Floats:
    sums = np.pad(np.cumsum(series, axis=1), ((0, 0), (1, 0)))
    means: Floats = (sums[:, stops] - sums[:, starts]) / (stops - starts)
    return means
