"""Targets so far from all others that they would decide the fit, such as a price in the wrong unit.

Far is measured by the tail of the targets themselves, so the largest of skewed amounts are left
alone. In a tail of index t, the logarithm of the ratio between the k-th largest value and the next
is exponential with mean t / k (Hill, "A Simple General Approach to Inference About the Tail of a
Distribution", 1975).
"""

import numpy as np
from numpy.typing import NDArray

from boostcore.boosting.automatic.rows import Rows
from boostcore.objectives.gradients import log
from boostcore.objectives.objective import Floats

FEW, MOST_SHARE = 3, 0.002  # more values than both of these are a part of the distribution
TAIL, LEAST_TAIL = 50, 10  # the values below a gap that show what gaps are usual
LEAST_GAP = 1.1  # the logarithm of 3
SURPRISE = 7.0  # a gap of so many means has a chance of one in a thousand


def cap_outliers(rows: Rows) -> Floats:
    """Return the targets, with each wild one replaced by the most extreme of the others."""
    capped = np.array(rows.targets.values)
    halves = capped / 2  # whose differences cannot overflow
    centre = np.median(halves)
    for departures in (halves - centre, centre - halves):
        count = min(max(FEW, int(MOST_SHARE * len(rows))) + TAIL, int((departures > 0).sum()))
        if count > LEAST_TAIL:
            largest = -np.sort(np.partition(-departures, count - 1)[:count])
            edge = largest[_count_wild(log(largest), max(FEW, count - TAIL))]
            wild = np.flatnonzero(departures > edge)
            if len(wild) and not _is_marked(rows, wild):
                capped[wild] = rows.targets.values[np.argmax(departures == edge)]
    return capped


def _count_wild(logs: Floats, most: int) -> int:
    """Return how many of these descending logarithms lie above the last surprising gap."""
    gaps = logs[:-1] - logs[1:]
    for count in np.flatnonzero(gaps[:most] > LEAST_GAP)[::-1] + 1:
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
