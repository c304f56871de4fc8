"""LightGBM's two rules for a percentile, one for rows with weights and one for rows without."""

import numpy as np
from numpy.typing import NDArray

from boostcore.common.types import Floats, Mask
from boostcore.engine.leaves.line_search import LineSearch
from boostcore.objectives.kernels import neighbours


def interpolated_percentiles(
    search: LineSearch,
    values: Floats,
    weights: Floats | None,
    leaves: NDArray[np.int32] | None,
    active: Mask | None,
    share: float,
    threads: int,
) -> Floats:
    """Return a percentile of each node's values. The search has these rows assigned."""
    pivots = search.percentiles(values, weights, share)
    found = neighbours.survey(values, weights, leaves, active, pivots, threads)
    # A value that is not finite is refused where the step is taken.
    with np.errstate(invalid="ignore", over="ignore"):
        return _by_rank(found, share) if weights is None else _by_weight(found, share)


def _by_rank(found: NDArray[np.void], share: float) -> Floats:
    """Interpolate linearly between ranks, as `numpy.quantile` does by default."""
    (n_below, n_equal, n_above), (lower, pivot, upper) = found["counts"].T, found["nearest"].T
    rank = (n_below + n_equal + n_above - 1) * share
    towards_lower = np.maximum(n_below - rank, 0.0)
    towards_upper = np.maximum(rank - (n_below + n_equal - 1), 0.0)
    result: Floats = pivot + towards_lower * (lower - pivot) + towards_upper * (upper - pivot)
    return result


def _by_weight(found: NDArray[np.void], share: float) -> Floats:
    """Start from the value before the row at which the cumulative weight passes the share.

    If that row weighs at least 1, go towards it by the part of its weight that the share takes.
    The first and the last row stand for themselves.
    """
    (_, n_equal, n_above), (lower, pivot, upper) = found["counts"].T, found["nearest"].T
    (below, equal, above), first = found["weights"].T, found["first_weight"]
    excess = share * (below + equal + above) - below
    part = np.where(first >= 1, np.maximum(excess, 0.0) / np.maximum(first, 1.0), 0.0)
    is_last = (n_equal == 1) & (n_above == 0)
    result = np.where((excess < first) & ~is_last, lower + part * (pivot - lower), pivot)
    return np.where((excess >= equal) & (n_above == 1), upper, result)
