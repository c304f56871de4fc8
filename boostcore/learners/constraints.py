"""Monotone and interaction constraints, from XGBoost's spellings to the engine's positions."""

import ast
import numbers
from collections.abc import Mapping
from typing import Any

import numpy as np

from boostcore.common.hints import suggest
from boostcore.data.readers.names import find_name
from boostcore.data.readers.values import show
from boostcore.data.schema import Schema
from boostcore.parameters.domains import Domain

Directions = tuple[int, ...] | dict[str | int, int]
Groups = tuple[tuple[str | int, ...], ...]


class Monotone(Domain):
    """A direction for each feature in order, or for some by name or position."""

    def read(self, name: str, value: Any) -> Directions | None:
        entries = self._parsed(name, value)
        if isinstance(entries, Mapping):
            if not all(map(_is_feature, entries)):
                raise TypeError(self._fault(name, value))
            signs = self._signs(name, value, entries.values())
            return dict(zip(map(_plain, entries), signs, strict=True)) if any(signs) else None
        if not isinstance(entries, list | tuple):
            raise TypeError(self._fault(name, value))
        return self._signs(name, value, entries) or None

    def __str__(self) -> str:
        return "a list of 1, 0 and -1, a dict of them by feature, or text such as '(1,0,-1)'"

    def _parsed(self, name: str, value: Any) -> Any:
        if not isinstance(value, str):
            return _listed(value)
        entries = _literal(value, self._fault(name, value))
        return [entries] if isinstance(entries, int) else entries  # "(1)" is not a tuple

    def _signs(self, name: str, value: Any, entries: Any) -> tuple[int, ...]:
        if not all(isinstance(entry, numbers.Real) and entry in (-1, 0, 1) for entry in entries):
            raise ValueError(self._fault(name, value))
        return tuple(map(int, entries))


class Interactions(Domain):
    """Groups of features, by name or position."""

    def read(self, name: str, value: Any) -> Groups | None:
        fault = self._fault(name, value)
        groups = _literal(value, fault) if isinstance(value, str) else _listed(value)
        if not isinstance(groups, list | tuple):
            raise TypeError(fault)
        groups = [_listed(group) for group in groups]
        for group in groups:
            if not isinstance(group, list | tuple | set) or not all(map(_is_feature, group)):
                raise TypeError(fault)
        return tuple(tuple(sorted(map(_plain, group), key=repr)) for group in groups) or None

    def __str__(self) -> str:
        return "a list of lists of feature names or positions, or text such as '[[0,1],[2]]'"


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


def _literal(text: str, fault: str) -> Any:
    try:
        return ast.literal_eval(text.strip() or "()")
    except (ValueError, SyntaxError, TypeError, RecursionError):
        raise ValueError(fault) from None


def _listed(value: Any) -> Any:
    if isinstance(value, range):
        return list(value)
    # A Series that is indexed by names says which feature each entry is for.
    if hasattr(value, "to_dict") and any(isinstance(key, str) for key in value.to_dict()):
        return value.to_dict()
    return value.tolist() if hasattr(value, "tolist") else value


def _is_feature(value: Any) -> bool:
    return isinstance(value, str | numbers.Integral) and not isinstance(value, bool)


def _plain(feature: Any) -> str | int:
    return str(feature) if isinstance(feature, str) else int(feature)
