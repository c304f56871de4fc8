"""The words, lengths and numbers of texts, in any script and container."""

import unicodedata
import zlib

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from boostcore import BoostRegressor
from boostcore.common.handle import record_of
from boostcore.data.schema import Schema
from boostcore.model.extracted import texts
from boostcore.model.extracted.texts import Amount, Length, LevelAmount, WordScores, first_amount
from boostcore.model.extracted.words import MOST_CHARACTERS, split_words
from tests.model.composite import (
    ENGINE,
    ENGINES,
    RAW_SCHEMA,
    WORDS,
    extracted_by,
    extracting,
    hashed_terms,
    random_words,
    raw_table,
)
from tests.records import to_bytes

FREE_TEXT = Schema.from_state(
    {
        "n_features": 1,
        "names": ["note"],
        "missing": "nan",
        "features": [{"position": 0, "kind": "empty", "levels": [], "pruned": True}],
    }
)
NOTES = raw_table(200)["note"].dropna().tolist()
SCORES = random_words(np.random.default_rng(0), 0, NOTES, width=3)
MODEL = extracting(FREE_TEXT, Amount(0), Length(0), SCORES)
PIECES = st.sampled_from([*WORDS, " ", " ", ", ", "\n", "parcels", "LATE", "京タ", "7.5"])
TEXTS = st.lists(PIECES, max_size=12).map("".join)


def read(cells):
    return extracted_by(MODEL, [[it] for it in cells])


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("The parcel's LATE, again!", ["the", "parcel", "s", "late", "again", "!"]),
        ("Crème BRÛLÉE à İstanbul", ["creme", "brulee", "a", "istanbul"]),
        ("Straße STRASSE", ["strasse", "strasse"]),
        ("Ελλάδας ΕΛΛΑΔΑΣ", ["ελλαδασ", "ελλαδασ"]),
        ("\uff21\uff22\uff11\uff12 \ufb01n", ["ab", "12", "fin"]),
        ("74bhp, $5 or 10%", ["74", "bhp", "$", "5", "or", "10", "%"]),
        ("iPhone很好用。不贵", ["iphone", "很好用", "不贵"]),
        ("नमस्ते दुनिया।", ["नमस्ते", "दुनिया"]),
        ("สวัสดีครับ", ["สวัสดีครับ"]),
        ("good👍👍", ["good", "👍", "👍"]),
        ("a\0b\ud800c", ["a", "b", "c"]),
        (" ... ", []),
    ],
    ids=ascii,
)
def test_words_lose_their_case_and_accents(text, words):
    assert split_words(text) == words


@settings(max_examples=100, deadline=None, derandomize=True)
@given(st.text(max_size=30))
def test_unicode_forms_have_the_same_words(text):
    for form in ("NFC", "NFD", "NFKC"):
        assert split_words(unicodedata.normalize(form, text)) == split_words(text)


@settings(max_examples=60, deadline=None, derandomize=True)
@given(st.lists(TEXTS, min_size=1, max_size=12))
def test_scores_equal_a_sum_over_the_hashes(cells):
    weights = dict(zip(SCORES.keys.tolist(), SCORES.weights, strict=True))
    expected = [
        sum((value * weights.get(key, 0) for key, value in hashed_terms(it).items()), np.zeros(3))
        for it in cells
    ]
    assert_allclose(SCORES.of_texts(cells).T, expected, rtol=0, atol=1e-12)


@pytest.mark.parametrize(
    ("phrase", "longer"),
    [("好用", "这个很好用的"), ("タワー", "東京タワーへ"), ("อร่อย", "อาหารอร่อยมาก")],
)
def test_a_word_is_found_in_a_script_without_spaces(phrase, longer):
    scores = random_words(np.random.default_rng(1), 0, [phrase])
    assert scores.of_texts([longer]).all()
    assert not scores.of_texts(["天気", "ฝนตก", "rain"]).any()


CELLS = st.one_of(
    TEXTS,
    st.text(st.characters(), max_size=8),
    st.sampled_from([None, np.nan, pd.NA, "", " ", "N/A", "NA", "None", 42, 7.5, True, b"late"]),
)


@settings(max_examples=80, deadline=None, derandomize=True)
@given(st.lists(CELLS, min_size=1, max_size=20))
def test_a_text_has_the_same_bits_alone_as_among_others(cells):
    cells = [*cells, *NOTES[:9]]
    expected = read(cells).tobytes()
    assert np.vstack([extracted_by(MODEL, {"note": it}) for it in cells]).tobytes() == expected
    assert (
        np.vstack([read(cells[at : at + 3]) for at in range(0, len(cells), 3)]).tobytes()
        == expected
    )
    assert extracted_by(MODEL, pd.DataFrame({"note": cells}, dtype=object)).tobytes() == expected


