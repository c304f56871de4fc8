"""What a model's file holds beside its trees, and the ways to write and read it."""

import datetime
import io
import json
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import boostcore
from boostcore.common.handle import record_of
from boostcore.model.card.intervals import interpolate
from tests.model.card.tables import TOWNS, fitted, loans
from tests.model.files import put_together, take_apart
from tests.records import changed

FIXTURES = Path(__file__).parents[1] / "fixtures"
ESTIMATORS = [it for it in boostcore.__all__ if it.endswith(("Classifier", "Regressor"))]
FRESH = loans(400, seed=1)[0]


def reloaded(model):
    return boostcore.load(model.to_bytes())


@pytest.mark.parametrize("name", ESTIMATORS)
def test_every_estimators_file_has_its_settings_and_checks_a_batch(name):
    model = reloaded(original := fitted(name).model_)
    assert model.trained_with == ("boostcore.lightgbm" if "LGBM" in name else name)
    rounds = {"n_estimators", "max_iter", "num_iterations"}
    rounds = {"num_parallel_tree"} if "XGBRF" in name else rounds
    assert [model.settings[it] for it in rounds & model.settings.keys()] == [20]
    assert (model.settings, model.chosen) == (original.settings, original.chosen)
    assert model.columns == original.columns
    assert model.to_bytes() == original.to_bytes()
    assert model.check(FRESH).ok
    assert model.check(FRESH.assign(rate=FRESH["rate"] / 100)).changed == ["rate"]


def test_the_plain_and_the_native_interfaces_give_cards_too(tmp_path):
    X, y = loans(1000)
    X = X.drop(columns="day").astype({"town": "category"})
    booster = boostcore.xgboost.train({}, boostcore.xgboost.DMatrix(X, y, enable_categorical=True))
    booster.save_model(tmp_path / "model.ubj")
    ordered = X.assign(town=X["town"].cat.reorder_categories(TOWNS, ordered=True))
    light = boostcore.lightgbm.train({"verbose": -1}, boostcore.lightgbm.Dataset(ordered, y), 5)
    for model in (
        boostcore.train({}, boostcore.Dataset(X, y)),
        boostcore.xgboost.Booster(model_file=tmp_path / "model.ubj").to_model(),
        light.model_,
    ):
        assert reloaded(model).check(FRESH).ok
        assert reloaded(model).check(FRESH.assign(town="Cork")).changed == ["town"]


@pytest.mark.parametrize("parameters", [{}, {"zero_as_missing": True}, {"use_missing": False}])
def test_lightgbms_profile_outlives_a_pickle_and_follows_a_refit(parameters):
    def typed(X):
        kinds = {"town": pd.CategoricalDtype(TOWNS, ordered=True), "children": "category"}
        return X.drop(columns="day").astype(kinds)

    X, y = loans(1000)
    estimator = boostcore.LGBMRegressor(n_estimators=3, verbose=-1, **parameters).fit(typed(X), y)
    for copy in (once := pickle.loads(pickle.dumps(estimator)), pickle.loads(pickle.dumps(once))):
        assert copy.model_.to_bytes() == estimator.model_.to_bytes()
        assert copy.model_.check(typed(FRESH)).ok
    moved = typed(X.assign(rate=X["rate"] + 9))
    assert not once.model_.check(moved).ok and once.booster_.refit(moved, y).model_.check(moved).ok


def test_what_was_chosen_is_kept():
    estimator = fitted("BoostRegressor")
    assert reloaded(estimator.model_).chosen == estimator.chosen_
    X, y = loans(300)
    stopped = boostcore.XGBRegressor(early_stopping_rounds=2)
    stopped.fit(X[:200], y[:200], eval_set=[(X[200:], y[200:])], verbose=False)
    expected = {"best_iteration": stopped.best_iteration, "best_score": stopped.best_score}
    assert reloaded(stopped.model_).chosen == expected
    light = boostcore.LGBMRegressor(early_stopping_round=2, verbose=-1)
    light.fit(X[["rate"]][:200], y[:200], eval_X=X[["rate"]][200:], eval_y=y[200:])
    assert reloaded(light.model_).chosen == {"best_iteration": light.best_iteration_}


@pytest.mark.parametrize(
    "name", ["XGBRegressor", "LGBMRegressor", "BoostRegressor", "RandomForestRegressor"]
)
def test_how_a_fit_is_run_leaves_no_trace_in_the_file(name, capsys):
    X, y = loans(500)
    loud = {"verbosity": 2, "device": "cpu"} if name == "XGBRegressor" else {"verbose": 1}
    one, other = (
        getattr(boostcore, name)(n_estimators=3, random_state=0, **it).fit(X, y).model_
        for it in ({"n_jobs": 1}, {"n_jobs": 3, **loud})
    )
    assert one.to_bytes() == other.to_bytes()


