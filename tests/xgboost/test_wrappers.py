"""The estimators' side of XGBoost's interface: boosters, loose parameters, forests and plots."""

import pickle
import warnings
from importlib.util import find_spec

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.metrics import accuracy_score

import boostcore
from tests.xgboost.pairs import (
    BINARY,
    CLASSES,
    CLOSE,
    FRAME,
    LIBRARIES,
    SIGNAL,
    X,
    assert_same,
    both,
    ours,
    theirs,
    trained,
)

pytestmark = pytest.mark.filterwarnings("ignore:.*WARNING")
SMALL = {"n_estimators": 4, "max_depth": 2, "n_jobs": 1}
STOPPING = SMALL | {"n_estimators": 99, "learning_rate": 0.9}


def fit_halves(estimator, y=SIGNAL, **options):
    return estimator.fit(X[:200], y[:200], eval_set=[(X[200:], y[200:])], **options)


def test_the_classes_are_those_of_the_top_level():
    assert ours.XGBClassifier is ours.sklearn.XGBClassifier is boostcore.XGBClassifier


@pytest.mark.parametrize("by_callback", [False, True])
def test_the_booster_has_the_surplus_rounds_and_the_model_has_not(by_callback):
    def program(xgb):
        rule = {"callbacks": [xgb.callback.EarlyStopping(rounds=3)]}
        fitted = xgb.XGBRegressor(
            **STOPPING, **rule if by_callback else {"early_stopping_rounds": 3}
        )
        return pickle.loads(pickle.dumps(fit_halves(fitted, verbose=False)))

    own, peer = both(program)
    assert own.model_.n_rounds == own.best_iteration + 1 == peer.best_iteration + 1
    assert own.get_booster().best_iteration == own.best_iteration
    assert own.get_booster().num_boosted_rounds() == peer.get_booster().num_boosted_rounds()
    for rounds in (None, (0, own.best_iteration + 3)):
        assert_allclose(*(it.predict(X, iteration_range=rounds) for it in (own, peer)), **CLOSE)
    assert_allclose(*(it.get_booster().inplace_predict(X) for it in (own, peer)), **CLOSE)
    assert_array_equal(boostcore.interop.from_xgboost(own).predict(X), own.predict(X))


@pytest.mark.parametrize("options", [{}, {"verbose": True}, {"verbose": 3}, {"verbose": False}])
def test_fit_prints_what_xgboost_prints(options, capsys):
    def program(xgb):
        fit_halves(xgb.XGBClassifier(**SMALL), BINARY, **options)
        return [line[:-2] for line in capsys.readouterr().out.splitlines()]

    found, expected = both(program)
    assert found == expected


def test_a_callback_of_xgboosts_kind_sees_the_fit_as_a_booster():
    def program(xgb):
        seen = []

        class Watch(xgb.callback.TrainingCallback):
            def after_iteration(self, model, epoch, evals_log):
                assert isinstance(model, xgb.Booster)
                seen.append([model.num_boosted_rounds(), *model.predict(xgb.DMatrix(X[:3]))])

        schedule = xgb.callback.LearningRateScheduler([0.9, 0.1, 0.5, 0.5])
        xgb.XGBRegressor(**SMALL, callbacks=[Watch(), schedule]).fit(X, SIGNAL)
        return seen

    assert_same(program)


def test_the_booster_is_one_object_whose_changes_last():
    fitted = ours.XGBClassifier(**SMALL).fit(X, np.array(["no", "yes"])[BINARY])
    fitted.get_booster().feature_names = list("abcd")
    fitted.get_booster().set_attr(owner="me")
    back = pickle.loads(pickle.dumps(fitted)).get_booster()
    assert (back.attr("owner"), back.get_score().keys() <= set("abcd")) == ("me", True)
    fitted.get_booster().update(ours.DMatrix(X, BINARY, feature_names=list("abcd")), 4)
    longer = ours.XGBClassifier(**SMALL | {"n_estimators": 5}).fit(X, BINARY)
    assert_array_equal(fitted.predict_proba(X), longer.predict_proba(X))
    assert fitted.classes_.tolist() == ["no", "yes"]
    assert fitted.fit(X, BINARY).get_booster().attributes() == {}


def test_a_trained_booster_can_be_wrapped():
    booster, rows = trained(ours, CLASSES, objective="multi:softprob", num_class=3)
    wrapper = ours.XGBClassifier()
    wrapper._Booster, wrapper.n_classes_ = booster, 3
    assert_array_equal(wrapper.predict_proba(X), booster.predict(rows))


