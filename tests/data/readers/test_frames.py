"""One table means the same in pandas, polars, Arrow and dicts."""

import datetime as dt
import io
from decimal import Decimal
from uuid import UUID

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy import nan
from numpy.testing import assert_array_equal
from pyarrow import csv

from boostcore.data.schema import Schema

pytestmark = pytest.mark.usefixtures("no_warnings")

MOMENT = dt.datetime(2024, 3, 1, 12, 30, 15, 123000, tzinfo=dt.UTC)
TYPES = {
    "int8": (pa.int8(), -3, "number", -3),
    "int64": (pa.int64(), 2**40 + 1, "number", 2**40 + 1),
    "past float32": (pa.int32(), 2**24 + 1, "number", 2**24 + 1),
    "uint64": (pa.uint64(), 2**63 + 1, "number", 2.0**63),
    "float32": (pa.float32(), 0.25, "number", 0.25),
    "infinity": (pa.float64(), -np.inf, "number", -np.inf),
    "boolean": (pa.bool_(), True, "number", 1),
    "decimal": (pa.decimal128(30, 12), Decimal("1234567.1"), "number", 1234567.1),
    "date": (pa.date32(), dt.date(1969, 12, 30), "date", -2 * 86400),
    "naive": (pa.timestamp("us"), MOMENT.replace(tzinfo=None), "date", MOMENT.timestamp()),
    "tokyo": (pa.timestamp("ms", "Asia/Tokyo"), MOMENT, "date", MOMENT.timestamp()),
    "lima": (pa.timestamp("ns", "America/Lima"), MOMENT, "date", MOMENT.timestamp()),
    "duration": (pa.duration("ms"), dt.timedelta(seconds=-1.5), "duration", -1.5),
    "time": (pa.time64("us"), dt.time(1, 0, 30), "duration", 3630),
}


@pytest.mark.parametrize("with_null", [False, True])
@pytest.mark.parametrize("name", TYPES)
def test_each_type_reads_as_its_float64_value(frame, cells, name, with_null):
    dtype, value, kind, expected = TYPES[name]
    X = frame(x=pa.array([None if with_null else value, value], dtype))
    schema, matrix = Schema.infer(X)
    assert_array_equal(cells(matrix), [[nan if with_null else expected], [expected]])
    assert_array_equal(cells(schema.encode(X)), cells(matrix))
    entries = [] if kind == "number" else [{"position": 0, "kind": kind, "levels": []}]
    assert schema.to_state()["features"] == entries


@pytest.mark.parametrize(
    ("column", "expected"),
    [
        (pd.array([7, None], "Int64"), [7, nan]),
        (pd.array([7, 8], "UInt8"), [7, 8]),
        (pd.array([0.5, None], "Float32"), [0.5, nan]),
        (pd.array([True, None], "boolean"), [1, nan]),
        (pd.array([True, False], "boolean"), [1, 0]),
        (pd.arrays.SparseArray([0, 2.5], fill_value=0), [0, 2.5]),
        (pd.array(["b", None, "a"], "string[python]"), [1, nan, 0]),
        (pd.Series(["b", None, nan, pd.NA, pd.NaT, "", " "], dtype=object), [0] + [nan] * 6),
        (pd.Series([Decimal("0.1"), Decimal("NaN"), 2, pd.NA], dtype=object), [0.1, nan, 2, nan]),
        (pd.PeriodIndex(["1970-02", None], freq="M"), [31 * 86400, nan]),
        (pd.cut([1, 8, nan], [0, 5, 9]), [0, 1, nan]),
        (pd.Categorical(pd.to_datetime(["2020-01-02", "2020-01-01", None])), [1, 0, nan]),
        (pd.Categorical([True, False, None]), [1, 0, nan]),
    ],
)
def test_types_particular_to_pandas(cells, column, expected):
    assert_array_equal(cells(Schema.infer(pd.DataFrame({"x": column}))[1])[:, 0], expected)


@pytest.mark.parametrize(
    ("column", "expected"),
    [
        (pl.Series([1.5, nan, None]), [1.5, nan, nan]),
        (pl.Series([2**100, None], dtype=getattr(pl, "Int128", pl.Object)), [2.0**100, nan]),
        (pl.Series(["z", None, "a"], dtype=pl.Enum(["z", "unused", "a"])), [1, nan, 0]),
        (pl.Series([None, None], dtype=pl.Categorical), [nan, nan]),
        (pl.Series([b"z", None, b"a"]), [1, nan, 0]),
    ],
)
def test_types_particular_to_polars(cells, column, expected):
    assert_array_equal(cells(Schema.infer(pl.DataFrame({"x": column}))[1])[:, 0], expected)


