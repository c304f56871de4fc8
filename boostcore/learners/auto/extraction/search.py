"""The search for numbers to extract from a table's dates and texts."""

import numpy as np

from boostcore.data.raw_columns import RawColumns, Texts
from boostcore.data.schema import Schema
from boostcore.learners.auto.extraction.columns import Columns
from boostcore.learners.auto.extraction.dates import find_calendar
from boostcore.learners.auto.extraction.texts import Found, find_in_texts
from boostcore.learners.auto.folds import Fold
from boostcore.learners.auto.settings import AutoSettings
from boostcore.learners.auto.time_order import GLIMPSE, YEARS
from boostcore.model.extracted.extraction import Extraction


def extract(
    rows: Fold, schema: Schema, table: RawColumns, texts: dict[int, Texts], settings: AutoSettings
) -> tuple[Fold, Columns]:
    """Return the rows with the extracted numbers, and what they are. ``texts`` are the open ones.

    A column with a monotone constraint gives none, since those would not keep it.
    """
    found: list[Found] = []
    for column in _possible_dates(rows, schema) if settings.reads_dates else ():
        is_free = not (settings.monotone and settings.monotone[column])
        if is_free and (calendar := find_calendar(rows, column, schema, table)):
            found.append((calendar, calendar.extract(rows.column(column), None)))
    rows = rows.with_columns([line for _, cells in found for line in cells])
    if settings.reads_texts:
        in_texts = find_in_texts(rows, schema, texts, settings.unconstrained())
        rows = rows.with_columns([line for _, cells in in_texts for line in cells])
        found += in_texts
    return rows, Columns(schema, Extraction(tuple(it for it, _ in found)) if found else None)


def _possible_dates(rows: Fold, schema: Schema) -> list[int]:
    """Return the columns of dates, and those of numbers that are large enough to be dates."""
    dates = [at for at, it in schema.features.items() if it.kind == "date" and not it.levels]
    first = rows.matrix.take(np.arange(min(GLIMPSE, len(rows)))).to_dense()
    are_large = ~(first < YEARS[0] * 1e4).any(axis=0)
    return sorted(
        dates + [it for it in np.flatnonzero(are_large).tolist() if it not in schema.features]
    )
