"""`Model.check` passes fresh rows, and names the column that has changed."""

import json

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import boostcore
from boostcore.model.monitoring import comparison
from tests.model.card.tables import fitted, loans

BATCH = loans(500, seed=1)[0]


def check(X, name="XGBRegressor"):
    return fitted(name).model_.check(X)


def problems(result):
    return {it.name: it.problems for it in result.columns if not it.ok}


@pytest.mark.parametrize("name", ["XGBRegressor", "RandomForestClassifier", "BoostRegressor"])
@pytest.mark.parametrize("n_rows", [1, 50, 500, 5000])
def test_fresh_batches_pass(name, n_rows):
    assert sum(not check(loans(n_rows, seed)[0], name) for seed in range(1, 21)) <= 1


@pytest.mark.parametrize(
    ("column", "change", "problem"),
    [
        ("rate", lambda it: it / 100, "out of range"),
        ("rate", lambda it: it.mask(it.index % 20 == 0, -999), "out of range"),
        ("income", lambda it: it / 2, "shifted"),
        ("income", lambda it: it.fillna(20_000), "missing values"),
        ("income", lambda it: None, "missing values"),
        ("gains", lambda it: it / 2.2, "shifted"),
        ("children", lambda it: it + (it == 1) / 2, "shifted"),
        ("town", lambda it: None, "missing values"),
        ("town", lambda it: it.replace({"Graz": "Wien", "Cork": "Sligo"}), "unseen levels"),
        ("town", lambda it: it.replace("Oslo", "Bari"), "shifted"),
        ("town", lambda it: pd.factorize(it)[0], "unreadable"),
        ("rate", lambda it: "high", "unreadable"),
        ("day", lambda it: None, "missing values"),
        ("day", lambda it: pd.to_datetime(it.dt.day, unit="s"), "out of range"),
        ("day", lambda it: it + pd.Timedelta(days=40_000), "out of range"),
    ],
)
def test_a_changed_column_is_named(column, change, problem):
    result = check(BATCH.assign(**{column: change(BATCH[column])}))
    assert not result.ok and result.changed == [column]
    assert problem in problems(result)[column]


def test_the_shares_and_words_are_right():
    X = BATCH.assign(
        town=BATCH["town"].replace({"Graz": "Wien", "Cork": None}), rate=BATCH["rate"] / 100
    )
    result = check(X)
    frame = result.to_frame()
    assert list(frame.index[:2]) == ["rate", "town"] and frame["importance"].is_monotonic_decreasing
    assert frame["ok"].tolist() == [False, False, True, True, True, True]
    expected = [(X["town"] == "Wien").mean(), X["town"].isna().mean(), 0]
    assert frame.loc["town", ["unseen", "missing", "missing_in_training"]].tolist() == expected
    assert frame.loc["rate", "out_of_range"] == 1
    summary, _, headings, first, second = str(result).splitlines()
    assert summary.startswith(
        "Not OK: in the batch of 500 rows, 2 of 6 columns have changed. The mean"
    )
    assert headings.split() == ["Column", "Importance", "Finding"]
    assert first.startswith("rate") and "100% of the values are below" in first
    assert second.startswith("town") and "such as 'Wien'" in second
    assert json.loads(json.dumps(result.to_dict()))["changed"] == ["rate", "town"]


@pytest.mark.parametrize("pair", [("rate", "income"), ("children", "town"), ("day", "gains")])
def test_swapped_columns_are_both_named(pair):
    assert set(check(BATCH.rename(columns=dict([pair, pair[::-1]]))).changed) == set(pair)


def test_swapped_columns_of_one_distribution_show_in_their_correlations():
    X = np.random.default_rng(0).normal(size=(3500, 5))
    X[:, 3], X[:, 4] = (X[:, 0] + X[:, 3]) / 2**0.5, (X[:, 0] + X[:, 4]) / 2**0.5
    model = boostcore.XGBRegressor(n_estimators=5).fit(X[:3000], X[:3000].sum(axis=1)).model_
    assert model.check(X[3000:]).ok
    assert problems(model.check(X[3000:, [1, 0, 2, 3, 4]])) == {
        "f0": ("swapped",),
        "f1": ("swapped",),
    }


