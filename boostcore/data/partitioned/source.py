"""A Dataset that reads its features one part at a time, and gets the bins of the whole table."""

import weakref
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from boostcore.common.lazy import cached_property
from boostcore.data.dataset import Dataset, Floats, check_missing_suits
from boostcore.data.partitioned.parts import checksum_of_matrix
from boostcore.data.schema import Schema
from boostcore.engine.base.matrix import Matrix, stack_rows
from boostcore.engine.base.sampling import sample_rows
from boostcore.engine.grow.settings import ThresholdPlacement
from boostcore.engine.hist import bin_edges
from boostcore.engine.hist.blocks import BinnedBlocks
from boostcore.engine.hist.edge_sample import Plan, alone, draw_rows, plan_sample
from boostcore.engine.hist.thin_columns import ThinSample


class EdgeSummary(NamedTuple):
    """What most features' edges depend on. The sampled rows are in pieces, each with weights."""

    distinct: bin_edges.Distinct
    samples: list[tuple[Matrix, NDArray[np.float64] | None]]


class PartedDataset(Dataset, ABC):
    """Rows whose labels and weights are in memory, and whose features are read when needed.

    Attributes
    ----------
    _spans : list of range
        Each part's row numbers in the whole table, of which other machines may hold more.
    _n_used : int
        The whole table's number of rows of positive weight.
    """

    _spans: list[range]
    _n_used: int

    @abstractmethod
    def _matrices(self, schema: Schema) -> Iterator[Matrix]:
        """Encode each part in turn."""

    @abstractmethod
    def _zeros(self, shape: Any, dtype: Any, for_bins: bool = False) -> NDArray[Any]:
        """Make an array for the bins of all parts, or for their raw values."""

    @cached_property
    def _matrix(self) -> Any:
        return Unread(self)

    def _check_method(self, booster: str, tree_method: str) -> None:
        if booster == "gblinear" or tree_method not in ("auto", "hist"):
            chosen = f"booster={booster!r}" if booster == "gblinear" else f"{tree_method=}"
            raise ValueError(
                f"{chosen} needs the whole table in memory; use trees with tree_method='hist'"
            )

    def _bin(
        self, max_bin: int, placement: ThresholdPlacement, threads: int, weights: Floats | None
    ) -> BinnedBlocks:
        counts, cluster = self._schema.category_counts, self._cluster
        found, starts, has_missing = self._find_edges(max_bin, placement, threads, weights)
        return BinnedBlocks(
            self._matrices(self._schema),
            found,
            starts,
            has_missing,
            counts,
            threads,
            plain=cluster is not None,
            n_rows=self.n_rows,
            zeros=partial(self._zeros, for_bins=True),
        )

    def _draw_rows(self, share: float, key: int) -> NDArray[np.bool_]:
        return np.concatenate([sample_rows(len(it), share, key, it.start) for it in self._spans])

    def _matrix_for(self, schema: Schema) -> Matrix:
        if schema == self._schema:
            matrix: Matrix = self._matrix.by_rows()
            return matrix
        check_missing_suits(self._schema, schema)
        return stack_rows(self._matrices(schema), self.n_rows, schema.n_features, self._zeros)

    def _detach(self, table: bool) -> None:
        """Do nothing: the values of each row are copies, and each pass checks the parts."""

    def _find_edges(
        self, max_bin: int, placement: ThresholdPlacement, threads: int, weights: Floats | None
    ) -> Any:
        """Take the steps of `edges.find_edges`, each on all parts of all machines."""
        agree = self._cluster.agree if self._cluster else alone
        n_used = self._n_used
        if weights is not None and weights is not self._weights:
            n_used = agree(np.count_nonzero(weights), sum)
        plan = plan_sample(weights, n_used, max_bin, agree)
        cut = partial(_cut, plan=plan, max_bin=max_bin, placement=placement, threads=threads)
        draft = agree(self._summarise(plan, max_bin, threads, weights), cut)
        if plan is not None and len(draft.thin.features):
            sample = ThinSample(draft.thin, plan, max_bin)
            for matrix, own, first_row in self._weighted_parts(weights):
                sample.add(matrix, own, first_row, threads)
            cut_thin = partial(_cut_thin, draft, plan, max_bin, placement, threads)
            draft = agree(sample.export(), cut_thin)
        return bin_edges.finish_edges(draft)

    def _weighted_parts(self, weights: Floats | None) -> Iterator[tuple[Matrix, Any, int]]:
        """Give each part with its weights, and the number of its first row in the whole table."""
        stop = 0
        for matrix, span in zip(self._matrices(self._schema), self._spans, strict=True):
            start, stop = stop, stop + len(span)
            yield matrix, None if weights is None else weights[start:stop], span.start

    def _summarise(
        self, plan: Plan | None, max_bin: int, threads: int, weights: Floats | None
    ) -> EdgeSummary:
        counts = self._schema.category_counts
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


class Unread:
    """Stands for the matrix of a `PartedDataset`, which most fits never need."""

    def __init__(self, dataset: PartedDataset) -> None:
        self.n_rows = sum(map(len, dataset._spans))
        # A cycle with the dataset would keep its bins until the next garbage collection.
        self._dataset: Callable[[], Any] = weakref.ref(dataset)
        self._stacked: Matrix | None = None

    @property
    def source(self) -> list[int]:
        """A checksum of each part, which tells one table from another as its values would."""
        dataset = self._dataset()
        return [checksum_of_matrix(matrix) for matrix in dataset._matrices(dataset._schema)]

    def by_rows(self) -> Matrix:
        """Return all the values, which the first call copies."""
        if self._stacked is None:
            dataset = self._dataset()
            parts = dataset._matrices(dataset._schema)
            self._stacked = stack_rows(parts, self.n_rows, dataset.n_features, dataset._zeros)
        return self._stacked


def _cut(
    summaries: Sequence[EdgeSummary],
    plan: Plan | None,
    max_bin: int,
    placement: ThresholdPlacement,
    threads: int,
) -> bin_edges.Draft:
    distinct = bin_edges.merge_values([summary.distinct for summary in summaries], max_bin)
    pieces, weights = zip(*(it for summary in summaries for it in summary.samples), strict=True)
    n_rows = sum(piece.n_rows for piece in pieces)
    sample = stack_rows(pieces, n_rows, len(distinct.overflowed))
    joined = None if weights[0] is None else np.concatenate(weights)
    rows = np.arange(n_rows, dtype=np.int64)
    return bin_edges.cut_edges(distinct, sample, rows, joined, plan, max_bin, placement, threads)


def _cut_thin(
    draft: bin_edges.Draft,
    plan: Plan,
    max_bin: int,
    placement: ThresholdPlacement,
    threads: int,
    exports: Sequence[Any],
) -> bin_edges.Draft:
    whole = ThinSample(draft.thin, plan, max_bin)
    for exported in exports:
        whole.absorb(exported)
    whole.cut(draft, placement, threads)
    return draft
