"""From a user's rows to those that a fit trains on: copies merged and outliers capped.

An outlier is a target so far from all others that it would decide the fit, such as a price in the
wrong unit. The distance is measured against the tail of the targets themselves, so the largest of
skewed amounts are left alone. In a tail of index t, the logarithm of the ratio between the k-th
largest value and the next is exponential with mean t / k (Hill, "A Simple General Approach to
Inference About the Tail of a Distribution", 1975). Among skewed amounts a wrong one can hide in the
tail, so the largest are also measured against what their features predict.
"""

from dataclasses import replace
from typing import Any

import numpy as np

from boostcore.common.types import Floats
from boostcore.engine.base.matrix import Matrix
from boostcore.engine.base.sampling import uniform
from boostcore.learners.auto.booster import CROSS_FIT_SEED, cross_fit
from boostcore.learners.auto.folds import Fold, Numbers, weights_of
from boostcore.learners.auto.losses import REGRESSION_LOSSES
from boostcore.learners.auto.repeats import merge_copies
from boostcore.learners.auto.settings import AutoSettings
from boostcore.objectives.base import Targets
from boostcore.objectives.kernels.gradients import exp, log

# Values past a gap are outliers only if they are few, by count or by share. More may be so if the
# gap is as wide as the one that a slipped decimal point or a code such as 99999 leaves.
FEW, MOST_SHARE = 3, 0.002
SEVERAL, WIDE_SHARE, WIDE_GAP = 5, 0.01, 3.4  # the logarithm of 30
TAIL, LEAST_TAIL = 50, 10  # the values below a gap that show what gaps are usual
LEAST_GAP = 1.1  # the logarithm of 3
SURPRISE = 7.0  # a gap of so many means has a chance of one in a thousand
TELLING_SHARE = 0.02  # of the variance; a row with less is not worth a model to check it
LEAST_ROWS = 200  # for such a model


def prepare(
    rows: Fold, class_factors: Floats | None, settings: AutoSettings, marks: list[Floats] | None
) -> tuple[Fold, dict[str, Any]]:
    """Take rows of positive weight. Return them with a typical weight of 1, and a report.

    Copies are merged unless ``marks`` is None. They must be equal in those further columns too.
    """
    n_counted, threads = len(rows), settings.threads
    if marks is not None:
        rows = _merged(rows, marks + ([] if rows.offsets is None else list(rows.offsets)), threads)
    targets, weights = rows.targets, rows.targets.weights
    if class_factors is not None:
        weights = weights_of(targets) * class_factors[targets.values]
    values = targets.values if targets.classes is not None else _capped(rows, settings)
    twins = np.zeros(0, np.intp) if rows.twins is None else np.bincount(rows.twins)
    findings = {
        "merged_copies": n_counted - len(rows),
        "rows_with_equal_features": int(twins[twins > 1].sum()),
        "capped_rows": rows.origins[values != targets.values].tolist(),
    }
    targets = replace(targets, values=values, weights=None if weights is None else _scale(weights))
    return replace(rows, targets=targets), findings


def _merged(rows: Fold, marks: list[Floats], threads: int) -> Fold:
    merged = merge_copies(rows.with_columns(marks), threads)
    if not marks:
        return merged
    own = merged.table(list(range(rows.matrix.n_features)), [])
    return replace(merged, matrix=own, category_counts=rows.category_counts)


def _capped(rows: Fold, settings: AutoSettings) -> Floats:
    """Cap the outliers. With offsets, a target is measured against what its offset predicts."""
    values = rows.targets.values
    if rows.offsets is None:
        return cap_outliers(rows, settings.threads)
    offsets = rows.offsets[0]
    if settings.make_objective(rows.targets).link == "identity":
        rest = values - offsets
        capped = cap_outliers(replace(rows, targets=Targets(rest), offsets=None), settings.threads)
        return np.where(capped == rest, values, capped + offsets)
    # A count may be large beside a short exposure, so only what stands out both ways is capped.
    plain, exposures = replace(rows, offsets=None), exp(offsets - offsets.max())
    rates = cap_outliers(replace(plain, targets=Targets(values / exposures)), settings.threads)
    is_usual = rates == values / exposures
    capped = np.maximum(cap_outliers(plain, settings.threads), rates * exposures)
    return np.where(is_usual, values, np.minimum(capped, values))


