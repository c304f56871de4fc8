"""Every container that a user may pass as X, behind one interface."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import tzinfo
from functools import partial
from itertools import chain
from os import PathLike
from typing import Any, NamedTuple

from boostcore.common.limits import check_shape
from boostcore.data.readers.arrays import to_array
from boostcore.data.readers.columns import Cells, Group
from boostcore.data.readers.factors import Factor
from boostcore.data.readers.names import Name, canonical_names, list_names, match_names
from boostcore.data.readers.sparse import is_sparse, to_canonical

FEW_ROWS = 8  # up to here, reading cell by cell is quicker than building columns


class Table(NamedTuple):
    """A table whose shape is known to be within the limits.

    Attributes
    ----------
    cells : callable
        Gives the cells of the column at a position. Its second argument asks for exact integers.
    is_category : callable
        Tells whether the column at a position has a categorical type.
    block : ndarray, sparse matrix or None
        The whole table, if it is one block of real numbers.
    rows : callable or None
        Gives the columns at these positions as rows of Python values, if the table has few rows.
    pandas_categories : callable
        Gives the positions of the columns that have pandas' type "category", and reads no column.
    numbers : callable
        Gives those of the columns at these positions that hold plain numbers, in groups of one
        type. Its second argument asks that floats are never copied.
    levels : callable
        Gives the position and the cells of those that are quick to get as text or categories.
    zone : callable
        Gives the time zone that is part of a column's type, given a row that is not missing.
    keeps_nanoseconds : bool
        Whether the dates and durations that ``rows`` gives are as precise as the table's own.
    """

    n_rows: int
    n_columns: int
    names: tuple[Name, ...] | None
    cells: Callable[[int, bool], Cells]
    is_category: Callable[[int], bool] = lambda position: False
    block: Any = None
    rows: Callable[[Sequence[int]], Sequence[Sequence[Any]]] | None = None
    pandas_categories: Callable[[], list[int]] = list
    numbers: Callable[[Sequence[int], bool], Iterable[Group]] = lambda positions, in_place: ()
    levels: Callable[[Sequence[int]], Iterable[tuple[int, list[Any] | Factor]]] = lambda _: ()
    zone: Callable[[int, int], tzinfo | None] = lambda position, row: None
    keeps_nanoseconds: bool = False


def open_table(X: Any, exact: bool, with_index: bool = False) -> Table:
    """Open any supported container as a `Table`.

    With `exact`, integers in lists are not rounded to floats. An index that Arrow kept is no
    column, unless `with_index` keeps it for a caller that picks its columns by name.
    """
    if is_frame(X):
        return _open_frame(X, with_index)
    if is_sparse(X):
        return _open_sparse(X)
    if (records := as_records(X) or _labelled_rows(X)) is not None:
        return _open_records(records)
    return _open_array(X, exact)


def is_frame(data: object) -> bool:
    """Tell whether this is a data frame, without importing any library."""
    return hasattr(type(data), "columns")


def labels_of(frame: Any) -> list[Any]:
    """Return the labels of a data frame's columns."""
    labels = frame.schema.names if hasattr(type(frame), "column_names") else frame.columns
    return list(labels.tolist() if hasattr(labels, "tolist") else labels)  # pandas iterates slowly


def frame_shape(frame: Any) -> tuple[int, ...]:
    """Return a data frame's shape, without an index that Arrow kept."""
    from boostcore.data.readers import frames

    labels = labels_of(native := frames.in_memory(frame))
    return len(native), len(labels) - len(frames.find_index(native, labels))


def count_rows(X: Any) -> int:
    """Return a table's number of rows, once its shape is known to be within the limits."""
    # Opening a sparse matrix would check every index.
    return _check_dimensions(X, X.shape)[0] if is_sparse(X) else open_table(X, False).n_rows


def as_records(X: Any) -> Sequence[Mapping[Any, Any]] | None:
    """Return the rows of a dict or a list of dicts, and None for anything else."""
    if type(X) is dict or (isinstance(X, Mapping) and not is_sparse(X)):  # SciPy's DOK is a dict
        if X and _is_column(next(iter(X.values()))) and all(map(_is_column, X.values())):
            raise TypeError(
                "X is a dict of columns, but a dict is read as one row. Pass a list of dicts, or "
                "a data frame such as pandas.DataFrame(X)."
            )
        return (X,)
    if not (isinstance(X, list | tuple) and X and isinstance(X[0], Mapping)):
        return None
    for number, row in enumerate(X):
        if not isinstance(row, Mapping):
            raise TypeError(f"X is a list of dicts, but row {number} is a {type(row).__name__}")
    return X


def _is_column(value: object) -> bool:
    return hasattr(value, "__len__") and not isinstance(value, str | bytes | Mapping)


