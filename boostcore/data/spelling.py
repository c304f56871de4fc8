"""Recognise text that probably stands for something else, to say so rather than guess."""

import re
import unicodedata
from collections.abc import Sequence
from typing import Any

from boostcore.data.notices import warn
from boostcore.data.values import show

_NUMBER = re.compile(r"[-+\u2212($€£¥\s]*[.,]?\d[\d.,'\s]*([eE][-+]?\d+)?[-%)$€£¥\s]*")
_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DAYS = (
    r"\d{4}[-/.]\d\d?[-/.]\d\d?",
    r"\d\d?[-/.]\d\d?[-/.](\d\d){1,2}",
    rf"\d\d?(st|nd|rd|th|\.)?[-/\s]?{_MONTH}[-/,\s]*(\d\d){{1,2}}",
    rf"{_MONTH}[-/\s]\d\d?(st|nd|rd|th)?[-/,\s]+(\d\d){{1,2}}",
)
_DATE = re.compile(rf"\s*([a-z]+,\s)?({'|'.join(_DAYS)})([T,\s].*)?", re.IGNORECASE)
_TIME = re.compile(r"\s*(-?\d+ days?,? )?\d+:\d\d(:\d\d([.,]\d+)?)?\s*([ap]m)?\s*", re.IGNORECASE)
_PADDED_CODE = re.compile(r"0\d+")
_PLACEHOLDERS = frozenset(
    {"na", "n/a", "#n/a", "<na>", "nan", "nat", "null", "none", "\\n", "?", "-", "--", "."}
    | {"inf", "-inf", "infinity", "-infinity", "\u2013", "\u2014", "missing", "unknown"}
    | {"#div/0!", "#value!", "#ref!", "#num!", "#name?", "#null!"}
)
# The words that `pandas.read_csv` takes for missing values and that can be meant as categories.
LOST_BY_READERS = ("None", "NA", "N/A", "n/a", "NULL", "null")
TELLING_ROWS = 50  # fewer may all differ, or lack a level, by chance
_SAMPLE_SIZE = 200
_SHARE = 0.8  # leaves room for a few notes such as "unknown" among the numbers


def warn_if_suspect(levels: Sequence[Any], n_rows: int, subject: str) -> None:
    """Warn if a text column's distinct values are unlikely to be meant as categories."""
    if suspicion := _disguise(levels) or _twins(levels) or _identifiers(levels, n_rows):
        warn(f"{subject} {suspicion}")


def least_numeric(texts: Sequence[Any]) -> Any:
    """Return the text that most likely kept a reader from parsing its column as numbers."""
    for text in texts:
        try:
            float(text)
        except (TypeError, ValueError):
            return text
    return texts[0]


def _disguise(levels: Sequence[Any]) -> str | None:
    sample = levels[:: len(levels) // _SAMPLE_SIZE + 1]
    sample = [text for text in sample if text.strip().lower() not in _PLACEHOLDERS]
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


def _twins(levels: Sequence[Any]) -> str | None:
    first_seen: dict[str, str] = {}
    for text in levels:
        twin = first_seen.setdefault(unicodedata.normalize("NFC", text.strip()), text)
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
