"""Texts as hashed words, pairs of neighbouring words, and the character n-grams of each word.

Texts share most of their words, so the n-grams are found once for each distinct word. The matrix of
texts by hashes is kept as two factors: texts by tokens, and tokens by hashes. A token is a word or
a pair. scikit-learn's hashing would multiply these out, and a model must predict without it.
"""

import math
import re
import unicodedata
from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import accumulate, chain, pairwise
from typing import NamedTuple
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

from boostcore.common.types import Floats
from boostcore.engine.smooth.products import SparseRows

Integers = NDArray[np.int64]

MOST_CHARACTERS = 20_000  # of a text; the rest is not read
HASH_BITS = 32
HASH_MASK = (1 << HASH_BITS) - 1
PAIR_FACTOR = 0x3779B1B1  # odd, and small enough that no product overflows
GRAM_VALUE = 0.35  # A word has many n-grams, so each counts for less than it does.
WORD_LENGTH = 5  # So many characters count as a word, which suits scripts without spaces too.
# The hashes of longer words are not remembered. They are many, and in a script without spaces
# such a word is a phrase that seldom comes again.
LONG_WORD = 16

_SYLLABIC = "\u2e80-\u2fdf\u3040-\u9fff\uf900-\ufaff\U00020000-\U0003ffff"  # Chinese and Japanese
_SYMBOLS = "!?$%\u20a0-\u20cf\u2600-\u27bf\U0001f000-\U0001faff"
_BREAKS = "\x00-\x40\x5b-\x60\x7b-\xbf\u0964\u060c\u2000-\u2bff\u3000-\u303f\ufe00-\ufe0f\ufeff"
# `\w` would break the words of Indic scripts and of Thai at every vowel sign.
_WORD = re.compile(
    rf"[^{_BREAKS}{_SYLLABIC}{_SYMBOLS}\s\d\ud800-\udfff]{{1,200}}|\d{{1,200}}"
    rf"|[{_SYLLABIC}]{{1,200}}|[{_SYMBOLS}]"
)
_IS_SYLLABIC = re.compile(f"[{_SYLLABIC}]").match
_ACCENTS = re.compile("[\u0300-\u036f]")


def split_words(text: str) -> list[str]:
    """Return a text's words, numbers and symbols, without case and accents."""
    text = text[:MOST_CHARACTERS]
    if not text.isascii():
        text = _ACCENTS.sub("", unicodedata.normalize("NFKD", text))
    return _WORD.findall(text.casefold())


def word_hashes(word: str) -> tuple[int, ...]:
    """Return the hash of a word, and then those of its distinct n-grams."""
    padded = f" {word} "
    source, sizes = (word, range(1, 4)) if _IS_SYLLABIC(word) else (padded, range(3, 6))
    if word.isdecimal():  # The first digits of an identifier would tell the order of the rows.
        sizes = range(0)
    grams = (source[at : at + size] for size in sizes for at in range(len(source) - size + 1))
    return tuple(crc32(it.encode()) for it in dict.fromkeys([padded, *grams]))


_remembered_hashes = lru_cache(maxsize=1 << 15)(word_hashes)


def _hashes_by_word(words: Iterable[str]) -> list[tuple[int, ...]]:
    return [(word_hashes if len(it) > LONG_WORD else _remembered_hashes)(it) for it in words]


def score_text(text: str, keys: Integers, weights: Floats) -> Floats:
    """Return what the `Bags.factors` of one text give for these weights, with the same bits.

    Most of the time of so small a bag would go on NumPy's calls, so this makes few of them.
    """
    words, length = split_words(text), 0
    by_word, tokens = _hashes_by_word(words), dict[int, tuple[int, ...]]()
    for word, own in zip(words, by_word, strict=True):
        if own[0] not in tokens:
            tokens[own[0]], length = own, length + len(word)
    for first, second in pairwise(by_word):
        pair = (first[0] * PAIR_FACTOR + second[0]) & HASH_MASK
        tokens.setdefault(pair, (pair,))
    by_token = [tokens[it] for it in sorted(tokens)]
    starts = np.fromiter(accumulate(map(len, by_token), initial=0), np.int64)
    hashes = np.fromiter(chain.from_iterable(by_token), np.int64)
    places = keys[:-1].searchsorted(hashes)
    is_known = keys[places] == hashes
    values = is_known * GRAM_VALUE  # Adding the zeros of unknown hashes changes no sum.
    values[starts[:-1]] = is_known[starts[:-1]]
    sums = SparseRows(starts, places, values, len(keys)).times(weights)
    count, scale = len(by_token), 1 / math.sqrt(1 + length / WORD_LENGTH)
    whole = SparseRows(np.array([0, count]), np.arange(count), np.array([scale] * count), count)
    return whole.times(sums)


