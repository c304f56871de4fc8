"""The word that a column writes beside its numbers, as in "2.5 kg" or "USD 40".

No unit is ever converted, so a column is read as numbers only if they all have the same word.
"""

import re
from collections.abc import Collection

from boostcore.data.text.parsing import UNITS, parse_number

# Any other word before digits makes a code, such as "SKU 1042".
_CURRENCY = r"USD|EUR|GBP|INR|JPY|CNY|CHF|CAD|AUD|BRL|Rs|Rp|kr|[A-Z]{1,2}\$"
_QUANTITY = re.compile(
    rf"(?P<before>{_CURRENCY})(\.?\s?)(?P<price>-?\d[\d.,' ]*)"
    r"|(?P<amount>[-+\u2212<>≤≥~=.,'\s\d]*\d\+?)\s?(?P<after>(?:[^\W\d]|°)[\w/]{0,11})\.?"
)
_LONGEST = 48
# A lone capital may end a code, such as "12B", and "5M" or "50k" may be a multiple of the number.
_DOUBTFUL = re.compile(r"[A-Zk]|.*\d.+")


def split_word(text: str) -> tuple[str, str]:
    """Return the number in a text and the word beside it, or else the text and an empty word."""
    match = _QUANTITY.fullmatch(text.strip()) if len(text) <= _LONGEST else None
    if match is None or parse_number(text):  # "1e5" has no word
        return text, ""
    return match["price"] or match["amount"], match["before"] or match["after"]


def word_form(word: str) -> str:
    """Return what the spellings of a word share: "Years" is "year", but "mW" is not "MW"."""
    is_usual = word.isalpha() and word in (word.lower(), word.title(), word.upper())
    return word.lower().removesuffix("s") if is_usual and len(word) > 2 else word


def is_one_unit(words: Collection[str]) -> bool:
    """Tell whether these words are all spellings of one unit."""
    return len(set(map(word_form, words))) == 1 and not any(map(_DOUBTFUL.fullmatch, words))


def is_unit(text: str) -> bool:
    """Tell whether a text is a sign or a word that numbers can carry."""
    return text in set(UNITS) or text in (split_word(f"1 {text}")[1], split_word(f"{text} 1")[1])
