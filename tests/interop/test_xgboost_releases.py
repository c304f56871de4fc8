"""What depends on the source of a model, or on the release of XGBoost at the other end."""

import json

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import boostcore
from boostcore.interop import from_xgboost, to_xgboost
from tests.interop.samples import CLOSE, frame, numbers, target

xgboost = pytest.importorskip("xgboost")

X = numbers()
Y = target(X) + np.random.default_rng(0).normal(size=len(X))


def document_of(booster):
    return json.loads(booster.save_raw("json"))


def as_written_by(release, document):
    return json.dumps(document | {"version": release}).encode()


def test_a_booster_and_its_file_keep_the_rounds_after_an_early_stop(tmp_path):
    rows, judge = xgboost.DMatrix(X[:200], Y[:200]), [(xgboost.DMatrix(X[200:], Y[200:]), "judge")]
    stopped = xgboost.train({}, rows, 50, evals=judge, early_stopping_rounds=2, verbose_eval=False)
    longer = xgboost.train({}, xgboost.DMatrix(X, Y + 3), 9, xgb_model=stopped)
    for booster in (stopped, longer):
        booster.save_model(tmp_path / "model.ubj")
        for source in (booster, booster.save_raw(), tmp_path / "model.ubj"):
            assert_allclose(from_xgboost(source).predict(X), booster.inplace_predict(X), **CLOSE)
    assert from_xgboost(longer, all_rounds=False).n_rounds == stopped.best_iteration + 1
    further = boostcore.train({}, boostcore.Dataset(X, Y), 1, xgb_model=longer)
    assert further.n_rounds == longer.num_boosted_rounds() + 1


def test_an_estimators_file_ends_at_its_best_round(tmp_path):
    peer = xgboost.XGBRegressor(early_stopping_rounds=2)
    peer.fit(X[:200], Y[:200], eval_set=[(X[200:], Y[200:])], verbose=False)
    peer.save_model(tmp_path / "model.json")
    assert_allclose(from_xgboost(tmp_path / "model.json").predict(X), peer.predict(X), **CLOSE)
    whole = from_xgboost(tmp_path / "model.json", all_rounds=True)
    assert whole.n_rounds == peer.best_iteration + 3


@pytest.mark.parametrize("levels", [[3, 1, 2, 9], [1, 0, 2, 3], list("abcd")])
def test_a_file_without_levels_asks_for_them_before_it_reads_categories(levels, tmp_path):
    codes = np.arange(200) % 4
    table = pd.DataFrame({"shop": pd.Categorical.from_codes(codes, levels)})
    booster = xgboost.train({}, xgboost.DMatrix(table, codes**2 % 7, enable_categorical=True), 3)
    document, expected = document_of(booster), booster.inplace_predict(table)
    del document["learner"]["gradient_booster"]["model"]["cats"]
    old = as_written_by([3, 0, 5], document)
    from_xgboost(old).save(tmp_path / "model")
    model = boostcore.load(tmp_path / "model")
    for rows in (table, table[:1]):
        with pytest.raises(ValueError, match=r"column 'shop' holds categories.*categories="):
            model.predict(rows)
    for plain in (codes, pd.Categorical(codes)):
        assert_allclose(model.predict(pd.DataFrame({"shop": plain})), expected, **CLOSE)
    assert_allclose(to_xgboost(model).inplace_predict(table), expected, **CLOSE)
    told = from_xgboost(old, categories={"shop": levels})
    assert_allclose(told.predict(table), expected, **CLOSE)


def test_quantiles_need_a_release_that_sorts_them(monkeypatch, tmp_path):
    model = boostcore.XGBRegressor(
        n_estimators=9, objective="reg:quantileerror", quantile_alpha=[0.45, 0.5, 0.55]
    ).fit(X, Y)
    with pytest.warns(UserWarning, match=r"needs release 3\.4"):
        to_xgboost(model, tmp_path / "model.ubj")
    monkeypatch.setattr(xgboost, "__version__", "3.3.0")
    with pytest.raises(ValueError, match=r"XGBoost 3\.3\.0 would predict otherwise"):
        to_xgboost(model)
    predicted = to_xgboost(model, strict=False).inplace_predict(X)
    assert_allclose(np.sort(predicted), model.predict(X), **CLOSE)
    monkeypatch.setattr(xgboost, "__version__", "3.4.0rc1")
    assert to_xgboost(model).num_boosted_rounds() == 9


