"""How the Boost estimators judge themselves on tables with copies, dates and wild targets."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn.base import clone
from sklearn.metrics import log_loss

from boostcore import BoostClassifier, BoostRegressor
from tests.records import from_bytes, to_bytes, without_card

ONE = {"n_shapes": 1, "n_jobs": 1}
BARE = ONE | {"combine_columns": False}


def noisy(rows, seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(rows, 5))
    return X, X[:, 0] + np.abs(X[:, 1]) + rng.normal(size=rows)


def coarse(rows, seed):
    rng = np.random.default_rng(seed)
    codes = rng.integers(0, [300, 40, 12], (rows, 3))
    X = pd.DataFrame({name: pd.Categorical(it) for name, it in zip("abc", codes.T, strict=True)})
    return X, codes[:, 1] / 20 + rng.normal(size=rows)


def coverage(regressor, X, y):
    low, high = regressor.predict_interval(X).T
    return np.mean((low <= y) & (y <= high))


def rmse(regressor, X, y):
    return np.sqrt(np.mean((regressor.predict(X) - y) ** 2))


@pytest.mark.parametrize("table", [noisy, coarse])
def test_a_repeated_table_gives_the_model_of_one_copy(table):
    X, y = table(400, 0)
    rows = np.tile(np.arange(400), 3)
    once = BoostRegressor(**ONE).fit(X, y)
    thrice = BoostRegressor(**ONE).fit(X.take(rows, axis=0), y[rows])
    assert without_card(thrice.model_) == without_card(once.model_)
    assert (once.chosen_["merged_copies"], thrice.chosen_["merged_copies"]) == (0, 800)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array, sparse.csc_array])
def test_copies_of_a_row_are_its_weight(form):
    X, y = noisy(400, 0)
    counts = np.random.default_rng(0).integers(0, 4, 400)
    rows = np.arange(400).repeat(counts)
    copied = BoostRegressor(**BARE).fit(form(X[rows]), y[rows])
    weighted = BoostRegressor(**BARE).fit(form(X), y, counts)
    assert without_card(copied.model_) == without_card(weighted.model_)


@pytest.mark.parametrize("table", [noisy, coarse])
def test_intervals_cover_after_a_bootstrap_sample(table):
    X, y = table(1500, 0)
    rows = np.random.default_rng(0).integers(1500, size=3000)
    fitted = BoostRegressor(**ONE).fit(X.take(rows, axis=0), y[rows])
    assert coverage(fitted, *table(4000, 1)) == pytest.approx(0.9, abs=0.04)


def test_equal_features_with_other_targets_are_held_out_together():
    X, y = noisy(800, 0)
    measured = y.repeat(3) + np.random.default_rng(1).normal(0, 0.05, 2400)
    fitted = BoostRegressor(**ONE).fit(X.repeat(3, axis=0), measured)
    assert fitted.chosen_["rows_with_equal_features"] == 2400
    assert coverage(fitted, *noisy(4000, 1)) > 0.85


JOINED = np.arange(700).repeat(np.random.default_rng(0).integers(1, 6, 700))


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_copies_with_row_numbers_of_their_own_are_held_out_together(form):
    (X, y), (X_new, y_new) = noisy(700, 0), noisy(4000, 1)
    fitted = BoostRegressor(**BARE).fit(form(np.c_[X[JOINED], np.arange(len(JOINED))]), y[JOINED])
    assert fitted.chosen_["rows_with_equal_features"] == np.sum(np.bincount(JOINED)[JOINED] > 1)
    assert coverage(fitted, np.c_[X_new, np.arange(4000)], y_new) > 0.85


def test_rows_of_one_store_are_no_copies():
    X, y = noisy(700, 0)
    own = np.random.default_rng(1).normal(size=len(JOINED))
    fitted = BoostRegressor(n_estimators=2, **BARE).fit(np.c_[X[JOINED], own], y[JOINED] + own)
    assert fitted.chosen_["rows_with_equal_features"] == 0


def test_the_target_shows_the_copies_among_coarse_columns():
    X, y = noisy(700, 0)
    copied = BoostRegressor(**BARE).fit(X.round()[JOINED], y[JOINED])
    weighted = BoostRegressor(**BARE).fit(X.round(), y, np.bincount(JOINED))
    assert without_card(copied.model_) == without_card(weighted.model_)


def test_copies_in_several_groups_count_once():
    X, y = noisy(700, 0)
    fitted = BoostRegressor(**BARE).fit(X[JOINED], y[JOINED], groups=np.arange(len(JOINED)) % 50)
    assert fitted.chosen_["held_out"] == "random groups"
    assert coverage(fitted, *noisy(4000, 1)) > 0.85


def test_oversampling_a_class_is_weighting_it():
    X, y = noisy(800, 0)
    rows = np.r_[np.arange(800), np.flatnonzero(y > 3).repeat(12)]
    copied = BoostClassifier(**ONE).fit(X[rows], y[rows] > 3)
    weighted = BoostClassifier(**ONE).fit(X, y > 3, np.where(y > 3, 13, 1))
    assert without_card(copied.model_) == without_card(weighted.model_)


@pytest.mark.parametrize("noise", [0, 0.3])
@pytest.mark.parametrize("balanced", [False, True])
def test_rows_that_new_rows_will_repeat_are_learnt_from(noise, balanced):
    rng = np.random.default_rng(0)
    product = np.arange(2400) % 120 if balanced else rng.integers(120, size=2400)
    X = pd.DataFrame({"product": pd.Categorical(product), "price": rng.random(120)[product]})
    y = rng.normal(size=120)[product] + noise * rng.normal(size=2400)
    fitted = BoostRegressor(**ONE).fit(X, y)
    assert fitted.chosen_["merged_copies"] == fitted.chosen_["rows_with_equal_features"] == 0
    assert rmse(fitted, X, y) < noise + 0.05


def weather(rows, seed):
    """A slow noise that the date explains in the past, and not in the future."""
    rng = np.random.default_rng(seed)
    slow = np.convolve(rng.normal(size=rows + 24), np.full(25, 0.2), "valid")
    X = pd.DataFrame({"when": pd.date_range("2021-03-01", periods=rows, freq="h")})
    return X.assign(x=rng.normal(size=rows)), slow


ORDERS = {
    "oldest first": lambda X: X,
    "newest first": lambda X: X[::-1],
    "roughly": lambda X: X.iloc[np.argsort(X.index + np.sin(X.index) * 30)],
    "by store": lambda X: X.iloc[np.argsort(X.index % 20, kind="stable")],
    "as text": lambda X: X.assign(when=X["when"].astype(str)),
    "with gaps": lambda X: X.assign(when=X["when"].where(X.index % 50 > 0)),
}


@pytest.mark.parametrize("order", ORDERS)
def test_rows_sorted_by_a_date_are_judged_on_the_latest(order):
    X, slow = weather(4000, 0)
    y = X["x"] + slow
    past = ORDERS[order](X[:2500])
    fitted = BoostRegressor(**BARE).fit(past, y[past.index])
    assert (fitted.chosen_["held_out"], fitted.chosen_["sorted_by"]) == ("the latest rows", "when")
    assert coverage(fitted, X[2500:], y[2500:]) > 0.8


DAYS = pd.date_range("2019-06-01", periods=700)


@pytest.mark.parametrize(
    ("name", "numbers", "is_date"),
    [
        ("t", DAYS.strftime("%Y%m%d").astype(int), True),
        ("t", DAYS.strftime("%Y%m").astype(int), True),
        ("t", DAYS.as_unit("s").asi8, True),
        ("t", DAYS.as_unit("ms").asi8, True),
        ("Year", 1980 + np.arange(700) // 20, True),
        ("saleDate", np.arange(700), True),
        ("id", np.arange(700), False),
        ("candidate", 20_200_000 + np.arange(700), False),
        ("area", 1950 + np.arange(700) / 10, False),
    ],
)
def test_dates_count_when_they_are_written_as_numbers(name, numbers, is_date):
    fitted = BoostRegressor(n_estimators=2, **BARE)
    fitted.fit(pd.DataFrame({name: numbers}), noisy(700, 0)[1])
    assert fitted.chosen_["sorted_by"] == (name if is_date else None)


@pytest.mark.parametrize("kind", ["squared_error", "quantile", "gamma", 2, 3])
def test_rows_between_sorted_ones_are_predicted_as_well_as_after_a_shuffle(kind):
    X, slow = weather(2000, 0)
    y, is_between = 10 + X["x"] + 2 * slow, np.arange(2000) % 4 == 2
    if kind in (2, 3):
        estimator, y = BoostClassifier(**BARE), pd.qcut(y, kind, labels=False)
    else:
        estimator = BoostRegressor(loss=kind, **BARE)
    noticed, shuffled, told = (
        clone(estimator).set_params(time_ordered=it).fit(X[~is_between], y[~is_between])
        for it in (None, False, True)
    )
    scores = [it.score(X[is_between], y[is_between]) for it in (noticed, shuffled, told)]
    assert scores[0] > scores[1] - 0.03 and scores[0] > scores[2] + 0.05
    assert noticed.chosen_["period_trees"] > told.chosen_["period_trees"] == 0
    # Outside the period they add nothing. Under a log link the balance of the totals differs.
    outside = pd.concat([X.assign(when=X["when"] + pd.Timedelta(days=it)) for it in (-99, 99)])
    differences = noticed.model_.predict(outside, raw=True) - told.model_.predict(outside, raw=True)
    assert_allclose(differences, differences.mean() * (kind == "gamma"), atol=1e-9)
    model = from_bytes(to_bytes(noticed.model_))
    rows = pd.concat([X[:5], outside[-5:]])
    assert_allclose(
        model.shap_values(rows).sum(axis=1) + model.expected_value, model.predict(rows, raw=True)
    )


def test_a_steady_series_gets_no_trees_for_its_period():
    X = weather(2000, 0)[0]
    fitted = BoostRegressor(**BARE).fit(X, X["x"] + noisy(2000, 1)[1])
    assert (fitted.chosen_["sorted_by"], fitted.chosen_["period_trees"]) == ("when", 0)


def test_intervals_allow_for_more_drift_than_the_held_out_rows_happened_to_show():
    rng = np.random.default_rng(0)
    X, noise = weather(2000, 0)[0], rng.normal(0, 0.3, 2000)
    walk = np.cumsum(rng.normal(0, 0.05, 2000) * (X.index < 1550))
    steady, drifting = (BoostRegressor(**BARE).fit(X, it) for it in (noise, noise + walk))
    assert steady.chosen_["interval_widening"] < 1.02 < 1.5 < drifting.chosen_["interval_widening"]
    assert np.diff(drifting.predict_interval(X[:1])) > 1.5 * np.diff(steady.predict_interval(X[:1]))


def test_an_index_of_dates_counts_and_the_user_has_the_last_word():
    X, slow = weather(500, 0)
    shuffled = np.random.default_rng(0).permutation(500)

    def held_out(table, y=slow, **options):
        return BoostRegressor(n_estimators=2, **BARE, **options).fit(table, y).chosen_["held_out"]

    assert held_out(X.set_index("when")) == "the latest rows"
    assert held_out(X[["x"]], time_ordered=True) == "the latest rows"
    assert held_out(X, time_ordered=False) == held_out(X[["x"]]) == "random rows"
    assert held_out(X.iloc[shuffled], slow[shuffled]) == "random rows"
    early = BoostClassifier(n_estimators=2, **BARE).fit(X, (X.index < 300) & (X["x"] > 0))
    assert early.chosen_["held_out"] == "random rows"


@pytest.mark.parametrize("start", [1600, 1800, 1920])
@pytest.mark.parametrize("change", ["level", "slope", "small"])
def test_the_refit_learns_what_only_the_latest_rows_show(start, change):
    rng = np.random.default_rng(0)
    day, x = np.arange(2300), rng.uniform(-1, 1, 2300)
    late = day >= start
    signal = {"level": x + 20 * late, "slope": np.where(late, -3, 3) * x, "small": 0.5 * late}
    X, y = np.c_[day // 40, x], signal[change] + rng.normal(0, 0.2, 2300)
    fitted = BoostRegressor(time_ordered=True, **BARE).fit(X[:2000], y[:2000])
    assert rmse(fitted, X[2000:], y[2000:]) < (0.45 if change == "slope" else 0.27)


def test_a_quantile_is_not_shifted_twice_by_a_break():
    day = np.arange(2400)
    X, y = day[:, None] // 40, 20 * (day >= 1600) + np.random.default_rng(0).normal(size=2400)
    regressor = BoostRegressor(loss="quantile", time_ordered=True, **ONE).fit(X[:2000], y[:2000])
    assert_allclose(regressor.predict(X[2000:]), 20, atol=0.5)


@pytest.mark.parametrize("loss", ["squared_error", "poisson", "absolute_error"])
@pytest.mark.parametrize("wrong", [[0], [3], [5, 700, 1100], list(range(0, 1500, 125))])
def test_mistyped_targets_leave_the_other_rows_alone(loss, wrong):
    (X, y), (X_new, y_new) = noisy(1500, 0), noisy(2000, 1)
    y, y_new = y + 20, y_new + 20
    typed = np.where(np.isin(np.arange(1500), wrong), 1000 * y, y)
    clean, fitted = (BoostRegressor(loss=loss, **BARE).fit(X, it) for it in (y, typed))
    assert fitted.chosen_["capped_rows"] == wrong and clean.chosen_["capped_rows"] == []
    assert rmse(fitted, X_new, y_new) < 1.03 * rmse(clean, X_new, y_new)
    assert 0.85 < coverage(fitted, X_new, y_new) < 0.95


@pytest.mark.parametrize("seed", range(3))
def test_a_mistyped_amount_is_found_among_skewed_ones(seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(2000, 3))
    y = rng.lognormal(1.3 * X[:, 0], 0.3)
    row = int(np.argsort(y)[300])
    typed = np.where(np.arange(2000) == row, 1000 * y, y)
    clean, fitted = (BoostRegressor(n_estimators=2, **BARE).fit(X, it) for it in (y, typed))
    assert (clean.chosen_["capped_rows"], fitted.chosen_["capped_rows"]) == ([], [row])


def test_a_mistyped_validation_target_does_not_stop_the_fit():
    (X, y), (X_val, y_val) = noisy(1000, 0), noisy(300, 1)
    fitted = BoostRegressor(**BARE).fit(X, y, X_val=X_val, y_val=np.r_[-1e6, y_val[1:]])
    assert rmse(fitted, *noisy(2000, 2)) < 1.12


def test_large_targets_that_a_column_marks_are_learnt():
    X, y = noisy(6000, 0)
    is_palace = np.arange(6000) % 500 == 0
    X, y = np.c_[X, is_palace], y + 1000 * is_palace
    fitted = BoostRegressor(**BARE).fit(X, y)
    assert fitted.chosen_["capped_rows"] == [] and fitted.predict(X[is_palace]).min() > 900


@pytest.mark.parametrize("seed", range(5))
def test_one_heavy_row_does_not_decide_the_rounds(seed):
    (X, y), (X_val, y_val) = noisy(1000, 0), noisy(300, seed + 1)
    heavy = np.r_[1e6, np.ones(299)]
    fitted = BoostClassifier(**BARE).fit(
        X, y > 1, X_val=X_val, y_val=y_val > 1, sample_weight_val=heavy
    )
    X_new, y_new = noisy(3000, 9)
    assert log_loss(y_new > 1, fitted.predict_proba(X_new)) < 0.56
