"""LightGBM's estimators against LightGBM's own, where distinct values fit in the bins."""

import copy
import inspect
import pickle
import threading

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.exceptions import NotFittedError

import boostcore.lightgbm as ours

lightgbm = pytest.importorskip("lightgbm")
pytestmark = pytest.mark.filterwarnings(
    "ignore:The argument 'eval_set' is deprecated", "ignore:X does not have valid feature names"
)

NAMES = ["LGBMModel", "LGBMClassifier", "LGBMRegressor", "LGBMRanker"]
SMALL = {"n_estimators": 5, "num_leaves": 6, "verbose": -1, "n_jobs": 1}
WORDS = np.array(["low", "mid", "top"])


def both(name, *rows, params=None, **arguments):
    """Fit our estimator and LightGBM's. An argument that is a factory gets the library."""
    fitted = []
    for library in (ours, lightgbm):
        own = {key: it(library) if key == "callbacks" else it for key, it in arguments.items()}
        fitted.append(getattr(library, name)(**SMALL | (params or {})).fit(*rows, **own))
    return fitted


def assert_alike(found, expected, X, tolerance=1e-6):
    assert_allclose(*(it.predict(X, raw_score=True) for it in (found, expected)), atol=tolerance)
    assert_array_equal(found.feature_importances_, expected.feature_importances_, strict=True)
    for name in ("best_iteration_", "n_estimators_", "n_iter_", "n_features_in_", "feature_name_"):
        assert getattr(found, name) == getattr(expected, name), name
    assert found.objective_ == expected.objective_
    assert list(found.evals_result_) == list(expected.evals_result_)
    for rows, scores in expected.evals_result_.items():
        assert list(found.evals_result_[rows]) == list(scores)
        for metric, values in scores.items():
            assert_allclose(found.evals_result_[rows][metric], values, rtol=10 * tolerance)
        assert found.best_score_[rows] == pytest.approx(expected.best_score_[rows], 10 * tolerance)


@pytest.mark.parametrize("name", NAMES)
def test_signatures_and_defaults_are_lightgbms(name):
    def described(function):
        parameters = inspect.signature(function).parameters.values()
        return [(it.name, it.kind, it.default) for it in parameters]

    kind, theirs = getattr(ours, name), getattr(lightgbm, name)
    for method in ("__init__", "fit", "predict", "predict_proba", "decision_function"):
        assert hasattr(kind, method) == hasattr(theirs, method)
        if hasattr(theirs, method):
            assert described(getattr(kind, method)) == described(getattr(theirs, method))
    assert kind(eta=0.3).get_params() == theirs(eta=0.3).get_params()
    assert {it for it in dir(theirs) if it[0] != "_"} <= set(dir(kind))


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("class_weight", [None, "balanced", {"mid": 3}], ids=str)
def test_the_classifier_is_lightgbms(problem, n_classes, class_weight):
    (X, y), (X_val, y_val) = problem(n_classes, missing=0.05), problem(n_classes, seed=1)
    y, weights = WORDS[y], 1 + np.arange(600) % 3
    found, expected = both(
        "LGBMClassifier",
        X,
        y,
        weights,
        params={"class_weight": class_weight, "reg_lambda": 2, "min_child_samples": 7},
        eval_set=[(X, y), (X_val, WORDS[y_val])],
        eval_sample_weight={1: weights},
        eval_class_weight=[None, class_weight],
        eval_metric=["error", "logloss"],
    )
    assert_alike(found, expected, X)
    assert_array_equal(found.classes_, expected.classes_, strict=True)
    assert_array_equal(found.predict(X), expected.predict(X), strict=True)
    assert_allclose(found.predict_proba(X), expected.predict_proba(X), atol=1e-6)
    assert_allclose(found.decision_function(X), expected.decision_function(X), atol=1e-6)
    assert found.score(X, y) == expected.score(X, y)
    assert_array_equal(found.model_.classes, found.classes_, strict=True)


@pytest.mark.parametrize(
    "flags",
    [
        {"raw_score": True, "num_iteration": 2},
        {"start_iteration": 1, "num_iteration": 3},
        {"pred_leaf": True},
        {"pred_contrib": True, "num_threads": 2},
        {"pred_early_stop": True, "pred_early_stop_freq": 1, "pred_early_stop_margin": 0.3},
    ],
    ids=str,
)
def test_the_flags_of_predict_are_lightgbms(problem, flags):
    X, y = problem(3)
    found, expected = both("LGBMClassifier", X, y)
    for method in ("predict", "predict_proba"):
        results = [getattr(it, method)(X, **flags) for it in (found, expected)]
        assert len({(it.shape, it.dtype) for it in results}) == 1
        assert_allclose(*results, atol=1e-6)


def test_parameters_of_prediction_may_be_set_on_the_estimator(problem):
    X, y = problem(3)
    options = {"pred_early_stop": True, "pred_early_stop_freq": 1, "pred_early_stop_margin": 0.3}
    fitted = ours.LGBMClassifier(**SMALL).fit(X, y)
    plain, early = fitted.predict_proba(X), fitted.predict_proba(X, **options)
    assert_array_equal(fitted.set_params(**options).predict_proba(X), early)
    assert_array_equal(fitted.predict_proba(X, pred_early_stop=False), plain)
    assert not np.array_equal(plain, early)


