"""Graph steps that append a model's extracted numbers to the encoded table."""

from collections.abc import Callable

import numpy as np

from boostcore.data.schema import Schema
from boostcore.interop.onnx.graph import Graph, Numbers, Tensor
from boostcore.model.display import feature_label
from boostcore.model.extracted import calendars
from boostcore.model.extracted.extraction import Extraction
from boostcore.model.extracted.texts import LevelAmount

DAY, ERA_DAYS, MARCH_2000 = 86_400, 146_097, 11_017  # as in `calendar_parts.pyx`


def append_extracted(graph: Graph, table: Tensor, extracted: Extraction, schema: Schema) -> Tensor:
    """Return the table as `Extraction.encode` would, or raise ValueError if it reads free text."""
    parts = [table]
    for extractor in extracted.extractors:
        cells = graph.columns(table, [extractor.column])
        if isinstance(extractor, calendars.Calendar):
            found = _calendar_parts(graph, Numbers(graph, cells), extractor)
            parts += [found[part]().tensor for part in extractor.parts.tolist()]
        elif isinstance(extractor, LevelAmount):
            codes = graph.cast(graph.replace_nan(cells, len(extractor.levels)), np.int64)
            parts.append(graph.apply("Gather", graph.constant(extractor.by_code), codes))
        else:
            name = extractor.labels(feature_label(schema, extractor.column))[0]
            raise ValueError(
                f"ONNX cannot express what this model reads from free text, such as {name!r}. Use "
                "save, or train with text_features=False."
            )
    return graph.apply("Concat", *parts, axis=1)


def _calendar_parts(
    graph: Graph, cells: Numbers, calendar: calendars.Calendar
) -> dict[int, Callable[[], Numbers]]:
    """Return what makes each part, so that the graph holds only those that are used."""
    seconds = (
        _seconds_of_digits(cells) if calendar.unit == calendars.DIGITS else cells / calendar.unit
    )
    if len(calendar.changes):
        is_past = graph.apply("GreaterOrEqual", seconds.tensor, graph.constant(calendar.changes))
        steps = graph.constant(np.diff(calendar.shifts)[:, None])
        seconds += Numbers(graph, graph.apply("MatMul", graph.cast(is_past, np.float64), steps))
    seconds = (seconds + calendar.shifts[0]).missing_unless_within(-1e15, 1e15)
    days = seconds // DAY
    minutes, of_era = (seconds - days * DAY) // 60, (days - MARCH_2000) % ERA_DAYS
    year = (of_era - of_era // 1460 + of_era // 36_524 - of_era // 146_096) // 365
    since_march = of_era - (year * 365 + year // 4 - year // 100)
    month = (since_march * 5 + 2) // 153
    return {
        calendars.HOUR: lambda: minutes // 60,
        calendars.MINUTE_OF_DAY: lambda: minutes,
        calendars.WEEKDAY: lambda: (of_era + 2) % 7,
        calendars.DAY_OF_MONTH: lambda: since_march - (month * 153 + 2) // 5 + 1,
        calendars.MONTH: lambda: (month + 2) % 12 + 1,
        calendars.DAY_OF_YEAR: lambda: (since_march + 60) % 366 + 1,
        calendars.DAYS_SINCE_1970: lambda: days,
    }


def _seconds_of_digits(cells: Numbers) -> Numbers:
    padded = (cells // 1).missing_unless_within(1e7 - 1, 1e14)
    for _ in range(3):  # Two zeros stand for each part of the time that is left out.
        is_short = (padded * -1 + (1e14 + 1e12 - 1)) // 1e14
        padded *= is_short * 99 + 1
    digits = (padded // 1e6).missing_unless_within(1e7 - 1, 1e8)
    seconds = padded // 10_000 % 100 * 3600 + padded // 100 % 100 * 60 + padded % 100
    month = (digits // 100 % 100).missing_unless_within(0, 13)
    # A year that starts in March has its leap day last.
    year = digits // 10_000 - (month * -1 + 102) // 100
    day = (digits % 100).missing_unless_within(0, 32) + ((month + 9) % 12 * 153 + 2) // 5 - 1
    days = year * 365 + year // 4 - year // 100 + year // 400 + day
    return (days + (MARCH_2000 - 5 * ERA_DAYS)) * DAY + seconds
