"""The calendar parts that a column of dates can teach, and the time zone that they are taken in."""

import datetime
import re
import zoneinfo
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from boostcore.common.types import Floats
from boostcore.data.numeric_dates import EPOCH_SECONDS, are_digits
from boostcore.data.raw_columns import RawColumns, Zone
from boostcore.data.schema import Schema
from boostcore.learners.auto.folds import Fold, Numbers
from boostcore.model.display import feature_label
from boostcore.model.extracted import calendars
from boostcore.model.extracted.calendars import Calendar

DAY = 86_400
# The days that the dates must span. Within a single cycle a part would only tell the time, and
# new dates would be taken for the oldest.
LEAST_DAYS = {
    calendars.HOUR: 2,
    calendars.MINUTE_OF_DAY: 2,
    calendars.WEEKDAY: 13,
    calendars.DAY_OF_MONTH: 150,
    calendars.MONTH: 400,
    calendars.DAY_OF_YEAR: 400,
}
# A part is left out where it takes no more values than this one, and so says no more.
COARSER = {calendars.MINUTE_OF_DAY: calendars.HOUR, calendars.DAY_OF_YEAR: calendars.MONTH}
# Dates that are all on the first of a month, say, have weekdays that mean nothing.
LEAST_DAYS_OF_MONTH = 5
SAMPLE_ROWS, ZONE_ROWS = 1 << 14, 1 << 12
# A zone is followed over these years, by looking at it once a week. No offset lasts less long.
ZONE_YEARS, ZONE_STEP = (1970, 2100), 7 * DAY
_TIME_NAME = re.compile(r"date|time|epoch|(?<![a-z])(ts|at)(?![a-z])")


def find_calendar(rows: Fold, column: int, schema: Schema, table: RawColumns) -> Calendar | None:
    """Return the calendar of a column, or None unless it holds dates with parts that vary."""
    cells = rows.column(column)[: rows.n_training]
    known = np.flatnonzero(np.isfinite(cells))
    if not len(known):
        return None
    parts = np.arange(len(calendars.PARTS), dtype=np.int32)
    if column in schema.features:
        some = known[:: len(known) // ZONE_ROWS + 1]
        zone = _find_zone(table.zones(column, rows.origins[some]), cells[some])
        origin = calendars.LOCAL if zone is None else calendars.ZONED
        make = partial(Calendar, column, origin=origin, **_offsets_of(zone))
    elif (unit := _unit_of(cells[known], str(feature_label(schema, column)))) is not None:
        make = partial(Calendar, column, origin=calendars.NUMBERS, unit=unit)
    else:
        return None
    whole = make(parts=parts)
    useful = _useful_parts(whole.extract(cells[_spread(known)], None))
    if whole.unit == calendars.DIGITS:  # Such numbers jump at the end of each month.
        useful.append(calendars.DAYS_SINCE_1970)
    return make(parts=parts[useful]) if useful else None


def _spread(rows: Numbers) -> Numbers:
    """Return some rows from first to last, at steps that follow no cycle of the calendar."""
    if len(rows) <= SAMPLE_ROWS:
        return rows
    return rows[(np.arange(SAMPLE_ROWS) * 0.6180339887498949 % 1 * len(rows)).astype(np.intp)]


def _useful_parts(parts: Floats) -> list[int]:
    parts = parts[:, ~np.isnan(parts[0])]
    if not parts.size:
        return []
    days = np.sort(parts[calendars.DAYS_SINCE_1970])
    # A placeholder such as 1 January 1900 must not pass for a long history.
    span = days[-1 - len(days) // 200] - days[len(days) // 200]
    counts = [len(np.unique(it)) for it in parts]
    if counts[calendars.DAY_OF_MONTH] < LEAST_DAYS_OF_MONTH:
        counts[calendars.WEEKDAY] = 1
    return [
        part
        for part, least in LEAST_DAYS.items()
        if span >= least and counts[part] > (counts[COARSER[part]] if part in COARSER else 1)
    ]


def _unit_of(numbers: NDArray[Any], name: str) -> float | None:
    """Return the unit of numbers that are dates, such as 20240131, or None for any others."""
    low, high = float(numbers.min()), float(numbers.max())
    if are_digits(numbers):
        return calendars.DIGITS
    for unit in calendars.UNITS[1:]:
        if EPOCH_SECONDS[0] * unit <= low and high <= EPOCH_SECONDS[1] * unit:
            # Amounts and identifiers lie in this range too.
            return unit if _TIME_NAME.search(name.lower()) else None
    return None


def _find_zone(zones: list[Zone], instants: NDArray[Any]) -> Zone:
    """Return a zone in which the cells have the offsets that they name.

    Text names only an offset. If that changes, as in summer, the zone is the first that fits.
    """
    named = [(zone, it) for zone, it in zip(zones, instants.tolist(), strict=True) if zone]
    if not named or all(zone == named[0][0] for zone, _ in named):
        return named[0][0] if named else None
    seen = [(instant, _offset(zone, instant)) for zone, instant in named]
    for name in sorted(zoneinfo.available_timezones()):
        zone = zoneinfo.ZoneInfo(name)
        if all(_offset(zone, instant) == offset for instant, offset in seen):
            return zone
    offsets, counts = np.unique([offset for _, offset in seen], return_counts=True)
    return datetime.timezone(datetime.timedelta(seconds=float(offsets[counts.argmax()])))


def _offset(zone: datetime.tzinfo, instant: float) -> float:
    inside = min(max(instant, 0.0), 1e11)  # Some systems refuse earlier and later instants.
    offset = datetime.datetime.fromtimestamp(inside, zone).utcoffset()
    return offset.total_seconds() if offset else 0.0


def _offsets_of(zone: Zone) -> dict[str, Any]:
    """Return the instants at which a zone changes its offset, and the offsets around them."""
    if zone is None:
        return {}
    first, last = (round((year - 1970) * 365.25) * DAY for year in ZONE_YEARS)
    changes, shifts = [], [_offset(zone, first)]
    for high in range(first, last, ZONE_STEP):
        if _offset(zone, high) != shifts[-1]:
            low = high - ZONE_STEP
            while high - low > 1:
                middle = (low + high) // 2
                low, high = (middle, high) if _offset(zone, middle) == shifts[-1] else (low, middle)
            changes.append(high)
            shifts.append(_offset(zone, high))
    return {"changes": np.array(changes, np.float64), "shifts": np.array(shifts)}
