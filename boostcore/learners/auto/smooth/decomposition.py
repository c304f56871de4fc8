"""The smooth course of a level over time, apart from its seasons, its wandering and its noise.

The level is taken as a sum of Gaussian processes: a line, a curve whose slope or curvature drifts
(Wahba, "Improper Priors, Spline Smoothing and the Problem of Guarding Against Model Errors in
Regression", 1978), a random walk, a break, a yearly cycle and noise. Their sizes are unknown, so
each combination of a few sizes counts by its likelihood. So a straight level has a straight course.

Times are shares of the span of the dates, and sizes are relative to the variance of the levels.
"""

from itertools import product
from typing import NamedTuple

import numpy as np

from boostcore.common.types import Floats
from boostcore.objectives.kernels.gradients import exp, log

LINE_SIZE = 100.0  # so large that the levels alone decide the line
SLOPE_SIZES = 1.0, 10.0
CURVATURE_SIZES = 1e1, 1e2, 1e3, 1e4, 1e5
FIRST_CURVATURE = 0.02  # its variance, as a share of how far it drifts over the span
WALK_SIZES = 0.0, 0.003, 0.03, 0.3
SEASON_SIZES = 2.0, 40.0
JUMP_SIZE = 1.0  # of a break, if there is one, where the level changes most
# Within two years a cycle is free to follow almost any bend. So it must lower the deviance by this.
UNREPEATED = 11.0
NOISE_SIZES = 1e-5, 3e-3  # beyond the noise that was measured


class Decomposition(NamedTuple):
    """The line plus the curve at the wanted times, and the yearly cycle's part of each level."""

    course: Floats
    seasons: Floats


def decompose(
    times: Floats, levels: Floats, noise: Floats, year: float, wanted: Floats
) -> Decomposition:
    """Decompose the levels, less their mean.

    ``noise`` has the variance of each level. With a ``year`` of 1 or more there are no seasons.
    """
    spread, count = float(levels.std()), len(times)
    if not spread:
        return Decomposition(np.zeros(len(wanted)), np.zeros(count))
    own, courses, seasons = _covariances(times, levels, noise / spread / spread, year, wanted)
    solutions, deviances = _solve(own, (levels - levels.mean()) / spread)
    if year > 0.5:
        deviances.reshape(len(courses), len(seasons), -1)[:, 1:] += UNREPEATED
    likelihoods = exp((deviances.min() - deviances) / 2)
    likelihoods[1::2] /= count  # Those with a break could choose it among so many places.
    solutions *= likelihoods * (spread / likelihoods.sum())
    by_sizes = solutions.reshape(count, len(courses), len(seasons), -1).sum(axis=3)
    return Decomposition(
        (courses * by_sizes.sum(axis=2).T[:, None]).sum(axis=(0, 2)),
        (seasons * by_sizes.sum(axis=1).T[:, None]).sum(axis=(0, 2)),
    )


def _solve(matrices: Floats, levels: Floats) -> tuple[Floats, Floats]:
    """Return the levels divided by each covariance matrix, and each one's deviance.

    The matrices are along the last axis. LAPACK would do, but its sums differ between machines.
    """
    solutions, deviances = np.tile(levels[:, None], matrices.shape[2]), np.zeros(matrices.shape[2])
    for at, row in enumerate(matrices):
        deviances += np.square(solutions[at]) / row[at] + log(row[at])
        shares = row[at + 1 :] / row[at]
        solutions[at + 1 :] -= shares * solutions[at]
        for later, share in enumerate(shares, at + 1):
            matrices[later, later:] -= share * row[later:]
    for at, row in reversed(list(enumerate(matrices))):
        solutions[at] -= (row[at + 1 :] * solutions[at + 1 :]).sum(axis=0)
        solutions[at] /= row[at]
    return solutions, deviances


def _covariances(
    times: Floats, levels: Floats, noise: Floats, year: float, wanted: Floats
) -> tuple[Floats, Floats, Floats]:
    """Return the covariances of the levels with each other, the wanted course and their seasons.

    The first has every combination of sizes along its last axis. The others have their own sizes
    along the first.
    """
    count, every = len(times), np.append(times, wanted)
    early, late = np.minimum.outer(every, times), np.maximum.outer(every, times)
    both = early * late
    of_slope = early * early * (3 * late - early) / 6
    of_curvature = early * early * early * (10 * late * late - 5 * both + early * early) / 120
    of_curvature += FIRST_CURVATURE * both * both
    curves = [0 * both, *(it * of_slope for it in SLOPE_SIZES)]
    curves += [it * of_curvature for it in CURVATURE_SIZES]
    courses = LINE_SIZE * (1 + both) + np.array(curves)

    phase = (late - early)[:count] / year % 1
    arch = phase * (1 - phase)
    # Those of periodic splines, a cubic and a smoother quintic one, are Bernoulli's polynomials.
    cycles = (1 / 30 - arch * arch, 1 / 42 - arch * arch * (0.5 + arch)) if year < 1 else ()
    seasons = np.array([0 * arch, *(size * it for size, it in product(SEASON_SIZES, cycles))])
    is_after = np.arange(count) > np.abs(np.diff(levels)).argmax()
    jumps = [size * np.outer(is_after, is_after) for size in (0.0, JUMP_SIZE)]
    sizes = product(WALK_SIZES, NOISE_SIZES, jumps)
    rests = [walk * early[:count] + jump + np.diag(noise + more) for walk, more, jump in sizes]
    own = courses[:, None, None, :count] + seasons[:, None] + np.array(rests)
    return own.reshape(-1, count, count).T.copy(), courses[:, count:], seasons
