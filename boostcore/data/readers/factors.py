"""Columns as small integers that point into a dictionary of values."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from boostcore.common.types import Mask
from boostcore.data.readers.to_float32 import LONG_ARRAY, to_float32
from boostcore.data.readers.values import unsupported_cell

WIDE_TEXT = 256  # An array of text with more bytes in each cell is read as Python objects.
_SAMPLE_SIZE = 2048
_DENSE_RANGE = 2**16
_SCATTER_COST = 64  # A vector scan compares about so many bytes in the time of one indexed store.


class Factor(NamedTuple):
    """One slot number per row, or -1 for a null.

    A dictionary may hold far more than the rows use (a slice of a large table keeps the whole
    table's), so `fetch` turns only the requested slots into Python objects.
    """

    slots: NDArray[Any]
    size: int
    fetch: Callable[[NDArray[np.intp]], Sequence[Any]]

    def occupied(self, rows: Mask | None = None) -> NDArray[np.intp]:
        """Return the slots that some row points to, of all rows or the masked ones."""
        slots = self.slots if rows is None else self.slots[rows]
        seen = np.zeros(self.size + 1, dtype=bool)
        # A sample finds most of a small dictionary, and a few vector scans find the rest.
        seen[_sample(slots)] = True
        unseen = np.flatnonzero(~seen[:-1])
        if len(unseen) * slots.itemsize <= _SCATTER_COST:
            seen[unseen] = [slot in slots for slot in unseen.tolist()]
        else:
            for start in range(0, len(slots), LONG_ARRAY):  # NumPy is slow with narrow indices.
                seen[slots[start : start + LONG_ARRAY].astype(np.intp, copy=False)] = True
        return np.flatnonzero(seen[:-1])

    def spread(
        self, slots: NDArray[np.intp], values: Any, default: Any, threads: int = 1
    ) -> NDArray[Any]:
        """Give each row its slot's value, or else `default`, whose type the result has."""
        table = np.full(self.size + 1, default)
        table[slots] = values
        is_long = len(self.slots) >= LONG_ARRAY and table.dtype == np.float32
        if is_long and (floats := to_float32(self.slots, threads, np.roll(table, 1))) is not None:
            return floats
        if not np.array_equal(table[:-1], np.arange(self.size)):
            return table.take(self.slots)
        # A sorted dictionary that is used in full, as pandas makes them, needs no look-up.
        result = self.slots.astype(table.dtype)
        result[self.slots < 0] = default
        return result

    def to_objects(self) -> NDArray[np.object_]:
        """Return each row's value, with None for a null."""
        occupied, table = self.occupied(), np.full(self.size + 1, None)
        table[occupied] = as_objects(self.fetch(occupied))
        return table[self.slots]


def as_objects(cells: Any) -> NDArray[np.object_]:
    """Return a 1-D array of the cells as they are, which `np.array` would unpack or convert."""
    return np.fromiter(cells, object, len(cells))


def factorize_objects(cells: list[Any], subject: str) -> Factor:
    """Factorize Python objects by equality."""
    try:
        distinct = list(dict.fromkeys(cells))
    except TypeError:
        nested = next((cell for cell in cells if type(cell).__hash__ is None), cells[0])
        raise unsupported_cell(nested, subject) from None
    slot_of = {cell: slot for slot, cell in enumerate(distinct)}
    slots = np.fromiter(map(slot_of.__getitem__, cells), dtype=np.intp, count=len(cells))
    return Factor(slots, len(distinct), lambda wanted: [distinct[slot] for slot in wanted.tolist()])


def factorize_array(array: NDArray[Any], subject: str) -> Factor:
    """Factorize a 1-D array without sorting its rows."""
    # Copies of fixed-width text would be as wide in every row as in the longest.
    if array.dtype.kind in "OT" or (array.dtype.kind in "SU" and array.itemsize > WIDE_TEXT):
        return factorize_objects(array.tolist(), subject)
    if array.dtype.kind in "biuf" and (factor := _factorize_small_integers(array)):
        return factor
    distinct = np.unique(_sample(array))
    slots = np.searchsorted(distinct, array)
    overlooked = array[distinct.take(slots, mode="clip") != array]
    if len(overlooked):
        distinct = np.union1d(distinct, overlooked)
        slots = np.searchsorted(distinct, array)
    return Factor(slots, len(distinct), lambda wanted: list(distinct[wanted]))


def _factorize_small_integers(array: NDArray[Any]) -> Factor | None:
    """Use the values themselves as slots, if they are whole and close together."""
    low, high = float(array.min()), float(array.max())
    if not (high - low < _DENSE_RANGE and abs(low) < 2**31):
        return None
    slots = array.astype(np.intp)
    if array.dtype.kind == "f" and not np.array_equal(slots, array):
        return None
    slots -= int(low)
    return Factor(
        slots, int(high - low) + 1, lambda wanted: list((wanted + int(low)).astype(array.dtype))
    )


def _sample(array: NDArray[Any]) -> NDArray[Any]:
    return array[:: len(array) // _SAMPLE_SIZE + 1]
