"""Real LightGBM loads our exports and predicts what we do."""

import pickle
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

import boostcore
import boostcore.lightgbm as lgb
from boostcore.common.handle import record_of
from boostcore.interop import from_lightgbm, to_lightgbm
from boostcore.interop.lightgbm import write
from boostcore.interop.lightgbm.dump import dump_model
from boostcore.interop.lightgbm.parse import parse_model
from boostcore.interop.lightgbm.read import stored_ensemble
from boostcore.interop.lightgbm.text import model_text
from tests.interop import samples
from tests.interop.lightgbm.boosters import CASES, EXACT, QUIET, booster_of, lightgbm, table
from tests.interop.samples import ODD_NAMES, SHAPES, frame, numbers, target
from tests.model.reference import coded_schema, random_model, rows_for


def readable(rows):
    """LightGBM reads the values within 1e-35 of 0 as 0."""
    return np.where(np.abs(rows) < 1e-34, 0.0, rows)


def without_tiny_thresholds(model):
    trees = record_of(model).trees
    nodes = trees.nodes.copy()
    nodes["threshold"] = readable(nodes["threshold"])
    return boostcore.Model(replace(record_of(model), trees=replace(trees, nodes=nodes)))


@pytest.mark.parametrize("shape", [shape for shape in SHAPES if shape != "linear"])
def test_every_shape_of_model(shape, tmp_path):
    model, path = without_tiny_thresholds(random_model(**SHAPES[shape])), tmp_path / "model.txt"
    rows = readable(rows_for(model))
    assert to_lightgbm(model, path) is None
    assert_allclose(lightgbm.Booster(model_file=path).predict(rows), model.predict(rows), **EXACT)
    again = from_lightgbm(path)
    assert_allclose(again.predict(rows), model.predict(rows), **EXACT)
    assert again.objective == model.objective


@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.integers(0, 10**6), st.sampled_from([np.nan, 0.0, 1.0, -999.0, np.inf, -np.inf]))
def test_random_trees_with_any_missing_number(seed, missing):
    counts = (0, 70, 0, 0) if missing != missing or abs(missing) > 1 else (0, 0, 0)
    model = random_model(seed, counts, (12,) * 3, schema=coded_schema(counts, missing))
    model = without_tiny_thresholds(model)
    rows = readable(rows_for(model))
    rows[np.random.default_rng(seed).random(rows.shape) < 0.2] = missing
    booster = to_lightgbm(model)
    assert_allclose(booster.predict(rows), model.predict(rows), **EXACT)
    assert_allclose(from_lightgbm(booster).predict(rows), model.predict(rows), **EXACT)


@pytest.mark.parametrize("task", samples.TASKS)
@pytest.mark.parametrize("family", samples.FAMILIES)
def test_every_family_of_estimators(family, task, tmp_path):
    X, y = frame()
    estimator = samples.fitted(family, task, X, y)
    if (family, task) == ("AdaBoost", "number"):
        with pytest.raises(ValueError, match="weighted median"):
            to_lightgbm(estimator)
        return
    model, booster = estimator.model_, to_lightgbm(estimator)
    later = X.assign(city=X["city"].cat.rename_categories({"Oslo": "Bern"}))
    for rows in (X, later):
        assert_allclose(booster.predict(rows), model.predict(rows), **EXACT)
    assert_allclose(pickle.loads(pickle.dumps(booster)).predict(X), model.predict(X), **EXACT)
    to_lightgbm(estimator, tmp_path / "model.txt")
    again = from_lightgbm(tmp_path / "model.txt")
    assert_allclose(again.predict(later), model.predict(later), **EXACT)
    assert_array_equal(again.classes, model.classes)


def test_lightgbms_contributions_are_ours():
    X, y = frame()
    model = boostcore.XGBClassifier(n_estimators=5).fit(X, y > 1).model_
    theirs = to_lightgbm(model).predict(X, pred_contrib=True)
    assert_allclose(theirs[:, :-1], model.shap_values(X), atol=1e-5)


