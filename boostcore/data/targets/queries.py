"""The queries of a ranking problem: which rows compete with each other."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from boostcore.common.types import Floats
from boostcore.data.readers.arrays import to_array
from boostcore.data.targets.vectors import check_weights, finite_numbers, number_labels, open_vector


@dataclass(frozen=True)
class Queries:
    """A partition of the rows into queries, whose rows need not be next to each other."""

    numbers: NDArray[np.int32]  # Each row's query, from 0 in ascending order of the identifiers.
    rows: NDArray[np.int64]  # The rows, query after query, and in their own order within each.
    starts: NDArray[np.int64]  # Where each query begins in `rows`, and last where they all end.

    @classmethod
    def of(cls, numbers: NDArray[np.int32]) -> "Queries":
        """Gather the rows by their queries' numbers, of which none may be skipped."""
        starts = np.append(0, np.cumsum(np.bincount(numbers), dtype=np.int64))
        return cls(numbers, np.argsort(numbers, kind="stable").astype(np.int64), starts)

    def __len__(self) -> int:
        return len(self.starts) - 1

    def firsts(self, values: NDArray[Any]) -> NDArray[Any]:
        """Return the value of each query's first row."""
        return values[self.rows[self.starts[:-1]]]

    def row_weights(self, weights: Any) -> Floats | None:
        """Check weights given by query or by row, and return one for each row."""
        n_rows = len(self.rows)
        if len(self) != n_rows and to_array(weights, name="sample_weight").shape == (len(self),):
            by_query = check_weights(weights, len(self))
            assert by_query is not None
            return by_query[self.numbers]
        by_row = check_weights(weights, n_rows)
        if by_row is not None and (varies := by_row != self.firsts(by_row)[self.numbers]).any():
            raise ValueError(
                f"sample_weight varies within the query of row {varies.argmax()}. Ranking weighs "
                f"whole queries: give {len(self)} weights, equal to the number of query groups, or "
                "the same one to all rows of a query."
            )
        return by_row


@dataclass(frozen=True)
class QueryTable:
    """A table with its queries, both as the user gave them."""

    table: Any
    qid: Any = None
    group: Any = None

    @classmethod
    def of(cls, X: Any) -> "QueryTable":
        """Take any table, with or without queries."""
        return X if isinstance(X, cls) else cls(X)


def one_query(n_rows: int) -> Queries:
    """Return a single query that has all the rows."""
    return Queries.of(np.zeros(n_rows, np.int32))


def number_identifiers(identifiers: Any, n_rows: int, name: str) -> NDArray[np.int32]:
    """Return the rank of each row's identifier among the distinct ones."""
    return number_labels(identifiers, n_rows, name)[1]


def read_queries(qid: Any, group: Any, n_rows: int) -> Queries | None:
    """Read each row's query identifier, or else the sizes of consecutive queries."""
    if qid is not None and group is not None:
        raise ValueError("qid and group both say which rows form a query; give only one")
    if qid is not None:
        return Queries.of(number_identifiers(qid, n_rows, "qid"))
    if group is None:
        return None
    cells = open_vector(group, to_array(group, name="group").size, "group")[0]
    sizes = finite_numbers(cells, "group")
    if (wrong := (sizes < 1) | (sizes % 1 != 0)).any():
        raise ValueError(
            f"group holds {sizes[wrong.argmax()]:g}, but it lists how many rows each query has. "
            "For each row's query, use qid."
        )
    if sizes.sum() != n_rows:
        raise ValueError(f"the sizes in group sum to {sizes.sum():.0f}, but X has {n_rows} rows")
    return Queries.of(np.arange(len(sizes), dtype=np.int32).repeat(sizes.astype(np.intp)))
