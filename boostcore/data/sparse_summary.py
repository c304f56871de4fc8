"""What a sparse training table held, which an export to XGBoost needs to know.

XGBoost has one direction at a split for both an absent cell and a missing value. An absent cell is
0 here, so the export must know which of the two each column had.
"""

from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from boostcore.common.types import Mask

CHUNK_ENTRIES = 1 << 20  # Reading in chunks keeps temporary arrays far smaller than the table.


@dataclass(frozen=True)
class SparseSummary:
    """Sets of column positions. The summaries of a table's parts merge in any order."""

    with_missing: frozenset[int] = frozenset()  # The columns that store a missing value.
    complete: frozenset[int] = frozenset()  # The columns that have no absent cell.

    @classmethod
    def of(cls, matrix: Any, missing: float, used_rows: Mask | None) -> "SparseSummary":
        """Summarise a whole table, given as canonical CSR or CSC."""
        chunks = (matrix.data[it] for it in _chunks(matrix))
        if not any(_is_missing(values, missing).any() for values in chunks):
            return cls()
        return cls.of_part(matrix, missing, used_rows).trimmed()

    @classmethod
    def of_part(cls, matrix: Any, missing: float, used_rows: Mask | None) -> "SparseSummary":
        """Summarise some of a table's rows, given as canonical CSR or CSC."""
        counts, has_missing = np.zeros(matrix.shape[1], np.int64), np.zeros(matrix.shape[1], bool)
        for chunk in _chunks(matrix):
            lines = np.searchsorted(matrix.indptr, np.arange(chunk.start, chunk.stop), "right") - 1
            rows, columns = lines, matrix.indices[chunk]
            if matrix.format == "csc":
                rows, columns = columns, rows
            used = slice(None) if used_rows is None else used_rows[rows]
            counts += np.bincount(columns[used], minlength=len(counts))
            has_missing[columns[used][_is_missing(matrix.data[chunk][used], missing)]] = True
        n_used = matrix.shape[0] if used_rows is None else np.count_nonzero(used_rows)
        return cls(_positions(has_missing), _positions(counts == n_used))

    def merged(self, other: "SparseSummary") -> "SparseSummary":
        """Return the summary of both parts."""
        return SparseSummary(self.with_missing | other.with_missing, self.complete & other.complete)

    def trimmed(self) -> "SparseSummary":
        """Return what a model keeps of a whole table, which concerns the columns `with_missing`."""
        return SparseSummary(self.with_missing, self.complete & self.with_missing)

    def to_state(self) -> dict[str, list[int]]:
        """Return this summary as plain JSON data."""
        return {"with_missing": sorted(self.with_missing), "complete": sorted(self.complete)}

    @classmethod
    def from_state(cls, state: Any, n_features: int) -> "SparseSummary":
        """Rebuild a summary from untrusted data, or raise ValueError."""
        if type(state) is not dict or state.keys() != {"with_missing", "complete"}:
            raise ValueError("invalid schema: bad summary of a sparse table")
        return cls(**{key: read_positions(state[key], n_features) for key in state})


def read_positions(listed: Any, n_features: int) -> frozenset[int]:
    """Return the columns in an untrusted list, which must ascend, or raise ValueError."""
    if not (
        type(listed) is list
        and all(type(position) is int for position in listed)
        and all(low < high for low, high in pairwise([-1, *listed, n_features]))
    ):
        raise ValueError("invalid schema: bad list of columns")
    return frozenset(listed)


def _chunks(matrix: Any) -> list[slice]:
    ends = [*range(0, matrix.nnz, CHUNK_ENTRIES), matrix.nnz]
    return [slice(start, stop) for start, stop in pairwise(ends)]


def _is_missing(values: NDArray[Any], missing: float) -> Mask:
    with np.errstate(over="ignore"):
        return np.isnan(values) | (values == values.dtype.type(missing))


def _positions(mask: Mask) -> frozenset[int]:
    return frozenset(np.flatnonzero(mask).tolist())