def test_lightgbm_trains_an_export_further():
    X, y = frame()
    booster = to_lightgbm(boostcore.XGBRegressor(n_estimators=2).fit(X, y))
    data = lightgbm.Dataset(X, y)
    longer = lightgbm.train({"verbose": -1, "num_threads": 1}, data, 5, init_model=booster)
    assert np.mean((longer.predict(X) - y) ** 2) < np.mean((booster.predict(X) - y) ** 2)


def test_sparse_rows():
    X = np.where(numbers() > 0.3, 0, numbers())
    rows = sparse.csr_matrix(X)
    model = boostcore.XGBRegressor(n_estimators=5).fit(rows, target(X)).model_
    assert_allclose(to_lightgbm(model).predict(rows), model.predict(rows), **EXACT)


def test_odd_names_are_respelt_and_come_back(tmp_path):
    X, y = frame()
    X.columns = ODD_NAMES
    X[["a b", "a_b", "a\nb", "", "7", "end of trees", "Tree=0"]] = 1.0
    model, path = boostcore.XGBRegressor(n_estimators=3).fit(X, y).model_, tmp_path / "model.txt"
    to_lightgbm(model, path)
    booster = lightgbm.Booster(model_file=path)
    assert len(set(booster.dump_model()["feature_names"])) == X.shape[1]
    assert_allclose(booster.predict(X), model.predict(X), **EXACT)
    assert from_lightgbm(path).feature_names == model.feature_names


def test_names_that_look_like_the_files_own_lines():
    names = ["Tree", "parameters:", "boostcore:", "pandas_categorical:"]
    X = pd.DataFrame(numbers(), columns=names)
    model = boostcore.XGBRegressor(n_estimators=3).fit(X, target(numbers())).model_
    assert_allclose(from_lightgbm(to_lightgbm(model)).predict(X), model.predict(X), **EXACT)


def test_each_spelling_of_a_level_gets_a_code():
    cities = np.array(["Oslo"] * 20 + ["oslo ", "Riga", "Riga", "Bari"] * 5)
    X = pd.DataFrame({"city": np.tile(cities, 5)})
    model = boostcore.XGBRegressor(n_estimators=3).fit(X, np.tile(np.arange(40.0), 5)).model_
    assert record_of(model).schema.features[0].spellings
    assert_allclose(to_lightgbm(model).predict(X.astype("category")), model.predict(X), **EXACT)


def test_columns_of_plain_codes(tmp_path):
    X, y = frame()
    X["shop"] = X["shop"].cat.codes.astype(int) * 40_000 + 40_000
    model = boostcore.train({}, boostcore.Dataset(X, y, feature_types=["q", "c", "q", "c"]), 3)
    to_lightgbm(model, tmp_path / "model.txt", code_columns=["shop"])
    booster = lightgbm.Booster(model_file=tmp_path / "model.txt")
    assert_allclose(booster.predict(X), model.predict(X), **EXACT)
    assert_allclose(from_lightgbm(tmp_path / "model.txt").predict(X), model.predict(X), **EXACT)
    with pytest.raises(ValueError, match="'city' as plain numbers"):
        to_lightgbm(model, code_columns=["city"])


@pytest.mark.parametrize("case", ["plain", "binary", "absent class", "forest", "lone leaf"])
def test_splits_and_leaves_get_lightgbms_numbers(case):
    file = parse_model(booster_of(case).model_to_string())
    model, leaf_numbers = stored_ensemble(file)
    if file.average_output:
        model = replace(model, trees=replace(model.trees, values=model.trees.values / 5))
    again, new_numbers = write.from_ensemble(model, average_output=file.average_output)
    assert_array_equal(new_numbers, leaf_numbers)
    for name in ("left_child", "right_child", "threshold", "words", "leaf_count", "leaf_value"):
        assert_allclose(getattr(again.trees, name), getattr(file.trees, name), rtol=1e-15)


