"""Gauss-Legendre quadrature in plain arithmetic, since LAPACK's and libm's last bits vary."""

from functools import cache

import numpy as np
from numpy.typing import NDArray

COSINE_TERMS = 16
NEWTON_STEPS = 6  # the first guess has two digits, and each step doubles them


@cache
def gauss_rule(count: int) -> NDArray[np.float64]:
    """Return the points, then the weights, that integrate degree 2 * count - 1 over (0, 1)."""
    angles = np.pi * (np.arange(count) + 0.75) / (count + 0.5)
    roots = np.ones(count)
    for term in range(COSINE_TERMS, 0, -1):
        roots = 1 - roots * angles * angles / (2 * term * (2 * term - 1))
    for _ in range(NEWTON_STEPS):
        previous, value = np.ones(count), roots
        for degree in range(1, count):
            following = ((2 * degree + 1) * roots * value - degree * previous) / (degree + 1)
            previous, value = value, following
        slopes = count * (previous - roots * value) / ((1 - roots) * (1 + roots))
        roots = roots - value / slopes
    return np.concatenate([(1 - roots) / 2, 1 / ((1 - roots) * (1 + roots) * slopes * slopes)])