def test_arrow_chunks_may_have_different_dictionaries(cells):
    chunks = [pa.array(texts).dictionary_encode() for texts in (["b", "a"], ["c", None, "b"])]
    _, matrix = Schema.infer(pa.table({"x": pa.chunked_array(chunks)}))
    assert_array_equal(cells(matrix)[:, 0], [1, 0, 2, nan, 1])


TEXTS = st.lists(st.none() | st.sampled_from(["", "a", "B", "é", "汉", "x y", "NA"]), min_size=2)


@settings(derandomize=True, max_examples=20, deadline=None, database=None)
@given(training=TEXTS, later=TEXTS, coded=st.booleans())
def test_levels_match_by_value(frame, cells, training, later, coded):
    def build(texts):
        column = pa.array(texts, pa.string())
        return frame(x=column.dictionary_encode() if coded else column)

    levels = sorted(set(filter(None, training)))
    schema, matrix = Schema.infer(build(training))
    assert schema.levels(0) == tuple(levels)
    assert schema.category_counts.tolist() == [len(levels)]
    for texts, encoded in ((training, matrix), (later, schema.encode(build(later)))):
        expected = [levels.index(text) if text in levels else nan for text in texts]
        assert_array_equal(cells(encoded)[:, 0], expected)


def test_a_level_on_one_row_of_many_is_found():
    codes = np.zeros(50_000, dtype=np.int8)
    codes[1] = 2
    X = pd.DataFrame({"x": pd.Categorical.from_codes(codes, ["b", "unused", "a"])})
    assert Schema.infer(X)[0].levels(0) == ("a", "b")


def test_integer_levels_may_arrive_as_floats(frame, cells):
    schema, _ = Schema.infer(pd.DataFrame({"x": pd.Categorical([30, 10, 20])}))
    encoded = schema.encode(frame(x=[20.0, None, 10.5, nan, 30.0]))
    assert_array_equal(cells(encoded)[:, 0], [1, nan, nan, nan, 2])


@pytest.mark.parametrize(
    "build", [pl.DataFrame, pa.table, lambda c: pd.DataFrame(c, dtype="Int64")]
)
def test_large_identifiers_stay_distinct(cells, build):
    X = build({"id": [2**60 + 1, None, 2**60]})
    schema, matrix = Schema.infer(X, categorical=["id"])
    assert schema.levels(0) == (2**60, 2**60 + 1)
    assert_array_equal(cells(matrix)[:, 0], [1, nan, 0])
    assert_array_equal(cells(schema.encode(X)), cells(matrix))


def test_columns_match_by_name(frame, cells):
    schema, _ = Schema.infer(frame(a=[1, 2], b=[3, 4]))
    encoded = schema.encode(frame(extra=[[1], [2]], b=[5, 6], a=[7, 8]))
    assert_array_equal(cells(encoded), [[7, 5], [8, 6]])
    with pytest.raises(ValueError, match=r"lacks columns .*: 'b'.*instead: 'c'"):
        schema.encode(frame(a=[1, 2], c=[3, 4]))


def test_names_are_kept_as_given(cells):
    names = ["a[0],<$", "\"q'\n", "价格", "^.*$", "*", "", "0", 0, 7]
    X = pd.DataFrame([range(9)], columns=names)
    schema = Schema.from_state(Schema.infer(X)[0].to_state())
    assert schema.names == tuple(names)
    assert_array_equal(cells(schema.encode(X[names[::-1]])), [range(9)])
    X = pl.DataFrame({name: [number] for number, name in enumerate(names[:7])})
    assert_array_equal(cells(Schema.infer(X)[1]), [range(7)])


@pytest.mark.parametrize("n_rows", [1, 40])
@pytest.mark.parametrize("bytes_first", [False, True])
@pytest.mark.parametrize("spell", [lambda key: key, str, lambda key: str(key).upper()])
def test_a_uuid_and_its_bytes_are_one_level(frame, cells, spell, bytes_first, n_rows):
    keys = [UUID("3b51de2c-787a-42d0-8e1c-40a67959aae9"), UUID(int=7)] * 20
    spelt = pd.DataFrame({"key": [spell(key) for key in keys]})
    raw = [key.bytes for key in keys]
    schema, matrix = Schema.infer(frame(key=raw) if bytes_first else spelt)
    later = schema.encode(spelt[:n_rows] if bytes_first else frame(key=raw[:n_rows]))
    assert_array_equal(cells(later), cells(matrix)[:n_rows])
    assert np.isnan(cells(schema.encode([{"key": UUID(int=8)}, {"key": UUID(int=9).bytes}]))).all()


def test_tuple_names_match_in_frames_and_dicts(cells):
    X = pd.DataFrame({("a", "min"): [1], ("a", "max"): [2]})
    schema, _ = Schema.infer(X)
    assert_array_equal(cells(schema.encode(X.iloc[:, ::-1])), [[1, 2]])
    assert_array_equal(cells(schema.encode(X.to_dict("records"))), [[1, 2]])