def test_a_very_deep_tree_needs_no_recursion():
    X = np.arange(3000.0)[:, None]
    file = parse_model(booster_of("lone leaf").model_to_string())
    chain = np.arange(1, 3000)
    lines = {
        "num_leaves": [3000],
        "num_cat": [0],
        "split_feature": chain * 0,
        "threshold": chain - 0.5,
        "left_child": -chain,
        "right_child": [*chain[:-1], -3000],
        "leaf_value": X[:, 0],
    }
    tree = "".join(f"{key}={' '.join(map(str, values))}\n" for key, values in lines.items())
    head = model_text(file).partition("tree_sizes")[0]
    text = f"{head}\nTree=0\n{tree}\n\nend of trees\n"
    rows = np.tile(X, table()[0].shape[1])
    assert_array_equal(to_lightgbm(from_lightgbm(text)).predict(rows), X[:, 0])
    assert dump_model(parse_model(text))["tree_info"][0]["num_leaves"] == 3000


def test_what_the_format_cannot_hold_is_refused_and_leaves_the_file(tmp_path):
    path, (X, y) = tmp_path / "model.txt", frame()
    path.write_text("old")
    days = pd.DataFrame({"day": pd.Categorical(pd.to_datetime(y.round(), unit="D"))})
    negative = boostcore.Dataset(y.round()[:, None], y, feature_types=["c"])
    for model, reason in (
        (random_model(**SHAPES["linear"]), "a linear model"),
        (random_model(link="exp", n_outputs=2), "2 outputs with the link function 'exp'"),
        (boostcore.XGBRegressor(n_estimators=1).fit(days, y), "the levels of column 'day'"),
        (boostcore.train({}, negative, 1), "column 0 as plain numbers"),
    ):
        with pytest.raises(ValueError, match=reason):
            to_lightgbm(model, path, strict=False)
    with pytest.raises(TypeError, match="model is a DataFrame"):
        to_lightgbm(X, path)
    assert path.read_text() == "old"


def test_what_would_predict_otherwise_is_refused_unless_accepted(monkeypatch):
    monkeypatch.setattr(write, "MOST_ADDED_NODES", 0)
    steps = np.arange(200.0)
    tiny = boostcore.RandomForestRegressor(1).fit(steps[:, None] * 1e-40, steps)
    marked = random_model(schema=coded_schema((0, 5, 0, 0), -999.0))
    for model, reason in (
        (tiny, "within 1e-35 of 0"),
        (random_model(link="sorted", n_outputs=2), "quantiles cross"),
        (without_tiny_thresholds(marked), "missing=-999"),
    ):
        with pytest.raises(ValueError, match=reason):
            to_lightgbm(model)
        assert to_lightgbm(model, strict=False).num_trees()


@pytest.mark.parametrize("case", ["plain", "zero as missing", "forest", "dart", "absent class"])
def test_lightgbm_loads_what_our_booster_has_trained(case, tmp_path):
    (X, y), (parameters, kind) = frame(), CASES[case]
    sizes = np.random.default_rng(0).integers(-1, 4, 400)
    X.insert(0, "same", 1.0)
    X["size"] = pd.Categorical.from_codes(sizes, [40, 10, 30, 20], ordered=True)
    y = y + 2 * np.cos(2 * sizes)
    data = lgb.Dataset(X, y if kind == "number" else np.digitize(y, [0, 2]))
    ours = lgb.train(QUIET | parameters, data, 5)
    assert ours.feature_importance()[-1]
    later = X.assign(city=X["city"].cat.rename_categories({"Oslo": "Bern"}))
    for loaded in (to_lightgbm(ours), from_lightgbm(ours), to_lightgbm(ours.model_)):
        assert_allclose(loaded.predict(later), ours.predict(later), **EXACT)