def _scale(weights: Floats) -> Floats | None:
    # Rounding to float32's digits takes away the last bits, in which the scale still shows.
    digits, exponents = np.frexp(weights / weights.max())
    weights = np.ldexp(digits.astype(np.float32).astype(np.float64), exponents)
    # Divided by their mean, the others could be too light to fill a leaf beside one heavy row.
    typical = max(np.median(weights), weights.mean() * 1e-6)
    return None if weights.min() == 1 else np.maximum(weights / typical, np.finfo(float).tiny)


def cap_outliers(rows: Fold, threads: int = 1) -> Floats:
    """Return the targets, with each outlier brought to the edge of the others."""
    capped = np.array(rows.targets.values)
    halves = capped / 2  # whose differences cannot overflow
    centre = np.median(halves)
    for departures in (halves - centre, centre - halves):
        outliers, edge = _find_outliers(rows, departures)
        capped[outliers] = rows.targets.values[edge]
    return _cap_ratios(rows, capped, threads)


def _cap_ratios(rows: Fold, amounts: Floats, threads: int) -> Floats:
    """Cap the largest of skewed amounts that are outliers only for rows with their features."""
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
    settings = AutoSettings(REGRESSION_LOSSES["squared_error"], threads=threads)
    sides = uniform(len(rows), CROSS_FIT_SEED + 1) < 0.5
    scores = cross_fit(logged, sides, ~matters, (), settings)[0]
    ratios = exp(logs - scores)
    outliers, edge = _find_outliers(rows, ratios)
    outliers = outliers[matters[outliers]]
    amounts[outliers] = np.maximum(exp(scores[outliers]) * ratios[edge] - floor, 0) * amounts.max()
    return amounts


def _find_outliers(rows: Fold, sizes: Floats) -> tuple[Numbers, int]:
    """Return the rows whose sizes lie past a surprising gap, and the largest row before it."""
    least_gaps = np.full(max(SEVERAL, int(WIDE_SHARE * len(rows))), WIDE_GAP)
    least_gaps[: max(FEW, int(MOST_SHARE * len(rows)))] = LEAST_GAP
    count = min(len(least_gaps) + TAIL, int((sizes > 0).sum()))
    if count <= LEAST_TAIL:
        return np.zeros(0, np.intp), 0
    largest = -np.sort(np.partition(-sizes, count - 1)[:count])
    edge = largest[_count_outliers(log(largest), least_gaps[: max(FEW, count - TAIL)])]
    outliers = np.flatnonzero(sizes > edge)
    return outliers[:0] if _is_marked(rows, outliers) else outliers, int(np.argmax(sizes == edge))


def _count_outliers(logs: Floats, least_gaps: Floats) -> int:
    """Return how many of these descending logarithms lie above the last surprising gap."""
    gaps = logs[:-1] - logs[1:]
    for count in np.flatnonzero(gaps[: len(least_gaps)] > least_gaps)[::-1] + 1:
        # Only the upper half counts, since departures near the centre say nothing of a tail.
        tail = logs[count : count + TAIL]
        tail = tail[: max(len(tail) // 2, LEAST_TAIL)]
        if len(tail) >= LEAST_TAIL and gaps[count - 1] > SURPRISE * (tail[:-1] - tail[-1]).mean():
            return int(count)
    return 0


def _is_marked(rows: Fold, outliers: Numbers) -> bool:
    """Tell whether one column sets these rows apart, so that their targets can be learnt."""
    if len(outliers) < 2:
        return False
    marked, numbers = rows.matrix.take(outliers), np.arange(rows.matrix.n_features)
    if marked.is_sparse:
        numbers = np.unique(marked.source.nonzero()[1])
        marked = Matrix(marked.source[:, numbers].toarray())
    cells = marked.to_dense()
    for number, low, high in zip(numbers.tolist(), cells.min(0), cells.max(0), strict=True):
        column = rows.column(number)
        inside = np.count_nonzero((low <= column) & (column <= high))
        if 0 < inside <= 2 * len(outliers) - 2:
            return True
    return False
