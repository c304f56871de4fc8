"""The ways in which users write monotone and interaction constraints."""

import ast
import numbers
from collections.abc import Mapping
from typing import Any

from boostcore.parameters.domains import Domain

Directions = tuple[int, ...] | dict[str | int, int]
Groups = tuple[tuple[str | int, ...], ...]


class Monotone(Domain):
    """A direction for each feature in order, or for some by name or position."""

    annotation = "str | ArrayLike | Mapping[Any, int]"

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

    annotation = "str | Iterable[Iterable[int | str]]"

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
