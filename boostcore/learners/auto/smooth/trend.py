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

from boostcore.common.types import Floats, Mask
from boostcore.learners.auto import time_order
from boostcore.learners.auto.booster import cross_fit, quick_scores
from boostcore.learners.auto.extraction.columns import SLOW, Columns
from boostcore.learners.auto.folds import NEWTON_STEPS, SHARE, Fold, Judge, Numbers, weights_of
from boostcore.learners.auto.settings import AutoSettings
from boostcore.learners.auto.smooth.decomposition import Decomposition, decompose
from boostcore.learners.auto.smooth.straight import REACH, single_term
from boostcore.learners.side_by_side import Job, finish
from boostcore.model.smooth import Smooth

LEAST_ROWS = 60
WINDOWS = 1.0, 0.5  # the shares of the latest rows to which a slope may be fitted
CLEAR_GAIN = 0.7  # the most squared error with the trend, as a share of that without
STRETCHES = 48  # of time, whose mean errors give the course
# The knots of its term, and then a point in the future that shows whether the course is slowing.
KNOTS = np.append(np.arange(17) / 16, 1.12)
# Past the dates, the slope never opposes the proven one, or exceeds so many times that.
STEEPEST = 2.0
STRETCH_BLOCKS = 8  # the most that a stretch is dealt in, to the two sides of a cross-fit
LEAST_SIDE = 0.05  # the share of the rows that each side needs
PASSES = 3  # The last is taken only once the slope has proven itself.
YEAR = 365.25
NUDGE = 0.01  # of the scores, by which a hessian is measured
LEVEL_PENALTY = 0.1  # keeps the level of a stretch finite, where all its targets are 0
MOST_COLUMNS = 2  # of dates that are tried: those with which the targets rise or fall most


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
    frozen = time_order.frozen_times(past, np.arange(len(past)), hidden)
    starts = np.unique(np.searchsorted(times, np.arange(STRETCHES) / STRETCHES))
    sides = _sides(dates)
    if not LEAST_SIDE < sides.mean() < 1 - LEAST_SIDE:
        return None
    sign = settings.monotone[column] if settings.monotone else 0
    # Columns that move with time take up a part of the trend. So the quick model is fitted again
    # around the trend so far, which frees that part.
    so_far, slope = np.zeros(len(past)), 0.0
    for number in range(PASSES):
        around = _with_offsets(past, so_far)
        scores = cross_fit(around, sides, np.ones(len(past), bool), frozen, settings)
        errors, weights = _errors(past, scores, starts, settings)
        errors += so_far
        course, seasons = _decompose(times, errors, weights, starts, year)
        if number == PASSES - 2:
            slope = _proven_slope(_Sums.of(times, errors - seasons, weights))
            if not slope or sign * slope < 0:
                return None
        knots, values = _extend(course, slope)
        knots = first + span * knots
        values = sign * np.maximum.accumulate(sign * values) if sign else values
        so_far = _scores(past, single_term(column, knots, values))
    with np.errstate(over="ignore"):
        gain = (weights * np.square(so_far - so_far.mean())).sum()
    term = single_term(column, knots, values - so_far.mean())
    return replace(term, gains=np.array([gain if np.isfinite(gain) else 0.0]))


def _sides(dates: Floats) -> Mask:
    """Deal short blocks of whole dates to the two sides of a cross-fit.

    The sides' models differ in their levels, which cancels since each stretch has both. Steps of
    the golden ratio alternate without following any cycle of the calendar.
    """
    ranks = np.append(0, np.cumsum(dates[1:] != dates[:-1]))
    blocks = ranks // (ranks[-1] // (STRETCHES * STRETCH_BLOCKS) + 1)
    sides: Mask = blocks * 0.6180339887498949 % 1 < 0.5
    return sides


