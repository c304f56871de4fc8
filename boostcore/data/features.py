"""How one column becomes floats: learnt from the training data, then applied to any batch."""

import math
import re
from collections import Counter
from itertools import pairwise
from typing import Any, get_args

import numpy as np
from numpy.typing import NDArray

from boostcore.data.columns import CodedColumn, Column
from boostcore.data.limits import MAX_LEVELS, MAX_TABLE_LEVELS
from boostcore.data.notices import warn
from boostcore.data.spelling import (
    LOST_BY_READERS,
    TELLING_ROWS,
    least_numeric,
    plain_form,
    warn_if_suspect,
)
from boostcore.data.values import Kind, Value, read_cell, show
from boostcore.engine.lazy import cached_property

_UUID = re.compile(r"[0-9a-fA-F]{8}(-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}")
_NOUNS = {"number": "numbers", "text": "text", "date": "dates", "duration": "durations"}
_REMEDIES = {
    "number": "Convert it to numbers, with None or NaN for missing values.",
    "text": "Pass the text itself, not codes or parsed values; tell a file reader that it is text.",
    "date": "Convert it to dates, with None or NaT for missing values.",
    "duration": "Convert it to durations, with None or NaT for missing values.",
}


class Feature:
    """What a column held in training.

    Parameters
    ----------
    kind : {"number", "text", "date", "duration", "empty"}
        An empty feature held no value, so its type is unknown and no tree depends on it.
    levels : tuple
        The ascending values of a categorical feature. Empty for any other.
    """

    def __init__(self, kind: Kind, levels: tuple[Value, ...] = ()) -> None:
        self.kind = kind
        self.levels = levels
        self.codes = {level: float(code) for code, level in enumerate(levels)}

    def encode(self, column: Column, subject: str) -> NDArray[Any]:
        """Return a float for each row of a column, which is coded if this feature has levels."""
        if column.kind != self.kind:
            if self.kind != "empty" and not column.is_empty():
                raise self._mismatch(column.kind, column.examples(), subject)
            n_rows = len(column.factor.slots if isinstance(column, CodedColumn) else column.values)
            return np.full(n_rows, np.nan, dtype=np.float32)
        if not self.levels:
            return column.floats()
        assert isinstance(column, CodedColumn)
        codes = [self.codes.get(value, math.nan) for value in column.values]
        return column.factor.spread(column.slots, codes, np.float32("nan"))

    def encode_cell(self, cell: object, subject: str, missing: float) -> float:
        """Return what `encode` would give for a column of this one cell."""
        if self.kind == "empty":
            return math.nan
        kind, value = read_cell(cell, subject)
        if value is None or (kind == "number" and value == missing):
            return math.nan
        if kind != self.kind:
            raise self._mismatch(kind, [cell], subject)
        if not self.levels:
            return float(value)
        self.warn_if_respelt([value], subject)
        return self.codes.get(value, math.nan)

    def warn_if_respelt(self, values: list[Value], subject: str) -> None:
        """Warn about an unseen value that is a level but for its spelling or its precision."""
        for value in values:
            if value not in self.codes and (level := self._by_spelling.get(_fold(value))):
                warn(
                    f"{subject} holds {show(value)}, which is read as missing: training saw only "
                    f"{show(level)}. Write it alike if they are the same."
                )
                return

    def warn_if_recoded(self, column: CodedColumn, subject: str) -> None:
        """Warn if a batch as a whole seems to name the levels in another way, such as by codes."""
        values, codes = set(column.values), range(-1, len(self.levels))  # pandas' NaN is -1
        if len(column.factor.slots) < TELLING_ROWS or len(values) < 2:
            return
        if 0 in values and 0 not in self.codes and values.issubset(codes):
            warn(
                f"{subject} seems to hold category codes, which count from 0, but its levels in "
                f"training were {show(self.levels)}. Levels match by value: pass those."
            )
        elif values.isdisjoint(self.codes):
            warn(
                f"{subject} holds none of its levels in training, so all of it is read as missing. "
                f"It has {show(column.values)}, and training saw {show(self.levels)}. Write them "
                "alike if they are the same."
            )

    def warn_if_lost(self, column: CodedColumn, subject: str) -> None:
        """Warn if a batch has gaps, and none of a level that a CSV reader would turn into gaps."""
        words, factor = [word for word in LOST_BY_READERS if word in self.codes], column.factor
        if not words or len(factor.slots) < TELLING_ROWS or set(words) & set(column.values):
            return
        if not factor.spread(column.slots, True, np.False_).all():
            warn(
                f"{subject} had the level {words[0]!r} in training, and now has missing values but "
                "not that level. If pandas.read_csv took it for a missing value, pass it "
                "keep_default_na=False, na_values=['']."
            )

    @cached_property
    def _by_spelling(self) -> dict[Value, Value]:
        return {_fold(level): level for level in self.levels}

    def _mismatch(self, kind: Kind, examples: list[Any], subject: str) -> ValueError:
        example = f", such as {show(least_numeric(examples))}" if examples else ""
        return ValueError(
            f"{subject} held {_NOUNS[self.kind]} in training but now holds {_NOUNS[kind]}"
            f"{example}. {_REMEDIES[self.kind]}"
        )


