"""Column names, and the rule by which one that is spelt a little differently still matches."""

import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from boostcore.data.text.spelling import group_by

Name = str | int

# What a file may have between its fields, under the name that an error gives it.
SEPARATORS = {";": "semicolon", "\t": "tab", "|": "pipe", ",": "comma", " ": "space"}
# A byte-order mark, and what becomes of it in a file that is decoded as Latin-1.
_BYTE_ORDER_MARKS = ("\ufeff", "\xef\xbb\xbf")
_NAMES_SHOWN = 10
_NAME_TYPES = frozenset({str, int})


def canonical_names(labels: Iterable[Any]) -> tuple[Name, ...]:
    """Keep text and integer labels, spell others as text, and refuse duplicates."""
    names = tuple(labels)
    if not _NAME_TYPES.issuperset(map(type, names)):
        names = tuple(
            int(label) if type(label) is int or isinstance(label, np.integer) else str(label)
            for label in names
        )
    if len(set(names)) < len(names):
        repeated = [name for name, count in Counter(names).items() if count > 1]
        raise ValueError(f"X has duplicate column names: {list_names(repeated)}. Rename them.")
    return names


def match_names(wanted: Sequence[Name], present: Sequence[Name]) -> list[int | None]:
    """Return the position of each wanted name among those present, or None if it has no match.

    Equal names match. Of the rest, two match if they differ only in padding, a byte-order mark or
    Unicode form, or else also in case, and no third name could be meant. A wanted name also matches
    with underscores for spaces, since that is how LightGBM's files spell it.
    """
    position_of = {name: position for position, name in enumerate(present)}
    positions = [position_of.get(name) for name in wanted]
    if None not in positions:
        return positions
    taken = set(positions)
    absent = group_by(dict.fromkeys(name for name in wanted if name not in position_of), _caseless)
    spare = group_by((name for name in present if position_of[name] not in taken), _caseless)
    for key, ours in absent.items():
        theirs = spare.get(key, [])
        if len(ours) == len(theirs) == 1:
            position_of[ours[0]] = position_of[theirs[0]]
        elif len(ours) > 1:  # names such as "x" and "X", which only their case tells apart
            alike = group_by(theirs, _plain)
            for form, names in group_by(ours, _plain).items():
                if len(names) == len(alike.get(form, [])) == 1:
                    position_of[names[0]] = position_of[alike[form][0]]
    taken = {position_of.get(name) for name in wanted}
    free = (name for name in present if position_of[name] not in taken)
    for respelt, names in group_by(free, lambda name: str(name).replace(" ", "_")).items():
        if len(names) == 1:
            position_of.setdefault(respelt, position_of[names[0]])
    return [position_of.get(name) for name in wanted]


def find_name(name: Name, names: Sequence[Name] | None) -> int | None:
    """Return the position of the column that a parameter names, or None if there is no such one."""
    return match_names([name], names or ())[0]


def find_columns(names: Sequence[Name], present: Sequence[Name], subject: str = "X") -> list[int]:
    """Return the position of each of a model's columns among those present."""
    positions = match_names(names, present)
    found = [position for position in positions if position is not None]
    if len(found) == len(names):
        return found
    absent = [name for name, position in zip(names, positions, strict=True) if position is None]
    taken = set(found)
    others = [name for position, name in enumerate(present) if position not in taken]
    raise ValueError(
        f"{subject} lacks columns that the model was trained on: {list_names(absent)}. "
        + (f"It has others instead: {list_names(others)}. " if others else "")
        + _advice(absent, others)
    )


def name_column(names: Sequence[Name] | None, position: int) -> str:
    """Name a column in a message."""
    return f"column {position if names is None else names[position]!r}"


def list_names(names: Sequence[Name]) -> str:
    """Quote some names in a message."""
    listed = ", ".join(map(repr, names[:_NAMES_SHOWN]))
    return listed + (f" and {len(names) - _NAMES_SHOWN} more" if len(names) > _NAMES_SHOWN else "")


def separator_advice(separator: str) -> str:
    """Tell how to read a file whose fields were left joined by this character."""
    return (
        f"Its file seems to have the {SEPARATORS[separator]} as its separator. Read it again with "
        f"that one, as in pandas.read_csv(path, sep={separator!r})."
    )


def _advice(absent: Sequence[Name], others: Sequence[Name]) -> str:
    keys = set(map(_caseless, absent))
    for separator in SEPARATORS:
        for name in others:
            fields = [_caseless(field).strip('"') for field in str(name).split(separator)]
            # Many names contain spaces, so one known word is not enough to suspect the space.
            least = 2 if separator == " " else 1
            if len(fields) > 1 and len(keys.intersection(fields)) >= least:
                return separator_advice(separator)
    if near := [name for name in others if _caseless(name) in keys]:
        return (
            f"Several names differ only in case or padding, so {list_names(near)} cannot be "
            "matched. Spell the names exactly as in training."
        )
    return "Supply each one under its name, with None or NaN where its value is unknown."


def _plain(name: Name) -> str:
    """Spell a name without its invisible characters, and the integer 0 as a file would: "0"."""
    text = str(name)
    for mark in _BYTE_ORDER_MARKS:
        if text.startswith(mark):
            # A CSV reader takes quotes for part of a name when the mark stands before them.
            text = text.removeprefix(mark).strip('"')
    if not text.isascii():
        text = "".join(letter for letter in text if unicodedata.category(letter) != "Cf")
        text = unicodedata.normalize("NFKC", text)
    return " ".join(text.split())


@lru_cache(maxsize=4096)  # a service meets the same names in every request
def _caseless(name: Name) -> str:
    return unicodedata.normalize("NFKC", _plain(name).casefold())
