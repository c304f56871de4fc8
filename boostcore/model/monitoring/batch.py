"""A user's batch as the model reads it, with what reading alone can tell of its faults."""

from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from boostcore.data.encoding import NUMBER
from boostcore.data.raw_columns import RawColumns, Texts
from boostcore.data.readers.columns import CodedColumn
from boostcore.data.readers.sparse import is_sparse
from boostcore.data.readers.values import Value
from boostcore.data.schema import data_behind
from boostcore.data.text.spelling import MISSING_WORDS
from boostcore.engine.base.matrix import Matrix
from boostcore.model.ensemble import Ensemble
from boostcore.model.extracted.calendars import Calendar
from boostcore.model.monitoring.rows import text_columns

EXAMPLES = 3


@dataclass
class Batch:
    """Encoded rows. The other attributes are keyed by column.

    Attributes
    ----------
    unseen : dict
        The number of rows whose value is no level, and the most common of those values.
    faults : dict
        Why ``predict`` would refuse a column. Its cells are missing here.
    """

    matrix: Matrix
    texts: dict[int, Texts] = field(default_factory=dict)
    unseen: dict[int, tuple[int, list[Value]]] = field(default_factory=dict)
    faults: dict[int, str] = field(default_factory=dict)


def read_batch(model: Ensemble, X: Any) -> Batch:
    """Read a table. One that lacks a column, or is no table, is refused as ``predict`` does."""
    schema, reads_texts = model.schema, bool(text_columns(model))
    if is_sparse(X) or data_behind(X) is not None:
        texts = model.extracted.texts(schema, X) if model.extracted else {}
        return Batch(schema.encode(X), texts)
    if schema.is_plain and not reads_texts:
        with suppress(ValueError):  # The way below finds the column that is at fault.
            return Batch(schema.encode(X))
    table = RawColumns(schema, X)
    batch, columns = Batch(Matrix(np.zeros((1, 1)))), []
    for column in range(schema.n_features):
        try:
            columns.append(_read_column(model, table, column, batch))
        except (TypeError, ValueError) as error:
            batch.faults[column] = str(error)
            columns.append(np.full(table.table.n_rows, np.nan))
    batch.matrix = Matrix(columns)
    return batch


def _read_column(model: Ensemble, table: RawColumns, column: int, batch: Batch) -> NDArray[Any]:
    feature = model.schema.features.get(column, NUMBER)
    if column in text_columns(model):
        batch.texts[column] = table.texts(column)
    if feature.kind == "empty":
        return np.full(table.table.n_rows, np.nan, np.float32)
    read = table.read(column)
    cells = feature.encode(read, table.subject(column), model.schema.missing)
    for extractor in model.extracted.extractors if model.extracted else ():
        if isinstance(extractor, Calendar) and extractor.column == column:
            extractor.extract(cells, table)  # It refuses dates whose zone is in doubt.
    if feature.levels and isinstance(read, CodedColumn):
        counts = read.counts(np.isnan(cells))
        counts[[at for at, it in enumerate(read.values) if it in MISSING_WORDS]] = 0
        common = np.argsort(-counts, kind="stable")[:EXAMPLES]
        batch.unseen[column] = int(counts.sum()), [read.values[it] for it in common if counts[it]]
    return cells
