"""The members that are linear in their coefficients: penalised splines, and kernel features.

The kernel features are the sines of random angles (Rahimi and Recht, "Random Features for
Large-Scale Kernel Machines", 2007). Unlike the centres of a kernel, they show no training row.
"""

import math

import numpy as np

from boostcore.common.types import Floats
from boostcore.engine.smooth.descent import unit_sines
from boostcore.learners.auto.smooth.basis import Basis, Prior, Style, sparse_rows
from boostcore.learners.auto.smooth.fitted import Fitted, Weights
from boostcore.learners.auto.smooth.problem import Problem
from boostcore.learners.auto.smooth.ridge import fit_ridge
from boostcore.learners.side_by_side import Steps

SPLINES = Style(ranks=0.25, bend=0.5, emphasis=0.3)
SPLINE_PENALTIES = 1000, 300, 100, 30, 10, 3, 1, 0.1
KERNEL = Style(ranks=0.4, bend=0.0, emphasis=0.3)
KERNEL_PENALTIES = 10, 3, 1, 0.3, 0.1, 0.03, 0.01, 0.003
# Units come in sets, each with its standard deviation of angles. A kernel of one width would have
# to be tuned.
SET_UNITS, SPREADS = 96, (0.7, 1.1, 1.7)
LINEAR_SCALE = 0.3  # of the straight lines beside the kernel features, whose scale is 1


def fit_splines(problem: Problem, basis: Basis, seed: int) -> Steps[Fitted]:
    """Fit a sum of one spline for each column."""
    no_units = np.zeros((len(basis.usage) + 1, 0))
    return _fit(problem, basis, basis.prior(SPLINES), 1.0, no_units, SPLINE_PENALTIES)


def fit_kernel(problem: Problem, basis: Basis, seed: int) -> Steps[Fitted]:
    """Fit a ridge regression with a Gaussian kernel."""
    prior = basis.prior(KERNEL)
    angles = basis.random_angles(prior, SET_UNITS * len(SPREADS), 1.0, seed)
    angles[:-1] *= np.repeat(SPREADS, SET_UNITS)
    scale = LINEAR_SCALE / math.sqrt(basis.variance(prior))
    return _fit(problem, basis, prior, scale, angles, KERNEL_PENALTIES)


def _fit(
    problem: Problem,
    basis: Basis,
    prior: Prior,
    scale: float,
    angles: Floats,
    penalties: tuple[float, ...],
) -> Steps[Fitted]:
    columns, values = basis.design(prior)
    n_parts, n_units = len(basis.importances) + len(basis.usage), angles.shape[1]
    scales = np.full(n_parts + n_units, scale)
    if n_units:
        units = np.broadcast_to(
            n_parts + np.arange(n_units, dtype=np.int32), (len(values), n_units)
        )
        columns = np.hstack([columns, units])
        values = np.hstack([values, unit_sines(basis.places, angles.astype(np.float32))])
        scales[n_parts:] = math.sqrt(2 / n_units)
    design = sparse_rows(columns, values, len(scales))
    del columns, values
    fit = yield from fit_ridge(problem, [design], scales, penalties)
    parts, amplitudes = np.split(fit.coefficients, [n_parts])

    def finish(threads: int) -> Steps[Weights]:
        yield
        return Weights(fit.constant, basis.combine(prior, parts), angles, amplitudes.T)

    return Fitted(fit.held_out, finish)
