"""pandas, polars and Arrow columns.

narwhals opens the frame and names the types. It has no call for a dictionary's codes, so text and
categories ask their own library for those and never become one Python string per row.
"""

import copy
import json
import pickle
from collections.abc import Sequence
from contextlib import suppress
from datetime import tzinfo
from functools import lru_cache
from itertools import chain
from typing import Any

import narwhals as nw
import numpy as np
from narwhals.dependencies import is_pandas_dataframe, is_polars_dataframe, is_pyarrow_table
from narwhals.exceptions import DuplicateError as DuplicateError

from boostcore.data.readers import arrow_columns
from boostcore.data.readers.arrays import to_floats
from boostcore.data.readers.bulk import factorize_pandas
from boostcore.data.readers.columns import Cells
from boostcore.data.readers.factors import Factor
from boostcore.data.readers.sparse import to_canonical

_ZERO = frozenset({0})  # This is a set because `pd.NA == 0` is neither true nor false.
_RAW_CELLS = frozenset({bytes, dict})
# What Arrow and Dask call an index that had no name.
_UNNAMED_INDEX = frozenset({"__null_dask_index__", *(f"__index_level_{it}__" for it in range(64))})


def open_frame(native: Any) -> nw.DataFrame[Any]:
    """Wrap a data frame that is held in memory."""
    pyarrow = nw.dependencies.get_pyarrow()
    if pyarrow is not None and isinstance(native, pyarrow.RecordBatch):
        native = pyarrow.Table.from_batches([native])
    frame = nw.from_native(native)
    if not isinstance(frame, nw.DataFrame):
        raise TypeError(
            f"a lazy {type(native).__name__} holds no data yet; call collect() or compute() on it"
        )
    return frame


class Columns:
    """A frame that is wrapped only once a column is asked for. The last column is remembered."""

    def __init__(self, native: Any, labels: Sequence[Any]) -> None:
        self._native, self._labels = native, labels
        self._frame: nw.DataFrame[Any] | None = None
        self._last: tuple[int, nw.Series[Any]] | None = None

    def series(self, position: int) -> nw.Series[Any]:
        """Return the column at a position."""
        if self._frame is None:
            self._frame = open_frame(self._native)
        if self._last is None or self._last[0] != position:
            self._last = position, self._frame.get_column(self._labels[position])
        return self._last[1]


def in_memory(native: Any) -> Any:
    """Return a frame as `open_frame` would wrap it. Wrapping a wide one takes milliseconds."""
    is_usual = is_pandas_dataframe(native) or is_polars_dataframe(native)
    return native if is_usual or is_pyarrow_table(native) else open_frame(native).to_native()


def find_index(native: Any, labels: Sequence[Any]) -> list[str]:
    """Return those of a frame's labels under which Arrow or Parquet has kept a pandas index."""
    named = []
    if is_pyarrow_table(native):
        metadata = native.schema.metadata or {}
        named = _index_columns(metadata.get(b"pandas", b"{}"))
    if not named and _UNNAMED_INDEX.isdisjoint(labels):
        return []
    return [label for label in labels if label in _UNNAMED_INDEX or label in named]


@lru_cache(maxsize=8)
def _index_columns(metadata: bytes) -> list[Any]:
    return list(json.loads(metadata).get("index_columns", []))


def shallow_copy(native: Any) -> Any:
    """Return a frame that shares its numbers with this one, but not its list of columns."""
    if is_polars_dataframe(native):
        return native.clone()
    if not is_pandas_dataframe(native):
        return native  # Arrow's tables cannot be edited
    own = native.copy(deep=False)
    for position, dtype in enumerate(native.dtypes):
        # Before pandas 3, an edit to a cell shows through a shallow copy.
        if dtype.kind in "OU":
            own.isetitem(position, native.iloc[:, position].copy())
    return own


def deep_copy(native: Any) -> Any:
    """Return a frame or a series that shares no memory with this one."""
    if is_polars_dataframe(native) or nw.dependencies.is_polars_series(native):
        return pickle.loads(pickle.dumps(native))  # its copies share the memory of a NumPy source
    if is_pyarrow_table(native):
        return arrow_columns.copy_table(native)
    return copy.deepcopy(native)


def open_series(native: Any) -> nw.Series[Any] | None:
    """Wrap a series, or return None for anything else."""
    series = nw.from_native(native, series_only=True, pass_through=True)
    return series if isinstance(series, nw.Series) else None


def frame_rows(native: Any, positions: Sequence[int]) -> Sequence[Sequence[Any]]:
    """Return some columns as rows of Python values. Only pandas' times keep their nanoseconds."""
    # A library's own conversion is quick, but it fails on some of Arrow's types and leaves others
    # as bytes or dicts. Such a frame is read column by column, as a long one is.
    with suppress(NotImplementedError, ValueError):
        rows = _native_rows(native, positions)
        if _RAW_CELLS.isdisjoint(map(type, chain.from_iterable(rows))):
            return rows
    frame = open_frame(native)
    labels = frame.columns
    columns = (series_cells(frame.get_column(labels[it]), exact=True) for it in positions)
    cells = (it.to_objects() if isinstance(it, Factor) else it for it in columns)
    return list(zip(*cells, strict=True))


