"""Many columns of a data frame at once.

narwhals takes tens of microseconds to hand over a column and name its type, which on a short and
wide frame is far more than its cells take. So the commonest types are read here, by each library's
own calls and a whole type at a time. Any other column is left to `frames.series_cells`.
"""

from collections.abc import Callable, Hashable, Iterator, Sequence
from functools import partial
from typing import Any

import narwhals as nw
import numpy as np
from narwhals.dependencies import is_pandas_dataframe, is_polars_dataframe, is_pyarrow_table
from numpy.typing import NDArray

from boostcore.data.readers.columns import Group
from boostcore.data.readers.factors import Factor

COPIED_ROWS = 4096  # longer columns are taken one at a time, so that floats stay where they are
LISTED_ROWS = 64  # up to here, Python values are quicker to get than a dictionary and its codes
_TRANSPOSED_SHAPE = 8  # polars transposes so much wider a frame in less time than it exports it
_POLARS_INTEGERS = {f"{sign}Int{bits}" for sign in ("", "U") for bits in (8, 16, 32, 64)}
_POLARS_NUMBERS = {"Boolean", "Float32", "Float64", *_POLARS_INTEGERS}
_POLARS_TEXT = {"String", "Categorical", "Enum"}


def number_groups(native: Any, positions: Sequence[int], in_place: bool) -> Iterator[Group]:
    """Yield those of the columns that hold plain numbers, grouped by their type.

    With `in_place`, or if the frame is long, each column of floats is a group and is not copied.
    """
    if is_pandas_dataframe(native):
        yield from _pandas_numbers(native, positions, in_place)
    elif is_polars_dataframe(native):
        yield from _polars_numbers(native, positions, in_place)
    elif is_pyarrow_table(native):
        yield from _arrow_numbers(native, positions, in_place)


def level_cells(native: Any, positions: Sequence[int]) -> Iterator[tuple[int, list[Any] | Factor]]:
    """Yield the position and the cells of each column of text or categories that is quick to get.

    In a list, a null is None.
    """
    is_short = len(native) <= LISTED_ROWS
    if is_pandas_dataframe(native):
        for position, array in _pandas_arrays(native, positions):
            if hasattr(array, "categories"):
                yield position, factorize_pandas(array)
            elif is_short and array.dtype.name in ("str", "string"):
                yield position, array.to_numpy(object, na_value=None).tolist()
    elif is_polars_dataframe(native) and is_short:
        for position in positions:
            if type((series := native.to_series(position)).dtype).__name__ in _POLARS_TEXT:
                yield position, series.to_list()
    elif is_pyarrow_table(native) and is_short:
        types = nw.dependencies.get_pyarrow().types
        for position in positions:
            kind = (column := native.column(position)).type
            kind = kind.value_type if types.is_dictionary(kind) else kind
            if types.is_string(kind) or types.is_large_string(kind) or types.is_integer(kind):
                yield position, column.to_pylist()


def factorize_pandas(array: Any) -> Factor:
    """Factorize an extension array of pandas."""
    is_coded = hasattr(array, "categories")
    slots, values = (array.codes, array.categories.array) if is_coded else array.factorize()

    def fetch(wanted: NDArray[np.intp]) -> list[Any]:
        # Taking part of a small dictionary costs more than converting all of it.
        is_small = len(values) <= max(LISTED_ROWS, len(wanted))
        found = np.asarray(values if is_small else values.take(wanted), dtype=object)
        return list((found[wanted] if is_small else found).tolist())

    return Factor(slots, len(values), fetch)


def _by_key(positions: Sequence[int], keys: Sequence[Hashable]) -> dict[Any, list[int]]:
    """Group positions by their entries in `keys`."""
    if positions and keys.count(keys[0]) == len(keys):
        return {keys[0]: list(positions)}
    groups: dict[Any, list[int]] = {}
    for position in positions:
        groups.setdefault(keys[position], []).append(position)
    return groups


def _in_groups(
    positions: list[int],
    shape: tuple[int, int],
    is_apart: bool,
    read_one: Callable[[int], NDArray[Any]],
    read_many: Callable[[list[int] | None], NDArray[Any]],
) -> Iterator[Group]:
    """Read columns of one type. None asks `read_many` for the whole frame."""
    if is_apart or shape[0] > COPIED_ROWS or len(positions) == 1:
        for position in positions:
            yield [position], read_one(position)[None]
    else:
        yield positions, read_many(None if positions == list(range(shape[1])) else positions)


