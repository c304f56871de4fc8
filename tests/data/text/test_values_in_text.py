"""Numbers, dates and times that arrive as text, in training and afterwards."""

import datetime as dt
import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy import inf, nan
from numpy.testing import assert_array_equal

from boostcore import BoostRegressor, Dataset, RandomForestRegressor, XGBRegressor, train
from boostcore.data.schema import Schema
from tests.data.one_column import learn, numeric_schema, read, table

pytestmark = pytest.mark.usefixtures("no_warnings")
SEEDED = settings(derandomize=True, max_examples=60, deadline=None, database=None)


def at(*fields):
    return dt.datetime(*fields, tzinfo=dt.UTC).timestamp()


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1.5", " ", "?", "#DIV/0!", "n/a", "-", "\t?", "\t43"], [1.5, *[nan] * 6, 43]),
        ([1.5, "?", 2, "3"], [1.5, nan, 2, 3]),
        (["-inf", "1e-3", "NaN", "1.234"], [-inf, 0.001, nan, 1.234]),
        (["TRUE", "false", "?"], [1, 0, nan]),
        (["8.90%", "0%", "-1.125 %"], [8.9, 0, -1.125]),
        (["$84,835.00 ", "($12.50)", "-$3", "$1,234"], [84835, -12.5, -3, 1234]),
        (["12.50-", "\uff11\uff0e\uff15"], [-12.5, 1.5]),
        (["$1,234", "$987"], [1234, 987]),
        (["1,234", "12.5"], [1234, 12.5]),
        (["1,234", "1,234,567", "12,34,567"], [1234, 1234567, 1234567]),
        (["1,234", "3,5", "\u22120,25"], [1.234, 3.5, -0.25]),
        (["1.234,5 €", "1.234 €", "1\u202f000 €"], [1234.5, 1234, 1000]),
        (["1'234.5", "2,5"], [1234.5, 2.5]),
        (["2024-03-01", "?", dt.date(1970, 1, 2)], [at(2024, 3, 1), nan, 86400]),
        (["2024-03-01T10:00:00+02:00", "2024-03-01 08:00 UTC"], [at(2024, 3, 1, 8)] * 2),
        (["24/03/2019", "1/05/2019"], [at(2019, 3, 24), at(2019, 5, 1)]),
        (["6/16/14", "1/5/99 12:30 AM"], [at(2014, 6, 16), at(1999, 1, 5, 0, 30)]),
        (["31.12.2020 23:59", "2020/1/2"], [at(2020, 12, 31, 23, 59), at(2020, 1, 2)]),
        (["Jan 5, 2024", "05-Jan-24", "Friday, 5th January 2024"], [at(2024, 1, 5)] * 3),
        (["2021-03", "03/2021", "Mar-2021"], [at(2021, 3, 1)] * 3),
        (["2021Q2", "2021 Q2", "Q2-2021", "q22021"], [at(2021, 4, 1)] * 4),
        (["2024-W05", "2024 W05", "20240129T000000"], [at(2024, 1, 29)] * 3),
        (["Fri Jan  5 09:30:00 2024", "Jan 5, 2024 at 9:30 AM"], [at(2024, 1, 5, 9, 30)] * 2),
        (["Fri Jan 05 09:30:00 +0100 2024", "08:30, 5 Jan 2024"], [at(2024, 1, 5, 8, 30)] * 2),
        (["€110.5M", "€565K", "€0", "2 bn €", "(€1k)"], [110.5e6, 565e3, 0, 2e9, -1000]),
        (["38:31:00", "2:00:00.5"], [138660, 7200.5]),
        (["2h 50m", "19h", "5m", "1 day, 2 hrs 3 secs"], [10200, 68400, 300, 93603]),
        (["9:30", "1:05 PM", "2 days 00:00:05"], [34200, 47100, 172805]),
    ],
)
def test_text_is_read_as_what_it_spells(cells, expected):
    schema, values = learn(cells)
    assert_array_equal(values, expected)
    assert_array_equal(read(schema, cells), expected)
    assert not schema.levels(0)


@pytest.mark.parametrize(
    "texts",
    [
        ["007", "12", "?"],
        ["4111111111111111", "4111111111111112"],
        ["0", "1", "2", "3+"],
        [*map(str, range(1, 23)), "X", "Y"],
        ["1", "1+", "1-", "2"],
        ["1.2.10", "1.3.11"],
        ["735-739", "715-719"],
        ["19-Dec", "18-May"],
        ["1_000", "2_000"],
        ["50-", "55-", "60-"],
        ["March 22-26", "April 19-23"],
        ["3M", "6M", "1D"],
        ["5m", "10m", "2h"],
        ["5 Jan 2024 10:00 EST", "5 Jan 2024 10:00 - 11:00"],
    ],
)
def test_codes_and_short_scales_stay_levels(texts):
    assert learn(texts * 10)[0].levels(0) == tuple(sorted(texts))


