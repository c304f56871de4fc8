"""We load real LightGBM's models and predict what it does."""

import io
import json
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

import boostcore
import boostcore.lightgbm as face
from boostcore.common.handle import record_of
from boostcore.interop import from_lightgbm, to_lightgbm
from boostcore.interop.lightgbm import to_nodes
from boostcore.interop.lightgbm.parse import parse_model
from boostcore.interop.lightgbm.read import stored_ensemble
from tests.interop.lightgbm.boosters import (
    CASES,
    EXACT,
    QUIET,
    booster_of,
    lightgbm,
    probes,
    table,
    train,
)
from tests.interop.samples import frame

FIXTURES = sorted((Path(__file__).parents[1] / "fixtures").glob("lightgbm-*.zip"))


@pytest.mark.parametrize("case", CASES)
def test_predictions_are_equal_there_and_back(case):
    booster = booster_of(case)
    rows, model = probes(booster, table()[0]), from_lightgbm(booster)
    assert_allclose(model.predict(rows), booster.predict(rows), **EXACT)
    assert_allclose(to_lightgbm(model).predict(rows), booster.predict(rows), **EXACT)


@pytest.mark.parametrize("case", CASES)
def test_the_stored_sums_leaves_and_contributions_are_lightgbms(case):
    booster = booster_of(case)
    rows, file = probes(booster, table()[0]), parse_model(booster.model_to_string())
    ensemble, leaf_numbers = stored_ensemble(file)
    model = boostcore.Model(ensemble)
    raw = model.predict(rows)
    assert_array_equal(raw, booster.predict(rows, raw_score=True))
    response = file.response(raw.reshape(len(rows), -1), file.n_iterations)
    assert_allclose(response.reshape(raw.shape), booster.predict(rows), **EXACT)
    leaves = leaf_numbers[ensemble.trees.starts[:-1] + model.apply(rows)]
    assert_array_equal(leaves, booster.predict(rows, pred_leaf=True).reshape(leaves.shape))
    theirs = booster.predict(rows[:200], pred_contrib=True).reshape(200, file.n_outputs, -1)
    ours = model.shap_values(rows[:200]).reshape(200, -1, file.n_outputs)
    assert_allclose(ours.transpose(0, 2, 1), theirs[..., :-1], atol=1e-7)


@pytest.mark.parametrize("zero_as_missing", [False, True])
def test_an_absent_sparse_cell_is_zero(zero_as_missing):
    booster, rows = train(*table(), zero_as_missing=zero_as_missing), sparse.csr_matrix(table()[0])
    assert_array_equal(from_lightgbm(booster).predict(rows), booster.predict(rows))


def test_zero_becomes_the_missing_number_of_a_large_model(monkeypatch):
    X, y = table()
    booster = train(X, y, zero_as_missing=True)
    monkeypatch.setattr(to_nodes, "MOST_ADDED_NODES", 0)
    model = from_lightgbm(booster)
    assert record_of(model).schema.missing == 0
    for rows in (X, sparse.csr_matrix(X)):
        assert_array_equal(model.predict(rows), booster.predict(rows))
        assert_array_equal(to_lightgbm(model).predict(rows), booster.predict(rows))
    # The category 0 is a value, so beside it the zeros have to be routed.
    booster = train(
        X, y + 9 * (X[:, 5] == 0), categorical=[5], zero_as_missing=True, max_cat_to_onehot=32
    )
    with pytest.raises(ValueError, match=r"Predict with boostcore\.lightgbm\.Booster"):
        from_lightgbm(booster)
    monkeypatch.undo()
    assert_array_equal(from_lightgbm(booster).predict(X), booster.predict(X))


def test_missing_types_may_change_as_training_goes_on():
    X, y = table()
    first = train(X, y, zero_as_missing=True)
    booster = lightgbm.train(QUIET, lightgbm.Dataset(X, y), 5, init_model=first)
    rows = probes(booster, X, categorical=())
    assert_array_equal(from_lightgbm(booster).predict(rows), booster.predict(rows))


def test_a_frames_categories_are_matched_by_value():
    X, y = frame()
    X["city"] = X["city"].cat.reorder_categories(X["city"].cat.categories[::-1])
    X["flag"] = pd.Categorical(y > 1)
    X["half"] = pd.Categorical(np.digitize(X["age"], [-1, 0, 1]) / 2)
    booster = train(X, y, 10)
    later = X.assign(city=X["city"].cat.rename_categories({"Oslo": "Bern"}))
    later["shop"] = later["shop"].cat.reorder_categories([30, 2, -7, 2**40, 400])
    model = from_lightgbm(booster)
    for rows in (X, later):
        assert_array_equal(model.predict(rows[rows.columns[::-1]]), booster.predict(rows))
        assert_array_equal(to_lightgbm(model).predict(rows), booster.predict(rows))
    assert_array_equal(model.predict(X.astype({"city": object})), booster.predict(X))


