"""How much a model's predictions change when its input is cast to float32.

Training puts a threshold on the border between two float32 values wherever it can, and no cast
crosses such a one. A threshold inside a float32 therefore shows that the model tells apart values
which float32 merges. Among many rows a few do so by chance, so what matters is how many rows lie
that close. The model holds no rows, and this module estimates it from the thresholds.
"""

from collections.abc import Iterator

import numpy as np

from boostcore.common.types import Floats, Mask
from boostcore.engine.base.trees import LEAF
from boostcore.interop import float32
from boostcore.interop.borders import features_off_borders
from boostcore.model.derived import SUM
from boostcore.model.ensemble import Ensemble
from boostcore.model.smooth import Smooth

WHOLE_NUMBERS_UP_TO = 2.0**24
MOST_MOVED_SHARE = 1e-3  # The cast may carry this share of the rows across one feature's splits.
MOST_KNOT_SHARE = 1e-5  # It may move a smooth term's cells this share of the way to the next knot.
# A number that was typed or measured has few digits, and one that was drawn at random has sixteen.
RECORDED_DIGITS = 11
# Arithmetic leaves near-equal short decimals, such as 0.3 and 0.1 + 0.2, each held by many rows.
SHORT_DIGITS = 4


def coarse_columns(model: Ensemble) -> list[int]:
    """Return the columns in which the cast sends a notable share of the rows another way."""
    suspects = features_off_borders(model.trees.nodes, model.n_features)
    return [
        column
        for column, thresholds in (_thresholds(model, suspects) if suspects.any() else ())
        if _moved_shares(thresholds).sum() > MOST_MOVED_SHARE
    ]


def error_share(model: Ensemble, columns: list[int]) -> float:
    """Estimate the squared error that casting these columns adds, over the predictions' variance.

    The splits' gains add up to that variance. A split loses its gain as the rows that are carried
    across it come to outweigh its smaller side.
    """
    trees, by_feature = model.trees, dict(_thresholds(model))
    nodes, roots = trees.nodes, trees.starts[:-1].repeat(np.diff(trees.starts))
    lost = 0.0
    for column in columns:
        thresholds = by_feature[column]
        own = np.flatnonzero((nodes["feature"] == column) & np.isin(nodes["threshold"], thresholds))
        moved = _moved_shares(thresholds)[thresholds.searchsorted(nodes["threshold"][own])]
        moved *= nodes["cover"][roots[own]]
        lefts = roots[own] + nodes["left"][own]
        smaller = np.minimum(nodes["cover"][lefts], nodes["cover"][lefts + 1])
        shares = np.divide(moved, smaller, out=np.sign(moved), where=moved < smaller)
        lost += float((nodes["gain"][own] * shares).sum())
    total = float(nodes["gain"][nodes["feature"] != LEAF].sum())
    return lost / total if total > 0 else 1.0


def needs_float64(model: Ensemble) -> bool:
    """Tell whether the cast changes predictions by more than the chance meeting of two values."""
    if model.extracted is not None:
        return True  # A date's number has more digits than float32.
    if any(map(_has_close_knots, model.smooth)):
        return True
    by_feature = dict(_thresholds(model))
    # Pairs of columns come next among the features. The cast changes nothing that a table looks up.
    n_computed = len(model.owners) + (0 if model.derived is None else len(model.derived.pairs))
    for feature, thresholds in by_feature.items():
        if feature < n_computed and _is_deliberate(thresholds[_is_inside(thresholds)]).any():
            return True
    return bool(coarse_columns(model)) or _has_cancelling_sum(model, by_feature)


def _thresholds(model: Ensemble, chosen: Mask | None = None) -> Iterator[tuple[int, Floats]]:
    """Yield each feature that numeric splits read, with its distinct thresholds, ascending."""
    owners, values = (model.trees.nodes[field].copy() for field in ("feature", "threshold"))
    sizes, limits = np.abs(values), np.finfo(np.float64)
    # The largest thresholds only set infinity or missing values apart, and the tiniest only zero.
    is_kept = (owners != LEAF) & (sizes >= limits.tiny) & (sizes < limits.max)
    if chosen is not None:
        is_kept &= np.isin(owners, np.flatnonzero(chosen))
    order = np.flatnonzero(is_kept)
    order = order[np.argsort(owners[order])]
    features, starts = np.unique(owners[order], return_index=True)
    groups = np.split(values[order], starts)[1:]
    for feature, thresholds in zip(features.tolist(), groups, strict=True):
        yield feature, np.unique(thresholds)