@pytest.mark.parametrize(
    "X", [pd.DataFrame([[1, 2]], columns=["age", "age"]), pa.table([[1], [2]], names=["age"] * 2)]
)
def test_duplicate_names_are_refused(X):
    with pytest.raises(ValueError, match="'age'"):
        Schema.infer(X)


@pytest.mark.parametrize(
    ("training", "later", "message"),
    [
        ([1.5, 2], ["3", "big"], "held numbers .* holds text, such as 'big'. Convert"),
        ([1.5, 2], ["2024-03-01"] * 2, "held numbers .* holds text, such as '2024-03-01'"),
        (["a", "b"], [None, 7.5], "held text .* holds numbers, such as 7.5"),
        ([MOMENT] * 2, [17, 17], "held dates .* holds numbers, such as 17"),
        ([MOMENT] * 2, ["2024-02-30"] * 2, "held dates .* holds text, such as '2024-02-30'"),
        ([1, 2], [dt.timedelta(1)] * 2, "held numbers .* holds durations"),
    ],
)
def test_a_change_of_kind_is_an_error(frame, training, later, message):
    schema, _ = Schema.infer(frame(x=training))
    with pytest.raises(ValueError, match=f"column 'x' {message}"):
        schema.encode(frame(x=later))


@pytest.mark.parametrize("dtype", [pa.null(), pa.float64(), pa.string(), pa.timestamp("us")])
def test_an_empty_column_is_missing_whatever_its_type(frame, cells, dtype):
    full = frame(number=[1, 2], text=["a", "b"], date=[MOMENT] * 2)
    empty = frame(**dict.fromkeys(["number", "text", "date"], pa.nulls(2, dtype)))
    assert np.isnan(cells(Schema.infer(full)[0].encode(empty))).all()
    schema, _ = Schema.infer(empty)
    assert np.isnan(cells(schema.encode(full))).all()
    assert {entry["kind"] for entry in schema.to_state()["features"]} == {"empty"}


def test_mixed_and_nested_columns_are_refused():
    with pytest.raises(ValueError, match=r"column 'x' mixes the number 1.5 and the date"):
        Schema.infer(pd.DataFrame({"x": [1.5, MOMENT]}))
    with pytest.raises(TypeError, match=r"column 'x' holds \[1\]"):
        Schema.infer(pl.DataFrame({"x": [[1], [2]]}))
    with pytest.raises(ValueError, match="Complex data not supported: column 'x'"):
        Schema.infer(pd.DataFrame({"x": [1j]}))
    with pytest.raises(TypeError, match="collect"):
        Schema.infer(pl.LazyFrame({"x": [1]}))


def test_zero_padded_codes_are_plain_text():
    assert Schema.infer(pd.DataFrame({"zip": ["02134", "90210"]}))[0].category_counts == [2]


@pytest.mark.parametrize("text", [" paris", "Paris.", "\uff30aris"])
def test_a_respelt_level_is_that_level(frame, cells, text):
    schema, _ = Schema.infer(frame(x=["Paris", "Rome"]))
    assert_array_equal(cells(schema.encode(frame(x=[text, "Rome"]))), [[0], [1]])


def test_csv_readers_agree(cells):
    text = b'age,city,member,note\n31,Oslo,true,\n,"",,\n45,,false,\n7,Bern,true,\n'
    expected = [[31, 1, 1, nan], [nan] * 4, [45, nan, 0, nan], [7, 0, 1, nan]]
    frames = [read(io.BytesIO(text)) for read in (pd.read_csv, pl.read_csv, csv.read_csv)]
    schemas = [Schema.infer(X)[0] for X in frames]
    assert schemas[0] == schemas[1] == schemas[2]
    for X in frames:
        assert_array_equal(cells(schemas[0].encode(X)), expected)


def test_float_columns_are_not_copied():
    values = np.arange(100.0)
    for X in (
        pd.DataFrame({"x": values}, copy=False),
        pl.DataFrame({"x": values}),
        pa.table({"x": values}),
    ):
        assert np.shares_memory(Schema.infer(X)[1].source[0], values)


def test_exact_columns_are_narrow():
    X = pd.DataFrame({"small": [1, -9], "flag": [True, False], "text": ["a", "b"]})
    assert {column.dtype.name for column in Schema.infer(X)[1].source} == {"float32"}


def test_the_missing_marker_applies_to_values_and_never_to_codes(frame, cells):
    X = frame(number=[0, 2], level=[5, 0], text=["a", "b"])
    schema, matrix = Schema.infer(X, missing=0, categorical=["level"])
    assert_array_equal(cells(matrix), [[nan, 0, 0], [2, nan, 1]])
    assert_array_equal(cells(schema.encode(X)), cells(matrix))
