"""The search for numbers to extract from a table's dates and texts."""

from dataclasses import replace

import numpy as np

from boostcore.common.types import Floats
from boostcore.data.numeric_dates import GLIMPSE, YEARS
from boostcore.data.raw_columns import RawColumns, Texts
from boostcore.data.schema import Schema
from boostcore.learners.auto.extraction.columns import Columns
from boostcore.learners.auto.extraction.dates import find_calendar
from boostcore.learners.auto.extraction.texts import Found, find_in_texts
from boostcore.learners.auto.folds import Fold
from boostcore.learners.auto.settings import AutoSettings
from boostcore.model.extracted.extraction import Extraction

MOST_CALENDARS = 12  # Each adds up to six columns, which would swamp a table of many dates.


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
    if len(found) > MOST_CALENDARS:
        signals = [max(_signal(line, rows) for line in cells) for _, cells in found]
        kept = np.argsort(np.negative(signals), kind="stable")[:MOST_CALENDARS]
        found = [found[it] for it in np.sort(kept)]
    rows = rows.with_columns([line for _, cells in found for line in cells])
    if settings.reads_texts:
        in_texts = find_in_texts(rows, schema, texts, settings.unconstrained())
        rows = rows.with_columns([line for _, cells in in_texts for line in cells])
        found += in_texts
        # New rows of such a column need none of its levels, so their lack is worth no warning.
        read = {it.column for it, _ in in_texts if it.reads_table}
        marked = {column: replace(schema.features[column], pruned=True) for column in read}
        schema = replace(schema, features={**schema.features, **marked})
    return rows, Columns(schema, Extraction(tuple(it for it, _ in found)) if found else None)


def _signal(part: Floats, rows: Fold) -> float:
    """Return by how many standard errors the targets differ more by a part than chance has it."""
    groups = np.unique(np.nan_to_num(part, nan=-1), return_inverse=True)[1]
    values = rows.targets.values - rows.targets.values.mean()
    values = values / (np.abs(values).max() or 1.0)
    between = (np.square(np.bincount(groups, values)) / np.bincount(groups)).sum()
    freedom = max(int(groups.max()), 1)
    return float((between / (np.square(values).mean() or 1.0) - freedom) / np.sqrt(2 * freedom))


def _possible_dates(rows: Fold, schema: Schema) -> list[int]:
    """Return the columns of dates, and those of numbers that are large enough to be dates."""
    dates = [at for at, it in schema.features.items() if it.kind == "date" and not it.levels]
    first = rows.matrix.take(np.arange(min(GLIMPSE, len(rows)))).to_dense()
    are_large = ~(first < YEARS[0] * 1e4).any(axis=0)
    return sorted(
        dates + [it for it in np.flatnonzero(are_large).tolist() if it not in schema.features]
    )
