"""Linear models with a penalty on their squared coefficients, for all folds and all rows at once.

The penalty falls step by step, and each solution is the start of the next, until the held-out loss
rises. The solver is conjugate gradients with one Newton step along each direction. It needs only
products with the design, which may be given as sparse factors, and no BLAS or LAPACK.
"""

import math
import time
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from boostcore.common.types import Floats
from boostcore.engine.smooth.line_steps import RowScores
from boostcore.engine.smooth.products import SparseRows, column_dots
from boostcore.learners.auto.smooth.problem import NORMAL, Problem
from boostcore.learners.side_by_side import Steps

ITERATIONS = 10  # for each penalty
LONGEST_MOVE = 4.0  # of a score in one step, unless the loss is a parabola
LEAST_PROGRESS = 1e-4  # the share by which a lower penalty must lower the held-out loss


class RidgeFit(NamedTuple):
    """The best model, whose scores are the design times ``coefficients``, plus ``constant``.

    ``held_out`` has each fold's own scores for its held-out rows, of which ``intercepts`` is the
    part that a row with the mean features gets. ``centre`` is the coefficients' score for that row.
    """

    loss: float
    coefficients: Floats
    constant: Floats
    centre: Floats
    held_out: Floats
    intercepts: Floats


class _Design:
    """A product of sparse matrices, with its columns scaled and centred, and then a column of 1."""

    def __init__(self, factors: Sequence[SparseRows], scales: Floats, weights: Floats) -> None:
        self._factors, self.scales = factors, scales[:, None]
        self.means = self._transposed_times(weights[:, None] / weights.sum())

    def times(self, coefficients: Floats) -> Floats:
        flat = coefficients.reshape(len(coefficients), -1)
        product = flat[:-1] * self.scales
        constant = flat[-1] - (product * self.means).sum(axis=0)
        for factor in reversed(self._factors):
            product = factor.times(product)
        product += constant
        return product.reshape(-1, *coefficients.shape[1:])

    def transposed_times(self, gradients: Floats) -> Floats:
        flat = gradients.reshape(len(gradients), -1)
        totals, product = flat.sum(axis=0), self._transposed_times(flat)
        product -= self.means * totals
        product *= self.scales
        return np.vstack([product, totals]).reshape(-1, *gradients.shape[1:])

    def _transposed_times(self, dense: Floats) -> Floats:
        for factor in self._factors:
            dense = factor.transposed_times(dense)
        return dense


def fit_ridge(
    problem: Problem,
    factors: Sequence[SparseRows],
    scales: Floats,
    penalties: Sequence[float],
    deadline: float = math.inf,
) -> Steps[RidgeFit]:
    """Fit the product of the factors, whose columns are multiplied by the scales.

    The penalties descend, and count in rows of the mean hessian at the start. A further
    one is not tried if it would end after the deadline.
    """
    n_folds, n_outputs = len(problem.splits), problem.n_outputs
    weights = np.zeros((len(problem.weights), n_folds + problem.refits))
    for fold, (training, _) in enumerate(problem.splits):
        weights[training, fold] = problem.weights[training]
    weights[:, n_folds:] = problem.weights[:, None]
    final = -1 if problem.refits else 0
    folds = np.arange(n_folds).repeat([len(held) for _, held in problem.splits])
    design = _Design(factors, scales, weights[:, final])
    starts = problem.offsets[:, None].repeat(weights.shape[1], axis=1)
    rows = RowScores(*problem.family, problem.targets, weights, starts)
    unit = rows.mean_hessian()
    coefficients = np.zeros((len(scales) + 1, weights.shape[1], n_outputs))
    best: RidgeFit | None = None
    for penalty in penalties:
        began, is_bounded = time.monotonic(), problem.family[0] != NORMAL
        yield from _descend(rows, design, coefficients, penalty * unit, is_bounded)
        held_out = rows.scores[problem.held, folds] - problem.offsets[problem.held]
        loss = problem.loss(held_out)
        if best is not None and not loss < best.loss - LEAST_PROGRESS * abs(best.loss):
            break
        slopes = coefficients[:-1, final] * design.scales
        centre, intercepts = (slopes * design.means).sum(axis=0), coefficients[-1]
        constant = intercepts[final] - centre
        best = RidgeFit(loss, slopes, constant, centre, held_out, intercepts[folds])
        if time.monotonic() + 1.5 * (time.monotonic() - began) > deadline:
            break
    assert best is not None
    return best


def _descend(
    rows: RowScores, design: _Design, coefficients: Floats, penalty: float, is_bounded: bool
) -> Steps[None]:
    """Improve the coefficients in place, by the rule of Polak and Ribière."""
    direction = previous = np.zeros_like(coefficients)
    last_size = np.full(coefficients.shape[1], math.inf)
    for _ in range(ITERATIONS):
        gradient = design.transposed_times(rows.gradients)
        gradient[:-1] += penalty * coefficients[:-1]
        size = _dots(gradient, gradient)
        memory = _ratio(np.maximum(size - _dots(gradient, previous), 0), last_size)
        direction = memory[:, None] * direction - gradient
        changes = design.times(direction)
        bends, largest = rows.bends(changes)
        bends += penalty * _dots(direction[:-1], direction[:-1])
        lengths = _ratio(-_dots(gradient, direction), bends)
        if is_bounded:
            lengths /= np.maximum(np.abs(lengths) * largest / LONGEST_MOVE, 1)
        coefficients += lengths[:, None] * direction
        rows.move(changes, lengths)
        previous, last_size = gradient, size
        yield


def _dots(first: Floats, second: Floats) -> Floats:
    """Return each fit's dot product."""
    dots: Floats = column_dots(first, second).sum(axis=1)
    return dots


def _ratio(above: Floats, below: Floats) -> Floats:
    return np.divide(above, below, out=np.zeros_like(above), where=below > 0)
