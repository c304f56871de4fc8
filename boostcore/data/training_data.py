"""The rows that a learner trains on: their features, labels and weights, and the kept blocks."""

import math
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, TypeVar

from boostcore.common.limits import MAX_LEVELS
from boostcore.common.types import Floats, Mask
from boostcore.data.declarations import categorical_mask
from boostcore.data.readers.names import name_column
from boostcore.data.readers.tables import count_rows
from boostcore.data.row_sample import RowSample
from boostcore.data.schema import Schema
from boostcore.data.snapshots import Snapshot, copy_values
from boostcore.data.source import MemorySource, Source
from boostcore.data.targets.queries import Queries, read_queries
from boostcore.data.targets.row_order import warn_if_reordered
from boostcore.data.targets.tables import check_bounds, check_columns
from boostcore.data.targets.vectors import check_weights
from boostcore.engine.base.matrix import Matrix, private_copy
from boostcore.engine.hist.blocks import BinnedBlocks

# Enough to alternate between a few bin counts, while a search over many cannot fill the memory.
KEPT_BLOCKS = 3

Blocks = TypeVar("Blocks")


@dataclass(eq=False)
class TrainingData:
    """The record behind a `Dataset`, and the rows of an estimator's fit.

    Attributes
    ----------
    label
        As the user gave it, since only the objective can tell numbers from classes.
    weights, used_rows : ndarray or None
        Each row's weight, and whether it is above 0. None stands for 1, or True, in every row.
    base_margin, bounds : ndarray or None
        Each row's offsets, and the interval in which its survival time lies.
    is_borrowed : bool
        Whether the labels, weights and offsets are still in the user's own memory.
    feature_types : sequence of str or None
        What the user declared, which a pickle of a `Dataset` needs to read the table again.
    edges_from : TrainingData or None
        The rows whose bin edges these share, under another library's rule for edges.
    """

    source: Source
    label: Any = None
    weights: Floats | None = None
    used_rows: Mask | None = None
    base_margin: Floats | None = None
    bounds: Floats | None = None
    queries: Queries | None = None
    is_borrowed: bool = False
    feature_types: Sequence[str] | None = None
    edges_from: "TrainingData | None" = None
    kept_blocks: dict[Hashable, Any] = field(default_factory=dict, init=False)

    @property
    def schema(self) -> Schema:
        return self.source.schema

    @property
    def matrix(self) -> Matrix:
        return self.source.matrix

    @property
    def n_rows(self) -> int:
        return self.source.n_rows

    @property
    def n_features(self) -> int:
        return self.source.schema.n_features

    def blocks(self, key: Hashable, build: Callable[[], Blocks]) -> Blocks:
        """Return the column blocks that are kept under this key, or build and keep them."""
        kept = self.kept_blocks
        blocks = kept[key] if key in kept else build()
        # Building may have kept something else, such as the edges of the bins.
        others = [item for item in self.kept_blocks.items() if item[0] != key]
        # The dict is replaced and never edited, so that fits on several threads may share it.
        self.kept_blocks = dict([*others, (key, blocks)][-KEPT_BLOCKS:])
        return blocks

    def sample(self) -> RowSample:
        """Return the rows for a model's profile."""
        return self.source.sample(self.used_rows)

    def with_schema(self, schema: Schema) -> "TrainingData":
        """Return the same rows, read by the schema of a model that is to go on training."""
        own = self.schema
        schema = schema.continued_on(own)
        if own.ambiguity is None and schema.to_state() == own.to_state():
            return self
        return replace(self, source=self.source.with_schema(schema))

    def detach(self, table: bool) -> None:
        """Copy the values that their owner could change in place; with `table`, the features too.

        Features that are read in parts need no copy, since each pass checks them.
        """
        if self.is_borrowed:
            self.label, self.weights, self.base_margin = (
                copy_values(it, self.n_rows) for it in (self.label, self.weights, self.base_margin)
            )
            self.is_borrowed = False
        source = self.source
        if table and isinstance(source, MemorySource):
            given, source.matrix = source.matrix, private_copy(source.matrix)
            if source.matrix is not given:
                kept = self.kept_blocks.items()  # Blocks other than bins point into the old matrix.
                self.kept_blocks = {key: it for key, it in kept if isinstance(it, BinnedBlocks)}


def read_training_data(
    X: Any,
    label: Any = None,
    *,
    weight: Any = None,
    base_margin: Any = None,
    qid: Any = None,
    group: Any = None,
    bounds: tuple[Any, Any] = (None, None),
    missing: float | None = math.nan,
    feature_types: Sequence[str] | None = None,
    enable_categorical: bool = True,
    categorical: Iterable[Any] | None = None,
    most_levels: int = MAX_LEVELS,
    reads_words: bool = False,
    is_guarded: bool = False,
    threads: int = 1,
) -> TrainingData:
    """Read a table in memory. The arguments are those of `Dataset` and of `Schema.infer`.

    With `is_guarded`, the labels are copied and a checksum watches the table, since the user may
    change them before training. An estimator's fit uses its rows at once, and skips that cost.
    """
    weights = used_rows = queries = None
    if weight is not None or qid is not None or group is not None:
        n_rows = count_rows(X)
        queries = read_queries(qid, group, n_rows)
        weights = queries.row_weights(weight) if queries else check_weights(weight, n_rows)
    if weights is not None and not weights.all():
        used_rows = weights > 0
    read = partial(
        Schema.infer,
        missing=missing,
        categorical=categorical_mask(feature_types) if categorical is None else categorical,
        used_rows=used_rows,
        most_levels=most_levels,
        defers=True,  # An ambiguous column is an error only if these rows are trained on.
        reads_words=reads_words,
        threads=threads,
    )
    if is_guarded:
        snapshot = Snapshot(X, read)
        source = MemorySource(snapshot.table, snapshot.schema, snapshot.matrix, snapshot)
    else:
        source = MemorySource(X, *read(X))
    warn_if_reordered(X, y=label, sample_weight=weight, base_margin=base_margin, qid=qid)
    check_categories(source.schema, feature_types, enable_categorical)
    data = TrainingData(source, label, weights, used_rows, queries=queries, is_borrowed=True)
    if base_margin is not None:
        data.base_margin = check_columns(base_margin, data.n_rows, "base_margin")
    if any(it is not None for it in bounds):
        data.bounds = check_bounds(*bounds, data.n_rows)
    if is_guarded:
        data.detach(table=False)
    return data


def check_categories(schema: Schema, feature_types: Any, enable_categorical: bool) -> None:
    """Refuse categorical columns where the user has said that there are none."""
    if feature_types is not None and len(feature_types) != schema.n_features:
        raise ValueError(
            f"feature_types has {len(feature_types)} entries, but X has {schema.n_features} columns"
        )
    if feature_types is None and enable_categorical:
        return
    for position in schema.category_counts.nonzero()[0].tolist():
        column = name_column(schema.names, position)
        if not enable_categorical:
            raise ValueError(f"{column} is categorical, but enable_categorical is False")
        if feature_types[position] != "c":
            raise ValueError(
                f"{column} holds categories, but feature_types calls it "
                f"{feature_types[position]!r}. Call it 'c', or convert it to numbers."
            )
