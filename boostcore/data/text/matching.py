"""Which level a later value means, when it is not written as the level was in training."""

import re
from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from boostcore.common.lazy import cached_property
from boostcore.data.readers.values import Kind, Value
from boostcore.data.text.parsing import PLAIN_PARSERS
from boostcore.data.text.spelling import MISSING_WORDS, group_by, loose_form, tidy_form

# Digits are an identifier and not an amount if they have a leading zero, look like a telephone
# number, or are too many for a float to keep.
CODE = re.compile(r"\s*(0\d+|\+\d{7,}|\d{16,})\s*")


class Matcher:
    """Indexes of a feature's levels, each built when the first value needs it."""

    def __init__(self, kind: Kind, levels: Sequence[Value]) -> None:
        self._kind, self._levels = kind, levels

    def by_text(self, text: str) -> list[int]:
        """Return the codes of the text levels that this text could be a spelling of."""
        if text in MISSING_WORDS:
            return []
        if codes := self._by_loose_form.get(loose_form(text)):
            tidy = tidy_form(text)
            closer = [code for code in codes if tidy_form(str(self._levels[code])) == tidy]
            return closer or codes
        # A CSV reader turns "2.50" into 2.5 if the column has no other text, so the two must match.
        if self.kinds and not CODE.fullmatch(text) and (meaning := read_plainly(text)):
            codes = self.by_value(*meaning)
            return [code for code in codes if not CODE.fullmatch(str(self._levels[code]))]
        return []

    def by_value(self, kind: Kind, value: Value) -> list[int]:
        """Return the codes of the levels that are, or that spell, this number, date or duration."""
        narrow = _narrowed(kind, value)
        near = self._by_meaning.get((kind, narrow), ())
        exact = [code for code, meant in near if meant == value]
        return exact or [code for code, meant in near if narrow in (meant, value)]

    @cached_property
    def kinds(self) -> set[Kind]:
        """The kinds other than text that some level is, or that a reader could make of one."""
        return {kind for kind, _ in self._by_meaning}

    @cached_property
    def _by_loose_form(self) -> dict[str, list[int]]:
        return group_by(range(len(self._levels)), lambda code: loose_form(str(self._levels[code])))

    @cached_property
    def _by_meaning(self) -> dict[tuple[Kind, Value], list[tuple[int, Value]]]:
        index = defaultdict(list)
        for code, level in enumerate(self._levels):
            if meaning := read_plainly(level) if isinstance(level, str) else (self._kind, level):
                index[meaning[0], _narrowed(*meaning)].append((code, meaning[1]))
        return dict(index)


def read_plainly(text: str) -> tuple[Kind, Value] | None:
    """Return the kind and the value that a file reader could make of a text, if there is one."""
    for kind, parse in PLAIN_PARSERS.items():
        if (value := parse(text)) is not None:
            is_long = abs(value) >= 2**53 and text.strip().lstrip("+-").isdecimal()
            return kind, int(text) if is_long else value
    return None


def _narrowed(kind: Kind, value: Value) -> Value:
    """Round a fraction to float32, since either the level or the value may have been cast so."""
    if kind != "number" or not isinstance(value, float) or value.is_integer():
        return value
    narrow = float(np.float32(value))
    return value if narrow.is_integer() else narrow