@pytest.mark.parametrize("texts", [["1", "2", "?"], ["01/02/2024"], ["Oslo", "Oslo ", "nan"]])
def test_declared_categories_stay_as_they_are(texts):
    assert learn(texts, categorical=["x"])[0].levels(0) == tuple(texts)
    assert Schema.infer(table(texts).astype("category"))[0].levels(0) == tuple(texts)


@pytest.mark.parametrize(
    ("texts", "message"),
    [
        (["01/02/2024", "03/04/2024"], "'01/02/2024', which is ambiguous.*to_datetime"),
        (["01/02/2024", "13/02/2024", "02/13/2024"], "'01/02/2024', which is ambiguous"),
        (["19-03-24", "19-04-25"], "'19-03-24', which is ambiguous"),
        (["1,234", "987"], "'1,234', which is ambiguous.*thousands=','"),
        (["1.250 €", "950 €"], "'1.250 €', which is ambiguous"),
        (["$5", "€5"], "both .* one unit"),
        (["24/3/67", "24/3/71"], "'24/3/67', whose century is ambiguous.*four digits"),
    ],
)
def test_a_column_with_two_readings_is_refused(texts, message):
    with pytest.raises(ValueError, match=f"column 'x' holds .*{message}"):
        learn(texts)


@pytest.mark.parametrize("estimator", [BoostRegressor, RandomForestRegressor, XGBRegressor])
def test_every_family_refuses_an_ambiguous_column(estimator):
    with pytest.raises(ValueError, match="column 'x' holds '1,234', which is ambiguous"):
        estimator().fit(table(["1,234", "987"] * 20), np.arange(40))


def test_rows_that_are_ambiguous_alone_are_read_as_in_training():
    X, y = table(["24/03/2019", "1/05/2019", "5/01/2019"] * 5), np.arange(15.0) % 3
    rows, log = Dataset(X[1:3], y[1:3]), {}
    model = train({}, Dataset(X, y), 40, [(rows, "few")], evals_result=log, verbose_eval=False)
    assert log["few"]["rmse"][-1] < 0.01
    assert_array_equal(model.predict(rows), model.predict(X)[1:3])
    assert train({}, rows, 1, xgb_model=model).n_rounds == 41
    with pytest.raises(ValueError, match="ambiguous"):
        train({}, rows, 1)


@pytest.mark.parametrize(
    ("training", "later", "expected"),
    [
        ([1.5, 2], ["3.5", "?", "1,234.5", "3,5", "$7", "true"], [3.5, nan, 1234.5, 3.5, 7, 1]),
        (["1,234.5"], ["1,234", 7], [1234, 7]),
        (["3,5"], ["1,234", 1.25], [1.234, 1.25]),
        (["8.9%"], ["3%", "3", 3], [3, 3, 3]),
        ([dt.date(2020, 1, 1)], ["1970-01-02", "1970-01-01T00:01:00Z", "-"], [86400, 60, nan]),
        (["24/03/2019"], ["1/05/2019", "2019-05-01", dt.date(2019, 5, 1)], [at(2019, 5, 1)] * 3),
        (["3/24/2019"], ["1/05/2019"], [at(2019, 1, 5)]),
        ([dt.timedelta(1)], ["0:01", dt.time(0, 1)], [60, 60]),
    ],
)
def test_later_cells_are_read_by_the_record(training, later, expected):
    assert_array_equal(read(learn(training)[0], later), expected)


@pytest.mark.parametrize(
    ("training", "cell", "message"),
    [
        (["1.5", "?"], "big", "held numbers .* 'big'"),
        ([1.5], "1,234", "ambiguous"),
        ([0.5], "50%", "had no such sign"),
        (["$5"], "€5", r"were in '\$'"),
        (["3,5"], "3.5", "does not fit its notation"),
        (["1.234", "2,5"], 1.234, "dots between the thousands"),
        ([dt.date(2020, 1, 1)], "01/02/2024", "ambiguous"),
        (["24/03/2019"], "03/24/2019", r"does not fit its notation in training \(day-first\)"),
    ],
)
def test_later_cells_that_the_record_cannot_read_are_refused(training, cell, message):
    schema, _ = learn(training)
    for X in ({"x": cell}, table([cell] * 20)):
        with pytest.raises(ValueError, match=f"column 'x' .*{message}"):
            schema.encode(X)


