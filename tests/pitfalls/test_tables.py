"""Columns and labels that other libraries misread or refuse, through every estimator and Model."""

import decimal
import io

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from pyarrow import csv

from tests.pitfalls.subjects import CLASSIFIERS, KINDS, each, fit, outputs, problem

pytestmark = pytest.mark.filterwarnings("error::UserWarning")


@each(KINDS)
def test_fewer_or_reordered_levels_match_by_value(kind, towns, predictors):
    table, y = towns
    rows = table["town"].isin(["Rome", "Bern"])
    fewer = table[rows].astype({"town": pd.CategoricalDtype(["Rome", "Bern"])})
    fitted = fit(kind, table.astype({"town": "category"}), y)
    for predictor in predictors(fitted):
        assert_allclose(outputs(predictor, fewer), outputs(fitted, table)[rows], atol=1e-15)


@each(KINDS)
def test_an_unseen_level_and_every_spelling_of_nothing_are_missing(kind, towns, predictors):
    batch = pd.DataFrame({"town": ["Paris", None, "Oslo"], "size": 4})
    for predictor in predictors(fit(kind, *towns)):
        unseen, missing, seen = outputs(predictor, batch)
        assert unseen == missing != seen
        # In a frame of one row, each of these gives the column another type.
        for cell in ("Paris", None, np.nan, pd.NA):
            assert outputs(predictor, pd.DataFrame({"town": [cell], "size": [4]})) == missing


@each(KINDS)
def test_columns_match_by_name_and_an_absent_one_is_named(kind, towns, predictors):
    table, y = towns
    shuffled = table.assign(extra=1)[["extra", "size", "town"]].head(20)
    spellings = [
        shuffled,
        pl.from_pandas(shuffled),
        pa.table(shuffled),
        shuffled.to_dict("records"),
        list(shuffled.itertuples()),
        [row for _, row in shuffled.iterrows()],
    ]
    for predictor in predictors(fit(kind, table, y)):
        expected = outputs(predictor, table)
        for X in spellings:
            assert_array_equal(outputs(predictor, X), expected[:20])
            assert_array_equal(outputs(predictor, X[:1]), expected[:1])
        with pytest.raises(ValueError, match=r"lacks .*'town'"):
            predictor.predict(table[["size"]])


@each(KINDS)
def test_any_name_is_kept_and_duplicates_are_refused(kind, predictors):
    X, y = problem()
    names = ("a[0]<1", 'b,"$\n', "年龄\nline", 7)
    _, model = predictors(fit(kind, pd.DataFrame(X, columns=names), y))
    assert model.feature_names == names
    with pytest.raises(ValueError, match="duplicate column names: 'a'"):
        fit(kind, pd.DataFrame(X, columns=list("abac")), y)


@each(KINDS)
def test_typed_columns_give_the_model_of_their_float64_values(kind):
    X, y = problem()
    plain = pd.DataFrame(np.column_stack([X, X[:, 0] > X[:, 1], X[:, 0] - X[:, 1]]))
    plain = plain.mask(np.random.default_rng(0).random(plain.shape) < 0.1)
    converters = [
        lambda column: pd.to_datetime(column, unit="s", utc=True).dt.tz_convert("Etc/GMT-9"),
        lambda column: pd.to_timedelta(column, unit="s"),
        lambda column: column.map(decimal.Decimal, na_action="ignore"),
        lambda column: column.astype("Int64"),
        lambda column: column.astype("boolean"),
        lambda column: column.astype("int64[pyarrow]"),
    ]
    typed = pd.DataFrame({name: convert(plain[name]) for name, convert in enumerate(converters)})
    # By default the Boost estimators take a date for more than a number.
    options = {"date_features": False} if kind.__name__.startswith("Boost") else {}
    fitted = fit(kind, typed, y, **options)
    expected = outputs(fit(kind, plain.to_numpy(), y), plain)
    assert_array_equal(outputs(fitted, typed), expected)
    typed[0] = typed[0].dt.tz_convert("UTC").dt.as_unit("ms")
    assert_array_equal(outputs(fitted, typed), expected)


@each(KINDS)
def test_undeclared_text_is_categorical_with_one_meaning_of_missing(kind, towns):
    table, y = towns
    blanks = pd.Series([None, np.nan, pd.NA, ""] * 75, dtype=object)
    mixed = table.assign(town=table["town"].where(table["town"].notna(), blanks))
    expected = outputs(fit(kind, table.astype({"town": "category"}), y), table)
    assert_array_equal(outputs(fit(kind, mixed, y), mixed), expected)


@each(KINDS)
def test_a_change_of_type_is_named_and_an_empty_column_is_missing(kind, towns, predictors):
    table, y = towns
    for predictor in predictors(fit(kind, table, y)):
        for rows in (table, table.head(1)):
            with pytest.raises(ValueError, match=r"'size'.*'big'.*Convert it to numbers"):
                predictor.predict(rows.assign(size="big"))
            with pytest.raises(ValueError, match=r"'town'.*17.*Pass the text"):
                predictor.predict(rows.assign(town=17))
        empty = pd.DataFrame({"town": [np.nan], "size": pd.array([None], dtype="string")})
        assert outputs(predictor, empty) == outputs(predictor, {"town": None, "size": None})
    with pytest.raises(ValueError, match="'size' mixes the number 1 and the date"):
        fit(kind, table.assign(size=[1, pd.Timestamp(0)] * 150), y)


@each(CLASSIFIERS)
@pytest.mark.parametrize(
    "labels", [["no", "yes"], [-1, 1], [False, True], [0, 2, 5], [1.0, 2.0]], ids=str
)
def test_labels_come_back_in_their_own_type(kind, labels, predictors):
    X, y = problem()
    codes, labels = (y + (X[:, 3] > 4)).clip(max=len(labels) - 1), np.array(labels)
    fitted, model = predictors(fit(kind, X, labels[codes]))
    assert_array_equal(fitted.predict(X), labels[fit(kind, X, codes).predict(X)], strict=True)
    assert_array_equal(model.classes, labels, strict=True)
    with pytest.raises(ValueError, match="only one class"):
        fit(kind, X, labels[codes * 0])


@each(KINDS)
def test_one_csv_gives_one_model_through_every_reader(kind, towns):
    table, y = towns
    table = table.assign(rent=np.where(y, 1.25, np.nan)[::-1], member=table["size"] > 6, note=None)
    text = table.to_csv(index=False).encode()
    frames = [read(io.BytesIO(text)) for read in (pd.read_csv, pl.read_csv, csv.read_csv)]
    expected = outputs(fit(kind, table, y), table)
    for training in frames:
        fitted = fit(kind, training, y)
        for X in frames:
            assert_array_equal(outputs(fitted, X), expected)
