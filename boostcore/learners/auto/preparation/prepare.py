"""From a user's rows to those that a fit trains on: weighed, without copies, tamed and dated."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from boostcore.common.types import Floats
from boostcore.data.schema import Schema
from boostcore.learners.auto.folds import Rows, weights_of
from boostcore.learners.auto.preparation.outliers import cap_outliers
from boostcore.learners.auto.preparation.repeats import merge_copies
from boostcore.learners.auto.time import timeline
from boostcore.model.display import feature_label

Findings = dict[str, Any]


def counted_rows(rows: Rows, class_factors: Floats | None) -> Rows:
    """Return the rows of positive weight."""
    counted = weights_of(rows.targets) > 0
    if class_factors is not None:
        counted &= class_factors[rows.targets.values] > 0
        if not counted.any():
            raise ValueError("class_weight leaves every row a weight of zero")
    return rows if counted.all() else rows.take(np.flatnonzero(counted))


def prepare(rows: Rows, class_factors: Floats | None, merges: bool) -> tuple[Rows, Findings]:
    """Return `counted_rows` with a typical weight of 1, and what was found among them."""
    n_counted = len(rows)
    rows = merge_copies(rows) if merges else rows
    targets, weights = rows.targets, rows.targets.weights
    if class_factors is not None:
        weights = weights_of(targets) * class_factors[targets.values]
    values = cap_outliers(rows) if targets.classes is None else targets.values
    twins = np.zeros(0, np.intp) if rows.twins is None else np.bincount(rows.twins)
    findings = {
        "merged_copies": n_counted - len(rows),
        "rows_with_equal_features": int(twins[twins > 1].sum()),
        "capped_rows": rows.origins[values != targets.values].tolist(),
    }
    targets = replace(targets, values=values, weights=None if weights is None else _scale(weights))
    return replace(rows, targets=targets), findings


def _scale(weights: Floats) -> Floats | None:
    # Rounding to float32's digits takes away the last bits, in which the scale still shows.
    digits, exponents = np.frexp(weights / weights.max())
    weights = np.ldexp(digits.astype(np.float32).astype(np.float64), exponents)
    # By the mean, one very heavy row would leave all the others too light to fill a leaf.
    typical = max(np.median(weights), weights.mean() * 1e-6)
    return None if weights.min() == 1 else np.maximum(weights / typical, np.finfo(float).tiny)


def date_rows(
    rows: Rows, schema: Schema, index: Any, time_ordered: bool | None
) -> tuple[Rows, int | None, Findings]:
    """Give the rows their ages if they are in time order, and return the column that shows it.

    ``index`` is the table's pandas index, if it has one.
    """
    if time_ordered is False or rows.n_training < len(rows):
        return rows, None, {"sorted_by": None}
    found = timeline.find_order(_dates(rows, schema, index))
    if found is None and not time_ordered:
        return rows, None, {"sorted_by": None}
    column, times = found or (None, np.arange(len(rows), dtype=np.float64))
    name = found and ("the index" if column is None else feature_label(schema, column))
    return replace(rows, ages=timeline.ages_of(times)), column, {"sorted_by": name}


def _dates(rows: Rows, schema: Schema, index: Any) -> Iterator[tuple[int | None, NDArray[Any]]]:
    for column, feature in sorted(schema.features.items()):
        if feature.kind == "date":
            yield column, rows.column(column)
    if hasattr(index, "asi8") and index.dtype.kind != "m":  # timestamps or periods
        yield None, np.where(index.isna(), np.nan, index.asi8)[rows.origins]
    for column in rows.full_columns():
        name = str(feature_label(schema, column))
        if not rows.category_counts[column] and timeline.are_dates(rows.column(column), name):
            yield column, rows.column(column)
