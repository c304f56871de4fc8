"""Learning to rank by LambdaMART. Only the order of the scores within a query counts."""

from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from boostcore.common.types import Floats
from boostcore.engine.base.exact_sum import exact_sum
from boostcore.objectives.base import Objective, Targets
from boostcore.objectives.kernels import lambdarank
from boostcore.objectives.kernels.lambdarank import Measure
from boostcore.objectives.metrics.ranking import discounted_gain, discounts_for, gains_of

DEFAULT_PAIRS = {"topk": 32, "mean": 1}
LARGEST_EXPONENT = 31  # XGBoost's; beyond it, the best rows' gains drown all others
MEASURES = {
    "rank:ndcg": Measure.NDCG,
    "rank:map": Measure.AVERAGE_PRECISION,
    "rank:pairwise": Measure.PAIRWISE,
}


class LambdaRank(Objective):
    """A logistic loss on pairs of rows, each weighted by what its swap would change the measure."""

    names: ClassVar = {"rank:ndcg": "ndcg", "rank:map": "map", "rank:pairwise": "ndcg"}
    options = (
        "lambdarank_pair_method",
        "lambdarank_num_pair_per_sample",
        "lambdarank_normalization",
        "lambdarank_score_normalization",
        "ndcg_exp_gain",
    )
    task = "ranking"
    link = "identity"

    def __init__(
        self,
        name: str,
        targets: Targets,
        lambdarank_pair_method: str = "topk",
        lambdarank_num_pair_per_sample: int | None = None,
        lambdarank_normalization: bool = True,
        lambdarank_score_normalization: bool = True,
        ndcg_exp_gain: bool = True,
    ) -> None:
        if targets.queries is None:
            raise ValueError(
                f"{name} needs to know which rows form a query: pass qid or group to "
                "XGBRanker.fit, or to Dataset"
            )
        self._measure, self._has_exponential_gain = MEASURES[name], ndcg_exp_gain
        super().__init__(name, targets)
        queries = self._queries = targets.queries
        self._samples = lambdarank_pair_method == "mean"
        self._n_pairs = lambdarank_num_pair_per_sample or DEFAULT_PAIRS[lambdarank_pair_method]
        self._scales = lambdarank_normalization, lambdarank_score_normalization
        self._query_weights = np.ones(len(queries))
        if self.weights is not None:
            # As in XGBoost, only the ratios of the weights count.
            given = queries.firsts(self.weights)
            self._query_weights = given / float(exact_sum(given) / int(np.count_nonzero(given)))
            self.weights = self._query_weights[queries.numbers]
        self._discounts = discounts_for(queries)
        self._gains = self._normalised_gains()
        self._gradients, self._hessians = np.empty((2, 1, len(self.values)))

    @property
    def default_metric(self) -> str:
        return super().default_metric + ("" if self._samples else f"@{self._n_pairs}")

    def checked_values(self, values: NDArray[Any], subject: str) -> NDArray[Any]:
        if self._measure == Measure.AVERAGE_PRECISION:
            if (wrong := (values != 0) & (values != 1)).any():
                raise ValueError(
                    f"{subject} holds {values[wrong.argmax()]}, but {self.name} needs 0 or 1; "
                    "rank:ndcg takes grades"
                )
        elif self._measure == Measure.NDCG:
            if values.min() < 0:
                raise ValueError(f"{subject} holds {values.min()}, but {self.name} needs 0 or more")
            if self._has_exponential_gain and values.max() > LARGEST_EXPONENT:
                raise ValueError(
                    f"{subject} holds {values.max()}, but a gain of 2**y - 1 needs grades up to "
                    f"{LARGEST_EXPONENT}. Set `ndcg_exp_gain` to False."
                )
        return super().checked_values(values, subject)

    def best_start(self) -> Floats:
        return np.zeros(1)

    def derivatives(self, scores: Floats, threads: int) -> tuple[Floats, Floats | None]:
        lambdarank.derivatives(
            self._queries,
            scores,
            self._gains,
            self._query_weights,
            self._discounts,
            self._gradients,
            self._hessians,
            threads,
            measure=self._measure,
            n_pairs=self._n_pairs,
            samples=self._samples,
            scales_by_total=self._scales[0],
            scales_by_gap=self._scales[1],
        )
        return self._gradients, self._hessians

    def _normalised_gains(self) -> Floats:
        """Divide each row's gain by the most that its query can reach."""
        queries, gains = self._queries, np.ascontiguousarray(self.values)
        if self._measure == Measure.PAIRWISE:
            # Only their order counts, and ranks are neither tiny nor huge.
            return np.unique(gains, return_inverse=True)[1].astype(np.float64)
        if self._measure == Measure.NDCG:
            gains = gains_of(gains, self._has_exponential_gain)
            best = discounted_gain(
                queries, gains, gains, len(gains) if self._samples else self._n_pairs
            )
        else:
            best = np.bincount(queries.numbers, gains).astype(np.float64)
        return gains / np.where(best > 0, best, 1.0)[queries.numbers]
