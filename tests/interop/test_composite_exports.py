"""Extracted numbers and smooth terms: ONNX predicts what we do, or an error names the switch."""

import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from boostcore import BoostRegressor
from boostcore.common.handle import record_of
from boostcore.data.schema import Schema
from boostcore.interop import to_lightgbm, to_xgboost
from boostcore.model.extracted.calendars import DIGITS, NUMBERS, ZONED, Calendar
from boostcore.model.extracted.texts import Amount, Length, LevelAmount
from boostcore.model.smooth import Smooth
from tests.interop.test_onnx import assert_same, feed, start
from tests.model.composite import (
    ALL_PARTS,
    ENGINE,
    ENGINES,
    NOTE,
    RAW_SCHEMA,
    ROME,
    WHEN,
    coded_rows,
    extracted_by,
    extracting,
    random_words,
    raw_model,
    raw_table,
    smooth_model,
)
from tests.model.test_calendars import DATES, PLAIN, ROMAN
from tests.model.test_joining import joined
from tests.model.test_smooth import COUNTS, SEEDS, alone, one_term
from tests.records import changed

SCHEMA = Schema.from_state(RAW_SCHEMA)
WRITERS = {"XGBoost": to_xgboost, "LightGBM": to_lightgbm}


def with_seconds(table):
    seconds = (table["when"] - pd.Timestamp(0, tz="UTC")).dt.total_seconds()
    return table.assign(when=seconds)


def assert_same_on_dates(model, table):
    session = start(model)
    prediction, raw = session.run(None, feed(session, with_seconds(table)))
    assert_allclose(raw, model.predict(table, raw=True), rtol=1e-10, atol=1e-10)
    assert_allclose(prediction, model.predict(table), rtol=1e-10, atol=1e-10)


def showing_parts(schema, calendar):
    """Return a model whose outputs are the calendar's parts, or -1 where those are missing."""
    reach, count = 2.0**40, len(calendar.parts)
    values = np.einsum("k,to->tko", [-reach, 0, reach, -1], np.eye(count)).reshape(-1, count)
    block = Smooth(
        0,
        np.arange(1, count + 1, dtype=np.int32),
        np.zeros(count, np.uint8),
        np.arange(count + 1) * 4,
        np.tile([-reach, 0, reach, 0], count),
        values,
        np.zeros((count, 0)),
        np.ones(count),
    )
    return changed(extracting(schema, calendar), smooth=(block,), base_score=np.zeros(count))


@settings(max_examples=15, deadline=None, derandomize=True)
@given(SEEDS, COUNTS, st.sampled_from([1, 3]), st.sampled_from([0, 1, 9]), st.booleans())
def test_onnx_has_smooth_terms(seed, counts, n_outputs, n_units, has_trees):
    model = smooth_model(seed, counts, (5,) * has_trees, n_outputs, n_units)
    session, X = start(model, dtype=np.float64), coded_rows(seed, 50, counts)
    assert_allclose(session.run(None, {"X": X})[1], model.predict(X), rtol=0, atol=1e-12)


def test_knots_too_close_for_float32_get_an_input_of_float64():
    assert_same(alone(one_term([1.0, 2], [0, 1, 0])), np.float32([[1.5], [np.nan]]))
    assert_same(alone(one_term([1e6, 1e6 + 1], [0, 1, 0])), np.array([[1e6 + 0.3]]))


@pytest.mark.parametrize("unit", [DIGITS, 1.0, 1e3, 1e9])
def test_onnx_has_the_calendar_parts_of_numbers(unit):
    rng = np.random.default_rng(0)
    if unit == DIGITS:
        cells = rng.integers([1600, 0, 0], [2500, 14, 33], (3000, 3)) @ [10_000, 100, 1]
    else:
        cells = rng.integers(-(10**5), 10**5, 3000) * 86_400 + rng.choice([-1, 0, 4000], 3000)
    times = [2024013123, 202401312359, 20240131235959, 202401312, 999999999999, 1e12, 1e14]
    cells = np.append(cells * (unit or 1), times)
    X = np.append(cells, [0, 99999999, 20240131.5, 1e300, -np.inf, np.nan])[:, None]
    model = showing_parts(PLAIN, Calendar(0, ALL_PARTS, NUMBERS, unit))
    found = start(model).run(None, {"X": X})[0]
    assert_array_equal(found.round(), np.nan_to_num(extracted_by(model, X), nan=-1))


