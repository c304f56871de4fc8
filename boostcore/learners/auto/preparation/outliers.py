"""Targets so far from all others that they would decide the fit, such as a price in the wrong unit.

Far is measured by the tail of the targets themselves, so the largest of skewed amounts are left
alone. In a tail of index t, the logarithm of the ratio between the k-th largest value and the next
is exponential with mean t / k (Hill, "A Simple General Approach to Inference About the Tail of a
Distribution", 1975). Among skewed amounts a wrong one can hide in the tail, so the largest are also
measured against what their features foretell.
"""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from boostcore.common.types import Floats
from boostcore.engine.base.sampling import uniform
from boostcore.learners.auto.booster import Problem
from boostcore.learners.auto.candidates import single_keys
from boostcore.learners.auto.cross_fit import SEED, cross_fit
from boostcore.learners.auto.features import Recipe
from boostcore.learners.auto.folds import Rows
from boostcore.learners.auto.losses import Loss, squared_errors
from boostcore.objectives.base import Targets
from boostcore.objectives.kernels.gradients import exp, log

# More values than both a count and a share are a part of the distribution. Past a gap as wide as a
# slipped decimal point or a code such as 99999 leaves, that takes more of them.
FEW, MOST_SHARE = 3, 0.002
SEVERAL, WIDE_SHARE, WIDE_GAP = 5, 0.01, 3.4  # the logarithm of 30
TAIL, LEAST_TAIL = 50, 10  # the values below a gap that show what gaps are usual
LEAST_GAP = 1.1  # the logarithm of 3
SURPRISE = 7.0  # a gap of so many means has a chance of one in a thousand
TELLING_SHARE = 0.02  # of the variance; a row with less is not worth a model to check it
LEAST_ROWS = 200  # for such a model


def cap_outliers(rows: Rows) -> Floats:
    """Return the targets, with each wild one brought to the edge of the others."""
    capped = np.array(rows.targets.values)
    halves = capped / 2  # whose differences cannot overflow
    centre = np.median(halves)
    for departures in (halves - centre, centre - halves):
        wild, edge = _find_wild(rows, departures)
        capped[wild] = rows.targets.values[edge]
    return _cap_ratios(rows, capped)


def _cap_ratios(rows: Rows, amounts: Floats) -> Floats:
    """Cap the largest of skewed amounts that are wild only for rows with their features."""
    if len(rows) < LEAST_ROWS or amounts.min() < 0 or amounts.min() == amounts.max():
        return amounts
    shares = amounts / amounts.max()
    squares = np.square(shares - shares.mean())
    matters = squares > TELLING_SHARE * squares.sum()
    if not matters.any():
        return amounts
    floor = np.median(shares[shares > 0]) / 10  # which gives 0 a logarithm
    logs = log(shares + floor)
    logged = replace(rows, targets=Targets(logs))
    problem = Problem(Loss("reg:squarederror", squared_errors))
    sides = uniform(len(rows), SEED + 1) < 0.5
    scores = cross_fit(logged, sides, ~matters, Recipe(keys=single_keys(logged)), problem, 1)[0]
    ratios = exp(logs - scores)
    wild, edge = _find_wild(rows, ratios)
    wild = wild[matters[wild]]
    amounts[wild] = np.maximum(exp(scores[wild]) * ratios[edge] - floor, 0) * amounts.max()
    return amounts


def _find_wild(rows: Rows, sizes: Floats) -> tuple[NDArray[np.intp], int]:
    """Return the rows whose sizes lie past a surprising gap, and the largest row before it."""
    least_gaps = np.full(max(SEVERAL, int(WIDE_SHARE * len(rows))), WIDE_GAP)
    least_gaps[: max(FEW, int(MOST_SHARE * len(rows)))] = LEAST_GAP
    count = min(len(least_gaps) + TAIL, int((sizes > 0).sum()))
    if count <= LEAST_TAIL:
        return np.zeros(0, np.intp), 0
    largest = -np.sort(np.partition(-sizes, count - 1)[:count])
    edge = largest[_count_wild(log(largest), least_gaps[: max(FEW, count - TAIL)])]
    wild = np.flatnonzero(sizes > edge)
    return wild[:0] if _is_marked(rows, wild) else wild, int(np.argmax(sizes == edge))


def _count_wild(logs: Floats, least_gaps: Floats) -> int:
    """Return how many of these descending logarithms lie above the last surprising gap."""
    gaps = logs[:-1] - logs[1:]
    for count in np.flatnonzero(gaps[: len(least_gaps)] > least_gaps)[::-1] + 1:
        # At most the upper half, since departures near the centre say nothing of a tail.
        tail = logs[count : count + TAIL]
        tail = tail[: max(len(tail) // 2, LEAST_TAIL)]
        if len(tail) >= LEAST_TAIL and gaps[count - 1] > SURPRISE * (tail[:-1] - tail[-1]).mean():
            return int(count)
    return 0


def _is_marked(rows: Rows, wild: NDArray[np.intp]) -> bool:
    """Tell whether one column sets these rows apart, so that their targets can be learnt."""
    if len(wild) < 2:
        return False
    cells = rows.matrix.take(wild).to_dense()
    lows, highs = cells.min(axis=0), cells.max(axis=0)
    for number in np.flatnonzero(cells.any(axis=0) | (not rows.matrix.is_sparse)).tolist():
        column = rows.column(number)
        inside = np.count_nonzero((lows[number] <= column) & (column <= highs[number]))
        if 0 < inside <= 2 * len(wild) - 2:
            return True
    return False
