"""A trend in time, which goes on past the last training day where trees would be flat.

A smooth course is fitted to the errors of a quick model without time. It is kept only if, from many
points in the past, extending the slope known then would have predicted the future clearly better
than any recent level did. A random walk, a break or a season has a slope too, but fails that test.
That test sees only the mean of all rows, over the whole past. So a quick model must also predict
the latest rows better with the trend than without, row by row.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import product
from typing import NamedTuple

import numpy as np

from boostcore.common.types import Floats
from boostcore.learners.auto import time_order
from boostcore.learners.auto.booster import quick_scores
from boostcore.learners.auto.extraction.columns import SLOW, Columns
from boostcore.learners.auto.extraction.word_scores import is_clearly_positive
from boostcore.learners.auto.folds import Fold, Judge, Numbers, weights_of
from boostcore.learners.auto.settings import AutoSettings
from boostcore.learners.auto.smooth.decomposition import Decomposition, decompose
from boostcore.learners.auto.smooth.straight import REACH, single_term
from boostcore.learners.side_by_side import Job, finish
from boostcore.model.smooth import Smooth

LEAST_ROWS = 60
WINDOWS = 1.0, 0.5  # the shares of the latest rows to which a slope may be fitted
CLEAR_GAIN = 0.7  # the most squared error with the trend, as a share of that without
STRETCHES = 48  # of time, whose mean errors give the course
PIECES = 16  # between the knots of its term
# Past the dates, the slope is that of the course over this share of their span, if it is less than
# that at the end. It never opposes the slope of the whole, or exceeds so many times that.
OUTLOOK, STEEPEST = 0.2, 2.0
# The two sides of a cross-fit differ in their levels. With both in each stretch, that cancels.
FINE_BLOCKS = 4 * STRETCHES
PASSES = 3  # The last is taken only once the slope has proven itself.
YEAR = 365.25
NUDGE = 0.01  # of the scores, by which a hessian is measured
MOST_COLUMNS = 2  # of dates that are tried: those with which the targets rise or fall most
# The shares of the latest rows on which the trend must help, and must not clearly harm.
LATE, LATEST = 0.2, 0.07


class _Sums(NamedTuple):
    """Running sums over the rows in time order, which give the line through any stretch of them."""

    weights: Floats
    times: Floats
    errors: Floats
    squares: Floats
    products: Floats

    @classmethod
    def of(cls, times: Floats, errors: Floats, weights: Floats) -> "_Sums":
        terms = 1, times, errors, times * times, times * errors
        return cls(*(np.append(0.0, np.cumsum(weights * it)) for it in terms))

    def line(self, starts: Numbers, stops: Numbers) -> tuple[Floats, Floats, Floats]:
        """Return each stretch's mean time, mean error and slope."""
        weight, *sums = (it[stops] - it[starts] for it in self)
        time, error, square, product = (it / np.maximum(weight, 1e-300) for it in sums)
        spread = square - time * time
        return time, error, (product - time * error) / np.where(spread > 1e-9, spread, np.inf)


def find_trend(
    rows: Fold, offered: Sequence[int], columns: Columns, settings: AutoSettings
) -> Smooth | None:
    """Return the trend in one of the offered columns of dates, if there is a clear one."""
    training = rows if rows.n_training == len(rows) else rows.take(np.arange(rows.n_training))
    orders = {column: _time_order(training.column(column)) for column in offered}
    usable = (column for column in offered if len(orders[column]) >= LEAST_ROWS)
    ranked = sorted(usable, key=lambda it: -_rise(training.targets.values[orders[it]]))
    for column in ranked[:MOST_COLUMNS]:
        past = training.take(orders[column])
        trend = _fit(past, column, columns, settings)
        if trend and _helps_rows(past, trend, settings):
            is_free = not (settings.monotone and settings.monotone[column])
            return _spare_placeholders(trend, training.column(column)) if is_free else trend
    return None


