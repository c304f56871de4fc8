"""A straight trend in time, which goes on past the last training day where trees would be flat.

A slope is fitted to the errors of a quick model without time. It is kept only if, from many points
in the past, extending the slope known then would have predicted the future clearly better than
any recent level did. A random walk, a break or a season has a slope too, but fails that test.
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
from boostcore.learners.auto.extraction.word_scores import is_clearly_positive
from boostcore.learners.auto.folds import Fold, Judge, Numbers, weights_of
from boostcore.learners.auto.settings import AutoSettings
from boostcore.learners.auto.smooth.straight import straight_term
from boostcore.learners.side_by_side import Job, finish
from boostcore.model.smooth import Smooth

LEAST_ROWS = 60
WINDOWS = 1.0, 0.5  # the shares of the latest rows to which a slope may be fitted
CLEAR_GAIN = 0.7  # the most squared error with the trend, as a share of that without
HOPEFUL_GAIN = 0.9  # the same in the last pass but one
# Columns that move with time, such as the day of the year, take up a part of the trend. The quick
# model is fitted again around the trend so far, which frees that part.
PASSES = 3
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


def find_trend(rows: Fold, columns: Sequence[int], settings: AutoSettings) -> Smooth | None:
    """Return the trend in one of these columns of dates, if there is a clear one."""
    training = rows if rows.n_training == len(rows) else rows.take(np.arange(rows.n_training))
    orders = {column: _time_order(training.column(column)) for column in columns}
    usable = (column for column in columns if len(orders[column]) >= LEAST_ROWS)
    ranked = sorted(usable, key=lambda it: -_rise(training.targets.values[orders[it]]))
    for column in ranked[:MOST_COLUMNS]:
        past = training.take(orders[column])
        if (trend := _fit(past, column, settings)) and _helps_rows(past, trend, settings):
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


def _fit(past: Fold, column: int, settings: AutoSettings) -> Smooth | None:
    dates = past.column(column).astype(np.float64)
    span = dates[-1] - dates[0]
    times, slope, ends = (dates - dates[0]) / span, 0.0, np.array([len(dates)])
    for most in [np.inf] * (PASSES - 2) + [HOPEFUL_GAIN, CLEAR_GAIN]:
        line = slope * (times - times.mean())
        errors, weights = _errors(with_offsets(past, line[None]), column, settings)
        sums = _Sums.of(times, errors + line, weights)
        window, ratio = _best_window(sums)
        if not ratio < most:
            return None
        slope = float(sums.line(ends * 0, ends)[2][0])
    first = int((1 - window) * len(dates))
    slope = float(sums.line(np.array([first]), ends)[2][0])
    if settings.monotone and settings.monotone[column] * slope < 0:
        return None
    since = None if window == 1 else dates[first : first + time_order.LEAST_VALUES].mean()
    term = straight_term(column, dates, slope / span, since=since)
    gain = (weights * np.square(slope * (times - times.mean()))).sum()
    return replace(term, gains=np.array([gain if np.isfinite(gain) else 0.0]))


def _helps_rows(past: Fold, trend: Smooth, settings: AutoSettings) -> bool:
    """Tell whether the latest rows gain from a trend.

    They do not once growth has stopped, or where small and large series each grow by a share.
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
    """Return rows whose trees start from the trend."""
    scores = np.zeros((len(rows), 1))
    trend.kernel.add_scores(rows.matrix, scores, 0, 1)
    return with_offsets(rows, scores.T)


def with_offsets(rows: Fold, offsets: Floats) -> Fold:
    """Return rows with these offsets added to any that they have."""
    return replace(rows, offsets=offsets if rows.offsets is None else rows.offsets + offsets)


def _errors(rows: Fold, column: int, settings: AutoSettings) -> tuple[Floats, Floats]:
    """Return how far each score of a model without time is off, and the weight of that error."""
    scores, _ = time_order.timeless_scores(rows, np.arange(len(rows)), settings, column)
    objective = settings.make_objective(rows.targets)
    if objective.link == "identity":
        errors = rows.targets.values - scores[0]
        ranks = [len(rows) // 200, -1 - len(rows) // 200]
        return errors.clip(*np.partition(errors, ranks)[ranks]), weights_of(rows.targets)
    gradients, hessians = objective.derivatives(scores, settings.threads)
    assert hessians is not None
    weights = np.maximum(hessians.ravel(), 1e-12 * hessians.max())
    return -gradients[0] / weights, weights


def _best_window(sums: _Sums) -> tuple[float, float]:
    """Return the window whose slope has predicted best, and its error over that of a level."""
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
    return window, least / flat if flat else 1.0