def _labelled_rows(X: Any) -> list[dict[Any, Any]] | None:
    """Return a list of named tuples or pandas Series as dicts, and None for anything else."""
    if not (isinstance(X, list | tuple) and X and all(map(_has_labels, X))):
        return None
    labels = (canonical_names(getattr(row, "_fields", row.index)) for row in X)
    return [dict(zip(names, row, strict=True)) for names, row in zip(labels, X, strict=True)]


def _has_labels(row: Any) -> bool:
    if isinstance(row, tuple):
        # A name that is no identifier has been replaced by an underscore and its position.
        return hasattr(row, "_fields") and not any(name[0] == "_" for name in row._fields)
    return hasattr(row, "iloc") and row.ndim == 1


def _open_frame(X: Any, with_index: bool) -> Table:
    from boostcore.data.readers import bulk, frames

    try:
        native = frames.in_memory(X)
    except frames.DuplicateError:
        canonical_names(labels_of(X))
        raise
    names = canonical_names(labels := labels_of(native))
    if not with_index and (index := frames.find_index(native, labels)):
        native = frames.open_frame(native).drop(index).to_native()
        names = canonical_names(labels := labels_of(native))
    n_rows = len(native)
    check_shape(n_rows, len(labels))
    series = frames.Columns(native, labels).series
    return Table(
        n_rows,
        len(labels),
        names,
        lambda position, exact: frames.series_cells(series(position), exact),
        lambda position: frames.is_category(series(position)),
        frames.sparse_block(native) if n_rows > FEW_ROWS else None,
        partial(frames.frame_rows, native) if n_rows <= FEW_ROWS else None,
        partial(frames.pandas_categories, native),
        partial(bulk.number_groups, native),
        partial(bulk.level_cells, native),
        lambda position, row: frames.typed_zone(series(position), row),
        frames.is_pandas_dataframe(native),
    )


def _open_records(records: Sequence[Mapping[Any, Any]]) -> Table:
    check_shape(len(records), len(records[0]) or max(map(len, records)))
    keys = list(dict.fromkeys(chain.from_iterable(records)))
    if len(keys) > len(records[0]):
        records = [_respell(row, records[0]) for row in records]
        keys = list(dict.fromkeys(chain.from_iterable(records)))
    for number, row in enumerate(records):
        if len(row) < len(keys):
            absent = list_names([key for key in keys if key not in row])
            raise ValueError(f"row {number} of X lacks {absent}. Use None for an unknown value.")
    return Table(
        len(records),
        len(keys),
        canonical_names(keys),
        lambda position, exact: [row[keys[position]] for row in records],
    )


def _respell(row: Mapping[Any, Any], first: Mapping[Any, Any]) -> Mapping[Any, Any]:
    """Return a row under the first row's keys, where its own match them."""
    if row.keys() == first.keys():
        return row
    positions = match_names(canonical_names(first), canonical_names(row))
    key_at = dict(zip(positions, first, strict=True))
    return {key_at.get(position, key): row[key] for position, key in enumerate(row)}


def _open_sparse(X: Any) -> Table:
    def refuse(position: int, exact: bool) -> Cells:
        raise ValueError(
            "a sparse X can hold only plain numbers, not categories, dates or durations; pass a "
            "data frame or X.toarray()"
        )

    n_rows, n_columns = _check_dimensions(X, X.shape)
    return Table(n_rows, n_columns, None, refuse, block=to_canonical(X))


def _open_array(X: Any, exact: bool) -> Table:
    array = to_array(X, exact)
    if array.dtype.kind == "c":
        raise ValueError("Complex data not supported: X is an array of complex numbers")
    if (fields := array.dtype.names) and array.ndim == 1:
        check_shape(len(array), len(fields))
        if nested := [name for name in fields if array[name].ndim > 1]:
            raise TypeError(
                f"column {nested[0]!r} holds an array in each cell. Make a column of each part."
            )
        return Table(len(array), len(fields), fields, lambda position, _: array[fields[position]])
    n_rows, n_columns = _check_dimensions(X, array.shape)
    block = array if array.dtype.kind in "biuf" else None
    return Table(n_rows, n_columns, None, lambda position, _: array[:, position], block=block)


def _check_dimensions(X: Any, shape: tuple[int, ...]) -> tuple[int, int]:
    if not shape:
        hint = ". Read a file into a data frame first." if isinstance(X, str | PathLike) else ""
        raise ValueError(
            f"Expected a 2D array, a sparse matrix or a data frame as X, got {type(X).__name__}"
            + hint
        )
    if shape == (0,):
        raise ValueError("X has 0 sample(s) while a minimum of 1 is required.")
    if len(shape) == 1 and hasattr(X, "to_frame"):
        raise ValueError(
            "Expected a 2D table as X, got a Series. Reshape your data: X.to_frame() for a single "
            "feature, or [X] for a single row."
        )
    if len(shape) != 2:
        raise ValueError(
            f"Expected a 2D table as X, got shape {shape}. Reshape your data to rows by features: "
            "X.reshape(-1, 1) for a single feature, or X.reshape(1, -1) for a single row."
        )
    check_shape(*shape)
    return shape[0], shape[1]
