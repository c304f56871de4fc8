"""The kinds of value that only LightGBM's parameters take. Each is read from text."""

import re
from dataclasses import dataclass
from typing import Any

from boostcore.parameters.domains import Domain, Flag, Integer, Interval

_FLAGS = {"true": True, "+": True, "1": True, "false": False, "-": False, "0": False}


class Text(Domain):
    """Any text."""

    annotation = "str"

    def read(self, name: str, value: Any) -> str:
        return str(value)

    def __str__(self) -> str:
        return "text"


class Keyword(Domain):
    """One of a few words, in any case. Each is given with its other spellings, by spaces."""

    annotation = "str"

    def __init__(self, kind: str, *spellings: str) -> None:
        self._kind = kind
        self._words = {word: line.split()[0] for line in spellings for word in line.split()}

    def read(self, name: str, value: Any) -> str:
        if (word := str(value).lower()) not in self._words:
            raise ValueError(f"Unknown {self._kind} {word}. {name} must be {self}.")
        return self._words[word]

    def __str__(self) -> str:
        return "one of " + ", ".join(map(repr, dict.fromkeys(self._words.values())))


@dataclass(frozen=True)
class ListOf(Domain):
    """Values that are joined by commas, read as a tuple."""

    entry: Domain

    def read(self, name: str, value: Any) -> tuple[Any, ...]:
        parts = (part.strip() for part in str(value).strip("[]()").split(","))
        return tuple(parse(self.entry, name, part) for part in parts if part)

    def __str__(self) -> str:
        return f"a list, of which each entry is {self.entry}"


class Groups(Domain):
    """Lists of feature numbers, each in square brackets."""

    def read(self, name: str, value: Any) -> tuple[tuple[int, ...], ...]:
        # A tuple among the groups is spelt with round brackets.
        groups = re.findall(r"[\[(]([^\[\]()]*)[\])]", str(value))
        if not groups:
            raise ValueError(self._fault(name, value))
        return tuple(ListOf(Integer(0)).read(name, group) for group in groups)

    def __str__(self) -> str:
        return "a list of lists of feature numbers, or text such as '[0,1],[2]'"


def parse(domain: Domain, name: str, text: str) -> Any:
    """Return the checked value that some text stands for."""
    if isinstance(domain, Flag):
        if text.lower() not in _FLAGS:
            raise ValueError(f'Parameter {name} should be "true"/"+" or "false"/"-", got "{text}"')
        return _FLAGS[text.lower()]
    if not isinstance(domain, Integer | Interval):
        return domain.read(name, text)
    if re.fullmatch(r"[-+]?\d{1,30}", text):
        return domain.read(name, int(text))
    is_whole = isinstance(domain, Integer)
    try:
        # `verbose=False` is common, and means 0.
        number = float({"True": 1, "False": 0}.get(text, text))
    except ValueError:
        number = float("nan")
    if number != number or (is_whole and not number.is_integer()):
        kind = "int" if is_whole else "double"
        raise ValueError(f'Parameter {name} should be of type {kind}, got "{text}"')
    return domain.read(name, number)
