"""Features that are read one part at a time, and yet get the bins of the whole table."""

import copy
from abc import abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from boostcore.common.lazy import cached_property
from boostcore.common.types import Floats, Mask
from boostcore.data.partitioned.parts import checksum_of_matrix
from boostcore.data.schema import Schema
from boostcore.data.source import Source, check_missing_suits
from boostcore.engine.base.matrix import Matrix, stack_rows
from boostcore.engine.base.sampling import sample_rows
from boostcore.engine.edges import bin_edges
from boostcore.engine.edges.edge_sample import Plan, alone, draw_rows, plan_sample
from boostcore.engine.edges.thin_columns import ThinSample
from boostcore.engine.grow.settings import ThresholdPlacement
from boostcore.engine.hist.blocks import BinnedBlocks


class EdgeSummary(NamedTuple):
    """One machine's distinct values, and the rows and weights that it sampled from each part."""

    distinct: bin_edges.Distinct
    samples: list[tuple[Matrix, Floats | None]]


@dataclass(frozen=True)
class EdgeCutter:
    """The steps that turn the summaries of all machines into bin edges. One machine takes them."""

    plan: Plan | None
    max_bin: int
    placement: ThresholdPlacement
    threads: int

    def cut(self, summaries: Sequence[EdgeSummary]) -> bin_edges.Draft:
        """Find the edges of all features but the thin ones, of which the sample has too little."""
        distinct = bin_edges.merge_values([summary.distinct for summary in summaries], self.max_bin)
        pieces, weights = zip(*(it for summary in summaries for it in summary.samples), strict=True)
        n_rows = sum(piece.n_rows for piece in pieces)
        sample = stack_rows(pieces, n_rows, len(distinct.overflowed))
        joined = None if weights[0] is None else np.concatenate(weights)
        rows = np.arange(n_rows, dtype=np.int64)
        return bin_edges.cut_edges(
            distinct, sample, rows, joined, self.plan, self.max_bin, self.placement, self.threads
        )

    def cut_thin(self, draft: bin_edges.Draft, exports: Sequence[Any]) -> bin_edges.Draft:
        """Complete the draft from each machine's sample of the thin features."""
        assert self.plan is not None
        whole = ThinSample(draft.thin, self.plan, self.max_bin)
        for exported in exports:
            whole.absorb(exported)
        whole.cut(draft, self.placement, self.threads)
        return draft


class PartitionedSource(Source):
    """Features that are encoded anew, part by part, whenever they are needed.

    Attributes
    ----------
    spans : list of range
        Each part's row numbers in the whole table, of which other machines may hold more.
    n_used : int
        The whole table's number of rows of positive weight.
    """

    def __init__(self, schema: Schema, spans: list[range], n_used: int) -> None:
        self.schema, self.spans, self.n_used = schema, spans, n_used
        self.n_rows = sum(map(len, spans))

    @abstractmethod
    def _matrices(self, schema: Schema) -> Iterator[Matrix]:
        """Encode each part in turn."""

    def _zeros(self, shape: Any, dtype: Any, for_bins: bool = False) -> NDArray[Any]:
        """Make an array for the bins of all parts, or for their raw values."""
        return np.zeros(shape, dtype)

    @cached_property
    def matrix(self) -> Any:
        return self._stack(self.schema)

    def encode(self, schema: Schema) -> Matrix:
        if schema == self.schema:
            return self.by_rows()
        check_missing_suits(self.schema, schema)
        return self._stack(schema)

    def with_schema(self, schema: Schema) -> Source:
        check_missing_suits(self.schema, schema)
        other = copy.copy(self)
        other.schema = schema
        vars(other).pop("matrix", None)
        return other

    def bin(
        self, max_bin: int, placement: ThresholdPlacement, threads: int, weights: Floats | None
    ) -> BinnedBlocks:
        found, starts, has_missing = self._find_edges(max_bin, placement, threads, weights)
        return BinnedBlocks(
            self._matrices(self.schema),
            found,
            starts,
            has_missing,
            self.schema.category_counts,
            threads,
            plain=self.cluster is not None,
            n_rows=self.n_rows,
            zeros=partial(self._zeros, for_bins=True),
        )

    def contents(self) -> Any:
        return [checksum_of_matrix(matrix) for matrix in self._matrices(self.schema)]

    def draw_rows(self, share: float, key: int) -> Mask:
        return np.concatenate([sample_rows(len(it), share, key, it.start) for it in self.spans])

    def _stack(self, schema: Schema) -> Matrix:
        return stack_rows(self._matrices(schema), self.n_rows, schema.n_features, self._zeros)

    def _find_edges(
        self, max_bin: int, placement: ThresholdPlacement, threads: int, weights: Floats | None
    ) -> Any:
        """Take the steps of `find_edges`, each on all parts of all machines."""
        agree = self.cluster.agree if self.cluster else alone
        n_used = self.n_used if weights is None else agree(np.count_nonzero(weights), sum)
        plan = plan_sample(weights, n_used, max_bin, agree)
        cutter = EdgeCutter(plan, max_bin, placement, threads)
        draft = agree(self._summarise(plan, max_bin, threads, weights), cutter.cut)
        if plan is not None and len(draft.thin.features):
            sample = ThinSample(draft.thin, plan, max_bin)
            for matrix, own, first_row in self._weighted_parts(weights):
                sample.add(matrix, own, first_row, threads)
            draft = agree(sample.export(), partial(cutter.cut_thin, draft))
        return bin_edges.finish_edges(draft)

    def _weighted_parts(self, weights: Floats | None) -> Iterator[tuple[Matrix, Any, int]]:
        """Give each part with its weights, and the number of its first row in the whole table."""
        stop = 0
        for matrix, span in zip(self._matrices(self.schema), self.spans, strict=True):
            start, stop = stop, stop + len(span)
            yield matrix, None if weights is None else weights[start:stop], span.start

    def _summarise(
        self, plan: Plan | None, max_bin: int, threads: int, weights: Floats | None
    ) -> EdgeSummary:
        counts = self.schema.category_counts
        merged: list[bin_edges.Distinct] = []
        samples = []
        for matrix, own, first_row in self._weighted_parts(weights):
            used = None if own is None else own > 0
            distinct = bin_edges.collect_values(matrix, used, counts, max_bin, threads)
            merged = [bin_edges.merge_values([*merged, distinct], max_bin)]
            rows, row_weights = draw_rows(plan, own, matrix.n_rows, first_row)
            if len(rows):
                samples.append((matrix.take(rows), row_weights))
        return EdgeSummary(merged[0], samples)
