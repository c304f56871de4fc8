"""Trees rewritten so that XGBoost, with its default settings, treats missing values as we do.

XGBoost has one default direction at a split, which NaN and an absent sparse cell both follow. Its
files have no place for a number that stands for a missing value, which is called the marker here.
"""

from dataclasses import replace

import numpy as np

from boostcore.data.readers.names import name_column
from boostcore.data.schema import Schema
from boostcore.engine.base.trees import Trees
from boostcore.interop import float32
from boostcore.interop.marker import Marker, is_numeric_split, route_marker
from boostcore.model.ensemble import Ensemble

MOST_ADDED_NODES = 1 << 21
# Covers are stored in float32, which bounds how thin the sliver of a copied subtree can be.
COPY_SHARE = 2.0**-18
LEAST_COVER = 1e-30


def as_xgboost_reads(model: Ensemble, strict: bool) -> tuple[Ensemble, Schema]:
    """Return a model that predicts the same under XGBoost's reading of a table, and that reading.

    If no such model exists, ``strict`` raises ValueError. Otherwise the closest one is returned.
    """
    schema, trees, marker = model.schema, model.trees, model.schema.missing
    is_sparse = schema.sparse is not None and marker != 0
    if strict and is_sparse:
        _check_one_direction(schema, trees)
    if marker == marker:
        # A missing value adds nothing to a linear model, and neither does 0.
        if strict and marker != 0 and model.coefficients is not None:
            raise _marker_error(marker, "a linear model cannot set it apart")
        routed = _route_marker(trees, marker)
        if routed is None and strict:
            raise _marker_error(marker, f"routing it adds over {MOST_ADDED_NODES:,} nodes")
        trees = trees if routed is None else routed
    if is_sparse and len(trees):
        # The default direction becomes that of 0, so the marker must no longer follow it.
        trees, marker = _follow_zero(schema, trees), np.nan
    schema = replace(schema, missing=marker, absent_is_missing=True, sparse=None)
    return model if trees is model.trees else replace(model, trees=trees), schema


def _marker_error(marker: float, reason: str) -> ValueError:
    return ValueError(
        f"XGBoost's format has no place for missing={marker:g}, and {reason}. Train with NaN in "
        "its place, or call to_xgboost with strict=False and give XGBoost NaN in its place. "
        "model_.save takes every model."
    )


def _check_one_direction(schema: Schema, trees: Trees) -> None:
    """Refuse a split between a column's absent cells and its missing values, if it had both."""
    assert schema.sparse is not None
    nodes = trees.nodes[is_numeric_split(trees.nodes)]
    separated = nodes["feature"][(nodes["threshold"] >= 0) != nodes["missing_goes_left"]]
    if both := (schema.sparse.with_missing - schema.sparse.complete) & set(separated.tolist()):
        column = name_column(schema.names, min(both))
        raise ValueError(
            f"the model tells an absent cell of {column} from a missing value, and XGBoost reads "
            "the two alike. Train with missing=0, or call to_xgboost with strict=False and give "
            "XGBoost dense rows. model_.save takes every model."
        )


def _follow_zero(schema: Schema, trees: Trees) -> Trees:
    """Send absent cells where 0 goes, in the columns that held no missing value in training."""
    assert schema.sparse is not None
    nodes = trees.nodes.copy()
    free = is_numeric_split(nodes) & ~np.isin(nodes["feature"], list(schema.sparse.with_missing))
    nodes["missing_goes_left"][free] = nodes["threshold"][free] >= 0
    return replace(trees, nodes=nodes)


def _route_marker(trees: Trees, marker: float) -> Trees | None:
    """Return trees in which the marker goes where NaN does, or None if they grow too large."""
    cast = float32.nearest(marker)
    low = float(float32.to_thresholds(cast)) if cast > -np.inf else None
    high = float(float32.to_thresholds(float32.step(cast, np.inf))) if cast < np.inf else None
    band = Marker(float(cast), low, high, COPY_SHARE, LEAST_COVER)
    routed = route_marker(trees, band, is_numeric_split(trees.nodes), MOST_ADDED_NODES)
    return None if routed is None else routed[0]