def test_the_state_of_xgboosts_pickle_opens():
    marked = FRAME.assign(size=FRAME["size"].replace(3, -1))
    peer = theirs.XGBClassifier(
        **STOPPING, early_stopping_rounds=2, missing=-1, enable_categorical=True
    )
    peer.fit(marked[:200], CLASSES[:200], eval_set=[(marked[200:], CLASSES[200:])], verbose=False)
    booster, own = (
        ours.Booster.__new__(ours.Booster),
        ours.XGBClassifier.__new__(ours.XGBClassifier),
    )
    booster.__setstate__(peer.get_booster().__getstate__())
    own.__setstate__(peer.__getstate__() | {"_Booster": booster})
    assert_allclose(own.predict_proba(marked), peer.predict_proba(marked), **CLOSE)
    assert (own.best_iteration, own.evals_result()) == (peer.best_iteration, peer.evals_result())
    assert clone(own).set_params(early_stopping_rounds=None, n_estimators=1).fit(X, BINARY)


def test_its_parameters_go_to_train_in_either_library():
    fitted = ours.XGBClassifier(**SMALL, gamma=1, eval_metric=["merror", accuracy_score]).fit(
        X, CLASSES
    )
    for xgb in (ours, theirs):
        booster = xgb.train(fitted.get_xgb_params(), rows := xgb.DMatrix(X, CLASSES), 4)
        assert_allclose(booster.predict(rows), fitted.predict_proba(X), **CLOSE)


def test_an_unknown_name_is_kept_and_reported_by_fit():
    estimator = clone(ours.XGBRegressor(**SMALL, silent=1).set_params(max_features=2))
    assert estimator.get_params().items() >= {"silent": 1, "max_features": 2}.items()
    with pytest.warns(UserWarning, match='{ "max_features", "silent" } are not used'):
        estimator.fit(X, SIGNAL)
    assert ours.XGBRegressor(seed=3, random_state=4).random_state == 3


@pytest.mark.parametrize(
    ("name", "y", "params"),
    [
        ("XGBClassifier", BINARY, {"objective": "reg:squarederror"}),
        ("XGBClassifier", BINARY, {"objective": "binary:hinge", "eval_metric": "error"}),
        ("XGBClassifier", CLASSES, {"scale_pos_weight": 3, "num_class": 7}),
        ("XGBClassifier", CLASSES, {"objective": "multi:softmax", "eval_metric": accuracy_score}),
        ("XGBRegressor", CLASSES, {"objective": "multi:softmax", "num_class": 3}),
        ("XGBRegressor", CLASSES, {"scale_pos_weight": 3}),
        ("XGBModel", BINARY, {"objective": "binary:logistic"}),
        ("XGBRFRegressor", SIGNAL, {"subsample": 1, "colsample_bynode": 1}),
        ("XGBRFClassifier", CLASSES, {"subsample": 1, "colsample_bynode": 1}),
    ],
)
@pytest.mark.filterwarnings("ignore:Parameters", "ignore:.*deprecated")
def test_what_xgboost_fits_fits_alike(name, y, params):
    def program(xgb):
        fitted = fit_halves(getattr(xgb, name)(**SMALL, **params), y, verbose=False)
        last = list(fitted.evals_result()["validation_0"].values())[-1]
        last = [*last, *getattr(fitted, "predict_proba", fitted.predict)(X).ravel()]
        return [*fitted.predict(X), *last, len(fitted.get_booster().get_dump())]

    assert_same(program)


def test_the_printed_form_of_an_older_release_can_be_pasted_in():
    pasted = {"gpu_id": -1, "predictor": "auto", "silent": None, "nthread": None, "seed": None}
    pasted |= {"interaction_constraints": "", "monotone_constraints": "()", "missing": None}
    pasted |= {"validate_parameters": 1, "use_label_encoder": False, "verbosity": None}
    with warnings.catch_warnings(action="error"):
        fitted = ours.XGBClassifier(**SMALL, **pasted).fit(X, BINARY)
    plain = ours.XGBClassifier(**SMALL).fit(X, BINARY)
    assert fitted.get_booster().get_dump() == plain.get_booster().get_dump()


def test_a_share_of_zero_draws_one_feature():
    fitted = ours.XGBRegressor(n_estimators=1, colsample_bytree=0).fit(X, SIGNAL)
    assert np.count_nonzero(fitted.feature_importances_) == 1