def _native_rows(native: Any, positions: Sequence[int]) -> Sequence[Sequence[Any]]:
    if is_pandas_dataframe(native):
        if native.shape[1] == 1:  # pandas would round a lone category column with gaps to floats
            native = native.astype(object)
        return native.to_numpy(dtype=object)[:, positions].tolist()
    if is_polars_dataframe(native):
        columns = [native.to_series(position).to_list() for position in positions]
    elif is_pyarrow_table(native):
        columns = [native.column(position).to_pylist() for position in positions]
    else:
        return open_frame(native)[:, list(positions)].rows()
    return list(zip(*columns, strict=True))


def sparse_block(native: Any) -> Any:
    """Return CSC for a pandas frame whose columns all leave out their zeros, or else None."""
    if not is_pandas_dataframe(native):
        return None
    sparse_type = nw.dependencies.get_pandas().SparseDtype
    if not all(
        isinstance(dtype, sparse_type) and dtype.kind in "biuf" and dtype.fill_value in _ZERO
        for dtype in native.dtypes
    ):
        return None

    from scipy import sparse

    # pandas' own `to_coo` would make objects of booleans that sit beside numbers.
    arrays = [column.array for _, column in native.items()]
    values = np.concatenate([to_floats(array.sp_values) for array in arrays])
    rows = np.concatenate([array.sp_index.to_int_index().indices for array in arrays])
    starts = np.cumsum([0, *(array.npoints for array in arrays)])
    return to_canonical(sparse.csc_array((values, rows, starts), shape=native.shape))


def is_category(series: nw.Series[Any]) -> bool:
    """Tell whether the user gave this column a categorical type."""
    return not _is_numpy_backed(series) and series.dtype in (nw.Categorical, nw.Enum)


def typed_zone(series: nw.Series[Any], row: int) -> tzinfo | None:
    """Return the zone of a column of timestamps, as the cell in this row has it."""
    if _is_numpy_backed(series) or not getattr(series.dtype, "time_zone", None):
        return None
    zone: tzinfo = series[row : row + 1].to_list()[0].tzinfo
    return zone


def pandas_categories(native: Any) -> list[int]:
    """Return the positions of the columns that have pandas' type "category"."""
    if not is_pandas_dataframe(native):
        return []
    return [at for at, dtype in enumerate(native.dtypes) if hasattr(dtype, "ordered")]


def series_cells(series: nw.Series[Any], exact: bool) -> Cells:
    """Return a column's cells. With `exact`, integers are never rounded to floats."""
    native = series.to_native()
    if _is_numpy_backed(series):
        return np.asarray(native)
    if series.implementation.is_pandas():
        pandas = nw.dependencies.get_pandas()
        if isinstance(native.dtype, pandas.SparseDtype):
            return np.asarray(native)
        if isinstance(native.dtype, pandas.ArrowDtype):
            series = nw.from_native(native.array.__arrow_array__(), series_only=True)
    if is_arrow := series.implementation.is_pyarrow():
        series = nw.from_native(arrow_columns.plain_layout(series.to_native()), series_only=True)

    dtype = series.dtype
    if dtype in (nw.String, nw.Categorical, nw.Enum):
        return _factorize(series)
    if dtype.is_decimal() or dtype in (nw.Int128, nw.UInt128):
        # Only the route through text rounds correctly, and so alike, in every library.
        return series.to_list() if exact else series.cast(nw.String).cast(nw.Float64).to_numpy()
    if dtype.is_integer() and exact and series.null_count():
        return series.to_list()
    if dtype == nw.Boolean and series.null_count():
        return series.cast(nw.Float32).to_numpy()
    if dtype.is_numeric() or dtype in (nw.Boolean, nw.Date, nw.Datetime, nw.Duration):
        return series.to_numpy()
    return arrow_columns.python_values(series.to_native()) if is_arrow else series.to_list()


def _is_numpy_backed(series: nw.Series[Any]) -> bool:
    return series.implementation.is_pandas() and isinstance(series.to_native().dtype, np.dtype)


def _factorize(series: nw.Series[Any]) -> Cells:
    if series.implementation.is_pandas():
        return factorize_pandas(series.to_native().array)
    if series.implementation.is_polars():
        return _factorize_polars(series.to_native())
    if series.implementation.is_pyarrow():
        return arrow_columns.factorize(series.to_native())
    return series.to_list()


def _factorize_polars(series: Any) -> Factor:
    polars = nw.dependencies.get_polars()
    values = series.unique().drop_nulls()
    if series.dtype == polars.String:
        dtype = polars.Enum(values)
        series, values = series.cast(dtype), values.cast(dtype)
    # Categoricals share one dictionary across the process, of which a column uses any part.
    value_of = dict(zip(values.to_physical().to_list(), values.to_list(), strict=True))
    slots = series.to_physical().cast(polars.Int32).fill_null(-1).to_numpy()
    size = max(value_of, default=-1) + 1
    return Factor(slots, size, lambda wanted: [value_of[slot] for slot in wanted.tolist()])
