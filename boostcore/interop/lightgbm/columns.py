"""Names and category levels, between a `Schema` and LightGBM's file.

LightGBM's splits list category codes, which count a frame's levels in the frame's order or are the
numbers in the column themselves. boostcore's codes follow the sorted levels.
"""

import re
from collections.abc import Collection, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from boostcore.common.limits import MAX_LEVELS
from boostcore.common.messages import show
from boostcore.data.readers.names import Name, find_name, name_column
from boostcore.data.readers.values import read_cell
from boostcore.data.schema import Schema
from boostcore.interop.runs import Integers

MOST_CODE = 2**31 - 1
UNUSED = "none"
BLANK = -1  # our code for a level that we read as a missing value
# White space would split a name, and the others would break the JSON of LightGBM's dump_model.
_UNWRITABLE = re.compile(r'[\x00-\x20"\\\ud800-\udfff]')
_CODES = re.compile("-?[0-9]{1,10}")


class Info(NamedTuple):
    """What a file says of a column's values. Only a categorical column has codes."""

    low: float
    high: float
    codes: tuple[int, ...] = ()


class Recoding(NamedTuple):
    """LightGBM's codes of one column, in ascending order, and ours for each."""

    theirs: Integers
    ours: Integers


def format_info(low: float, high: float) -> str:
    """Spell the range of a numeric column."""
    return f"[{low:.17g}:{high:.17g}]"


def read_info(text: str) -> Info | None:
    """Return what an entry of ``feature_infos`` says, which is nothing for an unused column."""
    if text == UNUSED:
        return None
    try:
        if text[0] + text[-1] == "[]":
            low, high = map(float, text[1:-1].split(":"))
            return Info(low, high)
    except ValueError:
        pass
    if not all(map(_CODES.fullmatch, words := text.split(":"))):
        raise ValueError(f"'feature_infos' holds {show(text)}, which is no range or list of codes")
    codes = tuple(map(int, words))
    return Info(min(codes), max(codes), codes)


def read_names(names: list[str]) -> list[str] | None:
    """Return the names, unless they are those that LightGBM gives to unnamed columns."""
    for prefix in ("Column_", ""):
        if all(name == f"{prefix}{position}" for position, name in enumerate(names)):
            return None
    return names


def write_names(schema: Schema) -> list[str]:
    """Return distinct names that a file can hold, which LightGBM does not match columns by."""
    if schema.names is None:
        return [f"Column_{position}" for position in range(schema.n_features)]
    names = [_UNWRITABLE.sub("_", str(name)) or "_" for name in schema.names]
    taken, seen = set(names), set()
    for position, name in enumerate(names):
        if name in seen:
            while name in taken:
                name = f"{name}_{position}"
            names[position] = name
            taken.add(name)
        seen.add(name)
    return names


def find_column(key: Any, names: Sequence[Name] | None, n_features: int, argument: str) -> int:
    """Return the position of a column that an argument gives by name or position."""
    position = find_name(key, names or ()) if isinstance(key, str) else key
    if not (isinstance(position, int | np.integer) and 0 <= position < n_features):
        raise ValueError(f"{argument} has {show(key)}, which is not one of the model's columns")
    return int(position)


def level_entry(
    codes: Integers, cells: Sequence[Any], column: str
) -> tuple[dict[str, Any], Recoding]:
    """Return a schema's record of the column that has these levels at these codes."""
    if len(cells) > MAX_LEVELS:
        raise ValueError(f"the splits on {column} need more than {MAX_LEVELS:,} categories")
    try:
        pairs: list[Any] = [read_cell(cell, column) for cell in cells]
    except TypeError as error:
        raise ValueError(str(error)) from None
    present = [pair for pair in pairs if pair[1] is not None]
    kinds, values = {kind for kind, _ in present}, {value for _, value in present}
    if len(kinds) != 1 or len(values) < len(present):
        raise ValueError(
            f"the levels of {column} are not distinct values of one type. Rename them, in the data "
            "and through categories="
        )
    levels = sorted(values)
    ours = {level: code for code, level in enumerate(levels)}
    recoded = np.array([ours.get(value, BLANK) for _, value in pairs], np.int64)
    return {"kind": kinds.pop(), "levels": levels}, Recoding(codes, recoded)


def are_codes(schema: Schema, position: int, most: int = MOST_CODE) -> bool:
    """Return whether each level of a column can be its own code."""
    levels: Any = schema.levels(position)
    is_whole = schema.features[position].kind == "number" and set(map(type, levels)) == {int}
    return is_whole and levels[0] >= 0 and levels[-1] <= most


def recodings_of(schema: Schema, codes: Mapping[int, Any]) -> dict[int, Recoding]:
    """Return the codes of each categorical column.

    ``codes`` may give LightGBM's code for each level, and then for each other spelling of one. By
    default a whole number is its own code, and other levels are counted from 0.
    """
    recodings = {}
    for position, feature in schema.features.items():
        if levels := feature.levels:
            own = levels if are_codes(schema, position) else range(len(levels))
            theirs = np.array(codes.get(position, own), np.int64)
            ours = np.array([*range(len(levels)), *feature.spellings.values()])[: len(theirs)]
            order = np.argsort(theirs)
            recodings[position] = Recoding(theirs[order], ours[order])
    return recodings


def frame_levels(schema: Schema, code_columns: Collection[int]) -> dict[int, Sequence[Any]]:
    """Return the level at each code, for the columns that LightGBM is to get as categories."""
    lists: dict[int, Sequence[Any]] = {}
    for position, feature in schema.features.items():
        if not feature.levels:
            continue
        column, levels = name_column(schema.names, position), list[Any](feature.levels)
        if feature.kind not in ("text", "number"):
            raise ValueError(
                f"LightGBM cannot express the levels of {column}: its categories are text or "
                "numbers. Convert them before training."
            )
        if position in code_columns or (schema.names is None and feature.kind == "number"):
            if not are_codes(schema, position):
                raise ValueError(
                    f"LightGBM cannot express the levels of {column} as plain numbers, which must "
                    f"be codes from 0 to {MOST_CODE:,}. Train on such codes, or give it a category "
                    "column of a frame."
                )
        elif are_codes(schema, position, MAX_LEVELS - 1):
            # LightGBM takes an array's numbers for codes, so each level is made its own code.
            lists[position] = range(levels[-1] + 1)
        else:
            lists[position] = [*levels, *feature.spellings]
    return lists


def codes_in(schema: Schema, lists: Mapping[int, Sequence[Any]]) -> dict[int, Any]:
    """Return the codes that `frame_levels` has given, in the form that `recodings_of` takes."""
    counted = (at for at in lists if not are_codes(schema, at, MAX_LEVELS - 1))
    return {position: range(len(lists[position])) for position in counted}
