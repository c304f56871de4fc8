"""What encoding leaves out of a column: the words of its texts, and the zone of its dates."""

import datetime
import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from boostcore.data.encoding import NUMBER
from boostcore.data.readers.columns import CodedColumn, Column, read_column
from boostcore.data.readers.factors import Factor
from boostcore.data.readers.names import Name, canonical_names, find_columns, name_column
from boostcore.data.readers.tables import FEW_ROWS, Table, as_records, is_frame, open_table
from boostcore.data.schema import Schema, data_behind
from boostcore.data.text.parsing import parse_date, written_zone
from boostcore.data.text.spelling import MISSING_WORDS
from boostcore.engine.base.matrix import Matrix

Zone = datetime.tzinfo | None
ReadRows = Callable[[Sequence[int]], Sequence[Sequence[Any]]]


class Texts(NamedTuple):
    """A column's distinct texts, and each row's place among them, which is -1 if it is missing."""

    values: Sequence[str]
    places: NDArray[np.intp]

    def take(self, rows: NDArray[np.intp]) -> "Texts":
        """Return these rows, without the texts that only others have."""
        kept, places = np.unique(np.append(self.places[rows], -1), return_inverse=True)
        return Texts([self.values[it] for it in kept[1:].tolist()], places[:-1] - 1)


class RawColumns:
    """The columns of a table that a schema has encoded, by the schema's numbers."""

    def __init__(self, schema: Schema, X: Any) -> None:
        if (data := data_behind(X)) is not None and (X := data.source.table) is None:
            raise ValueError(
                "this model reads the words or time zones of a table, which a Dataset of batches "
                "does not keep. Pass each batch itself."
            )
        if schema.names and (records := as_records(X)) is not None:
            table = _by_names(records, schema.names)
        else:
            table = open_table(X, exact=True, with_index=schema.names is not None)
            table = table if table.rows is None else table._replace(rows=_remembering(table.rows))
        self.table, self._names = table, schema.names or table.names
        self._schema, self._positions = schema, schema.positions_in(table)
        self._texts: dict[int, Texts] = {}

    @classmethod
    def with_matrix(cls, schema: Schema, X: Any) -> tuple["RawColumns", Matrix]:
        """Return a table's columns and its encoded cells. A frame is opened only once."""
        if not is_frame(X):
            matrix = schema.encode(X)  # first, since it finds the faults of a table
            return cls(schema, X), matrix
        columns = cls(schema, X)
        return columns, schema.encode_opened(columns.table)

    def subject(self, column: int) -> str:
        """Return what a message calls this column."""
        return name_column(self._names, column)

    def read(self, column: int) -> Column:
        """Return a column as its feature's `encode` takes it."""
        by_value = self._schema.features.get(column, NUMBER).reads_values
        cells = self.table.cells(self._positions[column], by_value)
        return read_column(cells, self.subject(column), self._schema.missing, by_value, mixed=True)

    def texts(self, column: int) -> Texts:
        """Return a column as text, even where a file's reader has made numbers of its cells."""
        if column not in self._texts:
            few = self._few_cells(column, str)
            self._texts[column] = self._read_texts(column) if few is None else _few_texts(few)
        return self._texts[column]

    def zones(self, column: int, rows: NDArray[np.intp]) -> list[Zone]:
        """Return the zone of the date in each of these rows, or None where it names none.

        If only some of the column's dates name a zone, all are in UTC, as encoding reads the rest.
        """
        position, first = self._positions[column], int(rows[0])
        if (zone := self.table.zone(position, first)) is not None:
            return [zone] * len(rows)
        if self.has_offset(column, first) and self.lacks_zone(column, first):
            return [datetime.UTC] * len(rows)
        cells = self.table.cells(position, False)
        found = cells.fetch(cells.slots[rows]) if isinstance(cells, Factor) else None
        return [_zone_of(it) for it in found or [cells[row] for row in rows.tolist()]]

    def has_offset(self, column: int, row: int) -> bool:
        """Tell whether any date names a zone other than UTC. ``row`` is one that holds a date."""
        zones = filter(None, map(_zone_of, self._dates(column, row)))
        return any(zone.utcoffset(None) != datetime.timedelta() for zone in zones)

    def lacks_zone(self, column: int, row: int) -> bool:
        """Tell whether any date names no zone. ``row`` is one that holds a date."""
        return any(_zone_of(it) is None and _is_date(it) for it in self._dates(column, row))

    def _dates(self, column: int, row: int) -> Iterable[Any]:
        """Return the distinct cells of a column of dates, or one if its type decides the zone."""
        if (few := self._few_cells(column, (str, datetime.date))) is not None:
            return few
        position = self._positions[column]
        if (zone := self.table.zone(position, row)) is not None:
            return [datetime.datetime(2000, 1, 1, tzinfo=zone)]
        cells = self.table.cells(position, False)
        if isinstance(cells, Factor):
            return cells.fetch(cells.occupied())
        if isinstance(cells, np.ndarray) and cells.dtype.kind == "M":
            return [cells[row]]
        return set(cells)

    def _few_cells(self, column: int, kinds: type | tuple[type, ...]) -> list[Any] | None:
        """Return the cells of a short column, if each is None or of these kinds."""
        if self.table.rows is None:
            return None
        cells = [cell for (cell,) in self.table.rows([self._positions[column]])]
        return cells if all(it is None or isinstance(it, kinds) for it in cells) else None

    def _read_texts(self, column: int) -> Texts:
        cells = self.table.cells(self._positions[column], True)
        coded = read_column(cells, self.subject(column), math.nan, as_levels=True, mixed=True)
        assert isinstance(coded, CodedColumn)
        values = list(map(str, coded.values))
        places = np.full(coded.factor.size + 1, -1)
        places[coded.slots] = [-1 if it in MISSING_WORDS else at for at, it in enumerate(values)]
        return Texts(values, places[coded.factor.slots])


