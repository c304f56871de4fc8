"""How a column writes its numbers or dates as text: inferred in training, and stored."""

import datetime
import math
import re
from collections.abc import Mapping
from typing import NamedTuple

from boostcore.common.messages import show
from boostcore.data.readers.values import Kind, read_time
from boostcore.data.text import parsing
from boostcore.data.text.parsing import PARSERS, PLAIN_PARSERS, UNITS, Readings, is_placeholder
from boostcore.data.text.quantities import split_word, word_form

# This notation needs care, because by default a CSV reader takes its "1.234" for a fraction.
DOTTED_THOUSANDS = "1.234,5"
CONVENTIONS: dict[Kind, dict[str, int]] = {
    "number": {"1,234.5": parsing.POINT, "1234,5": parsing.COMMA, DOTTED_THOUSANDS: parsing.COMMA},
    "date": {
        "day-first": parsing.DAY_FIRST,
        "month-first": parsing.MONTH_FIRST,
        "year-first": parsing.YEAR_FIRST,
    },
}
_REMEDIES = {
    "number": (
        "Convert it to numbers, or tell the file's reader which mark is which, as with "
        "pandas.read_csv(path, thousands=',') or decimal=','"
    ),
    "date": (
        "Write its dates as in '2024-01-31', or convert them, as with "
        "pandas.to_datetime(column, format='%d/%m/%Y')"
    ),
}
_OR_DECLARE = ". If it holds categories, give it a categorical type."
_UNITS_WITH_POINT = ("", "%", "$", "£")  # with these, "1.234" is a fraction unless shown otherwise
_BOUND = re.compile(r"^\s*[<>≤≥~]=?|\+\s*$")
_FULL_YEAR = re.compile(r"\d{4}")
# strptime puts a year of two digits between 1969 and 2068.
_EARLY, _LATE = (read_time(datetime.date(year, 1, 1)) for year in (1979, 2059))

# The readings and the unit of each distinct text in a column.
Parsed = Mapping[str, tuple[Readings, str]]


class AmbiguityError(ValueError):
    """A training column can be read in two ways, and none of its values tells which is meant."""


class Notation(NamedTuple):
    """What training showed of the text in a column of numbers, dates or durations."""

    name: str = ""  # One of `CONVENTIONS`. Without one, only text with a single reading is read.
    unit: str = ""  # The currency, percent sign or word such as "kg" that the numbers carried.
    strays: bool = False  # Whether some cells held other text, which then counts as missing.

    @property
    def _has_decimal_comma(self) -> bool:
        return self.name.endswith(",5")

    def read(self, kind: Kind, text: str, subject: str) -> float | None:
        """Return a text's value, NaN if it is missing, or None if it is not of this kind."""
        bare, word = (text, "") if self.unit in UNITS else split_word(text)
        is_plain = not (word or self._has_decimal_comma)
        if is_plain and (plain := PLAIN_PARSERS[kind](text)) is not None:
            return plain
        parsed = PARSERS[kind](bare)
        if parsed is None and self.strays and kind == "number":
            parsed = PARSERS[kind](_BOUND.sub("", bare))  # "<0.1" and "90+" lie at their bounds
        if parsed is None:
            return math.nan if self.strays or is_placeholder(text) else None
        readings, unit = parsed[0], parsed[1] or word
        # A bare number in training may have been a percentage or a share.
        if unit and word_form(unit) != word_form(self.unit) and (self.unit or unit == "%"):
            had = f"were in {self.unit!r}" if self.unit else "had no such sign"
            raise ValueError(
                f"{subject} holds {show(text)}, but its numbers in training {had}. Convert it to "
                "numbers on the scale of training."
            )
        if self.name:
            if (value := readings[CONVENTIONS[kind][self.name]]) is None:
                raise ValueError(
                    f"{subject} holds {show(text)}, which does not fit its notation in training "
                    f"({self.name}). {_REMEDIES[kind]}."
                )
            return value
        if _has_two_readings(readings) and not (
            kind == "number" and _is_plain_fraction(text, unit)
        ):
            raise ValueError(f"{_two_ways(kind, text, subject)}.")
        return next(value for value in readings if value is not None)

    def check_number(self, number: float, subject: str) -> None:
        """Refuse a number that a reader may have made of text with a dot between its thousands."""
        if self.name == DOTTED_THOUSANDS and 1 < abs(number) < 1000 and number % 1:
            raise ValueError(
                f"{subject} holds the number {show(number)}, but in training it was text with dots "
                "between the thousands, which a reader takes for decimal points. Pass it as text, "
                "as with pandas.read_csv(path, dtype=str), or train on numbers."
            )


def infer_notation(kind: Kind, parsed: Parsed, subject: str) -> Notation:
    """Return the notation that a column's texts prove, or raise AmbiguityError."""
    units = sorted({unit for _, unit in parsed.values()} - {""})
    if len(units) > 1:
        raise AmbiguityError(
            f"{subject} holds numbers in both {units[0]!r} and {units[1]!r}. Convert it to numbers "
            f"in one unit{_OR_DECLARE}"
        )
    unit = "".join(units)
    if kind == "duration":
        return Notation()
    by_convention = zip(*(readings for readings, _ in parsed.values()), strict=True)
    fitting = [place for place, values in enumerate(by_convention) if None not in values]
    if kind == "date":
        _check_century(parsed, fitting, subject)
    elif parsing.POINT in fitting and all(_is_plain_fraction(text, unit) for text in parsed):
        return Notation(unit=unit)
    twofold = [text for text, (readings, _) in parsed.items() if _has_two_readings(readings)]
    if len(fitting) != 1:
        if twofold:
            raise AmbiguityError(_two_ways(kind, min(twofold), subject) + _OR_DECLARE)
        return Notation(unit=unit)
    name = next(name for name, place in CONVENTIONS[kind].items() if place == fitting[0])
    if kind == "number" and fitting == [parsing.COMMA]:
        has_commas = any("," in text for text in parsed)
        if not has_commas or any(parsing.plain_number(text) is not None for text in twofold):
            name = DOTTED_THOUSANDS
    return Notation(name, unit)


def _has_two_readings(readings: Readings) -> bool:
    return len(set(readings) - {None}) > 1


def _is_plain_fraction(text: str, unit: str) -> bool:
    return "," not in text and unit in _UNITS_WITH_POINT


def _two_ways(kind: Kind, text: str, subject: str) -> str:
    reason = (
        "its mark may be a decimal one or stand between thousands"
        if kind == "number"
        else "the order of day, month and year is open"
    )
    return (
        f"{subject} holds {show(text)}, which is ambiguous: {reason}, and the column's values in "
        f"training do not settle it. {_REMEDIES[kind]}"
    )


def _check_century(parsed: Parsed, fitting: list[int], subject: str) -> None:
    """Refuse years of two digits that run across the year at which strptime changes century."""
    if not fitting:
        return
    short = {
        readings[fitting[0]] or 0: text
        for text, (readings, _) in parsed.items()
        if not _FULL_YEAR.search(text)
    }
    if short and min(short) < _EARLY and max(short) >= _LATE:
        raise AmbiguityError(
            f"{subject} holds {show(short[max(short)])}, whose century is ambiguous. Write its "
            f"years with four digits, or convert it to dates{_OR_DECLARE}"
        )
