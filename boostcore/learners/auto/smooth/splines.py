"""The member that is linear in its coefficients: a penalised spline of each column."""

import numpy as np

from boostcore.learners.auto.smooth.basis import Basis, Style, sparse_rows
from boostcore.learners.auto.smooth.fitted import Fitted, Weights
from boostcore.learners.auto.smooth.problem import Problem
from boostcore.learners.auto.smooth.ridge import fit_ridge
from boostcore.learners.side_by_side import Steps

STYLE = Style(ranks=0.25, bend=0.5, emphasis=0.3)
PENALTIES = 1000, 300, 100, 30, 10, 3, 1, 0.1


def fit_splines(problem: Problem, basis: Basis) -> Steps[Fitted]:
    """Fit a sum of one spline for each column."""
    prior, n_knots = basis.prior(STYLE), len(basis.usage)
    scales = np.ones(len(basis.importances) + n_knots)
    design = sparse_rows(*basis.design(prior), len(scales))
    fit = yield from fit_ridge(problem, [design], scales, PENALTIES)

    def finish(threads: int) -> Steps[Weights]:
        yield
        no_units = np.zeros((n_knots + 1, 0)), np.zeros((problem.n_outputs, 0))
        return Weights(fit.constant, basis.combine(prior, fit.coefficients), *no_units)

    return Fitted(fit.held_out, finish)
