"""Type inference for a training column, from how many rows hold each of its values.

Nothing here sees a row, so a table in memory, its batches and its partitions are decided alike.
"""

import datetime
import math
import re
from collections import Counter
from collections.abc import Collection, Sequence
from typing import Any

from boostcore.common.messages import show, warn
from boostcore.common.types import Mask
from boostcore.data.encoding import EMPTY, NUMBER, Feature
from boostcore.data.readers.columns import CodedColumn, Column
from boostcore.data.readers.values import Kind, Value
from boostcore.data.text.matching import CODE, read_plainly
from boostcore.data.text.notation import AmbiguityError, Notation, infer_notation
from boostcore.data.text.parsing import (
    PARSERS,
    PLAIN_PARSERS,
    is_placeholder,
    parse_number,
    plain_number,
)
from boostcore.data.text.quantities import is_one_unit, split_word
from boostcore.data.text.spelling import MISSING_WORDS, has_variants, merge_spellings

# The number of rows that hold each value, by the kind of the value.
ValueCounts = dict[Kind, Counter[Any]]

_RARE_ROWS = 5  # A text that fewer rows hold is rare.
_MANY_TEXTS = 20  # A column with fewer texts is too small to show that they are unique.
_MANY_REPEATED_TEXTS = 100  # With fewer texts, equal counts suggest an experiment and not a join.
_MOST_COPIES = 3  # A join or oversampling may have repeated each row so many times.
# Fewer numbers work equally well as levels, which can also hold a text like "3+".
_MANY_VALUES = 32
_FEW_UNIQUE_VALUES = 8
_STRAY_SHARE = 0.05  # A stray is a text that is no value, in a column of numbers or dates.
_FEW_WORDS = 3
_SAMPLE_SIZE = 50

_PROSE = re.compile(r"[^\W\d_]\S*\s+(\S+\s+)?[^\W\d_]|\w@\w|[\u3040-\u9fff]{4}")
_OPEN_RANGE = re.compile(r"\s*\d+-\s*")  # a column of nothing but "50-" holds bands, not debits
_ONE_PART = re.compile(r"\s*\d+ ?[a-zA-Z]+\s*")  # only beside "2h 5m" is "5m" sure to be minutes
_LAP_TIME = re.compile(r"\s*\d+:[0-5]\d([.,]\d+|:[0-5]\d)?\s*")
_MOSTLY, _NEARLY_ALL = 0.8, 0.9
_AMOUNTS_REMEDY = (
    "Convert it to numbers in one unit, or give it a categorical type if categories are meant."
)


def learn_feature(
    column: Column,
    subject: str,
    is_category: bool,
    missing: float,
    used_rows: Mask | None,
    most_levels: int,
) -> Feature:
    """Describe a training column, which must be coded if `is_category`."""
    if column.is_empty(used_rows):
        return EMPTY
    if not is_category and column.kind != "text":
        return plain_feature(column.kind)
    assert isinstance(column, CodedColumn)
    values = column.values
    is_whole = used_rows is None and not column.kinds and len(values) <= most_levels
    # Counting takes another pass over the rows, so it is skipped for ordinary categories.
    if is_whole and (is_category or (len(values) < _MANY_TEXTS and _are_words(values))):
        return _categorical(column.kind, tuple(sorted(dict.fromkeys(values))), subject)
    return decide(count_values(column, used_rows), subject, is_category, missing, most_levels)


def plain_feature(kind: Kind) -> Feature:
    """Return the feature of a column that is not categorical, and needs no notation."""
    return NUMBER if kind == "number" else EMPTY if kind == "empty" else Feature(kind)


def count_values(column: CodedColumn, used_rows: Mask | None) -> ValueCounts:
    """Return how many of all rows, or of the masked ones, hold each value."""
    tally: ValueCounts = {}
    counts = column.counts(used_rows).tolist()
    if not column.kinds and all(counts):
        by_value = Counter(dict(zip(column.values, counts, strict=True)))
        if len(by_value) == len(counts):
            return {column.kind: by_value}
    for (kind, value), count in zip(column.typed_values(), counts, strict=True):
        if count:
            (tally.get(kind) or tally.setdefault(kind, Counter()))[value] += count
    return tally


