"""All that a model extracts from a table. Each number becomes a column after the table's own."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

from boostcore.common.lazy import cached_property
from boostcore.common.messages import show
from boostcore.data.encoding import NUMBER
from boostcore.data.raw_columns import RawColumns, Texts
from boostcore.data.readers.tables import FEW_ROWS
from boostcore.data.schema import Schema
from boostcore.engine.base.matrix import Matrix
from boostcore.model.container import MAYBE_NEWER, Arrays
from boostcore.model.display import feature_label
from boostcore.model.extracted.base import Extractor
from boostcore.model.extracted.calendars import Calendar
from boostcore.model.extracted.texts import Amount, Length, LevelAmount, TextExtractor, WordScores

KINDS: dict[str, type[Extractor]] = {
    it.kind: it for it in (Calendar, Amount, LevelAmount, Length, WordScores)
}


@dataclass(frozen=True, eq=False)
class Extraction:
    """One or more extractors, in the order of their numbers."""

    extractors: tuple[Extractor, ...]

    def __len__(self) -> int:
        return len(self.owners)

    @cached_property
    def owners(self) -> list[int]:
        """The column of the table that each number comes from."""
        return [it.column for it in self.extractors for _ in it.labels("")]

    def encode(self, schema: Schema, X: Any) -> Matrix:
        """Return a table as the schema encodes it, followed by the extracted numbers."""
        if self._reads_table:
            table, matrix = RawColumns.with_matrix(schema, X)
        else:
            table, matrix = None, schema.encode(X)
        cells = matrix.source
        if matrix.is_sparse or (type(cells) is not list and schema.missing == schema.missing):
            cells = matrix.to_dense()
        columns = cells if type(cells) is list else cells.T
        found = [it.extract(columns[it.column], table) for it in self.extractors]
        if type(cells) is not list and len(cells) <= FEW_ROWS:  # One copy beats a view of each.
            return Matrix(np.concatenate([columns, *found]).T)
        return Matrix([*columns, *chain.from_iterable(found)])

    @cached_property
    def text_columns(self) -> list[int]:
        """The columns whose text is read, of which the encoded cells show little."""
        own = (it for it in self.extractors if it.reads_table and isinstance(it, TextExtractor))
        return sorted({it.column for it in own})

    def texts(self, schema: Schema, X: Any) -> dict[int, Texts]:
        """Return the cells of the `text_columns`."""
        table = RawColumns(schema, X) if self.text_columns else None
        return {it: table.texts(it) for it in self.text_columns} if table else {}

    @cached_property
    def _reads_table(self) -> bool:
        return any(it.reads_table for it in self.extractors)

    def widen(self, schema: Schema) -> Schema:
        """Return a schema that names the extracted numbers too."""
        names = [feature_label(schema, column) for column in range(schema.n_features)]
        names += [label for it in self.extractors for label in it.labels(names[it.column])]
        return Schema(len(names), tuple(names), schema.features, schema.missing)

    def to_state(self) -> tuple[list[dict[str, Any]], list[Arrays]]:
        """Return the plain values and the arrays of each extractor."""
        states = [(it, *it.to_state()) for it in self.extractors]
        entries = [{"kind": it.kind, "column": it.column} | fields for it, fields, _ in states]
        return entries, [arrays for _, _, arrays in states]

    @classmethod
    def from_state(
        cls, schema: Schema, entries: Sequence[Any], arrays: Sequence[Arrays]
    ) -> "Extraction":
        """Rebuild it from untrusted data, or raise ValueError."""
        extractors = []
        for entry, own in zip(entries, arrays, strict=True):
            fields = dict(entry)
            kind, column = fields.pop("kind", None), fields.pop("column", None)
            if type(kind) is not str or kind not in KINDS:
                raise ValueError(f"it extracts {show(kind)} from a column{MAYBE_NEWER}")
            if type(column) is not int or not 0 <= column < schema.n_features:
                raise ValueError("it extracts numbers from an unknown column")
            feature = schema.features.get(column, NUMBER)
            extractors.append(KINDS[kind].from_state(column, feature, fields, own))
        return cls(tuple(extractors))


def columns_of(matrix: Matrix) -> list[NDArray[Any]]:
    """Return the columns of a matrix whose only missing value is NaN. They may be views of it."""
    source = matrix.source
    if isinstance(source, list):
        return source
    return list((source if isinstance(source, np.ndarray) else matrix.to_dense()).T)
