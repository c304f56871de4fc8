"""What a column held in training, and how a later column is encoded as floats to match it."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import pairwise, repeat
from typing import Any, get_args

import numpy as np
from numpy.typing import NDArray

from boostcore.common.lazy import cached_property
from boostcore.common.limits import MAX_LEVELS, MAX_TABLE_LEVELS
from boostcore.common.messages import show
from boostcore.common.types import Mask
from boostcore.data.readers.columns import CodedColumn, Column
from boostcore.data.readers.factors import Factor
from boostcore.data.readers.values import Kind, Value, read_cell
from boostcore.data.text.matching import Matcher
from boostcore.data.text.notation import CONVENTIONS, DOTTED_THOUSANDS, Notation
from boostcore.data.text.quantities import is_unit
from boostcore.data.text.spelling import LOST_BY_READERS

_NOUNS = {"number": "numbers", "text": "text", "date": "dates", "duration": "durations"}
_REMEDIES = {
    "number": "Convert it to numbers, with None or NaN for missing values.",
    "text": "Pass the text itself, not category codes: levels match by value.",
    "date": "Convert it to dates, with None or NaT for missing values.",
    "duration": "Convert it to durations, with None or NaT for missing values.",
}
TELLING_ROWS = 50  # fewer may lack a level, or hold only new ones, by chance
_PLAIN = Notation()
_UNKNOWN = -1.0
_SMALL_DICTIONARY = 256  # reading all of it takes less time than finding the part that is used


@dataclass(eq=False)
class Feature:
    """What a column held in training. No tree depends on one of the kind "empty"."""

    kind: Kind
    levels: tuple[Value, ...] = ()  # The ascending values, if the feature is categorical.
    notation: Notation = _PLAIN  # How text is read, if the kind is not "text".
    spellings: Mapping[str, int] = field(default_factory=dict)  # The codes of levels' variants.
    pruned: bool = False  # Whether rare texts were left out of the levels.
    truncates: bool = False  # Whether a number loses its fraction before it is looked up.

    def __post_init__(self) -> None:
        self.spellings = dict(sorted(self.spellings.items()))
        self.codes = {level: float(code) for code, level in enumerate(self.levels)}
        self.codes.update((text, float(code)) for text, code in self.spellings.items())
        # Whether each distinct value must be looked at, even in a column of this feature's kind.
        self.reads_values = bool(self.levels) or self.notation.name == DOTTED_THOUSANDS
        self._matcher = Matcher(self.kind, self.levels)

    def encode(
        self,
        column: Column,
        subject: str,
        missing: float,
        used_rows: Mask | None = None,
        threads: int = 1,
    ) -> NDArray[Any]:
        """Return a float for each row. If `reads_values`, the column must be a `CodedColumn`.

        A value that cannot be read is an error, unless no row of the mask `used_rows` holds it.
        """
        if column.kind == self.kind and not self.reads_values:
            return column.floats()
        if self.kind == "empty" or not isinstance(column, CodedColumn):
            if not (self.kind == "empty" or self.notation.strays or column.is_empty(used_rows)):
                raise self._mismatch(column.kind, column.examples(), subject)
            return np.full(column.n_rows, np.nan, dtype=np.float32)
        floats: list[float | None] = [None] * len(column.values)
        if self.levels and column.kind == self.kind and not column.kinds:
            floats = list(map(self.codes.get, column.values))
        if None in floats:
            self._encode_rest(floats, column, subject, missing, used_rows)
        blank = np.float32("nan") if self.levels else np.float64("nan")
        return column.factor.spread(column.slots, floats, blank, threads)

    def encode_levels(self, cells: list[Any] | Factor, missing: float) -> NDArray[Any] | None:
        """Return what `encode` would give, in a fraction of its time on a short column.

        Return None where `encode` might fail, or a check of the batch might find fault.
        """
        if not (self.kind == "text" or (self.kind == "number" and missing != missing)):
            return None
        values, slots = (cells, None) if isinstance(cells, list) else _values_and_slots(cells)
        if values is None:
            return None
        try:
            codes = list(map(self._quick_codes.get, values, repeat(_UNKNOWN)))
            if slots is None and len(values) < TELLING_ROWS and _UNKNOWN in codes:
                for row, cell in enumerate(values):
                    if codes[row] == _UNKNOWN and cell != 0:  # a 0 may show that these are codes
                        codes[row] = self.encode_cell(cell, "", missing)
        except (TypeError, ValueError):
            return None
        encoded = np.array(codes, np.float32)
        if slots is None:
            return None if _UNKNOWN in codes else encoded
        return None if _UNKNOWN in (encoded := encoded.take(slots)) else encoded

    @cached_property
    def _quick_codes(self) -> dict[Any, float]:
        # A null may be a level that the reader of a file has lost.
        may_be_lost = any(word in self.codes for word in LOST_BY_READERS)
        return self.codes | ({} if may_be_lost else {None: math.nan})

    def encode_cell(self, cell: object, subject: str, missing: float) -> float:
        """Return what `encode` would give for a column of this one cell."""
        if self.kind == "empty":
            return math.nan
        kind, value = read_cell(cell, subject)
        if value is None or (kind == "number" and value == missing):
            return math.nan
        return self.encode_value(kind, value, subject, missing)

    def encode_value(self, kind: Kind, value: Value, subject: str, missing: float) -> float:
        """Return the float for a canonical value that is not missing."""
        if self.kind == "text":
            return self._find_text_level(kind, value, subject)
        if isinstance(value, str):
            read = self.notation.read(self.kind, value, subject)
            if read is None:
                raise self._mismatch(kind, [value], subject)
            if read != read or (self.kind == "number" and read == missing):
                return math.nan
            is_identifier = self.levels and abs(read) >= 2**53 and value.strip().isdecimal()
            value = int(value) if is_identifier else read
        elif kind != self.kind:
            if self.notation.strays:
                return math.nan
            raise self._mismatch(kind, [value] if kind == "number" else [], subject)
        elif self.notation.name:
            self.notation.check_number(value, subject)
        if not self.levels:
            return float(value)
        if value in self.codes:
            return self.codes[value]
        if self.truncates:
            return self.codes.get(int(value), math.nan) if abs(value) < math.inf else math.nan
        codes = self._matcher.by_value(self.kind, value) if isinstance(value, float) else []
        return self._only_level(codes, value, subject)

    def to_state(self) -> dict[str, Any]:
        """Return this feature as plain JSON data, without the keys that it does not use."""
        name, unit, strays = self.notation
        optional = {"notation": name, "unit": unit, "strays": strays}
        optional |= {"spellings": dict(self.spellings), "pruned": self.pruned}
        optional["truncates"] = self.truncates
        optional["wide"] = len(self.levels) > MAX_LEVELS  # only derived tables can read so many
        used = {key: value for key, value in optional.items() if value}
        return {"kind": self.kind, "levels": list(self.levels)} | used

    def _encode_rest(
        self,
        floats: list[float | None],
        column: CodedColumn,
        subject: str,
        missing: float,
        used_rows: Mask | None,
    ) -> None:
        """Fill in the floats of the values that are not levels as they stand."""
        used = None if used_rows is None else set(column.factor.occupied(used_rows).tolist())
        for index, (kind, value) in enumerate(column.typed_values()):
            if floats[index] is None:
                try:
                    floats[index] = self.encode_value(kind, value, subject, missing)
                except ValueError:
                    if used is None or column.slots[index] in used:
                        raise
                    floats[index] = math.nan

    def _find_text_level(self, kind: Kind, value: Value, subject: str) -> float:
        if isinstance(value, str):
            if value in self.codes:
                return self.codes[value]
            # If two levels differ only in case, then case matters, and a third spelling is new.
            codes = self._matcher.by_text(value)
            return float(codes[0]) if len(codes) == 1 else math.nan
        # A CSV reader parses a batch that holds only the levels that look like numbers or dates. If
        # training had no such level, the column has changed its type.
        if not self.pruned and kind not in self._matcher.kinds:
            raise self._mismatch(kind, [value] if kind == "number" else [], subject)
        return self._only_level(self._matcher.by_value(kind, value), value, subject)

    def _only_level(self, codes: list[int], value: Value, subject: str) -> float:
        if len(codes) > 1:
            first, second = (show(self.levels[code]) for code in codes[:2])
            raise ValueError(
                f"{subject} holds {show(value)}, which is ambiguous: it may be the level {first} "
                f"or {second}. Pass the values as in training; for text, tell the file's reader "
                "so, as with pandas.read_csv(path, dtype=str)."
            )
        return float(codes[0]) if codes else math.nan

    def _mismatch(self, kind: Kind, examples: list[Any], subject: str) -> ValueError:
        example = f", such as {show(examples[0])}" if examples else ""
        levels = f" Its levels are {show(self.levels)}." if self.levels else ""
        return ValueError(
            f"{subject} held {_NOUNS[self.kind]} in training but now holds {_NOUNS[kind]}"
            f"{example}. {_REMEDIES[self.kind]}{levels}"
        )


NUMBER = Feature("number")
EMPTY = Feature("empty")


def _values_and_slots(factor: Factor) -> tuple[list[Any] | None, NDArray[Any] | None]:
    """Return the cells of a short column, or a dictionary that is no longer than its column."""
    if len(factor.slots) < TELLING_ROWS:
        found = iter(factor.fetch(factor.slots[factor.slots >= 0]))
        return [None if slot < 0 else next(found) for slot in factor.slots.tolist()], None
    if factor.size > max(_SMALL_DICTIONARY, len(factor.slots)):
        return None, None
    return [*factor.fetch(np.arange(factor.size)), None], factor.slots


def restore_feature(state: dict[str, Any]) -> Feature:
    """Rebuild a feature from untrusted data, which `Feature.to_state` must have written."""
    kind: Any = state.get("kind")
    if kind not in get_args(Kind):
        raise ValueError(f"invalid schema: unknown kind of feature {show(kind)}")
    levels = _check_levels(kind, state.get("levels"))
    name, unit, spellings = state.get("notation", ""), state.get("unit", ""), state.get("spellings")
    strays, pruned, truncates = "strays" in state, "pruned" in state, "truncates" in state
    is_valid = (
        name in ("", *CONVENTIONS.get(kind, ()))
        and (unit == "" or (kind == "number" and type(unit) is str and is_unit(unit)))
        and not ((name or unit or strays) and (levels or kind == "empty"))
        and (not pruned or kind in ("text", "empty"))
        and (not truncates or (kind == "number" and set(map(type, levels)) == {int}))
        and all(state.get(key, True) is True for key in ("strays", "pruned", "truncates", "wide"))
        and (spellings is None or (kind == "text" and _are_spellings(spellings, levels)))
    )
    if is_valid:
        notation = Notation(name, unit, strays)
        feature = Feature(kind, levels, notation, spellings or {}, pruned, truncates)
        if feature.to_state().keys() == state.keys():
            return feature
    raise ValueError(f"invalid schema: bad record of a feature of kind {kind}")


def _check_levels(kind: Kind, levels: Any) -> tuple[Value, ...]:
    fewest, most = int(kind == "text"), 0 if kind == "empty" else MAX_TABLE_LEVELS
    if type(levels) is not list or not fewest <= len(levels) <= most:
        raise ValueError(f"invalid schema: wrong number of levels for a feature of kind {kind}")
    for level in levels:
        if kind == "text":
            valid = type(level) is str and bool(level.strip())
        else:
            valid = type(level) is int or (type(level) is float and 0 < abs(level) % 1 < 1)
        if not valid:
            raise ValueError(f"invalid schema: {show(level)} is not a level of kind {kind}")
    if any(low >= high for low, high in pairwise(levels)):
        raise ValueError("invalid schema: levels are not ascending and distinct")
    return tuple(levels)


def _are_spellings(spellings: Any, levels: tuple[Value, ...]) -> bool:
    return (
        type(spellings) is dict
        and all(type(text) is str and text.strip() for text in spellings)
        and all(type(code) is int and 0 <= code < len(levels) for code in spellings.values())
        and spellings.keys().isdisjoint(levels)
    )
