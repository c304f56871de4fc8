"""What the Boost estimators learn from a column of dates."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from boostcore import BoostClassifier, BoostRegressor

QUICK = {"n_shapes": 2, "smooth_members": False, "n_jobs": 1}


def rmse(predictions, y):
    return np.sqrt(np.mean((predictions - y) ** 2))


def hires(zone=None, n_rows=3000):
    """A rush at eight on working days, by the local clock, across a change to summer time."""
    times = pd.date_range("2023-01-02", periods=n_rows, freq="h", tz=zone)
    truth = 10.0 * ((times.hour == 8) & (times.day_of_week < 5)) + 3 * (times.day_of_week == 6)
    return (
        pd.DataFrame({"at": times}),
        truth,
        truth + np.random.default_rng(0).normal(0, 0.3, n_rows),
    )


@pytest.mark.parametrize("zone", [None, "Europe/Berlin", "America/New_York"])
def test_hours_and_weekdays_are_those_of_the_columns_own_zone(zone):
    X, truth, y = hires(zone)
    fitted = BoostRegressor(**QUICK).fit(X[:1500], y[:1500])  # All of these are in winter.
    assert rmse(fitted.predict(X[2200:]), truth[2200:]) < 0.25
    assert {"hour(at)", "weekday(at)"} <= set(fitted.chosen_["extracted_features"])
    assert "hour(at)" in fitted.chosen_["summary"]
    without = BoostRegressor(date_features=False, **QUICK).fit(X[:1500], y[:1500])
    assert rmse(without.predict(X[2200:]), truth[2200:]) > 1.5


@pytest.mark.parametrize("kind", [int, str])
@pytest.mark.parametrize("spelling", ["%Y%m%d%H", "%Y%m%d%H%M", "%Y%m%d%H%M%S"])
def test_times_that_are_spelt_in_digits_alone_give_hours(spelling, kind):
    X, truth, y = hires(None)
    X["at"] = X["at"].dt.strftime(spelling).astype(kind)
    fitted = BoostRegressor(**QUICK).fit(X[:1500], y[:1500])
    assert rmse(fitted.predict(X[2200:]), truth[2200:]) < 0.25


def test_the_same_instants_in_another_zone_have_the_same_predictions():
    X, _, y = hires("Europe/Berlin", 800)
    fitted = BoostRegressor(**QUICK).fit(X, y)
    moved = X.assign(at=X["at"].dt.tz_convert("Asia/Tokyo"))
    assert_array_equal(fitted.predict(moved), fitted.predict(X))
    with pytest.raises(ValueError, match="zone"):
        fitted.predict(X.assign(at=X["at"].dt.tz_localize(None)))


@pytest.mark.parametrize(
    "spell",
    [
        lambda it: it.astype("datetime64[s]"),
        lambda it: it.dt.strftime("%Y-%m-%d %H:%M:%S"),
        lambda it: it.dt.strftime("%d %b %Y %H:%M"),
        lambda it: it.astype(object),
    ],
)
def test_every_spelling_of_a_date_gives_the_same_model(spell):
    X, _, y = hires(None, 600)
    spelt = X.assign(at=spell(X["at"]))
    expected = BoostRegressor(**QUICK).fit(X, y).predict(X)
    assert_allclose(BoostRegressor(**QUICK).fit(spelt, y).predict(spelt), expected, atol=1e-9)


def test_the_time_between_two_dates_is_found():
    rng = np.random.default_rng(0)
    ordered = np.datetime64("2020-01-01") + rng.integers(0, 1500, 2000).astype("m8[D]")
    days = rng.integers(0, 20, 2000)
    X = pd.DataFrame({"ordered": ordered, "shipped": ordered + days.astype("m8[D]")})
    fitted = BoostClassifier(**QUICK).fit(X[:1500], days[:1500] > 12)
    assert fitted.score(X[1500:], days[1500:] > 12) > 0.99
    assert not [it for it in fitted.chosen_["derived_features"] if " * shipped" in it]


def daily(level, seed=0):
    days = pd.date_range("2020-01-01", periods=len(level))
    noise = np.random.default_rng(seed).normal(0, 1, len(level))
    return pd.DataFrame({"day": days}), level + 3 * (days.day_of_week > 4) + noise


@pytest.mark.parametrize("order", [slice(None), slice(None, None, -1), "shuffled"])
def test_a_trend_goes_on_past_the_last_training_day(order):
    X, y = daily(np.arange(1000) * 0.05)
    rows = (
        np.random.default_rng(0).permutation(800) if order == "shuffled" else np.arange(800)[order]
    )
    fitted = BoostRegressor(**QUICK).fit(X.iloc[rows], y[rows])
    assert fitted.chosen_["trend"] == "day"
    assert rmse(fitted.predict(X[800:]), y[800:]) < 1.3  # A flat line would miss by 5.8.


def test_a_trend_under_a_log_link_is_a_rate_of_growth():
    means = 20 * np.exp(np.arange(1000) / 500)
    X, y = daily(means)[0], np.random.default_rng(0).poisson(means)
    fitted = BoostRegressor(loss="poisson", **QUICK).fit(X[:800], y[:800])
    assert_allclose(fitted.predict(X[800:]), means[800:], rtol=0.08)


@pytest.mark.parametrize("loss", ["poisson", "gamma", "tweedie"])
@pytest.mark.parametrize(("first", "last"), [(0, 5), (8, 2), (3, 15)])
def test_steep_growth_and_decay_under_a_log_link(loss, first, last):
    means, rng = np.exp(np.linspace(first, last, 1200)), np.random.default_rng(0)
    X, y = daily(means)[0], rng.gamma(20, means / 20) if loss == "gamma" else rng.poisson(means)
    fitted = BoostRegressor(loss=loss, **QUICK).fit(X[:1000], y[:1000])
    assert fitted.predict(X[1000:]).mean() == pytest.approx(means[1000:].mean(), rel=0.15)


@pytest.mark.parametrize(("n_months", "n_stores"), [(60, 1), (96, 1), (192, 1), (24, 10), (48, 10)])
def test_months_and_panels_of_any_size_have_their_trend(n_months, n_stores):
    (months, stores), rng = np.divmod(np.arange(250 * n_stores), n_stores), np.random.default_rng(0)
    X = pd.DataFrame({"month": (months + 480).astype("M8[M]"), "store": pd.Categorical(stores)})
    y = months / 2 + rng.normal(0, 20, n_stores)[stores] + rng.normal(size=len(X))
    is_past, is_next = months < n_months, (months >= n_months) & (months < n_months + 12)
    fitted = BoostRegressor(**QUICK).fit(X[is_past], y[is_past])
    assert rmse(fitted.predict(X[is_next]), y[is_next]) < 2  # A flat line would miss by 3.8.


@pytest.mark.parametrize(
    "level",
    [np.zeros(800), 8.0 * (np.arange(800) > 400), 5 * np.sin(np.arange(800) / 58.1)],
    ids=["flat", "break", "season"],
)
def test_a_slope_that_would_not_have_predicted_the_past_is_no_trend(level):
    assert BoostRegressor(**QUICK).fit(*daily(level)).chosen_["trend"] is None


def test_a_monotone_column_of_dates_stays_monotone():
    X, y = daily(np.arange(1000) * 0.05)
    fitted = BoostRegressor(monotone_constraints={"day": 1}, n_jobs=1).fit(X[:800], y[:800])
    assert (np.diff(fitted.predict(X)) >= 0).all()
    falling = BoostRegressor(monotone_constraints={"day": -1}, **QUICK).fit(X[:800], y[:800])
    assert (np.diff(falling.predict(X)) <= 0).all()


def test_empty_dates_and_rows_to_judge_by_are_read_too():
    X, truth, y = hires(None, 1500)
    X.loc[::50, "at"] = pd.NaT
    fitted = BoostRegressor(**QUICK).fit(X[:900], y[:900], X_val=X[900:1200], y_val=y[900:1200])
    is_known = X["at"].notna().to_numpy() & (X.index >= 1200)
    assert np.isfinite(fitted.predict(X)).all()
    assert rmse(fitted.predict(X[is_known]), truth[is_known]) < 0.3


@pytest.mark.parametrize("n_days", [420, 730, 900, 1000, 1300])
def test_a_trend_is_found_although_the_day_of_the_year_takes_up_some(n_days):
    X, y = daily(np.arange(n_days + 200) / 50)
    fitted = BoostRegressor(**QUICK).fit(X[:n_days], y[:n_days])
    assert rmse(fitted.predict(X[n_days:]), y[n_days:]) < 1.3


@pytest.mark.parametrize("season", [0, 4])
@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    "course",
    [
        lambda it: np.minimum(it, 950) / 30,
        lambda it: 20 / (1 + np.exp((650 - it) / 110)),
        lambda it: 6 * np.log(it + 50),
        lambda it: 20 * np.exp(-it / 350),
    ],
    ids=["stopped", "logistic", "logarithmic", "decaying"],
)
def test_a_trend_that_has_slowed_does_not_go_on_at_its_old_slope(course, seed, season):
    days = np.arange(1300)
    X, y = daily(course(days) + season * np.sin(days / 58.13 + seed), seed)
    fitted = BoostRegressor(**QUICK).fit(X[:1100], y[:1100])
    assert rmse(fitted.predict(X[1100:]), y[1100:]) < 1.5  # The noise alone gives 1.


@pytest.mark.parametrize("n_days", [450, 600])
def test_a_bend_is_not_taken_for_a_season_that_has_hardly_recurred(n_days):
    shares, errors = np.arange(n_days * 6 // 5) / n_days, []
    for seed in range(6):
        X, y = daily(20 / (1 + np.exp((0.5 - shares) / 0.2)), seed)
        fitted = BoostRegressor(**QUICK).fit(X[:n_days], y[:n_days])
        errors.append(rmse(fitted.predict(X[n_days:]), y[n_days:]))
    assert np.mean(errors) < 1.35  # The noise alone gives 1.


def test_a_trend_that_has_quickened_goes_on_at_its_new_slope():
    X, y = daily(np.maximum(np.arange(1200) - 600, 0) / 30)
    fitted = BoostRegressor(**QUICK).fit(X[:1000], y[:1000])
    assert rmse(fitted.predict(X[1000:]), y[1000:]) < 1.5


@pytest.mark.parametrize("phase", range(3))
def test_the_day_of_the_year_does_not_pass_for_the_time_within_two_years(phase):
    days = np.arange(720)
    X, y = daily(days / 60 + 4 * np.sin(days / 58.13 + phase))
    fitted = BoostRegressor(**QUICK).fit(X[:600], y[:600])
    assert rmse(fitted.predict(X[600:]), y[600:]) < 2  # With a flat level it is over 3.


def test_the_slope_of_large_series_is_not_added_to_small_ones():
    days, stores = np.divmod(np.arange(9000), 10)
    X = pd.DataFrame({"day": pd.to_datetime(days, unit="D"), "store": pd.Categorical(stores)})
    y = (1 + days / 300) * 2.0**stores * np.random.default_rng(0).normal(1, 0.1, 9000)
    predictions = BoostRegressor(**QUICK).fit(X[:7200], y[:7200]).predict(X[7200::10])
    assert predictions.mean() == pytest.approx(3.7, abs=3)


@pytest.mark.parametrize("placeholder", ["1900-01-01", "9999-12-31"])
def test_a_placeholder_neither_hides_a_trend_nor_gets_a_wild_prediction(placeholder):
    X, y = daily(np.arange(1000) * 0.05)
    X = X.astype("datetime64[s]")
    X.loc[100:700:40, "day"] = np.datetime64(placeholder, "s")
    fitted = BoostRegressor(**QUICK).fit(X[:800], y[:800])
    assert rmse(fitted.predict(X[800:]), y[800:]) < 1.5
    far = pd.DataFrame({"day": np.array(["1900-01-01", "9999-12-31"], "datetime64[s]")})
    assert (np.abs(fitted.predict(far) - 20) < 70).all()


def test_the_dates_that_matter_are_found_among_many():
    X, y = daily(np.arange(1000) * 0.05)
    rng = np.random.default_rng(0)
    others = {f"d{it}": pd.to_datetime(rng.integers(9000, size=1000), unit="D") for it in range(30)}
    X, rows = pd.DataFrame(others | {"day": X["day"]}), rng.permutation(800)
    chosen = BoostRegressor(n_estimators=10, **QUICK).fit(X.iloc[rows], y[rows]).chosen_
    assert chosen["trend"] == "day" and len(chosen["extracted_features"]) <= 4 * 12


def test_a_slow_drift_is_no_season_and_a_season_is_one():
    days = np.arange(1200)
    X, y = daily(np.minimum(days, 700) / 30)
    fitted, plain = (
        BoostRegressor(date_features=it, **QUICK).fit(X[:1000], y[:1000]) for it in (None, False)
    )
    assert rmse(fitted.predict(X[1000:]), y[1000:]) < rmse(plain.predict(X[1000:]), y[1000:])
    X, y = daily(4 * np.sin(days / 58.13))
    assert rmse(BoostRegressor(**QUICK).fit(X[:1000], y[:1000]).predict(X[1000:]), y[1000:]) < 1.2