@pytest.mark.parametrize("zero_as_missing", [False, True])
def test_ordered_constant_and_declared_columns_are_told_apart(zero_as_missing):
    X, y = frame()
    random = np.random.default_rng(0)
    size, code = random.integers(-1, 4, 400), random.integers(9, size=400)
    X.insert(0, "same", pd.Categorical(["a"] * 400))
    X.insert(0, "zeros", 0.0)
    X.insert(0, "code", code)
    X["size"] = pd.Categorical.from_codes(size, ["S", "M", "L", "XL"], ordered=True)
    y = y + 2 * np.cos(2 * size) + np.sin(code)
    booster = train(X, y, 10, ["code", "city", "shop"], zero_as_missing=zero_as_missing)
    assert booster.feature_importance()[[0, -1]].all()
    assert_array_equal(from_lightgbm(booster).predict(X), booster.predict(X))


@pytest.mark.parametrize("n_codes", [3, 4])
def test_an_ordered_columns_numbers_never_pass_for_those_of_declared_codes(n_codes):
    random = np.random.default_rng(0)
    code, size = random.integers(n_codes, size=400), random.integers(4, size=400)
    sizes = pd.Categorical.from_codes(size, [1, 2, 4, 8], ordered=True)
    X = pd.DataFrame({"code": code, "size": sizes})
    booster = train(X, np.sin(2 * code) + size, categorical=["code"])
    with pytest.raises(ValueError, match="categories="):
        from_lightgbm(booster).predict(X)
    model = from_lightgbm(booster, categories={"size": sizes.categories})
    assert_array_equal(model.predict(X), booster.predict(X))
    # With the types exchanged the file is much the same, and needs no help.
    X = pd.DataFrame({"size": sizes.as_unordered(), "code": code})
    booster = train(X, np.sin(2 * code) + size)
    assert_array_equal(from_lightgbm(booster).predict(X), booster.predict(X))


def mixed_frame(random):
    """Return columns of integers and of categories that a file can hardly tell apart."""
    columns, y = {}, np.zeros(200)
    for name in "abcd":
        count = random.choice([1, 3, 3, 4])
        codes = random.integers(count, size=200)
        levels = [[0, 1, 2, 3], [1, 2, 3, 4], [3, 2, 1, 0], list("1234")][random.integers(4)]
        typed = pd.Categorical.from_codes(codes, levels[:count], ordered=random.random() < 0.5)
        columns[name] = typed if random.random() < 0.6 else codes
        y += random.normal(size=count)[codes] * (random.random() < 0.7)
    return pd.DataFrame(columns), y


def test_a_wrong_guess_of_the_category_columns_never_predicts(tmp_path):
    n_refused = 0
    for seed in range(120):
        X, y = mixed_frame(random := np.random.default_rng(seed))
        booster = train(X, y, 3, [name for name in X if random.random() < 0.6])
        try:
            from_lightgbm(booster).save(tmp_path / "model.boost")
            found = boostcore.load(tmp_path / "model.boost").predict(X[X.columns[::-1]])
        except ValueError as error:
            assert "categories=" in str(error)
            levels = {name: X[name].cat.categories for name in X.select_dtypes("category")}
            found, n_refused = from_lightgbm(booster, categories=levels).predict(X), n_refused + 1
        assert_array_equal(found, booster.predict(X))
    assert 0 < n_refused < 80


def test_a_doubt_about_the_category_columns_is_settled_by_the_user():
    codes = np.random.default_rng(0).integers(3, size=(2, 400))
    X = pd.DataFrame({"a": codes[0], "b": pd.Categorical.from_codes(codes[1], [7, 5, 6])})
    booster = train(X, codes[0] * codes[1], categorical=["a", "b"])
    with pytest.raises(ValueError, match=r"does not say which.*categories="):
        from_lightgbm(booster)
    model = from_lightgbm(booster, categories={"b": X["b"].cat.categories})
    assert_array_equal(model.predict(X), booster.predict(X))
    assert_array_equal(from_lightgbm(booster, categories={}).predict(codes.T), booster.predict(X))
    with pytest.raises(ValueError, match="'c', which is not one of"):
        from_lightgbm(booster, categories={"c": [1]})
    with pytest.raises(ValueError, match="has 1 levels"):
        from_lightgbm(booster, categories={"a": [1], "b": [1]})