def test_swapped_twins_show_in_their_order():
    random = np.random.default_rng(0)
    asked = random.lognormal(9, 1, 3500)
    X = pd.DataFrame({"asked": asked, "lent": asked * np.where(random.random(3500) < 0.3, 0.97, 1)})
    model = boostcore.XGBRegressor(n_estimators=2).fit(X[:3000], asked[:3000]).model_
    assert model.check(X[3000:]).ok
    swapped = X[3000:].set_axis(["lent", "asked"], axis=1)
    assert problems(model.check(swapped)) == {"asked": ("swapped",), "lent": ("swapped",)}


def test_predictions_can_shift_though_no_column_does():
    X = np.random.default_rng(0).normal(size=(5000, 2))
    model = boostcore.XGBClassifier().fit(X[:4000], X[:4000, 0] * X[:4000, 1] > 0).model_
    result = model.check(X[4000:, [0, 0]])
    assert not result.ok and not result.changed
    assert "The mean probability of True is 0.9" in result.predictions


def test_the_size_of_a_batch_is_allowed_for():
    def shifted(n_rows, factor):
        X = loans(n_rows, seed=2)[0]
        return check(X.assign(income=X["income"] * factor))

    assert shifted(30, 1.6).ok and not shifted(3000, 1.6).ok
    assert shifted(200_000, 1.08).ok  # certain, but slight
    assert check(pd.concat([BATCH[:60]] * 100)).ok  # Copies are no further evidence.


@pytest.mark.parametrize("name", ["XGBRegressor", "BoostRegressor"])
@pytest.mark.parametrize("first_day", ["2024-06-01", "2025-01-01", "2029-01-01"])
def test_dates_may_move_on(name, first_day):
    X = loans(500, 3, first_day)[0]
    assert check(X, name).ok and check(X.assign(day=first_day), name).ok