def test_a_ranker_has_the_settings_that_old_and_new_releases_require(tmp_path):
    ranker = boostcore.XGBRanker(n_estimators=2).fit(X, Y > 0, qid=np.arange(len(X)) // 20)
    ranker.save_model(tmp_path / "model.json")
    objective = json.loads((tmp_path / "model.json").read_text())["learner"]["objective"]
    assert objective["lambda_rank_param"] == {"fix_list_weight": "0", "num_pairsample": "1"}
    booster = xgboost.Booster(model_file=tmp_path / "model.json")
    assert_allclose(booster.inplace_predict(X), ranker.predict(X), **CLOSE)


def test_ubjson_has_no_array_of_int8_which_old_releases_cannot_parse(tmp_path):
    to_xgboost(boostcore.XGBRegressor(n_estimators=2).fit(*frame()), tmp_path / "model.ubj")
    assert b"[$i#" not in (tmp_path / "model.ubj").read_bytes()


@pytest.mark.parametrize("name", ["m.JSON", "m.Json", ".json", "m.UBJ"])
def test_the_ending_chooses_the_encoding_in_any_case(name, tmp_path):
    model = boostcore.XGBRegressor(n_estimators=2).fit(X, Y)
    model.save_model(tmp_path / name)
    assert (tmp_path / name).read_bytes().startswith(b'{"') == (name != "m.UBJ")
    booster = xgboost.Booster(model_file=tmp_path / name)
    assert_allclose(booster.inplace_predict(X), model.predict(X), **CLOSE)


def test_backslashes_in_json_are_read_as_xgboost_writes_them():
    names = ["corp\\user", "a\\u0041", "\\\\unc\\", "bell\x07é"]
    table = pd.DataFrame(X, columns=names)
    booster = xgboost.train({}, xgboost.DMatrix(table, Y), 2)
    model = from_xgboost(booster.save_raw("json"))
    assert model.feature_names == tuple(names)
    ours = boostcore.XGBClassifier(n_estimators=2).fit(table, np.where(Y > 0, "up\\under", "東"))
    back = from_xgboost(to_xgboost(ours).save_raw("json"))
    assert (back.feature_names, back.classes.tolist()) == (tuple(names), ["up\\under", "東"])


@pytest.mark.parametrize("probability", [1e-8, 1e-30, 1 - 2.0**-23])
def test_an_extreme_base_score_is_bounded_only_by_the_releases_that_bound_it(probability):
    parameters = {"objective": "binary:logistic", "base_score": probability}
    booster = xgboost.train(parameters, xgboost.DMatrix(X, Y > 0), 0)
    document, logit = document_of(booster), np.log(probability / (1 - probability))
    document["learner"]["learner_model_param"]["base_score"] = repr(probability)
    old, new = (from_xgboost(as_written_by(it, document)) for it in ([3, 1, 3], [3, 2, 0]))
    assert_allclose(old.predict(X, raw=True), logit, **CLOSE)
    assert_allclose(new.predict(X, raw=True), np.sign(logit) * np.log(1e6), atol=0.1)
    for model in (old, new):
        margins = to_xgboost(model).inplace_predict(X, predict_type="margin")
        assert_allclose(margins, model.predict(X, raw=True), **CLOSE)


def test_the_missing_number_that_an_estimator_of_xgboost_1_noted():
    marked = np.nan_to_num(X, nan=-999)
    peer = xgboost.XGBRegressor(n_estimators=3, missing=-999).fit(marked, Y)
    document = document_of(peer.get_booster())
    document["learner"]["attributes"]["scikit_learn"] = '{"missing": -999, "max_depth": null}'
    model = from_xgboost(as_written_by([1, 7, 6], document))
    assert_allclose(model.predict(marked), peer.predict(marked), **CLOSE)
