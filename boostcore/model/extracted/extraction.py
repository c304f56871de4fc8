"""All that a model extracts from a table. Each number becomes a column after the table's own."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from boostcore.common.lazy import cached_property
from boostcore.common.messages import show
from boostcore.data.encoding import NUMBER
from boostcore.data.raw_columns import RawColumns
from boostcore.data.schema import Schema
from boostcore.engine.base.matrix import Matrix
from boostcore.model.container import MAYBE_NEWER, Arrays
from boostcore.model.display import feature_label
from boostcore.model.extracted.base import Extractor
from boostcore.model.extracted.calendars import Calendar
from boostcore.model.extracted.texts import Amount, Length, LevelAmount, WordScores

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
        matrix = schema.encode(X)
        table = RawColumns(schema, X) if self._reads_table else None
        columns = columns_of(matrix)
        found = [line for it in self.extractors for line in it.extract(columns[it.column], table)]
        return Matrix([*columns, *found])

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
    """Return the columns of any matrix, with NaN for missing values. They may be views of it."""
    source = matrix.source
    if isinstance(source, list):
        return source
    return list((source if isinstance(source, np.ndarray) else matrix.to_dense()).T)
