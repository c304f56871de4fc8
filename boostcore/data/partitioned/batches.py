"""The source behind `Dataset.from_batches`, which reads a table in passes and never holds it."""

import math
import mmap
import os
import tempfile
from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from itertools import accumulate, pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from boostcore.common.limits import check_shape
from boostcore.common.messages import naming
from boostcore.common.types import Mask
from boostcore.data.declarations import categorical_mask
from boostcore.data.partitioned import parts
from boostcore.data.partitioned.schema_summary import SchemaSummary
from boostcore.data.partitioned.source import PartitionedSource
from boostcore.data.row_sample import RowSample, join_samples, rows_of_part, sampled_ranks
from boostcore.data.schema import Schema
from boostcore.data.targets.queries import read_queries
from boostcore.data.targets.row_order import warn_if_reordered
from boostcore.data.targets.tables import check_bounds
from boostcore.data.targets.vectors import check_weights
from boostcore.data.training_data import TrainingData, check_categories
from boostcore.engine.base.matrix import Matrix

KEYS = ("data", "label", "weight", "base_margin", "qid", "label_lower_bound", "label_upper_bound")
CHANGED = (
    "the batches differ from those of an earlier pass. They must come with the same rows in the "
    "same order each time, so do not shuffle them or change their files."
)


def read_batches(
    batches: Any,
    directory: str | os.PathLike[str] | None,
    missing: float | None,
    feature_types: Sequence[str] | None,
    enable_categorical: bool,
) -> TrainingData:
    """Read the batches once. The arguments are those of `Dataset.from_batches`."""
    if isinstance(batches, Iterator):
        raise TypeError(
            "batches is an iterator, which can be read only once. Pass the function that makes "
            "it, or a list."
        )
    if directory is not None and not os.path.isdir(directory):
        raise NotADirectoryError(f"directory is {os.fspath(directory)!r}, which is no folder")
    source = BatchSource(batches, None if directory is None else os.path.abspath(directory))
    values = source.open(missing, categorical_mask(feature_types))
    n_rows, weights = source.n_rows, values.get("weight")
    queries = read_queries(values.get("qid"), None, n_rows)
    weights = queries.row_weights(weights) if queries else check_weights(weights, n_rows)
    data = TrainingData(source, values.get("label"), weights, parts.used_rows(values))
    data.base_margin, data.queries = values.get("base_margin"), queries
    data.feature_types = feature_types
    lower, upper = values.get("label_lower_bound"), values.get("label_upper_bound")
    if lower is not None or upper is not None:
        data.bounds = check_bounds(lower, upper, n_rows)
    check_categories(source.schema, feature_types, enable_categorical)
    return data


