"""Monotone and interaction constraints, from the user's names and positions to the engine's."""

import numpy as np

from boostcore.common.hints import suggest
from boostcore.common.messages import show
from boostcore.data.readers.names import find_name
from boostcore.data.schema import Schema
from boostcore.parameters.constraints import Directions, Groups


def monotone_directions(
    given: Directions | None, schema: Schema, name: str = "monotone_constraints"
) -> tuple[int, ...]:
    """Return each feature's direction, or nothing if all are free."""
    if given is None:
        return ()
    directions = [0] * schema.n_features
    if isinstance(given, dict):
        positions = _positions(name, list(given), schema)
        for position, direction in zip(positions, given.values(), strict=True):
            directions[position] = direction
    elif len(given) > schema.n_features:
        raise ValueError(f"{name} has {len(given)} entries, but X has {schema.n_features} columns")
    else:
        directions[: len(given)] = given  # as in XGBoost, the rest are free
    for position in np.flatnonzero(schema.category_counts).tolist():
        if directions[position]:
            column = position if schema.names is None else schema.names[position]
            raise ValueError(
                f"{name} constrains column {column!r}, but categories have no "
                "order. Convert the column to numbers, or give it 0."
            )
    return tuple(directions) if any(directions) else ()


def interaction_groups(given: Groups | None, schema: Schema) -> tuple[tuple[int, ...], ...]:
    """Return the groups by position."""
    return tuple(
        tuple(_positions("interaction_constraints", list(group), schema)) for group in given or ()
    )


def _positions(name: str, features: list[str | int], schema: Schema) -> list[int]:
    positions = []
    for feature in features:
        position = feature if isinstance(feature, int) else find_name(feature, schema.names)
        if isinstance(feature, int):
            # An integer is always a position, as in XGBoost, even where columns are numbered.
            if not 0 <= feature < schema.n_features:
                raise ValueError(
                    f"{name} holds the position {feature}, but X has {schema.n_features} columns"
                )
        elif not schema.names:
            raise ValueError(f"{name} names {show(feature)}, but X has no names. Use positions.")
        if position is None:
            hint = suggest(str(feature), map(str, schema.names or ()))
            raise ValueError(f"{name} names {show(feature)}, which is not a column of X.{hint}")
        positions.append(position)
    return positions
