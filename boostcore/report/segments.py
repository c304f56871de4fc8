"""The groups of rows on which a model does worst."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from boostcore.common.types import Floats
from boostcore.engine.base.matrix import Matrix
from boostcore.model.display import decode_cell, feature_label, spell
from boostcore.model.ensemble import Ensemble
from boostcore.model.monitoring.rows import read_cells
from boostcore.plot.outcomes import Outcomes

BANDS = 5
LEAST_ROWS, LEAST_SHARE = 20, 0.01
# Some hundred segments are tried, so one must stand out by this many standard errors.
SURPRISE = 3.0
MOST_SEGMENTS = 8


class Segment(NamedTuple):
    """The rows with some values in one column, their mean loss, and that over all rows' mean.

    With three or more classes, ``predicted`` and ``observed`` are of each row's likeliest one.
    """

    column: str
    values: str
    n_rows: int
    loss: float
    ratio: float
    predicted: float
    observed: float


def weakest_segments(
    model: Ensemble, matrix: Matrix, columns: Sequence[int], outcomes: Outcomes, losses: Floats
) -> list[Segment]:
    """Return the worst segment of each of these columns that has a clear one, the worst first."""
    weights, width = outcomes.weights, outcomes.predicted.shape[1]
    overall = np.average(losses, weights=weights)
    variance = np.average(np.square(losses - overall), weights=weights)
    shown: Any = width // 2 if model.link == "sorted" else 0
    if outcomes.classes is not None:
        shown = 1 if width == 2 else outcomes.predicted.argmax(axis=1)
    pair = [it[np.arange(len(it)), shown] for it in (outcomes.predicted, outcomes.observed)]
    segments = []
    for column, cells in zip(columns, read_cells(matrix, columns), strict=True):
        groups, describe = _divide(model, column, cells)
        counts, totals = np.bincount(groups, weights > 0), np.bincount(groups, weights).clip(1e-300)
        means = np.bincount(groups, weights * losses) / totals
        errors = np.sqrt(variance * np.bincount(groups, weights**2)) / totals
        is_large = counts >= max(LEAST_ROWS, LEAST_SHARE * counts.sum())
        if (is_clear := is_large & (means - overall > SURPRISE * errors + 1e-9 * overall)).any():
            at = int(np.where(is_clear, means, -np.inf).argmax())
            rows = groups == at
            name, loss = str(feature_label(model.schema, column)), float(means[at])
            own = (float(np.average(it[rows], weights=weights[rows])) for it in pair)
            segments.append(
                Segment(name, describe(at), int(counts[at]), loss, loss / overall, *own)
            )
    return sorted(segments, key=lambda it: -it.loss)[:MOST_SEGMENTS]


def _divide(
    model: Ensemble, column: int, cells: NDArray[Any]
) -> tuple[NDArray[np.intp], Callable[[int], str]]:
    """Return each row's group, which is 0 for a missing value, and what describes a group."""
    is_known, has_levels = cells == cells, bool(model.schema.levels(column))
    values = np.sort(cells[is_known])
    if len(edges := np.unique(values)) > 2 * BANDS and not has_levels:
        edges = values[np.arange(1, BANDS) * len(values) // BANDS]
    groups = np.where(is_known, np.searchsorted(edges, cells) + 1, 0)

    def describe(group: int) -> str:
        if not group:
            return "missing or new" if has_levels else "missing"
        own = cells[groups == group]
        ends = (
            spell(decode_cell(model.schema, column, float(it))) for it in (own.min(), own.max())
        )
        return " to ".join(dict.fromkeys(ends))

    return groups, describe