def _pandas_arrays(native: Any, positions: Sequence[int]) -> Iterator[tuple[int, Any]]:
    if 2 * len(positions) < native.shape[1]:
        labels = native.columns.tolist()
        return ((position, native[labels[position]].array) for position in positions)
    wanted = set(positions)
    return ((at, column.array) for at, (_, column) in enumerate(native.items()) if at in wanted)


def _pandas_numbers(native: Any, positions: Sequence[int], in_place: bool) -> Iterator[Group]:
    def read_one(position: int, **conversion: Any) -> NDArray[Any]:
        return np.asarray(native[native.columns[position]].to_numpy(**conversion))

    def read_many(chosen: list[int] | None, **conversion: Any) -> NDArray[Any]:
        part = native if chosen is None else native.take(chosen, axis=1)
        return np.asarray(part.to_numpy(**conversion).T)

    dtypes = native.dtypes.tolist()
    # NumPy has a class for each of its types. Those of pandas are slow to compare and to hash.
    for kind, group in _by_key(positions, list(map(type, dtypes))).items():
        if issubclass(kind, np.dtype):
            # A class covers both byte orders, and pandas cannot `take` columns of the foreign one.
            usual = [position for position in group if dtypes[position].isnative]
            if usual and dtypes[usual[0]].kind in "biuf":
                is_apart = in_place and dtypes[usual[0]].kind == "f"
                yield from _in_groups(usual, native.shape, is_apart, read_one, read_many)
        elif len(native) <= COPIED_ROWS and hasattr(dtypes[group[0]], "numpy_dtype"):
            # These numbers are kept beside a mask of nulls, or in Arrow.
            by_type: dict[np.dtype[Any], list[int]] = {}
            for position in group:
                by_type.setdefault(dtypes[position].numpy_dtype, []).append(position)
            for own, alike in by_type.items():
                if own.kind in "biuf":
                    floats: Any = {"dtype": np.promote_types(own, np.float32), "na_value": np.nan}
                    readers = partial(read_one, **floats), partial(read_many, **floats)
                    yield from _in_groups(alike, native.shape, False, *readers)


def _polars_numbers(native: Any, positions: Sequence[int], in_place: bool) -> Iterator[Group]:
    def read_one(position: int) -> NDArray[Any]:
        return np.asarray(native.to_series(position).to_numpy())

    def read_many(chosen: list[int] | None) -> NDArray[Any]:
        part = native if chosen is None else native[:, chosen]
        if part.width > _TRANSPOSED_SHAPE * (part.height + _TRANSPOSED_SHAPE):
            return np.asarray(part.transpose().to_numpy())  # NumPy gets one array a column
        return np.asarray(part.to_numpy().T)

    for kind, group in _by_key(positions, list(map(type, native.dtypes))).items():
        if kind.__name__ in _POLARS_NUMBERS:
            is_apart = in_place and kind.is_float()
            groups = _in_groups(group, native.shape, is_apart, read_one, read_many)
            yield from map(_without_objects, groups)


def _arrow_numbers(native: Any, positions: Sequence[int], in_place: bool) -> Iterator[Group]:
    def read_one(position: int) -> NDArray[Any]:
        return np.asarray(native.column(position).to_numpy())

    def read_many(chosen: list[int] | None) -> NDArray[Any]:
        part = (
            (native if chosen is None else native.select(chosen)).combine_chunks().to_batches()[0]
        )
        kind = part.schema.field(0).type
        # Tensors came with Arrow 16, and spare Python an object for each column.
        if hasattr(part, "to_tensor") and kind not in (pyarrow.bool_(), pyarrow.float16()):
            return np.asarray(part.to_tensor(null_to_nan=True, row_major=False).to_numpy().T)
        joined = pyarrow.concat_arrays(part.columns)
        return np.asarray(joined.to_numpy(zero_copy_only=False)).reshape(part.num_columns, -1)

    pyarrow, types = nw.dependencies.get_pyarrow(), native.schema.types
    tests = pyarrow.types.is_integer, pyarrow.types.is_floating, pyarrow.types.is_boolean
    for group in _by_key(positions, [it.id for it in types]).values():
        if any(test(types[group[0]]) for test in tests):
            is_apart = in_place and pyarrow.types.is_floating(types[group[0]])
            groups = _in_groups(group, native.shape, is_apart, read_one, read_many)
            yield from map(_without_objects, groups)


def _without_objects(group: Group) -> Group:
    """Make floats of booleans, which come as objects if some are null."""
    positions, block = group
    return positions, block.astype(np.float32) if block.dtype == object else block
