"""Sums that have the same bits in any order of the rows, on any number of machines.

Each term is rounded to a grid 72 bits below the largest, and the rounded terms are added exactly.
The sums of the parts of a table, on one grid, therefore add up to the sum of the whole.
"""

import math
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from fractions import Fraction
from typing import Any

import numpy as np
from numpy.typing import NDArray

from boostcore.common.types import Floats
from boostcore.engine.base.exact_sum_passes import DIGIT_BITS, largest_magnitude, sum_digits
from boostcore.engine.runtime.cluster import Cluster

_CLUSTER: ContextVar[Cluster | None] = ContextVar("cluster", default=None)


@contextmanager
def summing_over(cluster: Cluster | None) -> Iterator[None]:
    """Make this thread's sums include a cluster's rows. Every machine must take the same sums."""
    token = _CLUSTER.set(cluster)
    try:
        yield
    finally:
        _CLUSTER.reset(token)


def over_machines(value: Any, combine: Callable[[list[Any]], Any] = sum) -> Any:
    """Combine each machine's value. On one machine that is the value itself."""
    cluster = _CLUSTER.get()
    return value if cluster is None else cluster.agree(value, combine)


def exact_sum(terms: Floats, weights: Floats | None = None, threads: int = 1) -> Fraction:
    """Add up finite numbers, or their rounded products with ``weights``.

    Raises
    ------
    OverflowError
        If a term is not finite.
    """
    terms = np.require(terms, np.float64, ["C_CONTIGUOUS", "ALIGNED"])
    if weights is not None:
        weights = np.require(weights, np.float64, ["C_CONTIGUOUS", "ALIGNED"])
    largest = over_machines(largest_magnitude(terms, weights, threads), np.max)
    if not math.isfinite(largest):
        raise OverflowError("a term of the sum is not finite")
    shift = DIGIT_BITS - math.frexp(largest)[1]
    total, bits = over_machines(sum_digits(terms, weights, shift, threads)), shift + DIGIT_BITS
    return Fraction(total << max(-bits, 0), 1 << max(bits, 0))


def sum_in_order(terms: Iterable[float]) -> float:
    """Add a few floats from left to right. The built-in `sum` does so only before Python 3.12."""
    total = 0.0
    for term in terms:
        total += term
    return total


def weighted_mean(values: Floats, weights: Floats | None) -> float:
    """Return the mean, in which a row of weight 0 has no part even if it is infinite."""
    if weights is None:
        return float(exact_sum(values) / over_machines(len(values)))
    with np.errstate(over="ignore"):
        terms = np.multiply(values, weights, out=np.zeros(len(values)), where=weights > 0)
    return float(exact_sum(terms) / exact_sum(weights))


def mean_score(values: NDArray[Any], weights: Floats | None, threads: int = 1) -> float:
    """Return the mean over rows and columns, which may be infinite or NaN. Weights are positive."""
    total = over_machines(len(values)) if weights is None else exact_sum(weights, None, threads)
    width = math.prod(values.shape[1:])
    if weights is not None and values.ndim > 1:
        values, weights = values.T * weights, None
    terms = values.ravel("K")
    try:
        return float(exact_sum(terms, weights, threads) / (total * width))
    except OverflowError:
        terms = terms if weights is None else terms * weights
        return float(over_machines(terms[~np.isfinite(terms)].sum())) or math.inf


def class_shares(codes: NDArray[np.int32], weights: Floats | None, n_classes: int) -> Floats:
    """Return each class's share of the total weight."""
    counts = np.bincount(codes, minlength=n_classes)
    if weights is None:
        counts = over_machines(counts)
        return counts / counts.sum()
    # NumPy sorts two-byte keys in linear time.
    by_class = weights[np.argsort(codes.astype(np.uint16), kind="stable")]
    sums = [exact_sum(part) for part in np.split(by_class, np.cumsum(counts)[:-1])]
    total = sum(sums)
    return np.array([float(part / total) for part in sums])
