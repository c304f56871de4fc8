"""Sums that have the same bits in any order of the rows, on any machine.

Each term is rounded to a grid 72 bits below the largest, and the rounded terms are added exactly.
The sums of the parts of a table, on one grid, therefore add up to the sum of the whole.
"""

import math
from fractions import Fraction

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]

DIGIT_BITS = 36
CHUNK_ROWS = 1 << 14  # so many digits add up in a float64 without rounding


def exact_sum(terms: Floats) -> Fraction:
    """Add up finite numbers.

    Raises
    ------
    OverflowError
        If a term is not finite.
    """
    largest = max(terms.max(initial=0.0), -terms.min(initial=0.0))
    if not math.isfinite(largest):
        raise OverflowError("a term of the sum is not finite")
    shift = DIGIT_BITS - math.frexp(largest)[1]
    # The factor comes in two halves, since the whole may be too large for a float64.
    first, second = 2.0 ** (shift // 2), 2.0 ** (shift - shift // 2)
    total = 0
    for start in range(0, len(terms), CHUNK_ROWS):
        rest = terms[start : start + CHUNK_ROWS] * first * second
        digits = np.rint(rest)
        rest -= digits
        rest *= 2.0**DIGIT_BITS
        total += (int(digits.sum()) << DIGIT_BITS) + int(np.rint(rest, out=rest).sum())
    return total / Fraction(2) ** (shift + DIGIT_BITS)


def weighted_mean(values: Floats, weights: Floats | None) -> float:
    """Return the mean, in which a row of weight 0 has no part even if it is infinite."""
    if weights is None:
        return float(exact_sum(values) / len(values))
    with np.errstate(over="ignore"):
        terms = np.multiply(values, weights, out=np.zeros(len(values)), where=weights > 0)
    return float(exact_sum(terms) / exact_sum(weights))


def class_shares(codes: NDArray[np.int32], weights: Floats | None, n_classes: int) -> Floats:
    """Return each class's share of the total weight."""
    counts = np.bincount(codes, minlength=n_classes)
    if weights is None:
        return counts / len(codes)
    # NumPy sorts two-byte keys in linear time.
    by_class = weights[np.argsort(codes.astype(np.uint16), kind="stable")]
    sums = [exact_sum(part) for part in np.split(by_class, np.cumsum(counts)[:-1])]
    total = sum(sums)
    return np.array([float(part / total) for part in sums])