def test_settings_that_json_cannot_hold_are_named():
    def squared(truth, scores):
        return scores - truth, np.ones(len(scores))

    X, y = loans(50)
    model = reloaded(boostcore.XGBRegressor(n_estimators=1, objective=squared).fit(X, y).model_)
    assert (model.settings["obj"], model.settings["missing"]) == ("custom", "nan")


def test_the_columns_are_described():
    X, _ = loans(3000)
    columns = {it.name: it for it in reloaded(fitted().model_).columns}
    assert list(columns) == list(X)
    assert [it.kind for it in columns.values()] == [
        *["number"] * 2,
        "category",
        *["number"] * 2,
        "date",
    ]
    assert columns["town"].levels == tuple(sorted(TOWNS))
    assert columns["income"].missing_share == X["income"].isna().mean()
    assert 5 <= (~X["rate"].between(columns["rate"].low, columns["rate"].high)).sum() <= 8
    assert columns["day"].low == datetime.datetime(2024, 1, 1)
    assert_allclose(sum(it.importance for it in columns.values()), 1)
    assert max(columns.values(), key=lambda it: it.importance).name == "rate"


JSON = st.recursive(
    st.none()
    | st.booleans()
    | st.integers()
    | st.floats(allow_nan=False, allow_infinity=False)
    | st.text(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(), inner, max_size=3),
    max_leaves=8,
)


@settings(max_examples=40, derandomize=True, deadline=None, database=None)
@given(st.dictionaries(st.text(), JSON, max_size=4))
def test_metadata_comes_back_as_it_went_in(entries):
    assert reloaded(fitted().model_.with_metadata(entries)).metadata == entries


def test_metadata_adds_up_and_changes_no_other_model():
    model, tags = fitted().model_, ["a"]
    noted = model.with_metadata(version=np.int64(3), tags=tags).with_metadata(
        {"auc": np.float32(0.5)}
    )
    tags.append("b")
    noted.metadata["tags"].append("c")
    noted.settings.clear()
    assert noted.metadata == {"version": 3, "tags": ["a"], "auc": 0.5}
    assert (model.metadata, noted.settings) == ({}, model.settings)
    assert_array_equal(noted.predict(FRESH), model.predict(FRESH))


@pytest.mark.parametrize(
    ("entries", "message"),
    [
        ({"day": datetime.date(2024, 1, 1)}, r"metadata\['day'\] is a date"),
        ({"a": [np.nan]}, r"metadata\['a'\]\[0\] is nan"),
        ({"a": {1: 2}}, "keys are text"),
        ({"a": json.loads("[" * 70 + "]" * 70)}, "nested more than 64"),
        ({"a": "x" * 2**24}, "more than 16 MiB"),
        (["a"], "give a dict"),
    ],
    ids=range(6),
)
def test_metadata_that_would_not_come_back_is_refused(entries, message):
    with pytest.raises((TypeError, ValueError), match=message):
        fitted().model_.with_metadata(entries)


class Trickle(io.RawIOBase):
    """An unbuffered file that moves a few bytes in each call, as a pipe may."""

    def __init__(self, data=b""):
        self.buffer = io.BytesIO(data)

    def write(self, data):
        return self.buffer.write(data[:1000])

    def readinto(self, room):
        return self.buffer.readinto(memoryview(room)[:7])


def test_bytes_and_file_objects_hold_what_a_path_does(tmp_path):
    model, buffer, trickle = fitted().model_, io.BytesIO(), Trickle()
    for target in (tmp_path / "model", buffer, trickle):
        model.save(target)
    data = (tmp_path / "model").read_bytes()
    assert model.to_bytes() == buffer.getvalue() == trickle.buffer.getvalue() == data
    with (tmp_path / "model").open("rb") as file:
        for source in (data, bytearray(data), memoryview(data), Trickle(data), file):
            assert boostcore.load(source).to_bytes() == data
        assert not file.closed


def test_a_wrong_source_or_target_is_named():
    model = fitted().model_
    for action, message in (
        (lambda: model.save(io.StringIO()), "'wb'"),
        (lambda: model.save(3), "path is a int"),
        (lambda: boostcore.load(io.StringIO("x")), "'rb'"),
        (lambda: boostcore.load(None), "path is a NoneType"),
    ):
        with pytest.raises(TypeError, match=message):
            action()
    for source in (b"", io.BytesIO(), model.to_bytes()[:-1], io.BytesIO(model.to_bytes()[:20])):
        with pytest.raises(ValueError, match="cannot load the model"):
            boostcore.load(source)


