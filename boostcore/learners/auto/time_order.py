"""Whether the rows are in time order, and how their target drifts with time.

Trees give every future row what they learnt of the last bin of time. If that bin is narrow they
carry a passing fluctuation forward for ever, and if it is wide they miss a trend or a break. One
split by time cannot choose between these, since it sees the future only once. So a quick model
without time is fitted, and the choice is made on its errors from many points in time.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from boostcore.common.types import Floats
from boostcore.data.numeric_dates import are_dates
from boostcore.data.schema import Schema
from boostcore.engine.base.trees import LEAF, NODE_DTYPE, Trees
from boostcore.learners.auto.booster import cross_fit, quick_scores
from boostcore.learners.auto.features import TimeColumn
from boostcore.learners.auto.folds import SHARE, Fold, Judge, Numbers
from boostcore.learners.auto.settings import AutoSettings
from boostcore.learners.side_by_side import Job, finish
from boostcore.model.display import feature_label

# Rows are sorted if this share of the changes of date go one way. Fewer changes could be luck.
SORTED_SHARE, LEAST_CHANGES = 0.9, 10
STRETCHES = 20  # rows that are roughly sorted are in order from one such stretch to the next
MOST_TIED = 0.3  # of the rows; a date with more is not held out whole
FARTHEST = 5.0  # from the middle 98% of a column's dates, in spans of those

LEAST_ROWS = 200
LEAST_VALUES = 10  # a column with fewer marks a few periods, and cannot single out a short one
BLOCKS = 12  # the stretches of time that alternate between the two sides of the cross-fit
# The shares of the rows that the last bin may hold. The last leaves it as narrow as any other.
WIDTHS, NARROWEST = (0.2, 0.1, 0.05, 0.025, 0.0), 0.01
ORIGINS = np.arange(8, 40) / 40  # the points in time from which the future is predicted
# A break is followed by at least so many rows and this share of them, and at most that share.
BREAK_ROWS, LEAST_AFTER, MOST_AFTER = 30, 0.005, 0.4
# How far the rows after a break, and each half of them, must stand out, in standard deviations.
SURPRISE, HALF_SURPRISE = 4.5, 2.5
MOST_WIDENING = 3.0
MISLEADING = 1.03  # the loss with seasons, over that without


def date_rows(
    rows: Fold, schema: Schema, index: Any, is_ordered: bool | None
) -> tuple[Fold, int | None, Any]:
    """Give the rows their ages if they are in time order, as ``is_ordered`` says or dates show.

    The column of those dates and its name are returned too. ``index`` is that of a pandas table.
    """
    if is_ordered is False or rows.n_training < len(rows):
        return rows, None, None
    if (found := find_order(_dates(rows, schema, index))) is None and not is_ordered:
        return rows, None, None
    column, times = found or (None, np.arange(len(rows), dtype=np.float64))
    name = found and ("the index" if column is None else feature_label(schema, column))
    return replace(rows, ages=ages_of(times)), column, name


def _dates(rows: Fold, schema: Schema, index: Any) -> Iterator[tuple[int | None, NDArray[Any]]]:
    for column, feature in sorted(schema.features.items()):
        if feature.kind == "date":
            yield column, rows.column(column)
    if hasattr(index, "asi8") and index.dtype.kind != "m":  # timestamps or periods
        yield None, np.where(index.isna(), np.nan, index.asi8)[rows.origins]
    for column in rows.full_columns():
        name = str(feature_label(schema, column))
        if not rows.category_counts[column] and are_dates(rows.column(column), name):
            yield column, rows.column(column)


def find_order(dates: Iterable[tuple[Any, NDArray[Any]]]) -> tuple[Any, Floats] | None:
    """Return the first of these columns by which the rows are sorted, with its gaps filled.

    They may be sorted either way, only roughly, or within blocks such as each store's rows.
    """
    for label, column in dates:
        is_known = are_real(column)
        known = column[is_known].astype(np.float64)
        if 2 * len(known) < len(column):
            continue
        if direction_of(known) or direction_of(known, lag=1):
            return label, known[np.maximum(np.cumsum(is_known) - 1, 0)]
    return None


def are_real(dates: NDArray[Any]) -> NDArray[np.bool_]:
    """Mark the dates that are neither missing nor a far placeholder, such as 31 December 9999."""
    # Many rows may have one placeholder, so each date counts once.
    distinct = np.unique(dates[np.isfinite(dates)])
    if len(distinct) < LEAST_VALUES:
        return np.isfinite(dates)
    low, high = distinct[[len(distinct) // 100 + 1, -2 - len(distinct) // 100]].tolist()
    return np.abs(dates - (low / 2 + high / 2)) <= FARTHEST * (high - low)


def direction_of(values: NDArray[Any], lag: int | None = None) -> int:
    """Return 1 if values nearly always rise over so many rows, -1 if they fall, and otherwise 0."""
    lag = lag or len(values) // STRETCHES + 1
    rises = np.count_nonzero(values[lag:] > values[:-lag])
    falls = np.count_nonzero(values[lag:] < values[:-lag])
    if max(rises, falls) < max(SORTED_SHARE * (rises + falls), LEAST_CHANGES):
        return 0
    return 1 if rises > falls else -1


def ages_of(times: Floats, most_tied: float = MOST_TIED) -> Floats:
    """Return the share of the rows that are later than each. A large tie is broken by position."""
    n_rows = len(times)
    order = np.argsort(times, kind="stable")
    ends = np.r_[np.flatnonzero(times[order][1:] != times[order][:-1]) + 1, n_rows]
    sizes = np.diff(ends, prepend=0)
    is_kept = sizes.repeat(sizes) <= most_tied * n_rows
    places = np.empty(n_rows)
    places[order] = np.where(is_kept, ends.repeat(sizes), np.arange(1, n_rows + 1))
    return (n_rows - places + 0.5) / n_rows


class Drift(NamedTuple):
    """The columns that tell the time, the rows since a break, and a factor for intervals."""

    time_columns: tuple[TimeColumn, ...] = ()
    rows_since_break: int = 0
    widening: float = 1.0


def find_drift(rows: Fold, settings: AutoSettings) -> Drift:
    """Study how the errors of a model without time move, if the rows are in time order."""
    if rows.ages is None or len(rows) < LEAST_ROWS:
        return Drift()
    order = np.argsort(-rows.ages, kind="stable")
    frozen = frozen_times(rows, order)
    scores = np.take(_timeless_scores(rows, order, frozen, settings), order, axis=1)
    targets = replace(rows.targets, values=rows.targets.values[order], weights=None)
    objective = settings.make_objective(targets)
    gradients = objective.derivatives(scores, settings.threads)[0]
    with np.errstate(over="ignore", invalid="ignore"):
        losses = np.sqrt(objective.row_losses(scores).clip(min=0))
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
    time_columns = []
    for time in frozen:
        later = time.sign * rows.column(time.column)[order[len(rows) - after :]]
        known = later[~np.isnan(later)]
        since = float(known[0]) if len(known) else -np.inf
        time_columns.append(time._replace(width=width, since=since))
    return Drift(tuple(time_columns), after, widening)


def without_false_seasons(
    drift: Drift, rows: Fold, parts: Sequence[int], settings: AutoSettings
) -> Drift:
    """Hide columns of months and days of the year from the trees, if they misled in the past.

    Over a few years, trees can take any slow drift for a season, and then predict that it repeats.
    """
    if rows.ages is None or not drift.time_columns:
        return drift
    known = {it.column for it in drift.time_columns}
    hidden = tuple(TimeColumn(it, 1, 1.0) for it in parts if it not in known)
    both = drift.time_columns, drift.time_columns + hidden
    for late in (SHARE, 2 * SHARE) if hidden else ():
        is_past = rows.ages > late
        is_next = ~is_past & (rows.ages > late - SHARE)
        if not (is_past.any() and is_next.any()):
            continue
        judge = Judge(settings.make_objective, rows.take(np.flatnonzero(is_next)).targets)
        times = (tuple(it._replace(since=-np.inf) for it in own) for own in both)
        jobs = [Job(partial(quick_scores, rows, is_past, is_next, it, settings)) for it in times]
        seasonal, plain = map(judge, finish(jobs, settings.threads))
        if seasonal > MISLEADING * plain:
            return drift._replace(time_columns=both[1])
    return drift


def _timeless_scores(
    rows: Fold, order: Numbers, frozen: tuple[TimeColumn, ...], settings: AutoSettings
) -> Floats:
    """Return cross-fitted scores of a model without the columns that tell the time."""
    # The sides take whole blocks, since neighbours in time are alike. Neither sees the latest.
    places = np.empty(len(rows), np.intp)
    places[order] = np.arange(len(rows))
    sides, is_early = places * BLOCKS // len(rows) % 2 == 0, places < (1 - SHARE) * len(rows)
    return cross_fit(rows, sides, is_early, frozen, settings)


def frozen_times(rows: Fold, order: Numbers, further: Sequence[int] = ()) -> tuple[TimeColumn, ...]:
    """Return the columns that tell the time and further ones, with all rows in their last bin."""
    numeric = (it for it in rows.full_columns() if not rows.category_counts[it])
    signs = {it: _sign(rows.column(it)[order]) for it in numeric} | dict.fromkeys(further, 1)
    return tuple(TimeColumn(column, sign, 1.0) for column, sign in signs.items() if sign)


def _sign(column: NDArray[np.floating]) -> int:
    """Return 1 if a column in time order keeps rising, -1 if it keeps falling, and otherwise 0."""
    known = column[~np.isnan(column)]
    sign = direction_of(known)
    # The day of the year also rises from one week to the next, but not over a third of two years.
    lasts = sign and direction_of(known, len(known) // 3) == sign
    return sign if lasts and len(np.unique(known)) >= LEAST_VALUES else 0


def _rows_since_break(series: Floats) -> int:
    """Return the number of rows after the last break in any line, or 0. The last line is a loss."""
    n_rows = series.shape[1]
    least = max(BREAK_ROWS, int(LEAST_AFTER * n_rows))
    counts = np.arange(least, int(MOST_AFTER * n_rows) + 1)
    breaks = []
    for number, line in enumerate(series):
        sums = np.r_[0.0, np.cumsum(line)]
        earlier = sums[n_rows - counts]
        steps = (sums[-1] - earlier) / counts - earlier / (n_rows - counts)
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
    """Return the share of the latest rows whose mean has best predicted that of the next fifth."""
    origins, ends = horizons(series.shape[1])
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
    origins, ends = horizons(n_rows)
    is_whole = ends - origins == (ends - origins).max()
    origins, ends = np.r_[origins[is_whole], n_rows - n_held_out], np.r_[ends[is_whole], n_rows]
    past, future = _means_before(series, origins, width), _means(series, origins, ends)
    errors = _means(np.square(series), origins, ends) - past * (2 * future - past)
    noise = _means(np.square(np.diff(series)), origins, ends - 1)
    wandering = errors.sum(axis=0) / (noise.sum(axis=0) + 1e-12)
    ratio = wandering[:-1].mean() / max(wandering[-1], 1e-12)
    return float(np.sqrt(np.clip(ratio, 1, MOST_WIDENING**2)))


def horizons(n_rows: int) -> tuple[Numbers, Numbers]:
    """Return where the stretches of rows that are predicted from their past begin and end."""
    origins = (ORIGINS * n_rows).astype(np.intp)
    return origins, np.minimum(origins + int(SHARE * n_rows), n_rows)


def _means_before(series: Floats, origins: Numbers, width: float) -> Floats:
    length = int(max(width, NARROWEST) * series.shape[1])
    return _means(series, np.maximum(origins - length, 0), origins)


def _means(series: Floats, starts: Numbers, stops: Numbers) -> Floats:
    sums = np.pad(np.cumsum(series, axis=1), ((0, 0), (1, 0)))
    means: Floats = (sums[:, stops] - sums[:, starts]) / (stops - starts)
    return means


def confine(trees: list[Trees], column: int, dates: NDArray[Any]) -> list[Trees]:
    """Return the trees, changed to add nothing unless the column is within the span of dates."""
    before, last = float(np.nextafter(float(np.nanmin(dates)), -np.inf)), float(np.nanmax(dates))
    until_last = [_gate(it, column, last, passes_left=True) for it in trees]
    return [_gate(it, column, before, passes_left=False) for it in until_last]


def _gate(tree: Trees, column: int, threshold: float, passes_left: bool) -> Trees:
    """Put a split above the root. Its other child is a leaf of 0, which missing values reach."""
    nodes = np.zeros(len(tree.nodes) + 2, NODE_DTYPE)
    values = np.zeros((len(nodes), tree.leaf_width))
    places = np.arange(2, len(nodes))
    places[0] -= passes_left
    nodes["feature"] = LEAF
    nodes[places], values[places] = tree.nodes, tree.values
    nodes["left"][nodes["feature"] != LEAF] += 2
    root, values[0] = nodes[0], tree.values[0]
    root["feature"], root["threshold"], root["left"] = column, threshold, 1
    root["cover"], root["missing_goes_left"] = tree.nodes["cover"][0], not passes_left
    return replace(tree, nodes=nodes, values=values, starts=np.array([0, len(nodes)], np.int64))