def _decompose(
    times: Floats, errors: Floats, weights: Floats, starts: Numbers, year: float
) -> Decomposition:
    """Return the errors' course at the knots, and the seasons' part of each error."""
    scale = np.abs(errors).max() or 1.0
    sizes, errors = np.diff(starts, append=len(times)), errors / scale
    totals = np.add.reduceat(weights, starts)
    middles, levels = (np.add.reduceat(weights * it, starts) / totals for it in (times, errors))
    squares = weights * np.square(errors - levels.repeat(sizes))
    noise = squares.sum() / max(len(times) - len(levels), 1) / totals
    course, seasons = decompose(middles, levels, noise, year, KNOTS)
    return Decomposition(scale * course, scale * seasons.repeat(sizes))


def _extend(course: Floats, slope: float) -> tuple[Floats, Floats]:
    """Return the knots and values of a course that goes on straight at both ends."""
    sign = np.sign(slope)
    slopes = sign * np.diff(course) / np.diff(KNOTS)
    ends = np.clip([slopes[0], slopes[-2:].min()], 0, STEEPEST * abs(slope))
    before, after = course[[0, -2]] + sign * ends * [-REACH, REACH]
    return np.r_[-REACH, KNOTS[:-1], 1 + REACH], np.r_[before, course[:-1], after]


def _helps_rows(past: Fold, trend: Smooth, settings: AutoSettings) -> bool:
    """Tell whether the latest rows gain from a trend.

    They do not where small and large series each grow by a share.
    """
    dates = past.column(int(trend.columns[0]))
    is_late = dates >= dates[int((1 - SHARE) * len(dates))]
    if is_late.all():
        return False
    judge = Judge(settings.make_objective, past.take(np.flatnonzero(is_late)).targets)
    jobs = [
        Job(partial(quick_scores, it, ~is_late, is_late, (), settings))
        for it in (past, with_trend(past, trend))
    ]
    flat, sloped = map(judge.row_losses, finish(jobs, settings.threads))
    # As shares of each row's own loss, so that small series count as much as large ones.
    shares = (flat - sloped) / (np.abs(flat) + np.abs(sloped) + 1e-300)
    return bool(sloped.mean() < flat.mean() and shares.mean() > 0)


def with_trend(rows: Fold, trend: Smooth) -> Fold:
    """Return rows whose trees start from the trend, and from any offsets that they have."""
    return _with_offsets(rows, _scores(rows, trend))


def _with_offsets(rows: Fold, offsets: Floats) -> Fold:
    return replace(rows, offsets=offsets[None] if rows.offsets is None else rows.offsets + offsets)


def _scores(rows: Fold, trend: Smooth) -> Floats:
    scores = np.zeros((len(rows), 1))
    trend.kernel.add_scores(rows.matrix, scores, 0, 1)
    return scores[:, 0]


def _errors(
    rows: Fold, scores: Floats, starts: Numbers, settings: AutoSettings
) -> tuple[Floats, Floats]:
    """Return how far each score is off, and that error's weight. Stretches have these starts."""
    objective = settings.make_objective(rows.targets)
    if objective.link == "identity":
        errors = rows.targets.values - scores[0]
        ranks = [len(rows) // 200, -1 - len(rows) // 200]
        return errors.clip(*np.partition(errors, ranks)[ranks]), weights_of(rows.targets)
    # A link bends the errors, so Newton's method first finds the level of each stretch.
    sizes, levels = np.diff(starts, append=len(rows)), np.zeros(len(starts))
    for _ in range(NEWTON_STEPS):
        shifts = levels.repeat(sizes)
        # A booster's own hessians may be inflated, to shorten its steps.
        gradients, above = (
            objective.derivatives(scores + (shifts + it), 1)[0][0].copy() for it in (0.0, NUDGE)
        )
        hessians = (above - gradients) / NUDGE
        pull, weight = (np.add.reduceat(it, starts) for it in (gradients, hessians))
        steps = ((pull + LEVEL_PENALTY * levels) / (weight + LEVEL_PENALTY)).clip(-1, 1)
        if np.abs(steps).max() < NUDGE:
            break
        levels -= steps
    weights = np.maximum(hessians, 1e-12 * hessians.max())
    return shifts - gradients / weights, weights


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
