"""The numbers that a column of text gives: linear scores of its words, its length, an amount."""

import math
import re
from abc import abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from boostcore.common.lazy import cached_property
from boostcore.common.types import Floats
from boostcore.data.encoding import Feature
from boostcore.data.raw_columns import RawColumns
from boostcore.data.text.parsing import parse_number
from boostcore.model.container import Arrays, check_keys
from boostcore.model.extracted.base import Extractor
from boostcore.model.extracted.words import HASH_BITS, MOST_CHARACTERS, Bags, Integers, score_text
from boostcore.model.validation import checked_array

# The working memory of a batch of texts is some dozens of bytes for each of its characters.
TEXTS_AT_A_TIME, CHARACTERS_AT_A_TIME = 1 << 14, 1 << 22
# Digits that a letter, or a letter and a mark, comes before are a code, such as "A-12" or "row_7".
# That leaves out the scripts of East and Southeast Asia, which put no space before a number.
_LETTER = r"[^\W\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u2e80-\u9fff\uac00-\ud7af]"
_AMOUNT = re.compile(
    rf"(?=[-\u2212.\d])(?<!{_LETTER})(?<!{_LETTER}[-\u2212#/])(?<!\d[.,\uff0e])"
    r"(?:(?<![-.)])[-\u2212][$£€¥₹]?)?(?:(?<![\w.])\.)?\d+(?:[.,\uff0e]\d+)*"
)


def first_amount(text: str) -> float:
    """Return the first number in a text, such as 2 in "2 BHK", or NaN."""
    match = _AMOUNT.search(text, 0, MOST_CHARACTERS)
    readings, _ = (match and parse_number(match[0])) or ((), "")
    return next((it for it in readings if it is not None), math.nan)


def _batches(texts: Sequence[str]) -> Iterator[Sequence[str]]:
    start = size = 0
    for stop, text in enumerate(texts, 1):
        size += min(len(text), MOST_CHARACTERS)
        if size >= CHARACTERS_AT_A_TIME or stop in (start + TEXTS_AT_A_TIME, len(texts)):
            yield texts[start:stop]
            start, size = stop, 0


class TextExtractor(Extractor):
    """An extractor that looks at each distinct text of a table once."""

    @property
    def reads_table(self) -> bool:
        return True

    @abstractmethod
    def of_texts(self, texts: Sequence[str]) -> Floats:
        """Return its numbers by texts."""

    def extract(self, cells: NDArray[Any], table: RawColumns | None) -> Floats:
        assert table is not None
        texts, places = table.texts(self.column)
        if len(places) == len(texts) == 1 and places[0] == 0:
            return self.of_texts(texts)
        parts = list(map(self.of_texts, _batches(texts)))
        missing = np.full((len(self.labels("")), 1), np.nan)
        return np.concatenate([*parts, missing], axis=1).take(places, axis=1)

    def to_state(self) -> tuple[dict[str, Any], Arrays]:
        return {}, {}

    @classmethod
    def from_state(cls, column: int, feature: Feature, fields: Any, arrays: Arrays) -> Self:
        check_keys(f"the {cls.kind} of a text", fields, set())
        if feature.kind != "text" and not feature.pruned:
            raise ValueError(f"the {cls.kind} of a text is read from a column that holds none")
        return cls.from_arrays(column, feature, arrays)

    @classmethod
    def from_arrays(cls, column: int, feature: Feature, arrays: Arrays) -> Self:
        """Rebuild it for a column that does hold text."""
        check_keys(f"the arrays of a text's {cls.kind}", arrays, set())
        return cls(column)  # type: ignore[call-arg]


@dataclass(frozen=True, eq=False)
class Length(TextExtractor):
    """The number of characters, without the white space at either end."""

    kind = "length"

    column: int

    def labels(self, name: Any) -> list[str]:
        return [f"length({name})"]

    def of_texts(self, texts: Sequence[str]) -> Floats:
        return np.array([[len(text.strip()) for text in texts]], np.float64)


@dataclass(frozen=True, eq=False)
class Amount(TextExtractor):
    """The `first_amount` of any text."""

    kind = "amount"

    column: int

    def labels(self, name: Any) -> list[str]:
        return [f"number({name})"]

    def of_texts(self, texts: Sequence[str]) -> Floats:
        return np.array([list(map(first_amount, texts))], np.float64)


@dataclass(frozen=True, eq=False)
class LevelAmount(Amount):
    """The same in a column whose texts are all levels. It is looked up by the level's code."""

    kind = "level_amount"

    levels: tuple[Any, ...]

    @property
    def reads_table(self) -> bool:
        return False

    @cached_property
    def by_code(self) -> Floats:
        """The amount of each level, and then NaN."""
        return np.append(self.of_texts(self.levels), np.nan)

    def extract(self, cells: NDArray[Any], table: RawColumns | None) -> Floats:
        return self.by_code[np.fmin(cells, len(self.levels)).astype(np.intp)][None]

    @classmethod
    def from_arrays(cls, column: int, feature: Feature, arrays: Arrays) -> Self:
        check_keys("the arrays of a level's amount", arrays, set())
        return cls(column, feature.levels)


@dataclass(frozen=True, eq=False)
class WordScores(TextExtractor):
    """Linear scores of a text's `Bags`.

    Attributes
    ----------
    keys : ndarray of int64
        Strictly ascending hashes.
    weights : ndarray of shape (keys, scores)
    """

    kind = "words"

    column: int
    keys: Integers
    weights: Floats

    def labels(self, name: Any) -> list[str]:
        width = self.weights.shape[1]
        return [f"words({name})"] if width == 1 else [f"words_{it}({name})" for it in range(width)]

    def of_texts(self, texts: Sequence[str]) -> Floats:
        if len(texts) == 1:
            return score_text(texts[0], self.keys, self.weights).T
        by_token, by_hash = Bags.of(texts).factors(self.keys)
        return by_token.times(by_hash.times(self.weights)).T

    def to_state(self) -> tuple[dict[str, Any], Arrays]:
        return {}, {"keys": self.keys, "weights": self.weights}

    @classmethod
    def from_arrays(cls, column: int, feature: Feature, arrays: Arrays) -> Self:
        check_keys("the arrays of a text's words", arrays, {"keys", "weights"})
        keys = checked_array("word keys", arrays["keys"], np.int64, (None,))
        weights = checked_array("word weights", arrays["weights"], np.float64, (len(keys), None))
        if not weights.size or (keys >> HASH_BITS).any() or (keys[1:] <= keys[:-1]).any():
            raise ValueError(f"word keys must be strictly ascending numbers of {HASH_BITS} bits")
        return cls(column, keys, weights)