@pytest.mark.parametrize("by_callback", [True, False])
def test_early_stopping_is_lightgbms(problem, by_callback):
    (X, y), (X_val, y_val) = problem(), problem(seed=1, rows=100)
    params = {"n_estimators": 200, "learning_rate": 0.7}
    found, expected = both(
        "LGBMRegressor",
        X,
        y,
        params=params if by_callback else params | {"early_stopping_rounds": 3},
        init_score=X[:, 0] / 4,
        eval_X=X_val,
        eval_y=y_val,
        eval_init_score=[X_val[:, 0] / 4],
        eval_names=["held"],
        eval_metric="mae",
        callbacks=lambda library: [library.early_stopping(3, verbose=False)] * by_callback,
    )
    assert_alike(found, expected, X, 1e-5)
    assert found.model_.n_rounds == found.best_iteration_ < 100


def test_the_ranker_is_lightgbms(problem):
    (X, y), (X_val, y_val) = problem(4), problem(4, seed=1)
    found, expected = both(
        "LGBMRanker",
        X,
        y,
        1 + np.arange(600) % 3,
        group=[30] * 20,
        eval_X=(X_val,),
        eval_y=(y_val,),
        eval_group=[[50] * 12],
        eval_at=[3, 10],
        eval_metric="map",
    )
    assert_alike(found, expected, X, 1e-4)


def test_custom_functions_get_what_lightgbm_gives_them(problem):
    def loss(y_true, y_pred, weight):
        chances = np.exp(y_pred) / np.exp(y_pred).sum(axis=1, keepdims=True)
        slopes, curvatures = chances - np.eye(3)[y_true.astype(int)], chances * (1 - chances)
        return slopes * weight[:, None], curvatures * weight[:, None]

    def misses(y_true, y_pred, weight, group):
        return "misses", np.average(y_pred.argmax(axis=1) != y_true, weights=weight), group == []

    X, y = problem(3)
    y, weights = WORDS[y], 1 + np.arange(600) % 3
    arguments = {"params": {"objective": loss}, "eval_set": (X, y), "eval_metric": misses}
    found, expected = both("LGBMClassifier", X, y, weights, **arguments)
    assert_alike(found, expected, X, 1e-4)
    with pytest.warns(UserWarning, match="Returning raw scores instead"):
        assert_array_equal(found.predict(X), found.decision_function(X))
    with pytest.raises(TypeError, match="should have 2, 3 or 4 arguments, got 1"):
        ours.LGBMRegressor(objective=lambda y: y, verbose=-1).fit(X, weights)


def test_a_function_is_called_itself_and_not_as_a_copy(problem):
    class Loss:
        lock, calls = None, 0

        def __call__(self, y_true, y_pred):
            self.calls += 1
            return y_pred - y_true, np.ones(len(y_true))

    loss = Loss()
    loss.lock = threading.Lock()
    ours.LGBMRegressor(**SMALL, objective=loss).fit(*problem())
    assert loss.calls == 5


def test_going_on_from_a_model_is_lightgbms(problem, tmp_path):
    X, y = problem(3)
    first, theirs = both("LGBMClassifier", X, WORDS[y])
    theirs.booster_.save_model(tmp_path / "model.txt")
    expected = clone(theirs).fit(X, WORDS[y], init_model=theirs)
    for start in (first, first.booster_, tmp_path / "model.txt"):
        found = clone(first).fit(X, WORDS[y], init_model=start)
        assert_alike(found, expected, X)
        assert_array_equal(found.model_.classes, WORDS)
    with pytest.raises(ValueError, match="init_model has the classes"):
        clone(first).fit(X, y, init_model=first)


def test_frames_keep_their_names_and_categories(problem):
    X, y = problem()
    table = pd.DataFrame(X, columns=["first one", *"bcde"]).astype({"c": "category"})
    found, expected = both("LGBMRegressor", table, y, params={"min_data_per_group": 5})
    assert_alike(found, expected, table)
    assert found.feature_names_in_.tolist() == list(table)
    assert_array_equal(found.predict(table[table.columns[::-1]]), found.predict(table))
    found, expected = both(
        "LGBMRegressor", X, y, feature_name=[*"vwxyz"], categorical_feature=["x"]
    )
    assert_alike(found, expected, X)
    assert_array_equal(found.feature_names_in_, expected.feature_names_in_, strict=True)
    assert not hasattr(found.fit(X, y), "feature_names_in_")


def test_the_labels_in_eval_y_are_matched_to_the_classes(problem):
    X, y = problem(2)
    scores = [
        ours.LGBMClassifier(**SMALL).fit(X, it, eval_X=X, eval_y=it).evals_result_["valid_0"]
        for it in (y, y + 1, WORDS[y])
    ]
    assert scores[0] == scores[1] == scores[2]


