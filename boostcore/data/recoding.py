"""Signs, which only a whole batch can show, that a column names its levels in another way."""

import numpy as np
from numpy.typing import NDArray

from boostcore.common.messages import show, warn
from boostcore.data.encoding import Feature
from boostcore.data.readers.columns import CodedColumn
from boostcore.data.text.spelling import LOST_BY_READERS

TELLING_ROWS = 50  # fewer may lack a level, or hold only new ones, by chance
_FEWEST_CODES = 3


def check_batch(
    feature: Feature, column: CodedColumn, encoded: NDArray[np.floating], subject: str
) -> None:
    """Refuse codes in place of levels, and warn of levels that seem to have been lost."""
    if column.kind == "number" and 0 in column.values and 0 not in feature.codes:
        _refuse_codes(feature, column, encoded, subject)
    if column.n_rows < TELLING_ROWS:
        return
    may_all_be_new = feature.pruned and column.kind == "text"
    if len(column.values) > 1 and not may_all_be_new and _is_all_missing(encoded):
        known = f", and training saw {show(feature.levels)}" if feature.levels else ""
        warn(
            f"{subject} holds none of its {'levels' if feature.levels else 'values'} in training, "
            f"so all of it is read as missing. It has {show(column.values)}{known}. Write them "
            "alike if they are the same."
        )
    words = [word for word in LOST_BY_READERS if word in feature.codes]
    if (
        words
        and set(words).isdisjoint(column.values)
        and not column.factor.spread(column.slots, True, np.False_).all()
    ):
        warn(
            f"{subject} had the level {words[0]!r} in training, and now has missing values but "
            "not that level. If pandas.read_csv took it for a missing value, pass it "
            "keep_default_na=False, na_values=['']."
        )


def _refuse_codes(
    feature: Feature, column: CodedColumn, encoded: NDArray[np.floating], subject: str
) -> None:
    """Codes count from 0, which is no level here, and stay below the number of levels."""
    n_levels, values = len(feature.levels), set(column.values) - {-1}  # pandas' code for NaN
    if len(values) < 2 or not all(type(it) is int and 0 <= it < n_levels for it in values):
        return
    zero = column.values.index(0)
    if not np.isnan(encoded[np.argmax(column.factor.slots == column.slots[zero])]):
        return  # a level spells it, as "0" does
    # A level that training happened to lack is rare, and comes with the highest of the others.
    n_zeros = column.counts()[zero]
    is_common = n_zeros >= max(_FEWEST_CODES, column.n_rows / n_levels / 4)
    is_complete = len(values) == n_levels >= _FEWEST_CODES
    if (is_common if column.n_rows >= TELLING_ROWS else is_complete) or (
        len(values) >= _FEWEST_CODES and _is_all_missing(encoded)
    ):
        raise ValueError(
            f"{subject} seems to hold category codes, which count from 0, but its levels in "
            f"training were {show(feature.levels)}. Levels match by value: pass those, and NaN "
            "for 0 if it is a new level."
        )
    if column.n_rows >= TELLING_ROWS:
        warn(
            f"{subject} holds 0, which is read as missing: its levels in training were "
            f"{show(feature.levels)}. If it holds category codes, pass the levels instead."
        )


def _is_all_missing(encoded: NDArray[np.floating]) -> bool:
    return bool(np.isnan(encoded[0]) and np.isnan(encoded).all())
