"""A level is found under another spelling or type, and codes are not taken for levels."""

import datetime as dt

import numpy as np
import pandas as pd
import pytest
from numpy import nan
from numpy.testing import assert_array_equal

from boostcore import XGBRegressor
from boostcore.data.schema import Schema
from tests.data.one_column import learn, read, table

pytestmark = pytest.mark.usefixtures("no_warnings")


@pytest.mark.parametrize(
    ("levels", "later", "expected"),
    [
        (["Oslo", "Z\u00fcrich"], ["oslo", "Oslo ", "\tOSLO", "Zu\u0308rich"], [0, 0, 0, 1]),
        (["New York", "Rome"], ["New\u00a0 York", "NewYork"], [0, nan]),
        (["US", "us"], ["US", "us", " us", "Us"], [0, 1, 1, nan]),
        (["1", "2", "3+"], [2, 2.0, "2.0", np.int8(1), 3, "3+"], [1, 1, 1, 0, nan, 2]),
        (["007", "A1"], [7, "7", "007"], [0, nan, 0]),
        (["0.1", "2.50", "x"], [np.float32(0.1), 2.5, "2.5"], [0, 1, 1]),
        (["FALSE", "True", "maybe"], [True, False], [1, 0]),
        (
            ["13:15", "2024-03-01", "soon"],
            [dt.date(2024, 3, 1), "soon", dt.time(13, 15)],
            [1, 2, 0],
        ),
        ([str(2**60), str(2**60 + 1)], [2**60 + 1, 2**60 + 2], [1, nan]),
        ([3, 5, 2**60 + 1], ["5", " 3.0", "?", "4", str(2**60 + 1)], [1, 0, nan, nan, 2]),
    ],
)
def test_a_value_matches_the_one_level_that_it_can_mean(levels, later, expected):
    assert_array_equal(read(learn(levels, categorical=[0])[0], later), expected)


def test_a_number_that_two_levels_spell_is_refused():
    with pytest.raises(ValueError, match=r"'x' holds 7, which is ambiguous.*'007' or '07'.*dtype"):
        learn(["07", "007"])[0].encode({"x": 7})


def test_a_table_with_stray_spellings_gives_the_model_of_the_clean_one():
    random = np.random.default_rng(0)
    clean = random.choice(["no", "yes", "Z\u00fcrich"], 300).astype(object)
    dirty, y = clean.copy(), (clean == "yes") + random.normal(size=300)
    for start, respell in enumerate([str.upper, "\t{}".format, "{}. ".format]):
        dirty[start::10] = list(map(respell, clean[start::10]))
    dirty[3::10] = [text.replace("\u00fc", "u\u0308") for text in clean[3::10]]
    fitted, expected = (XGBRegressor(n_estimators=5).fit(table(it), y) for it in (dirty, clean))
    assert_array_equal(fitted.predict(table(dirty)), expected.predict(table(clean)))
    schema, _ = learn(dirty)
    assert schema.levels(0) == ("Z\u00fcrich", "no", "yes")
    assert schema.features[0].spellings["\tyes"] == schema.features[0].spellings["YES"] == 2


@pytest.mark.parametrize(
    "counts",
    [
        {"AA": 60, "Aa": 30, "aa": 5},
        {"a": 9, "A": 9, "b": 9, "B": 9, "c": 9, "C": 9},
        {"aBcx": 30, "AbcX": 5},
        {"Polish": 20, "polish": 20, "wax": 20},
    ],
)
def test_case_that_may_carry_meaning_is_kept(counts):
    assert learn(np.repeat(list(counts), list(counts.values())))[0].levels(0) == (*sorted(counts),)


@pytest.mark.parametrize(
    ("levels", "codes"),
    [
        (["Basic", "Gold", "Plus"], [1]),
        (["Basic", "Gold", "Plus"], [0, 1, 2] * 5),
        (range(1, 13), range(12)),
        (range(1, 13), [-1, *range(8)] * 9),
        ([10, 20, 30, 40], [0, 1, 2] * 3),
        (["1", "2", "3+"], [0, 1, 2] * 20),
    ],
)
def test_codes_in_place_of_levels_are_refused(levels, codes):
    schema, _ = Schema.infer(pd.DataFrame({"x": pd.Categorical(levels)}))
    with pytest.raises(ValueError, match=r"column 'x' .*category codes"):
        schema.encode(pd.DataFrame({"x": codes}))


def test_a_rare_new_level_0_is_not_taken_for_a_code():
    schema, _ = Schema.infer(pd.DataFrame({"x": pd.Categorical([1, 2, 3])}))
    with pytest.warns(UserWarning, match="'x' holds 0, which is read as missing"):
        encoded = schema.encode(pd.DataFrame({"x": [0, *[1, 2] * 50]}))
    assert_array_equal(encoded.to_dense()[:3, 0], [nan, 0, 1])
