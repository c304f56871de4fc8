"""A Booster's predictions, rounds and copies, against LightGBM's."""

import copy
import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from boostcore.lightgbm.basic import LightGBMError
from tests.lightgbm.samples import QUIET, TASKS, assert_alike, frame, ours, rows, theirs

FOREST = {"boosting": "rf", "bagging_fraction": 0.6, "bagging_freq": 1}
FLAGS = [{}, {"raw_score": True}, {"pred_leaf": True}, {"pred_contrib": True}]
RANGES = [{}, {"num_iteration": 2}, {"start_iteration": 1, "num_iteration": 2}]


def fit(library, task="regression", **params):
    return library.train(QUIET | TASKS[task] | params, library.Dataset(*rows(task)), 5)


def all_predictions(booster):
    X = rows(n_rows=30, seed=1)[0]
    return [booster.predict(X, **flags, **chosen) for flags in FLAGS for chosen in RANGES]


@pytest.mark.parametrize("task", TASKS)
def test_every_kind_of_prediction_is_lightgbms(task):
    def run(library):
        booster = fit(library, task)
        early = {"pred_early_stop": True, "pred_early_stop_freq": 2, "pred_early_stop_margin": 0.4}
        return (
            all_predictions(booster),
            booster.predict(rows()[0], **early),
            [booster.feature_importance(kind, 3) for kind in ("split", "gain")],
            (booster.lower_bound(), booster.upper_bound(), booster.num_trees()),
            booster.get_split_value_histogram(0),
        )

    assert_alike(run, 1e-5)  # LightGBM rounds its gains to six digits.


@pytest.mark.parametrize("params", [{}, FOREST, {"boosting": "dart", "drop_rate": 0.5}], ids=str)
def test_a_booster_equals_its_file_here_and_in_lightgbm(params, tmp_path):
    booster = fit(ours, "multiclass", **params).save_model(path := tmp_path / "model.txt")
    for library in (ours, theirs):
        loaded = all_predictions(library.Booster(model_file=path))
        for found, expected in zip(all_predictions(booster), loaded, strict=True):
            assert_allclose(found, expected, atol=1e-12)
    X = rows()[0]
    assert_allclose(booster.model_.predict(X), booster.predict(X))


@pytest.mark.parametrize("layout", ["csr", "csc"])
def test_a_sparse_table_gets_sparse_contributions(layout):
    X = sparse.csr_matrix(rows(n_rows=20)[0]).asformat(layout)

    def run(library):
        parts = fit(library, "multiclass").predict(X, pred_contrib=True)
        return [(part.format, part.toarray()) for part in parts]

    assert_alike(run)


def test_a_dump_describes_the_columns_as_lightgbm_does():
    X, y = rows()
    X[::5, 0] = np.nan

    def run(library):
        dataset = library.Dataset(X, y, params={"max_bin": 40})
        booster = library.train(QUIET, dataset, 2)
        kinds = booster.trees_to_dataframe().query("split_feature == 'Column_0'")["missing_type"]
        ranges = [
            (float(it["min_value"]), float(it["max_value"]))
            for it in booster.dump_model()["feature_infos"].values()
        ]
        return ranges, list(kinds), [dataset.feature_num_bin(at) for at in range(4)]

    assert_alike(run)


def test_a_series_is_one_row_and_an_array_may_have_none():
    X = rows()[0]
    assert_alike(lambda it: [fit(it).predict(table) for table in (pd.Series(X[0]), X[:0])])


def test_a_table_of_another_width_needs_permission():
    X = rows()[0]
    with pytest.raises(LightGBMError, match=r"number of features in data \(3\)"):
        fit(ours).predict(X[:, :3])
    assert_alike(lambda it: fit(it).predict(X[:, :3], predict_disable_shape_check=True))