def test_a_regressor_ranks_its_rows_as_one_query():
    plain = ours.XGBRegressor(**SMALL, objective="rank:pairwise").fit(X, CLASSES)
    ranker = ours.XGBRanker(**SMALL, objective="rank:pairwise").fit(X, CLASSES, group=[400])
    assert_array_equal(plain.predict(X), ranker.predict(X))


def test_feature_weights_are_a_parameter_or_an_argument():
    options, weights = SMALL | {"colsample_bylevel": 0.25}, np.array([0, 0, 1, 1])
    by_parameter = ours.XGBRegressor(**options, feature_weights=weights).fit(X, SIGNAL)
    by_argument = ours.XGBRegressor(**options).fit(X, SIGNAL, feature_weights=weights)
    assert_array_equal(by_parameter.predict(X), by_argument.predict(X))
    assert not by_parameter.feature_importances_[:2].any()
    with pytest.raises(ValueError, match="has 2 entries"):
        ours.XGBRegressor(feature_weights=[1, 1]).fit(X, SIGNAL)


def test_a_series_is_one_feature_and_names_can_be_waived():
    fitted = ours.XGBRegressor(**SMALL).fit(FRAME["size"], SIGNAL)
    renamed = FRAME[["size"]].set_axis(["mass"], axis=1)
    assert_array_equal(
        fitted.predict(renamed, validate_features=False), fitted.predict(FRAME["size"])
    )


def test_a_tool_that_wraps_train_sees_an_estimators_fit(monkeypatch):
    seen, original = [], ours.sklearn.train

    def wrapped(params, rows, n_rounds, **options):
        monitor = ours.callback.EvaluationMonitor(logger=seen.append)
        booster = original(params, rows, n_rounds, **options | {"callbacks": [monitor]})
        seen.append((params["max_depth"], rows.num_row(), booster.num_boosted_rounds()))

    monkeypatch.setattr(ours.sklearn, "train", wrapped)
    assert fit_halves(ours.XGBRegressor(**SMALL), verbose=False).model_.n_rounds == 4
    assert (len(seen), seen[-1]) == (5, (2, 200, 4))


def test_the_bars_of_importance_are_xgboosts():
    pyplot = pytest.importorskip("matplotlib.pyplot")

    def program(xgb):
        axes = xgb.plot_importance(xgb.XGBRegressor(**SMALL).fit(X, SIGNAL), max_num_features=2)
        names = [it.get_text() for it in axes.get_yticklabels()]
        pyplot.close(axes.figure)
        return names, [it.get_width() for it in axes.patches], axes.get_xlim(), axes.get_title()

    found, expected = both(program)
    assert found == expected


def test_a_graph_takes_styles_and_keeps_names_as_text():
    pytest.importorskip("graphviz")
    booster = trained(ours)[0]
    booster.feature_names = ['a"]; evil [', "b", "c", "d"]
    styles = {"rankdir": "LR", "yes_color": "green", "leaf_node_params": {"shape": "box"}}
    source = "".join(ours.to_graphviz(booster, tree_idx=it, **styles).source for it in range(4))
    assert all(it in source for it in ("rankdir=LR", 'color="green"', 'shape="box"', 'a\\"]; evil'))


def test_an_estimator_takes_the_names_that_are_set_on_its_booster():
    named = FRAME[["size", "count"]]
    for fitted in both(lambda xgb: xgb.XGBRegressor(n_estimators=3).fit(X[:, :2], SIGNAL)):
        expected = fitted.predict(X[:, :2])
        fitted.get_booster().feature_names = ["size", "count"]
        assert fitted.feature_names_in_.tolist() == ["size", "count"]
        if isinstance(fitted, ours.XGBModel):  # XGBoost refuses another order.
            np.testing.assert_array_equal(fitted.predict(named[["count", "size"]]), expected)
        fitted.get_booster().feature_names = None
        np.testing.assert_array_equal(fitted.predict(named.add_prefix("new_")), expected)


@pytest.mark.parametrize("patience", [None, 2])
def test_an_estimator_predicts_with_the_best_round_that_is_set_on_its_booster(patience):
    def program(xgb):
        fitted = xgb.XGBRegressor(n_estimators=6, max_depth=2, early_stopping_rounds=patience)
        fitted.fit(X, SIGNAL, eval_set=[(X, SIGNAL)], verbose=False)
        fitted.get_booster().best_iteration = 1
        found = [fitted.best_iteration, *fitted.predict(X)]
        fitted.get_booster().set_attr(best_iteration=None)
        return [*found, *fitted.predict(X)]

    assert_same(program)