def test_a_file_of_the_first_release_says_what_it_lacks():
    model = boostcore.load(FIXTURES / "version-1-median.boost")
    rows = [[None] * model.n_features]
    assert (model.trained_with, model.settings, model.chosen, model.metadata) == (
        None,
        None,
        None,
        {},
    )
    assert {it.missing_share for it in model.columns} == {None}
    with pytest.raises(ValueError, match=r"no profile.*Train it again"):
        model.check(rows)
    with pytest.raises(ValueError, match=r"no intervals.*release that stored none"):
        model.predict_interval(rows)
    assert "Settings, a profile for checks, intervals" in model._repr_html_()
    assert reloaded(model.with_metadata(a=1)).metadata == {"a": 1}


@pytest.mark.parametrize(
    ("name", "message"),
    [("XGBRegressor", "from XGBRegressor has no"), ("BoostClassifier", "a classifier")],
)
def test_a_model_without_intervals_says_why(name, message):
    with pytest.raises(ValueError, match=message):
        reloaded(fitted(name).model_).predict_interval(FRESH)


@pytest.mark.parametrize("case", ["plain", "poisson", "offsets", "two targets", "few rows"])
def test_a_loaded_model_gives_the_estimators_intervals(case):
    X, y = loans(12 if case == "few rows" else 2000)
    y = {
        "poisson": np.abs(y).round(),
        "two targets": np.column_stack([y, X["day"].dt.day_of_week]),
    }.get(case, y)
    given, further = (
        {"base_margin": it["children"]} if case == "offsets" else {} for it in (X, FRESH)
    )
    loss = "poisson" if case == "poisson" else "squared_error"
    estimator = boostcore.BoostRegressor(loss=loss, n_shapes=1).fit(X, y, **given)
    model = reloaded(estimator.model_)
    assert (record_of(model).card.intervals[0].spread is None) == (case == "few rows")
    for coverage in (0.1, 0.9, 0.999):
        expected = estimator.predict_interval(FRESH, coverage, **further)
        assert model.predict_interval(FRESH, coverage, **further).tobytes() == expected.tobytes()
    assert pickle.loads(pickle.dumps(estimator)).model_.to_bytes() == model.to_bytes()


def test_the_errors_that_are_kept_cover_at_most_a_fiftieth_of_the_tail_too_much():
    (calibration,) = record_of(fitted("BoostRegressor").model_).card.intervals
    beyond, step = 1 - calibration.tails["both"].levels, 1 / calibration.n_rows
    assert len(beyond) < calibration.n_rows / 5
    assert (beyond[:-1] <= np.maximum(1.02 * beyond[1:], beyond[1:] + step) + 1e-12).all()


@pytest.mark.parametrize("knots", [[2.0], [0.0, 1.0, 3.0], [0.0, 0.0, 1.0, 1.0, 2.0, 2.0]])
def test_interpolation_is_numpys(knots):
    places, values = np.arange(-4, 17) / 4, np.cos(np.arange(len(knots))) + 2
    assert_allclose(
        interpolate(places, np.array(knots), values), np.interp(places, knots, values), 1e-15
    )


def test_other_trees_lose_what_was_true_only_of_the_old_ones():
    model = reloaded(fitted("BoostRegressor").model_)
    same = record_of(changed(model, objective="renamed")).card
    assert same.intervals and same.profile.predictions is not None
    cut = changed(model, trees=record_of(model).trees.slice(0, 2))
    assert not record_of(cut).card.intervals and record_of(cut).card.profile.predictions is None
    assert cut.check(FRESH).ok


@pytest.mark.parametrize(
    ("name", "value", "message"),
    [
        ("profile.counts", -1, "bad counts"),
        ("profile.counts", 10**6, "bad counts"),
        ("profile.cuts", 1e9, "bad cuts"),
        ("profile.columns", 6, "bad column"),
        ("profile.starts", 1, "bad starts"),
        ("profile.related", 99, "bad related columns"),
        ("profile.correlations", 2, "bad correlations"),
        ("profile.orders", -1, "bad orders"),
        ("profile.predictions", 1e9, "bad predictions"),
        ("intervals.0.scales", 0, "positive scales"),
        ("intervals.0.upper", 1e9, "must ascend"),
        ("intervals.0.spread.feature", 10**6, "feature"),
    ],
)
def test_a_damaged_card_is_refused(name, value, message):
    header, arrays = take_apart(fitted("BoostRegressor").model_.to_bytes())
    arrays[name].flat[0] = value
    with pytest.raises(ValueError, match=message):
        boostcore.load(put_together(header, arrays))


def test_a_stored_file_with_a_card_gives_what_it_did():
    model = boostcore.load(FIXTURES / "version-1-card.boost")
    stored = json.loads((FIXTURES / "version-1-card.json").read_text())
    assert model.predict_interval(stored["rows"]).tolist() == stored["intervals"]
    assert (model.metadata, model.settings["n_estimators"]) == ({"a": [1, {"b": "c"}]}, 2)
    assert model.check([[50.0, 0, 0.0]] * 3).changed == ["f0"]
