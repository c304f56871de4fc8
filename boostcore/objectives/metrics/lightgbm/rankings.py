"""LightGBM's metrics of rankings. Rows with equal scores keep their order."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from boostcore.common.types import Floats
from boostcore.data.targets.queries import Queries
from boostcore.objectives.kernels.lambdarank import arrange
from boostcore.objectives.metrics.ranking import discounts_for

DEFAULT_GAINS = tuple(2.0**grade - 1 for grade in range(31))


def gains_of_grades(grades: np.ndarray, label_gain: Sequence[float] | None) -> Floats:
    """Look up each row's gain, or refuse a grade that has none."""
    table = np.array(label_gain if label_gain is not None and len(label_gain) else DEFAULT_GAINS)
    if (wrong := grades % 1 != 0).any():
        raise ValueError(
            f"label should be int type (met {grades[wrong.argmax()]:g}) for ranking task; "
            "label_gain gives each grade its gain"
        )
    if grades.min() < 0:
        raise ValueError(f"Label should be non-negative (met {grades.min():g}) for ranking task")
    if grades.max() >= len(table):
        raise ValueError(
            f"Label {grades.max():.0f} is not less than the number of label mappings "
            f"({len(table)}); give label_gain a gain for each grade"
        )
    return table.astype(np.float64)[grades.astype(np.intp)]


class RankedSet:
    """The means of NDCG, or else of average precision, at several depths for one set of queries.

    What depends on the labels alone is worked out once, and one ranking serves all the depths.
    """

    def __init__(
        self,
        labels: np.ndarray,
        weights: Floats | None,
        queries: Queries,
        depths: Sequence[int],
        gains: Floats | None,
    ) -> None:
        self.inputs = labels, weights, queries
        self._queries, self._counts_hits = queries, gains is None
        self._values = (labels > 0.5).astype(np.float64) if gains is None else gains
        sizes = np.diff(queries.starts)
        self._query_weights = (
            None if weights is None else np.bincount(queries.numbers, weights) / sizes
        )
        kept = np.minimum(sizes, min(max(depths), len(labels)))
        self._numbers = np.arange(len(sizes)).repeat(kept)
        self._positions = np.arange(len(self._numbers)) - (kept.cumsum() - kept)[self._numbers]
        self._places = queries.starts[self._numbers] + self._positions
        self._depths = depths
        if gains is None:
            self._factors = 1 / (self._positions + 1)
            hits = np.bincount(queries.numbers, self._values)
            self._best = [np.minimum(hits, depth) for depth in depths]
        else:
            self._factors = discounts_for(queries)[self._positions]
            self._best = self._totals(gains, 1)
        self._scores = np.empty(0)
        self._means: dict[int, float] = {}

    def mean_at(self, depth: int, scores: Floats, threads: int) -> float:
        """Average over the queries, of which one without a relevant row scores 1."""
        if not np.array_equal(scores, self._scores):
            self._scores = np.array(scores, order="C")
            parts = zip(self._depths, self._totals(self._scores, threads), self._best, strict=True)
            for own, found, best in parts:
                shares = np.divide(found, best, out=np.ones(len(best)), where=best > 0)
                self._means[own] = float(np.average(shares, weights=self._query_weights))
        return self._means[depth]

    def _totals(self, scores: Floats, threads: int) -> list[Floats]:
        rows = self._queries, scores, self._values
        arranged = arrange(*rows, threads, self._counts_hits, averages_ties=False)
        terms = arranged[self._places] * self._factors
        return [
            np.bincount(self._numbers, terms * (self._positions < depth)).astype(np.float64)
            for depth in self._depths
        ]


@dataclass
class RankingMeasure:
    """The formula that the metrics of one measure share. It remembers each set that it meets."""

    name: str
    depths: Sequence[int]
    label_gain: Sequence[float] | None = None
    _sets: list[RankedSet] = field(default_factory=list)

    def __call__(
        self,
        depth: int,
        labels: np.ndarray,
        scores: Floats,
        weights: Floats | None,
        queries: Queries,
        threads: int = 1,
    ) -> float:
        inputs = labels, weights, queries
        for known in self._sets:
            if all(own is given for own, given in zip(known.inputs, inputs, strict=True)):
                return known.mean_at(depth, scores, threads)
        gains = gains_of_grades(labels, self.label_gain) if self.name == "ndcg" else None
        # A set whose labels or weights were replaced is of no more use.
        self._sets = [known for known in self._sets if known.inputs[2] is not queries]
        self._sets.append(RankedSet(*inputs, self.depths, gains))
        return self._sets[-1].mean_at(depth, scores, threads)