def test_an_estimators_missing_applies_to_a_model_that_it_did_not_train():
    holed = np.where(X == 3, np.nan, X)

    def program(xgb):
        booster, shape = trained(xgb, table=holed)[0], {"n_estimators": 2, "max_depth": 2}
        wrapping = xgb.XGBRegressor(missing=3)
        wrapping._Booster = booster
        continued = xgb.XGBRegressor(missing=3, **shape).fit(X, SIGNAL, xgb_model=booster)
        changed = xgb.XGBRegressor(**shape).fit(holed, SIGNAL).set_params(missing=3)
        return [it.predict(X) for it in (wrapping, continued, changed)]

    assert_same(program)


def test_a_subclass_keeps_what_it_has_fitted_itself():
    class Centred(ours.XGBRegressor):
        def fit(self, X, y):
            self.mean_ = y.mean()
            return super().fit(X, y - self.mean_)

    assert Centred(n_estimators=1).fit(X, SIGNAL).mean_ == SIGNAL.mean()


def test_alpha_counts_beside_the_parameters_of_an_estimator():
    def program(xgb):
        params = xgb.XGBRegressor(max_depth=2).get_xgb_params() | {"alpha": 20}
        return xgb.train(params, xgb.DMatrix(X, SIGNAL), 2).predict(xgb.DMatrix(X))

    assert_same(program)


@pytest.mark.parametrize("xgb", LIBRARIES)
def test_an_argument_that_xgboost_has_removed_is_a_type_error(xgb):
    fitted = xgb.XGBRegressor(n_estimators=1).fit(X, SIGNAL)
    for call in (
        lambda: fitted.fit(X, SIGNAL, early_stopping_rounds=5),
        lambda: fitted.predict(X, ntree_limit=1),
        lambda: xgb.train({}, xgb.DMatrix(X, SIGNAL), feval=len),
    ):
        with pytest.raises(TypeError, match="unexpected keyword argument"):
            call()


@pytest.mark.parametrize("xgb", LIBRARIES)
def test_a_ranker_prints_its_scores_only_on_request(xgb, capsys):
    if xgb is theirs and xgb.__version__ >= "3.4":
        pytest.skip("XGBoost's ranker now prints by default")
    queries = {"group": [200, 200], "eval_set": [(X, BINARY)], "eval_group": [[200, 200]]}
    xgb.XGBRanker(n_estimators=2).fit(X, BINARY, **queries)
    assert not capsys.readouterr().out
    xgb.XGBRanker(n_estimators=2).fit(X, BINARY, **queries, verbose=True)
    assert capsys.readouterr().out.count("validation_0-ndcg") == 2


def test_xgboosts_dask_module_says_what_to_use():
    with pytest.raises(AttributeError, match=r"use boostcore\.dask"):
        _ = ours.dask
    assert find_spec("boostcore.xgboost.dask") is None


@pytest.mark.parametrize("own", [{}, {"max_depth": 6}, {"eta": 0.3, "min_child_weight": 30}])
def test_a_continued_fit_takes_the_parameters_that_it_lacks_from_the_booster(own):
    tuned = {"learning_rate": 0.05, "max_depth": 2, "reg_alpha": 3, "min_child_weight": 40}

    def program(xgb):
        first = xgb.XGBRegressor(n_estimators=2, eval_metric="mae", **tuned).fit(X, SIGNAL)
        second = clone(xgb.XGBRegressor(n_estimators=2, **own)).fit(X, SIGNAL, xgb_model=first)
        third = xgb.XGBRegressor(n_estimators=2)
        booster = pickle.loads(pickle.dumps(second)).get_booster()
        third.fit(X, SIGNAL, xgb_model=booster, eval_set=[(X, SIGNAL)], verbose=False)
        found = [*third.predict(X), *third.evals_result()["validation_0"]["mae"]]
        return [*found, *third.set_params(max_depth=1).fit(X, SIGNAL).predict(X)]

    assert_same(program)


def test_a_continued_fit_takes_the_settings_of_a_files_objective(tmp_path):
    def program(xgb):
        shape, path = {"n_estimators": 2, "max_depth": 2}, tmp_path / "model.json"
        xgb.XGBClassifier(scale_pos_weight=5, **shape).fit(X, BINARY).save_model(path)
        (loaded := xgb.XGBClassifier()).load_model(path)
        fits = [xgb.XGBClassifier(**shape).fit(X, BINARY, xgb_model=it) for it in (path, loaded)]
        return [it.predict_proba(X) for it in fits]

    assert_same(program)
