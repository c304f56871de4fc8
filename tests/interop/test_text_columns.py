"""Exports of columns that arrived as text: other spellings, numbers, dates and free text."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from boostcore import BoostRegressor, XGBRegressor
from boostcore.interop import from_xgboost, to_xgboost
from tests.interop.samples import CLOSE
from tests.interop.test_onnx import feed, start

_random = np.random.default_rng(0)
_rows = np.arange(600)
AMOUNTS = np.where(_rows % 50, _random.normal(size=600).round(2), np.nan)
DAYS = pd.Series(pd.date_range("2024-01-01", periods=600)).sample(frac=1, random_state=0)
TEXT = pd.DataFrame(
    {
        "amount": [f"{it:.2f}" if it == it else "?" for it in AMOUNTS],
        "day": DAYS.dt.strftime("%Y-%m-%d").to_numpy(),
        "city": np.where(_rows % 97, np.array(["Oslo", "Riga", "New York"])[_rows % 3], "\tOslo"),
        "note": [f"parcel {it} came late" for it in _rows],
        "agent": [f"person {it}" if it % 4 else "the shop" for it in _rows],
    }
)
PARSED = TEXT.assign(amount=AMOUNTS, day=DAYS.to_numpy("datetime64[s]").astype(float))
Y = np.nan_to_num(AMOUNTS) + PARSED["day"] / 3e7 + _rows % 3 + (_rows % 4 == 0)


def assert_no_rare_text(data):
    assert b"came late" not in data
    assert b"person" not in data


@pytest.mark.parametrize(
    "estimator",
    [XGBRegressor(n_estimators=10), BoostRegressor(n_estimators=10, text_features=False)],
    ids=lambda it: type(it).__name__,
)
def test_onnx_takes_numbers_for_parsed_text_and_strings_for_the_rest(estimator):
    model = estimator.fit(TEXT, Y).model_
    assert_no_rare_text(model.to_onnx().SerializeToString())
    session = start(model)
    assert [it.type[7:-1] for it in session.get_inputs()] == ["double"] * 2 + ["string"] * 3
    for city in (TEXT["city"], "oslo", "RIGA ", " New york", "Atlantis"):
        predicted = session.run(None, feed(session, PARSED.assign(city=city)))[0]
        assert_allclose(predicted, model.predict(TEXT.assign(city=city)), rtol=1e-12)


def test_xgboost_takes_numbers_and_the_models_levels(tmp_path):
    xgboost = pytest.importorskip("xgboost")
    model = XGBRegressor(n_estimators=10).fit(TEXT, Y)
    to_xgboost(model, tmp_path / "model.json")
    assert_no_rare_text((tmp_path / "model.json").read_bytes())
    assert_allclose(from_xgboost(tmp_path / "model.json").predict(TEXT), model.predict(TEXT))
    rows = PARSED.assign(
        city=TEXT["city"].str.strip().astype("category"),
        note=np.nan,
        agent=TEXT["agent"].astype("category").cat.set_categories(["the shop"]),
    )
    booster = xgboost.Booster(model_file=tmp_path / "model.json")
    assert_allclose(booster.inplace_predict(rows), model.predict(TEXT), **CLOSE)