class Bags(NamedTuple):
    """Which tokens each text holds, and which hashes each token stands for.

    Attributes
    ----------
    text_starts, tokens : ndarray of int
        Where each text's distinct tokens begin in ``tokens``. Their order depends on it alone.
    scales : ndarray
        By text, one over the square root of its length.
    token_starts, hashes : ndarray of int
        Where each token's hashes begin. The first is its own.
    """

    text_starts: Integers
    tokens: Integers
    scales: Floats
    token_starts: Integers
    hashes: Integers

    @classmethod
    def of(cls, texts: Sequence[str]) -> "Bags":
        """Split and hash some texts."""
        by_text = list(map(split_words, texts))
        numbers = {it: at for at, it in enumerate(dict.fromkeys(chain.from_iterable(by_text)))}
        words = np.fromiter(map(numbers.__getitem__, chain.from_iterable(by_text)), np.int64)
        owners = np.arange(len(texts)).repeat(list(map(len, by_text)))
        by_word = _hashes_by_word(numbers)
        own = np.array([it[0] for it in by_word], np.int64)[words]
        has_next = owners[1:] == owners[:-1]
        pairs, pair_numbers = np.unique(
            (own[:-1] * PAIR_FACTOR + own[1:])[has_next] & HASH_MASK, return_inverse=True
        )
        tokens = np.concatenate([words, len(numbers) + pair_numbers])
        owners = np.concatenate([owners, owners[1:][has_next]])
        keys = owners << HASH_BITS | np.concatenate([own, pairs[pair_numbers]])
        firsts = np.unique(keys, return_index=True)[1]
        tokens, owners = tokens[firsts], owners[firsts]
        lengths = np.array([*map(len, numbers), 0])[np.minimum(tokens, len(numbers))]
        sizes = np.concatenate([[0, *map(len, by_word)], np.ones(len(pairs), np.int64)])
        return cls(
            np.searchsorted(owners, np.arange(len(texts) + 1)),
            tokens,
            1 / np.sqrt(1 + np.bincount(owners, lengths, len(texts)) / WORD_LENGTH),
            sizes.cumsum(),
            np.concatenate([np.fromiter(chain.from_iterable(by_word), np.int64), pairs]),
        )

    def factors(self, keys: Integers) -> tuple[SparseRows, SparseRows]:
        """Return texts by tokens, and tokens by these ascending hashes. Others are left out."""
        places = np.searchsorted(keys, self.hashes)
        is_known = keys.take(places, mode="clip") == self.hashes
        values = np.full(len(places), GRAM_VALUE)
        values[self.token_starts[:-1]] = 1.0
        # Most pairs have no known hash, and dropping such tokens spares each product their zeros.
        starts = _counts_before(is_known)[self.token_starts]
        is_used = starts[1:] > starts[:-1]
        starts = np.append(starts[:-1][is_used], starts[-1])
        by_hash = SparseRows(starts, places[is_known], values[is_known], len(keys))
        is_kept = is_used[self.tokens]
        by_token = SparseRows(
            _counts_before(is_kept)[self.text_starts],
            _counts_before(is_used)[self.tokens[is_kept]],
            self.scales.repeat(self.text_starts[1:] - self.text_starts[:-1])[is_kept],
            len(starts) - 1,
        )
        return by_token, by_hash


def _counts_before(marks: NDArray[np.bool_]) -> Integers:
    counts = np.zeros(len(marks) + 1, np.int64)
    np.cumsum(marks, out=counts[1:])
    return counts