def test_words_with_one_hash_have_the_same_bits_alone_as_among_others():
    cells = ["plumless buckeroo", "buckeroo plumless late", "buckeroo", *NOTES[:20]]
    scores = random_words(np.random.default_rng(0), 0, cells)
    assert_array_equal(np.hstack([scores.of_texts([it]) for it in cells]), scores.of_texts(cells))


def test_a_single_key_and_a_text_without_words():
    scores = WordScores(0, np.array([zlib.crc32(b" 7 ")]), np.array([[2.0]]))
    cells = ["7", "8", "..."]
    assert_allclose(scores.of_texts(cells), [[2 / np.sqrt(1.2), 0, 0]], rtol=1e-7)
    assert_array_equal(np.hstack([scores.of_texts([it]) for it in cells]), scores.of_texts(cells))


def test_the_size_of_a_batch_changes_nothing(monkeypatch):
    expected = read(NOTES)
    for name in ("TEXTS_AT_A_TIME", "CHARACTERS_AT_A_TIME"):
        with monkeypatch.context() as patch:
            patch.setattr(texts, name, 30)
            assert_array_equal(read(NOTES), expected)


@pytest.mark.parametrize("n_rows", [1, 40])
@pytest.mark.parametrize("cell", [None, np.nan, "", " \t", "N/A", "null"], ids=repr)
def test_a_missing_text_has_no_numbers(cell, n_rows):
    assert np.isnan(read([cell] * n_rows)).all()


def test_a_cell_that_a_reader_took_for_a_number_is_its_text():
    assert_array_equal(
        extracted_by(MODEL, pd.DataFrame({"note": [42.0, 7.5]})), read(["42", "7.5"])
    )


def test_only_the_start_of_a_long_text_has_words_but_all_of_it_has_length():
    start = "late " * (MOST_CHARACTERS // 5)
    short, long = read([start, f"{start}broken 42 "])
    assert_array_equal(long[2:], short[2:])
    assert_array_equal(long[:2], [np.nan, MOST_CHARACTERS + 9])


@pytest.mark.parametrize(
    ("text", "number"),
    [
        ("74 bhp", 74),
        ("74bhp@4000rpm", 74),
        ("about 23.4 kmpl.", 23.4),
        ("1,200 cc", 1200),
        ("1,5 l", 1.5),
        ("1.234.567 km", 1234567),
        ("$12,345.50 or less", 12345.5),
        ("from -5 to 3", -5),
        ("\u22125 °C", -5),
        ("t=-5 (-7)", -5),
        ("a loss of -$5", -5),
        ("red,74 bhp", 74),
        ("Rs.500", 500),
        ("wait...5 days", 5),
        ("v1.5", np.nan),
        ("3-4 years", 3),
        ("room (12)", 12),
        (".5 mg", 0.5),
        ("\uff17\uff14 bhp", 74),
        ("约74马力", 74),
        ("ราคา500บาท", 500),
        ("model A-12, 3 doors", 3),
        ("row_7", np.nan),
        ("B52", np.nan),
        ("1.2.3", np.nan),
        ("electric", np.nan),
        ("9" * 400, np.nan),
    ],
    ids=lambda it: ascii(it)[:30],
)
def test_the_first_number_in_a_text(text, number):
    assert_array_equal(first_amount(text), number)


@given(st.integers(-(10**9), 10**9), st.sampled_from(["{} kg", "net {:,}kg", "~ {:,.2f} (2 bags)"]))
@settings(max_examples=60, deadline=None, derandomize=True)
def test_a_number_that_was_written_into_a_text_comes_back(number, layout):
    assert first_amount(layout.format(number)) == number


def test_a_level_gives_its_number_and_any_other_text_none():
    model = extracting(Schema.from_state(RAW_SCHEMA), LevelAmount(ENGINE, tuple(ENGINES)))
    table = raw_table(7).assign(engine=[*ENGINES, "74 BHP ", "75 bhp", None])
    expected = [1200, 110.5, 74, np.nan, 74, np.nan, np.nan]
    assert_array_equal(extracted_by(model, table)[:, 0], expected)


def test_a_fitted_model_reads_words_and_stores_none():
    rng = np.random.default_rng(0)
    words = np.array(["splendid", "dreadful", "château", "非常满意", "ordinary", "shipment"])
    drawn = rng.integers(len(words), size=(400, 5))
    notes = [f"{' '.join(own)} customer{at}" for at, own in enumerate(words[drawn])]
    y = np.array([2.0, -2, 1, 3, 0, 0])[drawn].sum(axis=1)
    model = BoostRegressor(n_estimators=30, n_jobs=1).fit(pd.DataFrame({"note": notes}), y).model_
    assert record_of(model).extracted is not None
    good, bad = model.predict([{"note": "SPLENDID chateau 我非常满意"}, {"note": "Dreadful!"}])
    assert good > bad + 2
    data = to_bytes(model)
    for word in [*words, "chateau", "customer"]:
        for encoding in ("utf-8", "utf-16-le", "utf-32-le", "unicode-escape"):
            assert word.encode(encoding) not in data
