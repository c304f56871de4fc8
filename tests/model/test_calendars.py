"""Calendar parts equal those of pandas, in every zone, spelling and container."""

import datetime
import zoneinfo

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from boostcore import BoostRegressor, Dataset
from boostcore.common.handle import record_of
from boostcore.data.schema import Schema
from boostcore.model.extracted.calendars import DIGITS, LOCAL, NUMBERS, ZONED, Calendar
from tests.model.composite import ALL_PARTS, ROME, extracted_by, extracting

DATES = Schema.infer(pd.DataFrame({"when": pd.to_datetime(["2024-01-01"])}))[0]
PLAIN = Schema(1, None, {}, np.nan)
IN_ROME = extracting(DATES, Calendar(0, ALL_PARTS, ZONED, **ROME))
WITHOUT_ZONE = extracting(DATES, Calendar(0, ALL_PARTS, LOCAL))
# The seconds around each change of the clocks, and then a day in every few weeks.
_instants = [*(ROME["changes"][:, None] + [-3600, -1, 0, 1, 3599, 3600]).ravel()]
_instants += [*np.arange(1_672_600_000, 1_735_600_000, 2_345_678), np.nan]
ROMAN = pd.Series(pd.to_datetime(_instants, unit="s", utc=True)).dt.tz_convert("Europe/Rome")


def parts_by_pandas(dates):
    wall = dates.dt.tz_localize(None)
    time = wall.dt
    # Every year has room for 29 February.
    day_of_year = time.day_of_year + (~time.is_leap_year & (time.month > 2))
    days = wall.to_numpy().astype("M8[D]").astype(np.int64)
    parts = time.hour, 60 * time.hour + time.minute, time.day_of_week, time.day, time.month
    return np.where(dates.isna().to_numpy()[:, None], np.nan, np.c_[*parts, day_of_year, days])


def assert_parts(model, X, dates):
    """Check a batch, and its rows one at a time."""
    expected = parts_by_pandas(dates)
    assert_array_equal(extracted_by(model, X), expected)
    alone = [extracted_by(model, X[row : row + 1]) for row in range(len(X))]
    assert_array_equal(np.vstack(alone), expected)


def test_every_day_of_a_whole_cycle_of_the_calendar():
    dates = pd.Series(np.arange("1799-12-01", "2201-02-01", dtype="M8[D]").astype("M8[s]"))
    assert_array_equal(extracted_by(WITHOUT_ZONE, dates.to_frame("when")), parts_by_pandas(dates))
    digits = 10_000 * dates.dt.year + 100 * dates.dt.month + dates.dt.day
    model = extracting(PLAIN, Calendar(0, ALL_PARTS, NUMBERS, DIGITS))
    assert_array_equal(extracted_by(model, digits.to_numpy()[:, None]), parts_by_pandas(dates))


@settings(max_examples=60, deadline=None, derandomize=True)
@given(st.lists(st.datetimes().map(lambda it: it.replace(microsecond=0)), min_size=1, max_size=12))
def test_any_date_from_the_year_1_to_9999(moments):
    dates = pd.Series(np.array(moments, "M8[s]"))
    assert_parts(WITHOUT_ZONE, dates.to_frame("when"), dates)
    assert_parts(WITHOUT_ZONE, [{"when": it} for it in moments], dates)


@given(st.datetimes(datetime.datetime(1000, 1, 1)), st.sampled_from(["D", "h", "m", "s"]))
def test_digits_may_go_on_with_the_time(moment, unit):
    dates = pd.Series(np.array([moment], f"M8[{unit}]").astype("M8[s]"))
    digits = int(moment.strftime("%Y%m%d%H%M%S")[: 8 + 2 * "Dhms".index(unit)])
    model = extracting(PLAIN, Calendar(0, ALL_PARTS, NUMBERS, DIGITS))
    assert_parts(model, np.array([[digits]]), dates)


@pytest.mark.parametrize("unit", ["s", "ms", "us", "ns"])
def test_numbers_that_count_from_1970(unit):
    per_second = pd.Timedelta(1, "s") // pd.Timedelta(1, unit)
    ticks = np.array([-86_401, -86_400, -1, 0, 59, 60, 951_782_400, 1_709_251_199]) * per_second
    model = extracting(PLAIN, Calendar(0, ALL_PARTS, NUMBERS, float(per_second)))
    assert_parts(model, ticks[:, None], pd.Series(pd.to_datetime(ticks, unit=unit)))


@pytest.mark.parametrize(
    ("unit", "cells"),
    [
        (DIGITS, [0, -20240131, 99999999, 20241301, 20240100, 20240132, 240131, np.inf, np.nan]),
        (1.0, [1e15, -1e300, np.inf, -np.inf, np.nan]),
    ],
)
def test_a_number_that_is_no_date_has_no_parts(unit, cells):
    model = extracting(PLAIN, Calendar(0, ALL_PARTS, NUMBERS, unit))
    assert np.isnan(extracted_by(model, np.c_[cells])).all()