def test_onnx_follows_the_zone_through_its_changes():
    model, table = (
        showing_parts(DATES, Calendar(0, ALL_PARTS, ZONED, **ROME)),
        ROMAN.to_frame("when"),
    )
    session = start(model)
    found = session.run(None, feed(session, with_seconds(table)))[0]
    assert_array_equal(found.round(), np.nan_to_num(extracted_by(model, table), nan=-1))


@pytest.mark.parametrize("n_outputs", [1, 3])
def test_onnx_has_every_part_but_free_text(n_outputs):
    model = raw_model(0, n_outputs, reads_text=False, link="softmax" if n_outputs > 1 else "exp")
    table = raw_table(200)
    table.loc[:2, "engine"] = ["74 BHP", "75 bhp", "electric"]
    assert_same_on_dates(model, table)


def test_onnx_has_joined_quantiles_and_their_offsets():
    offsets = {"replaced_score": np.array([0.5]), "expects_offsets": True}
    model = joined([raw_model(seed, reads_text=False, **offsets) for seed in range(3)], "sorted")
    table, margins = raw_table(), np.random.default_rng(0).normal(size=(60, 3))
    inputs = feed(start(model, base_margin=False), with_seconds(table))
    found = start(model).run(None, inputs | {"base_margin": margins})[0]
    assert_allclose(found, model.predict(table, base_margin=margins), atol=1e-10)


FREE_TEXT = {
    "number(note)": Amount(NOTE),
    "length(note)": Length(NOTE),
    "words(note)": random_words(np.random.default_rng(0), NOTE, ["late parcel"]),
}


@pytest.mark.parametrize("name", FREE_TEXT)
def test_onnx_names_what_it_cannot_read_from_free_text(name):
    with pytest.raises(ValueError, match=f"{re.escape(name)}.*text_features=False"):
        extracting(SCHEMA, FREE_TEXT[name]).to_onnx()


@pytest.mark.parametrize("library", WRITERS)
@pytest.mark.parametrize(
    ("model", "message"),
    [
        (smooth_model(), "smooth terms. Use to_onnx or save.*smooth_members=False"),
        (
            extracting(SCHEMA, Calendar(WHEN, ALL_PARTS, ZONED)),
            r"dates.*'hour\(when\)'. Use to_onnx or save.*date_features=False",
        ),
        (
            extracting(SCHEMA, LevelAmount(ENGINE, tuple(ENGINES))),
            r"texts.*'number\(engine\)'. Use to_onnx or save.*text_features=False",
        ),
        (extracting(SCHEMA, Length(NOTE)), r"'length\(note\)'. Use save,.*text_features=False"),
        (
            raw_model(),
            "derived features.*nor numbers from dates.*nor numbers from texts.*nor smooth",
        ),
    ],
    ids=["smooth", "calendar", "level", "free text", "all"],
)
def test_formats_of_plain_trees_name_each_part_and_its_switch(model, message, library, tmp_path):
    with pytest.raises(ValueError, match=f"{library} cannot express.*{message}"):
        WRITERS[library](model, tmp_path / "model.json")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("library", [*WRITERS, "ONNX"])
def test_the_switches_that_an_error_names_give_a_model_that_exports(library, tmp_path):
    def export(**switches):
        parameters = {"n_estimators": 8, "smooth_members": True, "n_jobs": 1} | switches
        model = BoostRegressor(**parameters).fit(table, y).model_
        if library == "ONNX":
            assert_same_on_dates(model, table)
        else:
            WRITERS[library](model, tmp_path / "model.json")
            assert not record_of(model).is_composite

    table = raw_table(400).drop(columns="day")
    y = table["when"].dt.day_of_week.fillna(0) + 9 * table["note"].str.count("late").fillna(0)
    with pytest.raises(ValueError, match="text_features=False") as caught:
        export()
    export(**dict.fromkeys(re.findall(r"(\w+)=False", str(caught.value)), False))
