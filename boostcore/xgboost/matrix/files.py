"""The files that a DMatrix reads: LIBSVM, CSV, and what `DMatrix.save_binary` writes."""

import math
import os
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl

import numpy as np

from boostcore.common.files import write_atomically
from boostcore.common.limits import MAX_FEATURES
from boostcore.data.readers.sparse import to_canonical
from boostcore.data.schema import Schema
from boostcore.model import container
from boostcore.xgboost.matrix.rows import FLOAT_FIELDS, Rows
from boostcore.xgboost.matrix.text import read_csv, read_libsvm

XGBOOST_MAGIC = b"\x01\xab\xff\xff"  # how XGBoost's own binary files begin
FIELDS = {"dmatrix", "names", "types"}


def read_file(address: str | os.PathLike[str], missing: float) -> Rows:
    """Read a path, which may end in a query such as ``?format=csv&label_column=0``."""
    text = os.path.expanduser(os.fspath(address))
    path, _, query = (
        (text, "", "") if os.path.exists(text) else text.partition("#")[0].partition("?")
    )
    options, data = dict(parse_qsl(query)), Path(path).read_bytes()
    try:
        if data.startswith(container.MAGIC):
            return _read_binary(data)
        if data.startswith(XGBOOST_MAGIC):
            raise ValueError("it has XGBoost's own binary format. Make the DMatrix from its data.")
        if options.get("format") == "libsvm":
            return _read_libsvm(data, int(options.get("indexing_mode", 0)), missing)
        if options.get("format") == "csv":
            return _read_csv(data, options, missing)
        raise ValueError("a text file needs ?format=libsvm or ?format=csv after its name")
    except (ValueError, KeyError, IndexError, OverflowError, TypeError) as error:
        raise ValueError(f"cannot load {path!r}: {error}") from None


def write_binary(rows: Rows, path: str | os.PathLike[str]) -> None:
    """Write the encoded features with their schema, and the values of the rows."""
    schema, matrix = rows.source.schema, rows.source.matrix
    arrays: dict[str, Any] = dict(rows.values)
    if matrix.is_sparse and not isinstance(matrix.source, list):
        stored = matrix.by_rows().source
        values = np.where(stored.data == rows.missing, np.nan, stored.data).astype(np.float64)
        arrays |= {"indptr": stored.indptr.astype(np.int64), "stored": values}
        arrays["indices"] = stored.indices.astype(np.int32)
    else:
        arrays["cells"] = matrix.to_dense()
    if rows.queries is not None:
        arrays["qid"] = rows.queries.numbers
    fields = {"dmatrix": schema.to_state(), "names": rows.names, "types": rows.types}
    write_atomically(container.pack(fields, arrays), Path(path).expanduser())


def _read_binary(data: bytes) -> Rows:
    fields, arrays = container.unpack(data)
    container.check_keys("the header", fields, FIELDS)
    schema = Schema.from_state(fields["dmatrix"])
    if "cells" in arrays:
        table = _decoded(arrays["cells"], schema)
    else:
        table = _sparse(arrays["stored"], arrays["indices"], arrays["indptr"], schema.n_features)
    rows = Rows(table, math.nan)
    rows.set_names(fields["names"])
    rows.set_types(fields["types"])
    for field in FLOAT_FIELDS:
        rows.set_values(field, arrays.get(field))
    rows.set_queries(arrays.get("qid"), None)
    return rows


def _decoded(cells: Any, schema: Schema) -> Any:
    """Return the cells with levels in place of their codes, which other tables may not share."""
    table = cells.astype(object if schema.category_counts.any() else np.float64)
    for position in np.flatnonzero(schema.category_counts).tolist():
        levels = np.array([*schema.levels(position), None], object)
        table[:, position] = levels[np.nan_to_num(cells[:, position], nan=-1).astype(np.intp)]
    return table


def _sparse(values: Any, indices: Any, starts: Any, n_columns: int) -> Any:
    from scipy import sparse

    if not 0 <= n_columns <= MAX_FEATURES:
        raise ValueError(f"it has more than {MAX_FEATURES:,} columns")
    parts = np.array(values, np.float64), np.array(indices, np.int64), np.array(starts, np.int64)
    return to_canonical(sparse.csr_matrix(parts, (len(starts) - 1, n_columns)))


def _read_libsvm(data: bytes, indexing_mode: int, missing: float) -> Rows:
    labels, weights, queries, starts, indices, values = read_libsvm(data)
    # A negative mode asks whether the indices start from 1.
    shift = int(indexing_mode > 0 or (indexing_mode < 0 and len(indices) > 0 and indices.min() > 0))
    columns = indices - shift
    rows = Rows(_sparse(values, columns, starts, int(columns.max(initial=-1)) + 1), missing)
    rows.set_values("label", labels)
    rows.set_values("weight", None if (weights == 1).all() else weights)
    rows.set_queries(queries if len(queries) else None, None)
    return rows


def _read_csv(data: bytes, options: dict[str, str], missing: float) -> Rows:
    cells = read_csv(data, options.get("delimiter", ",").encode())
    given = {field: int(options.get(f"{field}_column", -1)) for field in ("label", "weight")}
    columns = {field: column for field, column in given.items() if column >= 0}
    rows = Rows(np.delete(cells, list(columns.values()), axis=1), missing)
    for field, column in columns.items():
        rows.set_values(field, cells[:, column])
    return rows
