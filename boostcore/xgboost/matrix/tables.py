"""The features of a DMatrix, which are read by position and with XGBoost's missing values."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from boostcore.data.declarations import categorical_mask
from boostcore.data.readers.arrays import to_array
from boostcore.data.readers.sparse import is_sparse, to_canonical
from boostcore.data.readers.tables import frame_shape, is_frame, labels_of, open_table
from boostcore.data.schema import Schema
from boostcore.data.source import MemorySource, Source
from boostcore.engine.base.matrix import Matrix


def as_table(data: Any) -> Any:
    """Return a series as a frame of one column and a lazy frame collected; else ``data`` itself."""
    if hasattr(type(data), "to_frame"):
        return data.to_frame()
    return (
        data.collect()
        if hasattr(type(data), "collect_schema") and hasattr(data, "collect")
        else data
    )


def own_table(data: Any) -> Any:
    """Return a copy of a table, as an array, a frame or a compressed sparse matrix."""
    if hasattr(data, "__cuda_array_interface__"):
        raise TypeError("the data is on a GPU, but boostcore runs on the CPU. Copy it to the host.")
    if is_frame(data := as_table(data)):
        from boostcore.data.readers import frames

        return frames.deep_copy(data)
    if is_sparse(data):
        return to_canonical(data).copy()
    array = to_array(data)
    if array.ndim == 0:
        raise TypeError(f"Not supported type for data: {type(data)}")
    if array.ndim != 2:
        raise ValueError("Please reshape the input data into 2-dimensional matrix.")
    return array.copy("K")


def shape_of(table: Any) -> tuple[int, int]:
    """Return the numbers of rows and columns. There may be no rows."""
    n_rows, n_columns = frame_shape(table) if is_frame(table) else table.shape
    return int(n_rows), int(n_columns)


def names_of(table: Any) -> list[str] | None:
    """Return a frame's column names as text."""
    if not is_frame(table):
        return None
    from boostcore.data.readers import frames

    labels = labels_of(native := frames.in_memory(table))
    n_columns = len(labels) - len(frames.find_index(native, labels))
    if set(map(type, labels)) != {str}:
        labels = [" ".join(map(str, it)) if isinstance(it, tuple) else str(it) for it in labels]
    return labels[:n_columns]  # Arrow keeps an index in its last columns.


def types_of(table: Any) -> list[str | None] | None:
    """Return XGBoost's type of each column of a frame, or None for one whose values must tell."""
    if not is_frame(table):
        return None
    if hasattr(table, "iloc"):
        return list(map(_pandas_type, table.dtypes.tolist()))
    from boostcore.data.readers import frames

    kinds = list(frames.open_frame(table).schema.values())[: shape_of(table)[1]]
    named = {"Boolean": "i", "Categorical": "c", "Enum": "c"}
    return [
        "int" if it.is_integer() else "float" if it.is_float() else named.get(type(it).__name__)
        for it in kinds
    ]


def _pandas_type(dtype: Any) -> str | None:
    if hasattr(dtype, "ordered"):  # NumPy takes microseconds to spell a type's name
        return "c"
    return {"f": "float", "i": "int", "u": "int", "b": "i"}.get(dtype.kind)


def types_by_schema(schema: Schema, known: Sequence[str | None] | None = None) -> list[str]:
    """Return each column's type: "c" if it has levels, and otherwise what is known or "float"."""
    kinds = zip(schema.category_counts.tolist(), known or [None] * schema.n_features, strict=True)
    return ["c" if count else kind or "float" for count, kind in kinds]


def take_rows(table: Any, rows: NDArray[np.intp]) -> Any:
    """Return a copy of the rows with these numbers."""
    if not is_frame(table):
        return (table.tocsr() if is_sparse(table) else table)[rows]
    if hasattr(table, "iloc"):
        return table.iloc[rows]
    from boostcore.data.readers import frames

    return frames.open_frame(table)[rows].to_native()


def by_position(schema: Schema, missing: float) -> Schema:
    """Return a schema that reads columns by position, with a table's own missing number."""
    return replace(schema, names=None, missing=schema.missing if math.isnan(missing) else missing)


def check_names(expected: Sequence[str] | None, given: Sequence[str] | None) -> None:
    """Refuse a table whose columns are not those of a model, in that order."""
    if expected is None or list(expected) == given:
        return
    if given is None:
        raise ValueError(
            "data did not contain feature names, but the following fields are expected: "
            + ", ".join(expected)
        )
    lines = [f"feature_names mismatch: {list(expected)} {list(given)}"]
    wanted, present = set(expected), set(given)
    if absent := [name for name in expected if name not in present]:
        lines.append(f"expected {', '.join(absent)} in input data")
    if extra := [name for name in given if name not in wanted]:
        lines.append(f"training data did not have the following fields: {', '.join(extra)}")
    raise ValueError("\n".join(lines))


class TableSource(MemorySource):
    """A DMatrix's own table.

    Its missing number belongs to the table and not to a model, so the schema does not hold it.
    """

    def __init__(self, table: Any, missing: float, schema: Schema, matrix: Matrix) -> None:
        super().__init__(table, schema, matrix)
        self._missing = missing

    @classmethod
    def infer(
        cls, table: Any, missing: float, names: Sequence[str] | None, types: Sequence[str] | None
    ) -> "TableSource":
        """Learn what the columns hold."""
        categorical = categorical_mask(types)
        if is_sparse(table) and categorical is None:
            schema = Schema(open_table(table, False).n_columns, None, {}, missing)
            matrix = Matrix(table, missing, absent_is_missing=True)
        else:
            dense = Matrix(table, absent_is_missing=True).to_dense() if is_sparse(table) else table
            schema, matrix = Schema.infer(
                dense, missing=missing, categorical=categorical, defers=True
            )
        reading: dict[str, Any] = {"missing": math.nan, "absent_is_missing": True, "sparse": None}
        schema = replace(schema, names=None if names is None else tuple(names), **reading)
        return cls(table, missing, schema, matrix)

    def encode(self, schema: Schema) -> Matrix:
        if schema is self.schema:
            return self.matrix
        if schema.names is not None and self.schema.names is not None:
            check_names([str(name) for name in schema.names], [*map(str, self.schema.names)])
        return encode_table(self.table, by_position(schema, self._missing))

    def with_schema(self, schema: Schema) -> Source:
        matrix = encode_table(self.table, by_position(schema, self._missing))
        return TableSource(self.table, self._missing, schema, matrix)


def encode_table(table: Any, schema: Schema) -> Matrix:
    """Return a table as a schema without names reads it."""
    n_rows, n_columns = shape_of(table)
    if n_columns < schema.n_features and is_sparse(table):
        # A file in LIBSVM's format does not say how many columns follow the last that it uses.
        rows = table.tocsr()
        table = type(rows)((rows.data, rows.indices, rows.indptr), (n_rows, schema.n_features))
    elif n_columns != schema.n_features:
        raise ValueError(
            "Number of columns does not match number of features in booster: the data has "
            f"{n_columns}, and the booster has {schema.n_features}."
        )
    return schema.encode(table)
