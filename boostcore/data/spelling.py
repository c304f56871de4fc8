"""Recognise text that probably stands for something else, to say so rather than guess."""

import re
import warnings
from collections.abc import Sequence
from typing import Any

from boostcore.data.values import show

_NUMBER = re.compile(r"[-+\u2212($€£¥\s]*[.,]?\d[\d.,'\s]*([eE][-+]?\d+)?[-%)$€£¥\s]*")
_DATE = re.compile(r"\s*(\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.](\d\d){1,2})([T\s].*)?")
_PADDED_CODE = re.compile(r"0\d+")
_PLACEHOLDERS = frozenset(
    {"na", "n/a", "#n/a", "<na>", "nan", "nat", "null", "none", "\\n", "?", "-", "--", "."}
)
_SAMPLE_SIZE = 200
_SHARE = 0.8  # leaves room for a few notes such as "unknown" among the numbers


def warn_if_disguised(levels: Sequence[Any], subject: str) -> None:
    """Warn if a text column's distinct values look like numbers or dates."""
    sample = levels[:: len(levels) // _SAMPLE_SIZE + 1]
    sample = [text for text in sample if text.strip().lower() not in _PLACEHOLDERS]
    if any(map(_PADDED_CODE.fullmatch, sample)):
        return
    for pattern, noun in ((_DATE, "dates"), (_NUMBER, "numbers")):
        matches = list(filter(pattern.fullmatch, sample))
        if matches and len(matches) >= _SHARE * len(sample):
            odd = next((text for text in levels if not pattern.fullmatch(text)), None)
            warnings.warn(
                f"{subject} is text that looks like {noun}, such as {show(matches[-1])}"
                + (f" (but also holds {show(odd)})" if odd else "")
                + f", and is read as unordered categories. Convert it to {noun}, or to a "
                "categorical type if categories are meant.",
                stacklevel=2,
            )
            return


def least_numeric(texts: Sequence[Any]) -> Any:
    """Return the text that most likely kept a reader from parsing its column as numbers."""
    for text in texts:
        try:
            float(text)
        except (TypeError, ValueError):
            return text
    return texts[0]
