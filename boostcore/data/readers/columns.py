"""One column of any library, reduced to numbers or to a dictionary of canonical values."""

from collections.abc import Iterable
from contextlib import suppress
from itertools import repeat
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from boostcore.common.messages import show
from boostcore.common.types import Mask
from boostcore.data.readers.arrays import to_floats
from boostcore.data.readers.factors import Factor, factorize_array, factorize_objects
from boostcore.data.readers.values import Kind, Value, read_cell, to_seconds

_PLAIN_NUMBERS = frozenset({float, int, bool, type(None), np.float64, np.float32, np.int64})
_CACHED_ROWS = 1 << 14  # Slots are counted in chunks that stay in the cache as integers of 64 bits.

# What a table hands over for a column.
Cells = NDArray[Any] | list[Any] | Factor
# The positions of some columns of numbers, and an array with a row for each. NaN is a null.
Group = tuple[list[int], NDArray[Any]]


class NumericColumn(NamedTuple):
    """Floats, with NaN for missing values."""

    kind: Kind
    values: NDArray[Any]

    @property
    def n_rows(self) -> int:
        return len(self.values)

    def floats(self) -> NDArray[Any]:
        """Return one float per row."""
        return self.values

    def is_empty(self, rows: Mask | None) -> bool:
        """Tell whether all rows, or all the masked ones, are missing."""
        if not np.isnan(self.values[0 if rows is None else rows.argmax()]):
            return False
        return bool(np.isnan(self.values if rows is None else self.values[rows]).all())

    def examples(self) -> list[Any]:
        """Return cells to quote in an error."""
        if self.kind != "number":
            return []
        return self.values[~np.isnan(self.values)][:1].tolist()


class CodedColumn(NamedTuple):
    """A factor, with the slots whose cells are present and the canonical value of each.

    A column that has other values beside its text is of the kind "text", and has ``kinds``.
    """

    kind: Kind
    factor: Factor
    slots: NDArray[np.intp]
    values: list[Value]
    kinds: list[Kind] | None = None

    @property
    def n_rows(self) -> int:
        return len(self.factor.slots)

    def typed_values(self) -> Iterable[tuple[Kind, Value]]:
        """Give each value with its kind."""
        return zip(self.kinds or repeat(self.kind), self.values, strict=False)

    def counts(self, rows: Mask | None = None) -> NDArray[np.intp]:
        """Return how many of all rows, or of the masked ones, hold each value."""
        slots = self.factor.slots if rows is None else self.factor.slots[rows]
        counts = np.zeros(self.factor.size + 1, np.intp)
        step = max(_CACHED_ROWS, 4 * len(counts))
        for start in range(0, len(slots), step):
            shifted = np.add(slots[start : start + step], 1, dtype=np.intp)  # a null's slot is -1
            counts += np.bincount(shifted, minlength=len(counts))
        return counts[self.slots + 1]

    def floats(self) -> NDArray[Any]:
        """Return one float per row. The column must not be text."""
        return self.factor.spread(self.slots, self.values, np.float64("nan"))

    def is_empty(self, rows: Mask | None) -> bool:
        """Tell whether all rows, or all the masked ones, are missing."""
        if rows is None:
            return not self.values
        return not np.isin(self.slots, self.factor.occupied(rows)).any()

    def examples(self) -> list[Any]:
        """Return cells to quote in an error."""
        return list(self.factor.fetch(self.slots))


Column = NumericColumn | CodedColumn


def read_column(
    cells: Cells, subject: str, missing: float, as_levels: bool = False, mixed: bool = False
) -> Column:
    """Read a column of at least one cell, which `subject` names in errors.

    With `as_levels`, even numbers give a `CodedColumn`, which keeps large integers exact. With
    `mixed`, other values may stand beside text, as when a CSV reader parsed a file in chunks.
    """
    if isinstance(cells, np.ndarray):
        if cells.dtype.kind in "Mm" and not as_levels:
            kind: Kind = "date" if cells.dtype.kind == "M" else "duration"
            return NumericColumn(kind, to_seconds(cells))
        if cells.dtype.kind in "biuf" and not as_levels:
            return _read_numbers(to_floats(cells), missing)
        if cells.dtype.kind == "f":
            cells = _read_numbers(to_floats(cells), missing).values
        cells = cells.tolist() if cells.dtype.kind == "O" else factorize_array(cells, subject)
    if isinstance(cells, list):
        if not as_levels and _PLAIN_NUMBERS.issuperset(map(type, cells)):
            with suppress(OverflowError):  # The path below raises an error that names the cell.
                return _read_numbers(np.array(cells, dtype=np.float64), missing)
        cells = factorize_objects(cells, subject)
    return _read_factor(cells, subject, missing, mixed)


def _read_numbers(values: NDArray[Any], missing: float) -> NumericColumn:
    return NumericColumn("number", without_marker(values, missing))


def without_marker(values: NDArray[Any], missing: float) -> NDArray[Any]:
    """Return floats with NaN in place of the number that marks a missing value."""
    if missing == missing:
        # The marker is compared in the column's precision, as the engine does for an array.
        with np.errstate(over="ignore"):
            marked = values == values.dtype.type(missing)
        if marked.any():
            values = np.where(marked, values.dtype.type("nan"), values)
    return values


def _read_factor(factor: Factor, subject: str, missing: float, mixed: bool) -> CodedColumn:
    occupied = factor.occupied()
    cells = factor.fetch(occupied)
    if set(map(type, cells)) == {str} and all(map(str.strip, cells)):
        return CodedColumn("text", factor, occupied, list(cells))  # already canonical
    first_of_kind: dict[Kind, Any] = {}
    slots, values, kinds = [], [], []
    for slot, cell in zip(occupied.tolist(), cells, strict=True):
        kind, value = read_cell(cell, subject)
        if value is None or (kind == "number" and value == missing):
            continue
        first_of_kind.setdefault(kind, cell)
        slots.append(slot)
        values.append(value)
        kinds.append(kind)
    if len(first_of_kind) > 1:
        if mixed and "text" in first_of_kind:
            return CodedColumn("text", factor, np.array(slots, dtype=np.intp), values, kinds)
        found = " and ".join(f"the {kind} {show(cell)}" for kind, cell in first_of_kind.items())
        raise ValueError(
            f"{subject} mixes {found}. Convert it to one type, with None or NaN for missing values."
        )
    kind = next(iter(first_of_kind), "empty")
    return CodedColumn(kind, factor, np.array(slots, dtype=np.intp), values)
