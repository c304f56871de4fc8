"""Checks that a categorical column still names its levels as it did in training.

The commonest mistake is to pass category codes in place of the levels. One value cannot show that,
so these checks look at a whole batch of rows.
"""

from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

from boostcore.common.messages import show, warn
from boostcore.data.encoding import NUMBER, TELLING_ROWS, Feature
from boostcore.data.readers.columns import Cells, CodedColumn
from boostcore.data.readers.factors import Factor
from boostcore.data.readers.names import Name, name_column
from boostcore.data.text.spelling import LOST_BY_READERS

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
    """Refuse numbers that look like codes: they include 0, which is no level, and are all small."""
    n_levels, values = len(feature.levels), set(column.values) - {-1}  # pandas' code for NaN
    if len(values) < 2 or not all(type(it) is int and 0 <= it < n_levels for it in values):
        return
    zero = column.values.index(0)
    if not np.isnan(encoded[np.argmax(column.factor.slots == column.slots[zero])]):
        return  # The 0 matched a level that is text, such as "0".
    # If 0 were a level that training happened to lack, it would be rare, and the batch would also
    # hold the highest level. Codes show neither sign.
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


def check_bare_codes(cells: Cells, subject: str) -> None:
    """Refuse a column of a categorical type, unless each of its values is its own code.

    This is for an imported model that knows a column's codes but not its levels. Its own library
    would read the frame's own codes, which mean something else in every frame.
    """
    if isinstance(cells, Factor):
        codes = cells.occupied()
        if list(cells.fetch(codes)) == codes.tolist():
            return
    example = f", such as {show(cells.fetch(codes[:3]))}" if isinstance(cells, Factor) else ""
    raise ValueError(
        f"{subject} holds categories{example}, but the imported model stored only their codes. "
        "Give from_xgboost the training frame's levels, as categories={name: "
        "frame[name].cat.categories}, or pass the codes as plain numbers."
    )


def check_guess(
    guessed: frozenset[int],
    typed: list[int],
    features: Mapping[int, Feature],
    names: tuple[Name, ...] | None,
) -> None:
    """Refuse a frame whose columns of a categorical type show that levels went to wrong columns.

    LightGBM's file does not name those columns. It gives its lists of levels to them in order.
    """
    if len(typed) == len(guessed):
        pairs = zip(typed, sorted(guessed), strict=True)
        doubted = [at for pair in pairs if pair[0] != pair[1] for at in pair]
    else:
        doubted = [at for at in typed if at not in guessed]
    for position in doubted:
        if features.get(position, NUMBER).kind != "empty":
            raise ValueError(
                "the imported model does not say which of its columns were categories, and the "
                f"type of {name_column(names, position)} or of a column before it does not suit "
                "the guess that was made. Give from_lightgbm the training frame's levels, as "
                "categories={name: frame[name].cat.categories}, or predict with "
                "boostcore.lightgbm.Booster."
            )