@pytest.mark.parametrize(
    ("name", "numbers"),
    [
        ("stamp", lambda at: 1.7e9 + 3600.0 * at),
        (
            "when",
            lambda at: (
                (pd.Timestamp("2020") + pd.to_timedelta(at, "D")).strftime("%Y%m%d").astype(int)
            ),
        ),
        ("year", lambda at: 2010 + at // 200),
        ("yr", lambda at: 10 + at // 200),
        ("ExcelDate", lambda at: 45_000 + at // 5),
        ("id", lambda at: 5000 + at),
    ],
)
@pytest.mark.parametrize("is_sorted", [True, False])
def test_numbers_that_tell_the_time_may_move_on_and_take_the_predictions_along(
    name, numbers, is_sorted
):
    at = np.arange(2000) if is_sorted else np.random.default_rng(0).permutation(2000)
    model = (
        boostcore.XGBRegressor(n_estimators=20).fit(pd.DataFrame({name: numbers(at)}), at).model_
    )
    later = pd.DataFrame({name: numbers(np.arange(2000, 2500))})
    assert model.check(later).ok
    assert model.check(later * 1000).changed == model.check(later / 1000).changed == [name]


@pytest.mark.parametrize("factor", [2.2, 5, 10])
@pytest.mark.parametrize(
    ("name", "draw"),
    [
        ("carat", lambda random, size: np.sort(random.lognormal(-0.4, 0.6, size))),
        ("height", lambda random, size: np.sort(random.uniform(100, 200, size))),
        ("spend_to_date", lambda random, size: random.lognormal(5, 0.3, size).round()),
        ("revenue", lambda random, size: random.uniform(1e9, 2e9, size).round()),
    ],
)
def test_a_change_of_unit_does_not_pass_for_time(name, draw, factor):
    X, later = (pd.DataFrame({name: draw(np.random.default_rng(it), it)}) for it in (3000, 500))
    model = boostcore.XGBRegressor(n_estimators=2).fit(X, X[name]).model_
    assert model.check(later).ok and model.check(later * factor).changed == [name]


def test_a_batch_may_come_from_one_month_but_not_from_one_that_does_not_exist():
    days = loans(3000)[0]["day"].dt
    X = pd.DataFrame({"month": days.month, "Weekday": days.day_name(), "hours_per_week": days.day})
    model = boostcore.XGBRegressor(n_estimators=5).fit(X, X["month"]).model_
    batch = X[:500].assign(month=3, Weekday="Monday")
    assert model.check(batch).ok
    assert model.check(batch.assign(month=15, hours_per_week=3)).changed == [
        "month",
        "hours_per_week",
    ]


def test_dates_of_birth_may_not_be_unset_or_a_century_late():
    X = pd.DataFrame({"born": pd.date_range("1940", "2005", 2000)}).sample(frac=1, random_state=0)
    model = boostcore.XGBRegressor(n_estimators=2).fit(X[:1500], np.arange(1500)).model_
    assert model.check(X[1500:]).ok
    for broken in (pd.Timestamp(0), X["born"] + pd.DateOffset(years=100)):
        assert model.check(X[1500:].assign(born=broken)).changed == ["born"]


def test_columns_that_cannot_be_compared_are_counted():
    X = np.arange(19.0)[:, None]
    result = boostcore.XGBRegressor(n_estimators=1).fit(X, X[:, 0]).model_.check(X + 5000)
    assert "In 1 of the columns, training had too few values" in result.summary


def test_new_levels_are_expected_as_often_as_training_met_them():
    def shops(n_rows, seed):
        return pd.DataFrame({"shop": pd.Categorical(np.random.default_rng(seed).zipf(1.3, n_rows))})

    for n_rows in (2000, 30_000):
        model = (
            boostcore.XGBRegressor(n_estimators=2).fit(shops(n_rows, 0), np.arange(n_rows)).model_
        )
        result = model.check(X := shops(3000, 1))
        assert result.ok and result.columns[0].unseen > 0.05
        renamed = X["shop"].cat.rename_categories(lambda it: -it if it % 3 == 0 else it)
        assert "unseen levels" in problems(model.check(renamed.to_frame()))["shop"]


def test_free_text_is_watched_by_its_length():
    random = np.random.default_rng(0)
    y = random.random(900) < 0.5
    notes = [
        f"{'good' if it else 'bad'} {'very ' * random.integers(9)}item {at}"
        for at, it in enumerate(y)
    ]
    X = pd.DataFrame({"note": notes})
    model = boostcore.load(
        boostcore.BoostClassifier(n_shapes=1).fit(X[:600], y[:600]).model_.to_bytes()
    )
    assert model.columns[0].kind == "text" and model.check(X[600:]).ok
    assert problems(model.check(X[600:].assign(note=None))) == {"note": ("missing values",)}
    assert model.check(X[600:].assign(note=X["note"].str[:4])).changed == ["note"]


def test_every_container_and_spelling_gives_the_same_result():
    pl, pa = pytest.importorskip("polars"), pytest.importorskip("pyarrow")
    X = BATCH.assign(town=BATCH["town"].replace("Graz", "Wien"))
    expected, before = check(X), X.copy()
    for table in (
        X[X.columns[::-1]].assign(other=1),
        X.convert_dtypes(),
        X.astype({"town": "category", "children": "float32"}),
        X.assign(day=X["day"].dt.strftime("%Y-%m-%d")),
        X.to_dict("records"),
        X.to_numpy(),
        pl.from_pandas(X),
        pa.Table.from_pandas(X),
    ):
        assert check(table) == expected
    assert check(boostcore.Dataset(X)).changed == ["town"]
    assert check(BATCH.assign(town=BATCH["town"].str.upper())).ok
    pd.testing.assert_frame_equal(X, before)


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (BATCH.drop(columns="town"), "town"),
        (BATCH[:0], "0 sample"),
        (np.zeros((5, 2)), "has 2 features"),
    ],
    ids=range(3),
)
def test_a_table_of_the_wrong_shape_is_refused(table, message):
    with pytest.raises(ValueError, match=message):
        check(table)


def test_users_text_stays_text():
    name = "<b>\x1b[2J$x$"
    X = pd.DataFrame({name: ["<i>", "&"] * 50})
    model = (
        boostcore.XGBRegressor(n_estimators=1)
        .fit(X, [0, 1] * 50)
        .model_.with_metadata({"<u>": "<s>"})
    )
    result = model.check(X.replace("&", "<script>"))
    assert "\x1b" not in str(result)
    for page in (result._repr_html_(), model._repr_html_()):
        assert "&lt;b&gt;\\x1b[2J$x$" in page
        assert not any(it in page for it in ("<i>", "<script>", "<u>", "<s>"))


def test_a_difference_counts_from_the_likelihood_ratio_that_scipy_gives():
    table = [[90, 410], [400, 3600]]
    ratio = stats.chi2_contingency(table, False, "log-likelihood").statistic / 2
    found = [
        comparison.Tests(4000, 4000, 500, 500, ratio + it, 0).effects(0.18, 0.1)
        for it in (-1e-6, 1e-6)
    ]
    assert_allclose(found, [2 * (np.arcsin(0.18**0.5) - np.arcsin(0.1**0.5)), 0])