class BatchSource(PartitionedSource):
    """The features of batches. Checksums prove that each pass over them gives the same rows."""

    def __init__(self, batches: Any, directory: str | None) -> None:
        self.batches, self.directory = batches, directory
        self._value_checksums: list[int] = []
        self._table_checksums: list[list[int]] = []
        self._feature_checksums: dict[tuple[Schema, int], int] = {}
        self._samples: dict[Schema, RowSample] = {}

    def open(self, missing: float | None, categorical: list[bool] | None) -> parts.Values:
        """Learn the schema in a first pass, and return the labels, weights and the like."""
        summary, values = self._summarise_schema(missing, categorical)
        if summary.uncounted():
            summary = self._count_values(summary, categorical)
        check_shape(self.spans[-1].stop, summary.n_columns)
        super().__init__(summary.schema(defers=True), self.spans, summary.n_used)
        return {name: self.set_aside(array) for name, array in values.items()}

    def _summarise_schema(
        self, missing: float | None, categorical: list[bool] | None
    ) -> tuple[SchemaSummary, parts.Values]:
        whole: SchemaSummary | None = None
        sizes: list[int] = []
        kept: list[parts.Values] = []
        for name, X, n_rows, values in self._read(is_first=True):
            with naming(name):
                names = None if whole is None else whole.names
                summary = SchemaSummary.of(X, missing, categorical, parts.used_rows(values), names)
                if whole is None:
                    whole = summary
                elif values.keys() == kept[0].keys():
                    whole.absorb(summary)
                else:
                    raise ValueError(f"it has {list(values)}, but the first has {list(kept[0])}")
            sizes.append(n_rows)
            # A view would keep its whole batch alive, and the source may reuse its buffers.
            kept.append({key: array.copy() for key, array in values.items()})
            self._value_checksums.append(parts.checksum(values))
            self._table_checksums.append(parts.fingerprint_of_table(X))
        if whole is None:
            raise ValueError("the batches have 0 rows, while a minimum of 1 is required")
        self.spans = [range(*ends) for ends in pairwise(accumulate(sizes, initial=0))]
        return whole, parts.join_values(kept)

    def _count_values(self, first: SchemaSummary, categorical: list[bool] | None) -> SchemaSummary:
        """Read the batches again, for the columns that are text in only some of them."""
        whole: SchemaSummary | None = None
        missing, names, counted = first.missing, first.names, first.uncounted()
        for name, X, _, values in self._read():
            with naming(name):
                used = parts.used_rows(values)
                summary = SchemaSummary.of(X, missing, categorical, used, names, counted)
                if whole is None:
                    whole = summary
                else:
                    whole.absorb(summary)
        if whole is None or whole.uncounted():
            raise ValueError(CHANGED)
        return whole

    def _read(self, is_first: bool = False) -> Iterator[tuple[str, Any, int, parts.Values]]:
        """Give the name, the features, the length and the other values of each batch with rows."""
        for number, batch in enumerate(self.batches() if callable(self.batches) else self.batches):
            with naming(name := f"batch {number}"):
                given = _as_arguments(batch)
                X = given["data"]
                n_rows = parts.count_rows(X)
                values = parts.read_values(given, n_rows)
            if is_first:
                warn_if_reordered(X, y=given.get("label"), sample_weight=given.get("weight"))
            if n_rows:
                yield name, X, n_rows, values

    def _matrices(self, schema: Schema) -> Iterator[Matrix]:
        # Every pass takes the sample along, which so costs no pass of its own.
        ranks, pieces, n_before = sampled_ranks(self.n_used, schema.n_features), [], 0
        expected = enumerate(zip(map(len, self.spans), self._value_checksums, strict=True))
        for name, X, n_rows, values in self._read():
            with naming(name):
                number, recorded = next(expected, (0, None))
                if recorded != (n_rows, parts.checksum(values)):
                    raise ValueError(CHANGED)
                is_new = (schema, number) not in self._feature_checksums
                if is_new and parts.fingerprint_of_table(X) != self._table_checksums[number]:
                    raise ValueError(CHANGED)
                matrix = schema.encode_part(X, used := parts.used_rows(values))
                checksum = parts.fingerprint(matrix)
                if self._feature_checksums.setdefault((schema, number), checksum) != checksum:
                    raise ValueError(CHANGED)
            if schema not in self._samples and len(
                rows := rows_of_part(ranks, n_rows, used, n_before)
            ):
                pieces.append(matrix.take(rows))
            n_before += n_rows if used is None else int(np.count_nonzero(used))
            yield matrix
        if next(expected, None) is not None:
            raise ValueError(CHANGED)
        if schema not in self._samples:
            self._samples[schema] = join_samples(pieces, self.n_used)

    def sample(self, used: Mask | None) -> RowSample:
        if self.schema not in self._samples:
            deque(self._matrices(self.schema), maxlen=0)
        return self._samples[self.schema]

    def set_aside(self, values: NDArray[Any]) -> NDArray[Any]:
        if self.directory is None or values.dtype.hasobject or not values.nbytes:
            return values
        mapped = self._zeros(values.shape, values.dtype)
        mapped[...] = values
        return mapped

    def _zeros(self, shape: Any, dtype: Any, for_bins: bool = False) -> NDArray[Any]:
        if for_bins and self.directory is None:
            return np.zeros(shape, dtype)
        size = math.prod(np.atleast_1d(shape).tolist()) * np.dtype(dtype).itemsize
        with tempfile.TemporaryFile(dir=self.directory) as file:
            # Claiming the space now makes a full disk an error, and not a crash on a later write.
            if hasattr(os, "posix_fallocate"):
                os.posix_fallocate(file.fileno(), 0, size)
            else:
                file.truncate(size)
            return np.ndarray(shape, dtype, mmap.mmap(file.fileno(), size))


def _as_arguments(batch: Any) -> Mapping[str, Any]:
    if isinstance(batch, tuple) and len(batch) in (2, 3):
        return dict(zip(KEYS, batch, strict=False))
    if isinstance(batch, Mapping) and "data" in batch and batch.keys() <= set(KEYS):
        return batch
    raise TypeError(
        f"it is a {type(batch).__name__}; give (X, y), (X, y, weight), or a dict with 'data' and "
        f"any of {', '.join(map(repr, KEYS[1:]))}"
    )