def _remembering(read: ReadRows) -> ReadRows:
    """Return a reader of a few rows that converts no column twice. pandas converts all for each."""
    known: dict[int, tuple[Any, ...]] = {}

    def rows(positions: Sequence[int]) -> Sequence[Sequence[Any]]:
        if all(map(known.__contains__, positions)):
            return list(zip(*map(known.__getitem__, positions), strict=True))
        found = read(positions)
        known.update(zip(positions, zip(*found, strict=True), strict=True))
        return found

    return rows


def _by_names(records: Sequence[Mapping[Any, Any]], names: tuple[Name, ...]) -> Table:
    """Return a table of these keys alone. As in `Schema.encode`, a row may have any others."""

    def cell(record: Mapping[Any, Any], position: int) -> Any:
        if names[position] in record:
            return record[names[position]]
        return list(record.values())[find_columns(names, canonical_names(record))[position]]

    def rows(positions: Sequence[int]) -> list[list[Any]]:
        return [[cell(record, it) for it in positions] for record in records]

    return Table(
        len(records),
        len(names),
        names,
        lambda position, _: [cell(record, position) for record in records],
        rows=rows if len(records) <= FEW_ROWS else None,
    )


def _few_texts(cells: list[str | None]) -> Texts:
    numbers: dict[str, int] = {}
    places = [
        numbers.setdefault(str.__str__(it), len(numbers))
        if it and it.strip() and it not in MISSING_WORDS
        else -1
        for it in cells
    ]
    return Texts(list(numbers), np.array(places, np.intp))


def _zone_of(cell: Any) -> Zone:
    return written_zone(cell) if isinstance(cell, str) else getattr(cell, "tzinfo", None)


def _is_date(cell: Any) -> bool:
    if isinstance(cell, str):
        return parse_date(cell) is not None
    return isinstance(cell, datetime.date | np.datetime64) and bool(cell == cell)