@pytest.mark.parametrize("container", [np.asarray, pd.DataFrame])
def test_codes_lose_their_fractions_in_every_form_of_the_model(container, tmp_path):
    X, y = table()
    rows = np.c_[X[:, :5], X[:, 5] + np.resize([0, 0.5, -0.25, 0.999], len(X))]
    rows[:3, 5] = np.inf, -1.5, 1e300
    options = {"params": QUIET, "num_boost_round": 5}
    names = {"columns": list("abcdef")} if container is pd.DataFrame else {}
    X, rows = container(X, **names), container(rows, **names)
    theirs = train(X, y, categorical=[5])
    ours = face.train(train_set=face.Dataset(X, y, categorical_feature=[5]), **options)
    for booster, model in ((theirs, from_lightgbm(theirs)), (ours, ours.model_)):
        expected = lightgbm.Booster(model_str=booster.model_to_string()).predict(rows)
        model.save(tmp_path / "model.boost")
        assert_allclose(boostcore.load(tmp_path / "model.boost").predict(rows), expected, **EXACT)
        assert_allclose(model.predict(rows[:7]), expected[:7], **EXACT)


def test_a_blank_level_is_refused_if_it_differs_from_a_missing_value():
    X = pd.DataFrame({"a": pd.Categorical(["", "x", "y", None] * 100)})
    booster = train(X, X["a"] == "")
    with pytest.raises(ValueError, match="'a' has a blank level"):
        from_lightgbm(booster)
    booster = train(X, X["a"] == "x", 1, num_leaves=2)
    assert_array_equal(from_lightgbm(booster).predict(X), booster.predict(X))


def test_names_that_lightgbm_has_respelt_still_match():
    X, y = frame()
    X.columns = ["mean age", "城市", "a=b<c", "tab\there"]
    booster = train(X, y)
    assert_array_equal(from_lightgbm(booster).predict(X[X.columns[::-1]]), booster.predict(X))


def test_an_estimator_gives_its_labels_and_its_best_iteration():
    X, y = table()
    labels = np.array(["low", "mid", "top"])[np.digitize(y, [0, 2])]
    estimator = lightgbm.LGBMClassifier(learning_rate=0.8, verbose=-1, n_jobs=1)
    stopping = lightgbm.early_stopping(2, verbose=False)
    estimator.fit(X[:200], labels[:200], eval_set=[(X[200:], labels[200:])], callbacks=[stopping])
    model = from_lightgbm(estimator)
    assert (model.n_rounds, list(model.classes)) == (
        estimator.best_iteration_,
        ["low", "mid", "top"],
    )
    assert_allclose(model.predict(X), estimator.predict_proba(X), **EXACT)


def test_every_kind_of_source(tmp_path):
    booster, X, path = booster_of("plain"), table()[0], tmp_path / "model.txt"
    booster.save_model(path)
    text = path.read_text()
    windows = b"\xef\xbb\xbf" + text.replace("\n", "\r\n").encode()
    for source in (path, str(path), text, text.encode(), bytearray(windows)):
        assert_array_equal(from_lightgbm(source).predict(X), booster.predict(X))
    from_lightgbm(path).save(tmp_path / "model.boost")
    assert_array_equal(boostcore.load(tmp_path / "model.boost").predict(X), booster.predict(X))
    with pytest.raises(FileNotFoundError):
        from_lightgbm(tmp_path / "absent.txt")
    with pytest.raises(TypeError, match="source is a StringIO"):
        from_lightgbm(io.StringIO(text))
    with pytest.raises(ValueError, match="write one with save_model"):
        from_lightgbm(json.dumps(booster.dump_model()).encode())


def test_an_offset_adds_to_the_score():
    booster, (X, y) = booster_of("plain"), table()
    assert_allclose(from_lightgbm(booster).predict(X, base_margin=y), booster.predict(X) + y)


def test_linear_trees_are_refused():
    with pytest.raises(ValueError, match=r"linear trees.*linear_tree=False"):
        from_lightgbm(train(*table(), linear_tree=True))


@pytest.mark.parametrize("path", FIXTURES, ids=lambda path: path.stem)
def test_the_files_of_old_releases(path):
    with zipfile.ZipFile(path) as archive:
        expected = json.loads(archive.read("expected"))
        for name, predictions in expected["predictions"].items():
            model = from_lightgbm(archive.read(name))
            assert_allclose(model.predict(np.array(expected["X"])), predictions, **EXACT)
            assert np.isfinite(model.shap_values(np.array(expected["X"]))).all()
