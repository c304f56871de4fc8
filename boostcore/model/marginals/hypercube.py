"""A Latin hypercube: the stratum that each of a few rows shows in each column.

Only plain arithmetic is used, so the rows are the same on every machine.
"""

import math

import numpy as np
from numpy.typing import NDArray

from boostcore.common.types import Floats
from boostcore.engine.base.sampling import uniform

Orders = NDArray[np.intp]

STRATA = 64  # the SHAP kernel takes so many background rows at once
ROW_DRAWS, EIGHTH_DRAWS, STRATUM_DRAWS = range(3)
# The field of 8 elements, as the powers of its generator.
POWERS = np.array([1, 2, 4, 3, 6, 7, 5])
MOST_EXPLAINED = 0.999  # Earlier columns may explain at most this share of a column's variance.


def independent_orders(n_columns: int) -> Orders:
    """Return a permutation of the strata for each column.

    Any two of the first nine columns, or of any later nine, show each pair of their eighths once
    (Tang, "Orthogonal array-based Latin hypercubes", 1993).
    """
    high, low = np.divmod(np.arange(STRATA), 8)
    logarithms = np.append(0, np.argsort(POWERS))[high]
    multiples = [np.where(high, POWERS[(logarithms + power) % 7], 0) for power in range(7)]
    array = np.array([high, low, *(it ^ low for it in multiples)])
    group, member = np.divmod(np.arange(n_columns), len(array))
    eighths = array[member[:, None], _shuffles(n_columns, STRATA, ROW_DRAWS)[group]]
    # Renaming the eighths keeps any three columns from moving in step.
    eighths = np.take_along_axis(_shuffles(n_columns, 8, EIGHTH_DRAWS), eighths, axis=1)
    return _ranks(eighths * STRATA + _shuffles(n_columns, STRATA, STRATUM_DRAWS))


def correlated_orders(orders: Orders, correlations: Floats) -> Orders:
    """Rearrange independent orders so that they have about these correlations.

    They are mixed by the Cholesky factor, and ranked again (Iman and Conover, "A distribution-free
    approach to inducing rank correlation among input variables", 1982).
    """
    factor, scores = np.zeros_like(correlations), np.zeros(orders.shape)
    for column, line in enumerate(factor):
        for earlier in range(column):
            shared = math.fsum(line[:earlier] * factor[earlier, :earlier])
            line[earlier] = (correlations[column, earlier] - shared) / factor[earlier, earlier]
        # Correlations that were rounded, or left out, may not suit any distribution.
        line /= math.sqrt(max(math.fsum(line * line) / MOST_EXPLAINED, 1))
        line[column] = math.sqrt(1 - math.fsum(line * line))
        scores[column] = (line[:, None] * orders).sum(axis=0)
    return _ranks(scores)


def _shuffles(count: int, length: int, key: int) -> Orders:
    return _ranks(uniform(count * length, key).reshape(count, length))


def _ranks(scores: NDArray[np.number]) -> Orders:
    return np.argsort(np.argsort(scores, axis=1, kind="stable"), axis=1)