def test_a_day_past_the_end_of_its_month_runs_into_the_next():
    model = extracting(PLAIN, Calendar(0, ALL_PARTS, NUMBERS, DIGITS))
    dates = pd.Series(pd.to_datetime(["2023-03-01", "2024-03-01", "2024-05-01"]))
    assert_parts(model, np.c_[[20230229, 20240230, 20240431]], dates)


def as_cells(dates):
    return [None if it is pd.NaT else it.to_pydatetime() for it in dates]


FORMS = {
    "pandas": lambda dates: dates.to_frame("when"),
    "nanoseconds": lambda dates: dates.dt.as_unit("ns").to_frame("when"),
    "objects": lambda dates: dates.astype(object).to_frame("when"),
    "categories": lambda dates: dates.astype("category").to_frame("when"),
    "arrow types": lambda dates: dates.to_frame("when").convert_dtypes(dtype_backend="pyarrow"),
    "polars": lambda dates: pytest.importorskip("polars").from_pandas(dates.to_frame("when")),
    "arrow": lambda dates: pytest.importorskip("pyarrow").table({"when": dates}),
    "dicts": lambda dates: [{"other": [], "when": it} for it in as_cells(dates)],
    "dicts of timestamps": lambda dates: dates.to_frame("when").to_dict("records"),
    "lists": lambda dates: [[it] for it in as_cells(dates)],
    "series": lambda dates: [row for _, row in dates.to_frame("when").iterrows()],
    "iso": lambda dates: dates.dt.strftime("%Y-%m-%dT%H:%M:%S%z").to_frame("when"),
    "printed": lambda dates: [{"when": it and str(it)} for it in as_cells(dates)],
    "mail": lambda dates: dates.dt.strftime("%a, %d %b %Y %H:%M:%S %z").to_frame("when"),
    "twelve hours": lambda dates: dates.dt.strftime("%B %d, %Y %I:%M:%S %p %z").to_frame("when"),
    "basic iso": lambda dates: dates.dt.strftime("%Y%m%dT%H%M%S%z").to_frame("when"),
    "microseconds": lambda dates: dates.dt.strftime("%Y-%m-%d %H:%M:%S.%f%z").to_frame("when"),
}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("zone", ["Europe/Rome", "UTC", "Asia/Kathmandu"])
def test_parts_are_taken_in_the_zone_of_training(form, zone):
    assert_parts(IN_ROME, FORMS[form](ROMAN.dt.tz_convert(zone)), ROMAN)


@pytest.mark.parametrize("form", FORMS)
def test_dates_without_a_zone_keep_the_time_on_the_wall(form):
    wall = ROMAN.dt.tz_localize(None)
    assert_parts(WITHOUT_ZONE, FORMS[form](wall), wall)
    assert_parts(WITHOUT_ZONE, FORMS[form](wall.dt.tz_localize("UTC")), wall)


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("rows", [slice(1), slice(None), slice(None, None, -1)], ids=str)
def test_a_zone_that_came_or_went_is_refused(form, rows):
    with pytest.raises(ValueError, match=r"'when' had a time zone in training.*tz_localize"):
        IN_ROME.predict(FORMS[form](ROMAN[rows].dt.tz_localize(None)))
    with pytest.raises(ValueError, match=r"'when' had no time zone in training.*tz_localize"):
        WITHOUT_ZONE.predict(FORMS[form](ROMAN[rows]))


def test_days_and_numpys_dates_have_no_zone():
    day = pd.Series(pd.to_datetime(["1969-07-20"]))
    for cell in (datetime.date(1969, 7, 20), np.datetime64("1969-07-20"), "20 July 1969"):
        assert_parts(WITHOUT_ZONE, [{"when": cell}], day)
        with pytest.raises(ValueError, match="had a time zone in training"):
            IN_ROME.predict({"when": cell})
    assert_parts(WITHOUT_ZONE, day.to_numpy()[:, None], day)


def test_a_dataset_is_read_as_its_table():
    table = ROMAN.to_frame("when")
    assert_array_equal(extracted_by(IN_ROME, Dataset(table)), parts_by_pandas(ROMAN))


@pytest.mark.parametrize("as_text", [False, True])
@pytest.mark.parametrize("name", ["America/New_York", "Australia/Lord_Howe", "Asia/Kolkata"])
def test_a_fit_stores_the_zone_of_its_column(name, as_text):
    rng, zone = np.random.default_rng(0), zoneinfo.ZoneInfo(name)
    seconds = rng.integers(1_600_000_000, 1_700_000_000, 400)
    dates = pd.Series(pd.to_datetime(seconds, unit="s", utc=True)).dt.tz_convert(zone)
    table = (dates.astype(str) if as_text else dates).to_frame("when")
    model = BoostRegressor(n_estimators=3, n_jobs=1).fit(table, dates.dt.hour).model_
    (calendar,) = record_of(model).extracted.extractors
    # Text names only offsets, which tell nothing certain of other days.
    later = dates if as_text else dates + pd.Timedelta(days=3000)
    expected = parts_by_pandas(later)[:, calendar.parts]
    assert_array_equal(extracted_by(model, later.dt.tz_convert("UTC").to_frame("when")), expected)
