"""Rare values of identifiers and free text stay out of a model, and categories stay in."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import boostcore
from boostcore.data.schema import Schema

pytestmark = pytest.mark.usefixtures("no_warnings")

NOTES = [f"secret parcel {number} came late" for number in range(200)]
CODES = [f"secret{number}" for number in range(200)]


def table(texts):
    return pd.DataFrame({"size": np.arange(len(texts)) % 7, "note": texts})


@pytest.mark.parametrize(
    "name",
    [
        "AdaBoostClassifier",
        "BoostClassifier",
        "GradientBoostingRegressor",
        "RandomForestClassifier",
        "XGBRegressor",
    ],
)
def test_no_rare_text_reaches_a_file_or_an_export(name, tmp_path):
    X, y = table(NOTES + ["fine"] * 40), np.arange(240) >= 200
    switches = {"text_features": False} if name == "BoostClassifier" else {}
    fitted = getattr(boostcore, name)(n_estimators=3, **switches).fit(X, y.astype(int))
    fitted.model_.save(tmp_path / "model")
    onnx = fitted.model_.to_onnx().SerializeToString()
    for stored in ((tmp_path / "model").read_bytes(), pickle.dumps(fitted), onnx):
        assert b"fine" in stored and b"secret" not in stored
    rare, unseen, common = (fitted.model_.predict(table([it])) for it in (NOTES[0], "new", "fine"))
    assert_array_equal(rare, unseen)
    assert (rare != common).any()


def test_no_rare_text_reaches_the_file_of_a_model_that_reads_words(tmp_path):
    X, y = table(NOTES + ["fine"] * 40), np.arange(240) >= 200
    fitted = boostcore.BoostClassifier(n_estimators=3).fit(X, y.astype(int))
    fitted.model_.save(tmp_path / "model")
    for stored in ((tmp_path / "model").read_bytes(), pickle.dumps(fitted)):
        assert b"fine" in stored and b"secret" not in stored and b"parcel" not in stored


@pytest.mark.parametrize(
    "texts",
    [
        CODES,
        CODES[:20],
        CODES * 2,
        CODES * 3,
        CODES + CODES[:20] * 3,
        np.repeat(NOTES, np.arange(200) % 4 + 1),
        np.repeat([f"{code}@example.org" for code in CODES], np.arange(200) % 4 + 1),
    ],
)
def test_repeated_rows_do_not_make_a_text_common(texts):
    schema, matrix = Schema.infer(table(texts))
    assert schema.levels(1) == ()
    assert np.isnan(matrix.to_dense()[:, 1]).all()


def test_common_texts_stay_however_many_rows_they_fill():
    assert Schema.infer(table(NOTES + ["no comment"] * 900))[0].levels(1) == ("no comment",)


def test_own_words_among_stock_answers_are_left_out():
    stock = [f"answer {letter}" for letter in "abcdefgh"]
    schema, _ = Schema.infer(table(stock * 50 + NOTES[:30]))
    assert schema.levels(1) == tuple(stock)


@pytest.mark.parametrize(
    "texts",
    [
        CODES[:19],
        CODES[:50] * 2,
        NOTES * 5,
        np.random.default_rng(0).choice(CODES, 600),
        [f"shop{rank}" for rank in np.random.default_rng(0).zipf(1.3, 3000) % 1000],
    ],
)
def test_tiny_tables_and_categories_of_many_levels_keep_every_value(texts):
    assert Schema.infer(table(texts))[0].levels(1) == tuple(sorted(set(texts)))


def test_a_declared_column_keeps_every_value():
    assert Schema.infer(table(CODES), categorical=["note"])[0].category_counts[1] == 200


def test_a_dropped_text_that_a_reader_parsed_is_unseen():
    schema, _ = Schema.infer(table([*CODES, "17", *["fine"] * 9]))
    assert np.isnan(schema.encode({"size": 1, "note": 17}).to_dense()[0, 1])
