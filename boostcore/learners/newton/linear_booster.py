"""The linear booster: each round is one sweep of coordinate descent over the coefficients."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from boostcore.common.types import Floats
from boostcore.data.training_data import TrainingData
from boostcore.engine.base.exact_sum import exact_sum
from boostcore.engine.base.matrix import Matrix
from boostcore.engine.base.sampling import derive_key, uniform
from boostcore.engine.base.trees import Trees
from boostcore.engine.linear.coordinate_descent import CoordinateDescent
from boostcore.engine.linear.terms import LinearTerms
from boostcore.engine.predict.linear import LinearPredictor
from boostcore.learners.newton.settings import LinearBoosterSettings, NewtonSettings
from boostcore.model.ensemble import Ensemble
from boostcore.objectives.base import Objective
from boostcore.training.custom import Derivatives

# XGBoost's guard against huge steps where the loss is flat. It is scaled down for tiny weights.
HESSIAN_FLOOR = 1e-5


class LinearBooster:
    """Fits coefficients, and keeps ``scores``, of shape (outputs, rows), up to date.

    It has the members of `TreeBooster`. The penalties are per unit of the total of ``weights``.
    """

    round_shape = None
    tree_weights = np.empty(0)

    def __init__(
        self,
        settings: NewtonSettings,
        data: TrainingData,
        objective: Objective,
        scores: Floats,
        derivatives: Derivatives | None,
        weights: Floats | None,
    ) -> None:
        own, threads = settings.booster, settings.threads
        assert isinstance(own, LinearBoosterSettings)
        self._own, self._seed = own, settings.seed
        self._derivatives = derivatives or objective.derivatives
        self._scores = scores
        self._threads = threads
        self._category_counts = data.schema.category_counts
        terms = _read_terms(data, threads)
        self._n_penalised = terms.n_terms - 1
        self._coefficients = np.zeros((objective.n_outputs, terms.n_terms))
        self._coefficients[:, -1] = settings.start
        self._replaced_score = np.zeros(objective.n_outputs)

        n_used = data.n_rows if weights is None else np.count_nonzero(weights)
        total_weight = self.total_weight = float(n_used if weights is None else exact_sum(weights))
        self._new_descent = partial(
            CoordinateDescent,
            terms,
            self._coefficients,
            scores,
            l1=own.l1 * total_weight,
            l2=own.l2 * total_weight,
            least_hessian=HESSIAN_FLOOR * min(total_weight / n_used, 1.0),
            threads=threads,
        )
        self._rate, self._has_converged = settings.learning_rate, False
        self._descent = self._new_descent(learning_rate=self._rate)

    def step(self, number: int, rate: float) -> None:
        """Sweep over the coefficients once."""
        if self._has_converged:
            return
        before = self._coefficients.copy() if self._own.tolerance else None
        if rate != self._rate:
            self._rate, self._descent = rate, self._new_descent(learning_rate=rate)
        gradients, hessians = self._derivatives(self._scores, self._threads)
        if hessians is None:
            hessians = np.ones(gradients.shape[1])
        self._descent.move(gradients, hessians, np.array([self._n_penalised], np.int64))
        for order in self._orders(number, gradients, hessians):
            self._descent.move(gradients, hessians, order)
        if before is not None:
            self._has_converged = np.abs(self._coefficients - before).max() <= self._own.tolerance

    def rescore(self, matrix: Matrix, offsets: Floats | None, scores: Floats) -> None:
        """Set scores, rows by outputs, to what a model that ended at this round would give."""
        bias = self._coefficients[:, -1]
        scores[:] = bias if offsets is None else offsets + (bias - self._replaced_score)
        predictor = LinearPredictor(self._coefficients[:, :-1].T.copy(), self._category_counts)
        predictor.add_scores(matrix, scores, self._threads)

    def adopt(self, model: Ensemble, tree_weights: Floats | None = None) -> None:
        """Go on from a model's coefficients. The scores are for the caller to set."""
        assert model.coefficients is not None
        self._coefficients[:, :-1] = model.coefficients.T
        self._coefficients[:, -1] = model.base_score
        self._replaced_score = model.replaced_by_offsets()

    def snapshot(self) -> Callable[[], dict[str, Any]]:
        """Return a function that gives the booster's parts of the model as they are now."""
        kept = self._coefficients.copy()
        return lambda: {
            "trees": Trees.empty(),
            "trees_per_round": 1,
            "base_score": kept[:, -1].copy(),
            "coefficients": kept[:, :-1].T.copy(),
        }

    def _orders(
        self, number: int, gradients: Floats, hessians: Floats
    ) -> Iterator[NDArray[np.int64]]:
        """Yield the terms that move in a round. Each batch is chosen once the last has moved."""
        selector, n_terms = self._own.order, self._n_penalised
        if selector == "cyclic":
            yield np.arange(n_terms, dtype=np.int64)
        elif selector in ("shuffle", "random"):
            draws = uniform(n_terms, derive_key(self._seed, number))
            order = draws.argsort(kind="stable") if selector == "shuffle" else draws * n_terms
            yield order.astype(np.int64)
        else:
            n_turns = min(self._own.most_moves or n_terms, n_terms)
            batch = 1 if selector == "greedy" else n_turns
            for _ in range(n_turns // batch):
                sizes = np.abs(self._descent.steps(gradients, hessians)[:, :-1])
                yield (-sizes).argsort(kind="stable")[:, :batch].astype(np.int64, order="C")


def _read_terms(data: TrainingData, threads: int) -> LinearTerms:
    counts = data.schema.category_counts
    terms = data.blocks("linear", lambda: LinearTerms(data.matrix, counts, data.used_rows, threads))
    if (position := terms.infinite_feature) is not None:
        name = position if data.schema.names is None else data.schema.names[position]
        raise ValueError(
            f"column {name!r} holds infinity, which the linear booster cannot fit. Replace it with "
            "a finite number, or with NaN to have it count as 0."
        )
    return terms
