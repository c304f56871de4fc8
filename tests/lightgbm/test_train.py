"""`train`, `cv` and the callbacks, against LightGBM's."""

import doctest
import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.model_selection import TimeSeriesSplit

from tests.lightgbm.samples import QUIET, TASKS, assert_alike, both, frame, ours, rows

FOREST = {"boosting": "rf", "bagging_fraction": 0.6, "bagging_freq": 1}


def mean_prediction(predictions, data):
    return "mean", float(predictions.mean()), True


@pytest.mark.parametrize(
    "stopping",
    [{}, {"first_metric_only": True}, {"min_delta": [0.02, 0.0]}, {"stopping_rounds": 99}],
    ids=str,
)
def test_early_stopping_and_its_log_are_lightgbms(stopping, capsys):
    def run(library):
        dataset, history = library.Dataset(*rows()), {}
        booster = library.train(
            QUIET | {"metric": ["l1", "rmse"], "learning_rate": 0.7},
            dataset,
            25,
            [dataset, library.Dataset(*rows(seed=1))],
            callbacks=[
                library.early_stopping(**{"stopping_rounds": 3} | stopping),
                library.log_evaluation(2),
                library.record_evaluation(history),
            ],
        )
        kept = booster.best_iteration, booster.num_trees(), booster.model_to_string().count("Tree=")
        return history, booster.best_score, kept, capsys.readouterr().out

    assert_alike(run)


def test_a_stopping_callback_serves_many_fits():
    stop, dataset = ours.early_stopping(2, verbose=False), ours.Dataset(*rows())
    with pytest.warns(UserWarning, match="Only training set found"):
        ours.train(QUIET, dataset, 2, dataset, callbacks=[stop])
    held_out = ours.Dataset(rows()[0], -rows()[1])
    assert ours.train(QUIET, dataset, 20, held_out, callbacks=[stop]).best_iteration == 1


def test_schedules_and_custom_callbacks_see_what_they_do_in_lightgbm():
    def run(library):
        def note(env):
            seen.append((env.iteration, env.end_iteration, env.params["learning_rate"]))
            if env.iteration == 3:
                raise library.callback.EarlyStopException(2, [("own", "score", 1.0, True)])

        schedule = library.reset_parameter(
            learning_rate=lambda at: 1 / (at + 2), num_leaves=[2, 3, 4, 5, 6]
        )
        seen = []
        booster = library.train(QUIET, library.Dataset(*rows()), 5, callbacks=[note, schedule])
        return seen, booster.best_score, booster.predict(rows()[0])

    assert_alike(run)


@pytest.mark.parametrize("is_flat", [False, True])
def test_a_custom_loss_and_metric_get_lightgbms_arrays(is_flat):
    def loss(scores, data):
        gradients = scores - np.eye(3)[data.get_label().astype(int)]
        parts = gradients, np.ones_like(gradients)
        return [part.ravel("F") for part in parts] if is_flat else parts

    def run(library):
        params = QUIET | {"objective": loss, "num_class": 3}
        dataset = library.Dataset(*rows("multiclass"), params=params)
        booster = library.train(params, dataset, 3, dataset, feval=mean_prediction)
        return booster.best_score, booster.predict(rows()[0]), booster.params["objective"]

    assert_alike(run, 1e-5)


@pytest.mark.parametrize("task", TASKS)
@pytest.mark.parametrize("is_loaded", [False, True])
def test_training_goes_on_as_in_lightgbm(task, is_loaded, tmp_path):
    def run(library):
        params = QUIET | TASKS[task]
        first = library.train(params, library.Dataset(*rows(task)), 2)
        first.save_model(path := tmp_path / "first.txt")
        later, held_out = (library.Dataset(*rows(task, seed=seed)) for seed in (1, 2))
        options = {"feval": mean_prediction, "init_model": path if is_loaded else first}
        booster = library.train(params, later, 3, held_out, **options)
        return (
            booster.best_score,
            booster.predict(rows()[0]),
            booster.num_trees(),
            first.num_trees(),
        )

    assert_alike(run)


def test_going_on_needs_the_same_kinds_of_column():
    first = ours.train(QUIET, ours.Dataset(*rows(), categorical_feature=[3]), 5)
    with pytest.raises(ValueError, match="only one reads 'Column_3' as categories"):
        ours.train(QUIET, ours.Dataset(*rows()), 1, init_model=first)


def test_going_on_keeps_the_meaning_of_categories_and_initial_scores():
    X, y = frame()
    old = X[X["town"] != "x"].assign(town=lambda it: it["town"].cat.set_categories(["y", "z"]))
    first = ours.train(QUIET, ours.Dataset(old, y[old.index]), 3)
    offsets = X["floor area"].to_numpy()
    booster = ours.train(QUIET, ours.Dataset(X, y, init_score=offsets), 4, init_model=first)
    added = ours.train(QUIET, ours.Dataset(X, y, init_score=offsets + first.predict(X)), 4)
    assert_allclose(booster.predict(X), first.predict(X) + added.predict(X))