NUMBER = Feature("number")
EMPTY = Feature("empty")


def learn_feature(
    column: Column,
    subject: str,
    is_category: bool,
    used_rows: NDArray[np.bool_] | None,
    most_levels: int,
) -> Feature:
    """Describe a training column, which must be coded if `is_category`."""
    if column.is_empty(used_rows):
        return EMPTY
    if not is_category and column.kind != "text":
        return NUMBER if column.kind == "number" else Feature(column.kind)
    assert isinstance(column, CodedColumn)
    if used_rows is None and len(column.values) <= most_levels:
        levels = tuple(sorted(dict.fromkeys(column.values)))
    else:
        levels = choose_levels(count_levels(column, used_rows), subject, most_levels)
    n_rows = len(column.factor.slots) if used_rows is None else int(used_rows.sum())
    return categorical_feature(column.kind, levels, subject, is_category, n_rows)


def categorical_feature(
    kind: Kind, levels: tuple[Value, ...], subject: str, is_category: bool, n_rows: int
) -> Feature:
    """Check the levels that so many training rows hold. Only text needs no `is_category`."""
    if math.inf in (levels[0], levels[-1]) or levels[0] == -math.inf:
        raise ValueError(f"{subject} is categorical but holds infinity. Replace it with NaN.")
    if not is_category:
        warn_if_suspect(levels, n_rows, subject)
    return Feature(kind, levels)


def restore_feature(kind: Any, levels: Any) -> Feature:
    """Rebuild a feature from untrusted data."""
    if kind not in get_args(Kind):
        raise ValueError(f"invalid schema: unknown kind of feature {show(kind)}")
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
    return Feature(kind, tuple(levels))


def count_levels(column: CodedColumn, used_rows: NDArray[np.bool_] | None) -> Counter[Value]:
    """Return how many of all rows, or of the masked ones, hold each value."""
    slots = column.factor.slots if used_rows is None else column.factor.slots[used_rows]
    slot_counts = np.bincount(slots[slots >= 0], minlength=column.factor.size)[column.slots]
    counts: Counter[Value] = Counter()
    for value, count in zip(column.values, slot_counts.tolist(), strict=True):
        if count:
            counts[value] += count
    return counts


def choose_levels(
    counts: Counter[Value], subject: str, most_levels: int = MAX_LEVELS
) -> tuple[Value, ...]:
    """Return the values that a feature has room for, ascending."""
    levels = sorted(counts)
    if len(levels) > most_levels:
        warn(
            f"{subject} has {len(levels):,} levels. The {most_levels:,} most frequent are kept and "
            "the rest are read as missing. Drop the column if it is an identifier."
        )
        # The sort is stable, so a tie goes to the lower value.
        levels = sorted(sorted(levels, key=counts.__getitem__, reverse=True)[:most_levels])
    return tuple(levels)


def _fold(value: Value) -> Value:
    if isinstance(value, str):
        text = plain_form(value).removesuffix(".")
        if _UUID.fullmatch(text):  # polars hands over its bare bytes
            raw = bytes.fromhex(text.replace("-", ""))
            return _fold(read_cell(raw, "a UUID")[1] or "")
        return text.casefold()
    # A fraction that has passed through float32 is no longer equal to itself.
    return float(np.float32(value)) if isinstance(value, float) else value