def _moved_shares(thresholds: Floats) -> Floats:
    """Estimate the share of rows that the cast carries across each of a column's thresholds."""
    moved, inside = np.zeros(len(thresholds)), _is_inside(thresholds)
    if len(thresholds) == 1:  # nothing shows how widely the rows spread
        return moved + (inside & _is_deliberate(thresholds))
    moved[inside] = _shares_of_gaps(thresholds, _rounding_error(thresholds))[inside]
    moved[np.flatnonzero(inside)[_is_decimal(thresholds[inside], SHORT_DIGITS, 1e-12)]] = 0.5
    # The rows between all the thresholds that one float32 holds move as one.
    _, sets, sizes = np.unique(float32.nearest(thresholds), return_inverse=True, return_counts=True)
    moved = np.maximum(moved, inside * (sizes[sets] - 1) / 2)
    return moved / (len(thresholds) + 1)


def _has_cancelling_sum(model: Ensemble, by_feature: dict[int, Floats]) -> bool:
    """Tell whether a derived sum is small beside its terms, as a difference of timestamps is."""
    if (derived := model.derived) is None:
        return False
    errors = {it: _rounding_error(np.median(np.abs(own))) for it, own in by_feature.items()}
    for number, (operation, first, second) in enumerate(derived.pairs.tolist()):
        thresholds = by_feature.get(derived.n_columns + number, np.empty(0))
        if operation == SUM and len(thresholds) > 1:
            error = errors.get(first, 0) + abs(derived.pair_factors[number]) * errors.get(second, 0)
            if np.median(_shares_of_gaps(thresholds, error)) > MOST_MOVED_SHARE:
                return True
    return False


def _has_close_knots(block: Smooth) -> bool:
    """Tell whether the cast moves cells a notable share of the way from one knot to the next."""
    for term in np.flatnonzero(block.is_categorical == 0).tolist():
        knots = block.knots[block.starts[term] : block.starts[term + 1] - 1]
        errors = _rounding_error(knots)
        if len(knots) > 1 and np.median(_shares_of_gaps(knots, errors)) > MOST_KNOT_SHARE:
            return True
    return False


def _shares_of_gaps(thresholds: Floats, errors: Floats | float) -> Floats:
    """Return the share of the rows between two thresholds that an error of this size moves."""
    with np.errstate(over="ignore"):
        return np.fmin(errors / np.gradient(thresholds), 1.0)


def _rounding_error(values: Floats) -> Floats:
    """Return how far the cast can move each value, which outside float32's range is all the way."""
    sizes, limits = np.abs(values), np.finfo(np.float32)
    return np.where((sizes < limits.tiny) | (sizes > limits.max), sizes, sizes * limits.eps / 2)


def _is_inside(thresholds: Floats) -> Mask:
    """Find the thresholds that lie within one float32's rounding interval, and not at its edge."""
    return thresholds != float32.to_thresholds(float32.to_conditions(thresholds))


def _is_deliberate(thresholds: Floats) -> Mask:
    """Find the thresholds among whole numbers that float32 skips, or among recorded decimals."""
    is_decimal = _is_decimal(thresholds, RECORDED_DIGITS, 5e-16)
    is_decimal |= _is_decimal(thresholds, SHORT_DIGITS, 1e-12)
    return is_decimal | (np.abs(thresholds) >= WHOLE_NUMBERS_UP_TO)


def _is_decimal(thresholds: Floats, digits: int, tolerance: float) -> Mask:
    """Find the thresholds next to a number of few digits, unless they are float32 themselves."""
    decimals = np.array([float(f"{value:.{digits}g}") for value in thresholds.tolist()])
    is_near = np.isclose(decimals, thresholds, rtol=tolerance, atol=0)
    return is_near & (thresholds != float32.nearest(thresholds))
