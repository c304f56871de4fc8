"""Tables that arrive row by row: lists, labelled rows, and the small frames of a service."""

import decimal
import fractions
import io

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy import nan
from numpy.testing import assert_array_equal

from boostcore.data.schema import Schema
from boostcore.data.targets.vectors import check_weights, encode_labels
from tests.data.one_column import numeric_schema

TABLE = pd.DataFrame({"a": [1.0, 2.0], "b": [3.0, 4.0]})
SCHEMA = Schema.infer(TABLE)[0]


@pytest.mark.parametrize(
    "column",
    [
        pa.array([0.1, None, -np.inf, -999], pa.float32()),
        pa.array([0.1, None, nan, -999.9]),
        pa.array([2**62 + 1, None, 0, -999]),
        pa.array([2**62 + 1, None, 2**62, -999]).dictionary_encode(),
        pa.array([True, None, False, True]),
        pa.array([decimal.Decimal("0.1"), None, decimal.Decimal(7), decimal.Decimal(-999)]),
        pa.array(["b", None, "", "a"]),
        pa.array(["b", None, "c", "a"]).dictionary_encode(),
        pa.array([1_000, None, 2_000, 0], pa.timestamp("ns", "Asia/Tokyo")),
        pa.array([None] * 4),
    ],
    ids=lambda column: str(column.type),
)
@pytest.mark.parametrize("missing", [nan, -999, -999.9])
def test_a_frame_of_few_rows_reads_as_a_long_one(frame, cells, column, missing):
    try:
        long = frame(x=pa.concat_arrays([column] * 5), z=[0.5] * 20)
    except pl.exceptions.ComputeError:
        pytest.skip("an old polars has no dictionaries of numbers")
    schema, matrix = Schema.infer(long, missing=missing)
    short = frame(z=[0.5] * 4, unused=[[1], [], None, [2]], x=column)
    assert_array_equal(cells(schema.encode(short)), cells(matrix)[:4])
    assert_array_equal(cells(schema.encode(long)), cells(matrix))


def test_errors_in_a_short_frame_use_its_names_if_training_had_none():
    with pytest.raises(ValueError, match="column 'b' held numbers"):
        numeric_schema(2).encode(TABLE.assign(b="x"))


def test_labelled_rows_match_by_name_each_in_its_own_order(cells):
    rows = [TABLE.iloc[0][::-1], next(TABLE[1:].itertuples())]
    assert_array_equal(cells(SCHEMA.encode(rows[:1])), [[1, 3]])
    assert_array_equal(cells(SCHEMA.encode(rows[1:])), [[2, 4]])
    assert_array_equal(cells(SCHEMA.encode([rows[0], TABLE.iloc[1]])), TABLE)
    assert_array_equal(cells(numeric_schema(2).encode(rows[:1])), [[3, 1]])


def test_tuples_that_lost_their_names_match_by_position(cells):
    table = TABLE.rename(columns={"b": "not an identifier"})
    rows = list(table.itertuples(index=False))
    assert_array_equal(cells(Schema.infer(table)[0].encode(rows)), table)


def test_a_number_beside_a_duration_stays_a_number(cells):
    assert_array_equal(cells(Schema.infer([[np.timedelta64(1, "D"), 5]])[1]), [[86400, 5]])


def test_masks_hold_in_a_list_of_rows_and_in_a_dict(cells):
    masked = np.ma.array([[1.0, 2.0], [3.0, 4.0]], mask=[[0, 1], [0, 0]])
    assert_array_equal(cells(SCHEMA.encode(list(masked))), [[1, nan], [3, 4]])
    assert_array_equal(cells(SCHEMA.encode({"a": 1, "b": masked[0, 1]})), [[1, nan]])


