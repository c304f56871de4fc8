"""Variants of one level, such as "Yes" and "yes ": their normal forms, and which are merged."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from typing import Any, TypeVar

Item = TypeVar("Item")

# `pandas.read_csv` takes these for missing values, and so do we, since no category has such a name.
MISSING_WORDS = frozenset({"N/A", "n/a", "#N/A", "NULL", "null", "nan", "NaN", "<NA>", "NaT"})
# It takes these too, but we keep them: "NA" may be Namibia, and "None" a house's type of garage.
LOST_BY_READERS = ("None", "NA")

_UUID = re.compile(r"[0-9a-fA-F]{8}(-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}")
_WHOLE_FLOAT = re.compile(r"(-?\d+)\.0")
_INVISIBLE = dict.fromkeys(map(ord, "\ufeff\u200b\u200e\u200f\u2060\u00ad"))
_WORD = re.compile(r"[^\W\d_]{3}")
_SYSTEMATIC = 3  # If so many levels have variants in another case, case carries no meaning.
_MOSTLY = 0.75


def plain_form(text: str) -> str:
    """Undo padding, and the differences of Unicode form that cannot be seen."""
    if not text.isascii():
        text = unicodedata.normalize("NFKC", text.translate(_INVISIBLE))
    return " ".join(text.split())


def tidy_form(text: str) -> str:
    """Return the plain form, without the ".0" that a whole number gains by being a float."""
    text = plain_form(text)
    return text[:-2] if text[-2:] == ".0" and _WHOLE_FLOAT.fullmatch(text) else text


def loose_form(text: str) -> str:
    """Return the tidy form without case or a final full stop. A UUID gets that of its bytes."""
    text = tidy_form(text).removesuffix(".")
    if len(text) == 36 and _UUID.fullmatch(text):  # polars hands over its bare bytes
        return loose_form(bytes.fromhex(text.replace("-", "")).decode(errors="backslashreplace"))
    return text.casefold()


def group_by(items: Iterable[Item], form: Callable[[Item], str]) -> dict[str, list[Item]]:
    """Gather the items that have the same normal form."""
    groups = defaultdict(list)
    for item in items:
        groups[form(item)].append(item)
    return groups


def least_numeric(texts: Sequence[Any]) -> Any:
    """Return the text that most likely kept a reader from parsing its column as numbers."""
    for text in texts:
        try:
            float(text)
        except (TypeError, ValueError):
            return text
    return texts[0]


def merge_spellings(counts: dict[str, int]) -> dict[str, str]:
    """Move the rows of each lesser spelling to its level, and return the level of each."""
    level_of = _merge(_variants(counts, tidy_form), counts)
    variants = _variants(counts, loose_form)
    if _is_case_noise(variants, counts):
        by_case = _merge(variants, counts)
        level_of = {text: by_case.get(level, level) for text, level in level_of.items()} | by_case
    return level_of


def has_variants(texts: Collection[str]) -> bool:
    """Tell whether `merge_spellings` may have anything to merge."""
    return len(set(map(loose_form, texts))) < len(texts)


def _variants(texts: Collection[str], form: Callable[[str], str]) -> list[list[str]]:
    return [group for group in group_by(texts, form).values() if len(group) > 1]


def _merge(variants: list[list[str]], counts: dict[str, int]) -> dict[str, str]:
    level_of = {}
    for group in variants:
        level = min(group, key=lambda text: (text != text.strip(), -counts[text], text))
        for text in group:
            if text != level:
                counts[level] += counts.pop(text)
                level_of[text] = level
    return level_of


def _is_case_noise(variants: list[list[str]], counts: Mapping[str, int]) -> bool:
    """Tell whether a column's texts differ in case by accident, and not to mean different things.

    Merging "a" with "A", or "aB3x" with "Ab3X", would lose what no tree can win back, while two
    frequent spellings of one word cost next to nothing. So the variants must be words in a usual
    case, and either be far rarer than their level or affect many levels.
    """
    groups = [sorted(group, key=lambda text: (-counts[text], text)) for group in variants]
    n_usual = sum(all(map(_has_usual_case, group[1:])) for group in groups)
    n_words = sum(bool(_WORD.search(group[0])) for group in groups)
    if not n_words or n_usual < _MOSTLY * len(groups):
        return False
    first, second = (sum(counts[group[rank]] for group in groups) for rank in (0, 1))
    return n_words >= _SYSTEMATIC or 2 * second <= first


def _has_usual_case(text: str) -> bool:
    return all(word in (word.lower(), word.upper(), word.title()) for word in text.split())
