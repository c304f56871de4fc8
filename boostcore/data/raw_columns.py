"""What encoding leaves out of a column: the words of its texts, and the zone of its dates."""

import datetime
import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from boostcore.data.readers.columns import CodedColumn, read_column
from boostcore.data.readers.factors import Factor
from boostcore.data.readers.names import find_columns, name_column
from boostcore.data.readers.tables import open_table
from boostcore.data.schema import Schema, data_behind
from boostcore.data.text.parsing import written_zone
from boostcore.data.text.spelling import MISSING_WORDS

Zone = datetime.tzinfo | None


class Texts(NamedTuple):
    """A column's distinct texts, and each row's place among them, which is -1 if it is missing."""

    values: Sequence[str]
    places: NDArray[np.intp]


class RawColumns:
    """The columns of a table that a schema has encoded, by the schema's numbers."""

    def __init__(self, schema: Schema, X: Any) -> None:
        if (data := data_behind(X)) is not None and (
            X := getattr(data.source, "table", None)
        ) is None:
            raise ValueError(
                "this model reads the words or time zones of a table, which a Dataset of batches "
                "does not keep. Pass each batch itself."
            )
        self._table = table = open_table(X, exact=True, with_index=schema.names is not None)
        self._names = schema.names or table.names
        self._positions: Sequence[int] = range(table.n_columns)
        if schema.names and table.names and schema.names != table.names:
            self._positions = find_columns(schema.names, table.names)
        self._texts: dict[int, Texts] = {}

    def subject(self, column: int) -> str:
        """Return what a message calls this column."""
        return name_column(self._names, column)

    def texts(self, column: int) -> Texts:
        """Return a column as text, even where a file's reader has made numbers of its cells."""
        if column not in self._texts:
            cells = self._table.cells(self._positions[column], True)
            coded = read_column(cells, self.subject(column), math.nan, as_levels=True, mixed=True)
            assert isinstance(coded, CodedColumn)
            values = list(map(str, coded.values))
            places = np.full(coded.factor.size + 1, -1)
            places[coded.slots] = [
                -1 if it in MISSING_WORDS else at for at, it in enumerate(values)
            ]
            self._texts[column] = Texts(values, places[coded.factor.slots])
        return self._texts[column]

    def zones(self, column: int, rows: NDArray[np.intp]) -> list[Zone]:
        """Return the zone of the date in each of these rows, or None where it names none."""
        position = self._positions[column]
        if (zone := self._table.zone(position, int(rows[0]))) is not None:
            return [zone] * len(rows)
        cells = self._table.cells(position, False)
        found = cells.fetch(cells.slots[rows]) if isinstance(cells, Factor) else None
        return [_zone_of(it) for it in found or [cells[row] for row in rows.tolist()]]


def _zone_of(cell: Any) -> Zone:
    return written_zone(cell) if isinstance(cell, str) else getattr(cell, "tzinfo", None)