@pytest.mark.parametrize(
    "huge",
    [10**400, -(10**5000), decimal.Decimal("1e400"), fractions.Fraction(10**400)],
    ids=["int", "unprintable", "decimal", "fraction"],
)
def test_a_number_beyond_float64_is_refused_by_column(huge):
    for X in ({"a": 1, "b": huge}, [[1, huge]], [[1, huge]] * 20):
        with pytest.raises(ValueError, match=r"column 'b' holds .* beyond the range of float64"):
            SCHEMA.encode(X)
    with pytest.raises(ValueError, match=r"sample_weight holds .* beyond"):
        check_weights([huge], 1)


def test_decimal_infinity_and_nans_keep_their_meaning(cells):
    row = {"a": decimal.Decimal("-inf"), "b": decimal.Decimal("sNaN")}
    assert_array_equal(cells(SCHEMA.encode(row)), [[-np.inf, nan]])


def test_integer_labels_that_share_no_integer_type_stay_exact():
    assert encode_labels([2**63 + 1, -1], 2)[0].tolist() == [-1, 2**63 + 1]


@pytest.mark.parametrize(
    ("X", "message"),
    [
        ([[1, 2], [3]], "row 1 of X has 1 value.s., but row 0 has 2"),
        ([[1, 2], 3], "row 1 of X is a single value"),
        ([[1, [2]], [3, 4]], r"holds \[2\], of type list"),
        ([], "0 sample"),
        (TABLE.to_dict("list"), "dict of columns.*list of dicts"),
        (TABLE["a"], r"got a Series.*to_frame"),
        ("rows.csv", "Read a file into a data frame"),
        (np.zeros(2, [("a", "f8"), ("b", "f8", 3)]), "column 'b' holds an array"),
        (pa.table([[1], [2]], names=["a", "a"]), "duplicate column names: 'a'"),
    ],
)
def test_a_near_miss_gets_its_remedy(X, message):
    for read in (Schema.infer, SCHEMA.encode):
        with pytest.raises((TypeError, ValueError), match=message):
            read(X)


@pytest.mark.parametrize(
    ("texts", "message"),
    [
        ([f"order-{number}" for number in range(50)], "identifiers or free text.*no other values"),
        ([f"{mass / 4} M" for mass in range(20)] * 5, "numbers with the unit 'M'"),
        ([f"{minute}:30" for minute in range(20, 50)] * 5, "times in minutes or in hours"),
        ([*map(str, range(99)), "12 - 14"], "read as numbers, but 1 of its cells.*'12 - 14'"),
    ],
)
def test_suspect_text_draws_a_warning_at_the_callers_line(texts, message):
    with pytest.warns(UserWarning, match=message) as caught:
        Schema.infer([[text] for text in texts])
    assert caught[0].filename == __file__


def test_month_names_and_letter_case_are_plain_text(no_warnings):
    assert Schema.infer([["May"], ["may"], ["March"]])[0].category_counts == [3]


@pytest.mark.parametrize(
    "texts",
    [
        ["36 months", "60 months"],
        ["2018-19", "2019-20"],
        [f"{row}{seat}" for row in range(1, 30) for seat in "AB"],
    ],
)
def test_labels_that_start_with_a_number_are_plain_text(no_warnings, texts):
    assert Schema.infer([[text] for text in texts * 2])[0].category_counts == [len(texts)]


@pytest.mark.parametrize("rows", [1, 20])
@pytest.mark.parametrize(("first", "later"), [(np.float64, np.float32), (np.float32, np.float64)])
def test_a_level_rounded_to_float32_is_that_level(cells, no_warnings, rows, first, later):
    schema, _ = Schema.infer(np.array([[0.1], [0.2]], first), categorical=0)
    encoded = schema.encode(np.tile(np.array([[0.2], [0.1], [0.3]], later), (rows, 1)))
    assert_array_equal(cells(encoded), [[1], [0], [nan]] * rows)