@pytest.mark.parametrize("task", TASKS)
def test_rounds_can_be_taken_undone_and_steered_by_hand(task):
    def run(library):
        dataset = library.Dataset(*rows(task), free_raw_data=False)
        booster, seen = library.Booster(QUIET | TASKS[task], dataset), []
        steps = [
            booster.update,
            lambda: booster.add_valid(dataset.create_valid(*rows(task, seed=1)), "later"),
            booster.update,
            booster.rollback_one_iter,
            lambda: booster.reset_parameter({"learning_rate": 0.5}).update(),
            lambda: booster.reset_parameter({"lambda_l2": 30, "num_leaves": 3}).update(),
            lambda: booster.update(dataset.create_valid(*rows(task, seed=2))),
        ]
        for step in steps:
            step()
            scores = booster.eval_train() + booster.eval_valid()
            seen.append((booster.current_iteration(), list(map(tuple, scores))))
        return seen, booster.predict(rows()[0])

    assert_alike(run)


def test_a_round_without_a_split_is_not_kept():
    def run(library):
        booster = library.Booster(QUIET | {"min_gain_to_split": 120}, library.Dataset(*rows()))
        return [(booster.update(), booster.num_trees()) for _ in range(6)]

    assert_alike(run)
    assert run(ours)[0] == (False, 1) and run(ours)[-1][0]


def test_a_round_that_fails_leaves_the_booster_as_it_was():
    def loss(scores, data):
        return scores - data.get_label(), np.ones(len(scores))

    def run(fails):
        params = QUIET | {"objective": "none", "boosting": "dart", "drop_rate": 1, "skip_drop": 0}
        booster = ours.Booster(params, ours.Dataset(*rows()))
        booster.update(fobj=loss)
        if fails:
            with pytest.raises(ValueError, match="Lengths of gradient"):
                booster.update(fobj=lambda scores, data: (scores[:5], scores[:5]))
        booster.update(fobj=loss)
        return booster.predict(rows()[0])

    assert_allclose(run(True), run(False))


@pytest.mark.parametrize("task", TASKS)
def test_refit_and_edited_leaves_are_lightgbms(task):
    def run(library):
        booster = fit(library, task, lambda_l2=1)
        loaded = library.Booster(model_str=booster.model_to_string())
        refitted = [it.refit(*rows(task, seed=2), decay_rate=0.4) for it in (booster, loaded)]
        booster.set_leaf_output(1, 2, booster.get_leaf_output(0, 3))
        return [it.predict(rows()[0]) for it in (*refitted, booster)]

    assert_alike(run)


def test_shuffling_reorders_whole_rounds():
    booster, X = fit(ours, "multiclass"), rows()[0]

    def rounds():
        return [
            booster.predict(X[:1], at, 1, raw_score=True)[0].round(9).tolist() for at in range(5)
        ]

    before = rounds()
    booster.shuffle_models()
    assert rounds() != before and sorted(rounds()) == sorted(before)


def test_copies_and_pickles_predict_alike():
    X, y = frame()
    booster = ours.train(QUIET, ours.Dataset(X, y), 4, keep_training_booster=True)
    booster.best_iteration = 2
    loaded = ours.Booster(model_str=booster.model_to_string())
    for original in (booster, loaded):
        for twin in (copy.copy(original), pickle.loads(pickle.dumps(original))):
            assert_allclose(twin.predict(X), booster.predict(X, num_iteration=2))
            assert twin.model_to_string() == original.model_to_string()
            with pytest.raises(LightGBMError, match="keep_training_booster"):
                twin.update()


def test_the_state_of_lightgbms_own_pickle_is_understood():
    X, y = frame()
    original = theirs.train(QUIET, theirs.Dataset(X, y), 4)
    booster = ours.Booster.__new__(ours.Booster)
    booster.__setstate__(original.__getstate__())
    assert_allclose(booster.predict(X), original.predict(X))
    assert booster.params == original.params


def test_a_failed_load_keeps_the_model(tmp_path):
    booster = fit(ours)
    text = booster.model_to_string()
    with pytest.raises(LightGBMError):
        booster.model_from_string(text[: len(text) // 3])
    with pytest.raises(LightGBMError, match="Could not open"):
        ours.Booster(model_file=tmp_path / "absent.txt")
    assert_array_equal(booster.model_to_string(), text)