def _spare_placeholders(trend: Smooth, dates: Floats) -> Smooth:
    """Return a trend that fades to 0, as for a missing date, at any dates past its reach."""
    knots, dates = trend.knots[:-1], dates[np.isfinite(dates) & ~time_order.are_real(dates)]
    early, late = np.sort(dates[dates < knots[0]])[-1:], np.sort(dates[dates > knots[-1]])[:1]
    knots = np.concatenate([early, knots, late, [0.0]])
    values = np.pad(trend.values, ((len(early), len(late)), (0, 0)))
    return replace(trend, starts=np.array([0, len(knots)], np.int64), knots=knots, values=values)


def _time_order(dates: Floats) -> Numbers:
    """Return the rows that have a real date, from first to last, or none if the dates are few."""
    real = np.flatnonzero(time_order.are_real(dates))
    if len(np.unique(dates[real])) < time_order.LEAST_VALUES:
        return real[:0]
    return real[np.argsort(dates[real], kind="stable")]


def _rise(values: Floats) -> float:
    """Return how far the later half of some numbers lies from the earlier, in either direction."""
    return abs(float(np.subtract(*(it.mean() for it in np.array_split(values, 2)))))


def _fit(past: Fold, column: int, columns: Columns, settings: AutoSettings) -> Smooth | None:
    dates = past.column(column).astype(np.float64)
    first, span = dates[0], dates[-1] - dates[0]
    times, year = (dates - first) / span, YEAR * columns.day_lengths.get(column, np.inf) / span
    # These parts would take a slow change for a season. The course can tell the two apart.
    hidden = column, *columns.parts_among(SLOW)
    sign = settings.monotone[column] if settings.monotone else 0
    # Columns that move with time take up a part of the trend, and a link bends the errors. So the
    # quick model is fitted again around the trend so far.
    term, slope = None, 0.0
    for number in range(PASSES):
        errors, weights = _errors(past, term, hidden, settings)
        course, seasons = _decompose(times, errors, weights, year)
        if number == PASSES - 2:
            slope = _proven_slope(_Sums.of(times, errors - seasons, weights))
            if not slope or sign * slope < 0:
                return None
        knots, values = _extend(course, slope)
        knots = first + span * knots
        values = sign * np.maximum.accumulate(sign * values) if sign else values
        term = single_term(column, knots, values)
    assert term is not None
    scores = _scores(past, term)
    with np.errstate(over="ignore"):
        gain = (weights * np.square(scores - scores.mean())).sum()
    term = single_term(column, knots, values - scores.mean())
    return replace(term, gains=np.array([gain if np.isfinite(gain) else 0.0]))


def _decompose(times: Floats, errors: Floats, weights: Floats, year: float) -> Decomposition:
    """Return the errors' course at the ends of the pieces and at the outlook, and rows' seasons."""
    scale = np.abs(errors).max() or 1.0
    starts = np.unique(np.searchsorted(times, np.arange(STRETCHES) / STRETCHES))
    sizes, errors = np.diff(starts, append=len(times)), errors / scale
    totals = np.add.reduceat(weights, starts)
    middles, levels = (np.add.reduceat(weights * it, starts) / totals for it in (times, errors))
    squares = weights * np.square(errors - levels.repeat(sizes))
    noise = squares.sum() / max(len(times) - len(levels), 1) / totals
    wanted = np.append(np.arange(PIECES + 1) / PIECES, 1 + OUTLOOK)
    course, seasons = decompose(middles, levels, noise, year, wanted)
    return Decomposition(scale * course, scale * seasons.repeat(sizes))


def _extend(course: Floats, slope: float) -> tuple[Floats, Floats]:
    """Return the knots and values of a course that goes on straight at both ends."""
    inner, sign = course[:-1], np.sign(slope)
    opening, closing = sign * np.diff(inner)[[0, -1]] * PIECES
    closing = min(closing, sign * (course[-1] - inner[-1]) / OUTLOOK)
    before, after = sign * REACH * np.clip([opening, closing], 0, STEEPEST * abs(slope))
    knots = np.concatenate([[-REACH], np.arange(PIECES + 1) / PIECES, [1 + REACH]])
    return knots, np.concatenate([[inner[0] - before], inner, [inner[-1] + after]])


