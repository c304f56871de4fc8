"""Numbers with a word beside them, which are numbers only if the word is always the same unit."""

import numpy as np
import pytest
from numpy import nan
from numpy.testing import assert_array_equal

from boostcore import Dataset, XGBRegressor, train
from boostcore.data.schema import Schema
from tests.data.one_column import learn, read, table
from tests.data.partitioned_tables import same_bytes

pytestmark = pytest.mark.usefixtures("no_warnings")

AMOUNTS = np.arange(1, 41) * 62.5
MASSES = [f"{amount} kg" for amount in AMOUNTS]


@pytest.mark.parametrize(
    "layout",
    ["{} kg", "{}kg", "{}m", " {} km/h ", "{}°C", "{} m2", "{:,} sq.", "USD {:,}", "Rs. {}"],
)
def test_numbers_with_one_word_are_read_as_written(layout):
    cells = [*map(layout.format, AMOUNTS), "?", "0"]
    schema, values = learn(cells)
    assert_array_equal(values, [*AMOUNTS, nan, 0])
    assert_array_equal(read(schema, [*cells, 7, "7.5"]), [*values, 7, 7.5])


def test_a_word_may_differ_in_case_and_number_and_follow_a_bound():
    cells = ["1 Year", *(f"{age} years" for age in range(2, 50)), "50+ YEARS", "< 1 year"]
    assert_array_equal(learn(cells)[1], [*range(1, 51), 1])


def test_a_dot_before_a_word_may_stand_between_thousands():
    cells = [f"{thousands}.500 km" for thousands in range(1, 41)]
    with pytest.raises(ValueError, match="ambiguous"):
        learn([*cells, "900 km"])
    assert_array_equal(learn([*cells, "1.000.000 km"])[1][-2:], [40500, 1e6])
    assert_array_equal(learn([*cells, "0.750 km"])[1][-2:], [40.5, 0.75])
    with pytest.raises(ValueError, match="ambiguous"):
        read(learn([f"{length} km" for length in range(40)])[0], ["1.500 km"])


@pytest.mark.parametrize(
    "texts",
    [
        [*MASSES, "500 g"],
        [*MASSES, "500"],
        [*(f"{amount} MW" for amount in AMOUNTS), "5 mW"],
        [*(f"{amount} Mbps" for amount in AMOUNTS), "5 MBps"],
        [*(f"{amount}M" for amount in AMOUNTS), "900K"],
        [f"{number}M" for number in range(40)],
        [f"{number}k" for number in range(40)],
        [f"{number}B" for number in range(40)],
    ],
)
def test_mixed_or_doubtful_units_stay_levels(texts):
    with pytest.warns(UserWarning, match="'x' is text that looks like numbers with the unit"):
        assert learn(texts * 5)[0].levels(0) == tuple(sorted(texts))


@pytest.mark.parametrize("n_small", [50, 150, 250, 300])
@pytest.mark.parametrize(
    ("small", "large"), [("{} g", "{}.5 kg"), ("{}K", "{}.5M"), ("{}", "{}.5K"), ("{}", "{} GB")]
)
def test_amounts_that_levels_would_lose_are_refused(small, large, n_small):
    texts = [(small if number < n_small else large).format(number) for number in range(400)]
    with pytest.raises(ValueError, match=r"'x' .*numbers with the unit.*Convert it"):
        learn(texts)


def test_times_in_minutes_or_hours_are_refused_unless_declared():
    X = table([f"{25 + number // 60}:{number % 60:02}" for number in range(300)])
    with pytest.raises(ValueError, match=r"'x' .*minutes or in hours.*categorical type"):
        XGBRegressor(n_estimators=1).fit(X, np.arange(300))
    assert len(Schema.infer(X, categorical=[0])[0].levels(0)) == 300


@pytest.mark.parametrize("layout", ["{}{}", "{1} {0}"])
def test_house_numbers_and_tickets_are_no_amounts(layout, recwarn):
    texts = [layout.format(it, "ABC"[it % 3]) if it % 4 == 0 else str(it) for it in range(400)]
    assert learn(texts)[1][1] == 1


@pytest.mark.parametrize("layout", ["SKU {}", "{:03}ab", "{}-AB"])
def test_codes_with_a_word_stay_levels(layout, recwarn):
    texts = [layout.format(number) for number in range(40)]
    assert learn(texts * 5)[0].levels(0) == tuple(sorted(texts))


@pytest.mark.parametrize("strays", [[], ["ask"]])
@pytest.mark.parametrize("cell", ["500 g", "5M", "$5", "5%", "USD 5"])
def test_another_unit_is_refused_later(strays, cell):
    schema, _ = learn(MASSES + strays)
    for X in ({"x": cell}, table([cell] * 20)):
        with pytest.raises(ValueError, match=r"column 'x' holds .* were in 'kg'"):
            schema.encode(X)


def test_a_model_of_quantities_is_that_of_their_numbers():
    X, y = table(MASSES), np.sqrt(AMOUNTS)
    expected = XGBRegressor().fit(AMOUNTS[:, None], y).predict([[100.0], [2000.0]])
    assert_array_equal(XGBRegressor().fit(X, y).predict(table(["100 kg", "2000kg"])), expected)
    batches = [(X[at : at + 10], y[at : at + 10]) for at in (0, 10, 20, 30)]
    assert same_bytes(train({}, Dataset.from_batches(batches), 3), train({}, Dataset(X, y), 3))