def test_a_few_stray_texts_leave_a_column_numeric():
    sizes = [str(size) for size in range(500, 600)] * 2
    with pytest.warns(UserWarning, match="'x' is read as numbers, but 2 of its cells"):
        schema, values = learn([*sizes, "2100 - 2850", "4Perch", "<500", "600+"])
    assert_array_equal(values[-5:], [599, nan, nan, 500, 600])
    assert_array_equal(read(schema, ["1 - 2", 555]), [nan, 555])
    assert "Perch" not in json.dumps(schema.to_state())
    assert_array_equal(learn([*sizes, *["refused"] * 300])[1][199:201], [599, nan])


def test_a_slipped_leading_zero_does_not_make_codes_of_numbers():
    numbers = [*map(str, range(100)), "?"]
    assert_array_equal(learn([*numbers, "05"])[1], [*range(100), nan, 5])
    for codes in (["0389", "0380", "0381", "042"], ["4111111111111111"]):
        assert set(codes) < set(learn([*numbers, *codes] * 5)[0].levels(0))
    zip_codes = ["02134", *map(str, range(10001, 10050))]
    assert learn(zip_codes * 5)[0].levels(0) == tuple(zip_codes)


def test_a_few_labels_on_most_rows_are_not_given_up_for_unique_numbers():
    labels = ["cash", "cheque", "gift", "refund", "voucher"]
    assert learn([*labels * 30, *map(str, range(1000, 1100))])[0].levels(0) == tuple(labels)


def test_the_missing_marker_and_unused_rows_apply_to_text():
    used = np.array([True, True, False])
    schema, values = learn(["-999", "1.5", "oops"], missing=-999, used_rows=used)
    assert_array_equal(values, [nan, 1.5, nan])
    assert schema == learn([1.5], missing=-999)[0]


@SEEDED
@given(st.lists(st.integers(-(10**11), 10**11), min_size=1, max_size=5), st.booleans())
def test_formatted_amounts_come_back(cents, is_european):
    marks = str.maketrans(",.", ".,") if is_european else {}
    texts = [f"{it / 100:,.2f}".translate(marks) for it in cents]
    assert_array_equal(learn(texts)[1], np.array(cents) / 100)


@SEEDED
@given(
    st.lists(st.datetimes(dt.datetime(1900, 1, 1), dt.datetime(2100, 1, 1)), max_size=4),
    st.sampled_from(["%d/%m/%Y %H:%M", "%m-%d-%Y %I:%M %p", "%Y-%m-%dT%H:%M", "%d %b %Y, %H:%M"]),
)
def test_formatted_dates_come_back(moments, layout):
    moments = [dt.datetime(2000, 1, 31), *moments]
    expected = [at(*it.timetuple()[:5]) for it in moments]
    assert_array_equal(learn([it.strftime(layout) for it in moments])[1], expected)


@settings(SEEDED, max_examples=300)
@given(st.lists(st.text("0129.,-/: %$e+T?a", max_size=9), min_size=1, max_size=4))
def test_any_text_is_refused_by_name_or_read_again_as_in_training(texts):
    try:
        schema, values = learn(texts)
    except ValueError as error:
        assert "column 'x'" in str(error) and "categorical type" in str(error)
    else:
        assert_array_equal(read(schema, texts), values)


@pytest.mark.parametrize(
    "record",
    [
        {"kind": "number", "notation": "day-first"},
        {"kind": "number", "notation": ""},
        {"kind": "number", "unit": ["%"]},
        {"kind": "date", "unit": "%"},
        {"kind": "number", "unit": "two words"},
        {"kind": "number", "unit": "%$"},
        {"kind": "number", "strays": 1},
        {"kind": "number", "pruned": True},
        {"kind": "number", "levels": [1], "unit": "%"},
        {"kind": "text", "levels": ["a"], "wide": True},
        {"kind": "text", "levels": ["a"], "spellings": {"A": 1}},
        {"kind": "text", "levels": ["a", "b"], "spellings": {"a": 1}},
        {"kind": "date", "format": "%d"},
    ],
)
def test_a_bad_record_is_refused(record):
    entry = {"position": 0, "levels": []} | record
    with pytest.raises(ValueError, match="invalid schema"):
        Schema.from_state(numeric_schema(1).to_state() | {"features": [entry]})
