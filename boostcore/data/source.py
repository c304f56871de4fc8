"""Where the features of training rows come from: memory, batches or a worker's partitions."""

import math
from abc import ABC, abstractmethod
from typing import Any

from numpy.typing import NDArray

from boostcore.common.types import Floats, Mask
from boostcore.data.row_sample import RowSample, sample_of
from boostcore.data.schema import Schema
from boostcore.data.snapshots import Snapshot
from boostcore.engine.base.matrix import Matrix
from boostcore.engine.base.sampling import sample_rows
from boostcore.engine.edges.bin_edges import find_edges
from boostcore.engine.grow.settings import ThresholdPlacement
from boostcore.engine.hist.blocks import BinnedBlocks
from boostcore.engine.runtime.cluster import Cluster


class Source(ABC):
    """The features of some rows, as a schema reads them."""

    schema: Schema
    n_rows: int
    matrix: Matrix  # All the values. A source that is not in memory makes a copy on first use.
    table: Any = None  # The user's own container, if there is one.
    snapshot: Snapshot | None = None  # It detects changes to a table that must outlast one fit.
    cluster: Cluster | None = None  # The machines that hold the table's other rows.

    def by_rows(self) -> Matrix:
        """Return all the values in the layout that prediction reads."""
        return self.matrix.by_rows()

    @abstractmethod
    def encode(self, schema: Schema) -> Matrix:
        """Return the rows as a model with this schema reads them."""

    @abstractmethod
    def with_schema(self, schema: Schema) -> "Source":
        """Return a source of the same rows that reads them by another schema."""

    @abstractmethod
    def bin(
        self, max_bin: int, placement: ThresholdPlacement, threads: int, weights: Floats | None
    ) -> BinnedBlocks:
        """Bin the rows at the quantiles of these weights."""

    @abstractmethod
    def contents(self) -> Any:
        """Return arrays or checksums that tell this table from any other."""

    def sample(self, used: Mask | None) -> RowSample:
        """Return a sample of the used rows, for a model's profile."""
        return sample_of(self.matrix, used)

    def draw_rows(self, share: float, key: int) -> Mask:
        """Return a mask that depends on the key and on each row's number in the whole table."""
        return sample_rows(self.n_rows, share, key)

    def set_aside(self, values: NDArray[Any]) -> NDArray[Any]:
        """Move read-only values of the rows to where the bins are kept, which may be a file."""
        return values


class MemorySource(Source):
    """A table in memory. Its numbers are read in place."""

    def __init__(
        self, table: Any, schema: Schema, matrix: Matrix, snapshot: Snapshot | None = None
    ) -> None:
        self.table, self.schema, self.matrix, self.snapshot = table, schema, matrix, snapshot
        self.n_rows = matrix.n_rows

    def encode(self, schema: Schema) -> Matrix:
        if schema is self.schema or schema == self.schema:
            if self.snapshot is not None:
                self.snapshot.check_matrix()
            return self.matrix
        check_missing_suits(self.schema, schema)
        if self.snapshot is not None:
            self.snapshot.check_table()
        return schema.encode(self.table)

    def with_schema(self, schema: Schema) -> Source:
        return MemorySource(self.table, schema, self.encode(schema), self.snapshot)

    def bin(
        self, max_bin: int, placement: ThresholdPlacement, threads: int, weights: Floats | None
    ) -> BinnedBlocks:
        columns, counts = self.matrix.by_columns(), self.schema.category_counts
        edges = find_edges(columns, weights, counts, max_bin, placement, threads)
        return BinnedBlocks(columns, *edges, counts, threads)

    def contents(self) -> Any:
        return self.matrix.source


def check_missing_suits(own: Schema, trained: Schema) -> None:
    """Refuse rows that have a marker for missing values which a model does not know."""
    if own.missing != trained.missing and not math.isnan(own.missing):
        raise ValueError(
            f"this Dataset has missing={own.missing}, but the training data has "
            f"missing={trained.missing}. A model reads every table alike, so give both the same."
        )