def decide(
    tally: ValueCounts, subject: str, is_category: bool, missing: float, most_levels: int
) -> Feature:
    """Describe a column from its values, which are of one kind unless some are text.

    This raises AmbiguityError if they are numbers or dates that fit several notations, or amounts
    that would be lost because they have no single unit.
    """
    if "text" not in tally:
        kind, counts = next(iter(tally.items()))
        if not is_category:
            return plain_feature(kind)
        return _categorical(kind, _most_frequent(counts, subject, most_levels), subject)
    texts = _as_texts(tally)
    if is_category:
        return Feature("text", _most_frequent(texts, subject, most_levels))
    if plain := plain_kind(texts):
        return plain_feature(plain)
    # Sorted once, the texts give samples that do not depend on the order of the rows.
    texts = {text: texts[text] for text in sorted(texts) if text not in MISSING_WORDS}
    return (
        _learn_notation(texts, subject)
        or _learn_quantities(texts, subject)
        or _learn_levels(texts, subject, missing, most_levels)
    )


def plain_kind(texts: Collection[str]) -> Kind | None:
    """Return the kind that a CSV reader would give these texts once placeholders are removed."""
    for kind, parse in PLAIN_PARSERS.items():
        n_others = 0
        for text in texts:
            if parse(text) is None:
                if not is_placeholder(text):
                    break
                n_others += 1
        else:
            if n_others < len(texts) and not any(map(CODE.fullmatch, texts)):
                return kind
    return None


def _are_words(texts: Sequence[Any]) -> bool:
    """Tell whether a few texts are levels as they stand, whatever their counts."""
    return (
        not any(parse(text) for text in texts for parse in PARSERS.values())
        and MISSING_WORDS.isdisjoint(texts)
        and not has_variants(texts)
    )


def _as_texts(tally: ValueCounts) -> dict[str, int]:
    """Turn the values that a reader has parsed back into text, as other rows spell them."""
    texts = dict(tally["text"])
    if len(tally) == 1:
        return texts
    spelling_of = {
        read_plainly(text): text for text in sorted(texts, key=lambda it: (texts[it], it))
    }
    for kind in tally.keys() - {"text"}:
        for value, count in tally[kind].items():
            text = spelling_of.get((kind, value)) or _spell(kind, value)
            texts[text] = texts.get(text, 0) + count
    return texts


def _spell(kind: Kind, value: Any) -> str:
    if kind == "number":
        return str(value)
    span = datetime.timedelta(seconds=value)
    if kind == "duration":
        return str(span)
    return str(datetime.datetime(1970, 1, 1) + span).removesuffix(" 00:00:00")


def _learn_quantities(counts: dict[str, int], subject: str) -> Feature | None:
    """Return the feature of a column of numbers that all have the same word, or else None."""
    # A few distinct quantities, such as "36 months" and "60 months", work well as levels.
    if _words(_sample(list(counts), 4 * _SAMPLE_SIZE)).total() < _MANY_TEXTS:
        return None
    words, numbers = Counter[str](), Counter[str]()
    for text, count in counts.items():
        number, word = split_word(text)
        numbers[number] += count
        if word:
            words[word] += count
        elif (bare := parse_number(text)) and bare != ((0, 0), ""):
            return None  # "950" may be in another unit than "1.2 million", and "12" is no "12 bis"
    if not is_one_unit(words):
        return None
    return _learn_notation(numbers, subject, words.most_common(1)[0][0])


def _words(texts: list[str]) -> Counter[str]:
    return Counter(word for _, word in map(split_word, texts) if word)


def _learn_notation(counts: dict[str, int], subject: str, word: str = "") -> Feature | None:
    """Return the feature of a column of numbers, dates or durations, and None for any other.

    If there is a `word`, it has been taken off the texts, which can then only be numbers.
    """
    sample = [text for text in _sample(list(counts)) if not is_placeholder(text)]
    for kind, parse in PARSERS.items():
        if word and kind != "number":
            continue
        if 10 * sum(parse(text) is not None for text in sample) <= len(sample):
            continue
        parsed = {text: (it[0], word) if word else it for text in counts if (it := parse(text))}
        if kind == "number" and (_are_codes(parsed) or all(map(_OPEN_RANGE.fullmatch, parsed))):
            continue
        if kind == "duration" and all(map(_ONE_PART.fullmatch, parsed)):
            continue
        others = (text for text in counts if text not in parsed)
        strays = {text: counts[text] for text in others if not is_placeholder(text)}
        if strays and not _are_strays(strays, {text: counts[text] for text in parsed}):
            continue
        notation = infer_notation(kind, parsed, subject)._replace(strays=bool(strays))
        if notation == Notation():
            return plain_feature(kind)
        if _is_sizeable(sum(strays.values()), counts) and (found := _describe_amounts(strays)):
            raise AmbiguityError(f"{subject} mixes {kind}s and {found}. {_AMOUNTS_REMEDY}")
        _warn_of_strays(strays, kind, notation, subject)
        return Feature(kind, notation=notation)
    return None