def test_further_parameters_survive_subclasses_clones_and_pickles(problem):
    class Inner(ours.LGBMRegressor):
        def __init__(self, *, max_bin=4, **kwargs):
            self.max_bin = max_bin
            super().__init__(**kwargs)

    class Outer(Inner):
        def __init__(self, *, cat_l2=1, **kwargs):
            self.cat_l2 = cat_l2
            super().__init__(**kwargs)

    X, y = problem()
    plain = ours.LGBMRegressor(**SMALL, max_bin=4, cat_l2=1).fit(X, y)
    assert clone(Outer(**SMALL)).get_params() == plain.get_params()
    assert_array_equal(Outer(**SMALL).fit(X, y).predict(X), plain.predict(X))
    restored = pickle.loads(pickle.dumps(plain))
    assert restored.get_params() == plain.get_params()
    assert_array_equal(restored.predict(X), plain.predict(X))
    assert restored.max_bin == 4 and restored.set_params(max_bin=5).max_bin == 5
    restored.max_bin = 6
    assert clone(restored).max_bin == 6 and restored.set_params(max_bin=7).max_bin == 7
    copy.copy(plain).set_params(path_smooth=1)
    assert "path_smooth" not in plain.get_params()


def test_an_alias_of_the_objective_wins_with_a_warning(problem):
    with pytest.warns(UserWarning, match="Found 'loss' in params"):
        assert ours.LGBMRegressor(**SMALL, loss="mae").fit(*problem()).objective_ == "mae"


def test_a_random_generator_gives_each_fit_its_own_seed(problem):
    X, y = problem()
    sampled = SMALL | {"subsample": 0.5, "subsample_freq": 1}
    one, other = (
        ours.LGBMRegressor(**sampled, random_state=np.random.default_rng(0)) for _ in "ab"
    )
    assert_array_equal(one.fit(X, y).predict(X), other.fit(X, y).predict(X))
    assert not np.array_equal(one.fit(X, y).predict(X), other.predict(X))


def test_predictions_follow_a_booster_that_is_changed(problem):
    X, y = problem()
    fitted = ours.LGBMRegressor(**SMALL).fit(X, y)
    before, leaves = fitted.predict(X), fitted.predict(X, pred_leaf=True)
    fitted.booster_.set_leaf_output(1, 0, fitted.booster_.get_leaf_output(1, 0) + 1)
    for predictor in (fitted, fitted.model_):
        assert_allclose(predictor.predict(X), before + (leaves[:, 1] == 0))


ROWS = [[0], [1], [2]], [0, 1, 1]


@pytest.mark.parametrize(
    ("params", "arguments", "message"),
    [
        ({}, {"eval_set": [ROWS], "eval_X": ROWS[0]}, "either 'eval_set' or 'eval_X'"),
        ({}, {"eval_X": ROWS[0]}, "not just one of them"),
        ({}, {"eval_X": (ROWS[0],), "eval_y": ROWS[1]}, "tuple of same length"),
        ({}, {"eval_set": list(ROWS)}, r"list of \(X, y\) pairs"),
        ({}, {"eval_set": [([[0]], [7])]}, "validation set 0: y holds the label 7"),
        ({}, {"eval_set": [([[0]], [0])], "eval_sample_weight": np.ones(1)}, "dict or list"),
        ({}, {"eval_metric": 3}, "eval_metric holds 3"),
        ({"class_weight": {"a": 1}}, {}, "class_weight has the labels"),
        ({"class_weight": {0: 0, 1: 0}}, {}, "every row a weight of zero"),
        ({"class_weight": "even"}, {}, "class_weight"),
        ({"num_leaves": 1}, {}, "num_leaves"),
        ({"n_estimators": 0}, {}, "rounds must be greater than 0"),
    ],
)
def test_a_refused_fit_leaves_the_estimator_as_it_was(problem, params, arguments, message):
    X, y = problem(3)
    fitted = ours.LGBMClassifier(**SMALL).fit(X, WORDS[y])
    before = fitted.predict(X)
    with pytest.raises((TypeError, ValueError), match=message):
        fitted.set_params(**params).fit(*map(list, ROWS), **arguments)
    assert_array_equal(fitted.predict(X), before)


def test_what_is_missing_is_named(problem):
    X, y = problem(3)
    with pytest.raises(NotFittedError):
        ours.LGBMClassifier().predict(X)
    with pytest.raises(ValueError, match="Give it an objective"):
        ours.LGBMModel().fit(X, y)
    with pytest.raises(ValueError, match="Should set group"):
        ours.LGBMRanker().fit(X, y)
    with pytest.raises(ValueError, match="eval_group cannot be None"):
        ours.LGBMRanker().fit(X, y, group=[600], eval_X=X, eval_y=y)
    with pytest.raises(ValueError, match="X has 2 features, but LGBMRegressor is expecting 5"):
        ours.LGBMRegressor(**SMALL).fit(X, y).predict(X[:, :2])


def test_weights_too_small_for_any_split_are_named(problem):
    X, y = problem(2)
    with pytest.warns(UserWarning, match="min_child_weight=0.001 blocked every split"):
        ours.LGBMClassifier(**SMALL).fit(X, y, np.full(len(y), 1e-6))