def test_a_level_that_pandas_reads_as_missing_draws_a_warning(no_warnings):
    text = "veneer,rooms\n" + "None,3\nBrick,4\n,5\n" * 20
    kept = pd.read_csv(io.StringIO(text), keep_default_na=False, na_values=[""])
    schema, _ = Schema.infer(kept)
    schema.encode(kept)
    with pytest.warns(UserWarning, match="'veneer' had the level 'None'.*keep_default_na"):
        schema.encode(pd.read_csv(io.StringIO(text)))


@pytest.mark.parametrize("word", ["nan", "<NA>"])
def test_a_missing_value_that_is_spelt_out_is_missing(cells, no_warnings, word):
    schema, matrix = Schema.infer([["Brick"], [word], ["Nan"]])
    assert_array_equal(cells(matrix), [[0], [nan], [1]])
    assert_array_equal(cells(schema.encode([["Brick"], [None]] * 25)), [[0], [nan]] * 25)


def test_codes_in_place_of_levels_are_refused(no_warnings):
    months = pd.Series(np.arange(60) % 12 + 1, dtype="category")
    schema, _ = Schema.infer(months.to_frame("month"))
    schema.encode(pd.DataFrame({"month": np.arange(60) % 13}))
    with pytest.raises(ValueError, match=r"'month' seems to hold category codes.*\(1, 2, 3"):
        schema.encode(months.cat.codes.to_frame("month"))


def test_a_batch_without_any_known_level_draws_a_warning(no_warnings):
    schema, _ = Schema.infer([["female"], ["male"]])
    for batch in ([["F"], ["M"]], [["other"]] * 50, [["F"], ["M"], ["male"]] * 25):
        schema.encode(batch)
    with pytest.warns(UserWarning, match=r"none of its levels.*'F', 'M'.*'female', 'male'"):
        schema.encode([["F"], ["M"]] * 25)


def test_a_lone_column_of_large_identifiers_stays_exact_in_a_short_frame(cells):
    X = pd.DataFrame({"account": pd.Categorical.from_codes([1, -1, 0], [2**60, 2**60 + 1])})
    assert_array_equal(cells(Schema.infer(X)[0].encode(X)), [[1], [np.nan], [0]])


INSTANTS = pd.Series(pd.to_datetime([1, None, 1_700_000_000_123_456_789, -999, 86_400 * 10**9] * 4))
SPANS = INSTANTS - pd.Timestamp(0)
TIMES = {
    "dates": INSTANTS,
    "seconds": INSTANTS.dt.as_unit("s"),
    "zoned": INSTANTS.dt.tz_localize("UTC").dt.tz_convert("Asia/Kathmandu"),
    "periods": INSTANTS.dt.to_period("M"),
    "days": INSTANTS.dt.date,
    "durations": SPANS,
    "times of day": INSTANTS.dt.time,
}
STORAGES = {
    "plain": lambda cells: cells,
    "objects": lambda cells: cells.astype(object),
    "categories": lambda cells: cells.astype("category"),
    "arrow": lambda cells: cells.convert_dtypes(dtype_backend="pyarrow"),
    "sparse": lambda cells: pd.Series(pd.arrays.SparseArray(cells.to_numpy())),
}


@pytest.mark.filterwarnings("ignore:Creating SparseArray")
@pytest.mark.parametrize("storage", STORAGES)
@pytest.mark.parametrize("kind", TIMES)
@pytest.mark.parametrize("columns", [["a"], ["a", "b"], ["a", "size"]], ids=" ".join)
def test_a_short_pandas_frame_keeps_the_nanoseconds_of_its_times(columns, kind, storage):
    cells = STORAGES[storage](TIMES[kind])
    X = pd.DataFrame({"a": cells, "b": cells, "size": 1.5})[columns]
    schema, matrix = Schema.infer(X)
    alone = [schema.encode(X[row : row + 1]).to_dense() for row in range(5)]
    assert_array_equal(np.vstack(alone), matrix.to_dense()[:5])