@pytest.mark.parametrize(
    "params", [FOREST, {"boosting": "dart", "skip_drop": 0, "drop_rate": 0.4}], ids=str
)
def test_validation_scores_are_those_of_the_model(params):
    (X, y), history = rows(seed=1), {}
    first = ours.train(QUIET | params, ours.Dataset(*rows()), 2)
    options = {"init_model": first, "callbacks": [ours.record_evaluation(history)]}
    booster = ours.train(QUIET | params, ours.Dataset(*rows()), 5, ours.Dataset(X, y), **options)
    assert booster.num_trees() == 7
    assert_allclose(history["valid_0"]["l2"][-1], np.mean((booster.predict(X) - y) ** 2))


def test_a_callback_that_changes_the_tables_changes_nothing():
    def run(spoils):
        (X, y), (X_val, y_val) = rows(), rows(seed=1)

        def spoil(env):
            for array in (X, y, X_val, y_val) if spoils else ():
                array[:] = 0

        params = QUIET | {"boosting": "dart", "skip_drop": 0, "drop_rate": 0.5}
        sets = ours.Dataset(X, y), 4, ours.Dataset(X_val, y_val)
        return ours.train(params, *sets, callbacks=[spoil]).best_score

    assert run(True) == run(False)


@pytest.mark.parametrize(
    ("task", "options"),
    [
        ("regression", {"stratified": False, "seed": 3, "eval_train_metric": True}),
        ("regression", {"folds": TimeSeriesSplit(2), "metrics": "l1"}),
        ("binary", {"shuffle": True, "feval": mean_prediction}),
        ("multiclass", {}),
    ],
)
def test_cross_validation_gives_lightgbms_scores(task, options):
    def run(library):
        params = QUIET | TASKS[task] | {"learning_rate": 0.8, "early_stopping_round": 2}
        return library.cv(params, library.Dataset(*rows(task)), 12, nfold=3, **options)

    assert_alike(run, 1e-5)


def test_the_folds_of_a_ranking_hold_whole_queries():
    def run(library):
        dataset = library.Dataset(*rows("multiclass"), group=[10, 30] * 10)
        return library.cv(QUIET | {"objective": "lambdarank", "eval_at": 3}, dataset, 2, nfold=2)

    assert_alike(run, 1e-4)


def test_a_cvbooster_passes_calls_on_and_survives_files(tmp_path):
    def run(library):
        dataset = library.Dataset(*rows("binary"))
        return library.cv(QUIET, dataset, 3, nfold=2, return_cvbooster=True)["cvbooster"]

    (found, expected), X = both(run), rows()[0]
    found.save_model(tmp_path / "folds.json")
    twins = [ours.CVBooster(tmp_path / "folds.json"), pickle.loads(pickle.dumps(found))]
    for twin in (*twins, ours.CVBooster().model_from_string(expected.model_to_string())):
        assert_allclose(twin.predict(X), expected.predict(X), 1e-6)


def test_the_example_of_train_is_right():
    example = doctest.DocTestParser().get_doctest(ours.train.__doc__, {}, "train", "", 0)
    assert doctest.DocTestRunner().run(example) == (0, 4)


def test_a_model_does_not_go_on_with_its_columns_in_another_order():
    X, y = rows()
    table = pd.DataFrame(X, columns=list("abcd"))
    first = ours.train(QUIET, ours.Dataset(table, y), 2)
    for earlier in (first, ours.Booster(model_str=first.model_to_string())):
        with pytest.raises(ValueError, match="'a', 'c' in other places"):
            ours.train(QUIET, ours.Dataset(table[list("cbad")], y), 2, init_model=earlier)


@pytest.mark.parametrize("objective", ["l1", "huber", "quantile"])
def test_a_first_round_without_a_split_takes_the_best_constant(objective):
    X, y = rows()
    # From a start of 0 every row has the same gradient, whose gain is only a rounding error.
    params = QUIET | {"objective": objective, "boost_from_average": False, "min_split_gain": 1e-6}

    def run(library):
        dataset = library.Dataset(X, y + 20)
        booster = library.train(params, dataset, 4, [dataset.create_valid(X[:99], y[:99] + 20)])
        return booster.predict(X), booster.best_score, booster.num_trees()

    assert_alike(run)


def test_a_feature_whose_steps_are_clipped_alike_is_tried_again():
    X, y = rows("binary", 2000)
    params = QUIET | TASKS["binary"] | {"max_delta_step": 0.3, "num_leaves": 8}
    assert_alike(lambda it: it.train(params, it.Dataset(X, y), 1).feature_importance("gain"), 1e-5)
