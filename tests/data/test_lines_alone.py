"""The lines of a file are read alike, whichever reader gets however many of them."""

import json

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_array_equal
from pyarrow import csv

from boostcore import BoostRegressor, Dataset, train
from boostcore.data.schema import Schema
from tests.data.partitioned_tables import same_bytes
from tests.data.untidy_file import as_file, untidy_lines

pytestmark = pytest.mark.usefixtures("no_warnings")

LINES = untidy_lines()
WHOLE = pd.read_csv(as_file(LINES))
Y = np.random.default_rng(0).normal(size=len(LINES)) + np.arange(len(LINES)) % 3
READERS = {
    "pandas": pd.read_csv,
    "polars": lambda file: pl.read_csv(file, infer_schema_length=None),
    "arrow": csv.read_csv,
    "json": lambda file: json.loads(pd.read_csv(file).to_json(orient="records")),
}
each_reader = pytest.mark.parametrize("reader", READERS.values(), ids=READERS)


def test_the_whole_file_is_read_as_its_author_meant():
    features = Schema.infer(WHOLE)[0].to_state()["features"]
    assert {WHOLE.columns[it["position"]]: it["levels"] or it["kind"] for it in features} == {
        "rooms": ["0", "1", "2", "3+"],
        "zip": ["007", "120", "K1A"],
        "flag": ["False", "True", "maybe"],
        "day": "date",
        "joined": "date",
        "paid": "number",
        "town": ["Bari", "Oslo"],
        "arrival": ["04:25:00", "13:15:00", "next day"],
        "id": "empty",
    }


@each_reader
@pytest.mark.parametrize("n_lines", [1, 20, 200])
def test_any_lines_are_encoded_as_in_the_whole_file(reader, n_lines):
    schema, matrix = Schema.infer(WHOLE)
    for start in [*range(0, 6), *range(len(LINES) - 10, len(LINES))]:
        rows = slice(start, start + n_lines)
        encoded = schema.encode(reader(as_file(LINES[rows])))
        assert_array_equal(encoded.to_dense(), matrix.to_dense()[rows])


def test_a_line_gets_the_prediction_that_it_gets_in_its_file():
    fitted = BoostRegressor(n_estimators=10).fit(WHOLE, Y)
    alone = [fitted.predict(pd.read_csv(as_file([line])))[0] for line in LINES[::23]]
    assert_array_equal(alone, fitted.predict(WHOLE)[::23])
    assert len(set(alone)) > 2


@each_reader
@pytest.mark.parametrize("order", [1, -1])
def test_batches_that_were_parsed_apart_give_the_model_of_the_whole_file(reader, order):
    lines, y = LINES[::order], Y[::order]
    batches = [(reader(as_file(lines[at : at + 60])), y[at : at + 60]) for at in range(0, 240, 60)]
    whole = Dataset(pd.read_csv(as_file(lines)), y)
    assert same_bytes(train({}, Dataset.from_batches(batches), 3), train({}, whole, 3))


def test_text_in_a_row_of_weight_0_does_not_count_in_a_batch():
    batches = [([["1.5"], ["oops"]], [0, 9], [1, 0]), ([[2.5], [3.5]], [1, 2], [1, 1])]
    clean = Dataset([[1.5], [np.nan], [2.5], [3.5]], [0, 9, 1, 2], weight=[1, 0, 1, 1])
    assert same_bytes(train({}, Dataset.from_batches(batches), 2), train({}, clean, 2))
