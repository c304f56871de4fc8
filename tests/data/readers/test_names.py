"""Column names that are spelt a little differently, and files read with the wrong separator."""

import csv
import io
import unicodedata

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from boostcore import BoostRegressor, Dataset, XGBRanker, XGBRegressor, train
from boostcore.common.handle import record_of
from boostcore.data.readers.names import find_columns, match_names
from tests.records import without_card

RNG = np.random.default_rng(0)
TABLE = pd.DataFrame(
    {"Größe": RNG.normal(size=60), "unit price": RNG.normal(size=60), "Kind": list("abc") * 20}
)
Y = TABLE["Größe"] - TABLE["unit price"] + (TABLE["Kind"] == "a")
SPELLINGS = {
    "case": str.upper,
    "padding": " {}\t".format,
    "mark": "\ufeff{}".format,
    "mark in Latin-1": "\xef\xbb\xbf{}".format,
    "decomposed": lambda name: unicodedata.normalize("NFD", name),
    "hard space": lambda name: name.replace(" ", "\xa0") + "\u200b",
}


@pytest.fixture(scope="module")
def estimator():
    return XGBRegressor(n_estimators=5).fit(TABLE, Y)


@pytest.mark.parametrize("spelling", SPELLINGS)
@pytest.mark.parametrize("n_rows", [1, 60])
def test_a_respelt_name_is_its_column_in_every_container(estimator, spelling, n_rows):
    frame = TABLE[:n_rows].rename(columns=SPELLINGS[spelling]).iloc[:, ::-1]
    columns, expected = frame.to_dict("list"), estimator.predict(TABLE)[:n_rows]
    records = frame.to_dict("records")
    for X in (frame, pl.DataFrame(columns), pa.table(columns), records, Dataset(records)):
        np.testing.assert_array_equal(estimator.model_.predict(X), expected)


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_parameters_validation_sets_and_later_rows_may_respell_names(spelling):
    def fit(respell):
        other = TABLE.rename(columns=respell)
        estimator = XGBRegressor(
            n_estimators=3,
            monotone_constraints={respell("Größe"): -1},
            interaction_constraints=[[respell("unit price"), respell("Kind")]],
        ).fit(TABLE, Y, eval_set=[(other, Y)])
        records = TABLE[:30].to_dict("records") + other[30:].to_dict("records")
        batches = Dataset.from_batches([(TABLE[:30], Y[:30]), (other[30:], Y[30:])])
        models = estimator.model_, train({}, Dataset(records, Y)), train({}, batches)
        return list(map(without_card, models)), estimator.evals_result()

    assert fit(SPELLINGS[spelling]) == fit(str)


def test_declared_categories_and_queries_may_respell_names():
    frame = pd.DataFrame({"Shop": np.arange(60) % 3, "x": Y})
    model = BoostRegressor(categorical_features=["shop "]).fit(frame, Y).model_
    assert record_of(model).schema.levels(0) == (0, 1, 2)
    ranker = XGBRanker(n_estimators=1).fit(frame.rename(columns={"Shop": " QID"}), Y > 0)
    assert ranker.n_features_in_ == 1


def test_a_quoted_name_after_a_byte_order_mark():
    header = next(csv.reader(io.StringIO('\ufeff"a","b"')))
    assert match_names(["b", "a"], header) == [1, 0]


@pytest.mark.parametrize(
    ("wanted", "present", "positions"),
    [
        (["x"], ["X", "x"], [1]),
        (["x", "X"], ["X ", " x"], [1, 0]),
        (["x", "X"], ["X"], [None, 0]),
        (["ab", "AB"], ["Ab"], [None, None]),
        (["ab"], ["Ab", "AB"], [None]),
        ([0, 1], ["1", "0"], [1, 0]),
        (["a b"], ["ab", "a_b"], [None]),
    ],
)
def test_a_name_matches_only_where_no_other_could_be_meant(wanted, present, positions):
    assert match_names(wanted, present) == positions


def test_names_that_could_both_be_meant_are_named():
    with pytest.raises(ValueError, match="'Age', 'AGE' cannot be matched"):
        find_columns(["age"], ["Age", "AGE"])


@pytest.mark.parametrize(("separator", "word"), [(";", "semicolon"), ("\t", "tab"), ("|", "pipe")])
@pytest.mark.parametrize("header", [True, False])
def test_the_separator_is_named_in_training_and_in_prediction(estimator, separator, word, header):
    text = TABLE.to_csv(sep=separator, index=False, header=header)
    frame = pd.read_csv(io.StringIO(text), header=0 if header else None)
    unnamed = XGBRegressor(n_estimators=1).fit(np.eye(3), [1, 2, 3])
    uses = [
        lambda: XGBRegressor().fit(frame, Y),
        lambda: BoostRegressor().fit(frame, Y),
        lambda: Dataset.from_batches([(frame, Y)]),
        lambda: unnamed.predict(frame),
    ]
    if header:
        uses += [lambda: estimator.predict(frame), lambda: estimator.predict(frame[:1])]
        uses += [lambda: estimator.predict(list(csv.DictReader(io.StringIO(text))))]
    for use in uses:
        with pytest.raises(ValueError, match=f"{word} as its separator"):
            use()


def test_the_separator_is_named_where_commas_are_decimal_marks(estimator):
    frame = pd.read_csv(io.StringIO(TABLE.iloc[:, ::-1].to_csv(sep=";", decimal=",", index=False)))
    for use in (estimator.predict, lambda X: XGBRegressor().fit(X, Y)):
        with pytest.raises(ValueError, match="semicolon as its separator"):
            use(frame)


@pytest.mark.parametrize(
    "frame",
    [
        pd.DataFrame({"gene|1": Y, "gene|2": Y}),
        pd.DataFrame({"tags": ["a;b;c", "a;d;e"] * 30}),
        pd.DataFrame({"city|land": ["Oslo|NO", "Rome|IT"] * 30, "x": Y}),
        pd.DataFrame({"city|land": pd.Categorical(["Oslo|NO", "Rome|IT"] * 30)}),
    ],
)
def test_a_separator_within_a_sound_table_is_no_fault(frame):
    assert XGBRegressor(n_estimators=1).fit(frame, Y).n_features_in_ == frame.shape[1]