def _helps_rows(past: Fold, trend: Smooth, settings: AutoSettings) -> bool:
    """Tell whether the latest rows gain from a trend.

    They do not where small and large series each grow by a share.
    """
    dates = past.column(int(trend.columns[0]))

    def losses(share: float) -> list[Floats]:
        is_late = dates >= dates[int((1 - share) * len(dates))]
        if is_late.all():
            return [np.ones(1), np.ones(1)]
        judge = Judge(settings.make_objective, past.take(np.flatnonzero(is_late)).targets)
        jobs = [
            Job(partial(quick_scores, it, ~is_late, is_late, (), settings))
            for it in (past, with_trend(past, trend))
        ]
        return list(map(judge.row_losses, finish(jobs, settings.threads)))

    flat, sloped = losses(LATE)
    # As shares of each row's own loss, so that small series count as much as large ones.
    shares = (flat - sloped) / (np.abs(flat) + np.abs(sloped) + 1e-300)
    if not (sloped.mean() < flat.mean() and shares.mean() > 0):
        return False
    flat, sloped = losses(LATEST)
    return not is_clearly_positive(sloped - flat)


def with_trend(rows: Fold, trend: Smooth) -> Fold:
    """Return rows whose trees start from the trend, and from any offsets that they have."""
    offsets = _scores(rows, trend)[None]
    return replace(rows, offsets=offsets if rows.offsets is None else rows.offsets + offsets)


def _scores(rows: Fold, trend: Smooth) -> Floats:
    scores = np.zeros((len(rows), 1))
    trend.kernel.add_scores(rows.matrix, scores, 0, 1)
    return scores[:, 0]


def _errors(
    rows: Fold, trend: Smooth | None, hidden: Sequence[int], settings: AutoSettings
) -> tuple[Floats, Floats]:
    """Return the trend so far plus what a quick model around it leaves, and each row's weight."""
    around = rows if trend is None else with_trend(rows, trend)
    order = np.arange(len(rows))
    scores, _ = time_order.timeless_scores(around, order, settings, hidden, FINE_BLOCKS)
    so_far = 0.0 if trend is None else _scores(rows, trend)
    objective = settings.make_objective(rows.targets)
    if objective.link == "identity":
        errors = rows.targets.values - scores[0]
        ranks = [len(rows) // 200, -1 - len(rows) // 200]
        return so_far + errors.clip(*np.partition(errors, ranks)[ranks]), weights_of(rows.targets)
    # A booster's hessians may be inflated to shorten its steps, and here a whole step is wanted.
    gradients, above = (objective.derivatives(scores + it, 1)[0][0].copy() for it in (0.0, NUDGE))
    hessians = (above - gradients) / NUDGE
    weights = np.maximum(hessians, 1e-12 * hessians.max())
    return so_far - gradients / weights, weights


def _proven_slope(sums: _Sums) -> float:
    """Return the slope of the window that has predicted best, or 0 unless that beat any level."""
    n_rows = len(sums.weights) - 1
    origins, ends = time_order.horizons(n_rows)
    future_time, future, _ = sums.line(origins, ends)
    scale = np.abs(future).max() or 1.0

    def error(window: float, width: float) -> float:
        length = max(int(max(width, time_order.NARROWEST) * n_rows), 1)
        time, level, _ = sums.line(np.maximum(origins - length, 0), origins)
        slope = sums.line(((1 - window) * origins).astype(np.intp), origins)[2]
        misses = (future - level - slope * (future_time - time)) / scale
        return float((np.square(misses) * (ends - origins)).sum())

    widths = 1.0, *time_order.WIDTHS
    flat = min(error(0.0, width) for width in widths)
    least, window = min((error(*it), it[0]) for it in product(WINDOWS, widths))
    start, stop = np.array([[int((1 - window) * n_rows)], [n_rows]])
    return float(sums.line(start, stop)[2][0]) if least < CLEAR_GAIN * flat else 0.0
