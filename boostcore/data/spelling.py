"""Recognise text that probably stands for something else, to say so rather than guess."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from typing import Any

from boostcore.data.notices import warn
from boostcore.data.values import show

_NUMBER = re.compile(r"[-+\u2212($€£¥\s]*[.,]?\d[\d.,'\s]*([eE][-+]?\d+)?[-%)$€£¥\s]*")
_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_MONTH_NUMBER = r"(0?[1-9]|1[0-2])"
_YEAR = r"(19|20)\d\d"
_DAYS = (
    r"\d{4}[-/.]\d\d?[-/.]\d\d?",
    r"\d\d?[-/.]\d\d?[-/.](\d\d){1,2}",
    rf"\d\d?(st|nd|rd|th|\.)?[-/\s]?{_MONTH}[-/,\s]*(\d\d){{1,2}}",
    rf"{_MONTH}[-/\s]\d\d?(st|nd|rd|th)?[-/,\s]+(\d\d){{1,2}}",
    rf"{_YEAR}[-/]{_MONTH_NUMBER}|{_MONTH_NUMBER}[-/]{_YEAR}",
    rf"{_MONTH}[-/,\s]*{_YEAR}",
)
_DATE = re.compile(rf"\s*([a-z]+,\s)?({'|'.join(_DAYS)})([T,\s].*)?", re.IGNORECASE)
_TIME = re.compile(r"\s*(-?\d+ days?,? )?\d+:\d\d(:\d\d([.,]\d+)?)?\s*([ap]m)?\s*", re.IGNORECASE)
_QUANTITY = re.compile(r"\s*[-+\u2212]?\d[\d.,]* ?(?P<unit>(?:[^\W\d]|°)[\w/]{0,7})\s*")
_PADDED_CODE = re.compile(r"0\d+")
_PLACEHOLDERS = frozenset(
    {"na", "n/a", "#n/a", "<na>", "nan", "nat", "null", "none", "\\n", "?", "-", "--", "."}
    | {"inf", "-inf", "infinity", "-infinity", "\u2013", "\u2014", "missing", "unknown"}
    | {"#div/0!", "#value!", "#ref!", "#num!", "#name?", "#null!"}
)
# The words that `pandas.read_csv` takes for missing values and that can be meant as categories.
LOST_BY_READERS = ("None", "NA", "N/A", "n/a", "NULL", "null", "nan", "NaN", "<NA>", "#N/A")
TELLING_ROWS = 50  # fewer may all differ, or lack a level, by chance
_SAMPLE_SIZE = 200
_MANY_QUANTITIES = 20  # a few, such as "36 months" and "60 months", do well as categories
_SHARE = 0.8  # leaves room for a few notes such as "unknown" among the numbers


def warn_if_suspect(levels: Sequence[Any], n_rows: int, subject: str) -> None:
    """Warn if a text column's distinct values are unlikely to be meant as categories."""
    suspicion = _disguise(levels) or _quantities(levels) or _twins(levels)
    if suspicion := suspicion or _identifiers(levels, n_rows):
        warn(f"{subject} {suspicion}")


def plain_form(text: str) -> str:
    """Undo padding, and the differences of Unicode form that a reader does not see."""
    return " ".join(unicodedata.normalize("NFKC", text).split())


def least_numeric(texts: Sequence[Any]) -> Any:
    """Return the text that most likely kept a reader from parsing its column as numbers."""
    for text in texts:
        try:
            float(text)
        except (TypeError, ValueError):
            return text
    return texts[0]


def _sample(levels: Sequence[Any]) -> list[str]:
    sample = levels[:: len(levels) // _SAMPLE_SIZE + 1]
    return [text for text in sample if text.strip().lower() not in _PLACEHOLDERS]


def _disguise(levels: Sequence[Any]) -> str | None:
    sample = _sample(levels)
    if any(map(_PADDED_CODE.fullmatch, sample)):
        return None
    for pattern, noun in ((_DATE, "dates"), (_TIME, "times"), (_NUMBER, "numbers")):
        matches = list(filter(pattern.fullmatch, sample))
        if matches and len(matches) >= _SHARE * len(sample):
            odd = next((text for text in levels if not pattern.fullmatch(text)), None)
            return (
                f"is text that looks like {noun}, such as {show(matches[-1])}"
                + (f" (but also holds {show(odd)})" if odd else "")
                + f", and is read as unordered categories. Convert it to {noun}, or to a "
                "categorical type if categories are meant."
            )
    return None


def _quantities(levels: Sequence[Any]) -> str | None:
    sample = _sample(levels)
    matches = list(filter(None, map(_QUANTITY.fullmatch, sample)))
    for unit, count in Counter(match["unit"] for match in matches).most_common(1):
        if count >= max(_MANY_QUANTITIES, _SHARE * len(sample)):
            return (
                f"is text that looks like numbers with the unit {unit!r}, and is read as unordered "
                "categories. Strip the unit and convert it to numbers, or give it a categorical "
                "type if categories are meant."
            )
    return None


def _twins(levels: Sequence[Any]) -> str | None:
    first_seen: dict[str, str] = {}
    for text in levels:
        twin = first_seen.setdefault(plain_form(text), text)
        if twin is not text:
            return (
                f"holds both {twin[:60]!a} and {text[:60]!a}, which differ only in padding or "
                "Unicode form and are read as two categories. Write them alike, or give the column "
                "a categorical type if two are meant."
            )
    return None


def _identifiers(levels: Sequence[Any], n_rows: int) -> str | None:
    if not TELLING_ROWS <= n_rows == len(levels):
        return None
    return (
        f"holds another text in every row, such as {show(levels[0])}, so a model can only memorise "
        "it. Drop it if it is an identifier or free text, or check the separator that its file was "
        "read with."
    )