def _are_codes(numbers: Collection[str]) -> bool:
    """Tell whether these texts of digits are identifiers, such as postal codes, and no amounts."""
    codes = [text.strip() for text in numbers if CODE.fullmatch(text)]
    if not codes or not all(text.strip(" \t+").isdecimal() for text in numbers):
        return False
    if len(numbers) <= _MANY_VALUES or len(codes) > _FEW_WORDS or any(it[0] != "0" for it in codes):
        return True
    # Codes are padded to a width. If most of the short numbers are not, the zeros are typos.
    width = max(map(len, codes))
    return 2 * len(codes) >= sum(len(text.strip()) < width for text in numbers)


def _are_strays(others: dict[str, int], values: dict[str, int]) -> bool:
    """Tell whether reading these other texts as missing loses less than making levels of all."""
    n_others, n_values = sum(others.values()), sum(values.values())
    if len(values) >= _FEW_UNIQUE_VALUES and 2 * len(values) > n_values > n_others:
        return True  # as levels, nearly all would be too rare to learn from
    return len(values) > _MANY_VALUES and (
        len(others) <= _FEW_WORDS
        or n_others <= _STRAY_SHARE * (n_others + n_values)
        or (n_others < n_values and _is_mostly_unique(values))
    )


def _warn_of_strays(strays: dict[str, int], kind: Kind, notation: Notation, subject: str) -> None:
    """Warn of the texts that count as missing. A single word passes as the column's placeholder."""
    lost = [text for text in strays if math.isnan(notation.read(kind, text, subject) or 0)]
    if len(lost) > 1 or any(map(str.isdigit, "".join(lost))):
        n_lost, example = sum(map(strays.__getitem__, lost)), max(lost, key=strays.__getitem__)
        warn(
            f"{subject} is read as {kind}s, but {n_lost:,} of its cells, such as {show(example)}, "
            "are not and count as missing. Convert those, or give it a categorical type if "
            "categories are meant."
        )


def _learn_levels(
    counts: dict[str, int], subject: str, missing: float, most_levels: int
) -> Feature:
    if missing == missing:  # A text that spells the missing number is missing too.
        counts = {text: count for text, count in counts.items() if plain_number(text) != missing}
    level_of = merge_spellings(counts) if has_variants(counts) else {}
    n_texts, fewest = len(counts), _fewest_rows(counts)
    _check_amounts(counts, fewest, subject)
    if fewest > 1:
        counts = {text: count for text, count in counts.items() if count >= fewest}
    levels = _most_frequent(counts, subject, most_levels)
    spellings = {}
    if level_of:
        code_of = {level: code for code, level in enumerate(levels)}
        spellings = {text: code_of[it] for text, it in level_of.items() if it in code_of}
    kind: Kind = "text" if levels else "empty"
    return Feature(kind, levels, spellings=spellings, pruned=len(levels) < n_texts)


def _fewest_rows(counts: dict[str, int]) -> int:
    """Return how many rows must hold a text for it to be a level."""
    if _is_mostly_unique(counts):
        return _RARE_ROWS * _copies(counts)
    # A column may hold stock answers in most rows and free text, which is left out, in the rest.
    single = [text for text, count in counts.items() if count == 1]
    is_open = len(single) >= _MANY_TEXTS and 2 * len(single) > len(counts) and _is_prose(single)
    return 2 if is_open else 1


def _is_mostly_unique(counts: dict[str, int]) -> bool:
    """Tell whether the texts mostly belong to one row each, once copies of rows are allowed for.

    Names and sentences count as unique when they are rare, however unevenly their rows were
    repeated. Short codes with a few rows each are just as often a category with many levels.
    """
    if len(counts) < _MANY_TEXTS:
        return False
    n_rows = sum(counts.values())
    copies = _copies(counts) if len(counts) >= _MANY_REPEATED_TEXTS else 1
    if 2 * len(counts) * copies > n_rows:
        return True
    # A few common texts, such as "no comment", may fill most rows of a column of free text.
    if sum(count <= copies for count in counts.values()) >= _NEARLY_ALL * len(counts):
        return True
    rare = [text for text, count in counts.items() if count < _RARE_ROWS]
    return 2 * sum(map(counts.__getitem__, rare)) > n_rows and _is_prose(rare)


def _is_prose(texts: list[str]) -> bool:
    """Tell whether most of these texts are names, sentences or e-mail addresses."""
    sample = _sample(texts)
    return 2 * sum(bool(_PROSE.search(text[:200])) for text in sample) > len(sample)


def _copies(counts: dict[str, int]) -> int:
    """Return how many copies of each row the table seems to hold, judging by the texts' counts."""
    with_count, n_fewer = Counter(counts.values()), 0
    for copies in range(1, _MOST_COPIES + 1):
        n_fewer += with_count[copies]
        if 2 * with_count[copies] > len(counts) and n_fewer - with_count[copies] < len(counts) / 20:
            return copies
    return 1


def _check_amounts(counts: dict[str, int], fewest: int, subject: str) -> None:
    """Refuse amounts that are too rare to learn from as levels. Warn if they only lose order."""
    if not (found := _describe_amounts(counts)):
        return
    fault = f"{subject} is text that looks like {found}"
    # By Good-Turing, the share of rows with a unique text is that of new rows with an unseen one.
    if _is_sizeable(sum(count for count in counts.values() if count < max(fewest, 2)), counts):
        raise AmbiguityError(f"{fault}, too varied to serve as categories. {_AMOUNTS_REMEDY}")
    warn(f"{fault}, and is read as unordered categories. {_AMOUNTS_REMEDY}")


def _is_sizeable(n_rows: int, counts: dict[str, int]) -> bool:
    return n_rows > _STRAY_SHARE * sum(counts.values())


def _describe_amounts(texts: Collection[str]) -> str | None:
    """Say what these texts are, if they seem to be amounts."""
    if len(texts) < _MANY_TEXTS:
        return None
    sample = _sample(list(texts), 4 * _SAMPLE_SIZE)
    most = max(_MANY_TEXTS, _MOSTLY * len(sample))
    units = dict(_words(sample).most_common(_FEW_WORDS))
    are_seats = len(units) > 1 and all(it.isalnum() and it == it.upper() for it in sample)  # "12A"
    n_bare = sum(parse_number(text) is not None for text in sample)  # "950" beside "1.2K"
    if sum(units.values()) >= max(_MANY_TEXTS, most - n_bare) and not are_seats:
        return f"numbers with the unit {' or '.join(map(repr, units))}"
    if sum(bool(_LAP_TIME.fullmatch(text)) for text in sample) >= most:
        return f"times in minutes or in hours, such as {show(sample[-1])}"
    return None


def _sample(texts: list[str], size: int = _SAMPLE_SIZE) -> list[str]:
    return texts[:: len(texts) // size + 1]


def _most_frequent(counts: dict[Any, int], subject: str, most_levels: int) -> tuple[Value, ...]:
    """Return the values that a feature has room for, ascending."""
    levels = sorted(counts)
    if len(levels) > most_levels:
        warn(
            f"{subject} has {len(levels):,} levels. The {most_levels:,} most frequent are kept and "
            "the rest are read as missing. Drop the column if it is an identifier."
        )
        # The sort is stable, so a tie goes to the lower value.
        levels = sorted(sorted(levels, key=counts.__getitem__, reverse=True)[:most_levels])
    return tuple(levels)


def _categorical(kind: Kind, levels: tuple[Value, ...], subject: str) -> Feature:
    if math.inf in (levels[0], levels[-1]) or levels[0] == -math.inf:
        raise ValueError(f"{subject} is categorical but holds infinity. Replace it with NaN.")
    return Feature(kind, levels)
